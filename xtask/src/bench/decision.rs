//! One whole decision with an in-process provider, on the decision cases' default data.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use heeded::decision::{self, Config, Hit, Request, Status, Verdict};

use super::measure::{percentile, report};
use crate::decision_cases::{member, shared_base};

pub(super) fn run() -> Result<()> {
    let base = shared_base()?;
    let config = Config::parse(&member(member(&base, "configs")?, "single")?.to_string())?;
    let (arguments, answer) = (member(&base, "args")?, member(&base, "answer")?);
    let record = member(&base, "record")?.to_string();
    let mut decider =
        decision::decider(&config, |_| Ok(vec![Hit::record("note/ticket-first", &record)]));

    let mut micros = Vec::new();
    for _ in 0..20_000 {
        let started = Instant::now();
        let request = Request::from_json(black_box(arguments));
        let decision =
            decider.run(&request, |_| Ok(Verdict::from_json(answer).ok_or("ill-formed")?));
        ensure!(decision.context("recall is off")?.packet().status == Status::Applied);
        micros.push(started.elapsed().as_secs_f64() * 1e6);
    }
    let at = |percent| percentile(micros.iter().copied(), percent);
    report("one decision, in process", format!("median {:.1} µs, p95 {:.1} µs", at(50), at(95)));
    Ok(())
}
