//! Searching a surface's corpora, in order, until one gives a usable lesson.

mod guards;
mod record;

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use heeded_receipts::decision::{BoundaryDetail, BoundaryReason, RecallFacts, RecallStatus};
use heeded_receipts::{Json, RefDigest, Token};
use serde::{Deserialize, Serialize};

use crate::applier::{Discarded, contained};
use crate::config::{Corpus, Surface};
use crate::request::{Circumstances, Inputs, Query};
use crate::{Config, Hit, Provider, Search};
pub use guards::Guard;
pub use record::Filter;
pub(crate) use record::given;

/// A lesson that passed every check.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Lesson {
    /// The provider's name for it. A verdict cites this.
    #[serde(rename = "ref")]
    pub reference: String,
    /// Its identity, which copies under other references share.
    pub candidate_ref: String,
    /// The corpus that it came from.
    pub corpus: Token,
    /// What it says.
    pub text: String,
    /// The record's structured experience, if it has one.
    pub experience: Option<Json>,
}

/// Gives the reference, so that a verdict can cite lessons directly.
impl AsRef<str> for Lesson {
    fn as_ref(&self) -> &str {
        &self.reference
    }
}

/// Why a recall gave less than it might have. A packet does not carry this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Why {
    /// The guards that blocked the search, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub guard: Vec<Guard>,
    /// How many items each filter dropped.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub filtered: BTreeMap<Filter, u32>,
    /// How the provider failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    /// What else went wrong: with the request, the applier, admission or a seal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

/// What a recall found and how it went.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Recall {
    pub(crate) facts: RecallFacts,
    pub(crate) lessons: Vec<Lesson>,
    pub(crate) why: Why,
    /// The source of the checkpoint under which the last search was made.
    pub(crate) authority: Option<Token>,
}

/// One corpus, as one request sees it.
struct Visit<'a> {
    surface_id: &'a Token,
    surface: &'a Surface,
    corpus_id: &'a Token,
    corpus: &'a Corpus,
    asked: &'a Circumstances,
}

impl Recall {
    pub(crate) fn run(
        config: &Config,
        surface_id: &Token,
        inputs: &Inputs,
        provider: &mut dyn Provider,
    ) -> Self {
        let mut recall = Self::default();
        let fits = |surface: &Surface| (1..=surface.max_queries).contains(&inputs.queries.len());
        let Some((surface, corpora)) = config.surface(surface_id).filter(|(s, _)| fits(s)) else {
            recall.facts.boundary_reason = Some(BoundaryReason::SurfaceOrQuery);
            return recall;
        };
        let Some(queries) = inputs.queries.iter().map(Option::as_ref).collect::<Option<Vec<_>>>()
        else {
            return recall.malformed(None);
        };
        let asked = match &inputs.circumstances {
            Ok(asked) => asked,
            Err(detail) => return recall.malformed(*detail),
        };
        let limit = inputs.limit.map_or(surface.limit, |limit| limit.min(surface.limit));

        for (corpus_id, corpus) in corpora {
            let visit = Visit { surface_id, surface, corpus_id, corpus, asked };
            let offered = inputs.checkpoints.get(corpus_id);
            recall.why.guard = match guards::check(&visit, offered) {
                Ok(failed) => failed,
                Err(detail) => return recall.malformed(Some(detail)),
            };
            let status = if recall.why.guard.is_empty() {
                recall.authority =
                    offered.and_then(|it| it.checkpoint.as_ref()?.source_ref.clone());
                recall.search(&visit, &queries, limit, provider)
            } else {
                RecallStatus::GuardBlocked
            };
            recall.facts.status = Some(status);
            if status != RecallStatus::Empty {
                break;
            }
        }
        recall.facts.recalled =
            recall.lessons.iter().map(|l| RefDigest::of(&l.reference)).collect();
        recall
    }

    fn malformed(mut self, detail: Option<BoundaryDetail>) -> Self {
        self.facts.boundary_reason = Some(BoundaryReason::CorpusRequest);
        self.facts.boundary_detail = detail;
        self
    }

    fn search(
        &mut self,
        visit: &Visit<'_>,
        queries: &[&Query],
        limit: usize,
        provider: &mut dyn Provider,
    ) -> RecallStatus {
        let mut seen = HashSet::new();
        for query in queries {
            self.facts.provider_call_count += 1;
            let hits = match ask(provider, visit, query, limit) {
                Ok(hits) => hits,
                Err(cause) => {
                    // Half an answer could pass for the whole one.
                    self.lessons.clear();
                    self.why.provider = Some(cause);
                    return RecallStatus::ProviderUnavailable;
                }
            };
            for hit in hits.into_iter().filter(|hit| seen.insert(hit.reference.trim().to_owned())) {
                if let Err(filter) = self.accept(visit, hit) {
                    self.facts.filtered_count += 1;
                    *self.why.filtered.entry(filter).or_default() += 1;
                }
                if self.lessons.len() == limit {
                    return RecallStatus::Completed;
                }
            }
        }
        if self.lessons.is_empty() { RecallStatus::Empty } else { RecallStatus::Completed }
    }

    fn accept(&mut self, visit: &Visit<'_>, hit: Hit) -> Result<(), Filter> {
        let lesson = record::qualify(visit, hit)?;
        if self.lessons.iter().any(|kept| kept.candidate_ref == lesson.candidate_ref) {
            return Ok(());
        }
        let used: usize = self.lessons.iter().map(|kept| kept.text.len()).sum();
        if visit.surface.max_bytes.is_some_and(|most| used + lesson.text.len() > most) {
            return Err(Filter::Budget);
        }
        self.lessons.push(lesson);
        Ok(())
    }
}

fn ask(
    provider: &mut dyn Provider,
    visit: &Visit<'_>,
    query: &Query,
    limit: usize,
) -> Result<Vec<Hit>, String> {
    let search = Search {
        provider: &visit.corpus.provider,
        corpus: visit.corpus_id,
        location: visit.corpus.location.as_deref(),
        query: &query.text,
        observed_at: visit.asked.observed_at,
        limit,
        max_results: 3 * limit,
        timeout: Duration::from_millis(visit.corpus.timeout_ms),
    };
    match contained(Some(search.timeout), || provider.search(&search)) {
        Ok(answer) => answer.map_err(|failure| failure.to_string()),
        Err(Discarded::Panicked) => Err("the provider panicked".into()),
        Err(Discarded::Late) => Err(format!("no answer within {} ms", visit.corpus.timeout_ms)),
    }
}
