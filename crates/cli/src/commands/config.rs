//! `heeded config`

use std::path::PathBuf;

use heeded::{ConfigPreview, ConfigReport, Sha256, Token};

use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, Paint, STRONG, quoted, row, safe};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Show the configuration in force
    Show,
    /// Check a configuration and show what it would do, changing nothing
    Preview(Choice),
    /// Put a configuration in force, and read it back
    Apply {
        #[command(flatten)]
        choice: Choice,
        /// Refuse unless it still has this digest, from `preview`
        #[arg(long, value_name = "DIGEST")]
        expect: Option<Sha256>,
    },
    /// Switch recall on again, for the agents that had it
    Enable,
    /// Switch recall off, until it is enabled or a configuration is applied
    Disable {
        /// Only for this agent (repeatable)
        #[arg(long = "agent", value_name = "NAME")]
        agents: Vec<Token>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Choice {
    /// Heeded's TOML, or a LoopX JSON file [default: the built-in configuration]
    file: Option<PathBuf>,
    /// Enable recall only for this agent (repeatable) [default: every agent]
    #[arg(long = "agent", value_name = "NAME")]
    agents: Vec<Token>,
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let (title, report) = match command {
        Command::Show => ("Configuration", service.config()?),
        Command::Preview(choice) => {
            let preview = service.preview_config(choice.file.as_deref(), &choice.agents)?;
            return screen.show(&preview, |preview| previewed(preview, &choice, global));
        }
        Command::Apply { choice: Choice { file, agents }, expect } => {
            ("Applied", service.apply_config(file.as_deref(), &agents, expect)?)
        }
        Command::Enable => ("Switched on, and read back", service.enable_recall()?),
        Command::Disable { agents } => {
            ("Switched off, and read back", service.disable_recall(&agents)?)
        }
    };
    screen.show(&report, |report| plain(title, report))
}

fn previewed(preview: &ConfigPreview, choice: &Choice, global: &Global) -> Vec<String> {
    let mut lines = plain("Preview", &preview.proposed);
    match preview.proposed.summary.as_ref().filter(|_| preview.changes) {
        Some(summary) => {
            let file =
                choice.file.iter().map(|file| format!(" {}", quoted(&file.to_string_lossy())));
            let words: String =
                file.chain(choice.agents.iter().map(|it| format!(" --agent {it}"))).collect();
            let (heeded, digest) = (global.command_prefix(), summary.digest);
            lines.push(show::next_step(format!("{heeded} config apply{words} --expect {digest}")));
        }
        None => lines.push("\nThis is already in force.".into()),
    }
    lines
}

fn plain(title: &str, report: &ConfigReport) -> Vec<String> {
    let names = |agents: &[Token]| Vec::from_iter(agents.iter().map(Token::as_str)).join(", ");
    let file = report.file.as_ref().map_or("built in".into(), |file| file.to_string_lossy());
    let mut lines = vec![Paint(STRONG, title).to_string(), row("state", report.state)];
    lines.extend(report.cause.iter().map(|cause| row("cause", safe(cause))));
    lines.push(row("file", safe(&file)));
    lines.push(row("agents", report.agents.as_deref().map_or("all".into(), names)));
    if !report.disabled_agents.is_empty() {
        lines.push(row("off for", names(&report.disabled_agents)));
    }
    let Some(summary) = &report.summary else { return lines };
    lines.push(row("digest", summary.digest));
    for surface in &summary.surfaces {
        let corpora =
            surface.corpora.iter().map(|it| format!("{} ({})", it.corpus_id, it.provider));
        let (corpora, most) =
            (Vec::from_iter(corpora).join(", then "), show::count(surface.limit, "lesson"));
        let when = if report.file.is_none() { " with --limit" } else { "" };
        lines.push(row(
            "surface",
            format!("{}: {corpora}; at most {most}{when}", surface.surface_id),
        ));
    }
    lines.extend(
        summary.providers.iter().map(|(id, what)| row("provider", format!("{id}: {}", safe(what)))),
    );
    lines
}
