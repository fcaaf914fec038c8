//! Recall: a context delivery through admission and the adapter.

use std::path::PathBuf;

use heeded_adapter::{Config, Decider, Decision, Freshness, Hit, Request, Search, Verdict, Why};
use heeded_memory::{Need, Selection, import};
use heeded_receipts::ledger::{Batch, retrying};
use heeded_store::Store;
use jiff::Timestamp;
use serde::Serialize;

use crate::decision::LocalAdmission;
use crate::session::{ReadRight, Session};
use crate::{Artifact, Because, Error, Heeded, ImportReport, Lesson, Packet, Project, Result};

const SURFACE: &str = "agent.recall";

/// Without a limit: this many lessons in all, of which so many for their relevance alone.
const DEFAULT_LIMIT: usize = 20;
const DEFAULT_RELEVANT: usize = 5;

/// What lessons are wanted for. Plain text converts into one.
#[derive(Clone)]
#[must_use]
pub struct Question {
    text: String,
    artifact: Option<PathBuf>,
    files: Vec<PathBuf>,
    limit: Option<usize>,
}

impl Question {
    /// A question, a prompt or a task.
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), artifact: None, files: Vec::new(), limit: None }
    }

    /// Binds the decision to a file, which must be unchanged when the decision is assessed.
    pub fn about(self, artifact: impl Into<PathBuf>) -> Self {
        Self { artifact: Some(artifact.into()), ..self }
    }

    /// Names a file that is being worked on, for the lessons that are tied to files.
    pub fn touching(mut self, file: impl Into<PathBuf>) -> Self {
        self.files.push(file.into());
        self
    }

    /// Delivers at most this many lessons, pinned ones included.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }
}

impl From<&str> for Question {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

/// The lessons for a question, and the receipt.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Recall {
    /// The decision's id.
    pub decision: String,
    /// Whether the decision was kept, so that it can be assessed.
    pub stored: bool,
    /// The lessons that were delivered.
    pub lessons: Vec<Delivered>,
    /// How many more were chosen, and did not fit the count or the byte budget.
    pub left_out: usize,
    /// What the decision is about.
    pub artifact: Artifact,
    /// What the caller's right to read rested on.
    pub read_authority: Option<String>,
    /// Why the recall gave less than it might have.
    pub why: Why,
    /// How the files were read, when the lessons came straight from files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read: Option<ImportReport>,
    /// The public receipt.
    pub packet: Packet,
}

/// A lesson that was delivered.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Delivered {
    /// The lesson.
    #[serde(flatten)]
    pub lesson: Lesson,
    /// Why it was chosen.
    pub because: Because,
}

impl Heeded {
    /// Delivers the lessons that bear on a question, or none, and keeps the decision.
    pub fn recall(&self, question: impl Into<Question>) -> Result<Recall> {
        let (question, session) = (question.into(), self.created()?);
        let right = session.owner_right();
        retrying(&session.ledger, || {
            let now = Timestamp::now();
            let made = decide(&session, &self.project, &right, &question, now)?;
            let mut batch = Batch::new(now);
            session.journal().keep(&made.decision, None, &mut batch)?;
            // A lesson that is forgotten meanwhile must be neither delivered nor copied.
            for (lesson, _) in made.delivered() {
                session.shelf().require_unchanged(lesson, &mut batch)?;
            }
            Ok((made.into_recall(now, None), batch))
        })
    }

    /// Recalls straight from rule files, with no home. Nothing is stored, so the decision cannot
    /// be assessed.
    pub fn recall_from(
        paths: &[PathBuf],
        project: &Project,
        question: impl Into<Question>,
    ) -> Result<Recall> {
        let files = import::read(paths, project.root())?;
        let session = Session::new(Store::in_memory()?, project);
        let read = session.import(&files, &mut |_| {})?;
        let (right, now) = (ReadRight::to_files(&files), Timestamp::now());
        Ok(decide(&session, project, &right, &question.into(), now)?.into_recall(now, Some(read)))
    }
}

pub(crate) fn config() -> Result<Config> {
    Ok(Config::from_toml(include_str!("default.toml"))?)
}

/// A decision, with the lessons that the embedded provider offered for it.
struct Made {
    id: String,
    decision: Decision,
    selection: Selection,
}

fn decide(
    session: &Session,
    project: &Project,
    right: &ReadRight,
    question: &Question,
    now: Timestamp,
) -> Result<Made> {
    let (config, id) = (config()?, session.journal().new_id()?);
    let artifact = question.artifact.as_deref().map_or(Ok(Artifact::Question), Artifact::file)?;
    let name_artifact = || artifact.reference(&question.text, &session.ledger);
    let artifact_ref = name_artifact()?;
    let files: Vec<_> = question.files.iter().map(|file| project.relative(file)).collect();
    // Before the provider's deadline starts, since a deleted index takes a while to rebuild.
    session.catch_up(&mut |_| {})?;

    let mut selection = Ok(Selection::default());
    let provider = |search: &Search<'_>| {
        let most_relevant = question.limit.unwrap_or(DEFAULT_RELEVANT);
        let need =
            Need { question: search.query, files: &files, most_relevant, most: search.max_results };
        selection = session.with_index(|index| index.select(&session.ledger, &need, now));
        let lessons = &selection.as_ref().map_err(Error::clone)?.lessons;
        Ok(lessons.iter().map(|(it, _)| Hit::text(it.id().as_str(), it.text())).collect())
    };
    let mut decider = Decider::new(&config, LocalAdmission, provider);
    let request = Request::builder(SURFACE, &id, now)
        .scope(config.scope())
        .query(&question.text)
        .artifact(&artifact_ref)
        .baseline(artifact.baseline())
        .limit(question.limit.unwrap_or(DEFAULT_LIMIT))
        // The index catches up before it searches, and each hit is read back from the ledger.
        .freshness(Freshness::current())
        .checkpoints(decider.checkpoints(SURFACE, true, right.source())?)
        .build()?;
    let decision = decider.run(&request, |recalled| {
        let delivery = Verdict::applied("Returned to the caller.").citing(recalled.lessons);
        Ok(delivery.artifact_verified(name_artifact()? == artifact_ref))
    });
    drop(decider);
    let off =
        || Error::new("recall_off", "recall is switched off", "enable it in the configuration");
    Ok(Made { id, decision: decision.ok_or_else(off)?, selection: selection? })
}

impl Made {
    fn delivered(&self) -> impl Iterator<Item = &(heeded_memory::Lesson, Because)> {
        let delivery =
            self.decision.delivery().filter(|_| self.decision.packet().context_delivery_verified);
        let is_cited = move |id: &str| delivery.is_some_and(|verdict| verdict.cited().contains(id));
        self.selection.lessons.iter().filter(move |(lesson, _)| is_cited(lesson.id().as_str()))
    }

    fn into_recall(self, now: Timestamp, read: Option<ImportReport>) -> Recall {
        let show = |(stored, because): &(_, Because)| Delivered {
            lesson: Lesson::of(stored, now),
            because: *because,
        };
        let lessons: Vec<_> = self.delivered().map(show).collect();
        Recall {
            left_out: self.selection.lessons.len() + self.selection.unread - lessons.len(),
            lessons,
            decision: self.id,
            stored: read.is_none(),
            artifact: Artifact::of(&self.decision),
            read_authority: self.decision.read_authority().map(ToString::to_string),
            why: self.decision.why(),
            read,
            packet: self.decision.packet().clone(),
        }
    }
}
