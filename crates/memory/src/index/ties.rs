//! Which lessons belong to the files, the folder and the rules that a question is about.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::Reader;
use super::marks::{FOLDER, GLOB, ON_REQUEST};
use crate::Glob;

const MOST_NAMED_PATHS: usize = 32;

/// What globs, folders and requests say of the lessons.
#[derive(Default)]
pub(super) struct Ties {
    /// They come whatever the question is.
    pub(super) here: HashSet<u32>,
    /// They do not come, however well they match.
    pub(super) elsewhere: HashSet<u32>,
}

impl Ties {
    /// `folder` is where the asker works. Like the files, it starts from the project's root.
    pub(super) fn of(
        reader: &Reader<'_>,
        question: &str,
        files: &[PathBuf],
        folder: &Path,
    ) -> rusqlite::Result<Self> {
        let mut ties = Self::by_globs(reader, files)?;
        ties.add_folders(reader, question, files, folder)?;
        let question = question.to_lowercase();
        let requested = reader.marked_under(ON_REQUEST)?;
        ties.elsewhere.extend(requested.iter().flat_map(|(_, docs)| docs));
        for (_, docs) in requested.iter().filter(|(name, _)| asks_for(&question, name)) {
            ties.here.extend(docs);
        }
        ties.elsewhere.retain(|doc| !ties.here.contains(doc));
        Ok(ties)
    }

    /// With no files, globs play no part.
    fn by_globs(reader: &Reader<'_>, files: &[impl AsRef<Path>]) -> rusqlite::Result<Self> {
        let mut ties = Self::default();
        if files.is_empty() {
            return Ok(ties);
        }
        let (mut covered, mut excluded) = (HashSet::new(), HashSet::new());
        for (glob, docs) in reader.marked_under(GLOB)? {
            let glob = Glob(glob);
            let among = glob.among(files);
            let pairs = among.iter().flat_map(|&file| docs.iter().map(move |&doc| (doc, file)));
            if glob.excludes() { &mut excluded } else { &mut covered }.extend(pairs);
            if !glob.excludes() || among.len() == files.len() {
                ties.elsewhere.extend(docs);
            }
        }
        ties.here.extend(covered.difference(&excluded).map(|(doc, _)| doc));
        Ok(ties)
    }

    /// A nested file's lessons come only where the work or the question has to do with its folder.
    fn add_folders(
        &mut self,
        reader: &Reader<'_>,
        question: &str,
        files: &[PathBuf],
        working_folder: &Path,
    ) -> rusqlite::Result<()> {
        let folders = reader.marked_under(FOLDER)?;
        if folders.is_empty() {
            return Ok(());
        }
        let mut named = Vec::from_iter(paths_named_in(question).into_iter().map(PathBuf::from));
        // A context that starts in a folder gets the lessons that are about all of it.
        named.extend(
            (question.is_empty() && files.is_empty()).then(|| working_folder.join("\u{1}")),
        );
        let words: HashSet<_> = question
            .split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))
            .map(str::to_lowercase)
            .collect();
        let (mut inside, mut outside) = (HashSet::new(), HashSet::new());
        for (folder, docs) in folders {
            let mut paths =
                files.iter().chain(&named).map(PathBuf::as_path).chain([working_folder]);
            let last_name = folder.rsplit('/').next().unwrap_or_default().to_lowercase();
            let is_meant =
                paths.any(|path| path.starts_with(&folder)) || words.contains(&last_name);
            if is_meant { &mut inside } else { &mut outside }.extend(docs);
        }
        self.here.extend(Self::by_globs(reader, &named)?.here.intersection(&inside));
        self.elsewhere.extend(outside.difference(&inside));
        Ok(())
    }
}

/// The words of a text that look like paths.
pub(crate) fn paths_named_in(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| c.is_whitespace() || "`'\"()[]<>,;:".contains(c));
    let paths = words.map(|word| {
        word.trim_start_matches('@').trim_start_matches("./").trim_end_matches(['.', '?', '!'])
    });
    let is_a_path = |path: &&str| {
        path.contains('/') && !path.starts_with('/') && !path.contains("..") && path.len() < 512
    };
    paths.filter(is_a_path).take(MOST_NAMED_PATHS).collect()
}

/// Cursor and Windsurf ask for a rule with `@name`, and Kiro with `#name`.
fn asks_for(lowercase_question: &str, name: &str) -> bool {
    let is_in_a_name = |c: char| c.is_alphanumeric() || "-_".contains(c);
    lowercase_question.match_indices(name).any(|(at, _)| {
        let (before, after) = (&lowercase_question[..at], &lowercase_question[at + name.len()..]);
        let is_marked =
            before.ends_with(['@', '#']) || after.starts_with(".md") || after.starts_with(" rule");
        let stands_alone = !before.ends_with(is_in_a_name) && !after.starts_with(is_in_a_name);
        stands_alone && (is_marked || name.contains(['-', '_']))
    })
}
