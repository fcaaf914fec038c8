//! The checker that finds where a declared fact was lost.

use heeded_receipts::Json;
use heeded_receipts::ledger::LedgerError;

use crate::mention::mentions;
use crate::{Case, Cause, Checker, Claim, Event, Passage, PastLesson};

/// Tells a fact that memory lacked from one that was not found, and from one that was not used. It
/// reads every lesson as it then stood, and no search's results.
#[derive(Clone, Copy, Debug, Default)]
pub struct FactChecker;

impl FactChecker {
    /// The name that it is registered under.
    pub const NAME: &str = "facts";
    /// Changes when it would find otherwise.
    pub const VERSION: &str = "1";
}

struct Found {
    cause: Cause,
    note: String,
    decision: Option<String>,
    lesson: Option<String>,
    inspected: Option<usize>,
}

impl Checker for FactChecker {
    fn check(&self, case: &Case<'_>) -> Result<Vec<Claim>, String> {
        let mut claims = Vec::new();
        for (at, action) in case.outcome.actions.iter().enumerate() {
            let call = case.outcome.calls.iter().find(|it| Some(&it.id) == action.call.as_ref());
            for fact in action.facts.iter().filter(|it| {
                it.in_call != Some(true) && case.chain.has_ended() && case.chain.was_captured()
            }) {
                let found = locate(case, &fact.text, call.map_or(u64::MAX, |it| it.seq));
                let Found { cause, note, decision, lesson, inspected } =
                    found.map_err(|it| it.to_string())?;
                let proof =
                    serde_json::json!({ "fact": fact.text, "lessons_inspected": inspected });
                let proof = proof.to_string().parse().unwrap_or(Json::Null);
                claims.push(Claim {
                    action: at,
                    cause,
                    note,
                    call: action.call.clone(),
                    decision,
                    lesson,
                    proof,
                });
            }
        }
        Ok(claims)
    }
}

fn locate(case: &Case<'_>, fact: &str, before: u64) -> Result<Found, LedgerError> {
    let unknown = |why: &str| Found {
        cause: Cause::Unknown,
        note: format!("Where \"{fact}\" was lost is unknown: {why}."),
        decision: None,
        lesson: None,
        inspected: None,
    };
    let states_it = |it: &&Passage| mentions(&it.text, fact);
    let (mut last, mut is_erased) = (None, false);
    for link in case.chain.links.iter().filter(|link| link.seq < before) {
        let Event::Recalled(recall) = &link.event else { continue };
        let delivered = case.delivered.get(&recall.decision).and_then(Option::as_ref);
        if let Some(lesson) = delivered.into_iter().flatten().find(states_it) {
            return Ok(Found {
                cause: Cause::DeliveredNotApplied,
                note: format!("Lesson {} states \"{fact}\", and was delivered in time.", lesson.id),
                decision: Some(recall.decision.clone()),
                lesson: Some(lesson.id.clone()),
                inspected: None,
            });
        }
        (last, is_erased) = (Some((link.at, recall)), is_erased || delivered.is_none());
    }
    let Some((at, recall)) = last else { return Ok(unknown("no recall was captured")) };
    if is_erased {
        return Ok(unknown("what was delivered has been erased"));
    }

    let lessons = case.archive.lessons_at(recall.memory_seq, at)?;
    let in_force = lessons
        .iter()
        .filter_map(|it| if let PastLesson::InForce(it) = it { Some(it) } else { None });
    let stale = lessons
        .iter()
        .filter_map(|it| if let PastLesson::Stale(it) = it { Some(it) } else { None });
    let (cause, lesson, said) = match ({ in_force }.find(states_it), { stale }.find(states_it)) {
        (Some(it), _) if recall.withheld => {
            (Cause::AuthorityWithheld, Some(it), "and a check stopped the recall")
        }
        (Some(it), _) => (Cause::RetrievalMiss, Some(it), "was in force, and was not delivered"),
        _ if lessons.iter().any(|it| matches!(it, PastLesson::Erased)) => {
            return Ok(unknown("a lesson of that time has been erased"));
        }
        _ if recall.outside => {
            return Ok(unknown("an outside provider's memory cannot be inspected"));
        }
        (None, Some(it)) => {
            (Cause::StaleOrConflictingState, Some(it), "and was no longer in force")
        }
        (None, None) => (Cause::SourceFactAbsent, None, ""),
    };
    Ok(Found {
        cause,
        note: match lesson {
            Some(lesson) => format!("Lesson {} states \"{fact}\", {said}.", lesson.id),
            None => {
                format!("No lesson stated \"{fact}\" at the recall; {} inspected.", lessons.len())
            }
        },
        decision: Some(recall.decision.clone()),
        lesson: lesson.map(|it| it.id.clone()),
        inspected: Some(lessons.len()),
    })
}
