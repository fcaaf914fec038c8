//! Action rules in words: a sentence for their owner, and a refusal for a model.

use super::text::TextPattern;
use super::{ActionRule, ActionVerdict, Judgement, Objection};
use crate::Refusal;

/// A refusal names at most this many rules, so that a host shows all of it.
const RULES_SHOWN: usize = 4;
const QUOTE_CHARS: usize = 160;
const LESSON_CHARS: usize = 600;

const TRY_ANOTHER_WAY: &str = "Do not reach the same effect another way. If the task cannot be done without it, tell the user.";
const REPEAT_IF_MEANT: &str = "Change course if the rule applies here. If the user has asked for this, or the rule \
    does not apply, repeat the call and it will go through.";

const ONLY_ONCE: &str = "If that cannot be done, or the rule does not apply here, tell the user why. You will not be \
    stopped again in this turn.";

impl ActionRule {
    /// What it does, in a sentence.
    pub fn sentence(&self) -> String {
        let mut clauses = Vec::new();
        if !self.runs.is_empty() {
            clauses.push(format!(
                "runs {}",
                any_of(self.runs.iter().map(|pattern| pattern.text.as_str()))
            ));
        }
        let globs = |globs: &super::PathPatterns| match globs.texts(true) {
            excluded if excluded.is_empty() => any_of(globs.texts(false)),
            excluded if any_of(globs.texts(false)) == "`*`" => {
                format!("any file but {}", any_of(excluded))
            }
            excluded => format!("{} (but not {})", any_of(globs.texts(false)), any_of(excluded)),
        };
        clauses.extend(self.within.iter().map(|folders| format!("works in {}", globs(folders))));
        clauses.extend(self.reads.iter().map(|reads| format!("reads {}", globs(reads))));
        let files = match (&self.writes, self.existing) {
            (Some(writes), true) => format!("an existing file in {}", globs(writes)),
            (Some(writes), false) if self.new => format!("a new file in {}", globs(writes)),
            (Some(writes), false) => globs(writes),
            (None, true) => "an existing file".into(),
            (None, false) if self.new => "a new file".into(),
            (None, false) => "a file".into(),
        };
        if !self.adds.is_empty() {
            let line = if self.in_code { "code" } else { "a line" };
            clauses
                .push(format!("adds {line} that matches {} to {files}", any_pattern(&self.adds)));
        } else if self.writes.is_some() {
            let verb = if self.new { "makes" } else { "changes" };
            clauses.push(format!("{verb} {files}"));
        }
        let faults =
            [("does not match", &self.message_requires), ("matches", &self.message_forbids)];
        let faults: Vec<_> = (faults.into_iter().filter(|(_, patterns)| !patterns.is_empty()))
            .map(|(verb, patterns)| format!("{verb} {}", any_pattern(patterns)))
            .collect();
        if !faults.is_empty() {
            clauses.push(format!("commits with a message that {}", faults.join(", or ")));
        }
        let effect = match self.effect {
            ActionVerdict::Deny => "Denies a call that",
            ActionVerdict::NeedsApproval => "Needs your approval for a call that",
            ActionVerdict::Ask => "Has the host ask you about a call that",
            ActionVerdict::Remind | ActionVerdict::Allow => "Reminds the agent before it",
        };
        let mut sentence = match self.finishes {
            true => "Stops the agent once when it ends its turn".to_owned(),
            false => format!("{effect} {}", clauses.join(" and ")),
        };
        if let Some(gate) = &self.gate {
            let files = gate.since.as_ref().map_or("a file".into(), globs);
            let checks = gate.checks_in_words();
            sentence += &format!(", unless {checks} has passed since it last changed {files}");
        }
        if !self.unless.is_empty() {
            sentence += &format!(
                ", except with {}",
                any_of(self.unless.iter().map(|pattern| pattern.text.as_str()))
            );
        }
        if !self.unless_adds.is_empty() {
            sentence += &format!(", unless it also adds {}", any_pattern(&self.unless_adds));
        }
        if !self.instead.is_empty() {
            sentence +=
                &format!(", and points to {}", any_of(self.instead.iter().map(String::as_str)));
        }
        sentence + "."
    }
}

impl Judgement {
    /// What a model is told when it is reminded of these objections.
    pub fn reminder(objections: &[Objection]) -> Refusal {
        let message =
            format!("Reminder, and not run yet. {} {REPEAT_IF_MEANT}", describe(objections));
        Refusal::objecting("reminder", message, objections)
    }

    /// What a model is told when its call is denied.
    pub fn denial(&self) -> Refusal {
        Refusal::objecting("denied", for_the_model(&self.objections, None), &self.objections)
    }

    /// What a model is told when it may not end its turn yet.
    pub fn not_finished(objections: &[Objection]) -> Refusal {
        let about = |objection: &Objection| {
            let missing = objection.missing_check.as_deref().unwrap_or_default();
            format!("{} {missing}", citation(objection)).trim_end().to_owned()
        };
        let reasons: Vec<_> = objections.iter().take(RULES_SHOWN).map(about).collect();
        let message = format!("Not finished yet. {} {ONLY_ONCE}", reasons.join(" "));
        Refusal::objecting("not_finished", message, objections)
    }

    /// What the host shows its user, when it asks.
    pub fn question(&self) -> String {
        describe(&self.objections)
    }
}

impl Refusal {
    /// Quotes the stored lesson that an objection only names, and says where it is written.
    pub fn quote_lesson(&mut self, objection: &Objection, source: &str, words: &str) {
        let quoting =
            Objection { because: words.into(), lesson: Some(source.into()), ..objection.clone() };
        self.message = self.message.replacen(&citation(objection), &citation(&quoting), 1);
    }
}

/// A refusal by action rules: what the call would do, the lesson, and what can be done now.
pub(crate) fn for_the_model(objections: &[Objection], approval: Option<&str>) -> String {
    let next = match approval {
        Some(id) => format!(
            "It waits for the owner's approval, as {id}. Tell the user, and once it is approved, repeat the same call in the same folder."
        ),
        None => TRY_ANOTHER_WAY.to_owned(),
    };
    format!("Not run. {} {next}", describe(objections))
}

fn describe(objections: &[Objection]) -> String {
    let by_rule: Vec<_> = objections.chunk_by(|one, next| one.rule == next.rule).collect();
    let mut sentences: Vec<_> =
        by_rule.iter().take(RULES_SHOWN).flat_map(|same| describe_rule(same)).collect();
    if by_rule.len() > RULES_SHOWN {
        sentences.push(format!("Other rules that apply too: {}.", by_rule.len() - RULES_SHOWN));
    }
    sentences.join(" ")
}

fn describe_rule(objections: &[Objection]) -> Vec<String> {
    let [first, more @ ..] = objections else { return Vec::new() };
    let Objection { doing, instead, undecided, missing_check, .. } = first;
    let others = match more {
        [] => String::new(),
        [second] => format!(" and {}", second.doing),
        more => format!(", and {} more like it", more.len()),
    };
    let mut sentences = vec![match undecided {
        None => format!("This call would {doing}{others}."),
        Some(cause) => format!(
            "Heeded could not tell whether this call would {doing}, because {cause}. Written out plainly, it can be checked."
        ),
    }];
    sentences.push(citation(first));
    sentences.extend(missing_check.clone());
    if !instead.is_empty() {
        sentences.push(format!("Use {} instead.", any_of(instead.iter().map(String::as_str))));
    }
    sentences
}

fn citation(objection: &Objection) -> String {
    let Objection { rule, because, lesson, .. } = objection;
    let source = lesson
        .as_ref()
        .map(|lesson| format!(" ({})", shortened(lesson, QUOTE_CHARS)))
        .unwrap_or_default();
    let kind = if objection.unreviewed { "unreviewed rule" } else { "rule" };
    match because.trim() {
        "" => format!("The project's {kind} {rule}{source} is against that."),
        words => format!(
            "The project's {kind} {rule}{source} says: \"{}\"",
            shortened(words, LESSON_CHARS)
        ),
    }
}

/// A command, a path or a line, short and on one line.
pub(super) fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text, QUOTE_CHARS))
}

fn shortened(text: &str, most: usize) -> String {
    let kept: String = text.chars().take(most).collect();
    let mark = if kept.len() < text.len() { "..." } else { "" };
    heeded_receipts::visible(&kept.replace("\r\n", " ").replace('\n', " ")).into_owned() + mark
}

fn any_pattern(patterns: &[TextPattern]) -> String {
    any_of(patterns.iter().map(|pattern| pattern.text.as_str()))
}

pub(super) fn any_of<'a>(texts: impl IntoIterator<Item = &'a str>) -> String {
    let mut all: Vec<_> = texts.into_iter().map(quoted).collect();
    let last = all.pop().unwrap_or_default();
    if all.is_empty() { last } else { format!("{} or {last}", all.join(", ")) }
}
