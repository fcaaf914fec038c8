//! Runs and their events in a ledger. No record is ever revised: what comes later is added.

use heeded_receipts::ledger::{
    Batch, Key, Kind, Ledger, LedgerError, Record, Scan, Version, erase_where, read, scan_all,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{Chain, Declaration, Event, EvidenceError, Link, Name};

pub(crate) const RUN: Kind = Kind("evidence.run");
/// Its first link is its run.
pub(crate) const EVENT: Kind = Kind("evidence.event");
/// For each agent, a link to the run that it is in.
pub(crate) const CURRENT: Kind = Kind("evidence.current");
const LESSON_LINK: Kind = Kind("evidence.lesson");

/// The runs of one project.
#[derive(Clone, Copy)]
pub struct Runs<'a>(pub &'a dyn Ledger);

/// Names a run, or a session for which none was declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RunKey(pub(crate) Key);

/// Where a piece of evidence comes from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Origin {
    /// The agent of its run, if it is in a declared one.
    pub agent: Option<Name>,
    /// Its episode. Outside a declared run, that is itself.
    pub episode: String,
    /// When it was recorded.
    pub at: Timestamp,
}

#[derive(Serialize, Deserialize)]
struct Stored<B, E> {
    by: B,
    event: E,
}

impl Runs<'_> {
    /// The key of a run, whether or not it exists.
    pub fn key(self, run: &Name) -> RunKey {
        RunKey(self.0.key_for(RUN, run.as_str().as_bytes()))
    }

    /// The key of an agent's session. No run's name leads to it.
    pub fn session_key(self, agent: &Name, session: &str) -> RunKey {
        RunKey(self.0.key_for(RUN, format!("{agent}\0{session}").as_bytes()))
    }

    /// What a run requires, if it was declared.
    pub fn declaration(self, run: RunKey) -> Result<Option<Declaration>, LedgerError> {
        Ok(read(self.0, RUN, run.0)?.0)
    }

    /// Declares a run. Says whether it is new; the same again changes nothing.
    pub fn declare(
        self,
        declaration: &Declaration,
        batch: &mut Batch,
    ) -> Result<bool, EvidenceError> {
        declaration.validate()?;
        match read::<Declaration>(self.0, RUN, self.key(&declaration.run).0)? {
            (None, seen) if seen.revision == 0 => {
                Ok(batch.put(seen, Vec::new(), declaration).map(|()| true)?)
            }
            (Some(known), _) if known == *declaration => Ok(false),
            _ => Err(EvidenceError::Redeclared(declaration.run.to_string())),
        }
    }

    /// Declares a run, and makes it the one that its agent's recalls and calls join.
    pub fn start(self, declaration: &Declaration, batch: &mut Batch) -> Result<(), EvidenceError> {
        let (run, (current, seen)) =
            (self.key(&declaration.run), self.current_record(&declaration.agent)?);
        if !self.declare(declaration, batch)? && self.chain(run)?.has_ended() {
            return Err(EvidenceError::Ended(declaration.run.to_string()));
        } else if current != Some(run) {
            batch.put_bytes(seen, vec![run.0], Vec::new());
        }
        Ok(())
    }

    /// [`start`](Self::start), for a run that nobody may have declared before.
    pub fn start_new(
        self,
        declaration: &Declaration,
        batch: &mut Batch,
    ) -> Result<(), EvidenceError> {
        match self.0.get(RUN, self.key(&declaration.run).0)? {
            Some(_) => Err(EvidenceError::Redeclared(declaration.run.to_string())),
            None => self.start(declaration, batch),
        }
    }

    /// Records that a run is over.
    pub fn end(
        self,
        declaration: &Declaration,
        by: &str,
        batch: &mut Batch,
    ) -> Result<(), EvidenceError> {
        let run = self.key(&declaration.run);
        let (current, seen) = self.current_record(&declaration.agent)?;
        if current == Some(run) {
            batch.put_bytes(seen, Vec::new(), Vec::new());
        }
        self.add(run, by, &Event::Ended, batch).map(drop)
    }

    /// The run that was last started for an agent, unless it has ended.
    pub fn current(self, agent: &Name) -> Result<Option<RunKey>, LedgerError> {
        Ok(self.current_record(agent)?.0)
    }

    /// Adds an event, unless the run already has it. Says whether it is new. Readbacks and
    /// verified diagnoses are refused: they come only from what is registered.
    pub fn add(
        self,
        run: RunKey,
        by: &str,
        event: &Event,
        batch: &mut Batch,
    ) -> Result<bool, EvidenceError> {
        if event.tier() == crate::Tier::IndependentReadback {
            return Err(EvidenceError::Malformed(
                "only a registered verifier can record that".into(),
            ));
        }
        self.add_quoting(run, by, event, &[], batch)
    }

    /// An event that quotes lessons is erased with any of them.
    pub(crate) fn add_quoting(
        self,
        run: RunKey,
        by: &str,
        event: &Event,
        lessons: &[String],
        batch: &mut Batch,
    ) -> Result<bool, EvidenceError> {
        event.validate()?;
        let body = serde_json::to_vec(&Stored { by, event }).unwrap_or_default();
        let key = match event {
            Event::Called(call) => self.key_of(&call.id),
            Event::Recalled(delivery) => self.key_of(&delivery.decision),
            Event::Ended => self.0.key_for(EVENT, &run.0.0),
            // A person may say again what they have said before, and taken back.
            Event::Attested(_) | Event::Disputed { .. } | Event::Resolved { .. } => {
                let chain = self.chain(run)?;
                let said = chain.links.iter().rfind(|link| link.tier == event.tier());
                let is_repeat = said.is_some_and(|link| link.by == by && link.event == *event);
                if is_repeat && !(matches!(event, Event::Resolved { .. }) && chain.is_disputed()) {
                    return Ok(false);
                }
                self.0.random_key()?
            }
            _ => self.0.key_for(EVENT, &[&run.0.0, body.as_slice()].concat()),
        };
        if self.0.get(EVENT, key)?.is_some() {
            return Ok(false);
        }
        let links = [run.0].into_iter().chain(lessons.iter().map(|it| self.lesson_link(it)));
        batch.put_bytes(Version::absent(EVENT, key), links.collect(), body);
        Ok(true)
    }

    /// Adds an event to whichever run a call or a decision has joined.
    pub fn add_after(
        self,
        id: &str,
        by: &str,
        event: &Event,
        batch: &mut Batch,
    ) -> Result<(), EvidenceError> {
        self.run_of(id)?.map_or(Ok(()), |run| self.add(run, by, event, batch).map(drop))
    }

    /// Records a person's resolution of every dispute so far.
    pub fn resolve(
        self,
        run: &Name,
        by: &Name,
        success: bool,
        reason: &str,
        batch: &mut Batch,
    ) -> Result<(), EvidenceError> {
        let key = self.key(run);
        let event = Event::Resolved { success, reason: reason.to_owned() };
        if self.add(key, by.as_str(), &event, batch)? && !self.chain(key)?.is_disputed() {
            return Err(EvidenceError::NotDisputed(run.to_string()));
        }
        Ok(())
    }

    /// The run that a call or a decision has joined.
    pub fn run_of(self, id: &str) -> Result<Option<RunKey>, LedgerError> {
        Ok(self.0.get(EVENT, self.key_of(id))?.as_ref().and_then(run_linked))
    }

    /// Where a run, a call or a decision comes from, unless there is none or it has been erased.
    pub fn origin(self, id: &str) -> Result<Option<Origin>, LedgerError> {
        let Some(record) = self.evidence(id)? else { return Ok(None) };
        let declared =
            self.declaration(run_linked(&record).unwrap_or(RunKey(record.version.key)))?;
        let episode = declared.as_ref().map_or(id, |it| it.episode().as_str()).to_owned();
        Ok(Some(Origin { agent: declared.map(|it| it.agent), episode, at: record.at }))
    }

    /// Whether a run, a call or a decision is on record. The batch is made to depend on that.
    pub fn still_has(self, id: &str, batch: &mut Batch) -> Result<bool, LedgerError> {
        Ok(self.evidence(id)?.inspect(|it| batch.require(it.version)).is_some())
    }

    /// Whether any run or event has been written after this point of the ledger.
    pub fn has_changed_since(self, seq: u64) -> Result<bool, LedgerError> {
        let has = |kind| self.0.scan(Scan::Revisions(kind), seq, 1).map(|it| !it.is_empty());
        Ok(has(RUN)? || has(EVENT)?)
    }

    /// All that is recorded of a run.
    pub fn chain(self, run: RunKey) -> Result<Chain, LedgerError> {
        let mut links = Vec::new();
        scan_all(self.0, Scan::Linked(EVENT, run.0), |record| {
            if let Some(Stored::<String, Event> { by, event }) = record.decode()? {
                links.push(Link { seq: record.seq, at: record.at, by, tier: event.tier(), event });
            }
            Ok::<_, LedgerError>(())
        })?;
        Ok(Chain { key: run, declaration: self.declaration(run)?, links })
    }

    /// Adds the erasure of every proof that quotes a lesson.
    pub fn erase_copies_of(self, lesson: &str, batch: &mut Batch) -> Result<(), LedgerError> {
        erase_where(self.0, Scan::Linked(EVENT, self.lesson_link(lesson)), |_, _| true, batch)
            .map(drop)
    }

    fn evidence(self, id: &str) -> Result<Option<Record>, LedgerError> {
        let found = match self.0.get(EVENT, self.key_of(id))? {
            None => {
                id.parse().ok().map(|run| self.0.get(RUN, self.key(&run).0)).transpose()?.flatten()
            }
            event => event,
        };
        Ok(found.filter(|it| it.body.is_some()))
    }

    fn current_record(self, agent: &Name) -> Result<(Option<RunKey>, Version), LedgerError> {
        let key = self.0.key_for(CURRENT, agent.as_str().as_bytes());
        let record = self.0.get(CURRENT, key)?;
        let seen = record.as_ref().map_or(Version::absent(CURRENT, key), |it| it.version);
        Ok((record.as_ref().and_then(run_linked), seen))
    }

    fn key_of(self, id: &str) -> Key {
        self.0.key_for(EVENT, format!("id {id}").as_bytes())
    }

    fn lesson_link(self, lesson: &str) -> Key {
        self.0.key_for(LESSON_LINK, lesson.as_bytes())
    }
}

pub(crate) fn run_linked(record: &Record) -> Option<RunKey> {
    record.links.first().copied().map(RunKey)
}
