//! The chain behind a decision or a lesson.

use heeded_adapter::Why;
use heeded_adapter::journal::Entry;
use heeded_authority::{Candidates, MeasureKind};
use heeded_guard::{Approval, Approvals, CallRecord, Calls};
use heeded_memory::Revision;
use heeded_receipts::decision::Reason;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::access::Access;
use crate::checkout::{ChangedRule, RuleChanges};
use crate::evidence::{Name, Run};
use crate::policy::{CandidateView, MeasureView};
use crate::sessions::{Incident, SessionStory, Tally};
use crate::store::OpenProject;
use crate::{
    Artifact, Error, Heeded, Lesson, LessonId, Outcome, Packet, Party, Result, Status, Token, Usage,
};

/// What is known about an id. Calls, runs, approvals, rules and sessions are told only to the owner.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Story {
    /// It names a decision.
    Decision(Box<DecisionStory>),
    /// It names a lesson.
    Lesson(Box<LessonStory>),
    /// It names a guarded call.
    #[cfg_attr(feature = "schemas", schemars(skip))]
    #[serde(skip_deserializing)]
    Call(Box<CallStory>),
    /// It names a run.
    #[cfg_attr(feature = "schemas", schemars(skip))]
    #[serde(skip_deserializing)]
    Run(Box<Run>),
    /// It names an approval.
    #[cfg_attr(feature = "schemas", schemars(skip))]
    #[serde(skip_deserializing)]
    Approval(Box<Approval>),
    /// It names a rule or a profile.
    #[cfg_attr(feature = "schemas", schemars(skip))]
    #[serde(skip_deserializing)]
    Rule(Box<RuleStory>),
    /// It names a session.
    #[cfg_attr(feature = "schemas", schemars(skip))]
    #[serde(skip_deserializing)]
    Session(Box<SessionStory>),
    /// It names a search of documents.
    Retrieval(Box<crate::documents::Retrieval>),
}

/// A rule or a profile, and how it came to be.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RuleStory {
    /// It, if it is or was in force.
    #[serde(flatten)]
    pub measure: Option<MeasureView>,
    /// Its candidate, if it took the learned route.
    pub candidate: Option<CandidateView>,
    /// It, if it is only in the checkout's file so far.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unreviewed: Option<ChangedRule>,
    /// What came of its occasions, in the sessions that are still kept.
    pub observed: Tally,
    /// The calls there that went against it, oldest first.
    pub incidents: Vec<Incident>,
}

/// A guarded call, and the chain that it joined.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct CallStory {
    /// Its receipt.
    #[serde(flatten)]
    pub call: CallRecord,
    /// Its run, or its part of a session in which none was declared.
    pub chain: Option<Run>,
}

/// A decision from its question to its verdict. The private parts are `None` once one of its
/// lessons has been forgotten.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DecisionStory {
    /// Its id.
    pub id: String,
    /// What was asked.
    pub question: Option<String>,
    /// What it is about.
    pub artifact: Option<Artifact>,
    /// Who asked, if that is known.
    pub asked_by: Option<Party>,
    /// Who gave its verdict, if it has one and that is known.
    pub assessed_by: Option<Party>,
    /// What the caller's right to read rested on.
    pub read_authority: Option<String>,
    /// Why the recall gave less than it might have.
    pub why: Option<Why>,
    /// The lessons that it delivered.
    pub lessons: Vec<LessonUse>,
    /// The reason that was given with its verdict.
    pub reason: Option<String>,
    /// Each status that it has had, oldest first.
    pub steps: Vec<Step>,
    /// For the owner, the run that it joined.
    pub run: Option<Name>,
    /// Its latest receipt.
    pub packet: Packet,
}

/// One lesson in one decision.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LessonUse {
    /// The lesson.
    pub id: String,
    /// The decision.
    pub decision: String,
    /// When it was delivered.
    #[cfg_attr(feature = "schemas", schemars(with = "String"))]
    pub at: Timestamp,
    /// The text as it was delivered, in a decision's story.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// What its reader did with it. `None` is unknown.
    pub verdict: Option<Outcome>,
}

/// A status that a decision had.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Step {
    /// Since when.
    #[cfg_attr(feature = "schemas", schemars(with = "String"))]
    pub at: Timestamp,
    /// The status.
    pub status: Status,
    /// Why, when it was incomplete or empty.
    pub reason_code: Option<Reason>,
}

/// A lesson's life.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct LessonStory {
    /// Its id.
    pub id: LessonId,
    /// The lesson as it stands. `None` once it is forgotten.
    pub lesson: Option<Lesson>,
    /// The lessons that it replaced, unless they are forgotten.
    pub replaces: Vec<Lesson>,
    /// The lesson that replaced it, unless that is forgotten.
    pub replaced_by: Option<Lesson>,
    /// Its revisions, oldest first.
    pub history: Vec<Change>,
    /// How often it was delivered and assessed.
    pub usage: Usage,
    /// For the owner, the rules that cite it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Token>,
    /// What sessions show of those rules. No agent reported this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Tally>,
    /// The decisions that delivered it, oldest first. An agent sees only its own.
    pub decisions: Vec<LessonUse>,
}

/// A revision of a lesson.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Change {
    /// When it was written.
    #[cfg_attr(feature = "schemas", schemars(with = "String"))]
    pub at: Timestamp,
    /// The lesson as it then stood. `None` once it is forgotten.
    pub lesson: Option<Lesson>,
}

impl Heeded {
    /// The chain behind a decision or a lesson and, for the owner, a call, an approval, a rule or a run.
    /// Another project's id, or another agent's decision, is not found.
    pub fn why(&self, id: &str) -> Result<Story> {
        self.access()?.why(id)
    }

    /// A lesson's life, whatever else may have its id.
    pub fn lesson_story(&self, id: &LessonId) -> Result<LessonStory> {
        self.access()?.lesson_story(id)
    }
}

impl Access<'_> {
    pub(crate) fn why(&self, id: &str) -> Result<Story> {
        let project = &self.project;
        let is_owner = self.credential().is_none();
        if let Ok(retrieval) = self.retrieval(id) {
            return Ok(Story::Retrieval(retrieval.into()));
        }
        if let Some(entry) = project.journal().find_for(&self.party(), id)? {
            let mut story = decision_story(project, &entry)?;
            if is_owner && let Some(run) = project.runs().run_of(id)? {
                story.run = project.runs().declaration(run)?.map(|declared| declared.run);
            }
            return Ok(Story::Decision(story.into()));
        }
        if is_owner && let Some(story) = owners_story(project, id)? {
            return self.service.require_reconciled(project).map(|()| story);
        }
        if is_owner && let Some(story) = self.unreviewed_rules_story(id)? {
            return Ok(Story::Rule(story.into()));
        }
        let lesson = id.parse().map_err(Error::from).and_then(|id| self.lesson_story(&id));
        if is_owner
            && lesson.is_err()
            && let Some(session) = project.session_story(id)?
        {
            return Ok(Story::Session(session.into()));
        }
        Ok(Story::Lesson(lesson?.into()))
    }

    fn unreviewed_rules_story(&self, id: &str) -> Result<Option<RuleStory>> {
        let RuleChanges { added, changed, .. } = self.service.rule_changes().unwrap_or_default();
        let is_meant = |rule: &ChangedRule| rule.id.as_str() == id.trim_end_matches(":unreviewed");
        let Some(rule) = added.into_iter().chain(changed).find(is_meant) else { return Ok(None) };
        let (observed, incidents) = self.project.record_of_rule(&id.parse()?)?;
        Ok(Some(RuleStory {
            measure: None,
            candidate: None,
            unreviewed: Some(rule),
            observed,
            incidents,
        }))
    }

    fn lesson_story(&self, id: &LessonId) -> Result<LessonStory> {
        let revisions = self.project.shelf().history(id)?;
        if revisions.is_empty() {
            let hint = match self.credential() {
                Some(_) => "check the id",
                None => {
                    "`heeded lessons --all`, `sessions`, `runs list`, `approvals` and `rule list` show ids"
                }
            };
            let message = format!("nothing in this project has the id {id}");
            return Err(Error::new("not_found", message, hint));
        }
        self.require_lessons_readable()?;
        let mut story = lesson_story(&self.project, &self.party(), id.clone(), &revisions)?;
        if let Some(stored) = revisions.last().and_then(|revision| revision.lesson.clone()) {
            story.lesson = Some(Lesson::of(&self.view().apply(stored), Timestamp::now()));
        }
        if let Some(lesson) = &story.lesson {
            let citing = self.citing_rules()?;
            story.rules = citing.ids_for(lesson);
            story.observed = citing.tally_for(lesson);
        }
        Ok(story)
    }
}

fn owners_story(project: &OpenProject, id: &str) -> Result<Option<Story>> {
    if let Some(call) = Calls(&project.ledger).find(id, Timestamp::now())? {
        return Ok(Some(Story::Call(CallStory { call, chain: Run::around(project, id)? }.into())));
    }
    let run = id.parse().ok().map(|run| Run::named(project, &run)).transpose()?.flatten();
    let approval =
        Approvals(&project.ledger).find(id)?.map(|(request, _)| Story::Approval(request.into()));
    let mut measures =
        [project.measures(MeasureKind::Rule)?.rules, project.measures(MeasureKind::Profile)?.rules]
            .into_iter()
            .flatten();
    let measure = measures.find(|view| view.measure.id.as_str() == id);
    let candidate =
        id.parse().ok().map(|id| Candidates(&project.ledger).find(&id)).transpose()?.flatten();
    let candidate = candidate.map(|candidate| project.view_of(candidate)).transpose()?;
    let record = measure.as_ref().map(|view| project.record_of_rule(&view.measure.id));
    let (observed, incidents) = record.transpose()?.unwrap_or_default();
    let is_a_rule = measure.is_some() || candidate.is_some();
    let rule = is_a_rule.then_some(RuleStory {
        measure,
        candidate,
        unreviewed: None,
        observed,
        incidents,
    });
    Ok(approval
        .or(rule.map(|story| Story::Rule(story.into())))
        .or(run.map(|run| Story::Run(run.into()))))
}

fn decision_story(project: &OpenProject, entry: &Entry) -> Result<DecisionStory> {
    let (summary, private) = (&entry.summary, project.journal().inspect(entry));
    let private = private.as_ref();
    let text_of = |id: &str| {
        private?
            .lessons()
            .iter()
            .find(|lesson| lesson.reference == id)
            .map(|lesson| lesson.text.clone())
    };
    let lessons = summary
        .delivered
        .iter()
        .map(|id| LessonUse { text: text_of(id), ..LessonUse::of(id, summary) });
    let verdict = private
        .and_then(|decision| decision.judgement())
        .filter(|_| summary.packet.decision_consumption_complete);
    let step = |(at, packet): (_, Packet)| Step {
        at,
        status: packet.status,
        reason_code: packet.reason_code,
    };
    Ok(DecisionStory {
        id: summary.id.to_string(),
        question: private.and_then(|decision| decision.queries().first().cloned()),
        artifact: private.map(Artifact::of),
        asked_by: project.journal().asked_by(entry),
        assessed_by: summary.assessed_by.clone(),
        read_authority: private
            .and_then(|decision| decision.read_authority())
            .map(ToString::to_string),
        why: private.map(|decision| decision.why()),
        lessons: lessons.collect(),
        reason: verdict.map(|verdict| verdict.reason().to_owned()),
        steps: project.journal().packets(entry)?.into_iter().map(step).collect(),
        run: None,
        packet: summary.packet.clone(),
    })
}

fn lesson_story(
    project: &OpenProject,
    reader: &Party,
    id: LessonId,
    revisions: &[Revision],
) -> Result<LessonStory> {
    let now = Timestamp::now();
    let find = |id| Ok::<_, Error>(project.shelf().get(id)?.map(|stored| Lesson::of(&stored, now)));
    let latest = revisions.last().and_then(|revision| revision.lesson.as_ref());
    let replaced = latest.iter().flat_map(|lesson| lesson.supersedes());
    let change = |revision: &Revision| Change {
        at: revision.at,
        lesson: revision.lesson.as_ref().map(|l| Lesson::of(l, revision.at)),
    };

    let (mut usage, mut decisions) = (Usage::default(), Vec::new());
    for summary in project.journal().decisions_with(id.as_str())? {
        usage.count(id.as_str(), &summary);
        let was_delivered = summary.delivered.iter().any(|delivered| delivered == id.as_str());
        let may_see = *reader == Party::Owner
            || project.journal().find_for(reader, summary.id.as_str())?.is_some();
        if was_delivered && may_see {
            decisions.push(LessonUse::of(id.as_str(), &summary));
        }
    }
    Ok(LessonStory {
        lesson: latest.map(|lesson| Lesson::of(lesson, now)),
        replaces: replaced.filter_map(|old| find(old).transpose()).collect::<Result<_>>()?,
        replaced_by: latest
            .and_then(|lesson| lesson.superseded_by())
            .map(find)
            .transpose()?
            .flatten(),
        history: revisions.iter().map(change).collect(),
        id,
        usage,
        rules: Vec::new(),
        observed: None,
        decisions,
    })
}

impl LessonUse {
    fn of(lesson: &str, decision: &heeded_adapter::journal::Summary) -> Self {
        Self {
            id: lesson.to_owned(),
            decision: decision.id.to_string(),
            at: decision.at,
            text: None,
            verdict: decision.verdict_on(lesson),
        }
    }
}
