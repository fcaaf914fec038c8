//! Which actions a rule is about, including those that keep it.

use heeded_receipts::action::{Action, Change};
use heeded_receipts::occasion::{Conduct, Occasion};

use super::command::Fit;
use super::gate::State;
use super::judge::Case;
use super::{ActionRule, History};

impl ActionRule {
    /// How an action stands to it, unless it is not about that action.
    pub(crate) fn occasion(&self, action: &Action, history: &History) -> Option<Occasion> {
        let case = Case::new(action, history);
        let triggers = self.triggers(&case);
        let is_gated = !triggers.is_empty();
        let matches = self.at_closed_gate(triggers, &case);
        if let Some(found) = matches.iter().min_by_key(|found| found.undecided.is_some()) {
            let conduct = if found.undecided.is_some() { Conduct::Unsure } else { Conduct::Breaks };
            return Some(Occasion::new(self.id.clone(), conduct, &found.subject, &found.condition));
        }
        let is_kept = match self.gate {
            // A turn that follows no edit gives no chance to check one.
            Some(_) if self.finishes => is_gated && history.state_of(self) != State::Untouched,
            Some(_) => is_gated,
            None => self.is_kept_by(&case),
        };
        is_kept.then(|| Occasion::keeping(self.id.clone()))
    }

    /// Whether an action that does not break it had the chance to.
    fn is_kept_by(&self, case: &Case<'_>) -> bool {
        let action = case.action;
        let takes_the_alternative = || {
            let mut commands = action.commands.iter();
            commands.any(|command| self.alternatives.iter().any(|way| way.fit(command) == Fit::Yes))
        };
        let adds_other_text = || {
            let mut writes = action.writes.iter().filter(|write| write.change != Change::Delete);
            !self.adds.is_empty() && writes.any(|write| self.is_about(write, action))
        };
        let commits_with_a_good_message = || {
            let mut commits = action.commands.iter().filter(|command| command.message.is_some());
            self.is_about_messages() && commits.any(|commit| !self.exempts(commit, action))
        };
        takes_the_alternative() || adds_other_text() || commits_with_a_good_message()
    }
}
