//! OpenCode. It has no hooks, so a small plugin sends `heeded hook` the same events.

use std::path::{Path, PathBuf};

use heeded::Result;
use serde_json::json;

use super::{Adapter, Host, Renamed, present};
use crate::hook::{Event, Moment};
use crate::install::{Sharing, read};
use crate::settings::Entry;
use crate::{Change, Installer, Options};

const HOST: Host = Host::OpenCode;
const PLUGIN_FILE: &str = ".opencode/plugins/heeded.js";
const PLUGIN: &str = include_str!("../../opencode/heeded.js");

const TOOLS: &[Renamed] = &[
    Renamed::new("bash", "Bash", &[]),
    Renamed::new("write", "Write", &[("filePath", "file_path")]),
    Renamed::new(
        "edit",
        "Edit",
        &[("filePath", "file_path"), ("oldString", "old_string"), ("newString", "new_string")],
    ),
    Renamed::new("apply_patch patch", "apply_patch", &[("patchText", "command")]),
    Renamed::new("read", "Read", &[("filePath", "file_path")]),
    Renamed::new("grep", "Grep", &[("include", "glob")]),
    Renamed::new("glob", "Glob", &[]),
    Renamed::new("webfetch", "WebFetch", &[]),
];

pub(super) struct OpenCode;

impl Adapter for OpenCode {
    fn signs(&self) -> &'static [&'static str] {
        &[".opencode", "opencode.json", "opencode.jsonc", "~/.config/opencode", "$opencode"]
    }

    fn renamed_tools(&self) -> &'static [Renamed] {
        TOOLS
    }

    fn hook_files(&self) -> Vec<PathBuf> {
        vec![PLUGIN_FILE.into()]
    }

    fn settings(&self, _: &Installer<'_>, _: Sharing) -> Vec<(PathBuf, Vec<Entry>)> {
        Vec::new()
    }

    fn own_files(
        &self,
        installer: &Installer<'_>,
        options: Option<&Options>,
        sharing: Sharing,
    ) -> Result<Vec<Change>> {
        let file = installer.folder.join(PLUGIN_FILE);
        let plugin = options.map(|_| {
            let (hook, server) = (installer.hook_words(HOST, sharing), installer.mcp_words(HOST.as_str(), sharing));
            format!(
                "// `heeded install opencode` wrote this file, and `heeded uninstall opencode` removes it.\n\
                 const HOOK = {};\nconst SERVER = {};\n\n{PLUGIN}",
                json!(hook),
                json!(server)
            )
        });
        Ok(Vec::from_iter(Change::of(&file, read(&file)?.as_deref(), plugin, false)))
    }

    fn notes(&self, installer: &Installer<'_>) -> Vec<String> {
        installer.hook_notes(HOST, "Start OpenCode here.")
    }

    fn hears(&self, moment: Moment, event: &Event) -> bool {
        moment != Moment::BeforeCall && !event.is_about_a_failure()
    }

    fn loaded_files(&self, root: &Path) -> Vec<String> {
        present(root, &["AGENTS.md", "CLAUDE.md"]).into_iter().take(1).collect()
    }
}
