//! `heeded server`

use std::path::{Path, PathBuf};

use heeded::guard::{Boundary, Launch, Server, Tool};
use heeded::{Error, Heeded};
use heeded_receipts::Json;
use serde::Serialize;

use super::hosts::installer;
use crate::global::{Global, working_folder};
use crate::screen::{Done, Screen};
use crate::show::{self, FAINT, NOTICE, Paint, safe};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Put an MCP server behind the guard, and pin its tools' schemas
    Add(Add),
    /// Move a server out of your coding agents' settings and behind the guard
    MoveIn {
        /// Its name in those settings
        name: String,
    },
    /// Put a server that was moved in back into those settings
    MoveOut { name: String },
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

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true).args(["command", "upstream_url", "tools"]))]
pub(crate) struct Add {
    /// Its tools become NAME__tool
    name: String,
    /// A variable for it, kept encrypted: NAME=VALUE, or NAME to copy yours (repeatable)
    #[arg(long, value_name = "VARIABLE", conflicts_with_all = ["upstream_url", "tools"])]
    env: Vec<String>,
    /// The URL of a remote server that speaks Streamable HTTP. OAuth is not supported
    #[arg(long, value_name = "URL")]
    upstream_url: Option<String>,
    /// A header for it, kept encrypted: 'NAME: VALUE', or NAME=VARIABLE to take the value from yours (repeatable)
    #[arg(long, value_name = "HEADER", conflicts_with_all = ["command", "tools"])]
    header: Vec<String>,
    /// For a program that runs its own tools: a JSON list of their MCP definitions, or - for standard input
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
    /// After this many seconds a call's result is unknown
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: u64,
    /// The command that starts it
    #[arg(last = true)]
    command: Vec<String>,
}

#[derive(Serialize)]
struct Listing {
    tools: Vec<Tool>,
    /// Those that are new, or have another schema than before.
    changed: Vec<String>,
    /// Why active rules no longer fit their tools.
    misfit_rules: Vec<String>,
    /// What else the owner should know.
    notes: Vec<String>,
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let (before, mut notes, mut about) = (service.tools()?, Vec::new(), None);
    let files = |files: Vec<PathBuf>| {
        Vec::from_iter(files.iter().map(|file| show::path(&service.project().relative(file))))
            .join(" and ")
    };
    match command {
        Command::Add(args) => {
            about = Some(args.name.clone());
            notes = add(args, &service)?;
        }
        Command::MoveIn { name } => {
            let own_name = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            let register = |launch| {
                notes = register(&service, &own_name, Some(Server { launch: Some(launch), ..Server::hosted(&own_name) }))?;
                Ok(())
            };
            let files = files(installer(&service, global)?.move_server_in(&name, register)?);
            notes.push(format!("Moved {name} out of {files}. Restart your agent. `heeded server move-out {own_name}` undoes this."));
            about = Some(own_name);
        }
        Command::MoveOut { name } => {
            let files = files(installer(&service, global)?.move_server_out(&name)?);
            notes.push(format!("{name} is back in {files}, where no rule guards it."));
            about = Some(name);
        }
        Command::Accept { name } => {
            notes = register(&service, &name, None)?;
            about = Some(name);
        }
        Command::ReadOnly { tools, undo } => service.declare_read_only(&tools, !undo)?,
        Command::Remove { name } => service.remove_server(&name)?,
        Command::List => notes.extend(installer(&service, global)?.unguarded_servers().iter().map(|name| {
            format!("Your agent reaches the server {name} directly. `heeded server move-in {name}` puts it behind the guard.")
        })),
    }
    let tools = service.tools()?;
    let is_changed = |tool: &&Tool| {
        !before.iter().any(|it| (&it.name, it.schema_sha256) == (&tool.name, tool.schema_sha256))
    };
    let changed = tools.iter().filter(is_changed).map(|tool| tool.name.clone()).collect();
    let listing = Listing { tools, changed, misfit_rules: service.misfit_rules()?, notes };
    screen.show(&listing, |listing| plain(listing, about.as_deref(), &global.command_prefix()))
}

fn plain(listing: &Listing, about: Option<&str>, heeded: &str) -> Vec<String> {
    let describe = |tool: &Tool| {
        let mut line = format!(
            "{}  {}",
            Paint(FAINT, if tool.read_only { "read " } else { "write" }),
            show::id(&tool.name)
        );
        let offered = heeded_mcp::offered_name(&tool.name);
        if offered != tool.name {
            line += &format!("  (agents see it as {offered}, since hosts refuse its own name)");
        }
        if listing.changed.contains(&tool.name) {
            line += &format!("  {}", Paint(NOTICE, "new or changed"));
        }
        line
    };
    let next = (!listing.changed.is_empty()).then(|| {
        show::next_step(format!("`{heeded} server read-only TOOL...` for those that change nothing, then `{heeded} rule enforce FILE`"))
    });
    let misfits = listing.misfit_rules.iter().map(|it| format!("Now an {it}"));
    let notes = misfits
        .chain(listing.notes.iter().cloned())
        .map(|note| Paint(NOTICE, safe(&note)).to_string());
    let shown = listing.tools.iter().filter(|it| about.is_none_or(|name| it.server == name));
    show::or_else(shown.map(describe).chain(notes).chain(next), "This project has no tools.")
}

fn add(args: Add, service: &Heeded) -> heeded::Result<Vec<String>> {
    let server = Server { timeout_ms: 1000 * args.timeout, ..Server::hosted(&args.name) };
    if let Some(file) = &args.tools {
        let server = Server { boundary: Boundary::Plugin, ..server };
        let replaced = service
            .servers()
            .ok()
            .and_then(|all| all.into_iter().find(|known| known.name == args.name));
        service.register(&server, &definitions_in(file)?)?;
        return Ok(Vec::from_iter(replaced.and_then(|known| replacement(&known, &server))));
    }
    let variables = args.env.iter().map(|written| variable(written));
    let env = variables
        .chain(args.header.iter().map(|written| header(written)))
        .collect::<heeded::Result<_>>()?;
    let is_remote = args.upstream_url.is_some();
    let launch = Launch {
        command: args.upstream_url.map_or(args.command, |url| vec![url]),
        folder: working_folder()?,
        env,
    };
    if is_remote && launch.url().is_none() {
        return Err(Error::new(
            "usage",
            "--upstream-url is not an http or https URL",
            "write it as https://HOST/PATH",
        ));
    }
    register(service, &args.name, Some(Server { launch: Some(launch), ..server }))
}

/// Pins the tools that a server lists now: a `new` one, or else the one of this name. Gives notes.
fn register(service: &Heeded, name: &str, new: Option<Server>) -> heeded::Result<Vec<String>> {
    let mut notes = Vec::new();
    let list = |known: heeded::Result<Server>| {
        notes.extend(
            known.as_ref().ok().zip(new.as_ref()).and_then(|(known, new)| replacement(known, new)),
        );
        let server = new.map_or(known, Ok)?;
        let hosted = || {
            Error::new(
                "registration_refused",
                "its host registers this server's tools",
                "use that host",
            )
        };
        let mut definitions = heeded_mcp::list_tools(server.launch.as_ref().ok_or_else(hosted)?)?;
        definitions.retain(|definition| {
            let fault = match Tool::new(name, definition) {
                Ok(tool) => tool
                    .schema_fault()
                    .map(|fault| format!("{}, since its schema is invalid: {fault}", tool.name)),
                Err(fault) => Some(fault.to_string()),
            };
            notes.extend(fault.iter().map(|fault| format!("Left out: {fault}.")));
            fault.is_none()
        });
        Ok((server, definitions))
    };
    service.register_listed(list, name).map(|_| notes)
}

fn replacement(known: &Server, new: &Server) -> Option<String> {
    (known.launch != new.launch || known.boundary != new.boundary).then(|| {
        format!("This has replaced another server named {}, with its tools and its secrets. Rules on its tools stay.", known.name)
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

fn header(written: &str) -> heeded::Result<(String, String)> {
    let given = written
        .split_once(':')
        .map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()));
    let copied = || {
        written
            .split_once('=')
            .and_then(|(name, held_in)| Some((name.to_owned(), std::env::var(held_in).ok()?)))
    };
    given.or_else(copied).ok_or_else(|| {
        Error::new(
            "usage",
            "a --header has no value, or names a variable that is not set",
            "write 'NAME: VALUE' or NAME=VARIABLE",
        )
    })
}
