//! A run's declaration and events, and what can be read straight off them.

use std::collections::{HashMap, HashSet};

use heeded_receipts::ledger::Key;
use heeded_receipts::{Sha256, Token};
use jiff::Timestamp;

use crate::{
    Called, Declaration, Delivery, Event, Finding, Link, Opinion, Readback, Report, RunKey,
};

/// All that is recorded of a run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Chain {
    /// The run.
    pub key: RunKey,
    /// What it requires. `None` for a session in which no run was declared.
    pub declaration: Option<Declaration>,
    /// What happened, in order.
    pub links: Vec<Link>,
}

/// What two readbacks can disagree about: an operation or, with `None`, the end state.
pub(crate) type Subject<'a> = Option<(&'a str, Sha256)>;

impl Chain {
    /// The chain of a run that was recorded elsewhere, and is in no ledger.
    pub(crate) fn recorded(declaration: &Declaration, report: &Report) -> Self {
        let link = |(seq, event): (u64, Event)| Link {
            seq,
            at: Timestamp::UNIX_EPOCH,
            by: String::new(),
            tier: event.tier(),
            event,
        };
        let links = (1..).zip([Event::Reported(report.clone()), Event::Ended]).map(link).collect();
        Self { key: RunKey(Key([0; 16])), declaration: Some(declaration.clone()), links }
    }

    /// Whether the run is over.
    pub fn has_ended(&self) -> bool {
        self.links.iter().any(|link| link.event == Event::Ended)
    }

    /// Whether a dispute, or a contradiction between readbacks, awaits a person.
    pub fn is_disputed(&self) -> bool {
        let resolved_at = self.resolution().map_or(0, |(seq, _)| seq);
        let raised = self.links.iter().filter(|link| matches!(link.event, Event::Disputed { .. }));
        raised
            .map(|link| link.seq)
            .chain(self.contradictions().into_values())
            .any(|seq| seq > resolved_at)
    }

    /// Whether a call took effect, and who says so, if its terminal readbacks all agree.
    pub fn terminal_readback(&self, call: &str) -> Option<(bool, Token)> {
        let mut said = self.readbacks().flat_map(|(_, readback)| {
            let readings = readback.operations.iter().filter(|it| it.operation == call);
            readings.filter_map(|it| Some((it.happened?, readback.verifier.clone())))
        });
        said.next().filter(|(first, _)| said.all(|(other, _)| other == *first))
    }

    /// The success or failure that this registration's readbacks show by themselves, unless the rest
    /// of the evidence says otherwise.
    pub fn success_shown_by(&self, registration: Sha256, generation: u64) -> Option<bool> {
        let is_other =
            |it: &Readback| (it.registration_sha256, it.generation) != (registration, generation);
        let mut alone = self.clone();
        alone.links.retain(|link| !matches!(&link.event, Event::ReadBack(it) if is_other(it)));
        alone
            .outcome()
            .verified_success()
            .filter(|&it| self.outcome().verified_success() == Some(it))
    }

    /// Only one call, with what became of it, and the last recall before it.
    pub fn around(mut self, id: &str) -> Self {
        let called =
            self.each(|it| matches!(it, Event::Called(call) if call.id == id).then_some(())).next();
        let recall = self.deliveries().rfind(|(seq, _)| called.is_some_and(|(at, ())| *seq < at));
        let decision = recall.map(|(_, it)| it.decision.clone());
        self.links.retain(|link| match &link.event {
            Event::Recalled(Delivery { decision: it, .. })
            | Event::Assessed { decision: it, .. } => Some(it) == decision.as_ref(),
            Event::Called(Called { id: call, .. })
            | Event::Settled { call, .. }
            | Event::Witnessed { call, .. } => call == id,
            Event::ReadBack(readback) => readback.operations.iter().any(|it| it.operation == id),
            _ => false,
        });
        self
    }

    /// Each readback, with its place in the ledger.
    pub fn readbacks(&self) -> impl DoubleEndedIterator<Item = (u64, &Readback)> {
        self.each(|event| if let Event::ReadBack(it) = event { Some(it) } else { None })
    }

    /// Each recall, with its place in the ledger.
    pub fn deliveries(&self) -> impl DoubleEndedIterator<Item = (u64, &Delivery)> {
        self.each(|event| if let Event::Recalled(it) = event { Some(it) } else { None })
    }

    /// The latest that the host has reported on one point, and where in the ledger.
    pub(crate) fn reported<'a, T>(
        &'a self,
        point: impl Fn(&'a Report) -> Option<T>,
    ) -> Option<(u64, T)> {
        self.each(|event| if let Event::Reported(it) = event { point(it) } else { None })
            .next_back()
    }

    /// The latest that a person has attested on one point.
    pub(crate) fn attested(&self, point: fn(&Opinion) -> Option<bool>) -> Option<bool> {
        let said =
            self.each(|event| if let Event::Attested(it) = event { point(it) } else { None });
        said.last().map(|(_, said)| said)
    }

    /// When the latest resolution was made, and whether it found for success.
    pub(crate) fn resolution(&self) -> Option<(u64, bool)> {
        self.each(
            |event| if let Event::Resolved { success, .. } = event { Some(*success) } else { None },
        )
        .next_back()
    }

    /// What readbacks disagree about, and when a verifier last took a new side on it.
    pub(crate) fn contradictions(&self) -> HashMap<Subject<'_>, u64> {
        let (mut heard, mut found) = (HashSet::new(), HashMap::new());
        let mut first_said = HashMap::new();
        for (seq, readback) in self.readbacks() {
            let on_operations = readback.operations.iter().filter_map(|it| {
                let side =
                    (it.happened?, it.finding == Finding::Mismatch, it.effect_ref.as_deref());
                Some((Some((it.operation.as_str(), it.arguments_sha256)), side))
            });
            let on_state = readback.state_ok.map(|is_ok| (None, (is_ok, false, None)));
            for (subject, side) in on_operations.chain(on_state) {
                let is_new = heard.insert((&readback.verifier, subject, side));
                let (first_verifier, first_side) =
                    *first_said.entry(subject).or_insert((&readback.verifier, side));
                // Two verifiers may each have their own reference for one effect.
                let differs = (first_side.0, first_side.1) != (side.0, side.1)
                    || (first_verifier == &readback.verifier
                        && first_side.2.zip(side.2).is_some_and(|(one, other)| one != other));
                if is_new && (differs || found.contains_key(&subject)) {
                    found.insert(subject, seq);
                }
            }
        }
        found
    }

    fn each<'a, T>(
        &'a self,
        pick: impl Fn(&'a Event) -> Option<T>,
    ) -> impl DoubleEndedIterator<Item = (u64, T)> {
        self.links.iter().filter_map(move |link| Some((link.seq, pick(&link.event)?)))
    }
}
