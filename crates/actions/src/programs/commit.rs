//! The message of `git commit`.

use heeded_receipts::action::Message;

use super::invocation::Invocation;
use crate::holes::{OPAQUE, has_hole, is_hole};
use crate::limits::Reading;
use crate::reader::Reader;

/// The trailer that `--signoff` adds.
const SIGN_OFF: &str = "Signed-off-by: $GIT_COMMITTER_NAME <$GIT_COMMITTER_EMAIL>";

impl Reader {
    /// The message that a command gives its commit, put together as git would.
    pub(super) fn commit_message(&mut self, call: &Invocation) -> Reading<Option<Message>> {
        if call.name != "git commit" || !call.has_any("--message --file --trailer") {
            return Ok(None);
        }
        let mut paragraphs: Vec<String> = call.values("--message").map(str::to_owned).collect();
        match call.values("--file").last() {
            Some("-" | "/dev/stdin") => {
                paragraphs.push(call.input.map_or(OPAQUE.into(), str::to_owned))
            }
            Some(path) => paragraphs.push(self.add_read(path, false)?),
            None => {}
        }
        // The subject then comes from another commit, or from an editor.
        if paragraphs.is_empty() || call.has_any("--fixup --squash") {
            paragraphs.insert(0, OPAQUE.into());
        }
        let mut trailers: Vec<_> = call.values("--trailer").map(trailer).collect();
        if call.has("--signoff") {
            trailers.insert(0, SIGN_OFF.to_owned());
        }
        paragraphs.push(trailers.join("\n"));

        let paragraphs: Vec<_> = paragraphs
            .iter()
            .map(|text| text.trim_matches('\n'))
            .filter(|text| !text.is_empty())
            .collect();
        let text = paragraphs.join("\n\n");
        self.spend(text.len())?;
        let mut message = Message::default();
        message.is_partial = has_hole(&text);
        message.text = self.holes.as_written(text.replace(is_hole, "").trim_matches('\n'));
        Ok(Some(message))
    }
}

fn trailer(given: &str) -> String {
    match given.split_once([':', '=']) {
        Some((key, value)) => format!("{}: {}", key.trim(), value.trim()),
        None => given.to_owned(),
    }
}
