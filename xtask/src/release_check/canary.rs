//! A private word goes into everything that takes content. It must come out only where content does.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::User;
use crate::schemas;

const CANARY: &str = "zq7canary";

pub(super) fn check(user: &User) -> Result<()> {
    user.shell(include_str!("canary.sh"))
        .with_context(|| user.shell("tail -n 3 answers log").unwrap_or_default())?;
    let (answers, mut packets, mut errors) = (user.read("answers")?, 0, 0);
    ensure!(
        answers.contains(CANARY),
        "the canary was never delivered, so its absence would show nothing"
    );
    let (token, key) = (user.read("token")?, user.read("home/key")?);
    let is_clean =
        |text: &str| [CANARY, token.trim(), key.trim()].iter().all(|it| !text.contains(it));
    for answer in answers.lines().map(serde_json::from_str::<Value>) {
        let answer = answer?;
        for packet in ["/packet", "/result/structuredContent/packet"]
            .iter()
            .filter_map(|it| answer.pointer(it))
        {
            ensure!(is_clean(&packet.to_string()), "a packet is not clean: {packet}");
            schemas::validate("packet", packet)?;
            packets += 1;
        }
        if answer["ok"] == false
            || answer["error"].is_object()
            || answer["result"]["isError"] == true
        {
            ensure!(is_clean(&answer.to_string()), "an error is not clean: {answer}");
            errors += 1;
        }
    }
    ensure!(packets >= 8 && errors >= 8, "only {packets} packets and {errors} errors were seen");
    ensure!(is_clean(&user.read("log")?), "the log is not clean: {}", user.read("log")?);
    check_files(&user.file("home"))
}

fn check_files(path: &Path) -> Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|it| check_files(&it?.path()));
    }
    ensure!(
        !String::from_utf8_lossy(&fs::read(path)?).contains(CANARY),
        "{} is not clean",
        path.display()
    );
    Ok(())
}
