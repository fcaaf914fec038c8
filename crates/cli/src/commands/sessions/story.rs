//! One session, step by step.

use heeded::sessions::{Ended, Observed, Reaction, SessionStory, Step, StepKind};

use super::rule::outcome;
use super::tally_in_words;
use crate::show::{self, FAINT, GOOD, Paint, STRONG, count, heading, indented, row, safe};

/// Where a step's text starts, and where the notes under it do.
const TEXT_MARGIN: usize = 24;
const NOTE_MARGIN: usize = 14;

pub(in crate::commands) fn story(story: &SessionStory) -> Vec<String> {
    let session = &story.session;
    let mut lines = vec![
        format!("{} {}", Paint(STRONG, "Session"), show::id(&session.id)),
        row("host", safe(&session.host)),
        row("agent", &session.agent),
        row("started", show::time(session.started)),
        row("last step", show::time(session.last_active)),
        heading("Steps"),
    ];
    for at in 0..story.steps.len() {
        lines.extend(step(&story.steps[at..]));
    }
    lines.push(heading("Rules"));
    let width = story.rules.keys().map(|rule| rule.as_str().len()).max().unwrap_or(0);
    let tallies = story.rules.iter().map(|(rule, tally)| {
        format!("  {}  {}", show::id(format!("{:width$}", rule.as_str())), tally_in_words(*tally))
    });
    lines.extend(show::or_else(tallies, "  No rule was exercised."));
    lines
}

/// The first of these steps. The later ones show what the agent made of a reminder.
fn step(steps: &[Step]) -> Vec<String> {
    let Some(step) = steps.first() else { return Vec::new() };
    let text = indented(&step.text, TEXT_MARGIN);
    let (label, text) = match step.kind {
        StepKind::Start => ("Start", String::new()),
        StepKind::Compaction => ("Compaction", String::new()),
        StepKind::Prompt => ("Prompt", Paint(STRONG, text).to_string()),
        StepKind::Recall => ("Recall", text),
        StepKind::Assessment => ("Assessment", assessment(step)),
        StepKind::Finish => ("End of turn", String::new()),
        StepKind::Gap => ("Gap", "A write may be missing here, so the gates closed.".into()),
        _ => (step.tool.as_deref().unwrap_or("Call"), format!("{text}{}", ending(step))),
    };
    let time = Paint(FAINT, step.at.strftime("%H:%M:%S"));
    let by = step
        .subagent
        .as_ref()
        .map(|name| format!("  {}", Paint(FAINT, format!("by subagent {}", safe(name)))));
    let line = format!("  {time}  {:<11} {text}{}", safe(label), by.unwrap_or_default());
    let notes = notes(steps).into_iter().map(|note| format!("{:NOTE_MARGIN$}{note}", ""));
    [line.trim_end().to_owned()].into_iter().chain(notes).collect()
}

fn assessment(step: &Step) -> String {
    let status = safe(step.answer.as_deref().unwrap_or_default());
    format!(
        "The agent reports on {}: {status}",
        show::id(step.decision.as_deref().unwrap_or_default())
    )
}

fn ending(step: &Step) -> String {
    let words = step.ending_in_words();
    words.map(|words| format!("  {}", Paint(FAINT, format_args!("({words})")))).unwrap_or_default()
}

fn notes(steps: &[Step]) -> Vec<String> {
    let Some(step) = steps.first() else { return Vec::new() };
    let mut notes = Vec::new();
    if let Some(decision) = step.decision.as_ref().filter(|_| !step.lessons.is_empty()) {
        let lessons = Vec::from_iter(step.lessons.iter().map(show::id)).join(", ");
        let delivered = count(step.lessons.len(), "lesson");
        notes.push(format!("Delivered {delivered}, as {}: {lessons}", show::id(decision)));
    }
    if !step.already_there.is_empty() {
        notes.push(format!(
            "Already in its context: {}",
            Vec::from_iter(step.already_there.iter().map(show::id)).join(", ")
        ));
    }
    for (occasion, observed) in step.observed() {
        let rule = show::id(&occasion.rule);
        let outcome = outcome(observed, step.answer.as_deref(), Reaction::to(steps, occasion));
        notes.push(match observed {
            Observed::Kept => format!("{rule}  {}", Paint(GOOD, "Kept")),
            _ if occasion.condition.is_empty() => format!("{rule}  {outcome}"),
            _ => format!("{rule}  {outcome} ({})", safe(&occasion.condition)),
        });
    }
    let is_refused = step.ending.is_some_and(|ending| ending.how == Ended::Refused);
    if let Some(code) = step.answer.as_ref().filter(|_| is_refused && step.rules.is_empty()) {
        notes.push(format!("Heeded itself refused it ({}).", safe(code)));
    }
    notes.extend(step.receipt.iter().map(|id| format!("Its record is {}.", show::id(id))));
    notes
}
