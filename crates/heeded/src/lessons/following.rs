//! The lessons as the caller's checkout has them. Nobody else sees that view.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use heeded_authority::Directory;
use heeded_memory::import::Checkout;
use heeded_memory::{Situation, View};
use heeded_receipts::ledger::retrying;
use jiff::Timestamp;
use serde::Serialize;

use crate::access::{Access, Heeded};
use crate::{ImportReport, Result};

/// A larger file is not read just to see whether it has changed.
const MAX_COMPARED_BYTES: u64 = 1 << 20;

/// A file whose lessons do not say what it says.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct StaleFile {
    /// The file, relative to the project's root if it is inside.
    pub file: String,
    /// Why it cannot be read, if it is followed. Any other has changed since it was imported.
    pub unreadable: Option<String>,
    /// Whether it no longer exists.
    pub is_gone: bool,
}

impl Heeded {
    /// Whether the lessons follow any of a checkout's files.
    pub fn follows_files(&self) -> Result<bool> {
        Ok(self.owners_memory()?.shelf().follows_files()?)
    }

    /// Imports the followed files as this checkout has them, for every agent of the project.
    pub fn import_followed(&self) -> Result<ImportReport> {
        let Some(checkout) =
            self.access()?.checkout().filter(|_| self.follows_files().unwrap_or(false))
        else {
            return self.require_owner().map(|()| ImportReport::default());
        };
        let project = self.owners_upkeep(false)?;
        Ok(retrying(&project.ledger, || {
            project.shelf().import_followed(&checkout, Timestamp::now())
        })?)
    }

    /// The imported Markdown files whose lessons are out of date, and will not mend by themselves.
    pub fn stale_files(&self) -> Result<Vec<StaleFile>> {
        let project = self.owners_memory()?;
        let view = self.access()?.fresh_view();
        let unreadable = view.unreadable().iter().map(|(file, cause)| StaleFile {
            file: file.clone(),
            unreadable: Some(cause.clone()),
            is_gone: false,
        });
        let mut stale = Vec::from_iter(unreadable);
        let lessons = project.shelf().all()?.into_iter().map(|lesson| view.apply(lesson));
        let names = lessons.flat_map(|lesson| {
            Vec::from_iter(lesson.origins().iter().map(|origin| origin.file.clone()))
        });
        let is_markdown =
            |name: &String| [".md", ".mdc", "rules"].iter().any(|end| name.ends_with(end));
        for file in
            BTreeSet::from_iter(names.filter(|name| is_markdown(name) && !view.follows(name)))
        {
            let path = self.project.root().map_or(PathBuf::from(&file), |root| root.join(&file));
            let has_changed = || {
                let files = self.project.read(std::slice::from_ref(&path)).ok()?;
                let (report, _) =
                    project.shelf().import(&files, Timestamp::now(), &mut |_| {}).ok()?;
                Some(report.added + report.updated + report.retired > 0)
            };
            let size =
                path.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
            if size.is_none_or(|bytes| bytes <= MAX_COMPARED_BYTES && has_changed() == Some(true)) {
                stale.push(StaleFile { file, unreadable: None, is_gone: size.is_none() });
            }
        }
        Ok(stale)
    }
}

impl Access<'_> {
    /// Where the caller is, as it asks this about these files.
    pub(crate) fn situation(&self, files: &[PathBuf], question: &str) -> Situation {
        let mut situation = Situation::default();
        situation.folder =
            self.joins.folder.clone().unwrap_or_else(|| self.service.project.working_folder());
        let near = [files, std::slice::from_ref(&situation.folder)].concat();
        if let Some(checkout) = self.checkout() {
            situation.view = self.view_of(&checkout.working_on(&near, question), true);
        }
        situation
    }

    pub(crate) fn view(&self) -> Arc<View> {
        self.situation(&[], "").view
    }

    /// The same, after a search of the whole checkout for rule files.
    pub(crate) fn fresh_view(&self) -> Arc<View> {
        self.checkout().map(|checkout| self.view_of(&checkout, false)).unwrap_or_default()
    }

    /// Lessons are advice, so if the files cannot be followed just now, the last view stands.
    fn view_of(&self, checkout: &Checkout, trusts_stamps: bool) -> Arc<View> {
        let mut view = View::default();
        if let Err(error) = self.bring_up_to_date(&mut view, checkout, trusts_stamps) {
            tracing::warn!(code = error.code(), "the rule files were not followed");
        }
        view.into()
    }

    fn bring_up_to_date(
        &self,
        view: &mut View,
        checkout: &Checkout,
        trusts_stamps: bool,
    ) -> Result<()> {
        let project = &self.project;
        let (ledger, shelf) = (&project.ledger, project.shelf());
        // An evaluation compares its arms on the lessons that its manifest has frozen.
        let run = self.joined()?.and_then(|joined| joined.declaration);
        if !shelf.follows_files()? || run.is_some_and(|declared| declared.held_out) {
            return Ok(());
        }
        if let Some(kept) = project.with_index(|index| index.view(ledger, checkout))? {
            *view = kept;
            if trusts_stamps && shelf.is_current(view, checkout)? {
                return Ok(());
            }
        }
        *view = retrying(ledger, || shelf.follow(checkout, view, Timestamp::now()))?;
        project.with_index(|index| index.keep_view(ledger, checkout, view))
    }

    /// The project's checkout that the caller works in, if it works in one.
    fn checkout(&self) -> Option<Checkout> {
        let worked_on = &self.service.project;
        let is_this_project = |name: &str| {
            name == self.project.name
                || Directory(&self.project.owner_ledger)
                    .first_name_of(name)
                    .is_ok_and(|first| first == self.project.name)
        };
        if worked_on.is_elsewhere {
            None
        } else if is_this_project(worked_on.name()) {
            Some(worked_on.checkout_at(&worked_on.checkout_root()?))
        } else {
            // The token names the project, and the working folder may be a repository inside it.
            let named = worked_on.clone().renamed(&self.project.name);
            Some(named.checkout_at(&named.surrounding_checkout()?))
        }
    }
}
