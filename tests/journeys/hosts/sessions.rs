//! The record of a session: what it tells, what it leaves out, and how it goes.

use std::fs;
use std::time::Duration;

use heeded::{Heeded, Home, Project};
use heeded_receipts::ledger::{Kind, Ledger, Scan};
use serde_json::{Value, json};

use super::Installed;
use crate::client::Client;
use crate::guard::Shop;
use crate::sandbox::{Sandbox, text_of};

const RULES: &str = r#"
    [[rule]]
    id = "use-pnpm"
    runs = "npm"
    instead = "pnpm"
    remind = true
    lesson = "AGENTS.md:1"

    [[rule]]
    id = "no-push"
    runs = "git push"
    remind = true

    [[rule]]
    id = "no-debugger"
    adds = 'debugger'
    deny = true
"#;

/// Built in pieces, so that no scanner takes this file for a leak.
fn credential() -> String {
    format!("ghp_{}", "q7Zr4Lm9Tb2Vx8Kd5Wn3Hs6Fy1Jc0PgA4uE2")
}

fn ids(sandbox: &Sandbox) -> Vec<String> {
    let listed = sandbox.json(&["sessions"]);
    listed["sessions"].as_array().unwrap().iter().map(|session| text_of(&session["id"])).collect()
}

fn after_a_days_work() -> Installed {
    let host = Installed::new("claude-code");
    host.sandbox.write("AGENTS.md", "- Install packages with pnpm.\n- Keep functions short.\n");
    host.sandbox.json(&["import", "AGENTS.md"]);
    host.enforce(RULES);
    let session = host.conversation("monday-1");
    session.send("SessionStart", json!({"source": "startup"}));
    session.prompt("install packages");
    session.run("npm i zod").unwrap_err();
    session.run("pnpm add zod").unwrap();
    let content = json!({"file_path": host.sandbox.path("a.js"), "content": "debugger // why"});
    session.begin("Write", content).unwrap_err();
    session.subagent("helper").write("a.js", "run()");
    session.fail("pnpm test");
    session.finish(false).unwrap();
    session.prompt("push it");
    session.run("git push").unwrap_err();
    session.run("git push").unwrap();
    session.run("heeded approve a-1").unwrap_err();
    session.begin("Bash", json!({"command": "pnpm dev"})).unwrap();
    host
}

#[test]
fn a_session_is_listed_and_told_and_so_are_its_rules_and_lessons() {
    let Installed { sandbox, .. } = after_a_days_work();
    let listed = &sandbox.json(&["sessions"])["sessions"][0];
    assert_eq!([&listed["id"], &listed["host"]], ["monday-1", "claude-code"]);
    let shown =
        [&["sessions"][..], &["why", "monday"], &["lessons"]].map(|words| sandbox.run(words));
    insta::assert_snapshot!(shown.join("\n"));

    let from = |rule| sandbox.run(&["why", rule]).split_once("  observed").unwrap().1.to_owned();
    insta::assert_snapshot!(["use-pnpm", "no-push", "no-debugger"].map(from).join("\n"));
    let lesson = text_of(&sandbox.json(&["lessons"])["lessons"][0]["id"]);
    let story = sandbox.json(&["why", &lesson]);
    assert_eq!(story["observed"], json!({"kept": 2, "broken": 0, "stopped": 1, "unknown": 1}));
    assert_eq!(story["usage"]["applied"], 0, "what was observed is not what was reported");
}

/// All that the owner's key can read, of the ledger's kinds that a hook writes and of the sessions.
fn everything_stored(sandbox: &Sandbox) -> String {
    let mut home = Home::new(sandbox.home());
    if let Some(url) = &sandbox.database {
        home = home.with_postgres(url).unwrap();
    }
    let project = Project::around(&sandbox.path("")).unwrap();
    let ledger = heeded_store::Store::open_or_create(&home).unwrap().ledger(project.name());
    let kinds = heeded_guard::CARRIED_FORWARD.iter().chain(heeded_evidence::CARRIED_FORWARD);
    let scan = |kind: &Kind| ledger.scan(Scan::Revisions(*kind), 0, usize::MAX).unwrap();
    let bodies = kinds.flat_map(scan).filter_map(|record| record.body);
    let mut stored = String::from_utf8_lossy(&bodies.collect::<Vec<_>>().concat()).into_owned();
    let owner = Heeded::new(home, project);
    for id in ids(sandbox) {
        stored += &serde_json::to_string(&owner.why(&id).unwrap()).unwrap();
    }
    stored
}

#[test]
fn no_content_output_or_credential_is_stored() {
    let host = Installed::new("claude-code");
    host.sandbox.remember("Deploy from the main branch only.");
    let on_a_tool =
        "[[rule]]\nid = 'old'\ntool = 'Write'\nrequire = [{ at = '/content', present = true }]";
    host.enforce(&format!("{RULES}\n{on_a_tool}"));
    let session = host.conversation("one");
    let credential = credential();
    session.prompt(&format!("deploy from main with {credential}"));
    session.prompt(&format!("try {credential}"));
    session.write(".env", "PRIVATE words");
    for command in [
        "cat > .env <<EOF\nPRIVATE words\nEOF",
        "echo PRIVATE words | tee -a .env && make",
        "printf '%s\\n' PRIVATE >> .env",
        "sudo sh -c 'echo PRIVATE > .env'",
        "sed -i s/a/PRIVATE/ .env",
        "python - <<EOF\nprint('PRIVATE')\nEOF",
        &format!("GH_TOKEN={credential} gh pr list --token {credential}"),
    ] {
        session.run_printing(command, "PRIVATE output").unwrap();
    }
    session.run("echo 'debugger PRIVATE' >> a.js").unwrap_err();

    let stored = everything_stored(&host.sandbox);
    assert!(!stored.contains("PRIVATE") && !stored.contains(&credential), "{stored}");
    assert!(
        stored.contains("deploy from main with [masked]") && stored.contains(".env"),
        "{stored}"
    );
    assert!(!host.sandbox.home_shows("deploy from main"));
}

#[test]
fn a_large_write_and_a_silent_prompt_take_little_room() {
    const EVENTS: u64 = 40;
    let host = gated_on_a_file();
    let Some(host) = host else { return };
    let size = || {
        let files = fs::read_dir(host.sandbox.home()).unwrap();
        files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>()
    };
    let session = host.conversation("one");
    session.prompt("hello");
    session.write("first.go", "");

    let before = size();
    (0..EVENTS).for_each(|n| session.write(&format!("{n}.go"), &"var x = 1\n".repeat(10_000)));
    assert!(size() - before <= EVENTS * 2000, "{} bytes a write", (size() - before) / EVENTS);
    let before = size();
    (0..EVENTS).for_each(|_| _ = session.prompt(&"what is the weather like? ".repeat(100)));
    assert!(size() - before <= EVENTS * 1000, "{} bytes a prompt", (size() - before) / EVENTS);
}

/// `None` where the store is in PostgreSQL, whose size no file shows.
fn gated_on_a_file() -> Option<Installed> {
    let host = Installed::new("claude-code");
    host.sandbox.remember("Deploy from the main branch only.");
    host.enforce("[[rule]]\nid = 'g'\nruns = 'git commit'\nneeds = 'make'\ndeny = true");
    host.sandbox.database.is_none().then_some(host)
}

fn first_decision(story: &Value) -> String {
    let mut steps = story["steps"].as_array().unwrap().iter();
    text_of(&steps.find(|step| step["decision"].is_string()).unwrap()["decision"])
}

#[test]
fn old_sessions_go_with_no_command_and_take_their_prompts_along() {
    let host = after_a_days_work();
    let decision = first_decision(&host.sandbox.json(&["why", "monday-1"]));
    host.sandbox.json(&["sessions", "--keep-for", "1s"]);
    std::thread::sleep(Duration::from_millis(1100));
    host.conversation("tuesday").prompt("hello");

    host.sandbox.json(&["sessions", "--keep-for", "30d"]);
    assert_eq!(ids(&host.sandbox), ["tuesday"]);
    let story = host.sandbox.json(&["why", &decision]);
    assert_eq!((&story["question"], story["lessons"].as_array().unwrap().len()), (&Value::Null, 1));
}

#[test]
fn forget_takes_a_decision_a_session_or_all_that_is_old() {
    let host = after_a_days_work();
    let sandbox = &host.sandbox;
    host.conversation("tuesday").prompt("install packages again");
    host.conversation("wednesday").prompt("hello");

    let decision = first_decision(&sandbox.json(&["why", "tuesday"]));
    assert_eq!(sandbox.json(&["forget", &decision])["decisions_erased"], 1);
    assert!(!sandbox.run(&["why", "tuesday"]).contains("install packages again"));

    let decision = first_decision(&sandbox.json(&["why", "monday-1"]));
    assert_eq!(sandbox.json(&["forget", "monday-1"])["sessions_erased"], 1);
    assert_eq!(sandbox.json(&["why", &decision])["question"], Value::Null);
    assert_eq!(sandbox.json(&["why", "no-push"])["incidents"], json!([]));
    assert_eq!(sandbox.refusal(&["why", "monday-1"])["code"], "not_found");

    assert_eq!(sandbox.json(&["forget", "--older-than", "0s"])["sessions_erased"], 2);
    assert_eq!(ids(sandbox), [""; 0]);
}

#[test]
fn sessions_outlast_a_new_key_and_are_the_owners_alone() {
    let host = after_a_days_work();
    let before = host.sandbox.json(&["why", "monday-1"]);
    host.sandbox.json(&["key", "rotate"]);
    assert_eq!(host.sandbox.json(&["why", "monday-1"]), before);

    let token = text_of(&host.sandbox.json(&["agent", "add", "other"])["token"]);
    for words in [&["sessions"][..], &["why", "monday-1"]] {
        assert!(!host.sandbox.as_agent(&token, words).status.success());
    }
    assert!(host.sandbox.json(&["--project", "other", "sessions"])["sessions"] == json!([]));
}

#[test]
fn a_rule_on_an_mcp_tool_lists_what_it_has_stopped() {
    let shop = Shop::new();
    shop.client().call("shop__close_order", r#"{"order":7}"#, None);
    let incident = &shop.sandbox.json(&["why", "close-needs-approval"])["incidents"][0];
    let told = ["agent", "host", "call", "observed", "answer"].map(|key| text_of(&incident[key]));
    assert_eq!(told, ["coder", "mcp", "order=7", "stopped", "needs_approval"]);
}

#[test]
fn a_conversations_hook_and_mcp_calls_are_one_session() {
    let in_codex = json!({"sessionId": "one", "x-codex-turn-metadata": {}});
    for (name, meta) in
        [("claude-code", json!({"claudecode/toolUseId": "main-2"})), ("codex", in_codex)]
    {
        let host = Installed::new(name);
        let session = host.conversation("one");
        session.run("ls").unwrap();
        session.begin("mcp__heeded__recall", json!({"question": "deploy"})).unwrap();
        host.conversation("two").run("ls").unwrap();

        let token_file = text_of(&host.sandbox.json(&["install", name])["token_file"]);
        let mut client = Client::opened(&host.sandbox, &fs::read_to_string(token_file).unwrap());
        let call = json!({"name": "recall", "arguments": {"question": "deploy"}, "_meta": meta});
        client.ask("tools/call", &call);
        let story = host.sandbox.json(&["why", "one"]);
        let kinds: Vec<_> =
            story["steps"].as_array().unwrap().iter().map(|step| &step["kind"]).collect();
        assert_eq!(kinds, ["call", "recall"], "{name}");
        assert_eq!(ids(&host.sandbox).len(), 2);
    }
}
