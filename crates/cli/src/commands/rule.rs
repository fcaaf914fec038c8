//! `heeded rule`

use std::path::PathBuf;

use heeded::Heeded;
use heeded::guard::load_rules;
use heeded::learned::{MeasureKind, Measures};
use serde::Serialize;

use super::measure;
use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{NOTICE, Paint, safe};

const EXAMPLE: &str = r#"A rule:
  [[rule]]
  id = "production-needs-approval"
  tool = "shop__deploy"
  when = [{ at = "/env", equals = "production" }]
  require = [{ at = "/ticket", present = true }]
  approval = true"#;

#[derive(Serialize)]
struct Listing {
    #[serde(flatten)]
    measures: Measures,
    cautions: Vec<String>,
}

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Put a file's rules in force at once, in place of any with the same ids
    #[command(after_help = EXAMPLE)]
    Enforce {
        /// A TOML file of rules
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
            let service = global.owner()?;
            list(&service, service.enforce(&rules)?, screen)
        }
        Command::Shared(measure::Command::List) => {
            let service = global.owner()?;
            list(&service, service.measures(MeasureKind::Rule)?, screen)
        }
        Command::Shared(command) => measure::run(MeasureKind::Rule, command, global, screen),
    }
}

fn list(service: &Heeded, measures: Measures, screen: &mut Screen) -> Done {
    screen.show(&Listing { measures, cautions: service.rule_cautions()? }, |it| {
        let cautions = it.cautions.iter().map(|it| format!("\n{}", Paint(NOTICE, safe(it))));
        measure::list(&it.measures).into_iter().chain(cautions).collect()
    })
}
