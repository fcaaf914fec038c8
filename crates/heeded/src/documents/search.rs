//! Asking the sources that a caller may read, and keeping what they deliver.

use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use heeded_adapter::Program;
use heeded_evidence::{Delivery, Event};
use heeded_memory::{Library, MemoryError};
use heeded_receipts::ledger::{Ledger, Version};

use super::{Access as Reached, Answer, Query, Request, Retrieval, Retriever, Source};
use crate::access::Access;
use crate::{Error, Result, Token};

const MAX_ANSWER_BYTES: usize = 4 << 20;

/// A source, and the version of its registration.
type Registered = (Source, Version);
type Answered = std::result::Result<Answer, String>;

impl Access<'_> {
    pub(crate) fn search_documents(&self, query: &Query, only: &[Token]) -> Result<Retrieval> {
        query.check()?;
        let project = &self.project;
        let library = Library(&project.ledger);
        let mut asked = self.readable_sources()?;
        let is_unknown = |name: &&Token| !asked.iter().any(|(source, _)| source.name == **name);
        if let Some(unknown) = only.iter().find(is_unknown) {
            return Err(MemoryError::NoSource(unknown.to_string()).into());
        }
        asked.retain(|(source, _)| only.is_empty() || only.contains(&source.name));
        let answers = self.ask(asked.iter().map(|(source, _)| source), query);

        self.commit(|caller, batch| {
            if let Some(credential) = caller.credential() {
                credential.require_current(batch);
            }
            let current = caller.readable_sources()?;
            let mut checked = Vec::new();
            for (registration @ (source, version), answer) in asked.iter().zip(&answers) {
                let answer = if current.contains(registration) {
                    batch.require(*version);
                    answer.clone()
                } else {
                    Err("its registration changed while it was asked".into())
                };
                checked.push(library.validate(source, query, answer)?);
            }
            let retrieval = library.keep(query, caller.agent_name(), checked, batch)?;
            if let Some(run) = caller.joined()? {
                let mut delivery = Delivery {
                    decision: retrieval.id.clone(),
                    memory_seq: project.ledger.head()?.seq,
                    outside: true,
                    ..Delivery::default()
                };
                for passage in &retrieval.passages {
                    delivery.add(&passage.id(), &passage.text, run.declaration.as_ref());
                }
                project.runs().add(run.key, "documents", &Event::Recalled(delivery), batch)?;
            }
            Ok(retrieval)
        })
    }

    pub(crate) fn retrieval(&self, id: &str) -> Result<Retrieval> {
        let unknown = || {
            Error::new(
                "not_found",
                format!("there is no retrieval {id} in this project"),
                "check the id; it may have been erased",
            )
        };
        let mut retrieval = Library(&self.project.ledger).retrieval(id)?.ok_or_else(unknown)?;
        let Some(agent) = self.agent_name() else { return Ok(retrieval) };
        if retrieval.agent.as_ref() != Some(agent) {
            return Err(unknown());
        }
        let readable = self.readable_sources()?;
        let is_readable = |name: &Token| readable.iter().any(|(source, _)| source.name == *name);
        retrieval.passages.retain(|passage| is_readable(&passage.source));
        Ok(retrieval)
    }

    fn readable_sources(&self) -> Result<Vec<Registered>> {
        let mut sources = Library(&self.project.ledger).sources()?;
        if let Some(credential) = self.credential() {
            sources.retain(|(source, _)| credential.is_among(source.agents.as_ref()));
        }
        Ok(sources)
    }

    /// The outside sources work side by side while the embedded ones are searched.
    fn ask<'a>(&self, sources: impl Iterator<Item = &'a Source>, query: &Query) -> Vec<Answered> {
        let project = &self.project;
        let started = Vec::from_iter(sources.map(|source| {
            (source, (source.access != Reached::Embedded).then(|| self.start(source, query)))
        }));
        let answer =
            |(source, started): (&Source, Option<std::result::Result<Started, String>>)| {
                match started {
                    Some(started) => started?.wait(),
                    None => project
                        .with_index(|index| index.passages(&project.ledger, source, query))
                        .map(|passages| Answer::of(&passages))
                        .map_err(|error| error.to_string()),
                }
            };
        started.into_iter().map(answer).collect()
    }

    fn start(&self, source: &Source, query: &Query) -> std::result::Result<Started, String> {
        let (request, (sender, answer)) =
            (source.request(query, self.agent_name())?, mpsc::channel());
        let deadline = Instant::now() + Duration::from_millis(source.timeout_ms.min(3_600_000));
        let (retriever, patience): (Arc<dyn Retriever>, _) = match &source.access {
            Reached::Command { words, folder } => {
                let program = Program::new(words).in_folder(Some(folder));
                // A program is stopped at its deadline, and that is waited for.
                (
                    Arc::new(move |request: &Request| {
                        program.ask(request, deadline, MAX_ANSWER_BYTES)
                    }),
                    Duration::from_secs(1),
                )
            }
            _ => (
                self.service
                    .retrievers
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
        thread::Builder::new().spawn(ask).map_err(|cause| cause.to_string())?;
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
