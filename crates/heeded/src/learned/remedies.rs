//! From a proven diagnosis to what would mend it: a rule, or a lesson.

use heeded_authority::Proposals;
use heeded_evidence::{Cause, Diagnosis, Name, Required};
use heeded_receipts::Json;
use serde::Serialize;

use super::{CandidateView, Citing, MeasureKind};
use crate::evidence::Run;
use crate::{Error, Heeded, NewLesson, Proposal, Result, Token};

/// Who a lesson from a diagnosis is proposed by.
const PROPOSER: &str = "diagnosis";

/// What a run's diagnoses have proposed. None of it has any effect before the owner's review.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Remedies {
    /// A rule for each fact that was delivered and not applied.
    pub candidates: Vec<CandidateView>,
    /// A lesson for each fact that no lesson stated.
    pub lessons: Vec<Proposal>,
}

/// A fact that a call had to carry, and did not.
struct Miss<'a> {
    diagnosis: &'a Diagnosis,
    required: &'a Required,
    fact: &'a str,
    /// Where in the arguments it belongs, if the declaration shows that.
    at: Option<String>,
}

impl Run {
    /// Whether [`Heeded::propose_remedies`] has anything to go on.
    pub fn has_a_remedy(&self) -> bool {
        !self.misses().is_empty()
    }

    fn misses(&self) -> Vec<Miss<'_>> {
        let miss = |diagnosis| Miss::of(diagnosis, self.declaration.as_ref()?.required.as_ref()?);
        self.diagnoses.iter().filter_map(miss).collect()
    }
}

impl Heeded {
    /// Has a run diagnosed, and proposes a remedy for each proven `delivered_not_applied` and
    /// `source_fact_absent`.
    pub fn propose_remedies(&self, name: &Name, hypothesis: Option<&Token>) -> Result<Remedies> {
        let run = self.diagnose(name)?;
        let mut remedies = Remedies::default();
        for miss in run.misses() {
            match miss.diagnosis.proof.as_ref().and_then(|proof| proof.lesson.as_ref()) {
                Some(lesson) => {
                    let citing = Citing {
                        lessons: vec![lesson.parse()?],
                        evidence: vec![name.to_string()],
                        hypothesis: hypothesis.cloned(),
                    };
                    let rule = miss.rule(lesson, &run)?;
                    let proposed = self.propose_candidate(MeasureKind::Rule, &rule, &citing)?;
                    remedies.candidates.push(self.candidate(&proposed.draft.id)?);
                }
                None => remedies.lessons.push(self.propose_text(&miss.lesson(&run))?),
            }
        }
        if remedies.candidates.is_empty() && remedies.lessons.is_empty() {
            return Err(Error::new(
                "no_remedy",
                format!(
                    "no checker has proved a delivered_not_applied or a source_fact_absent in the run {name}"
                ),
                "`heeded runs diagnose` shows its causes",
            ));
        }
        Ok(remedies)
    }

    fn propose_text(&self, text: &str) -> Result<Proposal> {
        let lesson = NewLesson::new(text);
        let project = self.owners_action(false)?;
        project.commit(|batch| {
            lesson.check(batch.at())?;
            Ok(Proposals(&project.ledger).propose_in_the_name_of(
                PROPOSER.parse()?,
                None,
                lesson.text(),
                batch,
            )?)
        })
    }
}

impl<'a> Miss<'a> {
    fn of(diagnosis: &'a Diagnosis, all_required: &'a [Required]) -> Option<Self> {
        let has_a_remedy =
            matches!(diagnosis.cause, Cause::DeliveredNotApplied | Cause::SourceFactAbsent);
        let proof = diagnosis.proof.as_ref().filter(|_| diagnosis.verified && has_a_remedy)?;
        let required = all_required.get(diagnosis.action?)?;
        let named = proof.original.get("fact").and_then(Json::as_str);
        let fact =
            required.facts.iter().find(|fact| named.is_none_or(|named| named == fact.text))?;
        let holds_it = |(_, value): &(String, Json)| {
            value.as_str().is_some_and(|value| value.contains(&fact.text))
        };
        let at = Some(fact.at.clone()).filter(|at| !at.is_empty());
        let at = at.or_else(|| Some(exact_values(required).into_iter().find(holds_it)?.0));
        Some(Self { diagnosis, required, fact: &fact.text, at })
    }

    /// The rule says no more than its lesson: it holds under those of the required values that the lesson names.
    fn rule(&self, lesson: &str, run: &Run) -> Result<Json> {
        let Self { required, fact, .. } = self;
        let at = self.at.as_ref().ok_or_else(|| {
            let message = format!(
                "the run does not say where in a call of {} \"{fact}\" belongs",
                required.tool
            );
            Error::new(
                "no_remedy",
                message,
                "give the fact an `at` in the declaration, or write the rule yourself",
            )
        })?;
        let mut delivered = run.delivered.values().flatten().flatten();
        let words =
            delivered.find(|passage| passage.id == lesson).map_or("", |passage| &passage.text);
        let is_named = |value: &Json| {
            let value = value.as_str().map_or(value.to_string(), String::from).to_lowercase();
            let words = words.to_lowercase();
            let ends_a_word =
                |letter: Option<char>| letter.is_none_or(|letter| !letter.is_alphanumeric());
            let is_whole = |(start, _)| {
                ends_a_word(words[..start].chars().next_back())
                    && ends_a_word(words[start + value.len()..].chars().next())
            };
            words.match_indices(&value).any(is_whole)
        };
        let conditions = exact_values(required)
            .into_iter()
            .filter(|(pointer, value)| pointer != at && is_named(value));
        let when = conditions
            .map(|(pointer, value)| object([("at", pointer.as_str().into()), ("equals", value)]));
        // A call that had nothing there shows only that something is needed. Another task may need another value.
        let call = self.diagnosis.proof.as_ref().and_then(|proof| proof.call.as_ref());
        let made = run.outcome.calls.iter().find(|made| Some(&made.id) == call);
        let test =
            match made.and_then(|made| made.arguments.pointer(at)).filter(|value| !value.is_null())
            {
                Some(_) => ("contains", (*fact).into()),
                None => ("present", Json::Bool(true)),
            };
        let tool = required.tool.rsplit("__").next().unwrap_or(&required.tool);
        let id = format!("{tool}-needs-{}", at.rsplit('/').next().unwrap_or(at));
        let id = id.replace(|letter: char| !letter.is_ascii_alphanumeric(), "-");
        let when = Vec::from_iter(when);
        let mut keys = vec![
            ("id", id.as_str().into()),
            ("tool", required.tool.as_str().into()),
            ("require", Json::from_iter([object([("at", at.as_str().into()), test])])),
            ("because", words.into()),
        ];
        keys.extend((!when.is_empty()).then(|| ("when", Json::from_iter(when))));
        Ok(object(keys))
    }

    fn lesson(&self, run: &Run) -> String {
        let task = run.declaration.as_ref().map_or("", |declared| declared.task().as_str());
        let values = exact_values(self.required)
            .into_iter()
            .filter(|(pointer, _)| Some(pointer) != self.at.as_ref());
        let values = Vec::from_iter(
            values.map(|(pointer, value)| format!("{} {value}", pointer.trim_start_matches('/'))),
        );
        let with = if values.is_empty() {
            String::new()
        } else {
            format!(" with {}", values.join(" and "))
        };
        let place = self
            .at
            .as_ref()
            .map(|at| format!(" in its {}", at.trim_start_matches('/')))
            .unwrap_or_default();
        let tool = self.required.tool.replace("__", " ");
        format!("For the task {task}, a call of {tool}{with} must have \"{}\"{place}.", self.fact)
    }
}

/// The values that a required call must have, each with its pointer.
fn exact_values(required: &Required) -> Vec<(String, Json)> {
    let members = required.arguments.iter().filter_map(Json::as_object).flatten();
    let of_arguments = members.map(|(key, value)| {
        (format!("/{}", key.replace('~', "~0").replace('/', "~1")), value.clone())
    });
    let of_checks =
        required.checks.iter().filter_map(|check| Some((check.at.clone(), check.equals.clone()?)));
    of_arguments.chain(of_checks).collect()
}

fn object<'a>(members: impl IntoIterator<Item = (&'a str, Json)>) -> Json {
    Json::Object(members.into_iter().map(|(key, value)| (key.to_owned(), value)).collect())
}
