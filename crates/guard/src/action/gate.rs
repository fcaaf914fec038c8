//! Gates: rules that apply only until a check has passed since the session's last write.

use std::collections::HashMap;

use heeded_receipts::Token;
use heeded_receipts::action::{Action, Change, Command, Write};
use heeded_receipts::occasion::{Ended, Ending};

use super::command::{CommandPattern, Fit};
use super::paths::{PathPatterns, is_outside};
use super::wording::{any_of, quoted};
use super::{ActionRule, ActionVerdict};

/// A rule's `needs` and `since`.
#[derive(Clone, Debug)]
pub(super) struct Gate {
    pub(super) needs: Vec<CommandPattern>,
    pub(super) since: Option<PathPatterns>,
}

/// What a session has done so far, as far as the gates of one [`RuleSet`](crate::RuleSet) care. The
/// default is a session that has done nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    by_rule: HashMap<Token, State>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) enum State {
    /// Nothing that the gate is about has been written.
    #[default]
    Untouched,
    /// The check has passed since.
    Checked,
    Closed {
        /// The file that was written last. `None` if a part of the session's record is lost.
        file: Option<String>,
        last_check: Option<Check>,
    },
}

/// What came of one run of a check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Check {
    Passed,
    Failed,
    /// A pipe or the like hid its exit status.
    Hidden,
    /// Its host did not say how the line ended.
    Unreported,
}

impl Gate {
    pub(super) fn new(
        needs: Vec<CommandPattern>,
        since: Option<PathPatterns>,
    ) -> Result<Option<Self>, String> {
        match (needs.is_empty(), &since) {
            (true, Some(_)) => Err("`since` narrows `needs`, and it has none".into()),
            (true, None) => Ok(None),
            (false, _) => Ok(Some(Self { needs, since })),
        }
    }

    pub(super) fn checks_in_words(&self) -> String {
        any_of(self.needs.iter().map(|pattern| pattern.text.as_str()))
    }

    /// With `--help`, a check succeeds and has checked nothing.
    fn is_check(&self, command: &Command) -> bool {
        let only_prints = || {
            command.words.iter().any(|word| matches!(word.text.as_str(), "--help" | "--version"))
        };
        self.needs.iter().any(|pattern| pattern.fit(command) == Fit::Yes) && !only_prints()
    }

    fn is_closed_by(&self, write: &Write) -> bool {
        let file = &write.file;
        let takes_a_folder = file.is_tree && write.change == Change::Delete;
        match &self.since {
            Some(globs) => globs.cover(file) || (takes_a_folder && globs.lie_within(file)),
            // `$LOG/out.txt` is more often outside the checkout than in it.
            None => !is_outside(file) && !file.is_partial,
        }
    }

    /// The last write that closes it, of those by an action's first commands.
    fn last_write<'a>(&self, action: &'a Action, commands: &[Command]) -> Option<&'a Write> {
        let first_check = commands.iter().position(|command| self.is_check(command));
        let keeps_a_log = |at: usize| {
            first_check.is_some_and(|check| check < at) && commands[at].program.text == "tee"
        };
        let counts = |write: &&Write| {
            write.command.is_none_or(|at| at < commands.len() && !keeps_a_log(at))
                && self.is_closed_by(write)
        };
        action.writes.iter().filter(counts).max_by_key(|write| write.command)
    }
}

impl History {
    pub(super) fn state_of(&self, rule: &ActionRule) -> State {
        self.by_rule.get(&rule.id).cloned().unwrap_or_default()
    }

    /// Takes in a call. One that has no ending yet was let through: its writes count, and its checks
    /// do not.
    pub(crate) fn add(&mut self, rule: &ActionRule, action: &Action, ending: Option<Ending>) {
        if rule.gate.is_none() || ending.is_some_and(|ending| !ending.has_run()) {
            return;
        }
        let result_of = |_, command: &Command| {
            let ending = ending?;
            Some(match ending.how {
                Ended::Succeeded if command.sets_status => Check::Passed,
                Ended::Failed if command.sets_status => Check::Failed,
                _ if ending.shows_failure => Check::Failed,
                _ if command.sets_status => Check::Unreported,
                _ => Check::Hidden,
            })
        };
        let state = rule.follow(self.state_of(rule), action, action.commands.len(), result_of);
        self.by_rule.insert(rule.id.clone(), state);
    }

    /// Takes in that anything may have been written.
    pub(crate) fn add_gap(&mut self, rule: &ActionRule) {
        if rule.gate.is_some() {
            self.by_rule.insert(rule.id.clone(), State::Closed { file: None, last_check: None });
        }
    }
}

impl ActionRule {
    /// How its gate stands when one of an action's commands starts or, with none, the action itself.
    pub(super) fn gate_at(&self, history: &History, action: &Action, at: Option<usize>) -> State {
        let before = history.state_of(self);
        let Some(gated) = at else { return before };
        self.follow(before, action, gated, |check, command| {
            let is_guarded = gated <= check.saturating_add(command.guards);
            Some(if is_guarded { Check::Passed } else { Check::Hidden })
        })
    }

    /// How its gate stands after an action's first `count` commands.
    fn follow(
        &self,
        mut state: State,
        action: &Action,
        count: usize,
        result_of: impl Fn(usize, &Command) -> Option<Check>,
    ) -> State {
        let Some(gate) = &self.gate else { return state };
        let commands = action.commands.get(..count).unwrap_or_default();
        let write = gate.last_write(action, commands);
        if let Some(write) = write {
            state = State::Closed { file: Some(write.file.path.clone()), last_check: None };
        }
        // A check whose own output is the write still counts.
        let from_the_write = write.and_then(|write| write.command).unwrap_or(0);
        let later = commands.iter().enumerate().skip(from_the_write);
        for (at, command) in later.filter(|(_, command)| gate.is_check(command)) {
            let State::Closed { last_check, .. } = &mut state else { break };
            match result_of(at, command) {
                Some(Check::Passed) => state = State::Checked,
                Some(Check::Hidden | Check::Unreported) if self.effect == ActionVerdict::Remind => {
                    state = State::Checked;
                }
                result => *last_check = result.or(*last_check),
            }
        }
        state
    }
}

/// Why a gate is closed, and how to open it.
pub(super) struct Closure {
    /// "`make lint` has not passed since this session changed `a.go`"
    pub(super) cause: String,
    pub(super) advice: &'static str,
}

impl State {
    /// `None` if the gate is open.
    pub(super) fn closure(&self, gate: &Gate) -> Option<Closure> {
        let Self::Closed { file, last_check } = self else { return None };
        let since = match file {
            Some(file) => format!("this session changed {}", quoted(file)),
            None => "a part of this session's record was lost".into(),
        };
        let advice = match last_check {
            None | Some(Check::Passed) => "Run it first.",
            Some(Check::Failed) => "Its last run failed. Mend that, and run it again.",
            Some(Check::Hidden) => {
                "It counts only if its own exit status is seen: run it with no pipe, `;`, `||` or `&` after it, \
                 or put `set -o pipefail;` before a pipe."
            }
            Some(Check::Unreported) => {
                "The exit status of its last run is not known. Run it in the foreground, or join it to what needs it with `&&`."
            }
        };
        let cause = format!("{} has not passed since {since}", gate.checks_in_words());
        Some(Closure { cause, advice })
    }
}
