//! One module for each command: its arguments, its call and its plain output.

pub(crate) mod agent;
pub(crate) mod approvals;
pub(crate) mod assess;
pub(crate) mod audit;
mod chain;
pub(crate) mod config;
pub(crate) mod dispute;
pub(crate) mod docs;
mod draft;
pub(crate) mod eval;
pub(crate) mod export;
pub(crate) mod forget;
mod harness;
pub(crate) mod hosts;
pub(crate) mod import;
pub(crate) mod lessons;
pub(crate) mod measure;
pub(crate) mod model;
mod offers;
pub(crate) mod recall;
pub(crate) mod recovery;
pub(crate) mod remember;
pub(crate) mod report;
pub(crate) mod review;
pub(crate) mod rule;
pub(crate) mod runs;
pub(crate) mod search;
pub(crate) mod serve;
pub(crate) mod server;
pub(crate) mod sessions;
pub(crate) mod store;
pub(crate) mod sync;
pub(crate) mod turn;
pub(crate) mod ui;
pub(crate) mod verifier;
pub(crate) mod why;

use heeded::decision::Program;
use heeded::learned::MeasureKind;
use heeded_capture::cli::{Command as Capture, Host};

use crate::args::{Cli, Command};
use crate::help;
use crate::screen::{Done, Screen, Stop};

pub(crate) fn run(Cli { command, global }: Cli, screen: &mut Screen) -> Done {
    match command {
        Command::Recall(args) => recall::run(args, &global, screen),
        Command::Assess(args) => assess::run(args, &global, screen),
        Command::Remember(args) => remember::run(args, &global, screen),
        Command::Import(args) => import::run(args, &global, screen),
        Command::Sync(args) => sync::run(&args, &global, screen),
        Command::Lessons(args) => lessons::list(&global.caller()?, args.all, screen),
        Command::Search(args) => search::run(args, &global, screen),
        Command::Sessions(args) => sessions::run(&args, &global, screen),
        Command::Audit(args) => audit::run(args, &global, screen),
        Command::Why(args) => why::show(&global.caller()?, args.id, screen),
        Command::Ui(args) => ui::run(&args, &global, screen),
        Command::Pin(args) => lessons::pin(args, true, &global, screen),
        Command::Unpin(args) => lessons::pin(args, false, &global, screen),
        Command::Forget(args) => forget::run(args, &global, screen),
        Command::Docs(command) => docs::run(command, &global, screen),
        Command::Model { command } => model::run(command, &global, screen),
        Command::Capture(command) => {
            // An agent may save its own output. What others saved is not its to list or delete.
            if matches!(command, Capture::List | Capture::Prune(_)) {
                global.refuse_agent()?;
            }
            let host = Host { home: global.home, json: global.json, mounted_at: Some("capture") };
            match command.run(&host) {
                0 => Ok(()),
                status => Err(Stop::Reported(status)),
            }
        }
        Command::Install(args) => hosts::install(args, &global, screen),
        Command::Uninstall(args) => hosts::uninstall(&args, &global, screen),
        Command::Relocate { old_path } => hosts::relocate(&old_path, &global, screen),
        Command::Doctor => hosts::doctor(&global, screen),
        Command::Hook(args) => hosts::hook(&args, &global, screen),
        Command::Mcp { few_tools, shared: None } => agent::mcp(few_tools, &global),
        Command::Mcp { few_tools, shared: Some(host) } => {
            let absent = || {
                heeded::Error::new(
                    "token_required",
                    format!("Heeded is not set up for {host} on this machine"),
                    format!("run `heeded install {host}` here"),
                )
            };
            agent::mcp(few_tools, &hosts::as_installed(&host, &global).ok_or_else(absent)?)
        }
        Command::Api => agent::api(&global, screen),
        Command::Serve(args) => serve::run(args, &global, screen),
        Command::Store(command) => store::run(command, &global, screen),
        Command::Approvals => approvals::list(&global, screen),
        Command::Approve(args) => approvals::approve(&args, &global, screen),
        Command::Reject(args) => approvals::reject(&args, &global, screen),
        Command::Holds { command } => approvals::holds(command, &global, screen),
        Command::Review { command } => review::run(command, &global, screen),
        Command::Runs(command) => runs::run(command, &global, screen),
        Command::Report(args) => report::run(&args, &global, screen),
        Command::Dispute { command } => dispute::run(command, &global, screen),
        Command::Verifier(command) => verifier::run(command, &global, screen),
        Command::Rule(command) => rule::run(command, &global, screen),
        Command::Profile(command) => measure::run(MeasureKind::Profile, command, &global, screen),
        Command::Eval(command) => eval::run(command, &global, screen),
        Command::Server(command) => server::run(command, &global, screen),
        Command::Agent(command) => agent::run(command, &global, screen),
        Command::Owner(command) => agent::owner(command, &global, screen),
        Command::Turn(args) => turn::run(args, &global, screen),
        Command::Config(command) => config::run(command, &global, screen),
        Command::Admission(command) => screen.relay(command.run()),
        Command::Adapter(command) => {
            let this_binary = std::env::current_exe().ok();
            screen.relay(command.run(this_binary.map(|it| Program::new([it, "admission".into()]))))
        }
        Command::Backup { file } => recovery::backup(&file, &global, screen),
        Command::Restore(args) => recovery::restore(&args, &global, screen),
        Command::Reconcile => recovery::reconcile(&global, screen),
        Command::Key(command) => recovery::key(command, &global, screen),
        Command::Verify { anchor } => recovery::verify(anchor.as_deref(), &global, screen),
        Command::Anchor => recovery::anchor(&global, screen),
        Command::Export(command) => export::run(command, &global, screen),
        Command::Completions { shell } => help::completions(shell, screen),
        Command::Man { folder } => help::man_pages(&folder, screen),
    }
}
