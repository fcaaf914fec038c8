//! The `heeded-capture` command.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use heeded_capture::cli::{Command, Host};

const EXAMPLES: &str = "Examples:
  heeded-capture save result.json    store it, and print the command that reads it
  heeded-capture read --capture-file result.json --capture-sha256 DIGEST --select /rows/0/id";

#[derive(Parser)]
#[command(version, max_term_width = 100, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Where captures are saved [default: HEEDED_HOME, else the platform's data folder]
    #[arg(long, global = true, value_name = "DIR")]
    home: Option<PathBuf>,
    /// Print JSON, errors included
    #[arg(long, global = true)]
    json: bool,
}

fn main() -> ExitCode {
    let Cli { command, home, json } = arguments();
    command.run(&Host { home, json, mounted_at: None }).into()
}

fn arguments() -> Cli {
    let parsed = Cli::try_parse().inspect_err(heeded_receipts::exit_if_arguments_are_unsafe);
    parsed.unwrap_or_else(|error| error.exit())
}
