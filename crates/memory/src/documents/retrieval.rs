//! What one search of documents delivered, kept to be inspected later.

use std::collections::BTreeSet;

use heeded_receipts::ledger::{Batch, Key, Kind, LedgerError, Scan, Version, erase_where, read};
use heeded_receipts::{Token, named_enum};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Library, Location, Passage, Query, Source};

/// It links to each of its documents and, if it has any, to its agent.
pub(super) const RETRIEVAL: Kind = Kind("docs.retrieval");

named_enum! {
    /// How far a source, or all of them, could be searched.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum SourceStatus {
        /// Wholly.
        Complete = "complete",
        /// Some passages may be missing.
        Partial = "partial",
        /// Not at all.
        Unavailable = "unavailable",
    }
}

/// What came of asking one source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct SourceReport {
    /// The source.
    pub source: Token,
    /// Its revision.
    pub revision: Token,
    /// Whether asking it leaves this machine.
    pub location: Location,
    /// How far it could be searched.
    pub status: SourceStatus,
    /// Why not at all.
    pub cause: Option<String>,
    /// Hits of another source or revision.
    pub foreign: usize,
    /// Hits that are incomplete, repeated, or do not have their digest.
    pub malformed: usize,
    /// Hits that miss the filter, hold a credential, or are of a forgotten document.
    pub withheld: usize,
}

/// One search of documents.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Retrieval {
    /// Its id.
    pub id: String,
    /// When it was made.
    #[cfg_attr(feature = "schemas", schemars(with = "String"))]
    pub at: Timestamp,
    /// For whom. `None` is the owner.
    pub agent: Option<Token>,
    /// What was asked.
    #[serde(flatten)]
    pub query: Query,
    /// How far the sources could be searched.
    pub status: SourceStatus,
    /// What was delivered.
    pub passages: Vec<Passage>,
    /// Each source that was asked.
    pub sources: Vec<SourceReport>,
}

impl SourceReport {
    pub(super) fn new(source: &Source) -> Self {
        let (status, location) = (SourceStatus::Complete, source.location);
        Self {
            source: source.name.clone(),
            revision: source.revision.clone(),
            location,
            status,
            cause: None,
            foreign: 0,
            malformed: 0,
            withheld: 0,
        }
    }
}

impl Library<'_> {
    /// Makes one retrieval of the sources' answers, and adds the write that keeps it. Their scores
    /// cannot be compared, so they take turns.
    pub fn keep(
        self,
        query: &Query,
        agent: Option<&Token>,
        answers: Vec<(Vec<Passage>, SourceReport)>,
        batch: &mut Batch,
    ) -> Result<Retrieval, LedgerError> {
        let turns = (0..query.limit)
            .flat_map(|rank| answers.iter().filter_map(move |(passages, _)| passages.get(rank)));
        let passages = Vec::from_iter(turns.take(query.limit).cloned());
        let sources = Vec::from_iter(answers.into_iter().map(|(_, report)| report));
        let all = |status| sources.iter().all(|it| it.status == status);
        let status = [SourceStatus::Complete, SourceStatus::Unavailable]
            .into_iter()
            .find(|it| all(*it))
            .unwrap_or(SourceStatus::Partial);

        let mut links = BTreeSet::new();
        for passage in &passages {
            self.require_unforgotten(passage, batch);
            links.insert(self.document_key(&passage.source, &passage.document));
            links.extend(agent.map(|it| self.reader_key(it)));
        }
        let id = format!("r-{}", self.0.random_key()?.abbreviated(12));
        let retrieval = Retrieval {
            id,
            at: batch.at(),
            agent: agent.cloned(),
            query: query.clone(),
            status,
            passages,
            sources,
        };
        batch.put(
            Version::absent(RETRIEVAL, self.retrieval_key(&retrieval.id)),
            Vec::from_iter(links),
            &retrieval,
        )?;
        Ok(retrieval)
    }

    /// A retrieval, unless it has been erased.
    pub fn retrieval(self, id: &str) -> Result<Option<Retrieval>, LedgerError> {
        Ok(read(self.0, RETRIEVAL, self.retrieval_key(id))?.0)
    }

    /// Whether a passage that was delivered to this agent is on record.
    pub fn has_been_read_by(self, agent: &Token) -> Result<bool, LedgerError> {
        Ok(!self.0.scan(Scan::Linked(RETRIEVAL, self.reader_key(agent)), 0, 1)?.is_empty())
    }

    /// Adds the erasure of one retrieval, and says whether it was still there.
    pub fn erase_retrieval(self, id: &str, batch: &mut Batch) -> Result<bool, LedgerError> {
        let kept = self.0.get(RETRIEVAL, self.retrieval_key(id))?.filter(|it| it.body.is_some());
        Ok(kept.map(|it| batch.erase(it.version)).is_some())
    }

    /// Adds the erasure of every retrieval that was made before this time.
    pub fn erase_retrievals_before(
        self,
        time: Timestamp,
        batch: &mut Batch,
    ) -> Result<usize, LedgerError> {
        erase_where(self.0, Scan::Latest(RETRIEVAL), |at, _| at < time, batch)
    }

    fn retrieval_key(self, id: &str) -> Key {
        self.0.key_for(RETRIEVAL, id.as_bytes())
    }

    fn reader_key(self, agent: &Token) -> Key {
        self.0.key_for(Kind("docs.reader"), agent.as_str().as_bytes())
    }
}
