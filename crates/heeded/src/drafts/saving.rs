//! Drafts and the checkout's rule file.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use heeded_draft::{Draft, Fate, Lesson, MergeError, Stale};
use heeded_guard::{AnyRule, GuardError};
use heeded_memory::import::Checkout;
use heeded_receipts::text;

use super::{Drafting, lessons_of};
use crate::checkout::{RULE_FILE, RuleFile};
use crate::project::{real_path, replace_file};
use crate::{Error, Result};

const RECORD: &str = "drafted.toml";
const MAX_RECORD_BYTES: u64 = 1 << 20;

impl Drafting {
    /// What [`write`](Self::write) would do with each of these drafts.
    pub fn fates(&self, drafts: &[Draft], file: &RuleFile) -> Result<Vec<Fate>> {
        Ok(heeded_draft::merge(&file.text()?, &file.record()?, drafts, &self.lessons)
            .map_err(unusable)?
            .fates)
    }

    /// Adds those drafts to the rule file that it has never had. A file that cannot be used is left alone.
    pub fn write(&self, drafts: &[Draft], file: &RuleFile) -> Result<Vec<Fate>> {
        let before = file.text()?;
        RuleFile::parse(&before)?;
        let merged = heeded_draft::merge(&before, &file.record()?, drafts, &self.lessons)
            .map_err(unusable)?;
        RuleFile::parse(&merged.rules)?;
        if !merged.rules.is_empty() {
            // If the record is then not written, the drafts are taken for the owner's own rules.
            save(file.path(), &merged.rules)?;
            save(&file.record_path(), &merged.record)?;
        }
        Ok(merged.fates)
    }
}

impl RuleFile {
    /// Its rules whose lessons have been reworded or deleted since they were drafted.
    pub fn stale_rules(&self) -> Result<Vec<Stale>> {
        let text = self.text()?;
        let lessons = self.lessons_cited_by(&Self::parse(&text)?);
        heeded_draft::stale(&text, &self.record()?, &lessons).map_err(unusable)
    }

    fn lessons_cited_by(&self, rules: &[AnyRule]) -> Vec<Lesson> {
        let root = self.path().ancestors().nth(2).unwrap_or(Path::new(""));
        let cited_file = |rule: &AnyRule| match rule {
            AnyRule::Action(rule) => Some(root.join(rule.lesson()?.rsplit_once(':')?.0)),
            _ => None,
        };
        let files =
            BTreeSet::from_iter(rules.iter().filter_map(cited_file).filter(|file| file.is_file()));
        let read = files.into_iter().flat_map(|file| Checkout::at(root).read(&[file]));
        lessons_of(&Vec::from_iter(read.flatten()))
    }

    fn record_path(&self) -> PathBuf {
        self.path().with_file_name(RECORD)
    }

    /// To delete the rule file is to start afresh.
    fn record(&self) -> Result<String> {
        let path = self.record_path();
        if !self.path().exists() || !path.is_file() {
            return Ok(String::new());
        }
        let read = fs::File::open(path).map_err(|cause| cause.to_string());
        read.and_then(|file| text::read(file, MAX_RECORD_BYTES))
            .map_err(|cause| unusable(MergeError::Record(cause)))
    }
}

fn save(file: &Path, text: &str) -> Result<()> {
    let saved = file
        .parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| replace_file(&real_path(file), text));
    saved.map_err(|cause| {
        Error::new(
            "file_unwritable",
            format!("cannot write {}: {cause}", file.display()),
            "check its folder",
        )
    })
}

fn unusable(error: MergeError) -> Error {
    let file = if matches!(error, MergeError::Record(_)) {
        format!(".heeded/{RECORD}")
    } else {
        RULE_FILE.into()
    };
    GuardError::Unreadable(format!("{file}: {error}")).into()
}
