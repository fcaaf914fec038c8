//! The `heeded-adapter` command.

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use heeded_receipts::Failure;

const EXAMPLES: &str = "It needs the program heeded-admission, beside this one or on the PATH.

Examples:
  heeded-adapter run job.json              recall lessons, and hand them to the job's applier
  heeded-adapter assess sealed-job.json    have the applier say what it did with them

The README of heeded-adapter has a whole job, with a provider and an applier.";

#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: heeded_adapter::cli::Command,
}

fn main() -> ExitCode {
    let (line, status) = Failure::line_and_status(arguments().command.run(None));
    writeln!(std::io::stdout(), "{line}").map_or(ExitCode::FAILURE, |()| status.into())
}

fn arguments() -> Cli {
    let parsed = Cli::try_parse().inspect_err(heeded_receipts::exit_if_arguments_are_unsafe);
    parsed.unwrap_or_else(|error| error.exit())
}
