//! Which of Hermes's tools the guard plugin really reaches. A rule on any other would be shown as
//! active, and would stop nothing.

use std::collections::BTreeSet;

use heeded::Error;
use heeded::agent::Coverage;
use heeded::guard::{AnyRule, Call, RuleSet};
use heeded::learned::{MeasureKind, State};

use super::plugins::bypassed;
use crate::{Host, Installer, Options};

/// Hermes runs these without a registered handler, so the guard plugin never sees them.
const UNSEEN: [&str; 6] =
    ["clarify", "delegate_task", "memory", "read_terminal", "session_search", "todo"];

/// Arguments with which each tool does all that it can, to find the action rules that are about it.
const SAMPLE: &str = r#"{"command":"cat a > b","path":"a"}"#;

/// Whether the guard plugin can own this tool. The proxy guards its own tools, under other names.
pub(super) fn can_guard(tool: &str) -> bool {
    !UNSEEN.contains(&tool) && !tool.starts_with("mcp__heeded__")
}

/// Refuses options that promise a guard where there is none, or that switch a rule off.
pub(super) fn check_options(installer: &Installer<'_>, options: &Options) -> heeded::Result<()> {
    require_guardable(&options.tools)?;
    if let Some(tool) = options.tools.iter().find(|tool| options.bypass.contains(tool)) {
        let message = format!("{tool} is given to both --tool and --bypass");
        return Err(Error::new("usage", message, "choose one"));
    }
    match with_rules(installer, bypassed(installer, options))?.first() {
        None => Ok(()),
        Some(tool) => Err(Error::new(
            "rule_would_not_hold",
            format!("a rule is in force on {tool}, and bypassing the guard would switch it off"),
            format!("guard it with --tool {tool}, or revoke the rule first; nothing was changed"),
        )),
    }
}

/// Hermes's tools that have a rule in force, and whose calls never reach the guard.
pub(super) fn unguarded_with_rules(installer: &Installer<'_>) -> heeded::Result<Vec<String>> {
    let mut unguarded = bypassed(installer, &Options::default());
    unguarded.extend(ruled_tools(installer)?.into_iter().filter(|tool| !can_guard(tool)));
    with_rules(installer, unguarded)
}

fn with_rules(installer: &Installer<'_>, tools: BTreeSet<String>) -> heeded::Result<Vec<String>> {
    let ruled = ruled_tools(installer)?;
    // A server's rules are known here only by what it last said of them.
    let is_covered = |name: &str| match &installer.remote {
        Some(remote) => {
            let notes = Coverage::new(
                installer.owner.home_folder(),
                installer.owner.project(),
                &remote.token,
            );
            notes.covers(Some(name)) == Some(true)
        }
        None => ruled.contains(name),
    };
    let has_rule = |tool: &String| {
        let call = Host::Hermes.describe(Call::new(tool, SAMPLE), ".".as_ref());
        call.aspects().any(is_covered)
    };
    Ok(tools.into_iter().filter(has_rule).collect())
}

fn ruled_tools(installer: &Installer<'_>) -> heeded::Result<BTreeSet<String>> {
    if installer.remote.is_some() {
        return Ok(BTreeSet::new());
    }
    let views = installer.owner.measures(MeasureKind::Rule)?.rules;
    let in_force = views
        .iter()
        .filter(|view| matches!(view.measure.state, State::Active | State::Quarantined));
    let rules =
        RuleSet::of_any(in_force.filter_map(|view| AnyRule::from_stored(&view.measure.body).ok()));
    Ok(rules.firmly_covered().map(String::from).collect())
}

pub(super) fn require_guardable(tools: &[String]) -> heeded::Result<()> {
    match tools.iter().find(|tool| !can_guard(tool)) {
        None => Ok(()),
        Some(tool) => Err(Error::new(
            "rule_would_not_hold",
            format!("Hermes runs {tool} where the guard plugin cannot stop it"),
            "leave it out, or switch that tool off in Hermes; nothing was changed",
        )),
    }
}
