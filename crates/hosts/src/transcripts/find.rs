//! Finding transcripts, and sorting them into sessions by their first records.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use heeded::{Error, Result};
use serde::de::IgnoredAny;
use walkdir::WalkDir;

use super::lines::Lines;
use super::{FORMATS, Format, Head, Transcript, Workers};
use crate::Host;

/// A transcript shows whose it is within this many lines.
const HEAD_LINES: u64 = 2000;

/// One conversation of a host, with its subagents.
pub(crate) struct Session {
    pub(crate) host: Host,
    pub(crate) id: String,
    /// In the order in which they start.
    pub(crate) transcripts: Vec<Transcript>,
}

/// What a search found.
#[derive(Default)]
pub(crate) struct Found {
    /// An original comes before a session that was forked from it.
    pub(crate) sessions: Vec<Session>,
    /// The files that were left out, each with why.
    pub(crate) skipped: Vec<(PathBuf, String)>,
}

/// Why a file is left out.
enum Unusable {
    /// It is empty, or holds some other JSON.
    Foreign(&'static str),
    Unreadable(String),
}

/// The files that a search has come to.
#[derive(Default)]
struct Search {
    files: Vec<PathBuf>,
    real_paths: HashSet<PathBuf>,
    skipped: Vec<(PathBuf, String)>,
}

impl Session {
    /// The working folder that it began in.
    pub(crate) fn folder(&self) -> Option<&str> {
        let heads = self.transcripts.iter().map(|transcript| &transcript.head);
        let placed = heads.filter(|head| head.folder.is_some());
        placed.min_by_key(|head| head.is_subagent)?.folder.as_deref()
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.transcripts.iter().map(|transcript| transcript.bytes).sum()
    }
}

impl Found {
    /// The folders in which the hosts keep their transcripts.
    pub(crate) fn hosts_folders() -> Vec<PathBuf> {
        FORMATS.iter().flat_map(|format| format.folders()).collect()
    }

    /// The sessions of every project on this machine. The hosts keep other files there too, so only
    /// one that cannot be read is named.
    pub(crate) fn on_this_machine(workers: Workers<'_>) -> Self {
        let mut search = Search::default();
        Self::hosts_folders().iter().for_each(|folder| search.add_folder(folder));
        search.into_sessions(false, workers)
    }

    /// The sessions in these files and folders.
    pub(crate) fn in_paths(paths: &[PathBuf], workers: Workers<'_>) -> Result<Self> {
        let mut search = Search::default();
        for path in paths {
            let unreadable = |cause: &dyn std::fmt::Display| {
                let message = format!("cannot read {}: {cause}", path.display());
                Error::new("file_unreadable", message, "give a transcript, or a folder of them")
            };
            let found = fs::metadata(path).map_err(|cause| unreadable(&cause))?;
            if found.is_dir() {
                search.add_folder(path);
            } else if found.is_file() {
                search.add_file(path.clone());
                let folders = FORMATS.iter().filter_map(|format| format.subagents_of(path));
                folders.for_each(|folder| search.add_folder(&folder));
            } else {
                // A transcript is opened twice, which a pipe does not allow.
                return Err(unreadable(&"it is not a regular file"));
            }
        }
        Ok(search.into_sessions(true, workers))
    }
}

impl Search {
    fn add_file(&mut self, path: PathBuf) {
        if self.real_paths.insert(fs::canonicalize(&path).unwrap_or_else(|_| path.clone())) {
            self.files.push(path);
        }
    }

    fn add_folder(&mut self, folder: &Path) {
        if !folder.is_dir() {
            return;
        }
        for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if entry.file_type().is_file() && stem(entry.path()).is_some() => {
                    self.add_file(entry.into_path());
                }
                Ok(_) => {}
                Err(error) => {
                    // A link that leads back up has no error of the system's, and hides nothing.
                    let failure = error.path().zip(error.io_error());
                    self.skipped.extend(failure.map(|(path, why)| (path.into(), why.to_string())));
                }
            }
        }
    }

    fn into_sessions(self, names_foreign_files: bool, workers: Workers<'_>) -> Found {
        let Self { files, mut skipped, .. } = self;
        let mut transcripts = Vec::new();
        for (path, opened) in files.iter().zip(workers.map(&files, |path| introduce(path))) {
            match opened {
                Ok(transcript) => transcripts.push(transcript),
                Err(Unusable::Foreign(_)) if !names_foreign_files => {}
                Err(Unusable::Foreign(cause)) => skipped.push((path.clone(), cause.to_owned())),
                Err(Unusable::Unreadable(cause)) => skipped.push((path.clone(), cause)),
            }
        }
        Found { sessions: sessions_of(transcripts), skipped }
    }
}

/// A transcript's name without its extensions. `None` for a file of any other kind.
fn stem(path: &Path) -> Option<&str> {
    let name = path.file_name()?.to_str()?;
    name.strip_suffix(".zst").unwrap_or(name).strip_suffix(".jsonl")
}

/// Reads a file until its records have said whose it is and where it began.
fn introduce(path: &Path) -> std::result::Result<Transcript, Unusable> {
    let unreadable = |error: std::io::Error| Unusable::Unreadable(error.to_string());
    let mut lines = Lines::open(path, Default::default()).map_err(unreadable)?;
    let mut head = Head::default();
    let mut format: Option<&'static dyn Format> = None;
    let mut faults = Vec::new();
    let mut has_json = false;
    let mut has_text = false;
    while head.folder.is_none()
        && let Some(line) = lines.next_batch(1, &mut faults).pop()
        && line.number <= HEAD_LINES
    {
        let text = line.text().unwrap_or("?");
        match format {
            Some(known) => _ = known.introduce(text, &mut head),
            None => format = FORMATS.into_iter().find(|format| format.introduce(text, &mut head)),
        }
        head.folder = head.folder.or_else(|| format?.folder_beside(path));
        has_text |= !text.is_empty();
        has_json = has_json || format.is_some() || serde_json::from_str::<IgnoredAny>(text).is_ok();
    }
    let Some(format) = format else {
        return Err(match faults.pop() {
            Some(fault) => Unusable::Unreadable(fault.cause),
            None if has_json => {
                Unusable::Foreign("it has no record of a host that Heeded can read")
            }
            None if has_text => Unusable::Unreadable("no line of it is JSON".into()),
            None => Unusable::Foreign("it is empty"),
        });
    };
    let bytes = fs::metadata(path).map_err(unreadable)?.len();
    Ok(Transcript { path: path.to_owned(), bytes, format, head })
}

/// A transcript that has lost its id has it at the end of its name.
fn id_of(transcript: &Transcript) -> String {
    const UUID_BYTES: usize = 36;
    transcript.head.id.clone().unwrap_or_else(|| match stem(&transcript.path) {
        Some(name) if name.starts_with("rollout-") => {
            name.get(name.len().saturating_sub(UUID_BYTES)..).unwrap_or(name).to_owned()
        }
        Some(name) => name.to_owned(),
        None => transcript.path.to_string_lossy().into_owned(),
    })
}

fn sessions_of(mut transcripts: Vec<Transcript>) -> Vec<Session> {
    transcripts.sort_by_key(|transcript| transcript.head.started);
    let heads = transcripts.iter().map(|transcript| transcript.head.clone());
    let parents: HashMap<_, _> = heads.filter_map(|head| head.id.zip(head.parent)).collect();
    let mut sessions = BTreeMap::new();
    for transcript in transcripts {
        let own = id_of(&transcript);
        // The count ends a circle of parents.
        let ancestors = std::iter::successors(Some(&own), |id| parents.get(*id));
        let id = ancestors.take(parents.len() + 1).last().unwrap_or(&own).clone();
        let host = transcript.format.host();
        let session = sessions.entry((host.as_str(), id.clone()));
        session
            .or_insert(Session { host, id, transcripts: Vec::new() })
            .transcripts
            .push(transcript);
    }
    let mut sessions = Vec::from_iter(sessions.into_values());
    // A fork may start with its original's first record, and is then the longer of the two.
    sessions.sort_by_key(|session| {
        session.transcripts.first().map(|first| (first.head.started, first.bytes))
    });
    sessions
}
