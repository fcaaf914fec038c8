//! What happened in a run, in order.

use heeded::evidence::{Diagnosis, Event, Link, Readback, Run};
use heeded::guard::{Approval, ApprovalState};
use heeded::{Result, Story};
use jiff::Timestamp;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::html::{badge, in_words, joined, json, link, on_page, pager, prose, text, time};
use crate::session::Session;

enum Entry<'a> {
    Event(&'a Link),
    Approval(&'a Approval),
}

pub(super) fn of(session: &Session, run: &Run, fields: &Fields) -> Result<Markup> {
    let approvals = session.owner.approvals_in(run)?;
    let mut entries = Vec::from_iter(run.events.iter().map(Entry::Event));
    for request in &approvals {
        let is_later =
            |entry: &Entry<'_>| matches!(entry, Entry::Event(event) if event.at > time_of(request));
        entries.insert(
            entries.iter().position(is_later).unwrap_or(entries.len()),
            Entry::Approval(request),
        );
    }
    Ok(html! {
        ol.timeline {
            @for entry in on_page(&entries, fields) {
                @match entry {
                    Entry::Event(it) => (event(session, it, run)),
                    Entry::Approval(request) => li { (heading("Approval", time_of(request), &link("/why", &request.id))) (approval(request)) },
                }
            }
        }
        (pager(entries.len(), fields))
    })
}

fn time_of(request: &Approval) -> Timestamp {
    request.decided_at.unwrap_or(request.requested_at)
}

pub(super) fn approval(request: &Approval) -> Markup {
    let state =
        if request.state == ApprovalState::Used { ApprovalState::Approved } else { request.state };
    html! {
        p { code { (text(&request.tool)) } " " (badge(state)) @match &request.decided_by { Some(person) => { " by " (text(person)) }, None => { " until " (time(request.expires_at)) } } }
        @if let Some(reason) = &request.reason { p { (text(reason)) } }
    }
}

fn heading(label: &str, at: Timestamp, more: &Markup) -> Markup {
    html! { p.facts { strong { (label) } time datetime=(at.strftime("%Y-%m-%dT%H:%M:%SZ")) { (at.strftime("%m-%d %H:%M:%S UTC")) } (more) } }
}

fn event(session: &Session, it: &Link, run: &Run) -> Markup {
    let note_on = |call: &str| {
        if let Ok(Story::Call(story)) = session.owner.why(call) { story.call.note } else { None }
    };
    let answered = |ok: Option<bool>| {
        ok.map_or("no answer", |ok| if ok { "reported success" } else { "reported an error" })
    };
    let finding =
        |success: Option<bool>| success.map_or("", |it| if it { "Success. " } else { "Failure. " });
    let (label, body) = match &it.event {
        Event::Recalled(recall) => (
            "Recalled",
            html! {
                p.facts { (link("/why", &recall.decision)) }
                @match run.delivered.get(&recall.decision).and_then(Option::as_deref) {
                    None => p.faint { "What it delivered has been erased." },
                    Some([]) => p.faint { "Nothing was delivered." },
                    Some(all) => @for it in all {
                        blockquote { (prose(&it.text)) " " @if recall.outside { span.id { (text(&it.id)) } } @else { (link("/lessons/show", &it.id)) } }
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
        Event::Witnessed { call, happened } => (
            "Settled",
            html! { p { "The owner says that it " @if *happened { "happened." } @else { "did not happen." } } @if let Some(note) = note_on(call) { p { (text(&note)) } } },
        ),
        Event::Reported(report) => (
            "Reported",
            html! {
                @for (number, call) in (1..).zip(report.calls.iter().flatten()) {
                    details { summary { code { (text(&call.tool)) } " " span.faint { (call.kind) ", " (answered(call.ok)) } @if let Some(made) = run.outcome.call_reported_as(call, number) { (mark_of(&made.id, run)) } } (json::block(&call.arguments, &[])) }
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
    html! { li { (heading(label, it.at, &html! { span { "by " (text(&it.by)) ", " (in_words(it.tier)) } })) (body) } }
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
    html! { p { strong { (in_words(it.cause)) } " " (badge(if it.verified { "verified" } else { "proposed" })) " by " (text(&it.by)) } p { (text(&it.note)) } }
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
