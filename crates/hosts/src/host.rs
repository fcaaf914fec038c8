//! The hosts, and their own tools.

use heeded_receipts::named_enum;

named_enum! {
    /// A host that Heeded knows.
    #[non_exhaustive]
    pub enum Host {
        /// Claude Code.
        ClaudeCode = "claude-code",
        /// Codex CLI.
        Codex = "codex",
        /// Hermes Agent.
        Hermes = "hermes",
    }
}

/// Those of hermes-agent 0.19.0 that pass its tool registry.
const HERMES_WRITES: &str = "
    browser_back browser_cdp browser_click browser_console browser_dialog browser_navigate browser_press
    browser_scroll browser_type close_terminal computer_use cronjob discord discord_admin execute_code
    feishu_drive_add_comment feishu_drive_reply_comment ha_call_service image_generate kanban_attach
    kanban_attach_url kanban_block kanban_comment kanban_complete kanban_create kanban_heartbeat kanban_link
    kanban_unblock patch process project_create project_switch skill_manage spotify_devices spotify_library
    spotify_playback spotify_playlists spotify_queue terminal text_to_speech video_generate write_file
    xai_video_edit xai_video_extend yb_send_dm yb_send_sticker";
const HERMES_READS: &str = "
    browser_get_images browser_snapshot browser_vision feishu_doc_read feishu_drive_list_comment_replies
    feishu_drive_list_comments ha_get_state ha_list_entities ha_list_services kanban_attachments kanban_list
    kanban_show project_list read_file search_files skill_view skills_list spotify_albums spotify_search
    video_analyze vision_analyze web_extract web_search x_search yb_query_group_info yb_query_group_members
    yb_search_sticker";

/// Hermes runs these without a registered handler, so the guard plugin never sees them.
const HERMES_UNSEEN: [&str; 6] =
    ["clarify", "delegate_task", "memory", "read_terminal", "session_search", "todo"];

/// Whether the guard plugin can own this tool of Hermes's. The proxy guards its own tools, under
/// other names.
pub(crate) fn can_guard_in_hermes(tool: &str) -> bool {
    !HERMES_UNSEEN.contains(&tool) && !tool.starts_with("mcp__heeded__")
}

impl Host {
    /// Every host.
    pub const ALL: [Self; 3] = [Self::ClaudeCode, Self::Codex, Self::Hermes];

    pub(crate) fn has_tool(self, tool: &str) -> bool {
        self.tools().any(|(name, _)| name == tool)
    }

    /// Its own tools, each with whether it only reads.
    pub(crate) fn tools(self) -> impl Iterator<Item = (&'static str, bool)> {
        let (writes, reads) = match self {
            Self::ClaudeCode => (
                "Bash PowerShell Edit MultiEdit Write NotebookEdit",
                "Read Glob Grep WebFetch WebSearch",
            ),
            Self::Codex => ("Bash apply_patch", ""),
            Self::Hermes => (HERMES_WRITES, HERMES_READS),
        };
        writes
            .split_whitespace()
            .map(|it| (it, false))
            .chain(reads.split_whitespace().map(|it| (it, true)))
    }
}
