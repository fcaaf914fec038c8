//! The `heeded-qualify` command.

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use heeded_receipts::Failure;

const EXAMPLES: &str = r#"Examples:
  heeded-qualify preflight manifest.json
  echo '{"episode": "a", "baseline": false, "candidate": true}
    {"episode": "b", "baseline": true, "candidate": true}' | heeded-qualify stats -"#;

/// Manifests and paired statistics, offline. It prints JSON, and never accepts a candidate
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: heeded_qualify::cli::Command,
}

fn main() -> ExitCode {
    let (line, status) =
        arguments().command.run(true).unwrap_or_else(|it| Failure::line_and_status(Err(it)));
    writeln!(std::io::stdout(), "{line}").map_or(ExitCode::FAILURE, |()| status.into())
}

fn arguments() -> Cli {
    let parsed = Cli::try_parse().inspect_err(heeded_receipts::exit_if_arguments_are_unsafe);
    parsed.unwrap_or_else(|error| error.exit())
}
