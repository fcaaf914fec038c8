//! Search takes any text as text.

use serde_json::Value;

use crate::sandbox::{Sandbox, each};

#[test]
fn punctuation_identifiers_accents_and_other_scripts_are_found() {
    let sandbox = Sandbox::new();
    let cases: [(&str, &[&str]); 8] = [
        (
            "Ticket OPS-417: don't edit app.config.ts by hand; do not commit dist/",
            &[
                "OPS-417",
                "don't edit",
                "app.config.ts",
                "ticket: edit",
                "do NOT commit dist/",
                "\"ticket*",
            ],
        ),
        ("发布之前先备份数据库", &["备份", "数据库", "如何备份数据库？"]),
        ("デプロイの前にテストを実行する", &["テスト", "実行", "ﾃｽﾄ"]),
        ("배포 전에 데이터베이스를 백업하세요", &["데이터베이스", "백업", "배포는"]),
        ("Vérifier le déploiement à Zürich", &["deploiement", "ZURICH", "de\u{301}ploiement"]),
        (
            "Call getUserName, never fetch_raw_row",
            &["user name", "get_user_name", "getusername", "raw"],
        ),
        ("--force-with-lease is safer", &["--force-with-lease", "lease"]),
        ("Prefer C++ here", &["c++"]),
    ];
    for (lesson, _) in cases {
        sandbox.remember(lesson);
    }
    for (lesson, queries) in cases {
        for (command, query) in
            queries.iter().flat_map(|query| [("search", query), ("recall", query)])
        {
            assert_eq!(sandbox.texts(&[command, query]), [lesson], "{command} {query}");
        }
    }
    assert_eq!(sandbox.texts(&["search", "库"]), ["发布之前先备份数据库"]);
    assert_eq!(sandbox.texts(&["search", "NOT"]).len(), 1);
    for nothing in ["", "\"", "*", "NEAR(", "^{}:", "'; DROP TABLE docs; --", " pinned", "准备"] {
        assert!(sandbox.texts(&["search", nothing]).is_empty(), "{nothing}");
    }
}

#[test]
fn a_file_of_queries_is_answered_line_for_line_and_records_nothing() {
    let sandbox = Sandbox::new();
    sandbox.remember("Tag before release");
    let records = sandbox.json(&["verify"]);
    sandbox
        .write("q.jsonl", "\u{feff}{\"query\":\"tag\"}\r\n\r\noops\r\n{\"query\":\"css\",\"n\":1}");
    let output = sandbox.command(&["search", "--queries", "q.jsonl"]).output().unwrap();
    let stdout = String::from_utf8(output.stdout).unwrap();
    let answers: Vec<Value> =
        stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((output.status.code(), answers.len()), (Some(1), 3));
    assert_eq!(each(&answers[0], "text"), ["Tag before release"]);
    assert_eq!(answers[1]["message"], "line 3 is not a JSON object with a `query` string");
    assert!(each(&answers[2], "text").is_empty());
    assert_eq!(sandbox.json(&["verify"]), records);
}
