//! The `heeded-guard` command.

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use heeded_receipts::Failure;

const EXAMPLES: &str = r#"Example:
  printf '[[rule]]\nid = "no-refunds"\ntool = "shop__refund"\ndeny = true\n' >rules.toml
  echo '{"tool": "shop__refund", "arguments": {"order": 7}}' |
    heeded-guard check rules.toml --calls -"#;

/// Typed rules on tool calls. It prints JSON
#[derive(Parser)]
#[command(version, after_help = EXAMPLES)]
enum Cli {
    #[command(after_help = EXAMPLES)]
    Check(heeded_guard::cli::Check),
}

fn main() -> ExitCode {
    let Cli::Check(check) = arguments();
    let (lines, status) = Failure::line_and_status(check.run(true));
    writeln!(std::io::stdout(), "{lines}").map_or(ExitCode::FAILURE, |()| status.into())
}

fn arguments() -> Cli {
    let parsed = Cli::try_parse().inspect_err(heeded_receipts::exit_if_arguments_are_unsafe);
    parsed.unwrap_or_else(|error| error.exit())
}
