//! Decisions kept in a ledger, to be assessed by a later process.
//!
//! A decision is two records under one key: a summary without content, and the sealed private
//! result. Erasing the second leaves the counts true.

use std::collections::{BTreeSet, HashMap};

use heeded_receipts::decision::{Outcome, Packet};
use heeded_receipts::ledger::{
    Batch, Key, Kind, Ledger, LedgerError, Record, Scan, Version, erase_where, follow, scan_all,
};
use heeded_receipts::{Explain, Token};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Decider, Decision, Fence, RestoreError, SealKey, TextError, text};

const SUMMARY: Kind = Kind("decision");
const SESSION: Kind = Kind("decision.session");
const LESSON_LINK: Kind = Kind("decision.lesson");
const SEAL: Kind = Kind("decision.seal");

/// The decisions in one ledger.
#[derive(Clone, Copy)]
pub struct Journal<'a>(pub &'a dyn Ledger);

/// What is known of a decision without its private result.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Summary {
    /// Its application id.
    pub id: Token,
    /// When it was made.
    pub at: Timestamp,
    /// Its latest packet.
    pub packet: Packet,
    /// The lessons that were delivered, best first.
    pub delivered: Vec<String>,
    /// The lessons that its completed assessment cites.
    pub assessed: BTreeSet<String>,
    /// Who asked. Decisions of the first release do not say: see [`Journal::asked_by`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    asked_by: Option<Party>,
    /// Who gave its verdict, if that was recorded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assessed_by: Option<Party>,
    /// The verdicts on its other lessons, which came after that assessment, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    further: Vec<(Outcome, BTreeSet<String>)>,
    fence: Fence,
}

/// Who asked for a decision, or assessed it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(tag = "kind", content = "name", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Party {
    /// The project's owner.
    Owner,
    /// The agent of this name.
    Agent(Token),
}

impl std::fmt::Display for Party {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Owner => f.write_str("the owner"),
            Self::Agent(name) => write!(f, "the agent {name}"),
        }
    }
}

/// A decision as it was read from the ledger.
pub struct Entry {
    /// Its public part.
    pub summary: Summary,
    summary_version: Version,
    session: Option<Record>,
}

/// How often a lesson was delivered, and what its readers said that they did. This is use, and
/// says nothing of benefit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Usage {
    /// Decisions that delivered it.
    pub delivered: u64,
    /// Assessments that say it was followed.
    pub applied: u64,
    /// Assessments that say it was set aside.
    pub ignored: u64,
    /// Assessments that say it is wrong.
    pub refuted: u64,
}

impl Usage {
    /// Counts what one decision did with the lesson.
    pub fn count(&mut self, lesson: &str, decision: &Summary) {
        self.delivered += u64::from(decision.delivered.iter().any(|id| id == lesson));
        match decision.verdict_on(lesson) {
            Some(Outcome::Applied) => self.applied += 1,
            Some(Outcome::Ignored) => self.ignored += 1,
            Some(Outcome::Refuted) => self.refuted += 1,
            None => {}
        }
    }
}

/// Why an assessment is refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum AssessError {
    /// The decision delivered nothing.
    #[error("this decision delivered no lesson, so there is nothing to assess")]
    NothingDelivered,
    /// The verdict cites nothing.
    #[error("the assessment names no lesson")]
    NoLesson,
    /// The verdict cites a lesson that the decision did not deliver.
    #[error("this decision did not deliver the lesson {0}")]
    NotDelivered(String),
    /// There is already a different verdict.
    #[error("this decision is already assessed as {outcome}, for {lessons}")]
    Contradiction {
        /// The verdict that stands.
        outcome: Outcome,
        /// The lessons that it cites.
        lessons: String,
    },
    /// The private result was erased.
    #[error("this decision's private result has been erased")]
    Erased,
    /// The reason is empty or too long.
    #[error(transparent)]
    Reason(#[from] TextError),
    /// The private result does not pass its checks.
    #[error(transparent)]
    Restore(#[from] RestoreError),
}

impl Explain for AssessError {
    fn code(&self) -> &'static str {
        match self {
            Self::NothingDelivered => "verified_context_delivery_required",
            Self::NoLesson | Self::NotDelivered(_) => "lesson_not_delivered",
            Self::Contradiction { .. } => "already_assessed",
            Self::Erased => RestoreError::Broken.code(),
            Self::Reason(error) => error.code(),
            Self::Restore(error) => error.code(),
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::NothingDelivered => "assess a decision that delivered lessons",
            Self::NoLesson | Self::NotDelivered(_) => "name lessons that this decision delivered",
            Self::Contradiction { .. } => {
                "a decision has one verdict; recall again to give another"
            }
            Self::Erased => RestoreError::Broken.hint(),
            Self::Reason(error) => error.hint(),
            Self::Restore(error) => error.hint(),
        }
    }
}

impl Summary {
    /// What the completed assessment says of this lesson, if it cites it.
    pub fn verdict_on(&self, lesson: &str) -> Option<Outcome> {
        let further = self.further.iter().find(|(_, lessons)| lessons.contains(lesson));
        let first = self.packet.semantic_disposition.filter(|_| self.assessed.contains(lesson));
        first.or(further.map(|(outcome, _)| *outcome))
    }

    /// Whether this assessment is new, which it is if none of its lessons has a verdict. Repeating one
    /// that stands is not new, and any other is refused.
    pub fn is_open_to(
        &self,
        outcome: Outcome,
        lessons: &BTreeSet<String>,
        reason: &str,
    ) -> Result<bool, AssessError> {
        text::trimmed("reason", reason)?;
        if self.delivered.is_empty() {
            return Err(AssessError::NothingDelivered);
        }
        if let Some(stranger) = lessons.iter().find(|lesson| !self.delivered.contains(lesson)) {
            return Err(AssessError::NotDelivered(stranger.clone()));
        }
        match self.packet.semantic_disposition {
            _ if lessons.is_empty() => Err(AssessError::NoLesson),
            None => Ok(true),
            Some(stands) if stands == outcome && self.assessed == *lessons => Ok(false),
            Some(_) if self.further.contains(&(outcome, lessons.clone())) => Ok(false),
            Some(_) if lessons.iter().all(|lesson| self.verdict_on(lesson).is_none()) => Ok(true),
            Some(first) => {
                let clash =
                    self.further.iter().find(|(_, assessed)| !assessed.is_disjoint(lessons));
                let (outcome, assessed) = clash
                    .map_or((first, &self.assessed), |(outcome, assessed)| (*outcome, assessed));
                let lessons = Vec::from_iter(assessed.iter().cloned()).join(", ");
                Err(AssessError::Contradiction { outcome, lessons })
            }
        }
    }
}

impl Journal<'_> {
    /// An id for a new decision.
    pub fn new_id(self) -> Result<String, LedgerError> {
        self.0.random_key().map(decision_id)
    }

    /// Finds a decision by its application id.
    pub fn find(self, id: &str) -> Result<Option<Entry>, LedgerError> {
        let key = self.key(id);
        let Some(record) = self.0.get(SUMMARY, key)? else { return Ok(None) };
        let session = self.0.get(SESSION, key)?;
        let summary_version = record.version;
        Ok(record.decode()?.map(|summary| Entry { summary, summary_version, session }))
    }

    /// Adds the writes that keep a decision, as the revision after `earlier` if there is one.
    pub fn keep(
        self,
        decision: &Decision,
        earlier: Option<&Entry>,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        self.keep_by(None, decision, earlier, batch)
    }

    /// [`keep`](Self::keep), which also records who asked or, with `earlier`, who assessed.
    pub fn keep_by(
        self,
        by: Option<&Party>,
        decision: &Decision,
        earlier: Option<&Entry>,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        let packet = decision.packet();
        let Some(id) = packet.application_id.clone() else { return Ok(()) };
        let delivery = decision.delivery().filter(|_| packet.context_delivery_verified);
        let verdict = decision.judgement().filter(|_| packet.decision_consumption_complete);
        let recalled = decision.lessons().iter().map(|lesson| &lesson.reference);
        let was_delivered = |id: &&String| delivery.is_some_and(|it| it.cited().contains(*id));
        let key = self.key(id.as_str());
        let summary = Summary {
            id,
            at: earlier.map_or(batch.at(), |entry| entry.summary.at),
            packet: packet.clone(),
            delivered: recalled.clone().filter(was_delivered).cloned().collect(),
            assessed: verdict.map(|verdict| verdict.cited().clone()).unwrap_or_default(),
            asked_by: earlier.map_or(by.cloned(), |entry| self.asked_by(entry)),
            assessed_by: verdict.and(by.cloned()),
            further: Vec::new(),
            fence: decision.fence(),
        };

        let links: Vec<_> = recalled.map(|reference| self.link(reference)).collect();
        let seen = earlier.map_or(Version::absent(SUMMARY, key), |entry| entry.summary_version);
        batch.put(seen, links.clone(), &summary)?;
        let session = earlier.and_then(|entry| entry.session.as_ref());
        let seen = session.map_or(Version::absent(SESSION, key), |record| record.version);
        batch.put_bytes(seen, links, decision.seal(&self.seal_key()));
        Ok(())
    }

    /// Who asked for a decision. Where the summary does not say, its private result names the right
    /// by which it was read, until that is erased.
    pub fn asked_by(self, entry: &Entry) -> Option<Party> {
        entry.summary.asked_by.clone().or_else(|| {
            let decision = self.inspect(entry)?;
            match decision.read_authority()?.as_str().split_once(':')? {
                ("agent-token", name) => name.parse().ok().map(Party::Agent),
                ("owner-key", _) => Some(Party::Owner),
                _ => None,
            }
        })
    }

    /// Finds a decision that this party may see. A decision is its caller's and the owner's.
    pub fn find_for(self, party: &Party, id: &str) -> Result<Option<Entry>, LedgerError> {
        let may_see =
            |entry: &Entry| *party == Party::Owner || self.asked_by(entry).as_ref() == Some(party);
        Ok(self.find(id)?.filter(may_see))
    }

    /// The decision, checked again and ready to be assessed.
    pub fn restore(self, entry: &Entry, decider: &Decider<'_>) -> Result<Decision, AssessError> {
        let sealed = entry.sealed().ok_or(AssessError::Erased)?;
        Ok(decider.try_restore(sealed, &self.seal_key(), entry.summary.fence)?)
    }

    /// The decision as it was kept, to be looked at. `None` once it is erased.
    pub fn inspect(self, entry: &Entry) -> Option<Decision> {
        self.seal_key().open(entry.sealed()?).map(Decision)
    }

    /// Each packet that the decision has had, oldest first.
    pub fn packets(self, entry: &Entry) -> Result<Vec<(Timestamp, Packet)>, LedgerError> {
        let mut packets = Vec::new();
        for record in self.0.history(SUMMARY, entry.summary_version.key)? {
            packets.extend(record.decode::<Summary>()?.map(|summary| (record.at, summary.packet)));
        }
        Ok(packets)
    }

    /// The decisions that recalled a lesson, oldest first.
    pub fn decisions_with(self, lesson: &str) -> Result<Vec<Summary>, LedgerError> {
        let mut summaries = Vec::<Summary>::new();
        scan_all(self.0, Scan::Linked(SUMMARY, self.link(lesson)), |record| {
            record.decode().map(|summary| summaries.extend(summary))
        })?;
        summaries.sort_by_key(|summary| summary.at);
        Ok(summaries)
    }

    /// Adds to each lesson's usage what came after a sequence number, and moves that on.
    pub fn count_usage(
        self,
        usage: &mut HashMap<String, Usage>,
        after: &mut u64,
    ) -> Result<(), LedgerError> {
        follow(self.0, Scan::Revisions(SUMMARY), after, |record| {
            let Some(summary) = record.decode::<Summary>()? else { return Ok(()) };
            // A further verdict is a revision of its own, and the earlier ones have been counted.
            let newest = summary.further.last().map(|(_, lessons)| lessons);
            for lesson in summary
                .delivered
                .iter()
                .filter(|lesson| newest.is_none_or(|newest| newest.contains(*lesson)))
            {
                let usage = usage.entry(lesson.clone()).or_default();
                usage.count(lesson, &summary);
                // A later revision is the same delivery.
                usage.delivered -= u64::from(record.version.revision > 1);
            }
            Ok(())
        })
    }

    /// Adds a verdict on more of the lessons of a decision whose assessment is complete. Its packet stays
    /// that of the first verdict.
    pub fn add_verdict(
        self,
        entry: &Entry,
        outcome: Outcome,
        lessons: &BTreeSet<String>,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        let mut summary = entry.summary.clone();
        summary.further.push((outcome, lessons.clone()));
        let links = summary.delivered.iter().map(|lesson| self.link(lesson)).collect();
        batch.put(entry.summary_version, links, &summary)
    }

    /// Adds the erasure of every private result that holds this lesson, and says how many there
    /// are. The question and the reason go too, since either may quote it.
    pub fn erase_copies_of(self, lesson: &str, batch: &mut Batch) -> Result<usize, LedgerError> {
        erase_where(self.0, Scan::Linked(SESSION, self.link(lesson)), |_, _| true, batch)
    }

    /// Adds the erasure of every private result that was last written before this time.
    pub fn erase_before(self, time: Timestamp, batch: &mut Batch) -> Result<usize, LedgerError> {
        erase_where(self.0, Scan::Latest(SESSION), |at, _| at < time, batch)
    }

    /// Adds the erasure of one decision's private result, and says whether it still had one.
    pub fn erase(self, id: &str, batch: &mut Batch) -> Result<bool, LedgerError> {
        let kept = self.0.get(SESSION, self.key(id))?.filter(|it| it.body.is_some());
        Ok(kept.map(|it| batch.erase(it.version)).is_some())
    }

    fn key(self, id: &str) -> Key {
        self.0.key_for(SUMMARY, id.as_bytes())
    }

    fn link(self, lesson: &str) -> Key {
        self.0.key_for(LESSON_LINK, lesson.as_bytes())
    }

    fn seal_key(self) -> SealKey {
        let halves = [self.0.key_for(SEAL, b"first").0, self.0.key_for(SEAL, b"second").0];
        SealKey::new(std::array::from_fn(|at| halves[at / 16][at % 16]))
    }
}

pub(crate) fn decision_id(key: Key) -> String {
    format!("d-{}", key.abbreviated(12))
}

impl Entry {
    fn sealed(&self) -> Option<&[u8]> {
        self.session.as_ref()?.body.as_deref()
    }
}
