//! The lessons, and one lesson's history and record.

use std::collections::BTreeSet;

use heeded::{
    Heeded, Lesson, LessonFilter, LessonId, LessonStory, Listed, Proposal, Result, Standing, Usage,
};
use maud::{Markup, html};

use super::heeding::sessions;
use super::sessions::link_to;
use crate::fields::{Fields, PAGE};
use crate::html::layout::Page;
use crate::html::{
    badge, confirmed, count, empty, form, joined, link, on_page, pager, prose, table, tabs, text,
    time,
};
use crate::session::Session;

const TABS: [(&str, &str); 5] = [
    ("active", "Active"),
    ("never_delivered", "Never delivered"),
    ("often_refuted", "Often refuted"),
    ("all", "All"),
    ("proposed", "To review"),
];

pub(crate) fn list(session: &Session, fields: &Fields) -> Result<Page> {
    let (shown, query) = (fields.filled("show").unwrap_or("active"), fields.text("q"));
    let filter = LessonFilter::from_name(shown).unwrap_or(LessonFilter::Active);
    let rows = if shown == "proposed" {
        proposals(session, &session.owner.proposals()?, fields)?
    } else {
        let page = session.owner.lesson_page(filter, query, fields.skip(), PAGE)?;
        html! {
            @match (page.total, filter) {
                (0, LessonFilter::Active | LessonFilter::All) if query.is_empty() => (empty("This project has no lessons.", "heeded import")),
                (0, _) => div.empty { p { "No lesson matches." } },
                _ => (lessons(&page.lessons)),
            }
            @if !query.is_empty() && page.total > 0 { p.faint { (count(page.total, "lesson")) " found." } }
            (pager(page.total, fields))
        }
    };
    Ok(Page::new(
        "Lessons",
        "Kept and broken are what the hooks saw. Applied, ignored and refuted are what agents reported.",
        html! {
            form.row role="search" action="/lessons" {
                input type="hidden" name="show" value=(filter);
                label.grow { "Search the lessons" input type="search" name="q" value=(query); }
                button { "Search" }
            }
            details.card { summary { "Add a lesson" } (form(session, "/lessons/add", &[], &editor("Lesson", "", "Save"))) }
            (tabs(fields, shown, &TABS))
            (rows)
        },
    ))
}

fn editor(label: &str, words: &str, verb: &str) -> Markup {
    html! { label { (label) textarea name="text" rows="3" required { (words) } } button.primary { (verb) } }
}

fn lessons(lessons: &[Listed]) -> Markup {
    table(
        "Lessons",
        &["Lesson", "Delivered", "Applied", "Ignored", "Refuted"],
        &html! {
            @for Listed { lesson, usage, observed, .. } in lessons {
                tr {
                    td.wide { (words(lesson)) p.facts { (link("/lessons/show", &lesson.id)) (facts(lesson)) @if let Some(tally) = observed { span { (tally.kept) " kept, " (tally.broken) " broken, " (tally.stopped) " stopped" } } } }
                    @for count in counts(usage) { td.faint[count == 0] { (count) } }
                }
            }
        },
    )
}

fn counts(usage: &Usage) -> [u64; 4] {
    [usage.delivered, usage.applied, usage.ignored, usage.refuted]
}

fn words(lesson: &Lesson) -> Markup {
    let (context, body) = lesson.split_text();
    html! { p { span.faint { (prose(context)) } (prose(body)) } }
}

fn facts(lesson: &Lesson) -> Markup {
    html! {
        @if lesson.standing != Standing::Active { (badge(lesson.standing)) }
        @if lesson.pinned { (badge("pinned")) }
        @for place in lesson.place.iter().chain(&lesson.also_in) { span { (text(&place.file)) ":" (place.line) } }
        @if !lesson.globs.is_empty() { span { "for " (text(&joined(&lesson.globs))) } }
        @if let Some(expiry) = lesson.expires { span { "until " (time(expiry)) } }
    }
}

fn proposals(session: &Session, proposals: &[Proposal], fields: &Fields) -> Result<Markup> {
    Ok(html! {
        @if proposals.is_empty() { div.empty { p { "No lesson waits for review. Your agent proposes one when you correct it, or when a prompt starts with \"remember:\"." } } }
        @for it in on_page(proposals, fields) {
            article.card {
                p { (prose(&it.text)) }
                p.facts { span { "from " (it.agent) } @if let Some(id) = &it.session { span { "in session " (link_to(id, it.agent.as_str())) } } (time(it.at)) }
                @for related in session.owner.lessons_related_to(&it.text)? {
                    div.cause { p { "It may repeat or contradict " (link("/lessons/show", &related.id)) ":" } (words(&related)) }
                }
                (form(session, "/lessons/accept", &[("id", &it.id)], &html! { div.row { button.primary { "Accept" } button formaction="/lessons/discard" { "Discard" } } }))
            }
        }
        (pager(proposals.len(), fields))
    })
}

pub(crate) fn show(session: &Session, fields: &Fields) -> Result<Page> {
    let story = session.owner.lesson_story(&fields.get("id")?)?;
    let decisions = Vec::from_iter(story.decisions.iter().rev());
    Ok(Page::new(
        format!("Lesson {}", story.id),
        "",
        html! {
            @match &story.lesson {
                Some(lesson) => (standing(session, lesson, &story)?),
                None => div.empty { p { "It has been forgotten." } },
            }
            @if let Some(tally) = story.observed {
                h2 { "What the hooks saw" }
                p.facts { @for rule in &story.rules { span { "rule " (link("/rules/show", rule)) } } }
                ul.tiles {
                    @for (outcome, times) in [("broken", tally.broken), ("stopped", tally.stopped), ("kept", tally.kept)] {
                        li { a href=(sessions(story.rules.iter().map(|rule| ("rule", rule.as_str())).chain([("show", outcome)]))) { strong { (times) } " " (outcome) } }
                    }
                }
            }
            h2 { "Deliveries, and what agents reported" }
            ul.tiles { @for (label, count) in ["Delivered", "Applied", "Ignored", "Refuted"].iter().zip(counts(&story.usage)) { li { p { strong { (count) } " " (label) } } } }
            @if !decisions.is_empty() {
                (table("Deliveries", &["Delivered", "Decision", "Its reader says"], &html! {
                    @for it in on_page(&decisions, fields) { tr { td { (time(it.at)) } td { (link("/why", &it.decision)) } td { (badge(it.verdict.map_or("not assessed".into(), |it| it.to_string()))) } } }
                }))
                (pager(decisions.len(), fields))
            }
            h2 { "History" @if story.history.len() > PAGE { " " span.faint { "the latest " (PAGE) " of " (story.history.len()) } } }
            ol.timeline {
                @for change in story.history.iter().rev().take(PAGE) {
                    li { p.facts { (time(change.at)) @if let Some(lesson) = &change.lesson { (facts(lesson)) } } @match &change.lesson { Some(lesson) => (words(lesson)), None => p.faint { "Erased" } } }
                }
            }
        },
    ))
}

fn standing(session: &Session, lesson: &Lesson, story: &LessonStory) -> Result<Markup> {
    let id = [("id", &lesson.id as _)];
    let (pin, verb) =
        if lesson.pinned { ("/lessons/unpin", "Unpin") } else { ("/lessons/pin", "Pin") };
    let warning = format!(
        "It is erased from the store and its backups. An exported file that holds it is edited or, if that cannot be done, deleted. Rules that rest on it become void.{}",
        earlier_wordings_stay(&session.owner, &lesson.id)?
    );
    Ok(html! {
        section.card {
            div.large { (words(lesson)) }
            p.facts {
                (facts(lesson))
                @for old in &story.replaces { span { "replaces " (link("/lessons/show", &old.id)) } }
                @if let Some(new) = &story.replaced_by { span { "replaced by " (link("/lessons/show", &new.id)) } }
            }
            @if lesson.superseded_by.is_none() {
                details { summary { "Supersede it" } (form(session, "/lessons/supersede", &id, &html! {
                    @if let Some(expiry) = lesson.expires.filter(|_| lesson.standing == Standing::Active) { label.tick { input type="checkbox" name="expires" value=(expiry) checked; "Still until " (time(expiry)) } }
                    (editor("What it should say", &lesson.text, "Supersede"))
                })) }
            }
            div.row {
                @if lesson.pinned || lesson.standing == Standing::Active { (form(session, pin, &id, &html! { button { (verb) } })) }
                (confirmed(session, "/lessons/forget", &id, ("Forget", &warning)))
            }
        }
    })
}

/// A sentence on the lessons that this one has superseded, if there are any, since they are not forgotten with it.
pub(crate) fn earlier_wordings_stay(owner: &Heeded, id: &LessonId) -> Result<String> {
    let (mut earlier, mut to_visit) = (BTreeSet::new(), vec![id.clone()]);
    while let Some(id) = to_visit.pop() {
        let replaced = owner.lesson_story(&id)?.replaces.into_iter().map(|lesson| lesson.id);
        to_visit.extend(replaced.filter(|id| earlier.insert(id.clone())));
    }
    let sentence = format!(
        " Its earlier, superseded wording stays until you forget that too: {}.",
        joined(&earlier)
    );
    Ok(if earlier.is_empty() { String::new() } else { sentence })
}
