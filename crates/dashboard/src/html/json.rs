//! Exact JSON, laid out to be read.

use heeded_receipts::{Json, spelled_out};
use maud::{Markup, html};

/// Every digit is kept, and what cannot be seen is spelled out. The values at these pointers are marked.
pub(crate) fn block(value: &Json, marked: &[&str]) -> Markup {
    html! { pre.json { (node(value, "", 0, marked)) } }
}

/// The same on one line.
pub(crate) fn inline(value: &Json) -> Markup {
    html! { code { (spelled_out(value)) } }
}

fn node(value: &Json, pointer: &str, depth: usize, marked: &[&str]) -> Markup {
    let (brackets, children): (_, Vec<(Option<&str>, &Json)>) = match value {
        Json::Object(members) => {
            (['{', '}'], members.iter().map(|(key, it)| (Some(key.as_str()), it)).collect())
        }
        Json::Array(elements) => (['[', ']'], elements.iter().map(|it| (None, it)).collect()),
        _ => ([' '; 2], Vec::new()),
    };
    let step = |at: usize, key: Option<&str>| {
        key.map_or(at.to_string(), |it| it.replace('~', "~0").replace('/', "~1"))
    };
    let content = html! {
        @if children.is_empty() { (spelled_out(value)) } @else {
            (brackets[0])
            @for (at, (key, child)) in children.iter().enumerate() {
                @if at > 0 { "," }
                "\n" ("  ".repeat(depth + 1))
                @if let Some(key) = key { span.key { (spelled_out(&Json::from(*key))) } ": " }
                (node(child, &format!("{pointer}/{}", step(at, *key)), depth + 1, marked))
            }
            "\n" ("  ".repeat(depth)) (brackets[1])
        }
    };
    html! { @if marked.contains(&pointer) { mark { (content) } } @else { (content) } }
}
