//! Runs that were recorded elsewhere.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, repository_file, text_of};

fn example() -> String {
    std::fs::read_to_string(repository_file("docs/examples/runs.jsonl")).unwrap()
}

#[test]
fn recorded_runs_are_checked_with_no_set_up_and_each_miss_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("runs.jsonl", example());
    insta::assert_snapshot!(sandbox.run(&["runs", "check", "runs.jsonl"]));
    let checked = sandbox.json(&["runs", "check", "runs.jsonl"]);
    assert_eq!(checked["summary"]["complete"]["pass_k"], json!([2.0 / 6.0, 0.0]));
    assert_eq!(checked["summary"]["end_state"]["pass_k"], json!([0.5, 1.0 / 3.0]));
    assert!(!sandbox.home().exists());

    let windows = format!("\u{feff}{}", example().replace('\n', "\r\n\r\n"));
    let array = format!("[\n{}\n]", example().trim().replace('\n', ",\n"));
    for saved in [
        windows.clone().into_bytes(),
        windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        array.into(),
    ] {
        sandbox.write("saved.json", saved);
        assert_eq!(sandbox.json(&["runs", "check", "saved.json"]), checked);
    }
}

#[test]
fn bad_lines_are_named_and_nothing_is_half_imported() {
    let sandbox = Sandbox::new();
    let bad = [
        r#"{"run":"a","required":[],"calls":[{"tool":"t","ok":"secret"}]}"#,
        r#"{"run":"b","required":[],"calls":[{"tool":"t","arguments":{"n":1,"n":2}}]}"#,
        r#"{"run":"c","calls":[]}"#,
        r#"{"run":"refund-1","required":[],"calls":[]}"#,
        r#"{"run":"d","requi"#,
    ];
    sandbox.write("runs.jsonl", example() + &bad.join("\n"));
    insta::assert_snapshot!(sandbox.run(&["runs", "import", "runs.jsonl"]));
    assert!(!sandbox.home().exists());

    let import = |text: String| {
        sandbox.write("runs.jsonl", text);
        let done = sandbox.json(&["runs", "import", "runs.jsonl"]);
        ["added", "revised", "unchanged"].map(|it| done[it].as_u64().unwrap())
    };
    assert_eq!(import(example()), [6, 0, 0]);
    assert_eq!(import(example().replacen(r#""ok":true"#, r#""ok":false"#, 1)), [0, 1, 5]);
    sandbox.write(
        "more.jsonl",
        format!("{}\n{}", r#"{"run":"new","required":[],"calls":[]}"#, bad[3]),
    );
    assert_eq!(sandbox.refusal(&["runs", "import", "more.jsonl"])["code"], "run_redeclared");
    assert_eq!(sandbox.json(&["runs", "list"])["total"], 6);
}

#[test]
fn transcripts_pair_each_reply_with_its_own_call_even_when_ids_repeat() {
    let call = |name: &str, arguments: &str| json!({"role": "assistant", "content": null, "tool_calls": [{"id": "same", "function": {"name": name, "arguments": arguments}}]});
    let reply = |content: &str| json!({"role": "tool", "tool_call_id": "same", "content": content});
    let messages = json!([
        {"role": "user", "content": "Refund order 7."},
        call("get_order", "{}"), reply("{\"error\": null}"),
        call("refund", "{\"order\": 7"), reply("Error: bad JSON"),
        call("refund", "{\"order\": 7.0}"), reply("Done"),
    ]);
    let actions =
        json!([{"name": "get_user", "kwargs": {}}, {"name": "refund", "kwargs": {"order": 7}}]);
    let tau = json!([{"task_id": 3, "trial": 1, "reward": 1.0, "info": {"task": {"actions": actions}}, "traj": messages}]);
    let sandbox = Sandbox::new();
    let first = |content: &Value, options: &[&str]| {
        sandbox.write("file.json", format!("{content:#}"));
        sandbox.json(&[&["runs", "check", "file.json"], options].concat())["runs"][0].take()
    };
    let run = first(&tau, &[]);
    assert_eq!(
        (&run["run"], &run["complete"], &run["end_state_ok"]),
        (&json!("task3-trial1"), &json!(true), &json!(true))
    );
    assert_eq!(first(&tau, &["--write", "get_order"])["complete"], false);
    for bare in [messages.clone(), json!({"messages": messages}), json!([messages])] {
        let run = first(&bare, &[]);
        assert!(run["complete"].is_null(), "nobody said what it required");
        assert!(
            text_of(&run["run"]).starts_with("chat-") && run["other_writes"][0]["tool"] == "refund"
        );
    }
}

#[test]
fn a_name_stays_text_in_a_spreadsheet() {
    let sandbox = Sandbox::new();
    sandbox.write("runs.jsonl", r#"{"run":1,"agent":"=1+1, \"x\"","required":[],"calls":[]}"#);
    sandbox.json(&["runs", "import", "runs.jsonl"]);
    let csv = sandbox.run(&["report", "--csv", "--by", "agent,version"]);
    assert!(
        csv.contains(
            "\n\"'=1+1, \"\"x\"\"\",,verified_success,0,1,1,0,1,0.000000,0.000000,1.000000\n"
        ),
        "{csv}"
    );
    assert!(csv.contains(",wrong_answers,0,0,0,0,0,,,\n"), "{csv}");
}

#[test]
fn a_transcript_is_read_by_what_it_says_or_else_refused() {
    let sandbox = Sandbox::new();
    let transcript = |key: &str, reply: &str| {
        let call = json!({"role": "assistant", key: [{"id": "1", "function": {"name": "search_and_replace"}}]});
        let messages = json!([call, {"role": "tool", "tool_call_id": "1", "content": reply}]);
        let run = json!({"id": "r", "task_id": 7, "required": [{"tool": "search_and_replace"}], "messages": messages});
        sandbox.write("file.json", format!("{run:#}"));
    };
    let check = ["runs", "check", "file.json"];
    for (reply, ok) in [
        ("No error.", true),
        (r#"{"error":[]}"#, true),
        (r#"{"status":"error"}"#, false),
        ("MCP error -32602", false),
        ("{'error': 'no'}", false),
        ("Traceback (most", false),
    ] {
        transcript("tool_calls", reply);
        let run = sandbox.json(&check)["runs"][0].take();
        assert_eq!((&run["run"], &run["complete"]), (&json!("r"), &json!(ok)), "{reply}");
    }
    for key in ["toolCalls", "actions"] {
        transcript(key, "Done");
        assert_eq!(sandbox.refusal(&check)["code"], "run_malformed");
    }
    sandbox.write("file.json", "[\n{\"run\": 1},\n{\"run\": \"cut");
    assert_eq!(sandbox.refusal(&check)["message"], "line 3: EOF while parsing a string");
}
