//! Random sequences of the owner's and the agents' actions, on a real store and on a slow, obvious
//! model. Both must give the same answers, and no approval may admit two calls.
#![cfg(test)]

mod actions;
mod model;
mod real;

use std::cell::RefCell;
use std::collections::BTreeSet;

use heeded_guard::{
    Approvals, Call, Caller, Catalog, Dispatcher, RuleSet, Server, Verdict, parse_rules,
};
use heeded_receipts::ledger::{Batch, Ledger};
use heeded_store::{Home, Store};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};

use actions::{Action, Answer, Attempt, Recent, TOOLS, Tool};
use model::Model;
use real::Real;

/// Runs sequences under rules that start with this verdict, and gives the kinds of answer seen.
fn explore(verdict: Verdict, action: fn(Tool) -> BoxedStrategy<Action>) -> BTreeSet<&'static str> {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open_or_create(&Home::new(folder.path())).unwrap();
    let config = ProptestConfig {
        cases: 64,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let projects = RefCell::new(0..);
    let seen = RefCell::new(BTreeSet::new());
    let sequences =
        prop::strategy::Union::new(TOOLS.map(|busy| prop::collection::vec(action(busy), 1..100)));
    let outcome = TestRunner::new(config).run(&sequences, |actions| {
        let project = format!("project-{}", projects.borrow_mut().next().unwrap());
        let mut real = Real::new(store.ledger(&project), verdict);
        let mut model = Model::new(verdict);
        for action in &actions {
            seen.borrow_mut().insert(step(&mut real, &mut model, action).kind());
            assert_eq!(real.view(), model.view(), "after {action:?}");
            real.assert_that_each_call_had_its_own_approval();
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    seen.into_inner()
}

fn step(real: &mut Real, model: &mut Model, action: &Action) -> Answer {
    if let Action::Overtaken(attempt, other) = action {
        return overtake(real, model, *attempt, other);
    }
    let answer = real.apply(action);
    assert_eq!(answer, model.apply(action), "{action:?}");
    answer
}

/// An admission that commits late must still be right when it commits.
fn overtake(real: &mut Real, model: &mut Model, attempt: Attempt, other: &Action) -> Answer {
    let planned = real.plan(attempt);
    step(real, model, other);
    let call = Action::Call(attempt);
    let answer = real.commit_if_admitted(planned).unwrap_or_else(|| real.apply(&call));
    assert_eq!(answer, model.apply(&call), "{attempt:?}, overtaken by {other:?}");
    answer
}

fn assert_reached(seen: &BTreeSet<&str>, kinds: &[&str]) {
    let missed = Vec::from_iter(kinds.iter().filter(|kind| !seen.contains(*kind)));
    assert!(missed.is_empty(), "no sequence reached {missed:?}");
}

const WRITE: Attempt = Attempt { agent: 0, tool: Tool::Write, argument: 0, key: None };
const APPROVE: Action = Action::Decide { request: Recent(0), approves: true, seconds: 62 };

/// Runs one sequence that random ones reach only rarely, and gives the kind of its last answer.
fn last_answer(actions: &[Action]) -> &'static str {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open_or_create(&Home::new(folder.path())).unwrap();
    let mut real = Real::new(store.ledger("shop"), Verdict::NeedsApproval);
    let mut model = Model::new(Verdict::NeedsApproval);
    let mut answer = Answer::Done;
    for action in actions {
        answer = step(&mut real, &mut model, action);
    }
    answer.kind()
}

#[test]
fn a_rejection_stops_a_call_that_was_planned_just_before_it() {
    let reject = Action::Decide { request: Recent(0), approves: false, seconds: 62 };
    let actions = [
        Action::Call(WRITE),
        Action::Rule(Tool::Write, Verdict::Allow),
        Action::Overtaken(WRITE, reject.into()),
    ];
    assert_eq!(last_answer(&actions), "rejected");
}

#[test]
fn after_a_restore_setting_the_clock_back_revives_no_approval() {
    let actions = [
        Action::Call(WRITE),
        APPROVE,
        Action::MoveClock(62),
        Action::Restore,
        Action::Resolve { call: Recent(0), happened: false },
        Action::MoveClock(-62),
        Action::Call(WRITE),
    ];
    assert_eq!(last_answer(&actions), "needs_approval");
}

#[test]
fn an_approved_read_whose_answer_was_lost_can_be_asked_for_again() {
    let read = || Action::Call(Attempt { tool: Tool::Read, ..WRITE });
    let lose = Action::Settle { call: Recent(0), is_answered: false };
    assert_eq!(last_answer(&[read(), APPROVE, read(), lose, read()]), "needs_approval");
}

#[test]
fn requests_that_expired_long_ago_are_no_longer_read() {
    let ledger = Store::in_memory().unwrap().ledger("shop");
    let (tool, rules) = (
        r#"{"name":"t","inputSchema":{}}"#.parse().unwrap(),
        "[[rule]]\nid = 'r'\ntool = 's__t'\napproval = true",
    );
    let (rules, on_day) = (RuleSet::new(parse_rules(rules).unwrap()), |day: i64| {
        Timestamp::from_second(day * 86_400).unwrap()
    });
    let mut batch = Batch::new(on_day(0));
    Catalog(&ledger).register(&Server::hosted("s"), &[tool], &mut batch).unwrap();
    ledger.commit(&batch).unwrap();
    let caller = Caller { agent: "coder".parse().unwrap(), generation: 1, run: None };
    for day in 1..=10 {
        let (call, mut batch) =
            (Call::new("s__t", &format!(r#"{{"day":{day}}}"#)), Batch::new(on_day(day)));
        Dispatcher::default().admit(&ledger, &rules, &caller, &call, &mut batch).unwrap();
        ledger.commit(&batch).unwrap();
    }
    // At the beginning of time none has expired, so this counts all that are read.
    let pending = |day| Approvals(&ledger).pending(on_day(day)).unwrap().len();
    assert_eq!((pending(10), pending(0)), (1, 2));
}

#[test]
fn approvals_behave_as_their_model() {
    let seen = explore(Verdict::NeedsApproval, actions::mostly_approvals);
    assert_reached(&seen, &["admitted", "replayed", "needs_approval", "rejected", "denied"]);
    assert_reached(&seen, &["in_flight", "same_event", "approval_not_pending", "call_cannot_run"]);
}

#[test]
fn holds_behave_as_their_model() {
    let seen = explore(Verdict::Allow, actions::mostly_holds);
    assert_reached(&seen, &["tool_held", "outcome_unknown", "settled_by_owner", "already_run"]);
    assert_reached(&seen, &["in_flight", "replayed", "operation_conflict", "not_found"]);
}
