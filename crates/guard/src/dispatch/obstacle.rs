//! What has changed since a call asked for approval, so that approving it would let nothing run.

use heeded_receipts::ledger::LedgerError;
use jiff::Timestamp;

use super::approvals::Asked;
use super::{Approval, Approvals, Caller};
use crate::{Catalog, Reason, RuleSet, Verdict};

/// Why a call cannot run, even if it is approved.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Obstacle {
    /// The agent has no token.
    #[error("its agent has been revoked")]
    AgentRevoked,
    /// The agent's grants leave the tool out.
    #[error("its agent may no longer use this tool")]
    NotGranted,
    /// The tool has been removed.
    #[error("its tool is no longer registered")]
    ToolRemoved,
    /// The request is bound to an earlier token or schema.
    #[error("its agent's token or its tool's schema has changed since it was asked for")]
    Outdated,
    /// These rules deny the call.
    #[error("it is now denied by {}", Vec::from_iter(.0.iter().map(Reason::to_string)).join("; "))]
    Denied(Vec<Reason>),
}

impl Approvals<'_> {
    /// What would stop the call of an unexpired request, if its agent, as it is now, repeated it
    /// under these rules. A hold is no obstacle, since the approval can be used once it is lifted.
    pub fn obstacle(
        self,
        approval: &Approval,
        caller: &Caller,
        rules: &RuleSet,
        now: Timestamp,
    ) -> Result<Option<Obstacle>, LedgerError> {
        let (Some(tool), _) = Catalog(self.0).read_tool(&approval.tool)? else {
            return Ok(Some(Obstacle::ToolRemoved));
        };
        let asked = Asked {
            tool: &tool,
            arguments: &approval.arguments,
            folder: approval.folder.as_deref(),
            action: None,
        };
        let (found, _) = self.of_call(caller, asked, now)?;
        if found.is_none_or(|found| found.id != approval.id) {
            return Ok(Some(Obstacle::Outdated));
        }
        let mut ruling = rules.rule_on(&tool.name, &approval.arguments);
        if let Some(action) = &approval.action {
            ruling.join(rules.judge(action), false);
        }
        Ok((ruling.verdict == Verdict::Deny).then_some(Obstacle::Denied(ruling.rules)))
    }
}
