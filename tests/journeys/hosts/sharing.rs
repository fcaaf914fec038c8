//! Installing in a repository that a team shares, and in its worktrees.

use std::fs;

use serde_json::json;

use crate::sandbox::{Sandbox, with_stdin};

const HOSTS: [&str; 6] = ["claude-code", "codex", "gemini", "copilot", "opencode", "cursor"];

/// What a script prints, in the working folder.
fn shell(sandbox: &Sandbox, script: &str) -> String {
    let script = format!(
        "commit() {{ git add -A && git -c user.name=a -c user.email=a@example.com commit -qm a; }}; {script}"
    );
    let output = sandbox.program("sh").args(["-ec", &script]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn repository_with(file: &str) -> Sandbox {
    let sandbox = Sandbox::on_a_file();
    sandbox.write(file, "{}\n");
    shell(&sandbox, "git init -q; commit");
    sandbox
}

#[test]
fn installing_leaves_git_status_clean_and_uninstalling_leaves_nothing() {
    let sandbox = repository_with(".mcp.json");
    let state =
        || shell(&sandbox, "cat .git/info/exclude; find . -path ./.git -prune -o -print | sort");
    let before = state();
    assert!(sandbox.run(&["install", "claude-code"]).contains("Git tracks .mcp.json"));
    for host in HOSTS {
        sandbox.json(&["install", host]);
        assert_eq!(sandbox.json(&["install", host])["changes"], json!([]));
    }
    assert_eq!(shell(&sandbox, "git status --short"), "");
    assert_eq!(sandbox.json(&["doctor"])["healthy"], true);
    for host in HOSTS {
        sandbox.json(&["uninstall", host]);
    }
    assert_eq!(state(), before);
}

#[test]
fn shared_entries_hold_no_path_and_work_for_whoever_has_installed() {
    let sandbox = repository_with(".gemini/settings.json");
    assert_eq!(sandbox.refusal(&["install", "gemini"])["code"], "settings_tracked");
    sandbox.json(&["install", "claude-code"]);
    for host in HOSTS {
        sandbox.json(&["install", host, "--shared"]);
    }
    let committed = shell(&sandbox, "commit; git show");
    assert!(
        committed.contains("+++ b/.mcp.json")
            && !sandbox.path(".claude/settings.local.json").exists()
    );
    assert!(
        !committed.contains(sandbox.home().parent().unwrap().to_str().unwrap())
            && !committed.contains("token")
    );

    sandbox.write("../rules.toml", "[[rule]]\nid = 'no-stash'\nruns = 'git stash'\ndeny = true");
    sandbox.json(&["rule", "enforce", "../rules.toml"]);
    shell(&sandbox, "git worktree add -q ../other");
    let settings: serde_json::Value =
        serde_json::from_slice(&fs::read(sandbox.path(".gemini/settings.json")).unwrap()).unwrap();
    let command = settings["hooks"]["BeforeTool"][0]["hooks"][0]["command"].as_str().unwrap();
    let answer = |path: Option<&str>| {
        let event = json!({"hook_event_name": "BeforeTool", "tool_name": "run_shell_command", "tool_input": {"command": "git stash"}});
        let mut hook = sandbox.program("/bin/sh");
        hook.args(["-c", command])
            .current_dir(sandbox.path("../other"))
            .envs(path.map(|path| ("PATH", path)));
        let output = with_stdin(&mut hook, event.to_string().as_bytes());
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    };
    assert!(answer(None).contains("no-stash"));
    assert_eq!(answer(Some("/nowhere")), "");
    sandbox.json(&["uninstall", "gemini"]);
    assert_eq!(answer(None), "");
    sandbox.json(&["install", "gemini"]);
    assert!(answer(None).contains("no-stash"));
    assert_eq!(shell(&sandbox, "git status --short"), "");
    sandbox.json(&["uninstall", "gemini", "--shared"]);
    assert!(!sandbox.path(".gemini/settings.json").exists());
}

#[test]
fn the_doctor_says_how_to_cover_a_new_worktree() {
    let sandbox = repository_with("a.json");
    sandbox.json(&["install", "claude-code"]);
    let said = shell(&sandbox, "git worktree add -q ../other; cd ../other; heeded doctor || true");
    assert!(
        said.contains("new worktree") && said.contains("run `heeded install claude-code`"),
        "{said}"
    );
    assert_eq!(
        shell(
            &sandbox,
            "cd ../other; heeded install claude-code >&2; heeded doctor >&2; git status --short"
        ),
        ""
    );
}

#[test]
fn the_doctor_finds_hooks_that_the_users_own_settings_switch_off() {
    let sandbox = Sandbox::new();
    sandbox.json(&["install", "claude-code"]);
    sandbox.write("../.claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert!(sandbox.run(&["doctor"]).contains("Its hooks are switched off."));
    sandbox.write(".claude/settings.json", r#"{"disableAllHooks": false}"#);
    assert_eq!(sandbox.json(&["doctor"])["healthy"], true);
}

#[test]
fn install_with_no_name_lists_the_hosts_in_use_and_changes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("GEMINI.md", "");
    sandbox.write("../.cursor/argv.json", "");
    let said = sandbox.run(&["install"]);
    assert!(said.contains("heeded install gemini") && said.contains("found ~/.cursor"), "{said}");
    assert!(!sandbox.path(".gemini").exists());
}

#[test]
fn codex_is_given_the_stores_variables_and_outwaits_the_slowest_server() {
    let sandbox = Sandbox::new();
    let server = crate::sandbox::repository_file("tests/journeys/guard/mock_server.py");
    sandbox.json(&["install", "codex"]);
    sandbox.json(&[
        "server",
        "add",
        "shop",
        "--timeout",
        "900",
        "--",
        "python3",
        server.to_str().unwrap(),
    ]);
    assert!(sandbox.run(&["doctor"]).contains("config.toml has changed, or is out of date"));
    sandbox.json(&["install", "codex"]);
    let settings = fs::read_to_string(sandbox.path(".codex/config.toml")).unwrap();
    assert!(
        settings.contains("tool_timeout_sec = 1080") && settings.contains("PGPASSWORD"),
        "{settings}"
    );
}

/// A repository whose rule denies `git stash`.
fn repository_with_a_rule() -> Sandbox {
    let sandbox = repository_with("a.json");
    sandbox.write("../rules.toml", "[[rule]]\nid = 'no-stash'\nruns = 'git stash'\ndeny = true");
    sandbox.json(&["rule", "enforce", "../rules.toml"]);
    sandbox
}

/// Whether Claude Code's shared hook denies `git stash`, at the end of this script.
fn stash_is_denied_after(sandbox: &Sandbox, script: &str) -> bool {
    let event = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git stash"}});
    shell(sandbox, &format!("{script}; echo '{event}' | heeded hook claude-code --shared"))
        .contains("no-stash")
}

#[test]
fn shared_hooks_hold_in_a_nested_repository_and_outside_the_checkout() {
    let sandbox = repository_with_a_rule();
    sandbox.json(&["install", "claude-code", "--shared"]);
    assert!(stash_is_denied_after(&sandbox, "git init -q nested; cd nested"));
    assert!(stash_is_denied_after(&sandbox, "export CLAUDE_PROJECT_DIR=$PWD; cd .."));
}

#[test]
fn cursors_shared_hooks_hold_for_a_teammate_who_installed_only_claude_code() {
    let sandbox = repository_with_a_rule();
    shell(&sandbox, "heeded install cursor --shared; commit; heeded uninstall cursor");
    sandbox.json(&["install", "claude-code"]);
    let event = json!({"hook_event_name": "preToolUse", "cursor_version": "2", "tool_name": "Shell", "tool_input": {"command": "git stash"}});
    let answer = shell(&sandbox, &format!("echo '{event}' | heeded hook cursor --shared"));
    assert!(answer.contains("no-stash"), "{answer}");
}

#[test]
fn personal_hooks_go_once_shared_ones_have_been_pulled() {
    for command in ["install", "uninstall"] {
        let sandbox = repository_with("a.json");
        shell(
            &sandbox,
            "heeded install claude-code; cp .claude/settings.local.json ..
            heeded install claude-code --shared; commit; cp ../settings.local.json .claude",
        );
        assert!(sandbox.run(&["doctor"]).contains("settings.local.json has changed"));
        sandbox.json(&[command, "claude-code"]);
        assert!(!sandbox.path(".claude/settings.local.json").exists());
        assert_eq!(shell(&sandbox, "git status --short"), "");
    }
}

#[test]
fn shared_hooks_stop_once_every_worktree_has_uninstalled() {
    let sandbox = repository_with_a_rule();
    shell(
        &sandbox,
        "heeded install claude-code --shared; commit; git worktree add -q ../other
        cd ../other; heeded install claude-code",
    );
    assert!(stash_is_denied_after(&sandbox, "heeded uninstall claude-code; cd ../other"));
    assert!(!stash_is_denied_after(&sandbox, "cd ../other; heeded uninstall claude-code"));
}

#[test]
fn every_host_moves_from_personal_entries_to_shared_ones() {
    let sandbox = repository_with("a.json");
    for host in HOSTS {
        sandbox.json(&["install", host]);
        sandbox.json(&["install", host, "--shared"]);
    }
    let committed = shell(&sandbox, "commit; git show");
    assert!(committed.contains("+++ b/.codex/config.toml") && !committed.contains("token"));
}

#[test]
fn sharing_in_one_worktree_shows_git_nothing_personal_in_another() {
    for host in HOSTS {
        let sandbox = repository_with("a.json");
        let in_other = |script: &str| shell(&sandbox, &format!("cd ../other; {script}"));
        shell(&sandbox, "git worktree add -q ../other");
        in_other(&format!("heeded install {host}"));

        let said = sandbox.run(&["install", host, "--shared"]);
        assert_eq!(in_other("git status --short"), "", "{host}");
        let advice = crate::web::found(&said, "`(git add -f [^`]+)`");
        let left_out = shell(&sandbox, &format!("{advice}; commit; git status --short --ignored"));
        assert_eq!(left_out, "", "{host}");
        assert!(!sandbox.run(&["install", host, "--shared"]).contains("git add"), "{host}");

        sandbox.json(&["uninstall", host, "--shared"]);
        assert_eq!(in_other("git status --short"), "", "{host}");
    }
}

#[test]
fn a_file_is_excluded_until_the_last_worktree_has_no_personal_copy() {
    for host in HOSTS {
        let sandbox = repository_with("a.json");
        let exclusions = || fs::read_to_string(sandbox.path(".git/info/exclude")).unwrap();
        let before = exclusions();
        let status = shell(
            &sandbox,
            &format!(
                "heeded install {host} >&2; git worktree add -q ../other
                (cd ../other; heeded install {host} >&2); git worktree move ../other ../moved
                heeded uninstall {host} >&2; git -C ../moved status --short"
            ),
        );
        assert_eq!(status, "", "{host}");

        sandbox.json(&["install", host, "--shared"]);
        shell(&sandbox, &format!("cd ../moved; heeded uninstall {host}"));
        assert_eq!(exclusions(), before, "{host}");
    }
}
