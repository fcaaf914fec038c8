//! Running an admitted call, and recording how it ended.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;
use std::time::{Duration, Instant};

use heeded_capture::{CaptureError, Page, Wanted};
use heeded_guard::{Admission, Admitted, Call, Calls, Dispatcher, Effect, Refusal, Server, Tool};
use heeded_receipts::Explain;
use heeded_receipts::ledger::LedgerError;
use serde::{Deserialize, Serialize};

use super::chain;
use crate::access::Access;
use crate::store::OpenProject;
use crate::{Error, Result, Sha256};

/// A database that has crashed is usually back within this time.
const SETTLING_PATIENCE: Duration = Duration::from_secs(30);
const SETTLING_PAUSE: Duration = Duration::from_millis(100);

thread_local! {
    static IS_IN_HANDLER: Cell<bool> = const { Cell::new(false) };
}

/// What came of a call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Dispatched {
    /// The tool ran, and answered.
    Ran {
        /// The call's id, unless it was a read that left no record.
        call: Option<String>,
        /// The answer.
        result: String,
    },
    /// It had already run, and did not run again.
    Replayed {
        /// The earlier call.
        call: String,
        /// Its answer.
        result: String,
    },
    /// It did not run or, with the code `outcome_unknown`, nobody knows.
    Refused(Refusal),
}

/// Permission to run one call, once, with exactly the arguments that were checked.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Permit {
    /// The call's id, by which it is settled. `None` for a read that leaves no record.
    id: Option<String>,
    /// The declared run that it is part of.
    run: Option<String>,
    /// The arguments, as JSON text.
    arguments: String,
}

impl Permit {
    pub(crate) fn of(admitted: &Admitted) -> Self {
        Self {
            id: admitted.id().map(String::from),
            run: admitted.run().map(String::from),
            arguments: admitted.arguments().to_owned(),
        }
    }

    /// The call's id, unless it is a read that leaves no record. A backend that journals it, as
    /// the operation, can be read back.
    pub fn id(&self) -> Option<&str> {
        self.id.as_deref()
    }

    /// The declared run that it is part of.
    pub fn run(&self) -> Option<&str> {
        self.run.as_deref()
    }

    /// The arguments to run it with, as JSON text.
    pub fn arguments(&self) -> &str {
        &self.arguments
    }
}

/// The way to the servers whose tools Heeded runs itself. A door plugs it in.
pub trait Upstreams: Send + Sync {
    /// Gets a tool's server ready for a call that would be admitted. Nothing is committed yet.
    fn reach(
        &self,
        tool: &Tool,
        server: &Server,
    ) -> std::result::Result<Box<dyn Reached + '_>, Refusal>;
}

/// A tool whose server is ready.
pub trait Reached {
    /// The digest of the schema that the tool has now.
    fn live_schema(&self) -> Sha256;

    /// Runs the call. A result that is too large to show can be kept in `captures`.
    fn run(&self, permit: &Permit, captures: &Captures<'_>) -> Effect;

    /// Whether [`run`](Self::run) never reached the tool, or got only a request for more input. The
    /// call's approval is then not used up.
    fn has_done_nothing(&self) -> bool {
        false
    }
}

/// One agent's large results, which are kept encrypted for it alone.
pub struct Captures<'a>(pub(crate) &'a Access<'a>);

impl Captures<'_> {
    /// Keeps a result, and gives its id.
    pub fn keep(&self, text: &str) -> Result<String> {
        let Self(caller) = self;
        let agent = &caller.acting_agent()?.agent().name;
        let run = caller.joined()?.and_then(|joined| joined.name());
        let calls = Calls(&caller.project.ledger);
        caller.project.commit(|batch| Ok(calls.keep(agent, run.as_deref(), text, batch)?))
    }

    /// A result's outline or, if it is not a JSON container, its start.
    pub fn first_page(&self, id: &str) -> Result<Page> {
        let whole = || Wanted::select(&[] as &[String]);
        let outline = whole().and_then(|wanted| wanted.listed(1));
        self.page(id, outline?, 0, None).or_else(|_| self.page(id, whole()?, 0, None))
    }

    pub(crate) fn page(
        &self,
        id: &str,
        wanted: Wanted,
        offset: u64,
        selection_sha256: Option<Sha256>,
    ) -> Result<Page> {
        let bytes = self.bytes(id)?;
        let mut request = heeded_capture::Request::new(Sha256::of(&bytes), wanted);
        request.offset = offset;
        request.selection_sha256 = selection_sha256;
        heeded_capture::read(|| Ok(bytes.as_slice()), &request, None).map_err(|error| match error {
            CaptureError::Missing(_) => Error::new(
                "pointer_missing",
                format!("{error}; list_depth shows what there is"),
                "",
            ),
            other => other.into(),
        })
    }

    pub(crate) fn bytes(&self, id: &str) -> Result<Vec<u8>> {
        let Self(caller) = self;
        Ok(Calls(&caller.project.ledger).kept(&caller.acting_agent()?.agent().name, id)?)
    }
}

impl Dispatched {
    /// What a caller is told of a call that was run.
    pub(crate) fn after(call: Option<String>, effect: Effect) -> Self {
        match (effect, call) {
            (Effect::Answered(result) | Effect::Failed(result), call) => Self::Ran { call, result },
            (Effect::Unknown(_), Some(call)) => Self::Refused(Refusal::outcome_unknown(&call)),
            (Effect::Unknown(cause), None) => {
                Self::Refused(Refusal::new("no_answer", format!("The read failed: {cause}.")))
            }
        }
    }

    /// The proof that a call may run, or else what its caller is told.
    pub(crate) fn unless_admitted(admission: Admission) -> std::result::Result<Admitted, Self> {
        match admission {
            Admission::Admitted(admitted) => Ok(admitted),
            Admission::Replayed { call, result } => Err(Self::Replayed { call, result }),
            Admission::Refused(refusal) => Err(Self::Refused(refusal)),
        }
    }
}

impl Access<'_> {
    /// Admits a call of an upstream server's tool, runs it there, and settles it.
    pub(crate) fn call_upstream(
        &self,
        call: &Call,
        upstreams: &dyn Upstreams,
    ) -> Result<Dispatched> {
        let Some((tool, server)) = self.route(call.tool())? else {
            return Ok(Dispatched::Refused(Refusal::unknown_tool()));
        };
        // A server that is down or busy must not hide a receipt, or delay a refusal.
        let plan = match self.answer_or_plan(call)? {
            Ok(plan) => plan,
            Err(answer) => return Ok(answer),
        };
        let reached = match upstreams.reach(&tool, &server) {
            Ok(reached) => reached,
            Err(refusal) => return Ok(Dispatched::Refused(refusal)),
        };
        // A schema that has changed makes it another call, which is planned anew and refused.
        let plan = (reached.live_schema() == tool.schema_sha256).then_some(plan);
        let admission =
            self.commit_admission(&call.clone().with_live_schema(reached.live_schema()), plan)?;
        let admitted = match Dispatched::unless_admitted(admission) {
            Ok(admitted) => admitted,
            Err(answer) => return Ok(answer),
        };
        let effect = run_handler(|| reached.run(&Permit::of(&admitted), &Captures(self)));
        // The answer is true whether or not it could be recorded, and the hold covers the rest.
        let _ = match admitted.id().filter(|_| reached.has_done_nothing()) {
            Some(id) => self.project.commit(|batch| {
                Dispatcher::withdraw(&self.project.ledger, &admitted, batch)?;
                chain::add_effect(&self.project, id, &effect, batch)
            }),
            None => self.project.settle(&admitted, &effect),
        };
        Ok(Dispatched::after(admitted.id().map(String::from), effect))
    }

    /// Settles by id, for a plugin in another process. It reaches only this agent's running calls
    /// of a plugin's tools.
    pub(crate) fn settle_own(&self, call: &str, effect: &Effect) -> Result<()> {
        let agent = &self.acting_agent()?.agent().name;
        let project = &self.project;
        let _turn = project.guard_turn();
        project.commit(|batch| {
            Dispatcher::settle_own(&project.ledger, agent, call, effect, batch)?;
            chain::add_effect(project, call, effect, batch)
        })
    }
}

impl OpenProject {
    /// Records how a call ended, even if its agent has been revoked since. Only this process has the
    /// answer, so it waits out a short outage. If it still fails, or is never reached, the call holds
    /// its tool once its deadline has passed.
    pub(crate) fn settle(&self, admitted: &Admitted, effect: &Effect) -> Result<()> {
        let Some(call) = admitted.id() else { return Ok(()) };
        let began = Instant::now();
        loop {
            let turn = self.guard_turn();
            let settled = self.commit(|batch| {
                Dispatcher::settle(&self.ledger, admitted, effect, batch)?;
                chain::add_effect(self, call, effect, batch)
            });
            drop(turn);
            match settled {
                Err(error) if may_pass(&error) && began.elapsed() < SETTLING_PATIENCE => {
                    thread::sleep(SETTLING_PAUSE);
                }
                settled => return settled,
            }
        }
    }

    pub(crate) fn run_and_settle(
        &self,
        admitted: Admitted,
        handler: impl FnOnce(&Admitted) -> Effect,
    ) -> Dispatched {
        let effect = run_handler(|| handler(&admitted));
        // The answer is true whether or not it could be recorded, and the hold covers the rest.
        let _ = self.settle(&admitted, &effect);
        Dispatched::after(admitted.id().map(String::from), effect)
    }
}

/// Whether the same commit may succeed a little later.
fn may_pass(error: &Error) -> bool {
    use LedgerError::{Busy, Conflict, InDoubt, Unavailable};
    let passing = [Busy, Conflict, InDoubt, Unavailable(String::new())];
    passing.iter().any(|cause| cause.code() == error.code())
}

/// A handler that panics leaves the result unknown.
pub(crate) fn run_handler(handler: impl FnOnce() -> Effect) -> Effect {
    IS_IN_HANDLER.set(true);
    let effect = catch_unwind(AssertUnwindSafe(handler));
    IS_IN_HANDLER.set(false);
    effect.unwrap_or_else(|_| Effect::Unknown("the handler panicked".into()))
}

/// The refusal of a call that a handler on this thread makes.
pub(crate) fn nested_call() -> Option<Refusal> {
    IS_IN_HANDLER.get().then(|| Refusal::new("nested_call", "A guarded tool may not call another."))
}

/// The refusal of a call on which the guard could not decide.
pub(crate) fn unavailable(error: Error) -> Refusal {
    Refusal::new(error.code(), format!("Not run: {error}."))
}
