//! Cited passages from the owner's document sources.
//!
//! ```
//! use heeded::documents::{Access, Facts, Location, Query, Source, read};
//! use heeded::{Heeded, Home, Project};
//!
//! # let folder = tempfile::tempdir()?;
//! # let handbook = folder.path().join("handbook.md");
//! # std::fs::write(&handbook, "# Refunds\n\nWithin 30 days.\n")?;
//! let heeded = Heeded::new(Home::new(folder.path()), Project::named("shop"));
//! let source = Source::new("handbook".parse()?, "2026".parse()?, Location::Local, Access::Embedded);
//! heeded.add_source(&source, &read(&[handbook], &Facts::default())?, |_| {})?;
//!
//! let found = heeded.search_documents(&Query::new("refund"), &[])?;
//! assert_eq!(found.passages[0].locator, "handbook.md:1-3");
//! assert_eq!(heeded.retrieval(&found.id)?, found);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod search;

use std::sync::Arc;

use heeded_memory::Library;
pub use heeded_memory::documents::{
    Access, Answer, Documents, Facts, Location, Passage, Query, Request, Retrieval, Retriever,
    Source, SourceReport, SourceStatus, Synced, read,
};

use crate::{Heeded, Progress, Result, Token};

impl Heeded {
    /// Supplies the retriever of a source that is registered as [`Access::Hosted`].
    pub fn with_retriever(mut self, source: Token, retriever: impl Retriever + 'static) -> Self {
        self.retrievers.insert(source, Arc::new(retriever));
        self
    }

    /// Registers a source, in place of any with its name. An embedded one has just these documents.
    pub fn add_source(
        &self,
        source: &Source,
        documents: &Documents,
        mut progress: impl FnMut(Progress),
    ) -> Result<Synced> {
        let project = self.owners_upkeep(true)?;
        progress(Progress::Saving);
        let synced = project
            .commit(|batch| Ok(Library(&project.ledger).register(source, documents, batch)?))?;
        // This only spares the next search the wait. If it fails, that search says why.
        let _ = project.with_index(|index| {
            index.prepare(&project.ledger, Some(&source.name), usize::MAX, &mut progress)
        });
        Ok(synced)
    }

    /// Removes a source and its passages. What it has delivered stays on record.
    pub fn remove_source(&self, name: &Token) -> Result<Synced> {
        let project = self.owners_upkeep(false)?;
        let synced = project.commit(|batch| Ok(Library(&project.ledger).remove(name, batch)?))?;
        project.purge_caches(Some(name)).map(|()| synced)
    }

    /// The project's sources.
    pub fn sources(&self) -> Result<Vec<Source>> {
        Ok(Library(&self.owners_memory()?.ledger)
            .sources()?
            .into_iter()
            .map(|(source, _)| source)
            .collect())
    }

    /// Asks these sources, or all that the caller may read, and keeps what is delivered. One that
    /// fails or is late is reported, and the others are not held up beyond its timeout.
    pub fn search_documents(&self, query: &Query, only: &[Token]) -> Result<Retrieval> {
        self.access()?.search_documents(query, only)
    }

    /// What a search delivered. An agent finds only its own, and in it only what it may still read.
    pub fn retrieval(&self, id: &str) -> Result<Retrieval> {
        self.access()?.retrieval(id)
    }
}
