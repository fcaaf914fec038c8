//! The calls that wait for the owner, and the writes whose results are unknown.

use heeded::guard::{Approval, CallRecord};
use heeded::learned::{MeasureKind, MeasureView};
use heeded::{Result, Token};
use heeded_receipts::Json;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::html::layout::Page;
use crate::html::{form, json, link, on_page, pager, prose, text, time};
use crate::session::Session;

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let lead = "An approval lets exactly this call run once. New requests and holds appear here by themselves.";
    Ok(Page::new("Approvals", lead, live(session, fields)?))
}

/// What the page's script asks for again and again. Other pages want only the count.
pub(crate) fn live(session: &Session, fields: &Fields) -> Result<Markup> {
    if fields.text("only") == "count" {
        return Ok(html! { div data-waiting=(session.waiting()?) {} });
    }
    let (pending, holds) = (session.owner.approvals()?, session.owner.holds()?);
    let rules = if pending.is_empty() {
        Vec::new()
    } else {
        session.owner.measures(MeasureKind::Rule)?.rules
    };
    Ok(html! {
        div data-waiting=(pending.len() + holds.len()) {
            div #requests data-live aria-live="polite" {
                div.empty hidden[!pending.is_empty()] { p { "Nothing waits for approval. A rule with approval = true sends calls here." } }
                @for it in on_page(&pending, fields) { (request(session, it, &rules)?) }
            }
            (pager(pending.len(), fields))
            h2 #holds { "Holds" }
            div #held data-live aria-live="polite" {
                div.empty hidden[!holds.is_empty()] { p { "No tool is held: the result of every write is known." } }
                @for call in &holds { (hold(session, call)) }
            }
        }
    })
}

fn request(session: &Session, it: &Approval, rules: &[MeasureView]) -> Result<Markup> {
    let obstacle = session.owner.obstacle_to(it)?;
    let because = |id: &Token| {
        let rule = rules.iter().find(|rule| rule.measure.id == *id)?;
        rule.measure.body.get("because").and_then(Json::as_str).or(rule.sentence.as_deref())
    };
    Ok(html! {
        article.card id=(it.id) {
            h2 { (it.agent) " wants to call " code { (text(&it.tool)) } }
            p.facts { (time(it.requested_at)) span { "expires " (time(it.expires_at)) } span.id { (it.id) } }
            @for rule in &it.rules { p { "Rule " (link("/rules/show", rule)) @if let Some(reason) = because(rule) { ": " (prose(reason)) } } }
            (json::block(&it.arguments, &[]))
            @if let Some(folder) = &it.folder { p.facts { span { "In the folder " code { (text(folder)) } } } }
            p.facts { span { "Digest " span.id { (it.digest()) } } }
            @if let Some(obstacle) = &obstacle { p.cause { (text(&format!("This call cannot run: {obstacle}."))) } }
            (form(session, "/approvals/decide", &[("id", &it.id), ("digest", &it.digest())], &html! {
                div.row {
                    label.grow { "Why not, for the agent (optional)" input name="reason"; }
                    button name="approve" value="false" { "Reject" }
                    @if obstacle.is_none() { button.primary name="approve" value="true" { "Approve once" } }
                }
            }))
        }
    })
}

fn hold(session: &Session, call: &CallRecord) -> Markup {
    html! {
        article.card id=(call.id) {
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
