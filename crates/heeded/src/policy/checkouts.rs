//! A checkout's rules beside the project's, and the owner's acceptance of them.

use std::borrow::Cow;
use std::sync::{Arc, PoisonError};

use heeded_authority::{MeasureKind, Policy};
use heeded_guard::RuleSet;
use heeded_receipts::ledger::Batch;

use super::in_force::decided_in;
use crate::Result;
use crate::access::{Access, Heeded, Joined};
use crate::checkout::{Decided, RuleChanges, RuleFile};

impl Heeded {
    /// The rule file of the checkout that the project is worked on in, if that is known.
    pub fn rule_file(&self) -> Option<RuleFile> {
        RuleFile::of(&self.project, self.home_folder())
    }

    /// How that file differs from the accepted rules. It fails if the file cannot be used.
    pub fn rule_changes(&self) -> Result<RuleChanges> {
        let generation = self.owners_memory()?.generation()?;
        let Some(file) = self.rule_file() else { return Ok(RuleChanges::default()) };
        Ok(RuleChanges::between(&generation.decided, file.rules()?))
    }

    /// Accepts exactly those changes, whatever the file says by now.
    pub fn accept(&self, changes: &RuleChanges) -> Result<()> {
        if changes.summary().is_none() {
            return self.require_owner();
        }
        self.owners_action(true)?.enter_in_directory()?;
        let lifted = Vec::from_iter(changes.lifted.iter().map(|rule| &rule.id));
        self.change_policy(MeasureKind::Rule, |policy, _, batch| {
            Ok(policy
                .accept_from_checkout(changes.to_put_in_force().collect(), &lifted, batch)
                .map(drop)?)
        })?;
        Ok(())
    }
}

impl Access<'_> {
    /// The rules on a tool for this caller, in this run. The batch fails if the policy changes.
    pub(crate) fn rules_on(
        &self,
        tool: &str,
        run: Option<&Joined>,
        batch: &mut Batch,
    ) -> Result<Arc<RuleSet>> {
        self.with_checkouts(self.project.rules_on(tool, run, batch)?)
    }

    /// The rules that hold for this caller, as no trial and no doubt changes them.
    pub(crate) fn standing_rules(&self) -> Result<Arc<RuleSet>> {
        self.with_checkouts(self.project.generation()?.rules.clone())
    }

    /// What the person should be told of the checkout's rule file, if anything.
    pub(crate) fn rule_file_notice(&self) -> Result<Option<String>> {
        // A prompt meets no rule, so none is parsed for it.
        let decided = decided_in(&Policy::read(&self.project.ledger, MeasureKind::Rule)?);
        Ok(self.joins.checkout_rules.notice(&self.decided(&decided)))
    }

    fn with_checkouts(&self, of_project: Arc<RuleSet>) -> Result<Arc<RuleSet>> {
        let mut kept = self.merged_rules.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some([_, merged]) = kept.as_ref().filter(|[base, _]| Arc::ptr_eq(base, &of_project))
        {
            return Ok(merged.clone());
        }
        let generation = self.project.generation()?;
        let more = self.joins.checkout_rules.beside(&self.decided(&generation.decided));
        let is_elsewhere = self.service.project.is_elsewhere;
        let of_owners_checkout =
            if is_elsewhere { &generation.decided.from_checkout[..] } else { &[] };
        let merged = match more.is_empty() && of_owners_checkout.is_empty() {
            true => of_project.clone(),
            false => of_project.changed(of_owners_checkout, more).into(),
        };
        *kept = Some([of_project, merged.clone()]);
        Ok(merged)
    }

    fn decided<'a>(&self, by_the_owner: &'a Decided) -> Cow<'a, Decided> {
        match self.service.project.is_elsewhere {
            true => Cow::Owned(by_the_owner.without_checkouts()),
            false => Cow::Borrowed(by_the_owner),
        }
    }
}
