//! Throughput and latency of two servers on PostgreSQL.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::measure::{millis, percentile, report};
use crate::team::{Rig, in_parallel};

const WARM_UP: Duration = Duration::from_secs(2);
const MEASURED: Duration = Duration::from_secs(10);
const LESSONS: usize = 200;

pub(super) fn run(heeded: &Path, released: Option<&Path>) -> Result<()> {
    let payment = |n| json!({ "n": n, "amount": 1 });
    for (name, binary) in
        released.map(|released| ("The release: ", released)).into_iter().chain([("", heeded)])
    {
        let rig = Rig::start(binary)?;
        let tokens = [rig.project("p")?.1];
        load(&rig, &tokens, &format!("{name}a guarded write"), "bank__pay", payment)?;
        report(
            &format!("{name}round trips for one write"),
            format!("{:.1}", rig.round_trips(&tokens[0])?),
        );
    }
    for projects in [1, 16] {
        let (rig, mut tokens) = (Rig::start(heeded)?, Vec::new());
        for number in 0..projects {
            let (owner, token) = rig.project(&format!("p{number}"))?;
            for n in 0..LESSONS {
                owner.remember(&*format!("Check invoice{n} against order{n} before paying."))?;
            }
            tokens.push(token);
        }
        if projects > 1 {
            load(&rig, &tokens, "a guarded write", "bank__pay", payment)?;
        }
        load(
            &rig,
            &tokens,
            "a recall",
            "recall",
            |n| json!({ "question": format!("invoice{}", n % LESSONS) }),
        )?;
    }
    Ok(())
}

/// Each client sends its next call as soon as it has an answer, and each project uses both servers.
fn load(
    rig: &Rig,
    tokens: &[String],
    what: &str,
    tool: &str,
    arguments: fn(usize) -> Value,
) -> Result<()> {
    let began = Instant::now();
    let times = in_parallel(|number| {
        let (client, mut times) =
            (rig.client(number, &tokens[number / 2 % tokens.len()]), Vec::new());
        while began.elapsed() < WARM_UP + MEASURED {
            let sent = Instant::now();
            let answer = client.call(tool, &arguments(fastrand::u32(..) as usize));
            ensure!(answer.outcome == "ran", "{tool} was answered {}", answer.outcome);
            times.extend(
                (WARM_UP..WARM_UP + MEASURED)
                    .contains(&began.elapsed())
                    .then(|| millis(sent.elapsed())),
            );
        }
        Ok(times)
    })?;
    let (rate, at) = (times.len() as f64 / MEASURED.as_secs_f64(), |percent| {
        percentile(times.iter().copied(), percent)
    });
    report(
        &format!("{what}, {} projects", tokens.len()),
        format!("{rate:.0} a second; median {:.0} ms, p95 {:.0} ms", at(50), at(95)),
    );
    Ok(())
}
