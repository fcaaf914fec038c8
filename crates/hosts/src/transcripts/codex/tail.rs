//! How the last few calls ended. Codex tells its hooks no exit status, but has written it by then.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use heeded::sessions::{Ended, Ending};

use super::calls::SHELL;
use super::record::{KINDS, Record};
use super::{Awaited, Place, RolloutReader};
use crate::transcripts::lines::{Line, each_record};
use crate::transcripts::{Call, Key, Step, Steps, Workers};

/// Every hook reads this many lines, which are those of about ten calls.
const LAST_LINES: usize = 64;
/// The end is read in these sizes, until it has that many lines. One output may have 1 MiB.
const WINDOWS: [u64; 3] = [128 << 10, 1 << 20, 4 << 20];

/// The known endings of a transcript's last calls, each with the id that a hook has for the call. A
/// transcript that cannot be read has none.
pub(crate) fn last_endings(transcript: &Path) -> Vec<(String, Ending)> {
    let tail = read_tail(transcript).unwrap_or_default();
    let last = tail.rsplit(|&byte| byte == b'\n').take(LAST_LINES);
    let mut lines: Vec<_> = last.map(|bytes| Line { number: 0, bytes }).collect();
    lines.reverse();

    let mut reader = RolloutReader::default();
    let mut steps = Steps::default();
    each_record(&lines, &KINDS, Workers::default(), |line, record: &Record<'_>| {
        reader.expect_earlier_call(record, &mut steps);
        reader.take(Place { line, record }, &mut steps);
    });
    let known = |step: Step| {
        let ending = step.ending.filter(|ending| ending.how != Ended::Ran)?;
        Some((step.call?.id, ending)).filter(|(id, _)| !id.is_empty())
    };
    steps.release_all().into_iter().filter_map(known).collect()
}

impl RolloutReader {
    /// Makes room for the result of a call that was made before the tail starts.
    fn expect_earlier_call(&mut self, record: &Record<'_>, steps: &mut Steps) {
        let Some(payload) = &record.payload else { return };
        let id = match (payload.kind.word(), &payload.item) {
            ("function_call_output", _) => payload.call_id.word(),
            (_, Some(item)) if item.status.is_set() => item.id.word(),
            _ => return,
        };
        if !self.awaited.contains_key(id) && !self.over.contains(&Key::of(id)) {
            let call = Call { id: id.to_owned(), tool: SHELL.into(), ..Call::default() };
            let step = Step { call: Some(call), ..Step::new(Key::of(id), &self.session, 0, None) };
            self.awaited.insert(id.to_owned(), Awaited::Call(steps.push(step)));
        }
    }
}

/// The whole lines at the end of a file.
fn read_tail(path: &Path) -> io::Result<Vec<u8>> {
    let mut tail = Vec::new();
    // Opening a pipe may never return.
    if !fs::metadata(path)?.is_file() {
        return Ok(tail);
    }
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    for window in WINDOWS {
        let start = file.seek(SeekFrom::Start(length.saturating_sub(window)))?;
        tail.clear();
        (&mut file).take(window).read_to_end(&mut tail)?;
        if start == 0 {
            break;
        }
        // What is left of a line that was cut may be a command's own output.
        let first_end = tail.iter().position(|&byte| byte == b'\n').unwrap_or(tail.len());
        tail.drain(..first_end);
        if tail.iter().filter(|&&byte| byte == b'\n').count() > LAST_LINES {
            break;
        }
    }
    Ok(tail)
}
