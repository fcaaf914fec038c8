//! The calls that a host runs itself, and that a hook only sees before and after.

use heeded_authority::Candidates;
use heeded_evidence::{Called, Event, Kind};
use heeded_guard::{
    ActionVerdict, Admission, Boundary, Call, Calls, Catalog, Judgement, Refusal, Server, Verdict,
};
use heeded_receipts::ledger::Batch;
use jiff::Timestamp;

use crate::Result;
use crate::access::Access;

impl Access<'_> {
    /// Whether a hook may speak of this tool. An upstream server's calls are judged once, where
    /// they are run.
    pub(crate) fn is_hosts_own(&self, tool: &str) -> Result<bool> {
        let catalog = Catalog(&self.project.ledger);
        Ok(match catalog.read_tool(tool)? {
            (Some(tool), _) => catalog.server(&tool.server)?.boundary != Boundary::Dispatcher,
            (None, _) => !tool.contains("__"),
        })
    }

    /// Whether a call of this tool has anything to pass: a rule, or a grant that leaves it out.
    pub(crate) fn is_covered(&self, tool: &str) -> Result<bool> {
        let credential = self.agent()?;
        let unused = &mut Batch::new(Timestamp::now());
        if self.rules_on(tool, self.joined()?.as_ref(), unused)?.covers(tool) {
            if self.service.coverage_notes().covers(Some(tool)) != Some(true) {
                self.service.note_coverage(&self.project);
            }
            return Ok(true);
        }
        Ok(!credential.may_use(tool) && Catalog(&self.project.ledger).read_tool(tool)?.0.is_some())
    }

    /// What the action rules say of a call. An `ask` or a reminder gives way to a firmer rule on the
    /// tool's arguments.
    pub(crate) fn judge(&self, call: &Call) -> Result<Option<Judgement>> {
        let Some(action) = call.action() else { return Ok(None) };
        let rules = self.standing_rules()?;
        let is_covered = |aspect: &str| rules.firmly_covered().any(|covered| covered == aspect);
        if let Some(aspect) = call.aspects().find(|aspect| is_covered(aspect)) {
            // After a restore, these may not be the rules that the owner last chose.
            self.acting_agent()?;
            if self.service.coverage_notes().covers(Some(aspect)) != Some(true) {
                self.service.note_coverage(&self.project);
            }
        }
        let judgement = rules.judge_after(call.history(), action);
        let is_outranked = match judgement.verdict {
            ActionVerdict::Allow => return Ok(None),
            ActionVerdict::Remind | ActionVerdict::Ask if rules.covers(call.tool()) => {
                self.check(call)?.is_ok_and(|ruling| ruling.verdict != Verdict::Allow)
            }
            _ => false,
        };
        Ok((!is_outranked).then_some(judgement))
    }

    /// Why the host must not run a call, if it must not. A call that no rule stops leaves nothing in
    /// the ledger, outside a declared run.
    pub(crate) fn objection_to(
        &self,
        call: &Call,
        judged: Option<&Judgement>,
    ) -> Result<Option<Refusal>> {
        let firm = judged.filter(|judgement| match judgement.verdict {
            ActionVerdict::Ask => !call.host_can_ask(),
            verdict => verdict > ActionVerdict::Ask,
        });
        if firm.is_none() && !self.is_covered(call.tool())? {
            return Ok(None);
        }
        if firm.is_none() && self.passes_unrecorded(call)? {
            return Ok(None);
        }
        // A host that was installed before it had this tool has not registered it.
        if let Some(judgement) = firm
            && Catalog(&self.project.ledger).read_tool(call.tool())?.0.is_none()
        {
            return Ok(Some(judgement.denial()));
        }
        Ok(match self.admit(call) {
            Ok(Admission::Admitted(_)) => None,
            // The same event again, as when two settings files name this hook.
            Ok(Admission::Refused(refusal)) if refusal.is_already_admitted() => None,
            Ok(Admission::Refused(refusal)) => Some(refusal),
            Ok(Admission::Replayed { call, .. }) => {
                let message = format!("Not run: this call has already run, as {call}.");
                Some(Refusal::new("already_run", message))
            }
            Err(error) => Some(match firm.filter(|firm| firm.verdict == ActionVerdict::Deny) {
                Some(judgement) => judgement.denial(),
                None => super::unavailable(error),
            }),
        })
    }

    /// Whether the rules on its tool allow a call that is in no declared run. Such a call has no receipt
    /// and spends no approval, so only the arguments that a rule looks at are read.
    fn passes_unrecorded(&self, call: &Call) -> Result<bool> {
        let joined = self.joined()?;
        let is_hooks = |(_, server): (_, Server)| server.boundary == Boundary::Hook;
        if joined.as_ref().is_some_and(|joined| joined.declaration.is_some())
            || !self.route(call.tool())?.is_some_and(is_hooks)
        {
            return Ok(false);
        }
        let rules =
            self.rules_on(call.tool(), joined.as_ref(), &mut Batch::new(Timestamp::now()))?;
        let passes = rules.allow(call);
        if passes {
            self.project.shadow_call(call, None, joined.as_ref());
        }
        Ok(passes)
    }

    /// Records in the ledger what a host says of a call that it has run, if that used an approval or
    /// is part of a declared run.
    pub(crate) fn report_call(&self, call: &Call, ok: Option<bool>) -> Result<()> {
        let agent = &self.acting_agent()?.agent().name;
        let project = &self.project;
        let (Some(tool), _) = Catalog(&project.ledger).read_tool(call.tool())? else {
            return Ok(());
        };
        let joined = self.joined()?;
        let was_admitted = project.commit(|batch| -> Result<bool> {
            let (id, was_admitted) =
                Calls(&project.ledger).settle_reported(agent, call, ok, batch)?;
            if let Some(run) = &joined
                && (was_admitted || run.declaration.is_some())
            {
                let called = Called {
                    id: id.clone(),
                    tool: tool.name.clone(),
                    kind: if tool.read_only { Kind::Read } else { Kind::Write },
                    arguments: call.parsed_arguments().unwrap_or_default(),
                    covered: false,
                    refused: None,
                };
                project.runs().add(run.key, "hook", &Event::Called(called), batch)?;
                project.runs().add(run.key, "hook", &Event::Settled { call: id, ok }, batch)?;
            }
            Ok(was_admitted)
        })?;
        // One that a rule covers was tried before it ran.
        let is_on_trial = !Candidates(&project.ledger).in_shadow(call.tool())?.is_empty();
        if is_on_trial && !was_admitted && !self.is_covered(call.tool())? {
            project.shadow_call(call, None, joined.as_ref());
        }
        Ok(())
    }
}
