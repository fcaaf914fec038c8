//! How the store, the hosts and the upstream servers stand.

use std::path::PathBuf;

use heeded::guard::Tool;
use heeded_receipts::named_enum;
use serde::Serialize;

use crate::checkout::relocation;
use crate::install::Sharing;
use crate::{Host, Installer};

named_enum! {
    /// How something stands.
    pub enum Health {
        /// It works.
        Ok = "ok",
        /// It is not set up.
        Absent = "absent",
        /// It needs the owner.
        Problem = "problem",
    }
}

/// One thing that was examined.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// `store`, `model`, `project`, `lessons`, `host`, `upstream` or `rules`.
    pub kind: &'static str,
    /// Its name.
    pub name: String,
    /// How it stands.
    pub health: Health,
    /// For a host, whether rules on its own tools are `enforced` or `advisory`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<&'static str>,
    /// For a host, whether its agent can read the store's key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shares_owner_account: Option<bool>,
    /// What was found.
    pub found: Vec<String>,
    /// What to do.
    pub advice: Vec<String>,
    /// The line of `found` which says that a host's rules are enforced.
    #[serde(skip)]
    claim: Option<&'static str>,
}

/// Something that needs the owner.
pub(crate) struct Problem {
    pub(crate) found: String,
    pub(crate) advice: String,
}

impl Finding {
    pub(crate) fn new(
        kind: &'static str,
        name: &str,
        health: Health,
        found: impl ToString,
    ) -> Self {
        Self {
            kind,
            name: name.into(),
            health,
            rules: None,
            shares_owner_account: None,
            found: vec![found.to_string()],
            advice: Vec::new(),
            claim: None,
        }
    }

    /// A host whose rules are enforced, in these words.
    pub(crate) fn enforced(host: &str, claim: &'static str) -> Self {
        let finding = Self::new("host", host, Health::Ok, claim);
        Self { rules: Some("enforced"), claim: Some(claim), ..finding }
    }

    /// Takes back the claim that a host's rules are enforced.
    pub(crate) fn not_enforced(mut self) -> Self {
        if let Some(claim) = self.claim.take() {
            self.rules = None;
            self.found.retain(|line| line != claim);
        }
        self
    }

    pub(crate) fn problem(mut self, found: impl ToString, advice: impl ToString) -> Self {
        self.health = Health::Problem;
        self.found.insert(0, found.to_string());
        self.advice.insert(0, advice.to_string());
        self
    }
}

impl Installer<'_> {
    /// Examines the store, each host and each upstream server, which it starts.
    pub fn examine(&self) -> heeded::Result<Vec<Finding>> {
        self.owner.require_owner()?;
        let place = if self.owner.is_shared() { "PostgreSQL, with its caches in " } else { "" };
        let store = Finding::new(
            "store",
            "store",
            Health::Ok,
            format_args!("{place}{}", self.owner.home_folder().display()),
        );
        let mut findings = match self.owner.verify() {
            Ok(0) => {
                let found = vec![format!(
                    "Nothing is stored yet, in {place}{}",
                    self.owner.home_folder().display()
                )];
                vec![Finding { health: Health::Absent, found, ..store }]
            }
            Ok(_) => vec![self.with_size(store)?],
            Err(error) => return Ok(vec![store.problem(error.message(), error.hint())]),
        };
        if let Err(blocked) = self.owner.holds() {
            return Ok(findings
                .into_iter()
                .map(|it| it.problem(blocked.message(), blocked.hint()))
                .collect());
        }
        let is_locked = self.owner.is_locked()?;
        let damaged = |cause| {
            Finding::new("model", "model", Health::Ok, "Searches may go by words alone.")
                .problem(cause, "run `heeded model install`")
        };
        findings.extend(self.owner.model()?.broken.map(damaged));
        findings.extend(self.examine_move()?);
        findings.extend(self.examine_lessons()?);
        findings.extend(Finding::of_rule_file(self.owner.rule_changes()));
        let stale =
            self.owner.rule_file().and_then(|file| file.stale_rules().ok()).unwrap_or_default();
        findings.extend(stale.iter().map(|stale| {
            Finding::new(
                "rules",
                "rules",
                Health::Ok,
                "A rule may no longer say what its lesson says.",
            )
            .problem(
                stale.to_string(),
                "remove the rule, or put the lesson's new words in its `because`",
            )
        }));
        findings.extend(Host::ALL.map(|host| self.examine_host(host, is_locked)));
        findings.extend(self.examine_upstreams()?);
        let misfit = |cause| {
            Finding::new("rules", "rules", Health::Ok, "A rule no longer fits its tool.")
                .problem(cause, "enforce it anew, or revoke it")
        };
        findings.extend(self.owner.misfit_rules()?.into_iter().map(misfit));
        Ok(findings)
    }

    fn with_size(&self, mut store: Finding) -> heeded::Result<Finding> {
        let size = self.owner.size()?;
        store.found.push(format!("Its files take {}.", in_words(&size.files)));
        store.found.push(format!(
            "This project's records in the ledger hold {}.",
            in_words(&size.records)
        ));
        Ok(store)
    }

    /// Where the rules in force do not hold in an installed host, each with what to do.
    pub fn cautions(&self, has_action_rules: bool) -> Vec<String> {
        let caution = |host: Host| {
            if let Some(Problem { found, advice }) = host.adapter().ineffective_rules(self) {
                return Some(format!("In {host}: {found} To mend that, {advice}."));
            }
            // Hooks that run an earlier release cannot read an action rule.
            (has_action_rules && self.pending_changes(host).is_ok_and(|changes| !changes.is_empty())).then(|| {
                format!("The hooks of {host} are out of date, and may miss calls. Run `heeded install {host}`.")
            })
        };
        let is_installed = |host: &Host| self.token_file(host.as_str()).exists();
        Host::ALL.into_iter().filter(is_installed).filter_map(caution).collect()
    }

    fn examine_host(&self, host: Host, is_locked: bool) -> Finding {
        let (name, install) = (host.as_str(), format!("run `heeded install {host}`"));
        let sharing = host.sharing_in(&self.folder);
        if !self.token_file(name).exists() {
            let mut absent =
                Finding::new("host", name, Health::Absent, "Not installed for this project.");
            if sharing == Some(Sharing::Team) {
                absent.found.push(
                    "This repository shares hooks for it, which do nothing until it is.".into(),
                );
                absent.advice.push(format!("if you use it, {install}"));
                return absent;
            }
            let orphaned =
                "Its hooks are here, and are another project's or have lost their token.";
            return if sharing.is_some() {
                absent.problem(
                    orphaned,
                    match self
                        .project_of_hooks(host)
                        .filter(|name| name != self.owner.project().name())
                    {
                        Some(earlier) => format!(
                            "if this folder was moved, {}; else {install}",
                            relocation(&earlier)
                        ),
                        None => install,
                    },
                )
            } else {
                absent
            };
        }
        let adapter = host.adapter();
        let mut finding = adapter.examine(self, name);
        // Its commands open the store themselves, so its agent can too.
        finding.shares_owner_account = Some(true);
        if !is_locked {
            finding.advice.push("run `heeded owner lock`. The agent runs as you, and a passphrase keeps it from changing rules by accident".into());
        }
        if let Some(Problem { found, advice }) = adapter.ineffective_rules(self) {
            return finding.not_enforced().problem(found, advice);
        }
        if !self.has_valid_token(name) {
            return finding.problem("Its token has been revoked.", install);
        }
        let install = match sharing {
            Some(Sharing::Team) => format!("run `heeded install {host} --shared`"),
            _ => install,
        };
        match self.pending_changes(host) {
            Err(error) => finding.not_enforced().problem(error.message(), error.hint()),
            Ok(changes) => match changes.first() {
                Some(_) if self.is_as_first_released(host) => {
                    let tools = adapter.newer_tools().iter().map(|tool| format!("for {tool} and "));
                    let advice = format!(
                        "{install}, so that rules hold {}at the end of a turn too",
                        String::from_iter(tools)
                    );
                    finding.advice.insert(0, advice);
                    adapter.examine_intact(self, finding)
                }
                Some(change) => {
                    let file =
                        change.file.strip_prefix(&self.folder).unwrap_or(&change.file).display();
                    let found = match (change.file.exists(), sharing) {
                        (false, None) => format!(
                            "This checkout has no hooks, so no rule holds here: {file} is missing, as it is in a new worktree."
                        ),
                        (false, _) => format!("{file} is missing."),
                        (true, _) => format!("{file} has changed, or is out of date."),
                    };
                    finding.not_enforced().problem(found, install)
                }
                None => adapter.examine_intact(self, finding),
            },
        }
    }

    /// A problem if the first of these files that has this setting gives it the value `off`.
    pub(crate) fn unless_switched_off(
        &self,
        finding: Finding,
        files: &[PathBuf],
        setting: &str,
        off: bool,
    ) -> Finding {
        let value_in = |file: &PathBuf| self.meaning_of(file.clone()).pointer(setting)?.as_bool();
        match files.iter().find_map(|file| Some((file, value_in(file)?))) {
            Some((file, value)) if value == off => {
                let name = setting[1..].replace('/', ".");
                finding.problem(
                    "Its hooks are switched off.",
                    format!("take `{name}` out of {}", file.display()),
                )
            }
            _ => finding,
        }
    }

    fn examine_upstreams(&self) -> heeded::Result<Vec<Finding>> {
        let (pinned, mut findings) = (self.owner.tools()?, Vec::new());
        let holds = self.owner.holds()?;
        for server in self.owner.servers()? {
            let (name, Some(launch)) = (&server.name, &server.launch) else { continue };
            let mut it = Finding::new(
                "upstream",
                name,
                Health::Ok,
                "It answers, and every call that goes through Heeded is checked.",
            );
            for held in holds.iter().filter(|call| call.tool.starts_with(&format!("{name}__"))) {
                it.found
                    .push(format!("A call of {} got no answer, so that tool is held.", held.tool));
                it.advice
                    .push("find out whether it took effect, and say so with `heeded holds`".into());
            }
            findings.push(match heeded_mcp::list_tools(launch) {
                Err(error) => it.problem(error.message(), error.hint()),
                Ok(listed) => {
                    let live =
                        Vec::from_iter(listed.iter().filter_map(|it| Tool::new(name, it).ok()));
                    let has_drifted = |tool: &&Tool| {
                        !live.iter().any(|it| {
                            (&it.name, it.schema_sha256) == (&tool.name, tool.schema_sha256)
                        })
                    };
                    match Vec::from_iter(
                        pinned
                            .iter()
                            .filter(|it| it.server == *name)
                            .filter(has_drifted)
                            .map(|it| it.name.as_str()),
                    )[..]
                    {
                        [] => it,
                        ref drifted => it.problem(
                            format!("Changed, and so blocked: {}.", drifted.join(", ")),
                            format!("look at them, and run `heeded server accept {name}`"),
                        ),
                    }
                }
            });
        }
        Ok(findings)
    }
}

/// How rules hold in a host that has only hooks.
pub(crate) fn examine_hooks(host: &str) -> Finding {
    let found = "Its hooks are installed, and stop the calls that break a rule. A hook that cannot start stops nothing.";
    Finding { rules: Some("advisory"), ..Finding::new("host", host, Health::Ok, found) }
}

/// A total, and the parts of it that are over a hundredth.
fn in_words(parts: &[(&str, u64)]) -> String {
    let total: u64 = parts.iter().map(|(_, bytes)| bytes).sum();
    let amount = |bytes: u64| match bytes {
        0..1_000_000 => format!("{} kB", bytes.div_ceil(1000)),
        _ => format!("{:.1} MB", bytes as f64 / 1e6),
    };
    let large = parts.iter().filter(|(_, bytes)| *bytes > total / 100);
    match Vec::from_iter(large.map(|(what, bytes)| format!("{what} {}", amount(*bytes)))).join(", ")
    {
        listed if listed.is_empty() => amount(total),
        listed => format!("{}: {listed}", amount(total)),
    }
}
