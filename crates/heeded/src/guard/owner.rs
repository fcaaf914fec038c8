//! The owner's side of the guard: tools, rules, approvals and holds.

use std::time::Duration;

use heeded_authority::{Measure, MeasureKind, Policy, State};
use heeded_evidence::{Event, Runs};
use heeded_guard::{Approvals, Caller, Calls, Catalog, GuardError};
use heeded_receipts::Json;
use heeded_receipts::ledger::{Batch, Ledger};
use jiff::Timestamp;

use super::{AnyRule, Approval, ApprovalState, CallRecord, HostTool, Obstacle, Rule, Server, Tool};
use crate::access::Joins;
use crate::access::OWNER;
use crate::actions::check_examples;
use crate::policy::Measures;
use crate::store::OpenProject;
use crate::{Heeded, Result};

/// How long an approval or a rejection stands, unless the owner says.
const DECISION_LASTS: Duration = Duration::from_secs(3600);

impl Heeded {
    /// Registers a server with exactly these tool definitions, and pins their schemas.
    pub fn register(&self, server: &Server, definitions: &[Json]) -> Result<Vec<Tool>> {
        self.register_listed(|_| Ok((server.clone(), definitions.to_vec())), &server.name)
    }

    /// [`register`](Self::register), where `list` is given the server of this name, if there is
    /// one, and runs only once the caller is known to be the owner.
    pub fn register_listed(
        &self,
        list: impl FnOnce(Result<Server>) -> Result<(Server, Vec<Json>)>,
        name: &str,
    ) -> Result<Vec<Tool>> {
        let project = self.owners_action(true)?;
        let catalog = Catalog(&project.ledger);
        let (server, definitions) = list(catalog.server(name).map_err(Into::into))?;
        project.commit(|batch| Ok(catalog.register(&server, &definitions, batch)?))
    }

    /// The project's servers, with their secrets.
    pub fn servers(&self) -> Result<Vec<Server>> {
        Ok(Catalog(&self.owners_view()?.ledger).servers()?)
    }

    /// Removes a server, its secrets and its tools.
    pub fn remove_server(&self, name: &str) -> Result<()> {
        self.change(|ledger, batch| Ok(Catalog(ledger).remove(name, batch)?))
    }

    /// Declares that these tools change nothing, or takes that back.
    pub fn declare_read_only(&self, tools: &[String], read_only: bool) -> Result<()> {
        let tools = std::collections::BTreeSet::from_iter(tools);
        self.change(|ledger, batch| {
            tools.iter().try_for_each(|tool| Ok(Catalog(ledger).declare(tool, read_only, batch)?))
        })
    }

    /// Why each active rule that no longer fits its tool does not, as after a schema has changed.
    pub fn misfit_rules(&self) -> Result<Vec<String>> {
        let project = self.owners_view()?;
        let misfit = |measure: &Measure| {
            let checked = AnyRule::from_json(&measure.body).and_then(|rule| match rule {
                AnyRule::Tool(rule) => {
                    Catalog(&project.ledger).check(&rule, &mut Batch::new(Timestamp::now()))
                }
                _ => Ok(()),
            });
            checked.err().map(|cause| cause.to_string())
        };
        Ok(Policy::read(&project.ledger, MeasureKind::Rule)?
            .measures()
            .iter()
            .filter(|measure| measure.state == State::Active)
            .filter_map(misfit)
            .collect())
    }

    /// What the active rules may do otherwise than their author thinks, a sentence each.
    pub fn rule_cautions(&self) -> Result<Vec<String>> {
        let project = self.owners_view()?;
        let policy = Policy::read(&project.ledger, MeasureKind::Rule)?;
        let rules = Vec::from_iter(
            policy.active_besides(None).filter_map(|measure| Rule::from_json(&measure.body).ok()),
        );
        Ok(Catalog(&project.ledger).cautions(&rules)?)
    }

    /// The rules in force, each with the time since which it has been.
    pub fn rules_in_force(&self) -> Result<Vec<(AnyRule, Timestamp)>> {
        let project = self.owners_memory()?;
        let policy = Policy::read(&project.ledger, MeasureKind::Rule)?;
        let since = policy.active_since(&project.ledger)?;
        let dated = |measure: &Measure| {
            let began = since.get(&measure.id).copied().unwrap_or_default();
            Ok((AnyRule::from_stored(&measure.body)?, began))
        };
        policy.active_besides(None).map(dated).collect()
    }

    /// Mandates rules, all or none, in place of any with the same ids.
    pub fn enforce(&self, rules: &[Rule]) -> Result<Measures> {
        let rules: Vec<_> = rules.iter().cloned().map(AnyRule::Tool).collect();
        self.enforce_any(&rules, &[])
    }

    /// The same for rules of either kind. One that fails its own tests is refused. A rule may be
    /// about one of `host_tools` before its host is installed.
    pub fn enforce_any(&self, rules: &[AnyRule], host_tools: &[HostTool]) -> Result<Measures> {
        self.require_owner()?;
        check_examples(rules).require_passed()?;
        // Action rules, and rules on the hosts' tools, may be the first thing in a new store.
        if rules.iter().all(|rule| rule.needs_only(host_tools)) {
            self.create_store()?;
        }
        self.change_policy(MeasureKind::Rule, |policy, project, batch| {
            for rule in rules {
                if let AnyRule::Tool(rule) = rule {
                    Catalog(&project.ledger).check_expecting(rule, host_tools, batch)?;
                }
            }
            let measures = rules.iter().map(|rule| (rule.id().clone(), rule.to_json())).collect();
            Ok(policy.mandate(measures, batch).map(drop)?)
        })
    }

    /// The calls that wait for approval.
    pub fn approvals(&self) -> Result<Vec<Approval>> {
        Ok(Approvals(&self.owners_view()?.ledger).pending(Timestamp::now())?)
    }

    /// Refuses unless a request has the [digest](Approval::digest) that its owner was shown. An id
    /// never comes to mean another call, so the decision may then follow.
    pub fn require_shown(&self, id: &str, shown: crate::Sha256) -> Result<()> {
        let found = Approvals(&self.owners_view()?.ledger)
            .find(id)?
            .filter(|(request, _)| request.digest() == shown);
        found.map(drop).ok_or_else(|| {
            crate::Error::new(
                "approval_changed",
                "no request has that id and the digest that was shown",
                "look at the approvals again",
            )
        })
    }

    /// Why a waiting call could not run even if it were approved, as when a rule now denies it.
    pub fn obstacle_to(&self, request: &Approval) -> Result<Option<Obstacle>> {
        obstacle(&*self.owners_view()?, request, &mut Batch::new(Timestamp::now()))
    }

    /// Lets one exact call run once, within `lasting` or else an hour. Refuses a call that has an
    /// [obstacle](Self::obstacle_to).
    pub fn approve(&self, id: &str, lasting: Option<Duration>) -> Result<Approval> {
        self.decide_approval(id, ApprovalState::Approved, None, lasting)
    }

    /// Refuses one exact call for an hour. Its agent is told the reason.
    pub fn reject(&self, id: &str, reason: Option<&str>) -> Result<Approval> {
        self.decide_approval(id, ApprovalState::Rejected, reason, None)
    }

    /// The writes whose results are unknown. Each holds its tool.
    pub fn holds(&self) -> Result<Vec<CallRecord>> {
        Ok(Calls(&self.owners_view()?.ledger).holds(Timestamp::now())?)
    }

    /// Records whether a held call took effect, and lifts its hold. The call is not retried.
    pub fn settle_hold(&self, id: &str, happened: bool, note: &str) -> Result<CallRecord> {
        self.change(|ledger, batch| {
            let call = Calls(ledger).resolve(id, happened, note, batch)?;
            Runs(ledger).add_after(
                id,
                OWNER,
                &Event::Witnessed { call: id.to_owned(), happened },
                batch,
            )?;
            Ok(call)
        })
    }

    fn decide_approval(
        &self,
        id: &str,
        state: ApprovalState,
        reason: Option<&str>,
        lasting: Option<Duration>,
    ) -> Result<Approval> {
        let lasting_ms =
            u64::try_from(lasting.unwrap_or(DECISION_LASTS).as_millis()).unwrap_or(u64::MAX);
        let project = self.owners_action(false)?;
        project.commit(|batch| {
            let approvals = Approvals(&project.ledger);
            let decided = approvals.decide(id, state, (OWNER, reason), lasting_ms, batch)?;
            if state == ApprovalState::Approved
                && let Some(obstacle) = obstacle(&project, &decided, batch)?
            {
                return Err(GuardError::CannotRun(decided.id, obstacle).into());
            }
            Ok(decided)
        })
    }

    fn change<T>(&self, plan: impl Fn(&dyn Ledger, &mut Batch) -> Result<T>) -> Result<T> {
        let project = self.owners_action(false)?;
        project.commit(|batch| plan(&project.ledger, batch))
    }
}

fn obstacle(
    project: &OpenProject,
    request: &Approval,
    batch: &mut Batch,
) -> Result<Option<Obstacle>> {
    let mut agents = project.agents().all()?.into_iter();
    let Some(agent) = agents.find(|agent| agent.name == request.agent && !agent.revoked) else {
        return Ok(Some(Obstacle::AgentRevoked));
    };
    if !agent.grants.include(&request.tool) {
        return Ok(Some(Obstacle::NotGranted));
    }
    // In an evaluation's trial, the agent's current run has rules of its own.
    let run = Joins::default().run_of(project, Some(&agent.name))?;
    let rules = project.rules_on(&request.tool, run.as_ref(), batch)?;
    let caller = Caller { agent: agent.name, generation: agent.generation, run: None };
    Ok(Approvals(&project.ledger).obstacle(request, &caller, &rules, batch.at())?)
}
