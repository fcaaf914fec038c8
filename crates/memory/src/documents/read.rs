//! Reading folders of Markdown and text, and JSON Lines, as documents.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use heeded_receipts::text::decode;
use heeded_receipts::{Json, Sha256, Token};
use serde::Deserialize;

use super::passage::is_name;
use super::split::{self, Piece};
use super::{Facts, Passage, StoredPassage};
use crate::import::{self, ImportError, LineMap, MAX_FILE_BYTES};
use crate::secrets;

const EXTENSIONS: [&str; 7] = ["md", "mdc", "mdx", "markdown", "txt", "jsonl", "ndjson"];

/// The documents of some files.
#[derive(Default)]
pub struct Documents {
    pub(super) documents: Vec<Document>,
    pub(super) skipped: Vec<String>,
    ids: HashSet<String>,
}

pub(super) struct Document {
    pub(super) id: String,
    title: String,
    version: String,
    facts: Facts,
    text: String,
    /// Each with its number and its locator.
    pieces: Vec<(usize, Piece, String)>,
}

/// A document as a file gives it.
#[derive(Deserialize)]
struct Written {
    id: Option<Json>,
    title: Option<String>,
    version: Option<Json>,
    #[serde(alias = "content")]
    text: String,
}

/// Reads files and folders. A document's id is its path from the folder that was named, or its
/// `id` in JSON Lines. `facts` hold wherever a document does not say.
pub fn read(paths: &[PathBuf], facts: &Facts) -> Result<Documents, ImportError> {
    let (mut documents, mut names) = (Documents::default(), HashSet::new());
    for path in paths {
        let (files, base) = match path.is_dir() {
            true => (import::files_under(path, &EXTENSIONS)?, path.as_path()),
            false => (vec![path.clone()], path.parent().unwrap_or(path)),
        };
        for file in files {
            let name = file
                .strip_prefix(base)
                .unwrap_or(&file)
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            // Two folders may each have a README.md.
            let name = if names.insert(name.clone()) {
                name
            } else {
                file.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
            };
            match text_of(&file) {
                Ok(text) => documents.add_file(&name, &text, facts),
                Err(ImportError::Malformed(_, cause)) if path.is_dir() => {
                    documents.skipped.push(format!("{name}: {cause}"))
                }
                Err(error) => return Err(error),
            }
        }
    }
    match (documents.documents.is_empty(), paths.first()) {
        (true, Some(first)) => {
            let cause = documents
                .skipped
                .first()
                .map_or("it has no Markdown, text or JSON Lines", String::as_str);
            Err(ImportError::Malformed(
                first.clone(),
                format!("nothing in it is a document; {cause}"),
            ))
        }
        _ => Ok(documents),
    }
}

fn text_of(file: &Path) -> Result<String, ImportError> {
    let (unreadable, mut bytes) =
        (|cause| ImportError::Unreadable(file.to_owned(), cause), Vec::new());
    let opened = File::open(file).map_err(unreadable)?;
    if opened.metadata().map_err(unreadable)?.len() > MAX_FILE_BYTES
        || opened.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64
            > MAX_FILE_BYTES
    {
        return Err(ImportError::TooLarge(file.to_owned()));
    }
    decode(&bytes)
        .map(|(text, _)| text)
        .map_err(|cause| ImportError::Malformed(file.to_owned(), cause))
}

impl Documents {
    /// Differs whenever a document does.
    pub fn digest(&self) -> Sha256 {
        Sha256::of(String::from_iter(self.documents.iter().map(|it| {
            format!("{:?}\n", (&it.id, &it.title, &it.version, Sha256::of(&it.text), &it.facts))
        })))
    }

    fn add_file(&mut self, name: &str, text: &str, facts: &Facts) {
        let extension = import::extension(name.as_ref());
        if !matches!(&*extension, "jsonl" | "ndjson" | "json") {
            let (settings, body, line) = import::front_matter(text)
                .filter(|_| extension != "txt")
                .unwrap_or((Vec::new(), text, 1));
            let setting = |key: &str| {
                settings
                    .iter()
                    .find(|(it, _)| *it == key)
                    .map(|(_, value)| value.clone())
                    .filter(|it| !it.is_empty())
            };
            let written = Written {
                id: None,
                title: setting("title"),
                version: setting("version").map(Json::String),
                text: body.to_owned(),
            };
            let own = serde_json::Map::from_iter(
                settings.iter().map(|(key, value)| (key.replace('-', "_"), value.as_str().into())),
            );
            return self.add(
                name,
                Some(line),
                written,
                Facts::deserialize(own).map(|it| it.or(facts)),
            );
        }
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
            let place = format!("{name}:{number}");
            match serde_json::from_str::<Written>(line) {
                Ok(written) => self.add(
                    &place,
                    None,
                    // Not by its line, which an edit above it changes.
                    Written {
                        id: written.id.or_else(|| {
                            Some(Json::String(format!(
                                "{name}:{:.8}",
                                Sha256::of(&written.text).to_string()
                            )))
                        }),
                        ..written
                    },
                    serde_json::from_str(line).map(|it: Facts| it.or(facts)),
                ),
                Err(_) => self.skipped.push(format!(
                    "{place}: it is not a JSON object whose `text`, and any `title`, is a string"
                )),
            }
        }
    }

    /// `first_line` is `None` for a document that is itself one line of its file.
    fn add(
        &mut self,
        place: &str,
        first_line: Option<u32>,
        written: Written,
        facts: serde_json::Result<Facts>,
    ) {
        let plain = |it: Json| it.as_str().map_or_else(|| it.to_string(), String::from);
        let (Written { id, title, version, text }, mut skip) =
            (written, |why: &str| self.skipped.push(format!("{place}: {why}")));
        let id = id.map_or(place.to_owned(), plain);
        let version =
            version.map_or_else(|| format!("{:.12}", Sha256::of(&text).to_string()), plain);
        let facts = match facts {
            Ok(facts) => facts,
            Err(cause) if cause.to_string().starts_with("valid_") => {
                return skip(&cause.to_string());
            }
            Err(_) => return skip("jurisdiction, valid_from and valid_until each take one string"),
        };
        if let Some(fault) = facts.fault() {
            return skip(fault);
        }
        let mut pieces = if import::extension(place.as_ref()) == "txt" {
            split::by_size(&text, 0..text.len())
        } else {
            split::at_headings(&text)
        };
        let title = title
            .or_else(|| pieces.first()?.headings.first().cloned())
            .map(|it| Vec::from_iter(it.split_whitespace()).join(" "));
        if !is_name(&id) || !is_name(&version) || place.len() > 900 || !is_name(place) {
            return skip("its name, id or version is too long, or has a control character");
        } else if let Some(shape) = secrets::find(&id).or(secrets::find(&version)) {
            return skip(&format!("its id or version holds {shape}"));
        } else if pieces.is_empty() {
            return skip("it is empty");
        } else if !self.ids.insert(id.clone()) {
            return skip("an earlier document has its id");
        }
        let (lines, mut kept) = (LineMap::new(&text, first_line.unwrap_or(1)), Vec::new());
        for (number, piece) in (1..).zip(pieces.drain(..)) {
            let (from, to) = (lines.line_at(piece.range.start), lines.line_at(piece.range.end));
            match secrets::find(&text[piece.range.clone()]) {
                Some(shape) => skip(&format!("lines {from}-{to} hold {shape}")),
                None if first_line.is_some() => {
                    kept.push((number, piece, format!("{place}:{from}-{to}")))
                }
                None => {
                    kept.push((number, piece, format!("{place}, lines {from}-{to} of its text")))
                }
            }
        }
        let title =
            title.filter(|it| is_name(it) && secrets::find(it).is_none()).unwrap_or(id.clone());
        self.documents.push(Document { id, title, version, facts, text, pieces: kept });
    }
}

impl Document {
    pub(super) fn passages(&self, source: &Token) -> impl Iterator<Item = StoredPassage> {
        self.pieces.iter().map(|(number, piece, locator)| {
            let text = self.text[piece.range.clone()].to_owned();
            let passage = Passage {
                source: source.clone(),
                revision: source.clone(),
                document: self.id.clone(),
                chunk: number.to_string(),
                version: self.version.clone(),
                title: self.title.clone(),
                locator: locator.clone(),
                sha256: Sha256::of(&text),
                text,
                facts: self.facts.clone(),
            };
            let headings = piece
                .headings
                .iter()
                .filter(|it| **it != self.title && secrets::find(it).is_none());
            StoredPassage {
                passage,
                headings: [&self.title].into_iter().chain(headings).cloned().collect(),
            }
        })
    }
}
