//! Which of a host's own tools have rules, noted where a hook finds it without store or server. So
//! it can tell an outage that matters from one that does not.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use heeded_authority::Directory;

use crate::access::Heeded;
use crate::actions::Workplace;
use crate::project::replace_file;
use crate::store::OpenProject;
use crate::{Project, Result, Sha256};

/// A home's notes of which tools have rules, for one agent. They hold only digests of the names.
#[derive(Clone, Debug)]
pub struct Coverage {
    home: PathBuf,
    /// The handle by which the agent's token names its project.
    handle: Option<String>,
    /// Its name leads a hook that has lost its token to the notes.
    project: Project,
}

impl Coverage {
    /// The notes in a home for the agent with this token, which works in this project.
    pub fn new(home: &Path, project: &Project, token: &str) -> Self {
        Self {
            home: home.to_owned(),
            handle: Directory::handle_in(token.trim()).map(|handle| handle.to_string()),
            project: project.clone(),
        }
    }

    /// Whether a rule covered this tool, or any, when that was last noted. `None` if nothing has
    /// been noted. A note that is there and cannot be read covers every tool.
    pub fn covers(&self, tool: Option<&str>) -> Option<bool> {
        let answer_in = |name: &String| match (fs::read_to_string(self.file(name)), tool) {
            (Ok(noted), Some(tool)) => Some(noted.contains(&Sha256::of(tool).to_string())),
            (Ok(noted), None) => Some(!noted.is_empty()),
            (Err(cause), _) if cause.kind() == io::ErrorKind::NotFound => None,
            (Err(_), _) => Some(true),
        };
        self.handle.iter().chain([&Sha256::of(self.project.name()).to_string()]).find_map(answer_in)
    }

    /// Notes what a server has said.
    pub(crate) fn keep(&self, covered: &BTreeSet<Sha256>) {
        if let Some(handle) = &self.handle {
            self.write(handle, covered);
        }
    }

    /// The next hook mends a failure here.
    fn write(&self, name: &str, covered: &BTreeSet<Sha256>) {
        let file = self.file(name);
        let lines: String = covered.iter().map(|tool| format!("{tool}\n")).collect();
        if fs::read_to_string(&file).ok().as_ref() != Some(&lines) {
            let _ = fs::create_dir_all(self.folder()).and_then(|()| replace_file(&file, &lines));
        }
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder().join(format!("{name:.32}"))
    }

    fn folder(&self) -> PathBuf {
        self.home.join("covered")
    }

    /// The home that they are in.
    pub(crate) fn home(&self) -> &Path {
        &self.home
    }

    /// The machine that these notes are on.
    pub(crate) fn workplace(&self) -> Workplace {
        Workplace::new(self.project.clone()).with_home(&self.home)
    }
}

impl Heeded {
    pub(crate) fn coverage_notes(&self) -> Coverage {
        Coverage::new(self.home_folder(), &self.project, self.token().unwrap_or_default())
    }

    /// Brings a project's notes up to its rules.
    pub(crate) fn note_coverage(&self, project: &OpenProject) {
        let Ok(covered) = project.covered_digests() else { return };
        let notes = self.coverage_notes();
        let handle = Directory(&project.owner_ledger).handle_of(&project.name);
        // A project that has been moved goes by two names.
        let own_name = if self.is_agent() { &project.name } else { self.project.name() };
        let by_name = [&project.name, own_name].map(|name| Sha256::of(name).to_string());
        for name in [handle.to_string()].into_iter().chain(by_name) {
            if !covered.is_empty() || notes.file(&name).exists() {
                notes.write(&name, &covered);
            }
        }
    }
}

impl OpenProject {
    /// The digests of the names of the hosts' own tools that have rules.
    pub(crate) fn covered_digests(&self) -> Result<BTreeSet<Sha256>> {
        let tools = self.covered_tools()?;
        Ok(tools.iter().filter(|tool| !tool.contains("__")).map(Sha256::of).collect())
    }
}
