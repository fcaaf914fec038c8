//! The evaluator: one session's actions, in order, against the rules.

use heeded_evidence::sessions::{self, Observed};
use heeded_guard::{History, RuleSet};
use heeded_memory::masked;
use heeded_receipts::Json;
use heeded_receipts::action::Action;
use heeded_receipts::occasion::{Ending, Occasion};

/// Follows one session, its subagents included. A hook does the same with the session's record, so a
/// transcript gives the tally that the live session had. It needs no store.
pub struct Replay<'a> {
    rules: &'a RuleSet,
    history: History,
}

impl<'a> Replay<'a> {
    /// A session that has done nothing yet.
    pub fn new(rules: &'a RuleSet) -> Self {
        Self { rules, history: History::default() }
    }

    /// Takes in the next action, whose files have been placed, and says what came of it for each action
    /// rule that is about it. It has no ending if nothing is known of its call after it was made.
    pub fn act(&mut self, action: &Action, ending: Option<Ending>) -> Vec<(Occasion, Observed)> {
        let occasions = self.rules.occasions(&self.history, action);
        self.remember(action, ending);
        observed(occasions, ending)
    }

    /// What came of a call for the rules on its tool's arguments.
    pub fn call(
        &self,
        tool: &str,
        arguments: &Json,
        ending: Option<Ending>,
    ) -> Vec<(Occasion, Observed)> {
        observed(self.rules.occasions_on(tool, arguments), ending)
    }

    pub(super) fn remember(&mut self, action: &Action, ending: Option<Ending>) {
        self.rules.remember(&mut self.history, action, ending);
    }

    pub(super) fn remember_gap(&mut self) {
        self.rules.remember_gap(&mut self.history);
    }

    pub(super) fn into_history(self) -> History {
        self.history
    }
}

fn observed(occasions: Vec<Occasion>, ending: Option<Ending>) -> Vec<(Occasion, Observed)> {
    let with_outcome = |occasion: Occasion| {
        Observed::of(occasion.conduct, ending).map(|observed| (occasion, observed))
    };
    occasions.into_iter().filter_map(with_outcome).collect()
}

/// An action in brief, for a person: its command line, or else its files. Credentials are masked, and
/// what it adds to a file is left out.
pub fn described(action: &Action) -> String {
    sessions::described(action, masked)
}

/// The same for a call that has no action, such as an MCP tool's.
pub fn described_arguments(arguments: &Json) -> String {
    sessions::arguments_in_brief(arguments, masked)
}
