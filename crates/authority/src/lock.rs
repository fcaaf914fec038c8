//! A passphrase on the owner's actions. It prevents accidents: a program that can read the store's
//! key can remove it.

use argon2::{Algorithm, Argon2, Params};
use heeded_receipts::ledger::{Batch, Kind, Ledger, LedgerError, Version, read};
use serde::{Deserialize, Serialize};

use crate::AuthorityError;

pub(crate) const LOCK: Kind = Kind("owner.lock");

/// The lock in the owner's ledger. It covers every project.
#[derive(Clone, Copy)]
pub struct OwnerLock<'a>(pub &'a dyn Ledger);

#[derive(Serialize, Deserialize)]
struct Hashed {
    salt: [u8; 16],
    hash: [u8; 32],
}

impl OwnerLock<'_> {
    /// Passes if there is no lock, or this is its passphrase.
    pub fn check(self, passphrase: Option<&str>) -> Result<(), AuthorityError> {
        match (self.read()?.0, passphrase) {
            (None, _) => Ok(()),
            (Some(_), None) => Err(AuthorityError::Locked),
            (Some(lock), Some(given)) if hash(given, &lock.salt)? == lock.hash => Ok(()),
            (Some(_), Some(_)) => Err(AuthorityError::WrongPassphrase),
        }
    }

    /// Sets the passphrase or, with `None`, removes the lock.
    pub fn set(self, passphrase: Option<&str>, batch: &mut Batch) -> Result<(), AuthorityError> {
        let (_, seen) = self.read()?;
        // The old hash goes, so that nobody can guess at an old passphrase.
        let erased = batch.erase(seen);
        let Some(passphrase) = passphrase else { return Ok(()) };
        if passphrase.chars().count() < 8 {
            return Err(AuthorityError::WeakPassphrase);
        }
        let salt = self.0.random_key()?.0;
        Ok(batch.put(erased, Vec::new(), &Hashed { salt, hash: hash(passphrase, &salt)? })?)
    }

    fn read(self) -> Result<(Option<Hashed>, Version), LedgerError> {
        read(self.0, LOCK, self.0.key_for(LOCK, b""))
    }
}

/// The costs are spelled out, since stored hashes must outlive the library's defaults.
fn hash(passphrase: &str, salt: &[u8]) -> Result<[u8; 32], LedgerError> {
    let mut hash = [0; 32];
    Params::new(19 * 1024, 2, 1, None)
        .map(|costs| Argon2::new(Algorithm::Argon2id, argon2::Version::V0x13, costs))
        .and_then(|argon| argon.hash_password_into(passphrase.as_bytes(), salt, &mut hash))
        .map_err(|error| LedgerError::Unavailable(error.to_string()))?;
    Ok(hash)
}
