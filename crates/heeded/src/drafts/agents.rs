//! An agent's own drafts: trying them, and proposing one.

use heeded_authority::{Candidates, MeasureKind};
use heeded_evidence::sessions::StepKind;
use heeded_guard::{AnyRule, GuardError, RuleSet, parse_any_rules};
use heeded_receipts::action::Action;
use heeded_receipts::occasion::Conduct;
use serde::{Deserialize, Serialize};

use crate::access::{Access, Heeded};
use crate::actions::check_examples;
use crate::learned::Draft as Proposal;
use crate::lessons::Proposed;
use crate::sessions::{Replay, parse_command};
use crate::{Result, Token};

const MOST_SESSIONS: usize = 50;
const STOPS_SHOWN: usize = 5;
const MAX_TEXT_BYTES: usize = 64 << 10;

/// What some action rules would do. Nothing was put in force.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tried {
    /// How many tests they have.
    pub tests: usize,
    /// Each test that fails, in a sentence.
    pub failures: Vec<String>,
    /// How many of this agent's recorded calls they were tried on.
    pub calls: usize,
    /// One for each rule.
    pub rules: Vec<TriedRule>,
}

/// What one rule would have stopped. A session keeps commands and written paths, so this leaves out
/// what `adds`, `message`, `reads` and `within` would see.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct TriedRule {
    /// Its id.
    pub id: Token,
    /// What it does.
    pub sentence: String,
    /// How many steps.
    pub would_stop: usize,
    /// Some of them, from the latest sessions.
    pub examples: Vec<String>,
}

impl Heeded {
    /// What these rules would have stopped in the latest sessions of every agent.
    pub fn try_on_sessions(&self, rules: Vec<AnyRule>) -> Result<Tried> {
        self.require_owner()?;
        self.access()?.try_on_sessions(rules)
    }
}

impl Access<'_> {
    /// Tries rules on their own tests, and on this agent's latest sessions.
    pub(crate) fn try_rules(&self, toml: &str) -> Result<Tried> {
        self.try_on_sessions(action_rules(toml)?)
    }

    fn try_on_sessions(&self, rules: Vec<AnyRule>) -> Result<Tried> {
        let checked = check_examples(&rules);
        let untried = |rule: &AnyRule| TriedRule {
            id: rule.id().clone(),
            sentence: rule.sentence(),
            would_stop: 0,
            examples: Vec::new(),
        };
        let mut tried = Tried {
            tests: checked.tests,
            failures: checked.failures.iter().map(ToString::to_string).collect(),
            calls: 0,
            rules: rules.iter().map(untried).collect(),
        };
        let rules = RuleSet::of_any(rules);
        let sessions = self.project.current_sessions()?.into_iter();
        for session in sessions
            .filter(|session| self.agent_name().is_none_or(|own| session.agent == *own))
            .take(MOST_SESSIONS)
        {
            let mut replay = Replay::new(&rules);
            for step in self.project.sessions().steps(&session)? {
                let (action, text) = match step.kind {
                    StepKind::Call => (step.trace.action(parse_command), step.text.as_str()),
                    StepKind::Finish => (Action::finishing(), "the end of a turn"),
                    _ => continue,
                };
                tried.calls += usize::from(!action.finishes);
                let occasions = replay.act(&action, step.ending);
                for (broken, _) in
                    occasions.iter().filter(|(occasion, _)| occasion.conduct == Conduct::Breaks)
                {
                    for rule in tried.rules.iter_mut().filter(|rule| rule.id == broken.rule) {
                        rule.would_stop += 1;
                        rule.examples
                            .extend((rule.examples.len() < STOPS_SHOWN).then(|| text.to_owned()));
                    }
                }
            }
        }
        Ok(tried)
    }

    /// Queues one action rule for the owner, who may make it their own policy by its digest.
    pub(crate) fn propose_rule(&self, toml: &str) -> Result<Proposed> {
        let rules = action_rules(toml)?;
        let [AnyRule::Action(rule)] = rules.as_slice() else {
            return Err(GuardError::Rule("propose one rule at a time".into()).into());
        };
        let has_tests =
            |must_stop| rule.examples().iter().any(|example| example.must_stop == must_stop);
        if !has_tests(true) || !has_tests(false) {
            return Err(GuardError::Rule(format!(
                "{}: give it both `stops` and `passes`",
                rule.id()
            ))
            .into());
        }
        check_examples(&rules).require_passed()?;
        let proposal = Proposal {
            id: rule.id().clone(),
            kind: MeasureKind::Rule,
            body: rules[0].to_json(),
            topic: Proposal::ACTIONS.into(),
            hypothesis: rule.id().clone(),
            sources: Vec::new(),
        };
        self.service.require_reconciled(&self.project)?;
        let candidates = Candidates(&self.project.ledger);
        self.commit(|caller, batch| {
            Ok(candidates.propose(&proposal, caller.credential(), batch)?)
        })?;
        Ok(Proposed { id: rule.id().to_string(), saved: false })
    }
}

fn action_rules(toml: &str) -> Result<Vec<AnyRule>> {
    if toml.len() > MAX_TEXT_BYTES {
        return Err(GuardError::Rule(format!(
            "the rules are over the limit of {MAX_TEXT_BYTES} bytes"
        ))
        .into());
    }
    let rules = parse_any_rules(toml)?;
    match rules.iter().find(|rule| !matches!(rule, AnyRule::Action(_))) {
        Some(other) => Err(GuardError::Rule(format!(
            "{}: only an action rule, which has no `tool`, can be drafted",
            other.id()
        ))
        .into()),
        None => Ok(rules),
    }
}
