//! What surrounds every page.

use heeded::Error;
use heeded_receipts::visible;
use maud::{DOCTYPE, Markup, html};

use super::text;
use crate::fields::Fields;
use crate::session::Session;

const SECTIONS: [(&str, &str); 8] = [
    ("/", "Overview"),
    ("/lessons", "Lessons"),
    ("/sessions", "Sessions"),
    ("/rules", "Rules"),
    ("/approvals", "Approvals"),
    ("/runs", "Runs"),
    ("/settings", "Settings"),
    ("/export", "Export"),
];

pub(crate) struct Page {
    title: String,
    lead: String,
    body: Markup,
}

impl Page {
    pub(crate) fn new(title: impl ToString, lead: impl ToString, body: Markup) -> Self {
        Self { title: title.to_string(), lead: lead.to_string(), body }
    }
}

pub(crate) fn framed(session: &Session, path: &str, page: &Page) -> Markup {
    let (project, waiting) = (session.owner.project().name(), session.waiting().unwrap_or(0));
    let is_here = |section: &str| section == path || (section != "/" && path.starts_with(section));
    document(
        &page.title,
        &html! {},
        &html! {
            a.skip href="#main" { "Skip to the content" }
            header.top {
                p.brand { strong { "Heeded" } span title=(project) { (text(project.rsplit(['/', '\\']).next().unwrap_or(project))) } }
                nav aria-label="Sections" {
                    @for (section, label) in SECTIONS {
                        a href=(section) aria-current=[is_here(section).then_some("page")] {
                            (label)
                            @if section == "/approvals" { span #waiting .count hidden[waiting == 0] { (waiting) } }
                        }
                    }
                }
            }
            main #main tabindex="-1" {
                p #lost .failure role="alert" hidden { "This page has lost its connection, so it may be out of date. If the dashboard has stopped, run " code { "heeded ui" } " again." }
                @if let Some(notice) = session.take_notice() { p.notice role="status" { (text(&notice)) } }
                h1 { (text(&page.title)) }
                @if !page.lead.is_empty() { p.lead { (page.lead) } }
                (page.body)
            }
            script src="/live.js" {}
        },
    )
}

/// For somebody who is not signed in.
pub(crate) fn bare(title: &str, body: &Markup) -> Markup {
    document(title, &html! {}, &html! { main.narrow { h1 { (title) } (body) } })
}

pub(crate) fn passphrase(code: &str, was_wrong: bool) -> Markup {
    bare(
        "Sign in to Heeded",
        &html! {
            form.card method="post" action="/enter" {
                input type="hidden" name="code" value=(code);
                @if was_wrong { p.failure role="alert" { "The passphrase is wrong." } }
                (passphrase_field())
                button.primary { "Sign in" }
            }
        },
    )
}

pub(crate) fn passphrase_field() -> Markup {
    html! { label { "The owner's passphrase" input type="password" name="passphrase" autocomplete="current-password" autofocus required; } }
}

pub(crate) fn what_was_typed(fields: &Fields) -> Markup {
    html! { @for words in fields.typed() { section.card { h2 { "What you wrote" } p { (text(words)) } } } }
}

/// Opens the first page as a step of our own. After a redirect from another site's link, the browser
/// would hold the cookie back.
pub(crate) fn onward() -> Markup {
    let head = html! { meta http-equiv="refresh" content="0; url=/"; };
    document(
        "Signing in",
        &head,
        &html! { main.narrow { h1 { "Signing in" } a href="/" { "Open the dashboard" } } },
    )
}

pub(crate) fn failure(error: &Error) -> Markup {
    html! { div.failure role="alert" { p { strong { (text(error.message())) } } p { (text(error.hint())) } p { code { (error.code()) } } } }
}

fn document(title: &str, head: &Markup, body: &Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (visible(title)) " · Heeded" }
                link rel="icon" href="/icon.svg";
                link rel="stylesheet" href="/style.css";
                (head)
            }
            body { (body) }
        }
    }
}
