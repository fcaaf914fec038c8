//! A checkout's rules, as a request brings them to the service.

use std::collections::BTreeMap;

use heeded_guard::{AnyRule, RuleSet};
use heeded_receipts::Json;
use serde::{Deserialize, Serialize};

use super::{RULE_FILE, RuleChanges};
use crate::Token;

/// The rules of the checkout that an agent works in. They bind only the request that brings them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default)]
pub(crate) struct CheckoutRules {
    /// Those that its file has, or last had when it could be used.
    pub(super) written: Vec<Json>,
    /// Those that were accepted on the agent's machine.
    pub(super) accepted: Vec<Json>,
    /// Why the file cannot be used now.
    pub(super) fault: Option<String>,
}

/// The rules that an owner has decided on, so that a file's copy of one needs no review.
#[derive(Clone, Default)]
pub(crate) struct Decided {
    pub(crate) bodies: BTreeMap<Token, Json>,
    /// Those among them that were accepted from a checkout.
    pub(crate) from_checkout: Vec<Token>,
}

impl Decided {
    pub(super) fn all_accepted(bodies: &[Json]) -> Self {
        let with_id = |body: &Json| Some((id_of(body)?, body.clone()));
        let bodies = BTreeMap::from_iter(bodies.iter().filter_map(with_id));
        Self { from_checkout: bodies.keys().cloned().collect(), bodies }
    }

    /// What stays for an agent on another machine, which the owner's checkout does not govern.
    pub(crate) fn without_checkouts(&self) -> Self {
        let mut bodies = self.bodies.clone();
        bodies.retain(|id, _| !self.from_checkout.contains(id));
        Self { bodies, from_checkout: Vec::new() }
    }
}

impl CheckoutRules {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Those that hold beside the decided ones. A changed rule holds in both wordings, so the new
    /// one gets an id of its own.
    pub(crate) fn beside(&self, decided: &Decided) -> Vec<AnyRule> {
        let is_new =
            |body: &&Json| id_of(body).is_some_and(|id| decided.bodies.get(&id) != Some(body));
        let is_taken = |id: &Token| decided.bodies.contains_key(id);
        let mut rules = Vec::new();
        for body in self.accepted.iter().filter(is_new) {
            rules.extend(with_free_id(body, is_taken, "local"));
        }
        let is_taken = |id: &Token| {
            is_taken(id) || self.accepted.iter().any(|body| id_of(body).as_ref() == Some(id))
        };
        for body in self.written.iter().filter(is_new).filter(|body| !self.accepted.contains(body))
        {
            rules.extend(with_free_id(body, is_taken, "unreviewed").map(|rule| match rule {
                AnyRule::Action(rule) => AnyRule::Action(rule.unreviewed().into()),
                other => other,
            }));
        }
        rules
    }

    /// Whether a firm one is about this tool, or this aspect of an action.
    pub(crate) fn firmly_cover(&self, aspect: &str) -> bool {
        self.all().firmly_covered().any(|covered| covered == aspect)
    }

    pub(crate) fn has_a_firm_one(&self) -> bool {
        self.all().firmly_covered().next().is_some()
    }

    fn all(&self) -> RuleSet {
        RuleSet::of_any(self.beside(&Decided::default()))
    }

    /// What the person should be told, if the file cannot be used or differs from what was accepted.
    pub(crate) fn notice(&self, decided: &Decided) -> Option<String> {
        if let Some(fault) = &self.fault {
            return Some(format!("{fault}. Its last good rules stay in force."));
        }
        let mut all = Decided::all_accepted(&self.accepted);
        all.from_checkout.extend(decided.from_checkout.iter().cloned());
        all.bodies = decided.bodies.clone().into_iter().chain(all.bodies).collect();
        let written = self.written.iter().flat_map(AnyRule::from_stored).collect();
        let summary = RuleChanges::between(&all, written).summary()?;
        Some(format!(
            "{RULE_FILE} differs from the accepted rules: {summary}. `heeded sync` shows them, to accept."
        ))
    }
}

fn id_of(body: &Json) -> Option<Token> {
    body.get("id")?.as_str()?.parse().ok()
}

fn with_free_id(body: &Json, is_taken: impl Fn(&Token) -> bool, mark: &str) -> Option<AnyRule> {
    let id = id_of(body)?;
    let mut members = body.as_object()?.clone();
    if is_taken(&id) {
        members.insert("id".into(), format!("{:.180}:{mark}", id.as_str()).as_str().into());
    }
    AnyRule::from_stored(&Json::Object(members)).ok()
}
