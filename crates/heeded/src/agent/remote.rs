//! The service on another machine.

use std::time::Duration;

use super::wire::{Answer, Message, VERSION, not_understood};
use super::{Context, Coverage, Reply, Request, Service};
use crate::actions::Workplace;
use crate::sessions::GapNotes;
use crate::{Error, Heeded, Project, Result};

/// A host that waits for a hook any longer lets its call through.
const HOOK_PATIENCE: Duration = Duration::from_secs(5);
const PATIENCE: Duration = Duration::from_secs(600);

/// Carries one message to a [`Gateway`](super::Gateway), with the agent's token.
pub trait Transport {
    /// Gives the answer, or fails once `patience` has run out. It never sends twice.
    fn exchange(&self, message: &[u8], patience: Duration) -> Result<Vec<u8>>;
}

/// Sends each request to a server. It opens no store.
pub struct Remote<T> {
    transport: T,
    project: Project,
    coverage: Coverage,
}

impl<T: Transport> Remote<T> {
    /// `project` places the files that requests name. `coverage` keeps what the server says of which
    /// tools have rules.
    pub fn new(transport: T, project: Project, coverage: Coverage) -> Self {
        Self { transport, project, coverage }
    }

    /// The same, with the project, the home and the token of a service that acts for an agent.
    #[doc(hidden)]
    pub fn for_agent(transport: T, agent: &Heeded) -> Self {
        Self::new(transport, agent.project().clone(), agent.coverage_notes())
    }
}

impl<T: Transport> Service for Remote<T> {
    fn answer(&self, context: &Context, request: Request) -> Result<Reply> {
        let patience = if request.is_from_a_hook() { HOOK_PATIENCE } else { PATIENCE };
        let gaps = GapNotes::in_home(self.coverage.home());
        // Only these two are sure to be recorded, and the gap with them.
        let is_recorded = matches!(request, Request::BeforeCall { .. } | Request::Finish { .. });
        let session_with_gap =
            context.session.as_ref().filter(|name| is_recorded && gaps.has(name));
        let message = Message {
            version: VERSION,
            id: None,
            session: context.session.clone(),
            host: context.host.clone(),
            announced_as: context.announced_as.clone(),
            follows_a_gap: session_with_gap.is_some(),
            folder: Some(self.project.working_folder())
                .filter(|folder| !folder.as_os_str().is_empty()),
            checkout_rules: (*context.checkout_rules).clone(),
            run: context.run.clone(),
            request: request.portable(&self.project)?,
        };
        let message = serde_json::to_vec(&message)
            .map_err(|cause| Error::new("usage", cause.to_string(), "check the paths"))?;
        let answer: Answer = serde_json::from_slice(&self.transport.exchange(&message, patience)?)
            .map_err(|_| not_understood())?;
        if let Some(covered) = &answer.covered {
            self.coverage.keep(covered);
        }
        let reply = answer.into_reply()?;
        let has_failed = matches!(&reply, Reply::Advice(advice) if advice.trouble.is_some());
        if let Some(session) = session_with_gap.filter(|_| !has_failed) {
            gaps.remove(session);
        }
        Ok(reply)
    }

    fn note_gap(&self, session: &str) {
        GapNotes::in_home(self.coverage.home()).add(session);
    }

    fn workplace(&self) -> Option<Workplace> {
        Some(self.coverage.workplace())
    }

    /// Of a server that has never answered, nothing is known.
    fn has_rules_on(&self, tool: Option<&str>) -> Option<bool> {
        Some(self.coverage.covers(tool).unwrap_or(true))
    }
}
