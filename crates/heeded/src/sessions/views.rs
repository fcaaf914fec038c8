//! The owner's view of the sessions.

use std::collections::BTreeMap;

use heeded_evidence::sessions::{Incident, Session, Step, StepKind, Tally, excerpt};
use jiff::{Span, Timestamp};
use serde::Serialize;

use crate::store::OpenProject;
use crate::{Heeded, Result, Token};

/// A session may be named by this many of its id's first characters.
const SHORTEST_PREFIX: usize = 6;
const PROMPT_BYTES: usize = 400;

/// A project's sessions.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SessionList {
    /// The most recently active first.
    pub sessions: Vec<ListedSession>,
    /// How long each is kept after its last step.
    pub kept_for: Span,
}

/// A session, and what came of all the rules' occasions in it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ListedSession {
    /// The session.
    #[serde(flatten)]
    pub session: Session,
    /// The count.
    pub observed: Tally,
}

/// One session, step by step.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SessionStory {
    /// The session.
    #[serde(flatten)]
    pub session: Session,
    /// Oldest first.
    pub steps: Vec<Step>,
    /// What came of each rule's occasions.
    pub rules: BTreeMap<Token, Tally>,
}

impl Heeded {
    /// This project's sessions.
    pub fn sessions(&self) -> Result<SessionList> {
        let project = self.owners_memory()?;
        project.expire_some();
        let mut sessions = Vec::new();
        for session in project.current_sessions()? {
            let mut observed = Tally::default();
            project.sessions().tallies(&session)?.into_values().for_each(|tally| observed += tally);
            sessions.push(ListedSession { session, observed });
        }
        Ok(SessionList { sessions, kept_for: project.sessions().retention()? })
    }

    /// One session, step by step, whatever else may have its id. Two agents may share one.
    pub fn session(&self, id: &str, agent: Option<&Token>) -> Result<Option<SessionStory>> {
        let project = self.owners_memory()?;
        let mut named = project.sessions_called(id)?.into_iter();
        let session = named.find(|session| agent.is_none_or(|agent| session.agent == *agent));
        session.map(|session| project.story_of(session)).transpose()
    }
}

impl OpenProject {
    /// Those that have not expired, the most recently active first.
    pub(crate) fn current_sessions(&self) -> Result<Vec<Session>> {
        let line = self.sessions().expiry_line(Timestamp::now())?;
        let mut sessions = self.sessions().all()?;
        sessions.retain(|session| session.last_active >= line);
        Ok(sessions)
    }

    /// The sessions with this id, or else those of the one id that starts so. Two agents may share an id.
    pub(crate) fn sessions_called(&self, id: &str) -> Result<Vec<Session>> {
        let mut sessions = self.sessions().all()?;
        let is_whole =
            id.len() < SHORTEST_PREFIX || sessions.iter().any(|session| session.id == id);
        sessions
            .retain(|session| if is_whole { session.id == id } else { session.id.starts_with(id) });
        let is_ambiguous = sessions.windows(2).any(|pair| pair[0].id != pair[1].id);
        Ok(if is_ambiguous { Vec::new() } else { sessions })
    }

    pub(crate) fn session_story(&self, id: &str) -> Result<Option<SessionStory>> {
        self.sessions_called(id)?
            .into_iter()
            .next()
            .map(|session| self.story_of(session))
            .transpose()
    }

    fn story_of(&self, session: Session) -> Result<SessionStory> {
        let mut steps = self.sessions().steps(&session)?;
        steps.retain(|step| step.kind != StepKind::Announcement);
        steps.iter_mut().for_each(|step| step.sealed_to = None);
        for step in steps.iter_mut().filter(|step| step.kind != StepKind::Assessment) {
            if let Some(decision) = &step.decision {
                step.text = self.question_of(decision)?.unwrap_or_default();
            }
        }
        Ok(SessionStory { rules: self.sessions().tallies(&session)?, session, steps })
    }

    fn question_of(&self, decision: &str) -> Result<Option<String>> {
        let journal = self.journal();
        let private = journal.find(decision)?.and_then(|entry| journal.inspect(&entry));
        Ok(private.and_then(|asked| Some(excerpt(asked.queries().first()?, PROMPT_BYTES))))
    }

    /// What came of each rule's occasions, in all sessions.
    pub(crate) fn tallies(&self) -> Result<BTreeMap<Token, Tally>> {
        let mut tallies = BTreeMap::<Token, Tally>::new();
        for session in self.current_sessions()? {
            for (rule, tally) in self.sessions().tallies(&session)? {
                *tallies.entry(rule).or_default() += tally;
            }
        }
        Ok(tallies)
    }

    /// One rule's tally, and the calls that went against it, oldest first.
    pub(crate) fn record_of_rule(&self, rule: &Token) -> Result<(Tally, Vec<Incident>)> {
        let mut total = Tally::default();
        let mut incidents = Vec::new();
        for session in self.current_sessions()? {
            let tally = self.sessions().tallies(&session)?.remove(rule).unwrap_or_default();
            if tally.kept < tally.total() {
                incidents.extend(Incident::all_in(
                    &session,
                    &self.sessions().steps(&session)?,
                    rule,
                ));
            }
            total += tally;
        }
        incidents.sort_by_key(|incident| incident.at);
        Ok((total, incidents))
    }
}
