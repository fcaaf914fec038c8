//! BERT's uncased WordPiece. It is here, and no library's, so that a short-lived process is ready
//! in a few milliseconds.

use foldhash::HashMap;
use unicode_general_category::{GeneralCategory as Category, get_general_category};
use unicode_normalization::UnicodeNormalization;

const UNKNOWN: u32 = 100;
const START: u32 = 101;
const END: u32 = 102;
const LONGEST_WORD: usize = 100;

pub(crate) struct Tokenizer(HashMap<Box<str>, u32>);

impl Tokenizer {
    /// The vocabulary has a piece a line.
    pub(crate) fn new(vocabulary: &str) -> Self {
        Self(vocabulary.lines().map(Box::from).zip(0..).collect())
    }

    /// At most `most` tokens of the text, between the marks of its start and end. A longer text
    /// loses its middle.
    pub(crate) fn tokens(&self, text: &str, most: usize) -> Vec<u32> {
        let mut tokens =
            Vec::from_iter(spaced(text).split_whitespace().flat_map(|word| self.pieces(word)));
        if tokens.len() > most {
            tokens.drain(most - most / 3..tokens.len() - most / 3);
        }
        [&[START][..], &tokens, &[END]].concat()
    }

    fn pieces(&self, word: &str) -> Vec<u32> {
        let (mut rest, mut pieces) = (word, Vec::new());
        while !rest.is_empty() {
            let (lead, is_short) = (
                if pieces.is_empty() { "" } else { "##" },
                word.chars().nth(LONGEST_WORD).is_none(),
            );
            let mut ends =
                rest.char_indices().rev().map(|(at, c)| at + c.len_utf8()).take_while(|_| is_short);
            let Some((end, piece)) =
                ends.find_map(|end| Some((end, *self.0.get(&*[lead, &rest[..end]].concat())?)))
            else {
                return vec![UNKNOWN];
            };
            pieces.push(piece);
            rest = &rest[end..];
        }
        pieces
    }
}

/// In lowercase and without accents, and with space around each punctuation mark and Chinese character.
fn spaced(text: &str) -> String {
    use Category::*;
    let mut plain = String::with_capacity(text.len());
    for c in text.nfd().flat_map(char::to_lowercase) {
        let category = get_general_category(c);
        let stands_alone = c.is_ascii_punctuation()
            || category.abbreviation().starts_with('P')
            || matches!(c, '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2fa1f}');
        match category {
            _ if c.is_whitespace() => plain.push(' '),
            NonspacingMark | Control | Format | PrivateUse => {}
            _ if stands_alone => plain.extend([' ', c, ' ']),
            _ => plain.push(c),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_become_their_longest_pieces() {
        let tokenizer = Tokenizer::new("cafe\nde\ndep\n##loy\n!\n备");
        assert_eq!(
            tokenizer.tokens("Café\u{200b} DEPLOY!备 depx", 9),
            [START, 0, 2, 3, 4, 5, UNKNOWN, END]
        );
        assert_eq!(tokenizer.tokens("cafe de de de de !", 3), [START, 0, 1, 4, END]);
    }
}
