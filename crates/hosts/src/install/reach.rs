//! Which of Hermes's tools the guard plugin really reaches. A rule on any other would be shown as
//! active, and would stop nothing.

use std::collections::BTreeSet;

use heeded::Error;
use heeded::agent::Coverage;
use heeded::guard::Rule;
use heeded::learned::{MeasureKind, State};
use serde_json::Value;

use super::{Installer, Options};
use crate::host::can_guard_in_hermes;

impl Installer<'_> {
    /// The tools that go around the guard, once these options are applied.
    pub(super) fn bypassed(&self, options: &Options) -> BTreeSet<String> {
        let binding = self.binding();
        let earlier = binding["bypass"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let mut tools: BTreeSet<_> = earlier.map(String::from).collect();
        tools.retain(|tool| !options.tools.contains(tool));
        tools.extend(options.bypass.iter().cloned());
        tools
    }

    /// Refuses options that promise a guard where there is none, or that switch a rule off.
    pub(super) fn check_reach(&self, options: &Options) -> heeded::Result<()> {
        require_guardable(&options.tools)?;
        if let Some(tool) = options.tools.iter().find(|tool| options.bypass.contains(tool)) {
            let message = format!("{tool} is given to both --tool and --bypass");
            return Err(Error::new("usage", message, "choose one"));
        }
        match self.with_rules(self.bypassed(options))?.first() {
            None => Ok(()),
            Some(tool) => Err(Error::new(
                "rule_would_not_hold",
                format!(
                    "a rule is in force on {tool}, and bypassing the guard would switch it off"
                ),
                format!(
                    "guard it with --tool {tool}, or revoke the rule first; nothing was changed"
                ),
            )),
        }
    }

    /// Hermes's tools that have a rule in force, and whose calls never reach the guard.
    pub(crate) fn unguarded_with_rules(&self) -> heeded::Result<Vec<String>> {
        let mut unguarded = self.bypassed(&Options::default());
        unguarded.extend(self.ruled_tools()?.into_iter().filter(|tool| !can_guard_in_hermes(tool)));
        self.with_rules(unguarded)
    }

    fn with_rules(&self, tools: BTreeSet<String>) -> heeded::Result<Vec<String>> {
        let ruled = self.ruled_tools()?;
        // A server's rules are known here only by what it last said of them.
        let has_rule = |tool: &String| match &self.remote {
            Some(remote) => {
                let notes =
                    Coverage::new(self.owner.home_folder(), self.owner.project(), &remote.token);
                notes.covers(Some(tool)) == Some(true)
            }
            None => ruled.contains(tool),
        };
        Ok(tools.into_iter().filter(has_rule).collect())
    }

    fn ruled_tools(&self) -> heeded::Result<BTreeSet<String>> {
        if self.remote.is_some() {
            return Ok(BTreeSet::new());
        }
        let views = self.owner.measures(MeasureKind::Rule)?.rules;
        let in_force = views
            .iter()
            .filter(|view| matches!(view.measure.state, State::Active | State::Quarantined));
        let rules = in_force.filter_map(|view| Rule::from_json(&view.measure.body).ok());
        Ok(rules.map(|rule| rule.tool().to_owned()).collect())
    }
}

pub(super) fn require_guardable(tools: &[String]) -> heeded::Result<()> {
    match tools.iter().find(|tool| !can_guard_in_hermes(tool)) {
        None => Ok(()),
        Some(tool) => Err(Error::new(
            "rule_would_not_hold",
            format!("Hermes runs {tool} where the guard plugin cannot stop it"),
            "leave it out, or switch that tool off in Hermes; nothing was changed",
        )),
    }
}
