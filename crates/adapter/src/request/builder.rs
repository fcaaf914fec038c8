//! Building a well-formed request.

use heeded_receipts::decision::{ApplicationKind, Checkpoints, Header, Mode};
use heeded_receipts::{BadToken, Explain, Json, Scope, Token};
use jiff::Timestamp;

use super::{Circumstances, Freshness, Inputs, Query, Request};
use crate::{TextError, text};

/// Why a request cannot be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RequestError {
    /// The named value is not a token.
    #[error("the {0} is invalid: {1}")]
    Name(&'static str, BadToken),
    /// A query is empty or too long.
    #[error(transparent)]
    Text(#[from] TextError),
    /// [`RequestBuilder::scope`] was not called.
    #[error("the request has no scope")]
    NoScope,
}

impl Explain for RequestError {
    fn code(&self) -> &'static str {
        match self {
            Self::Name(_, error) => error.code(),
            Self::Text(error) => error.code(),
            Self::NoScope => "scope_missing",
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Name(_, error) => error.hint(),
            Self::Text(error) => error.hint(),
            Self::NoScope => "say whose memory is meant",
        }
    }
}

/// Builds a [`Request`]. By default it executes a context delivery with a `null` baseline.
#[must_use]
pub struct RequestBuilder {
    header: Header,
    query_ready: bool,
    baseline: Json,
    queries: Vec<Option<Query>>,
    scope: Option<Scope>,
    revision: Option<Token>,
    observed_at: Timestamp,
    freshness: Freshness,
    conflict_is_clear: bool,
    checkpoints: Checkpoints,
    limit: Option<usize>,
    first_error: Option<RequestError>,
}

impl RequestBuilder {
    pub(super) fn new(surface: &str, application_id: &str, observed_at: Timestamp) -> Self {
        let mut builder = Self {
            header: Header::default(),
            query_ready: true,
            baseline: Json::Null,
            queries: Vec::new(),
            scope: None,
            revision: None,
            observed_at,
            freshness: Freshness::default(),
            conflict_is_clear: true,
            checkpoints: Checkpoints::new(),
            limit: None,
            first_error: None,
        };
        builder.header.surface_id = builder.token("surface", surface);
        builder.header.application_id = builder.token("application id", application_id);
        builder.mode(Mode::Execute).kind(ApplicationKind::ContextDelivery)
    }

    /// Sets how far the decision goes.
    pub fn mode(mut self, mode: Mode) -> Self {
        self.header.mode = Some(mode);
        self
    }

    /// Sets what the applier does.
    pub fn kind(mut self, kind: ApplicationKind) -> Self {
        self.header.application_kind = Some(kind);
        self
    }

    /// Names the thing being decided about, best by a digest of it.
    pub fn artifact(mut self, reference: &str) -> Self {
        self.header.artifact_ref = self.token("artifact", reference);
        self
    }

    /// Adds a query.
    pub fn query(mut self, query: &str) -> Self {
        let text = self.noting(text::one_line("question", query).map_err(RequestError::from));
        self.queries.push(text.map(|text| Query { text, summary: None }));
        self
    }

    /// Says whether the caller has its question yet. Without one nothing is recalled.
    pub fn query_ready(self, query_ready: bool) -> Self {
        Self { query_ready, ..self }
    }

    /// Sets what the caller would do without memory.
    pub fn baseline(self, baseline: impl Into<Json>) -> Self {
        Self { baseline: baseline.into(), ..self }
    }

    /// Says whose memory is meant.
    pub fn scope(self, scope: &Scope) -> Self {
        Self { scope: Some(scope.clone()), ..self }
    }

    /// Names the revision that the caller works on.
    pub fn revision(mut self, revision: &str) -> Self {
        self.revision = self.token("revision", revision);
        self
    }

    /// Says what the caller knows about the corpus's source.
    pub fn freshness(self, freshness: Freshness) -> Self {
        Self { freshness, ..self }
    }

    /// Reports an unresolved conflict in the source, which blocks the recall.
    pub fn in_conflict(self) -> Self {
        Self { conflict_is_clear: false, ..self }
    }

    /// Offers the caller's read authority.
    pub fn checkpoints(self, checkpoints: Checkpoints) -> Self {
        Self { checkpoints, ..self }
    }

    /// Takes fewer lessons than the surface allows, and at least one.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit.max(1)), ..self }
    }

    /// The request, or the first invalid value that was given.
    pub fn build(self) -> Result<Request, RequestError> {
        if let Some(error) = self.first_error {
            return Err(error);
        }
        let circumstances = Circumstances {
            scope: self.scope.ok_or(RequestError::NoScope)?,
            revision: self.revision,
            observed_at: self.observed_at,
            freshness: self.freshness,
            conflict_is_clear: self.conflict_is_clear,
        };
        let mut inputs = Inputs {
            queries: self.queries,
            circumstances: Ok(circumstances),
            checkpoints: Default::default(),
            limit: self.limit,
        };
        inputs.offer(self.checkpoints);
        Ok(Request {
            header: self.header,
            well_formed: true,
            query_ready: self.query_ready,
            baseline: self.baseline,
            inputs: Some(inputs),
            faults: Default::default(),
        })
    }

    fn token(&mut self, what: &'static str, text: &str) -> Option<Token> {
        self.noting(Token::new(text).map_err(|error| RequestError::Name(what, error)))
    }

    fn noting<T>(&mut self, checked: Result<T, RequestError>) -> Option<T> {
        checked.map_err(|error| self.first_error.get_or_insert(error)).ok()
    }
}
