//! A pool of connections, and what to do when one is lost.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use heeded_receipts::ledger::LedgerError;

use super::Address;
use super::address::Connector;
use super::link::{Fault, Link};

const MAX_CONNECTIONS: usize = 16;

/// Calls wait out a restart that takes this long. Later in an outage, they fail at once.
const OUTAGE_PATIENCE: Duration = Duration::from_secs(5);
pub(super) const PAUSE: Duration = Duration::from_millis(50);

/// A process that freezes must not keep its project's head. The plans are fixed to the indexes,
/// since one that was cached while a table was small would go on scanning it.
const SETTINGS: &str = "
    SET default_transaction_isolation = 'read committed';
    SET idle_in_transaction_session_timeout = '8s';
    SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
    SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off';";

pub(super) struct Pool {
    connector: Connector,
    patience: Duration,
    state: Mutex<State>,
    has_room: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Link>,
    lent: usize,
    down_since: Option<Instant>,
    losses: u64,
}

/// A place in the pool, which is given back even after a panic.
struct Loan<'a>(&'a Pool);

impl Pool {
    /// Fails at once if the database cannot be reached.
    pub(super) fn connect(address: &Address, patience: Duration) -> Result<Self, LedgerError> {
        let pool = Self {
            connector: address.connector()?,
            patience,
            state: Mutex::default(),
            has_room: Condvar::new(),
        };
        let first = pool.new_link()?;
        pool.state().idle.push(first);
        Ok(pool)
    }

    pub(super) fn new_link(&self) -> Result<Link, Fault> {
        let mut link = Link::open(&self.connector, self.patience)?;
        link.run(&format!(
            "{SETTINGS} SET lock_timeout = {}",
            self.patience.as_millis().clamp(1, 3_600_000)
        ))?;
        Ok(link)
    }

    /// Does some work, and again on a new connection if its own is lost.
    pub(super) fn retrying<T>(
        &self,
        mut work: impl FnMut(&mut Link) -> Result<T, Fault>,
    ) -> Result<T, LedgerError> {
        let (_loan, mut idle) = self.borrow()?;
        let began = Instant::now();
        loop {
            // The loss of one that has been idle is old news, and no outage.
            let was_idle = idle.is_some();
            let outcome = idle.take().map_or_else(|| self.new_link(), Ok).and_then(|mut link| {
                self.state().down_since.take_if(|_| !was_idle);
                let outcome = work(&mut link);
                match outcome {
                    Err(Fault::Lost(_)) => self.state().losses += 1,
                    _ => self.state().idle.push(link),
                }
                outcome
            });
            match outcome {
                Err(Fault::Lost(_)) if was_idle => {}
                Err(Fault::Lost(_)) if self.is_patient(began) => std::thread::sleep(PAUSE),
                outcome => return Ok(outcome?),
            }
        }
    }

    /// How many connections have been lost. After one, another server may be answering.
    pub(super) fn losses(&self) -> u64 {
        self.state().losses
    }

    fn is_patient(&self, began: Instant) -> bool {
        let down_since = *self.state().down_since.get_or_insert_with(Instant::now);
        down_since.min(began).elapsed() < self.patience.min(OUTAGE_PATIENCE)
    }

    fn borrow(&self) -> Result<(Loan<'_>, Option<Link>), LedgerError> {
        let waited = self
            .has_room
            .wait_timeout_while(self.state(), self.patience, |it| it.lent >= MAX_CONNECTIONS);
        let (mut state, waited) = waited.unwrap_or_else(PoisonError::into_inner);
        if waited.timed_out() {
            return Err(LedgerError::Busy);
        }
        state.lent += 1;
        Ok((Loan(self), state.idle.pop()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        self.0.state().lent -= 1;
        self.0.has_room.notify_one();
    }
}
