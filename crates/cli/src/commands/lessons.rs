//! `heeded lessons`, `pin` and `unpin`

use heeded::agent::Request;
use heeded::sessions::Tally;
use heeded::{LessonId, Listed, Usage};
use serde::Serialize;

use crate::caller::{Caller, ask};
use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, FAINT, NAME, Paint, STRONG, safe};

#[derive(clap::Args)]
pub(crate) struct ListArgs {
    /// Include superseded, retired and expired lessons
    #[arg(long)]
    pub(super) all: bool,
}

#[derive(clap::Args)]
pub(crate) struct OneLesson {
    /// The lesson's id
    id: LessonId,
}

#[derive(Serialize)]
pub(super) struct Lessons<T> {
    pub(super) lessons: Vec<T>,
}

pub(crate) fn list(caller: &Caller, all: bool, screen: &mut Screen) -> Done {
    let lessons = ask!(caller, Request::Lessons { all } => Lessons)?;
    screen.show(&Lessons { lessons }, |listed| match listed.lessons.as_slice() {
        [] => vec![
            "This project has no lessons.".into(),
            show::next_step(format!("{} import AGENTS.md", caller.heeded)),
        ],
        lessons => table(lessons),
    })
}

fn table(lessons: &[Listed]) -> Vec<String> {
    const REPORTED: &str = "DELIVERED APPLIED IGNORED REFUTED";
    const OBSERVED: &str = "  |  KEPT BROKEN STOPPED";
    let has_rules = lessons.iter().any(|listed| listed.observed.is_some());
    let counts = if has_rules { format!("{REPORTED}{OBSERVED}") } else { REPORTED.into() };
    let widest = lessons.iter().map(|it| it.lesson.id.as_str().chars().count()).max();
    let width = widest.unwrap_or(0).clamp(2, 36);
    let indent = width + counts.len() + 4;
    let mut lines = vec![Paint(STRONG, format!("{:width$}  {counts}  LESSON", "ID")).to_string()];
    // What has been used comes first.
    let mut lessons = Vec::from_iter(lessons);
    lessons.sort_by_key(|listed| listed.usage.delivered == 0 && listed.observed.is_none());
    for Listed { lesson, usage, observed, .. } in &lessons {
        let Usage { delivered, applied, ignored, refuted, .. } = usage;
        let id = Paint(NAME, format!("{:width$}", safe(lesson.id.as_str())));
        let reported = format!("{delivered:>9} {applied:>7} {ignored:>7} {refuted:>7}");
        let observed = match observed {
            Some(Tally { kept, broken, stopped, .. }) => {
                format!("  |  {kept:>4} {broken:>6} {stopped:>7}")
            }
            None if has_rules => format!("  |  {0:>4} {0:>6} {0:>7}", "-"),
            None => String::new(),
        };
        lines.push(format!("{id}  {reported}{observed}  {}", show::lesson_text(lesson, indent)));
        let facts = show::lesson_facts(lesson).join("  ");
        if !facts.is_empty() {
            lines.push(format!("{:indent$}{}", "", Paint(FAINT, facts)));
        }
    }
    let total = show::count(lessons.len(), "lesson");
    lines.push(format!("\n{total}. Applied, ignored and refuted are what their readers reported."));
    if has_rules {
        lines.push(
            "Kept, broken and stopped were observed in sessions, for a lesson that a rule cites."
                .into(),
        );
    }
    lines
}

pub(crate) fn pin(args: OneLesson, pinned: bool, global: &Global, screen: &mut Screen) -> Done {
    screen.show(&global.owner()?.pin(&args.id, pinned)?, |lesson| {
        let verb = if pinned { "Pinned" } else { "Unpinned" };
        vec![format!("{verb} {}  {}", show::id(&lesson.id), show::lesson_text(lesson, 4))]
    })
}
