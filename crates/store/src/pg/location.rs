//! Opening, replacing and moving a store in PostgreSQL. Each change is one transaction.

use std::path::PathBuf;

use secrecy::ExposeSecret;

use super::pool::Pool;
use super::schema::{self, Root};
use super::seal::Seal;
use super::whole::{self, Scratch};
use super::{Address, Database, log};
use crate::backend::{Backend, Location};
use crate::home::random;
use crate::log::WholeLog;
use crate::restore::Rebuild;
use crate::sqlite::FileStore;
use crate::{Anchor, Copied, Draft, Home, Original, Restored, Store, StoreError, StoreKey};

impl Location for Address {
    fn local_folder(&self, home: &Home) -> PathBuf {
        home.folder().join(format!("postgres-{}", self.digest()))
    }

    fn open(&self, home: &Home) -> Result<Option<Store>, StoreError> {
        Ok(Database::open(home, self)?.map(Store::on))
    }

    fn open_or_create(&self, home: &Home) -> Result<Store, StoreError> {
        open_or_create(home, self).map(Store::on)
    }

    fn rebuild(&self, home: &Home, rebuild: Rebuild<'_>) -> Result<Restored, StoreError> {
        let Rebuild { staged, aside, carried, .. } = &rebuild;
        let key = staged.key();
        Pool::connect(self, home.patience)?.exclusively(|link, root| {
            let scratch = root.as_ref().map(|_| Scratch::of(link, home, key)).transpose()?;
            let damaged = scratch.as_ref().map(|scratch| &scratch.store);
            if let Some(damaged) = damaged {
                let draft = Draft::of(aside)?;
                damaged.copy_to(draft.path(), key)?;
                draft.publish()?;
                Store::on(staged.clone()).register_backup(aside)?;
            }
            let carried = staged.mark_rebuilt(damaged, carried)?;
            whole::load(link, root.as_ref(), staged, home, key)?;
            Ok(Restored { carried, history_lost: true, replaced: damaged.map(|_| aside.clone()) })
        })
    }

    fn rotate_key(&self, home: &Home, new: &StoreKey) -> Result<Option<PathBuf>, StoreError> {
        if !home.has_given_key() && home.ledger_file().exists() {
            return Err(StoreError::KeyShared(home.ledger_file()));
        }
        let database = open_or_create(home, self)?;
        let retired = database.rewrite(new, |link, copy| {
            log::whole::reseal(link, copy.key(), new)?;
            home.keep_both_keys(copy.key(), new)
        })?;
        home.adopt_key(new).map(|()| retired)
    }

    fn hand_over(&self, home: &Home, to: &Home, original: Original) -> Result<Copied, StoreError> {
        let records = open_or_create(home, self)?.with_copy(|link, root, copy| {
            let records = to.receive(copy, log::whole::read(link, copy.key())?)?;
            if original == Original::Closed {
                log::empty(link)?;
                link.run("UPDATE heeded_store SET moved = true")?;
                schema::begin_epoch(link, root.generation)?;
            }
            Ok(records)
        })?;
        if original == Original::Closed {
            home.delete_caches()?;
        }
        Ok(Copied { records, backup: None })
    }

    /// A store that is there already is replaced only if it has nothing that the new one lacks.
    fn receive(&self, home: &Home, from: &FileStore, log: WholeLog<'_>) -> Result<u64, StoreError> {
        let pool = Pool::connect(self, home.patience)?;
        // A store that is copied onto itself would wait for its own lock.
        if pool.retrying(Root::read)?.is_some_and(|root| root.epoch == from.epoch) {
            return Err(StoreError::Occupied);
        }
        pool.exclusively(|link, root| {
            if let Some(root) = &root {
                let is_same = root
                    .digest_key(&Seal::new(from.key()))
                    .is_some_and(|key| key.expose_secret() == from.keys().digest.expose_secret());
                if !is_same || from.verify(Some(&Anchor { heads: whole::heads(link)?.1 })).is_err()
                {
                    return Err(StoreError::Occupied);
                }
            }
            log::whole::load(link, log, from.key())?;
            whole::load(link, root.as_ref(), from, home, from.key())
        })
    }
}

fn open_or_create(home: &Home, address: &Address) -> Result<Database, StoreError> {
    if let Some(database) = Database::open(home, address)? {
        return Ok(database);
    }
    let seal = Seal::new(&home.prepare(None)?);
    Pool::connect(address, home.patience)?.exclusively(|link, root| match root {
        // Another process has just made it.
        Some(_) => Ok(()),
        None => {
            // The log of an earlier store would never be read, and never expire.
            log::drop_tables(link)?;
            Ok(schema::start_afresh(link, None, &seal, &random()?)?)
        }
    })?;
    open_or_create(home, address)
}
