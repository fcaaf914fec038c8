//! Killing servers and crashing PostgreSQL, while every client works.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use heeded::Heeded;
use heeded::guard::CallRecord;
use heeded_receipts::ledger::{Kind, Ledger, Scan};
use heeded_store::Store;
use serde_json::{Value, json};

use super::client::Answer;
use super::contest::tally;
use super::{CLIENTS, Rig, in_parallel};

const PROJECT: &str = "outage";

/// The rules let the first through, hold the second for an approval that never comes, and deny the third.
const AMOUNTS: [u64; 3] = [1, 500, 5000];
const PAYMENTS_BETWEEN_OUTAGES: usize = 40;

pub(super) fn run(rig: &mut Rig, rounds: usize) -> Result<()> {
    let (owner, token) = rig.project(PROJECT)?;
    let clients = Vec::from_iter((0..CLIENTS).map(|number| rig.client(number, &token)));
    let (is_over, paid) = (AtomicBool::new(false), AtomicUsize::new(0));
    let work = |number: usize| {
        let mut told = Vec::new();
        for n in (number..).step_by(CLIENTS).take_while(|_| !is_over.load(Ordering::Relaxed)) {
            let (tool, arguments) = match AMOUNTS.get(fastrand::usize(..4)) {
                Some(amount) => ("bank__pay", json!({ "n": n, "amount": amount })),
                None => ("propose_lesson", json!({ "text": format!("Invoice {n} is settled.") })),
            };
            let answer = clients[number].call(tool, &arguments);
            match &*answer.outcome {
                "ran" if tool == "bank__pay" => drop(paid.fetch_add(1, Ordering::Relaxed)),
                "ran" => {}
                _ => thread::sleep(Duration::from_millis(20)),
            }
            told.push((arguments, answer));
        }
        Ok(told)
    };
    let (told, holds) = thread::scope(|scope| {
        let working = scope.spawn(|| in_parallel(work));
        let holds = disturb(rig, &owner, &paid, rounds);
        is_over.store(true, Ordering::Relaxed);
        anyhow::Ok((working.join().map_err(|_| anyhow!("a client panicked"))??, holds?))
    })?;
    check(rig, &owner, &told)?;
    let outcomes = tally(told.into_iter().map(|(_, it)| it.outcome));
    println!(
        "{rounds} killed servers and {rounds} crashes of PostgreSQL lost nothing acknowledged, and left {holds} holds; answers {outcomes:?}"
    );
    Ok(())
}

/// Gives how many writes were left unknown. It settles them, as an owner would.
fn disturb(rig: &mut Rig, owner: &Heeded, paid: &AtomicUsize, rounds: usize) -> Result<usize> {
    let mut holds = 0;
    let mut let_work = || {
        let (goal, began) =
            (paid.load(Ordering::Relaxed) + PAYMENTS_BETWEEN_OUTAGES, Instant::now());
        while paid.load(Ordering::Relaxed) < goal {
            ensure!(began.elapsed().as_secs() < 180, "work did not go on");
            for hold in owner.holds()? {
                holds += usize::from(owner.settle_hold(&hold.id, true, "It may have.").is_ok());
            }
            thread::sleep(Duration::from_millis(50));
        }
        Ok(())
    };
    for round in 0..rounds {
        let_work()?;
        rig.kill_and_restart(round % 2)?;
        let_work()?;
        rig.cluster.crash_and_restart()?;
    }
    let_work().map(|()| holds)
}

fn check(rig: &Rig, owner: &Heeded, told: &[(Value, Answer)]) -> Result<()> {
    owner.verify()?;
    let ledger = Store::open_or_create(&rig.home()?)?.ledger(PROJECT);
    let mut calls = BTreeMap::new();
    for record in ledger.scan(Scan::Latest(Kind("guard.call")), 0, usize::MAX)? {
        let call: CallRecord = serde_json::from_slice(&record.body.unwrap_or_default())?;
        calls.insert(
            serde_json::from_str::<Value>(&call.arguments.to_string())?["n"].as_u64(),
            call,
        );
    }
    let mut effects = BTreeSet::new();
    for effect in rig.effects(PROJECT)? {
        ensure!(effect["amount"] == AMOUNTS[0], "{effect} went past the rules");
        ensure!(calls.contains_key(&effect["n"].as_u64()), "{effect} has no intent on record");
        ensure!(effects.insert(effect["n"].as_u64()), "{effect} ran twice");
    }
    let lessons = BTreeSet::from_iter(owner.lessons()?.into_iter().map(|it| it.lesson.text));
    let waiting = BTreeSet::from_iter(owner.approvals()?.into_iter().map(|it| it.id));
    for (arguments, answer) in told {
        let n = arguments["n"].as_u64();
        let is_kept = match (&*answer.outcome, arguments["text"].as_str()) {
            ("ran", Some(text)) => lessons.contains(text),
            ("ran", None) => {
                effects.contains(&n) && calls.get(&n).is_some_and(|it| it.result.is_some())
            }
            ("needs_approval", _) => {
                waiting.contains(answer.text_at("/structuredContent/approval"))
            }
            _ => true,
        };
        ensure!(is_kept, "{arguments} was acknowledged and is lost: {}", answer.result);
    }
    Ok(())
}
