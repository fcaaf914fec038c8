//! The `heeded` command: parse, call the service, print.

mod args;
mod caller;
mod commands;
mod global;
mod help;
mod input;
mod logs;
mod progress;
mod released;
mod screen;
mod show;

use std::process::ExitCode;

use clap::FromArgMatches;

use args::{Cli, Command};
use screen::{Screen, Stop};

fn main() -> ExitCode {
    let any_command =
        || help::command().try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    let cli = match Cli::of_a_hook().map_or_else(any_command, Ok) {
        Ok(cli) => cli,
        Err(error) => return bad_usage(&error),
    };
    logs::start();
    let mut screen = Screen::new(cli.global.json);
    let is_a_hook = matches!(cli.command, Command::Hook(_));
    let outcome = commands::run(cli, &mut screen);
    let status = screen.finish(outcome);
    if is_a_hook && status == ExitCode::SUCCESS {
        // The store is closed and the answer is out. The host need not wait for OpenSSL to free its memory.
        signal_hook::low_level::exit(0);
    }
    status
}

fn bad_usage(error: &clap::Error) -> ExitCode {
    let wants_json = std::env::args_os().any(|argument| argument == "--json");
    if !(wants_json && error.use_stderr()) {
        heeded_receipts::exit_if_arguments_are_unsafe(error);
        if std::env::args_os().nth(1).is_some_and(|command| command == "draft") {
            let error = heeded::Error::new(
                "usage",
                "there is no command `draft`",
                "run `heeded rule draft`",
            );
            return Screen::new(false).finish(Err(Stop::Failed(error)));
        }
        error.exit();
    }
    let rendered = error.render().to_string();
    let cause = rendered.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    let message = Vec::from_iter(cause.split_whitespace()).join(" ");
    let error = heeded::Error::new("usage", message, "see `heeded --help`");
    Screen::new(true).finish(Err(Stop::Failed(error)))
}
