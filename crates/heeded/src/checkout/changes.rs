//! How a rule file differs from the accepted rules.

use heeded_guard::AnyRule;
use heeded_receipts::Json;
use serde::Serialize;

use super::Decided;
use crate::{Sha256, Token};

/// What accepting a rule file would change. It holds the rules as they were read, so that exactly
/// what was shown is accepted.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct RuleChanges {
    /// The rules that are new.
    pub added: Vec<ChangedRule>,
    /// Those that say something else now.
    pub changed: Vec<ChangedRule>,
    /// The accepted ones that the file no longer has.
    pub lifted: Vec<ChangedRule>,
}

/// One rule that differs.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ChangedRule {
    /// Its id.
    pub id: Token,
    /// What it does.
    pub sentence: String,
    /// What it did as it was accepted, if it has changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub was: Option<String>,
    /// All that it says.
    pub body: Json,
}

impl RuleChanges {
    pub(crate) fn between(decided: &Decided, written: Vec<AnyRule>) -> Self {
        let mut changes = Self::default();
        let earlier = |id| AnyRule::from_stored(decided.bodies.get(id)?).ok();
        for rule in &written {
            match earlier(rule.id()) {
                None => changes.added.push(ChangedRule::of(rule)),
                Some(before) if before.to_json() == rule.to_json() => {}
                Some(before) => changes
                    .changed
                    .push(ChangedRule { was: Some(before.sentence()), ..ChangedRule::of(rule) }),
            }
        }
        let gone =
            decided.from_checkout.iter().filter(|id| written.iter().all(|rule| rule.id() != *id));
        changes.lifted.extend(gone.filter_map(earlier).map(|rule| ChangedRule::of(&rule)));
        changes
    }

    /// Just the new rules, which can loosen nothing.
    #[must_use]
    pub fn only_additions(&self) -> Self {
        Self { added: self.added.clone(), ..Self::default() }
    }

    /// Names exactly these changes.
    pub fn digest(&self) -> Sha256 {
        Sha256::of(serde_json::to_vec(self).unwrap_or_default())
    }

    /// Such as "2 new, 1 removed". `None` if nothing differs.
    pub fn summary(&self) -> Option<String> {
        let counts = [(&self.added, "new"), (&self.changed, "changed"), (&self.lifted, "removed")];
        let some = counts.iter().filter(|(rules, _)| !rules.is_empty());
        let words: Vec<_> = some.map(|(rules, how)| format!("{} {how}", rules.len())).collect();
        (!words.is_empty()).then(|| words.join(", "))
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &ChangedRule> {
        self.added.iter().chain(&self.changed).chain(&self.lifted)
    }

    pub(crate) fn to_put_in_force(&self) -> impl Iterator<Item = (Token, Json)> {
        self.added.iter().chain(&self.changed).map(|rule| (rule.id.clone(), rule.body.clone()))
    }
}

impl ChangedRule {
    fn of(rule: &AnyRule) -> Self {
        Self { id: rule.id().clone(), sentence: rule.sentence(), was: None, body: rule.to_json() }
    }
}
