//! Reading the file, and what the home remembers of it.

use std::path::{Path, PathBuf};
use std::{fs, io};

use heeded_guard::{AnyRule, GuardError, parse_any_rules, toml_as_json};
use heeded_receipts::{Json, text};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{CheckoutRules, Decided, RuleChanges};
use crate::actions::check_examples;
use crate::project::replace_file;
use crate::{Error, Project, Result, Sha256};

/// Where a checkout keeps its rules, from its root.
pub const RULE_FILE: &str = ".heeded/rules.toml";

/// Every hook reads the file.
const MAX_BYTES: u64 = 1 << 20;

/// One checkout's rule file, which need not exist.
#[derive(Clone, Debug)]
pub struct RuleFile {
    path: PathBuf,
    /// What was last made of it.
    checked: PathBuf,
    /// The rules that were accepted on this machine, if its store is on a server.
    accepted: PathBuf,
}

/// Checking a file compiles its patterns and runs its tests, so a hook does that only after a change.
#[derive(Default, Serialize, Deserialize)]
struct Checked {
    text: Option<Sha256>,
    last_good: Vec<Json>,
    fault: Option<String>,
}

impl RuleFile {
    /// The file of the checkout that a project is worked on in, if that is known.
    pub fn of(project: &Project, home: &Path) -> Option<Self> {
        let root = project.checkout_root()?;
        let note = |about: &str, kind: &str| {
            home.join("checkouts").join(format!("{:.32}.{kind}", Sha256::of(about).to_string()))
        };
        Some(Self {
            checked: note(&root.to_string_lossy(), "checked"),
            accepted: note(project.name(), "accepted"),
            path: root.join(RULE_FILE),
        })
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its text, which is empty if there is no file.
    pub fn text(&self) -> Result<String> {
        let read = match fs::metadata(&self.path) {
            Ok(found) if !found.is_file() => Err("it is not a regular file".into()),
            Err(cause)
                if matches!(
                    cause.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                Ok(String::new())
            }
            _ => fs::File::open(&self.path)
                .map_err(|cause| cause.to_string())
                .and_then(|file| text::read(file, MAX_BYTES)),
        };
        Ok(read.map_err(|cause| GuardError::Unreadable(format!("{RULE_FILE}: {cause}")))?)
    }

    /// Its rules, each of which has passed its own tests.
    pub fn rules(&self) -> Result<Vec<AnyRule>> {
        Self::parse(&self.text()?)
    }

    /// The rules of such a file's text.
    pub fn parse(text: &str) -> Result<Vec<AnyRule>> {
        let in_file = |error: Error| {
            Error::new(error.code(), format!("{RULE_FILE}: {error}"), "mend that file")
        };
        let is_empty = toml_as_json(text)
            .is_ok_and(|file| file.as_object().is_some_and(|keys| keys.is_empty()));
        let rules = if is_empty {
            Vec::new()
        } else {
            parse_any_rules(text).map_err(|error| in_file(error.into()))?
        };
        let is_on_a_server = |rule: &&AnyRule| matches!(rule, AnyRule::Tool(rule) if rule.tools().iter().any(|tool| tool.contains("__")));
        if let Some(rule) = rules.iter().find(is_on_a_server) {
            let cause = format!(
                "{}: this file governs only a host's own tools, and not an MCP server's",
                rule.id()
            );
            return Err(in_file(GuardError::Rule(cause).into()));
        }
        check_examples(&rules).require_passed().map_err(in_file)?;
        Ok(rules)
    }

    /// For a machine that uses a server: how the file differs from what was accepted here.
    pub fn changes_on_this_machine(&self) -> Result<RuleChanges> {
        let accepted: Vec<Json> = read_note(&self.accepted);
        Ok(RuleChanges::between(&Decided::all_accepted(&accepted), self.rules()?))
    }

    /// For such a machine: accepts those changes, for its own agents alone.
    pub fn accept_on_this_machine(&self, changes: &RuleChanges) -> Result<()> {
        let mut accepted: Vec<Json> = read_note(&self.accepted);
        let touched = Vec::from_iter(changes.all().map(|rule| Some(rule.id.as_str())));
        accepted.retain(|body| !touched.contains(&body.get("id").and_then(Json::as_str)));
        accepted.extend(changes.to_put_in_force().map(|(_, body)| body));
        write_note(&self.accepted, &accepted).map_err(|cause| {
            let message = format!("cannot write {}: {cause}", self.accepted.display());
            Error::new("file_unwritable", message, "check Heeded's home")
        })
    }

    /// The rules that a request brings along. A file that cannot be used leaves its last good rules.
    pub(crate) fn for_a_request(&self) -> CheckoutRules {
        let accepted = read_note(&self.accepted);
        let text = self.text();
        if text.as_ref().is_ok_and(String::is_empty) && !self.path.exists() {
            // If this fails, a later file that is broken from the start brings them back.
            let _ = fs::remove_file(&self.checked);
            return CheckoutRules { accepted, ..CheckoutRules::default() };
        }
        let mut checked: Checked = read_note(&self.checked);
        let digest = text.as_ref().ok().map(Sha256::of);
        if digest.is_none() || digest != checked.text {
            checked.text = digest;
            checked.fault = None;
            match text.and_then(|text| Self::parse(&text)) {
                Ok(rules) => checked.last_good = rules.iter().map(AnyRule::to_json).collect(),
                Err(error) => checked.fault = Some(error.to_string()),
            }
            // If this fails, the next hook checks the file again.
            let _ = write_note(&self.checked, &checked);
        }
        CheckoutRules { written: checked.last_good, accepted, fault: checked.fault }
    }
}

fn read_note<T: Default + DeserializeOwned>(file: &Path) -> T {
    fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
}

/// It makes no home, which is for the store to make private.
fn write_note(file: &Path, note: &impl Serialize) -> io::Result<()> {
    let _ = file.parent().map(fs::create_dir);
    replace_file(file, &serde_json::to_string(note)?)
}
