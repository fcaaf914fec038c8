//! Plays the cases of specs/decision-cases through the real admission and adapter.

mod script;

use std::cell::RefCell;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use heeded::decision::{
    self, Applier, Config, Decider, Decision, Json, Recalled, Request, Verdict,
};
use serde::Serialize;
use serde_json::{Value, json};

pub(crate) use script::member;
use script::{Script, edited};

const BASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../specs/decision-cases/base.json");
const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../specs/decision-cases/cases.jsonl");

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The data that the cases share [default: the one in specs/decision-cases]
    #[arg(default_value = BASE, hide_default_value = true)]
    base: PathBuf,
    /// The cases, one a line. Any `expect` is ignored [default: those in specs/decision-cases]
    #[arg(default_value = CASES, hide_default_value = true)]
    cases: PathBuf,
}

#[derive(Serialize)]
struct Played {
    id: Json,
    steps: Vec<Observation>,
}

#[derive(Serialize)]
struct Observation {
    #[serde(flatten)]
    seen: Value,
    /// Apart from the rest, so that its numbers keep their text.
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Json>,
}

/// What a step leaves for later steps.
enum Kept {
    Nothing,
    Checkpoints(Json),
    Decision(Box<Decision>),
}

pub(crate) fn run(args: &Args) -> Result<()> {
    let (base, mut out) = (read(&args.base)?.parse()?, std::io::stdout().lock());
    for line in read(&args.cases)?.lines().filter(|line| !line.trim().is_empty()) {
        writeln!(out, "{}", serde_json::to_string(&play(&base, &line.parse()?)?)?)?;
    }
    Ok(())
}

pub(crate) fn shared_base() -> Result<Json> {
    Ok(read(BASE.as_ref())?.parse()?)
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| file.display().to_string())
}

fn play(base: &Json, case: &Json) -> Result<Played> {
    let id = member(case, "id")?.clone();
    let script = RefCell::new(Script::new(base, case)?);
    let mut player = Player { base, case, script: &script, kept: Vec::new() };
    let mut steps = Vec::new();
    for step in member(case, "steps")?.as_array().unwrap_or_default() {
        let (observation, kept) = player.step(step).with_context(|| format!("in the case {id}"))?;
        steps.push(observation);
        player.kept.push(kept);
    }
    Ok(Played { id, steps })
}

struct Player<'a> {
    base: &'a Json,
    case: &'a Json,
    script: &'a RefCell<Script>,
    kept: Vec<Kept>,
}

impl Player<'_> {
    fn step(&self, step: &Json) -> Result<(Observation, Kept)> {
        let plain = |seen| Observation { seen, output: None };
        let config = self.config(step)?;
        let decider = config
            .map(|it| decision::decider(&it, |search| self.script.borrow_mut().answer(search)));
        match member(step, "op")?.as_str() {
            Some("load") => Ok((plain(json!({ "valid": decider.is_some() })), Kept::Nothing)),
            Some("checkpoints") => {
                Ok(match decider.and_then(|decider| checkpoints(&decider, step)) {
                    Some(built) => (
                        plain(json!({ "checkpoints": built })),
                        Kept::Checkpoints(built.to_string().parse()?),
                    ),
                    None => (plain(json!({ "error": true })), Kept::Nothing),
                })
            }
            Some("run" | "assess") => self.decide(decider, step),
            _ => bail!("unknown op"),
        }
    }

    /// `None` when there is none, or it does not load.
    fn config(&self, step: &Json) -> Result<Option<Config>> {
        let Some(name) = self.case.get("config").and_then(Json::as_str) else { return Ok(None) };
        let config =
            edited(member(member(self.base, "configs")?, name)?, self.case.get("config_edits"))?;
        Ok(Config::parse(&edited(&config, step.get("config_edits"))?.to_string()).ok())
    }

    fn decide(&self, decider: Option<Decider<'_>>, step: &Json) -> Result<(Observation, Kept)> {
        let script = step.get("applier").filter(|script| !script.is_null());
        let answer = match script.filter(|script| script.as_str() != Some("raise")) {
            Some(edits) => Verdict::from_json(&edited(member(self.base, "answer")?, Some(edits))?),
            None => None,
        };
        let mut calls = Vec::new();
        let mut scripted = |given: &Recalled<'_>| {
            let lesson = |it: &decision::Lesson| json!({ "ref": it.reference, "candidate_ref": it.candidate_ref, "summary": it.text });
            calls.push(Vec::from_iter(given.lessons.iter().map(lesson)));
            Ok(answer.clone().ok_or("the applier failed")?)
        };
        let applier = script.map(|_| &mut scripted as &mut Applier<'_>);

        let (assessed, previous) = (step.get("of").is_some(), self.decision_at(step, "previous"));
        let decision = match decider {
            Some(decider) if assessed => {
                self.decision_at(step, "of").map(|it| decider.assess_with(it, applier))
            }
            Some(mut decider) => decider.decide(&self.request(step)?, applier, previous),
            None => None,
        };

        let mut seen = json!({
            "packet": decision.as_ref().map(Decision::packet),
            "provider_calls": self.script.borrow_mut().take_calls(),
            "applier_calls": calls,
        });
        let Some(decision) = decision else {
            return Ok((Observation { seen, output: None }, Kept::Nothing));
        };
        let output = Some(decision.output().clone()).filter(|output| output != decision.baseline());
        seen["output_is_base"] = output.is_none().into();
        if !calls.is_empty() {
            let verdict = if assessed {
                decision.judgement()
            } else {
                decision.judgement().or(decision.delivery())
            };
            seen["receipt"] = json!({
                "outcome": verdict.map_or("failed", |verdict| verdict.outcome().as_str()),
                "reasoning_summary": verdict.map_or("application_boundary_failed", Verdict::reason),
            });
        }
        let mut why = decision.why();
        // The cases record only guards and filters.
        (why.provider, why.fault) = (None, None);
        if !assessed && previous.is_none() && why != Default::default() {
            seen["why"] = json!(why);
        }
        Ok((Observation { seen, output }, Kept::Decision(Box::new(decision))))
    }

    fn request(&self, step: &Json) -> Result<Request> {
        let mut arguments = edited(member(self.base, "args")?, step.get("args"))?;
        if let (Some(Kept::Checkpoints(built)), Json::Object(members)) =
            (self.kept_at(step, "checkpoints_from"), &mut arguments)
        {
            members.insert("read_authority_checkpoints".into(), built.clone());
        }
        Ok(Request::from_json(&arguments))
    }

    fn kept_at(&self, step: &Json, key: &str) -> Option<&Kept> {
        self.kept.get(step.get(key)?.to_string().parse::<usize>().ok()?)
    }

    fn decision_at(&self, step: &Json, key: &str) -> Option<&Decision> {
        if let Kept::Decision(decision) = self.kept_at(step, key)? { Some(decision) } else { None }
    }
}

/// The typed builder cannot be given anything but a bool and two strings.
fn checkpoints(decider: &Decider<'_>, step: &Json) -> Option<Value> {
    let text = |key| step.get(key)?.as_str();
    let verified = step.get("verified")?.as_bool()?;
    Some(json!(decider.checkpoints(text("surface_id")?, verified, text("source_ref")?).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_case_gives_its_expected_answers() {
        let (base, cases) = (shared_base().unwrap(), read(CASES.as_ref()).unwrap());
        for line in cases.lines() {
            let played =
                serde_json::to_string(&play(&base, &line.parse().unwrap()).unwrap()).unwrap();
            let [case, played] =
                [line, &played].map(|json| serde_json::from_str::<Value>(json).unwrap());
            for (at, step) in case["steps"].as_array().unwrap().iter().enumerate() {
                let (mut seen, expected) = (played["steps"][at].clone(), &step["expect"]);
                // Each expected key of a packet must be equal, where absent equals null.
                if let Some(keys) = expected["packet"].as_object() {
                    let packet = keys.keys().map(|key| (key.clone(), seen["packet"][key].clone()));
                    seen["packet"] = Value::Object(packet.collect());
                }
                assert_eq!(&seen, expected, "step {at} of {}", case["id"]);
            }
        }
        assert!(cases.lines().count() >= 153);
    }
}
