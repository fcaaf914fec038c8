//! Plain output that several commands share.

use std::borrow::Cow;
use std::fmt::{self, Display};

use anstyle::{AnsiColor, Style};
use heeded::{Artifact, Lesson, Packet, Place, Standing, Status, Why};
pub(crate) use heeded_receipts::visible as safe;
use jiff::Timestamp;

pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const NAME: Style = AnsiColor::Cyan.on_default();
pub(crate) const NOTICE: Style = AnsiColor::Yellow.on_default();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

pub(crate) struct Paint<T>(pub(crate) Style, pub(crate) T);

impl<T: Display> Display for Paint<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{:#}", self.0, self.1, self.0)
    }
}

/// A user's text, with its later lines indented so that none can pass for our own output.
pub(crate) fn indented(text: &str, indent: usize) -> String {
    Vec::from_iter(text.split('\n').map(safe)).join(&format!("\n{:indent$}", ""))
}

/// One word of a shell command.
pub(crate) fn quoted(word: &str) -> String {
    let word = safe(word);
    shlex::try_quote(&word).map_or_else(|_| "''".into(), Cow::into_owned)
}

pub(crate) fn path(path: &std::path::Path) -> String {
    safe(&path.to_string_lossy()).into_owned()
}

pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The lines or, if there are none, this one.
pub(crate) fn or_else(lines: impl Iterator<Item = String>, none: &str) -> Vec<String> {
    Some(Vec::from_iter(lines))
        .filter(|lines| !lines.is_empty())
        .unwrap_or_else(|| vec![none.to_owned()])
}

pub(crate) fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

/// A labelled line of a receipt or a story.
pub(crate) fn row(label: &str, value: impl Display) -> String {
    format!("  {} {value}", Paint(FAINT, format_args!("{label:<10}")))
}

pub(crate) fn heading(title: &str) -> String {
    format!("\n{}", Paint(STRONG, title))
}

/// Rows with their columns aligned, and the first row as the header.
pub(crate) fn table(rows: &[Vec<String>]) -> Vec<String> {
    let width = |column| {
        rows.iter()
            .filter_map(|row| row.get(column))
            .map(|it: &String| safe(it).chars().count())
            .max()
    };
    let widths = Vec::from_iter((0..).map_while(width));
    let line = |(at, row): (usize, &Vec<String>)| {
        let cells = row.iter().zip(&widths).map(|(cell, width)| format!("{:width$}", safe(cell)));
        let line = Vec::from_iter(cells).join("  ").trim_end().to_owned();
        if at == 0 { Paint(STRONG, line).to_string() } else { line }
    };
    rows.iter().enumerate().map(line).collect()
}

pub(crate) fn next_step(command: impl Display) -> String {
    format!("\n{} {command}", Paint(STRONG, "Next:"))
}

pub(crate) fn id(id: impl Display) -> String {
    Paint(NAME, safe(&id.to_string())).to_string()
}

pub(crate) fn lesson_text(lesson: &Lesson, indent: usize) -> String {
    let (context, body) = lesson.split_text();
    format!("{}{}", Paint(STRONG, indented(context, indent)), indented(body, indent))
}

pub(crate) fn place(place: &Place) -> String {
    format!("{}:{}", safe(&place.file), place.line)
}

/// Where a lesson is from and when it is delivered.
pub(crate) fn lesson_facts(lesson: &Lesson) -> Vec<String> {
    let mut facts: Vec<_> = lesson.place.iter().chain(&lesson.also_in).map(place).collect();
    match (&lesson.superseded_by, lesson.standing) {
        (Some(by), _) => facts.push(format!("superseded by {}", safe(by.as_str()))),
        (None, Standing::Active) => {}
        (None, standing) => facts.push(standing.to_string()),
    }
    facts.extend(lesson.pinned.then(|| "pinned".into()));
    if !lesson.globs.is_empty() {
        let globs = Vec::from_iter(lesson.globs.iter().map(ToString::to_string)).join(", ");
        facts.push(format!("for {}", safe(&globs)));
    }
    facts.extend(lesson.expires.map(|expiry| format!("until {}", time(expiry))));
    facts
}

/// A lesson in a ranked list: its number and text, then its facts.
pub(crate) fn ranked(rank: usize, lesson: &Lesson, with_id: bool) -> String {
    let facts = Paint(FAINT, lesson_facts(lesson).join("  "));
    let name = if with_id { format!("{}  ", id(&lesson.id)) } else { String::new() };
    let facts = if facts.1.is_empty() { id(&lesson.id) } else { format!("{name}{facts}") };
    format!("{rank:>2}. {}\n    {facts}", lesson_text(lesson, 4))
}

pub(crate) fn status(packet: &Packet) -> String {
    match packet.reason_code.filter(|_| packet.status == Status::Incomplete) {
        Some(reason) => format!("{} ({reason})", packet.status),
        None => packet.status.to_string(),
    }
}

pub(crate) fn artifact(artifact: &Artifact, packet: &Packet) -> String {
    let reference = packet.artifact_ref.as_ref().map_or("", |reference| reference.as_str());
    match artifact {
        Artifact::File { path } => {
            format!("{}  {}", safe(path), Paint(FAINT, abbreviated(reference)))
        }
        _ => "none: the recall was not tied to a file".into(),
    }
}

pub(crate) fn read_authority(source: &str) -> String {
    let meaning = match source.split_once(':') {
        Some(("owner-key", _)) => "the owner",
        Some(("agent-token", name)) => return format!("the agent {name}, by its token"),
        Some(("opened-file", _)) => "whoever can open the file",
        _ => return safe(source).into_owned(),
    };
    format!("{meaning}  {}", Paint(FAINT, abbreviated(source)))
}

pub(crate) fn why_rows(why: &Why) -> Vec<String> {
    let blocked = why.guard.iter().map(|guard| row("blocked", guard));
    let dropped =
        why.filtered.iter().map(|(filter, n)| row("dropped", format_args!("{n} ({filter})")));
    let failed = why.provider.iter().map(|cause| row("provider", safe(cause)));
    let fault = why.fault.iter().map(|fault| row("fault", safe(fault)));
    blocked.chain(dropped).chain(failed).chain(fault).collect()
}

/// `kind:digest`, with the digest cut to twelve digits.
fn abbreviated(reference: &str) -> &str {
    reference.find(':').and_then(|colon| reference.get(..colon + 13)).unwrap_or(reference)
}
