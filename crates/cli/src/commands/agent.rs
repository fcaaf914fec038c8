//! `heeded agent`, `owner`, `mcp` and `api`

use std::io::{self, IsTerminal};

use heeded::agent::Request;
use heeded::{Agent, Error, Grants, Token};
use serde_json::json;

use crate::global::{Global, setting};
use crate::screen::{Done, Screen, Stop};
use crate::show::{self, safe};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Add an agent, and print its token
    Add(Granting),
    /// List the agents
    List,
    /// Change what an agent may do. What is not named stays as it is
    Grant(Granting),
    /// Revoke an agent's token, from its next call on
    Revoke { name: Token },
}

#[derive(clap::Args)]
pub(crate) struct Granting {
    /// The agent's name
    name: Token,
    /// Allow only this tool (repeatable) [default: all of the project's]
    #[arg(long = "tool", value_name = "TOOL")]
    tools: Vec<String>,
    /// Allow no tool at all
    #[arg(long, conflicts_with = "tools")]
    no_tools: bool,
    /// Allow all of the project's tools again
    #[arg(long, conflicts_with_all = ["tools", "no_tools"])]
    all_tools: bool,
    /// Save its lessons without review
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    saves_lessons: Option<bool>,
    /// Trust it as a host, to declare, report and end any agent's runs
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    declares_tasks: Option<bool>,
}

#[derive(clap::Subcommand)]
pub(crate) enum Owner {
    /// Put a passphrase on the owner's actions. Scripts give it in HEEDED_PASSPHRASE
    Lock,
    /// Take the passphrase off
    Unlock,
}

impl Granting {
    fn apply_to(&self, grants: &mut Grants) {
        if self.all_tools || self.no_tools || !self.tools.is_empty() {
            grants.tools = (!self.all_tools).then(|| self.tools.iter().cloned().collect());
        }
        grants.saves_lessons = self.saves_lessons.unwrap_or(grants.saves_lessons);
        grants.declares_tasks = self.declares_tasks.unwrap_or(grants.declares_tasks);
    }
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let agents = match command {
        Command::Add(granting) => {
            let mut grants = Grants::default();
            granting.apply_to(&mut grants);
            let token = service.add_agent(&granting.name, &grants)?;
            // Alone on standard output, so that a script can take it.
            return screen.show(&json!({ "name": granting.name, "token": token }), |_| {
                let note = io::stdout().is_terminal().then(|| {
                    show::next_step("have the agent's host run `heeded mcp` with this in HEEDED_TOKEN. It is not shown again.")
                });
                [token.clone()].into_iter().chain(note).collect()
            });
        }
        Command::List => service.agents()?,
        Command::Grant(granting) => {
            vec![service.grant(&granting.name, |it| granting.apply_to(it))?]
        }
        Command::Revoke { name } => vec![service.revoke_agent(&name)?],
    };
    screen.show(&json!({ "agents": agents }), |_| {
        show::or_else(agents.iter().map(describe), "This project has no agents.")
    })
}

fn describe(agent: &Agent) -> String {
    let tools = match &agent.grants.tools {
        _ if agent.revoked => "revoked".into(),
        None => "all tools".into(),
        Some(tools) if tools.is_empty() => "no tools".into(),
        Some(tools) => Vec::from_iter(tools.iter().map(|tool| safe(tool))).join(", "),
    };
    let Grants { saves_lessons, declares_tasks, .. } = agent.grants;
    let rights =
        [(saves_lessons, "; saves lessons without review"), (declares_tasks, "; declares tasks")];
    let rights = rights.iter().filter(|(has, _)| *has && !agent.revoked).map(|(_, right)| *right);
    format!("{}  {tools}{}", show::id(&agent.name), String::from_iter(rights))
}

pub(crate) fn owner(command: Owner, global: &Global, screen: &mut Screen) -> Done {
    let (service, is_locking) = (global.owner()?, matches!(command, Owner::Lock));
    service.set_owner_lock(is_locking.then(new_passphrase).transpose()?.as_deref())?;
    screen.show(&json!({ "locked": is_locking }), |_| {
        vec![
            if is_locking {
                "The owner's actions now need the passphrase."
            } else {
                "The lock is off."
            }
            .into(),
        ]
    })
}

/// From the environment, or else from the terminal if there is one.
pub(crate) fn passphrase(prompt: &str) -> Option<String> {
    let ask =
        || io::stdin().is_terminal().then(|| rpassword::prompt_password(prompt).ok()).flatten();
    setting("HEEDED_PASSPHRASE").map(|it| it.to_string_lossy().into_owned()).or_else(ask)
}

pub(super) fn new_passphrase() -> heeded::Result<String> {
    let (first, again) = (passphrase("New passphrase: "), passphrase("Again: "));
    let missing = || {
        Error::new(
            "passphrase_missing",
            "no passphrase was given, or the two differ",
            "type it twice, or set HEEDED_PASSPHRASE",
        )
    };
    first.filter(|first| Some(first) == again.as_ref()).ok_or_else(missing)
}

pub(crate) fn mcp(few_tools: bool, global: &Global) -> Done {
    let session = format!("mcp {} {}", std::process::id(), jiff::Timestamp::now());
    let agent = global.agent()?.in_session(&session);
    if let Some(client) = global.client()? {
        agent.capabilities()?;
        return client
            .relay(session.replace(' ', "_"), io::stdin().lock(), io::stdout())
            .map_err(Stop::Output);
    }
    // A search for nothing only checks the token. Damaged rules must not keep the server from
    // starting, since it refuses each call and says why.
    agent.ask(Request::Search { queries: Vec::new(), limit: 0 })?;
    let agent = if few_tools { agent.with_few_tools() } else { agent };
    heeded_mcp::serve_agent(agent, io::stdin().lock(), io::stdout()).map_err(Stop::Output)
}

/// The token is not checked here: each request says for itself what a bad one means.
pub(crate) fn api(global: &Global, screen: &mut Screen) -> Done {
    screen.speak_json();
    let mut agent = global.agent()?;
    if global.url().is_none() {
        agent = agent.with_upstreams(heeded_mcp::upstreams());
    }
    agent.serve_lines(io::stdin().lock(), io::stdout()).map_err(Stop::Output)
}
