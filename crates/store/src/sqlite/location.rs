//! Opening, replacing and moving the file in a home's folder.

use std::fs::{self, File};
use std::path::PathBuf;

use heeded_receipts::ledger::LedgerError;

use super::log::whole::{self, StagedLog};
use super::{FileStore, connection, schema};
use crate::backend::{Backend, Location};
use crate::error::OrLedgerError;
use crate::files::{self, Draft};
use crate::home::Sharing;
use crate::log::WholeLog;
use crate::restore::Rebuild;
use crate::witness::{Stage, Witness};
use crate::{Copied, Home, Original, Restored, Store, StoreError, StoreKey};

/// What SQLite adds to a database's name, for each of its files.
const SUFFIXES: [&str; 3] = ["", "-wal", "-shm"];

/// The store is `ledger.db`, in the home's own folder.
pub(crate) struct InFolder;

impl Location for InFolder {
    fn local_folder(&self, home: &Home) -> PathBuf {
        home.folder().to_owned()
    }

    fn open(&self, home: &Home) -> Result<Option<Store>, StoreError> {
        Ok(open_if_present(home)?.map(Store::on))
    }

    fn open_or_create(&self, home: &Home) -> Result<Store, StoreError> {
        if let Some(store) = self.open(home)? {
            return Ok(store);
        }
        let key = home.prepare(None)?;
        if connection::create(home, &home.ledger_file(), &key, schema::set_up)? {
            home.note_key(&key)?;
        }
        unlock(home, Some(home.enter(Sharing::WithOthers)?)).map(Store::on)
    }

    fn open_to_restore(&self, home: &Home) -> Result<Option<Store>, StoreError> {
        if home.witness().is_some_and(Witness::is_losing_history) {
            return Ok(None);
        }
        match self.open(home) {
            Err(StoreError::WrongKey(_)) if !home.fingerprint_file().exists() => Ok(None),
            opened => opened,
        }
    }

    fn rebuild(&self, home: &Home, rebuild: Rebuild<'_>) -> Result<Restored, StoreError> {
        let Rebuild { draft, staged, aside, carried } = rebuild;
        let live = home.ledger_file();
        let replaced = live.exists().then_some(aside.clone());
        replaced.iter().try_for_each(|file| Store::on(staged.clone()).register_backup(file))?;
        let carried =
            staged.mark_rebuilt(open_if_present(home).ok().flatten().as_ref(), carried)?;
        let key = staged.key().clone();
        make_live(staged)?;

        let witness = Witness::pending(true)?;
        home.write_witness(witness)?;
        // The damaged files are renamed and never opened: see `connection`.
        for suffix in SUFFIXES {
            let from = files::with_suffix(&live, suffix);
            let renamed = fs::rename(&from, files::with_suffix(&aside, suffix));
            files::unless_absent(renamed).map_err(StoreError::file(&from))?;
        }
        home.delete_caches()?;
        draft.replace()?;
        home.note_key(&key)?;
        home.write_witness(Witness { state: Stage::Complete, ..witness })?;
        Ok(Restored { carried, history_lost: true, replaced })
    }

    fn rotate_key(&self, home: &Home, new: &StoreKey) -> Result<Option<PathBuf>, StoreError> {
        let _alone = home.enter(Sharing::Alone)?;
        let store = unlock(home, None)?;
        let draft = Draft::replacing(&home.ledger_file())?;
        let copy = FileStore::copy_of(&store, draft.path(), new)?;
        copy.verify(None)?;
        let log = StagedLog::new(home, &copy, store.open.log.whole()?)?;
        make_live(copy)?;
        // A write-ahead log under the old key must not be left beside the new file.
        store.empty_log()?;
        let old = store.key().clone();
        drop(store);
        let retired = home.keep_both_keys(&old, new)?;
        files::remove(&home.fingerprint_file())?;
        // A kill between these two renames costs the sessions. In the other order it would also
        // leave them under the old key.
        log.install()?;
        draft.replace()?;
        home.adopt_key(new)?;
        home.note_key(new).map(|()| retired)
    }

    fn hand_over(&self, home: &Home, to: &Home, original: Original) -> Result<Copied, StoreError> {
        let _alone = home.enter(Sharing::Alone)?;
        let store = unlock(home, None)?;
        if store.is_stale() {
            return Err(StoreError::RestorePending);
        }
        let log = store.open.log.whole()?;
        if original == Original::Kept {
            return Ok(Copied { records: to.receive(&store, log)?, backup: None });
        }
        let backup = home.place_for("moved")?;
        Store::on(store.clone()).back_up(&backup)?;
        let records = to.receive(&store, log).inspect_err(|_| drop(files::remove(&backup)))?;
        home.write(&home.moved_file(), b"This home's store was moved by `heeded store copy`.\n")?;
        drop(store);
        whole::delete(home)?;
        for suffix in SUFFIXES {
            files::remove(&files::with_suffix(&home.ledger_file(), suffix))?;
        }
        files::remove(&home.fingerprint_file())?;
        home.delete_caches().map(|()| Copied { records, backup: Some(backup) })
    }

    fn receive(&self, home: &Home, from: &FileStore, log: WholeLog<'_>) -> Result<u64, StoreError> {
        if home.ledger_file().exists() {
            return Err(StoreError::Occupied);
        }
        let key = home.prepare(Some(from.key()))?;
        let draft = Draft::of(&home.ledger_file())?;
        let copy = FileStore::copy_of(from, draft.path(), &key)?;
        let records = copy.verify(Some(&from.anchor()?))?;
        schema::change_epoch(&copy.db()).or_ledger_error()?;
        StagedLog::new(home, &copy, log)?.install()?;
        make_live(copy)?;
        home.delete_caches()?;
        draft.publish()?;
        home.note_key(&key)?;
        files::remove(&home.moved_file()).map(|()| records)
    }
}

fn open_if_present(home: &Home) -> Result<Option<FileStore>, StoreError> {
    match home.has_store()? {
        true => unlock(home, Some(home.enter(Sharing::WithOthers)?)).map(Some),
        false if home.witness().is_some_and(Witness::is_pending) => Err(StoreError::RestorePending),
        false => Ok(None),
    }
}

/// Opens the file with the home's key, or with that of a rotation which was cut short.
fn unlock(home: &Home, in_use: Option<File>) -> Result<FileStore, StoreError> {
    // These are read first, so that a restore or a rotation that ends meanwhile is still noticed.
    let witness_at_opening = home.witness();
    let next_key = home.next_key();
    let connect = |key: StoreKey| {
        connection::open_ledger(&home.ledger_file(), &key, home.patience).map(|db| (db, key))
    };
    let connected = match (connect(home.key()?), next_key) {
        (Err(StoreError::WrongKey(_)), Some(next_key)) => {
            connect(next_key).and_then(|(db, key)| {
                home.adopt_key(&key)?;
                home.note_key(&key).map(|()| (db, key))
            })
        }
        (connected, _) => connected,
    };
    let (mut db, key) = match connected {
        Err(StoreError::WrongKey(_)) if home.key().is_ok_and(|key| home.recognises(&key)) => {
            let how = "the first page of the file fails its integrity check";
            return Err(LedgerError::Damaged(how.into()).into());
        }
        connected => connected?,
    };
    schema::migrate(&mut db)?;
    Ok(FileStore { witness_at_opening, ..FileStore::new(db, key, Some(home.clone()), in_use)? })
}

/// Closes a copy, with the journal that it needs to serve many processes.
fn make_live(copy: FileStore) -> Result<(), LedgerError> {
    copy.db().execute_batch("PRAGMA journal_mode = WAL").or_ledger_error()
}
