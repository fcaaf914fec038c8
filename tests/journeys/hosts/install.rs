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
    let installed = sandbox.json(&["install", "cursor"]);
    assert!(
        text_of(&installed["notes"][0]).contains("heeded import AGENTS.md")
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
    insta::assert_snapshot!(sandbox.run(&["doctor"]));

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
