//! The sources and the embedded passages of one ledger.

use std::collections::{BTreeSet, HashMap};

use heeded_receipts::Token;
use heeded_receipts::ledger::{
    Batch, Key, Kind, Ledger, LedgerError, Scan, Version, erase_where, read, read_all, scan_all,
};
use serde::{Deserialize, Serialize};

use super::retrieval::RETRIEVAL;
use super::{Documents, Passage, Retrieval, Source};
use crate::MemoryError;

const SOURCE: Kind = Kind("docs.source");
/// It links to its source and to its document.
pub(crate) const PASSAGE: Kind = Kind("docs.passage");
/// A tombstone keyed by a document's id, or by its text. Its source can then not give it again.
const FORGOTTEN: Kind = Kind("docs.forgotten");

/// The kinds of record that a restore must not roll back: who may read which documents.
pub const CARRIED_FORWARD: &[Kind] = &[SOURCE, PASSAGE];

/// One project's documents.
#[derive(Clone, Copy)]
pub struct Library<'a>(pub &'a dyn Ledger);

/// The source's revision is filled in when it is delivered, so a new one rewrites no passage.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct StoredPassage {
    pub(crate) passage: Passage,
    /// Its title and the headings above it.
    pub(crate) headings: Vec<String>,
}

/// What registering an embedded source came to, in documents.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Synced {
    /// Those that it has now.
    pub documents: usize,
    /// Their passages.
    pub passages: usize,
    /// Those that are new or have changed.
    pub changed: usize,
    /// Those that have left it.
    pub removed: usize,
    /// What was left out, each with its place and the reason.
    pub skipped: Vec<String>,
}

impl StoredPassage {
    fn key(&self, ledger: &dyn Ledger, chunk: &str) -> Key {
        ledger.key_for(
            PASSAGE,
            format!("{}\0{}\0{chunk}", self.passage.source, self.passage.document).as_bytes(),
        )
    }

    pub(crate) fn key_of_previous(&self, ledger: &dyn Ledger) -> Option<Key> {
        let previous =
            self.passage.chunk.parse::<u32>().ok()?.checked_sub(1).filter(|it| *it > 0)?;
        Some(self.key(ledger, &previous.to_string()))
    }
}

impl Library<'_> {
    /// Every source, with the version of its registration.
    pub fn sources(self) -> Result<Vec<(Source, Version)>, LedgerError> {
        let mut sources = Vec::<(Source, _)>::new();
        scan_all(self.0, Scan::Latest(SOURCE), |record| {
            record.decode().map(|it| sources.extend(it.map(|it| (it, record.version))))
        })?;
        sources.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
        Ok(sources)
    }

    /// Registers a source with exactly these documents, in place of any with its name.
    pub fn register(
        self,
        source: &Source,
        documents: &Documents,
        batch: &mut Batch,
    ) -> Result<Synced, MemoryError> {
        let (known, seen) = read::<Source>(self.0, SOURCE, self.source_key(source.name.as_str()))?;
        let synced = self.sync(&source.name, documents, batch)?;
        // Also when only passages change, so that a search that is under way notices.
        if known.as_ref() != Some(source) || synced.changed + synced.removed > 0 {
            batch.put(seen, Vec::new(), source)?;
        }
        Ok(synced)
    }

    /// Removes a source and its passages. What it has delivered stays on record.
    pub fn remove(self, name: &Token, batch: &mut Batch) -> Result<Synced, MemoryError> {
        let (known, seen) = read::<Source>(self.0, SOURCE, self.source_key(name.as_str()))?;
        known.ok_or_else(|| MemoryError::NoSource(name.to_string()))?;
        batch.erase(seen);
        self.sync(name, &Documents::default(), batch)
    }

    fn sync(
        self,
        source: &Token,
        documents: &Documents,
        batch: &mut Batch,
    ) -> Result<Synced, MemoryError> {
        let (link, mut stored) = (self.source_key(source.as_str()), HashMap::new());
        scan_all(self.0, Scan::Linked(PASSAGE, link), |record| {
            record.decode().map(|it| {
                stored
                    .extend(it.map(|it: StoredPassage| (record.version.key, (it, record.version))))
            })
        })?;
        let mut left =
            BTreeSet::from_iter(stored.values().map(|(it, _)| it.passage.document.clone()));
        let mut synced = Synced { skipped: documents.skipped.clone(), ..Synced::default() };
        for document in &documents.documents {
            let passages = Vec::from_iter(document.passages(source));
            if self.is_forgotten(source, &document.id)?
                || self.0.get(FORGOTTEN, self.content_key(source, &passages))?.is_some()
            {
                synced.skipped.push(format!("{}: it was forgotten", document.id));
                continue;
            }
            let (links, steps) =
                (vec![link, self.document_key(source, &document.id)], batch.steps().len());
            for new in passages {
                let key = new.key(self.0, &new.passage.chunk);
                match stored.remove(&key) {
                    Some((old, _)) if old == new => {}
                    Some((_, seen)) => batch.put(seen, links.clone(), &new)?,
                    None => batch.put(
                        read::<StoredPassage>(self.0, PASSAGE, key)?.1,
                        links.clone(),
                        &new,
                    )?,
                }
                synced.passages += 1;
            }
            left.remove(&document.id);
            synced.documents += 1;
            synced.changed += usize::from(batch.steps().len() > steps);
        }
        for (_, seen) in stored.into_values() {
            batch.erase(seen);
        }
        Ok(Synced { removed: left.len(), ..synced })
    }

    /// Every passage of a document that is stored or was delivered.
    pub fn passages_of(self, source: &Token, document: &str) -> Result<Vec<Passage>, LedgerError> {
        let key = self.document_key(source, document);
        let stored = read_all(self.0, Scan::Linked(PASSAGE, key))?
            .into_iter()
            .map(|it: StoredPassage| it.passage);
        let delivered = read_all(self.0, Scan::Linked(RETRIEVAL, key))?
            .into_iter()
            .flat_map(|it: Retrieval| it.passages);
        Ok(stored
            .chain(delivered.filter(|it| (&it.source, &*it.document) == (source, document)))
            .collect())
    }

    /// Adds the erasure of a document's passages and of the retrievals that delivered any, and says
    /// how many there are of each.
    pub fn forget(
        self,
        source: &Token,
        document: &str,
        batch: &mut Batch,
    ) -> Result<[usize; 2], LedgerError> {
        let key = self.document_key(source, document);
        if !self.is_forgotten(source, document)? {
            batch.erase(Version::absent(FORGOTTEN, key));
            let passages = read_all(self.0, Scan::Linked(PASSAGE, key))?;
            if !passages.is_empty() {
                batch.erase(read::<()>(self.0, FORGOTTEN, self.content_key(source, &passages))?.1);
            }
        }
        let mut erase = |kind| erase_where(self.0, Scan::Linked(kind, key), |_, _| true, batch);
        Ok([erase(PASSAGE)?, erase(RETRIEVAL)?])
    }

    /// Whether a document has been forgotten.
    pub fn is_forgotten(self, source: &Token, document: &str) -> Result<bool, LedgerError> {
        Ok(self.0.get(FORGOTTEN, self.document_key(source, document))?.is_some())
    }

    pub(super) fn require_unforgotten(self, passage: &Passage, batch: &mut Batch) {
        batch.require(Version::absent(
            FORGOTTEN,
            self.document_key(&passage.source, &passage.document),
        ));
    }

    pub(crate) fn source_key(self, name: &str) -> Key {
        self.0.key_for(SOURCE, name.as_bytes())
    }

    /// Knows a document again under another id.
    fn content_key(self, source: &Token, passages: &[StoredPassage]) -> Key {
        let digests = BTreeSet::from_iter(passages.iter().map(|it| it.passage.sha256.to_string()));
        self.0.key_for(FORGOTTEN, format!("{source}\0\0{}", String::from_iter(digests)).as_bytes())
    }

    pub(super) fn document_key(self, source: &Token, document: &str) -> Key {
        self.0.key_for(FORGOTTEN, format!("{source}\0{document}").as_bytes())
    }
}
