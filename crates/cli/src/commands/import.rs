//! `heeded import`

use std::path::PathBuf;

use heeded::{FileReport, ImportReport};
use heeded_hosts::Installer;

use crate::global::Global;
use crate::progress::Bar;
use crate::screen::{Done, Screen};
use crate::show::{self, FAINT, NOTICE, Paint, STRONG, safe};

/// The rest are counted, and `--json` has them all.
const SKIPS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// AGENTS.md, CLAUDE.md, Cursor .mdc, Hermes MEMORY.md, an MCP memory or Mem0 export, JSON
    /// Lines of {"id"?, "text"}, a folder of rule files, or `-` for standard input [default: every
    /// rule file that a coding agent loads in this repository]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// They are a log or a conversation, so find each entry by its neighbours' words too
    #[arg(long, conflicts_with = "retire", requires = "files")]
    ordered: bool,
    /// Retire the lessons of these files instead, as after deleting or renaming one
    #[arg(long, requires = "files")]
    retire: bool,
}

pub(crate) fn run(args: Args, global: &Global, screen: &mut Screen) -> Done {
    if args.files.is_empty() {
        return all_rule_files(global, screen);
    }
    let report = if args.retire {
        global.owner()?.retire(&args.files)?
    } else {
        let mut bar = Bar::new();
        let (service, progress) = (global.owner()?, move |it| bar.update(it));
        if args.ordered {
            service.import_ordered(&args.files, progress)
        } else {
            service.import(&args.files, progress)
        }?
    };
    screen.show(&report, |report| plain(report, global))
}

fn all_rule_files(global: &Global, screen: &mut Screen) -> Done {
    let owner = global.owner()?;
    let mut bar = Bar::new();
    let report = owner.import_rule_files(move |progress| bar.update(progress))?;
    screen.show(&report, |report| {
        let mut lines = plain(report, global);
        if report.files.is_empty() {
            lines.push("No AGENTS.md, CLAUDE.md or other rule file was found. One that is added will be followed.".into());
        }
        let memory = Installer::claudes_memory(&owner);
        lines.extend(memory.map(|folder| super::offers::memory_offer(&folder, &global.command_prefix())));
        lines
    })
}

fn plain(report: &ImportReport, global: &Global) -> Vec<String> {
    let mut lines = Vec::new();
    for file in &report.files {
        let totals =
            totals([file.added, file.unchanged, file.updated, file.retired, file.skips.len()]);
        let layout = Paint(FAINT, format!("({})", file.layout));
        lines.push(format!("{} {layout}: {totals}", Paint(STRONG, safe(&file.file))));
        lines.extend(file.notes.iter().map(|note| format!("  {}", Paint(FAINT, safe(note)))));
        lines.extend(skips(file, false));
    }
    if report.files.len() > 1 {
        let ImportReport { added, unchanged, updated, retired, skipped, .. } = *report;
        let totals = totals([added, unchanged, updated, retired, skipped]);
        lines.push(format!(
            "\n{}: {totals}",
            Paint(STRONG, show::count(report.files.len(), "file"))
        ));
    }
    if report.added > 0 {
        lines
            .push(show::next_step(format!("{} recall \"your question\"", global.command_prefix())));
    }
    lines
}

/// The skips that lose advice, and then, unless only those are wanted, the others.
pub(super) fn skips(file: &FileReport, only_losses: bool) -> Vec<String> {
    let mut skips: Vec<_> =
        file.skips.iter().filter(|it| !only_losses || it.reason.loses_advice()).collect();
    skips.sort_by_key(|skip| !skip.reason.loses_advice());
    let line = |skip: &&heeded::Skip| {
        let style = if skip.reason.loses_advice() { NOTICE } else { FAINT };
        let said = format!("line {} skipped: {}", skip.line, safe(&skip.reason.to_string()));
        format!("  {}", Paint(style, said))
    };
    let mut lines: Vec<_> = skips.iter().take(SKIPS_SHOWN).map(line).collect();
    if skips.len() > SKIPS_SHOWN {
        lines.push(format!("  and {} more, which --json lists", skips.len() - SKIPS_SHOWN));
    }
    lines
}

fn totals(counts: [usize; 5]) -> String {
    let named = counts.into_iter().zip(["added", "unchanged", "updated", "retired", "skipped"]);
    let shown = named.filter(|&(count, name)| count > 0 || name == "added");
    Vec::from_iter(shown.map(|(count, name)| format!("{count} {name}"))).join(", ")
}
