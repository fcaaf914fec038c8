//! `heeded server`

use std::path::{Path, PathBuf};

use heeded::Error;
use heeded::guard::{Boundary, Launch, Server, Tool};
use heeded_receipts::Json;
use serde::Serialize;

use crate::global::{Global, working_folder};
use crate::screen::{Done, Screen};
use crate::show::{self, FAINT, NOTICE, Paint};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Put an MCP server behind the guard, and pin its tools' schemas
    Add {
        /// Its tools become NAME__tool
        name: String,
        /// A variable for it, kept encrypted: NAME=VALUE, or NAME to copy yours (repeatable)
        #[arg(long, value_name = "VARIABLE")]
        env: Vec<String>,
        /// After this many seconds a call's result is unknown
        #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=86_400))]
        timeout: u64,
        /// For a program that runs its own tools: a JSON list of their MCP definitions, or - for standard input
        #[arg(long, value_name = "FILE", conflicts_with_all = ["command", "env"])]
        tools: Option<PathBuf>,
        /// The command that starts it
        #[arg(last = true, required_unless_present = "tools")]
        command: Vec<String>,
    },
    /// List the tools
    List,
    /// Pin a server's tools as they are now, after they have changed
    Accept { name: String },
    /// Declare that tools change nothing, so that they leave no record and are never held
    ReadOnly {
        #[arg(required = true, value_name = "TOOL")]
        tools: Vec<String>,
        /// Make them writes again
        #[arg(long)]
        undo: bool,
    },
    /// Remove a server, its secrets and its tools
    Remove { name: String },
}

#[derive(Serialize)]
struct Listing {
    tools: Vec<Tool>,
    /// Those that are new, or have another schema than before.
    changed: Vec<String>,
    /// Why active rules no longer fit their tools.
    misfit_rules: Vec<String>,
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let before = service.tools()?;
    let listed = |server: Server| {
        let tools = server.launch.as_ref().map(heeded_mcp::list_tools);
        let hosted = || {
            Error::new(
                "registration_refused",
                "its host registers this server's tools",
                "use that host",
            )
        };
        Ok((server, tools.ok_or_else(hosted)??))
    };
    let about = match &command {
        Command::Add { name, .. } | Command::Accept { name } => Some(name.clone()),
        _ => None,
    };
    match command {
        Command::Add { name, timeout, tools: Some(file), .. } => {
            let server = Server {
                timeout_ms: 1000 * timeout,
                boundary: Boundary::Plugin,
                ..Server::hosted(&name)
            };
            service.register(&server, &definitions_in(&file)?).map(drop)?;
        }
        Command::Add { name, env, timeout, command, .. } => {
            let launch = Launch {
                command,
                folder: working_folder()?,
                env: env.iter().map(|it| variable(it)).collect::<heeded::Result<_>>()?,
            };
            let server = Server {
                launch: Some(launch),
                timeout_ms: 1000 * timeout,
                ..Server::hosted(&name)
            };
            service.register_listed(|_| listed(server), &name).map(drop)?;
        }
        Command::Accept { name } => {
            service.register_listed(|known| listed(known?), &name).map(drop)?
        }
        Command::ReadOnly { tools, undo } => service.declare_read_only(&tools, !undo)?,
        Command::Remove { name } => service.remove_server(&name)?,
        Command::List => {}
    }
    let tools = service.tools()?;
    let is_changed = |tool: &&Tool| {
        !before.iter().any(|it| (&it.name, it.schema_sha256) == (&tool.name, tool.schema_sha256))
    };
    let changed = tools.iter().filter(is_changed).map(|tool| tool.name.clone()).collect();
    screen.show(&Listing { tools, changed, misfit_rules: service.misfit_rules()? }, |listing| {
        let describe = |tool: &Tool| {
            let mark = if listing.changed.contains(&tool.name) { format!("  {}", Paint(NOTICE, "pinned now")) } else { String::new() };
            format!("{}  {}{mark}", Paint(FAINT, if tool.read_only { "read " } else { "write" }), show::id(&tool.name))
        };
        let next = (!listing.changed.is_empty()).then(|| {
            let heeded = global.command_prefix();
            show::next_step(format!("`{heeded} server read-only TOOL...` for those that change nothing, then `{heeded} rule enforce FILE`"))
        });
        let misfits = listing.misfit_rules.iter().map(|it| Paint(NOTICE, format!("Now an {}", show::safe(it))).to_string());
        let shown = listing.tools.iter().filter(|it| about.as_ref().is_none_or(|name| it.server == *name));
        show::or_else(shown.map(describe).chain(misfits).chain(next), "This project has no tools.")
    })
}

fn definitions_in(file: &Path) -> heeded::Result<Vec<Json>> {
    let too_large = || {
        Error::new(
            "usage",
            "--tools is over the limit of 16 MiB",
            "register fewer tools under one name",
        )
    };
    let listed: Json = crate::input::file(file, 16 << 20)?.ok_or_else(too_large)?.parse()?;
    let unusable = || {
        Error::new(
            "usage",
            "--tools is not a JSON list",
            "give a list of objects, each with `name` and `inputSchema`",
        )
    };
    Ok(listed.as_array().ok_or_else(unusable)?.to_vec())
}

fn variable(written: &str) -> heeded::Result<(String, String)> {
    let copied = || Some((written.to_owned(), std::env::var(written).ok()?));
    let variable =
        written.split_once('=').map(|(name, value)| (name.into(), value.into())).or_else(copied);
    let is_allowed = |(name, _): &(String, _)| !name.is_empty() && !name.starts_with("HEEDED_");
    let refused = || {
        Error::new(
            "usage",
            "an --env variable is not set, or is one of Heeded's own",
            "write NAME=VALUE",
        )
    };
    variable.filter(is_allowed).ok_or_else(refused)
}
