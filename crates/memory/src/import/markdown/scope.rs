//! How far a lead-in reaches. Too short, and a prohibition's last items read as advice; too far,
//! and good advice reads as prohibited.

use std::collections::VecDeque;

use super::blocks::{Block, Item};
use super::prose;
use crate::verbs::{is_a_verb, starts_with_a_verb};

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
    let announces = |item: &Item| item.is_just(prose::announces_a_list);
    let (mut nested, mut items) = (Vec::new(), VecDeque::from(items));
    while let Some(mut item) = items.pop_front() {
        if announces(&item) {
            let plain =
                items.iter().take_while(|next| !announces(next) && next.children().is_empty());
            let count = items_under(item.lead(), plain);
            item.blocks.extend((count > 0).then(|| Block::List(items.drain(..count).collect())));
        }
        nested.push(item);
    }
    nested
}

/// How many of some items a lead-in is about. It ends before one that is plainly a rule of its own.
pub(super) fn items_under<'a>(lead_in: &str, items: impl Iterator<Item = &'a Item>) -> usize {
    let prohibits = prose::prohibits(lead_in);
    // "Never run these" has a verb, so its items are things. Those of "Never" are deeds.
    let mut verbs = prose::words(prose::split_lead_in(lead_in).1).filter(|word| is_a_verb(word));
    let lists_things =
        verbs.any(|verb| !prose::commands(&verb)) && !prose::has_a_condition(lead_in);
    let is_a_thing = |text: &str| {
        text.starts_with('`') || (prose::is_fragment(text) && !starts_with_a_verb(text))
    };
    let mut count = 0;
    let mut were_things = true;
    for text in items.map(Item::lead) {
        let first = prose::words(text).next().unwrap_or_default();
        let recommends = matches!(first.as_str(), "always" | "prefer" | "instead");
        let is_an_order = starts_with_a_verb(text) && text.split_whitespace().nth(2).is_some();
        let follows_things = were_things && lists_things && is_an_order;
        if count > 0 && prohibits && (recommends || follows_things) {
            break;
        }
        were_things &= is_a_thing(text);
        count += 1;
    }
    count
}

/// Takes out of a lead-in's first list the items that it is not about, with all that follows them.
pub(super) fn split_off_unrelated(lead_in: &str, blocks: &mut Vec<Block>) -> Vec<Block> {
    let Some(Block::List(items)) = blocks.first_mut() else { return Vec::new() };
    let unrelated = items.split_off(items_under(lead_in, items.iter()));
    if unrelated.is_empty() {
        return Vec::new();
    }
    [Block::List(unrelated)].into_iter().chain(blocks.drain(1..)).collect()
}
