//! The calls that wait for the owner, and the writes whose results are unknown.

use heeded::Result;
use heeded::guard::{Approval, CallRecord};
use maud::{Markup, html};

use crate::fields::Fields;
use crate::html::layout::Page;
use crate::html::{form, json, link, on_page, pager, text, time};
use crate::session::Session;

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let (pending, holds) = (session.owner.approvals()?, session.owner.holds()?);
    Ok(Page::new(
        "Approvals",
        "An approval lets exactly this call run once. New requests appear here by themselves.",
        html! {
            (requests(session, &pending, fields)?)
            h2 #holds { "Holds" }
            @if holds.is_empty() { p.faint { "No tool is held: the result of every write is known." } }
            @for call in on_page(&holds, fields) { (hold(session, call)) }
            (pager(pending.len().max(holds.len()), fields))
        },
    ))
}

/// What the page's script asks for. Other pages want only the count.
pub(crate) fn live(session: &Session, fields: &Fields) -> Result<Markup> {
    let pending = session.owner.approvals()?;
    Ok(if fields.text("only") == "count" {
        html! { div data-waiting=(pending.len()) {} }
    } else {
        requests(session, &pending, fields)?
    })
}

fn requests(session: &Session, pending: &[Approval], fields: &Fields) -> Result<Markup> {
    Ok(html! {
        div #requests data-waiting=(pending.len()) aria-live="polite" {
            div.empty hidden[!pending.is_empty()] { p { "Nothing waits for approval. A rule with approval = true sends calls here." } code { "heeded rule enforce rules.toml" } }
            @for it in on_page(pending, fields) { (request(session, it)?) }
        }
    })
}

fn request(session: &Session, it: &Approval) -> Result<Markup> {
    let obstacle = session.owner.obstacle_to(it)?;
    Ok(html! {
        article.card id=(it.id) {
            h2 { (it.agent) " wants to call " code { (text(&it.tool)) } }
            p.facts { (time(it.requested_at)) @for rule in &it.rules { span { "rule " (link("/rules/show", rule)) } } span.id { (it.id) } }
            (json::block(&it.arguments, &[]))
            @if let Some(folder) = &it.folder { p.facts { span { "In the folder " code { (text(folder)) } } } }
            p.facts { span { "Digest " span.id { (it.digest()) } } }
            @if let Some(obstacle) = &obstacle { p.cause { (text(&format!("This call cannot run: {obstacle}."))) } }
            (form(session, "/approvals/decide", &[("id", &it.id), ("digest", &it.digest())], &html! {
                div.row {
                    label.grow { "Why not, for the agent (optional)" input name="reason"; }
                    // First, so that Enter in the field never approves.
                    button name="approve" value="false" { "Reject" }
                    @if obstacle.is_none() { button.primary name="approve" value="true" { "Approve once" } }
                }
            }))
        }
    })
}

fn hold(session: &Session, call: &CallRecord) -> Markup {
    html! {
        article.card {
            h3 { code { (text(&call.tool)) } " is held: this call may or may not have happened" }
            p.facts { span { "by " (call.agent) } (time(call.admitted_at)) span.id { (call.id) } }
            @if let Some(note) = &call.note { p { (text(note)) } }
            @if !call.arguments.is_null() { (json::block(&call.arguments, &[])) }
            (form(session, "/approvals/settle", &[("id", &call.id)], &html! {
                div.row {
                    label.grow { "What you found" input name="reason" required; }
                    button name="happened" value="true" { "It happened" }
                    button name="happened" value="false" { "It did not" }
                }
            }))
        }
    }
}
