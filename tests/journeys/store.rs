//! The store under many writers, crashes, damage and a full disk.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use heeded::{Heeded, Home, Project};

use crate::sandbox::{Sandbox, each, refused, succeeded, text_of};

fn files_of(sandbox: &Sandbox) -> BTreeMap<String, Vec<u8>> {
    let read =
        |it: fs::DirEntry| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap());
    fs::read_dir(sandbox.home()).unwrap().map(|entry| read(entry.unwrap())).collect()
}

/// A long-lived host of the library, on the same home and project as the commands.
fn host(sandbox: &Sandbox) -> Heeded {
    Heeded::new(Home::new(sandbox.home()), Project::around(&sandbox.path("")).unwrap())
}

#[test]
fn eight_processes_write_at_once_from_the_very_first_write() {
    let sandbox = &Sandbox::new();
    let shared: BTreeSet<_> = thread::scope(|scope| {
        let write = |writer| {
            scope.spawn(move || {
                let shared = sandbox.remember("Everyone says this");
                (0..25).for_each(|n| {
                    drop(sandbox.remember(&format!("Lesson {n} of writer {writer}")))
                });
                shared
            })
        };
        Vec::from_iter((0..8).map(write)).into_iter().map(|it| it.join().unwrap()).collect()
    });
    assert_eq!(shared.len(), 1);
    assert_eq!(sandbox.texts(&["lessons"]).len(), 201);
    assert_eq!(sandbox.texts(&["search", "writer", "--limit", "999"]).len(), 200);
    sandbox.json(&["verify"]);
}

#[test]
fn a_killed_writer_loses_nothing_that_it_acknowledged() {
    let sandbox = Sandbox::new();
    let mut acknowledged = BTreeSet::new();
    // The delay grows until whole runs get through, so every stage is hit on any machine.
    for round in 0..400 {
        let mut command = sandbox.command(&["--json", "remember", &format!("Lesson {round}")]);
        let mut writer = command.stdout(Stdio::piped()).spawn().unwrap();
        thread::sleep(Duration::from_micros(round * round * 10));
        writer.kill().unwrap();
        let stdout = writer.wait_with_output().unwrap().stdout;
        if let Ok(saved) = serde_json::from_slice::<serde_json::Value>(&stdout) {
            acknowledged.insert(text_of(&saved["id"]));
        }
        if acknowledged.len() == 15 {
            break;
        }
    }
    let stored = BTreeSet::from_iter(each(&sandbox.json(&["lessons"]), "id"));
    assert!(acknowledged.len() == 15 && acknowledged.is_subset(&stored));
    assert_eq!(sandbox.texts(&["search", "lesson", "--limit", "999"]).len(), stored.len());
    sandbox.json(&["verify"]);
}

#[test]
fn a_running_host_and_short_commands_see_each_other() {
    let sandbox = Sandbox::new();
    let host = host(&sandbox);
    let teal = host.remember("Use the teal bucket").unwrap().lesson.id;
    assert_eq!(host.recall("teal bucket").unwrap().lessons.len(), 1);
    sandbox.json(&["forget", teal.as_str()]);
    assert!(host.recall("teal bucket").unwrap().lessons.is_empty());

    host.remember("First of two").unwrap();
    assert_eq!(sandbox.texts(&["lessons"]), ["First of two"]);
    fs::remove_file(sandbox.home().join("index.db")).unwrap();
    host.remember("Second of two").unwrap();
    assert_eq!(host.search("two", 9).unwrap().len(), 2);
    // Never closed, as if it had crashed.
    std::mem::forget(host);
    assert_eq!(sandbox.texts(&["lessons"]), ["First of two", "Second of two"]);
}

#[test]
fn nothing_private_is_on_disk_in_plaintext() {
    let sandbox = Sandbox::new();
    // It keeps the write-ahead log in place.
    let host = host(&sandbox);
    host.remember("Start").unwrap();
    sandbox.write("zebrafile.md", "# Zebraheading\n- Zebralesson matters\n");
    sandbox.json(&["import", "zebrafile.md"]);
    let recall = sandbox.json(&["recall", "zebralesson zebraquestion matters"]);
    let (decision, lesson) = (text_of(&recall["decision"]), each(&recall, "id").remove(0));
    sandbox.json(&["assess", &decision, "applied", "--lesson", &lesson, "--reason", "zebrareason"]);

    let files = files_of(&sandbox);
    assert!(!files["ledger.db-wal"].is_empty() && files.contains_key("index.db"));
    for (name, bytes) in files {
        assert!(!String::from_utf8_lossy(&bytes).to_lowercase().contains("zebra"), "{name}");
        #[cfg(unix)]
        for path in [sandbox.home(), sandbox.home().join(&name)] {
            use std::os::unix::fs::PermissionsExt;
            assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0, "{name}");
        }
    }
}

#[test]
fn a_wrong_or_missing_key_is_named_and_destroys_nothing() {
    let sandbox = Sandbox::new();
    sandbox.remember("Tag before release");
    let key = fs::read_to_string(sandbox.home().join("key")).unwrap();
    fs::remove_file(sandbox.home().join("key")).unwrap();
    let before = files_of(&sandbox);
    let with_key = |key: &str, arguments: &[&str]| {
        sandbox.command(&["--json"]).args(arguments).env("HEEDED_KEY", key).output().unwrap()
    };
    for (key, code) in
        [("", "key_missing"), ("abc", "key_malformed"), (&"0".repeat(64), "key_wrong")]
    {
        for command in [&["remember", "More"][..], &["search", "tag"], &["recall", "tag"]] {
            assert_eq!(refused(&with_key(key, command))["code"], code);
        }
    }
    assert!(files_of(&sandbox) == before);
    assert_eq!(
        each(&succeeded(&with_key(&key, &["recall", "release"])), "text"),
        ["Tag before release"]
    );
    assert!(!sandbox.home().join("key").exists());
}

#[test]
fn a_damaged_ledger_is_an_error_and_never_an_empty_answer() {
    let sandbox = Sandbox::new();
    sandbox.remember("Tag before release");
    sandbox.json(&["recall", "release"]);
    let file = sandbox.home().join("ledger.db");
    let good = fs::read(&file).unwrap();
    let flipped = |page: usize| {
        let mut bytes = good.clone();
        bytes[page * 4096 + 2000] ^= 1;
        bytes
    };
    let cut = [Vec::new(), good[..100].to_vec(), good[..8192].to_vec()];
    for damaged in (0..good.len() / 4096).map(flipped).chain(cut) {
        fs::write(&file, &damaged).unwrap();
        assert_eq!(sandbox.refusal(&["verify"])["code"], "store_damaged");
        let search = sandbox.command(&["--json", "search", "release"]).output().unwrap();
        if search.status.success() {
            assert_eq!(each(&succeeded(&search), "text"), ["Tag before release"]);
        } else {
            assert_eq!(refused(&search)["code"], "store_damaged");
        }
        assert!(fs::read(&file).unwrap() == damaged);
    }
}

#[test]
fn the_index_is_rebuilt_when_damaged_or_ahead_of_its_ledger() {
    let sandbox = Sandbox::new();
    sandbox.remember("Tag before release");
    let [ledger, index] = ["ledger.db", "index.db"].map(|name| sandbox.home().join(name));
    let older_ledger = fs::read(&ledger).unwrap();
    sandbox.remember("Sign each release");
    assert_eq!(sandbox.texts(&["search", "release"]).len(), 2);
    let good = fs::read(&index).unwrap();
    for page in 0..good.len() / 4096 {
        let mut damaged = good.clone();
        damaged[page * 4096 + 2000] ^= 1;
        fs::write(&index, damaged).unwrap();
        assert_eq!(sandbox.texts(&["search", "release"]).len(), 2, "page {page}");
    }

    fs::write(&ledger, older_ledger).unwrap();
    fs::write(&index, &good).unwrap();
    sandbox.remember("Announce each release");
    assert_eq!(sandbox.texts(&["search", "announce sign"]), ["Announce each release"]);
}

#[cfg(unix)]
#[test]
fn a_full_disk_is_named_and_leaves_the_store_whole() {
    let sandbox = Sandbox::new();
    sandbox.remember("Tag before release");
    sandbox
        .write("many.md", (0..3000).map(|n| format!("- Lesson number {n}\n")).collect::<String>());
    // A limit on file size makes writes fail as a full disk does, and needs no privilege.
    let mut limited = sandbox.program("sh");
    let script = r#"trap "" XFSZ; ulimit -f 200; exec "$0" --json import many.md"#;
    let output = limited.args(["-c", script, crate::sandbox::BINARY]).output().unwrap();
    assert_eq!(refused(&output)["code"], "disk_full");
    assert_eq!(sandbox.texts(&["lessons"]), ["Tag before release"]);
    assert_eq!(sandbox.json(&["import", "many.md"])["added"], 3000);
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let sandbox = Sandbox::new();
    sandbox.remember("Tag before release");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = sandbox.command(&["lessons"]).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
