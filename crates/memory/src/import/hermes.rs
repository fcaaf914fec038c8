//! Hermes' MEMORY.md and USER.md: entries between lines that hold only `§`.

use super::{Entry, Layout, Parsed};

pub(super) fn is_meant(text: &str) -> bool {
    text.lines().any(is_separator)
}

pub(super) fn parse(text: &str) -> Parsed {
    let mut parsed = Parsed::new(Layout::Hermes);
    let lines: Vec<_> = (1..).zip(text.lines().map(str::trim_end)).collect();
    for entry in lines.split(|(_, line)| is_separator(line)) {
        let mut written = entry.iter().filter(|(_, line)| !line.is_empty()).map(|(at, _)| *at);
        if let Some(first) = written.next() {
            let body = Vec::from_iter(entry.iter().map(|(_, line)| *line)).join("\n");
            parsed.add(Entry::new(&body, first, written.next_back().unwrap_or(first)));
        }
    }
    parsed
}

fn is_separator(line: &str) -> bool {
    line.trim() == "§"
}
