//! What a caller asks at a decision point.

mod builder;
mod json;

use std::collections::BTreeMap;

use heeded_receipts::decision::{BoundaryDetail, Checkpoint, Checkpoints, Header};
use heeded_receipts::{Explain, Identity, Json, Scope, Sha256, Token};
use jiff::Timestamp;
use serde::Serialize;

pub use builder::{RequestBuilder, RequestError};

/// One question about one artifact, with the caller's baseline and its right to read.
///
/// The builder makes only well-formed requests. One read from JSON can carry faults, each kept in
/// its place, because a fault counts only once the decision gets as far as needing that value.
#[derive(Clone)]
pub struct Request {
    pub(crate) header: Header,
    /// False when a header value was invalid or an argument unknown.
    pub(crate) well_formed: bool,
    pub(crate) query_ready: bool,
    pub(crate) baseline: Json,
    /// `None` when a required argument was absent.
    pub(crate) inputs: Option<Inputs>,
    /// Each argument that was not kept, with its digest, or `None` if it is absent.
    pub(crate) faults: BTreeMap<String, Option<Sha256>>,
}

/// What recalling needs.
#[derive(Clone, Serialize)]
pub(crate) struct Inputs {
    /// An ill-formed entry is `None`.
    pub(crate) queries: Vec<Option<Query>>,
    pub(crate) circumstances: Result<Circumstances, Option<BoundaryDetail>>,
    pub(crate) checkpoints: BTreeMap<Token, OfferedCheckpoint>,
    pub(crate) limit: Option<usize>,
}

#[derive(Clone, Serialize)]
pub(crate) struct Query {
    pub(crate) text: String,
    pub(crate) summary: Option<String>,
}

/// Who asks, when, and how current their knowledge is.
#[derive(Clone, Serialize)]
pub(crate) struct Circumstances {
    pub(crate) scope: Scope,
    pub(crate) revision: Option<Token>,
    pub(crate) observed_at: Timestamp,
    pub(crate) freshness: Freshness,
    pub(crate) conflict_is_clear: bool,
}

#[derive(Clone, Serialize)]
pub(crate) struct OfferedCheckpoint {
    /// `None` when it is ill-formed.
    pub(crate) checkpoint: Option<Checkpoint>,
    /// Ill-formed identities, which matter only to a corpus that sets them.
    pub(crate) faulty: Vec<Identity>,
}

impl Inputs {
    pub(crate) fn offer(&mut self, checkpoints: Checkpoints) {
        let offered =
            |checkpoint| OfferedCheckpoint { checkpoint: Some(checkpoint), faulty: vec![] };
        self.checkpoints = checkpoints.into_iter().map(|(id, it)| (id, offered(it))).collect();
    }
}

/// What the caller knows about the corpus's source. The default knows nothing, and passes no
/// freshness check.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Freshness {
    pub(crate) source_is_current: bool,
    pub(crate) source_revision: Option<Token>,
    pub(crate) age_seconds: Option<u64>,
}

impl Freshness {
    /// The caller has checked that the source is current.
    pub fn current() -> Self {
        Self { source_is_current: true, ..Self::default() }
    }

    /// The source is at this revision.
    pub fn at_revision(self, revision: Token) -> Self {
        Self { source_revision: Some(revision), ..self }
    }

    /// The source was observed this many seconds ago.
    pub fn aged(self, seconds: u64) -> Self {
        Self { age_seconds: Some(seconds), ..self }
    }
}

/// An observation that has not happened yet has no age.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the observation is in the future")]
pub struct FromTheFuture;

impl Explain for FromTheFuture {
    fn code(&self) -> &'static str {
        BoundaryDetail::FreshnessAgeInvalid.as_str()
    }

    fn hint(&self) -> &'static str {
        "check the clocks; a negative age is never taken for zero"
    }
}

/// How old an observation is, rounded up to whole seconds so that it never looks fresher.
pub fn age_seconds(observed_at: Timestamp, now: Timestamp) -> Result<u64, FromTheFuture> {
    let nanoseconds = u128::try_from(now.as_nanosecond() - observed_at.as_nanosecond());
    let seconds = nanoseconds.map_err(|_| FromTheFuture)?.div_ceil(1_000_000_000);
    Ok(u64::try_from(seconds).unwrap_or(u64::MAX))
}

impl Request {
    /// Starts a request at a surface. `application_id` names the question; a retry keeps it.
    pub fn builder(surface: &str, application_id: &str, observed_at: Timestamp) -> RequestBuilder {
        RequestBuilder::new(surface, application_id, observed_at)
    }

    /// Says where to look in a request that was refused as malformed.
    pub(crate) fn complaint(&self) -> Option<String> {
        let named = |is_absent| {
            let faults = self.faults.iter().filter(|(_, digest)| digest.is_none() == is_absent);
            let keys = faults.map(|(key, _)| &key[..key.floor_char_boundary(40)]).take(20);
            Some(Vec::from_iter(keys).join(", ")).filter(|keys| !keys.is_empty())
        };
        let invalid = |keys| format!("unknown, invalid or over 16 KiB, among: {keys}");
        named(true)
            .filter(|_| self.well_formed)
            .map(|keys| format!("absent: {keys}"))
            .or_else(|| named(false).map(invalid))
    }

    /// Covers the parsed request, so key order and how an instant was written do not matter.
    pub(crate) fn digest(&self) -> Sha256 {
        let Self { header, well_formed, query_ready, baseline, inputs, faults } = self;
        let parts = (header, well_formed, query_ready, baseline.digest(), inputs, faults);
        // Every map key here is a string, which is all that could make this fail.
        Sha256::of(serde_json::to_vec(&parts).unwrap_or_default())
    }
}
