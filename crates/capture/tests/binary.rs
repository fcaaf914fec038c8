//! `heeded-capture`, as an agent uses it from a shell.
#![cfg(test)]
#![cfg(unix)]

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Output};

use heeded_capture::Sha256;
use serde_json::{Value, json};
use tempfile::TempDir;

/// A file in a scratch folder.
struct Sample {
    folder: TempDir,
    file: PathBuf,
    digest: String,
}

impl Sample {
    fn new(name: impl AsRef<OsStr>, text: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let file = folder.path().join(name.as_ref());
        fs::write(&file, text).unwrap();
        Self { folder, file, digest: Sha256::of(text).to_string() }
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_heeded-capture"));
        command.env_clear().env("HEEDED_HOME", "home").current_dir(&self.folder).args(arguments);
        command
    }

    fn on_it(&self, verb: &str, more: &[&str]) -> Output {
        let mut command = self.command(&[verb, "--capture-sha256", &self.digest, "--capture-file"]);
        command.arg(self.file.file_name().unwrap()).args(more).output().unwrap()
    }

    fn refusal(&self, more: &[&str]) -> Value {
        let output = self.on_it("read", more);
        let error = parsed(&output);
        assert!(
            output.status.code() == Some(1) && error["ok"] == false && error["content"].is_null()
        );
        assert_eq!((&error["reason"], &error["recovery"]), (&error["code"], &error["hint"]));
        error
    }
}

fn parsed(output: &Output) -> Value {
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Runs a printed command from another folder, with no PATH of its own.
fn shell(command: &Value) -> Output {
    Command::new("/bin/sh")
        .env_clear()
        .current_dir("/")
        .args(["-c", command.as_str().unwrap()])
        .output()
        .unwrap()
}

/// Follows `next_command` to the end.
fn pages(first: Output, budget: usize) -> Vec<Value> {
    let next = |output: &Output| parsed(output).get("next_command").map(shell);
    let check = |output: Output| {
        assert!(output.status.success() && output.stdout.len() <= budget, "{output:?}");
        parsed(&output)
    };
    std::iter::successors(Some(first), next).map(check).collect()
}

fn joined(pages: &[Value]) -> String {
    pages.iter().map(|page| page["content"].as_str().unwrap()).collect()
}

fn rows() -> String {
    let row = |n| json!({"n": n, "state": if n == 1500 { "late" } else { "ök" }});
    json!({"rows": Vec::from_iter((0..3000).map(row))}).to_string()
}

#[test]
fn the_middle_of_a_large_result_is_found_and_all_pages_join() {
    let sample = Sample::new("rows.json", &rows());
    assert!(
        joined(&pages(sample.on_it("read", &["--select", "/rows/1500/state"]), 8000))
            .contains(r#""value":"late""#)
    );
    let all = pages(sample.on_it("read", &[]), 8000);
    assert_eq!(Sha256::of(joined(&all)).to_string(), sample.digest);
    assert!(all.len() > 9 && all.iter().all(|page| page.get("selection_sha256").is_none()));
    assert_eq!(fs::read_dir(&sample.folder).unwrap().count(), 1, "reading creates no state");
}

#[test]
fn next_command_runs_as_it_is_whatever_the_path_or_pointer_holds() {
    let key = "it's \"$(touch x)\" `y` \\ !* \n é -z";
    let name = OsStr::from_bytes(b"a b'$HOME;\n\xff.json");
    let sample = Sample::new(name, &json!({key: "東".repeat(900), "": [1, 2]}).to_string());
    let pointer = format!("/{key}");
    let selected = pages(
        sample.on_it(
            "read",
            &["--select", &pointer, "--select", "/", "--max-page-output-bytes", "1500"],
        ),
        1500,
    );
    let view: Value = serde_json::from_str(&joined(&selected)).unwrap();
    assert_eq!(
        view["selections"],
        json!([{"pointer": "/", "value": [1, 2]}, {"pointer": pointer, "value": "東".repeat(900)}])
    );
    let digest = Sha256::of(joined(&selected)).to_string();
    assert!(
        selected.len() > 2
            && selected
                .iter()
                .all(|it| it["sha256"] == sample.digest && it["selection_sha256"] == digest)
    );

    let listed =
        pages(sample.on_it("read", &["--list", "--list-depth", "2", "--page-bytes", "100"]), 8000);
    assert_eq!(
        serde_json::from_str::<Value>(&joined(&listed)).unwrap()["children"]
            .as_array()
            .unwrap()
            .len(),
        4
    );
}

#[test]
fn a_changed_or_unbound_read_fails_closed() {
    let sample = Sample::new("c.json", r#"{"a":"é","b":2}"#);
    let first = parsed(&sample.on_it("read", &["--select", "/a"]));
    let digest = first["selection_sha256"].as_str().unwrap();
    for (more, code) in [
        (&["--select", "/a", "--offset", "4"][..], "offset_unbound"),
        (&["--select", "/b", "--offset", "4", "--selection-sha256", digest], "selection_changed"),
        (&["--offset", "4", "--selection-sha256", digest], "selection_changed"),
        (&["--offset", "7"], "offset_invalid"),
        (&["--offset", "16"], "offset_invalid"),
        (&["--offset", "18446744073709551615"], "offset_invalid"),
    ] {
        assert_eq!(sample.refusal(more)["code"], code, "{more:?}");
    }
    let missing = sample.refusal(&["--select", "/a", "--select", "/c"]);
    assert_eq!(
        (&missing["message"], &missing["hint"]),
        (&json!("nothing is at \"/c\""), &json!("use --list to see which pointers there are"))
    );
    let undigested =
        sample.command(&["read", "--capture-file", "c.json", "--offset", "4"]).output().unwrap();
    assert_eq!(parsed(&undigested)["code"], "offset_unbound");
    for budget in [0, 60] {
        let cramped = sample.on_it("read", &["--max-page-output-bytes", &budget.to_string()]);
        assert!(
            !cramped.status.success()
                && cramped.stdout.len() <= budget
                && !cramped.stderr.is_empty()
        );
    }

    for changed in [r#"{"a":"é","b":3}"#, "{"] {
        fs::write(&sample.file, changed).unwrap();
        assert!(
            [&[][..], &["--select", "/a"], &["--list"]]
                .iter()
                .all(|more| sample.refusal(more)["code"] == "capture_changed")
        );
    }
    File::create(&sample.file).unwrap().set_len((1 << 30) + 1).unwrap();
    assert_eq!(sample.refusal(&[])["code"], "capture_too_large");
}

#[test]
fn captures_are_saved_once_privately_and_pruned() {
    let sample = Sample::new("one.jsonl", "{\"id\":8123456789012345677}\n");
    let run =
        |arguments: &[&str]| parsed(&sample.command(&["--json"]).args(arguments).output().unwrap());
    let saved = run(&["save", "one.jsonl"]);
    let piped = parsed(
        &sample
            .command(&["--json", "save"])
            .stdin(File::open(&sample.file).unwrap())
            .output()
            .unwrap(),
    );
    assert!(saved["sha256"] == sample.digest && saved["path"] == piped["path"]);
    let path = PathBuf::from(saved["path"].as_str().unwrap());
    let modes = Vec::from_iter(
        path.ancestors().take(3).map(|it| fs::metadata(it).unwrap().permissions().mode() & 0o777),
    );
    assert_eq!(modes, [0o400, 0o700, 0o700]);
    let select = format!("{} --select /0/id", saved["read_command"].as_str().unwrap());
    assert!(joined(&pages(shell(&select.into()), 8000)).contains(":8123456789012345677}"));

    fs::write(&sample.file, b"\xff\xfe{\0}\0").unwrap();
    assert_eq!(run(&["save", "one.jsonl"])["code"], "capture_not_utf8");
    fs::write(&sample.file, "plain text").unwrap();
    run(&["save", "one.jsonl"]);
    File::open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(run(&["prune", "--dry-run"])["pruned"][0]["sha256"], sample.digest);
    assert_eq!(run(&["prune", "0123456789"])["code"], "not_found");
    assert_eq!(run(&["list"])["captures"].as_array().unwrap().len(), 2);
    for arguments in [&["prune"][..], &["prune", "--all"]] {
        assert_eq!(run(arguments)["pruned"].as_array().unwrap().len(), 1);
    }
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 0);
}

#[test]
fn a_baseline_needs_every_page_since_the_last_compaction() {
    let sample = Sample::new("rows.json", &rows());
    let mut all = pages(sample.on_it("read", &[]), 8000);
    all.reverse();
    let judge = |pages: &[Value]| {
        fs::write(
            sample.folder.path().join("pages"),
            pages.iter().map(|it| format!("{it}\n")).collect::<String>(),
        )
        .unwrap();
        let output = sample.on_it("baseline", &["pages"]);
        assert_eq!(output.status.success(), parsed(&output)["read_in_full"]);
        parsed(&output)
    };
    assert_eq!(judge(&all)["read_in_full"], true);
    all.insert(1, json!({"event": "compaction"}));
    let refused = judge(&all);
    assert!(refused["code"] == "not_read_in_full" && refused["sha256"] == sample.digest);
    all.push(parsed(&shell(&refused["next_command"])));
    assert_eq!(judge(&all)["read_in_full"], true);

    fs::write(&sample.file, "{}").unwrap();
    let changed = judge(&all);
    assert!(changed["code"] == "capture_changed" && changed["sha256"] == sample.digest);
}
