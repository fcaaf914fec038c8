//! What a project is, and that projects see nothing of each other.

use crate::sandbox::{Sandbox, each, succeeded, text_of};

#[test]
fn no_path_shows_another_projects_lessons_or_counts() {
    let sandbox = Sandbox::new();
    let within =
        |project, arguments: &[&str]| sandbox.json(&[&["--project", project], arguments].concat());
    let [kiln, loom] = ["kiln", "loom"]
        .map(|it| text_of(&within(it, &["remember", "Warm the cache first"])["id"]));
    assert_ne!(kiln, loom);
    within("loom", &["remember", "Invoices go out Friday"]);
    let decision = text_of(&within("loom", &["recall", "warm cache"])["decision"]);
    within("loom", &["assess", &decision, "applied", "--lesson", &loom, "--reason", "Did."]);

    let saved = within("kiln", &["remember", "Invoices go out Monday"]);
    assert_eq!(saved["similar"].as_array().unwrap().len(), 0);
    for command in ["recall", "search"] {
        assert_eq!(
            each(&within("kiln", &[command, "invoices"]), "text"),
            ["Invoices go out Monday"]
        );
    }
    let listed = within("kiln", &["lessons"]);
    assert_eq!(each(&listed, "id"), [kiln, text_of(&saved["id"])]);
    assert!(listed["lessons"][0]["delivered"] == 0 && listed["lessons"][0]["applied"] == 0);
    for foreign in [
        &["why", &loom][..],
        &["why", &decision],
        &["forget", &loom],
        &["pin", &loom],
        &["remember", "Other", "--supersedes", &loom],
        &["assess", &decision, "applied", "--lesson", &loom, "--reason", "Did."],
    ] {
        assert_eq!(
            sandbox.refusal(&[&["--project", "kiln"], foreign].concat())["code"],
            "not_found"
        );
    }
}

#[test]
fn a_repository_is_one_project_from_every_folder_and_worktree() {
    let sandbox = Sandbox::new();
    sandbox.write("shop/src/AGENTS.md", "- Tag before release\n");
    for arguments in ["init -q", "add .", "commit -qm start", "worktree add -q ../second"] {
        let mut git = sandbox.program("git");
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com", "-C", "shop"]);
        assert!(git.args(arguments.split(' ')).output().unwrap().status.success());
    }
    let from = |folder, arguments: &[&str]| {
        let mut command = sandbox.command(&["--json"]);
        succeeded(&command.args(arguments).current_dir(sandbox.path(folder)).output().unwrap())
    };
    assert_eq!(from("shop/src", &["import", "AGENTS.md"])["added"], 1);
    assert_eq!(from("second", &["import", "src/AGENTS.md"])["unchanged"], 1);
    assert_eq!(each(&from("second/src", &["lessons"]), "file"), ["src/AGENTS.md"]);
    assert!(sandbox.texts(&["lessons"]).is_empty());
}

#[test]
fn files_of_one_name_in_a_named_project_do_not_retire_each_other() {
    let sandbox = Sandbox::new();
    for folder in ["api", "web"] {
        sandbox.write(&format!("{folder}/AGENTS.md"), format!("- Lint the {folder} first\n"));
        let mut import = sandbox.command(&["--json", "--project", "shop", "import", "AGENTS.md"]);
        succeeded(&import.current_dir(sandbox.path(folder)).output().unwrap());
    }
    assert_eq!(sandbox.texts(&["--project", "shop", "lessons"]).len(), 2);
}
