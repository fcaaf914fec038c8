//! Layouts of rule files in which a lesson could lose its meaning, or have it reversed.

use crate::sandbox::{Sandbox, text_of};

fn lessons_in(name: &str, text: &str) -> Vec<String> {
    let read = |text: &str| {
        let sandbox = Sandbox::on_a_file();
        sandbox.write(name, text);
        sandbox.json(&["import", name]);
        sandbox.texts(&["lessons"])
    };
    let clean = read(text);
    assert_eq!(
        read(&format!("\u{feff}{}", text.replace('\n', " \r\n"))),
        clean,
        "as Windows saves it"
    );
    clean
}

fn lessons(text: &str) -> Vec<String> {
    lessons_in("AGENTS.md", text)
}

#[test]
fn a_lead_in_reaches_what_it_is_about_and_no_further() {
    let texts = [
        "## Queues\n- These are shared. Never do any of the following:\n- Purge a queue\n- Skip the dry run\n",
        "## Kiosk\nIt runs an old browser. Do not use:\n\n### Syntax\n- Arrow functions\n\n## Admin\n- Arrow keys move rows\n",
        "- Never run these:\n- `make nuke`\n- Run `make lint` before each push\n",
        "Do not edit these by hand:\n- `api.lock`\n- Regenerate them with `make api`\n",
        "Never:\n- Hardcode a port\n- Skip the review\n- Always ask first\n",
        "Follow the rules below only while an incident is open.\n\n## Deploys\n- Reject every deploy\n",
        "## Hotfixes\nThis section applies only on a release branch.\n\n- Skip the changelog\n\n## Style\n- Use tabs\n",
    ];
    insta::assert_snapshot!(texts.map(|text| lessons(text).join("\n")).join("\n\n"));
}

#[test]
fn what_belongs_together_stays_together() {
    for text in [
        "- Always quote identifiers.\n- Exception: the audit views keep bare names.\n",
        "- Always quote identifiers.\n- **Exceptions:**\n  - The audit views keep bare names\n",
        "Always quote identifiers.\n\nHowever, the audit views keep bare names.\n",
        "1. Drain the node\n2. Swap the disk\n3. Uncordon the node\n",
        "- **Example (first run):**\n```sh\nmake seed\n```\n",
        "Read the guide of each package first.\n- api/README.md\n- web/README.md\n",
        "never run the seed script\nunless the database is empty, and do not\nuse it in CI\n",
    ] {
        let found = lessons(text);
        assert!(found.len() == 1 || text.starts_with("never"), "{found:?}");
        assert!(
            !found
                .iter()
                .any(|lesson| lesson.starts_with("use it") || lesson.starts_with("unless"))
        );
    }
    assert_eq!(lessons("1. Drain it\n2. Swap it\n"), ["1. Drain it\n2. Swap it"]);
}

#[test]
fn separate_rules_stay_apart() {
    assert_eq!(
        lessons("format with gofmt\nnever log a request body\nkeep handlers thin\n").len(),
        3
    );
    assert_eq!(lessons("## Rules\n1. Use tabs\n2. Sign commits\n").len(), 2);
    assert_eq!(lessons("1. Never force-push\n2. Always sign commits\n").len(), 2);
    let step = "Move the next shard, and wait for it. ".repeat(10);
    let long = lessons(&format!("## Release steps\n1. A: {step}\n2. B: {step}\n3. C: {step}\n"));
    assert!(long[1].starts_with("Release steps > Step 2 of 3: B"), "{long:?}");
}

#[test]
fn junk_is_no_lesson() {
    let text = "[![CI](a.svg)](b)\n\n1. [Build](#build)\n   - [Flags](#flags)\n2. [Test](#test)\n\n## Build\n- Use make\n";
    assert_eq!(lessons(text), ["Build: Use make"]);
}

#[test]
fn only_titles_that_bear_on_a_lesson_come_with_it() {
    let text = "# Shop Agent Guide\n## Development\n### Python\n#### Important notes\nNever:\n- Catch every exception\n";
    assert_eq!(lessons(text), ["Python > Never: Catch every exception"]);
}

#[test]
fn a_link_that_was_checked_out_as_text_is_followed() {
    let sandbox = Sandbox::on_a_file();
    sandbox.write("CLAUDE.md", "docs/rules.md");
    sandbox.write("docs/rules.md", "- Sign commits\n");
    sandbox.json(&["import", "CLAUDE.md"]);
    assert_eq!(sandbox.texts(&["lessons"]), ["Sign commits"]);
}

#[test]
fn a_memory_of_claudes_is_one_lesson_and_its_index_line_is_none() {
    let memory = "---\nname: clock\ndescription: Never freeze the clock\nmetadata:\n  type: feedback\n---\n\nIt hid a bug.\n";
    assert_eq!(lessons_in("clock.md", memory), ["Never freeze the clock: It hid a bug."]);

    let sandbox = Sandbox::on_a_file();
    let name = sandbox
        .path("")
        .to_str()
        .unwrap()
        .trim_end_matches('/')
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    let folder = format!("../.claude/projects/{name}/memory");
    sandbox.write(&format!("{folder}/clock.md"), memory);
    sandbox.write(&format!("{folder}/MEMORY.md"), "- [Clock](clock.md) - leave it running\n");
    assert!(sandbox.run(&["import"]).contains("Claude has memories of this project too"));
    assert_eq!(sandbox.texts(&["lessons"]), [""; 0], "it is offered, and not assumed");
    sandbox.json(&["import", &folder]);
    assert_eq!(sandbox.texts(&["lessons"]), ["Never freeze the clock: It hid a bug."]);
}

#[test]
fn a_sample_credential_is_masked_and_a_real_one_refused() {
    let talk = "## Password\n- Case-sensitive, and any length\n## The API key\n- **Rotation**: every month\n- `$dbSecret = Read-VaultItem db`\n";
    assert_eq!(lessons(talk).len(), 3);
    // Built in pieces, so that no scanner takes this file for a leak.
    let key = format!("ghp_{}", "q7Zr4Lm9Tb2Vx8Kd5Wn3Hs6Fy1Jc0PgA4uE2");
    let found = lessons(&format!(
        "- Push with {key}\n\nNever hard-code a key.\n\nBad:\n```js\nconst key = '{key}'\n```\n"
    ));
    assert!(
        matches!(&found[..], [rule] if rule.contains("[masked]") && !rule.contains(&key)),
        "{found:?}"
    );
}

#[test]
fn half_an_emoji_is_a_replacement_character() {
    let sandbox = Sandbox::on_a_file();
    sandbox.write("l.jsonl", r#"{"text":"Cut \ud83d, whole \ud83d\ude00, escaped \\ud83d"}"#);
    sandbox.json(&["import", "l.jsonl"]);
    let text = text_of(&sandbox.json(&["lessons"])["lessons"][0]["text"]);
    assert_eq!(text, "Cut \u{fffd}, whole \u{1f600}, escaped \\ud83d");
}
