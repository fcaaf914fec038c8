//! How much one token, and all who have none, may ask of one server.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use heeded::{Error, Result, Sha256};
use tokio::sync::Semaphore;

const MAX_AT_ONCE: usize = 64;

/// A token may spend this many seconds' requests at once.
const BURST_SECONDS: f64 = 2.0;

/// How many tokens that are not known yet are looked up at once. The others wait their turn.
const LOOKUPS_AT_ONCE: usize = 2;

/// The requests a second without a valid token, of everybody together.
const STRANGERS_RATE: u32 = 20;

/// Only a token that has been accepted gets an account, so strangers cannot fill it.
pub(crate) struct Limits {
    per_second: u32,
    accounts: Mutex<HashMap<Sha256, Account>>,
    pub(crate) lookups: Arc<Semaphore>,
}

struct Account {
    balance: f64,
    as_of: Instant,
    running: Place,
}

/// Held for as long as a request runs.
pub(crate) type Place = Arc<()>;

impl Limits {
    pub(crate) fn new(per_second: u32) -> Self {
        Self {
            per_second,
            accounts: Mutex::default(),
            lookups: Semaphore::new(LOOKUPS_AT_ONCE).into(),
        }
    }

    pub(crate) fn knows(&self, token: Sha256) -> bool {
        self.accounts().contains_key(&token)
    }

    pub(crate) fn admit(&self, token: Sha256, now: Instant) -> Result<Place> {
        self.charge(token, self.per_second, now)
    }

    /// The refusal of a request that has no valid token, or past the limit on those, one that says so.
    pub(crate) fn refuse_stranger(&self, refusal: Error, now: Instant) -> Error {
        // No token's digest is that of text with a line break in it.
        match self.charge(Sha256::of("\nstrangers"), STRANGERS_RATE, now) {
            Ok(_) => refusal,
            Err(_) => Error::new(
                "rate_limited",
                "too many requests have come without a valid token",
                "check the token",
            ),
        }
    }

    fn charge(&self, token: Sha256, per_second: u32, now: Instant) -> Result<Place> {
        let (mut accounts, rate) = (self.accounts(), f64::from(per_second));
        let most = rate * BURST_SECONDS;
        let account = accounts.entry(token).or_insert_with(|| Account {
            balance: most,
            as_of: now,
            running: Place::default(),
        });
        account.balance = most.min(
            account.balance + rate * now.saturating_duration_since(account.as_of).as_secs_f64(),
        );
        account.as_of = account.as_of.max(now);
        let over = |limit: String| {
            Err(Error::new(
                "rate_limited",
                format!("this token is over its limit of {limit}"),
                "nothing was done; wait a second, and try again",
            ))
        };
        if account.balance < 1.0 {
            return over(format!("{rate} requests a second"));
        } else if Arc::strong_count(&account.running) > MAX_AT_ONCE {
            return over(format!("{MAX_AT_ONCE} requests at once"));
        }
        account.balance -= 1.0;
        Ok(account.running.clone())
    }

    fn accounts(&self) -> MutexGuard<'_, HashMap<Sha256, Account>> {
        self.accounts.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_token_spends_its_own_burst_and_earns_it_back() {
        let (limits, start) = (Limits::new(5), Instant::now());
        let admitted =
            |token, at| (0..100).filter(|_| limits.admit(Sha256::of(token), at).is_ok()).count();
        assert_eq!([admitted("a", start), admitted("b", start)], [10, 10]);
        assert_eq!(admitted("a", start + Duration::from_secs(1)), 5);
        assert_eq!(admitted("a", start + Duration::from_secs(3600)), 10);
    }

    #[test]
    fn a_token_has_only_so_many_requests_at_once() {
        let limits = Limits::new(1000);
        let admit = || limits.admit(Sha256::of("a"), Instant::now()).ok();
        let mut running = Vec::from_iter((0..100).filter_map(|_| admit()));
        assert_eq!(running.len(), MAX_AT_ONCE);
        running.pop();
        assert!(admit().is_some());
    }
}
