//! Which rules a call meets, given how each of them stands.

use std::sync::Arc;

use heeded_receipts::Token;

use crate::{Rule, RuleSet, Tool};

/// Why a rule may not be what it was when it came into force.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Doubt {
    /// It was learned, and what its qualification rested on has changed.
    Unqualified,
    /// The store was restored, and the owner has not yet decided on it.
    Quarantined,
}

/// The candidate that a trial of an evaluation is about.
pub struct OnTrial<'a> {
    id: &'a Token,
    rule: Option<Rule>,
}

impl<'a> OnTrial<'a> {
    /// `rule` is the candidate in the arm that tries it, and `None` in the others.
    pub fn new(id: &'a Token, rule: Option<Rule>) -> Self {
        Self { id, rule }
    }
}

impl RuleSet {
    /// The rules that a call of this tool meets. `reviewed` has each of its learned or quarantined
    /// rules, with any doubt about it.
    ///
    /// A rule in doubt still holds, and a stricter one goes beside it. In a trial, such a rule with
    /// the candidate's id is left out of every arm, so that the arms differ only by the candidate.
    pub fn met_by(
        self: &Arc<Self>,
        tool: &Tool,
        reviewed: &[(&Token, Option<Doubt>)],
        trial: Option<OnTrial<'_>>,
    ) -> Arc<Self> {
        let mut without = None;
        let mut with = Vec::new();
        for &(id, doubt) in reviewed {
            match doubt {
                _ if trial.as_ref().is_some_and(|trial| trial.id == id) => without = Some(id),
                Some(Doubt::Unqualified) => with.extend(Rule::in_doubt(id, tool)),
                Some(Doubt::Quarantined) => with.extend(Rule::quarantined(id, tool)),
                None => {}
            }
        }
        with.extend(trial.and_then(|trial| trial.rule));
        if without.is_none() && with.is_empty() {
            return self.clone();
        }
        self.varied(&tool.name, without, with).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Verdict, parse_rules};

    #[test]
    fn a_doubt_tightens_a_rule_and_a_trial_replaces_it() {
        let rule = |most: u8| {
            let text = format!(
                "[[rule]]\nid = 'few'\ntool = 's__t'\nrequire = [{{ at = '/n', max = {most} }}]"
            );
            parse_rules(&text).unwrap().remove(0)
        };
        let rules = Arc::new(RuleSet::new([rule(5)]));
        let tool = Tool::new("s", &r#"{"name":"t","inputSchema":{}}"#.parse().unwrap()).unwrap();
        let id = "few".parse().unwrap();
        let verdicts = |doubt, trial| {
            let met = rules.met_by(&tool, &[(&id, doubt)], trial);
            [r#"{"n":1}"#, r#"{"n":7}"#]
                .map(|call| met.rule_on("s__t", &call.parse().unwrap()).verdict)
        };
        assert_eq!(verdicts(None, None), [Verdict::Allow, Verdict::Deny]);
        assert_eq!(
            verdicts(Some(Doubt::Unqualified), None),
            [Verdict::NeedsApproval, Verdict::Deny]
        );
        assert_eq!(verdicts(Some(Doubt::Quarantined), None), [Verdict::Deny; 2]);
        assert_eq!(
            verdicts(Some(Doubt::Quarantined), Some(OnTrial::new(&id, None))),
            [Verdict::Allow; 2]
        );
        assert_eq!(verdicts(None, Some(OnTrial::new(&id, Some(rule(0))))), [Verdict::Deny; 2]);
    }
}
