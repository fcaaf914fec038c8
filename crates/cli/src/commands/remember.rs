//! `heeded remember`

use heeded::{Glob, Heeded, LessonId, NewLesson, Remembered};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use crate::errand::Errand;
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
    if (global.token().is_some() || global.url().is_some()) && is_plain {
        return Errand::Propose(text).perform(global, screen);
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
    screen.show(&global.service()?.remember(lesson)?, plain)
}

pub(crate) fn propose(agent: &Heeded, text: &str, screen: &mut Screen) -> Done {
    screen.show(&agent.propose(text)?, |it| {
        vec![format!(
            "{} {}",
            if it.saved { "Saved" } else { "Waits for review as" },
            show::id(&it.id)
        )]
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
