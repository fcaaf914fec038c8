//! Whatever an id names: a recall, a call or an approval here, and the rest on their own pages.

use heeded::{CallStory, DecisionStory, Result, Story};
use maud::html;

use super::{lessons, rule, run, steps, timeline};
use crate::fields::Fields;
use crate::html::layout::Page;
use crate::html::{badge, json, link, prose, text, time};
use crate::routes::not_found;
use crate::session::Session;

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    match session.owner.why(fields.text("id"))? {
        Story::Decision(story) => Ok(decision(&story)),
        Story::Call(story) => Ok(call(&story)),
        Story::Approval(request) => {
            let body = html! { p { code { (text(&request.tool)) } } (json::block(&request.arguments, &[])) (timeline::approval(&request)) };
            Ok(Page::new(format!("Approval {}", request.id), "", body))
        }
        Story::Lesson(_) => lessons::show(session, fields),
        Story::Run(_) => run::page(session, fields),
        Story::Rule(_) => rule::page(session, fields),
        Story::Session(_) => steps::page(session, fields),
        _ => Err(not_found()),
    }
}

fn decision(story: &DecisionStory) -> Page {
    let body = html! {
        p.facts { @for step in &story.steps { span { (badge(step.status)) " " (time(step.at)) } } @if let Some(run) = &story.run { span { "run " (link("/runs/show", run)) } } }
        h2 { "Question" }
        p { @match &story.question { Some(question) => (text(question)), None => span.faint { "It has been erased." } } }
        h2 { "Delivered" }
        @if story.lessons.is_empty() { p.faint { "Nothing was delivered." } }
        @for used in &story.lessons {
            blockquote { (prose(used.text.as_deref().unwrap_or_default())) " " (link("/lessons/show", &used.id)) @if let Some(verdict) = used.verdict { " " (badge(verdict)) } }
        }
        @if let Some(reason) = &story.reason { h2 { "Its reader says" } p { (text(reason)) } }
    };
    Page::new(format!("Recall {}", story.id), "", body)
}

fn call(story: &CallStory) -> Page {
    let call = &story.call;
    let run = story.chain.as_ref().and_then(|chain| chain.declaration.as_ref());
    let body = html! {
        p.large { code { (text(&call.tool)) } " " (badge(call.state)) }
        p.facts {
            span { "by " (call.agent) } (time(call.admitted_at))
            @if let Some(id) = &call.approval { span { "approval " (link("/why", id)) } }
            @if let Some(declared) = run { span { "run " (link("/runs/show", &declared.run)) } }
        }
        @if call.erased { p.faint { "Its arguments and its answer have been erased." } } @else { (json::block(&call.arguments, &[])) }
        @if let Some(note) = &call.note { p { (text(note)) } }
        @if let Some(result) = &call.result { details { summary { "Its answer" } pre.json { (text(result)) } } }
    };
    Page::new(format!("Call {}", call.id), "", body)
}
