//! `heeded backup`, `restore`, `reconcile`, `key`, `verify` and `anchor`

use std::path::{Path, PathBuf};

use heeded::recovery::{Anchor, Reconciled, Recovery, StoreKey};
use heeded::{Error, Token};
use serde_json::json;

use crate::global::{Global, setting};
use crate::input;
use crate::screen::{Done, Screen};
use crate::show::{self, NOTICE, Paint, count, path, quoted, row, safe};

const HISTORY_LOST: &str = "Some of what happened after this backup is not known, so every token is revoked and every write tool held. Set again any later lock, and delete any later backup or export: `forget` may not know of them.";

#[derive(clap::Args)]
pub(crate) struct Restore {
    /// A file that `heeded backup` wrote
    file: PathBuf,
    /// The backup's key, if this home does not have it
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
pub(crate) enum Key {
    /// Print the store's key, or write it to a new private file
    Export { file: Option<PathBuf> },
    /// Encrypt the store under a new key: HEEDED_NEW_KEY, else a random one
    Rotate,
}

pub(crate) fn backup(file: &Path, global: &Global, screen: &mut Screen) -> Done {
    let backup = global.owner()?.back_up(file)?;
    let needs = [
        format!("The key {}. `{} key export FILE` writes it: keep it apart from the backup.", backup.key_fingerprint, global.command_prefix()),
        "What is not in the store: configuration files, servers' and verifiers' programs, capture files and hosts' tokens.".into(),
    ];
    let result = json!({ "path": backup.path, "records": backup.records, "key_fingerprint": backup.key_fingerprint, "also_needed": needs });
    screen.show(&result, |_| {
        let done = format!(
            "Backed up {} of all projects to {}, encrypted and checked.",
            count(backup.records as usize, "record"),
            path(file)
        );
        [done, show::heading("Recovery also needs")]
            .into_iter()
            .chain(needs.iter().map(|it| format!("  {it}")))
            .collect()
    })
}

pub(crate) fn restore(args: &Restore, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let key = args.key_file.as_deref().map(StoreKey::read).transpose().map_err(Error::from)?;
    let restored = service.restore(&args.file, key)?;
    let waiting = service.unreconciled()?;
    let result = json!({ "carried": restored.carried, "history_lost": restored.history_lost, "replaced": restored.replaced.as_deref().map(Path::to_string_lossy), "unreconciled": waiting });
    screen.show(&result, |_| {
        let mut lines = vec![format!("Restored {}.", path(&args.file))];
        lines.push(format!("Carried forward {} of authority, evidence and erasure.", count(restored.carried, "later record")));
lines.extend(restored.history_lost.then(|| Paint(NOTICE, HISTORY_LOST).to_string()));
lines.extend(restored.replaced.iter().map(|it| format!("The store that it replaced is kept as {}.", path(it))));
        lines.push("Recall works. In each project, the guard, runs and evaluations are blocked until you reconcile it.".into());
        lines.push(show::next_step(format!("{} reconcile", global.command_prefix())));
        lines.extend(others(&waiting, service.project().name(), global));
        lines
    })
}

pub(crate) fn reconcile(global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let (reconciled, waiting) = (service.reconcile()?, service.unreconciled()?);
    screen.show(&reconciled, |it| {
        let mut lines = if it.reconciled {
            decisions(it, &global.command_prefix())
        } else {
            vec!["This project has no restore to reconcile.".into()]
        };
        lines.extend(others(&waiting, service.project().name(), global));
        lines
    })
}

/// What is out of force, and how to decide on each.
fn decisions(it: &Reconciled, heeded: &str) -> Vec<String> {
    let names = |ids: &[Token]| Vec::from_iter(ids.iter().map(Token::as_str)).join(", ");
    let agents = if it.history_lost {
        ("revoked", "agent add NAME")
    } else {
        ("without grants", "agent grant NAME --all-tools")
    };
    let waiting = [
        ("agents", names(&it.agents), agents.0, agents.1),
        (
            "policy",
            names(&it.quarantined),
            "quarantined, so covered writes are denied; action rules go on as they were",
            "rule mandate ID   # or suspend, or revoke",
        ),
        ("tools", safe(&it.held.join(", ")).into_owned(), "held", "holds"),
    ];
    let mut lines = vec![format!(
        "Reconciled. Disabled {} and {}, and reactivated nothing.",
        count(it.approvals, "approval"),
        count(it.consents, "consent")
    )];
    for (label, names, state, command) in
        waiting.into_iter().filter(|(_, names, ..)| !names.is_empty())
    {
        lines.extend([
            row(label, format_args!("{names}: {state}")),
            row("", format_args!("{heeded} {command}")),
        ]);
    }
    lines
}

fn others(waiting: &[String], this: &str, global: &Global) -> Vec<String> {
    let command =
        |name: &String| format!("  {} --project {} reconcile", global.home_prefix(), quoted(name));
    let commands = Vec::from_iter(waiting.iter().filter(|it| *it != this).map(command));
    (!commands.is_empty())
        .then(|| show::heading("Other projects with agents that wait"))
        .into_iter()
        .chain(commands)
        .collect()
}

pub(crate) fn key(command: Key, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    match command {
        Key::Export { file: None } => {
            let key = service.key()?;
            screen.show(&json!({ "fingerprint": key.fingerprint(), "key": *key.hex() }), |_| {
                vec![key.hex().to_string()]
            })
        }
        Key::Export { file: Some(file) } => {
            let key = service.key()?;
            key.save_as(&file).map_err(Error::from)?;
            screen.show(&json!({ "fingerprint": key.fingerprint(), "path": file.to_string_lossy() }), |_| {
                vec![format!("Wrote the key {} to {}. Whoever has it can read the store and its backups.", key.fingerprint(), path(&file))]
            })
        }
        Key::Rotate => {
            let new = setting("HEEDED_NEW_KEY")
                .map(|it| StoreKey::parse(it.as_encoded_bytes(), "HEEDED_NEW_KEY"));
            screen.show(&service.rotate_key(new.transpose().map_err(Error::from)?)?, |it| {
                let earlier = match &it.retired {
                    Some(file) => format!(
                        "Earlier backups stay under the old key, which is kept as {}.",
                        path(file)
                    ),
                    None => {
                        "Put it in HEEDED_KEY now. Earlier backups stay under the old key.".into()
                    }
                };
                let next = format!(
                    "{} backup FILE, and keep the new key with `key export`",
                    global.command_prefix()
                );
                vec![
                    format!("The store is now under the key {}.", it.fingerprint),
                    earlier,
                    show::next_step(next),
                ]
            })
        }
    }
}

pub(crate) fn anchor(global: &Global, screen: &mut Screen) -> Done {
    let anchor = global.owner()?.anchor()?;
    screen.show(&anchor, |it| vec![json!(it).to_string()])
}

pub(crate) fn verify(anchor: Option<&Path>, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let records = match anchor {
        Some(file) => service.verify_against(&read_anchor(file)?)?,
        None => service.verify()?,
    };
    let recovery = service.recovery()?;
    let notice = match recovery {
        Recovery::Clear => None,
        Recovery::Pending => Some("A restore did not finish: restore again."),
        Recovery::HistoryLost => Some(
            "It has lost part of its history, so everything is blocked until `heeded reconcile`.",
        ),
        _ => Some("It was restored, and this project waits for `heeded reconcile`."),
    };
    screen.show(&json!({ "records": records, "anchored": anchor.is_some(), "reconciled": notice.is_none() }), |_| {
        if records == 0 {
            return vec![format!("Nothing is stored in {}.", path(service.home_folder()))];
        }
        let anchored =
            if anchor.is_some() { ", and nothing was rolled back since the anchor" } else { "" };
        let intact = format!("The store is intact{anchored}. Its chains have {}.", count(records as usize, "record"));
[intact].into_iter().chain(notice.map(|it| Paint(NOTICE, it).to_string())).collect()
    })
}

fn read_anchor(file: &Path) -> heeded::Result<Anchor> {
    let anchor = input::file(file, 8 << 20)?.and_then(|text| serde_json::from_str(&text).ok());
    let anchor = anchor.filter(|it: &Anchor| !it.is_empty());
    let message = format!("{} holds no anchor", file.display());
    anchor.ok_or_else(|| {
        Error::new("anchor_invalid", message, "give the line that `heeded anchor` printed")
    })
}
