//! `heeded install`, `uninstall`, `doctor` and `hook`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use heeded::{Error, Heeded, Token};
use heeded_hosts::{Finding, FoundHost, Health, Host, Installed, Installer, Options, Remote};
use serde::Serialize;
use serde_json::json;

use super::offers::Offers;
use super::sync::Acceptor;
use crate::global::Global;
use crate::input::agrees;
use crate::screen::{Done, Screen, Stop};
use crate::show::{self, BAD, FAINT, GOOD, Paint, STRONG, safe};

#[derive(clap::Args)]
pub(crate) struct Install {
    /// claude-code, codex, gemini, copilot, opencode, cursor or hermes. Any other name gets an MCP entry [default: offer those that you have]
    #[arg(value_parser = host)]
    host: Option<Token>,
    /// Show the change, and make none
    #[arg(long)]
    dry_run: bool,
    /// Write entries that your team can commit, with no path or token in them
    #[arg(long, conflicts_with = "for_team")]
    shared: bool,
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
    #[arg(long, requires = "host", conflicts_with_all = ["import", "bypass", "dry_run"])]
    for_team: bool,
}

#[derive(clap::Args)]
pub(crate) struct Target {
    /// The name that it was installed with
    #[arg(value_parser = host)]
    host: Token,
    /// Show the change, and make none
    #[arg(long)]
    dry_run: bool,
    /// Also take out the entries that your team shares
    #[arg(long)]
    shared: bool,
}

#[derive(clap::Args)]
pub(crate) struct Hook {
    /// Use the token that `heeded install` made on this machine. Without one, do nothing
    #[arg(long)]
    shared: bool,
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
    let owner = global.this_machine()?;
    let Some(host) = args.host.clone() else { return offer_hosts(&args, &owner, global, screen) };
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
                "give one of the names in `heeded install --help`",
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
    let mut installed = install_in(&host, &args, &installer, global)?;
    installed.notes.extend(offers(&args, &owner, global)?);
    screen.show(&installed, |it| plain(it, "Installed in", "Would install in"))
}

fn install_in(
    host: &Token,
    args: &Install,
    installer: &Installer<'_>,
    global: &Global,
) -> heeded::Result<Installed> {
    if check_server(global)? && (args.import || !args.tools.is_empty()) {
        global.owner()?;
    }
    let options =
        Options { dry_run: args.dry_run, tools: args.tools.clone(), bypass: args.bypass.clone() };
    if args.shared {
        installer.install_shared(host, &options)
    } else {
        installer.install(host, &options)
    }
}

fn offers(args: &Install, owner: &Heeded, global: &Global) -> heeded::Result<Vec<String>> {
    let (offers, has_a_store) =
        (Offers { owner, global, dry_run: args.dry_run }, global.url().is_none());
    let mut notes = if has_a_store { offers.lessons(args.import)? } else { Vec::new() };
    notes.extend(offers.drafts()?);
    notes.extend(offers.rules()?);
    if has_a_store {
        notes.extend(offers.lock()?);
    }
    Ok(notes)
}

/// Lists the hosts that are in use here, and installs in those that the user agrees to.
fn offer_hosts(args: &Install, owner: &Heeded, global: &Global, screen: &mut Screen) -> Done {
    let installer = installer(owner, global)?;
    let mut installed = Vec::new();
    for found in installer.found_hosts().iter().filter(|found| !found.installed) {
        if global.can_ask()
            && agrees(&format!(
                "Set Heeded up in {} (found {})?",
                found.host,
                found.signs.join(", ")
            ))
        {
            installed.push(install_in(
                &found.host.as_str().parse().map_err(Error::from)?,
                args,
                &installer,
                global,
            )?);
        }
    }
    if let Some(last) = installed.last_mut() {
        last.notes.extend(offers(args, owner, global)?);
    }
    let found = installer.found_hosts();
    screen.show(&json!({ "hosts": found }), |_| {
        if !installed.is_empty() {
            return installed
                .iter()
                .flat_map(|host| plain(host, "\nInstalled in", "\nWould install in"))
                .collect();
        }
        if found.is_empty() {
            let names = Host::ALL.map(Host::as_str).join(", ");
            return vec![
                "No coding agent was found here.".into(),
                show::next_step(format!("`heeded install NAME`, with one of {names}")),
            ];
        }
        let line = |found: &FoundHost| {
            let what = if found.installed {
                format!("{} is set up", found.host)
            } else {
                format!("heeded install {}", found.host)
            };
            format!("  {what:<28}{}", Paint(FAINT, format!("found {}", found.signs.join(", "))))
        };
        ["These coding agents are in use here. Nothing was changed.".to_owned()]
            .into_iter()
            .chain(found.iter().map(line))
            .collect()
    })
}

/// The options of a shared entry, which names only its host. `None` if that was not installed here.
pub(crate) fn as_installed(host: &str, global: &Global) -> Option<Global> {
    let service = global.without_store().ok()?;
    let folder = PathBuf::new();
    let installer = Installer {
        owner: &service,
        binary: folder.clone(),
        hermes_home: folder.clone(),
        folder,
        remote: None,
    };
    let (token_file, url) = installer.credentials_of(Host::from_name(host)?)?;
    Some(global.with_credentials(token_file, url))
}

/// The options of a shared hook. The agent may have moved into a nested repository or out of its
/// checkout, and a teammate may have installed only the host that stands in for this one.
fn for_shared_hook(host: Host, global: &Global) -> Option<Global> {
    let here = std::env::current_dir().unwrap_or_default();
    let started_in = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
    let checkouts = here.ancestors().chain(started_in.as_deref());
    let other_projects = checkouts
        .filter(|root| host.has_shared_hooks_in(root))
        .filter_map(|root| global.with_project_of(root).ok());
    std::iter::once(global.clone()).chain(other_projects).find_map(|global| {
        as_installed(host.as_str(), &global)
            .or_else(|| as_installed(host.stand_in()?.as_str(), &global))
    })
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
    let owner = global.this_machine()?;
    let was_installed = Host::from_name(args.host.as_str()).is_none()
        || as_installed(args.host.as_str(), global).is_some();
    let uninstall = if args.shared { Installer::uninstall_shared } else { Installer::uninstall };
    let removed = uninstall(&installer(&owner, global)?, &args.host, args.dry_run)?;
    screen.show(&removed, |it| match was_installed || !it.changes.is_empty() {
        true => plain(it, "Removed from", "Would remove from"),
        false => vec![format!("Heeded is not set up in {} here, so nothing was changed.", it.host)],
    })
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
    let by_hand = it.mcp.as_ref().filter(|_| Host::from_name(it.host.as_str()).is_none());
    let title = match by_hand {
        Some(_) => format!(
            "There is no installer for {}, only for {}.",
            it.host,
            Host::ALL.map(Host::as_str).join(", ")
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
    match by_hand {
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
        let is_worth_showing = |it: &&Finding| {
            it.kind != "host" || it.health != Health::Absent || !it.advice.is_empty()
        };
        let shown = Vec::from_iter(examined.findings.iter().filter(is_worth_showing));
        let has_no_host = !uses_a_server && healthy && shown.iter().all(|it| it.kind != "host");
        let next = has_no_host
            .then(|| show::next_step("`heeded install`, to set Heeded up in your coding agent"));
        server.into_iter().chain(shown.into_iter().flat_map(finding)).chain(next).collect()
    })?;
    if healthy { Ok(()) } else { screen.flush().and(Err(Stop::Reported(1))) }
}

fn finding(it: &Finding) -> Vec<String> {
    let style = match it.health {
        Health::Ok => GOOD,
        Health::Absent => FAINT,
        Health::Problem => BAD,
    };
    let title =
        format!("{}  {}", Paint(style, format!("{:<7}", it.health)), Paint(STRONG, safe(&it.name)));
    let said = it.found.iter().cloned().chain(it.advice.iter().map(|it| format!("To do: {it}")));
    [title].into_iter().chain(said.map(|line| format!("         {}", safe(&line)))).collect()
}

/// It exits with 0 whatever happens: to a host, 2 would reject the user's prompt.
pub(crate) fn hook(args: &Hook, global: &Global, screen: &mut Screen) -> Done {
    let host = Host::from_name(&args.host).unwrap_or(Host::ClaudeCode);
    let installed = args.shared.then(|| for_shared_hook(host, global));
    let global = match &installed {
        // The host may still be writing the event.
        Some(None) => {
            return io::copy(&mut io::stdin(), &mut io::sink()).map(drop).map_err(Stop::Output);
        }
        Some(Some(installed)) => installed,
        None => global,
    };
    let agent_in = |folder: &Path, patience| global.agent_in(folder, patience);
    let answer = host.answer(io::stdin().lock(), io::stdout(), agent_in).map_err(Stop::Output)?;
    if let Some(cause) = answer.trouble {
        // The answer matters more than the log.
        let _ = writeln!(io::stderr(), "heeded: {}", safe(&cause));
    }
    answer.output.map_or(Ok(()), |line| screen.line(line))
}
