//! Exporting verified examples: preview, consent, and the file.

use heeded::Result;
use heeded::recovery::{Consent, ConsentState, Preview};
use maud::{Markup, html};

use crate::fields::{Fields, PAGE};
use crate::html::layout::{self, Page};
use crate::html::{badge, form, json, link, on_page, pager, table, text, time};
use crate::session::Session;

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let (consents, preview) = (
        session.owner.consents()?,
        fields.filled("to").map(|to| session.owner.preview_export(to, &[])),
    );
    Ok(Page::new(
        "Export",
        "Verified runs leave only when you consent to exactly those records, for one recipient and one purpose.",
        html! {
            form.row action="/export" {
                label.grow { "The recipient's age public key" input name="to" value=(fields.text("to")) placeholder="age1…" required; }
                button { "Preview" }
            }
            @match &preview {
                Some(Ok(it)) => (previewed(session, it, fields)),
                Some(Err(error)) => (layout::failure(error)),
                None => {},
            }
            h2 { "Consents" }
            @if consents.is_empty() { div.empty { p { "Nothing has been consented to. The recipient makes a key with:" } code { "age-keygen -o identity.txt" } } }
            @for it in consents.iter().rev().skip(if preview.is_some() { 0 } else { fields.skip() }).take(PAGE) { (consent(session, it)?) }
            @if preview.is_none() { (pager(consents.len(), fields)) }
        },
    ))
}

fn previewed(session: &Session, preview: &Preview, fields: &Fields) -> Markup {
    html! {
        section.card {
            h2 { "Verified examples: " (preview.examples.len()) }
            p.facts { span { "Digest " span.id { (preview.sha256) } } }
            @for it in on_page(&preview.examples, fields) {
                details { summary { (text(it.declaration.run.as_str())) } (json::block(&serde_json::to_string(it).ok().and_then(|it| it.parse().ok()).unwrap_or_default(), &[])) }
            }
            @if !preview.examples.is_empty() {
                (form(session, "/export/consent", &[("to", &preview.recipient), ("digest", &preview.sha256)], &html! {
                    div.row { label.grow { "Purpose" input name="purpose" required; } button.primary { "Consent to these" } }
                }))
            }
            @if !preview.excluded.is_empty() {
                h3 { "Left out: " (preview.excluded.len()) }
                (table("Left out", &["Run", "Reason"], &html! {
                    @for it in on_page(&preview.excluded, fields) { tr { td { @match &it.run { Some(run) => (link("/runs/show", run)), None => "A forgotten run" } } td { (badge(it.reason)) } } }
                }))
            }
            (pager(preview.examples.len().max(preview.excluded.len()), fields))
        }
    }
}

fn consent(session: &Session, it: &Consent) -> Result<Markup> {
    let is_given = it.state == ConsentState::Given;
    let is_stale = is_given && !session.owner.still_covers(it)?;
    Ok(html! {
        article.card {
            h3 { (it.id) " " (badge(if is_stale { "out_of_date" } else { it.state.as_str() })) }
            p { (text(&it.terms.purpose)) }
            p.facts { (time(it.at)) span { "to " span.id { (it.terms.recipient) } } }
            @if is_stale {
                p.cause { "The examples have changed since, so this consent writes nothing. Preview them, and consent again." }
                (form(session, "/export/withdraw", &[("id", &it.id)], &html! { button { "Withdraw" } }))
            } @else if is_given {
                (form(session, "/export/write", &[("id", &it.id)], &html! {
                    div.row { label.grow { "A new file" input name="file" value="examples.age"; } button.primary { "Write" } button formaction="/export/withdraw" { "Withdraw" } }
                }))
            }
        }
    })
}
