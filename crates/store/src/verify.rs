//! Checking that every ledger is what was committed, and has not been rolled back.

use std::collections::HashMap;

use heeded_receipts::ledger::LedgerError;
use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};

use crate::chain::{self, Entry};
use crate::error::OrLedgerError;
use crate::{Store, StoreError};

/// Rows are appended in commit order, so `id` order is sequence order. The tenth column says
/// whether a tombstone accounts for a missing body.
const REVISIONS: &str = "
    SELECT kind, key, revision, at_ms, links, commitment, chain, salt, body,
        body IS NULL AND EXISTS (
            SELECT 1 FROM records t
            WHERE t.ledger = r.ledger AND t.kind = r.kind AND t.key = r.key
              AND t.revision >= r.revision AND t.commitment = zeroblob(32)),
        seq, ledger
    FROM records r NOT INDEXED ORDER BY id";

/// Where every ledger stood at one instant. It holds no content, and no project's name.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    pub(crate) heads: Vec<Head>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Head {
    #[serde(with = "hex")]
    pub(crate) ledger: [u8; 16],
    pub(crate) seq: u64,
    #[serde(with = "hex")]
    pub(crate) chain: [u8; 32],
}

impl Anchor {
    /// Whether it names no ledger, and so shows nothing.
    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }
}

impl Store {
    /// Where every ledger stands now.
    pub fn anchor(&self) -> Result<Anchor, LedgerError> {
        Ok(Anchor {
            heads: match self.postgres() {
                Some(database) => database.heads()?,
                None => heads(&*self.db()?)?.into_iter().map(|(_, head)| head).collect(),
            },
        })
    }

    /// Checks every chain and every page and, with an anchor, that each ledger still passes through
    /// it. Gives the number of revisions.
    pub fn verify(&self, anchor: Option<&Anchor>) -> Result<u64, StoreError> {
        if let Some((database, home)) = self.postgres().zip(self.home()) {
            return database.verify(home, self.key(), anchor);
        }
        let mut db = self.db()?;
        // One transaction gives one snapshot while others write.
        let db = db.transaction().or_ledger_error()?;
        let mut unmet =
            HashMap::from_iter(anchor.iter().flat_map(|it| &it.heads).map(|it| (it.ledger, it)));
        let records = walk(&db, &mut unmet)?;
        let fault = |pragma| {
            db.prepare(pragma)?.query_map([], |row| row.get::<_, String>(0))?.next().transpose()
        };
        if fault("PRAGMA integrity_check(1)").or_ledger_error()?.as_deref() != Some("ok") {
            return Err(
                LedgerError::Damaged("every record is intact, and an index is not".into()).into()
            );
        }
        match unmet.into_values().min_by_key(|it| it.ledger) {
            Some(head) => Err(StoreError::RolledBack { ledger: name(head), seq: head.seq }),
            None => Ok(records),
        }
    }
}

fn heads(db: &Connection) -> Result<Vec<(i64, Head)>, LedgerError> {
    let head = |row: &Row<'_>| {
        let (id, ledger, seq, chain) = row.try_into()?;
        Ok((id, Head { ledger, seq, chain }))
    };
    let read = || {
        db.prepare("SELECT id, name, seq, chain FROM ledgers WHERE seq > 0")?
            .query_map([], head)?
            .collect::<Result<_, _>>()
    };
    read().or_ledger_error()
}

/// Takes each head that it passes out of `unmet`.
fn walk(db: &Connection, unmet: &mut HashMap<[u8; 16], &Head>) -> Result<u64, LedgerError> {
    let heads = heads(db)?;
    let start = |(id, head): &(i64, Head)| {
        (*id, Head { seq: 0, chain: chain::start(&head.ledger), ..*head })
    };
    let mut reached: HashMap<_, _> = heads.iter().map(start).collect();
    let mut statement = db.prepare(REVISIONS).or_ledger_error()?;
    let (mut rows, mut last) = (statement.query([]).or_ledger_error()?, None::<Head>);
    loop {
        let unreadable = |error| match (error, &last) {
            (LedgerError::Damaged(_), Some(last)) => LedgerError::Damaged(format!(
                "the record written after record {} of ledger {} cannot be read",
                last.seq,
                name(last)
            )),
            (LedgerError::Damaged(_), None) => {
                LedgerError::Damaged("its first record cannot be read".into())
            }
            (other, _) => other,
        };
        let Some(row) = rows.next().or_ledger_error().map_err(unreadable)? else { break };
        let at = reached.get_mut(&row.get(11).or_ledger_error()?);
        let at = at.ok_or_else(|| LedgerError::Damaged("a record belongs to no ledger".into()))?;
        at.seq += 1;
        at.chain = next_hash(row, at).ok().flatten().ok_or_else(|| {
            let kind: String = row.get(0).unwrap_or_default();
            LedgerError::Damaged(format!(
                "record {} ({kind:.32}) of ledger {} does not match the chain",
                at.seq,
                name(at)
            ))
        })?;
        if unmet.get(&at.ledger) == Some(&&*at) {
            unmet.remove(&at.ledger);
        }
        last = Some(at.clone());
    }
    match heads.iter().find_map(|(id, head)| reached.get(id).filter(|it| *it != head)) {
        Some(at) => Err(LedgerError::Damaged(format!(
            "the records after {} of ledger {} are missing",
            at.seq,
            name(at)
        ))),
        None => Ok(heads.iter().map(|(_, head)| head.seq).sum()),
    }
}

/// The chain's hash after this row, if the row is intact. `at` has its number and the hash before it.
fn next_hash(row: &Row<'_>, at: &Head) -> rusqlite::Result<Option<[u8; 32]>> {
    let entry = Entry {
        seq: row.get(10)?,
        kind: row.get_ref(0)?.as_str()?,
        key: row.get(1)?,
        revision: row.get(2)?,
        at_ms: row.get(3)?,
        links: row.get_ref(4)?.as_blob()?,
        commitment: row.get(5)?,
    };
    let salt: Option<[u8; 16]> = row.get(7)?;
    let body_is_intact = match salt.zip(row.get_ref(8)?.as_blob_or_null()?) {
        Some((salt, body)) => chain::commitment(&salt, body) == entry.commitment,
        None => row.get(9)?,
    };
    let hash = entry.chained_to(&at.chain);
    Ok((body_is_intact && entry.seq == at.seq && hash == row.get::<_, [u8; 32]>(6)?)
        .then_some(hash))
}

fn name(head: &Head) -> String {
    hex::encode(&head.ledger[..4])
}
