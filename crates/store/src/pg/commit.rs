//! Committing a batch, and finding out what became of one whose answer was lost.

use std::time::{Duration, Instant};

use heeded_receipts::ledger::{Key, LedgerError, Version};

use super::Database;
use super::link::{Fault, Link, Parameters};
use super::pool::PAUSE;
use super::rows::{self, SealedRevision, column, count, fixed};
use crate::chain::{self, End};
use crate::ledger::Name;
use crate::plan::Plan;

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

/// Another process that commits first makes a try fail.
const TRIES_AT_ONCE: usize = 4;

/// Its parameters follow those of the rows. The head's row is read again after any wait for it, so if
/// its chain is still the same, nothing has been committed since the statement looked at the records.
const MOVE_HEAD: &str = "
    UPDATE heeded_ledgers SET seq = $13, chain = $14
    WHERE name = $11 AND chain = $12 AND (SELECT epoch FROM heeded_store) = $15 AND NOT EXISTS (
        SELECT FROM unnest($16::text[], $17::bytea[], $18::bigint[]) w (kind, key, revision) WHERE w.revision <> coalesce(
            (SELECT max(revision) FROM heeded_records r WHERE r.key = w.key AND r.ledger = $11 AND r.kind = w.kind), 0))
    RETURNING NOT pg_try_advisory_xact_lock($19) AS has_a_knock";

const ERASE: &str = "
    UPDATE heeded_records SET sealed = NULL WHERE ctid = ANY (ARRAY(
        SELECT r.ctid FROM unnest($2::text[], $3::bytea[]) w (kind, key), LATERAL (
            SELECT ctid FROM heeded_records WHERE key = w.key AND ledger = $1 AND kind = w.kind AND sealed IS NOT NULL
            ORDER BY revision OFFSET 0) r))";

/// What the database says of a plan's records, at one instant.
pub(super) struct Found {
    epoch: Key,
    length: u64,
    pub(super) revisions: Vec<i64>,
}

impl Database {
    pub(super) fn apply(&self, plan: &Plan<'_>) -> Result<(), LedgerError> {
        if plan.expected.is_empty() {
            return Ok(());
        }
        let mut rows = self.sealed(plan)?;
        let mut in_doubt = None;
        if !self.apply_at_once(plan, &mut rows, &mut in_doubt)? {
            let applied = self.apply_under_lock(plan, rows, in_doubt);
            if applied.is_err() || !plan.revisions.is_empty() {
                self.recent.doubt(&plan.ledger);
            }
            applied?;
        }
        Ok(())
    }

    /// Commits in one statement, which takes effect only if the ledger still ends where it is thought
    /// to. False if the plan must take the lock instead. If an answer was lost, `in_doubt` is then set.
    fn apply_at_once(
        &self,
        plan: &Plan<'_>,
        rows: &mut [SealedRevision],
        in_doubt: &mut Option<End>,
    ) -> Result<bool, LedgerError> {
        let name = &plan.ledger;
        if rows.is_empty() || !plan.erased.is_empty() || !rows::fit_one_statement(rows) {
            return Ok(false);
        }
        let (kinds, keys) = columns(&plan.expected);
        let revisions =
            Vec::from_iter(plan.expected.iter().map(|seen| seen.revision.cast_signed()));
        for tries in 0..TRIES_AT_ONCE {
            let Some(from) = self.recent.end(name) else { break };
            if self.recent.contradicts(name, &plan.expected) {
                if tries > 0 {
                    self.note_loss(name);
                }
                return Err(LedgerError::Conflict);
            }
            self.turns.wait(name);
            let (known, mut end) = (self.witness.known(name), from);
            // Either the copy is behind this home's other processes, or the database was rolled back.
            if !self.is_at_least(known, from.seq) {
                self.catch_up(name)?;
                continue;
            }
            rows.iter_mut().for_each(|row| end.push(&mut row.entry));
            let condition: Parameters<'_> = &[
                &&name[..],
                &&from.chain[..],
                &end.seq.cast_signed(),
                &&end.chain[..],
                &&self.epoch.0[..],
                &kinds,
                &keys,
                &revisions,
                &super::turns::door_of(name),
            ];
            // A statement whose answer is lost is never sent again.
            let sent = self.pool.retrying(|link| match in_doubt.replace(end) {
                None => rows::insert_after(link, MOVE_HEAD, condition, rows).map(Some),
                Some(_) => Ok(None),
            });
            let Ok(Some(moved)) = sent else {
                return if in_doubt.is_some() { Ok(false) } else { sent.map(|_| false) };
            };
            *in_doubt = None;
            if let Some(head) = moved {
                self.turns.note_win(name, column(&head, "has_a_knock")?);
                self.note_commit(name, from, rows, end);
                return self.observe(name, known, end.seq).map(|()| true);
            }
            self.catch_up(name)?;
            if self.recent.end(name).is_none_or(|now| now.seq == from.seq) {
                break;
            }
        }
        Ok(false)
    }

    /// `in_doubt` is set from when a commit is sent until its outcome is known.
    fn apply_under_lock(
        &self,
        plan: &Plan<'_>,
        mut rows: Vec<SealedRevision>,
        mut in_doubt: Option<End>,
    ) -> Result<(), LedgerError> {
        let name = &plan.ledger;
        let known = self.witness.known(name);
        let mut doubted_since = None;
        let (length, is_applied) = loop {
            let outcome = self.pool.retrying(|link| match plan.revisions.is_empty() {
                true => self.check(link, plan),
                false => link.transaction(|link| {
                    // This also waits for the end of a transaction whose connection was lost.
                    let end = lock_head(link, name)?;
                    if let Some(sent) = in_doubt
                        && self.has_landed(link, plan, sent)?
                    {
                        return Ok((end.seq, true));
                    }
                    in_doubt = None;
                    let (_, is_as_expected) = self.check(link, plan)?;
                    if !is_as_expected || !self.is_at_least(known, end.seq) {
                        return Ok((end.seq, false));
                    }
                    Ok((in_doubt.insert(append(link, plan, &mut rows, end)?).seq, true))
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
    fn check(&self, link: &mut Link, plan: &Plan<'_>) -> Result<(u64, bool), Fault> {
        let found = find(link, &plan.ledger, &plan.expected)?;
        self.require_epoch(found.epoch)?;
        Ok((
            found.length,
            plan.expected.iter().map(|it| it.revision.cast_signed()).eq(found.revisions),
        ))
    }

    /// The chain's hash covers random salts, so only this commit can have left it.
    fn has_landed(&self, link: &mut Link, plan: &Plan<'_>, sent: End) -> Result<bool, Fault> {
        self.require_epoch(find(link, &plan.ledger, &[])?.epoch)?;
        let sql = "SELECT chain FROM heeded_records WHERE ledger = $1 AND kind = $2 AND seq = $3";
        let kind = plan.revisions.last().map(|last| &last.entry.kind);
        let rows = link.query(sql, &[&&plan.ledger[..], &kind, &sent.seq.cast_signed()])?;
        Ok(rows.first().is_some_and(|row| fixed(row, "chain") == Ok(sent.chain)))
    }

    /// The plan's revisions as rows. Sealing takes time, so it comes before any lock.
    pub(super) fn sealed(&self, plan: &Plan<'_>) -> Result<Vec<SealedRevision>, LedgerError> {
        let seal = |revision| SealedRevision::new(plan.ledger, revision, &self.seal);
        plan.revisions.iter().map(seal).collect()
    }
}

/// Writes a plan's rows after a locked head, and gives the new one.
pub(super) fn append(
    link: &mut Link,
    plan: &Plan<'_>,
    rows: &mut [SealedRevision],
    mut end: End,
) -> Result<End, Fault> {
    if rows.len() > LARGE_BATCH {
        link.run("SET LOCAL idle_in_transaction_session_timeout = '5min'")?;
    }
    rows.iter_mut().for_each(|row| end.push(&mut row.entry));
    if !plan.erased.is_empty() {
        let (kinds, keys) = columns(&plan.erased);
        link.query(ERASE, &[&&plan.ledger[..], &kinds, &keys])?;
    }
    rows::insert(link, rows)?;
    let sql = "UPDATE heeded_ledgers SET seq = $2, chain = $3 WHERE name = $1";
    link.query(sql, &[&&plan.ledger[..], &end.seq.cast_signed(), &&end.chain[..]]).map(|_| end)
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
