use std::fs;

use crate::client::Client;
use crate::evidence::{LESSON, Shop};
use crate::sandbox::{Sandbox, refused, succeeded};

#[test]
fn rotation_keeps_tokens_anchors_and_old_backups_and_retires_the_key() {
    let shop = Shop::new();
    let sandbox = &shop.sandbox;
    let (lesson, _) = (sandbox.remember("Deploy on Fridays only."), sandbox.remember(LESSON));
    sandbox.json(&["backup", "backup"]);
    sandbox.write("anchor", sandbox.json(&["anchor"]).to_string());
    let old = fs::read_to_string(sandbox.home().join("key")).unwrap();
    let server = Client::opened(sandbox, &shop.token);
    assert_eq!(sandbox.refusal(&["key", "rotate"])["code"], "store_in_use");
    drop(server);

    sandbox.json(&["key", "rotate"]);
    assert_eq!(
        refused(&sandbox.command(&["--json", "lessons"]).env("HEEDED_KEY", old).output().unwrap())
            ["code"],
        "key_wrong"
    );
    sandbox.json(&["verify", "--anchor", "anchor"]);
    succeeded(&sandbox.as_agent(&shop.token, &["recall", "deploy"]));
    assert_eq!(sandbox.json(&["forget", &lesson])["copies"][0]["outcome"], "erased");
    sandbox.json(&["restore", "backup"]);
    assert_eq!(sandbox.texts(&["search", "deploy"]), [LESSON]);
}

#[test]
fn a_rotation_that_was_cut_short_is_finished_by_the_next_command() {
    let sandbox = Sandbox::new();
    sandbox.remember(LESSON);
    let (key, next) = (sandbox.home().join("key"), sandbox.home().join("key.next"));
    let old = fs::read(&key).unwrap();
    fs::write(&next, "ab".repeat(32)).unwrap();
    assert_eq!(sandbox.texts(&["lessons"]), [LESSON], "before the store was replaced");
    sandbox.json(&["key", "rotate"]);
    fs::rename(&key, &next).unwrap();
    fs::write(&key, old).unwrap();
    assert_eq!(sandbox.texts(&["lessons"]), [LESSON], "after it was");
    assert!(!next.exists());
}

#[test]
fn a_key_in_the_environment_is_rotated_to_a_given_one_and_never_written() {
    let (sandbox, old, new) = (Sandbox::new(), "ab".repeat(32), "cd".repeat(32));
    let with = |key: &str, new: &str, arguments: &[&str]| {
        sandbox
            .command(&["--json"])
            .args(arguments)
            .env("HEEDED_KEY", key)
            .env("HEEDED_NEW_KEY", new)
            .output()
            .unwrap()
    };
    succeeded(&with(&old, "", &["remember", LESSON]));
    assert_eq!(refused(&with(&old, "", &["key", "rotate"]))["code"], "new_key_needed");
    succeeded(&with(&old, &new, &["key", "rotate"]));
    assert_eq!(succeeded(&with(&new, "", &["lessons"]))["lessons"][0]["text"], LESSON);
    assert!(!sandbox.home_shows(&old) && !sandbox.home_shows(&new));
}
