//! What the rules, taken together, say of a call.

use std::collections::HashMap;
use std::fmt;

use heeded_receipts::action::Action;
use heeded_receipts::occasion::{Conduct, Ending, Occasion};
use heeded_receipts::{Json, Token, named_enum};
use serde::{Deserialize, Serialize};

use super::condition::{Condition, Found, Step, resolve};
use super::{AnyRule, Rule};
use crate::action::{ActionRule, ActionVerdict, History, Judgement, Objection, judge};

/// Enough to mend a call by, and few enough for a model to read.
const MAX_REASONS: usize = 8;

named_enum! {
    /// What the rules say.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Verdict {
        /// The call may run.
        Allow = "allow",
        /// It may run once the owner approves it.
        NeedsApproval = "needs_approval",
        /// It may not run, approved or not.
        Deny = "deny",
    }
}

/// A verdict, with the first rules that gave it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Ruling {
    /// The verdict.
    pub verdict: Verdict,
    /// The rules that deny the call or, if none does, those that ask for approval.
    pub rules: Vec<Reason>,
    /// What the action rules among them have against the call.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objections: Vec<Objection>,
}

impl Ruling {
    fn new(verdict: Verdict, rules: Vec<Reason>) -> Self {
        Self { verdict, rules, objections: Vec::new() }
    }

    /// Takes in what the action rules say, unless that is milder. Where nobody can be asked, an
    /// `ask` needs approval. A reminder is no part of a ruling.
    pub(crate) fn join(&mut self, judgement: Judgement, can_ask: bool) {
        let verdict = match judgement.verdict {
            ActionVerdict::Deny => Verdict::Deny,
            ActionVerdict::NeedsApproval => Verdict::NeedsApproval,
            ActionVerdict::Ask if !can_ask => Verdict::NeedsApproval,
            _ => return,
        };
        if verdict < self.verdict {
            return;
        }
        if verdict > self.verdict {
            *self = Self::new(verdict, Vec::new());
        }
        self.rules.extend(Reason::of_each_rule(&judgement.objections));
        self.objections = judgement.objections;
    }
}

/// One rule's part in a ruling. It quotes the rule, and nothing of the call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reason {
    /// The rule.
    pub rule: Token,
    /// Why its author wrote it.
    pub because: String,
    /// The requirement that the call does not meet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmet: Option<String>,
    /// Rules that also apply, and require what that forbids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contradicts: Vec<Token>,
    /// What could not be decided, and so went against the call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undecided: Option<String>,
}

impl Reason {
    /// A reason for each of the first rules that have these objections.
    pub fn of_each_rule(objections: &[Objection]) -> Vec<Self> {
        let firsts =
            objections.chunk_by(|one, next| one.rule == next.rule).filter_map(<[_]>::first);
        let reason = |objection: &Objection| Self {
            rule: objection.rule.clone(),
            because: objection.because.clone(),
            unmet: None,
            contradicts: Vec::new(),
            undecided: objection
                .undecided
                .as_ref()
                .map(|cause| format!("whether it applies, because {cause}")),
        };
        firsts.take(MAX_REASONS).map(reason).collect()
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rule {}", self.rule)?;
        self.unmet.iter().try_for_each(|unmet| write!(f, " requires {unmet}"))?;
        self.contradicts
            .iter()
            .try_for_each(|other| write!(f, ", which contradicts rule {other}"))?;
        if !self.because.is_empty() {
            write!(f, " ({})", self.because)?;
        }
        self.undecided.iter().try_for_each(|doubt| write!(f, ", and Heeded could not tell {doubt}"))
    }
}

/// Rules, arranged by tool, and the action rules.
#[derive(Debug, Default)]
pub struct RuleSet {
    by_tool: HashMap<String, ForTool>,
    on_actions: Vec<ActionRule>,
}

#[derive(Debug, Default)]
struct ForTool {
    /// Each rule, with the number of the place that each of its conditions looks at.
    rules: Vec<(Rule, Vec<usize>)>,
    /// Many rules look at the same few places, so each is looked up once a call.
    places: Vec<Vec<Step>>,
}

impl RuleSet {
    /// Arranges the rules.
    pub fn new(rules: impl IntoIterator<Item = Rule>) -> Self {
        Self::of_any(rules.into_iter().map(AnyRule::Tool))
    }

    /// Arranges rules of both kinds.
    pub fn of_any(rules: impl IntoIterator<Item = AnyRule>) -> Self {
        let mut set = Self::default();
        let mut numbers = HashMap::new();
        for rule in rules {
            let rule = match rule {
                AnyRule::Tool(rule) => rule,
                AnyRule::Action(rule) => {
                    set.on_actions.push(*rule);
                    continue;
                }
            };
            for name in &rule.tools {
                let tool = set.by_tool.entry(name.clone()).or_default();
                let number = |(at, steps): (&str, &[Step])| {
                    *numbers.entry((name.clone(), at.to_owned())).or_insert_with(|| {
                        tool.places.push(steps.to_vec());
                        tool.places.len() - 1
                    })
                };
                let places = rule.places().map(number).collect();
                tool.rules.push((rule.clone(), places));
            }
        }
        set
    }

    /// The rules on one tool, without one of them and with some more. The action rules stay.
    pub fn varied(&self, tool: &str, without: Option<&Token>, with: Vec<Rule>) -> Self {
        let known =
            self.by_tool.get(tool).into_iter().flat_map(|its| &its.rules).map(|(rule, _)| rule);
        let varied = Self::new(known.filter(|rule| Some(&rule.id) != without).cloned().chain(with));
        Self { on_actions: self.on_actions.clone(), ..varied }
    }

    /// All these rules but some, and some more.
    pub fn changed(&self, without: &[Token], with: impl IntoIterator<Item = AnyRule>) -> Self {
        // A rule on several tools is listed under each.
        let on_tools = self.by_tool.iter().flat_map(|(tool, its)| {
            its.rules
                .iter()
                .map(|(rule, _)| rule)
                .filter(move |rule| rule.tools.first() == Some(tool))
        });
        let on_actions = self.on_actions.iter().map(|rule| AnyRule::Action(rule.clone().into()));
        let known = on_tools.cloned().map(AnyRule::Tool).chain(on_actions);
        Self::of_any(known.filter(|rule| !without.contains(rule.id())).chain(with))
    }

    /// What the action rules say of an action, in a session that has done nothing else. The firmest
    /// effect wins.
    pub fn judge(&self, action: &Action) -> Judgement {
        self.judge_after(&History::default(), action)
    }

    /// The same, in a session with this history.
    pub fn judge_after(&self, history: &History, action: &Action) -> Judgement {
        judge(&self.on_actions, action, history)
    }

    /// Whether what they say of an action depends on its session's history.
    pub fn gates(&self, action: &Action) -> bool {
        self.on_actions.iter().any(|rule| rule.gates(action))
    }

    /// The firmest effect of any rule that has `needs`.
    pub fn firmest_gate(&self) -> Option<ActionVerdict> {
        self.on_actions.iter().filter_map(ActionRule::effect_as_a_gate).max()
    }

    /// Adds a call to a session's history. One that has no ending yet was let through.
    pub fn remember(&self, history: &mut History, action: &Action, ending: Option<Ending>) {
        self.on_actions.iter().for_each(|rule| history.add(rule, action, ending));
    }

    /// Adds that a part of the session is not known, which closes every gate.
    pub fn remember_gap(&self, history: &mut History) {
        self.on_actions.iter().for_each(|rule| history.add_gap(rule));
    }

    /// How an action stands to each action rule that is about it, however firm the others are.
    pub fn occasions(&self, history: &History, action: &Action) -> Vec<Occasion> {
        self.on_actions.iter().filter_map(|rule| rule.occasion(action, history)).collect()
    }

    /// The rules on a tool's arguments that are against a call, each with the condition that it meets.
    pub fn occasions_on(&self, tool: &str, arguments: &Json) -> Vec<Occasion> {
        let rules = self.by_tool.get(tool).map_or(&[][..], |its| &its.rules);
        let occasion = |reason: Reason| {
            let (rule, _) = rules.iter().find(|(rule, _)| rule.id == reason.rule)?;
            let met: Vec<_> = rule.when.iter().map(|condition| condition.text.as_str()).collect();
            let mut condition = format!("calls {tool}");
            if !met.is_empty() {
                condition += &format!(" with {}", met.join(" and "));
            }
            if let Some(unmet) = &reason.unmet {
                condition += &format!(", and the rule requires {unmet}");
            }
            let conduct =
                if reason.undecided.is_some() { Conduct::Unsure } else { Conduct::Breaks };
            Some(Occasion::new(reason.rule, conduct, tool, &condition))
        };
        self.rule_on(tool, arguments).rules.into_iter().filter_map(occasion).collect()
    }

    /// The names of all that a firm rule is about: tools, and the [aspects](crate::Call::aspects) of
    /// actions.
    pub fn firmly_covered(&self) -> impl Iterator<Item = &str> {
        let aspects = self.on_actions.iter().flat_map(ActionRule::firm_aspects);
        self.tools().map(String::as_str).chain(aspects.map(|aspect| aspect as &str))
    }

    /// The tools that some rule is about.
    pub fn tools(&self) -> impl Iterator<Item = &String> {
        self.by_tool.keys()
    }

    /// Whether any rule on this tool may look into the argument of this name.
    pub(crate) fn looks_at(&self, tool: &str, argument: &str) -> bool {
        let mut places = self.by_tool.get(tool).into_iter().flat_map(|its| &its.places);
        places.any(|steps| !matches!(steps.first(), Some(Step::Key(key)) if key != argument))
    }

    /// Whether any rule is about this tool.
    pub fn covers(&self, tool: &str) -> bool {
        self.by_tool.contains_key(tool)
    }

    /// Deny wins over approval, and approval over allow. What cannot be decided goes against the
    /// call: such a `when` is met, and such a `require` fails.
    pub fn rule_on(&self, tool: &str, arguments: &Json) -> Ruling {
        let Some(ForTool { rules, places }) = self.by_tool.get(tool) else {
            return Ruling::new(Verdict::Allow, Vec::new());
        };
        let look_up = |steps: &Vec<Step>| {
            let mut found = Vec::<Found<'_>>::new();
            resolve(arguments, steps, &mut found);
            found
        };
        let found = Vec::from_iter(places.iter().map(look_up));

        let (mut applicable, mut denying) = (Vec::with_capacity(rules.len()), Vec::new());
        for (rule, numbers) in rules {
            let (when, require) = numbers.split_at(rule.when.len());
            let may_be_met = |(it, &at): (&Condition, &usize)| {
                found[at].iter().any(|&value| it.holds(value) != Some(false))
            };
            if !rule.when.iter().zip(when).all(may_be_met) {
                continue;
            }
            applicable.push(rule);
            let fails = |&(it, &at): &(&Condition, &usize)| {
                found[at].iter().any(|&value| it.holds(value) != Some(true))
            };
            let unmet =
                rule.require.iter().zip(require).find(fails).map(|(condition, _)| condition);
            if (rule.deny || unmet.is_some()) && denying.len() < MAX_REASONS {
                denying.push((rule, unmet));
            }
        }

        let explain = |(rule, unmet): (&Rule, Option<&Condition>)| {
            let opposes = |other: &&&Rule| {
                other.id != rule.id
                    && unmet
                        .is_some_and(|it| other.require.iter().any(|theirs| it.contradicts(theirs)))
            };
            Reason {
                undecided: rule.doubt(arguments, unmet),
                rule: rule.id.clone(),
                because: rule.because.clone(),
                unmet: unmet.map(|condition| condition.text.clone()),
                contradicts: applicable
                    .iter()
                    .filter(opposes)
                    .take(MAX_REASONS)
                    .map(|it| it.id.clone())
                    .collect(),
            }
        };
        if !denying.is_empty() {
            return Ruling::new(Verdict::Deny, denying.into_iter().map(explain).collect());
        }
        let asking = applicable.iter().filter(|rule| rule.approval).take(MAX_REASONS);
        let rules = Vec::from_iter(asking.map(|&rule| explain((rule, None))));
        Ruling::new(if rules.is_empty() { Verdict::Allow } else { Verdict::NeedsApproval }, rules)
    }
}

impl Rule {
    /// What could not be decided, if the rule goes against a call only for that reason. A required
    /// value that is missing is plain enough by itself.
    fn doubt(&self, arguments: &Json, unmet: Option<&Condition>) -> Option<String> {
        let doubt_about = |condition: &Condition, settled_by: bool| {
            let mut found = Vec::new();
            resolve(arguments, &condition.steps, &mut found);
            if found.iter().any(|&value| condition.holds(value) == Some(settled_by)) {
                return None;
            }
            let undecided = found.into_iter().find(|&value| condition.holds(value).is_none())?;
            (settled_by || !matches!(undecided, Found::Absent)).then(|| condition.doubt(undecided))
        };
        let in_when = self.when.iter().find_map(|condition| doubt_about(condition, true));
        in_when.or_else(|| doubt_about(unmet?, false))
    }
}
