//! Reading a project's files.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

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
