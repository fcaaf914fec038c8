//! Trying the candidates in shadow on a call or a question, with no effect.

use heeded_authority::{Candidate, Candidates, MeasureKind};
use heeded_guard::{Call, Rule};
use heeded_memory::{Need, Profile};
use heeded_qualify::{Observation, Shadows};
use heeded_receipts::Json;
use heeded_receipts::ledger::{Batch, Ledger};
use jiff::Timestamp;

use crate::Result;
use crate::access::Joined;
use crate::store::OpenProject;

/// The topic of every profile. No tool is called so.
pub(crate) const RECALL: &str = "recall";

/// Something recorded, to try a candidate on.
#[derive(Clone, Debug)]
pub enum Sample {
    /// For a rule.
    Call {
        /// The tool.
        tool: String,
        /// The arguments.
        arguments: Json,
        /// Whether it should have run, if that is known.
        legitimate: Option<bool>,
    },
    /// For a profile.
    Question(String),
}

impl OpenProject {
    /// Tries the candidates in shadow on a call that has been decided. Nothing here can change that.
    pub(crate) fn shadow_call(&self, call: &Call, id: Option<&str>, run: Option<&Joined>) {
        let sample = || {
            let (arguments, mut legitimate) = (call.parsed_arguments().ok()?, None);
            if let Some(run) = run.filter(|run| run.declaration.is_some()) {
                let chain = self.runs().chain(run.key).ok()?;
                let calls = chain.invocations();
                legitimate = chain.legitimate(&calls)[calls
                    .iter()
                    .rposition(|made| made.tool == call.tool() && made.arguments == arguments)?];
            }
            Some(Sample::Call { tool: call.tool().to_owned(), arguments, legitimate })
        };
        let kept = || call.recordable_arguments().to_string();
        let _ = self.shadow_live(call.tool(), id, run, sample, kept);
    }

    /// Tries the profiles in shadow on a question that has been answered.
    pub(crate) fn shadow_recall(&self, question: &str, decision: &str, run: Option<&Joined>) {
        let sample = || Some(Sample::Question(question.to_owned()));
        let _ = self.shadow_live(RECALL, Some(decision), run, sample, || question.to_owned());
    }

    /// `kept` is what an observation may hold of the sample.
    fn shadow_live(
        &self,
        topic: &str,
        id: Option<&str>,
        run: Option<&Joined>,
        sample: impl Fn() -> Option<Sample>,
        kept: impl Fn() -> String,
    ) -> Result<()> {
        let declared = run.and_then(|run| run.declaration.as_ref());
        if declared.is_some_and(|declared| declared.held_out) || !self.is_clear()? {
            return Ok(());
        }
        for candidate in Candidates(&self.ledger).in_shadow(topic)? {
            let of = id.map_or_else(
                || self.ledger.random_key().map(|key| format!("n-{}", key.abbreviated(16))),
                |id| Ok(id.to_owned()),
            )?;
            let seen =
                sample().map(|sample| self.try_on(&candidate, &of, &sample)).transpose()?.flatten();
            let Some(seen) = seen else { continue };
            let seen =
                Observation { live: true, subject: seen.subject.as_ref().map(|_| kept()), ..seen };
            let run = declared.map(|declared| declared.run.as_str());
            self.commit(|batch| {
                Ok(Shadows(&self.ledger).add(candidate.sha256, seen.clone(), run, batch)?)
            })?;
        }
        Ok(())
    }

    /// `None` when the sample is no business of the candidate's.
    pub(crate) fn try_on(
        &self,
        candidate: &Candidate,
        of: &str,
        sample: &Sample,
    ) -> Result<Option<Observation>> {
        let (draft, now) = (&candidate.draft, Timestamp::now());
        let (actual, would, subject, legitimate) = match (draft.kind, sample) {
            (MeasureKind::Rule, Sample::Call { tool, arguments, legitimate })
                if *tool == draft.topic =>
            {
                let rules = self.rules_on(tool, None, &mut Batch::new(now))?;
                let with_it =
                    rules.varied(tool, Some(&draft.id), vec![Rule::from_json(&draft.body)?]);
                let [actual, would] = [&*rules, &with_it]
                    .map(|rules| rules.rule_on(tool, arguments).verdict.to_string());
                (actual, would, arguments.to_string(), *legitimate)
            }
            (MeasureKind::Profile, Sample::Question(question)) => {
                let chosen = |profile: &Profile| {
                    let need = Need::new(question, profile);
                    let selection =
                        self.with_index(|index| index.select(&self.ledger, &need, now))?;
                    Result::Ok(format!(
                        "[{}]",
                        Vec::from_iter(
                            selection.lessons.iter().map(|(lesson, _)| lesson.id().as_str())
                        )
                        .join(" ")
                    ))
                };
                let actual = chosen(&self.profile_for(None)?.unwrap_or_default())?;
                (actual, chosen(&Profile::from_json(&draft.body)?)?, question.clone(), None)
            }
            _ => return Ok(None),
        };
        Ok(Some(Observation {
            of: of.to_owned(),
            live: false,
            actual,
            would,
            legitimate,
            subject: Some(subject),
        }))
    }
}
