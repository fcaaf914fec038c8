//! A new place for a store, on either backend.

use std::fs;

use ::postgres::{Client, NoTls};
use heeded_store::{Home, Store};
use tempfile::TempDir;

use crate::{put, version};

pub(crate) struct Place {
    pub(crate) folder: TempDir,
    pub(crate) url: Option<String>,
}

impl Place {
    pub(crate) fn file() -> Self {
        Self { folder: TempDir::new().unwrap(), url: None }
    }

    /// An empty database.
    pub(crate) fn postgres() -> Self {
        let cluster = std::env::var("HEEDED_TEST_POSTGRES").expect("run `cargo xtask postgres`");
        let name = format!("t{}", getrandom::u64().unwrap());
        Client::connect(&cluster, NoTls)
            .unwrap()
            .batch_execute(&format!("CREATE DATABASE {name}"))
            .unwrap();
        Self { url: Some(format!("{cluster}/{name}")), ..Self::file() }
    }

    pub(crate) fn home(&self) -> Home {
        self.url
            .iter()
            .fold(Home::new(self.folder.path()), |home, url| home.with_postgres(url).unwrap())
    }

    pub(crate) fn open(&self) -> Store {
        Store::open_or_create(&self.home()).unwrap()
    }

    /// With a closed store, whose project `p` has three notes.
    pub(crate) fn with_notes(self) -> Self {
        let ledger = self.open().ledger("p");
        (1..=3).for_each(|key| put(&ledger, version(key, 0), &[], "text").unwrap());
        self
    }

    pub(crate) fn key(&self) -> String {
        fs::read_to_string(self.folder.path().join("key")).unwrap()
    }

    /// Changes the store behind its back, with the statements for its backend.
    pub(crate) fn tamper(&self, in_file: &str, in_postgres: &str) {
        match &self.url {
            Some(url) => Client::connect(url, NoTls).unwrap().batch_execute(in_postgres).unwrap(),
            None => {
                let db = rusqlite::Connection::open(self.folder.path().join("ledger.db")).unwrap();
                db.execute_batch(&format!("PRAGMA key = \"x'{}'\"; {in_file}", self.key()))
                    .unwrap();
            }
        }
    }
}
