//! The terms that a query is searched by.

use std::collections::BTreeMap;

use super::terms::{Analyzer, Role, Term};
use super::{Reader, postings, vocabulary};

/// A shorter word is one letter away from too many others.
const SHORTEST_MISSPELLED: usize = 6;
const MOST_MISSPELLED: usize = 8;

/// Its own terms, without grammar unless it has nothing else.
pub(super) fn as_written(query: &str) -> BTreeMap<Term, Role> {
    let mut terms = Analyzer::new().query(query);
    if terms.values().any(|&role| role != Role::Stop) {
        terms.retain(|_, role| *role != Role::Stop);
    }
    terms
}

/// The terms of what someone has typed in haste: with its typos mended, and its shorthand spelled out.
pub(super) fn as_meant(
    reader: &Reader<'_>,
    prompt: &str,
) -> rusqlite::Result<BTreeMap<Term, Role>> {
    let mut terms = as_written(prompt);
    let may_be_misspelled = |(term, role): (&Term, &Role)| {
        let is_long =
            term.len() >= SHORTEST_MISSPELLED && term.bytes().all(|byte| byte.is_ascii_lowercase());
        (is_long && *role == Role::Word).then(|| term.clone())
    };
    for term in Vec::from_iter(terms.iter().filter_map(may_be_misspelled).take(MOST_MISSPELLED)) {
        if postings::is_known(&reader.db, reader.project.id, &term)? {
            continue;
        }
        // Among thousands of lessons, too many words share two letters to read them all.
        let start = if reader.project.docs < 2000 { &term[..2] } else { &term[..3] };
        let known = postings::terms_under(&reader.db, reader.project.id, start)?;
        if let Some(meant) = known.iter().find(|known| strsim::osa_distance(known, &term) == 1) {
            terms.remove(&term);
            terms.entry(meant.as_str().into()).or_insert(Role::Word);
        }
    }
    for (term, role) in Analyzer::new().query(&vocabulary::longhand_for(prompt)) {
        if role != Role::Stop && postings::is_known(&reader.db, reader.project.id, &term)? {
            terms.entry(term).or_insert(Role::Piece);
        }
    }
    Ok(terms)
}
