//! Asking a source that is not ours, and trusting none of its answer.

use std::collections::HashSet;

use heeded_receipts::{Json, Token};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Library, Location, Passage, Source, SourceReport, SourceStatus};
use crate::{MAX_LESSON_BYTES, MemoryError, secrets};

const MAX_HITS: usize = 50;

/// What passages are wanted for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Query {
    /// Any text.
    pub query: String,
    /// At most this many passages, from 1 to 50.
    #[serde(default = "default_limit")]
    pub limit: usize,
    /// Only what is known to hold there.
    pub jurisdiction: Option<String>,
    /// Only what is known to hold then.
    #[cfg_attr(feature = "schemas", schemars(with = "Option<String>"))]
    pub as_of: Option<Timestamp>,
}

fn default_limit() -> usize {
    Query::new("").limit
}

/// What a source is asked.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Request {
    /// The source, which each hit must name.
    pub source: Token,
    /// Its registered revision, which each hit must name too.
    pub revision: Token,
    /// Who asks. `None` is the owner.
    pub agent: Option<Token>,
    /// For what.
    #[serde(flatten)]
    pub query: Query,
}

/// What a source answers.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Answer {
    /// Each a [`Passage`] as JSON, best first.
    pub hits: Vec<Json>,
    /// Whether it could search only some of its documents.
    #[serde(default)]
    pub partial: bool,
}

/// An existing retriever, in the host program. It runs on a thread of its own, and an answer that
/// comes late is discarded.
pub trait Retriever: Send + Sync {
    /// The passages for a request, or why there are none.
    fn retrieve(&self, request: &Request) -> Result<Answer, String>;
}

impl<F: Fn(&Request) -> Result<Answer, String> + Send + Sync> Retriever for F {
    fn retrieve(&self, request: &Request) -> Result<Answer, String> {
        self(request)
    }
}

impl Query {
    /// Five passages, with no filter.
    pub fn new(text: &str) -> Self {
        Self { query: text.to_owned(), limit: 5, jurisdiction: None, as_of: None }
    }

    /// Refuses one that is over a limit.
    pub fn check(&self) -> Result<(), MemoryError> {
        if self.query.len() + self.jurisdiction.as_ref().map_or(0, String::len) > MAX_LESSON_BYTES {
            return Err(MemoryError::QueryTooLong);
        }
        (1..=MAX_HITS)
            .contains(&self.limit)
            .then_some(())
            .ok_or_else(|| MemoryError::Documents("the limit must be from 1 to 50".into()))
    }
}

impl Source {
    /// What to ask it, or why it must not be.
    pub fn request(&self, query: &Query, agent: Option<&Token>) -> Result<Request, String> {
        if self.location == Location::Remote && secrets::find(&query.query).is_some() {
            return Err(
                "it is remote, and the query holds something shaped like a credential".into()
            );
        }
        Ok(Request {
            source: self.name.clone(),
            revision: self.revision.clone(),
            agent: agent.cloned(),
            query: query.clone(),
        })
    }
}

impl Answer {
    /// A whole answer with these passages.
    pub fn of(passages: &[Passage]) -> Self {
        Self {
            hits: passages
                .iter()
                .filter_map(|it| serde_json::to_string(it).ok()?.parse().ok())
                .collect(),
            partial: false,
        }
    }
}

impl Library<'_> {
    /// The hits of an answer that may be shown, and an account of the rest.
    pub fn validate(
        self,
        source: &Source,
        query: &Query,
        answer: Result<Answer, String>,
    ) -> Result<(Vec<Passage>, SourceReport), MemoryError> {
        let (mut passages, mut seen, mut report) =
            (Vec::new(), HashSet::new(), SourceReport::new(source));
        let answer = match answer {
            Ok(answer) => answer,
            Err(cause) => {
                return Ok((
                    passages,
                    SourceReport {
                        status: SourceStatus::Unavailable,
                        cause: Some(cause),
                        ..report
                    },
                ));
            }
        };
        for hit in &answer.hits {
            match serde_json::from_str(&hit.to_string()).ok().filter(Passage::is_sound) {
                None => report.malformed += 1,
                Some(it) if (&it.source, &it.revision) != (&source.name, &source.revision) => {
                    report.foreign += 1
                }
                Some(it) if !seen.insert(it.id()) => report.malformed += 1,
                Some(it)
                    if !it.facts.pass(query)
                        || it.has_credential()
                        || self.is_forgotten(&it.source, &it.document)? =>
                {
                    report.withheld += 1;
                }
                Some(it) => passages.push(it),
            }
        }
        if answer.partial || report.malformed + report.foreign > 0 {
            report.status = SourceStatus::Partial;
        }
        Ok((passages, report))
    }
}
