//! `heeded sync`

use heeded::checkout::{ChangedRule, RULE_FILE, RuleChanges};
use heeded::{Error, Heeded, ImportReport, Sha256};
use heeded_receipts::Json;
use serde::Serialize;

use crate::global::Global;
use crate::input::agrees;
use crate::screen::{Done, Screen};
use crate::show::{self, BAD, FAINT, GOOD, NOTICE, Paint, safe};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Show what would change, and its digest
    #[arg(long)]
    dry_run: bool,
    /// Accept only the changes that have this digest, or its first 12 digits
    #[arg(long, conflicts_with = "dry_run")]
    digest: Option<String>,
}

#[derive(Serialize)]
struct Synced {
    #[serde(flatten)]
    changes: RuleChanges,
    digest: Sha256,
    dry_run: bool,
    lessons: ImportReport,
}

/// Where a checkout's accepted rules are kept: in the store or, with a server, on this machine.
pub(super) struct Acceptor<'a> {
    service: &'a Heeded,
    uses_a_server: bool,
}

impl<'a> Acceptor<'a> {
    pub(super) fn new(service: &'a Heeded, global: &Global) -> Self {
        Self { service, uses_a_server: global.url().is_some() }
    }

    pub(super) fn changes(&self) -> heeded::Result<RuleChanges> {
        match self.service.rule_file().filter(|_| self.uses_a_server) {
            Some(file) => file.changes_on_this_machine(),
            None => self.service.rule_changes(),
        }
    }

    pub(super) fn accept(&self, changes: &RuleChanges) -> heeded::Result<()> {
        match self.service.rule_file().filter(|_| self.uses_a_server) {
            Some(_) if changes.summary().is_none() => Ok(()),
            Some(file) => file.accept_on_this_machine(changes),
            None => self.service.accept(changes),
        }
    }
}

pub(crate) fn run(args: &Args, global: &Global, screen: &mut Screen) -> Done {
    let service = global.this_machine()?;
    let acceptor = Acceptor::new(&service, global);
    let changes = acceptor.changes()?;
    let digest = changes.digest();
    let is_meant = |shown: &String| shown.len() >= 12 && digest.to_string().starts_with(shown);
    if !args.digest.iter().all(is_meant) {
        let message = format!("{RULE_FILE} does not have the changes that were shown");
        return Err(
            Error::new("rules_changed", message, "look at them again, with --dry-run").into()
        );
    }
    let asks =
        global.can_ask() && !args.dry_run && args.digest.is_none() && changes.summary().is_some();
    if asks && !agrees(&format!("{}\n\nAccept these?", described(&changes).join("\n"))) {
        return screen.line("Nothing was accepted.");
    }
    let mut lessons = ImportReport::default();
    if !args.dry_run {
        acceptor.accept(&changes)?;
        if !acceptor.uses_a_server {
            lessons = service.import_followed()?;
        }
    }
    screen.show(&Synced { changes, digest, dry_run: args.dry_run, lessons }, |synced| {
        let shown = if asks { Vec::new() } else { described(&synced.changes) };
        [shown, outcome(synced, &global.command_prefix())].concat()
    })
}

fn outcome(Synced { changes, digest, dry_run, lessons }: &Synced, heeded: &str) -> Vec<String> {
    let mut lines = vec![match changes.summary() {
        None => format!("The rules of {RULE_FILE} are in force, and have not changed."),
        Some(_) if *dry_run => {
            show::next_step(format!("{heeded} sync --digest {:.12}", digest.to_string()))
        }
        Some(summary) => format!("\nAccepted from {RULE_FILE}: {summary}."),
    }];
    let ImportReport { added, updated, retired, .. } = lessons;
    if added + updated + retired > 0 {
        lines.push(format!("Lessons: {added} added, {updated} updated, {retired} retired."));
    }
    lines
}

/// Each rule that differs, with all that the owner needs to accept it.
pub(super) fn described(changes: &RuleChanges) -> Vec<String> {
    let kinds = [
        ("added", GOOD, &changes.added),
        ("changed", NOTICE, &changes.changed),
        ("lifted", BAD, &changes.lifted),
    ];
    let mut lines = Vec::new();
    for (kind, style, rules) in kinds {
        for ChangedRule { id, sentence, was, body, .. } in rules {
            lines.push(format!("{}  {}", Paint(style, format!("{kind:<7}")), show::id(id)));
            let because =
                body.get("because").and_then(Json::as_str).map(|words| format!("\"{words}\""));
            let was = was.iter().filter(|was| *was != sentence).map(|was| format!("Before: {was}"));
            lines.push(format!("         {}", safe(sentence)));
            lines.extend(
                because
                    .into_iter()
                    .chain(was)
                    .map(|line| format!("         {}", Paint(FAINT, safe(&line)))),
            );
        }
    }
    lines
}
