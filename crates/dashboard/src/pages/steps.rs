//! One session, step by step.

use heeded::sessions::{Ended, Reaction, Step, StepKind};
use heeded::{Result, Story};
use maud::{Markup, html};

use crate::fields::{Fields, PAGE};
use crate::html::layout::Page;
use crate::html::{badge, count, in_words, link, pager, prose, table, text, time, tone};
use crate::routes::not_found;
use crate::session::Session;

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let agent = fields.filled("agent").map(|_| fields.get("agent")).transpose()?;
    let story = session.owner.session(fields.text("id"), agent.as_ref())?.ok_or_else(not_found)?;
    let (recorded, steps) = (&story.session, &story.steps);
    let body = html! {
        p.facts { span { "host " (text(&recorded.host)) } span { "agent " (recorded.agent) } (time(recorded.started)) span { (count(steps.len(), "step")) } }
        @if !story.rules.is_empty() {
            (table("Its rules", &["Rule", "Broken", "Stopped", "Kept", "Unknown"], &html! {
                @for (rule, tally) in &story.rules {
                    tr { td { (link("/rules/show", rule)) } @for times in [tally.broken, tally.stopped, tally.kept, tally.unknown] { td.faint[times == 0] { (times) } } }
                }
            }))
        }
        h2 { "Timeline" }
        ol.timeline { @for (at, step) in steps.iter().enumerate().skip(fields.skip()).take(PAGE) { (entry(session, step, &steps[at..])) } }
        (pager(steps.len(), fields))
    };
    Ok(Page::new(format!("Session {}", recorded.id), "", body))
}

/// `from_here` starts with the step, and shows what the agent made of a reminder.
fn entry(session: &Session, step: &Step, from_here: &[Step]) -> Markup {
    let label = match step.kind {
        StepKind::Start => "Start",
        StepKind::Compaction => "Compaction",
        StepKind::Prompt => "Prompt",
        StepKind::Recall => "Lessons",
        StepKind::Assessment => "The agent's verdict",
        StepKind::Finish => "End of turn",
        StepKind::Gap => "A write may be missing here",
        _ => step.tool.as_deref().unwrap_or("Call"),
    };
    let is_a_call = step.kind == StepKind::Call;
    let has_failed =
        step.ending.is_some_and(|ending| ending.shows_failure || ending.how == Ended::Failed);
    let answer = step.answer.as_deref();
    html! {
        li {
            p.facts {
                strong { (text(label)) }
                time datetime=(step.at.strftime("%Y-%m-%dT%H:%M:%SZ")) { (step.at.strftime("%H:%M:%S")) }
                @if let Some(name) = &step.subagent { span { "by subagent " (text(name)) } }
                @if let Some(words) = step.ending_in_words().filter(|_| is_a_call) { span.badge .bad[has_failed] .plain[!has_failed] { (words) } }
                @for id in step.decision.iter().chain(&step.receipt) { (link("/why", id)) }
            }
            @if !step.text.is_empty() { p { @if is_a_call { code { (text(&step.text)) } } @else { (text(&step.text)) } } }
            @if let Some(verdict) = answer.filter(|_| step.kind == StepKind::Assessment) { p { (badge(verdict)) } }
            (delivered(session, step))
            @if !step.already_there.is_empty() { p.facts { "Already in its context:" @for id in &step.already_there { (link("/lessons/show", id)) } } }
            @for (occasion, observed) in step.observed() {
                p {
                    span class={ "badge " (tone(observed.as_str())) } { (observed.in_words(answer, Reaction::to(from_here, occasion))) }
                    " " (link("/rules/show", &occasion.rule))
                    @if !occasion.condition.is_empty() { span.faint { ": it " (prose(&occasion.condition)) } }
                }
            }
            @if let Some(code) = answer.filter(|_| is_a_call && step.rules.is_empty() && step.ending.is_some_and(|ending| ending.how == Ended::Refused)) {
                p.faint { "Heeded itself refused it: " (text(&in_words(code))) "." }
            }
        }
    }
}

/// The words that were delivered or, where no receipt has them, the lessons' ids alone.
fn delivered(session: &Session, step: &Step) -> Markup {
    let receipt = step
        .decision
        .as_deref()
        .filter(|_| !step.lessons.is_empty())
        .map(|id| session.owner.why(id));
    let uses = if let Some(Ok(Story::Decision(decision))) = receipt {
        decision.lessons
    } else {
        Vec::new()
    };
    let words_of = |id: &str| uses.iter().find(|used| used.id == id)?.text.as_deref();
    html! { @for id in &step.lessons { blockquote { (prose(words_of(id).unwrap_or_default())) " " (link("/lessons/show", id)) } } }
}
