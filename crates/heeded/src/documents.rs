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

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use heeded_adapter::Program;
use heeded_authority::Credential;
use heeded_evidence::{Delivery, Event};
pub use heeded_memory::documents::{
    Access, Answer, Documents, Facts, Location, Passage, Query, Request, Retrieval, Retriever,
    Source, SourceReport, SourceStatus, Synced, read,
};
use heeded_memory::{Library, MemoryError};
use heeded_receipts::ledger::{Ledger, Version};

use crate::session::Session;
use crate::{Error, Heeded, Progress, Result, Token};

const MAX_ANSWER_BYTES: usize = 4 << 20;

/// A source, and the version of its registration.
type Registered = (Source, Version);
type Answered = std::result::Result<Answer, String>;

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
        let session = self.owners_upkeep(true)?;
        progress(Progress::Saving);
        let synced = session
            .commit(|batch| Ok(Library(&session.ledger).register(source, documents, batch)?))?;
        // This only spares the next search the wait. If it fails, that search says why.
        let _ = session.with_index(|index| {
            index.prepare(&session.ledger, Some(&source.name), usize::MAX, &mut progress)
        });
        Ok(synced)
    }

    /// Removes a source and its passages. What it has delivered stays on record.
    pub fn remove_source(&self, name: &Token) -> Result<Synced> {
        let session = self.owners_upkeep(false)?;
        let synced = session.commit(|batch| Ok(Library(&session.ledger).remove(name, batch)?))?;
        session.purge_caches(Some(name)).map(|()| synced)
    }

    /// The project's sources.
    pub fn sources(&self) -> Result<Vec<Source>> {
        Ok(Library(&self.owners_memory()?.ledger)
            .sources()?
            .into_iter()
            .map(|(it, _)| it)
            .collect())
    }

    /// Asks these sources, or all that the caller may read, and keeps what is delivered. One that
    /// fails or is late is reported, and the others are not held up beyond its timeout.
    pub fn search_documents(&self, query: &Query, only: &[Token]) -> Result<Retrieval> {
        query.check()?;
        let session = &*self.existing()?;
        let (library, (credential, mut asked)) =
            (Library(&session.ledger), self.readable(session)?);
        if let Some(unknown) =
            only.iter().find(|name| !asked.iter().any(|(it, _)| it.name == **name))
        {
            return Err(MemoryError::NoSource(unknown.to_string()).into());
        }
        asked.retain(|(it, _)| only.is_empty() || only.contains(&it.name));
        let agent = credential.as_ref().map(|it| &it.agent().name);
        let answers = self.ask(session, asked.iter().map(|(it, _)| it), query, agent);

        session.commit(|batch| {
            let (credential, current) = self.readable(session)?;
            credential.iter().for_each(|it| it.require_current(batch));
            let mut checked = Vec::new();
            for (registration, answer) in asked.iter().zip(&answers) {
                let is_current = current.contains(registration);
                is_current.then(|| batch.require(registration.1));
                let answer = if is_current {
                    answer.clone()
                } else {
                    Err("its registration changed while it was asked".into())
                };
                checked.push(library.validate(&registration.0, query, answer)?);
            }
            let retrieval = library.keep(query, agent, checked, batch)?;
            if let Some(run) = self.joins.run_of(session, agent)? {
                let (decision, memory_seq) = (retrieval.id.clone(), session.ledger.head()?.seq);
                let mut delivery =
                    Delivery { decision, memory_seq, outside: true, ..Delivery::default() };
                retrieval
                    .passages
                    .iter()
                    .for_each(|it| delivery.add(&it.id(), &it.text, run.declaration.as_ref()));
                session.runs().add(run.key, "documents", &Event::Recalled(delivery), batch)?;
            }
            Ok(retrieval)
        })
    }

    /// What a search delivered. An agent finds only its own, and in it only what it may still read.
    pub fn retrieval(&self, id: &str) -> Result<Retrieval> {
        let session = self.existing()?;
        let unknown = || {
            Error::new(
                "not_found",
                format!("there is no retrieval {id} in this project"),
                "check the id; it may have been erased",
            )
        };
        let mut retrieval = Library(&session.ledger).retrieval(id)?.ok_or_else(unknown)?;
        if let (Some(credential), readable) = self.readable(&session)? {
            retrieval
                .passages
                .retain(|it| readable.iter().any(|(source, _)| source.name == it.source));
            return Some(retrieval)
                .filter(|it| it.agent.as_ref() == Some(&credential.agent().name))
                .ok_or_else(unknown);
        }
        Ok(retrieval)
    }

    fn readable(&self, session: &Session) -> Result<(Option<Credential>, Vec<Registered>)> {
        let credential =
            self.is_agent().then(|| self.agents_memory()).transpose()?.map(|(_, it)| it);
        let mut sources = Library(&session.ledger).sources()?;
        sources.retain(|(it, _)| {
            credential.as_ref().is_none_or(|credential| credential.is_among(it.agents.as_ref()))
        });
        Ok((credential, sources))
    }

    /// The outside sources work side by side while the embedded ones are searched.
    fn ask<'a>(
        &self,
        session: &Session,
        sources: impl Iterator<Item = &'a Source>,
        query: &Query,
        agent: Option<&Token>,
    ) -> Vec<Answered> {
        let started =
            Vec::from_iter(sources.map(|it| {
                (it, (it.access != Access::Embedded).then(|| self.start(it, query, agent)))
            }));
        let answer =
            |(source, started): (&Source, Option<std::result::Result<Started, String>>)| {
                match started {
                    Some(started) => started?.wait(),
                    None => session
                        .with_index(|index| index.passages(&session.ledger, source, query))
                        .map(|it| Answer::of(&it))
                        .map_err(|it| it.to_string()),
                }
            };
        started.into_iter().map(answer).collect()
    }

    fn start(
        &self,
        source: &Source,
        query: &Query,
        agent: Option<&Token>,
    ) -> std::result::Result<Started, String> {
        let (request, (sender, answer)) = (source.request(query, agent)?, mpsc::channel());
        let deadline = Instant::now() + Duration::from_millis(source.timeout_ms.min(3_600_000));
        let (retriever, patience): (Arc<dyn Retriever>, _) = match &source.access {
            Access::Command { words, folder } => {
                let program = Program::new(words).in_folder(Some(folder));
                // A program is stopped at its deadline, and that is waited for.
                (
                    Arc::new(move |it: &Request| program.ask(it, deadline, MAX_ANSWER_BYTES)),
                    Duration::from_secs(1),
                )
            }
            _ => (
                self.retrievers
                    .get(&source.name)
                    .ok_or("this program has no retriever for it")?
                    .clone(),
                Duration::ZERO,
            ),
        };
        let ask = move || {
            sender
                .send(Some(retriever.retrieve(&request)).filter(|_| Instant::now() <= deadline))
                .is_ok()
        };
        thread::Builder::new().spawn(ask).map_err(|it| it.to_string())?;
        Ok(Started { answer, until: deadline + patience })
    }
}

struct Started {
    /// `None` is an answer that came late.
    answer: mpsc::Receiver<Option<Answered>>,
    until: Instant,
}

impl Started {
    fn wait(self) -> Answered {
        match self.answer.recv_timeout(self.until.saturating_duration_since(Instant::now())) {
            Ok(Some(answer)) => answer,
            Err(mpsc::RecvTimeoutError::Disconnected) => Err("it failed".into()),
            _ => Err("it gave no answer in time".into()),
        }
    }
}
