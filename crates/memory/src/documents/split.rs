//! Cutting a document into passages, each an exact slice of it.

use std::ops::Range;

use pulldown_cmark::{Event, HeadingLevel, Parser, Tag, TagEnd};

/// A longer section is cut, so that a few passages fit a model's context.
const PASSAGE_BYTES: usize = 2000;
const HEADING_BYTES: usize = 200;

pub(super) struct Piece {
    pub(super) range: Range<usize>,
    /// The headings above it, outermost first.
    pub(super) headings: Vec<String>,
}

/// A piece for each heading that has text under it. A heading with none stays with the next.
pub(super) fn at_headings(text: &str) -> Vec<Piece> {
    let (mut pieces, mut above) = (Vec::new(), Vec::<(HeadingLevel, String)>::new());
    let (mut start, mut body_start, mut depth, mut is_in_heading) = (0, 0, 0_usize, false);
    let mut close = |range, above: &[(_, String)]| {
        let headings = Vec::from_iter(
            above
                .iter()
                .map(|(_, it)| it[..it.floor_char_boundary(HEADING_BYTES)].trim().to_owned()),
        );
        pieces.extend(
            by_size(text, range).into_iter().map(|it| Piece { headings: headings.clone(), ..it }),
        );
    };
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                if text.get(body_start..range.start).is_some_and(|it| !it.trim().is_empty()) {
                    close(start..range.start, &above);
                    start = range.start;
                }
                above.retain(|(higher, _)| *higher < level);
                above.push((level, String::new()));
                (body_start, is_in_heading) = (range.end, true);
            }
            Event::End(TagEnd::Heading(_)) if is_in_heading => is_in_heading = false,
            Event::Text(words) | Event::Code(words) if is_in_heading => {
                above.last_mut().into_iter().for_each(|(_, it)| it.push_str(&words))
            }
            Event::Start(_) => depth += 1,
            Event::End(_) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    close(start..text.len(), &above);
    pieces
}

/// Cuts at a blank line if there is one, else at the end of a line, a sentence or a word.
pub(super) fn by_size(text: &str, mut range: Range<usize>) -> Vec<Piece> {
    let mut pieces = Vec::new();
    loop {
        let rest = text[range.clone()].trim_start();
        range.start = range.end - rest.len();
        let room = &rest[..rest.floor_char_boundary(PASSAGE_BYTES)];
        let cut = |mark: &str| {
            room.rfind(mark).map(|at| at + mark.len()).filter(|at| *at > PASSAGE_BYTES / 4)
        };
        let length = ["\n\n", "\n", ". ", " "]
            .into_iter()
            .filter(|_| room.len() < rest.len())
            .find_map(cut)
            .unwrap_or(room.len());
        if length == 0 {
            return pieces;
        }
        pieces.push(Piece {
            range: range.start..range.start + room[..length].trim_end().len(),
            headings: Vec::new(),
        });
        range.start += length;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn the_pieces_are_bounded_and_lose_only_white_space(text in "(#{1,3} |```|> |\n|\n\n|===|\\*|é{1,900}|word\\. | ){0,40}") {
            let pieces = at_headings(&text);
            prop_assert!(pieces.iter().all(|it| (1..=PASSAGE_BYTES).contains(&it.range.len())));
            let bare = |text: &str| text.replace(char::is_whitespace, "");
            prop_assert_eq!(String::from_iter(pieces.into_iter().map(|it| bare(&text[it.range]))), bare(&text));
        }
    }
}
