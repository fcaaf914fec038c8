//! Which page or action a signed-in request is for.

use axum::response::{Html, IntoResponse, Redirect, Response};
use heeded::{Error, ErrorKind, Result};
use heeded_http::status_of;
use maud::{Markup, html};

use crate::actions;
use crate::fields::Fields;
use crate::html::form;
use crate::html::layout::{self, Page};
use crate::pages::{
    approvals, drafts, export, lessons, overview, rule, rules, run, runs, sessions, settings,
    steps, why,
};
use crate::session::{Done, Session};

pub(crate) fn answer(session: &Session, is_change: bool, path: &str, fields: &Fields) -> Response {
    let framed = |page| Html(layout::framed(session, path, &page).into_string());
    let answer = match path {
        _ if is_change => change(session, path, fields).map(|(notice, next)| {
            session.tell(notice);
            Redirect::to(&next).into_response()
        }),
        "/approvals/live" => {
            approvals::live(session, fields).map(|it| Html(it.into_string()).into_response())
        }
        _ => page(session, path, fields).map(|it| framed(it).into_response()),
    };
    answer.unwrap_or_else(|error| {
        let body = html! {
            (layout::failure(&error))
            @if is_change && error.kind() == ErrorKind::Locked { (with_passphrase(session, path, fields)) }
            @if is_change { (layout::what_was_typed(fields)) }
        };
        (
            status_of(&error),
            framed(Page::new(
                if is_change { "That was refused" } else { "Not available" },
                "",
                body,
            )),
        )
            .into_response()
    })
}

fn change(session: &Session, path: &str, form: &Fields) -> Result<Done> {
    if form.has("passphrase") {
        session.unlock(form.text("passphrase"))?;
    }
    session.once(path, form, || actions::perform(&session.owner, path, form))
}

/// The same form again, for an owner who has set a lock since signing in.
fn with_passphrase(session: &Session, path: &str, refused: &Fields) -> Markup {
    let kept = Vec::from_iter(
        refused.all().filter(|(name, _)| !["csrf", "shown", "passphrase"].contains(name)),
    );
    let hidden = Vec::from_iter(kept.iter().map(|(name, value)| (*name, value as _)));
    html! {
        @if session.is_shut_out() { p { "That was the last try. Run " code { "heeded ui" } " again for a new link." } } @else {
            section.card { (form(session, path, &hidden, &html! { (layout::passphrase_field()) button.primary { "Unlock, and go ahead" } })) }
        }
    }
}

fn page(session: &Session, path: &str, fields: &Fields) -> Result<Page> {
    match path {
        "/" => overview::page(session, fields),
        "/lessons" => lessons::list(session, fields),
        "/lessons/show" => lessons::show(session, fields),
        "/sessions" => sessions::page(session, fields),
        "/sessions/show" => steps::page(session, fields),
        "/rules/drafts" => drafts::page(session),
        "/why" => why::page(session, fields),
        "/runs" => runs::page(session, fields),
        "/runs/show" => run::page(session, fields),
        "/approvals" => approvals::page(session, fields),
        "/rules" => rules::page(session, fields),
        "/rules/show" => rule::page(session, fields),
        "/settings" => settings::page(session, fields),
        "/export" => export::page(session, fields),
        _ => Err(not_found()),
    }
}

pub(crate) fn not_found() -> Error {
    Error::new("not_found", "there is no such page in this project", "choose one above")
}
