//! Following a checkout's files, once the owner has imported them.

use std::collections::BTreeSet;

use heeded_receipts::ledger::{Batch, Kind, Scan, Version, read, read_all};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{LESSON, Shelf};
use crate::import::{Checkout, Following, SkipReason, SourceFile, Unfinished};
use crate::view::Basis;
use crate::{Lesson, MemoryError, View};

const FOLLOWED: Kind = Kind("lesson.followed");

/// The sources that checkouts follow.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Followed {
    names: BTreeSet<String>,
    /// The files and folders that the owner has retired, and that a search must not bring back.
    refused: BTreeSet<String>,
}

impl Shelf<'_> {
    /// Whether checkouts follow any file.
    pub fn follows_files(self) -> Result<bool, MemoryError> {
        Ok(!self.followed()?.0.names.is_empty())
    }

    /// Whether a view still has the lessons as its checkout does. That takes a `stat` of each file.
    pub fn is_current(self, view: &View, checkout: &Checkout) -> Result<bool, MemoryError> {
        let Basis { epoch, seq, followed, stamps } = &view.basis;
        Ok(stamps.are_current()
            && !checkout.has_a_new_file(stamps)
            && self.0.head()?.epoch.0 == *epoch
            && self.followed()?.1.revision == *followed
            && !self.has_changed_since(*seq)?)
    }

    /// Reads a checkout's followed files, and plans giving ids to the lessons that are new. What a
    /// file said in the `earlier` view stands while it cannot be read.
    pub fn follow(
        self,
        checkout: &Checkout,
        earlier: &View,
        now: Timestamp,
    ) -> Result<(View, Batch), MemoryError> {
        let head = self.0.head()?;
        let (Followed { names, refused }, seen) = self.followed()?;
        let (mut files, mut stamps) = checkout.read_followed(&names, &refused);
        for file in &mut files {
            if self.is_half_written(file, earlier)? {
                file.distrust("it seems to be half-written".into());
                stamps.is_unsettled = true;
            }
        }
        let (_, sync) = self.compare(&files, now, &mut |_| {})?;
        let (changes, batch) = sync.draft.into_changes()?;

        let basis = Basis { epoch: head.epoch.0, seq: head.seq, followed: seen.revision, stamps };
        let mut view = View::new(basis, files.iter().map(|file| file.name.clone()).collect());
        changes.into_iter().for_each(|(stored, changed)| view.change(&stored, changed));
        for file in &files {
            let mut skips = file.parsed.skips.iter();
            let Some(cause) = skips.find(|skip| matches!(skip.reason, SkipReason::Unreadable(_)))
            else {
                continue;
            };
            view.unreadable.push((file.name.clone(), cause.reason.to_string()));
            self.keep_as_before(&file.name, earlier, &mut view)?;
        }
        Ok((view, batch))
    }

    /// Plans importing the followed files, as a checkout has them now.
    pub fn import_followed(
        self,
        checkout: &Checkout,
        now: Timestamp,
    ) -> Result<(crate::ImportReport, Batch), MemoryError> {
        let (Followed { names, refused }, _) = self.followed()?;
        let (mut files, _) = checkout.read_followed(&names, &refused);
        files.iter_mut().for_each(|file| file.following = Following::Unchanged);
        self.import(&files, now, &mut |_| {})
    }

    pub(super) fn note_following(
        self,
        files: &[SourceFile],
        batch: &mut Batch,
    ) -> Result<(), MemoryError> {
        let (before, seen) = self.followed()?;
        let mut after = before.clone();
        for file in files {
            match file.following {
                Following::Starts => {
                    after.names.insert(file.name.clone());
                    let is_back = |name: &String| {
                        name == file.name.trim_end_matches('/')
                            || file.includes.iter().any(|own| own.starts_with(name))
                    };
                    after.refused.retain(|name| !is_back(name));
                }
                Following::Stops => _ = after.names.remove(&file.name),
                Following::Refused => {
                    after.names.remove(&file.name);
                    after.refused.extend((!after.names.is_empty()).then(|| file.name.clone()));
                }
                Following::Unchanged => {}
            }
        }
        if after != before {
            batch.put(seen, Vec::new(), &after)?;
        }
        Ok(())
    }

    /// A last line that is the start of a known lesson has been cut, and could say the opposite.
    fn is_half_written(self, file: &SourceFile, earlier: &View) -> Result<bool, MemoryError> {
        let Some(unfinished) = file.unfinished else { return Ok(false) };
        let stored = self.of_file(&file.name)?.into_iter().map(|lesson| earlier.apply(lesson));
        let mut known = Vec::from_iter(stored.chain(earlier.changed().cloned()));
        known.retain(|lesson| is_in(lesson, &file.name));
        let written = BTreeSet::from_iter(file.parsed.entries.iter().map(|entry| &entry.body));
        let mut missing = known.iter().filter(|lesson| !written.contains(&lesson.body));
        Ok(match (unfinished, file.parsed.entries.last()) {
            (Unfinished::Perhaps, Some(last)) => {
                missing.any(|lesson| lesson.body.starts_with(&last.body))
            }
            _ => missing.next().is_some(),
        })
    }

    fn keep_as_before(
        self,
        file: &str,
        earlier: &View,
        view: &mut View,
    ) -> Result<(), MemoryError> {
        for changed in earlier.changed() {
            let stored = self.get(&changed.id)?;
            if let Some(stored) =
                stored.filter(|stored| is_in(stored, file) || is_in(changed, file))
            {
                view.change(&stored, changed.clone());
            }
        }
        Ok(())
    }

    fn of_file(self, file: &str) -> Result<Vec<Lesson>, MemoryError> {
        Ok(read_all(self.0, Scan::Linked(LESSON, self.source_key(file)))?)
    }

    fn followed(self) -> Result<(Followed, Version), MemoryError> {
        let (followed, seen) = read(self.0, FOLLOWED, self.0.key_for(FOLLOWED, b""))?;
        Ok((followed.unwrap_or_default(), seen))
    }
}

fn is_in(lesson: &Lesson, file: &str) -> bool {
    lesson.origins.iter().any(|origin| origin.file == file)
}
