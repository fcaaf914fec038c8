//! Whether the agents heed their lessons. Each figure links to the sessions that it counts.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use heeded::sessions::{Happening, Observed, Reaction, SessionConduct};
use heeded::{CitedLesson, LessonFilter, Result};
use maud::{Markup, html};

use super::sessions::week_of;
use crate::fields::query;
use crate::html::{badge, charts, count, link, prose, table};
use crate::session::Session;

const LESSONS_SHOWN: usize = 10;
const WEEKS_SHOWN: usize = 8;
const OUTCOMES: [Observed; 3] = [Observed::Broken, Observed::Stopped, Observed::Kept];

/// A lesson with its rules, or a rule that cites none, and all their occasions.
struct Checked<'a> {
    rules: Vec<&'a CitedLesson>,
    occasions: Vec<&'a Happening>,
}

pub(super) fn section(
    session: &Session,
    conduct: &[SessionConduct],
    rules: &[CitedLesson],
) -> Result<Markup> {
    let all = Vec::from_iter(conduct.iter().flat_map(|session| &session.occasions));
    let (mut exercised, unexercised): (Vec<_>, Vec<_>) =
        by_lesson(rules, &all).into_iter().partition(|lesson| !lesson.occasions.is_empty());
    exercised.sort_by_cached_key(|lesson| {
        Reverse(OUTCOMES.map(|outcome| times(&lesson.occasions, outcome)))
    });
    let undelivered = session.owner.lesson_page(LessonFilter::NeverDelivered, "", 0, 0)?.total;
    Ok(html! {
        section.card {
            h2 { "Is your agent heeding you?" }
            p.faint { "What the hooks saw in " a href="/sessions" { (count(conduct.len(), "session")) } ". Only a lesson that has a rule can be checked." }
            ul.tiles { @for outcome in OUTCOMES { li { a.urgent[outcome == Observed::Broken && times(&all, outcome) > 0] href=(sessions([("show", outcome.as_str())])) { strong { (times(&all, outcome)) } " " (outcome) } } } }
            @if !exercised.is_empty() {
                h3 { "The most broken lessons" }
                (table("The most broken lessons", &["Lesson", "Broken", "Stopped", "Kept"], &html! { @for lesson in exercised.iter().take(LESSONS_SHOWN) { (lesson.row()) } }))
            }
            @if !all.is_empty() { div.split { div { (by_week(&all)) } div { (reminders(&all)) } } }
            @if !unexercised.is_empty() {
                details {
                    summary { "Never exercised: " (count(unexercised.len(), "lesson")) }
                    p.faint { "No session has done anything that their rules are about, so they were neither kept nor broken." }
                    ul { @for lesson in &unexercised { li { (lesson.words()) } } }
                }
            }
            p { a href="/lessons?show=never_delivered" { "Never delivered: " (count(undelivered, "lesson")) } }
        }
    })
}

fn by_lesson<'a>(rules: &'a [CitedLesson], occasions: &[&'a Happening]) -> Vec<Checked<'a>> {
    let mut lessons = BTreeMap::<_, Vec<_>>::new();
    for cited in rules {
        let lesson = cited.lesson.as_ref().map(|lesson| lesson.id.as_str());
        lessons.entry(lesson.ok_or(cited.rule.as_str())).or_default().push(cited);
    }
    let checked = |rules: Vec<&'a CitedLesson>| {
        let is_theirs =
            |occasion: &&Happening| rules.iter().any(|cited| cited.rule == occasion.rule);
        Checked { occasions: occasions.iter().copied().filter(is_theirs).collect(), rules }
    };
    lessons.into_values().map(checked).collect()
}

impl Checked<'_> {
    fn row(&self) -> Markup {
        let of_its_rules = || self.rules.iter().map(|cited| ("rule", cited.rule.as_str()));
        html! {
            tr {
                td.wide { (self.words()) }
                @for outcome in OUTCOMES { td { (figure(times(&self.occasions, outcome), &sessions(of_its_rules().chain([("show", outcome.as_str())])))) } }
            }
        }
    }

    fn words(&self) -> Markup {
        let first = self.rules.first();
        let lesson = first.and_then(|cited| cited.lesson.as_ref());
        let words = lesson
            .map(|lesson| lesson.split_text().1)
            .or(first.map(|cited| cited.because.as_str()));
        html! {
            p { (prose(words.unwrap_or_default())) }
            p.facts { @if let Some(lesson) = lesson { (link("/lessons/show", &lesson.id)) } @for cited in &self.rules { span { "rule " (link("/rules/show", &cited.rule)) } } }
        }
    }
}

fn by_week(occasions: &[&Happening]) -> Markup {
    let mut weeks = BTreeMap::<_, Vec<_>>::new();
    for occasion in occasions {
        weeks.entry(week_of(occasion.at)).or_default().push(*occasion);
    }
    let weeks = Vec::from_iter(weeks.iter().skip(weeks.len().saturating_sub(WEEKS_SHOWN)));
    let most = weeks.iter().map(|(_, occasions)| occasions.len() as u64).max().unwrap_or(0);
    html! {
        h3 { "By week" }
        ol.weeks {
            @for (monday, occasions) in weeks {
                @let parts = OUTCOMES.map(|outcome| (outcome.as_str(), times(occasions, outcome)));
                @let said = Vec::from_iter(parts.iter().map(|(outcome, times)| format!("{times} {outcome}"))).join(", ");
                li { a href=(sessions([("week", monday.to_string().as_str())])) title=(said) { (charts::column(&parts, most)) span.unseen { (said) ", in the week of " } (monday.strftime("%b %-d")) } }
            }
        }
        p.legend { @for outcome in OUTCOMES { (badge(outcome)) } }
    }
}

fn reminders(occasions: &[&Happening]) -> Markup {
    let reactions = [
        (Reaction::ChangedCourse, "changed the agent's course"),
        (Reaction::WentAhead, "did not: the agent went ahead"),
    ];
    html! {
        h3 { "Reminders" }
        ul.tiles {
            @for (reaction, words) in reactions {
                li { a href=(sessions([("show", reaction.as_str())])) { strong { (occasions.iter().filter(|occasion| occasion.reaction == Some(reaction)).count()) } " " (words) } }
            }
        }
    }
}

fn times(occasions: &[&Happening], outcome: Observed) -> u64 {
    occasions.iter().filter(|occasion| occasion.observed == outcome).count() as u64
}

pub(super) fn sessions<'a>(filters: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    format!("/sessions{}", query(filters))
}

pub(super) fn figure(number: u64, address: &str) -> Markup {
    html! { @if number == 0 { span.faint { "0" } } @else { a href=(address) { (number) } } }
}
