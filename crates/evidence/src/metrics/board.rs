//! Each declared run's score, in a SQLite database that the caller opens. It is a cache: it follows
//! the ledger by sequence number, and works out again only the runs that have gained an event.

use foldhash::HashSet;
use heeded_receipts::ledger::{Head, Key, Kind, Ledger, Scan, follow};
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior};

use super::Totals;
use super::rate::Tally;
use crate::runs::{EVENT, RUN, run_linked};
use crate::{Dimension, EvidenceError, Metrics, RunKey, Runs, Score, Standing};

/// Raise this when the tables or the scoring change. A board of another version is rebuilt.
const VERSION: u32 = 1;

const TABLES: &str = "
    CREATE TABLE cursors (
        id      INTEGER PRIMARY KEY,
        project BLOB NOT NULL UNIQUE,
        epoch   BLOB NOT NULL,
        seq     INTEGER NOT NULL,
        mark    BLOB NOT NULL
    ) STRICT;

    CREATE TABLE scores (
        project  INTEGER NOT NULL,
        seq      INTEGER NOT NULL,
        standing TEXT NOT NULL,
        score    TEXT NOT NULL,
        tallies  BLOB NOT NULL,
        PRIMARY KEY (project, seq)
    ) STRICT, WITHOUT ROWID;
    CREATE INDEX scores_by_standing ON scores (project, standing, seq);
";

/// The scores of any number of projects.
pub struct Scoreboard {
    db: Connection,
}

impl Scoreboard {
    /// Uses this database, which must be empty or a scoreboard.
    pub fn new(mut db: Connection) -> Result<Self, EvidenceError> {
        let version = |db: &Connection| db.pragma_query_value(None, "user_version", |it| it.get(0));
        if version(&db)? != VERSION {
            let tx = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            match version(&tx)? {
                VERSION => {}
                0 => tx.execute_batch(&format!("{TABLES} PRAGMA user_version = {VERSION};"))?,
                _ => return Err(EvidenceError::Cache("another release made it".into())),
            }
            tx.commit()?;
        }
        Ok(Self { db })
    }

    /// The metrics of the runs that `wanted` accepts.
    pub fn metrics(
        &mut self,
        ledger: &dyn Ledger,
        by: &[Dimension],
        wanted: impl Fn(&Score) -> bool,
    ) -> Result<Metrics, EvidenceError> {
        let (project, mut totals) = (self.catch_up(ledger)?, Totals::new(by));
        let mut statement =
            self.db.prepare("SELECT score, tallies FROM scores WHERE project = ?")?;
        let mut rows = statement.query([project])?;
        while let Some(row) = rows.next()? {
            Some(score(row)?).filter(&wanted).inspect(|score| totals.add(score));
        }
        Ok(totals.finish())
    }

    /// The runs of one standing or of all, newest first: how many there are, and a page of them.
    pub fn list(
        &mut self,
        ledger: &dyn Ledger,
        standing: Option<Standing>,
        skip: usize,
        limit: usize,
    ) -> Result<(u64, Vec<Score>), EvidenceError> {
        let (project, standing) = (self.catch_up(ledger)?, standing.map(Standing::as_str));
        let these = match standing {
            Some(_) => "scores INDEXED BY scores_by_standing WHERE project = ?1 AND standing = ?2",
            None => "scores WHERE project = ?1 AND ?2 IS NULL",
        };
        let total = self.db.query_row(
            &format!("SELECT count(*) FROM {these}"),
            (project, standing),
            |it| it.get(0),
        )?;
        let mut statement = self.db.prepare(&format!(
            "SELECT score, tallies FROM {these} ORDER BY seq DESC LIMIT ?3 OFFSET ?4"
        ))?;
        let bound = |count: usize| i64::try_from(count).unwrap_or(i64::MAX);
        let page =
            statement.query_and_then((project, standing, bound(limit), bound(skip)), score)?;
        Ok((total, page.collect::<Result<_, _>>()?))
    }

    /// Visits every run, newest first.
    pub fn visit(
        &mut self,
        ledger: &dyn Ledger,
        mut visit: impl FnMut(Score),
    ) -> Result<(), EvidenceError> {
        let project = self.catch_up(ledger)?;
        let mut statement = self
            .db
            .prepare("SELECT score, tallies FROM scores WHERE project = ? ORDER BY seq DESC")?;
        statement.query_and_then([project], score)?.try_for_each(|score| score.map(&mut visit))
    }

    /// Takes in what the ledger has gained. Reports and lists do this themselves.
    pub fn catch_up(&mut self, ledger: &dyn Ledger) -> Result<i64, EvidenceError> {
        let (head, name) = (ledger.head()?, ledger.key_for(Kind("scoreboard"), b"").0);
        if let Some((id, Some(seq))) = cursor(&self.db, ledger, name, &head)?
            && changed_runs(ledger, seq, head.seq)?.0.is_empty()
        {
            return Ok(id);
        }
        // Another process may have done the work while this one waited for the lock.
        let db = self.db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let head = ledger.head()?;
        let (id, after) = match cursor(&db, ledger, name, &head)? {
            Some((id, Some(seq))) => (id, seq),
            stale => {
                db.execute("DELETE FROM scores WHERE project = ?", [stale.map(|(id, _)| id)])?;
                db.execute(
                    "REPLACE INTO cursors VALUES (NULL, ?, ?, 0, zeroblob(32))",
                    (name, head.epoch.0),
                )?;
                (db.last_insert_rowid(), 0)
            }
        };
        let (changed, last) = changed_runs(ledger, after, head.seq)?;
        changed.into_iter().try_for_each(|run| rescore(&db, id, ledger, run))?;
        if let Some((seq, mark)) = last {
            db.execute("UPDATE cursors SET seq = ?, mark = ? WHERE id = ?", (seq, mark, id))?;
        }
        db.commit()?;
        Ok(id)
    }
}

/// The project's number and, unless the ledger was restored or swapped, how far it has been read.
fn cursor(
    db: &Connection,
    ledger: &dyn Ledger,
    name: [u8; 16],
    head: &Head,
) -> Result<Option<(i64, Option<u64>)>, EvidenceError> {
    let sql = "SELECT id, epoch, seq, mark FROM cursors WHERE project = ?";
    let found: Option<(i64, [u8; 16], u64, [u8; 32])> =
        db.query_row(sql, [name], |row| row.try_into()).optional()?;
    let Some((id, epoch, seq, mark)) = found else { return Ok(None) };
    let mut is_same = seq == 0;
    for kind in [RUN, EVENT] {
        is_same |= ledger
            .scan(Scan::Revisions(kind), seq.saturating_sub(1), 1)?
            .iter()
            .any(|it| it.chain == mark);
    }
    Ok(Some((id, (is_same && Key(epoch) == head.epoch).then_some(seq))))
}

/// A record's sequence number and chain hash.
type Mark = (u64, [u8; 32]);

/// The runs with a record in this stretch of the ledger, oldest first, and the last such record.
fn changed_runs(
    ledger: &dyn Ledger,
    after: u64,
    until: u64,
) -> Result<(Vec<RunKey>, Option<Mark>), EvidenceError> {
    let (mut runs, mut seen, mut last) = (Vec::new(), HashSet::default(), None);
    // Where no run was ever declared, the events are all of sessions, which get no score.
    if ledger.scan(Scan::Revisions(RUN), 0, 1)?.is_empty() {
        return Ok((runs, last));
    }
    for kind in [RUN, EVENT] {
        follow(ledger, Scan::Revisions(kind), &mut { after }, |record| {
            if record.seq <= until {
                last = last.max(Some((record.seq, record.chain)));
                let run = if kind == RUN {
                    Some(RunKey(record.version.key))
                } else {
                    run_linked(&record)
                };
                runs.extend(run.filter(|run| seen.insert(*run)));
            }
            Ok::<_, EvidenceError>(())
        })?;
    }
    Ok((runs, last))
}

fn rescore(
    db: &Connection,
    project: i64,
    ledger: &dyn Ledger,
    run: RunKey,
) -> Result<(), EvidenceError> {
    let history = ledger.history(RUN, run.0)?;
    let Some(declared) = history.first() else { return Ok(()) };
    let Some(score) = Score::of(&Runs(ledger).chain(run)?, declared.at) else {
        db.prepare_cached("DELETE FROM scores WHERE project = ? AND seq = ?")?
            .execute((project, declared.seq))?;
        return Ok(());
    };
    let counts = score.tallies.iter().flat_map(|&Tally(yes, of, unknown)| [yes, of, unknown]);
    let tallies = Vec::from_iter(counts.flat_map(u32::to_le_bytes));
    let text = serde_json::to_string(&score).unwrap_or_default();
    let row = (project, declared.seq, score.standing.as_str(), text, tallies);
    db.prepare_cached("REPLACE INTO scores VALUES (?, ?, ?, ?, ?)")?.execute(row)?;
    Ok(())
}

fn score(row: &Row<'_>) -> Result<Score, EvidenceError> {
    let damaged = || EvidenceError::Cache("a score cannot be read".into());
    let text = row.get_ref(0)?.as_str().map_err(|_| damaged())?;
    let mut score: Score = serde_json::from_str(text).map_err(|_| damaged())?;
    let bytes = row.get_ref(1)?.as_blob().map_err(|_| damaged())?;
    for (tally, counts) in score.tallies.iter_mut().zip(bytes.as_chunks::<4>().0.as_chunks().0) {
        let [yes, of, unknown] = counts.map(u32::from_le_bytes);
        *tally = Tally(yes, of, unknown);
    }
    Ok(score)
}
