//! The calls that can still be cancelled.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::upstream::locked;

/// Each call's flag for cancelling it, by a name that its client can give again.
#[derive(Default)]
pub(crate) struct Running(Mutex<HashMap<String, Arc<AtomicBool>>>);

/// Dropping it ends the call's time among the running.
pub(crate) struct Entry<'a>(&'a Running, String);

impl Running {
    /// `None` if the name is in use.
    pub(crate) fn enter(&self, name: &str, cancelled: &Arc<AtomicBool>) -> Option<Entry<'_>> {
        let mut all = locked(&self.0);
        (!all.contains_key(name)).then(|| {
            all.insert(name.to_owned(), cancelled.clone());
            Entry(self, name.to_owned())
        })
    }

    pub(crate) fn count(&self) -> usize {
        locked(&self.0).len()
    }

    pub(crate) fn cancel(&self, name: &str) {
        locked(&self.0).get(name).inspect(|flag| flag.store(true, Ordering::Relaxed));
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        locked(&self.0.0).remove(&self.1);
    }
}
