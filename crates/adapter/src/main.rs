//! The `heeded-adapter` command.

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;
use heeded_receipts::Failure;

#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: heeded_adapter::cli::Command,
}

fn main() -> ExitCode {
    let (line, status) = Failure::line_and_status(Cli::parse().command.run(None));
    writeln!(std::io::stdout(), "{line}").map_or(ExitCode::FAILURE, |()| status.into())
}
