//! A capture that is held in memory.

use crate::scan::scan;
use crate::{CaptureError, MAX_CAPTURE_BYTES, Sha256, View, Wanted};

const CHUNK_BYTES: usize = 64 << 10;

/// Text that has been checked against its digest. It owns the bytes, so they cannot change.
pub struct Capture {
    text: String,
    sha256: Sha256,
}

impl Capture {
    /// Checks the bytes, once.
    pub fn verify(bytes: Vec<u8>, sha256: Sha256) -> Result<Self, CaptureError> {
        if bytes.len() as u64 > MAX_CAPTURE_BYTES {
            return Err(CaptureError::TooLarge);
        }
        if Sha256::of(&bytes) != sha256 {
            return Err(CaptureError::Changed);
        }
        let not_text = |error: std::string::FromUtf8Error| {
            CaptureError::NotText(error.utf8_error().valid_up_to() as u64)
        };
        Ok(Self { text: String::from_utf8(bytes).map_err(not_text)?, sha256 })
    }

    /// Its digest.
    pub fn sha256(&self) -> Sha256 {
        self.sha256
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// A selection or an outline takes one pass to make. Every page of a view then takes the same
    /// time, however large the capture is.
    pub fn view(&self, wanted: &Wanted) -> Result<View<'_>, CaptureError> {
        let bytes = self.text.as_bytes();
        if wanted.is_original() {
            return Ok(View::original(self.sha256, bytes.into(), 0, bytes.len() as u64));
        }
        let mut chunks = bytes.chunks(CHUNK_BYTES);
        let mut refill =
            |chunk: &mut Vec<u8>| chunks.next().map(|next| next.clone_into(chunk)).is_some();
        match scan(&mut refill, wanted)? {
            Some(scanned) => Ok(View::derived(self.sha256, wanted, scanned)),
            None => self.view(&wanted.clone().as_lines()),
        }
    }
}
