//! A manifest's tasks: explicit actions, and nothing shared between partitions.

use std::collections::{BTreeSet, HashMap, HashSet};

use heeded_receipts::Json;
use jiff::Timestamp;

use super::node::Node;

const MAX_TASKS: usize = 10_000;
const TESTS: [&str; 6] = ["present", "equals", "one_of", "min", "max", "mentions"];

/// How much is held out.
pub(super) struct HeldOut {
    pub(super) tasks: usize,
    pub(super) episodes: usize,
}

/// `cited` are the episodes that the candidate was made from.
pub(super) fn check(tasks: &Node<'_>, cited: &[&str], as_of: Option<Timestamp>) -> HeldOut {
    let mut all = tasks.elements();
    if all.len() > MAX_TASKS {
        tasks.fault("malformed", "may have at most 10,000 tasks");
        all.clear();
    }
    let (mut ids, mut held_out) = (HashSet::new(), Vec::new());
    let (mut episodes, mut likenesses) = (HashMap::new(), HashMap::new());
    for task in &all {
        task.only(&[
            "id",
            "episode",
            "partition",
            "input",
            "required",
            "answerable",
            "paraphrases",
            "at",
            "note",
        ]);
        if task.get("id").name().is_some_and(|id| !ids.insert(id)) {
            task.get("id").fault("malformed", "is another task's");
        }
        actions(task);
        let (episode, input) = (task.get("episode").name(), task.get("input").text());
        let is_held_out =
            task.get("partition").one_of(&["development", "held_out"]).map(|it| it == "held_out");
        let (group, at) =
            (task.get("paraphrases").optional(Node::text), task.get("at").optional(Node::time));
        let Some((episode, is_held_out)) = episode.zip(is_held_out) else { continue };
        held_out.extend(is_held_out.then_some(episode));

        if *episodes.entry(episode).or_insert(is_held_out) != is_held_out
            || (is_held_out && cited.contains(&episode))
        {
            task.get("episode").fault("episode_leak", "is held out, and also shaped the candidate");
        }
        for likeness in
            [input.map(words), group.map(|it| format!("group:{it}"))].into_iter().flatten()
        {
            let (first, was_held_out, its_episode) =
                *likenesses.entry(likeness).or_insert((&task.at, is_held_out, episode));
            if was_held_out != is_held_out {
                task.fault(
                    "paraphrase_leak",
                    &format!("restates {first}, which is in the other partition"),
                );
            } else if is_held_out && its_episode != episode {
                task.fault(
                    "paraphrase_leak",
                    &format!("restates {first}, so they must share an episode"),
                );
            }
        }
        match at.zip(as_of) {
            Some((at, as_of)) if is_held_out && at < as_of => task.get("at").fault(
                "future_evidence",
                "is before the memory snapshot, which may know how it ended",
            ),
            Some((at, as_of)) if !is_held_out && at > as_of => {
                task.get("at").fault("future_evidence", "is later than the memory snapshot")
            }
            _ => {}
        }
    }
    HeldOut { tasks: held_out.len(), episodes: BTreeSet::from_iter(held_out).len() }
}

/// What restatements share: their words, whatever the case, order and punctuation.
fn words(input: &str) -> String {
    let lower = input.to_lowercase();
    let words = BTreeSet::from_iter(
        lower.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()),
    );
    Vec::from_iter(words).join(" ")
}

fn actions(task: &Node<'_>) {
    let (required, mut writes) = (task.get("required"), 0);
    for action in required.elements() {
        action.only(&["tool", "kind", "arguments", "checks", "facts"]);
        action.get("tool").text();
        writes += usize::from(
            action.get("kind").optional(|it| it.one_of(&["read", "write"])) != Some("read"),
        );
        let [checks, facts] = ["checks", "facts"]
            .map(|key| action.get(key).optional(|it| Some(it.elements())).unwrap_or_default());
        if checks.is_empty()
            && facts.is_empty()
            && action.get("arguments").value.is_none_or(Json::is_null)
        {
            action.fault("no_checks", "needs `arguments`, `checks` or `facts`");
        }
        for check in checks {
            check.only(&[&["at"], TESTS.as_slice()].concat());
            check.get("at").read("malformed", "must be a JSON pointer", |it| {
                it.as_str().filter(|it| it.is_empty() || it.starts_with('/'))
            });
            for bound in ["min", "max"] {
                check
                    .get(bound)
                    .optional(|it| it.read("malformed", "must be a number", super::node::number));
            }
            if TESTS.iter().all(|test| check.get(test).value.is_none()) {
                check.fault("no_checks", "tests nothing");
            }
        }
        for fact in facts {
            fact.only(&["text", "at"]);
            fact.get("text").text();
        }
    }
    let is_answerable = task.get("answerable").optional(Node::flag) != Some(false);
    if is_answerable && writes == 0 && required.value.and_then(Json::as_array).is_some() {
        required
            .fault("no_checks", "needs a write to read back, unless the task is not answerable");
    }
}
