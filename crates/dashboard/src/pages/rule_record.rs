//! What a rule says in plain words, what it has stopped, and what a proposed one would have.

use heeded::drafts::Tried;
use heeded::guard::AnyRule;
use heeded::sessions::Incident;
use heeded::{Lesson, RuleStory, Token};
use heeded_receipts::Json;
use maud::{Markup, html};

use super::heeding::{figure, sessions};
use super::sessions::link_to;
use crate::fields::Fields;
use crate::html::{count, json, link, on_page, pager, prose, table, text, time};

/// A profile has no sentence, so its keys are shown at once.
pub(super) fn meaning(body: &Json, lesson: Option<&Lesson>) -> Markup {
    let said = |key| body.get(key).and_then(Json::as_str).filter(|words| !words.is_empty());
    let sentence = AnyRule::from_stored(body).ok().map(|rule| rule.sentence());
    html! {
        @if let Some(sentence) = &sentence { p.large { (prose(sentence)) } }
        @if let Some(words) = lesson.map(|lesson| lesson.text.as_str()).or(said("because")) {
            blockquote { (prose(words)) " " @match (lesson, said("lesson")) { (Some(lesson), _) => (link("/lessons/show", &lesson.id)), (None, place) => span.id.faint { (text(place.unwrap_or_default())) } } }
        }
        details open[sentence.is_none()] { summary { "All that it says" } (json::block(body, &[])) }
    }
}

pub(super) fn record(id: &Token, story: &RuleStory, fields: &Fields) -> Markup {
    let (tally, incidents) = (story.observed, Vec::from_iter(story.incidents.iter().rev()));
    html! {
        h2 { "What it has stopped" }
        @if tally.total() == 0 { p.faint { "No recorded session has done anything that it is about." } } @else {
            p.legend {
                @for (outcome, times) in [("stopped", tally.stopped), ("broken", tally.broken), ("kept", tally.kept), ("unknown", tally.unknown)] {
                    span { (outcome) ": " (figure(times, &sessions([("rule", id.as_str()), ("show", outcome)]))) }
                }
            }
        }
        @if !incidents.is_empty() {
            (table("What went against it", &["When", "Who", "What", "Why", "What came of it"], &html! { @for incident in on_page(&incidents, fields) { (row(incident)) } }))
            (pager(incidents.len(), fields))
        }
    }
}

fn row(incident: &Incident) -> Markup {
    html! {
        tr {
            td.figure { (time(incident.at)) }
            td { p { (incident.agent) @if let Some(name) = &incident.subagent { "'s subagent " (text(name)) } } (link_to(&incident.session, incident.agent.as_str())) }
            td { @match &incident.tool { Some(tool) => { (text(tool)) " " code { (text(&incident.call)) } }, None => "The end of a turn" } }
            td { "It " (prose(&incident.condition)) }
            td { (incident.observed.in_words(incident.answer.as_deref(), incident.reaction)) }
        }
    }
}

pub(super) fn on_recorded_sessions(tried: &Tried, id: &str) -> Markup {
    let Some(rule) = tried.rules.iter().find(|rule| rule.id.as_str() == id) else {
        return html! {};
    };
    would_have_stopped(
        rule.would_stop as u64,
        tried.calls as u64,
        "recorded call",
        rule.examples.iter().map(String::as_str),
    )
}

pub(super) fn would_have_stopped<'a>(
    stops: u64,
    calls: u64,
    what: &str,
    examples: impl Iterator<Item = &'a str>,
) -> Markup {
    html! {
        @if calls == 0 { p.faint { "There is no past work to try it on." } } @else {
            p { "It would have stopped " strong { (stops) } " of " (count(calls, what)) "." }
            @for example in examples { p { code { (text(example)) } } }
        }
    }
}
