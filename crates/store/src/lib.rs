//! Heeded's ledger on one encrypted SQLCipher file, or on PostgreSQL.
//!
//! A [`Store`] holds one hash-chained ledger per project and is safe for many processes. It keeps
//! opaque bodies and never knows what a record means. Beside each ledger is a [`StoreLog`], for
//! what is plentiful and short-lived.
//!
//! ```
//! use heeded_receipts::ledger::{Batch, Kind, Ledger, Version};
//! use heeded_store::{Home, Store};
//!
//! # let folder = tempfile::tempdir()?;
//! let store = Store::open_or_create(&Home::new(folder.path()))?;
//! let ledger = store.ledger("shop");
//! let (kind, key) = (Kind("note"), ledger.random_key()?);
//!
//! let mut batch = Batch::new(Default::default());
//! batch.put_bytes(Version::absent(kind, key), vec![], b"hello".to_vec());
//! ledger.commit(&batch)?;
//! assert!(ledger.commit(&batch).is_err(), "the record is no longer absent");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod backup;
mod chain;
mod copies;
mod error;
mod files;
mod home;
mod key;
mod ledger;
mod log;
mod pg;
mod plan;
mod restore;
mod sqlite;
mod store;
mod transfer;
mod verify;
mod witness;

pub use backup::{Backup, Snapshot};
pub use copies::{Copies, CopyKind, RegisteredCopy};
pub use error::StoreError;
pub use files::Draft;
pub use home::Home;
pub use key::{Rotated, StoreKey};
pub use ledger::StoreLedger;
pub use log::StoreLog;
pub use pg::RecentReads;
pub use restore::Restored;
pub use rusqlite::Connection;
pub use store::{Lock, Store};
pub use transfer::{Copied, Original};
pub use verify::Anchor;
pub use witness::Recovery;
