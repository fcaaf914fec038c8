//! How the command line describes itself: `--help`, completions and man pages.

use std::path::Path;

use clap::{Command, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;
use heeded::Error;
use serde_json::json;

use crate::args::Cli;
use crate::screen::{Done, Screen};
use crate::show::path;

/// Each of these gets a line of its own.
const DAILY: &str = "audit install rule sync sessions lessons why recall remember import approvals approve ui doctor";

const GROUPS: [(&str, &str); 8] = [
    ("Memory", "search assess pin unpin forget docs model capture config"),
    ("Guard", "server agent reject holds owner mcp"),
    ("Evidence", "runs report dispute verifier"),
    ("Learning", "review eval profile"),
    ("Set-up", "relocate uninstall completions man"),
    ("Team", "serve store"),
    ("Upkeep", "backup restore reconcile verify anchor key export"),
    ("Programs", "api turn hook adapter admission"),
];

const FIRST_STEP: &str = "`heeded help COMMAND` describes one. Try it, storing nothing:
  heeded recall --from AGENTS.md \"can I deploy to production now?\"";

const REFERENCE: &str = "HEEDED_HOME names the folder of the store, HEEDED_STORE a PostgreSQL database, and HEEDED_URL a server. \
With HEEDED_TOKEN, every command acts as that agent. HEEDED_LOG=debug writes logs to standard error.

The exit status is 0 when done, 1 when refused or failed, and 2 for bad usage.";

/// The command line, with its commands in groups.
pub(crate) fn command() -> Command {
    let command = Cli::command();
    let (header, literal) =
        (*command.get_styles().get_header(), *command.get_styles().get_literal());
    let daily = String::from_iter(DAILY.split(' ').map(|name| {
        let about =
            command.find_subcommand(name).and_then(Command::get_about).cloned().unwrap_or_default();
        format!("  {literal}{name:<11}{literal:#}{about}\n")
    }));
    let more = String::from_iter(GROUPS.map(|(group, names)| {
        format!("  {group:<11}{literal}{}{literal:#}\n", names.replace(' ', "  "))
    }));
    command.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{header}Every day:{header:#}\n{daily}\n{header}More:{header:#}\n{more}\n\
         {header}Options:{header:#}\n{{options}}\n\n{FIRST_STEP}"
    ))
}

pub(crate) fn completions(shell: Shell, screen: &mut Screen) -> Done {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "heeded", &mut script);
    screen.print(&String::from_utf8_lossy(&script))
}

pub(crate) fn man_pages(folder: &Path, screen: &mut Screen) -> Done {
    let mut command = Cli::command().disable_help_subcommand(true).after_long_help(REFERENCE);
    command.build();
    let written = std::fs::create_dir_all(folder).and_then(|()| write_pages(&command, folder));
    written.map_err(|cause| {
        Error::new(
            "file_unwritable",
            format!("cannot write to {}: {cause}", folder.display()),
            "choose another folder",
        )
    })?;
    screen.show(&json!({ "folder": folder.to_string_lossy() }), |_| {
        vec![format!("Wrote the man pages to {}.", path(folder))]
    })
}

fn write_pages(command: &Command, folder: &Path) -> std::io::Result<()> {
    Man::new(command.clone())
        .source(concat!("heeded ", env!("CARGO_PKG_VERSION")))
        .generate_to(folder)?;
    command.get_subcommands().try_for_each(|it| write_pages(it, folder))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_listed_once() {
        let command = command();
        let mut listed = Vec::from_iter(
            GROUPS.iter().map(|it| it.1).chain([DAILY]).flat_map(|it| it.split(' ')),
        );
        let mut all = Vec::from_iter(command.get_subcommands().map(Command::get_name));
        listed.sort_unstable();
        all.sort_unstable();
        assert_eq!(listed, all);
    }
}
