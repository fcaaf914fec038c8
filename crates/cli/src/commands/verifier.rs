//! `heeded verifier`

use std::path::PathBuf;

use heeded::Token;
use heeded::evidence::{Registered, Registration, Role, registration_of_command};
use serde_json::json;

use crate::global::{Global, working_folder};
use crate::screen::{Done, Screen};
use crate::show::{self, row, safe};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Register a command that reads a backend's own records, and pin its script
    #[command(disable_version_flag = true)]
    Add {
        name: Token,
        /// A tool that it may speak about. `shop__*` is all of a server's (repeatable)
        #[arg(long = "tool", value_name = "TOOL", required = true)]
        tools: Vec<String>,
        /// Its version
        #[arg(long, default_value = "1")]
        version: Token,
        /// It proves diagnoses, and reads nothing back
        #[arg(long)]
        checker: bool,
        /// Another file of its code. It is not run once one has changed (repeatable)
        #[arg(long, value_name = "FILE")]
        pin: Vec<PathBuf>,
        /// After this many seconds its answer is unknown
        #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=86_400))]
        timeout: u64,
        /// The command
        #[arg(last = true, required = true)]
        command: Vec<String>,
    },
    /// List the verifiers and checkers
    List,
    /// Stop using one. What it has found stays on record
    Revoke { name: Token },
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let verifiers = match command {
        Command::Add { name, tools, version, checker, pin, timeout, command } => {
            let role = if checker { Role::Checker } else { Role::Readback };
            let (tools, timeout_ms) = (tools.into_iter().collect(), 1000 * timeout);
            let registration =
                Registration { tools, timeout_ms, ..Registration::new(name, role, version, &[]) };
            vec![service.add_verifier(&registration_of_command(
                registration,
                command,
                &working_folder()?,
                &pin,
            )?)?]
        }
        Command::List => service.verifiers()?,
        Command::Revoke { name } => vec![service.revoke_verifier(&name)?],
    };
    screen.show(&json!({ "verifiers": verifiers }), |_| {
        show::or_else(verifiers.iter().flat_map(describe), "This project has no verifiers.")
    })
}

fn describe(it: &Registered) -> Vec<String> {
    let Registration { name, role, version, tools, command, pinned, .. } = &it.registration;
    let mut lines = vec![
        format!(
            "{}  {role}, version {version}{}",
            show::id(name),
            if it.revoked { ", revoked" } else { "" }
        ),
        row("scope", safe(&Vec::from_iter(tools.iter().cloned()).join(", "))),
        row("digest", format!("{}, generation {}", it.registration_sha256, it.generation)),
    ];
    lines.extend((!command.is_empty()).then(|| {
        row("command", Vec::from_iter(command.iter().map(|it| show::quoted(it))).join(" "))
    }));
    lines.extend(pinned.keys().map(|file| row("pinned", safe(&file.to_string_lossy()))));
    lines
}
