//! Streams and entries as the database holds them. A row that fails its seal reads as `None`.

use heeded_receipts::ledger::{Key, LedgerError};
use heeded_receipts::log::{Entry, Stream};
use tokio_postgres::Row;

use crate::log::{StreamId, time_of};
use crate::pg::rows::{column, count, fixed};
use crate::pg::seal::Seal;

/// What a row of `heeded_log_entries` says of its entry.
pub(super) struct SealedEntry {
    pub(super) name: Vec<u8>,
    pub(super) at_us: i64,
    pub(super) is_marked: bool,
    pub(super) body: Vec<u8>,
    pub(super) sequel: Option<Vec<u8>>,
}

impl SealedEntry {
    pub(super) fn new(stream: StreamId, entry: &Entry, seal: &Seal) -> Result<Self, LedgerError> {
        let Entry { name, is_marked, .. } = *entry;
        let at_us = entry.at.as_microsecond();
        let sequel = entry.sequel.as_ref().map(|sequel| seal_sequel(stream, name, sequel, seal));
        Ok(Self {
            name: name.0.into(),
            at_us,
            is_marked,
            body: seal.close(&body_place(stream, name, at_us, is_marked), &entry.body)?,
            sequel: sequel.transpose()?,
        })
    }
}

pub(super) fn seal_label(id: StreamId, label: &[u8], seal: &Seal) -> Result<Vec<u8>, LedgerError> {
    seal.close(&label_place(id), label)
}

pub(super) fn seal_sequel(
    stream: StreamId,
    name: Key,
    sequel: &[u8],
    seal: &Seal,
) -> Result<Vec<u8>, LedgerError> {
    seal.close(&sequel_place(stream, name), sequel)
}

pub(super) fn entry_of(row: &Row, stream: StreamId, seal: &Seal) -> Option<Entry> {
    let name = Key(fixed(row, "name").ok()?);
    let at_us = column(row, "at_us").ok()?;
    let is_marked = column(row, "is_marked").ok()?;
    let body = seal.open(&body_place(stream, name, at_us, is_marked), column(row, "body").ok()?)?;
    let mut entry = Entry::new(name, time_of(at_us), body);
    entry.is_marked = is_marked;
    if let Some(sequel) = column(row, "sequel").ok()? {
        entry.sequel = Some(seal.open(&sequel_place(stream, name), sequel)?);
    }
    Some(entry)
}

pub(super) fn id_of(row: &Row) -> Option<StreamId> {
    Some(StreamId { project: fixed(row, "project").ok()?, key: Key(fixed(row, "key").ok()?) })
}

pub(super) fn stream_of(row: &Row, seal: &Seal) -> Option<Stream> {
    let id = id_of(row)?;
    Some(Stream::new(
        id.key,
        seal.open(&label_place(id), column(row, "label").ok()?)?,
        time_of(column(row, "first_us").ok()?),
        time_of(column(row, "last_us").ok()?),
        count(row, "entries").ok()?,
    ))
}

fn label_place(stream: StreamId) -> Vec<u8> {
    [&b"log label\0"[..], &stream.project, &stream.key.0].concat()
}

fn body_place(stream: StreamId, name: Key, at_us: i64, is_marked: bool) -> Vec<u8> {
    let StreamId { project, key } = stream;
    [&b"log body\0"[..], &project, &key.0, &name.0, &at_us.to_le_bytes(), &[is_marked.into()]]
        .concat()
}

fn sequel_place(stream: StreamId, name: Key) -> Vec<u8> {
    [&b"log sequel\0"[..], &stream.project, &stream.key.0, &name.0].concat()
}
