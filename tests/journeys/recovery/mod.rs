//! Backup, restore, erasure and export, against the manual's example shop.

mod erasure;
mod export;
mod keys;
mod restore;
mod room;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::client::Client;
use crate::evidence::Shop;
use crate::learned::copy_files;
use crate::sandbox::{Sandbox, repository_file, text_of};

const ASK_FIRST: &str = "[[rule]]\nid = 'ask'\ntool = 'shop__deploy'\napproval = true";

/// Opens a store's file as somebody who holds the key could.
pub(crate) fn unlocked(sandbox: &Sandbox, file: &Path) -> rusqlite::Connection {
    let (key, db) =
        (sandbox.json(&["key", "export"])["key"].take(), rusqlite::Connection::open(file).unwrap());
    db.execute_batch(&format!("PRAGMA key = \"x'{}'\"", text_of(&key))).unwrap();
    db
}

/// Whether any cell of a database has this word.
pub(crate) fn holds(sandbox: &Sandbox, file: &Path, word: &str) -> bool {
    let db = unlocked(sandbox, file);
    let mut tables = db.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").unwrap();
    let tables: Vec<String> =
        tables.query_map([], |it| it.get(0)).unwrap().map(Result::unwrap).collect();
    tables.iter().any(|table| {
        let mut all = db.prepare(&format!("SELECT * FROM {table}")).unwrap();
        let columns = all.column_count();
        let has = |row: &rusqlite::Row<'_>| {
            Ok((0..columns).any(|at| {
                row.get_ref_unwrap(at)
                    .as_bytes()
                    .is_ok_and(|it| String::from_utf8_lossy(it).contains(word))
            }))
        };
        all.query_map([], has).unwrap().any(Result::unwrap)
    })
}

fn flip(file: &Path, at: usize) {
    let mut bytes = fs::read(file).unwrap();
    bytes[at] ^= 1;
    fs::write(file, bytes).unwrap();
}

impl Shop {
    fn asking_first() -> Self {
        let shop = Self::new().with_verifier();
        shop.sandbox.write("ask.toml", ASK_FIRST);
        shop.sandbox.json(&["rule", "enforce", "ask.toml"]);
        shop
    }

    /// Has the owner approve a call.
    fn approved(&self, agent: &mut Client, arguments: &str) -> String {
        let id = text_of(
            &agent.call("shop__deploy", arguments, None)["result"]["structuredContent"]["approval"],
        );
        self.sandbox.json(&["approve", &id]);
        id
    }

    fn effects(&self) -> u32 {
        let db = rusqlite::Connection::open(self.sandbox.path("shop.db")).unwrap();
        db.query_row("SELECT count(*) FROM deploys", [], |row| row.get(0)).unwrap()
    }
}

fn build(number: u32) -> String {
    json!({"env": "staging", "build": number.to_string()}).to_string()
}

/// What the owner can be told of a read, a write, a correction, an activation and a revocation.
fn story(sandbox: &Sandbox, project: &str) -> Value {
    let why = |id: &str| sandbox.json(&["--project", project, "why", id]);
    let decision = text_of(&why("ticket")["decisions"][0]["decision"]);
    let run = why("release-1");
    json!([
        why("ticket"),
        why(&decision),
        run,
        why("cite-ticket")["candidate"]["review"],
        why("cite-ticket")["learned"],
        why("cite-ticket")["state"]
    ])
}

#[test]
fn a_whole_story_is_told_again_from_a_backup_and_its_key_alone() {
    let (shop, elsewhere) = (Shop::qualified(), Sandbox::new());
    shop.sandbox.json(&["rule", "activate", "cite-ticket"]);
    shop.sandbox.json(&[
        "remember",
        "Cite change ticket OPS-500 in a production deploy.",
        "--supersedes",
        "ticket",
    ]);
    shop.sandbox.json(&["rule", "revoke", "cite-ticket"]);
    let project = shop.sandbox.path("");
    let project = project.to_str().unwrap().trim_end_matches('/');
    let told = story(&shop.sandbox, project);
    assert_eq!(
        [&told[0]["lesson"]["standing"], &told[2]["standing"], &told[5]],
        ["superseded", "failed", "revoked"]
    );
    assert!(
        told[1]["question"].is_string()
            && told[3]["reason"].is_string()
            && told[4]["qualification"].is_object()
    );

    shop.sandbox.json(&["backup", elsewhere.path("backup").to_str().unwrap()]);
    shop.sandbox.json(&["key", "export", elsewhere.path("key").to_str().unwrap()]);
    drop(shop);
    assert_eq!(elsewhere.refusal(&["restore", "backup"])["code"], "key_missing");
    assert_eq!(
        elsewhere.json(&["restore", "backup", "--key-file", "key"])["unreconciled"],
        json!([project])
    );
    elsewhere.json(&["--project", project, "reconcile"]);
    assert_eq!(story(&elsewhere, project), told);
}

#[test]
fn a_store_of_every_format_opens_whole() {
    for fixture in fs::read_dir(repository_file("tests/fixtures/stores"))
        .unwrap()
        .map(|it| it.unwrap().path())
        .filter(|it| it.is_dir())
    {
        let sandbox = Sandbox::new();
        copy_files(&fixture, &sandbox.home());
        let commands = [
            "verify",
            "lessons --all",
            "why ticket",
            "why release-1",
            "why release-2",
            "rule list",
            "agent list",
            "verifier list",
            "server list",
            "review",
            "export consents",
            "report",
        ];
        let seen = commands.map(|it| {
            format!(
                "$ {it}\n{}",
                sandbox
                    .run(&Vec::from_iter(["--project", "shop"].into_iter().chain(it.split(' '))))
            )
        });
        assert!(!seen.iter().any(|it| it.contains("error[")), "{seen:?}");
        insta::assert_snapshot!(fixture.file_name().unwrap().to_str().unwrap(), seen.concat());
    }
}
