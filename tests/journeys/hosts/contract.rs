//! The same scenarios through every adapter that has hooks, and through Claude Code's hook from the
//! other hosts that run it.

use std::cell::Cell;
use std::fs;

use serde_json::{Value, json};

use super::dialects::Happening::{After, Before, Finish, Prompt, Start};
use super::dialects::Tool::{Shell, Write};
use super::dialects::{Dialect, Happening, Tool};
use crate::sandbox::{Sandbox, text_of, with_stdin};

const RULES: &str = r#"
[[rule]]
id = "no-stash"
runs = "git stash"
deny = true

[[rule]]
id = "no-force"
tool = "Bash"
when = [{ at = "/command", contains = "--force" }]
deny = true

[[rule]]
id = "no-console"
writes = "*.js"
adds = 'console\.log'
remind = true

[[rule]]
id = "ask-first"
runs = "terraform apply"
approval = true

[[rule]]
id = "test-first"
runs = "git commit"
needs = "make test"
deny = true

[[rule]]
id = "lint-last"
finishes = true
needs = "make lint"
remind = true
"#;

struct Conversation {
    sandbox: Sandbox,
    dialect: Dialect,
    /// The host whose hook is run.
    host: &'static str,
    token_file: String,
    events: Cell<u32>,
}

impl Conversation {
    fn new(host: &'static str, dialect: Dialect) -> Self {
        let sandbox = Sandbox::new();
        let token_file = text_of(&sandbox.json(&["install", host])["token_file"]);
        sandbox.write("rules.toml", RULES);
        sandbox.json(&["rule", "enforce", "rules.toml"]);
        Self { sandbox, dialect, host, token_file, events: Cell::new(0) }
    }

    fn answer(&self, happening: Happening<'_>) -> Value {
        self.events.set(self.events.get() + u32::from(!matches!(happening, After(..))));
        let folder = self.sandbox.path("");
        let event = self.dialect.event(happening, self.events.get(), folder.to_str().unwrap());
        let mut hook = self.sandbox.command(&["hook", self.host, "--token-file", &self.token_file]);
        hook.envs((self.dialect == Dialect::CopilotAsClaude).then_some(("COPILOT_CLI", "1")));
        let output = with_stdin(&mut hook, event.to_string().as_bytes());
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        serde_json::from_slice(&output.stdout).unwrap_or_default()
    }

    fn heard(&self, happening: Happening<'_>) -> String {
        self.dialect.context(happening, &self.answer(happening)).unwrap_or_default().to_owned()
    }

    /// Makes a call as a host would. Gives why it was stopped, if it was.
    fn call(&self, tool: Tool<'_>, exit_code: u8) -> Option<String> {
        let denial = self.dialect.denial(&self.answer(Before(tool))).map(String::from);
        if denial.is_none() {
            self.answer(After(tool, exit_code));
        }
        denial
    }

    fn deliveries(&self) -> u64 {
        let lessons = self.sandbox.json(&["lessons"])["lessons"].take();
        lessons.as_array().unwrap().iter().map(|lesson| lesson["delivered"].as_u64().unwrap()).sum()
    }

    fn counts_only_the_lessons_that_the_model_gets(&self) {
        self.sandbox.json(&["remember", "--pin", "Answer in English."]);
        self.sandbox.remember("A production deploy must cite a change ticket.");
        self.sandbox.remember("Never run `npm publish` from a laptop.");
        assert!(self.heard(Start).contains("Answer in English."));
        let on_prompt = self.heard(Prompt("deploy to production"));
        let hears_prompts = !matches!(self.dialect, Dialect::Cursor | Dialect::VsCode);
        assert_eq!(on_prompt.contains("change ticket"), hears_prompts);
        let publish = Shell("npm publish");
        let on_call = self.heard(Before(publish)) + &self.heard(After(publish, 0));
        assert_eq!(on_call.matches("from a laptop").count(), 1);
        assert_eq!(self.deliveries(), 2 + u64::from(hears_prompts));
    }

    fn holds_the_rules(&self) {
        assert!(self.call(Shell("cd . && git stash"), 0).unwrap().contains("no-stash"));
        assert!(self.call(Shell("rm --force a"), 0).unwrap().contains("no-force"));
        assert_eq!(self.call(Shell("echo git stash"), 0), None);
        let logging = Write("a.js", "console.log(1)");
        assert!(self.call(logging, 0).unwrap().contains("no-console"));
        assert_eq!(self.call(logging, 0), None);
    }

    fn runs_an_approved_call_once(&self) {
        let apply = || self.call(Shell("terraform apply"), 0).is_none();
        assert!(!apply());
        let waiting = text_of(&self.sandbox.json(&["approvals"])["pending"][0]["id"]);
        self.sandbox.json(&["approve", &waiting]);
        assert_eq!([apply(), apply()], [true, false]);
    }

    fn keeps_the_gates(&self) {
        let commits_after_tests_end_with = |code| {
            self.call(Write("a.txt", "changed"), 0);
            self.call(Shell("make test"), code);
            self.call(Shell("git commit -m a"), 0).is_none()
        };
        // VS Code does not document a command's exit code, so there a check that ran is enough.
        if self.dialect != Dialect::VsCode {
            assert_eq!([2, 0, 2].map(commits_after_tests_end_with), [false, true, false]);
        }
        let objection = self.dialect.objection(&self.answer(Finish)).unwrap().to_owned();
        assert!(objection.contains("lint-last"));
        self.answer(Prompt(&objection));
        assert_eq!(self.answer(Finish), Value::Null);
    }

    fn records_each_call_once(&self, caller: &str) {
        let sessions = self.sandbox.json(&["sessions"])["sessions"].take();
        assert_eq!(sessions.as_array().unwrap().len(), 1);
        assert_eq!(sessions[0]["host"], caller);
        let rules = self.sandbox.json(&["why", &text_of(&sessions[0]["id"])])["rules"].take();
        assert_eq!([&rules["no-console"]["stopped"], &rules["no-console"]["broken"]], [1, 1]);
    }
}

fn keeps_the_contract(host: &'static str, dialect: Dialect, caller: &str) {
    let conversation = Conversation::new(host, dialect);
    conversation.counts_only_the_lessons_that_the_model_gets();
    conversation.holds_the_rules();
    conversation.runs_an_approved_call_once();
    conversation.keeps_the_gates();
    conversation.records_each_call_once(caller);

    assert_eq!(conversation.sandbox.json(&["doctor"])["healthy"], true);
    fs::remove_file(conversation.sandbox.home().join("key")).unwrap();
    let (folder, token_file) = (conversation.sandbox.path(""), &conversation.token_file);
    let event = dialect.event(Before(Shell("ls")), 99, folder.to_str().unwrap());
    let mut hook = conversation.sandbox.command(&["hook", host, "--token-file", token_file]);
    let answer =
        serde_json::from_slice(&with_stdin(&mut hook, event.to_string().as_bytes()).stdout);
    assert!(dialect.denial(&answer.unwrap()).is_some(), "an outage must deny");
}

macro_rules! contracts {
    ($($test:ident: $host:literal, $dialect:ident, $caller:literal;)+) => {
        $(#[test]
        fn $test() {
            keeps_the_contract($host, Dialect::$dialect, $caller);
        })+
    };
}

contracts! {
    claude_code: "claude-code", ClaudeCode, "claude-code";
    codex: "codex", Codex, "codex";
    gemini: "gemini", Gemini, "gemini";
    copilot: "copilot", Copilot, "copilot";
    vs_code: "copilot", VsCode, "copilot";
    opencode: "opencode", OpenCode, "opencode";
    cursor: "cursor", Cursor, "cursor";
    copilot_through_claude_codes_hook: "claude-code", CopilotAsClaude, "copilot";
    cursor_through_claude_codes_hook: "claude-code", Cursor, "cursor";
}

#[test]
fn a_host_that_has_its_own_hook_is_not_answered_by_claude_codes_too() {
    for (guest, dialect) in [("cursor", Dialect::Cursor), ("copilot", Dialect::CopilotAsClaude)] {
        let conversation = Conversation::new("claude-code", dialect);
        conversation.sandbox.json(&["install", guest]);
        assert_eq!(conversation.call(Shell("git stash"), 0), None);
        assert_eq!(conversation.sandbox.json(&["sessions"])["sessions"], json!([]));
    }
}
