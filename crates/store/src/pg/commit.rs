//! Committing a batch, and finding out what became of one whose answer was lost.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use heeded_receipts::ledger::{Batch, Change, Key, Kind, LedgerError, Version};

use super::Database;
use super::link::{Fault, Link};
use super::pool::PAUSE;
use super::rows::{self, Revision, column, count, fixed};
use super::seal::Seal;
use crate::chain;
use crate::home::random;
use crate::ledger::Name;

/// Longer than the database lets a lost transaction keep its locks.
pub(super) const READ_BACK_PATIENCE: Duration = Duration::from_secs(12);

/// Past this many revisions, chaining them may take longer than a transaction may be idle.
const LARGE_BATCH: usize = 10_000;

const LOCK_HEAD: &str = "
    INSERT INTO heeded_ledgers VALUES ($1, 0, $2)
    ON CONFLICT (name) DO UPDATE SET seq = heeded_ledgers.seq RETURNING seq, chain";

const CHECK: &str = "
    SELECT (SELECT epoch FROM heeded_store), (SELECT seq FROM heeded_ledgers WHERE name = $1) AS length, ARRAY(
        SELECT coalesce((SELECT max(revision) FROM heeded_records r WHERE r.key = w.key AND r.ledger = $1 AND r.kind = w.kind), 0)
        FROM unnest($2::text[], $3::bytea[]) WITH ORDINALITY w (kind, key, at) ORDER BY at) AS revisions";

const ERASE: &str = "
    UPDATE heeded_records SET sealed = NULL WHERE ctid = ANY (ARRAY(
        SELECT r.ctid FROM unnest($2::text[], $3::bytea[]) w (kind, key), LATERAL (
            SELECT ctid FROM heeded_records WHERE key = w.key AND ledger = $1 AND kind = w.kind AND sealed IS NOT NULL
            ORDER BY revision OFFSET 0) r))";

/// A batch, sealed before any lock is taken.
pub(super) struct Plan {
    ledger: Name,
    /// Each record that it names, as it must be beforehand.
    expected: Vec<Version>,
    erased: Vec<Version>,
    revisions: Vec<Revision>,
}

/// The end of a ledger.
#[derive(Clone, Copy)]
pub(super) struct End {
    seq: u64,
    chain: [u8; 32],
}

/// What the database says of a plan's records, at one instant.
pub(super) struct Found {
    epoch: Key,
    length: u64,
    pub(super) revisions: Vec<i64>,
}

impl Database {
    pub(crate) fn commit(&self, name: &Name, batch: &Batch) -> Result<(), LedgerError> {
        if batch.steps().is_empty() {
            return Ok(());
        }
        let (mut plan, known) = (Plan::of(name, batch, &self.seal)?, self.witness.known(name));
        // Set from when COMMIT is sent until its outcome is known.
        let (mut in_doubt, mut doubted_since) = (None, None);
        let (length, is_applied) = loop {
            let outcome = self.pool.retrying(|link| match plan.revisions.is_empty() {
                true => self.check(link, &plan),
                false => link.transaction(|link| {
                    // This also waits for the end of a transaction whose connection was lost.
                    let end = lock_head(link, name)?;
                    if let Some(sent) = in_doubt
                        && self.has_landed(link, &plan, sent)?
                    {
                        return Ok((end.seq, true));
                    }
                    in_doubt = None;
                    let (_, is_as_expected) = self.check(link, &plan)?;
                    if !is_as_expected || !self.is_at_least(known, end.seq) {
                        return Ok((end.seq, false));
                    }
                    Ok((in_doubt.insert(plan.append(link, end)?).seq, true))
                }),
            });
            match outcome {
                Err(error) if in_doubt.is_some() => {
                    if error == LedgerError::Restored
                        || doubted_since.get_or_insert_with(Instant::now).elapsed()
                            > READ_BACK_PATIENCE
                    {
                        return Err(LedgerError::InDoubt);
                    }
                    std::thread::sleep(PAUSE);
                }
                outcome => break outcome?,
            }
        };
        self.observe(name, known, length)?;
        if is_applied { Ok(()) } else { Err(LedgerError::Conflict) }
    }

    /// The ledger's length, and whether every record is as the plan expects.
    fn check(&self, link: &mut Link, plan: &Plan) -> Result<(u64, bool), Fault> {
        let found = find(link, &plan.ledger, &plan.expected)?;
        self.require_epoch(found.epoch)?;
        Ok((
            found.length,
            plan.expected.iter().map(|it| it.revision.cast_signed()).eq(found.revisions),
        ))
    }

    /// The chain's hash covers random salts, so only this commit can have left it.
    fn has_landed(&self, link: &mut Link, plan: &Plan, sent: End) -> Result<bool, Fault> {
        self.require_epoch(find(link, &plan.ledger, &[])?.epoch)?;
        let sql = "SELECT chain FROM heeded_records WHERE ledger = $1 AND kind = $2 AND seq = $3";
        let kind = plan.revisions.last().map(|it| &it.kind);
        let rows = link.query(sql, &[&&plan.ledger[..], &kind, &sent.seq.cast_signed()])?;
        Ok(rows.first().is_some_and(|row| fixed(row, "chain") == Ok(sent.chain)))
    }
}

impl Plan {
    pub(super) fn of(ledger: &Name, batch: &Batch, seal: &Seal) -> Result<Self, LedgerError> {
        let mut plan = Self {
            ledger: *ledger,
            expected: Vec::new(),
            erased: Vec::new(),
            revisions: Vec::new(),
        };
        // Each record's revision so far, and which of the plan's revisions are its own.
        let mut touched = HashMap::<(Kind, Key), (u64, Vec<usize>)>::new();
        for (seen, change) in batch.steps() {
            let (latest, own) = touched.entry((seen.kind, seen.key)).or_insert_with(|| {
                plan.expected.push(*seen);
                (seen.revision, Vec::new())
            });
            if *latest != seen.revision {
                return Err(LedgerError::Conflict);
            }
            let tombstone = Revision {
                ledger: *ledger,
                kind: seen.kind.0.into(),
                key: seen.key.0,
                revision: seen.revision.saturating_add(1),
                at_ms: batch.at().as_millisecond(),
                commitment: chain::TOMBSTONE,
                ..Revision::default()
            };
            let revision = match change {
                Change::Keep => continue,
                Change::Put { links, body } => {
                    let links = links.iter().flat_map(|it| it.0).collect();
                    Revision { links, ..tombstone }.holding(seal, &random()?, body)?
                }
                Change::Erase => {
                    own.drain(..).for_each(|at| plan.revisions[at].sealed = None);
                    plan.erased.push(*seen);
                    tombstone
                }
            };
            *latest = revision.revision;
            own.push(plan.revisions.len());
            plan.revisions.push(revision);
        }
        Ok(plan)
    }

    /// Writes it after a locked head, and gives the new one.
    pub(super) fn append(&mut self, link: &mut Link, mut end: End) -> Result<End, Fault> {
        if self.revisions.len() > LARGE_BATCH {
            link.run("SET LOCAL idle_in_transaction_session_timeout = '5min'")?;
        }
        for revision in &mut self.revisions {
            revision.follow(end.seq, &end.chain);
            end = End { seq: revision.seq, chain: revision.chain };
        }
        if !self.erased.is_empty() {
            let (kinds, keys) = columns(&self.erased);
            link.query(ERASE, &[&&self.ledger[..], &kinds, &keys])?;
        }
        rows::insert(link, &self.revisions)?;
        let sql = "UPDATE heeded_ledgers SET seq = $2, chain = $3 WHERE name = $1";
        link.query(sql, &[&&self.ledger[..], &end.seq.cast_signed(), &&end.chain[..]]).map(|_| end)
    }
}

/// The lock lasts to the end of the transaction, so sequence order is commit order.
pub(super) fn lock_head(link: &mut Link, name: &Name) -> Result<End, Fault> {
    let row = link.query_one(LOCK_HEAD, &[&&name[..], &&chain::start(name)[..]])?;
    Ok(End { seq: count(&row, "seq")?, chain: fixed(&row, "chain")? })
}

pub(super) fn find(link: &mut Link, name: &Name, records: &[Version]) -> Result<Found, Fault> {
    let (kinds, keys) = columns(records);
    let row = link.query_one(CHECK, &[&&name[..], &kinds, &keys])?;
    Ok(Found {
        epoch: Key(fixed(&row, "epoch")?),
        length: count(&row, "length")?,
        revisions: column(&row, "revisions")?,
    })
}

fn columns(records: &[Version]) -> (Vec<&str>, Vec<&[u8]>) {
    records.iter().map(|it| (it.kind.0, &it.key.0[..])).unzip()
}
