//! An agent's side of the guard. Authority fails closed: whatever goes wrong, the call is refused.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use heeded_authority::Credential;
use heeded_guard::{Caller, Calls, Catalog, Dispatcher};
use heeded_receipts::ledger::Batch;
use jiff::Timestamp;

use super::{Admission, Admitted, Call, Effect, Refusal, Ruling, Server, Tool};
use crate::evidence::{self, Joined};
use crate::session::Session;
use crate::{Error, Heeded, Result};

thread_local! {
    static IS_IN_HANDLER: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    ToRun,
    /// Only a refusal is committed.
    ToAsk,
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

impl Heeded {
    /// The tools that the caller may use.
    pub fn tools(&self) -> Result<Vec<Tool>> {
        let mut tools = Catalog(&self.existing()?.ledger).tools()?;
        if self.is_agent() {
            let (_, credential) = self.agents_memory()?;
            tools.retain(|tool| credential.may_use(&tool.name));
        }
        Ok(tools)
    }

    /// A tool that the agent may use, and its server. That holds the server's secrets, for the
    /// host that starts it.
    pub fn route(&self, tool: &str) -> std::result::Result<(Tool, Server), Refusal> {
        let (session, credential) = self.agents_action().map_err(unavailable)?;
        let tool = granted(&session, &credential, tool)?;
        let server = Catalog(&session.ledger).server(&tool.server).map_err(unavailable)?;
        Ok((tool, server))
    }

    /// What the rules would say now. It is advice: it admits nothing and reserves nothing.
    pub fn check(&self, call: &Call) -> std::result::Result<Ruling, Refusal> {
        let (session, credential) = self.agents_action().map_err(unavailable)?;
        let tool = granted(&session, &credential, call.tool())?;
        let rules = self.joins.run_of(&session, Some(&credential.agent().name)).and_then(|run| {
            session.rules_on(call.tool(), run.as_ref(), &mut Batch::new(Timestamp::now()))
        });
        let rules = rules.map_err(unavailable)?;
        session.dispatcher.check(&rules, &tool, call).map(|(_, ruling)| ruling)
    }

    /// In one commit, checks that credential, policy, tool and holds are still current, consumes
    /// the approval and records the intent. Run an admitted call once, and then settle it.
    pub fn admit(&self, call: &Call) -> Admission {
        self.admit_as(call, Purpose::ToRun)
    }

    /// The call's receipt or refusal, if it has one, for a host to give before it reaches for the
    /// tool. `None` admits nothing and reserves nothing.
    pub fn answer_without_running(&self, call: &Call) -> Option<Dispatched> {
        unless_admitted(self.admit_as(call, Purpose::ToAsk)).err()
    }

    fn admit_as(&self, call: &Call, purpose: Purpose) -> Admission {
        if IS_IN_HANDLER.get() {
            return Admission::Refused(Refusal::new(
                "nested_call",
                "A guarded tool may not call another.",
            ));
        }
        let commit = |session: std::sync::Arc<Session>| {
            let turn = (purpose == Purpose::ToRun).then(|| session.guard_turn());
            let (admission, run) = session.commit(|batch| {
                let planned = self.plan_admission(&session, call, batch)?;
                if purpose == Purpose::ToAsk && matches!(planned, (Admission::Admitted(_), _)) {
                    *batch = Batch::new(batch.at());
                }
                Ok(planned)
            })?;
            drop(turn);
            match &admission {
                Admission::Admitted(it) if purpose == Purpose::ToRun => {
                    session.shadow_call(call, it.id(), run.as_ref())
                }
                Admission::Refused(it) if !it.rules.is_empty() => {
                    session.shadow_call(call, None, run.as_ref())
                }
                _ => {}
            }
            Ok(admission)
        };
        self.existing()
            .and_then(commit)
            .unwrap_or_else(|error| Admission::Refused(unavailable(error)))
    }

    /// Has each owner add its conditions and writes. Also gives the run that the call joins.
    fn plan_admission(
        &self,
        session: &Session,
        call: &Call,
        batch: &mut Batch,
    ) -> Result<(Admission, Option<Joined>)> {
        let (_, credential) = self.agents_action()?;
        if !credential.may_use(call.tool()) {
            return Ok((Admission::Refused(Refusal::unknown_tool()), None));
        }
        credential.require_current(batch);
        let agent = credential.agent();
        let joined = self.joins.run_of(session, Some(&agent.name))?;
        let rules = session.rules_on(call.tool(), joined.as_ref(), batch)?;
        let run = joined.as_ref().and_then(Joined::name);
        let caller = Caller { agent: agent.name.clone(), generation: agent.generation, run };
        let admission = session.dispatcher.admit(&session.ledger, &rules, &caller, call, batch)?;
        evidence::add_call(
            session,
            joined.as_ref(),
            &caller,
            (call, &admission),
            rules.covers(call.tool()),
            batch,
        )?;
        Ok((admission, joined))
    }

    /// Records how a call ended, even if the agent has been revoked since. If this fails, or is
    /// never reached, the call holds its tool once its deadline has passed.
    pub fn settle(&self, admitted: Admitted, effect: &Effect) -> Result<()> {
        let session = self.opened()?;
        let _turn = admitted.id().map(|_| session.guard_turn());
        session.commit(|batch| {
            Dispatcher::settle(&session.ledger, &admitted, effect, batch)?;
            admitted.id().map_or(Ok(()), |call| evidence::add_effect(&session, call, effect, batch))
        })
    }

    /// [`settle`](Self::settle) by id, for a plugin on another machine. It reaches only this agent's
    /// running calls of a plugin's tools.
    pub fn settle_own(&self, call: &str, effect: &Effect) -> Result<()> {
        let (session, credential) = self.agents_action()?;
        let _turn = session.guard_turn();
        session.commit(|batch| {
            Dispatcher::settle_own(&session.ledger, &credential.agent().name, call, effect, batch)?;
            evidence::add_effect(&session, call, effect, batch)
        })
    }

    /// Admits a call, runs the handler on exactly the checked call, and settles it. A
    /// handler that panics leaves the result unknown.
    pub fn dispatch(&self, call: &Call, handler: impl FnOnce(&Admitted) -> Effect) -> Dispatched {
        let admitted = match unless_admitted(self.admit(call)) {
            Ok(admitted) => admitted,
            Err(answer) => return answer,
        };
        IS_IN_HANDLER.set(true);
        let effect = catch_unwind(AssertUnwindSafe(|| handler(&admitted)));
        IS_IN_HANDLER.set(false);
        let effect = effect.unwrap_or_else(|_| Effect::Unknown("the handler panicked".into()));
        let call = admitted.id().map(str::to_owned);
        // The answer is true whether or not it could be recorded, and the hold covers the rest.
        let _ = self.settle(admitted, &effect);
        match (effect, call) {
            (Effect::Answered(result) | Effect::Failed(result), call) => {
                Dispatched::Ran { call, result }
            }
            (Effect::Unknown(_), Some(call)) => {
                Dispatched::Refused(Refusal::outcome_unknown(&call))
            }
            (Effect::Unknown(cause), None) => {
                Dispatched::Refused(Refusal::new("no_answer", format!("The read failed: {cause}.")))
            }
        }
    }

    /// Keeps a large result, encrypted, for this agent alone. Gives its capture id.
    pub fn keep_capture(&self, text: &str) -> Result<String> {
        let (session, credential) = self.agents_action()?;
        let agent = &credential.agent().name;
        let run = self.joins.run_of(&session, Some(agent))?.and_then(|it| it.name());
        session
            .commit(|batch| Ok(Calls(&session.ledger).keep(agent, run.as_deref(), text, batch)?))
    }

    /// A result that was kept for this agent.
    pub fn kept_capture(&self, id: &str) -> Result<Vec<u8>> {
        let (session, credential) = self.agents_action()?;
        Ok(Calls(&session.ledger).kept(&credential.agent().name, id)?)
    }
}

fn unless_admitted(admission: Admission) -> std::result::Result<Admitted, Dispatched> {
    match admission {
        Admission::Admitted(admitted) => Ok(admitted),
        Admission::Replayed { call, result } => Err(Dispatched::Replayed { call, result }),
        Admission::Refused(refusal) => Err(Dispatched::Refused(refusal)),
    }
}

fn granted(
    session: &Session,
    credential: &Credential,
    name: &str,
) -> std::result::Result<Tool, Refusal> {
    let (tool, _) = Catalog(&session.ledger).read_tool(name).map_err(unavailable)?;
    tool.filter(|_| credential.may_use(name)).ok_or_else(Refusal::unknown_tool)
}

fn unavailable(error: impl Into<Error>) -> Refusal {
    let error = error.into();
    Refusal::new(error.code(), format!("Not run: {error}."))
}
