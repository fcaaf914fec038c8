//! Whole hook processes, each in turn with what it is compared to.

use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::json;

use super::corpus::Corpus;
use super::lessons::import;
use super::measure::{millis, percentile, process, report};
use crate::hooked::Hooked;

const LESSONS: usize = 10_000;
const TIMES: usize = 200;

/// `released` is the binary of the last release, and `model` a folder with the model's encoders.
pub(super) fn run(binary: &Path, released: Option<&Path>, model: Option<&Path>) -> Result<()> {
    let mut projects = Vec::new();
    for binary in [binary].into_iter().chain(released) {
        let (home, _) = import(binary, LESSONS, &[])?;
        projects.push((Hooked::new(binary, home.path())?, home));
    }
    let hooks = Vec::from_iter(projects.iter().map(|(hooked, _)| hooked));
    hooks[0].enforce(&super::actions::hundred_rules())?;
    for command in ["ls", "cargo test"] {
        around(hooks[0], command)?;
    }
    prompts(&hooks, "by words")?;
    large_events(hooks[0])?;
    let Some(model) = model else { return Ok(()) };
    for hooked in &hooks {
        let run = hooked.owner(&["model", "install", &model.to_string_lossy()])?;
        report(
            "embedding 10,000 lessons",
            format!("{:.0} s, {:.0} MB", run.wall.as_secs_f64(), run.peak_mb),
        );
    }
    prompts(&hooks, "with the model")
}

fn around(hooked: &Hooked, command: &str) -> Result<()> {
    let (mut ours, mut floor, nothing) = (Vec::new(), Vec::new(), which::which("true")?);
    for call in 0..TIMES {
        let [before, after] = hooked.around(command, call, command)?;
        ours.push(millis(before.wall + after.wall));
        floor.push(millis(
            process(&mut Command::new(&nothing))?.wall + process(&mut Command::new(&nothing))?.wall,
        ));
    }
    report(
        &format!("both hooks around `{command}`"),
        beside(&ours, Some(&floor), "two empty processes"),
    );
    Ok(())
}

fn prompts(hooks: &[&Hooked], method: &str) -> Result<()> {
    let (mut corpus, mut times) = (Corpus::new(4), vec![Vec::new(); hooks.len()]);
    let mut spoke = vec![0; hooks.len()];
    for number in 0..TIMES {
        let event =
            json!({"session_id": format!("{method} {number}"), "prompt": corpus.question()});
        for (at, hooked) in hooks.iter().enumerate() {
            let run = hooked.send("UserPromptSubmit", event.clone())?;
            times[at].push(millis(run.wall));
            spoke[at] += usize::from(!run.stdout.is_empty());
        }
    }
    let figure = beside(&times[0], times.get(1), "the release");
    report(
        &format!("the prompt hook, {method}"),
        format!("{figure}; {spoke:?} of {TIMES} got lessons"),
    );
    Ok(())
}

/// An array of small numbers takes the most room to parse.
fn large_events(hooked: &Hooked) -> Result<()> {
    hooked.enforce("[[rule]]\nid = 'on-bash'\ntool = 'Bash'\nwhen = [{ at = '/command', contains = 'secret' }]\ndeny = true")?;
    for (name, start, megabytes) in [
        ("PreToolUse", r#""tool_input":{"command":"ls""#, 6),
        ("PostToolUse", r#""tool_input":{"command":"ls"},"tool_response":{"stdout":"""#, 30),
    ] {
        let mut event = BufWriter::new(tempfile::tempfile()?);
        write!(
            event,
            r#"{{"hook_event_name":"{name}","session_id":"large","tool_name":"Bash",{start},"numbers":["#
        )?;
        (0..megabytes * 500_000).try_for_each(|_| event.write_all(b"0,"))?;
        event.write_all(b"0]}}")?;
        let run = hooked.send_file(event.into_inner()?)?;
        report(
            &format!("{name} with {megabytes} MB of numbers"),
            format!("{:.0} ms, {:.0} MB", millis(run.wall), run.peak_mb),
        );
    }
    Ok(())
}

fn beside(ours: &[f64], theirs: Option<&Vec<f64>>, what: &str) -> String {
    let at = |times: &[f64], percent| percentile(times.iter().copied(), percent);
    let compared = theirs.map(|theirs| {
        format!("; {:.2} times {what} ({:.1} ms)", at(ours, 50) / at(theirs, 50), at(theirs, 50))
    });
    format!(
        "median {:.1} ms, p95 {:.1} ms{}",
        at(ours, 50),
        at(ours, 95),
        compared.unwrap_or_default()
    )
}
