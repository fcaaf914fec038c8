//! Sharing the work on one large session among the cores.

use rayon::ThreadPool;
use rayon::prelude::*;

/// As much as a main thread has, since the shell parser recurses.
pub(crate) const STACK_BYTES: usize = 8 << 20;

/// The threads that help with a session. Most sessions are small, and have none.
#[derive(Clone, Copy, Default)]
pub(crate) struct Workers<'a>(pub(crate) Option<&'a ThreadPool>);

impl Workers<'_> {
    /// What `work` makes of each item, in order.
    pub(crate) fn map<'a, T: Sync, U: Send>(
        self,
        items: &'a [T],
        work: impl Fn(&'a T) -> U + Send + Sync,
    ) -> Vec<U> {
        match self.0 {
            Some(pool) => pool.install(|| items.par_iter().map(work).collect()),
            None => items.iter().map(work).collect(),
        }
    }
}
