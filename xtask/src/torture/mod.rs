//! Seeded kills, full disks and flipped bytes, with `specs/recovery.md`'s invariants checked after
//! each. The seed fixes the choices and the delays; where a kill lands is up to the scheduler.

mod check;
mod worker;

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;

use crate::{cargo, shop};
use check::Model;
use worker::{Role, Scene};

/// A store is used for this many rounds. It is not restored in their first half, since a restore
/// voids the qualification that activation needs.
const ROUNDS_A_STORE: u32 = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// How many processes to kill
    #[arg(long, default_value_t = 1000)]
    kills: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, hide = true, requires = "folder")]
    role: Option<Role>,
    #[arg(long, hide = true)]
    folder: Option<PathBuf>,
}

pub(crate) fn run(args: &Args) -> Result<()> {
    if let Some((role, folder)) = args.role.zip(args.folder.clone()) {
        return role.work(&Scene(folder), args.seed);
    }
    let scratch = tempfile::tempdir()?;
    let scene = Scene(scratch.path().canonicalize()?);
    follow_the_tutorial(&scene.0)?;
    let (mut rng, mut counts, mut model) =
        (Rng::with_seed(args.seed), BTreeMap::new(), Model::default());
    for round in 0.. {
        if counts.get("kills").is_some_and(|it| *it >= args.kills) {
            break;
        } else if round % ROUNDS_A_STORE == 0 {
            model = Model::begin(&scene)?;
        }
        let mut count = |what: &str| *counts.entry(what.to_owned()).or_insert(0) += 1;
        let roles = roles(round % ROUNDS_A_STORE, &mut rng);
        let said = assault(&scene, &roles, round, &mut rng, &mut count)?;
        model
            .check(&scene, &said, &mut rng, &mut count)
            .with_context(|| format!("round {round} of seed {}, with {roles:?}", args.seed))?;
    }
    counts.iter().for_each(|(what, count)| println!("{count:>7}  {what}"));
    println!(
        "Nothing acknowledged was lost, no effect was doubled, nothing revoked or used came back, and every chain verifies."
    );
    Ok(())
}

fn roles(round: u32, rng: &mut Rng) -> Vec<Role> {
    let busy =
        vec![Role::Write, Role::Dispatch, Role::Dispatch, Role::Hook, Role::Hook, Role::Activate];
    match rng.u8(0..4) {
        // A rotation needs the store to itself, which one writer at a time lets it have.
        0 => vec![Role::Write, Role::Rotate],
        1 | 2 if round >= ROUNDS_A_STORE / 2 => [busy, vec![Role::Restore]].concat(),
        _ => [busy, vec![Role::Backup]].concat(),
    }
}

/// Runs the workers together, kills each at a time of its own, and gives all that they acknowledged.
fn assault(
    scene: &Scene,
    roles: &[Role],
    round: u32,
    rng: &mut Rng,
    count: &mut dyn FnMut(&str),
) -> Result<String> {
    // In blocks of 512 bytes: no file may grow much past the store's present size.
    let room =
        (rng.u8(0..8) == 0).then_some(scene.store_file().metadata()?.len() / 512 + rng.u64(0..64));
    room.iter().for_each(|_| count("rounds with a full disk"));
    let limit = room.map_or("unlimited".into(), |it| it.to_string());
    let mut killers = Vec::new();
    for (at, role) in (0..).zip(roles) {
        let mut worker = Command::new("sh");
        worker
            .args(["-c", &format!("trap '' XFSZ; ulimit -f {limit}; exec \"$@\""), "sh"])
            .arg(env::current_exe()?);
        worker.args([
            "torture",
            "--role",
            &format!("{role:?}").to_lowercase(),
            "--seed",
            &(round * 10 + at).to_string(),
            "--folder",
        ]);
        let mut child = worker.arg(&scene.0).stdout(Stdio::piped()).spawn()?;
        let (mut said, delay) = (
            BufReader::new(child.stdout.take().context("no output")?),
            Duration::from_micros(rng.u64(0..400_000)),
        );
        killers.push(thread::spawn(move || {
            let mut lines = String::new();
            said.read_line(&mut lines)?;
            let listener = thread::spawn(move || said.read_to_string(&mut lines).map(|_| lines));
            thread::sleep(delay);
            ensure!(child.try_wait()?.is_none(), "a worker stopped by itself");
            child.kill().and_then(|()| child.wait())?;
            Ok(listener.join().ok().context("the listener failed")??)
        }));
        count("kills");
        count(&format!("kills in {role:?}").to_lowercase());
    }
    killers.into_iter().map(|it| it.join().ok().context("a killer failed")?).collect()
}

/// Leaves `home`, a store whose learned rule is qualified and active.
fn follow_the_tutorial(folder: &Path) -> Result<()> {
    let page = fs::read_to_string(cargo::workspace()?.workspace_root.join("docs/tutorial.md"))?;
    let script = String::from_iter(page.split("```").filter_map(|it| it.strip_prefix("sh\n")));
    let (script, _) = script.split_once("fresh=").context("the tutorial has changed")?;
    cargo::run(shop::command_in_copy("sh", folder)?.args(["-ec", script]).stdout(Stdio::null()))
}
