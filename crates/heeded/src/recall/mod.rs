//! Recall, and what it gives.

mod artifact;
mod asking;
mod assess;
mod finder;
mod from_files;
mod question;
mod turn;

use std::path::PathBuf;

use heeded_adapter::{Decision, Why};
use heeded_memory::{Need, Profile, Selection, Situation};
use heeded_receipts::decision::Mode;
use heeded_receipts::ledger::retrying;
use heeded_store::Store;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::access::{Access, Heeded, Joined, ReadRight};
use crate::config::{Setup, recall_disabled};
use crate::lessons::Lesson;
use crate::store::OpenProject;
use crate::{Because, ImportReport, LessonId, Packet, Project, Result, Token};
pub use artifact::Artifact;
use asking::Asking;
pub use assess::{Assessed, Assessment};
pub use question::Question;
pub use turn::Turn;

/// The lessons for a question, and the receipt.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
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
    /// The lessons that bear on the question, and were not delivered since the reader has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub already_there: Vec<LessonId>,
    /// What the decision is about.
    pub artifact: Artifact,
    /// What the caller's right to read rested on.
    pub read_authority: Option<String>,
    /// Why the recall gave less than it might have.
    pub why: Why,
    /// How the files were read, when the lessons came straight from files.
    #[cfg_attr(feature = "schemas", schemars(skip))]
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub read: Option<ImportReport>,
    /// The public receipt.
    pub packet: Packet,
}

/// A lesson that was delivered.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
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
        self.access_to_write()?.recall(question.into())
    }

    /// Recalls straight from rule files, with no home. Of a folder it takes the files that coding agents
    /// load or, if it has none, all its Markdown. Nothing is stored, so the decision cannot be assessed.
    pub fn recall_from(
        paths: &[PathBuf],
        project: &Project,
        question: impl Into<Question>,
    ) -> Result<Recall> {
        let (files, situation) = from_files::read(paths, project)?;
        let scratch = OpenProject::new(Store::in_memory()?, project);
        let read = scratch.import(&files, &mut |_| {})?;
        let asking = Asking {
            project: &scratch,
            checkout: project,
            setup: &Setup::of(&scratch)?,
            question: &question.into(),
            situation: &situation,
            right: &ReadRight::to_files(&files),
            joined: None,
            now: Timestamp::now(),
        };
        let checked = asking.check(&scratch.journal().new_id()?, Mode::Execute)?;
        let (decision, selection) = asking.decide(&checked)?;
        Ok(Recall { stored: false, read: Some(read), ..Recall::of(&decision, &selection)? })
    }
}

impl Access<'_> {
    pub(crate) fn recall(&self, question: Question) -> Result<Recall> {
        let project = &self.project;
        let question = self.as_own(question);
        let setup =
            Setup::enabled(project, question.agent.as_ref())?.ok_or_else(recall_disabled)?;
        let joined = self.joins.run_of(project, question.agent.as_ref())?;
        let right = self.read_right();
        let situation = self.situation_for(&question);
        let asking = self.asking(&question, &situation, &setup, &right, joined.as_ref());
        let new_id = || project.journal().new_id();
        let recall = match retrying(&project.ledger, || asking.again().deliver_and_keep(&new_id()?))
        {
            Err(error) if asking.can_do_without_receipt(&error)? => {
                return asking.again().deliver_unkept(&new_id()?);
            }
            recall => recall?,
        };
        project.shadow_recall(&question.text, &recall.decision, joined.as_ref());
        Ok(recall)
    }

    /// Whether any of the project's lessons is pinned, tied or cued for a question. It records nothing.
    pub(crate) fn has_lessons_for(&self, question: &Question) -> Result<bool> {
        let files = question.files_in(&self.service.project);
        if files.is_empty() && question.without_pinned && question.cue.is_none() {
            return Ok(false);
        }
        let profile = Profile::default();
        let need = Need {
            files: &files,
            most: 1,
            with_pinned: !question.without_pinned,
            except: &question.except,
            ..Need::new("", &profile)
        };
        let project = &self.project;
        let situation = self.situation_for(question);
        let selection = project.with_index(|index| {
            index.select_in(&situation, &project.ledger, &need, Timestamp::now())
        })?;
        Ok(!selection.lessons.is_empty())
    }

    fn situation_for(&self, question: &Question) -> Situation {
        let mut situation =
            self.situation(&question.files_in(&self.service.project), &question.text);
        situation.loaded = question.loaded.clone();
        situation.faded = question.faded.clone();
        situation.cue = question.cue.clone();
        situation
    }

    /// An agent is who its token says, and speaks for nobody else.
    fn as_own(&self, question: Question) -> Question {
        match self.agent_name() {
            Some(name) => {
                Question { agent: Some(name.clone()), user: None, session: None, ..question }
            }
            None => question,
        }
    }

    fn asking<'a>(
        &'a self,
        question: &'a Question,
        situation: &'a Situation,
        setup: &'a Setup,
        right: &'a ReadRight,
        joined: Option<&'a Joined>,
    ) -> Asking<'a> {
        let checkout = &self.service.project;
        Asking {
            project: &self.project,
            checkout,
            setup,
            question,
            situation,
            right,
            joined,
            now: Timestamp::now(),
        }
    }
}

impl Recall {
    pub(crate) fn of(decision: &Decision, selection: &Selection) -> Result<Self> {
        let (packet, now) = (decision.packet().clone(), Timestamp::now());
        let (mut lessons, mut left_out) = (Vec::new(), selection.lessons.len() + selection.unread);
        let cited = decision
            .delivery()
            .filter(|_| packet.context_delivery_verified)
            .map(|delivery| delivery.cited());
        for delivered in decision.lessons() {
            let own = selection
                .lessons
                .iter()
                .find(|(stored, _)| stored.id().as_str() == delivered.reference);
            if !cited.is_some_and(|cited| cited.contains(&delivered.reference)) {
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
            already_there: selection.already_there.clone(),
            artifact: Artifact::of(decision),
            read_authority: decision.read_authority().map(Token::to_string),
            why: decision.why(),
            read: None,
            packet,
        })
    }
}
