//! One connection. It blocks, and gives up on a database that is connected and says nothing.

use std::collections::HashMap;
use std::error::Error as _;
use std::time::Duration;

use heeded_receipts::ledger::LedgerError;
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio::time::timeout;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Row, Statement};

use super::address::{Connector, SILENCE};
use crate::StoreError;

const GOODBYE: Duration = Duration::from_millis(100);

pub(super) type Parameters<'a> = &'a [&'a (dyn ToSql + Sync)];

pub(super) type TypedParameters<'a> = &'a [(&'a (dyn ToSql + Sync), Type)];

/// Why a statement failed.
pub(super) enum Fault {
    /// Its connection is gone, and another may work.
    Lost(LedgerError),
    Final(LedgerError),
}

pub(super) struct Link {
    /// `None` once the database has been silent for too long.
    client: Option<Client>,
    connection: JoinHandle<()>,
    runtime: Runtime,
    statements: HashMap<String, Statement>,
    /// How long a statement may take.
    pub(super) patience: Duration,
}

impl Link {
    /// A statement may wait so long for a lock.
    pub(super) fn open(connector: &Connector, lock_patience: Duration) -> Result<Self, Fault> {
        let runtime = Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|it| unavailable(&it.to_string()))?;
        let connected =
            runtime.block_on(async { timeout(connector.patience(), connector.connect()).await });
        let (client, connection) = connected.map_err(|_| silent())??;
        Ok(Self {
            client: Some(client),
            connection,
            runtime,
            statements: HashMap::new(),
            patience: lock_patience.saturating_add(SILENCE),
        })
    }

    pub(super) fn query(
        &mut self,
        sql: &str,
        parameters: Parameters<'_>,
    ) -> Result<Vec<Row>, Fault> {
        let statement = match self.statements.get(sql) {
            Some(known) => known.clone(),
            None => {
                let prepared = self.wait(async |client| client.prepare(sql).await)?;
                self.statements.entry(sql.to_owned()).or_insert(prepared).clone()
            }
        };
        self.wait(async |client| client.query(&statement, parameters).await)
    }

    /// Takes one round trip, where the first `query` of a statement takes two.
    pub(super) fn query_unprepared(
        &mut self,
        sql: &str,
        parameters: TypedParameters<'_>,
    ) -> Result<Vec<Row>, Fault> {
        self.wait(async |client| client.query_typed(sql, parameters).await)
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
        self.wait(async |client| client.batch_execute(statements).await)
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

    fn wait<T>(
        &mut self,
        ask: impl AsyncFnOnce(&Client) -> Result<T, tokio_postgres::Error>,
    ) -> Result<T, Fault> {
        let client = self.client.take().ok_or_else(silent)?;
        let answer = self
            .runtime
            .block_on(async { timeout(self.patience, ask(&client)).await })
            .map_err(|_| silent())?;
        self.client = Some(client);
        Ok(answer?)
    }
}

/// Otherwise the database logs every command's end as a broken connection.
impl Drop for Link {
    fn drop(&mut self) {
        self.client = None;
        let _ = self.runtime.block_on(async { timeout(GOODBYE, &mut self.connection).await });
    }
}

fn unavailable(cause: &str) -> LedgerError {
    LedgerError::Unavailable(format!("PostgreSQL: {cause}"))
}

fn silent() -> Fault {
    Fault::Lost(unavailable("it does not answer"))
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let Some(refusal) = error.as_db_error() else {
            let cause =
                error.source().map_or_else(|| error.to_string(), |it| format!("{error}: {it}"));
            return Self::Lost(unavailable(&cause));
        };
        let is_fatal = refusal.parsed_severity() != Some(tokio_postgres::error::Severity::Error);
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
