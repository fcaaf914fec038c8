//! Proposing a rule or a profile, as the owner or as an agent.

use heeded_authority::Candidates;
use heeded_evidence::EvidenceError;
use heeded_guard::{Calls, Catalog, Rule};
use heeded_memory::{Library, Profile};
use heeded_receipts::Json;
use heeded_receipts::ledger::Batch;
use jiff::Timestamp;

use super::{Candidate, Dependency, Draft, MeasureKind};
use crate::session::Session;
use crate::{Heeded, LessonId, Party, Result, Token};

/// The topic of every profile. No tool is called so.
pub(super) const RECALL: &str = "recall";

/// What a proposal rests on.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Citing {
    /// The lessons, as they are now.
    pub lessons: Vec<LessonId>,
    /// Runs, calls or decisions. An agent may cite only its own.
    pub evidence: Vec<String>,
    /// What it is meant to show. The default is its id.
    pub hypothesis: Option<Token>,
}

impl Heeded {
    /// Proposes a rule or a profile, written as JSON. It has no effect until the owner has
    /// reviewed, shadowed, qualified and activated it.
    pub fn propose_candidate(
        &self,
        kind: MeasureKind,
        body: &Json,
        citing: &Citing,
    ) -> Result<Candidate> {
        let (session, agent) = match self.is_agent() {
            true => self.agents_action().map(|(session, agent)| (session, Some(agent)))?,
            false => (self.owners_action(false)?, None),
        };
        session.commit(|batch| {
            let (id, topic) = named(&session, kind, body, batch)?;
            let mut sources = Vec::new();
            for lesson in &citing.lessons {
                sources.push(Dependency::Lesson {
                    id: lesson.to_string(),
                    revision: session.shelf().cite(lesson, batch)?,
                });
            }
            for id in &citing.evidence {
                let name = agent.as_ref().map(|credential| &credential.agent().name);
                if !self.may_cite(&session, name, id)? {
                    return Err(
                        EvidenceError::NotFound(format!("run, call or decision {id}")).into()
                    );
                }
                sources.push(Dependency::Evidence(id.clone()));
            }
            let hypothesis = citing.hypothesis.clone().unwrap_or(id.clone());
            let draft = Draft { id, kind, body: body.clone(), topic, hypothesis, sources };
            Ok(Candidates(&session.ledger).propose(&draft, agent.as_ref(), batch)?)
        })
    }

    /// Whether evidence is on record and, for an agent, is shown to be its own. Only a declared run
    /// names its agent, so outside one the call's or the decision's own record must.
    fn may_cite(&self, session: &Session, agent: Option<&Token>, id: &str) -> Result<bool> {
        let Some(origin) = session.runs().origin(id)? else { return Ok(false) };
        let Some(agent) = agent else { return Ok(true) };
        if let Some(declared) = origin.agent {
            return Ok(declared == agent.into());
        }
        let own_session = self.joins.run_of(session, Some(agent))?.map(|joined| joined.key);
        let call = Calls(&session.ledger).find(id, Timestamp::now())?;
        let retrieval = Library(&session.ledger).retrieval(id)?;
        Ok((own_session.is_some() && own_session == session.runs().run_of(id)?)
            || call.is_some_and(|call| call.agent == *agent)
            || retrieval.is_some_and(|retrieval| retrieval.agent.as_ref() == Some(agent))
            || session.journal().find_for(&Party::Agent(agent.clone()), id)?.is_some())
    }
}

/// A candidate's id and topic, once its owner crate has checked it.
pub(super) fn named(
    session: &Session,
    kind: MeasureKind,
    body: &Json,
    batch: &mut Batch,
) -> Result<(Token, String)> {
    if kind == MeasureKind::Rule {
        let rule = Rule::from_json(body)?;
        Catalog(&session.ledger).check(&rule, batch)?;
        return Ok((rule.id().clone(), rule.tool().to_owned()));
    }
    let id = Profile::from_json(body)?.id;
    Ok((
        id.ok_or_else(|| heeded_memory::MemoryError::Profile("it needs an `id`".into()))?,
        RECALL.into(),
    ))
}
