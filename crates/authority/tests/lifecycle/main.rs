//! Random sequences of the owner's and two agents' actions, against a slow and obvious model.
#![cfg(test)]

mod actions;
mod model;
mod project;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashSet};
use std::mem::{Discriminant, discriminant};

use heeded_authority::{Candidates, MeasureKind, Policy, Route, State};
use heeded_store::Store;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestCaseResult, TestRunner};

use actions::{Action, Author, Body, Id, Step};
use model::Model;
use project::{Project, json, token};

/// Each kind of action that was tried, and whether it was allowed.
type Tried = HashSet<(Discriminant<Action>, bool)>;

/// The bodies that the owner has stood behind. It is kept from the actions alone, so that a mistake
/// which the model shares with the crate still shows.
#[derive(Default)]
struct Vouched {
    /// Written by the owner, or named by digest in a mandate.
    own: BTreeSet<(Id, Body)>,
    reviewed: BTreeSet<(Id, Body)>,
}

impl Vouched {
    fn note(&mut self, action: Action) {
        match action {
            Action::Enforce(id, body) | Action::Propose(id, Author::Owner, body) => {
                self.own.extend([(id, body)])
            }
            Action::Mandate(id, shown) => self.own.extend(shown.body().map(|body| (id, body))),
            Action::Accept(id, shown) => self.reviewed.extend(shown.body().map(|body| (id, body))),
            _ => {}
        }
    }

    fn check(&self, policy: &Policy) -> TestCaseResult {
        for measure in policy.measures() {
            let is_among = |bodies: &BTreeSet<(Id, Body)>| {
                bodies
                    .iter()
                    .any(|&(id, body)| measure.id == token(id) && measure.body == json(body))
            };
            let is_own = measure.route == Route::Mandated && is_among(&self.own);
            prop_assert!(is_own || is_among(&self.reviewed), "nobody vouched for {measure:?}");
        }
        Ok(())
    }
}

fn compare(project: &Project<'_>, model: &Model) -> TestCaseResult {
    let policy = project.policy();
    let expected = model.current();
    prop_assert_eq!(policy.version().revision + 1, model.generations.len() as u64);
    prop_assert_eq!(policy.previous_generation(project.ledger)?, expected.undo.map(|to| to as u64));
    prop_assert_eq!(policy.measures().len(), expected.measures.len());
    for (id, expected) in &expected.measures {
        let measure = policy.find(&token(id)).unwrap();
        prop_assert_eq!(&measure.body, &json(expected.body));
        prop_assert_eq!(measure.state, expected.state);
        prop_assert_eq!(measure.route == Route::Learned, expected.learned.is_some());
    }

    let candidates = Candidates(project.ledger);
    prop_assert_eq!(candidates.all()?.len(), model.candidates.len());
    for (id, expected) in &model.candidates {
        let candidate = candidates.get(&token(id))?;
        prop_assert_eq!(&candidate.draft.body, &json(expected.text.body));
        prop_assert_eq!(candidate.edition, expected.edition);
        prop_assert_eq!(candidate.is_open(), expected.is_open());
        prop_assert_eq!(candidate.accepted_by().is_some(), expected.acceptance.is_some());
    }
    Ok(())
}

fn run(kind: MeasureKind, steps: &[Step], tried: &mut Tried) -> TestCaseResult {
    let ledger = Store::in_memory()?.ledger("shop");
    let mut project = Project::new(&ledger, kind);
    let mut model = Model::new(kind == MeasureKind::Profile);
    let mut vouched = Vouched::default();
    for step in steps {
        let action = step.action(&model);
        let outcome = project.apply(action);
        if outcome.is_ok() {
            vouched.note(action);
        }
        let policy = project.policy();
        vouched.check(&policy)?;
        let active = policy.measures().iter().filter(|measure| measure.state == State::Active);
        prop_assert!(kind == MeasureKind::Rule || active.count() <= 1, "two profiles are active");

        prop_assert_eq!(outcome.is_ok(), model.apply(action), "{:?} gave {:?}", action, outcome);
        compare(&project, &model)?;
        tried.insert((discriminant(&action), outcome.is_ok()));
    }
    Ok(())
}

fn follows_the_model(kind: MeasureKind, seed: u64) {
    let config = ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let tried = RefCell::new(Tried::new());
    let sequences = prop::collection::vec(actions::step(), 1..60);
    let result =
        TestRunner::new(config).run(&sequences, |steps| run(kind, &steps, &mut tried.borrow_mut()));
    result.unwrap_or_else(|failure| panic!("{failure}"));

    // Enforcing, restoring, rewording and waiting are never refused.
    let count = |allowed| tried.borrow().iter().filter(|(_, was)| *was == allowed).count();
    assert_eq!(count(true), 14, "every kind of action is allowed at some point");
    assert_eq!(count(false), 10, "every kind that can be refused is refused at some point");
}

#[test]
fn rules_follow_the_model() {
    follows_the_model(MeasureKind::Rule, 1);
}

#[test]
fn profiles_follow_the_model() {
    follows_the_model(MeasureKind::Profile, 2);
}
