//! One session's steps: its own and its subagents', merged by time, each once.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use jiff::Timestamp;

use super::lines::Lines;
use super::{Fault, Key, Reader, Session, Step, Steps, Workers};

const BATCH_BYTES: usize = 128 << 10;
/// Handing a batch to other threads takes time, so they get larger ones.
const SHARED_BATCH_BYTES: usize = 1 << 20;

/// Gives each step with the number of its transcript in the session.
pub(crate) struct SessionReader<'a> {
    session: &'a Session,
    workers: Workers<'a>,
    progress: Arc<AtomicU64>,
    /// How many of its transcripts have been opened. Each is opened when its time comes.
    opened: usize,
    open: Vec<OpenTranscript>,
    seen: HashSet<Key>,
    faults: Vec<(usize, Fault)>,
}

struct OpenTranscript {
    number: usize,
    /// `None` once all its steps are ready.
    lines: Option<Lines>,
    reader: Box<dyn Reader>,
    steps: Steps,
    ready: VecDeque<Step>,
}

impl<'a> SessionReader<'a> {
    pub(crate) fn new(
        session: &'a Session,
        workers: Workers<'a>,
        progress: Arc<AtomicU64>,
    ) -> Self {
        Self {
            session,
            workers,
            progress,
            opened: 0,
            open: Vec::new(),
            seen: HashSet::new(),
            faults: Vec::new(),
        }
    }

    /// The lines that could not be read since this was last asked, each with its transcript's number.
    pub(crate) fn take_faults(&mut self) -> Vec<(usize, Fault)> {
        std::mem::take(&mut self.faults)
    }

    /// Which open transcript has the next step, and when that is. Of two copies of a step, one that
    /// has an ending goes first, and then the subagent's own.
    fn earliest(&mut self) -> Option<(usize, Timestamp)> {
        for transcript in &mut self.open {
            transcript.fill(self.workers, &mut self.faults);
        }
        self.open.retain(|transcript| !transcript.ready.is_empty());
        let fronts = self.open.iter().enumerate().filter_map(|(place, transcript)| {
            let is_main = !self.session.transcripts[transcript.number].head.is_subagent;
            let step = transcript.ready.front()?;
            Some((step.order, step.ending.is_none(), is_main, place))
        });
        fronts.min().map(|(order, _, _, place)| (place, order))
    }

    /// Opens the next transcript, unless it starts after this time.
    fn open_next(&mut self, before: Option<Timestamp>) -> bool {
        let number = self.opened;
        let Some(transcript) = self.session.transcripts.get(number) else { return false };
        if before.is_some() && transcript.head.started > before {
            return false;
        }
        self.opened += 1;
        match Lines::open(&transcript.path, self.progress.clone()) {
            Ok(lines) => self.open.push(OpenTranscript {
                number,
                lines: Some(lines),
                reader: transcript.format.reader(&self.session.id, &transcript.head),
                steps: Steps::default(),
                ready: VecDeque::new(),
            }),
            Err(error) => {
                let cause = format!("the file cannot be read: {error}");
                self.faults.push((number, Fault { line: 1, cause }));
            }
        }
        true
    }
}

impl Iterator for SessionReader<'_> {
    type Item = (usize, Step);

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let earliest = self.earliest();
            if self.open_next(earliest.map(|(_, order)| order)) {
                continue;
            }
            let transcript = &mut self.open[earliest?.0];
            let step = transcript.ready.pop_front()?;
            if self.seen.insert(step.key) {
                return Some((transcript.number, step));
            }
        }
    }
}

impl OpenTranscript {
    /// Reads on until a step is ready, or the file ends.
    fn fill(&mut self, workers: Workers<'_>, all_faults: &mut Vec<(usize, Fault)>) {
        let bytes = if workers.0.is_some() { SHARED_BATCH_BYTES } else { BATCH_BYTES };
        while self.ready.is_empty()
            && let Some(lines) = &mut self.lines
        {
            let mut faults = Vec::new();
            let batch = lines.next_batch(bytes, &mut faults);
            faults.extend(self.reader.read(&batch, workers, &mut self.steps));
            all_faults.extend(faults.into_iter().map(|fault| (self.number, fault)));
            if lines.is_over() {
                self.lines = None;
                self.reader.end(&mut self.steps);
                self.ready = self.steps.release_all().into();
            } else {
                self.ready = self.steps.release_old().into();
            }
        }
    }
}
