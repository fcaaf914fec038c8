//! Applying a configuration, and recalling once a turn.

use std::fs;
use std::thread;

use insta::assert_snapshot;
use serde_json::Value;

use crate::sandbox::{Sandbox, each, repository_file, succeeded, text_of};

/// The manual's example, whose provider also notes each search.
fn configured() -> Sandbox {
    let sandbox = Sandbox::new();
    let example = |name| fs::read_to_string(repository_file("docs/examples").join(name)).unwrap();
    sandbox.write("conf/heeded.toml", example("heeded.toml"));
    sandbox.write(
        "conf/provider.sh",
        example("provider.sh").replace("*restart*)", "*restart*) echo >> searches"),
    );
    sandbox.remember("Tag before release");
    sandbox
}

fn applied() -> Sandbox {
    let sandbox = configured();
    sandbox.json(&["config", "apply", "conf/heeded.toml"]);
    sandbox
}

fn searches(sandbox: &Sandbox) -> usize {
    fs::read_to_string(sandbox.path("conf/searches")).unwrap_or_default().lines().count()
}

fn turn<'a>(id: &'a str, more: &[&'a str]) -> Vec<&'a str> {
    [&["turn", "--turn-id", id, "--execute"], more].concat()
}

#[test]
fn a_configuration_is_previewed_applied_and_read_back() {
    let sandbox = configured();
    let records = sandbox.json(&["verify"]);
    let digest = text_of(&sandbox.json(&["config", "preview", "conf/heeded.toml"])["digest"]);
    assert_snapshot!(sandbox.run(&["config", "preview", "conf/heeded.toml", "--agent", "coder"]));
    let stale = "0".repeat(64);
    assert_eq!(
        sandbox.refusal(&["config", "apply", "conf/heeded.toml", "--expect", &stale])["code"],
        "config_changed"
    );
    assert_eq!((sandbox.json(&["verify"]), searches(&sandbox)), (records, 0));

    let report = sandbox.json(&["config", "apply", "conf/heeded.toml", "--expect", &digest]);
    assert!(
        report["state"] == "active"
            && report["digest"] == digest
            && report == sandbox.json(&["config", "show"])
    );
    assert_eq!(each(&sandbox.json(&["recall", "release"]), "corpus"), ["lessons"]);
    let recall = sandbox.json(&["recall", "restart the workers"]);
    assert_eq!((each(&recall, "id"), searches(&sandbox)), (vec!["runbook/restart".to_owned()], 1));
    let decision = text_of(&recall["decision"]);
    let assessed = sandbox.json(&[
        "assess",
        &decision,
        "applied",
        "--lesson",
        "runbook/restart",
        "--reason",
        "Drained.",
    ]);
    assert!(
        assessed["packet"]["status"] == "applied" && assessed["packet"]["provider_call_count"] == 2
    );
    assert_eq!(searches(&sandbox), 1);
}

#[test]
fn a_changed_file_is_unavailable_and_nothing_takes_its_place() {
    let sandbox = applied();
    let recall = sandbox.json(&["recall", "release"]);
    let text = fs::read_to_string(sandbox.path("conf/heeded.toml")).unwrap();
    sandbox.write(
        "conf/heeded.toml",
        format!("\u{feff}# tidied\n{}", text.replace(" = ", "=")).replace('\n', "\r\n"),
    );
    assert_eq!(sandbox.texts(&["recall", "release"]), ["Tag before release"]);

    for changed in [Some(text.replace("limit = 5", "limit = 4")), Some("[".into()), None] {
        match changed {
            Some(changed) => sandbox.write("conf/heeded.toml", changed),
            None => fs::remove_file(sandbox.path("conf/heeded.toml")).unwrap(),
        }
        assert_eq!(sandbox.json(&["config", "show"])["state"], "unavailable");
        assert_eq!(sandbox.refusal(&["recall", "release"])["code"], "config_unavailable");
    }
    sandbox.json(&["config", "apply"]);
    assert_eq!(sandbox.texts(&["recall", "release"]), ["Tag before release"]);
    let (decision, lesson) = (text_of(&recall["decision"]), each(&recall, "id").remove(0));
    assert_eq!(
        sandbox.refusal(&["assess", &decision, "applied", "--lesson", &lesson, "--reason", "x"])["code"],
        "config_changed"
    );
}

#[test]
fn recall_is_switched_off_for_one_agent_or_for_all() {
    let sandbox = configured();
    sandbox.json(&["config", "apply", "conf/heeded.toml", "--agent", "coder", "--agent", "tester"]);
    sandbox.json(&["config", "disable", "--agent", "tester"]);
    let status = |agent| sandbox.json(&turn("t1", &["restart", "--agent", agent]))["status"].take();
    assert_eq!(
        ["coder", "tester", "other"].map(status),
        ["context_delivered", "disabled", "disabled"]
    );

    assert_eq!(sandbox.json(&["config", "disable"])["state"], "disabled");
    let records = sandbox.json(&["verify"]);
    assert_eq!(sandbox.json(&["recall", "restart"])["packet"], Value::Null);
    assert_eq!((sandbox.json(&["verify"]), searches(&sandbox)), (records, 1));
}

#[test]
fn a_loopx_file_loads_as_it_is_and_its_guards_say_why() {
    let sandbox = configured();
    let base: Value = serde_json::from_slice(
        &fs::read(repository_file("specs/decision-cases/base.json")).unwrap(),
    )
    .unwrap();
    let loopx = base["configs"]["single"].to_string();
    sandbox.write("loopx.json", &loopx);
    sandbox.json(&["config", "apply", "loopx.json"]);
    assert_eq!(sandbox.json(&["recall", "release"])["packet"]["status"], "provider_unavailable");

    let bound = loopx
        .replace("scripted", "embedded")
        .replace(r#""source_truth_bound""#, r#""revision_bound","source_revision":"v1""#);
    sandbox.write("loopx.json", bound);
    sandbox.json(&["config", "apply", "loopx.json"]);
    assert_snapshot!(sandbox.run(&["recall", "release", "--revision", "v2"]));
    assert_eq!(sandbox.texts(&["recall", "release", "--revision", "v1"]), ["Tag before release"]);
}

#[test]
fn a_turn_recalls_at_most_once_even_when_processes_race() {
    let sandbox = &applied();
    let preview = sandbox.json(&["turn", "--turn-id", "t1", "restart"]);
    assert!(preview["status"] == "preview" && searches(sandbox) == 0);

    let answers: Vec<_> = thread::scope(|scope| {
        let racers =
            Vec::from_iter((0..6).map(|_| scope.spawn(|| sandbox.json(&turn("t1", &["restart"])))));
        racers.into_iter().map(|racer| racer.join().unwrap()).collect()
    });
    assert_eq!(answers.iter().filter(|it| it["replayed"] == false).count(), 1);
    assert!(
        answers.iter().all(
            |it| it["packet"] == answers[0]["packet"] && it["lessons"] == answers[0]["lessons"]
        )
    );
    assert_eq!(sandbox.json(&turn("t1", &["release"]))["lessons"], answers[0]["lessons"]);
    assert_eq!(searches(sandbox), 1);

    sandbox.json(&turn("t2", &["restart"]));
    sandbox.json(&turn("t2", &["restart", "--agent", "coder"]));
    assert_eq!(searches(sandbox), 3);
}

#[test]
fn a_turn_is_its_own_users_and_a_blocked_one_is_not_used_up() {
    let sandbox = configured();
    let text = fs::read_to_string(sandbox.path("conf/heeded.toml")).unwrap();
    let apply = |setting: &str| {
        sandbox.write(
            "conf/heeded.toml",
            text.replace("[corpus.lessons]", &format!("[corpus.lessons]\n{setting}")),
        );
        sandbox.json(&["config", "apply", "conf/heeded.toml"]);
    };
    apply("user = 'u1'\nfreshness = { mode = 'revision_bound', source_revision = 'v1' }");
    let lessons = |user, revision| {
        sandbox.texts(&turn("t1", &["release", "--user", user, "--revision", revision])).len()
    };
    assert_eq!([lessons("u1", "v0"), lessons("u1", "v1"), lessons("u2", "v1")], [0, 1, 0]);
    apply("active = false");
    assert_eq!(lessons("u1", "v1"), 0);
}

#[test]
fn a_replayed_turn_repeats_no_lesson_that_has_been_withdrawn() {
    let sandbox = Sandbox::new();
    sandbox.remember("Always keep the mind on the task");
    let [old, gone] = ["Use port 1", "Use the teal bucket"]
        .map(|it| text_of(&sandbox.json(&["remember", "--pin", it])["id"]));
    assert_eq!(sandbox.texts(&turn("t1", &[])), ["Use port 1", "Use the teal bucket"]);
    sandbox.json(&["remember", "Use port 2", "--supersedes", &old]);
    assert_eq!(sandbox.texts(&turn("t1", &[])), ["Use the teal bucket"]);
    sandbox.json(&["forget", &gone]);
    assert!(sandbox.texts(&turn("t1", &[])).is_empty());
}

#[test]
fn a_turn_without_read_authority_calls_nothing_and_can_be_retried() {
    let sandbox = applied();
    let records = sandbox.json(&["verify"]);
    let attempt = |key: &str, more: &[&str]| {
        sandbox.command(&["--json"]).args(turn("t1", more)).env("HEEDED_KEY", key).output().unwrap()
    };
    for output in
        [attempt(&"0".repeat(64), &["restart"]), attempt("", &["restart", "--surface", "no.such"])]
    {
        let answer: Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!(output.status.code(), Some(2));
        assert!(
            answer["code"] == "runtime_unavailable"
                && answer["packet"]["status"] == "runtime_unavailable"
        );
    }
    assert_eq!((sandbox.json(&["verify"]), searches(&sandbox)), (records, 0));
    let retried = succeeded(&attempt("", &["restart"]));
    assert!(retried["status"] == "context_delivered" && retried["replayed"] == false);
}
