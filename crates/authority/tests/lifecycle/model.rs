//! The lifecycle as the manual describes it, with no ledger, digests or links. Every generation is
//! kept whole.

use std::collections::BTreeMap;

use heeded_authority::State;

use crate::actions::{Action, Author, Body, Id, Shown, Text};

/// How many days an acceptance can activate for.
pub(crate) const WINDOW: i64 = 7;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stage {
    Proposed,
    Reviewed,
    Shadow,
    Activated,
    Rejected,
    Revoked,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Acceptance {
    /// Tells apart two evaluations of one edition on one day.
    step: usize,
    edition: u64,
    lesson: u64,
    until: i64,
}

#[derive(Clone, Debug)]
pub(crate) struct Candidate {
    pub(crate) text: Text,
    pub(crate) edition: u64,
    pub(crate) stage: Stage,
    pub(crate) acceptance: Option<Acceptance>,
    author: Author,
}

impl Candidate {
    pub(crate) fn is_open(&self) -> bool {
        !matches!(self.stage, Stage::Rejected | Stage::Revoked)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Measure {
    pub(crate) body: Body,
    pub(crate) state: State,
    /// `None` is the mandated route.
    pub(crate) learned: Option<Acceptance>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Generation {
    pub(crate) measures: BTreeMap<Id, Measure>,
    /// Where a rollback with no number goes.
    pub(crate) undo: Option<usize>,
}

#[derive(Clone, Debug)]
pub(crate) struct Model {
    pub(crate) candidates: BTreeMap<Id, Candidate>,
    pub(crate) generations: Vec<Generation>,
    /// The revision of the one lesson that every candidate cites.
    pub(crate) lesson: u64,
    day: i64,
    step: usize,
    /// Whether these are profiles, of which only one is active.
    is_exclusive: bool,
}

fn require(condition: bool) -> Option<()> {
    condition.then_some(())
}

impl Model {
    pub(crate) fn new(is_exclusive: bool) -> Self {
        let generations = vec![Generation::default()];
        Self { candidates: BTreeMap::new(), generations, lesson: 1, day: 0, step: 0, is_exclusive }
    }

    pub(crate) fn current(&self) -> &Generation {
        self.generations.last().unwrap()
    }

    /// Whether the action is allowed. One that is refused changes nothing.
    pub(crate) fn apply(&mut self, action: Action) -> bool {
        self.step += 1;
        let mut next = self.clone();
        let is_allowed = next.attempt(action).is_some();
        if is_allowed {
            *self = next;
        }
        is_allowed
    }

    fn attempt(&mut self, action: Action) -> Option<()> {
        match action {
            Action::Propose(id, author, body) => self.propose(id, author, body)?,
            Action::Accept(id, shown) => {
                let candidate = self.citing_what_stands(id, &[Stage::Proposed, Stage::Reviewed])?;
                require(shown == Shown::Candidate(candidate.text))?;
                candidate.stage = Stage::Reviewed;
            }
            Action::Reject(id, shown) => {
                let candidate = self.candidates.get_mut(&id)?;
                require(candidate.is_open() && candidate.stage != Stage::Activated)?;
                require(shown == Shown::Candidate(candidate.text))?;
                candidate.stage = Stage::Rejected;
            }
            Action::Shadow(id, shown) => {
                let candidate = self.citing_what_stands(id, &[Stage::Reviewed, Stage::Shadow])?;
                require(shown.allows_candidate(candidate.text))?;
                candidate.stage = Stage::Shadow;
            }
            Action::Evaluate { id, accepts } => self.evaluate(id, accepts)?,
            Action::Activate(id, shown) => self.activate(id, shown)?,
            Action::Enforce(id, body) => self.put_in_force(id, body, None),
            Action::Mandate(id, shown) => self.put_in_force(id, self.to_mandate(id, shown)?, None),
            Action::Suspend(id, shown) => {
                let measure = self.measure(id)?;
                self.require_shown(id, measure, shown)?;
                if measure.state != State::Revoked {
                    self.set(id, Measure { state: State::Suspended, ..measure });
                }
            }
            Action::Revoke(id, shown) => self.revoke(id, shown)?,
            Action::RollBack(to) => self.roll_back(to)?,
            Action::Restore => self.change(|measures| demote(measures, State::Quarantined)),
            Action::RewordLesson => self.lesson += 1,
            Action::Wait(days) => self.day += days,
        }
        Some(())
    }

    fn propose(&mut self, id: Id, author: Author, body: Body) -> Option<()> {
        let text = Text { body, lesson: self.lesson };
        let mut edition = 1;
        if let Some(earlier) = self.candidates.get(&id) {
            if earlier.text == text && earlier.stage != Stage::Revoked {
                return Some(());
            }
            let is_early = matches!(earlier.stage, Stage::Proposed | Stage::Reviewed);
            require(author == Author::Owner || (author == earlier.author && is_early))?;
            edition += earlier.edition;
        }
        require(!self.is_mandated(id))?;
        let candidate =
            Candidate { text, edition, stage: Stage::Proposed, acceptance: None, author };
        self.candidates.insert(id, candidate);
        Some(())
    }

    fn evaluate(&mut self, id: Id, accepts: bool) -> Option<()> {
        let Self { step, lesson, day, .. } = *self;
        let candidate = self.citing_what_stands(id, &[Stage::Shadow, Stage::Activated])?;
        if accepts {
            let edition = candidate.edition;
            candidate.acceptance = Some(Acceptance { step, edition, lesson, until: day + WINDOW });
        } else {
            candidate.stage = Stage::Rejected;
        }
        Some(())
    }

    fn activate(&mut self, id: Id, shown: Shown) -> Option<()> {
        let candidate = self.citing_what_stands(id, &[Stage::Shadow, Stage::Activated])?;
        candidate.stage = Stage::Activated;
        let text = candidate.text;
        let acceptance = candidate.acceptance?;
        require(shown.allows_candidate(text))?;
        require(self.can_activate(id, acceptance) && !self.is_mandated(id))?;
        self.put_in_force(id, text.body, Some(acceptance));
        Some(())
    }

    fn to_mandate(&self, id: Id, shown: Shown) -> Option<Body> {
        let measure = self.measure(id);
        let candidate = self.candidates.get(&id).filter(|candidate| candidate.is_open());
        match shown {
            Shown::Measure(body) => (measure?.body == body).then_some(body),
            Shown::Candidate(text) => (candidate?.text == text).then_some(text.body),
            Shown::Nothing if self.unrevoked(id).is_some() || candidate.is_none() => {
                Some(measure?.body)
            }
            Shown::Nothing => {
                let candidate = candidate?;
                require(candidate.author == Author::Owner || candidate.stage != Stage::Proposed)?;
                Some(candidate.text.body)
            }
        }
    }

    fn revoke(&mut self, id: Id, shown: Shown) -> Option<()> {
        let last_known =
            self.generations.iter().rev().find_map(|past| past.measures.get(&id)).copied();
        match self.candidates.get(&id) {
            Some(candidate) if self.unrevoked(id).is_none() => {
                require(shown.allows_candidate(candidate.text))?
            }
            _ => self.require_shown(id, last_known?, shown)?,
        }
        if let Some(candidate) = self.candidates.get_mut(&id) {
            candidate.stage = Stage::Revoked;
        }
        if let Some(measure) = last_known {
            self.set(id, Measure { state: State::Revoked, ..measure });
        }
        Some(())
    }

    fn roll_back(&mut self, to: Option<usize>) -> Option<()> {
        let to = to.or(self.current().undo)?;
        require(to + 1 < self.generations.len())?;
        let mut next = self.generations[to].clone();
        for later in &self.generations[to + 1..] {
            next.measures.extend(
                later.measures.iter().filter(|(_, measure)| measure.state == State::Revoked),
            );
        }
        for (&id, &measure) in &next.measures {
            if measure.state == State::Active && self.measure(id) != Some(measure) {
                require(
                    measure.learned.is_none_or(|acceptance| self.can_activate(id, acceptance)),
                )?;
            }
        }
        if next != *self.current() {
            self.generations.push(next);
        }
        Some(())
    }

    fn require_shown(&self, id: Id, measure: Measure, shown: Shown) -> Option<()> {
        require(match shown {
            Shown::Nothing => true,
            Shown::Measure(body) => body == measure.body,
            Shown::Candidate(text) => {
                text.body == measure.body && self.candidates.get(&id)?.text == text
            }
        })
    }

    fn citing_what_stands(&mut self, id: Id, stages: &[Stage]) -> Option<&mut Candidate> {
        let candidate = self.candidates.get_mut(&id)?;
        (stages.contains(&candidate.stage) && candidate.text.lesson == self.lesson)
            .then_some(candidate)
    }

    fn can_activate(&self, id: Id, acceptance: Acceptance) -> bool {
        let candidate = &self.candidates[&id];
        candidate.is_open()
            && candidate.edition == acceptance.edition
            && self.lesson == acceptance.lesson
            && self.day < acceptance.until
    }

    fn measure(&self, id: Id) -> Option<Measure> {
        self.current().measures.get(&id).copied()
    }

    fn unrevoked(&self, id: Id) -> Option<Measure> {
        self.measure(id).filter(|measure| measure.state != State::Revoked)
    }

    fn is_mandated(&self, id: Id) -> bool {
        self.unrevoked(id).is_some_and(|measure| measure.learned.is_none())
    }

    fn put_in_force(&mut self, id: Id, body: Body, learned: Option<Acceptance>) {
        let is_exclusive = self.is_exclusive;
        self.change(|measures| {
            if is_exclusive {
                demote(measures, State::Suspended);
            }
            measures.insert(id, Measure { body, state: State::Active, learned });
        });
    }

    fn set(&mut self, id: Id, measure: Measure) {
        self.change(|measures| measures.extend([(id, measure)]));
    }

    fn change(&mut self, change: impl FnOnce(&mut BTreeMap<Id, Measure>)) {
        let mut measures = self.current().measures.clone();
        change(&mut measures);
        if measures != self.current().measures {
            self.generations.push(Generation { measures, undo: Some(self.generations.len() - 1) });
        }
    }
}

fn demote(measures: &mut BTreeMap<Id, Measure>, state: State) {
    for measure in measures.values_mut().filter(|measure| measure.state == State::Active) {
        measure.state = state;
    }
}
