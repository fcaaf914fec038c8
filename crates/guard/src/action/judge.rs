//! What the action rules, taken together, say of an action.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::iter::successors;

use heeded_receipts::Token;
use heeded_receipts::action::{Action, Change, Command, File, Write};
use heeded_receipts::occasion::Ending;
use serde::{Deserialize, Serialize};

use super::code::code_of;
use super::command::Fit;
use super::line::LooseWords;
use super::paths::{PathPatterns, is_outside};
use super::text::TextPattern;
use super::wording::quoted;
use super::{ActionRule, ActionVerdict, History};

/// One call is not searched for more of a rule's subjects than this.
const MOST_SUBJECTS: usize = 256;
/// An action may come from a client, and so its wrappers may form a circle.
const MOST_WRAPPERS: usize = 32;

/// The firmest effect of the rules that apply, and the objections of the rules that have it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Judgement {
    /// The verdict.
    pub verdict: ActionVerdict,
    /// One for each rule and each of its subjects.
    pub objections: Vec<Objection>,
}

/// What one rule has against one part of an action.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Objection {
    /// The rule.
    pub rule: Token,
    /// What the call would do, as words that follow "would": "run `git push`".
    pub doing: String,
    /// The program and subcommands that matched, or the file.
    pub subject: String,
    /// The rule's lesson, in the owner's words.
    pub because: String,
    /// Where that is written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lesson: Option<String>,
    /// The commands to use in its place.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instead: Vec<String>,
    /// Why it is not certain that the call does this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub undecided: Option<String>,
    /// For a gate, which check is missing and how to run it, in sentences.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub missing_check: Option<String>,
    /// Whether the rule is only in a checkout's file, and its owner has not accepted it yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreviewed: bool,
}

/// One part of an action that one of a rule's keys matches.
#[derive(Default)]
pub(super) struct Match {
    doing: String,
    pub(super) subject: String,
    /// What of the rule it meets. Unlike `doing`, it quotes no command and no added line.
    pub(super) condition: String,
    pub(super) undecided: Option<String>,
    /// Which of the action's commands it is, if it is one.
    command: Option<usize>,
    missing_check: Option<String>,
}

/// Finds what one of a rule's keys matches.
type Find = fn(&ActionRule, &Case<'_>) -> Vec<Match>;

/// An action, what came before it, and the words of its line once a rule has needed them.
pub(super) struct Case<'a> {
    pub(super) action: &'a Action,
    history: &'a History,
    loose: OnceCell<LooseWords<'a>>,
}

pub(crate) fn judge<'a>(
    rules: impl IntoIterator<Item = &'a ActionRule>,
    action: &Action,
    history: &History,
) -> Judgement {
    let case = Case::new(action, history);
    let mut judgement = Judgement { verdict: ActionVerdict::Allow, objections: Vec::new() };
    for rule in rules {
        // A turn is stopped only once, so the milder rules on it must be heard then too.
        if rule.effect < judgement.verdict && !action.finishes {
            continue;
        }
        let matches = rule.matches(&case);
        if !matches.is_empty() && rule.effect > judgement.verdict {
            judgement.verdict = rule.effect;
            judgement.objections.retain(|_| action.finishes);
        }
        judgement.objections.extend(matches.into_iter().map(|found| rule.objection(found)));
    }
    judgement
}

/// The names under which a hook's notes say that commands, writes or reads have a firm rule. No
/// tool has a space in its name.
const ASPECTS: [&str; 3] = ["any command", "any write", "any read"];

/// Those that an action has, or may have.
pub(crate) fn aspects_of(action: &Action) -> impl Iterator<Item = &'static str> {
    let has = [!action.commands.is_empty(), !action.writes.is_empty(), !action.reads.is_empty()];
    let is_unknown = action.unknown.is_some();
    ASPECTS.into_iter().zip(has).filter(move |(_, has)| *has || is_unknown).map(|(name, _)| name)
}

impl ActionRule {
    /// Whether it applies to an action, in a session that has done nothing else.
    pub fn applies_to(&self, action: &Action) -> bool {
        self.applies_after(&[], action)
    }

    /// Whether it applies to an action, in a session that has made these calls.
    pub fn applies_after(&self, calls: &[(Action, Ending)], action: &Action) -> bool {
        let mut history = History::default();
        calls.iter().for_each(|(earlier, ending)| history.add(self, earlier, Some(*ending)));
        judge([self], action, &history).verdict != ActionVerdict::Allow
    }

    /// Whether what it says of an action depends on what the session did before.
    pub(crate) fn gates(&self, action: &Action) -> bool {
        self.gate.is_some() && !self.triggers(&Case::new(action, &History::default())).is_empty()
    }

    /// Its effect, if it is a gate.
    pub(crate) fn effect_as_a_gate(&self) -> Option<ActionVerdict> {
        self.gate.as_ref().map(|_| self.effect)
    }

    /// What it can stop for good. A reminder is advice, and stops nothing in an outage.
    pub(crate) fn firm_aspects(&self) -> impl Iterator<Item = &'static str> {
        let is_firm = self.effect > ActionVerdict::Remind;
        let is_about = [self.is_about_commands(), self.is_about_writes(), self.reads.is_some()];
        ASPECTS
            .into_iter()
            .zip(is_about)
            .filter(move |(_, is_about)| is_firm && *is_about)
            .map(|(name, _)| name)
    }

    fn matches(&self, case: &Case<'_>) -> Vec<Match> {
        let mut matches = self.at_closed_gate(self.triggers(case), case);
        let mut seen = HashSet::new();
        matches.retain(|found| seen.insert(found.subject.clone()));
        matches
    }

    /// Those matches at which its gate is closed, or all of them if it has none.
    pub(super) fn at_closed_gate(&self, matches: Vec<Match>, case: &Case<'_>) -> Vec<Match> {
        let Some(gate) = &self.gate else { return matches };
        let if_closed = |found: Match| {
            let closure = self.gate_at(case.history, case.action, found.command).closure(gate)?;
            Some(Match {
                condition: format!("{}, and {}", found.condition, closure.cause),
                missing_check: Some(format!("{}. {}", closure.cause, closure.advice)),
                ..found
            })
        };
        matches.into_iter().filter_map(if_closed).collect()
    }

    /// What the most telling of its keys matches, provided that each of the others matches too.
    pub(super) fn triggers(&self, case: &Case<'_>) -> Vec<Match> {
        let keys: [(bool, Find); 5] = [
            (self.finishes, Self::finishing_in),
            (!self.runs.is_empty(), Self::commands_in),
            (self.reads.is_some(), Self::reads_in),
            (self.is_about_writes(), Self::writes_in),
            (self.is_about_messages(), Self::messages_in),
        ];
        let mut matches = Vec::<Match>::new();
        for (_, find) in keys.into_iter().filter(|(has_key, _)| *has_key) {
            let is_certain =
                matches.is_empty() || matches.iter().any(|found| found.undecided.is_none());
            let doubt =
                matches.into_iter().find_map(|found| found.undecided).filter(|_| !is_certain);
            matches = find(self, case);
            if matches.is_empty() {
                return matches;
            }
            for found in &mut matches {
                found.undecided = found.undecided.take().or_else(|| doubt.clone());
            }
        }
        matches
    }

    fn finishing_in(&self, case: &Case<'_>) -> Vec<Match> {
        Vec::from_iter(case.action.finishes.then(|| Match {
            doing: "end the turn".into(),
            subject: "the end of the turn".into(),
            condition: "ends the turn".into(),
            ..Match::default()
        }))
    }

    fn commands_in(&self, case: &Case<'_>) -> Vec<Match> {
        let mut matches = Vec::new();
        let mut doubt = case.action.unknown.clone();
        for (at, command) in case.action.commands.iter().enumerate() {
            for pattern in &self.runs {
                match pattern.fit(command) {
                    Fit::Yes
                        if matches.len() < MOST_SUBJECTS && !self.exempts(command, case.action) =>
                    {
                        matches.push(Match {
                            doing: format!("run {}", quoted(&command.text)),
                            subject: pattern.subject(command),
                            condition: format!("runs {}", quoted(&pattern.text)),
                            command: Some(at),
                            ..Match::default()
                        });
                        break;
                    }
                    Fit::UnknownSubcommand if doubt.is_none() => {
                        doubt = Some(format!(
                            "only the shell knows the subcommand of {}",
                            quoted(&command.text)
                        ));
                    }
                    _ => {}
                }
            }
        }
        if matches.is_empty() && doubt.is_some() {
            let in_line = self
                .runs
                .iter()
                .find(|pattern| self.may_be_in(case, |words| words.has_those_of(pattern)));
            matches.extend(in_line.map(|pattern| Match {
                doing: format!("run {}", quoted(&pattern.text)),
                subject: pattern.names().collect::<Vec<_>>().join(" "),
                condition: format!("may run {}", quoted(&pattern.text)),
                undecided: doubt,
                ..Match::default()
            }));
        }
        matches
    }

    fn reads_in(&self, case: &Case<'_>) -> Vec<Match> {
        let Some(reads) = &self.reads else { return Vec::new() };
        // A read does not say which command makes it, so `unless` exempts its whole line.
        let is_exempt = |command| self.exempts(command, case.action);
        if self.runs.is_empty() && case.action.commands.iter().any(is_exempt) {
            return Vec::new();
        }
        let files = case.action.reads.iter().filter(|file| reads.cover(file));
        let matches: Vec<_> =
            files.take(MOST_SUBJECTS).map(|file| Match::of_file(READ, file)).collect();
        if matches.is_empty() {
            Vec::from_iter(self.loose_file(case, reads, READ))
        } else {
            matches
        }
    }

    fn writes_in(&self, case: &Case<'_>) -> Vec<Match> {
        let writes = case.action.writes.iter().filter(|write| self.is_about(write, case.action));
        let found = writes.filter_map(|write| {
            if self.adds.is_empty() {
                return Some(Match::of_file(verb_for(write), &write.file));
            }
            let line = self.added_line(write)?;
            let pattern = self.pattern_in(line, write)?;
            let doing = format!("add {} to", quoted(line.trim()));
            let does = format!("adds a line that matches {} to", quoted(&pattern.text));
            Some(Match::of_file(Verb { doing: &doing, does: &does }, &write.file))
        });
        let matches: Vec<_> = found.take(MOST_SUBJECTS).collect();
        if !matches.is_empty() || case.action.unknown.is_none() {
            return matches;
        }
        let line = case.action.line.as_deref().unwrap_or_default();
        let added = self.adds.iter().find(|pattern| pattern.is_in(line));
        Vec::from_iter(match (&self.writes, added) {
            (_, None) if !self.adds.is_empty() => None,
            (Some(writes), _) => self.loose_file(case, writes, WRITE),
            (None, added) => {
                added.filter(|_| self.may_be_in(case, |_| true)).map(|pattern| Match {
                    doing: format!("add a line that matches {}", quoted(&pattern.text)),
                    subject: pattern.text.clone(),
                    condition: format!("may add a line that matches {}", quoted(&pattern.text)),
                    undecided: case.action.unknown.clone(),
                    ..Match::default()
                })
            }
        })
    }

    /// The first added line that matches, apart from those that matched before and are only indented anew.
    fn added_line<'a>(&self, write: &'a Write) -> Option<&'a String> {
        if write.added.iter().any(|line| any_is_in(&self.unless_adds, line)) {
            return None;
        }
        let matches = |line: &&String| self.pattern_in(line, write).is_some();
        let mut lost = HashMap::<&str, usize>::new();
        for line in write.removed.iter().flatten().filter(matches) {
            *lost.entry(line.trim()).or_default() += 1;
        }
        write.added.iter().filter(matches).find(|line| match lost.get_mut(line.trim()) {
            Some(count) if *count > 0 => {
                *count -= 1;
                false
            }
            _ => true,
        })
    }

    /// The first pattern of `adds` that a line of this write has.
    fn pattern_in(&self, line: &str, write: &Write) -> Option<&TextPattern> {
        let code = self.in_code.then(|| code_of(line, &write.file.path));
        self.adds.iter().find(|pattern| pattern.is_in(code.as_deref().unwrap_or(line)))
    }

    pub(super) fn is_about(&self, write: &Write, action: &Action) -> bool {
        let file = &write.file;
        let takes_a_folder = file.is_tree && write.change == Change::Delete;
        let is_covered = match &self.writes {
            Some(globs) => globs.cover(file) || (takes_a_folder && globs.lie_within(file)),
            None => !is_outside(file),
        };
        let exists = write.exists.unwrap_or(write.change != Change::Replace);
        let is_new = write.exists == Some(false) && write.change != Change::Delete;
        let writer = write.command.and_then(|at| action.commands.get(at));
        is_covered
            && (exists || !self.existing)
            && (is_new || !self.new)
            && !writer.is_some_and(|command| self.exempts(command, action))
    }

    fn messages_in(&self, case: &Case<'_>) -> Vec<Match> {
        let commits =
            case.action.commands.iter().filter(|command| !self.exempts(command, case.action));
        let fault = commits.filter_map(|command| command.message.as_ref()).find_map(|message| {
            if let Some(pattern) =
                self.message_forbids.iter().find(|pattern| pattern.is_in(&message.text))
            {
                return Some(format!("matches {}", quoted(&pattern.text)));
            }
            // The part of a message that is not known may well have what is required.
            let required = self.message_requires.iter().map(|pattern| quoted(&pattern.text));
            let lacks = !self.message_requires.is_empty()
                && !message.is_partial
                && !any_is_in(&self.message_requires, &message.text);
            lacks.then(|| format!("does not match {}", required.collect::<Vec<_>>().join(" or ")))
        });
        let commit = |fault: String, undecided| Match {
            doing: format!("commit with a message that {fault}"),
            subject: "git commit".into(),
            condition: format!("commits with a message that {fault}"),
            undecided,
            ..Match::default()
        };
        if fault.is_some() || case.action.unknown.is_none() {
            return Vec::from_iter(fault.map(|fault| commit(fault, None)));
        }
        let line = case.action.line.as_deref().unwrap_or_default();
        let forbidden = self.message_forbids.iter().find(|pattern| pattern.is_in(line));
        let may_commit =
            |_: &_| self.may_be_in(case, |words| words.has_name("git") && words.has_name("commit"));
        Vec::from_iter(forbidden.filter(may_commit).map(|pattern| {
            commit(format!("matches {}", quoted(&pattern.text)), case.action.unknown.clone())
        }))
    }

    /// A word of a line that cannot be read, which the globs would cover as a path.
    fn loose_file(&self, case: &Case<'_>, globs: &PathPatterns, verb: Verb<'_>) -> Option<Match> {
        let doubt = case.action.unknown.clone().filter(|_| self.may_be_in(case, |_| true))?;
        let mut files =
            case.loose_words().iter().map(|word| File::new(word.trim_start_matches("./")));
        let file = files.find(|file| globs.cover(file))?;
        Some(Match { undecided: Some(doubt), ..Match::of_file(verb, &file) })
    }

    /// Whether a line has some words, and lacks those of every exemption.
    fn may_be_in(&self, case: &Case<'_>, has_words: impl Fn(&LooseWords<'_>) -> bool) -> bool {
        let words = case.loose_words();
        has_words(words) && !self.unless.iter().any(|pattern| words.has_those_of(pattern))
    }

    /// Whether a command runs outside `within`, or `unless` matches it or a wrapper that runs it.
    pub(super) fn exempts(&self, command: &Command, action: &Action) -> bool {
        let runs_elsewhere =
            self.within.as_ref().is_some_and(|folders| !folders.cover(&command.folder));
        runs_elsewhere
            || successors(Some(command), |inner| action.commands.get(inner.wrapper?))
                .take(MOST_WRAPPERS)
                .any(|command| self.unless.iter().any(|pattern| pattern.fit(command) == Fit::Yes))
    }

    fn objection(&self, found: Match) -> Objection {
        Objection {
            rule: self.id.clone(),
            doing: found.doing,
            subject: found.subject,
            because: self.because.clone(),
            lesson: self.lesson.clone(),
            instead: self.instead.clone(),
            undecided: found.undecided,
            missing_check: found.missing_check,
            unreviewed: self.is_unreviewed,
        }
    }
}

impl<'a> Case<'a> {
    pub(super) fn new(action: &'a Action, history: &'a History) -> Self {
        Self { action, history, loose: OnceCell::new() }
    }

    fn loose_words(&self) -> &LooseWords<'a> {
        self.loose.get_or_init(|| LooseWords::of(self.action.line.as_deref().unwrap_or_default()))
    }
}

/// What is done to a file, as it follows "would" and as it follows "it".
#[derive(Clone, Copy)]
struct Verb<'a> {
    doing: &'a str,
    does: &'a str,
}

const READ: Verb<'_> = Verb { doing: "read", does: "reads" };
const WRITE: Verb<'_> = Verb { doing: "write", does: "writes" };

impl Match {
    fn of_file(verb: Verb<'_>, file: &File) -> Self {
        let path =
            if file.path.is_empty() { "a whole checkout".into() } else { quoted(&file.path) };
        Self {
            doing: format!("{} {path}", verb.doing),
            subject: file.path.clone(),
            condition: format!("{} {path}", verb.does),
            undecided: file
                .is_partial
                .then(|| format!("only the shell knows which folder {path} is in")),
            ..Self::default()
        }
    }
}

fn verb_for(write: &Write) -> Verb<'static> {
    match write.change {
        Change::Delete => Verb { doing: "delete or move", does: "deletes or moves" },
        Change::Edit => Verb { doing: "edit", does: "edits" },
        _ => WRITE,
    }
}

fn any_is_in(patterns: &[TextPattern], text: &str) -> bool {
    patterns.iter().any(|pattern| pattern.is_in(text))
}
