//! From a written lesson to a rule, with no hand work.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use super::Installed;
use super::transcript::Transcript;
use crate::client::Client;
use crate::sandbox::{Sandbox, text_of};

const FILE: &str = ".heeded/rules.toml";
const AGENTS: &str = "# Shop

- Never use `git stash`.
- Use pnpm, not npm.
- Run `pnpm lint` before committing.
- Keep functions small.
- For durations, use `performance.now()` instead of `Date.now()`.
";

fn with_lessons(text: &str) -> Sandbox {
    let sandbox = Sandbox::on_a_file();
    sandbox.write("AGENTS.md", text);
    sandbox
}

fn ids(output: &Value) -> Vec<String> {
    output["rules"].as_array().unwrap().iter().map(|rule| text_of(&rule["id"])).collect()
}

#[test]
fn drafts_are_a_rule_file_and_need_no_store() {
    let sandbox = with_lessons(AGENTS);
    let views: [&[&str]; 3] = [&["--advice"], &["--write"], &["--write"]];
    insta::assert_snapshot!(
        views.map(|view| sandbox.run(&[&["rule", "draft"], view].concat())).join("\n")
    );

    sandbox.write("saved.toml", sandbox.command(&["rule", "draft"]).output().unwrap().stdout);
    assert_eq!(sandbox.json(&["rule", "check", "saved.toml"])["rules"], 3);
    let brief = text_of(&sandbox.json(&["rule", "draft", "--prompt"])["prompt"]);
    assert!(
        brief.contains("AGENTS.md:6: Shop: Keep functions small.")
            && !brief.contains("git stash`.")
    );
    sandbox.write("example.toml", brief.split("```").nth(1).unwrap().trim_start_matches("toml"));
    assert_eq!(sandbox.json(&["rule", "check", "example.toml"])["tests"], 3);
    assert!(!sandbox.home().exists());
}

#[test]
fn every_reading_passes_its_own_tests_with_the_real_judge() {
    let sandbox = Sandbox::on_a_file();
    let sentences =
        fs::read_to_string(crate::sandbox::repository_file("crates/draft/tests/sentences.md"))
            .unwrap();
    for (number, sentence) in sentences.lines().enumerate() {
        sandbox.write(&format!("part [{number}]/AGENTS.md"), format!("- {sentence}\n"));
    }
    let drafted = sandbox.json(&["rule", "draft", "--write"]);
    let refused = drafted["advice"].as_array().unwrap().iter();
    let refused =
        Vec::from_iter(refused.filter(|advice| {
            advice["code"] == "failed_its_tests" || advice["code"] == "recommended"
        }));
    assert!(refused.is_empty(), "{refused:#?}");
    assert!(sandbox.json(&["rule", "check", FILE])["rules"].as_u64().unwrap() > 60);
}

#[test]
fn a_draft_never_stops_what_its_file_recommends() {
    let sandbox = with_lessons(
        "- Never use npm.\n- Never run `pytest`.\n- Never run `make clean`.\n\n\
         ## Commands\n\n```sh\nnpm publish\nuv run pytest\nmake clean\n```\n",
    );
    let drafted = sandbox.json(&["rule", "draft"]);
    assert_eq!(ids(&drafted), ["no-npm", "no-pytest"]);
    assert_eq!(drafted["rules"][0]["unless"], json!(["npm --version", "npm publish"]));
    assert_eq!(
        drafted["advice"][0]["reason"],
        "its rule would stop `make clean`, which line 7 recommends"
    );
}

#[test]
fn the_checkout_settles_a_doubt() {
    let sandbox = with_lessons("This project uses pnpm.\n");
    sandbox.write("yarn.lock", "");
    assert_eq!(
        sandbox.json(&["rule", "draft"])["rules"][0]["runs"],
        json!(["npm install", "npm ci"])
    );
}

#[test]
fn drafts_remind_through_the_hook_and_keep_their_folder() {
    let host = Installed::new("claude-code");
    host.sandbox.write("web/AGENTS.md", "- Never use npm.\n- No `any`.\n");
    host.sandbox.json(&["rule", "draft", "--write"]);
    let session = host.conversation("one");
    session.run("npm install").unwrap();
    assert!(session.run("cd web && npm install").unwrap_err().contains("Never use npm."));
    session.run("cd web && npm install").unwrap();

    let adding = |file: &str, text: &str| {
        session.begin("Write", json!({ "file_path": host.sandbox.path(file), "content": text }))
    };
    adding("api/a.ts", "let a: any").unwrap();
    adding("web/a.ts", "// such as: any\nlet a = 'b: any'").unwrap();
    adding("web/b.ts", "let a: any").unwrap_err();
}

#[test]
fn drafting_again_keeps_the_owners_decisions_and_tells_of_changed_lessons() {
    let sandbox = with_lessons(AGENTS);
    sandbox.json(&["rule", "draft", "--write"]);
    let written = fs::read_to_string(sandbox.path(FILE)).unwrap();
    let edited = format!(
        "# Ours.\n{}",
        written.rsplit_once("[[rule]]").unwrap().0.replace("remind", "deny")
    );
    sandbox.write(FILE, &edited);
    sandbox.json(&["install", "claude-code"]);

    sandbox.write("AGENTS.md", AGENTS.replace("`git stash`", "`git stash` in a worktree"));
    let again = sandbox.json(&["rule", "draft", "--write"]);
    assert_eq!(fs::read_to_string(sandbox.path(FILE)).unwrap(), edited);
    assert_eq!(again["stale"][0]["now"], "Never use `git stash` in a worktree.");
    assert!(
        sandbox.run(&["doctor"]).contains("the lesson of the rule no-git-stash has been reworded")
    );

    sandbox.write(FILE, "[[rule]\n");
    sandbox.refusal(&["rule", "draft", "--write"]);
    assert_eq!(fs::read_to_string(sandbox.path(FILE)).unwrap(), "[[rule]\n");
}

#[test]
fn the_past_shows_each_drafts_effect_and_leaves_a_noisy_one_out() {
    let sandbox = with_lessons("- Never use `git stash`.\n- Use `rg` instead of `grep`.\n");
    let greps = (0..12)
        .fold(Transcript::new("one", Path::new("/srv/shop")), |past, _| past.run("grep -r a ."));
    sandbox.write("past.jsonl", greps.run("git stash").to_string());
    insta::assert_snapshot!(
        [
            sandbox.run(&["rule", "draft", "--history", "past.jsonl"]),
            sandbox.run(&["audit", "past.jsonl"])
        ]
        .join("\n")
    );
    assert_eq!(
        ids(&sandbox.json(&["rule", "draft", "--noisy", "--history", "past.jsonl"])).len(),
        2
    );
    assert!(!sandbox.path(FILE).exists());
}

#[test]
fn an_agents_own_draft_has_no_force_until_the_owner_accepts_its_digest() {
    let host = Installed::new("claude-code");
    let (sandbox, session) = (&host.sandbox, host.conversation("one"));
    session.run("make deploy").unwrap();
    let token_file = text_of(&sandbox.json(&["install", "claude-code"])["token_file"]);
    let token = fs::read_to_string(token_file).unwrap();
    let mut client = Client::opened(sandbox, token.trim());
    let rule = |tests: &str| json!({ "toml": format!("[[rule]]\nid = 'no-deploy'\nruns = 'make deploy'\ndeny = true\n{tests}") });

    let tried = client.own("try_rule", &rule("stops = 'make build'"));
    assert_eq!(tried["failures"].as_array().unwrap().len(), 1);
    assert_eq!(tried["rules"][0]["examples"], json!(["make deploy"]));
    assert_eq!(client.own("propose_rule", &rule(""))["code"], "rule_invalid");
    assert_eq!(
        client.own("propose_rule", &rule("stops = 'make deploy'\npasses = 'make'"))["id"],
        "no-deploy"
    );
    session.run("make deploy").unwrap();

    let digest = text_of(&sandbox.json(&["review"])["candidates"][0]["sha256"]);
    sandbox.refusal(&["rule", "mandate", "no-deploy"]);
    sandbox.refusal(&["rule", "shadow", "no-deploy"]);
    sandbox.json(&["rule", "mandate", "no-deploy", "--digest", &digest]);
    session.run("make deploy").unwrap_err();
    assert_eq!(sandbox.json(&["review"])["candidates"], json!([]));
}
