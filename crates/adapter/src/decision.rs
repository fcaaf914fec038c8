//! A decision's private result.

use std::fmt;

use heeded_receipts::decision::{Header, Observation, Packet, Reason};
use heeded_receipts::{Json, Sha256, Token};
use serde::{Deserialize, Serialize};

use crate::applier::Attempt;
use crate::recall::Recall;
use crate::{AdmissionUnavailable, Config, Lesson, Request, Verdict, Why};

/// The result of a decision. Only [`packet`](Self::packet) is safe to show or log.
///
/// It is an immutable value: assessing or replaying it gives a new one. It can leave the process
/// only [sealed](Self::seal).
#[derive(Clone)]
pub struct Decision(pub(crate) Session);

/// Identifies the configuration and the request that a decision answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fence {
    pub(crate) config: Sha256,
    pub(crate) request: Sha256,
}

impl Fence {
    pub(crate) fn new(config: &Config, request: &Request) -> Self {
        Self { config: config.digest(), request: request.digest() }
    }
}

/// Everything that is retained. Its JSON is what a seal protects, so it is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Session {
    pub(crate) fence: Fence,
    pub(crate) had_applier: bool,
    pub(crate) header: Header,
    pub(crate) queries: Vec<String>,
    pub(crate) baseline: Json,
    pub(crate) recall: Option<Recall>,
    pub(crate) delivery: Option<Attempt>,
    pub(crate) judgement: Option<Attempt>,
    pub(crate) assessing: bool,
    pub(crate) packet: Packet,
    /// Admission has not yet seen the latest facts; the packet only says so.
    pub(crate) pending: bool,
    /// Admission has not yet seen the latest verdict, so the caller has not been told of it.
    pub(crate) verdict_unreported: bool,
    /// Why the session ended before it recalled anything, or was not restored.
    pub(crate) fault: Option<String>,
}

impl Session {
    /// A session that has done nothing, and is incomplete for this reason.
    pub(crate) fn new(fence: Fence, request: &Request, had_applier: bool, reason: Reason) -> Self {
        let queries = request.inputs.iter().flat_map(|inputs| inputs.queries.iter().flatten());
        Self {
            fence,
            had_applier,
            header: request.header.clone(),
            queries: queries.map(|query| query.text.clone()).collect(),
            baseline: request.baseline.clone(),
            recall: None,
            delivery: None,
            judgement: None,
            assessing: false,
            packet: Packet::incomplete(&request.header, None, reason),
            pending: false,
            verdict_unreported: false,
            fault: None,
        }
    }

    pub(crate) fn lessons(&self) -> &[Lesson] {
        self.recall.as_ref().map_or(&[], |recall| &recall.lessons)
    }

    pub(crate) fn is_malformed(&self) -> bool {
        self.recall.as_ref().is_some_and(|recall| recall.facts.boundary_reason.is_some())
    }

    /// All that admission is told.
    pub(crate) fn observation(&self) -> Observation {
        Observation {
            header: self.header.clone(),
            recall: self.recall.as_ref().map(|recall| recall.facts.clone()),
            delivery: self.delivery.as_ref().map(Attempt::receipt),
            judgement: self.judgement.as_ref().map(Attempt::receipt),
            assessing: self.assessing,
        }
    }
}

impl Decision {
    /// The public receipt.
    pub fn packet(&self) -> &Packet {
        &self.0.packet
    }

    /// What the caller goes on with: the applier's output once admission has accepted it, and
    /// otherwise the baseline.
    pub fn output(&self) -> &Json {
        let latest = self.0.judgement.as_ref().or(self.0.delivery.as_ref());
        let accepted = latest.filter(|_| !self.0.packet.preserve_base_output);
        accepted.and_then(|attempt| attempt.verdict.as_ref()?.output()).unwrap_or(self.baseline())
    }

    /// What the caller would have done without memory.
    pub fn baseline(&self) -> &Json {
        &self.0.baseline
    }

    /// What was asked.
    pub fn queries(&self) -> &[String] {
        &self.0.queries
    }

    /// The lessons that were recalled, best first.
    pub fn lessons(&self) -> &[Lesson] {
        self.0.lessons()
    }

    /// The delivering applier's verdict, if it gave a well-formed one.
    pub fn delivery(&self) -> Option<&Verdict> {
        self.0.delivery.as_ref()?.verdict.as_ref()
    }

    /// The latest judging applier's verdict, if it gave a well-formed one.
    pub fn judgement(&self) -> Option<&Verdict> {
        self.0.judgement.as_ref()?.verdict.as_ref()
    }

    /// Why the recall gave less than it might have.
    pub fn why(&self) -> Why {
        let Session { recall, delivery, judgement, pending, fault, .. } = &self.0;
        let applier = judgement.as_ref().or(delivery.as_ref()).and_then(|it| it.fault.clone());
        let outage = pending.then(|| AdmissionUnavailable.to_string());
        let why = recall.as_ref().map(|recall| recall.why.clone()).unwrap_or_default();
        Why { fault: outage.or(applier).or_else(|| fault.clone()), ..why }
    }

    /// What the caller checked its right to read against, if a corpus was searched.
    pub fn read_authority(&self) -> Option<&Token> {
        self.0.recall.as_ref()?.authority.as_ref()
    }

    /// What a restored copy of this decision must match.
    pub fn fence(&self) -> Fence {
        self.0.fence
    }

    /// Whether admission was unavailable after the provider ran. A replay or an assessment asks it
    /// again.
    pub fn is_pending(&self) -> bool {
        self.0.pending
    }
}

impl fmt::Debug for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Decision").field("packet", self.packet()).finish_non_exhaustive()
    }
}
