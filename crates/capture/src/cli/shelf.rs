//! `save`, `list` and `prune`

use std::path::PathBuf;

use heeded_receipts::{Failure, visible};
use jiff::{Span, Timestamp};
use serde_json::json;

use super::{Host, Printed, is_named_as_lines, open_input};
use crate::{Budget, Saved, Wanted};

#[derive(clap::Args)]
pub struct Save {
    /// UTF-8 text of at most 1 GiB, or `-` for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct Prune {
    /// Delete these, by their digests or at least the first eight digits
    #[arg(value_name = "SHA256", conflicts_with_all = ["all", "older_than"])]
    digests: Vec<String>,
    /// Delete those that were last saved longer ago than this
    #[arg(long, value_name = "AGE", default_value = "30d")]
    older_than: Span,
    /// Delete every one
    #[arg(long, conflicts_with = "older_than")]
    all: bool,
    /// Only show what would be deleted
    #[arg(long)]
    dry_run: bool,
}

impl Save {
    pub(super) fn run(&self, host: &Host) -> Result<Printed, Failure> {
        let source = open_input(&self.file)?;
        let Saved { path, sha256, bytes, .. } = host.shelf()?.save(source, Timestamp::now())?;
        let wanted = if is_named_as_lines(&self.file) {
            Wanted::default().as_lines()
        } else {
            Wanted::default()
        };
        let command = host.read_command(&path).at(sha256, &wanted, None, 0, Budget::default());
        let path = path.to_string_lossy();
        Ok(if host.json {
            Printed::json(
                &json!({ "ok": true, "path": path, "sha256": sha256, "bytes": bytes, "read_command": command }),
                0,
            )
        } else {
            Printed::lines([
                format!("Saved {bytes} bytes\n  path    {}\n  sha256  {sha256}\n", visible(&path)),
                format!("Read it with:\n  {}", visible(&command)),
                "Add --list for an outline, or --select POINTER for one value.".into(),
            ])
        })
    }
}

pub(super) fn list(host: &Host) -> Result<Printed, Failure> {
    let captures = host.shelf()?.list()?;
    Ok(match host.json {
        true => Printed::json(&json!({ "ok": true, "captures": captures }), 0),
        false if captures.is_empty() => Printed::lines(["No capture is saved.".into()]),
        false => Printed::lines(table(&captures)),
    })
}

impl Prune {
    pub(super) fn run(&self, host: &Host) -> Result<Printed, Failure> {
        let (shelf, now) = (host.shelf()?, Timestamp::now());
        let mut doomed = shelf.list()?;
        let names = |digest: &String, it: &Saved| {
            digest.len() >= 8 && it.sha256.to_string().starts_with(&digest.to_lowercase())
        };
        if let Some(unknown) = self
            .digests
            .iter()
            .find(|digest| doomed.iter().filter(|it| names(digest, it)).count() != 1)
        {
            let message = format!("{unknown} does not name exactly one saved capture");
            return Err(Failure::new(
                "not_found",
                message,
                "`list` shows the digests; nothing was deleted",
            ));
        }
        let cutoff = ago(now, self.older_than)?;
        doomed.retain(|it| match self.digests.as_slice() {
            [] => self.all || it.saved_at <= cutoff,
            digests => digests.iter().any(|digest| names(digest, it)),
        });
        if !self.dry_run {
            doomed.iter().try_for_each(|saved| shelf.remove(saved))?;
            // A save that is still running wrote more recently than that.
            shelf.remove_drafts(ago(now, Span::new().hours(1))?)?;
        }

        let verb = if self.dry_run { "Would delete" } else { "Deleted" };
        Ok(match host.json {
            true => {
                Printed::json(&json!({ "ok": true, "dry_run": self.dry_run, "pruned": doomed }), 0)
            }
            false if doomed.is_empty() => {
                Printed::lines(["No capture is that old. --all deletes every one.".into()])
            }
            false => Printed::lines([format!("{verb}:")].into_iter().chain(table(&doomed))),
        })
    }
}

fn ago(now: Timestamp, age: Span) -> Result<Timestamp, Failure> {
    let out_of_range =
        || Failure::new("usage", "--older-than is out of range", "give an age such as 7d or 12h");
    heeded_receipts::time::ago(now, age).ok_or_else(out_of_range)
}

fn table(captures: &[Saved]) -> Vec<String> {
    let row = |saved: &Saved| {
        let (at, path) = (saved.saved_at.strftime("%Y-%m-%d %H:%M"), saved.path.to_string_lossy());
        format!("{at}  {:>10}  {}", saved.bytes, visible(&path))
    };
    let header = format!("{:<16}  {:>10}  PATH (named by SHA-256)", "SAVED (UTC)", "BYTES");
    [header].into_iter().chain(captures.iter().map(row)).collect()
}
