//! `read`

use std::path::PathBuf;

use heeded_receipts::Failure;
use serde_json::json;

use super::{Host, Printed, is_named_as_lines, open_capture};
use crate::{Budget, CaptureError, Page, Request, Sha256, Wanted};

#[derive(clap::Args)]
pub struct Args {
    /// Any UTF-8 file, saved or not
    #[arg(long, value_name = "FILE", allow_hyphen_values = true)]
    capture_file: PathBuf,
    /// Its SHA-256, which every read verifies (required)
    #[arg(long, value_name = "DIGEST")]
    capture_sha256: Option<String>,
    /// Read the value at this JSON pointer, such as /rows/0/id (repeatable)
    #[arg(long, value_name = "POINTER")]
    select: Vec<String>,
    /// Outline the children of the root, or of the selected values
    #[arg(long)]
    list: bool,
    /// Outline this many levels, 1 to 8 [default: 1]
    #[arg(long, value_name = "N")]
    list_depth: Option<u8>,
    /// Take even a single line as JSON Lines
    #[arg(long)]
    lines: bool,
    /// Start at this byte of the view
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: u64,
    /// The previous page's selection_sha256, needed past offset 0
    #[arg(long, value_name = "DIGEST")]
    selection_sha256: Option<String>,
    /// Print at most this many bytes in all
    #[arg(long, value_name = "N", default_value_t = Budget::default().output_bytes)]
    max_page_output_bytes: usize,
    /// Give at most this many bytes of content
    #[arg(long, value_name = "N")]
    page_bytes: Option<usize>,
}

impl Args {
    pub(super) fn run(&self, host: &Host) -> Printed {
        let failure = match self.page(host) {
            Ok(page) => return Printed { stdout: page.to_line(), ..Printed::default() },
            Err(failure) => failure,
        };
        // The budget bounds errors too. What does not fit goes to standard error.
        let fits = |printed: &Printed| printed.stdout.len() <= self.max_page_output_bytes;
        let whole = Printed::failure(&failure, true);
        if fits(&whole) {
            return whole;
        }
        let brief = Printed::json(&json!({ "ok": false, "code": failure.code() }), whole.status);
        let stdout = if fits(&brief) { brief.stdout } else { String::new() };
        Printed { stdout, ..Printed::failure(&failure, false) }
    }

    fn page(&self, host: &Host) -> Result<Page, Failure> {
        let mut wanted = Wanted::select(&self.select)?;
        if let Some(depth) = self.list_depth.or(self.list.then_some(1)) {
            wanted = wanted.listed(depth)?;
        }
        if self.lines || is_named_as_lines(&self.capture_file) {
            wanted = wanted.as_lines();
        }
        let sha256 = match &self.capture_sha256 {
            Some(text) => digest("--capture-sha256", text)?,
            None if self.offset > 0 => return Err(CaptureError::OffsetUnbound(self.offset).into()),
            None => {
                return Err(Failure::new("usage", "--capture-sha256 is required", HOW_TO_GET_IT));
            }
        };
        let mut request = Request::new(sha256, wanted);
        request.offset = self.offset;
        request.selection_sha256 = self
            .selection_sha256
            .as_deref()
            .map(|it| digest("--selection-sha256", it))
            .transpose()?;
        request.budget =
            Budget { output_bytes: self.max_page_output_bytes, content_bytes: self.page_bytes };
        let command = host.read_command(&self.capture_file);
        Ok(crate::read(|| open_capture(&self.capture_file), &request, Some(&command))?)
    }
}

const HOW_TO_GET_IT: &str = "`save` and each page print the digests; `sha256sum` gives any file's";

pub(super) fn digest(flag: &str, text: &str) -> Result<Sha256, Failure> {
    text.parse()
        .map_err(|cause| Failure::new("digest_invalid", format!("{flag}: {cause}"), HOW_TO_GET_IT))
}
