//! Admitting an agent's call: one commit that precedes any effect.

use std::time::{Duration, Instant};

use heeded_guard::{
    Admission, ApprovalState, Approvals, Call, Caller, Catalog, GuardError, Refusal, Ruling,
    Server, Tool,
};
use heeded_receipts::ledger::{Batch, Ledger, LedgerError};
use jiff::Timestamp;

use super::{Dispatched, chain, running};
use crate::access::{Access, Joined};
use crate::{ErrorKind, Result};

/// A plan holds the time at which it was made, by which approvals lapse and deadlines are set.
const PLAN_LASTS: Duration = Duration::from_millis(500);

/// How often a refusal is planned again, because another writer got there first.
const ATTEMPTS: usize = 64;

/// What would become of a call, with the conditions and writes that make it so.
pub(crate) struct Plan {
    admission: Admission,
    joined: Option<Joined>,
    batch: Batch,
    made: Instant,
}

impl Access<'_> {
    /// A tool that the agent may use, and its server. That holds the server's secrets.
    pub(crate) fn route(&self, name: &str) -> Result<Option<(Tool, Server)>> {
        let credential = self.acting_agent()?;
        let catalog = Catalog(&self.project.ledger);
        let (tool, _) = catalog.read_tool(name)?;
        let Some(tool) = tool.filter(|_| credential.may_use(name)) else { return Ok(None) };
        let server = catalog.server(&tool.server)?;
        Ok(Some((tool, server)))
    }

    /// What the rules would say now. It admits nothing and reserves nothing.
    pub(crate) fn check(&self, call: &Call) -> Result<std::result::Result<Ruling, Refusal>> {
        let Some((tool, _)) = self.route(call.tool())? else {
            return Ok(Err(Refusal::unknown_tool()));
        };
        let unused = &mut Batch::new(Timestamp::now());
        let rules = self.rules_on(call.tool(), self.joined()?.as_ref(), unused)?;
        Ok(self.project.dispatcher.check(&rules, &tool, call).map(|(_, ruling)| ruling))
    }

    /// In one commit, checks that credential, policy, tool and holds are still current, uses up the
    /// approval and records the intent. Run an admitted call once, and then settle it.
    pub(crate) fn admit(&self, call: &Call) -> Result<Admission> {
        self.commit_admission(call, None)
    }

    /// Why a call could not run now, if it could not. Only a request for approval is recorded.
    pub(crate) fn request_approval(&self, call: &Call) -> Result<Option<Refusal>> {
        self.project.commit(|batch| {
            let mut planned = Batch::new(batch.at());
            let (Admission::Refused(refusal), _) = self.plan_into(call, &mut planned)? else {
                return Ok(None);
            };
            if refusal.kind() == ErrorKind::NeedsApproval {
                *batch = planned;
            }
            Ok(Some(refusal))
        })
    }

    /// How one of the agent's own approvals stands, in a word.
    pub(crate) fn state_of_approval(&self, id: &str) -> Result<&'static str> {
        let agent = &self.acting_agent()?.agent().name;
        let found =
            Approvals(&self.project.ledger).find(id)?.filter(|(found, _)| found.agent == *agent);
        let (approval, _) =
            found.ok_or_else(|| GuardError::NotFound(format!("approval {id:.40}")))?;
        let is_open = matches!(approval.state, ApprovalState::Pending | ApprovalState::Approved);
        Ok(if is_open && approval.expires_at <= Timestamp::now() {
            "expired"
        } else {
            approval.state.as_str()
        })
    }

    /// Has each owner add its conditions and writes. Nothing is committed.
    fn plan(&self, call: &Call) -> Result<Plan> {
        let mut batch = Batch::new(Timestamp::now());
        let (admission, joined) = self.plan_into(call, &mut batch)?;
        Ok(Plan { admission, joined, batch, made: Instant::now() })
    }

    /// Commits a plan that was made earlier, or plans again if that no longer holds.
    pub(crate) fn commit_admission(&self, call: &Call, earlier: Option<Plan>) -> Result<Admission> {
        let turn = self.project.guard_turn();
        let was_planned = earlier.is_some();
        let (admission, joined) = match self.commit_if_it_holds(earlier)? {
            Some(plan) => (plan.admission, plan.joined),
            None if was_planned => {
                self.renewed()?.commit(|caller, batch| caller.plan_into(call, batch))?
            }
            None => self.commit(|caller, batch| caller.plan_into(call, batch))?,
        };
        drop(turn);
        self.shadow(call, &admission, joined.as_ref());
        Ok(admission)
    }

    /// The call's receipt or refusal or else, with nothing committed, the plan that admits it.
    pub(crate) fn answer_or_plan(
        &self,
        call: &Call,
    ) -> Result<std::result::Result<Plan, Dispatched>> {
        let mut caller = self.clone();
        for _ in 0..ATTEMPTS {
            let plan = caller.plan(call)?;
            let answer = match &plan.admission {
                Admission::Admitted(_) => return Ok(Ok(plan)),
                Admission::Replayed { call, result } => {
                    Dispatched::Replayed { call: call.clone(), result: result.clone() }
                }
                Admission::Refused(refusal) => Dispatched::Refused(refusal.clone()),
            };
            match self.project.ledger.commit(&plan.batch) {
                Err(LedgerError::Conflict) => caller = self.renewed()?,
                committed => {
                    committed?;
                    self.shadow(call, &plan.admission, plan.joined.as_ref());
                    return Ok(Err(answer));
                }
            }
        }
        Err(LedgerError::Conflict.into())
    }

    /// Tries the candidates in shadow on a call that the rules have decided.
    fn shadow(&self, call: &Call, admission: &Admission, joined: Option<&Joined>) {
        match admission {
            Admission::Admitted(admitted) => self.project.shadow_call(call, admitted.id(), joined),
            Admission::Refused(refusal) if !refusal.rules.is_empty() => {
                self.project.shadow_call(call, None, joined);
            }
            _ => {}
        }
    }

    fn commit_if_it_holds(&self, plan: Option<Plan>) -> Result<Option<Plan>> {
        let Some(plan) = plan.filter(|plan| plan.made.elapsed() < PLAN_LASTS) else {
            return Ok(None);
        };
        match self.project.ledger.commit(&plan.batch) {
            Err(LedgerError::Conflict) => Ok(None),
            committed => Ok(committed.map(|()| Some(plan))?),
        }
    }

    fn plan_into(&self, call: &Call, batch: &mut Batch) -> Result<(Admission, Option<Joined>)> {
        tracing::debug!("planning an admission");
        let credential = self.acting_agent()?;
        if let Some(refusal) = running::nested_call() {
            return Ok((Admission::Refused(refusal), None));
        }
        if !credential.may_use(call.tool()) {
            return Ok((Admission::Refused(Refusal::unknown_tool()), None));
        }
        credential.require_current(batch);
        let project = &self.project;
        let joined = self.joined()?;
        let rules = self.rules_on(call.tool(), joined.as_ref(), batch)?;
        let caller = Caller {
            agent: credential.agent().name.clone(),
            generation: credential.agent().generation,
            run: joined.as_ref().and_then(Joined::name),
        };
        let admission = project.dispatcher.admit(&project.ledger, &rules, &caller, call, batch)?;
        let is_covered = rules.covers(call.tool());
        chain::add_call(project, joined.as_ref(), &caller, (call, &admission), is_covered, batch)?;
        Ok((admission, joined))
    }
}
