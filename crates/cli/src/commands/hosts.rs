//! `heeded install`, `uninstall`, `doctor` and `hook`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use heeded::{Error, Heeded, Token};
use heeded_hosts::{Finding, Health, Host, Installed, Installer, Options, Remote};
use serde::Serialize;
use serde_json::json;

use super::offers::Offers;
use super::sync::Acceptor;
use crate::global::Global;
use crate::screen::{Done, Screen, Stop};
use crate::show::{self, BAD, FAINT, GOOD, Paint, STRONG, safe};

#[derive(clap::Args)]
pub(crate) struct Install {
    #[command(flatten)]
    target: Target,
    /// Import the project's rule files without asking
    #[arg(long)]
    import: bool,
    /// Another tool in Hermes to put behind the guard (repeatable)
    #[arg(long = "tool", value_name = "TOOL")]
    tools: Vec<String>,
    /// A tool in Hermes that only reads, and needs no guard (repeatable)
    #[arg(long, value_name = "TOOL")]
    bypass: Vec<String>,
    /// Only register the host's own tools, for agents that use `heeded serve`
    #[arg(long, conflicts_with_all = ["import", "bypass", "dry_run"])]
    for_team: bool,
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// claude-code, codex or hermes; or a name for another host, which gets only an MCP entry
    #[arg(value_parser = host)]
    host: Token,
    /// Show the change, and make none
    #[arg(long)]
    dry_run: bool,
}

#[derive(clap::Args)]
pub(crate) struct Hook {
    #[arg(value_parser = Host::ALL.map(Host::as_str))]
    host: String,
}

fn host(name: &str) -> heeded::Result<Token> {
    let name = name.to_lowercase();
    Ok(Host::from_typed_name(&name).map_or(name.as_str(), |host| host.as_str()).parse()?)
}

pub(super) fn installer<'a>(owner: &'a Heeded, global: &Global) -> heeded::Result<Installer<'a>> {
    let binary = std::env::current_exe()
        .map_err(|it| Error::new("binary_unknown", it.to_string(), "run heeded by its path"))?;
    let folder = owner
        .project()
        .root()
        .map_or_else(crate::global::working_folder, |it| Ok(it.to_owned()))?;
    let hermes_home = Installer::default_hermes_home();
    Ok(Installer {
        owner,
        binary,
        folder,
        hermes_home: std::path::absolute(&hermes_home).unwrap_or(hermes_home),
        remote: global
            .client()?
            .map(|it| Remote { url: it.url().into(), token: global.token().unwrap_or_default() }),
    })
}

pub(crate) fn install(args: Install, global: &Global, screen: &mut Screen) -> Done {
    let (owner, Target { host, dry_run }) = (global.this_machine()?, args.target);
    let takes_tool_options = Host::from_name(host.as_str()).is_some_and(Host::takes_tool_options);
    let has_tool_options = !args.tools.is_empty() || !args.bypass.is_empty();
    if has_tool_options && !takes_tool_options {
        return Err(
            Error::new("usage", "--tool and --bypass are for Hermes", "leave them out").into()
        );
    }
    let installer = installer(&owner, global)?;
    if args.for_team {
        let unknown = || {
            Error::new(
                "usage",
                format!("the tools of {host} are not known"),
                "give claude-code, codex or hermes",
            )
        };
        global.owner()?;
        installer
            .register_for_team(Host::from_name(host.as_str()).ok_or_else(unknown)?, &args.tools)?;
        let next = format!(
            "`heeded agent add NAME` for each machine, which runs `heeded install {host}` with HEEDED_URL and HEEDED_TOKEN"
        );
        return screen.show(&json!({ "host": host }), |_| {
            vec![format!("Registered the tools of {host}."), show::next_step(next)]
        });
    }
    let is_remote = check_server(global)?;
    if is_remote && (args.import || !args.tools.is_empty()) {
        global.owner()?;
    }
    let mut installed =
        installer.install(&host, &Options { dry_run, tools: args.tools, bypass: args.bypass })?;
    let offers = Offers { owner: &owner, global, dry_run };
    if !is_remote {
        installed.notes.extend(offers.lessons(args.import)?);
    }
    installed.notes.extend(offers.drafts()?);
    installed.notes.extend(offers.rules()?);
    if !is_remote {
        installed.notes.extend(offers.lock()?);
    }
    screen.show(&installed, |it| plain(it, "Installed in", "Would install in"))
}

pub(crate) fn relocate(old_path: &str, global: &Global, screen: &mut Screen) -> Done {
    let owner = global.owner()?;
    let old_path = if old_path == "/" { old_path } else { old_path.trim_end_matches('/') };
    let hosts = installer(&owner, global)?.relocate_from(old_path)?;
    screen.show(&json!({ "from": old_path, "hosts": hosts }), |_| {
        let mut lines = vec![format!(
            "This folder now has the lessons, rules and sessions of {}.",
            safe(old_path)
        )];
        lines.extend(hosts.iter().flat_map(|host| plain(host, "\nInstalled again in", "")));
        lines
    })
}

pub(crate) fn uninstall(args: &Target, global: &Global, screen: &mut Screen) -> Done {
    let removed =
        installer(&global.this_machine()?, global)?.uninstall(&args.host, args.dry_run)?;
    screen.show(&removed, |it| plain(it, "Removed from", "Would remove from"))
}

/// Whether a server is named. If it is, it must answer and accept the token.
fn check_server(global: &Global) -> heeded::Result<bool> {
    let is_named = global.url().is_some();
    if is_named {
        global.agent()?.capabilities()?;
    }
    Ok(is_named)
}

/// A path from the working folder, if it is inside.
fn shown(file: &std::path::Path) -> PathBuf {
    std::env::current_dir()
        .ok()
        .and_then(|here| file.strip_prefix(here).ok())
        .unwrap_or(file)
        .to_owned()
}

fn plain(it: &Installed, done: &str, would: &str) -> Vec<String> {
    let title = match &it.mcp {
        Some(_) => format!(
            "There is no installer for {}, only for claude-code, codex and hermes.",
            it.host
        ),
        None => format!("{} {}", if it.dry_run { would } else { done }, it.host),
    };
    let mut lines = vec![Paint(STRONG, title).to_string()];
    for change in &it.changes {
        lines.push(format!(
            "  {:<6}  {}",
            change.action,
            safe(&shown(&change.file).to_string_lossy())
        ));
        let differing =
            change.diff.lines().filter(|line| it.dry_run && line.starts_with(['+', '-']));
        lines.extend(differing.map(|line| {
            format!("    {}", Paint(if line.starts_with('+') { GOOD } else { BAD }, safe(line)))
        }));
    }
    match &it.mcp {
        Some(entry) => {
            lines.push(format!("To use it there, add this to its MCP settings:\n\n{entry:#}"))
        }
        None if it.changes.is_empty() => lines.push("  No file needed a change.".into()),
        None => {}
    }
    lines.extend(
        it.notes
            .iter()
            .enumerate()
            .map(|(at, note)| format!("{}{note}", if at == 0 { "\n" } else { "" })),
    );
    lines
}

pub(crate) fn doctor(global: &Global, screen: &mut Screen) -> Done {
    #[derive(Serialize)]
    struct Examined {
        healthy: bool,
        findings: Vec<Finding>,
    }
    let service = global.this_machine()?;
    let uses_a_server = check_server(global)?;
    let findings = match uses_a_server {
        true => Vec::from_iter(Finding::of_rule_file(Acceptor::new(&service, global).changes())),
        false => installer(&service, global)?.examine()?,
    };
    let healthy = findings.iter().all(|it| it.health != Health::Problem);
    screen.show(&Examined { healthy, findings }, |examined| {
        let server =
            uses_a_server.then(|| "The server answers, and accepts this token.".to_owned());
        server.into_iter().chain(examined.findings.iter().flat_map(finding)).collect()
    })?;
    if healthy { Ok(()) } else { screen.flush().and(Err(Stop::Reported(1))) }
}

fn finding(it: &Finding) -> Vec<String> {
    let style = match it.health {
        Health::Ok => GOOD,
        Health::Absent => FAINT,
        Health::Problem => BAD,
    };
    let rules = it.rules.map(|it| format!("  ({it})")).unwrap_or_default();
    let title = format!(
        "{}  {}{rules}",
        Paint(style, format!("{:<7}", it.health)),
        Paint(STRONG, safe(&it.name))
    );
    let said = it.found.iter().cloned().chain(it.advice.iter().map(|it| format!("To do: {it}")));
    [title].into_iter().chain(said.map(|line| format!("         {}", safe(&line)))).collect()
}

/// It exits with 0 whatever happens: to a host, 2 would reject the user's prompt.
pub(crate) fn hook(args: &Hook, global: &Global, screen: &mut Screen) -> Done {
    let host = Host::from_name(&args.host).unwrap_or(Host::ClaudeCode);
    let agent_in = |folder: &Path, patience| global.agent_in(folder, patience);
    let answer = host.answer(io::stdin().lock(), io::stdout(), agent_in).map_err(Stop::Output)?;
    if let Some(cause) = answer.trouble {
        // The answer matters more than the log.
        let _ = writeln!(io::stderr(), "heeded: {}", safe(&cause));
    }
    answer.output.map_or(Ok(()), |line| screen.line(line))
}
