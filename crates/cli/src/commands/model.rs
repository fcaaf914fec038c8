//! `heeded model`

use std::path::PathBuf;

use heeded::{ModelOrigin, ModelStatus};

use crate::global::Global;
use crate::progress::Bar;
use crate::screen::{Done, Screen, Stop};
use crate::show::{self, BAD, Paint, safe};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Fetch the model from Hugging Face (224 MB; HF_ENDPOINT names a mirror), or take it from a folder
    Install {
        /// A folder with all-MiniLM-L6-v2, e5-small-v2 or both
        folder: Option<PathBuf>,
        /// The same
        #[arg(long, value_name = "FOLDER", conflicts_with = "folder", hide = true)]
        from: Option<PathBuf>,
    },
    /// Check the model, which is also what `heeded model` does
    Status,
    /// Embed whatever of this project has no vector yet
    Index,
    /// Delete the model, and search by words again
    Remove,
}

pub(crate) fn run(command: Option<Command>, global: &Global, screen: &mut Screen) -> Done {
    let (service, mut bar) = (global.owner()?, Bar::new());
    let progress = move |it| bar.update(it);
    let status = match command {
        Some(Command::Install { folder, from }) => service.install_model(
            &folder.or(from).map_or_else(ModelOrigin::hub, ModelOrigin::Folder),
            progress,
        ),
        Some(Command::Index) => service.embed_all(progress),
        Some(Command::Remove) => service.remove_model().and_then(|()| service.model()),
        Some(Command::Status) | None => service.model(),
    }?;
    screen.show(&status, |it| plain(it, &global.command_prefix()))?;
    if status.broken.is_some() { screen.flush().and(Err(Stop::Reported(1))) } else { Ok(()) }
}

fn plain(status: &ModelStatus, heeded: &str) -> Vec<String> {
    let (names, next) =
        (status.encoders.join(" and "), |verb| show::next_step(format!("{heeded} model {verb}")));
    match (&status.broken, status.waiting) {
        _ if !status.installed => {
            vec!["No model is installed, so searches go by words alone.".into(), next("install")]
        }
        (Some(cause), _) => vec![
            Paint(BAD, format!("The model is damaged: {}.", safe(cause))).to_string(),
            next("install"),
        ],
        (None, 0) => vec![format!("Searches go by words and meaning, with {names}.")],
        (None, waiting) => vec![
            format!(
                "{names} can be used, and {waiting} of this project's lessons and passages have no vector yet."
            ),
            next("index"),
        ],
    }
}
