//! What keeps content from the database.

use chacha20poly1305::aead::{Aead, Payload};
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use heeded_receipts::ledger::LedgerError;

use crate::StoreKey;
use crate::home::random;

pub(super) struct Seal(XChaCha20Poly1305);

impl Seal {
    pub(super) fn new(key: &StoreKey) -> Self {
        Self(XChaCha20Poly1305::new(&(*key.derive("heeded postgres seal v1")).into()))
    }

    /// The result opens only in the same `place`, so it cannot be moved to another row.
    pub(super) fn close(&self, place: &[u8], content: &[u8]) -> Result<Vec<u8>, LedgerError> {
        let nonce = random::<24>()?;
        let sealed = self.0.encrypt(&nonce.into(), Payload { msg: content, aad: place });
        let sealed =
            sealed.map_err(|_| LedgerError::Unavailable("a record is too large to seal".into()))?;
        Ok([&nonce[..], &sealed].concat())
    }

    pub(super) fn open(&self, place: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, sealed) = sealed.split_first_chunk::<24>()?;
        self.0.decrypt(&(*nonce).into(), Payload { msg: sealed, aad: place }).ok()
    }
}
