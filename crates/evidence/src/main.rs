//! The `heeded-evidence` command.

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use heeded_receipts::Failure;

/// What recorded runs really did. It prints JSON
#[derive(Parser)]
#[command(version)]
enum Cli {
    Check(heeded_evidence::cli::Check),
}

fn main() -> ExitCode {
    let Cli::Check(check) = Cli::parse();
    let (line, status) = Failure::line_and_status(check.run(true));
    writeln!(std::io::stdout(), "{line}").map_or(ExitCode::FAILURE, |()| status.into())
}
