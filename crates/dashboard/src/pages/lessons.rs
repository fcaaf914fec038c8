//! The lessons, and one lesson's history and record.

use heeded::{Lesson, LessonFilter, LessonStory, Listed, Proposal, Result, Standing, Usage};
use maud::{Markup, html};

use crate::fields::{Fields, PAGE};
use crate::html::layout::Page;
use crate::html::{
    badge, confirmed, empty, form, joined, link, on_page, pager, table, tabs, text, time,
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
        proposals(session, &session.owner.proposals()?, fields)
    } else {
        let page = session.owner.lesson_page(filter, query, fields.skip(), PAGE)?;
        html! {
            @match (page.total, filter) {
                (0, LessonFilter::Active | LessonFilter::All) if query.is_empty() => (empty("This project has no lessons.", "heeded import AGENTS.md")),
                (0, _) => div.empty { p { "No lesson matches." } },
                _ => (lessons(&page.lessons)),
            }
            (pager(page.total, fields))
        }
    };
    Ok(Page::new(
        "Lessons",
        "Applied, ignored and refuted are what their readers reported. They show use, and not benefit.",
        html! {
            form.row role="search" action="/lessons" {
                input type="hidden" name="show" value=(filter);
                label.grow { "Search the active lessons" input type="search" name="q" value=(query); }
                button { "Search" }
            }
            details.card { summary { "Add a lesson" } (form(session, "/lessons/add", &[], &editor("Lesson", "", "Save"))) }
            (tabs("/lessons", shown, &TABS))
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
            @for Listed { lesson, usage, .. } in lessons {
                tr {
                    td.wide { (words(lesson)) p.facts { (link("/lessons/show", &lesson.id)) (facts(lesson)) } }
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
    html! { p { span.faint { (text(context)) } (text(body)) } }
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

fn proposals(session: &Session, proposals: &[Proposal], fields: &Fields) -> Markup {
    html! {
        @if proposals.is_empty() { div.empty { p { "No lesson waits for review. Agents propose them with the propose_lesson tool." } } }
        @for it in on_page(proposals, fields) {
            article.card {
                p { (text(&it.text)) }
                p.facts { span { "from " (it.agent) } (time(it.at)) }
                (form(session, "/lessons/accept", &[("id", &it.id)], &html! { div.row { button.primary { "Accept" } button formaction="/lessons/discard" { "Discard" } } }))
            }
        }
        (pager(proposals.len(), fields))
    }
}

pub(crate) fn show(session: &Session, fields: &Fields) -> Result<Page> {
    let story = session.owner.lesson_story(&fields.get("id")?)?;
    let decisions = Vec::from_iter(story.decisions.iter().rev());
    Ok(Page::new(
        format!("Lesson {}", story.id),
        "",
        html! {
            @match &story.lesson {
                Some(lesson) => (standing(session, lesson, &story)),
                None => div.empty { p { "It has been forgotten." } },
            }
            h2 { "Record" }
            ul.tiles { @for (label, count) in ["Delivered", "Applied", "Ignored", "Refuted"].iter().zip(counts(&story.usage)) { li { p { strong { (count) } " " (label) } } } }
            @if !decisions.is_empty() {
                (table("Deliveries", &["Delivered", "Decision", "Its reader says"], &html! {
                    @for it in on_page(&decisions, fields) { tr { td { (time(it.at)) } td.id { (it.decision) } td { (badge(it.verdict.map_or("not assessed".into(), |it| it.to_string()))) } } }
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

fn standing(session: &Session, lesson: &Lesson, story: &LessonStory) -> Markup {
    let id = [("id", &lesson.id as _)];
    let (pin, verb) =
        if lesson.pinned { ("/lessons/unpin", "Unpin") } else { ("/lessons/pin", "Pin") };
    html! {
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
                (confirmed(session, "/lessons/forget", &id, ("Forget", "It is erased from the store and its backups, and rules that rest on it become void.")))
            }
        }
    }
}
