//! Reading a project's files.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use heeded_receipts::Sha256;
use sha2::Digest as _;

pub(crate) fn digest_of_file(path: &Path) -> io::Result<Sha256> {
    // A pipe could not be read a second time, and opening one may never return.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = BufReader::with_capacity(1 << 16, File::open(path)?);
    let mut hasher = sha2::Sha256::new();
    while let chunk @ [_, ..] = file.fill_buf()? {
        hasher.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
    Ok(<[u8; 32]>::from(hasher.finalize()).into())
}

/// Writes a file so that no reader sees a part of it.
pub(crate) fn replace_file(file: &Path, text: &str) -> io::Result<()> {
    let draft = file.with_extension(std::process::id().to_string());
    fs::write(&draft, text).and_then(|()| fs::rename(&draft, file))
}

/// A path with its links resolved, as far as it exists.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    // No system opens a longer path, and trying each of its folders would take long.
    if path.as_os_str().len() > 4096 {
        return path.to_owned();
    }
    let resolved = |above: &Path| {
        let rest = path.strip_prefix(above).ok()?;
        Some(dunce::canonicalize(above).ok()?.components().chain(rest.components()).collect())
    };
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}
