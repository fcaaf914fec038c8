//! Installing, uninstalling and the doctor.

use std::fs;

use serde_json::{Value, json};

use super::Installed;
use crate::client::Client;
use crate::sandbox::{Sandbox, refused, text_of};

const THEIRS: [(&str, &str); 5] = [
    (
        ".claude/settings.local.json",
        "{\n    \"hooks\": {\n        \"PreToolUse\": [\n            { \"hooks\": [{ \"command\": \"mine\" }] }\n        ]\n    },\n    \"n\": 1.50\n}\n",
    ),
    (
        ".mcp.json",
        "\u{feff}{\r\n  \"mcpServers\": {\r\n    \"other\": { \"env\": { \"KEY\": \"hunter2\" } },\r\n    \"z\": {}\r\n  }\r\n}\r\n",
    ),
    (".codex/hooks.json", "{\n  \"description\": \"mine\"\n}\n"),
    (
        ".codex/config.toml",
        "# mine\nmodel = 'x'  # why\n\n[mcp_servers.other]\ncommand = \"other\"\n",
    ),
    (
        "hermes/config.yaml",
        "# mine\nmemory:\n  provider: other  # why\nplugins:\n  enabled:\n    - theirs\n",
    ),
];

/// Every file of the working folder, Hermes's home included.
fn files(sandbox: &Sandbox) -> String {
    let listed = sandbox
        .program("sh")
        .args(["-c", "find . -type f | sort | xargs -r tail -v -n +1"])
        .output();
    String::from_utf8(listed.unwrap().stdout).unwrap()
}

#[test]
fn installing_keeps_the_users_files_changes_nothing_twice_and_is_undone_exactly() {
    for has_files in [true, false] {
        let sandbox = Sandbox::new();
        THEIRS.iter().filter(|_| has_files).for_each(|(file, text)| sandbox.write(file, text));
        let (before, hosts) = (files(&sandbox), ["claude-code", "codex", "hermes"]);
        for host in hosts {
            let shown = sandbox.run(&["install", host, "--dry-run"]);
            assert!(shown.contains("--token-file") && !shown.contains("hunter2"), "{shown}");
        }
        assert!(files(&sandbox) == before && !sandbox.home().exists());

        let tokens = hosts.map(|host| {
            fs::read_to_string(text_of(&sandbox.json(&["install", host])["token_file"])).unwrap()
        });
        let (installed, records) = (files(&sandbox), sandbox.json(&["verify"]));
        assert!(tokens.iter().all(|token| !installed.contains(token.trim())));
        assert_eq!(installed.contains("provider: other"), has_files);
        for host in hosts {
            assert_eq!(sandbox.json(&["install", host])["changes"], json!([]));
        }
        assert_eq!((files(&sandbox), sandbox.json(&["verify"])), (installed, records));

        for host in hosts {
            sandbox.json(&["uninstall", host]);
        }
        assert_eq!(files(&sandbox), before);
        assert!(tokens.iter().all(
            |token| refused(&sandbox.as_agent(token, &["lessons"]))["code"] == "token_unknown"
        ));
    }
}

#[test]
fn a_settings_file_that_cannot_be_edited_leaves_everything_as_it_was() {
    for broken in ["{\"mcpServers\": ", "{\"mcpServers\": [1]}", "[]"] {
        let sandbox = Sandbox::new();
        sandbox.write(".mcp.json", broken);
        assert_eq!(sandbox.refusal(&["install", "claude-code"])["code"], "settings_unusable");
        assert!(!sandbox.home().exists() && !sandbox.path(".claude").exists());
    }
}

#[test]
fn another_host_gets_a_working_entry_and_rule_files_are_only_offered() {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "- Deploy only with a ticket.\n");
    let installed = sandbox.json(&["install", "zed"]);
    assert!(
        text_of(&installed["notes"][0]).contains("`heeded import` makes lessons of AGENTS.md")
            && sandbox.texts(&["lessons"]).is_empty()
    );
    sandbox.json(&["install", "codex", "--import"]);

    let entry = &installed["mcp"]["mcpServers"]["heeded"];
    let mut command = sandbox.program(text_of(&entry["command"]));
    command.env_remove("HEEDED_HOME").args(entry["args"].as_array().unwrap().iter().map(text_of));
    let mut client = Client::of(&mut command);
    client.ask("initialize", &json!({}));
    assert_eq!(
        client.own("recall", &json!({"question": "deploy"}))["lessons"][0]["text"],
        "Deploy only with a ticket."
    );
    client.ask("tools/list", &json!({}));
    assert!(!client.line.contains("Bash"), "a host's own tools are not the proxy's to offer");
}

#[test]
fn the_doctor_says_what_is_enforced_and_what_to_do() {
    let Installed { sandbox, .. } = Installed::new("claude-code");
    let server = crate::sandbox::repository_file("tests/journeys/guard/mock_server.py");
    sandbox.json(&["server", "add", "shop", "--", "python3", server.to_str().unwrap()]);
    let examined = sandbox.run(&["doctor"]);
    let without_sizes = examined.lines().filter(|line| !line.contains(" kB"));
    insta::assert_snapshot!(Vec::from_iter(without_sizes).join("\n"));

    sandbox.json(&["install", "hermes"]);
    sandbox.write("drift", "");
    fs::remove_file(sandbox.path(".mcp.json")).unwrap();
    let output = sandbox.command(&["doctor", "--json"]).output().unwrap();
    let examined: Value = serde_json::from_slice(&output.stdout).unwrap();
    let problems =
        examined["findings"].as_array().unwrap().iter().filter(|it| it["health"] == "problem");
    assert_eq!(
        Vec::from_iter(problems.map(|it| text_of(&it["name"]))),
        ["claude-code", "hermes", "shop"]
    );
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn what_the_user_adds_to_our_entries_stays_and_no_secret_is_shown() {
    let Installed { sandbox, .. } = Installed::new("claude-code");
    let edit = |file: &str, change: &dyn Fn(&mut Value)| {
        let mut settings = serde_json::from_slice(&fs::read(sandbox.path(file)).unwrap()).unwrap();
        change(&mut settings);
        sandbox.write(file, settings.to_string());
    };
    edit(".mcp.json", &|it| it["mcpServers"]["heeded"]["env"] = json!({"A": "b"}));
    edit(".mcp.json", &|it| it["mcpServers"]["other"] = json!({"env": {"KEY": "hunter2"}}));
    edit(".claude/settings.local.json", &|it| {
        let hooks = &mut it["hooks"]["PreToolUse"][0]["hooks"];
        hooks[0]["onFailure"] = json!("block");
        hooks.as_array_mut().unwrap().push(json!({"command": "mine"}));
    });
    assert_eq!(sandbox.json(&["install", "Claude"])["changes"], json!([]));
    assert!(!sandbox.run(&["uninstall", "claude-code", "--dry-run"]).contains("hunter2"));
    sandbox.json(&["uninstall", "claude-code"]);
    assert!(files(&sandbox).contains("mine") && !files(&sandbox).contains("--token-file"));
    assert_eq!(sandbox.refusal(&["uninstall", "cursr"])["code"], "not_found");
}

#[test]
fn a_disabled_guard_is_enabled_again_and_a_broken_binding_is_not_overwritten() {
    let sandbox = Sandbox::new();
    sandbox.write("hermes/config.yaml", "plugins:\n  disabled: [theirs, heeded-guard]\n");
    sandbox.json(&["install", "hermes"]);
    assert!(files(&sandbox).contains("disabled: [theirs]"));
    sandbox.write("hermes/plugins/heeded-guard/binding.json", "{\"session_resolver\": ");
    assert_eq!(sandbox.refusal(&["install", "hermes"])["code"], "settings_unusable");
}

#[test]
fn a_hook_outlives_another_checkouts_uninstall_and_its_own_token() {
    let installed = Installed::new("claude-code");
    let (sandbox, project) =
        (&installed.sandbox, installed.sandbox.path("").canonicalize().unwrap());
    installed.enforce("[[rule]]\nid = 'no'\ntool = 'Bash'\nwhen = [{ at = '/command', equals = 'rm' }]\ndeny = true");
    sandbox.write("worktree/.git", "");
    for verb in ["install", "uninstall"] {
        let mut command =
            sandbox.command(&[verb, "claude-code", "--project", project.to_str().unwrap()]);
        assert!(command.current_dir(sandbox.path("worktree")).output().unwrap().status.success());
    }
    assert_eq!(
        [installed.bash("1", "ls").is_some(), installed.bash("2", "rm").is_some()],
        [false, true]
    );

    fs::remove_dir_all(sandbox.home().join("hosts")).unwrap();
    let from_below = json!({"hook_event_name": "PreToolUse", "cwd": sandbox.path("worktree"), "tool_name": "Bash", "tool_input": {"command": "rm"}});
    assert!(installed.raw(&from_below.to_string()).contains("deny"));
    assert!(sandbox.run(&["doctor"]).contains("Its hooks are here"));
}
