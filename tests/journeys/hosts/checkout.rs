//! `.heeded/rules.toml`, and a repository that is moved.

use std::fs;

use serde_json::{Value, json};

use super::Installed;
use super::following::git;
use crate::sandbox::{Sandbox, each, succeeded, text_of, with_stdin};

const FILE: &str = ".heeded/rules.toml";

fn denying(id: &str, command: &str) -> String {
    format!("[[rule]]\nid = '{id}'\nruns = '{command}'\ndeny = true\n")
}

fn accepted(text: &str) -> Installed {
    let host = Installed::new("claude-code");
    host.sandbox.write(FILE, text);
    host.sandbox.json(&["install", "claude-code"]);
    host
}

fn ids(rules: &Value) -> Vec<String> {
    rules.as_array().unwrap().iter().map(|rule| text_of(&rule["id"])).collect()
}

#[test]
fn an_accepted_rule_stays_until_the_owner_lifts_it() {
    let host = accepted(&denying("no-push", "git push"));
    let (sandbox, session) = (&host.sandbox, host.conversation("one"));
    assert!(session.run("git push").unwrap_err().contains("project's rule no-push"));

    sandbox.write(FILE, denying("no-push", "git push --force") + &denying("no-npm", "npm"));
    assert!(session.run("git push").is_err());
    assert!(session.run("npm i").unwrap_err().contains("unreviewed rule no-npm"));
    assert_eq!(sandbox.json(&["why", "no-npm"])["observed"]["stopped"], 1);
    assert_eq!(ids(&sandbox.json(&["rule", "list"])["unreviewed"]), ["no-npm", "no-push"]);

    fs::remove_file(sandbox.path(FILE)).unwrap();
    session.run("npm i").unwrap();
    sandbox.json(&["install", "claude-code"]);
    assert!(session.run("heeded sync").unwrap_err().contains("the owner's"));
    assert!(session.run("git push").is_err());
    assert_eq!(ids(&sandbox.json(&["sync"])["lifted"]), ["no-push"]);
    session.run("git push").unwrap();
}

#[test]
fn the_owner_accepts_exactly_what_was_shown() {
    let host = accepted(&(denying("no-push", "git push") + &denying("no-yarn", "yarn")));
    let sandbox = &host.sandbox;
    let text = denying("no-push", "git push --force")
        + &denying("no-npm", "npm")
        + "because = 'Use pnpm.'";
    sandbox.write(FILE, &text);
    let digest = text_of(&sandbox.json(&["sync", "--dry-run"])["digest"]);
    sandbox.write(FILE, "");
    assert_eq!(sandbox.refusal(&["sync", "--digest", &digest])["code"], "rules_changed");
    sandbox.write(FILE, &text);
    insta::assert_snapshot!(
        [sandbox.run(&["sync", "--digest", &digest]), sandbox.run(&["sync"])].join("\n")
    );

    sandbox.json(&["rule", "suspend", "no-npm"]);
    host.conversation("one")
        .run("npm i")
        .expect("the file's copy does not undo the owner's decision");
}

#[test]
fn a_broken_file_leaves_its_last_good_rules_and_the_person_is_told_once() {
    let host = Installed::new("claude-code");
    let session = host.conversation("one");
    let notice =
        || session.send("UserPromptSubmit", json!({"prompt": "go"}))["systemMessage"].take();
    host.sandbox
        .write(FILE, format!("\u{feff}{}", denying("no-push", "git push").replace('\n', " \r\n")));
    assert!(text_of(&notice()).contains("differs from the accepted rules: 1 new"));
    assert_eq!(notice(), Value::Null);

    let failing_its_test = denying("other", "make") + "passes = 'make'";
    for broken in
        ["[[rule]\n", &failing_its_test, "[[rule]]\nid = 'm'\ntool = 'shop__deploy'\ndeny = true"]
    {
        host.sandbox.write(FILE, broken);
        assert!(session.run("git push").is_err() && session.run("make").is_ok());
        assert!(text_of(&notice()).contains("Its last good rules stay in force"));
        let doctor = host.sandbox.run(&["doctor"]);
        assert!(doctor.starts_with("status: 1") && doctor.contains("last good rules"), "{doctor}");
    }
    fs::remove_file(host.sandbox.home().join("key")).unwrap();
    assert!(session.run("git push").is_err(), "a firm rule fails closed");
}

#[test]
fn an_unreviewed_rule_holds_only_in_its_own_checkout() {
    let host = Installed::new("claude-code");
    for step in ["init -q", "commit -q --allow-empty -m one", "worktree add -q ../second"] {
        git(&host.sandbox, step);
    }
    host.sandbox.write(&format!("../second/{FILE}"), denying("no-push", "git push"));
    let is_denied_in = |folder| {
        let event = json!({
            "hook_event_name": "PreToolUse", "session_id": "s", "cwd": host.sandbox.path(folder),
            "tool_name": "Bash", "tool_input": {"command": "git push"},
        });
        host.raw(&event.to_string()).contains("deny")
    };
    assert_eq!(["", "../second"].map(is_denied_in), [false, true]);
}

#[test]
fn a_moved_repository_keeps_its_lessons_and_rules() {
    for is_installed in [true, false] {
        let sandbox = Sandbox::new();
        sandbox.write("shop/AGENTS.md", "- Staging uses port 7001\n");
        sandbox.write(&format!("shop/{FILE}"), denying("no-push", "git push"));
        let run = |folder, words: &[&str]| {
            sandbox
                .command(&["--json"])
                .args(words)
                .current_dir(sandbox.path(folder))
                .output()
                .unwrap()
        };
        succeeded(&run(
            "shop",
            if is_installed { &["install", "claude-code", "--import"] } else { &["import"] },
        ));
        let before = each(&succeeded(&run("shop", &["lessons"])), "id");
        fs::rename(sandbox.path("shop"), sandbox.path("store")).unwrap();

        let old = sandbox.path("shop").to_str().unwrap().to_owned();
        let offered = String::from_utf8(run("store", &["doctor"]).stdout).unwrap();
        assert!(offered.contains(&format!("`heeded relocate {old}`")), "{offered}");
        succeeded(&run("store", &["relocate", &old]));
        assert_eq!(each(&succeeded(&run("store", &["lessons"])), "id"), before);
        if !is_installed {
            continue;
        }
        succeeded(&run("store", &["doctor"]));
        fs::remove_dir_all(sandbox.path("store/.heeded")).unwrap();
        sandbox.write("store/AGENTS.md", "- Staging uses port 7002\n");
        let settings: Value = serde_json::from_slice(
            &fs::read(sandbox.path("store/.claude/settings.local.json")).unwrap(),
        )
        .unwrap();
        let hook = |mut event: Value| {
            event["cwd"] = json!(sandbox.path("store"));
            let command = text_of(&settings["hooks"]["Stop"][0]["hooks"][0]["command"]);
            let output = with_stdin(
                sandbox.program("sh").args(["-c", &command]),
                event.to_string().as_bytes(),
            );
            String::from_utf8(output.stdout).unwrap()
        };
        assert!(
            hook(json!({"hook_event_name": "UserPromptSubmit", "prompt": "staging port"}))
                .contains("7002")
        );
        let push = json!({"hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": "git push"}});
        assert!(hook(push).contains("no-push"));
    }
}

#[test]
fn relocating_hides_no_lesson() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.refusal(&["relocate", "/nowhere"])["code"], "not_found");
    sandbox.json(&["--project", "/old", "remember", "Sign commits"]);
    sandbox.remember("Tag releases");
    assert_eq!(sandbox.refusal(&["relocate", "/old"])["code"], "project_not_empty");
}
