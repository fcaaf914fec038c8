//! One decision from JSON, with admission, provider and applier as real processes.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::sandbox::{BINARY, Sandbox, repository_file, succeeded, with_stdin};

/// Logs what crosses the boundary. While the file `outage` exists, it becomes the real admission
/// process, which waits for input and is killed.
const ADMISSION: &str = r#"#!/bin/sh
if [ "$1" = project ] && [ -e outage ]; then
  (sleep 0.1; kill -9 $$) >/dev/null &
  exec "$HEEDED" admission project <>outage
fi
tee -a crossed | "$HEEDED" admission "$1" | tee -a crossed
"#;

const PROVIDER: &str = r#"env >> provider-env; case $(cat) in
  *'"op":"search"'*) echo >> searches; echo '{"refs":["canary-ref","junk"]}' ;;
  *) echo '{"items":[{"ref":"canary-ref","text":"canary-lesson"},{"ref":"junk","record":[]}]}' ;;
esac"#;

struct Host {
    sandbox: Sandbox,
    job: Value,
}

impl Host {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("admission", ADMISSION);
        fs::set_permissions(sandbox.path("admission"), fs::Permissions::from_mode(0o700)).unwrap();
        let base = fs::read(repository_file("specs/decision-cases/base.json")).unwrap();
        let base: Value = serde_json::from_slice(&base).unwrap();
        let mut request = base["args"].clone();
        request["application_kind"] = "context_delivery".into();
        request["base_output"] = "canary-baseline".into();
        request["queries"] = json!([{"query": "canary-query", "query_summary": "canary-summary"}]);
        let providers = json!({"scripted": {"kind": "command", "command": ["sh", "-c", PROVIDER]}});
        let job = json!({"config": base["configs"]["single"], "providers": providers, "request": request});
        Self { sandbox, job }
    }

    /// Runs a step whose applier gives this output, and keeps the sealed result for the next step.
    fn step(&mut self, verb: &str, output: &str) -> Value {
        let verdict = json!({
            "outcome": "applied", "output": output, "memory_refs": ["canary-ref"],
            "current_artifact_verified": true, "reasoning_summary": "canary-rationale",
        });
        self.job["applier"] =
            json!({"command": ["sh", "-c", "cat >> applied; echo \"$0\"", verdict.to_string()]});
        let mut command = self.sandbox.command(&["adapter", verb, "--admission", "./admission"]);
        command.env("HEEDED", BINARY).env("HEEDED_SEAL_KEY", "ab".repeat(32));
        let answer = succeeded(&with_stdin(&mut command, self.job.to_string().as_bytes()));
        self.job["sealed"] = answer["sealed"].clone();
        answer
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.sandbox.path(file)).unwrap()
    }

    fn calls(&self) -> [usize; 2] {
        ["searches", "applied"].map(|file| self.read(file).lines().count())
    }

    fn outage(&self, is_on: bool) {
        let program = if is_on { "mkfifo" } else { "rm" };
        assert!(self.sandbox.program(program).arg("outage").status().unwrap().success());
    }
}

#[test]
fn no_content_crosses_to_admission_or_reaches_a_packet() {
    let mut host = Host::new();
    let answers = [host.step("run", "canary-context"), host.step("assess", "canary-judged")];
    assert_eq!(
        answers.each_ref().map(|it| &it["packet"]["status"]),
        ["context_delivered", "applied"]
    );
    assert_eq!(answers.each_ref().map(|it| &it["output"]), ["canary-context", "canary-judged"]);
    assert!(
        host.read("applied").contains("canary-lesson")
            && host.read("applied").contains("canary-baseline")
    );

    host.job["sealed"] = Value::Null;
    host.job["request"]["artifact_ref"] = "an invalid canary".into();
    let refused = host.step("run", "unused");
    assert_eq!(refused["packet"]["reason_code"], "consumer_input_or_runtime_failed");
    let crossed = host.read("crossed");
    assert!(crossed.contains("ask:41") && !crossed.contains("canary"), "{crossed}");
    assert!(
        answers.iter().chain([&refused]).all(|it| !it["packet"].to_string().contains("canary"))
    );
    assert!(!host.read("provider-env").contains("HEEDED_SEAL_KEY"));
}

#[test]
fn a_killed_admission_is_recovered_without_repeating_any_call() {
    let mut host = Host::new();
    host.outage(true);
    for verb in ["run", "run", "assess"] {
        let answer = host.step(verb, "context");
        let packet = &answer["packet"];
        assert_eq!(
            (&packet["status"], &answer["output"]),
            (&json!("incomplete"), &json!("canary-baseline"))
        );
        assert_eq!([&packet["provider_call_count"], &packet["filtered_count"]], [1, 1]);
        assert_eq!(host.calls(), [1, 1]);
    }
    host.outage(false);
    assert_eq!(host.step("run", "unused")["output"], "context");
    assert_eq!(host.step("assess", "judged")["packet"]["status"], "applied");
    assert_eq!(host.calls(), [1, 2]);
}

#[test]
fn a_lost_or_altered_session_is_incomplete() {
    let mut host = Host::new();
    let delivered = host.step("run", "context");
    let sealed = delivered["sealed"].as_str().unwrap();
    for lost in
        [Value::Null, sealed[..sealed.len() - 2].into(), delivered["packet"].to_string().into()]
    {
        host.job["sealed"] = lost;
        assert_eq!(
            host.step("assess", "judged")["packet"]["reason_code"],
            "verified_context_delivery_required"
        );
    }
    assert_eq!(host.calls(), [1, 1]);
}

#[test]
fn without_a_configuration_there_is_no_result_and_numbers_keep_their_digits() {
    let job = br#"{"request":{"base_output":[1267650600228229401496703205393,2.50]}}"#;
    let output = with_stdin(&mut Sandbox::new().command(&["adapter", "run"]), job);
    let expected = r#"{"ok":true,"packet":null,"output":[1267650600228229401496703205393,2.50],"lessons":[],"why":{}}"#;
    assert_eq!(String::from_utf8(output.stdout).unwrap().trim(), expected);
}

#[test]
fn the_manuals_job_runs() {
    let mut command = Sandbox::new().command(&["adapter", "run", "docs/examples/job.json"]);
    let answer = succeeded(&command.current_dir(repository_file("")).output().unwrap());
    assert!(
        answer["packet"]["status"] == "recalled"
            && answer["lessons"][0]["ref"] == "runbook/restart"
    );
}
