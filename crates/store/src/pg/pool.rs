//! Connections, and what to do when one is lost.

use std::collections::HashMap;
use std::error::Error as _;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use heeded_receipts::ledger::LedgerError;
use postgres::types::ToSql;
use postgres::{Client, Row, Statement};

use super::Address;
use super::address::Connector;
use crate::StoreError;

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

pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

/// Why a statement failed.
pub(super) enum Fault {
    /// Its connection is gone, and another may work.
    Lost(LedgerError),
    Final(LedgerError),
}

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
}

/// One connection, with the statements that it has prepared.
pub(super) struct Link {
    pub(super) client: Client,
    statements: HashMap<String, Statement>,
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
        let mut client = self.connector.connect()?;
        client.batch_execute(&format!(
            "{SETTINGS} SET lock_timeout = {}",
            self.patience.as_millis().clamp(1, 3_600_000)
        ))?;
        Ok(Link { client, statements: HashMap::new() })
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
                if !matches!(outcome, Err(Fault::Lost(_))) {
                    self.state().idle.push(link);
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

impl Link {
    pub(super) fn query(
        &mut self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Fault> {
        if let Some(statement) = self.statements.get(sql) {
            return Ok(self.client.query(statement, parameters)?);
        }
        self.statements.insert(sql.to_owned(), self.client.prepare(sql)?);
        self.query(sql, parameters)
    }

    pub(super) fn query_one(
        &mut self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Row, Fault> {
        self.query(sql, parameters)?
            .pop()
            .ok_or_else(|| LedgerError::Damaged("a row is missing".into()).into())
    }

    pub(super) fn run(&mut self, statements: &str) -> Result<(), Fault> {
        Ok(self.client.batch_execute(statements)?)
    }

    /// Commits if the work succeeds.
    pub(super) fn transaction<T>(
        &mut self,
        work: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        self.run("BEGIN")?;
        let outcome = work(self);
        self.run(if outcome.is_ok() { "COMMIT" } else { "ROLLBACK" }).and(outcome)
    }
}

impl From<postgres::Error> for Fault {
    fn from(error: postgres::Error) -> Self {
        let unavailable = |cause: &str| LedgerError::Unavailable(format!("PostgreSQL: {cause}"));
        let Some(refusal) = error.as_db_error() else {
            let cause =
                error.source().map_or_else(|| error.to_string(), |it| format!("{error}: {it}"));
            return Self::Lost(unavailable(&cause));
        };
        let is_fatal = refusal.parsed_severity() != Some(postgres::error::Severity::Error);
        match refusal.code().code() {
            "55P03" | "40P01" => Self::Final(LedgerError::Busy),
            "53100" => Self::Final(LedgerError::Full),
            "XX001" | "XX002" => {
                Self::Final(LedgerError::Damaged("PostgreSQL reports corruption".into()))
            }
            // A standby refuses writes, and the address may lead to the new primary by now.
            code if is_fatal || code == "25006" => Self::Lost(unavailable(refusal.message())),
            _ => Self::Final(unavailable(refusal.message())),
        }
    }
}

impl From<LedgerError> for Fault {
    fn from(error: LedgerError) -> Self {
        Self::Final(error)
    }
}

impl From<Fault> for LedgerError {
    fn from(fault: Fault) -> Self {
        let (Fault::Lost(error) | Fault::Final(error)) = fault;
        error
    }
}

impl From<Fault> for StoreError {
    fn from(fault: Fault) -> Self {
        Self::Ledger(fault.into())
    }
}
