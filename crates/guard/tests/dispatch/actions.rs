//! What the owner and the agents can do, and what they are told. Calls and requests are numbered in
//! the order in which they were made.

use heeded_guard::{ApprovalState, CallState, Verdict};
use proptest::prelude::*;
use proptest::sample::select;

pub(crate) const AGENTS: usize = 2;

/// In the order of their names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tool {
    Hooked,
    Read,
    Write,
}

pub(crate) const TOOLS: [Tool; 3] = [Tool::Hooked, Tool::Read, Tool::Write];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Attempt {
    pub(crate) agent: usize,
    pub(crate) tool: Tool,
    pub(crate) argument: u8,
    pub(crate) key: Option<u8>,
}

/// Picks a call or a request, counting back from the latest.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Recent(pub(crate) usize);

impl Recent {
    pub(crate) fn among(self, count: usize) -> Option<usize> {
        (count > 0).then(|| count - 1 - self.0 % count)
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Call(Attempt),
    /// The call is planned, the other action commits, and only then does the call commit.
    Overtaken(Attempt, Box<Action>),
    /// Whoever ran a call says how it ended.
    Settle {
        call: Recent,
        is_answered: bool,
    },
    /// A hook says how a call ended.
    Report {
        call: Recent,
        is_answered: bool,
    },
    Decide {
        request: Recent,
        approves: bool,
        seconds: i64,
    },
    Resolve {
        call: Recent,
        happened: bool,
    },
    Rule(Tool, Verdict),
    ReplaceToken(usize),
    ChangeSchemas,
    /// The clock can also be set back.
    MoveClock(i64),
    EraseAll,
    /// What reconciling does after a restore without history.
    Restore,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Answer {
    Done,
    Failed(&'static str),
    /// `None` is a read that leaves no record.
    Admitted(Option<usize>),
    Replayed(usize),
    /// The one refusal that a hook lets through.
    SameEvent(usize),
    RefusedForCall(&'static str, usize),
    RefusedForRequest(&'static str, usize),
}

impl Answer {
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Done => "done",
            Self::Admitted(_) => "admitted",
            Self::Replayed(_) => "replayed",
            Self::SameEvent(_) => "same_event",
            Self::Failed(code)
            | Self::RefusedForCall(code, _)
            | Self::RefusedForRequest(code, _) => code,
        }
    }
}

/// What the owner can see.
#[derive(Debug, PartialEq)]
pub(crate) struct View {
    pub(crate) pending: Vec<usize>,
    pub(crate) holds: Vec<usize>,
    /// `None` for an expired request that a newer one has replaced.
    pub(crate) requests: Vec<Option<ApprovalState>>,
    /// Each call's state, and the request whose approval it used.
    pub(crate) calls: Vec<(CallState, Option<usize>)>,
}

pub(crate) fn mostly_approvals(busy: Tool) -> BoxedStrategy<Action> {
    sequence_step(
        busy,
        prop_oneof![10 => call(busy), 6 => decision(), 3 => ending(), 1 => finding()].boxed(),
    )
}

pub(crate) fn mostly_holds(busy: Tool) -> BoxedStrategy<Action> {
    sequence_step(
        busy,
        prop_oneof![10 => call(busy), 1 => decision(), 6 => ending(), 4 => finding()].boxed(),
    )
}

/// Only what the guard itself records can overtake a call. The service binds rules and tokens.
fn sequence_step(busy: Tool, recorded: BoxedStrategy<Action>) -> BoxedStrategy<Action> {
    let overtaken = (attempt(busy), recorded.clone())
        .prop_map(|(attempt, other)| Action::Overtaken(attempt, other.into()));
    let raced = attempt(busy).prop_map(|call| Action::Overtaken(call, Action::Call(call).into()));
    let verdicts = select(&[Verdict::Allow, Verdict::NeedsApproval, Verdict::Deny][..]);
    prop_oneof![
        90 => recorded,
        16 => overtaken,
        8 => raced,
        6 => (tool(busy), verdicts).prop_map(|(tool, verdict)| Action::Rule(tool, verdict)),
        8 => select(&[-62, 1, 61, 62, 3600, 86_400][..]).prop_map(Action::MoveClock),
        1 => (0..AGENTS).prop_map(Action::ReplaceToken),
        1 => Just(Action::ChangeSchemas),
        2 => Just(Action::EraseAll),
        1 => Just(Action::Restore),
    ]
    .boxed()
}

/// A sequence is mostly about one tool.
fn tool(busy: Tool) -> impl Strategy<Value = Tool> {
    prop_oneof![3 => Just(busy), 1 => select(&TOOLS[..])]
}

/// Most attempts are alike, so that they meet each other's approvals and receipts.
fn attempt(busy: Tool) -> impl Strategy<Value = Attempt> {
    let agent = prop_oneof![7 => Just(0), 1 => 0..AGENTS];
    let argument = prop_oneof![3 => Just(0), 1 => 0..3_u8];
    (agent, tool(busy), argument, prop::option::of(0..6_u8))
        .prop_map(|(agent, tool, argument, key)| Attempt { agent, tool, argument, key })
}

fn recent() -> impl Strategy<Value = Recent> {
    prop_oneof![0..2_usize, 0..6_usize].prop_map(Recent)
}

fn call(busy: Tool) -> impl Strategy<Value = Action> {
    attempt(busy).prop_map(Action::Call)
}

fn decision() -> impl Strategy<Value = Action> {
    (recent(), prop::bool::weighted(0.8), select(&[0, 62, 3600, 3600][..]))
        .prop_map(|(request, approves, seconds)| Action::Decide { request, approves, seconds })
}

fn ending() -> impl Strategy<Value = Action> {
    let how = || (recent(), prop::bool::weighted(0.6));
    prop_oneof![
        3 => how().prop_map(|(call, is_answered)| Action::Settle { call, is_answered }),
        1 => how().prop_map(|(call, is_answered)| Action::Report { call, is_answered }),
    ]
}

fn finding() -> impl Strategy<Value = Action> {
    (recent(), any::<bool>()).prop_map(|(call, happened)| Action::Resolve { call, happened })
}
