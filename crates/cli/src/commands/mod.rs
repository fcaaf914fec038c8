//! One module for each command: its arguments, its call and its plain output.

pub(crate) mod assess;
pub(crate) mod config;
pub(crate) mod import;
pub(crate) mod lessons;
pub(crate) mod recall;
pub(crate) mod remember;
pub(crate) mod search;
pub(crate) mod turn;
mod verify;
pub(crate) mod why;

use heeded::decision::Program;
use heeded_capture::cli::Host;

use crate::args::{Cli, Command};
use crate::screen::{Done, Screen, Stop};

pub(crate) fn run(Cli { command, global }: Cli, screen: &mut Screen) -> Done {
    match command {
        Command::Recall(args) => recall::run(args, &global, screen),
        Command::Assess(args) => assess::run(args, &global, screen),
        Command::Remember(args) => remember::run(args, &global, screen),
        Command::Import(args) => import::run(args, &global, screen),
        Command::Lessons(args) => lessons::list(args, &global, screen),
        Command::Search(args) => search::run(args, &global, screen),
        Command::Why(args) => why::run(args, &global, screen),
        Command::Pin(args) => lessons::pin(args, true, &global, screen),
        Command::Unpin(args) => lessons::pin(args, false, &global, screen),
        Command::Forget(args) => lessons::forget(args, &global, screen),
        Command::Capture(command) => {
            if command.uses_home() {
                // Refuses whoever may not use the home.
                global.service()?;
            }
            let host = Host { home: global.home, json: global.json, mounted_at: Some("capture") };
            match command.run(&host) {
                0 => Ok(()),
                status => Err(Stop::Reported(status)),
            }
        }
        Command::Turn(args) => turn::run(args, &global, screen),
        Command::Config(command) => config::run(command, &global, screen),
        Command::Admission(command) => screen.relay(command.run()),
        Command::Adapter(command) => {
            let this_binary = std::env::current_exe().ok();
            screen.relay(command.run(this_binary.map(|it| Program::new([it, "admission".into()]))))
        }
        Command::Verify => verify::run(&global, screen),
    }
}
