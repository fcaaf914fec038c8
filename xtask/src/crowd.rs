//! Many agents at once, while the owner imports, backs up and forgets. No harmless call may be refused,
//! and no prompt may go without its lesson.

use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::bench::corpus::Corpus;
use crate::cargo;
use crate::hooked::Hooked;

const RULES: &str = "
    [[rule]]
    id = 'no-force'
    tool = 'Bash'
    when = [{ at = '/command', contains = '--force' }]
    deny = true
    [[rule]]
    id = 'no-stash'
    runs = 'git stash'
    deny = true
";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many agents work at once
    #[arg(long, default_value_t = 16)]
    agents: usize,
    /// How many lessons the owner imports meanwhile
    #[arg(long, default_value_t = 50_000)]
    lessons: usize,
    #[command(flatten)]
    build: cargo::Build,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let home = tempfile::tempdir()?;
    let hooked = Hooked::new(&args.build.binaries()?.join("heeded"), home.path())?;
    hooked.enforce(RULES)?;
    hooked.owner(&["remember", "Never deploy to production without a change ticket."])?;
    let saved: Value =
        serde_json::from_str(&hooked.owner(&["remember", "The office is on floor two."])?.stdout)?;
    let to_forget = saved["id"].as_str().context("no id")?;
    Corpus::new(1).write_lessons(&hooked.path("lessons.jsonl"), args.lessons)?;
    for owners_work in [
        &[][..],
        &["import", "lessons.jsonl"],
        &["backup", "copy"],
        &["forget", to_forget],
        &["forget", "--older-than", "0s"],
    ] {
        let (name, is_over) = (owners_work.join(" "), AtomicBool::new(false));
        let rounds = thread::scope(|scope| {
            let start = |agent| {
                let (hooked, is_over, agent) = (&hooked, &is_over, format!("{agent} {name}"));
                scope.spawn(move || work(hooked, &agent, is_over))
            };
            let agents = Vec::from_iter((0..args.agents).map(start));
            thread::sleep(Duration::from_secs(if owners_work.is_empty() { 5 } else { 1 }));
            let done =
                if owners_work.is_empty() { Ok(()) } else { hooked.owner(owners_work).map(drop) };
            is_over.store(true, Ordering::Relaxed);
            let rounds =
                agents.into_iter().map(|agent| agent.join().ok().context("an agent failed")?);
            rounds.sum::<Result<usize>>().and_then(|rounds| done.map(|()| rounds))
        });
        let during = if name.is_empty() { "hooks alone" } else { &name };
        let rounds = rounds.with_context(|| format!("during {during}"))?;
        println!(
            "{:>6} calls ran and {rounds} prompts got their lesson, during {during}",
            2 * rounds
        );
    }
    Ok(())
}

/// Gives how many rounds of a prompt and two harmless calls it got through.
fn work(hooked: &Hooked, agent: &str, is_over: &AtomicBool) -> Result<usize> {
    let mut rounds = 0;
    while !is_over.load(Ordering::Relaxed) {
        // A lesson comes once in a session.
        let session = format!("{agent} {rounds}");
        let told = hooked.send(
            "UserPromptSubmit",
            json!({"session_id": session, "prompt": "deploy this to production"}),
        )?;
        ensure!(told.stdout.contains("change ticket"), "a prompt got no lesson");
        hooked.around(&session, 1, "ls")?;
        hooked.around(&session, 2, "cargo test")?;
        rounds += 1;
    }
    Ok(rounds)
}
