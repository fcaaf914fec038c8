//! The calls that a host runs itself, and that a hook only sees before and after.

use heeded_evidence::{Called, Event, Kind};
use heeded_guard::{Admission, Boundary, Call, Calls, Catalog, Refusal};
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
        if self.project.rules_on(tool, self.joined()?.as_ref(), unused)?.covers(tool) {
            if self.service.coverage_notes().covers(Some(tool)) != Some(true) {
                self.service.note_coverage(&self.project);
            }
            return Ok(true);
        }
        Ok(!credential.may_use(tool) && Catalog(&self.project.ledger).read_tool(tool)?.0.is_some())
    }

    /// Why the host must not run a call, if it must not.
    pub(crate) fn objection_to(&self, call: &Call) -> Result<Option<Refusal>> {
        if !self.is_covered(call.tool())? {
            return Ok(None);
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
            Err(error) => Some(super::unavailable(error)),
        })
    }

    /// Records what a host says of a call that it has run, whether or not it was admitted.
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
                && (was_admitted || !tool.read_only || run.declaration.is_some())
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
        if !was_admitted {
            project.shadow_call(call, None, joined.as_ref());
        }
        Ok(())
    }
}
