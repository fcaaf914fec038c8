//! Checking, restoring, rotating and moving a store in PostgreSQL. Each change is one transaction.

use std::path::Path;

use heeded_receipts::ledger::{Key, Kind, LedgerError};
use secrecy::ExposeSecret;

use super::link::Link;
use super::pool::Pool;
use super::schema::{self, Root};
use super::seal::Seal;
use super::whole::{self, Scratch};
use super::{Address, Database};
use crate::{Anchor, Draft, Home, Store, StoreError, StoreKey, restore};

impl Database {
    pub(crate) fn verify(
        &self,
        home: &Home,
        key: &StoreKey,
        anchor: Option<&Anchor>,
    ) -> Result<u64, StoreError> {
        self.at_one_instant(|link| {
            let records = Scratch::of(link, home, key)?.store.verify(anchor)?;
            whole::check_links(link).map(|()| records)
        })
    }

    /// Has `change` edit a copy of the store, which then takes its place under the `new` key.
    pub(crate) fn rewrite<T>(
        &self,
        home: &Home,
        [old, new]: [&StoreKey; 2],
        change: impl FnOnce(&Store) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let outcome = self.with_copy(home, old, |link, root, copy| {
            let outcome = change(copy)?;
            whole::load(link, Some(root), copy, home, new).map(|_| outcome)
        });
        outcome.inspect(|_| drop(self.gone_stale()))
    }

    /// Gives `take` the store as a file. If that succeeds and `closes`, nobody can open it here again.
    pub(crate) fn hand_over<T>(
        &self,
        home: &Home,
        key: &StoreKey,
        closes: bool,
        take: impl FnOnce(&Store) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.with_copy(home, key, |link, root, copy| {
            let outcome = take(copy)?;
            if closes {
                link.run("UPDATE heeded_store SET moved = true")?;
                schema::begin_epoch(link, root.generation)?;
            }
            Ok(outcome)
        })
    }

    fn with_copy<T>(
        &self,
        home: &Home,
        key: &StoreKey,
        work: impl FnOnce(&mut Link, &Root, &Store) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.pool.exclusively(|link, root| {
            let root = root.unwrap_or_default();
            self.require_epoch(root.epoch)?;
            let copy = Scratch::of(link, home, key)?;
            work(link, &root, &copy.store)
        })
    }

    /// Takes in a store, unless the database holds one that has anything which this one lacks.
    pub(crate) fn receive(home: &Home, address: &Address, from: &Store) -> Result<u64, StoreError> {
        let (pool, key) = (Pool::connect(address, home.patience)?, from.key());
        // Its own lock would be waited for.
        if pool.retrying(Root::read)?.is_some_and(|it| it.epoch == from.epoch()) {
            return Err(StoreError::Occupied);
        }
        pool.exclusively(|link, root| {
            if let Some(root) = &root {
                let is_same = root
                    .digest_key(&Seal::new(key))
                    .is_some_and(|it| it.expose_secret() == from.digest_key());
                if !is_same || from.verify(Some(&Anchor { heads: whole::heads(link)?.1 })).is_err()
                {
                    return Err(StoreError::Occupied);
                }
            }
            whole::load(link, root.as_ref(), from, home, key)
        })
    }

    /// Puts a staged snapshot where the store is missing or damaged. What is there is kept in `aside`.
    /// Gives how many revisions could be carried from it, if there was anything.
    pub(crate) fn rebuild(
        home: &Home,
        address: &Address,
        staged: &Store,
        aside: &Path,
        carried: &[Kind],
    ) -> Result<Option<usize>, StoreError> {
        let key = staged.key();
        Pool::connect(address, home.patience)?.exclusively(|link, root| {
            let damaged = root.as_ref().map(|_| Scratch::of(link, home, key)).transpose()?;
            if let Some(damaged) = &damaged {
                let draft = Draft::of(aside)?;
                damaged.store.copy_to(draft.path(), key)?;
                draft.publish()?;
                staged.register_backup(aside)?;
            }
            let salvaged =
                restore::mark_rebuilt(staged, damaged.as_ref().map(|it| &it.store), carried)?;
            whole::load(link, root.as_ref(), staged, home, key).map(|_| damaged.map(|_| salvaged))
        })
    }

    /// A lock that lasts as long as its connection.
    pub(crate) fn lock_work(&self, work: Key) -> Result<Box<dyn Send>, LedgerError> {
        let mut link = self.pool.new_link()?;
        let number = u128::from_le_bytes(work.0) as i64;
        match link.query("SELECT WHERE pg_try_advisory_lock($1)", &[&number])?.is_empty() {
            true => Err(LedgerError::Busy),
            false => Ok(Box::new(link)),
        }
    }
}
