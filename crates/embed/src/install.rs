//! Fetching or copying the pinned files. Nothing is installed until all of them have passed.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use sha2::Digest;
use ureq::tls::{RootCerts, TlsConfig};
use walkdir::WalkDir;

use crate::ModelError;
use crate::catalog::{ENCODERS, Encoder, Pinned, VOCABULARY};

const WEIGHTS: &str = "model.safetensors";

/// Where the encoders come from.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Origin {
    /// Hugging Face, or a mirror of it, at this URL.
    Hub(String),
    /// Whichever of them are in this folder, or below it.
    Folder(PathBuf),
}

impl Origin {
    /// `HF_ENDPOINT`, or else Hugging Face.
    pub fn hub() -> Self {
        let mirror = std::env::var("HF_ENDPOINT").ok().filter(|it| !it.is_empty());
        Self::Hub(mirror.unwrap_or_else(|| "https://huggingface.co".into()))
    }
}

/// Makes `folder` hold just the encoders of this origin. `progress` is told the bytes that are
/// done, and those in all.
pub fn install(
    folder: &Path,
    origin: &Origin,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<(), ModelError> {
    let found = match origin {
        Origin::Hub(_) => Vec::from_iter(ENCODERS.iter().map(|it| (it, PathBuf::new()))),
        Origin::Folder(from) => find(from)?,
    };
    let first = found.first().ok_or_else(|| ModelError::broken("it has no encoder"))?;
    let files = [(first, VOCABULARY.name, &VOCABULARY)]
        .into_iter()
        .chain(found.iter().map(|it| (it, WEIGHTS, &it.0.weights)));
    let (total, mut done, mut drafts) =
        (files.clone().map(|(.., it)| it.bytes).sum(), 0, Vec::new());
    fs::create_dir_all(folder).map_err(ModelError::file(folder))?;
    for ((encoder, weights), name, pinned) in files {
        let target = folder.join(pinned.name);
        let mut tell = |bytes| progress(done + bytes, total);
        if !File::open(&target)
            .is_ok_and(|it| copy_checked(it, io::sink(), pinned, &mut tell).is_ok())
        {
            let source = match origin {
                Origin::Hub(url) => fetch(url, encoder, name)?,
                Origin::Folder(_) if name == WEIGHTS => open(weights)?,
                Origin::Folder(_) => open(&weights.with_file_name(name))?,
            };
            let draft =
                tempfile::NamedTempFile::new_in(folder).map_err(ModelError::file(folder))?;
            copy_checked(source, draft.as_file(), pinned, &mut tell)?;
            draft.as_file().sync_all().map_err(ModelError::file(folder))?;
            drafts.push((draft, target));
        }
        done += pinned.bytes;
    }
    for (draft, target) in drafts {
        draft.persist(&target).map_err(ModelError::file(&target))?;
    }
    let is_wanted =
        |name: &str| name == VOCABULARY.name || found.iter().any(|(it, _)| it.weights.name == name);
    let others = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|it| !is_wanted(&it.file_name().to_string_lossy()));
    others
        .map(|it| it.path())
        .try_for_each(|path| fs::remove_file(&path).map_err(ModelError::file(&path)))
}

/// Deletes the model in a folder, if there is one.
pub fn remove(folder: &Path) -> Result<(), ModelError> {
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(ModelError::file(folder))
    } else {
        Ok(())
    }
}

/// Each known encoder under a folder, by its size, with its file.
fn find(from: &Path) -> Result<Vec<(&'static Encoder, PathBuf)>, ModelError> {
    from.read_dir().map_err(ModelError::file(from))?;
    let files = WalkDir::new(from)
        .max_depth(4)
        .follow_links(true)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let files = Vec::from_iter(
        files.filter(|it| it.path().extension().is_some_and(|it| it == "safetensors")),
    );
    let place = |encoder: &'static Encoder| {
        let file = files
            .iter()
            .find(|it| it.metadata().is_ok_and(|it| it.len() == encoder.weights.bytes))?;
        Some((encoder, file.path().to_owned()))
    };
    Some(Vec::from_iter(ENCODERS.iter().filter_map(place)))
        .filter(|it| !it.is_empty())
        .ok_or_else(|| ModelError::Unknown(from.to_owned()))
}

/// Many a download has the vocabulary only inside `tokenizer.json`.
fn open(file: &Path) -> Result<Box<dyn Read>, ModelError> {
    #[derive(Deserialize)]
    struct Saved {
        model: WordPiece,
    }
    #[derive(Deserialize)]
    struct WordPiece {
        vocab: HashMap<String, u32>,
    }
    if !file.ends_with(VOCABULARY.name) {
        return Ok(Box::new(File::open(file).map_err(ModelError::file(file))?));
    }
    let text = |file: &Path| {
        heeded_receipts::text::read(File::open(file).map_err(|it| it.to_string())?, 16 << 20)
    };
    let from_tokenizer = |missing| {
        let saved = text(&file.with_file_name("tokenizer.json"))
            .ok()
            .and_then(|it| serde_json::from_str::<Saved>(&it).ok());
        let mut pieces = Vec::from_iter(saved.ok_or(missing)?.model.vocab);
        pieces.sort_by_key(|(_, id)| *id);
        Ok::<_, String>(String::from_iter(pieces.into_iter().map(|(piece, _)| piece + "\n")))
    };
    Ok(Box::new(io::Cursor::new(
        text(file).or_else(from_tokenizer).map_err(ModelError::file(file))?,
    )))
}

fn fetch(hub: &str, encoder: &Encoder, name: &str) -> Result<Box<dyn Read>, ModelError> {
    // The platform's verifier knows a company's own certificates.
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build();
    let (soon, eventually) = (Some(Duration::from_secs(30)), Some(Duration::from_secs(3600)));
    let config = ureq::Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(soon)
        .timeout_global(eventually);
    let agent = ureq::Agent::from(config.build());
    let get = |revision| {
        agent
            .get(format!(
                "{}/{}/resolve/{revision}/{name}",
                hub.trim_end_matches('/'),
                encoder.repository
            ))
            .call()
    };
    // A mirror may have only the main branch. The digest decides either way.
    let reply = get(encoder.commit).or_else(|error| {
        if matches!(error, ureq::Error::StatusCode(_)) { get("main") } else { Err(error) }
    });
    let reply = reply.map_err(|cause| {
        ModelError::Fetch(format!("{name} of {}", encoder.repository), cause.to_string())
    })?;
    Ok(Box::new(reply.into_body().into_reader()))
}

pub(crate) fn copy_checked(
    from: impl Read,
    mut to: impl Write,
    pinned: &Pinned,
    progress: &mut dyn FnMut(u64),
) -> Result<(), ModelError> {
    let (mut from, mut digest, mut chunk, mut done) =
        (from.take(pinned.bytes + 1), sha2::Sha256::new(), vec![0; 1 << 20], 0);
    loop {
        let read = from
            .read(&mut chunk)
            .map_err(|cause| ModelError::Fetch(pinned.name.into(), cause.to_string()))?;
        if read == 0 {
            return (hex::encode(digest.finalize()) == pinned.sha256)
                .then_some(())
                .ok_or_else(|| ModelError::Digest(pinned.name.into()));
        }
        digest.update(&chunk[..read]);
        to.write_all(&chunk[..read]).map_err(ModelError::file(pinned.name.as_ref()))?;
        done += read as u64;
        progress(done);
    }
}
