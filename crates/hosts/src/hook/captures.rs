//! Following which pages of a capture a model has been shown.

use std::fs;
use std::path::PathBuf;

use heeded::capture::{Baseline, Capture, MAX_CAPTURE_BYTES};
use heeded::{Heeded, Sha256};

use super::context::Notes;
use super::event::Event;

/// Takes in a command's output. Says so when that completes a capture, or ends one with gaps.
pub(super) fn observe(
    heeded: &Heeded,
    event: &Event,
    ok: Option<bool>,
) -> heeded::Result<Option<String>> {
    // A subagent's output is not in the main context, and a failed command's may have been cut.
    if event.tool_name != "Bash" || event.agent_id.is_some() || ok == Some(false) {
        return Ok(None);
    }
    let (output, mut said) = (event.output(), Vec::new());
    for (sha256, has_last_page) in Baseline::captures_in(&output).into_iter().take(8) {
        let Some(capture) = find(heeded, event, sha256) else { continue };
        let state = heeded.change_notes(&event.conversation(), |notes: &mut Notes| {
            let baseline = notes.baselines.entry(sha256).or_insert_with(|| Baseline::new(&capture));
            let counted = baseline.observe(&capture, &output).counted;
            (counted > 0).then(|| baseline.read_in_full())
        })?;
        said.extend(match state {
            Some(Ok(_)) => Some(format!("Capture {sha256} has now been read in full.")),
            Some(Err(unread)) if has_last_page => unread.missing.first().map(|gap| {
                format!("Capture {sha256} has not been read in full: this context lacks the bytes from offset {}.", gap.start)
            }),
            _ => None,
        });
    }
    Ok((!said.is_empty()).then(|| said.join("\n")))
}

/// A saved capture, or else a file that the command names.
fn find(heeded: &Heeded, event: &Event, sha256: Sha256) -> Option<Capture> {
    let words = event.input("command").and_then(|it| shlex::split(&it)).unwrap_or_default();
    let after_flag =
        words.windows(2).filter(|pair| pair[0] == "--capture-file").map(|pair| pair[1].as_str());
    let named = after_flag.chain(words.iter().filter_map(|it| it.strip_prefix("--capture-file=")));
    let base = event.cwd.clone().unwrap_or_default();
    let saved = heeded.home_folder().join("captures").join(format!("{sha256}.json"));
    let is_readable = |file: &PathBuf| {
        fs::metadata(file).is_ok_and(|it| it.is_file() && it.len() <= MAX_CAPTURE_BYTES)
    };
    let mut files = [saved].into_iter().chain(named.map(|it| base.join(it))).filter(is_readable);
    files.find_map(|file| Capture::verify(fs::read(file).ok()?, sha256).ok())
}
