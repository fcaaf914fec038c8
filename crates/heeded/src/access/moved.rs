//! A repository that has been moved, and so has another name.

use std::path::Path;

use heeded_authority::{Directory, MeasureKind, Policy};

use super::Heeded;
use crate::store::{OpenProject, commit_to};
use crate::{Error, Project, Result};

impl Heeded {
    /// The projects that this one may have been before a move: their folders are gone, and had its name
    /// or its rule files. There are none once it has lessons or rules of its own.
    pub fn likely_earlier_names(&self) -> Result<Vec<String>> {
        let here = self.owners_memory()?;
        let Some(root) = self.project.root().filter(|_| !has_content(&here).unwrap_or(true)) else {
            return Ok(Vec::new());
        };
        let mut names = Vec::new();
        for name in Directory(&here.owner_ledger).projects()? {
            let folder = Path::new(&name);
            if !folder.is_absolute() || folder.exists() {
                continue;
            }
            let earlier = OpenProject::new(here.store.clone(), &Project::named(&name));
            let has_its_words = |lesson: &heeded_memory::Lesson| {
                let text = lesson
                    .origins()
                    .first()
                    .and_then(|origin| std::fs::read_to_string(root.join(&origin.file)).ok());
                text.is_some_and(|text| text.contains(lesson.body()))
            };
            let is_alike = folder.file_name() == root.file_name()
                || earlier.shelf().all()?.iter().take(20).any(has_its_words);
            if is_alike && has_content(&earlier)? {
                names.push(name);
            }
        }
        Ok(names)
    }

    /// Makes this project the one that had another name, with all its lessons, rules, agents and
    /// sessions. Nothing is copied, and the earlier name goes on reaching it.
    pub fn relocate_from(&self, earlier_name: &str) -> Result<()> {
        let here = self.owners_upkeep(false)?;
        let earlier = OpenProject::by_any_name(here.store.clone(), &Project::named(earlier_name))?;
        if !has_content(&earlier)? && earlier.agents().all()?.is_empty() {
            let message = format!("no project in this store has the name {earlier_name}");
            return Err(Error::new(
                "not_found",
                message,
                "give the whole path that the repository had",
            ));
        }
        if earlier.name != here.name && has_content(&here)? {
            let message =
                "this folder already has lessons or rules of its own, which that would hide";
            let hint = "export the old project's lessons with --project and its old path, and import them here";
            return Err(Error::new("project_not_empty", message, hint));
        }
        let owners = &here.owner_ledger;
        commit_to(owners, |batch| {
            Ok(Directory(owners).add_name(earlier_name, self.project.name(), batch)?)
        })?;
        self.close();
        Ok(())
    }
}

fn has_content(project: &OpenProject) -> Result<bool> {
    let has_rules = Policy::current_version(&project.ledger, MeasureKind::Rule)?.revision > 0;
    Ok(has_rules || project.shelf().has_changed_since(0)?)
}
