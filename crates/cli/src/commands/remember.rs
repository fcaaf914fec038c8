//! `heeded remember`

use heeded::agent::Request;
use heeded::{Glob, LessonId, NewLesson, Remembered};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::caller::{Caller, ask};
use crate::global::Global;
use crate::input;
use crate::screen::{Done, Screen};
use crate::show::{self, FAINT, NOTICE, Paint};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The lesson, or `-` to read it from standard input
    #[arg(allow_hyphen_values = true)]
    text: String,
    /// Replace this lesson, which stays in the history
    #[arg(long, value_name = "ID")]
    supersedes: Option<LessonId>,
    /// Deliver it on every recall
    #[arg(long, alias = "pinned")]
    pin: bool,
    /// Deliver it when `recall --file` names a matching file (repeatable)
    #[arg(long = "glob", value_name = "GLOB")]
    globs: Vec<Glob>,
    /// Stop delivering it after a while (30d, 12h) or after a day or time (2030-01-31, in UTC)
    #[arg(long, value_name = "WHEN", value_parser = expiry)]
    expires: Option<Timestamp>,
}

pub(crate) fn run(args: Args, global: &Global, screen: &mut Screen) -> Done {
    let text = input::text(&args.text, "lesson", "lesson_too_long")?;
    let is_plain =
        args.supersedes.is_none() && !args.pin && args.globs.is_empty() && args.expires.is_none();
    if global.is_agent() && is_plain {
        return propose(&global.caller()?, text, screen);
    }
    let mut lesson = args.globs.into_iter().fold(NewLesson::new(&text), NewLesson::for_files);
    if args.pin {
        lesson = lesson.pinned();
    }
    if let Some(expiry) = args.expires {
        lesson = lesson.expiring(expiry);
    }
    if let Some(old) = args.supersedes {
        lesson = lesson.superseding(old);
    }
    screen.show(&global.owner()?.remember(lesson)?, plain)
}

pub(crate) fn propose(caller: &Caller, text: String, screen: &mut Screen) -> Done {
    screen.show(&ask!(caller, Request::ProposeLesson { text } => Proposed)?, |proposed| {
        let verb = if proposed.saved { "Saved" } else { "Waits for review as" };
        vec![format!("{verb} {}", show::id(&proposed.id))]
    })
}

fn plain(saved: &Remembered) -> Vec<String> {
    let lesson = &saved.lesson;
    let verb = if saved.created { "Saved" } else { "Already known as" };
    let mut facts = show::lesson_facts(lesson);
    facts.extend(
        lesson.supersedes.iter().map(|old| format!("supersedes {}", show::safe(old.as_str()))),
    );
    let facts: String = facts.iter().map(|fact| format!("  {}", Paint(FAINT, fact))).collect();
    let mut lines = vec![format!("{verb} {}{facts}", show::id(&lesson.id))];
    if !saved.similar.is_empty() {
        lines.push(format!("\n{}", Paint(NOTICE, "Similar, and kept apart:")));
        let similar =
            |it: &heeded::Lesson| format!("  {}  {}", show::id(&it.id), show::lesson_text(it, 4));
        lines.extend(saved.similar.iter().map(similar));
        lines.push("To replace one, say the new lesson again with --supersedes ID.".into());
    }
    lines
}

fn expiry(text: &str) -> Result<Timestamp, &'static str> {
    let from_now = || {
        let now = Timestamp::now().to_zoned_datetime(TimeZone::UTC);
        Some(now.checked_add(text.parse::<Span>().ok()?).ok()?.timestamp())
    };
    let instant = heeded_receipts::time::expiry(text).or_else(from_now);
    instant.ok_or(
        "expected a span such as 30d, or a time such as 2030-01-31 or 2030-01-31T09:00+01:00",
    )
}
