//! Recall, and what it gives.

use std::path::PathBuf;

use heeded_adapter::{Decision, Why};
use heeded_memory::{Need, Profile, Selection, import};
use heeded_receipts::decision::Mode;
use heeded_receipts::ledger::retrying;
use heeded_store::Store;
use jiff::Timestamp;
use serde::Serialize;

use crate::asking::Asking;
use crate::config::Setup;
use crate::session::{ReadRight, Session};
use crate::{
    Artifact, Because, Error, Heeded, ImportReport, Lesson, Packet, Project, Question, Result,
    Token,
};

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
    /// Why it was chosen. An outside provider does not say.
    pub because: Option<Because>,
    /// The corpus that it came from.
    pub corpus: Token,
}

impl Heeded {
    /// Delivers the lessons that bear on a question, or none, and keeps the decision. When recall
    /// is switched off, nothing is searched and the error is `recall_disabled`.
    pub fn recall(&self, question: impl Into<Question>) -> Result<Recall> {
        let session = &*self.created()?;
        let (question, right) = &self.asker(session, question.into())?;
        let setup = &Setup::enabled(session, question)?.ok_or_else(disabled)?;
        let joined = self.joins.run_of(session, question.agent.as_ref())?;
        let asking =
            Asking::new(session, &self.project, setup, question, right).joining(joined.as_ref());
        let recall =
            retrying(&session.ledger, || asking.deliver_and_keep(&session.journal().new_id()?))?;
        session.shadow_recall(&question.text, &recall.decision, joined.as_ref());
        Ok(recall)
    }

    /// Whether any of the project's lessons is pinned or tied for a question. It records nothing.
    pub fn has_lessons_for(&self, question: &Question) -> Result<bool> {
        let (session, profile) = (self.existing()?, Profile::default());
        let files = &Vec::from_iter(question.files.iter().map(|file| self.project.relative(file)));
        if files.is_empty() && question.without_pinned {
            return Ok(false);
        }
        let need = Need {
            files,
            most: 1,
            with_pinned: !question.without_pinned,
            except: &question.except,
            ..Need::new("", &profile)
        };
        Ok(!session
            .with_index(|index| index.select(&session.ledger, &need, Timestamp::now()))?
            .lessons
            .is_empty())
    }

    /// Recalls straight from rule files, with no home. Nothing is stored, so the decision cannot
    /// be assessed.
    pub fn recall_from(
        paths: &[PathBuf],
        project: &Project,
        question: impl Into<Question>,
    ) -> Result<Recall> {
        let (question, files) = (&question.into(), import::read(paths, project.root())?);
        let session = &Session::new(Store::in_memory()?, project);
        let (read, setup) = (session.import(&files, &mut |_| {})?, &Setup::of(session)?);
        let right = &ReadRight::to_files(&files);
        let asking = Asking::new(session, project, setup, question, right);
        let (decision, selection) = asking.decide(&session.journal().new_id()?, Mode::Execute)?;
        Ok(Recall { stored: false, read: Some(read), ..Recall::of(&decision, &selection)? })
    }
}

impl Recall {
    pub(crate) fn of(decision: &Decision, selection: &Selection) -> Result<Self> {
        let (packet, now) = (decision.packet().clone(), Timestamp::now());
        let (mut lessons, mut left_out) = (Vec::new(), selection.lessons.len() + selection.unread);
        let cited =
            decision.delivery().filter(|_| packet.context_delivery_verified).map(|it| it.cited());
        for delivered in decision.lessons() {
            let own =
                selection.lessons.iter().find(|(it, _)| it.id().as_str() == delivered.reference);
            if !cited.is_some_and(|it| it.contains(&delivered.reference)) {
                left_out += usize::from(own.is_none());
                continue;
            }
            left_out -= usize::from(own.is_some());
            let lesson = match own {
                Some((stored, _)) => Lesson::of(stored, now),
                None => Lesson::of_provider(delivered.reference.parse()?, &delivered.text),
            };
            let (because, corpus) = (own.map(|(_, because)| *because), delivered.corpus.clone());
            lessons.push(Delivered { lesson, because, corpus });
        }
        Ok(Self {
            decision: packet.application_id.as_ref().map(Token::to_string).unwrap_or_default(),
            stored: true,
            lessons,
            left_out,
            artifact: Artifact::of(decision),
            read_authority: decision.read_authority().map(Token::to_string),
            why: decision.why(),
            read: None,
            packet,
        })
    }
}

pub(crate) fn disabled() -> Error {
    Error::new("recall_disabled", "recall is switched off", "the owner can switch it on again")
}
