//! What `heeded install` offers once a host is set up. Each gives its notes for the owner.

use heeded::Heeded;
use heeded::checkout::{RULE_FILE, RuleFile};
use heeded::drafts::Drafting;
use heeded_hosts::Installer;

use super::agent;
use super::draft::{Findings, in_brief};
use super::sync::{Acceptor, described};
use crate::global::Global;
use crate::input::agrees;
use crate::show::{self, quoted, safe};

/// A longer list of files ends in a count.
const FILES_NAMED: usize = 4;

pub(super) struct Offers<'a> {
    pub(super) owner: &'a Heeded,
    pub(super) global: &'a Global,
    pub(super) dry_run: bool,
}

impl Offers<'_> {
    /// Imports the rule files if `is_wanted`, or if the owner says so.
    pub(super) fn lessons(&self, is_wanted: bool) -> heeded::Result<Vec<String>> {
        let heeded = self.global.command_prefix();
        let files = self.owner.rule_files();
        let names = self.names_of(&files);
        let is_offered = !files.is_empty() && (is_wanted || !self.owner.follows_files()?);
        let mut notes = Vec::new();
        if is_offered
            && !self.dry_run
            && (is_wanted || self.agrees(&format!("Import {names} as lessons?")))
        {
            let report = self.owner.import_rule_files(|_| {})?;
            notes.push(format!(
                "Imported {} from {names}. They change when you edit what they came from.",
                show::count(report.added, "lesson")
            ));
            let lost = report
                .files
                .iter()
                .flat_map(|file| &file.skips)
                .filter(|skip| skip.reason.loses_advice())
                .count();
            notes.extend((lost > 0).then(|| {
                format!(
                    "{} could not be read: `{heeded} import` says why.",
                    show::count(lost, "part")
                )
            }));
        } else if is_offered {
            notes.push(format!("`{heeded} import` makes lessons of {names}."));
        } else if is_wanted {
            notes.push("There was nothing to import: no AGENTS.md, CLAUDE.md or other rule file was found.".into());
        }
        if let Some(folder) = Installer::claudes_memory(self.owner) {
            if self.agrees("Import Claude's own memories of this project too?") {
                let added = self.owner.import(&[folder], |_| {})?.added;
                notes.push(format!(
                    "Imported {} from Claude's memory.",
                    show::count(added, "lesson")
                ));
            } else {
                notes.push(memory_offer(&folder, &heeded));
            }
        }
        Ok(notes)
    }

    /// Drafts rules for a checkout that has none, and writes them if the owner says so.
    pub(super) fn drafts(&self) -> heeded::Result<Option<String>> {
        let project = self.owner.project();
        let file = RuleFile::of(project, &self.global.home_folder()?);
        let Some(file) = file.filter(|file| !file.path().exists()) else { return Ok(None) };
        let drafting = Drafting::of(project, &[])?;
        let found = show::count(drafting.drafts.rules.len(), "rule");
        let later = format!(
            "{found} can be drafted from your rule files: `{} rule draft` shows them.",
            self.global.command_prefix()
        );
        if drafting.drafts.rules.is_empty() {
            return Ok(None);
        } else if self.dry_run || !self.global.can_ask() {
            return Ok(Some(later));
        }
        let findings = Findings::of(drafting, project, Vec::new())?;
        let quiet = Vec::from_iter(findings.tried.iter().filter(|tried| !tried.noisy));
        let shown =
            Vec::from_iter(quiet.iter().flat_map(|tried| in_brief(tried, &findings))).join("\n");
        if quiet.is_empty()
            || !agrees(&format!(
                "These rules were drafted from your rule files:\n{shown}\nSave them in {RULE_FILE}, and put them in force?"
            ))
        {
            return Ok(Some(later));
        }
        findings
            .drafting
            .write(&Vec::from_iter(quiet.iter().map(|tried| tried.draft.clone())), &file)?;
        let acceptor = Acceptor::new(self.owner, self.global);
        acceptor.accept(&acceptor.changes()?.only_additions())?;
        Ok(Some(format!(
            "Saved {} in {RULE_FILE}, which now remind the agent. Commit .heeded to share them.",
            show::count(quiet.len(), "rule")
        )))
    }

    /// Accepts the checkout's rules. Where nobody is asked, only new ones are, since an agent may
    /// install too, and must not loosen a rule that way.
    pub(super) fn rules(&self) -> heeded::Result<Vec<String>> {
        let acceptor = Acceptor::new(self.owner, self.global);
        let changes = match acceptor.changes() {
            Ok(changes) if changes.summary().is_none() => return Ok(Vec::new()),
            Ok(changes) => changes,
            Err(error) => {
                return Ok(vec![format!("No rule was accepted. {}.", safe(error.message()))]);
            }
        };
        let shown = format!("{RULE_FILE} has:\n{}", described(&changes).join("\n"));
        let sync = format!("`{} sync`", self.global.command_prefix());
        if self.dry_run {
            return Ok(vec![shown]);
        } else if self.global.can_ask() {
            if !agrees(&format!("{shown}\nAccept these?")) {
                return Ok(vec![format!(
                    "The rules of {RULE_FILE} hold as unreviewed, until {sync} accepts them."
                )]);
            }
            acceptor.accept(&changes)?;
            return Ok(vec![format!("Accepted the rules of {RULE_FILE}.")]);
        }
        acceptor.accept(&changes.only_additions())?;
        let rest = match changes.changed.len() + changes.lifted.len() {
            0 => String::new(),
            _ => format!(" The other changes wait for {sync}."),
        };
        Ok(vec![shown, format!("Accepted {}.{rest}", show::count(changes.added.len(), "new rule"))])
    }

    pub(super) fn lock(&self) -> heeded::Result<Option<String>> {
        let lock = format!("`{} owner lock`", self.global.command_prefix());
        Ok(if self.owner.is_locked()? {
            None
        } else if self.agrees("The agent runs as you. Ask for a passphrase before a rule is changed or a call is approved?") {
            let locked =
                agent::new_passphrase().and_then(|typed| self.owner.set_owner_lock(Some(&typed)));
            locked.err().map(|cause| format!("No lock was set: {cause}. {lock} tries again."))
        } else {
            Some(format!(
                "Optional: after {lock}, changing a rule takes a passphrase, which the agent does not have."
            ))
        })
    }

    fn agrees(&self, question: &str) -> bool {
        !self.dry_run && self.global.can_ask() && agrees(question)
    }

    fn names_of(&self, files: &[std::path::PathBuf]) -> String {
        let named = files
            .iter()
            .take(FILES_NAMED)
            .map(|file| show::path(&self.owner.project().relative(file)));
        let more = files.len().checked_sub(FILES_NAMED).filter(|more| *more > 0);
        Vec::from_iter(named).join(", ")
            + &more.map(|more| format!(" and {more} more")).unwrap_or_default()
    }
}

pub(super) fn memory_offer(folder: &std::path::Path, heeded: &str) -> String {
    format!(
        "Claude has memories of this project too. `{heeded} import {}` adds them.",
        quoted(&folder.to_string_lossy())
    )
}
