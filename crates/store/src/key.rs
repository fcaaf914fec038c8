//! A store's key, the files that hold it, and replacing it.

use std::io;
use std::path::{Path, PathBuf};

use heeded_receipts::ledger::LedgerError;
use secrecy::zeroize::Zeroizing;
use secrecy::{ExposeSecret, SecretBox};

use crate::files::{self, Draft};
use crate::home::random;
use crate::{Home, StoreError};

const RETIRED_PREFIX: &str = "key.retired-";

/// The 256 random bits that encrypt a store.
pub struct StoreKey(SecretBox<[u8; 32]>);

/// What a rotation came to.
#[derive(Clone, Debug, serde::Serialize)]
#[non_exhaustive]
pub struct Rotated {
    /// The new key's public name.
    pub fingerprint: String,
    /// The file that keeps the old key, for earlier backups. `None` when no key is kept in a file.
    pub retired: Option<PathBuf>,
}

impl StoreKey {
    pub(crate) fn random() -> Result<Self, LedgerError> {
        Ok(Self(SecretBox::new(Box::new(random()?))))
    }

    /// Reads 64 hex digits. `origin` names where they are from, for the error.
    pub fn parse(hex: &[u8], origin: &str) -> Result<Self, StoreError> {
        let text = heeded_receipts::text::decode(hex).map(|(text, _)| Zeroizing::new(text));
        let bytes = text.ok().and_then(|text| hex::FromHex::from_hex(text.trim()).ok());
        bytes
            .map(|bytes| Self(SecretBox::new(Box::new(bytes))))
            .ok_or_else(|| StoreError::KeyMalformed(origin.into()))
    }

    /// Reads a key file.
    pub fn read(file: &Path) -> Result<Self, StoreError> {
        match files::start_of(file, 1024).map(Zeroizing::new) {
            Ok(hex) => Self::parse(&hex, &file.display().to_string()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Err(StoreError::KeyMissing(file.to_owned()))
            }
            Err(error) => Err(StoreError::file(file)(error)),
        }
    }

    /// Writes a new key file, which only its owner can read.
    pub fn save_as(&self, file: &Path) -> Result<(), StoreError> {
        Draft::of(file)?.holding(self.hex().as_bytes())?.publish()
    }

    /// The key itself, as 64 hex digits.
    pub fn hex(&self) -> Zeroizing<String> {
        Zeroizing::new(hex::encode(self.0.expose_secret()))
    }

    /// A public name for the key.
    pub fn fingerprint(&self) -> String {
        hex::encode(&blake3::derive_key("heeded key fingerprint v1", self.0.expose_secret())[..8])
    }

    pub(crate) fn derive(&self, purpose: &str) -> Zeroizing<[u8; 32]> {
        Zeroizing::new(blake3::derive_key(purpose, self.0.expose_secret()))
    }

    /// A raw key skips the passphrase derivation, which would cost 200 ms a process.
    pub(crate) fn for_sqlcipher(&self) -> Zeroizing<String> {
        Zeroizing::new(format!("x'{}'", self.hex().as_str()))
    }
}

impl Clone for StoreKey {
    fn clone(&self) -> Self {
        Self(SecretBox::new(Box::new(*self.0.expose_secret())))
    }
}

impl Home {
    /// Encrypts the store and its log anew, under this key or a random one. No other
    /// [`Store`](crate::Store) may be open on a file.
    ///
    /// The new key is on disk before the one rename or commit that changes the store, so whenever
    /// this is cut short, either the old key or the new one opens the whole store.
    pub fn rotate_key(&self, new: Option<StoreKey>) -> Result<Rotated, StoreError> {
        let new = match new {
            None if self.has_given_key() => return Err(StoreError::NewKeyNeeded),
            given => given.map_or_else(StoreKey::random, Ok)?,
        };
        let retired = self.location().rotate_key(self, &new)?;
        Ok(Rotated { fingerprint: new.fingerprint(), retired })
    }

    /// The step of a rotation before the store changes. Gives the file that keeps the old key.
    pub(crate) fn keep_both_keys(
        &self,
        old: &StoreKey,
        new: &StoreKey,
    ) -> Result<Option<PathBuf>, StoreError> {
        let retired = self.folder().join(format!("{RETIRED_PREFIX}{}", old.fingerprint()));
        if !self.has_given_key() {
            self.write(&retired, old.hex().as_bytes())?;
            self.write(&self.next_key_file(), new.hex().as_bytes())?;
        }
        self.delete_caches().map(|()| (!self.has_given_key()).then_some(retired))
    }

    /// The last step of a rotation, which whoever next opens the store may have to take.
    pub(crate) fn adopt_key(&self, key: &StoreKey) -> Result<(), StoreError> {
        if !self.has_given_key() {
            self.write(&self.key_file(), key.hex().as_bytes())?;
            files::remove(&self.next_key_file())?;
        }
        Ok(())
    }

    /// The key of a rotation that was cut short.
    pub(crate) fn next_key(&self) -> Option<StoreKey> {
        StoreKey::read(&self.next_key_file()).ok().filter(|_| !self.has_given_key())
    }

    /// The keys that rotations have replaced.
    pub(crate) fn retired_keys(&self) -> impl Iterator<Item = StoreKey> {
        self.files_named(RETIRED_PREFIX).filter_map(|it| StoreKey::read(&it).ok())
    }

    fn next_key_file(&self) -> PathBuf {
        self.folder().join("key.next")
    }
}
