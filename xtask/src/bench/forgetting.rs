//! `report` and `forget --older-than` on a large ledger.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::measure::{heeded, process, report};
use crate::hooked::Hooked;

/// The release keeps each call of a host's tool whole, so its hooks make the ledger that users have.
pub(super) fn run(writer: &Path, binary: &Path) -> Result<()> {
    let home = tempfile::tempdir()?;
    let hooked = Hooked::new(writer, home.path())?;
    hooked.enforce("[[rule]]\nid = 'r'\ntool = 'Write'\nwhen = [{ at = '/content', contains = 'secret' }]\ndeny = true")?;
    for call in 0..1000 {
        let input =
            json!({"file_path": "a.txt", "content": format!("{call} {}", "text ".repeat(20_000))});
        let event = json!({"session_id": (call / 100).to_string(), "tool_name": "Write", "tool_use_id": call.to_string(), "tool_input": input});
        hooked.send("PreToolUse", event.clone())?;
        hooked.send("PostToolUse", event)?;
    }
    let megabytes =
        || Ok::<_, anyhow::Error>(home.path().join("ledger.db").metadata()?.len() / 1_000_000);
    for words in [&["report"][..], &["forget", "--older-than", "0s"]] {
        let before = megabytes()?;
        let run = process(heeded(binary, home.path()).args(words))?;
        let figure = format!(
            "{:.1} s, {:.0} MB; the ledger goes from {before} to {} MB",
            run.wall.as_secs_f64(),
            run.peak_mb,
            megabytes()?
        );
        report(&format!("heeded {}", words[0]), figure);
    }
    Ok(())
}
