//! Hermes Agent. It has plugins in place of hooks, and the guard plugin owns its tools' handlers.

pub(crate) mod bridge;
mod plugins;
mod reach;

use std::io::{self, BufRead, Write};
use std::path::PathBuf;
use std::time::Duration;

use heeded::Result;
use heeded::actions::{self, Action};
use heeded::guard::{Boundary, Server};
use serde_json::json;

use super::{Adapter, AgentIn, Host, Tools};
use crate::doctor::Problem;
use crate::input::Input;
use crate::install::Sharing;
use crate::settings::Entry;
use crate::{Change, Finding, HookAnswer, Installer, Options};
use plugins::{GUARD, MEMORY};

const HOST: Host = Host::Hermes;

/// This is less than the time that the plugins wait for an answer.
const PATIENCE: Duration = Duration::from_secs(5);

/// The tools of hermes-agent 0.19.0 that pass its tool registry.
const WRITES: &str = "
    browser_back browser_cdp browser_click browser_console browser_dialog browser_navigate browser_press
    browser_scroll browser_type close_terminal computer_use cronjob discord discord_admin execute_code
    feishu_drive_add_comment feishu_drive_reply_comment ha_call_service image_generate kanban_attach
    kanban_attach_url kanban_block kanban_comment kanban_complete kanban_create kanban_heartbeat kanban_link
    kanban_unblock patch process project_create project_switch skill_manage spotify_devices spotify_library
    spotify_playback spotify_playlists spotify_queue terminal text_to_speech video_generate write_file
    xai_video_edit xai_video_extend yb_send_dm yb_send_sticker";
const READS: &str = "
    browser_get_images browser_snapshot browser_vision feishu_doc_read feishu_drive_list_comment_replies
    feishu_drive_list_comments ha_get_state ha_list_entities ha_list_services kanban_attachments kanban_list
    kanban_show project_list read_file search_files skill_view skills_list spotify_albums spotify_search
    video_analyze vision_analyze web_extract web_search x_search yb_query_group_info yb_query_group_members
    yb_search_sticker";

pub(super) struct Hermes;

impl Installer<'_> {
    /// Hermes's home: `HERMES_HOME`, or else `.hermes` in the user's.
    pub fn default_hermes_home() -> PathBuf {
        let named = std::env::var_os("HERMES_HOME").filter(|path| !path.is_empty());
        named.map_or_else(|| dirs::home_dir().unwrap_or_default().join(".hermes"), PathBuf::from)
    }
}

impl Adapter for Hermes {
    fn signs(&self) -> &'static [&'static str] {
        &["~/.hermes", "$hermes"]
    }

    fn writing_tools(&self) -> &'static str {
        WRITES
    }

    fn reading_tools(&self) -> &'static str {
        READS
    }

    fn server(&self) -> Server {
        Server { boundary: Boundary::Plugin, ..Server::hosted("hermes") }
    }

    fn action(&self, tool: &str, input: &Input) -> Option<Action> {
        Some(match tool {
            "terminal" => {
                input.in_background_if("background", actions::shell(input.text("command")?))
            }
            "read_file" => actions::read(input.text("path")?),
            "write_file" => actions::write(input.text("path")?, input.text_or_empty("content")),
            "patch" if input.text("mode") == Some("patch") => actions::patch(input.text("patch")?),
            "patch" => {
                let replacement =
                    (input.text_or_empty("old_string"), input.text_or_empty("new_string"));
                actions::edit(input.text("path")?, &[replacement])
            }
            _ => Action::default(),
        })
    }

    fn hook_files(&self) -> Vec<PathBuf> {
        let home = std::path::absolute(Installer::default_hermes_home()).unwrap_or_default();
        vec![home.join("config.yaml"), home.join("plugins").join(GUARD)]
    }

    fn takes_tool_options(&self) -> bool {
        true
    }

    fn check_tools(&self, tools: &[String]) -> Result<()> {
        reach::require_guardable(tools)
    }

    fn adjust_tools(
        &self,
        installer: &Installer<'_>,
        options: &Options,
        registered: &[String],
        tools: &mut Tools,
    ) {
        for name in registered {
            tools.entry(name.clone()).or_default();
        }
        tools.retain(|name, _| reach::can_guard(name));
        // No rule can be enforced on a tool that is not registered. A team's other machines may
        // still guard what this one bypasses.
        if !installer.is_for_team(HOST) {
            let bypassed = plugins::bypassed(installer, options);
            tools.retain(|name, _| !bypassed.contains(name));
        }
    }

    fn settings(&self, installer: &Installer<'_>, _: Sharing) -> Vec<(PathBuf, Vec<Entry>)> {
        let mut mcp = installer.mcp_entry(HOST.as_str(), Sharing::Machine);
        for name in installer.needed_variables() {
            // Hermes gives a server only the variables that are named, and fills these in.
            mcp["env"][name] = json!(format!("${{{name}}}"));
        }
        let entries = vec![
            Entry::Member(vec!["plugins", "enabled"], json!(GUARD)),
            Entry::Never(vec!["plugins", "disabled"], json!(GUARD)),
            Entry::Key(vec!["plugins", "entries", GUARD], json!({ "allow_tool_override": true })),
            Entry::Choice(vec!["memory", "provider"], json!(MEMORY)),
            Entry::Key(vec!["mcp_servers", "heeded"], mcp),
        ];
        vec![(settings_file(installer), entries)]
    }

    fn own_files(
        &self,
        installer: &Installer<'_>,
        options: Option<&Options>,
        _: Sharing,
    ) -> Result<Vec<Change>> {
        plugins::changes(installer, options)
    }

    fn check_options(&self, installer: &Installer<'_>, options: &Options) -> Result<()> {
        reach::check_options(installer, options)
    }

    fn reason_to_leave(&self, installer: &Installer<'_>) -> Option<String> {
        plugins::is_bound_elsewhere(installer)
            .then(|| "Hermes is bound to another project, and was left as it is.".into())
    }

    fn notes(&self, installer: &Installer<'_>) -> Vec<String> {
        let mut notes = vec![
            "Restart Hermes. It now refuses any tool that is not its own, until you install again with --tool NAME or --bypass NAME.",
        ];
        let settings = installer.meaning_of(settings_file(installer));
        if !["", MEMORY].contains(&settings["memory"]["provider"].as_str().unwrap_or_default()) {
            notes.push("Hermes keeps its memory provider. For lessons on each turn, set `memory.provider` to heeded.");
        }
        if plugins::is_bound_elsewhere(installer) {
            notes.push("Hermes has one binding, and this project takes the place of another.");
        }
        notes.into_iter().map(String::from).collect()
    }

    fn examine(&self, installer: &Installer<'_>, name: &str) -> Finding {
        let claim = "Rules on its own tools are enforced while the guard plugin is loaded. HERMES_SAFE_MODE=1 skips it.";
        let finding = Finding::enforced(name, claim);
        match plugins::found_supported_hermes(installer) {
            Some(true) => finding,
            Some(false) => finding.problem(
                "This is not hermes-agent 0.19.0 as released, so its tools refuse.",
                "install that version, or run `heeded uninstall hermes`",
            ),
            None => finding.not_enforced().problem(
                "Hermes has not loaded the guard plugin yet.",
                "start Hermes, and look again",
            ),
        }
    }

    fn ineffective_rules(&self, installer: &Installer<'_>) -> Option<Problem> {
        let tools = reach::unguarded_with_rules(installer).ok()?.join(", ");
        (!tools.is_empty()).then(|| Problem {
            found: format!("The rules on {tools} stop nothing: those calls go around the guard."),
            advice: "revoke those rules or, for a tool that is bypassed, run `heeded install hermes` with --tool and its name".into(),
        })
    }

    fn answer(
        &self,
        _: Host,
        input: &mut dyn BufRead,
        output: &mut dyn Write,
        agent_in: AgentIn<'_>,
    ) -> io::Result<HookAnswer> {
        bridge::answer_plugin(agent_in(".".as_ref(), PATIENCE), input, output)?;
        Ok(HookAnswer::default())
    }
}

fn settings_file(installer: &Installer<'_>) -> PathBuf {
    installer.hermes_home.join("config.yaml")
}
