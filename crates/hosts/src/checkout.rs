//! A checkout's files as the doctor finds them, and a checkout that has been moved.

use std::fs;
use std::path::PathBuf;

use heeded::checkout::{RULE_FILE, RuleChanges};
use heeded::{Error, Heeded, StaleFile};

use crate::install::unwritable;
use crate::{Finding, Health, Host, Installed, Installer, Options};

impl Finding {
    /// How a checkout's rule file stands, if it cannot be used or differs from the accepted rules.
    pub fn of_rule_file(changes: Result<RuleChanges, Error>) -> Option<Self> {
        let finding = |found| Self::new("rules", RULE_FILE, Health::Ok, found);
        Some(match changes {
            Err(error) => {
                finding("Its last good rules stay in force.").problem(error.message(), error.hint())
            }
            Ok(changes) => {
                finding("Accepted rules stay in force, and the others hold as unreviewed.").problem(
                    format!("It differs from the accepted rules: {}.", changes.summary()?),
                    "run `heeded sync`",
                )
            }
        })
    }
}

impl Installer<'_> {
    /// Takes over the project that had another name, and points the hosts that are set up here to it.
    pub fn relocate_from(&self, earlier_name: &str) -> heeded::Result<Vec<Installed>> {
        self.owner.relocate_from(earlier_name)?;
        let mut installed = Vec::new();
        for host in Host::ALL {
            let earlier = self.token_file_of(earlier_name, host.as_str());
            let own = self.token_file(host.as_str());
            // A copy, since the hooks of other worktrees still name the earlier file.
            if earlier.exists() && earlier != own {
                fs::copy(&earlier, &own).map_err(|cause| unwritable(&own, cause))?;
            }
            if own.exists() {
                installed.push(self.install(&host.as_str().parse()?, &Options::default())?);
            }
        }
        Ok(installed)
    }

    /// The folder in which Claude Code keeps its own memories of this project, if it has any.
    pub fn claudes_memory(owner: &Heeded) -> Option<PathBuf> {
        let name = owner.project().name().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let projects =
            crate::transcripts::hosts_folder("CLAUDE_CONFIG_DIR", ".claude")?.join("projects");
        let folder = projects.join(name).join("memory");
        fs::read_dir(&folder).ok()?.next().map(|_| folder)
    }

    pub(crate) fn examine_move(&self) -> heeded::Result<Vec<Finding>> {
        let offer = |earlier: String| {
            let found =
                format!("This project is empty. {earlier} has lessons or rules, and is gone.");
            let mut finding = Finding::new("project", "project", Health::Absent, found);
            finding.advice.push(format!("if it was moved here, {}", relocation(&earlier)));
            finding
        };
        Ok(self.owner.likely_earlier_names()?.into_iter().map(offer).collect())
    }

    pub(crate) fn examine_lessons(&self) -> heeded::Result<Vec<Finding>> {
        let finding = |StaleFile { file, unreadable, is_gone, .. }: StaleFile| {
            let stale = Finding::new(
                "lessons",
                &file,
                Health::Ok,
                "Its lessons are stale: they say what it said before.",
            );
            let file = quoted(&file);
            match unreadable {
                Some(cause) => stale.problem(format!("It is not read, since {cause}."), "mend it"),
                None if is_gone => {
                    stale.problem("It is gone.", format!("run `heeded import --retire {file}`"))
                }
                None => stale.problem(
                    "It has changed since it was imported.",
                    format!("run `heeded import {file}`"),
                ),
            }
        };
        Ok(self.owner.stale_files()?.into_iter().map(finding).collect())
    }

    /// The project that a host's hooks here were installed for.
    pub(crate) fn project_of_hooks(&self, host: Host) -> Option<String> {
        host.adapter().hook_files().into_iter().find_map(|file| {
            let settings = self.meaning_of(self.folder.join(file));
            let groups = settings["hooks"]["PreToolUse"].as_array()?;
            let hooks = groups.iter().filter_map(|group| group["hooks"].as_array()).flatten();
            let mut words =
                hooks.filter_map(|hook| shlex::split(hook["command"].as_str()?)).flatten();
            words.find_map(|word| word.strip_prefix("--project=").map(String::from))
        })
    }
}

pub(crate) fn relocation(earlier_name: &str) -> String {
    format!("run `heeded relocate {}`", quoted(earlier_name))
}

fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
