//! The hash chain. `specs/ledger.md` defines these bytes.

/// Stands where a tombstone's commitment would be.
pub(crate) const TOMBSTONE: [u8; 32] = [0; 32];

/// The part of a revision that the chain covers. It holds no content, so it outlives an erasure.
pub(crate) struct Entry<'a> {
    pub(crate) seq: u64,
    pub(crate) kind: &'a str,
    pub(crate) key: [u8; 16],
    pub(crate) revision: u64,
    pub(crate) at_ms: i64,
    pub(crate) links: &'a [u8],
    pub(crate) commitment: [u8; 32],
}

impl Entry<'_> {
    /// The chain's hash once this entry follows `previous`.
    pub(crate) fn chained_to(&self, previous: &[u8; 32]) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(previous)
            .update(&self.seq.to_le_bytes())
            .update(&self.key)
            .update(&self.revision.to_le_bytes())
            .update(&self.at_ms.to_le_bytes())
            .update(&self.commitment)
            .update(&(self.kind.len() as u64).to_le_bytes())
            .update(self.kind.as_bytes())
            .update(self.links);
        hasher.finalize().into()
    }
}

/// The hash of an empty ledger.
pub(crate) fn start(ledger_name: &[u8; 16]) -> [u8; 32] {
    blake3::derive_key("heeded ledger start v1", ledger_name)
}

/// Binds a body. Once the salt is erased, a guess at the body can no longer be checked.
pub(crate) fn commitment(salt: &[u8; 16], body: &[u8]) -> [u8; 32] {
    blake3::Hasher::new().update(salt).update(body).finalize().into()
}
