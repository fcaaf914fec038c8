//! A warm recall and a guarded call through the Python client, beside the same in Rust.

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use heeded::agent::{Reply, Request};
use heeded::guard::{Call, Dispatched, Effect};
use heeded::{Grants, Heeded, Home, Project, Question};

use super::measure::{millis, percentile, report};
use crate::{cargo, python};

/// The two take turns, so that a slow moment of the disk falls on both.
const ROUNDS: usize = 5;
const REQUESTS: usize = 200;

pub(super) fn run(binary: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let owner = || Heeded::new(Home::new(folder.path().join("home")), Project::named("bench"));
    let mut remember = super::measure::heeded(binary, &folder.path().join("home"));
    cargo::output(remember.args(["remember", "A refund must name its order."]))?;
    let token = owner().add_agent(&"clerk".parse()?, &Grants::default())?;
    python::copy_package_to(folder.path())?;
    let agent = owner().agent(&token).in_session("rust");
    let mut times: [Vec<f64>; 4] = Default::default();
    for _ in 0..ROUNDS {
        let mut script = Command::new("python3");
        script
            .args(["-c", include_str!("python.py")])
            .arg(binary)
            .args([&token, &REQUESTS.to_string()]);
        let [recalls, calls]: [Vec<f64>; 2] =
            serde_json::from_str(&cargo::output(script.current_dir(folder.path()))?)?;
        times[0].extend(recalls);
        times[2].extend(calls);
        for _ in 0..REQUESTS {
            let began = Instant::now();
            let recalled = agent.ask(Request::Recall(Question::new("refund order 7")))?;
            times[1].push(millis(began.elapsed()));
            ensure!(matches!(recalled, Reply::Recall(recall) if recall.lessons.len() == 1));
        }
        for _ in 0..REQUESTS {
            let (began, call) = (Instant::now(), Call::new("refund", r#"{"order":7}"#));
            let dispatched = agent.dispatch(call, |_| Effect::Answered("7".into()));
            times[3].push(millis(began.elapsed()));
            ensure!(matches!(dispatched, Dispatched::Ran { .. }));
        }
    }
    let medians = times.map(|times| percentile(times, 50));
    for (what, medians) in ["A warm recall", "A guarded call"].into_iter().zip(medians.chunks(2)) {
        report(
            what,
            format!("median {:.2} ms in Python, {:.2} ms in Rust", medians[0], medians[1]),
        );
    }
    Ok(())
}
