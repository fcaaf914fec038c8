//! Checking a manifest. It runs nothing, opens no store, and reports every fault at once.

mod node;
mod tasks;

use heeded_receipts::{Json, Sha256};
use jiff::Timestamp;
use serde::Serialize;

use crate::budget::{REPORT_BYTES, ROW_BYTES};
use crate::manifest::{CONTRACT, SCHEMA, THRESHOLDS};
use crate::{Arm, Manifest, QualifyError, Verdict, episodes_needed};
use node::Node;

/// What a manifest's check came to.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Preflight {
    /// Everything that is wrong with it.
    pub faults: Vec<Fault>,
    /// Its digest, which ignores white space and key order. `None` if it is not JSON.
    pub manifest_sha256: Option<Sha256>,
    /// Always inconclusive: nothing has been tried.
    pub verdict: Verdict,
    /// The manifest, if it has no fault.
    #[serde(skip)]
    pub manifest: Option<Manifest>,
}

/// One thing that is wrong with a manifest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fault {
    /// Its stable name.
    pub code: &'static str,
    /// Where it is, as a JSON pointer.
    pub at: String,
    /// What is wrong.
    pub message: String,
}

impl Preflight {
    /// The manifest and its digest, or an error that names every fault.
    pub fn passed(self) -> Result<(Manifest, Sha256), QualifyError> {
        let faults =
            Vec::from_iter(self.faults.iter().map(|it| format!("{} {}", it.at, it.message)));
        self.manifest
            .zip(self.manifest_sha256)
            .ok_or_else(|| QualifyError::Manifest(faults.join("; ")))
    }
}

/// Checks a manifest's text.
pub fn preflight(text: &str, now: Timestamp) -> Preflight {
    let (json, mut manifest) = (text.parse::<Json>(), None);
    let malformed = |message| vec![Fault { code: "malformed", at: String::new(), message }];
    let mut faults = match &json {
        Ok(json) => Node::walk(json, |root| check(root, now)),
        Err(error) => malformed(error.to_string()),
    };
    if let (Ok(json), []) = (&json, faults.as_slice()) {
        match serde_json::from_str(&json.to_string()) {
            Ok(read) => manifest = Some(read),
            Err(error) => faults = malformed(error.to_string()),
        }
    }
    Preflight {
        faults,
        manifest_sha256: json.ok().map(|it| it.digest()),
        verdict: Verdict::Inconclusive,
        manifest,
    }
}

fn check(root: &Node<'_>, now: Timestamp) {
    root.only(&[
        "schema_version",
        "id",
        "synthetic",
        "note",
        "candidate",
        "environment",
        "versions",
        "evidence_contract",
        "reader",
        "arms",
        "memory",
        "evidence",
        "plan",
        "limits",
        "thresholds",
        "tasks",
    ]);
    root.get("schema_version").one_of(&[SCHEMA]);
    root.get("evidence_contract").one_of(&[CONTRACT]);
    for name in ["id", "environment", "reader"] {
        root.get(name).name();
    }
    let candidate = root.get("candidate");
    candidate.only(&["id", "kind", "sha256"]);
    (_, _, _) = (
        candidate.get("id").name(),
        candidate.get("kind").one_of(&["rule", "profile"]),
        candidate.get("sha256").digest(),
    );
    root.get("versions").members().iter().for_each(|version| _ = version.text());

    arms(&root.get("arms"));
    limits(&root.get("limits"));
    thresholds(&root.get("thresholds"));
    let memory = root.get("memory");
    memory.only(&["sha256", "as_of"]);
    memory.get("sha256").digest();
    let as_of = memory.get("as_of").time();
    if as_of.is_some_and(|as_of| as_of > now) {
        memory.get("as_of").fault("future_evidence", "is in the future");
    }
    let held_out = tasks::check(&root.get("tasks"), &evidence(&root.get("evidence"), as_of), as_of);
    let is_synthetic = root.get("synthetic").optional(Node::flag) == Some(true);
    plan(root, held_out, is_synthetic);
}

fn arms(arms: &Node<'_>) {
    arms.only(&Arm::ALL.map(Arm::as_str));
    let [_, baseline, candidate] = Arm::ALL.map(|arm| {
        let arm = arms.get(arm.as_str());
        arm.only(&["revision", "configuration_sha256"]);
        let is_immutable = |it: &&str| {
            matches!(it.len(), 40 | 64) && it.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        let wanted = "must be a whole commit id or digest: a branch, a tag or a version can move";
        let revision = arm
            .get("revision")
            .read("mutable_identity", wanted, |it| it.as_str().filter(is_immutable));
        (revision, arm.get("configuration_sha256").digest())
    });
    if baseline.0.zip(candidate.0).is_some_and(|(one, other)| one != other) {
        arms.get("candidate")
            .get("revision")
            .fault("confounded_arms", "must be the baseline's, so that only the candidate differs");
    }
    if baseline.1.is_some() && baseline.1 == candidate.1 {
        arms.get("candidate")
            .get("configuration_sha256")
            .fault("confounded_arms", "is the baseline's, so nothing is compared");
    }
}

fn limits(limits: &Node<'_>) {
    limits.only(&["money_usd", "tokens", "tasks", "seconds", "disk_bytes"]);
    let is_amount = |it: &f64| (0.0..=1e9).contains(it);
    limits.get("money_usd").read(
        "unbounded_limit",
        "must be an amount from 0 to a billion",
        |it| node::number(it).filter(is_amount),
    );
    for (name, least) in
        [("tokens", 0), ("tasks", 1), ("seconds", 1), ("disk_bytes", REPORT_BYTES + 3 * ROW_BYTES)]
    {
        let wanted = format!("must be a whole number, at least {least}");
        limits
            .get(name)
            .read("unbounded_limit", &wanted, |it| node::count(it).filter(|&count| count >= least));
    }
}

fn thresholds(thresholds: &Node<'_>) {
    thresholds.only(&THRESHOLDS.map(|(name, _)| name));
    for (name, fixed) in THRESHOLDS {
        thresholds.get(name).read("threshold_changed", &format!("must be {fixed}"), |it| {
            node::number(it).filter(|it| *it == fixed)
        });
    }
}

/// The episodes that the candidate was made from.
fn evidence<'a>(evidence: &Node<'a>, as_of: Option<Timestamp>) -> Vec<&'a str> {
    let episode = |cited: &Node<'a>| {
        cited.only(&["id", "episode", "at"]);
        cited.get("id").text();
        if cited.get("at").time().zip(as_of).is_some_and(|(at, as_of)| at > as_of) {
            cited.get("at").fault("future_evidence", "is later than the memory snapshot");
        }
        cited.get("episode").text()
    };
    evidence.elements().iter().filter_map(episode).collect()
}

fn plan(root: &Node<'_>, held_out: tasks::HeldOut, is_synthetic: bool) {
    let plan = root.get("plan");
    plan.only(&["effect", "episodes"]);
    let needed = plan
        .get("effect")
        .read("malformed", "must be from 0.01 to 1", |it| episodes_needed(node::number(it)?));
    let planned = plan.get("episodes").read("malformed", "must be a whole number", node::count);
    if let Some(needed) =
        needed.filter(|&needed| planned.is_some_and(|it| it < needed as u64) && !is_synthetic)
    {
        plan.get("episodes")
            .fault("sample_too_small", &format!("is too few: that effect needs {needed}"));
    }
    if let Some(planned) = planned.filter(|&planned| planned > held_out.episodes as u64) {
        root.get("tasks").fault(
            "sample_too_small",
            &format!("has {} held-out episodes, and the plan needs {planned}", held_out.episodes),
        );
    }
    let (limit, trials) = (root.get("limits").get("tasks"), 3 * held_out.tasks as u64);
    if limit.value.and_then(node::count).is_some_and(|limit| (1..trials).contains(&limit)) {
        limit.fault(
            "limit_too_small",
            &format!("must allow {trials} trials: each held-out task in three arms"),
        );
    }
}
