//! The wanted pointers as a tree, so that one pass can follow them all.

use std::collections::BTreeMap;

use crate::{MAX_DEPTH, Pointer};

#[derive(Default)]
pub(super) struct Paths {
    /// Which of the pointers ends here.
    pub(super) target: Option<usize>,
    by_key: BTreeMap<Vec<u8>, Paths>,
    /// The keys that are also canonical array indexes.
    indexes: BTreeMap<u64, Vec<u8>>,
}

impl Paths {
    pub(super) fn new<'a>(pointers: impl IntoIterator<Item = &'a Pointer>) -> Self {
        let mut root = Self::default();
        for (number, pointer) in pointers.into_iter().enumerate() {
            // Nothing can be that deep, and a tree that deep could not be dropped.
            if pointer.steps().nth(MAX_DEPTH + 1).is_none() {
                pointer.steps().fold(&mut root, Self::step).target = Some(number);
            }
        }
        root
    }

    fn step(&mut self, key: String) -> &mut Self {
        if let Some(index) = key.parse().ok().filter(|index: &u64| index.to_string() == key) {
            self.indexes.insert(index, key.clone().into_bytes());
        }
        self.by_key.entry(key.into_bytes()).or_default()
    }

    pub(super) fn goes_deeper(&self) -> bool {
        !self.by_key.is_empty()
    }

    pub(super) fn at_key(&self, key: &[u8]) -> Option<&Self> {
        self.by_key.get(key)
    }

    /// The wanted elements of an array, in order.
    pub(super) fn elements(&self) -> impl Iterator<Item = (u64, &Self)> {
        self.indexes.iter().filter_map(|(&index, key)| Some((index, self.at_key(key)?)))
    }
}
