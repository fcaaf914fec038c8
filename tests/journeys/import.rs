//! Importing files, and importing them again.

use std::fs;

use insta::assert_snapshot;
use serde_json::Value;

use crate::sandbox::{Sandbox, each, repository_file, text_of};

/// Added, unchanged, updated, retired, skipped.
fn import(sandbox: &Sandbox, files: &[&str]) -> [u64; 5] {
    let report = sandbox.json(&[&["import"], files].concat());
    ["added", "unchanged", "updated", "retired", "skipped"].map(|key| report[key].as_u64().unwrap())
}

/// What importing these bytes says, and then each lesson with its lines and settings.
fn imported(name: &str, bytes: &[u8]) -> String {
    let sandbox = Sandbox::new();
    sandbox.write(name, bytes);
    let report = sandbox.run(&["import", name]);
    let describe = |lesson: &Value| {
        let settings = ["pinned", "globs", "expires"]
            .into_iter()
            .filter(|key| !lesson[key].is_null() && lesson[key] != false);
        let settings: String = settings.map(|key| format!(" {key}={}", lesson[key])).collect();
        format!(
            "\n[{}-{}{settings}] {}",
            lesson["line"],
            lesson["end_line"],
            text_of(&lesson["text"])
        )
    };
    report
        + &sandbox.json(&["lessons"])["lessons"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect::<String>()
}

fn fixtures() -> impl Iterator<Item = (String, String)> {
    fs::read_dir(repository_file("tests/fixtures/import")).unwrap().map(|entry| {
        let entry = entry.unwrap();
        (entry.file_name().into_string().unwrap(), fs::read_to_string(entry.path()).unwrap())
    })
}

#[test]
fn every_layout_is_read() {
    for (name, text) in fixtures() {
        assert_snapshot!(name.clone(), imported(&name, text.as_bytes()));
    }
}

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    for (name, text) in fixtures() {
        let utf16 =
            |text: &str, order: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(order).collect();
        let variants: [(&str, Vec<u8>); 7] = [
            ("BOM", format!("\u{feff}{text}").into()),
            ("CRLF", text.replace('\n', "\r\n").into()),
            ("CR", text.replace('\n', "\r").into()),
            ("trailing space", (text.replace('\n', "  \n") + "\n \n").into()),
            (
                "UTF-16LE",
                utf16(&format!("\u{feff}{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
            ),
            ("UTF-16BE", utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)),
            ("UTF-16LE without a BOM", utf16(text.trim_end(), u16::to_le_bytes)),
        ];
        let clean = imported(&name, text.as_bytes());
        for (variant, bytes) in variants {
            assert_eq!(imported(&name, &bytes), clean, "{name} with {variant}");
        }
    }
}

#[test]
fn blank_lines_change_no_lesson() {
    for (name, text) in [
        (
            "r.mdc",
            "---\nalwaysApply: true\n---\n# Git\nDo not:\n- Force-push to main\n- Amend a merge\n",
        ),
        ("MEMORY.md", "Likes tea\n§\nsee §4\n"),
        ("l.jsonl", "{\"text\":\"One\"}\n{\"text\":\"Two\"}\n"),
    ] {
        let [tight, airy] =
            [text.to_owned(), format!("\n{}", text.replace('\n', "\n\n \n"))].map(|text| {
                let sandbox = Sandbox::new();
                sandbox.write(name, text);
                assert_eq!(import(&sandbox, &[name]), [2, 0, 0, 0, 0]);
                sandbox.texts(&["lessons"])
            });
        assert_eq!(tight, airy);
    }
}

#[test]
fn text_pasted_from_a_page_reads_like_the_original() {
    let markdown = "## Git\n- Sign commits\n";
    assert_eq!(
        imported("a.md", markdown.replace(' ', "\u{a0}").as_bytes()),
        imported("a.md", markdown.as_bytes())
    );
    let fenced = imported("a.json", b"```json\n[\n{\"memory\": \"Likes tea\"}\n]\n```\n");
    assert!(fenced.ends_with("[3-3] Likes tea"), "{fenced}");
}

#[test]
fn importing_again_adds_retires_and_revives_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "AGENTS.md",
        "# Git\n- Sign commits\n- Squash merges\n- Tag releases\n- Use port 1\n",
    );
    assert_eq!(import(&sandbox, &["AGENTS.md"]), [4, 0, 0, 0, 0]);
    let records = sandbox.json(&["verify"]);
    assert_eq!(import(&sandbox, &["AGENTS.md"]), [0, 4, 0, 0, 0]);
    assert_eq!(sandbox.json(&["verify"]), records);

    let ids = each(&sandbox.json(&["lessons"]), "id");
    sandbox.json(&["forget", &ids[2]]);
    sandbox.json(&["remember", "Use port 2", "--supersedes", &ids[3]]);
    sandbox.write(
        "AGENTS.md",
        "# Git\n- Rebase first\n- Sign commits\n- Tag releases\n- Use port 1\n",
    );
    assert_eq!(import(&sandbox, &["AGENTS.md"]), [1, 1, 0, 1, 2]);
    assert_eq!(
        sandbox.texts(&["lessons"]),
        ["Git: Sign commits", "Use port 2", "Git: Rebase first"]
    );
    assert!(sandbox.texts(&["search", "squash"]).is_empty());
    assert_eq!(sandbox.json(&["why", &ids[0]])["lesson"]["line"], 3);

    sandbox.write("AGENTS.md", "# Git\n- Squash merges\n# Releases\n- Tag releases\n");
    assert_eq!(import(&sandbox, &["AGENTS.md"]), [1, 0, 0, 2, 1]);
    assert_eq!(each(&sandbox.json(&["search", "squash tag"]), "id"), [&*ids[1]]);
}

#[test]
fn a_renamed_heading_keeps_ids_pins_and_successors() {
    let sandbox = Sandbox::new();
    let rules = "- Never delete backups\n- Staging listens on 7001\n- Use the teal bucket\n";
    sandbox.write("a.md", format!("# Ops\n{rules}"));
    import(&sandbox, &["a.md"]);
    let ids = each(&sandbox.json(&["lessons"]), "id");
    sandbox.json(&["pin", &ids[0]]);
    sandbox.json(&["remember", "Staging listens on 7002", "--supersedes", &ids[1]]);
    sandbox.json(&["forget", &ids[2]]);
    for heading in ["Operations", "Running it"] {
        sandbox.write("a.md", format!("# {heading}\n{rules}"));
        assert_eq!(import(&sandbox, &["a.md"]), [0, 0, 1, 0, 2]);
    }
    let recall = sandbox.json(&["recall", "staging listens"]);
    assert_eq!(
        each(&recall, "text"),
        ["Running it: Never delete backups", "Staging listens on 7002"]
    );
    assert_eq!(each(&recall, "id")[0], ids[0]);
    sandbox.write("b.md", "# Other\n- Use the teal bucket\n");
    assert_eq!(import(&sandbox, &["b.md"]), [0, 0, 0, 0, 1]);
}

#[test]
fn a_deleted_file_leaves_with_its_lessons() {
    let sandbox = Sandbox::new();
    sandbox.write("rules/old.mdc", "- Use yarn\n");
    sandbox.write("AGENTS.md", "- Sign commits\n");
    import(&sandbox, &["rules", "AGENTS.md"]);
    fs::remove_file(sandbox.path("rules/old.mdc")).unwrap();
    sandbox.write("rules/new.mdc", "- Use pnpm\n");
    assert_eq!(import(&sandbox, &["rules"]), [1, 0, 0, 1, 0]);

    fs::remove_dir_all(sandbox.path("rules")).unwrap();
    assert_eq!(import(&sandbox, &["--retire", "rules", "AGENTS.md"]), [0, 0, 0, 2, 0]);
    assert!(sandbox.texts(&["lessons"]).is_empty());
}

#[test]
fn a_rules_description_and_package_help_to_find_it() {
    let sandbox = Sandbox::new();
    let rule = "---\ndescription: Terraform modules\nglobs: src/*.tf\n---\n- Pin every provider\n";
    sandbox.write("infra/.cursor/rules/tf.mdc", rule);
    import(&sandbox, &["infra"]);
    assert_eq!(sandbox.texts(&["recall", "writing a terraform module"]), ["Pin every provider"]);
    assert_eq!(
        sandbox.texts(&["recall", "tidy", "--file", "infra/src/a.tf"]),
        ["Pin every provider"]
    );
}

#[test]
fn a_later_mem0_export_updates_a_memory() {
    let sandbox = Sandbox::new();
    sandbox.write("may.json", r#"[{"id":"m-1","memory":"Likes tea"}]"#);
    sandbox.write("june.json", r#"[{"id":"m-1","memory":"Likes coffee"}]"#);
    import(&sandbox, &["may.json"]);
    assert_eq!(import(&sandbox, &["june.json"]), [0, 0, 1, 0, 0]);
    assert_eq!(sandbox.texts(&["lessons"]), ["Likes coffee"]);
}

#[test]
fn a_lesson_stays_while_a_file_or_its_owner_holds_it() {
    let sandbox = Sandbox::new();
    sandbox.remember("Sign commits");
    sandbox.write("a.md", "- Sign commits\n- Tag releases\n- Lint first\n");
    sandbox.write("b.md", "- Tag releases\n");
    assert_eq!(import(&sandbox, &["a.md", "b.md"]), [2, 2, 0, 0, 0]);
    sandbox.write("a.md", "");
    sandbox.write("b.md", "- Tag releases\n- Lint first\n");
    assert_eq!(import(&sandbox, &["a.md", "b.md"]), [0, 2, 0, 0, 0]);
    assert_eq!(sandbox.texts(&["lessons"]).len(), 3);
}

#[test]
fn json_lines_keep_their_ids_and_a_broken_line_retires_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "l.jsonl",
        "{\"id\":\"D1:1\",\"text\":\"Thanks\"}\n{\"id\":8123456789012345677,\"text\":\"Thanks\"}\n",
    );
    import(&sandbox, &["l.jsonl"]);
    assert_eq!(each(&sandbox.json(&["lessons"]), "id"), ["D1:1", "8123456789012345677"]);

    sandbox.write(
        "l.jsonl",
        "{\"id\":\"D1:1\",\"text\":\"Cheers\"}\n{\"id\":8123456789012345677,\"te",
    );
    assert_eq!(import(&sandbox, &["l.jsonl"]), [0, 0, 1, 0, 1]);
    sandbox.write("other.jsonl", r#"{"id":"D1:1","text":"Something else"}"#);
    assert_eq!(
        sandbox.json(&["import", "other.jsonl"])["files"][0]["skips"][0]["code"],
        "id_taken"
    );
    assert_eq!(sandbox.texts(&["lessons"]), ["Cheers", "Thanks"]);
}

#[test]
fn includes_are_followed_inside_the_project_and_leave_with_their_mention() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "CLAUDE.md",
        "@AGENTS.md\n@absent.md\n@../outside.md\n\n- Ask @team, and read @.env\n",
    );
    sandbox.write("AGENTS.md", "- Sign commits, as @docs/git.md says\n");
    sandbox.write("docs/git.md", "@../AGENTS.md\n\n- Tag releases\n");
    sandbox.write("../outside.md", "- Private diary\n");
    sandbox.write(".env", "MODE=private\n");
    assert_snapshot!(sandbox.run(&["import", "CLAUDE.md"]));
    assert_eq!(each(&sandbox.json(&["search", "tag"]), "file"), ["docs/git.md"]);

    sandbox.write("CLAUDE.md", "- Ask first\n");
    assert_eq!(import(&sandbox, &["CLAUDE.md"]), [1, 0, 0, 3, 0]);
}

#[cfg(unix)]
#[test]
fn a_symlink_and_its_target_are_one_file() {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "- Sign commits\n");
    std::os::unix::fs::symlink("AGENTS.md", sandbox.path("CLAUDE.md")).unwrap();
    assert_eq!(import(&sandbox, &["CLAUDE.md", "AGENTS.md"]), [1, 0, 0, 0, 0]);
    sandbox.write("AGENTS.md", "- Tag releases\n");
    assert_eq!(import(&sandbox, &["CLAUDE.md"]), [1, 0, 0, 1, 0]);
}

#[test]
fn a_file_that_cannot_be_read_imports_nothing_and_says_why() {
    let sandbox = Sandbox::new();
    sandbox.write("good.md", "- Sign commits\n");
    fs::File::create(sandbox.path("huge.md")).unwrap().set_len((256 << 20) + 1).unwrap();
    sandbox.write("cut.json", "{\n \"results\": [\n  {\"memory\": \"One\"},\n  {\"mem");
    sandbox.write("package.json", r#"{"name":"shop"}"#);
    sandbox.write("gbk.md", b"# ok\n\xb7\xa2\xb2\xbc\xd6\xae\xc7\xb0");
    sandbox.write("export.zip", b"PK\x03\x04");
    let files = ["huge.md", "cut.json", "package.json", "gbk.md", "export.zip"];
    assert_snapshot!(files.map(|file| sandbox.run(&["import", "good.md", file])).concat());
    assert!(!sandbox.home().exists());
    assert!(imported("w.md", b"- Caf\xe9 \x96 first").ends_with("Café – first"));
}
