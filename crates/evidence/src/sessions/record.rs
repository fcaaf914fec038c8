//! Keeping sessions in the log, and letting them expire.

use std::collections::BTreeMap;

use heeded_receipts::ledger::{Batch, Key, Kind, Ledger, LedgerError, Version, read};
use heeded_receipts::log::{Appended, Durability, Entry, Log, Stream, Which};
use heeded_receipts::occasion::Ending;
use heeded_receipts::{Token, time};
use jiff::{Span, Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use super::{Step, StepKind, Tally, excerpt};

const SESSION: Kind = Kind("session");
const STEP: Kind = Kind("session.step");
/// Names a session's first write. It outlasts the log, and so shows when that has lost the session.
const FIRST_WRITE: Kind = Kind("session.first_write");
const RETENTION: Kind = Kind("session.retention");

const DEFAULT_DAYS: i64 = 30;
/// A host's own id is shown as it is, unless it is longer or has other signs than a token.
const LONGEST_ID: usize = 64;

/// Whose session it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Label {
    /// What its host calls it.
    pub name: String,
    /// The host.
    pub host: String,
    /// The agent.
    pub agent: Token,
}

/// A session, without its steps.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Session {
    /// Its host's id for it, if that is plain.
    pub id: String,
    /// The host.
    pub host: String,
    /// The agent.
    pub agent: Token,
    /// When its first step was.
    pub started: Timestamp,
    /// When its latest step was.
    pub last_active: Timestamp,
    /// How many steps it has.
    pub step_count: u64,
    /// What its host calls it.
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    key: Key,
}

/// What is added to a call's step once it is over, if its answer is kept.
#[derive(Serialize, Deserialize)]
struct Answered {
    #[serde(flatten)]
    ending: Ending,
    sealed_answer: String,
}

/// One project's sessions. The ledger gives their keys, and holds how long they are kept.
#[derive(Clone, Copy)]
pub struct Sessions<'a> {
    log: &'a dyn Log,
    ledger: &'a dyn Ledger,
}

impl Label {
    /// The session of this name, which this agent has in this host.
    pub fn new(name: &str, host: &str, agent: &Token) -> Self {
        Self { name: excerpt(name, 256), host: excerpt(host, 40), agent: agent.clone() }
    }
}

impl<'a> Sessions<'a> {
    /// The sessions in a project's log.
    pub fn new(log: &'a dyn Log, ledger: &'a dyn Ledger) -> Self {
        Self { log, ledger }
    }

    /// Adds a step, unless the session has one with this id. A step with no id is always new.
    pub fn add(
        self,
        label: &Label,
        id: Option<&str>,
        step: &Step,
        durability: Durability,
    ) -> Result<(Key, Appended), LedgerError> {
        let name = id.map_or_else(|| self.ledger.random_key(), |id| Ok(self.step_name(id)))?;
        let mut entry = Entry::new(name, step.at, encoded(step)?);
        entry.is_marked = !step.occasions.is_empty();
        Ok((name, self.log.append(self.key(label), &encoded(label)?, &entry, durability)?))
    }

    /// Records how the call with this id ended. False if the session has no such step.
    pub fn end(self, label: &Label, id: &str, ending: Ending) -> Result<bool, LedgerError> {
        self.log.amend(self.key(label), self.step_name(id), &encoded(&ending)?)
    }

    /// An id for a call that its host gives none: `name`, and how many calls have had that name. With
    /// `is_new` false, it is the id of the latest of those, unless that has ended.
    pub fn numbered(
        self,
        label: &Label,
        name: &str,
        is_new: bool,
    ) -> Result<Option<String>, LedgerError> {
        let id = |number: u32| format!("{name} {number}");
        // The numbers in use have no gaps, so the last is found bit by bit.
        let mut stride = 1_u32;
        while stride < 1 << 20 && self.entry(label, &id(stride))?.is_some() {
            stride *= 2;
        }
        let mut last = stride / 2;
        for step in std::iter::successors(Some(stride / 4), |step| Some(step / 2)) {
            if step == 0 {
                break;
            } else if self.entry(label, &id(last + step))?.is_some() {
                last += step;
            }
        }
        if is_new {
            return Ok(Some(id(last + 1)));
        }
        let latest = self.entry(label, &id(last))?;
        Ok(latest.filter(|entry| Step::of(entry).ending.is_none()).map(|_| id(last)))
    }

    /// Records how a call ended, and its answer. `seal` is given the key that the call's step names.
    pub fn end_with_answer(
        self,
        label: &Label,
        id: &str,
        ending: Ending,
        seal: impl FnOnce(&str) -> Option<String>,
    ) -> Result<bool, LedgerError> {
        let key = self.entry(label, id)?.and_then(|entry| Step::of(&entry).sealed_to);
        let Some(sealed_answer) = key.as_deref().and_then(seal) else {
            return self.end(label, id, ending);
        };
        let answered = encoded(&Answered { ending, sealed_answer })?;
        self.log.amend(self.key(label), self.step_name(id), &answered)
    }

    /// The answer that was kept with a call, still sealed.
    pub fn sealed_answer(self, label: &Label, id: &str) -> Result<Option<String>, LedgerError> {
        let sequel = self.entry(label, id)?.and_then(|entry| entry.sequel);
        let answered = sequel.and_then(|sequel| serde_json::from_slice::<Answered>(&sequel).ok());
        Ok(answered.map(|answered| answered.sealed_answer))
    }

    /// Notes in the ledger that this step wrote a file, unless an earlier one of its session did.
    pub fn note_first_write(
        self,
        label: &Label,
        step: Key,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        match read::<String>(self.ledger, FIRST_WRITE, self.key(label))? {
            (None, absent) => batch.put(absent, Vec::new(), &step.to_string()),
            _ => Ok(()),
        }
    }

    /// A running session's steps. If its start has been lost, the first of them is a gap.
    pub fn so_far(self, label: &Label) -> Result<Vec<Step>, LedgerError> {
        let (first_write, _) = read::<String>(self.ledger, FIRST_WRITE, self.key(label))?;
        let entries = self.log.entries(self.key(label), Which::All)?;
        let is_lost = |name: &String| entries.iter().all(|entry| entry.name.to_string() != *name);
        let gap = first_write.filter(is_lost).map(|_| Step::new(StepKind::Gap, Timestamp::MIN));
        Ok(gap.into_iter().chain(entries.iter().map(Step::of)).collect())
    }

    /// Every session that is still in the log, the most recently active first.
    pub fn all(self) -> Result<Vec<Session>, LedgerError> {
        Ok(self.log.streams()?.iter().filter_map(Session::of).collect())
    }

    /// At most so many of those that have been idle since a time, the oldest first.
    pub fn idle_since(self, time: Timestamp, most: usize) -> Result<Vec<Session>, LedgerError> {
        Ok(self.log.idle_since(time, most)?.iter().filter_map(Session::of).collect())
    }

    /// A session's steps, oldest first.
    pub fn steps(self, session: &Session) -> Result<Vec<Step>, LedgerError> {
        Ok(self.log.entries(session.key, Which::All)?.iter().map(Step::of).collect())
    }

    /// Those of its steps that some rule is about.
    pub fn steps_with_occasions(self, session: &Session) -> Result<Vec<Step>, LedgerError> {
        Ok(self.log.entries(session.key, Which::Marked)?.iter().map(Step::of).collect())
    }

    /// What came of each rule's occasions in a session.
    pub fn tallies(self, session: &Session) -> Result<BTreeMap<Token, Tally>, LedgerError> {
        let mut tallies = BTreeMap::<Token, Tally>::new();
        for step in self.steps_with_occasions(session)? {
            for (occasion, observed) in step.observed() {
                *tallies.entry(occasion.rule.clone()).or_default() += observed;
            }
        }
        Ok(tallies)
    }

    /// Deletes a session from the log. False if it was gone already.
    pub fn remove(self, session: &Session) -> Result<bool, LedgerError> {
        self.log.remove(session.key)
    }

    /// How long a session is kept after its last step.
    pub fn retention(self) -> Result<Span, LedgerError> {
        Ok(self.read_retention()?.0.unwrap_or_else(|| DEFAULT_DAYS.days()))
    }

    /// Changes that.
    pub fn set_retention(self, retention: Span, batch: &mut Batch) -> Result<(), LedgerError> {
        batch.put(self.read_retention()?.1, Vec::new(), &retention)
    }

    /// A session that has been idle since this time has expired.
    pub fn expiry_line(self, now: Timestamp) -> Result<Timestamp, LedgerError> {
        Ok(time::ago(now, self.retention()?).unwrap_or(Timestamp::UNIX_EPOCH))
    }

    fn entry(self, label: &Label, id: &str) -> Result<Option<Entry>, LedgerError> {
        let name = self.step_name(id);
        let entries = self.log.entries(self.key(label), Which::All)?;
        Ok(entries.into_iter().rfind(|entry| entry.name == name))
    }

    fn read_retention(self) -> Result<(Option<Span>, Version), LedgerError> {
        read(self.ledger, RETENTION, self.ledger.key_for(RETENTION, b""))
    }

    fn key(self, label: &Label) -> Key {
        self.ledger.key_for(SESSION, format!("{} {}", label.agent, label.name).as_bytes())
    }

    fn step_name(self, id: &str) -> Key {
        self.ledger.key_for(STEP, id.as_bytes())
    }
}

impl Session {
    fn of(stream: &Stream) -> Option<Self> {
        let Label { name, host, agent } = serde_json::from_slice(&stream.label).ok()?;
        let is_plain = name.len() <= LONGEST_ID && Token::new(&name).is_ok();
        Some(Self {
            id: if is_plain { name.clone() } else { format!("s-{}", stream.key.abbreviated(12)) },
            host,
            agent,
            started: stream.first_at,
            last_active: stream.last_at,
            step_count: stream.entries,
            name,
            key: stream.key,
        })
    }
}

fn encoded(value: &impl Serialize) -> Result<Vec<u8>, LedgerError> {
    serde_json::to_vec(value).map_err(|cause| LedgerError::Unavailable(cause.to_string()))
}
