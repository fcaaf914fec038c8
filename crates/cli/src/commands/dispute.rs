//! `heeded dispute`

use heeded::evidence::{Name, Standing};

use super::runs::{self, Signed};
use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Contest a run. It is no success until that is resolved
    Raise {
        run: Name,
        /// Why
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: String,
        /// Who says so
        #[arg(long, value_name = "PERSON", default_value = "owner")]
        by: Name,
    },
    /// Settle a run's disputes, in a person's name. They stay on record
    Resolve {
        run: Name,
        #[arg(value_parser = ["success", "failure"])]
        finding: String,
        #[command(flatten)]
        signed: Signed,
    },
}

pub(crate) fn run(command: Option<Command>, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let run = match command {
        Some(Command::Raise { run, reason, by }) => service.dispute(&run, &by, &reason)?,
        Some(Command::Resolve { run, finding, signed }) => {
            service.resolve_dispute(&run, &signed.by, finding == "success", &signed.reason)?
        }
        None => {
            return screen.show(&service.runs(Some(Standing::Disputed), 0, usize::MAX)?, |disputed| {
                let next = disputed.runs.first().map(|it| {
                    let (heeded, run) = (global.command_prefix(), show::quoted(&it.run));
                    show::next_step(format!("{heeded} dispute resolve {run} success --by PERSON --reason \"...\"   # or failure"))
                });
                runs::list(disputed, "No run is disputed.").into_iter().chain(next).collect()
            });
        }
    };
    screen.show(&run, super::chain::run)
}
