//! Following which pages of a capture a model has been shown.

use std::fs;
use std::path::PathBuf;

use heeded_capture::{Baseline, Capture, MAX_CAPTURE_BYTES};
use serde::{Deserialize, Serialize};

use super::Notes;
use crate::access::Access;
use crate::{Result, Sha256};

/// One command's output is not searched for more captures than this.
const MOST_CAPTURES: usize = 8;

/// What a command printed into the model's main context, whole.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Printed {
    /// The command line.
    command: String,
    /// The folder that it ran in.
    folder: PathBuf,
    /// Its output.
    output: String,
}

impl Printed {
    /// The output of a command line that ran in this folder.
    pub fn new(command: &str, folder: impl Into<PathBuf>, output: &str) -> Self {
        Self { command: command.to_owned(), folder: folder.into(), output: output.to_owned() }
    }
}

impl Access<'_> {
    /// Takes in a command's output. Says so when that completes a capture, or ends one with gaps.
    pub(crate) fn advice_on_output(
        &self,
        conversation: &str,
        printed: &Printed,
    ) -> Result<Option<String>> {
        // The captures are files on the caller's disk.
        if self.service.project.is_elsewhere {
            return Ok(None);
        }
        let mut said = Vec::new();
        for (sha256, has_last_page) in
            Baseline::captures_in(&printed.output).into_iter().take(MOST_CAPTURES)
        {
            let Some(capture) = self.find_capture(printed, sha256) else { continue };
            let state = self.change_notes(conversation, |notes: &mut Notes| {
                let baseline =
                    notes.baselines.entry(sha256).or_insert_with(|| Baseline::new(&capture));
                let counted = baseline.observe(&capture, &printed.output).counted;
                (counted > 0).then(|| baseline.read_in_full())
            })?;
            said.extend(match state {
                Some(Ok(_)) => Some(format!("Capture {sha256} has now been read in full.")),
                Some(Err(unread)) if has_last_page => unread.missing.first().map(|gap| {
                    format!("Capture {sha256} has not been read in full: this context lacks the bytes from offset {}.", gap.start)
                }),
                _ => None,
            });
        }
        Ok((!said.is_empty()).then(|| said.join("\n")))
    }

    /// A saved capture, or else a file that the command names.
    fn find_capture(&self, printed: &Printed, sha256: Sha256) -> Option<Capture> {
        let words = shlex::split(&printed.command).unwrap_or_default();
        let after_flag = words
            .windows(2)
            .filter(|pair| pair[0] == "--capture-file")
            .map(|pair| pair[1].as_str());
        let joined_to_flag = words.iter().filter_map(|word| word.strip_prefix("--capture-file="));
        let named = after_flag.chain(joined_to_flag).map(|file| printed.folder.join(file));
        let saved = self.service.home_folder().join("captures").join(format!("{sha256}.json"));
        let is_readable = |file: &PathBuf| {
            fs::metadata(file)
                .is_ok_and(|found| found.is_file() && found.len() <= MAX_CAPTURE_BYTES)
        };
        let mut files = [saved].into_iter().chain(named).filter(is_readable);
        files.find_map(|file| Capture::verify(fs::read(file).ok()?, sha256).ok())
    }
}
