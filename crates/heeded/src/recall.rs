//! Recall: a context delivery through admission and the adapter.

use std::path::PathBuf;

use heeded_adapter::{
    Decision, EMBEDDED, Freshness, Hit, Provider, Request, Search, Verdict, Why, age_seconds,
};
use heeded_memory::{Need, Profile, Selection, import};
use heeded_receipts::Scope;
use heeded_receipts::decision::Mode;
use heeded_receipts::ledger::{Batch, Ledger, retrying};
use heeded_store::Store;
use jiff::Timestamp;
use serde::Serialize;

use crate::config::Setup;
use crate::evidence::{Delivery, Joined};
use crate::session::{ReadRight, Session};
use crate::{
    Artifact, Because, Error, Heeded, ImportReport, Lesson, Packet, Project, Question, Result,
    Token, decision,
};

/// Under the built-in configuration, unless the question has a limit: this many lessons in all.
const DEFAULT_LIMIT: usize = 20;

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
        self.session.journal().keep(&decision, None, &mut batch)?;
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
        if let Some(limit) = question.limit.or(self.setup.is_built_in().then_some(DEFAULT_LIMIT)) {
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

fn disabled() -> Error {
    Error::new("recall_disabled", "recall is switched off", "the owner can switch it on again")
}
