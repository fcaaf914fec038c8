//! `heeded rule`

use std::path::PathBuf;

use heeded::guard::load_rules;
use heeded::learned::MeasureKind;

use super::measure;
use crate::global::Global;
use crate::screen::{Done, Screen};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Put a file's rules in force at once, in place of any with the same ids
    Enforce {
        file: PathBuf,
    },
    Check(heeded_guard::cli::Check),
    #[command(flatten)]
    Shared(measure::Command),
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    match command {
        Command::Check(check) => screen.print(&check.run(global.json)?),
        Command::Enforce { file } => {
            let rules = load_rules(&file).map_err(heeded::Error::from)?;
            screen.show(&global.service()?.enforce(&rules)?, measure::list)
        }
        Command::Shared(command) => measure::run(MeasureKind::Rule, command, global, screen),
    }
}
