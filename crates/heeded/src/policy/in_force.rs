//! The rules that one call meets, and the profile that one recall uses.

use std::collections::BTreeSet;
use std::sync::{Arc, PoisonError};

use heeded_authority::{Candidate, Candidates, MeasureKind, Policy, Sources, State};
use heeded_guard::{AnyRule, Catalog, Doubt, OnTrial, Rule, RuleSet};
use heeded_memory::Profile;
use heeded_qualify::{Arm, Evaluations};
use heeded_receipts::ledger::Batch;
use jiff::Timestamp;

use crate::Result;
use crate::access::Joined;
use crate::checkout::Decided;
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
        let mut reviewed = Vec::new();
        for (_, id, basis) in generation.learned.iter().filter(|(ruled, ..)| ruled == tool) {
            let has_changed = !self.changes(basis, batch)?.is_empty();
            reviewed.push((id, has_changed.then_some(Doubt::Unqualified)));
        }
        let quarantined = generation.quarantined.iter().filter(|(ruled, _)| ruled == tool);
        reviewed.extend(quarantined.map(|(_, id)| (id, Some(Doubt::Quarantined))));
        let trial = self.trial_of(run)?.filter(|(_, candidate)| {
            candidate.draft.kind == MeasureKind::Rule && candidate.draft.topic == tool
        });
        if reviewed.is_empty() && trial.is_none() {
            return Ok(generation.rules.clone());
        }
        // The dispatcher refuses a tool that is not registered, whatever its rules are.
        let (Some(tool), _) = Catalog(&self.ledger).read_tool(tool)? else {
            return Ok(generation.rules.clone());
        };
        let on_trial = match &trial {
            Some((arm, Candidate { draft, .. })) => {
                let tried = (*arm == Arm::Candidate).then(|| Rule::from_json(&draft.body));
                Some(OnTrial::new(&draft.id, tried.transpose()?))
            }
            None => None,
        };
        Ok(generation.rules.met_by(&tool, &reviewed, on_trial))
    }

    /// How a recall in this run ranks. `None` in the arm that has no memory. A learned profile that
    /// is no longer valid gives way to the built-in one.
    pub(crate) fn profile_for(&self, run: Option<&Joined>) -> Result<Option<Profile>> {
        let trial = self.trial_of(run)?;
        match &trial {
            Some((Arm::Native, _)) => return Ok(None),
            Some((Arm::Candidate, candidate)) if candidate.draft.kind == MeasureKind::Profile => {
                return Ok(Some(Profile::from_json(&candidate.draft.body)?));
            }
            _ => {}
        }
        let policy = Policy::read(&self.ledger, MeasureKind::Profile)?;
        let Some(active) =
            policy.active_besides(trial.as_ref().map(|(_, candidate)| candidate)).next()
        else {
            return Ok(Some(Profile::default()));
        };
        let basis = active
            .learned
            .as_ref()
            .map(|learned| &learned.qualification.basis[..])
            .unwrap_or_default();
        let is_valid =
            self.is_clear()? && self.changes(basis, &mut Batch::new(Timestamp::now()))?.is_empty();
        Ok(Some(if is_valid { Profile::from_json(&active.body)? } else { Profile::default() }))
    }

    /// The tools, and the aspects of actions, that a firm rule in force is about.
    pub(crate) fn covered_tools(&self) -> Result<Vec<String>> {
        Ok(self.generation()?.rules.firmly_covered().map(String::from).collect())
    }

    /// The arm that a run is in and what it tries, while it is a running trial.
    fn trial_of(&self, run: Option<&Joined>) -> Result<Option<(Arm, Candidate)>> {
        let held_out =
            run.and_then(|run| run.declaration.as_ref()).filter(|declared| declared.held_out);
        let trial = held_out
            .map(|declared| Evaluations(&self.ledger).trial(declared.run.as_str()))
            .transpose()?
            .flatten();
        let Some(trial) = trial.filter(|trial| trial.is_running(Timestamp::now())) else {
            return Ok(None);
        };
        let candidate = Candidates(&self.ledger).find(&trial.candidate.id)?;
        Ok(candidate
            .filter(|candidate| candidate.sha256 == trial.candidate.sha256)
            .map(|candidate| (trial.arm, candidate)))
    }

    pub(super) fn generation(&self) -> Result<Arc<Generation>> {
        let current = Policy::current_version(&self.ledger, MeasureKind::Rule)?;
        let mut kept = self.rules.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept.clone().filter(|parsed| parsed.version == current) {
            return Ok(known);
        }
        let policy = Policy::read(&self.ledger, MeasureKind::Rule)?;
        let (mut rules, mut learned, mut quarantined) = (Vec::new(), Vec::new(), Vec::new());
        for measure in policy
            .measures()
            .iter()
            .filter(|measure| matches!(measure.state, State::Active | State::Quarantined))
        {
            let rule = AnyRule::from_stored(&measure.body)?;
            // An action rule is never learned, and after a restore it goes on as it was.
            let tools = if let AnyRule::Tool(rule) = &rule { rule.tools() } else { &[] };
            for tool in tools.iter().cloned() {
                let id = measure.id.clone();
                match &measure.learned {
                    _ if measure.state == State::Quarantined => quarantined.push((tool, id)),
                    Some(qualified) => {
                        learned.push((tool, id, qualified.qualification.basis.clone()))
                    }
                    None => {}
                }
            }
            rules.push(rule);
        }
        Ok(kept
            .insert(Arc::new(Generation {
                version: policy.version(),
                rules: RuleSet::of_any(rules).into(),
                learned,
                quarantined,
                decided: decided_in(&policy),
            }))
            .clone())
    }
}

pub(super) fn decided_in(policy: &Policy) -> Decided {
    let measures = || policy.measures().iter().filter(|measure| measure.is_decided());
    let from_checkout = measures().filter(|measure| measure.from_checkout);
    Decided {
        bodies: measures().map(|measure| (measure.id.clone(), measure.body.clone())).collect(),
        from_checkout: from_checkout.map(|measure| measure.id.clone()).collect(),
    }
}
