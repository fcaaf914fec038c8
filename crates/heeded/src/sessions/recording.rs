//! Adding to the caller's session, and reading it back for the gates. A record is no authority, so a
//! failure to keep it fails no request.

use std::collections::HashMap;

use heeded_evidence::sessions::{Label, Session, Step, StepKind};
use heeded_guard::{ActionVerdict, History, RuleSet};
use heeded_receipts::action::Command;
use heeded_receipts::log::{Appended, Durability};
use jiff::Timestamp;

use super::{Ended, GapNotes, Replay};
use crate::Result;
use crate::access::Access;

/// An announced call is looked for in this many of its agent's latest sessions.
const MOST_AT_WORK: usize = 16;

impl Access<'_> {
    /// The caller's session, if it is an agent that has named one.
    pub(super) fn session(&self) -> Option<Label> {
        let name = self.joins.session.as_deref().filter(|name| !name.trim().is_empty())?;
        self.session_named(name)
    }

    pub(super) fn session_named(&self, name: &str) -> Option<Label> {
        Some(Label::new(name, self.joins.host.as_deref().unwrap_or("api"), self.agent_name()?))
    }

    /// A step that happens now. Any conversation but the session's own is a subagent's.
    pub(crate) fn step(&self, kind: StepKind, conversation: &str) -> Step {
        let session = self.joins.session.as_deref().unwrap_or_default();
        let subagent = conversation.strip_prefix(session).unwrap_or(conversation).trim();
        let mut step = Step::new(kind, Timestamp::now());
        step.subagent = Some(format!("{subagent:.64}")).filter(|name| !name.is_empty());
        step
    }

    /// Adds a step to the caller's session, if it has one. A second step with the same id is dropped.
    pub(crate) fn record(&self, id: Option<&str>, step: Step) {
        if let Some(session) = self.session() {
            self.record_in(&session, id, step);
        }
    }

    pub(super) fn record_in(&self, session: &Label, id: Option<&str>, mut step: Step) {
        step.run = self.joined().ok().flatten().and_then(|joined| joined.name());
        let writes = step.trace.has_writes() && step.ending.is_none_or(|ending| ending.has_run());
        match self.try_to_record(session, id, &step, writes) {
            Ok(Appended::ToNewStream) => self.project.expire_some_of_any_project(),
            Ok(_) if step.kind == StepKind::Prompt => self.project.expire_some(),
            Ok(_) => {}
            Err(error) => {
                tracing::warn!(code = error.code(), "a step was not recorded");
                if writes {
                    self.gap_notes().add(&session.name);
                }
            }
        }
    }

    fn try_to_record(
        &self,
        session: &Label,
        id: Option<&str>,
        step: &Step,
        writes: bool,
    ) -> Result<Appended> {
        self.record_gap(session)?;
        let gate = if writes { self.standing_rules()?.firmest_gate() } else { None };
        // A firm gate must not open because the power was cut just after a write.
        let is_firm = gate.is_some_and(|effect| effect > ActionVerdict::Remind);
        let durability = if is_firm { Durability::Flushed } else { Durability::Eventual };
        let sessions = self.project.sessions();
        let (name, appended) = sessions.add(session, id, step, durability)?;
        if gate.is_some() {
            self.project.commit(|batch| Ok(sessions.note_first_write(session, name, batch)?))?;
        }
        Ok(appended)
    }

    /// Turns the note of a write that was missed into a step, so that a later check counts.
    fn record_gap(&self, session: &Label) -> Result<()> {
        let notes = self.gap_notes();
        if self.joins.follows_a_gap || notes.has(&session.name) {
            let gap = Step::new(StepKind::Gap, Timestamp::now());
            self.project.sessions().add(session, None, &gap, Durability::Flushed)?;
            notes.remove(&session.name);
        }
        Ok(())
    }

    /// Notes that the caller's session is about to make the MCP call with this id.
    pub(crate) fn announce(&self, id: &str) {
        self.record(Some(&announcement(id)), self.step(StepKind::Announcement, ""));
    }

    /// The agent's session that has just announced this call, and so is among the latest.
    pub(crate) fn session_that_announced(&self, id: &str) -> Option<Session> {
        let sessions = self.project.sessions();
        let agent = self.agent_name()?;
        let own = sessions.all().ok()?.into_iter().filter(|session| session.agent == *agent);
        own.take(MOST_AT_WORK).find(|session| {
            let label = Label::new(&session.name, &session.host, agent);
            sessions.end(&label, &announcement(id), Ended::Ran.into()).unwrap_or(false)
        })
    }

    /// What the caller's session has done. If that cannot be read, it may have done anything.
    pub(super) fn history(&self, rules: &RuleSet) -> History {
        let Some(session) = self.session() else { return History::default() };
        let steps = self
            .record_gap(&session)
            .and_then(|()| Ok(self.project.sessions().so_far(&session)?))
            .unwrap_or_else(|_| vec![Step::new(StepKind::Gap, Timestamp::now())]);
        let mut parsed = HashMap::<String, Command>::new();
        let mut parse = |text: &str| {
            parsed.entry(text.to_owned()).or_insert_with(|| parse_command(text)).clone()
        };
        let mut replay = Replay::new(rules);
        for step in steps {
            match step.kind {
                StepKind::Gap => replay.remember_gap(),
                StepKind::Call => replay.remember(&step.trace.action(&mut parse), step.ending),
                _ => {}
            }
        }
        replay.into_history()
    }

    fn gap_notes(&self) -> GapNotes {
        GapNotes::in_home(self.service.home_folder())
    }
}

fn announcement(call: &str) -> String {
    format!("announcement {call}")
}

/// One command of a trace, from its text.
pub(crate) fn parse_command(text: &str) -> Command {
    heeded_actions::shell(text).commands.into_iter().next().unwrap_or_default()
}
