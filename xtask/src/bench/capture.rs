//! Three pointers from 100 MB of JSON, beside hashing the file and beside jq.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use serde_json::json;

use super::corpus::Corpus;
use super::measure::{self, Run, millis, percentile, report};

const SIZE: usize = 100_000_000;

pub(super) fn run(binary: &Path) -> Result<()> {
    let scratch = tempfile::TempDir::new()?;
    let file = scratch.path().join("rows.json");
    for (shape, is_indented) in [("compact", false), ("indented", true)] {
        let last = write_rows(&file, is_indented)? - 1;
        let mut openssl = Command::new("openssl");
        openssl.args(["dgst", "-sha256", "-r"]).arg(&file);
        let digest = measure::process(&mut openssl)?.stdout;
        let mut heeded = Command::new(binary);
        heeded.args([
            "capture",
            "read",
            "--capture-sha256",
            digest.get(..64).context("no digest")?,
        ]);
        heeded.arg("--capture-file").arg(&file);
        for pointer in
            ["/source", &format!("/rows/{}/customer", last / 2), &format!("/rows/{last}/id")]
        {
            heeded.args(["--select", pointer]);
        }
        let mut jq = Command::new("jq");
        jq.args(["-c", &format!("[.source, .rows[{}].customer, .rows[{last}].id]", last / 2)])
            .arg(&file);

        // In turns, so that both meet the same load.
        let (mut ours, mut hashes) = (Vec::new(), Vec::new());
        for _ in 0..21 {
            ours.push(measure::process(&mut heeded)?);
            hashes.push(measure::process(&mut openssl)?);
        }
        ensure!(ours.iter().all(|run| run.stdout.contains(r#""eof":true"#)), "not one whole page");
        let jqs = (0..3).map(|_| measure::process(&mut jq)).collect::<Result<Vec<_>>>()?;
        let median = |runs: &[Run]| percentile(runs.iter().map(|run| millis(run.wall)), 50);
        let (wall, hash, jq) = (median(&ours), median(&hashes), median(&jqs));
        let peak = percentile(ours.iter().map(|run| run.peak_mb), 100);
        report(
            &format!("3 pointers from 100 MB, {shape}"),
            format!(
                "{wall:.0} ms, {peak:.0} MB; {:.2} x openssl ({hash:.0} ms); {:.0} x faster than jq ({jq:.0} ms)",
                wall / hash,
                jq / wall
            ),
        );
    }
    Ok(())
}

/// Rows like an API's: short keys, long ids, prices, nested objects, escapes and other scripts.
fn write_rows(file: &Path, is_indented: bool) -> Result<usize> {
    let (mut out, mut rng, mut words) =
        (BufWriter::new(File::create(file)?), Rng::with_seed(4), Corpus::new(4));
    let (mut size, mut rows) = (0, 0);
    out.write_all(br#"{"source":"orders","rows":["#)?;
    while size < SIZE {
        let row = json!({
            "id": rng.u64(..),
            "state": rng.choice(["open", "paid", "shipped", "late"]),
            "price": f64::from(rng.u32(..100_000)) / 100.0,
            "gift": rng.bool(),
            "coupon": rng.bool().then(|| rng.u16(..)),
            "customer": { "number": rng.u32(..1_000_000), "city": rng.choice(["Oslo", "Zürich", "東京", "Lima"]) },
            "quantities": Vec::from_iter((0..rng.u8(..5)).map(|_| rng.u8(1..20))),
            "note": words.question() + if rng.u8(..10) == 0 { "\n\"urgent\"" } else { "" },
        });
        let text = if is_indented { format!("{row:#}") } else { row.to_string() };
        write!(out, "{}{text}", if rows == 0 { "" } else { "," })?;
        (size, rows) = (size + text.len() + 1, rows + 1);
    }
    out.write_all(b"]}\n")?;
    out.into_inner()?.sync_all()?;
    Ok(rows)
}
