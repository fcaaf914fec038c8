//! Running the rules' own tests, with the real parser and no disk.

use std::fmt;

use heeded_guard::{ActionRule, AnyRule, Deed, Example};
use heeded_receipts::action::{Action, Change};
use heeded_receipts::occasion::Ending;
use serde::Serialize;

use crate::{Error, Result, Token};

/// What came of the rules' own tests.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// How many rules there are.
    pub rules: usize,
    /// How many tests they have.
    pub tests: usize,
    /// Those that fail.
    pub failures: Vec<FailedExample>,
}

/// One of a rule's own tests, which it fails.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FailedExample {
    /// The rule.
    pub rule: Token,
    /// What the agent does in the test.
    pub example: String,
    /// True if the rule should stop it, and false if it should let it pass.
    pub must_stop: bool,
}

/// Tries each action rule, by itself, on its `stops` and `passes`.
pub fn check_examples(rules: &[AnyRule]) -> Checked {
    let mut checked = Checked { rules: rules.len(), ..Checked::default() };
    for rule in rules {
        let AnyRule::Action(rule) = rule else { continue };
        for example in rule.examples() {
            checked.tests += 1;
            if !passes(rule, &example) {
                checked.failures.push(FailedExample {
                    rule: rule.id().clone(),
                    example: example.to_string(),
                    must_stop: example.must_stop,
                });
            }
        }
    }
    checked
}

/// Whether a rule does what one of its tests says.
pub(crate) fn passes(rule: &ActionRule, example: &Example) -> bool {
    let before: Vec<_> = example.before.iter().map(call_of).collect();
    rule.applies_after(&before, &action_of(&example.deed)) == example.must_stop
}

impl Checked {
    /// Refuses rules that fail their own tests.
    pub fn require_passed(&self) -> Result<()> {
        let Some((first, more)) = self.failures.split_first() else { return Ok(()) };
        let more = if more.is_empty() {
            String::new()
        } else {
            format!(", and {} more of the tests fail", more.len())
        };
        Err(Error::new(
            "rule_test_failed",
            format!("{first}{more}"),
            "mend the rule or its test; nothing was enforced",
        ))
    }
}

impl fmt::Display for FailedExample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rule, example, must_stop } = self;
        match must_stop {
            true => write!(f, "the rule {rule} should stop {example}, but lets it pass"),
            false => write!(f, "the rule {rule} should let {example} pass, but stops it"),
        }
    }
}

fn call_of((deed, succeeded): &(Deed, bool)) -> (Action, Ending) {
    let action = action_of(deed);
    let ending = Ending::of_run(&action, Some(*succeeded));
    (action, ending)
}

/// A test has no checkout to look at, so a file that it writes whole is taken to be new.
fn action_of(deed: &Deed) -> Action {
    let mut action = match deed {
        Deed::Run(line) => heeded_actions::shell(line),
        Deed::Edit { path, adds } => heeded_actions::edit(path, &[("", adds.as_str())]),
        Deed::Create { path, adds } => heeded_actions::write(path, adds),
        Deed::Read(path) => heeded_actions::read(path),
        Deed::Finish => Action::finishing(),
        _ => Action::default(),
    };
    for write in action.writes.iter_mut().filter(|write| write.change == Change::Replace) {
        write.exists = Some(false);
    }
    action
}
