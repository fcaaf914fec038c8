//! The sessions, the most recently active first.

use std::collections::BTreeSet;

use heeded::Result;
use heeded::sessions::{Happening, Observed, Session as Recorded, SessionConduct};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use maud::{Markup, html};

use crate::fields::{Fields, query};
use crate::html::layout::Page;
use crate::html::{choice, empty, joined, on_page, pager, table, tabs, text, time};
use crate::session::Session;

const TABS: [(&str, &str); 6] = [
    ("", "All"),
    ("broken", "Broke a rule"),
    ("stopped", "Was stopped"),
    ("kept", "Kept a rule"),
    ("changed_course", "Changed course"),
    ("went_ahead", "Went ahead"),
];

/// Which occasions a list is about. An empty part asks for any.
struct Wanted<'a> {
    rules: Vec<String>,
    week: Option<Date>,
    outcome: &'a str,
}

impl Wanted<'_> {
    /// Whether it is one that the list's figures count.
    fn counts(&self, occasion: &Happening) -> bool {
        (self.rules.is_empty() || self.rules.iter().any(|rule| rule == occasion.rule.as_str()))
            && self.week.is_none_or(|week| week == week_of(occasion.at))
    }

    fn is_met_in(&self, conduct: &SessionConduct) -> bool {
        let has_the_outcome = |occasion: &Happening| {
            ["", occasion.observed.as_str()].contains(&self.outcome)
                || occasion.reaction.is_some_and(|reaction| reaction.as_str() == self.outcome)
        };
        let asks_for_any = self.rules.is_empty() && self.week.is_none() && self.outcome.is_empty();
        asks_for_any
            || conduct
                .occasions
                .iter()
                .any(|occasion| self.counts(occasion) && has_the_outcome(occasion))
    }
}

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let all = session.owner.conduct()?;
    let week = fields.filled("week").map(|_| fields.get("week")).transpose()?;
    let wanted = Wanted { rules: fields.each("rule")?, week, outcome: fields.text("show") };
    let is_named = |recorded: &Recorded| {
        fields.filled("host").is_none_or(|host| host == recorded.host)
            && fields.filled("agent").is_none_or(|agent| agent == recorded.agent.as_str())
            && recorded.id.contains(fields.text("q").trim())
    };
    let found = Vec::from_iter(
        all.iter().filter(|conduct| is_named(&conduct.session) && wanted.is_met_in(conduct)),
    );
    let body = html! {
        @if all.is_empty() { (empty("No session has been recorded. A host's hooks record them.", "heeded install claude-code")) } @else {
            (filters(&all, &wanted, fields))
            (tabs(fields, wanted.outcome, &TABS))
            @if found.is_empty() { div.empty { p { "No session matches." } } } @else {
                (table("Sessions", &["Session", "Host", "Last active", "Steps", "Broken", "Stopped", "Kept"], &html! { @for conduct in on_page(&found, fields) { (row(conduct, &wanted)) } }))
            }
            (pager(found.len(), fields))
        }
    };
    Ok(Page::new(
        "Sessions",
        "What your agents did in each conversation, as the hooks saw it.",
        body,
    ))
}

fn filters(all: &[SessionConduct], wanted: &Wanted<'_>, fields: &Fields) -> Markup {
    html! {
        form.row role="search" action="/sessions" {
            @for (name, value) in fields.all().filter(|(name, _)| ["show", "rule", "week"].contains(name)) { input type="hidden" name=(name) value=(value); }
            label.grow { "Part of its id" input type="search" name="q" value=(fields.text("q")); }
            (choice("Host", "host", BTreeSet::from_iter(all.iter().map(|conduct| conduct.session.host.as_str())), fields))
            (choice("Agent", "agent", BTreeSet::from_iter(all.iter().map(|conduct| conduct.session.agent.as_str())), fields))
            button { "Filter" }
        }
        @if !wanted.rules.is_empty() || wanted.week.is_some() {
            p.facts {
                @if !wanted.rules.is_empty() { span { "Counting only " (text(&joined(&wanted.rules))) } }
                @if let Some(monday) = wanted.week { span { "In the week of " (monday) } }
                a href="/sessions" { "Show all" }
            }
        }
    }
}

fn row(conduct: &SessionConduct, wanted: &Wanted<'_>) -> Markup {
    let recorded = &conduct.session;
    let times = |outcome| {
        conduct
            .occasions
            .iter()
            .filter(|occasion| occasion.observed == outcome && wanted.counts(occasion))
            .count()
    };
    html! {
        tr {
            td { (link_to(&recorded.id, recorded.agent.as_str())) }
            td { (text(&recorded.host)) }
            td.figure { (time(recorded.last_active)) }
            td { (recorded.step_count) }
            @for times in [Observed::Broken, Observed::Stopped, Observed::Kept].map(times) { td.faint[times == 0] { (times) } }
        }
    }
}

pub(super) fn link_to(id: &str, agent: &str) -> Markup {
    html! { a.id href={ "/sessions/show" (query([("id", id), ("agent", agent)])) } { (text(id)) } }
}

/// Its week's Monday, in UTC.
pub(super) fn week_of(at: Timestamp) -> Date {
    let day = TimeZone::UTC.to_datetime(at).date();
    day.saturating_sub(day.weekday().to_monday_zero_offset().days())
}
