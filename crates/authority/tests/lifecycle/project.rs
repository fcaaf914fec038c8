//! The same actions, on the crate itself and a real store.

use std::collections::BTreeMap;

use heeded_authority::{
    Agents, AuthorityError, Candidates, Credential, Dependency, Directory, Draft, Evaluated,
    Grants, MeasureKind, Policy, Review, Sources,
};
use heeded_receipts::ledger::{Batch, Ledger, LedgerError};
use heeded_receipts::{Json, Sha256, Token};
use jiff::Timestamp;

use crate::actions::{Action, Author, Body, Id, Shown, Text};
use crate::model::WINDOW;

type Outcome = Result<(), AuthorityError>;

pub(crate) struct Project<'a> {
    pub(crate) ledger: &'a dyn Ledger,
    kind: MeasureKind,
    agents: [Credential; 2],
    /// The digest of everything that has been proposed.
    digests: BTreeMap<(Id, Text), Sha256>,
    evaluations: usize,
    lesson: u64,
    day: i64,
}

pub(crate) fn token(text: &str) -> Token {
    Token::new(text).unwrap()
}

pub(crate) fn json(body: Body) -> Json {
    body.to_string().parse().unwrap()
}

fn time(day: i64) -> Timestamp {
    Timestamp::from_second(day * 86_400).unwrap()
}

impl Sources for Project<'_> {
    fn is_current(&self, dependency: &Dependency, batch: &mut Batch) -> Result<bool, LedgerError> {
        match dependency {
            Dependency::Candidate { id, edition } => {
                Candidates(self.ledger).is_current(id, *edition, batch)
            }
            Dependency::Lesson { revision, .. } => Ok(*revision == self.lesson),
            _ => Ok(true),
        }
    }
}

impl<'a> Project<'a> {
    pub(crate) fn new(ledger: &'a dyn Ledger, kind: MeasureKind) -> Self {
        let agents = ["coder", "tester"].map(|name| {
            let mut batch = Batch::new(time(0));
            let project = Directory(ledger).handle_of("shop");
            let secret =
                Agents(ledger).add(project, &token(name), Grants::default(), &mut batch).unwrap();
            ledger.commit(&batch).unwrap();
            Agents(ledger).authenticate(&secret).unwrap()
        });
        Self { ledger, kind, agents, digests: BTreeMap::new(), evaluations: 0, lesson: 1, day: 0 }
    }

    pub(crate) fn policy(&self) -> Policy {
        Policy::read(self.ledger, self.kind).unwrap()
    }

    pub(crate) fn apply(&mut self, action: Action) -> Outcome {
        let ledger = self.ledger;
        let candidates = Candidates(ledger);
        let policy = self.policy();
        match action {
            Action::Propose(id, author, body) => self.propose(id, author, body),
            Action::Accept(id, shown) => self.review(id, shown, true),
            Action::Reject(id, shown) => self.review(id, shown, false),
            Action::Shadow(id, shown) => self.decide(id, shown, |id, shown, batch| {
                candidates.require_shown(id, shown, batch)?;
                candidates.shadow(id, self, batch)
            }),
            Action::Evaluate { id, accepts } => self.evaluate(&token(id), accepts),
            Action::Activate(id, shown) => self.decide(id, shown, |id, shown, batch| {
                candidates.require_shown(id, shown, batch)?;
                let accepted = candidates.get(id)?.accepted_by().cloned();
                let by = accepted.unwrap_or_else(|| evaluation("none"));
                candidates.activate(id, &by, &token("local"), self, batch)
            }),
            Action::Enforce(id, body) => {
                self.commit(|batch| policy.mandate(vec![(token(id), json(body))], batch)).map(drop)
            }
            Action::Mandate(id, shown) => self.decide(id, shown, |id, shown, batch| {
                policy.mandate_existing(ledger, id, shown, batch)
            }),
            Action::Suspend(id, shown) => {
                self.decide(id, shown, |id, shown, batch| policy.suspend(ledger, id, shown, batch))
            }
            Action::Revoke(id, shown) => {
                self.decide(id, shown, |id, shown, batch| policy.revoke(ledger, id, shown, batch))
            }
            Action::RollBack(to) => {
                let to = to.map(|generation| generation as u64);
                self.commit(|batch| policy.roll_back(ledger, to, (&token("local"), self), batch))
                    .map(drop)
            }
            Action::Restore => self.commit(|batch| policy.quarantine(batch)).map(drop),
            Action::RewordLesson => {
                self.lesson += 1;
                Ok(())
            }
            Action::Wait(days) => {
                self.day += days;
                Ok(())
            }
        }
    }

    fn propose(&mut self, id: Id, author: Author, body: Body) -> Outcome {
        let lesson = Dependency::Lesson { id: "lesson".into(), revision: self.lesson };
        let draft = Draft {
            id: token(id),
            kind: self.kind,
            body: json(body),
            topic: "deploy".into(),
            hypothesis: token(id),
            sources: vec![lesson, Dependency::Evidence("run".into())],
        };
        let agent = match author {
            Author::Owner => None,
            Author::Agent(number) => Some(&self.agents[number]),
        };
        let proposed =
            self.commit(|batch| Candidates(self.ledger).propose(&draft, agent, batch))?;
        self.digests.insert((id, Text { body, lesson: self.lesson }), proposed.sha256);
        Ok(())
    }

    fn review(&self, id: Id, shown: Shown, accepted: bool) -> Outcome {
        let review = Review {
            accepted,
            reviewer: "owner".into(),
            reason: "Read it.".into(),
            at: time(self.day),
        };
        self.decide(id, shown, |id, shown, batch| {
            Candidates(self.ledger).review(id, shown.unwrap_or_default(), review, self, batch)
        })
    }

    fn evaluate(&mut self, id: &Token, accepts: bool) -> Outcome {
        self.evaluations += 1;
        let candidates = Candidates(self.ledger);
        let evaluated = evaluation(&format!("evaluation-{}", self.evaluations));
        let until = accepts.then(|| time(self.day + WINDOW));
        self.commit(|batch| candidates.evaluate(id, evaluated.clone(), 1, self, batch))?;
        self.commit(|batch| candidates.conclude(id, &evaluated.id, until, batch)).map(drop)
    }

    fn decide<T>(
        &self,
        id: Id,
        shown: Shown,
        plan: impl FnOnce(&Token, Option<&str>, &mut Batch) -> Result<T, AuthorityError>,
    ) -> Outcome {
        let never_proposed = Sha256::of("something else");
        let digest = match shown {
            Shown::Nothing => None,
            Shown::Measure(body) => Some(json(body).digest()),
            Shown::Candidate(text) => {
                Some(*self.digests.get(&(id, text)).unwrap_or(&never_proposed))
            }
        };
        let digest = digest.map(|digest| digest.to_string());
        self.commit(|batch| plan(&token(id), digest.as_deref(), batch)).map(drop)
    }

    fn commit<T>(
        &self,
        plan: impl FnOnce(&mut Batch) -> Result<T, AuthorityError>,
    ) -> Result<T, AuthorityError> {
        let mut batch = Batch::new(time(self.day));
        let planned = plan(&mut batch)?;
        self.ledger.commit(&batch).unwrap();
        Ok(planned)
    }
}

fn evaluation(id: &str) -> Evaluated {
    Evaluated {
        id: token(id),
        environment: token("local"),
        basis: Vec::new(),
        activates_until: None,
    }
}
