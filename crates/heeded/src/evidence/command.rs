//! A command that speaks JSON, plugged in as a verifier or a checker.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use heeded_adapter::Program;
use heeded_evidence::{Answer, Case, Checker, Claim, Inquiry, Registration, Verifier};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::project::digest_of_file;
use crate::{Error, Result, Sha256};

const MAX_ANSWER_BYTES: usize = 16 << 20;
const SCRIPTS: [&str; 9] = ["py", "js", "mjs", "cjs", "ts", "sh", "rb", "pl", "jar"];

/// The registration, as this command in this folder, with its [code](code_of) pinned.
pub fn registration_of_command(
    registration: Registration,
    command: Vec<String>,
    folder: &Path,
    also: &[PathBuf],
) -> Result<Registration> {
    let pinned = code_of(&command, folder, also)?;
    Ok(Registration { command, folder: Some(folder.to_owned()), pinned, ..registration })
}

/// The digests of the files in `also`, of the program if that is given as a path, and of each
/// argument that is a script.
pub fn code_of(
    command: &[String],
    folder: &Path,
    also: &[PathBuf],
) -> Result<BTreeMap<PathBuf, Sha256>> {
    let mut pinned = BTreeMap::new();
    let is_code = |&(at, word): &(usize, &String)| {
        let file = folder.join(word);
        let is_script = file
            .extension()
            .is_some_and(|extension| SCRIPTS.iter().any(|known| extension == *known));
        file.is_file() && if at == 0 { Path::new(word).components().count() > 1 } else { is_script }
    };
    let code = command.iter().enumerate().filter(is_code).map(|(_, word)| Path::new(word));
    for file in code.chain(also.iter().map(PathBuf::as_path)).map(|file| folder.join(file)) {
        let digest = digest_of_file(&file).map_err(|cause| {
            Error::new(
                "file_unreadable",
                format!("cannot read {}: {cause}", file.display()),
                "check the path",
            )
        })?;
        pinned.insert(file, digest);
    }
    Ok(pinned)
}

pub(crate) struct Command<'a>(pub(crate) &'a Registration);

impl Command<'_> {
    /// Whether its code is still what was registered.
    pub(crate) fn is_intact(&self) -> bool {
        self.0
            .pinned
            .iter()
            .all(|(file, digest)| digest_of_file(file).is_ok_and(|now| now == *digest))
    }

    fn ask<T: DeserializeOwned>(
        &self,
        question: &impl Serialize,
    ) -> std::result::Result<T, String> {
        if !self.is_intact() {
            return Err("its code has changed since it was registered".into());
        }
        let deadline = Instant::now() + Duration::from_millis(self.0.timeout_ms.min(86_400_000));
        Program::new(&self.0.command).in_folder(self.0.folder.as_deref()).ask(
            question,
            deadline,
            MAX_ANSWER_BYTES,
        )
    }
}

impl Verifier for Command<'_> {
    fn read_back(&self, inquiry: &Inquiry) -> std::result::Result<Answer, String> {
        self.ask(inquiry)
    }
}

impl Checker for Command<'_> {
    fn check(&self, case: &Case<'_>) -> std::result::Result<Vec<Claim>, String> {
        #[derive(Deserialize)]
        struct Claims {
            claims: Vec<Claim>,
        }
        self.ask(case).map(|Claims { claims }| claims)
    }
}
