//! The caller's callback, and what is kept of its verdict.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use heeded_receipts::decision::{Header, Outcome, Receipt};
use heeded_receipts::{Json, RefDigest};
use serde::{Deserialize, Serialize};

use crate::{Lesson, text};

/// What an applier is given.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Recalled<'a> {
    /// The decision, with the role in which the applier is called.
    #[serde(flatten)]
    pub header: &'a Header,
    /// What the caller would do without memory.
    #[serde(rename = "base_output")]
    pub baseline: &'a Json,
    /// The lessons, best first. There is at least one.
    pub lessons: &'a [Lesson],
}

/// Why an applier failed. It stays on the private result.
pub type ApplierError = Box<dyn std::error::Error + Send + Sync>;

/// Delivers or judges lessons.
pub type Applier<'a> = dyn FnMut(&Recalled<'_>) -> Result<Verdict, ApplierError> + 'a;

/// An applier's answer. It counts as evidence once it cites a lesson and verifies the artifact.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    outcome: Outcome,
    reason: String,
    cited: BTreeSet<String>,
    artifact_verified: bool,
    /// `None` keeps the baseline. The tuple keeps an output of `null` apart from that.
    output: Option<(Json,)>,
}

impl Verdict {
    /// A verdict that keeps the baseline and cites nothing yet.
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        let (reason, cited) = (reason.into(), BTreeSet::new());
        Self { outcome, reason, cited, artifact_verified: false, output: None }
    }

    /// The lessons were followed or, in a context delivery, handed over.
    pub fn applied(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Applied, reason)
    }

    /// The lessons were read and set aside.
    pub fn ignored(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Ignored, reason)
    }

    /// The lessons were found to be wrong.
    pub fn refuted(reason: impl Into<String>) -> Self {
        Self::new(Outcome::Refuted, reason)
    }

    /// Names the lessons that the verdict is about: [`Lesson`]s, or their references.
    pub fn citing(mut self, lessons: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let references = lessons.into_iter().map(|lesson| lesson.as_ref().trim().to_owned());
        self.cited.extend(references.filter(|reference| !reference.is_empty()));
        self
    }

    /// Says whether the applier checked that the artifact is still the one that the request names.
    pub fn artifact_verified(self, verified: bool) -> Self {
        Self { artifact_verified: verified, ..self }
    }

    /// Replaces the baseline. Only an applied verdict may.
    pub fn with_output(self, output: impl Into<Json>) -> Self {
        Self { output: Some((output.into(),)), ..self }
    }

    /// Reads a verdict from `outcome`, `output`, `memory_refs`, `current_artifact_verified` and
    /// `reasoning_summary`. Other keys are ignored. `None` if it is ill-formed.
    pub fn from_json(json: &Json) -> Option<Self> {
        let outcome = Outcome::from_name(json.get("outcome")?.as_str()?.trim())?;
        let references: Vec<_> = match json.get("memory_refs") {
            None | Some(Json::Null) => Vec::new(),
            Some(list) => list.as_array()?.iter().map(Json::as_str).collect::<Option<_>>()?,
        };
        let verdict = Self::new(outcome, json.get("reasoning_summary")?.as_str()?)
            .citing(references)
            .artifact_verified(json.get("current_artifact_verified")?.as_bool()?);
        Some(verdict.with_output(json.get("output")?.clone()))
    }

    /// What was done with the lessons.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Why.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The references of the lessons that it cites.
    pub fn cited(&self) -> &BTreeSet<String> {
        &self.cited
    }

    pub(crate) fn output(&self) -> Option<&Json> {
        self.output.as_ref().map(|(output,)| output)
    }

    /// Checks what only the holder of the private values can check.
    fn well_formed(mut self, given: &Recalled<'_>) -> Result<Self, String> {
        self.reason = text::one_line("reason", &self.reason).map_err(|error| error.to_string())?;
        let was_recalled = |cited: &String| given.lessons.iter().any(|l| l.reference == *cited);
        let fault = match self.outcome {
            _ if !self.cited.iter().all(was_recalled) => "it cites a lesson that was not recalled",
            Outcome::Applied if self.cited.is_empty() => "it cites no lesson",
            Outcome::Applied if !self.artifact_verified => "it does not verify the artifact",
            Outcome::Applied => return Ok(self),
            _ if self.output().is_none_or(|output| output == given.baseline) => return Ok(self),
            _ => "it changes the baseline without applying a lesson",
        };
        Err(fault.into())
    }
}

/// One call of an applier.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Attempt {
    header: Header,
    /// `None` when the applier failed, panicked, was late or gave an ill-formed verdict.
    pub(crate) verdict: Option<Verdict>,
    /// Which of those it was.
    pub(crate) fault: Option<String>,
}

impl Attempt {
    pub(crate) fn make(
        applier: &mut Applier<'_>,
        given: &Recalled<'_>,
        timeout: Option<Duration>,
    ) -> Self {
        let answer = match contained(timeout, || applier(given).map_err(|error| error.to_string()))
        {
            Ok(answer) => answer.and_then(|verdict| verdict.well_formed(given)),
            Err(Discarded::Panicked) => Err("it panicked".into()),
            Err(Discarded::Late) => Err("it was late".into()),
        };
        let fault =
            answer.as_ref().err().map(|cause| format!("the applier gave no verdict: {cause}"));
        Self { header: given.header.clone(), verdict: answer.ok(), fault }
    }

    pub(crate) fn receipt(&self) -> Receipt {
        let verdict = self.verdict.as_ref();
        Receipt {
            header: self.header.clone(),
            outcome: verdict.map(Verdict::outcome),
            cited: verdict.iter().flat_map(|v| &v.cited).map(|r| RefDigest::of(r)).collect(),
            artifact_verified: verdict.is_some_and(|verdict| verdict.artifact_verified),
        }
    }
}

/// Why the answer of the caller's code is not used.
pub(crate) enum Discarded {
    Panicked,
    Late,
}

/// Runs the caller's code. Code in this process cannot be interrupted, so lateness is judged when
/// it returns.
pub(crate) fn contained<T>(
    timeout: Option<Duration>,
    call: impl FnOnce() -> T,
) -> Result<T, Discarded> {
    let started = Instant::now();
    let answer = catch_unwind(AssertUnwindSafe(call)).map_err(|_| Discarded::Panicked)?;
    match timeout {
        Some(timeout) if started.elapsed() > timeout => Err(Discarded::Late),
        _ => Ok(answer),
    }
}
