//! The `heeded-guard` command.

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use heeded_receipts::Failure;

/// Typed rules on tool calls. It prints JSON
#[derive(Parser)]
#[command(version)]
enum Cli {
    Check(heeded_guard::cli::Check),
}

fn main() -> ExitCode {
    let Cli::Check(check) = Cli::parse();
    let (lines, status) = Failure::line_and_status(check.run(true));
    writeln!(std::io::stdout(), "{lines}").map_or(ExitCode::FAILURE, |()| status.into())
}
