//! Which page or action a signed-in request is for.

use axum::response::{Html, IntoResponse, Redirect, Response};
use heeded::{Error, ErrorKind, Result};
use heeded_http::status_of;
use maud::html;

use crate::actions;
use crate::fields::Fields;
use crate::html::layout::{self, Page};
use crate::pages::{approvals, export, lessons, overview, rule, rules, run, runs, settings};
use crate::session::Session;

pub(crate) fn answer(session: &Session, is_change: bool, path: &str, fields: &Fields) -> Response {
    let framed = |page| Html(layout::framed(session, path, &page).into_string());
    let answer = match path {
        _ if is_change => actions::perform(&session.owner, path, fields).map(|(notice, next)| {
            session.tell(notice);
            Redirect::to(&next).into_response()
        }),
        "/approvals/live" => {
            approvals::live(session, fields).map(|it| Html(it.into_string()).into_response())
        }
        _ => page(session, path, fields).map(|it| framed(it).into_response()),
    };
    answer.unwrap_or_else(|error| {
        let typed = ["text", "reason", "purpose"].into_iter().filter_map(|it| fields.filled(it));
        let body = html! {
            (layout::failure(&error))
            @if error.kind() == ErrorKind::Locked { p { "The lock has changed since you signed in. Sign in again with a new link." } }
            @for text in typed { section.card { h2 { "What you wrote" } p.text { (text) } } }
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

fn page(session: &Session, path: &str, fields: &Fields) -> Result<Page> {
    match path {
        "/" => overview::page(session, fields),
        "/lessons" => lessons::list(session, fields),
        "/lessons/show" => lessons::show(session, fields),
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
