//! What the owner, the agents and the world can do, and random choices among that.

use proptest::prelude::*;

use crate::model::{Model, Stage};

/// There are few ids and bodies, so that actions often collide.
pub(crate) type Id = &'static str;
pub(crate) type Body = u8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Author {
    Owner,
    Agent(usize),
}

/// All that a candidate's digest covers, besides its id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Text {
    pub(crate) body: Body,
    pub(crate) lesson: u64,
}

/// The digest that the owner gives with a decision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Shown {
    Nothing,
    Measure(Body),
    Candidate(Text),
}

impl Shown {
    pub(crate) fn allows_candidate(self, text: Text) -> bool {
        self == Self::Nothing || self == Self::Candidate(text)
    }

    pub(crate) fn body(self) -> Option<Body> {
        match self {
            Self::Nothing => None,
            Self::Measure(body) | Self::Candidate(Text { body, .. }) => Some(body),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Action {
    Propose(Id, Author, Body),
    Accept(Id, Shown),
    Reject(Id, Shown),
    Shadow(Id, Shown),
    Evaluate { id: Id, accepts: bool },
    Activate(Id, Shown),
    Enforce(Id, Body),
    Mandate(Id, Shown),
    Suspend(Id, Shown),
    Revoke(Id, Shown),
    RollBack(Option<usize>),
    Restore,
    RewordLesson,
    Wait(i64),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Step {
    Do(Action),
    /// Takes a candidate's next step. Chance alone would seldom get one as far as activation.
    Advance(Id),
}

impl Step {
    pub(crate) fn action(self, model: &Model) -> Action {
        let id = match self {
            Self::Do(action) => return action,
            Self::Advance(id) => id,
        };
        let Some(candidate) = model.candidates.get(id) else {
            return Action::Propose(id, Author::Agent(0), 0);
        };
        let shown = Shown::Candidate(candidate.text);
        match candidate.stage {
            _ if !candidate.is_open() || candidate.text.lesson != model.lesson => {
                Action::Propose(id, Author::Owner, candidate.text.body ^ 1)
            }
            Stage::Proposed => Action::Accept(id, shown),
            Stage::Reviewed => Action::Shadow(id, shown),
            _ if candidate.acceptance.is_none() => Action::Evaluate { id, accepts: true },
            _ => Action::Activate(id, shown),
        }
    }
}

pub(crate) fn step() -> impl Strategy<Value = Step> {
    prop_oneof![2 => action().prop_map(Step::Do), 1 => id().prop_map(Step::Advance)]
}

fn action() -> impl Strategy<Value = Action> {
    let author = prop_oneof![1 => Just(Author::Owner), 4 => (0..2usize).prop_map(Author::Agent)];
    let decision = |make: fn(Id, Shown) -> Action| {
        (id(), shown()).prop_map(move |(id, shown)| make(id, shown))
    };
    prop_oneof![
        8 => (id(), author, body()).prop_map(|(id, author, body)| Action::Propose(id, author, body)),
        2 => decision(Action::Accept),
        2 => decision(Action::Reject),
        2 => decision(Action::Shadow),
        2 => (id(), any::<bool>()).prop_map(|(id, accepts)| Action::Evaluate { id, accepts }),
        2 => decision(Action::Activate),
        2 => (id(), body()).prop_map(|(id, body)| Action::Enforce(id, body)),
        4 => decision(Action::Mandate),
        3 => decision(Action::Suspend),
        2 => decision(Action::Revoke),
        6 => prop::option::weighted(0.3, 0..8usize).prop_map(Action::RollBack),
        1 => Just(Action::Restore),
        1 => Just(Action::RewordLesson),
        1 => (3..8i64).prop_map(Action::Wait),
    ]
}

fn id() -> impl Strategy<Value = Id> {
    prop_oneof![3 => Just("a"), 1 => Just("b")]
}

fn body() -> impl Strategy<Value = Body> {
    0..4u8
}

fn shown() -> impl Strategy<Value = Shown> {
    prop_oneof![
        Just(Shown::Nothing),
        body().prop_map(Shown::Measure),
        (body(), 1..3u64).prop_map(|(body, lesson)| Shown::Candidate(Text { body, lesson })),
    ]
}
