//! How the store, the hosts and the upstream servers stand.

use heeded::guard::Tool;
use heeded_receipts::named_enum;
use serde::Serialize;

use crate::{Host, Installer, Options};

const ENFORCED_IN_HERMES: &str = "Rules on its own tools are enforced while the guard plugin is loaded. HERMES_SAFE_MODE=1 skips it.";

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
    /// `store`, `model`, `host`, `upstream` or `rules`.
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
}

impl Finding {
    fn new(kind: &'static str, name: &str, health: Health, found: impl ToString) -> Self {
        Self {
            kind,
            name: name.into(),
            health,
            rules: None,
            shares_owner_account: None,
            found: vec![found.to_string()],
            advice: Vec::new(),
        }
    }

    /// Takes back the claim that a host's rules are enforced.
    fn not_enforced(mut self) -> Self {
        if self.rules.take_if(|rules| *rules == "enforced").is_some() {
            self.found.retain(|line| line != ENFORCED_IN_HERMES);
        }
        self
    }

    fn problem(mut self, found: impl ToString, advice: impl ToString) -> Self {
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
            Ok(0) => vec![Finding { health: Health::Absent, ..store }],
            Ok(_) => vec![store],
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
        findings.extend(Host::ALL.map(|host| self.examine_host(host, is_locked)));
        findings.extend(self.examine_upstreams()?);
        let misfit = |cause| {
            Finding::new("rules", "rules", Health::Ok, "A rule no longer fits its tool.")
                .problem(cause, "enforce it anew, or revoke it")
        };
        findings.extend(self.owner.misfit_rules()?.into_iter().map(misfit));
        Ok(findings)
    }

    fn examine_host(&self, host: Host, is_locked: bool) -> Finding {
        let (name, install) = (host.as_str(), format!("run `heeded install {host}`"));
        if !self.token_file(name).exists() {
            let absent =
                Finding::new("host", name, Health::Absent, "Not installed for this project.");
            let orphaned =
                "Its hooks are here, and are another project's or have lost their token.";
            return if self.has_hooks(host) {
                absent.problem(
                    orphaned,
                    format!("{install}, with --project and its old path if this folder was moved"),
                )
            } else {
                absent
            };
        }
        let mut it = match host {
            Host::Hermes => self.examine_guard_plugin(),
            _ => {
                let found = "Rules on its own tools are advisory: a later hook can rewrite a call, and a crashed one lets it through. Rules on the tools behind `heeded mcp` are enforced.";
                let has_upstream =
                    self.owner.servers().is_ok_and(|all| all.iter().any(|it| it.launch.is_some()));
                let advice = Vec::from_iter(
                    (!has_upstream)
                        .then(|| "put whatever must not happen behind `heeded server add`".into()),
                );
                Finding {
                    rules: Some("advisory"),
                    advice,
                    ..Finding::new("host", name, Health::Ok, found)
                }
            }
        };
        // Its commands open the store themselves, so its agent can too.
        it.shares_owner_account = Some(true);
        it.found
            .push("The agent shares your account, so it can read the key and act as you.".into());
        it.advice.extend(
            (!is_locked).then(|| "run `heeded owner lock`, which prevents accidents".into()),
        );
        let are_hooks_off =
            |file| self.meaning_of(self.folder.join(file))["disableAllHooks"] == true;
        let unguarded = match host {
            Host::Hermes => self.unguarded_with_rules().unwrap_or_default(),
            _ => Vec::new(),
        };
        match self.plan(host, Some(&Options::default())) {
            _ if !unguarded.is_empty() => it.not_enforced().problem(
                format!("The rules on {} stop nothing: those calls go around the guard.", unguarded.join(", ")),
                format!("revoke those rules or, for a tool that is bypassed, {install} with --tool and its name"),
            ),
            _ if !self.has_valid_token(name) => it.problem("Its token has been revoked.", install),
            Err(error) => it.not_enforced().problem(error.message(), error.hint()),
            Ok((changes, _)) if !changes.is_empty() => it.not_enforced().problem(
                format!("{} is not as it was installed.", changes[0].file.display()),
                install,
            ),
            _ if host == Host::ClaudeCode
                && [".claude/settings.json", ".claude/settings.local.json"]
                    .into_iter()
                    .any(are_hooks_off) =>
            {
                it.problem(
                    "Its hooks are switched off.",
                    "take `disableAllHooks` out of its settings",
                )
            }
            _ if host == Host::Codex => Finding {
                advice: [vec!["check with /hooks that Codex trusts the hooks".into()], it.advice]
                    .concat(),
                ..it
            },
            _ => it,
        }
    }

    /// Hermes only logs a plugin that fails, so the plugin leaves word of how it loaded.
    fn examine_guard_plugin(&self) -> Finding {
        let it = Finding {
            rules: Some("enforced"),
            ..Finding::new("host", "hermes", Health::Ok, ENFORCED_IN_HERMES)
        };
        match self.meaning_of(self.guard_folder().join("status.json"))["supported"].as_bool() {
            Some(true) => it,
            Some(false) => it.problem(
                "This is not hermes-agent 0.19.0 as released, so its tools refuse.",
                "install that version, or run `heeded uninstall hermes`",
            ),
            None => it.not_enforced().problem(
                "Hermes has not loaded the guard plugin yet.",
                "start Hermes, and look again",
            ),
        }
    }

    fn examine_upstreams(&self) -> heeded::Result<Vec<Finding>> {
        let (pinned, mut findings) = (self.owner.tools()?, Vec::new());
        for server in self.owner.servers()? {
            let (name, Some(launch)) = (&server.name, &server.launch) else { continue };
            let it = Finding::new(
                "upstream",
                name,
                Health::Ok,
                "Rules on its tools are enforced, if the host has no other way to it.",
            );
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
