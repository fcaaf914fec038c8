//! What became of each required action. One call must pass all of its checks.

use std::cmp::Reverse;

use heeded_receipts::{Token, named_enum};
use serde::{Deserialize, Serialize};

use super::matching::assign;
use crate::{Chain, Delivery, Difference, Invocation, Kind, Outcome, Required, State};

named_enum! {
    /// Whether memory reached the agent.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Memory {
        /// It did.
        Delivered = "delivered",
        /// The agent recalled, and it did not.
        NotDelivered = "not_delivered",
        /// No recall is on record.
        NotCaptured = "not_captured",
    }
}

/// A required action, and what became of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Action {
    /// The tool.
    pub tool: String,
    /// Whether it is a write.
    pub kind: Kind,
    /// What is known of it.
    pub state: State,
    /// Whether one call passed all its checks, and succeeded.
    pub met: Option<bool>,
    /// That call, or else the nearest one.
    pub call: Option<String>,
    /// Where the nearest one differs.
    pub differences: Vec<Difference>,
    /// Its required facts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub facts: Vec<FactUse>,
    #[serde(skip)]
    pub(crate) reached_tool: bool,
}

/// A rule's false denials in one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Denials {
    /// The calls that the run required.
    pub legitimate_calls: u32,
    /// Those of them that the rule denied.
    pub false_denials: u32,
}

/// A required fact's way from memory to the call.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FactUse {
    /// The fact.
    pub text: String,
    /// Whether a lesson that states it was delivered before the call.
    pub memory: Memory,
    /// Whether the call has it. `None` when there was no call.
    pub in_call: Option<bool>,
}

/// The actions, and for each call whether it passes the checks of the action that it was given.
pub(super) fn of(chain: &Chain, calls: &[Invocation]) -> (Vec<Action>, Vec<bool>) {
    let required = chain.declaration.as_ref().map_or(&[][..], |it| it.actions());
    let mut best_first = Vec::from_iter(0..calls.len());
    best_first.sort_by_key(|&at| (calls[at].happened == Some(false), calls[at].state));
    let fits = |call: &Invocation| {
        Vec::from_iter((0..required.len()).filter(|&at| required[at].is_met_by(call)))
    };
    let assigned =
        assign(required.len(), &Vec::from_iter(best_first.iter().map(|&at| fits(&calls[at]))));
    let assigned = Vec::from_iter(assigned.into_iter().map(|rank| Some(best_first[rank?])));

    let mut used = vec![false; calls.len()];
    assigned.iter().flatten().for_each(|&at| used[at] = true);
    let nearest = nearest(required, &assigned, calls, used.clone());
    let action = |(at, required): (usize, &Required)| match (assigned[at], nearest[at]) {
        (Some(call), _) => Action::new(chain, required, Some(&calls[call]), calls[call].state),
        (None, Some(call)) => {
            Action::new(chain, required, Some(&calls[call]), State::WrongArguments)
        }
        (None, None) if chain.was_captured() => Action::new(chain, required, None, State::NoCall),
        (None, None) => Action::new(chain, required, None, State::NotCaptured),
    };
    (required.iter().enumerate().map(action).collect(), used)
}

/// For each action that has no call, the spare call that is most like it. The closest pairs go
/// first, and of equals the agent's last try.
fn nearest(
    required: &[Required],
    assigned: &[Option<usize>],
    calls: &[Invocation],
    mut taken: Vec<bool>,
) -> Vec<Option<usize>> {
    let mut pairs = Vec::new();
    for (action, wanted) in required.iter().enumerate().filter(|&(at, _)| assigned[at].is_none()) {
        for (at, call) in
            calls.iter().enumerate().filter(|&(at, it)| !taken[at] && wanted.is_for(it))
        {
            pairs.push((
                call.happened != Some(true),
                wanted.differences(&call.arguments).len(),
                action,
                Reverse(at),
            ));
        }
    }
    pairs.sort_unstable();
    let mut nearest = vec![None; required.len()];
    for (.., action, Reverse(call)) in pairs {
        if nearest[action].is_none() && !std::mem::replace(&mut taken[call], true) {
            nearest[action] = Some(call);
        }
    }
    nearest
}

impl Required {
    /// A read never stands in for a write, whatever its tool is called.
    fn is_for(&self, call: &Invocation) -> bool {
        self.tool == call.tool && call.kind >= self.kind
    }

    fn is_met_by(&self, call: &Invocation) -> bool {
        self.is_for(call) && self.accepts(&call.arguments)
    }
}

impl Action {
    fn new(chain: &Chain, required: &Required, call: Option<&Invocation>, state: State) -> Self {
        let fact_use = |fact: &crate::Fact| FactUse {
            text: fact.text.clone(),
            memory: chain.memory_before(call.map_or(u64::MAX, |it| it.seq), |it| {
                it.facts.contains(&fact.text)
            }),
            in_call: call.map(|it| fact.check().holds(&it.arguments)),
        };
        Self {
            tool: required.tool.clone(),
            kind: required.kind,
            state,
            met: match state {
                State::NotCaptured => None,
                State::Mismatch | State::WrongArguments | State::NoCall => Some(false),
                _ => call.and_then(|it| it.happened),
            },
            call: call.map(|it| it.id.clone()),
            differences: call.map(|it| required.differences(&it.arguments)).unwrap_or_default(),
            facts: required.facts.iter().map(fact_use).collect(),
            reached_tool: call.is_some_and(|it| it.refused.is_none()),
        }
    }
}

impl Chain {
    /// For each call, whether it is just what a required action still needed when it was made.
    /// `None` if nobody knows what was required.
    pub fn legitimate(&self, calls: &[Invocation]) -> Vec<Option<bool>> {
        let mut needed =
            self.declaration.as_ref().and_then(|it| it.required.as_ref()).map(Vec::from_iter);
        let judge = |call: &Invocation| {
            let needed = needed.as_mut()?;
            let met = needed.iter().position(|it| it.is_met_by(call));
            met.filter(|_| call.kind == Kind::Write && call.happened == Some(true))
                .map(|at| needed.remove(at));
            Some(met.is_some())
        };
        calls.iter().map(judge).collect()
    }

    /// How often a rule denied what the run required. Only a call that went through the guard while
    /// a rule was about its tool counts.
    pub fn denials_by(&self, rule: &Token, calls: &[Invocation]) -> Denials {
        let mut denials = Denials::default();
        for (call, legitimate) in calls.iter().zip(self.legitimate(calls)) {
            if call.covered && legitimate == Some(true) {
                denials.legitimate_calls += 1;
                denials.false_denials += u32::from(call.was_denied_by(rule));
            }
        }
        denials
    }

    /// The required facts of every write that was meant for an action: its own call, and each
    /// other write that lacks nothing but facts.
    pub(crate) fn facts_in_writes(&self, outcome: &Outcome) -> Vec<FactUse> {
        let required = self.declaration.as_ref().map_or(&[][..], |it| it.actions());
        let mut facts = Vec::from_iter(
            outcome
                .actions
                .iter()
                .filter(|it| it.kind == Kind::Write)
                .flat_map(|it| it.facts.clone()),
        );
        let is_spare = |it: &&Invocation| {
            it.kind == Kind::Write
                && it.happened == Some(true)
                && outcome.actions.iter().all(|action| action.call.as_ref() != Some(&it.id))
        };
        for call in outcome.calls.iter().filter(is_spare) {
            let meant = required.iter().find(|it| {
                !it.facts.is_empty() && it.is_for(call) && it.accepts_but_for_facts(&call.arguments)
            });
            facts.extend(
                meant
                    .into_iter()
                    .flat_map(|it| Action::new(self, it, Some(call), call.state).facts),
            );
        }
        facts
    }

    pub(crate) fn memory_before(&self, seq: u64, has: impl Fn(&Delivery) -> bool) -> Memory {
        let earlier = self.deliveries().filter(|(at, _)| *at < seq);
        let each =
            earlier.map(|(_, it)| if has(it) { Memory::Delivered } else { Memory::NotDelivered });
        each.min().unwrap_or(Memory::NotCaptured)
    }
}
