//! One page of a capture that is read as it goes.
//!
//! One thread reads and hashes each chunk and then hands that very chunk on, so the digest covers
//! the bytes that are served, whatever happens to the file meanwhile.

use std::io::{self, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use sha2::Digest as _;

use crate::scan::{Refill, scan};
use crate::{Budget, CaptureError, MAX_CAPTURE_BYTES, Page, ReadCommand, Sha256, View, Wanted};

/// Small enough to stay in the processor's cache between the two threads.
const CHUNK_BYTES: usize = 256 << 10;
const CHUNKS_AHEAD: usize = 8;

/// Asks for one page.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The capture's digest.
    pub sha256: Sha256,
    /// Which view.
    pub wanted: Wanted,
    /// Where in the view the page starts.
    pub offset: u64,
    /// The view's digest, which a selection or an outline needs past offset 0.
    pub selection_sha256: Option<Sha256>,
    /// How large the page may be.
    pub budget: Budget,
}

impl Request {
    /// The first page of a view, within the default budget.
    pub fn new(sha256: Sha256, wanted: Wanted) -> Self {
        Self { sha256, wanted, offset: 0, selection_sha256: None, budget: Budget::default() }
    }
}

/// Reads one page. `open` is called a second time if the capture turns out to be JSON Lines. With
/// a `command`, the page says how to get the next one.
pub fn read<R: Read + Send>(
    mut open: impl FnMut() -> Result<R, CaptureError>,
    request: &Request,
    command: Option<&ReadCommand>,
) -> Result<Page, CaptureError> {
    let Request { sha256, wanted, offset, selection_sha256, budget } = request;
    if *offset > 0 && !wanted.is_original() && selection_sha256.is_none() {
        return Err(CaptureError::OffsetUnbound(*offset));
    }
    let view = if wanted.is_original() {
        let (part, total) =
            verifying(open()?, *sha256, |refill| window(refill, *offset, budget.window()))?;
        View::original(*sha256, part.into(), *offset, total)
    } else {
        let mut pass =
            |wanted: &Wanted| verifying(open()?, *sha256, |refill| scan(refill, wanted))?.0;
        let scanned = match pass(wanted)? {
            None => pass(&wanted.clone().as_lines())?,
            scanned => scanned,
        };
        View::derived(*sha256, wanted, scanned.ok_or(CaptureError::Changed)?)
    };
    if selection_sha256.is_some_and(|expected| Some(expected) != view.digest) {
        return Err(CaptureError::SelectionChanged);
    }
    view.page(*offset, *budget, command)
}

fn window(refill: &mut Refill<'_>, offset: u64, length: usize) -> Vec<u8> {
    let (mut window, mut chunk, mut start) = (Vec::new(), Vec::new(), 0);
    while window.len() < length && refill(&mut chunk) {
        let wanted =
            usize::try_from(offset.saturating_sub(start)).ok().and_then(|from| chunk.get(from..));
        window.extend(wanted.unwrap_or_default().iter().take(length - window.len()));
        start += chunk.len() as u64;
    }
    window
}

/// Gives what `consume` made of the chunks, and the capture's size, if the digest holds. Whatever
/// went wrong in a capture that has changed, the change is what is reported.
fn verifying<T>(
    source: impl Read + Send,
    expected: Sha256,
    consume: impl FnOnce(&mut Refill<'_>) -> T,
) -> Result<(T, u64), CaptureError> {
    let ((give, full), (give_back, spent)) = (mpsc::sync_channel(CHUNKS_AHEAD), mpsc::channel());
    thread::scope(|scope| {
        let reader =
            thread::Builder::new().spawn_scoped(scope, move || feed(source, &give, &spent))?;
        let made = consume(&mut move |chunk| {
            full.recv().map(|next| give_back.send(std::mem::replace(chunk, next))).is_ok()
        });
        let summary = reader.join().map_err(|_| io::Error::other("its reader failed"))??;
        match summary.first_invalid {
            _ if summary.sha256 != expected => Err(CaptureError::Changed),
            Some(offset) => Err(CaptureError::NotText(offset)),
            None => Ok((made, summary.bytes)),
        }
    })
}

/// Reads to the end, even once nobody wants the chunks.
fn feed(
    source: impl Read,
    give: &SyncSender<Vec<u8>>,
    spent: &Receiver<Vec<u8>>,
) -> Result<Summary, CaptureError> {
    pump(source, |chunk| {
        match give.send(std::mem::take(chunk)) {
            Ok(()) => *chunk = spent.try_recv().unwrap_or_default(),
            Err(unwanted) => *chunk = unwanted.0,
        }
        Ok(())
    })
}

/// What a whole stream came to.
pub(crate) struct Summary {
    pub(crate) sha256: Sha256,
    pub(crate) bytes: u64,
    /// Where it stops being UTF-8.
    pub(crate) first_invalid: Option<u64>,
}

/// Hashes and checks a stream, passing on each chunk. `pass_on` may swap it for another buffer.
pub(crate) fn pump(
    mut source: impl Read,
    mut pass_on: impl FnMut(&mut Vec<u8>) -> Result<(), CaptureError>,
) -> Result<Summary, CaptureError> {
    let (mut hasher, mut bytes, mut first_invalid) = (sha2::Sha256::new(), 0, None);
    // A character that a chunk's end cuts in two goes on whole with the next chunk.
    let (mut chunk, mut cut) = (Vec::new(), Vec::new());
    loop {
        if chunk.len() < CHUNK_BYTES {
            chunk = if chunk.capacity() < CHUNK_BYTES { vec![0; CHUNK_BYTES] } else { chunk };
            chunk.resize(CHUNK_BYTES, 0);
        }
        chunk[..cut.len()].copy_from_slice(&cut);
        let read = match source.read(&mut chunk[cut.len()..]) {
            Ok(0) => break,
            Ok(read) => read,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
            Err(error) => return Err(error.into()),
        };
        let start = bytes - cut.len() as u64;
        chunk.truncate(cut.len() + read);
        hasher.update(&chunk[cut.len()..]);
        bytes += read as u64;
        if bytes > MAX_CAPTURE_BYTES {
            return Err(CaptureError::TooLarge);
        }
        cut.clear();
        match simdutf8::compat::from_utf8(&chunk) {
            Ok(_) => {}
            Err(error) if error.error_len().is_none() => {
                cut.extend(chunk.drain(error.valid_up_to()..))
            }
            Err(error) => {
                first_invalid = first_invalid.or(Some(start + error.valid_up_to() as u64))
            }
        }
        pass_on(&mut chunk)?;
    }
    let unfinished = (!cut.is_empty()).then(|| bytes - cut.len() as u64);
    let sha256 = <[u8; 32]>::from(hasher.finalize()).into();
    Ok(Summary { sha256, bytes, first_invalid: first_invalid.or(unfinished) })
}
