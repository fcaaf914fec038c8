//! The way from an empty store to a first answer, with what is done ticked off.

use heeded::{LessonFilter, Result};
use heeded_hosts::Host;
use maud::{Markup, html};

use crate::html::badge;
use crate::session::Session;

/// `None` once all is done.
pub(super) fn section(
    session: &Session,
    has_rules: bool,
    has_sessions: bool,
) -> Result<Option<Markup>> {
    let owner = &session.owner;
    let has_lessons = owner.lesson_page(LessonFilter::Active, "", 0, 0)?.total > 0;
    let has_a_host = owner
        .agents()?
        .iter()
        .any(|agent| !agent.revoked && Host::from_name(agent.name.as_str()).is_some());
    let steps = [
        (
            has_lessons,
            "Read in your lessons",
            html! { code { "heeded import" } " finds AGENTS.md, CLAUDE.md and their like, and follows them as they change." },
        ),
        (
            has_a_host || has_sessions,
            "Connect your coding agent",
            html! { code { "heeded install claude-code" } ", or another host, adds the hooks that deliver lessons and record sessions." },
        ),
        (
            has_rules,
            "Turn lessons into rules",
            html! { a href="/rules/drafts" { "Review the drafts" } " that Heeded makes of your lessons, or run " code { "heeded rule draft --write" } "." },
        ),
        (
            has_sessions,
            "Work as usual",
            html! { "After your agent's next session, this page shows which lessons it heeded. " code { "heeded audit" } " does that for past sessions." },
        ),
    ];
    Ok(steps.iter().any(|(is_done, ..)| !is_done).then(|| html! {
        section.card {
            h2 { "First steps" }
            ol.steps { @for (is_done, title, how) in &steps { li { strong { (title) } " " @if *is_done { (badge("done")) } @else { p { (how) } } } } }
        }
    }))
}
