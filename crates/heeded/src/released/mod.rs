//! The agents' methods of the first release, which the [protocol](crate::agent) replaces. They only
//! forward.

use std::collections::BTreeSet;

use heeded_evidence::{Cause, Opinion};
use heeded_guard::{Admission, Admitted, Call, Effect, Refusal, Ruling, Server, Tool};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::access::Heeded;
use crate::evidence::OwnRun;
use crate::guard::{Capabilities, Captures, Dispatched, unavailable};
use crate::lessons::Proposed;
use crate::recall::Question;
use crate::{Agent, Result, Sha256};

impl Heeded {
    /// Acts as the agent that holds this token, which is checked on every call.
    #[deprecated(note = "use `Heeded::agent`, and its `AgentHandle`")]
    pub fn with_token(self, token: &str) -> Self {
        self.holding(token)
    }

    /// The same home, folder and environment, for the agent that holds this token.
    #[deprecated(note = "use `Heeded::agent`, and its `AgentHandle`")]
    pub fn as_agent(&self, token: &str) -> Self {
        let mut agent = self.duplicate().holding(token);
        agent.joins = Default::default();
        agent.retrievers.clear();
        agent
    }

    /// For a caller on another machine: no path that it gives is ever opened here.
    #[deprecated(note = "use `agent::Gateway`")]
    pub fn elsewhere(self) -> Self {
        self.for_another_machine()
    }

    /// Chains an agent's recalls and calls to each other while it is in no run.
    #[deprecated(note = "use `AgentHandle::in_session`")]
    pub fn with_session(mut self, session: &str) -> Self {
        self.joins.session = Some(session.to_owned());
        self
    }

    /// The project that this agent's token is of, once the token has been checked.
    #[deprecated(note = "use `agent::Visitor::project`")]
    pub fn own_project(&self) -> Result<String> {
        let caller = self.access()?;
        caller.agent().map(|_| caller.project.name.clone())
    }

    /// The agent that this acts for.
    #[deprecated(note = "use `AgentHandle::capabilities`")]
    pub fn whoami(&self) -> Result<Agent> {
        Ok(self.access()?.agent()?.agent().clone())
    }

    /// Who this agent is, and what it may use.
    #[deprecated(note = "use `AgentHandle::capabilities`")]
    pub fn capabilities(&self) -> Result<Capabilities> {
        self.access()?.capabilities()
    }

    /// As an agent, queues a lesson for review, or saves it if the owner allows that.
    #[deprecated(note = "use `AgentHandle::propose`")]
    pub fn propose(&self, text: &str) -> Result<Proposed> {
        self.access()?.propose_lesson(text)
    }

    /// Whether any of the project's lessons is pinned or tied for a question.
    #[deprecated(note = "send `Request::BeforeCall` through an `AgentHandle`")]
    pub fn has_lessons_for(&self, question: &Question) -> Result<bool> {
        self.access()?.has_lessons_for(question)
    }

    /// What is on record of this agent's current run.
    #[deprecated(note = "send `Request::OwnRun` through an `AgentHandle`")]
    pub fn own_run(&self) -> Result<OwnRun> {
        self.access()?.own_run()
    }

    /// Records this agent's view of its current run, as a model's judgement.
    #[deprecated(note = "send `Request::JudgeOwnRun` through an `AgentHandle`")]
    pub fn judge_own_run(&self, opinion: Opinion) -> Result<()> {
        self.access()?.judge_own_run(opinion)
    }

    /// Records why this agent thinks that its current run went wrong.
    #[deprecated(note = "send `Request::ProposeDiagnosis` through an `AgentHandle`")]
    pub fn propose_diagnosis(&self, cause: Cause, reason: &str) -> Result<()> {
        self.access()?.propose_diagnosis(cause, reason)
    }

    /// A tool that the agent may use, and its server, with that server's secrets.
    #[deprecated(note = "implement `guard::Upstreams`, and send `Request::Call`")]
    pub fn route(&self, tool: &str) -> std::result::Result<(Tool, Server), Refusal> {
        self.access()
            .and_then(|caller| caller.route(tool))
            .map_err(unavailable)?
            .ok_or_else(Refusal::unknown_tool)
    }

    /// What the rules would say now. It admits nothing and reserves nothing.
    #[deprecated(note = "send `Request::Check` through an `AgentHandle`")]
    pub fn check(&self, call: &Call) -> std::result::Result<Ruling, Refusal> {
        self.access().and_then(|caller| caller.check(call)).map_err(unavailable)?
    }

    /// Admits a call. Run an admitted call once, and then settle it.
    #[deprecated(note = "send `Request::Admit` through an `AgentHandle`")]
    pub fn admit(&self, call: &Call) -> Admission {
        let admission = self.access().and_then(|caller| caller.admit(call));
        admission.unwrap_or_else(|error| Admission::Refused(unavailable(error)))
    }

    /// The call's receipt or refusal, if it has one. `None` admits nothing and reserves nothing.
    #[deprecated(note = "implement `guard::Upstreams`, and send `Request::Call`")]
    pub fn answer_without_running(&self, call: &Call) -> Option<Dispatched> {
        match self.access().and_then(|caller| caller.answer_or_plan(call)) {
            Ok(planned) => planned.err(),
            Err(error) => Some(Dispatched::Refused(unavailable(error))),
        }
    }

    /// Records how a call ended, even if the agent has been revoked since.
    #[deprecated(note = "send `Request::Settle` through an `AgentHandle`")]
    pub fn settle(&self, admitted: Admitted, effect: &Effect) -> Result<()> {
        self.open(false)?.settle(&admitted, effect)
    }

    /// Settles one of this agent's running calls of a plugin's tools, by its id.
    #[deprecated(note = "send `Request::Settle` through an `AgentHandle`")]
    pub fn settle_own(&self, call: &str, effect: &Effect) -> Result<()> {
        self.access()?.settle_own(call, effect)
    }

    /// Admits a call, runs the handler on exactly the checked call, and settles it.
    #[deprecated(note = "use `AgentHandle::dispatch`, or `Request::Call` for an upstream's tool")]
    pub fn dispatch(&self, call: &Call, handler: impl FnOnce(&Admitted) -> Effect) -> Dispatched {
        let dispatched = self.access().and_then(|caller| {
            Ok(match Dispatched::unless_admitted(caller.admit(call)?) {
                Ok(admitted) => caller.project.run_and_settle(admitted, handler),
                Err(answer) => answer,
            })
        });
        dispatched.unwrap_or_else(|error| Dispatched::Refused(unavailable(error)))
    }

    /// Keeps a large result, encrypted, for this agent alone. Gives its capture id.
    #[deprecated(note = "use `guard::Captures::keep`")]
    pub fn keep_capture(&self, text: &str) -> Result<String> {
        Captures(&self.access()?).keep(text)
    }

    /// A result that was kept for this agent.
    #[deprecated(note = "send `Request::ReadCapture` through an `AgentHandle`")]
    pub fn kept_capture(&self, id: &str) -> Result<Vec<u8>> {
        Captures(&self.access()?).bytes(id)
    }

    /// Whether a call of this tool has anything to pass: a rule, or a grant that leaves it out.
    #[deprecated(note = "send `Request::BeforeCall` through an `AgentHandle`")]
    pub fn is_covered(&self, tool: &str) -> Result<bool> {
        self.access()?.is_covered(tool)
    }

    /// Records what a host says of a call that it has run itself.
    #[deprecated(note = "send `Request::AfterCall` through an `AgentHandle`")]
    pub fn report_call(&self, call: &Call, ok: Option<bool>) -> Result<()> {
        self.access()?.report_call(call, ok)
    }

    /// What a hook has noted of one of this agent's conversations.
    #[deprecated(note = "the requests of a conversation keep their own notes")]
    pub fn notes<T: Default + DeserializeOwned>(&self, conversation: &str) -> Result<T> {
        self.access()?.notes(conversation)
    }

    /// Changes those notes, in step with any other process. They must hold no content.
    #[deprecated(note = "the requests of a conversation keep their own notes")]
    pub fn change_notes<T, R>(&self, conversation: &str, change: impl Fn(&mut T) -> R) -> Result<R>
    where
        T: Clone + Default + PartialEq + Serialize + DeserializeOwned,
    {
        self.access()?.change_notes(conversation, change)
    }

    /// Whether a rule covered this host's tool, or any, when that was last noted.
    #[deprecated(note = "use `agent::Coverage`")]
    pub fn was_covered(&self, tool: Option<&str>) -> Option<bool> {
        self.coverage_notes().covers(tool)
    }

    /// The digests of the names of those tools, for an agent on another machine.
    #[deprecated(note = "use `agent::Visitor::covered`")]
    pub fn coverage(&self) -> Result<BTreeSet<Sha256>> {
        let caller = self.access()?;
        caller.agent().and_then(|_| caller.project.covered_digests())
    }

    /// Notes what a server has said of those tools.
    #[deprecated(note = "`agent::Remote` does this itself")]
    pub fn keep_coverage(&self, covered: &BTreeSet<Sha256>) {
        self.coverage_notes().keep(covered);
    }
}
