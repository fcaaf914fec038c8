//! Approvals that clients of both servers race for, and revocations that cross between them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Barrier;

use anyhow::{Result, ensure};
use heeded::Grants;
use serde_json::json;

use super::{CLIENTS, Rig, in_parallel};

const REVOCATIONS: usize = 50;

pub(super) fn approvals(rig: &Rig, count: usize, rivals: usize) -> Result<()> {
    let (owner, token) = rig.project("contest")?;
    let payment = |n| json!({ "n": n, "amount": 500 });
    let asked = in_parallel(|number| {
        let client = rig.client(number, &token);
        Ok(Vec::from_iter(
            (number..count).step_by(CLIENTS).map(|n| client.call("bank__pay", &payment(n))),
        ))
    })?;
    ensure!(rig.effects("contest")?.is_empty(), "a payment did not wait");
    for answer in asked {
        ensure!(answer.outcome == "needs_approval", "a request was answered {}", answer.outcome);
        owner.approve(answer.text_at("/structuredContent/approval"), None)?;
    }

    // The members of a group set out together for each of its approvals.
    let starts = Vec::from_iter((0..CLIENTS / rivals).map(|_| Barrier::new(rivals)));
    let outcomes = in_parallel(|number| {
        let (client, group) = (rig.client(number, &token), number / rivals);
        let Some(start) = starts.get(group) else { return Ok(Vec::new()) };
        Ok(Vec::from_iter((group..count).step_by(starts.len()).map(|n| {
            start.wait();
            client.call("bank__pay", &payment(n)).outcome
        })))
    })?;
    let (outcomes, effects) = (tally(outcomes), rig.effects("contest")?);
    println!(
        "{count} approvals, each raced by {rivals} clients of two servers: {} effects; answers {outcomes:?}",
        effects.len()
    );
    let distinct = BTreeSet::from_iter(effects.iter().map(|it| it["n"].as_u64()));
    ensure!(
        [effects.len(), distinct.len()] == [count; 2] && outcomes.get("ran") == Some(&count),
        "an approval did not run exactly once"
    );
    Ok(())
}

/// The owner's home is neither server's, so both can only learn of it from the database.
pub(super) fn revocations(rig: &Rig) -> Result<()> {
    let (owner, _) = rig.project("revoked")?;
    for n in 0..REVOCATIONS {
        let name = format!("temp-{n}").parse()?;
        let token = owner.add_agent(&name, &Grants::default())?;
        let clients = [0, 1].map(|server| rig.client(server, &token));
        let pay = || {
            clients
                .each_ref()
                .map(|it| it.call("bank__pay", &json!({ "n": n, "amount": 1 })).outcome)
        };
        ensure!(pay() == ["ran"; 2], "a new agent could not pay");
        owner.revoke_agent(&name)?;
        ensure!(pay() == ["token_unknown"; 2], "a revoked agent was not refused");
    }
    ensure!(rig.effects("revoked")?.len() == 2 * REVOCATIONS, "a revoked agent paid");
    println!("{REVOCATIONS} revocations each stopped the next call on both servers");
    Ok(())
}

pub(super) fn tally(outcomes: impl IntoIterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    outcomes.into_iter().for_each(|it| *counts.entry(it).or_default() += 1);
    counts
}
