//! How far a lead-in reaches. Too short, and a prohibition's last items read as advice; too far,
//! and good advice reads as prohibited.

use std::collections::VecDeque;

use super::blocks::{Block, Item};
use super::prose;

/// How many of the next blocks a paragraph introduces: the run of those shaped like the first.
pub(super) fn introduced_by(text: &str, next: &VecDeque<Block>) -> usize {
    let announces = prose::ends_in_colon(text) || prose::is_label(text);
    let is_list = |at| matches!(next.get(at), Some(Block::List(_) | Block::Table(_)));
    let is_code = |at| matches!(next.get(at), Some(Block::Code(_)));
    let paragraph = |at| match next.get(at) {
        Some(Block::Paragraph(paragraph)) => Some(paragraph.text.as_str()),
        _ => None,
    };
    // It introduces nothing itself, so scopes never nest without end.
    let is_plain = |at| {
        paragraph(at).is_some_and(|it| {
            !prose::is_label(it) && !prose::ends_in_colon(it) && !prose::points_ahead(it)
        })
    };
    // "Do:" and "Don't:" are each other's equals.
    let is_group = |at| {
        let is_topic =
            |it| prose::is_label(it) && !prose::marks_an_example(it) && !prose::prohibits(it);
        paragraph(at).is_some_and(is_topic) && (is_list(at + 1) || is_code(at + 1))
    };
    let run = |step: &dyn Fn(usize) -> usize| {
        let mut end = 0;
        while let length @ 1.. = step(end) {
            end += length;
        }
        end
    };

    match next.front() {
        Some(Block::Table(_)) => usize::from(announces),
        Some(Block::List(_)) if prose::leads_in(text) => {
            run(&|at| usize::from(is_list(at) || is_code(at)))
        }
        _ if !(announces || (prose::points_ahead(text) && prose::prohibits(text))) => 0,
        _ if is_group(0) => {
            run(&|at| if is_group(at) { 2 } else { usize::from(is_list(at) || is_code(at)) })
        }
        _ if !is_plain(0) => 0,
        _ if prose::prohibits(text) => {
            run(&|at| usize::from(is_plain(at) || is_list(at) || is_code(at)))
        }
        // A topic's label lasts until the next one, as a heading does.
        _ if prose::is_label(text) && !prose::marks_an_example(text) => 0,
        _ => 1 + usize::from(is_code(1) || is_list(1)),
    }
}

/// In `- Never:` followed by `- Force-push`, the later bullets are meant as the first one's.
pub(super) fn nest_under_labels(items: Vec<Item>) -> Vec<Item> {
    let is_label =
        |item: &Item| item.is_just(|text| prose::is_label(text) && prose::ends_in_colon(text));
    let (mut nested, mut items) = (Vec::new(), items.into_iter().peekable());
    while let Some(mut item) = items.next() {
        if is_label(&item) {
            let is_its_own = |next: &Item| !is_label(next) && next.children().is_empty();
            let children = Vec::from_iter(std::iter::from_fn(|| items.next_if(is_its_own)));
            item.0.extend((!children.is_empty()).then_some(Block::List(children)));
        }
        nested.push(item);
    }
    nested
}
