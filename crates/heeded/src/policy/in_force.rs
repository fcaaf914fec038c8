//! The rules that one call meets, and the profile that one recall uses.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError};

use heeded_authority::{Candidate, Candidates, MeasureKind, Policy, Sources, State};
use heeded_guard::{Catalog, Rule, RuleSet};
use heeded_memory::Profile;
use heeded_qualify::{Arm, Evaluations};
use heeded_receipts::ledger::Batch;
use jiff::Timestamp;

use crate::Result;
use crate::access::Joined;
use crate::store::{Generation, OpenProject};

impl OpenProject {
    /// The tools on which a learned rule with a valid qualification is in force.
    pub(crate) fn qualified_tools(&self) -> Result<BTreeSet<String>> {
        let mut qualified = BTreeSet::new();
        for (tool, _, basis) in &self.generation()?.learned {
            if self.changes(basis, &mut Batch::new(Timestamp::now()))?.is_empty() {
                qualified.insert(tool.clone());
            }
        }
        Ok(qualified)
    }

    /// The rules on a tool now, for a call in this run. The batch fails if the policy or a learned
    /// rule's basis changes.
    pub(crate) fn rules_on(
        &self,
        tool: &str,
        run: Option<&Joined>,
        batch: &mut Batch,
    ) -> Result<Arc<RuleSet>> {
        let generation = self.generation()?;
        batch.require(generation.version);
        let trial = self
            .trial_of(run)?
            .filter(|(_, it)| it.draft.kind == MeasureKind::Rule && it.draft.topic == tool);
        let (mut without, mut with) = (None, Vec::new());
        for (_, id, basis) in generation.learned.iter().filter(|(its, ..)| its == tool) {
            if trial.as_ref().is_some_and(|(_, it)| it.draft.id == *id) {
                without = Some(id);
            } else if !self.changes(basis, batch)?.is_empty() {
                let (known, _) = Catalog(&self.ledger).read_tool(tool)?;
                with.extend(known.and_then(|tool| Rule::in_doubt(id, &tool)));
            }
        }
        for (_, id) in generation.quarantined.iter().filter(|(its, _)| its == tool) {
            if trial.as_ref().is_some_and(|(_, it)| it.draft.id == *id) {
                without = Some(id);
            } else {
                let (known, _) = Catalog(&self.ledger).read_tool(tool)?;
                with.extend(known.and_then(|tool| Rule::quarantined(id, &tool)));
            }
        }
        if let Some((Arm::Candidate, candidate)) = &trial {
            with.push(Rule::from_json(&candidate.draft.body)?);
        }
        let is_as_parsed = without.is_none() && with.is_empty();
        Ok(if is_as_parsed {
            generation.rules.clone()
        } else {
            generation.rules.varied(tool, without, with).into()
        })
    }

    /// How a recall in this run ranks. `None` in the arm that has no memory. A learned profile that
    /// is no longer valid gives way to the built-in one.
    pub(crate) fn profile_for(&self, run: Option<&Joined>) -> Result<Option<Profile>> {
        let trial = self.trial_of(run)?;
        match &trial {
            Some((Arm::Native, _)) => return Ok(None),
            Some((Arm::Candidate, it)) if it.draft.kind == MeasureKind::Profile => {
                return Ok(Some(Profile::from_json(&it.draft.body)?));
            }
            _ => {}
        }
        let policy = Policy::read(&self.ledger, MeasureKind::Profile)?;
        let Some(active) = policy.active_besides(trial.as_ref().map(|(_, it)| it)).next() else {
            return Ok(Some(Profile::default()));
        };
        let basis =
            active.learned.as_ref().map(|it| &it.qualification.basis[..]).unwrap_or_default();
        let is_valid =
            self.is_clear()? && self.changes(basis, &mut Batch::new(Timestamp::now()))?.is_empty();
        Ok(Some(if is_valid { Profile::from_json(&active.body)? } else { Profile::default() }))
    }

    /// The tools that have an active rule.
    pub(crate) fn covered_tools(&self) -> Result<Vec<String>> {
        Ok(self.generation()?.rules.tools().cloned().collect())
    }

    /// The arm that a run is in and what it tries, while it is a running trial.
    fn trial_of(&self, run: Option<&Joined>) -> Result<Option<(Arm, Candidate)>> {
        let held_out = run.and_then(|it| it.declaration.as_ref()).filter(|it| it.held_out);
        let trial = held_out
            .map(|it| Evaluations(&self.ledger).trial(it.run.as_str()))
            .transpose()?
            .flatten();
        let Some(trial) = trial.filter(|it| it.is_running(Timestamp::now())) else {
            return Ok(None);
        };
        let candidate = Candidates(&self.ledger).find(&trial.candidate.id)?;
        Ok(candidate.filter(|it| it.sha256 == trial.candidate.sha256).map(|it| (trial.arm, it)))
    }

    fn generation(&self) -> Result<Arc<Generation>> {
        let current = Policy::current_version(&self.ledger, MeasureKind::Rule)?;
        let mut kept = self.rules.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept.clone().filter(|it| it.version == current) {
            return Ok(known);
        }
        let policy = Policy::read(&self.ledger, MeasureKind::Rule)?;
        let (mut rules, mut learned, mut quarantined) = (Vec::new(), Vec::new(), Vec::new());
        for measure in policy
            .measures()
            .iter()
            .filter(|it| matches!(it.state, State::Active | State::Quarantined))
        {
            let rule = Rule::from_json(&measure.body)?;
            let (tool, id) = (rule.tool().to_owned(), measure.id.clone());
            match &measure.learned {
                _ if measure.state == State::Quarantined => quarantined.push((tool, id)),
                Some(it) => learned.push((tool, id, it.qualification.basis.clone())),
                None => {}
            }
            rules.push(rule);
        }
        Ok(kept
            .insert(Arc::new(Generation {
                version: policy.version(),
                rules: RuleSet::new(rules).into(),
                learned,
                quarantined,
            }))
            .clone())
    }
}
