//! Which lessons a recall delivers.

use std::fs;

use insta::assert_snapshot;

use crate::sandbox::{Sandbox, each, refused, repository_file, text_of};

#[test]
fn the_readme_command_recalls_from_a_file_and_stores_nothing() {
    let sandbox = Sandbox::new();
    let example = "docs/examples/lessons.md";
    sandbox.write(example, fs::read(repository_file(example)).unwrap());
    let seen = sandbox.run(&["recall", "--from", example, "can I deploy to production now?"]);
    assert_snapshot!(seen);
    assert!(!sandbox.home().exists());

    let readme = fs::read_to_string(repository_file("README.md")).unwrap();
    let mut lessons = seen.lines().skip(1).take_while(|line| !line.is_empty());
    assert!(lessons.all(|line| readme.contains(line)), "the README shows other output");
}

#[test]
fn weak_matches_never_fill_the_limit() {
    let sandbox = Sandbox::new();
    for css in ["colours", "spacing", "the grid", "how fonts load", "the rotate transform"] {
        sandbox.remember(&format!("In CSS, keep {css} in variables"));
    }
    let tls = "Rotating TLS certificates needs a reload of the proxy";
    sandbox.remember(tls);
    assert_eq!(
        sandbox.texts(&["recall", "how do I rotate the certificate", "--limit", "5"]),
        [tls]
    );
    assert_eq!(sandbox.texts(&["search", "how do I rotate the certificate"]).len(), 2);

    for question in ["the sourdough", "how do I do it?", "bake sourdough bread with a proxy oven"] {
        let recall = sandbox.json(&["recall", question]);
        assert_eq!(recall["lessons"].as_array().unwrap().len(), 0, "{question}");
        assert_eq!(recall["packet"]["status"], "empty");
        assert_eq!(recall["packet"]["context_delivery_verified"], false);
    }
}

#[test]
fn a_long_prompt_finds_the_lesson_that_it_names() {
    let sandbox = Sandbox::new();
    sandbox.remember("Run migrations before seeding");
    sandbox.remember("Indent CSS with two spaces");
    let prompt = "The nightly job failed again and the dashboard is blank for every customer. Rebuild \
        the staging database, apply the migrations, seed it, and post a summary in the channel.";
    assert_eq!(sandbox.texts(&["recall", prompt]), ["Run migrations before seeding"]);
}

#[test]
fn a_task_finds_the_rules_about_its_verb() {
    let sandbox = Sandbox::new();
    for (lesson, task) in [
        ("Never deploy without a change ticket", "Deploy the new billing dashboard this afternoon"),
        ("Use pnpm, never npm or yarn", "npm install left-pad"),
        ("Run the linter before every commit", "Refactor the invoice module and commit when done"),
        ("发布之前先备份数据库", "我现在可以发布吗？需要注意什么"),
    ] {
        sandbox.remember(lesson);
        assert_eq!(sandbox.texts(&["recall", task]), [lesson]);
    }
}

#[test]
fn pinned_lessons_always_come_and_obey_the_budget() {
    let sandbox = Sandbox::new();
    sandbox.remember("Tag before release");
    let pinned = text_of(&sandbox.json(&["remember", "--pin", "Answer in English"])["id"]);
    assert_eq!(each(&sandbox.json(&["recall", "release"]), "because"), ["pinned", "relevant"]);
    assert_eq!(sandbox.texts(&["recall", "sourdough"]), ["Answer in English"]);
    assert_eq!(sandbox.json(&["recall", "release", "--limit", "1"])["left_out"], 1);
    sandbox.json(&["unpin", &pinned]);
    assert!(sandbox.texts(&["recall", "sourdough"]).is_empty());

    for letter in ["a", "b", "c"] {
        sandbox.json(&["remember", "--pin", &letter.repeat(16 * 1024)]);
    }
    let recall = sandbox.json(&["recall", "sourdough"]);
    assert_eq!(each(&recall, "text").iter().map(String::len).collect::<Vec<_>>(), [16 * 1024; 2]);
    assert_eq!(
        (&recall["left_out"], &recall["why"]["filtered"]["budget_filtered"]),
        (&1.into(), &1.into())
    );
}

#[test]
fn a_tied_lesson_follows_its_files() {
    let sandbox = Sandbox::new();
    let lesson = "Every migration needs a down step";
    sandbox.json(&["remember", lesson, "--glob", "db/**/*.sql"]);
    let absolute = sandbox.path("db/new/001.sql");
    for file in ["db/001.sql", "./src/../db/001.sql", absolute.to_str().unwrap()] {
        assert_eq!(sandbox.texts(&["recall", "tidy this", "--file", file]), [lesson], "{file}");
    }
    assert!(sandbox.texts(&["recall", "a migration", "--file", "README.md"]).is_empty());
    assert_eq!(sandbox.texts(&["recall", "a migration"]), [lesson]);
}

#[test]
fn the_packet_holds_no_content() {
    let sandbox = Sandbox::new();
    sandbox.remember("Feed the canary daily");
    sandbox.write("canary.txt", "canary");
    for extra in [&[][..], &["--artifact", "canary.txt"]] {
        let recall = sandbox.json(&[&["recall", "canary feeding"], extra].concat());
        assert_eq!(recall["packet"]["status"], "context_delivered");
        assert!(!recall["packet"].to_string().contains("canary"));
    }
}

#[test]
fn read_authority_comes_from_the_caller() {
    let sandbox = Sandbox::new();
    sandbox.write("a.md", "- Tag before release");
    sandbox.write("b.md", "- Sign every release");
    let authority = |sandbox: &Sandbox, from: &[&str]| {
        text_of(&sandbox.json(&[&["recall", "release"], from].concat())["read_authority"])
    };
    assert_ne!(authority(&sandbox, &["--from", "a.md"]), authority(&sandbox, &["--from", "b.md"]));
    assert_ne!(authority(&sandbox, &[]), authority(&Sandbox::new(), &[]));

    let mut as_agent = sandbox.command(&["--json", "recall", "release"]);
    assert_eq!(
        refused(&as_agent.env("HEEDED_TOKEN", "made-up").output().unwrap())["code"],
        "token_unknown"
    );
}

#[test]
fn bad_questions_and_bad_usage_are_named() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.refusal(&["recall", " "])["code"], "text_empty");
    assert_eq!(sandbox.refusal(&["recall", &"x".repeat(16 * 1024 + 1)])["code"], "text_too_long");
    assert_eq!(sandbox.refusal(&["recall", "x", "--from", "absent.md"])["code"], "file_unreadable");
    assert_eq!(sandbox.refusal(&["recall", "x", "--artifact", "."])["code"], "artifact_unreadable");
    assert_snapshot!(sandbox.run(&["--json", "recall"]), @r#"
    status: 2
    {"ok":false,"code":"usage","message":"the following required arguments were not provided: <QUESTION>","hint":"see `heeded --help`"}
    "#);
}
