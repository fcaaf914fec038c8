//! Proposing a rule or a profile, as the owner or as an agent.

use heeded_authority::Candidates;
use heeded_evidence::EvidenceError;
use heeded_guard::{AnyRule, Calls, Catalog, GuardError};
use heeded_memory::{Library, Profile};
use heeded_receipts::Json;
use heeded_receipts::ledger::Batch;
use jiff::Timestamp;

use super::{Candidate, Dependency, Draft, MeasureKind};
use crate::access::Access;
use crate::policy::RECALL;
use crate::store::OpenProject;
use crate::{Heeded, LessonId, Party, Result, Token};

/// What a proposal rests on.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default)]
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
        self.access()?.propose_candidate(kind, body, citing)
    }
}

impl Access<'_> {
    pub(crate) fn propose_candidate(
        &self,
        kind: MeasureKind,
        body: &Json,
        citing: &Citing,
    ) -> Result<Candidate> {
        let project = &self.project;
        self.pass_lock()?;
        self.service.require_reconciled(project)?;
        self.commit(|caller, batch| {
            let (id, topic) = named(project, kind, body, batch)?;
            let mut sources = Vec::new();
            for lesson in &citing.lessons {
                sources.push(Dependency::Lesson {
                    id: lesson.to_string(),
                    revision: project.shelf().cite(lesson, batch)?,
                });
            }
            for id in &citing.evidence {
                let maker = caller.maker_of(id)?;
                let may_cite = |maker: Option<Token>| {
                    caller.credential().is_none_or(|agent| agent.may_cite(maker.as_ref()))
                };
                if !maker.is_some_and(may_cite) {
                    return Err(
                        EvidenceError::NotFound(format!("run, call or decision {id}")).into()
                    );
                }
                sources.push(Dependency::Evidence(id.clone()));
            }
            let hypothesis = citing.hypothesis.clone().unwrap_or(id.clone());
            let draft = Draft { id, kind, body: body.clone(), topic, hypothesis, sources };
            Ok(Candidates(&project.ledger).propose(&draft, caller.credential(), batch)?)
        })
    }

    /// `None` if evidence is not on record, and else the agent that it is shown to be of. Only a
    /// declared run names its agent, so outside one the call's or the decision's own record must.
    fn maker_of(&self, id: &str) -> Result<Option<Option<Token>>> {
        let project = &self.project;
        let Some(origin) = project.runs().origin(id)? else { return Ok(None) };
        let maker = if let Some(declared) = origin.agent {
            declared.as_str().parse().ok()
        } else if let Some(call) = Calls(&project.ledger).find(id, Timestamp::now())? {
            Some(call.agent)
        } else if let Some(retrieval) = Library(&project.ledger).retrieval(id)? {
            retrieval.agent
        } else if let Some(decision) = project.journal().find(id)? {
            match project.journal().asked_by(&decision) {
                Some(Party::Agent(agent)) => Some(agent),
                _ => None,
            }
        } else {
            let session = project.runs().run_of(id)?;
            let is_own_session = self.joined()?.is_some_and(|own| Some(own.key) == session);
            self.agent_name().filter(|_| is_own_session).cloned()
        };
        Ok(Some(maker))
    }
}

/// A candidate's id and topic, once its owner crate has checked it.
pub(super) fn named(
    project: &OpenProject,
    kind: MeasureKind,
    body: &Json,
    batch: &mut Batch,
) -> Result<(Token, String)> {
    if kind == MeasureKind::Rule {
        let rule = match AnyRule::from_json(body)? {
            AnyRule::Tool(rule) if rule.tools().len() == 1 => rule,
            other => {
                let cause =
                    "a learned rule is about one `tool`; any other is the owner's own policy";
                return Err(GuardError::Rule(format!("{}: {cause}", other.id())).into());
            }
        };
        Catalog(&project.ledger).check(&rule, batch)?;
        return Ok((rule.id().clone(), rule.tool().to_owned()));
    }
    let id = Profile::from_json(body)?.id;
    Ok((
        id.ok_or_else(|| heeded_memory::MemoryError::Profile("it needs an `id`".into()))?,
        RECALL.into(),
    ))
}
