//! Which of a host's own tools have rules, noted where a hook finds it without store or server. So
//! it can tell an outage that matters from one that does not.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::{fs, io};

use heeded_authority::Directory;

use crate::session::Session;
use crate::{Heeded, Result, Sha256};

impl Heeded {
    /// Whether a rule covered this host's tool, or any, when that was last noted. `None` if nothing
    /// has been noted. A note that is there and cannot be read covers every tool.
    pub fn was_covered(&self, tool: Option<&str>) -> Option<bool> {
        let answer_in =
            |name: String| match fs::read_to_string(self.coverage_file(&name)) {
                Ok(noted) => Some(tool.map_or(!noted.is_empty(), |tool| {
                    noted.contains(&Sha256::of(tool).to_string())
                })),
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
                Err(_) => Some(true),
            };
        let by_project = || answer_in(Sha256::of(self.project.name()).to_string());
        self.handle().and_then(answer_in).or_else(by_project)
    }

    /// The digests of the names of those tools, for an agent on another machine.
    pub fn coverage(&self) -> Result<BTreeSet<Sha256>> {
        coverage_of(&self.agents_memory()?.0)
    }

    /// Notes what a server has said of this agent's [`coverage`](Self::coverage).
    pub fn keep_coverage(&self, covered: &BTreeSet<Sha256>) {
        self.handle().inspect(|handle| self.write_coverage(handle, covered));
    }

    /// The next hook mends a failure here.
    pub(crate) fn note_coverage(&self, session: &Session) {
        let Ok(covered) = coverage_of(session) else { return };
        let handle = Directory(&session.owner_ledger).handle_of(&session.project);
        for name in [handle.to_string(), Sha256::of(&session.project).to_string()] {
            if !covered.is_empty() || self.coverage_file(&name).exists() {
                self.write_coverage(&name, &covered);
            }
        }
    }

    fn write_coverage(&self, name: &str, covered: &BTreeSet<Sha256>) {
        let (file, lines) = (
            self.coverage_file(name),
            String::from_iter(covered.iter().map(|it| format!("{it}\n"))),
        );
        if fs::read_to_string(&file).ok().as_ref() != Some(&lines) {
            let _ = file.parent().map(fs::create_dir_all);
            let draft = file.with_extension(std::process::id().to_string());
            let _ = fs::write(&draft, lines).and_then(|()| fs::rename(&draft, &file));
        }
    }

    fn handle(&self) -> Option<String> {
        self.token().and_then(Directory::handle_in).map(|it| it.to_string())
    }

    fn coverage_file(&self, project: &str) -> PathBuf {
        self.home_folder().join("covered").join(format!("{project:.32}"))
    }
}

fn coverage_of(session: &Session) -> Result<BTreeSet<Sha256>> {
    Ok(session.covered_tools()?.iter().filter(|it| !it.contains("__")).map(Sha256::of).collect())
}
