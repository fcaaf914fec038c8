//! Which records stand next to each other in an ordered source. An answer often lacks the words of
//! the question just before it, so a record is also found by its neighbours' words.
//!
//! That is worked out for each search, and no record's terms are stored under another. Erasing one
//! therefore leaves nothing behind.

use rusqlite::Connection;

use super::columns::Column;

/// One more than the number of the record before, or all ones; and the record's own length.
pub(super) const ORDER: Column = Column("order", 6);

/// What a word counts for one and two records away.
const WEIGHTS: [f32; 2] = [0.5, 0.25];

#[derive(Clone, Copy, Default)]
struct Place {
    /// The records before and after it.
    beside: [Option<u32>; 2],
    /// `None` outside any ordered source.
    length: Option<u16>,
}

/// Empty when nothing is ordered.
pub(super) struct Order(Vec<Place>);

pub(super) fn cell(after: Option<u32>, length: u16) -> Vec<u8> {
    [&after.map_or(u32::MAX, |doc| doc + 1).to_le_bytes()[..], &length.to_le_bytes()].concat()
}

impl Order {
    pub(super) fn read(db: &Connection, project: i64, docs: u32) -> rusqlite::Result<Self> {
        let mut places = Vec::new();
        ORDER.each(db, project, |doc, cell| {
            let &[a, b, c, d, low, high] = cell else { return };
            places.resize(docs as usize, Place::default());
            let before = u32::from_le_bytes([a, b, c, d]).wrapping_sub(1);
            let before = places
                .get_mut(before as usize)
                .map(|it: &mut Place| it.beside[1] = Some(doc))
                .map(|()| before);
            if let Some(place) = places.get_mut(doc as usize) {
                (place.beside[0], place.length) = (before, Some(u16::from_le_bytes([low, high])));
            }
        })?;
        Ok(Self(places))
    }

    /// How many records it has a place for.
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// Visits each neighbour of a record, with its length and the weight that the record's words have in it.
    pub(super) fn around(&self, doc: u32, mut visit: impl FnMut(u32, u16, f32)) {
        let place = |doc: u32| self.0.get(doc as usize);
        for side in 0..2 {
            let mut at = doc;
            for weight in WEIGHTS {
                let next = place(at).and_then(|it| it.beside[side]);
                let Some((next, length)) = next.and_then(|it| Some((it, place(it)?.length?)))
                else {
                    break;
                };
                visit(next, length, weight);
                at = next;
            }
        }
    }
}
