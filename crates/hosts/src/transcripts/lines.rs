//! From a transcript's bytes to its records, a batch of lines at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Deserialize;

use super::Workers;
use super::fields::Field;

/// A longer line is a fault. A hook takes no larger event either.
const MAX_LINE_BYTES: usize = 64 << 20;
const BUFFER_BYTES: usize = 64 << 10;
const ZSTD_MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

/// A line that cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Fault {
    pub(crate) line: u64,
    /// Why not, as a clause. It quotes nothing of the line.
    pub(crate) cause: String,
}

pub(super) struct Line<'a> {
    /// Counts from 1.
    pub(super) number: u64,
    pub(super) bytes: &'a [u8],
}

/// The lines of one file.
pub(super) struct Lines {
    /// `None` once it has ended or failed.
    source: Option<Box<dyn BufRead>>,
    batch: Vec<u8>,
    number: u64,
}

/// A file that adds what is read of it to a count.
struct Counted(File, Arc<AtomicU64>);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.fetch_add(count as u64, Ordering::Relaxed))
    }
}

impl Lines {
    /// Opens a file, whether or not it is compressed. `progress` counts its bytes as they are read.
    pub(super) fn open(path: &Path, progress: Arc<AtomicU64>) -> io::Result<Self> {
        let mut file = BufReader::new(Counted(File::open(path)?, progress));
        let bytes: Box<dyn Read> = match file.fill_buf()?.starts_with(&ZSTD_MAGIC) {
            true => Box::new(zstd::Decoder::with_buffer(file)?),
            false => Box::new(file),
        };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        let source = Box::new(BufReader::with_capacity(BUFFER_BYTES, text));
        Ok(Self { source: Some(source), batch: Vec::new(), number: 0 })
    }

    pub(super) fn is_over(&self) -> bool {
        self.source.is_none()
    }

    /// The next lines, which have at least `bytes` bytes unless the file ends.
    pub(super) fn next_batch(&mut self, bytes: usize, faults: &mut Vec<Fault>) -> Vec<Line<'_>> {
        self.batch.clear();
        self.batch.shrink_to(2 * bytes.max(BUFFER_BYTES));
        let mut places: Vec<(u64, Range<usize>)> = Vec::new();
        while self.batch.len() < bytes
            && let Some(source) = &mut self.source
        {
            self.number += 1;
            let start = self.batch.len();
            let cause = match source.take(MAX_LINE_BYTES as u64).read_until(b'\n', &mut self.batch)
            {
                Ok(0) => {
                    self.source = None;
                    continue;
                }
                Ok(MAX_LINE_BYTES) if !self.batch.ends_with(b"\n") => {
                    // If this fails, so does the next read.
                    let _ = source.skip_until(b'\n');
                    format!("it is over the limit of {} MiB", MAX_LINE_BYTES >> 20)
                }
                Ok(_) => {
                    places.push((self.number, start..self.batch.len()));
                    continue;
                }
                Err(error) => {
                    self.source = None;
                    format!("nothing can be read from here on: {error}")
                }
            };
            self.batch.truncate(start);
            faults.push(Fault { line: self.number, cause });
        }
        let line = |(number, place)| Line { number, bytes: &self.batch[place] };
        places.into_iter().map(line).collect()
    }
}

impl<'a> Line<'a> {
    /// Its text, without a byte-order mark or the white space around it.
    pub(super) fn text(&self) -> Option<&'a str> {
        Some(str::from_utf8(self.bytes).ok()?.trim_start_matches('\u{feff}').trim_ascii())
    }

    /// Its record. `None` for an empty line, and for a record whose shape is unknown and whose kind is
    /// not among those that are `needed`.
    fn record<R: Deserialize<'a>>(&self, needed: &[&str]) -> Result<Option<R>, &'static str> {
        #[derive(Deserialize)]
        struct AnyRecord<'a> {
            #[serde(borrow, default, rename = "type")]
            kind: Field<'a>,
        }
        let text = self.text().ok_or("it is not UTF-8 text")?;
        if !text.starts_with('{') {
            return if text.is_empty() { Ok(None) } else { Err("it is not a JSON object") };
        }
        if let Ok(record) = serde_json::from_str(text) {
            return Ok(Some(record));
        }
        match serde_json::from_str::<AnyRecord<'_>>(text) {
            Ok(any) if needed.contains(&any.kind.word()) => Err("its record has an unknown shape"),
            Ok(_) => Ok(None),
            Err(error) if error.is_eof() => Err("it is cut short"),
            Err(_) => Err("it is not valid JSON"),
        }
    }
}

/// Hands each line's record to `take`, in order, and gives the lines that cannot be read.
pub(super) fn each_record<'a, R: Deserialize<'a> + Send>(
    lines: &[Line<'a>],
    needed: &[&str],
    workers: Workers<'_>,
    mut take: impl FnMut(u64, &R),
) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (line, record) in lines.iter().zip(&workers.map(lines, |line| line.record::<R>(needed))) {
        match record {
            Ok(Some(record)) => take(line.number, record),
            Ok(None) => {}
            Err(cause) => faults.push(Fault { line: line.number, cause: (*cause).to_owned() }),
        }
    }
    faults
}
