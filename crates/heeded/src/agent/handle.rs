//! An agent's handle, on which none of the owner's actions exists.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use heeded_evidence::Name;
use heeded_guard::{Call, Effect, Refusal};

use super::failure::OnFailure;
use super::local::Local;
use super::{Context, Reply, Request, Service};
use crate::access::Heeded;
use crate::checkout::{CheckoutRules, RuleFile};
use crate::guard::{
    Capabilities, Dispatched, Permit, Upstreams, nested_call, run_handler, unavailable,
};
use crate::lessons::Proposed;
use crate::recall::{Assessed, Assessment, Question, Recall};
use crate::{Error, Result};

/// Any service that threads can share.
pub type Shared = Arc<dyn Service + Send + Sync>;

/// One agent's way to Heeded. Clones are cheap.
///
/// ```compile_fail
/// # fn misuse(agent: heeded::AgentHandle) {
/// agent.remember("Only the owner saves a lesson.");
/// # }
/// ```
#[derive(Clone)]
pub struct AgentHandle<S = Shared> {
    service: S,
    context: Context,
}

impl Heeded {
    /// A handle for the agent that holds this token, which is checked on every request. The token
    /// alone says which project that is. All handles share this service's connections and indexes,
    /// and start with its run and its retrievers.
    pub fn agent(&self, token: &str) -> AgentHandle {
        AgentHandle::new(Local::new(self.duplicate().holding(token))).shared()
    }
}

/// A handle that asks as this service's own caller. The owner may ask whatever an agent may, except
/// to call a tool.
impl From<&Heeded> for AgentHandle {
    fn from(service: &Heeded) -> Self {
        AgentHandle::new(Local::new(service.duplicate())).shared()
    }
}

impl<S: Service + Send + Sync + 'static> AgentHandle<S> {
    /// The same handle, under the type that does not say which service is behind it.
    pub fn shared(self) -> AgentHandle {
        AgentHandle { service: Arc::new(self.service), context: self.context }
    }
}

impl<S: Service> AgentHandle<S> {
    /// A handle on any service, such as a [remote](super::Remote) one.
    pub fn new(service: S) -> Self {
        Self { service, context: Context::default() }
    }

    /// The service behind it.
    pub fn into_service(self) -> S {
        self.service
    }

    /// Records its recalls and calls in the session of this name.
    pub fn in_session(mut self, session: &str) -> Self {
        self.context.session = Some(session.to_owned());
        self
    }

    /// Has it join the session that [announced](Request::Announce) this call, if one did.
    pub fn announced_as(mut self, id: &str) -> Self {
        self.context.announced_as = Some(id.to_owned());
        self
    }

    /// Names the host that its session is in.
    pub fn in_host(mut self, host: &str) -> Self {
        self.context.host = Some(host.to_owned());
        self
    }

    /// Asks doors to list only those of Heeded's own tools that a host with hooks needs.
    pub fn with_few_tools(mut self) -> Self {
        self.context.has_few_tools = true;
        self
    }

    /// Whether that was asked for.
    pub fn has_few_tools(&self) -> bool {
        self.context.has_few_tools
    }

    /// Makes its recalls and calls join this run, and not the one last started for the agent.
    pub fn in_run(mut self, run: Name) -> Self {
        self.context.run = Some(run);
        self
    }

    /// Lets it [call](Request::Call) upstream servers' tools.
    pub fn with_upstreams(mut self, upstreams: Arc<dyn Upstreams>) -> Self {
        self.context.upstreams = Some(upstreams);
        self
    }

    /// Names the settings files and plugin folders that hold Heeded's hooks, which no call may take
    /// out. A relative path starts from a checkout's root.
    pub fn with_hook_files(mut self, files: Vec<PathBuf>) -> Self {
        self.context.hook_files = files;
        self
    }

    /// Sends a request. If a request for advice fails, the reply has no advice; if a call cannot be
    /// checked, the reply refuses it. Any other failure is an error.
    pub fn ask(&self, request: Request) -> Result<Reply> {
        self.ask_in(&self.context, request)
    }

    pub(super) fn context(&self) -> &Context {
        &self.context
    }

    pub(super) fn ask_in(&self, context: &Context, mut request: Request) -> Result<Reply> {
        let name = request.name();
        let context = &self.with_checkout_rules(context, &request);
        let on_failure = OnFailure::of(&request);
        let started = Instant::now();
        let is_about_a_write = request.is_about_a_write();
        let answer = || {
            if let Request::AfterCall { call, .. } = &mut request {
                self.place(context, call);
            }
            let built_in = request.call_mut().and_then(|call| {
                self.place(context, call);
                heeded_guard::built_in_refusal(call.action()?)
            });
            // The service is asked even so, to record the call. That refusal needs no answer from it.
            let answered = self.service.answer(context, request);
            built_in.map_or(answered, |refusal| Ok(Reply::Refused(refusal)))
        };
        let answered = catch_unwind(AssertUnwindSafe(answer)).unwrap_or_else(|_| {
            Err(Error::new("runtime_unavailable", "Heeded failed while it answered", "try again"))
        });
        let code = match &answered {
            Ok(Reply::Refused(refusal)) => refusal.code,
            Ok(_) => "ok",
            Err(error) => error.code(),
        };
        tracing::info!(request = name, code, elapsed = ?started.elapsed(), "answered");
        let reply = answered
            .or_else(|error| on_failure.reply(error, &self.service, &context.checkout_rules));
        let went_unrecorded =
            matches!(&reply, Ok(Reply::Advice(advice)) if advice.trouble.is_some());
        if let Some(session) =
            context.session.as_ref().filter(|_| is_about_a_write && went_unrecorded)
        {
            self.service.note_gap(session);
        }
        reply
    }

    fn with_checkout_rules(&self, context: &Context, request: &Request) -> Context {
        let mut context = context.clone();
        if request.meets_rules()
            && let Some(rules) = self.checkout_rules()
        {
            context.checkout_rules = rules.into();
        }
        context
    }

    /// `None` unless the agent's checkout is on this machine.
    fn checkout_rules(&self) -> Option<CheckoutRules> {
        let workplace = self.service.workplace()?;
        Some(RuleFile::of(workplace.project(), workplace.home()?)?.for_a_request())
    }

    /// Finds a call's files on this machine.
    fn place(&self, context: &Context, call: &mut Call) {
        let folder = PathBuf::from(call.folder().unwrap_or("."));
        if let Some((action, workplace)) = call.action_mut().zip(self.service.workplace()) {
            workplace.with_hook_files(&context.hook_files).place(action, &folder);
        }
    }

    /// The global options with which the owner's commands reach this agent's store and project, for
    /// a message to a person. `None` if the store is on a server.
    pub fn owners_options(&self) -> Option<Vec<String>> {
        self.service.owners_options()
    }

    /// Whether a call that cannot even be read must be refused, because some tool may have a rule.
    pub fn may_have_rules(&self) -> bool {
        self.service.has_rules_on(None).unwrap_or(true)
            || self.checkout_rules().is_some_and(|rules| rules.has_a_firm_one())
    }

    /// Whether a firm rule may be about this call's tool, or about the sort of thing that it does.
    pub fn may_have_rules_on(&self, call: &Call) -> bool {
        let of_checkout = self.checkout_rules().unwrap_or_default();
        call.aspects().any(|aspect| {
            of_checkout.firmly_cover(aspect)
                || self.service.has_rules_on(Some(aspect)).unwrap_or(true)
        })
    }

    /// Delivers the lessons that bear on a question, or none, and keeps the decision.
    pub fn recall(&self, question: impl Into<Question>) -> Result<Recall> {
        match self.ask(Request::Recall(question.into()))? {
            Reply::Recall(recall) => Ok(*recall),
            other => Err(other.unexpected()),
        }
    }

    /// Records a verdict on the lessons of one of this agent's decisions, once.
    pub fn assess(&self, decision: &str, assessment: Assessment) -> Result<Assessed> {
        match self.ask(Request::Assess { decision: decision.to_owned(), assessment })? {
            Reply::Assessed(assessed) => Ok(*assessed),
            other => Err(other.unexpected()),
        }
    }

    /// Queues a lesson for the owner's review, or saves it if the owner allows that.
    pub fn propose(&self, text: &str) -> Result<Proposed> {
        match self.ask(Request::ProposeLesson { text: text.to_owned() })? {
            Reply::Proposed(proposed) => Ok(proposed),
            other => Err(other.unexpected()),
        }
    }

    /// Who this agent is, and what it may use.
    pub fn capabilities(&self) -> Result<Capabilities> {
        match self.ask(Request::Capabilities)? {
            Reply::Capabilities(capabilities) => Ok(capabilities),
            other => Err(other.unexpected()),
        }
    }

    /// Admits a call of a tool that the caller runs itself, runs the handler on exactly the checked
    /// arguments, and settles it. A handler that panics leaves the result unknown.
    pub fn dispatch(&self, call: Call, handler: impl FnOnce(&Permit) -> Effect) -> Dispatched {
        let permit = match self.admit(call) {
            Ok(permit) => permit,
            Err(answer) => return answer,
        };
        let effect = run_handler(|| handler(&permit));
        let call = permit.id().map(String::from);
        if let Some(call) = call.clone() {
            // The answer is true whether or not it can be recorded, and the hold covers the rest.
            let _ = self.ask(Request::Settle { call, effect: effect.clone() });
        }
        Dispatched::after(call, effect)
    }

    fn admit(&self, call: Call) -> std::result::Result<Permit, Dispatched> {
        let refusal: Refusal = match nested_call()
            .map_or_else(|| self.ask(Request::Admit(call)), |nested| Ok(Reply::Refused(nested)))
        {
            Ok(Reply::Admitted(permit)) => return Ok(permit),
            Ok(Reply::Replayed { call, result }) => {
                return Err(Dispatched::Replayed { call, result });
            }
            Ok(Reply::Refused(refusal)) => refusal,
            Ok(other) => unavailable(other.unexpected()),
            Err(error) => unavailable(error),
        };
        Err(Dispatched::Refused(refusal))
    }
}
