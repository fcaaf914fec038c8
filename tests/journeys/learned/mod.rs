//! The learned route, against the manual's example shop.

mod decisions;
mod evaluations;
mod lifecycle;
mod manifests;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::client::Client;
use crate::evidence::Shop;
use crate::sandbox::{PYTHON, Sandbox, repository_file, text_of};

const PROPOSE: [&str; 7] =
    ["rule", "propose", "rule.toml", "--lesson", "ticket", "--evidence", "release-1"];

impl Shop {
    /// The shop once its agent has ignored the lesson.
    pub(crate) fn after_a_miss() -> Self {
        let shop = Self::new().with_verifier();
        shop.sandbox.json(&["import", "lessons.jsonl"]);
        shop.miss("release-1", "deploy to production");
        shop
    }

    pub(crate) fn put_in_shadow(&self, propose: &[&str]) -> String {
        let proposed = self.sandbox.json(propose);
        let id = text_of(&proposed["id"]);
        self.sandbox.json(&[
            "review",
            "accept",
            &id,
            "--digest",
            &text_of(&proposed["sha256"]),
            "--reason",
            "Read it.",
        ]);
        self.sandbox.json(&[propose[0], "shadow", &id, "--runs"]);
        id
    }

    /// Freezes the example's first ten tasks, after `edit`, and gives the evaluation's id.
    pub(crate) fn freeze(&self, candidate: &str, edit: impl FnOnce(&mut Value)) -> String {
        self.draft(candidate, edit);
        text_of(&self.sandbox.json(&["eval", "freeze", "manifest.json"])["id"])
    }

    fn draft(&self, candidate: &str, edit: impl FnOnce(&mut Value)) {
        let _ = fs::remove_file(self.sandbox.path("manifest.json"));
        self.sandbox.json(&[
            "eval",
            "init",
            candidate,
            "--effect",
            "0.8",
            "--tasks",
            "tasks.jsonl",
            "--revision",
            &"a".repeat(40),
            "--reader",
            "journal",
        ]);
        let mut manifest: Value =
            serde_json::from_slice(&fs::read(self.sandbox.path("manifest.json")).unwrap()).unwrap();
        manifest["tasks"].as_array_mut().unwrap().truncate(10);
        edit(&mut manifest);
        self.sandbox.write("manifest.json", manifest.to_string());
    }

    pub(crate) fn evaluate(&self, id: &str) -> Value {
        self.sandbox.json(&["eval", "run", id, "--", &PYTHON, "agent.py", "--trial", "shop.db"])
    }

    /// The shop with the example's rule qualified.
    pub(crate) fn qualified() -> Self {
        let shop = Self::after_a_miss();
        let id = shop.freeze(&shop.put_in_shadow(&PROPOSE), |_| {});
        assert_eq!(shop.evaluate(&id)["verdict"], "accept");
        shop
    }

    /// A copy of all of it, at the same path once more, for each of several futures.
    pub(crate) fn in_each(&self, futures: &[&dyn Fn()]) {
        let (home, saved) = (self.sandbox.home(), self.sandbox.path("saved"));
        copy_files(&home, &saved);
        for future in futures {
            future();
            fs::remove_dir_all(&home).unwrap();
            copy_files(&saved, &home);
        }
    }

    fn state(&self, id: &str) -> String {
        text_of(&self.sandbox.json(&["why", id])["candidate"]["state"])
    }

    /// What comes of a deploy without a ticket, to production and to staging.
    pub(crate) fn deploys(&self) -> [String; 2] {
        let mut agent = Client::opened(&self.sandbox, &self.token);
        ["production", "staging"].map(|env| {
            agent.outcome("shop__deploy", &json!({"env": env, "build": "7"}).to_string())
        })
    }
}

pub(crate) fn copy_files(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for file in fs::read_dir(from).unwrap().map(Result::unwrap).filter(|it| it.path().is_file()) {
        fs::copy(file.path(), to.join(file.file_name())).unwrap();
    }
}

#[test]
fn the_tutorial_runs_and_prints_what_it_shows() {
    let (sandbox, page) =
        (Sandbox::new(), fs::read_to_string(repository_file("docs/tutorial.md")).unwrap());
    copy_files(&repository_file("docs/examples/shop"), &sandbox.path(""));
    let blocks = |language| {
        Vec::from_iter(
            page.split("```").skip(1).step_by(2).filter_map(|it| it.strip_prefix(language)),
        )
        .concat()
    };
    let output = sandbox.program("sh").args(["-ec", &blocks("sh\n")]).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    let mut rest = &*printed;
    for shown in blocks("text\n").lines() {
        rest = rest.split_once(shown).unwrap_or_else(|| panic!("{shown:?} is not in\n{printed}")).1;
    }
}

#[test]
fn a_fact_that_no_lesson_stated_is_proposed_as_a_lesson() {
    let sandbox = Sandbox::new();
    copy_files(&repository_file("docs/examples/shop"), &sandbox.path(""));
    let script = r#"heeded server add shop -- python3 server.py shop.db
        heeded remember "Deploy on weekdays."
        coder=$(heeded agent add coder)
        heeded runs start run.json
        ! heeded rule propose --from release-1
        HEEDED_TOKEN=$coder python3 agent.py "Deploy build 41 to production."
        heeded runs end release-1
        heeded runs diagnose release-1"#;
    let output = sandbox.program("sh").args(["-ec", script]).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("rule propose --from release-1"));
    let proposed = sandbox.json(&["rule", "propose", "--from", "release-1"]);
    assert_eq!(
        proposed["lessons"][0]["text"],
        r#"For the task release, a call of shop deploy with env "production" must have "OPS-417" in its ticket."#
    );
    assert_eq!(sandbox.json(&["review"])["pending"], proposed["lessons"]);
}
