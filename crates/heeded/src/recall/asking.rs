//! One question, taken through admission and the adapter as a context delivery.

use heeded_adapter::{
    Decider, Decision, EMBEDDED, Freshness, Recalled, Request, SurfaceSummary, Verdict, age_seconds,
};
use heeded_evidence::{Delivery, Event};
use heeded_memory::{Need, Selection, Situation};
use heeded_receipts::decision::Mode;
use heeded_receipts::ledger::{Batch, Ledger, LedgerError};
use heeded_receipts::{Explain, Scope};
use jiff::Timestamp;

use super::finder::Finder;
use super::{Artifact, Question, Recall};
use crate::access::{Joined, ReadRight};
use crate::config::{Setup, recall_disabled};
use crate::decision::LocalAdmission;
use crate::store::OpenProject;
use crate::{Error, Project, Result};

/// One question, and all that answering it needs.
#[derive(Clone, Copy)]
pub(super) struct Asking<'a> {
    pub(super) project: &'a OpenProject,
    /// Where the question's files are.
    pub(super) checkout: &'a Project,
    pub(super) setup: &'a Setup,
    pub(super) question: &'a Question,
    pub(super) situation: &'a Situation,
    pub(super) right: &'a ReadRight,
    pub(super) joined: Option<&'a Joined>,
    pub(super) now: Timestamp,
}

/// A question that is known to be one that can be asked.
pub(super) struct Checked {
    mode: Mode,
    request: Request,
    artifact: Artifact,
    artifact_ref: String,
}

impl Asking<'_> {
    /// The same question, asked again now.
    pub(super) fn again(self) -> Self {
        Self { now: Timestamp::now(), ..self }
    }

    pub(super) fn surface(&self) -> Result<SurfaceSummary> {
        self.setup.surface(self.question.surface.as_ref())
    }

    /// Whether any corpus of the question's surface has an outside provider.
    pub(super) fn reaches_outside(&self) -> Result<bool> {
        Ok(self.surface()?.corpora.iter().any(|corpus| corpus.provider.as_str() != EMBEDDED))
    }

    /// Builds the request, and searches nothing.
    pub(super) fn check(&self, id: &str, mode: Mode) -> Result<Checked> {
        let question = self.question;
        let artifact =
            question.artifact.as_deref().map_or(Ok(Artifact::Question), Artifact::file)?;
        let artifact_ref = self.reference_to(&artifact)?;
        let scope = Scope {
            user_ref: question.user.clone(),
            peer_ref: question.agent.clone(),
            session_ref: question.session.clone(),
            ..self.setup.config.scope().clone()
        };
        let mut request = Request::builder(self.surface()?.surface_id.as_str(), id, self.now)
            .mode(mode)
            .scope(&scope)
            .query(&question.text)
            .artifact(&artifact_ref)
            .baseline(artifact.baseline());
        // Every provider reads each hit back from its source.
        let mut freshness = Freshness::current();
        if let Some(observed_at) = question.source_observed_at {
            freshness = freshness.aged(age_seconds(observed_at, self.now)?);
        }
        if let Some(revision) = &question.revision {
            freshness = freshness.at_revision(revision.clone());
            request = request.revision(revision.as_str());
        }
        if let Some(limit) = question.limit.or(self.setup.is_built_in().then_some(Need::MOST)) {
            request = request.limit(limit);
        }
        Ok(Checked { mode, request: request.freshness(freshness).build()?, artifact, artifact_ref })
    }

    /// The decision, and what the project's own lessons offered for it.
    pub(super) fn decide(&self, checked: &Checked) -> Result<(Decision, Selection)> {
        if checked.mode != Mode::Preview {
            // Before the provider's deadline starts, since a deleted index takes a while to rebuild.
            self.project.with_index(|index| index.refresh(&self.project.ledger))?;
        }
        let mut deliver = |recalled: &Recalled<'_>| {
            let (mut room, cost) = self.question.room.unwrap_or((0, |_, _| 0));
            let fitting = recalled.lessons.iter().filter(|lesson| {
                let left = room.checked_sub(cost(&lesson.reference, &lesson.text));
                left.inspect(|left| room = *left).is_some()
            });
            let is_unchanged = self.reference_to(&checked.artifact)? == checked.artifact_ref;
            let delivery = Verdict::applied("Returned to the caller.").citing(fitting);
            Ok(delivery.artifact_verified(is_unchanged))
        };
        let mut finder = Finder::new(self)?;
        let decision = Decider::new(&self.setup.config, LocalAdmission, &mut finder).hook(
            &checked.request,
            true,
            &self.right.source,
            Some(&mut deliver),
        );
        Ok((decision.ok_or_else(recall_disabled)?, finder.into_selection()?))
    }

    /// Delivers, and plans keeping the decision.
    pub(super) fn deliver_and_keep(&self, id: &str) -> Result<(Recall, Batch)> {
        let memory_seq = self.project.ledger.head()?.seq;
        let (decision, selection) = self.decide(&self.check(id, Mode::Execute)?)?;
        let mut batch = Batch::new(self.now);
        self.project.journal().keep_by(Some(&self.right.party), &decision, None, &mut batch)?;
        // A lesson that is forgotten meanwhile must be neither delivered nor copied.
        for (lesson, _) in &selection.lessons {
            if decision.lessons().iter().any(|recalled| recalled.reference == lesson.id().as_str())
            {
                self.situation.view.require_unchanged(self.project.shelf(), lesson, &mut batch)?;
            }
        }
        let recall = Recall::of(&decision, &selection)?;
        if let Some(run) = self.joined {
            let mut delivery = Delivery {
                decision: recall.decision.clone(),
                withheld: !recall.why.guard.is_empty(),
                outside: self.reaches_outside()?,
                memory_seq,
                ..Delivery::default()
            };
            for delivered in &recall.lessons {
                let lesson = &delivered.lesson;
                delivery.add(lesson.id.as_str(), &lesson.text, run.declaration.as_ref());
            }
            self.project.runs().add(run.key, "memory", &Event::Recalled(delivery), &mut batch)?;
        }
        Ok((recall, batch))
    }

    /// Whether a hook's lessons are to be given though another process has the ledger locked, as in a
    /// large import. Their session still records them. A declared run needs every receipt.
    pub(super) fn can_do_without_receipt(&self, failure: &Error) -> Result<bool> {
        let is_for_a_hook = self.question.is_kept_only_if_it_delivers || self.question.is_unasked;
        Ok(failure.code() == LedgerError::Busy.code()
            && is_for_a_hook
            && self.joined.is_none_or(|joined| joined.declaration.is_none())
            && !self.reaches_outside()?)
    }

    pub(super) fn deliver_unkept(&self, id: &str) -> Result<Recall> {
        Ok(Recall { stored: false, ..self.deliver_and_keep(id)?.0 })
    }

    fn reference_to(&self, artifact: &Artifact) -> Result<String> {
        let Question { text, artifact_sha256, .. } = self.question;
        artifact.reference(text, &self.project.ledger, self.checkout, *artifact_sha256)
    }
}
