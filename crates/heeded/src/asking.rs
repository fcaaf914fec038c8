//! One question, taken through admission and the adapter as a context delivery.

use heeded_adapter::{
    Decision, EMBEDDED, Freshness, Hit, Provider, Request, Search, Verdict, age_seconds,
};
use heeded_memory::{Need, Profile, Selection};
use heeded_receipts::Scope;
use heeded_receipts::decision::Mode;
use heeded_receipts::ledger::{Batch, Ledger};
use jiff::Timestamp;

use crate::config::Setup;
use crate::evidence::{Delivery, Joined};
use crate::recall::disabled;
use crate::session::{ReadRight, Session};
use crate::{Artifact, Error, Project, Question, Recall, Result, decision};

/// One question, and all that answering it needs.
pub(crate) struct Asking<'a> {
    session: &'a Session,
    project: &'a Project,
    setup: &'a Setup,
    question: &'a Question,
    right: &'a ReadRight,
    joined: Option<&'a Joined>,
    now: Timestamp,
}

impl<'a> Asking<'a> {
    pub(crate) fn new(
        session: &'a Session,
        project: &'a Project,
        setup: &'a Setup,
        question: &'a Question,
        right: &'a ReadRight,
    ) -> Self {
        Self { session, project, setup, question, right, joined: None, now: Timestamp::now() }
    }

    pub(crate) fn joining(self, joined: Option<&'a Joined>) -> Self {
        Self { joined, ..self }
    }

    /// Delivers, and plans keeping the decision.
    pub(crate) fn deliver_and_keep(&self, id: &str) -> Result<(Recall, Batch)> {
        let memory_seq = self.session.ledger.head()?.seq;
        let (decision, selection) = self.decide(id, Mode::Execute)?;
        let mut batch = Batch::new(self.now);
        self.session.journal().keep_by(Some(&self.right.party), &decision, None, &mut batch)?;
        // A lesson that is forgotten meanwhile must be neither delivered nor copied.
        let was_recalled = |id: &str| decision.lessons().iter().any(|it| it.reference == id);
        for (lesson, _) in selection.lessons.iter().filter(|(it, _)| was_recalled(it.id().as_str()))
        {
            self.session.shelf().require_unchanged(lesson, &mut batch)?;
        }
        let recall = Recall::of(&decision, &selection)?;
        if let Some(run) = self.joined {
            let outside = self
                .setup
                .surface(self.question)?
                .corpora
                .iter()
                .any(|it| it.provider.as_str() != EMBEDDED);
            run.add_recall(
                self.session,
                &recall,
                Delivery { memory_seq, outside, ..Delivery::default() },
                &mut batch,
            )?;
        }
        Ok((recall, batch))
    }

    /// The decision, and what the project's own lessons offered for it.
    pub(crate) fn decide(&self, id: &str, mode: Mode) -> Result<(Decision, Selection)> {
        let Self { session, setup, question, .. } = self;
        let artifact =
            question.artifact.as_deref().map_or(Ok(Artifact::Question), Artifact::file)?;
        let name_artifact = || {
            artifact.reference(
                &question.text,
                &session.ledger,
                self.project,
                question.artifact_sha256,
            )
        };
        let artifact_ref = name_artifact()?;
        let request = self.request(id, mode, &artifact, &artifact_ref)?;
        if mode != Mode::Preview {
            // Before the provider's deadline starts, since a deleted index takes a while to rebuild.
            session.catch_up(0, &mut |_| {})?;
        }

        let (mut selection, mut outside) = (Ok(Selection::default()), setup.outside());
        let profile = session.profile_for(self.joined)?;
        let provider = |search: &Search<'_>| {
            let Some(profile) = &profile else { return Ok(Vec::new()) };
            if search.provider.as_str() != EMBEDDED {
                return outside.search(search);
            }
            selection = self.select(search, profile);
            let lessons = &selection.as_ref().map_err(Error::clone)?.lessons;
            Ok(lessons.iter().map(|(it, _)| Hit::text(it.id().as_str(), it.text())).collect())
        };
        let mut deliver = |recalled: &decision::Recalled<'_>| {
            let (mut room, cost) = question.room.unwrap_or((0, |_, _| 0));
            let fitting = recalled.lessons.iter().filter(|it| {
                room.checked_sub(cost(&it.reference, &it.text)).map(|left| room = left).is_some()
            });
            let delivery =
                Verdict::applied("Returned to the caller.").citing(Vec::from_iter(fitting));
            Ok(delivery.artifact_verified(name_artifact()? == artifact_ref))
        };
        let source = self.right.source();
        let decision = decision::decider(&setup.config, provider).hook(
            &request,
            true,
            source,
            Some(&mut deliver),
        );
        // Our own store's failure is an error, and never just an absence of advice.
        Ok((decision.ok_or_else(disabled)?, selection?))
    }

    fn request(
        &self,
        id: &str,
        mode: Mode,
        artifact: &Artifact,
        artifact_ref: &str,
    ) -> Result<Request> {
        let question = self.question;
        let scope = Scope {
            user_ref: question.user.clone(),
            peer_ref: question.agent.clone(),
            session_ref: question.session.clone(),
            ..self.setup.config.scope().clone()
        };
        let surface = self.setup.surface(question)?.surface_id;
        let mut request = Request::builder(surface.as_str(), id, self.now)
            .mode(mode)
            .scope(&scope)
            .query(&question.text)
            .artifact(artifact_ref)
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
        Ok(request.freshness(freshness).build()?)
    }

    fn select(&self, search: &Search<'_>, profile: &Profile) -> Result<Selection> {
        let Self { session, question, .. } = self;
        let is_unlimited = question.limit.is_none() && self.setup.is_built_in();
        let need = Need {
            question: if question.is_unasked { "" } else { search.query },
            files: &Vec::from_iter(question.files.iter().map(|file| self.project.relative(file))),
            most_relevant: if is_unlimited { profile.most_relevant } else { search.limit },
            most: search.max_results,
            with_pinned: !question.without_pinned,
            except: &question.except,
            profile,
        };
        session.with_index(|index| index.select(&session.ledger, &need, self.now))
    }
}
