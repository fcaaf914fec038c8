//! What searches a corpus.

use std::time::Duration;

use heeded_receipts::{Failure, Token};
use jiff::Timestamp;

/// One search of one corpus.
#[derive(Clone)]
#[non_exhaustive]
pub struct Search<'a> {
    /// The provider that the configuration names for the corpus.
    pub provider: &'a Token,
    /// The corpus.
    pub corpus: &'a Token,
    /// Where the provider keeps it, if the configuration says.
    pub location: Option<&'a str>,
    /// What to look for.
    pub query: &'a str,
    /// When the caller asks. Whatever has expired by then is not wanted.
    pub observed_at: Timestamp,
    /// How many lessons will be accepted.
    pub limit: usize,
    /// How many hits are wanted. It is above the limit, since some may be filtered out.
    pub max_results: usize,
    /// An answer that takes longer is discarded.
    pub timeout: Duration,
}

/// Something that a provider found and has read back.
#[derive(Clone, PartialEq, Eq)]
pub struct Hit {
    pub(crate) reference: String,
    pub(crate) body: Body,
}

#[derive(Clone, PartialEq, Eq)]
pub(crate) enum Body {
    Text(String),
    Record(String),
    /// It lies outside the corpus, so it was not read.
    Foreign,
}

impl Hit {
    /// Plain text, which becomes a lesson of the corpus that was searched.
    pub fn text(reference: impl Into<String>, text: impl Into<String>) -> Self {
        Self { reference: reference.into(), body: Body::Text(text.into()) }
    }

    /// Something found outside the corpus. It is counted as filtered, so that a wrong location
    /// does not pass for an empty corpus.
    pub fn foreign(reference: impl Into<String>) -> Self {
        Self { reference: reference.into(), body: Body::Foreign }
    }

    /// The JSON of a `reward_memory_active_record_v0`, whose own scope and lifecycle are checked.
    pub fn record(reference: impl Into<String>, json: impl Into<String>) -> Self {
        Self { reference: reference.into(), body: Body::Record(json.into()) }
    }
}

/// Why a search failed. It stays on the private result.
pub type ProviderError = Failure;

/// Searches corpora. A closure `FnMut(&Search) -> Result<Vec<Hit>, ProviderError>` is one.
pub trait Provider {
    /// The hits, best first.
    fn search(&mut self, search: &Search<'_>) -> Result<Vec<Hit>, ProviderError>;
}

impl<F: FnMut(&Search<'_>) -> Result<Vec<Hit>, ProviderError>> Provider for F {
    fn search(&mut self, search: &Search<'_>) -> Result<Vec<Hit>, ProviderError> {
        self(search)
    }
}
