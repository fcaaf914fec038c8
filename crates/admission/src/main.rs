//! The `heeded-admission` command.

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use heeded_receipts::Failure;

#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: heeded_admission::cli::Command,
}

fn main() -> ExitCode {
    let (line, status) = Failure::line_and_status(Cli::parse().command.run());
    writeln!(std::io::stdout(), "{line}").map_or(ExitCode::FAILURE, |()| status.into())
}
