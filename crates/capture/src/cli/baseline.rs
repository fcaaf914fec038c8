//! `baseline`

use std::io::Read;
use std::path::PathBuf;

use heeded_receipts::{Failure, Json};
use serde::Serialize;

use super::read::digest;
use super::{Host, Printed, Refusal, open_capture, open_input};
use crate::baseline::values_in;
use crate::{Baseline, Budget, Capture, CaptureError, MAX_CAPTURE_BYTES, Sha256, Tally, Wanted};

#[derive(clap::Args)]
pub struct Args {
    /// The capture
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    capture_file: PathBuf,
    /// Its SHA-256
    #[arg(long, value_name = "DIGEST")]
    capture_sha256: String,
    /// The pages that a host saw, or `-` for standard input. {"event":"compaction"} resets
    #[arg(default_value = "-")]
    pages: PathBuf,
}

/// Whatever the outcome, it names the capture and how to read it.
#[derive(Serialize)]
struct Verdict {
    read_in_full: bool,
    capture_file: String,
    sha256: Sha256,
    #[serde(flatten)]
    tally: Tally,
    missing: Vec<std::ops::Range<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    next_command: Option<String>,
}

#[derive(Serialize)]
struct Answer<Outcome> {
    #[serde(flatten)]
    outcome: Outcome,
    #[serde(flatten)]
    verdict: Verdict,
}

impl Args {
    pub(super) fn run(&self, host: &Host) -> Result<Printed, Failure> {
        let (sha256, mut tally) =
            (digest("--capture-sha256", &self.capture_sha256)?, Tally::default());
        let (failure, missing) = match self.replay(sha256, &mut tally).map(|it| it.read_in_full()) {
            Ok(Ok(_proof)) => (None, Vec::new()),
            Ok(Err(unread)) => {
                let (message, hint) =
                    ("the pages do not cover the whole capture", "run next_command");
                (Some(Failure::new("not_read_in_full", message, hint)), unread.missing)
            }
            Err(failure) => (Some(failure), Vec::new()),
        };
        let offset = missing.first().map_or(0, |gap| gap.start);
        let command = host.read_command(&self.capture_file).at(
            sha256,
            &Wanted::default(),
            None,
            offset,
            Budget::default(),
        );
        let verdict = Verdict {
            read_in_full: failure.is_none(),
            capture_file: self.capture_file.to_string_lossy().into_owned(),
            sha256,
            tally,
            missing,
            next_command: failure.is_some().then_some(command),
        };
        Ok(match &failure {
            Some(failure) => Printed::json(&Answer { outcome: Refusal::of(failure), verdict }, 1),
            None => {
                Printed::json(&Answer { outcome: serde_json::json!({ "ok": true }), verdict }, 0)
            }
        })
    }

    fn replay(&self, sha256: Sha256, tally: &mut Tally) -> Result<Baseline, Failure> {
        let capture = Capture::verify(whole(open_capture(&self.capture_file)?)?, sha256)?;
        let pages = open_input(&self.pages).and_then(whole).map_err(|error| match error {
            CaptureError::TooLarge => Failure::new(
                "file_too_large",
                "the pages are over the limit of 1 GiB",
                "use the library",
            ),
            other => other.into(),
        })?;
        // A page that a host mangled is no longer the capture's text, and does not count.
        let (pages, ..) = encoding_rs::UTF_8.decode(&pages);
        let mut baseline = Baseline::new(&capture);
        for value in values_in(&pages) {
            let value = value.parse::<Json>().ok();
            match value.as_ref().and_then(|it| it.get("event")?.as_str()) {
                Some("compaction") => baseline.reset(),
                _ => baseline.observe_value(&capture, value.as_ref(), tally),
            }
        }
        Ok(baseline)
    }
}

fn whole(source: impl Read) -> Result<Vec<u8>, CaptureError> {
    let mut bytes = Vec::new();
    let size = source.take(MAX_CAPTURE_BYTES + 1).read_to_end(&mut bytes)?;
    if size as u64 > MAX_CAPTURE_BYTES { Err(CaptureError::TooLarge) } else { Ok(bytes) }
}
