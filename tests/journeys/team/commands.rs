//! A command prints the same beside the store, through a server, and for the first release's client.

use serde_json::{Value, json};

use super::Server;
use crate::sandbox::{Sandbox, refused, repository_file, succeeded, text_of};

/// A project with a little of everything, a server, and a host that is trusted with tasks.
struct Team {
    sandbox: Sandbox,
    server: Server,
    token: String,
    lesson: String,
}

impl Team {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        let lesson = sandbox.remember("Staging listens on 7002");
        sandbox.write("wiki.md", "# Ports\n\nStaging has a port of its own.");
        sandbox.json(&["docs", "add", "wiki", "wiki.md"]);
        let token = text_of(&sandbox.json(&["agent", "add", "host", "--declares-tasks"])["token"]);
        Self { server: Server::start(&sandbox, &[]), sandbox, token, lesson }
    }

    fn json(&self, arguments: &[&str]) -> Value {
        succeeded(&self.sandbox.as_agent(&self.token, arguments))
    }

    /// The output and the status, in the form that `/v1/command` has for them.
    fn printed(&self, options: &[&str], arguments: &[&str]) -> Value {
        let mut command = self.sandbox.command(options);
        let output = command.args(arguments).env("HEEDED_TOKEN", &self.token).output().unwrap();
        json!({"output": String::from_utf8(output.stdout).unwrap(), "status": output.status.code()})
    }

    fn released(&self, errand: &Value, json: bool) -> Value {
        let body = json!({"errand": errand, "json": json}).to_string();
        let mut answer = self.server.answer_at("/v1/command", &self.token, &body);
        let output = answer["output"].as_str().unwrap_or_else(|| panic!("{errand}: {answer}"));
        answer["output"] =
            regex::Regex::new("\x1b\\[[0-9;]*m").unwrap().replace_all(output, "").into();
        answer
    }
}

const RUN: &str = r#"{"run":"r","agent":"host","required":[{"tool":"pay","arguments":{"to":8123456789012345677,"sum":1.10}}]}"#;

#[test]
fn what_only_reads_prints_the_same_at_every_door() {
    let team = Team::new();
    team.sandbox.write("run.json", RUN);
    team.json(&["runs", "start", "run.json"]);
    let decision = text_of(&team.json(&["recall", "staging"])["decision"]);
    team.json(&["assess", &decision, "applied", "--lesson", &team.lesson, "--reason", "Used it."]);
    team.json(&["turn", "--turn-id", "1", "--execute", "staging"]);
    let retrieval = text_of(&team.json(&["docs", "search", "staging"])["id"]);
    let lines = "{\"query\":\"staging\"}\noops\n";
    team.sandbox.write("queries", lines);
    let question = json!({"text": "staging"});
    let assessment = json!({"outcome": "applied", "reason": "Used it.", "lessons": [team.lesson]});
    let commands: [(&[&str], Value); 11] = [
        (&["lessons", "--all"], json!({"lessons": {"all": true}})),
        (&["search", "staging"], json!({"search": {"query": "staging", "limit": 10}})),
        (
            &["search", "--queries", "queries"],
            json!({"search_each": {"lines": lines, "limit": 10}}),
        ),
        (&["why", &team.lesson], json!({"why": team.lesson})),
        (&["why", &decision], json!({"why": decision})),
        (&["why", &retrieval], json!({"why": retrieval})),
        (&["docs", "show", &retrieval], json!({"show_docs": retrieval})),
        (&["runs", "show", "r"], json!({"run": {"show": "r"}})),
        (
            &["turn", "--turn-id", "2", "staging"],
            json!({"turn": {"id": "2", "execute": false, "question": question}}),
        ),
        (
            &["turn", "--turn-id", "1", "--execute", "staging"],
            json!({"turn": {"id": "1", "execute": true, "question": question}}),
        ),
        (
            &["assess", &decision, "applied", "--lesson", &team.lesson, "--reason", "Used it."],
            json!({"assess": {"decision": decision, "assessment": assessment, "lessons": [team.lesson]}}),
        ),
    ];
    let url = team.server.url();
    for (arguments, errand) in commands {
        for format in [&[][..], &["--json"]] {
            let local = team.printed(format, arguments);
            assert_ne!(local["output"], "", "{arguments:?}");
            assert_eq!(team.printed(&[format, &["--url", &url]].concat(), arguments), local);
            assert_eq!(team.released(&errand, !format.is_empty()), local);
        }
    }
}

#[test]
fn a_released_client_s_writes_are_recorded() {
    let team = Team::new();
    let send = |errand: Value| -> Value {
        serde_json::from_str(&text_of(&team.released(&errand, true)["output"])).unwrap()
    };
    assert_eq!(send(json!({"run": {"start": RUN}}))["run"], "r");
    let recall = send(json!({"recall": {"text": "staging"}}));
    assert_eq!(team.sandbox.json(&["why", &text_of(&recall["decision"])])["run"], "r");
    let found =
        send(json!({"search_docs": {"query": {"query": "staging", "limit": 5}, "sources": []}}));
    assert_eq!(found["passages"][0]["source"], "wiki");
    send(json!({"run": {"report": ["r", r#"{"calls":[]}"#]}}));
    assert_eq!(send(json!({"run": {"end": "r"}}))["standing"], "failed");
    assert_eq!(send(json!({"run": {"readback": "r"}}))["standing"], "failed");

    send(json!({"propose": "Production listens on 7003"}));
    let citing = json!({"lessons": [team.lesson], "evidence": ["r"]});
    send(
        json!({"propose_candidate": {"kind": "profile", "body": r#"{"id":"plain"}"#, "citing": citing}}),
    );
    let waiting = team.sandbox.json(&["review"]).to_string();
    assert!(waiting.contains("7003") && waiting.contains("plain"), "{waiting}");
    let unknown = team.server.answer_at("/v1/command", &team.token, r#"{"errand":"forget"}"#);
    assert_eq!(unknown["code"], "version_mismatch");
}

#[test]
fn many_queries_go_in_batches_and_their_answers_stay_in_step() {
    let team = Team::new();
    let lines = ["{\"query\":\"staging\"}\n", "oops\n", "{\"query\":\"\"}\n"];
    team.sandbox.write("queries", lines.concat().repeat(340));
    let printed = team.printed(&["--url", &team.server.url()], &["search", "--queries", "queries"]);
    let answers = text_of(&printed["output"]);
    let marks = ["7002", "query_malformed", r#""lessons":[]"#].into_iter().cycle();
    assert_eq!(answers.lines().count(), 1020);
    assert!(answers.lines().zip(marks).all(|(answer, mark)| answer.contains(mark)));
}

#[test]
fn only_a_trusted_host_imports_runs() {
    let team = Team::new();
    let file = repository_file("docs/examples/runs.jsonl");
    let import = ["runs", "import", file.to_str().unwrap()];
    let plain = text_of(&team.sandbox.json(&["agent", "add", "plain"])["token"]);
    assert_eq!(refused(&team.sandbox.as_agent(&plain, &import))["code"], "owner_only");
    assert_eq!(team.json(&import)["added"], 6);
    assert_eq!(team.json(&[&["--url", &team.server.url()], &import[..]].concat())["unchanged"], 6);
}

#[test]
fn a_server_that_does_not_let_a_command_in_is_its_one_error() {
    let Team { sandbox, server, token, .. } = Team::new();
    sandbox.write("queries", "{\"query\":\"a\"}\n".repeat(2));
    let url = server.url();
    let check = |token: &str, code: &str| {
        for command in [["search", "--queries", "queries"], ["turn", "--turn-id", "1"]] {
            let output = sandbox.as_agent(token, &[&["--url", &url], &command[..]].concat());
            assert_eq!(refused(&output)["code"], code, "{command:?}");
        }
    };
    check("wrong", "token_unknown");
    drop(server);
    check(&token, "server_unavailable");
}
