//! Taking turns at a ledger with other processes.
//!
//! A process that commits without a pause wins every race, since its rival must first catch up. So a
//! process that keeps losing knocks, and a winner that hears a knock stands back for a moment. No lock
//! outlasts one statement, so a process that freezes holds nobody up.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::Database;
use crate::ledger::Name;

const LOSSES_BEFORE_A_KNOCK: u32 = 2;
const STANDING_BACK: Duration = Duration::from_millis(40);

/// A knock is a shared lock that is held for as long as a rival may take between two commits.
const KNOCK: &str = "SELECT pg_advisory_xact_lock_shared($1), pg_sleep(0.004)";

#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<Name, Turn>>);

#[derive(Default)]
struct Turn {
    losses_in_a_row: u32,
    not_before: Option<Instant>,
}

impl Turns {
    fn with<T>(&self, name: &Name, work: impl FnOnce(&mut Turn) -> T) -> T {
        work(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(*name).or_default())
    }

    /// Waits, if this process is standing back.
    pub(super) fn wait(&self, name: &Name) {
        if let Some(time) = self.with(name, |turn| turn.not_before) {
            thread::sleep(time.saturating_duration_since(Instant::now()));
        }
    }

    pub(super) fn note_win(&self, name: &Name, heard_a_knock: bool) {
        let not_before = heard_a_knock.then(|| Instant::now() + STANDING_BACK);
        self.with(name, |turn| *turn = Turn { losses_in_a_row: 0, not_before });
    }
}

impl Database {
    /// Notes that another process has changed a record first, and knocks if that keeps happening.
    pub(super) fn note_loss(&self, name: &Name) {
        let losses = self.turns.with(name, |turn| {
            turn.losses_in_a_row += 1;
            turn.losses_in_a_row
        });
        if losses >= LOSSES_BEFORE_A_KNOCK {
            // A knock that fails only leaves the race as it was.
            let _ = self.pool.retrying(|link| link.query(KNOCK, &[&door_of(name)]));
        }
        self.recent.doubt(name);
    }
}

/// The number of the lock that is knocked at.
pub(super) fn door_of(name: &Name) -> i64 {
    u128::from_le_bytes(*name) as i64
}
