//! What lessons are wanted for.

use std::collections::BTreeSet;
use std::path::PathBuf;

use heeded_memory::Cue;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::artifact;
use crate::{LessonId, Project, Result, Sha256, Token};

/// The room that a lesson takes, from its id and its text.
pub(crate) type Cost = fn(&str, &str) -> usize;

/// What lessons are wanted for. Plain text converts into one.
#[derive(Clone, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct Question {
    /// A question, a prompt or a task.
    pub(crate) text: String,
    /// The file that the decision is about.
    pub(crate) artifact: Option<PathBuf>,
    /// Its digest, for a service that cannot open it.
    pub(crate) artifact_sha256: Option<Sha256>,
    /// The files that are being worked on.
    pub(crate) files: Vec<PathBuf>,
    /// The most lessons to deliver, pinned ones included.
    pub(crate) limit: Option<usize>,
    /// The surface of the configuration to ask at.
    pub(crate) surface: Option<Token>,
    /// Whom the owner asks for. An agent's token says this.
    pub(crate) agent: Option<Token>,
    /// The user that the owner asks for.
    pub(crate) user: Option<Token>,
    /// The session that the owner asks in.
    pub(crate) session: Option<Token>,
    /// The revision that the work and its source are at.
    pub(crate) revision: Option<Token>,
    /// When the source was last seen.
    #[cfg_attr(feature = "schemas", schemars(with = "Option<String>"))]
    pub(crate) source_observed_at: Option<Timestamp>,
    /// The text only stands in for a question, and the project's lessons are not searched for it.
    pub(crate) is_unasked: bool,
    /// Delivers a pinned lesson only if it is relevant or tied.
    pub(crate) without_pinned: bool,
    /// Lessons to leave out.
    pub(crate) except: BTreeSet<LessonId>,
    /// A host asks with every prompt, and most have no lesson.
    #[serde(skip)]
    pub(crate) is_kept_only_if_it_delivers: bool,
    #[serde(skip)]
    pub(crate) room: Option<(usize, Cost)>,
    /// These three are as in a [`Situation`](heeded_memory::Situation). No decision keeps them.
    #[serde(skip)]
    pub(crate) loaded: Vec<String>,
    #[serde(skip)]
    pub(crate) faded: BTreeSet<LessonId>,
    #[serde(skip)]
    pub(crate) cue: Option<Cue>,
}

impl Question {
    /// How long outside providers may take together, if this is a hook's question. A host stops a hook
    /// after 20 seconds, and the project's own lessons would be lost with it.
    pub(crate) fn patience(&self) -> Option<std::time::Duration> {
        self.room.map(|_| std::time::Duration::from_secs(8))
    }

    /// A question, a prompt or a task.
    pub fn new(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    /// No question yet. Of the project's lessons, only pinned and tied ones are delivered.
    pub fn unasked() -> Self {
        Self { is_unasked: true, ..Self::new("What should always be kept in mind?") }
    }

    /// Binds the decision to a file, which must be unchanged when the decision is assessed.
    pub fn about(self, artifact: impl Into<PathBuf>) -> Self {
        Self { artifact: Some(artifact.into()), ..self }
    }

    /// Gives the artifact's digest, for a service that cannot open the file.
    pub fn with_artifact_sha256(self, digest: Sha256) -> Self {
        Self { artifact_sha256: Some(digest), ..self }
    }

    /// Names a file that is being worked on, for the lessons that are tied to files.
    pub fn touching(mut self, file: impl Into<PathBuf>) -> Self {
        self.files.push(file.into());
        self
    }

    /// The same, for a service on another machine: with its artifact's digest, and its files as they
    /// stand in this project.
    pub fn portable(self, project: &Project) -> Result<Self> {
        let files = self.files_in(project);
        let (artifact, artifact_sha256) = artifact::portable(self.artifact, self.artifact_sha256)?;
        Ok(Self { artifact, artifact_sha256, files, ..self })
    }

    /// Its files, as globs see them.
    pub(super) fn files_in(&self, project: &Project) -> Vec<PathBuf> {
        self.files.iter().map(|file| project.relative(file)).collect()
    }

    /// Delivers at most this many lessons, pinned ones included.
    pub fn limit(self, limit: usize) -> Self {
        Self { limit: Some(limit), ..self }
    }

    /// Delivers a pinned lesson only if it is relevant or tied, for a reader that has the others.
    pub fn without_pinned(self) -> Self {
        Self { without_pinned: true, ..self }
    }

    /// Outside a declared run, keeps no decision for a turn that gets no lesson.
    pub(crate) fn kept_only_if_it_delivers(self) -> Self {
        Self { is_kept_only_if_it_delivers: true, ..self }
    }

    /// Leaves out these of the project's lessons.
    pub fn except(self, lessons: BTreeSet<LessonId>) -> Self {
        Self { except: lessons, ..self }
    }

    /// Delivers only as many whole lessons as fit the room, where `cost` measures one from its id
    /// and its text. The receipt lists just those.
    pub fn fitting(self, room: usize, cost: fn(&str, &str) -> usize) -> Self {
        Self { room: Some((room, cost)), ..self }
    }

    /// Asks at this surface of the configuration. The default is `agent.recall`, or the only one.
    pub fn at_surface(self, surface: Token) -> Self {
        Self { surface: Some(surface), ..self }
    }

    /// Asks on behalf of an agent, for which recall may be switched off.
    pub fn for_agent(self, agent: Token) -> Self {
        Self { agent: Some(agent), ..self }
    }

    /// Asks on behalf of a user, as a corpus that is narrowed to one requires.
    pub fn for_user(self, user: Token) -> Self {
        Self { user: Some(user), ..self }
    }

    /// Asks within a session, as a corpus that is narrowed to one requires.
    pub fn in_session(self, session: Token) -> Self {
        Self { session: Some(session), ..self }
    }

    /// Says which revision the work and its source are at, as a revision-bound corpus requires.
    pub fn at_revision(self, revision: Token) -> Self {
        Self { revision: Some(revision), ..self }
    }

    /// Says when the source was last seen, as a time-bound corpus requires.
    pub fn source_observed_at(self, at: Timestamp) -> Self {
        Self { source_observed_at: Some(at), ..self }
    }
}

impl From<&str> for Question {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}
