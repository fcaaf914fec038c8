//! Forgetting a lesson, a document, a run, a call, a session, a decision, or all that is old.

use heeded_evidence::{EvidenceError, Name};
use heeded_guard::Calls;
use heeded_memory::{Library, MemoryError, Quotes};
use jiff::Timestamp;
use serde::Serialize;

use super::copies::erase_from_captures;
use super::erase::Target;
use super::{CopyOutcome, CopyReport, Erased};
use crate::store::OpenProject;
use crate::{Error, Heeded, LessonId, Result, Token};
use heeded_authority::MeasureKind;

/// What forgetting something came to.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Forgotten {
    /// What left the ledger.
    #[serde(flatten)]
    pub erased: Erased,
    /// Whether the ledger was read again and has none of it, a file's log is empty, this home's
    /// caches have followed, and no copy has failed.
    pub verified: bool,
    /// Whether the write-ahead log was emptied. A reader can keep it from that.
    pub log_emptied: bool,
    /// Whether the store is in PostgreSQL, whose own log, dead rows and dumps are out of reach. Another
    /// server's index follows at its next search.
    pub shared: bool,
    /// Each backup and export.
    pub copies: Vec<CopyReport>,
    /// The rules, profiles and candidates that rested on it.
    pub invalidated: Vec<Token>,
    /// Whatever else has a forgotten lesson's words, and stays until it is forgotten too.
    pub still_quoted_by: Vec<String>,
}

impl Heeded {
    /// Erases a lesson from the ledger, the index, what was delivered, captures and registered
    /// copies. Doing it again reaches the copies that were missed.
    pub fn forget(&self, id: &LessonId) -> Result<Forgotten> {
        let project = self.owners_memory()?;
        // A restore may have rolled it back.
        let has_had =
            |copy: &OpenProject| copy.shelf().history(id).map(|revisions| !revisions.is_empty());
        if !has_had(&project)?
            && !project.backups()?.any(|backup| has_had(&backup).unwrap_or(false))
        {
            return Err(MemoryError::NotFound(id.clone()).into());
        }
        self.forget_target(&Target::Lesson(id))
    }

    /// Erases a document's passages, and the searches that delivered any. Its source can never give
    /// it again.
    pub fn forget_document(&self, source: &Token, document: &str) -> Result<Forgotten> {
        let (project, target) = (self.owners_memory()?, Target::Document(source, document));
        let has_had =
            |copy: &OpenProject| copy.texts_of(&target).is_ok_and(|texts| !texts.is_empty());
        if !(has_had(&project)
            || Library(&project.ledger).is_forgotten(source, document)?
            || project.backups()?.any(|backup| has_had(&backup)))
        {
            let message = format!("the source {source} has never given a document {document}");
            return Err(Error::new(
                "not_found",
                message,
                "a search shows each passage as SOURCE:DOCUMENT#CHUNK",
            ));
        }
        self.forget_target(&target)
    }

    /// Erases a run, with its recalls' private results and its calls' arguments and answers.
    pub fn forget_run(&self, run: &Name) -> Result<Forgotten> {
        let project = self.owners_memory()?;
        if !project.runs().was_declared(project.runs().key(run))? {
            return Err(EvidenceError::NotFound(format!("run {run}")).into());
        }
        self.forget_target(&Target::Run(run))
    }

    /// Erases the same of a call outside any run, and of the rest of its session.
    pub fn forget_call(&self, id: &str) -> Result<Forgotten> {
        let project = self.owners_memory()?;
        if Calls(&project.ledger).find(id, Timestamp::now())?.is_none() {
            return Err(EvidenceError::NotFound(format!("call {id}")).into());
        }
        match project
            .runs()
            .run_of(id)?
            .map(|run| project.runs().declaration(run))
            .transpose()?
            .flatten()
        {
            Some(run) => Err(Error::new(
                "part_of_run",
                format!("that call is part of the run {}", run.run),
                "forget the run, which goes whole or not at all",
            )),
            None => self.forget_target(&Target::Call(id)),
        }
    }

    /// Erases a session's steps, its recalls' private results, and its calls' arguments and answers.
    /// What is part of a declared run stays in the ledger.
    pub fn forget_session(&self, id: &str) -> Result<Forgotten> {
        let project = self.owners_memory()?;
        let mut sessions = Vec::new();
        for session in project.sessions_called(id)? {
            let steps = project.sessions().steps(&session)?;
            sessions.push((session, steps));
        }
        if sessions.is_empty() {
            return Err(EvidenceError::NotFound(format!("session {id}")).into());
        }
        self.forget_target(&Target::Sessions(&sessions))
    }

    /// Erases a decision's private result: its question, and the text that it delivered. Its public
    /// receipt and its counts stay.
    pub fn forget_decision(&self, id: &str) -> Result<Forgotten> {
        self.require_owner()?;
        let access = self.access()?;
        if access.project.journal().find(id)?.is_none() && access.retrieval(id).is_err() {
            return Err(EvidenceError::NotFound(format!("decision {id}")).into());
        }
        self.forget_target(&Target::Decision(id))
    }

    /// Erases the same of everything that was over by this time. Lessons stay.
    pub fn forget_before(&self, time: Timestamp) -> Result<Forgotten> {
        self.forget_target(&Target::Before(time))
    }

    fn forget_target(&self, target: &Target<'_>) -> Result<Forgotten> {
        let project = self.owners_upkeep(false)?;
        let _alone = project.store.lock_copies()?;
        let (mut texts, void_before) = (project.texts_of(target)?, project.invalidated()?);
        if texts.is_empty() {
            // Once it is forgotten or rolled back, only a backup may still have its words.
            texts.extend(
                project.backups()?.flat_map(|backup| backup.texts_of(target).unwrap_or_default()),
            );
        }
        let quotes = Quotes::of(&texts);
        // First, since once the lesson is gone nothing can find these again.
        let capture_files = erase_from_captures(self.home_folder(), &quotes)?;
        let sessions = project.sessions_of(target)?;
        let mut erased = project.erase(target, &quotes)?;
        for session in &sessions {
            erased.sessions_erased += usize::from(project.sessions().remove(session)?);
        }
        erased.captures_erased += capture_files;
        project.purge_caches(if let Target::Document(source, _) = target {
            Some(source)
        } else {
            None
        })?;
        project.store.remove_leftovers()?;
        let copies = project.erase_from_copies(target, &texts, &erased)?;
        if matches!(target, Target::Before(_)) {
            project.store.give_room_back()?;
        }
        let (log_emptied, shared) = (project.store.empty_log().is_ok(), project.store.is_shared());
        Ok(Forgotten {
            shared,
            verified: (log_emptied || shared)
                && copies.iter().all(|copy| copy.outcome != CopyOutcome::Failed),
            invalidated: project
                .invalidated()?
                .into_iter()
                .filter(|id| !void_before.contains(id))
                .collect(),
            still_quoted_by: project.quoting(&quotes)?,
            erased,
            log_emptied,
            copies,
        })
    }
}

impl OpenProject {
    fn invalidated(&self) -> Result<Vec<Token>> {
        let mut ids = Vec::new();
        for kind in [MeasureKind::Rule, MeasureKind::Profile] {
            let measures = self.measures(kind)?;
            ids.extend(
                measures
                    .rules
                    .into_iter()
                    .filter(|rule| !rule.invalidated.is_empty())
                    .map(|rule| rule.measure.id),
            );
            ids.extend(
                measures
                    .candidates
                    .into_iter()
                    .filter(|candidate| !candidate.invalidated.is_empty())
                    .map(|candidate| candidate.id),
            );
        }
        Ok(ids)
    }

    fn quoting(&self, quotes: &Quotes) -> Result<Vec<String>> {
        if quotes.is_empty() {
            return Ok(Vec::new());
        }
        let has = |text: String| quotes.are_in(text.as_bytes());
        let lessons = self.shelf().all()?.into_iter().filter(|lesson| has(lesson.text()));
        let mut found = Vec::from_iter(lessons.map(|lesson| format!("lesson {}", lesson.id())));
        let measures = self.measures(MeasureKind::Rule)?;
        let rules = measures.rules.into_iter().map(|rule| (rule.measure.id, rule.measure.body));
        let rules = rules.chain(
            measures.candidates.into_iter().map(|view| (view.id, view.candidate.draft.body)),
        );
        found.extend(
            rules.filter(|(_, body)| has(body.to_string())).map(|(id, _)| format!("rule {id}")),
        );
        for run in self.runs().quoting(|body| quotes.are_in(body))? {
            let chain = self.runs().chain(run)?;
            let calls =
                chain.invocations().into_iter().filter(|call| has(call.arguments.to_string()));
            match &chain.declaration {
                Some(declared) => found.push(format!("run {}", declared.run)),
                None => found.extend(calls.map(|call| format!("call {}", call.id))),
            }
        }
        let sessions = self.sessions_with(|step| has(step.text.clone()))?;
        found.extend(sessions.iter().map(|session| format!("session {}", session.id)));
        found.sort();
        found.dedup();
        Ok(found)
    }
}
