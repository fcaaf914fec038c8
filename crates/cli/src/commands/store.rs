//! `heeded store`

use heeded::recovery::Original;

use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, count, path};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Move every project to PostgreSQL or to a folder, verify it there, and close it here
    Copy {
        /// A postgres:// URL of an empty database, or a home folder with no store
        #[arg(env = "HEEDED_NEW_STORE", hide_env_values = true)]
        to: String,
        /// Leave this store in use, as for a trial. The two then share nothing
        #[arg(long)]
        keep: bool,
    },
}

pub(crate) fn run(
    Command::Copy { to, keep }: Command,
    global: &Global,
    screen: &mut Screen,
) -> Done {
    let copied =
        global.owner()?.copy_store(&to, if keep { Original::Kept } else { Original::Closed })?;
    screen.show(&copied, |it| {
        let original = match &it.backup {
            _ if keep => "This store stays in use. An approval or a revocation in one is not known in the other.".into(),
            Some(file) => format!("This store is closed, and kept as the backup {}.", path(file)),
            None => "This store is closed. Drop its database, which `forget` no longer reaches.".into(),
        };
        let next = match to.contains("://") {
            true => "set HEEDED_STORE to that URL. Other machines need the key too: `heeded key export`",
            false => &format!("unset HEEDED_STORE, and use {} as the home", path(to.as_ref())),
        };
        vec![format!("Copied {}, and verified every chain there.", count(it.records as usize, "record")), original, show::next_step(next)]
    })
}
