//! BM25, a term at a time, with a score for every record.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Reader;
use super::order::Order;
use super::postings::{self, Posting};
use super::terms::Role;
use crate::Profile;

/// So many of the best are found in one pass. Few searches want more.
const FIRST_PAGE: usize = 32;

pub(super) struct Scores {
    pub(super) by_doc: Vec<f32>,
    /// How many records are in force.
    pub(super) docs: f32,
    k1: f32,
    b: f32,
    average_length: f32,
    order: Order,
    /// In an ordered source, how often each record and its neighbours use the term that is being scored.
    counts: Vec<f32>,
}

impl Scores {
    pub(super) fn new(reader: &Reader<'_>, profile: &Profile) -> rusqlite::Result<Self> {
        let project = &reader.project;
        let order = Order::read(&reader.db, project.id, project.next_doc)?;
        Ok(Self {
            by_doc: vec![0.0; project.next_doc as usize],
            docs: project.docs as f32 - reader.hidden.len() as f32,
            k1: profile.k1,
            b: profile.b,
            average_length: (project.total_length as f32 / project.docs.max(1) as f32).max(1.0),
            counts: vec![0.0; order.len()],
            order,
        })
    }

    /// Scores one term of the query, and gives the records that have it.
    pub(super) fn add(
        &mut self,
        reader: &Reader<'_>,
        term: &str,
        role: Role,
    ) -> rusqlite::Result<Vec<Posting>> {
        let mut postings = postings::of(&reader.db, reader.project.id, term)?;
        if !reader.hidden.is_empty() {
            postings.retain(|posting| !reader.hidden.contains(&posting.doc));
        }
        let holders = postings.len() as f32;
        let idf = (1.0 + (self.docs - holders + 0.5).max(0.5) / (holders + 0.5)).ln();
        let most = if role == Role::Piece { 0.7 } else { 1.0 } * idf * (self.k1 + 1.0);
        let (fixed, per_length) =
            (self.k1 * (1.0 - self.b), self.k1 * self.b / self.average_length);
        let mut credit = |doc: u32, length: u16, count: f32| {
            if let Some(score) = self.by_doc.get_mut(doc as usize) {
                *score += most * count / (count + fixed + per_length * f32::from(length));
            }
        };
        if self.counts.is_empty() {
            postings
                .iter()
                .for_each(|posting| credit(posting.doc, posting.length, posting.count()));
            return Ok(postings);
        }
        let mut touched = Vec::new();
        for posting in &postings {
            let mut tally = |doc: u32, length: u16, weight: f32| {
                let Some(count) = self.counts.get_mut(doc as usize) else { return };
                touched.extend((*count == 0.0).then_some((doc, length)));
                *count += weight * posting.count();
            };
            tally(posting.doc, posting.length, 1.0);
            self.order.around(posting.doc, tally);
        }
        for (doc, length) in touched {
            credit(doc, length, std::mem::take(&mut self.counts[doc as usize]));
        }
        Ok(postings)
    }

    /// The records that have a score, best first. Of equals, the one that was saved first.
    pub(super) fn best_first(self) -> impl Iterator<Item = u32> {
        let first = best(&self.by_doc, FIRST_PAGE);
        let has_more = first.len() == FIRST_PAGE;
        let rest = has_more.then_some(self.by_doc).into_iter();
        first
            .into_iter()
            .chain(rest.flat_map(|all| best(&all, usize::MAX).into_iter().skip(FIRST_PAGE)))
    }
}

fn best(scores: &[f32], most: usize) -> Vec<u32> {
    let (mut kept, mut to_beat) = (BinaryHeap::new(), 0.0);
    for (doc, &score) in (0..).zip(scores) {
        if score > to_beat {
            // The bits of positive floats are in the same order as their values.
            kept.push((Reverse(score.to_bits()), doc));
            if kept.len() > most {
                to_beat = kept.pop().map_or(0.0, |(Reverse(bits), _)| f32::from_bits(bits));
            }
        }
    }
    kept.into_sorted_vec().into_iter().map(|(_, doc)| doc).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_best_come_first_and_equals_in_their_order() {
        let scores = [0.0, 2.0, 3.0, 2.0, 1.0, 2.0, 3.0];
        assert_eq!(best(&scores, 3), [2, 6, 1]);
        assert_eq!(best(&scores, usize::MAX), [2, 6, 1, 3, 5, 4]);
    }
}
