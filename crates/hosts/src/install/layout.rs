//! Planning the changes to a host's files.

use std::path::{Path, PathBuf};

use heeded::guard::Boundary;
use heeded::{Error, Result};
use serde_json::Value;

use super::entries::{FEW_TOOLS, more_hooked_tools};
use super::files::read;
use super::{Change, Installer, Options, Sharing, unwritable};
use crate::Host;
use crate::settings::{self, Entry};

/// What is to be done to a host's files, and what is then left for the user.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) changes: Vec<Change>,
    pub(crate) notes: Vec<String>,
}

impl Host {
    pub(super) fn has_hook_boundary(self) -> bool {
        self.adapter().server().boundary == Boundary::Hook
    }

    /// Whether a checkout has this host's hooks, of whichever project.
    pub(crate) fn has_hooks_in(self, root: &Path) -> bool {
        self.sharing_in(root).is_some()
    }

    /// Whether a checkout has the hooks for this host that a team shares.
    pub fn has_shared_hooks_in(self, root: &Path) -> bool {
        self.sharing_in(root) == Some(Sharing::Team)
    }

    /// The host whose hooks this one runs too, and which leave its events to its own hooks.
    pub fn stand_in(self) -> Option<Self> {
        Self::ALL.into_iter().find(|host| host.adapter().guests().contains(&self))
    }

    /// Whom the hooks that a checkout has for this host are for.
    pub(crate) fn sharing_in(self, root: &Path) -> Option<Sharing> {
        let files = self.adapter().hook_files().into_iter().filter(|_| self.has_hook_boundary());
        let texts = String::from_iter(files.filter_map(|file| read(&root.join(file)).ok()?));
        // A plugin has the command's words in a list.
        let texts = texts.replace("\",\"", " ");
        let has = |option: &str| texts.contains(&format!(" hook {self} {option}"));
        if has("--shared") {
            Some(Sharing::Team)
        } else {
            has("--home").then_some(Sharing::Machine)
        }
    }
}

impl Installer<'_> {
    /// How a host's files differ from those of an installation with these options.
    pub(crate) fn plan_install(
        &self,
        host: Host,
        options: &Options,
        asked: Sharing,
    ) -> Result<Plan> {
        let mut plan = Plan { changes: Vec::new(), notes: self.notes(host) };
        if asked == Sharing::Team {
            plan.changes = self.differences(host, Some(options), Sharing::Team)?;
            plan.changes.extend(self.removal_of_personal_entries(host)?);
            plan.notes.push(format!("Commit these files. Each teammate then puts `heeded` on the PATH, and runs `heeded install {host}` once."));
            plan.notes.extend(self.note_on_excluded_files(host));
        } else if host.has_shared_hooks_in(&self.folder) {
            plan.changes = self.removal_of_personal_entries(host)?;
            plan.notes
                .push("This repository shares its hooks, which need `heeded` on the PATH.".into());
        } else {
            plan.changes = self.differences(host, Some(options), Sharing::Machine)?;
            self.spare_tracked_files(host, &mut plan)?;
        }
        Ok(plan)
    }

    /// How a host's files differ from those without Heeded.
    pub(crate) fn plan_uninstall(&self, host: Host, asked: Sharing) -> Result<Plan> {
        if let Some(reason) = host.adapter().reason_to_leave(self) {
            return Ok(Plan { changes: Vec::new(), notes: vec![reason] });
        }
        if !host.has_shared_hooks_in(&self.folder) {
            let changes = self.differences(host, None, Sharing::Machine)?;
            return Ok(Plan { changes, notes: Vec::new() });
        }
        let mut plan = Plan { changes: self.removal_of_personal_entries(host)?, notes: Vec::new() };
        match asked {
            Sharing::Team => plan.changes.extend(self.differences(host, None, Sharing::Team)?),
            Sharing::Machine => plan.notes.push(format!(
                "The hooks that this repository shares stay. They do nothing once no checkout on this machine has Heeded installed. `heeded uninstall {host} --shared` takes them out."
            )),
        }
        Ok(plan)
    }

    /// Beside shared hooks, those for this machine alone would answer each event a second time.
    fn removal_of_personal_entries(&self, host: Host) -> Result<Vec<Change>> {
        let shared = self.files_of(host, Sharing::Team);
        let mut changes = self.differences(host, None, Sharing::Machine)?;
        changes.retain(|change| !shared.contains(&change.file));
        Ok(changes)
    }

    /// The changes that would bring a host's installation up to date.
    pub(crate) fn pending_changes(&self, host: Host) -> Result<Vec<Change>> {
        let sharing = host.sharing_in(&self.folder).unwrap_or(Sharing::Machine);
        Ok(self.plan_install(host, &Options::default(), sharing)?.changes)
    }

    /// Every file of a host's that an installation writes to.
    pub(super) fn files_of(&self, host: Host, sharing: Sharing) -> Vec<PathBuf> {
        match &host.adapter().settings(self, sharing)[..] {
            [] => host.adapter().hook_files().iter().map(|file| self.folder.join(file)).collect(),
            settings => settings.iter().map(|(file, _)| file.clone()).collect(),
        }
    }

    /// Without options, the differences are from a host that has no installation.
    fn differences(
        &self,
        host: Host,
        options: Option<&Options>,
        sharing: Sharing,
    ) -> Result<Vec<Change>> {
        let mut changes = host.adapter().own_files(self, options, sharing)?;
        for (file, entries) in host.adapter().settings(self, sharing) {
            let before = read(&file)?;
            let text = before.as_deref().unwrap_or_default();
            let after = settings::edited(&file, text, &entries, options.is_some())
                .map_err(|cause| unwritable(&file, cause))?
                .filter(|it| before.is_some() || !it.is_empty());
            changes.extend(Change::of(&file, before.as_deref(), after, true));
        }
        Ok(changes)
    }

    /// Hooks work without the MCP entry, so only a tracked file of hooks is an error.
    fn spare_tracked_files(&self, host: Host, plan: &mut Plan) -> Result<()> {
        let changes = std::mem::take(&mut plan.changes).into_iter();
        let (tracked, free): (Vec<_>, _) =
            changes.partition(|change| host.has_hook_boundary() && self.is_tracked(&change.file));
        plan.changes = free;
        let shared = format!("`heeded install {host} --shared`");
        for Change { file, .. } in tracked {
            let name = file.strip_prefix(&self.folder).unwrap_or(&file);
            if host.adapter().hook_files().iter().any(|hooks| hooks == name) {
                return Err(Error::new(
                    "settings_tracked",
                    format!(
                        "git tracks {}, and {host}'s hooks would put this machine's paths into it",
                        name.display()
                    ),
                    format!("run {shared}, which writes hooks that your team can commit"),
                ));
            }
            let words = self.mcp_words(host.as_str(), Sharing::Machine);
            plan.notes.push(format!(
                "Git tracks {}, so Heeded's MCP server was not added to it. Lessons and rules work without that. To add it for the team, run {shared}. To add it for yourself, give {host} this command as a server named `heeded`: {}",
                name.display(),
                shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
            ));
        }
        Ok(())
    }

    /// Whether a host's settings are as the first release wrote them. Its hooks go on working, for the
    /// tools and events that it knew.
    pub(crate) fn is_as_first_released(&self, host: Host) -> bool {
        let newer_tools = host.adapter().newer_tools().iter().map(|tool| format!("|{tool}"));
        let newer: Vec<_> = newer_tools.chain([more_hooked_tools(host)]).collect();
        let as_released = |entry: Entry| match entry {
            Entry::Hook(path, ..)
                if path.ends_with(&["Stop"]) || path.ends_with(&["SubagentStart"]) =>
            {
                None
            }
            Entry::Member(..) => None,
            Entry::Key(path, mut server) => {
                server.as_object_mut()?.retain(|key, _| {
                    !["tools", "tool_timeout_sec", "env_vars"].contains(&key.as_str())
                });
                server["args"].as_array_mut()?.retain(|word| word != FEW_TOOLS);
                Some(Entry::Key(path, server))
            }
            Entry::Hook(path, mut group, is_ours) => {
                if let Some(Value::String(matcher)) = group.get_mut("matcher") {
                    newer.iter().for_each(|tool| *matcher = matcher.replace(tool, ""));
                }
                Some(Entry::Hook(path, group, is_ours))
            }
            other => Some(other),
        };
        let is_unchanged = |(file, entries): (PathBuf, Vec<Entry>)| {
            let entries: Vec<_> = entries.into_iter().filter_map(as_released).collect();
            let Ok(Some(before)) = read(&file) else { return false };
            settings::edited(&file, &before, &entries, true)
                .is_ok_and(|after| after == Some(before))
        };
        host.has_hooks_in(&self.folder)
            && host.adapter().settings(self, Sharing::Machine).into_iter().all(is_unchanged)
    }

    /// A settings file, or `null` if it cannot be read.
    pub(crate) fn meaning_of(&self, file: PathBuf) -> Value {
        let text = read(&file).ok().flatten();
        text.and_then(|text| settings::meaning(&file, &text).ok()).unwrap_or_default()
    }

    /// The notes for a host with hooks, which begin with how to start it.
    pub(crate) fn hook_notes(&self, host: Host, start: &str) -> Vec<String> {
        let mut notes = vec![start];
        if host.sharing_in(&self.folder) == Some(Sharing::Machine)
            && !self.token_file(host.as_str()).exists()
        {
            notes.push("The hooks here were another project's, as when a folder is moved. Its lessons and rules no longer apply: to keep them, run `heeded relocate` with its old path.");
        }
        notes.into_iter().map(String::from).collect()
    }

    fn notes(&self, host: Host) -> Vec<String> {
        let mut notes = host.adapter().notes(self);
        let needed = self.needed_variables().join(" and ");
        if !needed.is_empty() {
            notes.push(format!(
                "The host needs {needed} in its environment too. It was not written anywhere."
            ));
        }
        notes
    }
}
