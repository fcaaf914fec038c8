//! The dashboard's pages over HTTP, in a project with 100,000 lessons and as many runs.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::corpus::Corpus;
use super::measure::{heeded, millis, percentile, process, report};

pub(super) fn run(binary: &Path) -> Result<()> {
    let (home, _) = super::lessons::import(binary, 100_000, &[])?;
    let (file, owner) = (home.path().join("runs.jsonl"), || heeded(binary, home.path()));
    std::fs::write(&file, super::evidence::runs(0..100_000, &mut fastrand::Rng::with_seed(6))?)?;
    process(owner().args(["runs", "import"]).arg(&file))?;
    let first = |words: &[&str], pointer| {
        let listed: Value = serde_json::from_str(&process(owner().args(words))?.stdout)?;
        listed
            .pointer(pointer)
            .and_then(Value::as_str)
            .map(String::from)
            .context("nothing is listed")
    };
    let (question, run) = (Corpus::new(5).question(), first(&["runs", "list"], "/runs/0/run")?);
    let lesson = first(&["search", &question], "/lessons/0/id")?;

    let mut server = owner().args(["ui", "--no-open"]).stdout(Stdio::piped()).spawn()?;
    let line = BufReader::new(server.stdout.take().context("no pipe")?)
        .lines()
        .next()
        .context("no link")?;
    let measured = (|| {
        let link = serde_json::from_str::<Value>(&line?)?["url"]
            .as_str()
            .context("no link")?
            .replace("http://", "");
        let (host, link) = link.split_at(link.find('/').context("no path")?);
        let cookie = get(host, link, "")?
            .1
            .lines()
            .find_map(|it| it.strip_prefix("set-cookie: ")?.split(';').next())
            .context("no cookie")?
            .to_owned();
        let searching = format!("/lessons?q={}", question.replace(' ', "+"));
        let details =
            [format!("/lessons/show?id={lesson}"), format!("/runs/show?id={run}"), searching];
        let lists = [
            "/",
            "/lessons?page=1999",
            "/lessons?show=never_delivered",
            "/runs",
            "/runs?page=1999",
            "/approvals",
            "/rules",
            "/settings",
        ];
        for path in lists.into_iter().chain(details.iter().map(String::as_str)) {
            let times =
                (0..51).map(|_| Ok(get(host, path, &cookie)?.0)).collect::<Result<Vec<_>>>()?;
            report(
                &format!("page {path:.40}"),
                format!(
                    "first {:.0} ms, then p95 {:.1} ms",
                    times[0],
                    percentile(times[1..].to_vec(), 95)
                ),
            );
        }
        process(owner().args(["dispute", "raise", &run, "--reason", "It changes the counts."]))?;
        report(
            "page /, just after a run has changed",
            format!("{:.0} ms", get(host, "/", &cookie)?.0),
        );
        Ok(())
    })();
    server.kill().and_then(|()| server.wait())?;
    measured
}

fn get(host: &str, path: &str, cookie: &str) -> Result<(f64, String)> {
    let (started, mut stream, mut answer) =
        (Instant::now(), TcpStream::connect(host)?, String::new());
    stream.write_all(
        format!(
            "GET {path} HTTP/1.1\r\nHost: {host}\r\nCookie: {cookie}\r\nConnection: close\r\n\r\n"
        )
        .as_bytes(),
    )?;
    stream.read_to_string(&mut answer)?;
    ensure!(
        answer.starts_with("HTTP/1.1 200") || answer.starts_with("HTTP/1.1 303"),
        "{path} gave {answer:.20}"
    );
    Ok((millis(started.elapsed()), answer))
}
