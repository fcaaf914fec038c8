//! Which rule files are found, and where each one's lessons come.

use serde_json::Value;

use crate::sandbox::{Sandbox, each, succeeded, text_of};

fn imported(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(".git/HEAD", "ref: refs/heads/main\n");
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox.json(&["import"]);
    sandbox
}

const MONOREPO: [(&str, &str); 2] = [
    ("web/AGENTS.md", "- Format code with Prettier\n"),
    ("api/AGENTS.md", "- Format code with gofmt\n"),
];

#[test]
fn every_hosts_files_are_found_and_no_others() {
    let wanted = [
        ".claude/CLAUDE.md",
        ".claude/rules/deep/a.md",
        ".clinerules/a.md",
        ".cursor/rules/a.mdc",
        ".cursorrules",
        ".github/copilot-instructions.md",
        ".github/instructions/a.instructions.md",
        ".kiro/steering/a.md",
        ".windsurf/rules/a.md",
        ".windsurfrules",
        "AGENTS.override.md",
        "CLAUDE.local.md",
        "GEMINI.md",
        "a/.clinerules",
        "a/b/c/CLAUDE.md",
    ];
    let unwanted = [
        "AGENTS.md",
        "README.md",
        "build/AGENTS.md",
        "node_modules/x/AGENTS.md",
        ".claude/worktrees/fix/AGENTS.md",
        ".clinerules/workflows/a.md",
        ".cursor/rules/README.md",
        ".github/ISSUE_TEMPLATE/bug.md",
    ];
    let texts = Vec::from_iter(
        wanted.iter().chain(&unwanted).map(|name| (*name, format!("- Mind {name} well\n"))),
    );
    let mut files = Vec::from_iter(texts.iter().map(|(name, text)| (*name, text.as_str())));
    files.push((".gitignore", "build/\n.claude/\n*.local.md\n"));
    let mut found = each(&imported(&files).json(&["lessons"]), "file");
    found.sort();
    assert_eq!(found, wanted);
}

#[test]
fn a_nested_file_governs_its_folder() {
    let sandbox = imported(&MONOREPO);
    for from in [&[][..], &["--from", sandbox.path("").to_str().unwrap()]] {
        let recall = |folder: &str, words: &[&str]| {
            let mut command = sandbox.command(&["--json", "recall"]);
            let output = command.args(words).args(from).current_dir(sandbox.path(folder)).output();
            each(&succeeded(&output.unwrap()), "file")
        };
        assert_eq!(recall("", &["format this code", "--file", "api/main.go"]), ["api/AGENTS.md"]);
        assert_eq!(recall("", &["tidy `web/app.ts`."]), ["web/AGENTS.md"]);
        assert_eq!(recall("", &["format the api code"]), ["api/AGENTS.md"]);
        assert_eq!(recall("web", &["format this code"]), ["web/AGENTS.md"]);
        assert_eq!(recall("", &["format this code"]), [""; 0]);
    }
    assert_eq!(sandbox.texts(&["recall", "format this code", "--from", "web/AGENTS.md"]).len(), 1);
}

#[test]
fn an_include_governs_what_the_file_that_includes_it_does() {
    let sandbox =
        imported(&[("web/CLAUDE.md", "@../docs/web.md\n"), ("docs/web.md", "- Use Prettier\n")]);
    assert_eq!(sandbox.json(&["lessons"])["lessons"][0]["globs"][0], "web/**");
    sandbox.write("CLAUDE.md", "@docs/web.md\n");
    assert_eq!(sandbox.json(&["lessons"])["lessons"][0]["globs"], Value::Null);
}

#[test]
fn globs_start_from_their_package_and_may_exclude() {
    let sandbox = imported(&[
        ("web/.claude/rules/a.md", "---\npaths: src/**/*.ts\n---\n- Export types\n"),
        (".cursor/rules/b.mdc", "---\nglobs: src/**/*.ts, !src/gen/**\n---\n- Write docs\n"),
    ]);
    let touching = |file| sandbox.texts(&["recall", "export types and write docs", "--file", file]);
    assert_eq!(touching("web/src/a.ts"), ["Export types"]);
    assert_eq!(touching("src/a.ts"), ["Write docs"]);
    assert_eq!(touching("src/gen/a.ts"), [""; 0]);
}

#[test]
fn each_maker_says_when_a_rule_applies() {
    let sandbox = imported(&[
        (".windsurf/rules/a.md", "---\ntrigger: always_on\n---\n- Sign commits\n"),
        (".kiro/steering/b.md", "---\ninclusion: always\n---\n- Squash merges\n"),
        (
            ".kiro/steering/c.md",
            "---\ninclusion: fileMatch\nfileMatchPattern: '*.sql'\n---\n- Name constraints\n",
        ),
        (".windsurf/rules/audit.md", "---\ntrigger: manual\n---\n- List every licence\n"),
        (
            ".kiro/steering/cleanup.md",
            "---\ninclusion: manual\n---\n- Remove each unused licence\n",
        ),
        (
            ".cursor/rules/legal.mdc",
            "---\ndescription:\nglobs:\nalwaysApply: false\n---\n- Quote the licence\n",
        ),
    ]);
    let besides_pins = |words: &[&str]| {
        let lessons = sandbox.json(&[&["recall"], words].concat())["lessons"].take();
        let unpinned =
            lessons.as_array().unwrap().iter().filter(|lesson| lesson["pinned"] == false);
        let texts = Vec::from_iter(unpinned.map(|lesson| text_of(&lesson["text"])));
        assert_eq!(lessons.as_array().unwrap().len(), texts.len() + 2);
        texts
    };
    assert_eq!(besides_pins(&["the licence"]), [""; 0]);
    assert_eq!(besides_pins(&["do it as @legal says"]), ["Quote the licence"]);
    assert_eq!(besides_pins(&["#cleanup now"]), ["Remove each unused licence"]);
    assert_eq!(besides_pins(&["tidy", "--file", "db/1.sql"]), ["Name constraints"]);
}
