//! The Markdown that [`export`](crate::export) writes.

use super::{Entry, Layout, Parsed, SkipReason, json};
use crate::export::{looks_marked, settings_in};

pub(super) fn is_meant(text: &str) -> bool {
    text.lines().filter_map(settings_in).any(|it| it.starts_with("{\"id\":"))
}

pub(super) fn parse(text: &str) -> Parsed {
    let mut parsed = Parsed::new(Layout::Export);
    let lines: Vec<_> = (1..).zip(text.lines()).collect();
    for block in lines.chunk_by(|_, (_, next)| settings_in(next).is_none()) {
        let [(first, mark), rest @ ..] = block else { continue };
        let mut written =
            rest.iter().filter(|(_, line)| !line.trim().is_empty()).map(|(at, _)| *at);
        let Some(settings) = settings_in(mark) else {
            if let Some((stray, _)) =
                block.iter().find(|(_, line)| !line.trim().is_empty() && !line.contains("<!--"))
            {
                parsed
                    .skip(*stray, SkipReason::Unreadable("it is under no lesson's comment".into()));
            }
            continue;
        };
        let unescaped = rest.iter().map(|(_, line)| {
            line.strip_prefix('\\').filter(|_| looks_marked(line)).unwrap_or(line)
        });
        let entry = Entry::new(
            &Vec::from_iter(unescaped).join("\n"),
            first + 1,
            written.next_back().unwrap_or(*first),
        );
        match json::with_settings(entry, settings) {
            Ok(entry) => parsed.add(entry),
            Err(reason) => parsed.skip(*first, reason),
        }
    }
    parsed
}
