//! `heeded rule`

use std::path::PathBuf;

use heeded::Token;
use heeded::guard::{Measure, load_rules};

use crate::args::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, FAINT, Paint, STRONG, safe};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Put a file's rules in force at once, in place of any with the same ids
    Enforce {
        file: PathBuf,
    },
    Check(heeded_guard::cli::Check),
    /// List the rules
    List,
    /// Stop enforcing a rule, until a rollback or until it is enforced again
    Suspend {
        id: Token,
    },
    /// Stop enforcing a rule. No rollback brings it back
    Revoke {
        id: Token,
    },
    /// Return to an earlier generation of the rules
    Rollback {
        /// [default: the one before]
        generation: Option<u64>,
    },
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    let service = || global.service();
    let rules = match command {
        Command::Check(check) => return screen.print(&check.run(global.json)?),
        Command::Enforce { file } => {
            service()?.enforce(&load_rules(&file).map_err(heeded::Error::from)?)
        }
        Command::List => service()?.rules(),
        Command::Suspend { id } => service()?.suspend_rule(&id),
        Command::Revoke { id } => service()?.revoke_rule(&id),
        Command::Rollback { generation } => service()?.roll_back_rules(generation),
    }?;
    screen.show(&rules, |rules| {
        let title = Paint(STRONG, format!("Generation {}", rules.generation)).to_string();
        [title]
            .into_iter()
            .chain(show::or_else(rules.rules.iter().map(describe), "There are no rules."))
            .collect()
    })
}

pub(super) fn describe(rule: &Measure) -> String {
    let text = |key| safe(rule.body.get(key).and_then(|it| it.as_str()).unwrap_or_default());
    let line = format!(
        "{:<9}  {}  {}  {}",
        rule.state,
        Paint(FAINT, rule.route),
        show::id(&rule.id),
        text("tool")
    );
    if text("because").is_empty() {
        line
    } else {
        format!("{line}\n           {}", text("because"))
    }
}
