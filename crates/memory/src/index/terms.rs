//! From any text to terms. Nothing in a text is syntax.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use foldhash::HashMap;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::collection::Entry;
use super::vocabulary;

/// A longer word, such as a hash or a blob, is known by its start.
const MAX_TERM_BYTES: usize = 80;

/// How much a term says about what a text is about, least first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// Grammar. It is searched for only when a query has nothing else.
    Stop,
    /// Part of a word, several joined, or a character pair that may or may not be a word.
    Piece,
    /// A word that fits almost any topic.
    Vague,
    /// Any other word.
    Word,
    /// Something done to a codebase that people write rules about.
    Act,
}

/// Shared, since the same few words make up most lessons.
pub(super) type Term = Rc<str>;

pub(super) struct Document {
    pub(super) weights: HashMap<Term, u8>,
    pub(super) length: u16,
}

pub(super) struct Analyzer {
    stemmer: Stemmer,
    /// Stemming is most of the cost of indexing, and words repeat.
    known: HashMap<String, (Term, Role)>,
}

impl Analyzer {
    pub(super) fn new() -> Self {
        Self { stemmer: Stemmer::create(Algorithm::English), known: HashMap::default() }
    }

    /// A record's terms. Its context counts half as much as its body.
    pub(super) fn document(&mut self, entry: &Entry) -> Document {
        let mut document = Document { weights: HashMap::default(), length: 0 };
        let context = entry.context.iter().chain(&entry.topic).map(|heading| (heading.as_str(), 1));
        for (text, weight) in context.chain([(entry.body.as_str(), 2)]) {
            self.each_term(text, true, &mut |term, role| {
                let total = document.weights.entry(term).or_default();
                *total = total.saturating_add(weight);
                if role != Role::Stop {
                    document.length = document.length.saturating_add(weight.into());
                }
            });
        }
        document.weights.extend(entry.marks.iter().map(|mark| (mark.as_str().into(), 0)));
        document
    }

    /// A query's distinct terms, each in the strongest role that it has there.
    pub(super) fn query(&mut self, text: &str) -> BTreeMap<Term, Role> {
        let mut terms = BTreeMap::new();
        self.each_term(text, false, &mut |term, role| {
            let strongest = terms.entry(term).or_insert(role);
            *strongest = role.max(*strongest);
        });
        terms
    }

    fn each_term(&mut self, text: &str, is_indexing: bool, emit: &mut dyn FnMut(Term, Role)) {
        let text = without_accents(text);
        let mut rest = text.as_str();
        while let Some(first) = rest.chars().next() {
            let run = |belongs: fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
            let length = if is_unspaced(first) {
                let length = run(is_unspaced);
                character_pairs(&rest[..length], is_indexing, emit);
                length
            } else if is_letter(first) {
                let length = run(|c| is_letter(c) || "_-./:'+#".contains(c));
                self.compound(&rest[..length], emit);
                length
            } else {
                if is_pictogram(first) {
                    emit(rest[..first.len_utf8()].into(), Role::Piece);
                }
                first.len_utf8()
            };
            rest = &rest[length..];
        }
    }

    /// `app.config.ts`, `get_user` and `getUser` are found by their parts, and best as a whole.
    fn compound(&mut self, compound: &str, emit: &mut dyn FnMut(Term, Role)) {
        if compound.bytes().all(|byte| byte.is_ascii_lowercase()) {
            return self.word(compound, Role::Act, emit);
        }
        let bare = compound.trim_end_matches(['.', ':', '-', '/']);
        if ["c++", "c#", "f#"].iter().any(|language| bare.eq_ignore_ascii_case(language)) {
            return emit(bare.to_ascii_lowercase().into(), Role::Word);
        }
        let parts = bare.split(|c: char| !is_letter(c) && c != '\'');
        let words: Vec<_> = parts.map(without_clitic).filter(|word| !word.is_empty()).collect();
        for word in &words {
            self.word(word, Role::Act, emit);
            let humps = humps(word);
            humps.iter().filter(|_| humps.len() > 1).for_each(|h| self.word(h, Role::Piece, emit));
        }
        if words.len() > 1 {
            self.word(&words.concat(), Role::Piece, emit);
        }
    }

    fn word(&mut self, word: &str, at_most: Role, emit: &mut dyn FnMut(Term, Role)) {
        let word = &word[..word.floor_char_boundary(MAX_TERM_BYTES)];
        let (stem, role) = self.known.get(word).cloned().unwrap_or_else(|| {
            let lower = word.to_lowercase().replace('\'', "");
            let learned = (self.stemmer.stem(&lower).into(), vocabulary::role_of(&lower));
            self.known.entry(word.to_owned()).or_insert(learned).clone()
        });
        emit(stem, at_most.min(role));
    }
}

/// The Dice coefficient of the two texts' terms, grammar aside.
pub(crate) fn overlap(one: &str, other: &str) -> f32 {
    let mut analyzer = Analyzer::new();
    let mut terms = |text| -> HashSet<Term> {
        let terms = analyzer.query(text).into_iter();
        terms.filter_map(|(term, role)| (role != Role::Stop).then_some(term)).collect()
    };
    let (one, other) = (terms(one), terms(other));
    2.0 * one.intersection(&other).count() as f32 / (one.len() + other.len()).max(1) as f32
}

/// Chinese, Japanese and Thai have no spaces, and Korean glues particles to its words. They are
/// searched by overlapping pairs of characters; single ones are indexed for one-character queries.
fn character_pairs(run: &str, is_indexing: bool, emit: &mut dyn FnMut(Term, Role)) {
    let starts: Vec<_> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
    let is_single = starts.len() == 2;
    for single in starts.windows(2).filter(|_| is_indexing || is_single) {
        let character = &run[single[0]..single[1]];
        emit(
            character.into(),
            if is_single { vocabulary::role_of_pair(character) } else { Role::Stop },
        );
    }
    for pair in starts.windows(3) {
        let pair = &run[pair[0]..pair[2]];
        emit(pair.into(), vocabulary::role_of_pair(pair));
    }
}

/// Splits `parseHTTPReply2` into `parse`, `HTTP`, `Reply` and `2`.
fn humps(word: &str) -> Vec<&str> {
    let (mut humps, mut start) = (Vec::new(), 0);
    let mut letters = word.char_indices().peekable();
    let mut before = None::<char>;
    while let Some((at, letter)) = letters.next() {
        let after = letters.peek().map(|&(_, after)| after);
        // The `s` of `APIs` starts no word.
        let starts_word = after.is_some_and(char::is_lowercase) && word[at..].chars().count() > 2;
        let is_break = before.is_some_and(|before| {
            before.is_numeric() != letter.is_numeric()
                || (letter.is_uppercase() && (before.is_lowercase() || starts_word))
        });
        if is_break {
            humps.push(&word[start..at]);
            start = at;
        }
        before = Some(letter);
        // Past this it is a hash or a blob, not a name.
        if at > MAX_TERM_BYTES {
            return Vec::new();
        }
    }
    humps.push(&word[start..]);
    humps
}

/// `team's` is `team`, and `l'agent` is `agent`. `don't` stays whole.
fn without_clitic(word: &str) -> &str {
    let word = word.trim_matches('\'');
    match word.split_once('\'') {
        Some((stem, "s" | "re" | "ve" | "ll" | "d" | "m")) => stem,
        Some((article, stem)) if article.len() == 1 => stem,
        _ => word,
    }
}

/// Also undoes full-width forms and ligatures. Marks that make another letter, as in kana, stay.
fn without_accents(text: &str) -> String {
    if text.is_ascii() {
        return text.to_owned();
    }
    let mut plain = String::with_capacity(text.len());
    for letter in text.nfkd().filter(|c| !matches!(c, '\u{300}'..='\u{36f}')).nfc() {
        match letter {
            '’' | 'ʼ' => plain.push('\''),
            'ß' => plain.push_str("ss"),
            'æ' | 'Æ' => plain.push_str("ae"),
            'œ' | 'Œ' => plain.push_str("oe"),
            'ø' | 'Ø' => plain.push('o'),
            'ł' | 'Ł' => plain.push('l'),
            'đ' | 'Đ' => plain.push('d'),
            'ı' => plain.push('i'),
            '\u{ad}' | '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}' => {}
            other => plain.push(other),
        }
    }
    plain
}

fn is_letter(c: char) -> bool {
    c.is_ascii_alphanumeric()
        || (!c.is_ascii() && (c.is_alphanumeric() || is_combining_mark(c)) && !is_unspaced(c))
}

fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e01}'..='\u{eff}' // Thai, Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17d3}' // Khmer
        | '\u{3005}' | '\u{3041}'..='\u{30fa}' | '\u{30fc}'..='\u{30ff}' // kana
        | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}' // Han
        | '\u{ac00}'..='\u{d7a3}' // Hangul
    )
}

fn is_pictogram(c: char) -> bool {
    matches!(c, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        let terms = Analyzer::new().query(text).into_iter().filter(|(_, role)| *role != Role::Stop);
        terms.map(|(term, _)| term).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn text_becomes_terms() {
        assert_eq!(terms("Don’t edit app.config.ts!"), "app appconfigt config edit ts");
        assert_eq!(terms("parseHTTPReply APIs"), "api http pars parsehttprepli repli");
        assert_eq!(terms("the team's Straße, Café, ＡＢＣ"), "abc cafe strass team");
        assert_eq!(terms("C++ or C#?"), "c# c++");
        assert_eq!(terms("备份数据库v2"), "2 v2 份数 备份 据库 数据");
    }
}
