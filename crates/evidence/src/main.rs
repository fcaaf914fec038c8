//! The `heeded-evidence` command.

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use heeded_receipts::Failure;

const EXAMPLES: &str = r#"Example:
  echo '{"run": "cancel-1", "required": [{"tool": "cancel", "arguments": {"order": 7}}],' \
    '"calls": [{"tool": "cancel", "arguments": {"order": 8}, "ok": true}]}' |
    heeded-evidence check -"#;

/// What recorded runs really did. It prints JSON
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
enum Cli {
    #[command(after_help = EXAMPLES)]
    Check(heeded_evidence::cli::Check),
}

fn main() -> ExitCode {
    let Cli::Check(check) = arguments();
    let (line, status) = Failure::line_and_status(check.run(true));
    writeln!(std::io::stdout(), "{line}").map_or(ExitCode::FAILURE, |()| status.into())
}

fn arguments() -> Cli {
    let parsed = Cli::try_parse().inspect_err(heeded_receipts::exit_if_arguments_are_unsafe);
    parsed.unwrap_or_else(|error| error.exit())
}
