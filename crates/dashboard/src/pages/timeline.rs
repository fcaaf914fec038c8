//! One event of a run.

use heeded::evidence::{Diagnosis, Event, Link, Readback, Run};
use maud::{Markup, html};

use crate::html::{badge, joined, json, link, text};

pub(super) fn entry(it: &Link, run: &Run) -> Markup {
    let answered = |ok: Option<bool>| {
        ok.map_or("no answer", |ok| if ok { "reported success" } else { "reported an error" })
    };
    let finding =
        |success: Option<bool>| success.map_or("", |it| if it { "Success. " } else { "Failure. " });
    let (label, body) = match &it.event {
        Event::Recalled(recall) => (
            "Recalled",
            html! {
                @match run.delivered.get(&recall.decision).and_then(Option::as_deref) {
                    None => p.faint { "What it delivered has been erased." },
                    Some([]) => p.faint { "Nothing was delivered." },
                    Some(all) => @for it in all {
                        blockquote { (text(&it.text)) " " @if recall.outside { span.id { (text(&it.id)) } } @else { (link("/lessons/show", &it.id)) } }
                    },
                }
            },
        ),
        Event::Assessed { verdict, lessons, .. } => {
            ("Assessed", html! { p { (badge(verdict)) " " (text(&joined(lessons))) } })
        }
        Event::Called(call) => (
            if call.refused.is_some() { "Refused" } else { "Called" },
            html! {
                p { code { (text(&call.tool)) } (mark_of(&call.id, run)) @if let Some(why) = &call.refused { " " (badge(&why.code)) @for rule in &why.rules { " " (link("/rules/show", rule)) } } }
                p { (json::inline(&call.arguments)) }
            },
        ),
        Event::Settled { ok, .. } => (
            "Answered",
            html! { p { "The tool " @if ok.is_none() { "gave " } (answered(*ok)) "." } },
        ),
        Event::Witnessed { happened, .. } => (
            "Settled",
            html! { p { "The owner says that it " @if *happened { "happened." } @else { "did not happen." } } },
        ),
        Event::Reported(report) => (
            "Reported",
            html! {
                @for call in report.calls.iter().flatten() {
                    details { summary { code { (text(&call.tool)) } " " span.faint { (call.kind) ", " (answered(call.ok)) } @if let Some(id) = &call.id { (mark_of(id.as_str(), run)) } } (json::block(&call.arguments, &[])) }
                }
            },
        ),
        Event::Ended => ("Ended", html! {}),
        Event::Judged(view) => {
            ("Judged", html! { p { (finding(view.success)) (text(&view.reason)) } })
        }
        Event::Attested(view) => {
            ("Attested", html! { p { (finding(view.success)) (text(&view.reason)) } })
        }
        Event::ReadBack(it) => ("Read back", readback(it)),
        Event::Diagnosed(it) => ("Diagnosed", diagnosis(it)),
        Event::Disputed { reason } => ("Disputed", html! { p { (text(reason)) } }),
        Event::Resolved { success, reason } => {
            ("Resolved", html! { p { (finding(Some(*success))) (text(reason)) } })
        }
        _ => ("Other", html! {}),
    };
    html! { li { p.facts { strong { (label) } time datetime=(it.at.strftime("%Y-%m-%dT%H:%M:%SZ")) { (it.at.strftime("%m-%d %H:%M:%S UTC")) } span { "by " (text(&it.by)) ", " (it.tier) } } (body) } }
}

/// Marks a call that misses a required action, or that nothing required.
fn mark_of(call: &str, run: &Run) -> Markup {
    let missed = run
        .outcome
        .actions
        .iter()
        .find(|it| it.call.as_deref() == Some(call) && it.met == Some(false));
    html! { @if let Some(it) = missed { " " (badge(it.state)) } @else if run.outcome.other_writes.iter().any(|it| it == call) { " " (badge("not_required")) } }
}

pub(super) fn diagnosis(it: &Diagnosis) -> Markup {
    html! { p { strong { (it.cause) } " " (badge(if it.verified { "verified" } else { "proposed" })) " by " (text(&it.by)) } p { (text(&it.note)) } }
}

fn readback(it: &Readback) -> Markup {
    html! {
        @match &it.outage {
            Some(cause) => p { (badge("unknown")) " since " (text(cause)) },
            None => @for reading in &it.operations {
                p { "The call " span.id { (text(&reading.operation)) } " is " (badge(reading.finding)) " " (text(reading.note.as_deref().or(reading.effect_ref.as_deref()).unwrap_or_default())) }
            },
        }
        @for id in &it.unaccounted { p { span.id { (text(id)) } " was performed for this run, and not captured." } }
    }
}
