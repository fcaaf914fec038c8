//! The parts that pages share.

pub(crate) mod charts;
pub(crate) mod json;
pub(crate) mod layout;
mod prose;

use std::fmt::Display;

use heeded_receipts::visible;
use jiff::Timestamp;
use maud::{Markup, html};

use crate::fields::{Fields, PAGE, address};
use crate::session::Session;
pub(crate) use prose::prose;

/// The colour that goes with a state's name. The name is always shown too.
pub(crate) fn tone(state: &str) -> &'static str {
    match state {
        "verified" | "active" | "accept" | "qualified" | "applied" | "given" | "delivered"
        | "passed" | "kept" | "done" | "approved" | "used" => "good",
        "failed" | "disputed" | "reject" | "rejected" | "refuted" | "wrong_arguments"
        | "no_call" | "mismatch" | "refused" | "deny" | "invalidated" | "quarantined"
        | "broken" | "not_required" | "unavailable" => "bad",
        "reported" | "state_only" | "proposed" | "reviewed" | "shadow" | "inconclusive"
        | "needs_approval" | "suspended" | "out_of_date" | "unreviewed" => "warn",
        "attested" | "mandated" | "learned" | "pinned" | "stopped" => "info",
        _ => "plain",
    }
}

pub(crate) fn badge(state: impl Display) -> Markup {
    let state = state.to_string();
    html! { span class={ "badge " (tone(&state)) } { (in_words(&state)) } }
}

/// A name that programs match, as a person would say it.
pub(crate) fn in_words(name: impl Display) -> String {
    match name.to_string().as_str() {
        "state_only" => "only the state is right".into(),
        "not_captured" => "not recorded".into(),
        "no_call" => "never called".into(),
        "coverage" => "tasks taken on".into(),
        "evidence_precision" => "delivered lessons that were relevant".into(),
        "false_denials" => "right calls that a rule denied".into(),
        "facts_missing_delivered" => "facts left out, though delivered".into(),
        "facts_missing_not_delivered" => "facts left out, and not delivered".into(),
        "facts_missing_not_captured" => "facts left out, with no recall recorded".into(),
        "delivered_not_applied" => "delivered, and not applied".into(),
        other => other.replace('_', " "),
    }
}

pub(crate) fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    format!("{number} {noun}{}", if number == "1" { "" } else { "s" })
}

/// Somebody's words, with their line breaks, and with nothing that could reorder the page's own.
pub(crate) fn text(words: &str) -> Markup {
    html! { span.text { (Vec::from_iter(words.split('\n').map(visible)).join("\n")) } }
}

pub(crate) fn link(path: &str, id: impl Display) -> Markup {
    html! { a.id href=(address(path, "id", &id)) { (visible(&id.to_string())) } }
}

pub(crate) fn time(at: Timestamp) -> Markup {
    html! { time datetime=(at.strftime("%Y-%m-%dT%H:%M:%SZ")) { (at.strftime("%Y-%m-%d %H:%M UTC")) } }
}

/// What is missing, and the command that would make some.
pub(crate) fn empty(missing: &str, command: &str) -> Markup {
    html! { div.empty { p { (missing) } code { (command) } } }
}

/// A form that changes something.
pub(crate) fn form(
    session: &Session,
    action: &str,
    hidden: &[(&str, &dyn Display)],
    body: &Markup,
) -> Markup {
    html! {
        form method="post" action=(action) {
            // Enter in a field presses a form's first button, unless that is disabled.
            button.unseen disabled aria-hidden="true" {}
            input type="hidden" name="csrf" value=(session.csrf.0);
            input type="hidden" name="shown" value=(session.next_form());
            @for (name, value) in hidden { input type="hidden" name=(name) value=(value); }
            (body)
        }
    }
}

/// A button that cannot be undone, behind a second step that says so.
pub(crate) fn confirmed(
    session: &Session,
    action: &str,
    hidden: &[(&str, &dyn Display)],
    (verb, warning): (&str, &str),
) -> Markup {
    html! {
        details.confirm {
            summary { (verb) "…" }
            (form(session, action, hidden, &html! { p { (warning) } button.danger { (verb) " for good" } }))
        }
    }
}

/// Who says so, and why.
pub(crate) fn signature() -> Markup {
    html! {
        div.row {
            label { "Your name" input name="person" value="owner" required; }
            label.grow { "Reason" input name="reason" required; }
        }
    }
}

/// It scrolls sideways on a narrow screen, so the keyboard must be able to reach it.
pub(crate) fn table(label: &str, columns: &[&str], rows: &Markup) -> Markup {
    html! {
        div.scroll role="group" aria-label=(label) tabindex="0" {
            table { thead { tr { @for column in columns { th scope="col" { (column) } } } } tbody { (rows) } }
        }
    }
}

/// The rows of a whole list that are on the page that is asked for.
pub(crate) fn on_page<'a, T>(all: &'a [T], fields: &Fields) -> impl Iterator<Item = &'a T> {
    all.iter().skip(fields.skip()).take(PAGE)
}

pub(crate) fn pager(total: usize, fields: &Fields) -> Markup {
    let (skip, page) = (fields.skip(), fields.skip() / PAGE + 1);
    html! {
        @if total > PAGE || skip > 0 {
            p.pager {
                span { @if skip < total { (skip + 1) " to " ((skip + PAGE).min(total)) } @else { "Past the last" } " of " (total) }
                @if skip > 0 { a.button rel="prev" href=(fields.with("page", (page - 1).min(total.div_ceil(PAGE).max(1)))) { "Previous" } }
                @if skip + PAGE < total { a.button rel="next" href=(fields.with("page", page + 1)) { "Next" } }
            }
        }
    }
}

/// Links that choose what a list shows, each with its value and its label. They keep its other filters.
pub(crate) fn tabs(fields: &Fields, chosen: &str, choices: &[(&str, &str)]) -> Markup {
    html! {
        nav.tabs aria-label="Show" {
            @for (value, label) in choices { a href=(fields.with("show", value)) aria-current=[(*value == chosen).then_some("true")] { (label) } }
        }
    }
}

pub(crate) fn joined<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items.into_iter().map(|it| it.to_string())).join(", ")
}

/// A filter of a list, whose first choice is to have none.
pub(crate) fn choice<'a>(
    label: &str,
    name: &str,
    values: impl IntoIterator<Item = &'a str>,
    fields: &Fields,
) -> Markup {
    html! {
        label { (label) select name=(name) {
            option value="" { "Any" }
            @for value in values { option value=(value) selected[value == fields.text(name)] { (visible(value)) } }
        } }
    }
}
