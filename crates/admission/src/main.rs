//! The `heeded-admission` command.

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use heeded_receipts::Failure;

const EXAMPLES: &str = r#"Example:
  echo '{"header": {"mode": "recall_only", "application_id": "ask:1", "surface_id": "ops.run"},
    "well_formed": true, "query_ready": true, "has_applier": false}' | heeded-admission plan"#;

#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: heeded_admission::cli::Command,
}

fn main() -> ExitCode {
    let (line, status) = Failure::line_and_status(arguments().command.run());
    writeln!(std::io::stdout(), "{line}").map_or(ExitCode::FAILURE, |()| status.into())
}

fn arguments() -> Cli {
    let parsed = Cli::try_parse().inspect_err(heeded_receipts::exit_if_arguments_are_unsafe);
    parsed.unwrap_or_else(|error| error.exit())
}
