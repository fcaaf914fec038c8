//! Translating one hook event into a request, and the reply into what the host reads.

pub(crate) mod answers;
mod event;
mod oversized;

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use heeded::agent::{Printed, Reply, Request, Service};
use heeded::sessions::Ended;
use heeded::{AgentHandle, ErrorKind};

use crate::Host;
pub(crate) use event::Event;

/// How hosts start the names of the tools of Heeded's own MCP server.
pub(crate) const OWN_MCP_TOOLS: &str = "mcp__heeded__";

/// Those of them that only read lessons or propose something, and so need no prompt.
pub(crate) const MEMORY_TOOLS: [&str; 5] =
    ["recall", "assess", "propose_lesson", "try_rule", "propose_rule"];

/// How the objection to ending a turn starts.
pub(crate) const NOT_FINISHED: &str = "Not finished yet. ";

const MAX_EVENT_BYTES: u64 = 64 << 20;

/// How long a hook's service may wait for a locked store. A hook that outlasts its host's patience
/// lets the call through.
pub const HOOK_PATIENCE: Duration = Duration::from_secs(1);

/// What a hook has to say.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct HookAnswer {
    /// For standard output, which the host reads.
    pub output: Option<String>,
    /// What went wrong on the way, for standard error.
    pub trouble: Option<String>,
}

/// When in a conversation an event comes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Moment {
    Start,
    SubagentStart,
    Compaction,
    Prompt,
    BeforeCall,
    AfterCall,
    Finish,
}

/// What a call of a host's own tool does, in terms that are the same for every host.
#[derive(Default)]
pub(crate) struct ToolUse {
    /// The files that it is about.
    pub(crate) files: Vec<PathBuf>,
    /// The shell command that it runs.
    pub(crate) command: Option<String>,
}

/// Answers the event on `input`. `agent_in` gives the agent's handle for the folder that the host
/// works in.
pub fn answer_event<S: Service>(
    host: Host,
    mut input: impl Read,
    agent_in: impl Fn(&Path) -> AgentHandle<S>,
) -> HookAnswer {
    let adapter = host.adapter();
    let mut bytes = Vec::new();
    let read = input
        .by_ref()
        .take(MAX_EVENT_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|cause| cause.to_string());
    if bytes.len() as u64 > MAX_EVENT_BYTES {
        return oversized::answer(host, bytes.as_slice().chain(input), agent_in);
    }
    let parsed = read.and_then(|_| Event::parse(&bytes));
    let may_be_a_call = parsed.is_err() && Event::may_be_a_call(&bytes);
    drop(bytes);
    let mut event = match parsed {
        Ok(event) => event,
        Err(cause) => {
            let must_deny = may_be_a_call && agent_in(".".as_ref()).may_have_rules();
            let output =
                must_deny.then(|| adapter.deny("Not run: Heeded cannot read this call.", None));
            return HookAnswer { output, trouble: Some(cause) };
        }
    };
    let Some(host) = caller_of(host, &event) else { return HookAnswer::default() };
    let adapter = host.adapter();
    event.rename_call(adapter.renamed_tools());
    adapter.translate(&mut event);
    let Some(moment) = event.moment() else { return HookAnswer::default() };
    let Some(request) = request_for(host, moment, &event) else { return HookAnswer::default() };
    let agent = agent_in(event.folder())
        .in_session(&event.session_id)
        .in_host(host.as_str())
        .with_hook_files(Host::all_hook_files());
    if matches!(moment, Moment::BeforeCall | Moment::Finish) {
        let results = adapter.late_results(&event);
        if !results.is_empty() {
            // Without them, those calls only stay unknown.
            let _ = agent.ask(Request::LateResults(results));
        }
    }
    match agent.ask(request) {
        Ok(Reply::Refused(refusal)) if moment == Moment::Finish => {
            HookAnswer { output: Some(adapter.go_on(&event, &refusal.message)), trouble: None }
        }
        Ok(Reply::Refused(refusal)) => {
            let waiting =
                refusal.approval.as_ref().filter(|_| refusal.kind() == ErrorKind::NeedsApproval);
            let for_the_user = waiting.map(|id| how_to_approve(&agent, id));
            HookAnswer {
                output: Some(adapter.deny(&refusal.message, for_the_user.as_deref())),
                trouble: None,
            }
        }
        Ok(Reply::Ask(question)) => {
            HookAnswer { output: Some(answers::ask(&question)), trouble: None }
        }
        Ok(Reply::Advice(advice)) => HookAnswer {
            output: adapter.advise(&event, &advice).filter(|_| adapter.hears(moment, &event)),
            trouble: advice.trouble.map(|error| error.to_string()),
        },
        unusable => {
            let error = unusable.map_or_else(|error| error, Reply::unexpected);
            let output = (moment == Moment::BeforeCall)
                .then(|| adapter.deny(&format!("Not run: {error}."), None));
            HookAnswer { output, trouble: Some(error.to_string()) }
        }
    }
}

/// The host that has really sent an event to this host's hook. `None` if that has a hook of its own
/// here, which gets the same event.
fn caller_of(host: Host, event: &Event) -> Option<Host> {
    let is_the_guest = |guest: &Host| guest.adapter().has_sent(event);
    match host.adapter().guests().iter().copied().find(is_the_guest) {
        Some(guest) => {
            let root = event.workspace_roots.first().map_or(event.root(), PathBuf::as_path);
            (!guest.has_hooks_in(root)).then_some(guest)
        }
        None => Some(host),
    }
}

/// For the person, who may be in any folder when they type it.
fn how_to_approve(agent: &AgentHandle<impl Service>, id: &str) -> String {
    match agent.owners_options() {
        Some(options) => {
            let words = ["heeded"]
                .into_iter()
                .chain(options.iter().map(String::as_str))
                .chain(["approve", id]);
            format!(
                "A call waits for your approval. To let it run once, run this in your own terminal: {}",
                shlex::try_join(words).unwrap_or_default()
            )
        }
        None => format!(
            "A call waits for approval. The project's owner lets it run once with: heeded approve {id}"
        ),
    }
}

fn request_for(host: Host, moment: Moment, event: &Event) -> Option<Request> {
    let conversation = event.conversation();
    let hears = |moment| host.adapter().hears(moment, event);
    let tool_use = || Some(host.owner_of(&event.tool_name)?.adapter().tool_use(event));
    Some(match moment {
        Moment::Start => Request::ContextStarted { conversation, task: None },
        Moment::SubagentStart => Request::ContextStarted {
            conversation,
            task: Some(host.adapter().task_of_subagent(event)),
        },
        Moment::Compaction => Request::ContextCompacted { conversation },
        // Some hosts hand Heeded's own objection back, as if the user had typed it.
        Moment::Prompt if event.prompt.starts_with(NOT_FINISHED) => return None,
        Moment::Prompt => Request::Prompt {
            turn: event.turn(),
            prompt: event.prompt.clone(),
            loaded: host.adapter().loaded_files(event.root()),
            unheard: !hears(moment),
        },
        Moment::Finish => Request::Finish { is_repeat: event.stop_hook_active },
        Moment::BeforeCall if event.tool_name.starts_with(OWN_MCP_TOOLS) => {
            Request::Announce { id: event.call_id()?.to_owned() }
        }
        Moment::BeforeCall => {
            let call = host.describe(event.call(), event.folder());
            let call = if host.adapter().can_ask(event) { call.where_host_can_ask() } else { call };
            Request::BeforeCall {
                conversation,
                files: tool_use()?.files,
                call,
                unheard: !hears(moment),
            }
        }
        Moment::AfterCall if event.tool_name.starts_with(OWN_MCP_TOOLS) => return None,
        Moment::AfterCall => {
            let ToolUse { files, command } = tool_use()?;
            let ok = host.adapter().succeeded(event).or_else(|| {
                match host.adapter().late_results(event).get(event.call_id()?)?.how {
                    Ended::Succeeded => Some(true),
                    Ended::Failed | Ended::NoEffect => Some(false),
                    _ => None,
                }
            });
            let call = host.describe(event.call(), event.folder());
            let is_a_command = call.action().is_some_and(|action| action.line.is_some());
            let shows_failure = is_a_command && event.shows_failure();
            // A subagent's output is not in the main context, and a failed command's may have been cut.
            let is_seen_whole = event.agent_id.is_none() && ok != Some(false) && hears(moment);
            let printed = command.filter(|_| is_seen_whole).map(|command| {
                Printed::new(&command, event.cwd.clone().unwrap_or_default(), &event.output())
            });
            let has_failed = is_a_command && (shows_failure || ok == Some(false));
            let error = (has_failed && hears(moment)).then(|| event.streams().join("\n"));
            let files = (hears(moment) && !hears(Moment::BeforeCall)).then_some(files);
            Request::AfterCall { conversation, call, ok, shows_failure, printed, error, files }
        }
    })
}
