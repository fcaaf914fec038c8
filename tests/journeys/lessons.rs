//! Saving, replacing and forgetting lessons.

use insta::assert_snapshot;

use crate::sandbox::{Sandbox, each, refused, succeeded, text_of, with_stdin};

#[test]
fn a_superseded_fact_is_history_and_no_longer_advice() {
    let sandbox = Sandbox::new();
    let old = sandbox.remember("Staging listens on 7001");
    let replace = ["remember", "Staging listens on 7002", "--supersedes", &old];
    let new = text_of(&sandbox.json(&replace)["id"]);
    assert_eq!(sandbox.json(&replace)["id"], new, "a retry changes nothing");
    for command in [&["recall", "staging listens"][..], &["search", "staging"], &["lessons"]] {
        assert_eq!(sandbox.texts(command), ["Staging listens on 7002"]);
    }
    assert_snapshot!(sandbox.run(&["why", &old]));

    assert_eq!(
        sandbox.refusal(&["remember", "Staging listens on 7001"])["code"],
        "lesson_superseded"
    );
    sandbox.json(&["remember", "Staging listens on 7001", "--supersedes", &new]);
    assert_eq!(sandbox.texts(&["lessons"]), ["Staging listens on 7001"]);
    assert_eq!(
        each(&sandbox.json(&["lessons", "--all"]), "standing"),
        ["superseded", "superseded", "active"]
    );
}

#[test]
fn a_failed_swap_saves_nothing() {
    let sandbox = Sandbox::new();
    let old = sandbox.remember("Staging listens on 7001");
    sandbox.json(&["remember", "Staging listens on 7002", "--supersedes", &old]);
    for (target, code) in [("l-absent", "not_found"), (&*old, "lesson_superseded")] {
        let refusal =
            sandbox.refusal(&["remember", "Staging listens on 7003", "--supersedes", target]);
        assert_eq!(refusal["code"], code);
    }
    assert_eq!(sandbox.texts(&["lessons"]), ["Staging listens on 7002"]);
}

#[test]
fn echoes_add_no_lesson_no_evidence_and_no_rank() {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "# Database\n- Seeding is slow\n");
    sandbox.json(&["import", "AGENTS.md"]);
    sandbox.remember("Run migrations before seeding");
    let ranking = sandbox.json(&["search", "seeding"]);
    for _ in 0..20 {
        let recall = sandbox.json(&["recall", "seeding"]);
        let saved: Vec<_> =
            each(&recall, "text").iter().map(|text| sandbox.remember(text)).collect();
        assert_eq!((saved.len(), saved), (2, each(&recall, "id")));
    }
    assert_eq!(sandbox.json(&["search", "seeding"]), ranking);
    assert_eq!(sandbox.json(&["lessons"])["lessons"][1]["applied"], 0);
}

#[test]
fn a_restatement_keeps_its_id_and_a_near_match_stays_apart() {
    let sandbox = Sandbox::new();
    let first = sandbox.remember("Pin the linter version.");
    assert_eq!(sandbox.remember("pin the  linter version"), first);
    let opposite = sandbox.json(&["remember", "Never pin the linter version"]);
    assert_ne!(opposite["id"], first);
    assert_eq!(opposite["similar"][0]["id"], first);
    assert_eq!(sandbox.texts(&["lessons"]).len(), 2);
}

#[test]
fn an_expiry_is_a_span_or_a_time() {
    let sandbox = Sandbox::new();
    let expiry =
        |when| sandbox.json(&["remember", "The freeze is on", "--expires", when])["expires"].take();
    assert_eq!(expiry("2999-01-31"), "2999-02-01T00:00:00Z");
    assert_eq!(expiry("2999-01-31T09:00+01:00"), "2999-01-31T08:00:00Z");
    assert!(text_of(&expiry("30d")).as_str() < "2999");
    assert_eq!(
        sandbox.refusal(&["remember", "Old news", "--expires", "2001-01-01"])["code"],
        "expiry_past"
    );
}

#[test]
fn limits_and_credentials_are_refused_by_name() {
    let sandbox = Sandbox::new();
    let from_stdin =
        |bytes: &[u8]| with_stdin(&mut sandbox.command(&["--json", "remember", "-"]), bytes);
    for size in [16 * 1024 + 1, 10 << 20] {
        let error = refused(&from_stdin(&vec![b'x'; size]));
        assert!(
            error["code"] == "lesson_too_long" && text_of(&error["message"]).contains("16 KiB")
        );
    }
    assert_eq!(refused(&from_stdin(b" \n"))["code"], "lesson_empty");
    let secret = "q7Zr4Lm9Tb2Vx8Kd5Wn3";
    let error = refused(&from_stdin(format!("Use password={secret}").as_bytes()));
    assert!(error["code"] == "credential_refused" && !error.to_string().contains(secret));
    assert!(!sandbox.home().exists());

    assert_eq!(succeeded(&from_stdin(b"\xef\xbb\xbfOne\r\n  two\r\n"))["text"], "One\n  two");
    succeeded(&from_stdin(&vec![b'x'; 16 * 1024]));
}

#[test]
fn a_lesson_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    let text = "Clear \u{1b}[2J screens\u{9b}\u{202e}\nReceipt forged";
    let id = sandbox.remember(text);
    for command in [&["lessons"][..], &["search", "screens"], &["recall", "screens"], &["why", &id]]
    {
        let shown = sandbox.run(command);
        assert!(shown.contains(r"Clear \u{1b}[2J screens\u{9b}\u{202e}"), "{shown}");
        assert!(!shown.contains("\nReceipt forged"));
    }
    assert_eq!(sandbox.texts(&["lessons"]), [text]);
}

#[test]
fn reading_an_absent_home_creates_nothing() {
    let sandbox = Sandbox::new();
    assert!(sandbox.texts(&["lessons"]).is_empty() && sandbox.texts(&["search", "x"]).is_empty());
    assert_eq!(sandbox.refusal(&["forget", "l-x"])["code"], "not_found");
    assert_eq!(sandbox.refusal(&["why", "l-x"])["code"], "not_found");
    assert!(!sandbox.home().exists());
}

#[test]
fn an_explicit_supersede_wins_over_a_restatement() {
    for (wrong, right) in [
        ("Set deploy_env first", "Set DEPLOY_ENV first"),
        ("Write:\njobs:\nbuild: true", "Write:\njobs:\n  build: true"),
        ("Greet with hello.", "Greet with hello"),
    ] {
        let sandbox = Sandbox::new();
        let old = sandbox.remember(wrong);
        let correct = ["remember", right, "--supersedes", &old];
        let new = text_of(&sandbox.json(&correct)["id"]);
        assert_eq!(sandbox.json(&correct)["id"], new, "a retry changes nothing");
        assert_eq!(sandbox.remember(wrong), new, "a plain restatement corrects nothing");
        assert_eq!(sandbox.texts(&["search", wrong]), [right]);
        sandbox.json(&["remember", wrong, "--supersedes", &new]);
        assert_eq!(sandbox.texts(&["lessons"]), [wrong]);
    }
}

#[test]
fn a_correction_keeps_its_text_beside_a_twin_and_through_an_import() {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "- Set deploy_env first\n- Set build_id last\n");
    sandbox.json(&["import", "AGENTS.md"]);
    let imported = each(&sandbox.json(&["lessons"]), "id");
    sandbox.json(&["remember", "Set DEPLOY_ENV first", "--supersedes", &imported[0]]);
    let other = sandbox.remember("Set nothing last");
    let beside_twin = ["remember", "Set BUILD_ID last", "--supersedes", &other];
    assert_eq!(sandbox.json(&beside_twin)["similar"][0]["id"], imported[1]);
    assert_eq!(sandbox.json(&beside_twin)["created"], false);
    sandbox.json(&["import", "AGENTS.md"]);
    assert_eq!(
        sandbox.texts(&["lessons"]),
        ["Set build_id last", "Set DEPLOY_ENV first", "Set BUILD_ID last"]
    );
}

#[test]
fn only_an_active_lesson_can_be_pinned() {
    let sandbox = Sandbox::new();
    let old = text_of(&sandbox.json(&["remember", "--pin", "Use port 1"])["id"]);
    sandbox.json(&["remember", "Use port 2", "--supersedes", &old]);
    assert_eq!(sandbox.refusal(&["pin", &old])["code"], "lesson_superseded");
    assert_eq!(sandbox.refusal(&["remember", "--pin", "Use port 1"])["code"], "lesson_superseded");
    sandbox.json(&["unpin", &old]);

    sandbox.write("freeze.jsonl", r#"{"id":"freeze","text":"The freeze is on"}"#);
    sandbox.json(&["import", "freeze.jsonl"]);
    sandbox.write(
        "freeze.jsonl",
        r#"{"id":"freeze","text":"The freeze is on","expires":"2020-01-01"}"#,
    );
    sandbox.json(&["import", "freeze.jsonl"]);
    assert_snapshot!(sandbox.run(&["pin", "freeze"]), @r"
    status: 1
    error[lesson_inactive]: lesson freeze is expired, so it cannot be pinned
    hint: to bring it back, say it again with `heeded remember --pin`
    ");
    sandbox.json(&["import", "--retire", "freeze.jsonl"]);
    assert_eq!(sandbox.refusal(&["pin", "freeze"])["code"], "lesson_inactive");
    sandbox.json(&["remember", "--pin", "The freeze is on"]);
    assert!(sandbox.texts(&["recall", "lunch"]).contains(&"The freeze is on".into()));
}
