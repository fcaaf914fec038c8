//! The interface behind every door.

use std::path::PathBuf;
use std::sync::Arc;

use heeded_evidence::Name;

use super::{Coverage, Reply, Request};
use crate::actions::Workplace;
use crate::checkout::CheckoutRules;
use crate::guard::Upstreams;
use crate::sessions::GapNotes;
use crate::{Error, Result};

/// Answers an agent's requests, and checks its token once for each. Call it through an
/// [`AgentHandle`](super::AgentHandle), which decides what an error means.
pub trait Service {
    /// Answers one request.
    fn answer(&self, context: &Context, request: Request) -> Result<Reply>;

    /// Whether this tool, or any, must be taken to have a rule while nothing can be asked. `None`
    /// when only the caller's own machine can know.
    fn has_rules_on(&self, tool: Option<&str>) -> Option<bool>;

    /// The options by which the owner's commands reach the same store, if that is on this machine.
    fn owners_options(&self) -> Option<Vec<String>> {
        None
    }

    /// The machine on which a call's files are, unless that is another one.
    fn workplace(&self) -> Option<Workplace> {
        None
    }

    /// Notes that a write was let through in this session and not recorded, so that its gates close.
    fn note_gap(&self, _session: &str) {}
}

/// What holds for all the requests of one conversation.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Context {
    /// Names the session in which the agent's recalls and calls are recorded.
    pub session: Option<String>,
    /// The host that the session is in.
    pub host: Option<String>,
    /// The id under which a hook has announced the request, whose session it joins in place of `session`.
    pub announced_as: Option<String>,
    /// Whether the caller's machine has let a write through that this service never heard of.
    pub(super) follows_a_gap: bool,
    /// The run that they join, in place of the one that was last started for the agent.
    pub run: Option<Name>,
    /// Whether a door lists only those of Heeded's own tools that a host with hooks needs.
    pub(super) has_few_tools: bool,
    /// The way to upstream servers, without which their tools are refused.
    pub(super) upstreams: Option<Arc<dyn Upstreams>>,
    /// The files and folders that hold Heeded's hooks.
    pub(super) hook_files: Vec<PathBuf>,
    /// The rules of the checkout that the agent works in.
    pub(super) checkout_rules: Arc<CheckoutRules>,
    /// Its working folder in that checkout, as an agent on another machine says.
    pub(super) folder: Option<PathBuf>,
}

/// Stands in for a service whose settings cannot be used. It still knows which tools had rules, so
/// a hook fails closed on just those.
pub struct Unusable {
    cause: Error,
    coverage: Option<Coverage>,
}

impl Unusable {
    /// Every request fails with `cause`. Without `coverage`, every tool is taken to have a rule.
    pub fn new(cause: Error, coverage: Option<Coverage>) -> Self {
        Self { cause, coverage }
    }
}

impl Service for Unusable {
    fn answer(&self, _: &Context, _: Request) -> Result<Reply> {
        Err(self.cause.clone())
    }

    fn has_rules_on(&self, tool: Option<&str>) -> Option<bool> {
        Some(self.coverage.as_ref().is_none_or(|notes| notes.covers(tool).unwrap_or(false)))
    }

    fn workplace(&self) -> Option<Workplace> {
        self.coverage.as_ref().map(Coverage::workplace)
    }

    fn note_gap(&self, session: &str) {
        self.coverage.iter().for_each(|notes| GapNotes::in_home(notes.home()).add(session));
    }
}

impl<S: Service + ?Sized> Service for Arc<S> {
    fn answer(&self, context: &Context, request: Request) -> Result<Reply> {
        (**self).answer(context, request)
    }

    fn has_rules_on(&self, tool: Option<&str>) -> Option<bool> {
        (**self).has_rules_on(tool)
    }

    fn owners_options(&self) -> Option<Vec<String>> {
        (**self).owners_options()
    }

    fn workplace(&self) -> Option<Workplace> {
        (**self).workplace()
    }

    fn note_gap(&self, session: &str) {
        (**self).note_gap(session);
    }
}
