//! Action rules, through each host's real hook.

use std::fs;

use serde_json::{Value, json};

use super::Installed;
use crate::sandbox::{repository_file, text_of, with_stdin};

impl Installed {
    fn with_the_manuals_rules(host: &str) -> Self {
        let installed = Self::new(host);
        installed.enforce(
            &fs::read_to_string(repository_file("docs/examples/action-rules.toml")).unwrap(),
        );
        installed
    }

    /// The hook's whole answer to a call, which has a new id and whatever else `more` gives it.
    fn answer(&self, tool: &str, input: Value, more: Value) -> Value {
        let mut event = json!({
            "hook_event_name": "PreToolUse", "session_id": "session-1", "cwd": self.sandbox.path(""),
            "tool_use_id": fastrand::u64(..).to_string(), "tool_name": tool, "tool_input": input,
        });
        event.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
        serde_json::from_str(&self.raw(&event.to_string())).unwrap_or_default()
    }

    /// `deny`, `ask`, or `run`.
    fn decision(&self, tool: &str, input: Value, more: Value) -> String {
        let answer = self.answer(tool, input, more);
        answer["hookSpecificOutput"]["permissionDecision"].as_str().unwrap_or("run").to_owned()
    }

    fn on_line(&self, command: &str) -> String {
        self.decision("Bash", json!({"command": command}), Value::Null)
    }

    fn on_write(&self, file: &str, content: &str) -> String {
        self.decision(
            "Write",
            json!({"file_path": self.sandbox.path(file), "content": content}),
            Value::Null,
        )
    }
}

fn reason(answer: &Value) -> String {
    text_of(&answer["hookSpecificOutput"]["permissionDecisionReason"])
}

#[test]
fn one_rule_holds_for_every_tool_and_stops_no_innocent_call() {
    let host = Installed::with_the_manuals_rules("claude-code");
    host.sandbox.write("old.js", "debugger;\nstart();\n");
    let file = |name| host.sandbox.path(name);
    let decide = |tool, input| host.decision(tool, input, Value::Null);
    let stopped = [
        host.on_line("cd web && npm i"),
        host.on_line("sed -i 's/a/debugger/' src/a.js"),
        host.on_write("src/a.js", "debugger;"),
        decide("Monitor", json!({"command": "npm run dev"})),
        decide(
            "Edit",
            json!({"file_path": file("a.ts"), "old_string": "a", "new_string": "debugger"}),
        ),
        decide(
            "MultiEdit",
            json!({"file_path": file("a.ts"), "edits": [{"old_string": "a", "new_string": "debugger"}]}),
        ),
        decide("Read", json!({"file_path": file("api/.env")})),
    ];
    assert_eq!(stopped, ["deny"; 7]);
    let innocent = [
        host.on_line("pnpm install"),
        host.on_line("cat > notes.md <<EOF\nnpm i && git push\nEOF"),
        host.on_write("old.js", "debugger;\nstop();\n"),
        host.on_write("../elsewhere/a.js", "debugger;"),
        decide("Read", json!({"file_path": file(".env.example")})),
        decide("Read", json!({"file_path": file("app.environment.ts")})),
    ];
    assert_eq!(innocent, ["run"; 6]);

    host.sandbox.write(".env", "");
    assert_eq!([host.on_line("cat .e*"), host.on_line("cat *")], ["deny", "run"]);
    let twice = r#"{"hook_event_name":"PreToolUse","tool_name":"Bash","tool_input":{"command":"npm i","command":"ls"}}"#;
    assert!(host.raw(twice).contains(r#""permissionDecision":"deny""#));
}

#[test]
fn a_path_means_the_same_from_any_folder_and_in_any_worktree() {
    let host = Installed::new("claude-code");
    host.enforce("[[rule]]\nid = 'gen'\nwrites = '/src/gen/**'\ndeny = true");
    for folder in [".git/worktrees/w", "src", "vendor/nested/.git", "../tree", "../other"] {
        fs::create_dir_all(host.sandbox.path(folder)).unwrap();
    }
    host.sandbox.write(".git/worktrees/w/commondir", "../..");
    host.sandbox.write(
        "../tree/.git",
        format!("gitdir: {}", host.sandbox.path(".git/worktrees/w").display()),
    );
    let from = |folder, line: &str| {
        host.decision("Bash", json!({"command": line}), json!({"cwd": host.sandbox.path(folder)}))
    };
    assert_eq!(
        [
            from("src", "touch gen/a"),
            from("../tree", "touch src/gen/a"),
            from("../other", "touch ../work/src/gen/a"),
            from("vendor/nested", "touch ../../src/gen/a")
        ],
        ["deny"; 4]
    );
    assert_eq!(
        [from("../other", "touch src/gen/a"), from("vendor/nested", "touch src/gen/a")],
        ["run"; 2]
    );
}

#[test]
fn a_reminder_comes_once_for_a_context_a_rule_and_a_subject_until_the_next_prompt() {
    let host = Installed::new("codex");
    let lesson = host.sandbox.remember("Lock files are generated.");
    host.enforce(&format!(
        "[[rule]]\nid = 'commit'\nruns = ['git commit', 'git tag']\nremind = true\nbecause = 'Never commit unless asked.'\n\
         [[rule]]\nid = 'locks'\nwrites = '*.lock'\nremind = true\nlesson = '{lesson}'"
    ));
    let first = reason(&host.answer("Bash", json!({"command": "git commit -m a"}), Value::Null));
    insta::assert_snapshot!(first, @r#"Reminder, and not run yet. This call would run `git commit -m a`. The project's rule commit says: "Never commit unless asked." Change course if the rule applies here. If the user has asked for this, or the rule does not apply, repeat the call and it will go through."#);
    assert_eq!(
        [host.on_line("git commit -m b"), host.on_line("git tag v1"), host.on_line("git tag v1")],
        ["run", "deny", "run"]
    );
    assert_eq!(
        host.decision("Bash", json!({"command": "git commit"}), json!({"agent_id": "helper"})),
        "deny"
    );
    assert_eq!(
        host.decision("Bash", json!({"command": "git commit"}), json!({"session_id": "another"})),
        "deny"
    );

    assert!(
        reason(&host.answer("Bash", json!({"command": "rm a.lock"}), Value::Null))
            .contains("Lock files are generated.")
    );
    assert_eq!([host.on_line("touch a.lock"), host.on_line("touch b.lock")], ["run", "deny"]);
    host.event("UserPromptSubmit", json!({"prompt": "go on"}));
    assert_eq!(host.on_line("git commit"), "deny");
}

#[test]
fn in_an_outage_a_reminder_fails_open_and_a_firm_rule_closed_on_just_its_kind() {
    let host = Installed::new("claude-code");
    host.enforce("[[rule]]\nid = 'a'\nruns = 'git commit'\nremind = true\n[[rule]]\nid = 'b'\nwrites = 'gen/'\ndeny = true");
    fs::remove_file(host.sandbox.home().join("key")).unwrap();
    assert_eq!(
        [host.on_line("git commit"), host.on_write("a", ""), host.on_line("touch a")],
        ["run", "deny", "deny"]
    );
}

#[test]
fn only_a_host_that_can_ask_is_told_to() {
    let claude = Installed::with_the_manuals_rules("claude-code");
    let push = || json!({"command": "git -C site push"});
    let asked = claude.answer("Bash", push(), Value::Null);
    assert_eq!(asked["hookSpecificOutput"]["permissionDecision"], "ask");
    assert!(reason(&asked).contains("A push starts a deploy."));
    assert_eq!(claude.sandbox.json(&["approvals"])["pending"], json!([]));
    assert_eq!(claude.decision("Bash", push(), json!({"cursor_version": "2"})), "deny");

    let codex = Installed::with_the_manuals_rules("codex");
    assert!(
        reason(&codex.answer("Bash", push(), Value::Null))
            .contains("waits for the owner's approval")
    );
    assert_eq!(codex.on_line("git push && npm publish"), "deny");
    assert_eq!(codex.sandbox.json(&["approvals"])["pending"].as_array().unwrap().len(), 1);
}

#[test]
fn an_approval_binds_the_folder_and_all_but_the_description_and_the_person_is_told_how() {
    let host = Installed::with_the_manuals_rules("codex");
    let push = |description| json!({"command": "git push", "description": description});
    let refused = host.answer("Bash", push("Push it"), Value::Null);
    assert!(!reason(&refused).contains("heeded "), "{refused}");
    let told = text_of(&refused["systemMessage"]);
    let mut shell = host.sandbox.program("sh");
    let approved = shell
        .env_remove("HEEDED_HOME")
        .current_dir("/")
        .args(["-c", told.split_once(": ").unwrap().1])
        .output()
        .unwrap();
    assert!(approved.status.success(), "{told}: {approved:?}");

    assert_eq!(
        host.decision("Bash", push("Push it"), json!({"cwd": host.sandbox.path("other")})),
        "deny"
    );
    assert_eq!(
        host.decision("Bash", json!({"command": "git push", "timeout": 1}), Value::Null),
        "deny"
    );
    assert_eq!(
        [(); 2].map(|()| host.decision("Bash", push("Publish the branch"), Value::Null)),
        ["run", "deny"]
    );

    host.enforce("[[rule]]\nid = 'never'\nruns = 'git push'\ndeny = true");
    let waiting = text_of(&host.sandbox.json(&["approvals"])["pending"][0]["id"]);
    assert_eq!(host.sandbox.refusal(&["approve", &waiting])["code"], "call_cannot_run");
}

#[test]
fn a_patch_that_codex_takes_out_of_a_command_needs_no_second_approval() {
    let host = Installed::new("codex");
    host.enforce("[[rule]]\nid = 'ci'\nwrites = 'ci.yml'\napproval = true");
    let patch = "*** Begin Patch\n*** Add File: ci.yml\n+on: push\n*** End Patch";
    let command = |id| {
        let input = json!({"command": format!("apply_patch <<'EOF'\n{patch}\nEOF")});
        host.decision("Bash", input, json!({"tool_use_id": id}))
    };
    let part_of = |id| {
        host.decision("apply_patch", json!({"command": patch}), json!({"parent_tool_use_id": id}))
    };
    assert_eq!(command("1"), "deny");
    let waiting = text_of(&host.sandbox.json(&["approvals"])["pending"][0]["id"]);
    host.sandbox.json(&["approve", &waiting]);
    assert_eq!([command("2"), part_of("2"), part_of("1")], ["run", "run", "deny"]);

    host.enforce("[[rule]]\nid = 'other'\ntool = 'apply_patch'\napproval = true");
    assert_eq!(part_of("2"), "deny");
}

#[test]
fn files_are_found_behind_a_pattern_and_indenting_adds_nothing() {
    let host = Installed::with_the_manuals_rules("claude-code");
    host.enforce("[[rule]]\nid = 'sql'\nwrites = 'sql/**'\nexisting = true\ndeny = true");
    host.sandbox.write("old.js", "debugger;\n");
    host.sandbox.write(".env", "");
    let grep = |glob| host.decision("Grep", json!({"pattern": "KEY", "glob": glob}), Value::Null);
    assert_eq!([grep(".env*"), grep("*.js")], ["deny", "run"]);
    assert_eq!(host.on_line("find sql -name '*.sql' -delete"), "deny");
    assert_eq!(host.on_write("old.js", "if (a) {\n  debugger;\n}\n"), "run");
}

#[cfg(unix)]
#[test]
fn a_link_is_written_and_read_through_but_deleted_alone() {
    let host = Installed::new("claude-code");
    host.enforce(
        "[[rule]]\nid = 'w'\nwrites = 'AGENTS.md'\ndeny = true\n\
         [[rule]]\nid = 'r'\nreads = 'AGENTS.md'\ndeny = true",
    );
    host.sandbox.write("AGENTS.md", "");
    std::os::unix::fs::symlink("AGENTS.md", host.sandbox.path("CLAUDE.md")).unwrap();
    let lines = ["echo a >> CLAUDE.md", "cat CLAUDE.md", "rm CLAUDE.md"];
    assert_eq!(lines.map(|line| host.on_line(line)), ["deny", "deny", "run"]);
}

#[test]
fn action_rules_come_with_a_warning_while_the_hooks_are_out_of_date() {
    let host = Installed::with_the_manuals_rules("claude-code");
    let is_warned = || host.sandbox.json(&["rule", "list"]).to_string().contains("out of date");
    assert!(!is_warned());
    let settings = ".claude/settings.local.json";
    let installed = fs::read_to_string(host.sandbox.path(settings)).unwrap();
    host.sandbox.write(settings, installed.replace("|Monitor", ""));
    assert!(is_warned());
    assert_eq!(host.on_write(settings, &installed.replace("PreToolUse", "Off")), "deny");
}

#[test]
fn a_rule_that_a_bypassed_tool_escapes_comes_with_a_warning() {
    let host = Installed::new("codex");
    host.sandbox.json(&["install", "hermes", "--bypass", "write_file"]);
    host.sandbox.write("env.toml", "[[rule]]\nid = 'env'\nwrites = '.env'\ndeny = true");
    let cautions = host.sandbox.json(&["rule", "enforce", "env.toml"])["cautions"].to_string();
    assert!(cautions.contains("hermes") && cautions.contains("write_file"), "{cautions}");
}

#[test]
fn a_rule_that_stops_its_own_advice_gets_a_warning() {
    let host = Installed::new("codex");
    let cautions = |more: &str| {
        let rule = "[[rule]]\nid = 'uv'\nruns = 'pytest'\ninstead = 'uv run pytest'\ndeny = true";
        host.sandbox.write("uv.toml", format!("{rule}\n{more}"));
        host.sandbox.json(&["rule", "check", "uv.toml"]).to_string()
    };
    assert!(cautions("").contains("also stops `uv run pytest`"));
    assert!(!cautions("unless = 'uv run'").contains("also stops"));
}

#[test]
fn the_built_in_rules_need_no_store_and_leave_other_settings_alone() {
    let host = Installed::new("claude-code");
    let settings = ".claude/settings.local.json";
    let installed = fs::read_to_string(host.sandbox.path(settings)).unwrap();
    fs::remove_file(host.sandbox.home().join("key")).unwrap();
    let edit = |old: &str, new: &str| {
        host.decision(
            "Edit",
            json!({"file_path": host.sandbox.path(settings), "old_string": old, "new_string": new}),
            Value::Null,
        )
    };
    let hook_line = installed.lines().find(|line| line.contains("--token-file")).unwrap();
    let stopped = [
        host.on_line("heeded approve a-1"),
        host.on_line(&format!("rm -rf {}", host.sandbox.home().display())),
        host.on_line("echo > ~/home/covered/a"),
        host.on_line("rm $HEEDED_HOME/ledger.db"),
        host.on_line("rm -r .claude"),
        host.on_write(settings, "{}"),
        edit(hook_line, ""),
        edit("\"hooks\"", "\"disableAllHooks\": true, \"hooks\""),
    ];
    assert_eq!(stopped, ["deny"; 8]);
    let innocent = [
        host.on_line("heeded recall deploy; cat .claude/settings.local.json"),
        host.on_write(".claude/commands/a.md", "a"),
        host.on_write(settings, &installed.replacen('{', "{\n\"model\": \"a\",", 1)),
        host.on_write(settings, &installed.replace('\n', "")),
        edit("\"hooks\"", "\"permissions\": {}, \"hooks\""),
    ];
    assert_eq!(innocent, ["run"; 5]);
}

#[test]
fn a_refusal_that_rests_on_something_undecided_says_what() {
    let host = Installed::new("claude-code");
    host.enforce("[[rule]]\nid = 'x'\ntool = 'Bash'\nwhen = [{ at = '/cmd', contains = 'npm' }]\ndeny = true");
    insta::assert_snapshot!(host.bash("1", "ls").unwrap(), @r#"Denied: rule x, and Heeded could not tell whether /cmd contains "npm", because the call has no /cmd"#);
}

#[test]
fn the_same_rules_hold_in_hermes() {
    let host = Installed::with_the_manuals_rules("codex");
    let token = text_of(&host.sandbox.json(&["install", "hermes"])["token_file"]);
    let code = |tool: &str, arguments: Value| {
        let ids = json!({"session_id": "s", "task_id": "t", "turn_id": "1", "tool_call_id": fastrand::u64(..).to_string()});
        let request =
            json!({"ask": "call", "tool": tool, "arguments": arguments.to_string(), "ids": ids});
        let mut bridge = host.sandbox.command(&["hook", "hermes", "--token-file", &token]);
        let output =
            with_stdin(&mut bridge, format!("{request}\n{{\"result\":\"{{}}\"}}\n").as_bytes());
        let last: Value =
            serde_json::from_str(String::from_utf8(output.stdout).unwrap().lines().last().unwrap())
                .unwrap();
        serde_json::from_str::<Value>(&text_of(&last["result"])).unwrap()["code"]
            .as_str()
            .unwrap_or("ran")
            .to_owned()
    };
    let line = |command: &str| code("terminal", json!({"command": command}));
    assert_eq!(
        ["npm i", "git commit", "git commit", "git push", "heeded approve a-1"].map(line),
        ["denied", "reminder", "ran", "needs_approval", "denied"]
    );
    assert_eq!(code("write_file", json!({"path": "a.js", "content": "debugger"})), "denied");
    assert_eq!(
        code("patch", json!({"path": "a.js", "old_string": "a", "new_string": "debugger"})),
        "denied"
    );
    assert_eq!(code("read_file", json!({"path": ".env"})), "denied");
    assert_eq!(
        host.sandbox.refusal(&["install", "hermes", "--bypass", "read_file"])["code"],
        "rule_would_not_hold"
    );
}
