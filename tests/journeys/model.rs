//! Neighbours, and the local model. The real one is fetched once, into the target folder.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::json;

use crate::sandbox::{BINARY, Sandbox, succeeded};

const LESSONS: [&str; 3] = [
    "Rate limit all public endpoints.",
    "Indent CSS with two spaces.",
    "Make the layout responsive, mobile first.",
];
const PARAPHRASE: &str = "Bots keep hammering our API, can we throttle them?";

static MODEL: LazyLock<PathBuf> = LazyLock::new(|| {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join("model-home");
    let mut install = Command::new(BINARY);
    install.args(["--json", "model", "install", "--home"]).arg(&home).env_remove("HEEDED_TOKEN");
    assert_eq!(succeeded(&install.output().unwrap())["encoders"].as_array().unwrap().len(), 2);
    home.join("model")
});

/// A folder as Hugging Face's own client leaves it.
fn download(sandbox: &Sandbox, encoder: &str) {
    let vocabulary = fs::read_to_string(MODEL.join("vocab.txt")).unwrap();
    let pieces = serde_json::Map::from_iter(
        vocabulary.lines().zip(0..).map(|(piece, id)| (piece.into(), json!(id))),
    );
    sandbox.write(
        &format!("hub/{encoder}/tokenizer.json"),
        json!({"model": {"vocab": pieces}}).to_string(),
    );
    std::os::unix::fs::symlink(
        MODEL.join(format!("{encoder}.safetensors")),
        sandbox.path(&format!("hub/{encoder}/model.safetensors")),
    )
    .unwrap();
}

#[test]
fn only_an_ordered_import_is_found_by_its_neighbours_and_a_forgotten_one_lends_no_word() {
    let sandbox = Sandbox::new();
    let turns = ["Which port does staging use?", "It is 8443.", "Thanks.", "Lunch?"];
    sandbox.write(
        "chat.jsonl",
        String::from_iter(
            turns
                .iter()
                .zip(1..)
                .map(|(text, id)| format!("{}\n", json!({"id": id, "text": text}))),
        ),
    );
    sandbox.json(&["import", "chat.jsonl"]);
    assert_eq!(sandbox.texts(&["search", "staging port"]), turns[..1]);
    sandbox.json(&["import", "--ordered", "chat.jsonl"]);
    assert_eq!(sandbox.texts(&["search", "staging port"]), turns[..3]);
    assert_eq!(sandbox.texts(&["search", "lunch"]), ["Lunch?", "Thanks.", "It is 8443."]);
    sandbox.json(&["forget", "1"]);
    assert!(sandbox.texts(&["search", "staging port"]).is_empty());
}

#[test]
fn a_folder_or_a_mirror_without_the_pinned_model_installs_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("other/model.safetensors", "weights");
    assert_eq!(sandbox.refusal(&["model", "install", "other"])["code"], "model_unknown");
    let mirror = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let mut install = sandbox.command(&["--json", "model", "install"]);
    install.env("HF_ENDPOINT", format!("http://{}", mirror.server_addr()));
    let answering = std::thread::spawn(move || {
        mirror.recv().unwrap().respond(tiny_http::Response::from_string("not it")).unwrap()
    });
    assert_eq!(crate::sandbox::refused(&install.output().unwrap())["code"], "model_digest");
    answering.join().unwrap();
    assert_eq!(sandbox.json(&["model"])["installed"], false);
}

#[test]
#[ignore = "fetches the model"]
fn the_model_finds_a_paraphrase_and_when_it_breaks_words_still_work() {
    let sandbox = Sandbox::new();
    let ids = LESSONS.map(|it| sandbox.remember(it));
    assert!(sandbox.texts(&["recall", PARAPHRASE]).is_empty());
    for encoder in ["all-MiniLM-L6-v2", "e5-small-v2"] {
        download(&sandbox, encoder);
        assert_eq!(sandbox.json(&["model", "install", "hub"])["waiting"], 0);
        assert_eq!(sandbox.texts(&["recall", PARAPHRASE]), LESSONS[..1], "up to {encoder}");
        assert!(sandbox.texts(&["recall", "Who painted the Sistine Chapel?"]).is_empty());
    }

    sandbox.json(&["forget", &ids[0]]);
    assert!(!sandbox.texts(&["search", PARAPHRASE]).contains(&LESSONS[0].into()));
    let index = crate::recovery::unlocked(&sandbox, &sandbox.home().join("index.db"));
    assert_eq!(index.query_row("SELECT count(*) FROM vectors", [], |it| it.get(0)), Ok(2));
    sandbox.write("guide.md", "# Returns\n\nCustomers are reimbursed within a month.\n");
    sandbox.json(&["docs", "add", "guide", "guide.md"]);
    assert_eq!(
        sandbox.json(&["docs", "search", "can I get my money back?"])["passages"][0]["title"],
        "Returns"
    );

    fs::write(sandbox.home().join("model/e5-small-v2.safetensors"), "damaged").unwrap();
    sandbox.remember("Tag before release.");
    assert_eq!(sandbox.texts(&["recall", "how do I tag a release?"]), ["Tag before release."]);
    assert!(
        sandbox.run(&["model"]).starts_with("status: 1\nThe model is damaged")
            && sandbox.run(&["doctor"]).contains("model install")
    );
    assert_eq!(sandbox.json(&["model", "remove"])["installed"], false);
}

#[test]
#[ignore = "fetches the model"]
fn its_vectors_are_those_of_a_reference_implementation() {
    let model = heeded_embed::Model::open(&MODEL).unwrap();
    let reference: serde_json::Value =
        serde_json::from_str(include_str!("../fixtures/vectors.json")).unwrap();
    let texts = Vec::from_iter(reference.as_object().unwrap().keys().map(String::as_str));
    for (text, vector) in texts.iter().zip(model.passages(&texts).unwrap()) {
        for (ours, theirs) in vector.iter().step_by(64).zip(reference[text].as_array().unwrap()) {
            assert!(
                (f64::from(*ours) - theirs.as_f64().unwrap()).abs() < 1e-3,
                "{text}: {ours} is not {theirs}"
            );
        }
    }
}
