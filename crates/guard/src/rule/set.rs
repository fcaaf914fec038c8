//! What the rules, taken together, say of a call.

use std::collections::HashMap;
use std::fmt;

use heeded_receipts::{Json, Token, named_enum};
use serde::{Deserialize, Serialize};

use super::Rule;
use super::condition::{Condition, Found, Step, resolve};

/// Enough to mend a call by, and few enough for a model to read.
const MAX_REASONS: usize = 8;

named_enum! {
    /// What the rules say.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    pub enum Verdict {
        /// The call may run.
        Allow = "allow",
        /// It may run once the owner approves it.
        NeedsApproval = "needs_approval",
        /// It may not run, approved or not.
        Deny = "deny",
    }
}

/// A verdict, with the first rules that gave it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Ruling {
    /// The verdict.
    pub verdict: Verdict,
    /// The rules that deny the call or, if none does, those that ask for approval.
    pub rules: Vec<Reason>,
}

/// One rule's part in a ruling. It quotes the rule, and nothing of the call.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Reason {
    /// The rule.
    pub rule: Token,
    /// Why its author wrote it.
    pub because: String,
    /// The requirement that the call does not meet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unmet: Option<String>,
    /// Rules that also apply, and require what that forbids.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub contradicts: Vec<Token>,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "rule {}", self.rule)?;
        self.unmet.iter().try_for_each(|unmet| write!(f, " requires {unmet}"))?;
        self.contradicts
            .iter()
            .try_for_each(|other| write!(f, ", which contradicts rule {other}"))?;
        if self.because.is_empty() { Ok(()) } else { write!(f, " ({})", self.because) }
    }
}

/// Rules, arranged by tool.
#[derive(Debug, Default)]
pub struct RuleSet(HashMap<String, ForTool>);

#[derive(Debug, Default)]
struct ForTool {
    /// Each rule, with the number of the place that each of its conditions looks at.
    rules: Vec<(Rule, Vec<usize>)>,
    /// Many rules look at the same few places, so each is looked up once a call.
    places: Vec<Vec<Step>>,
}

impl RuleSet {
    /// Arranges the rules.
    pub fn new(rules: impl IntoIterator<Item = Rule>) -> Self {
        let (mut by_tool, mut numbers) = (HashMap::<String, ForTool>::new(), HashMap::new());
        for rule in rules {
            let tool = by_tool.entry(rule.tool.clone()).or_default();
            let number = |(at, steps): (&str, &[Step])| {
                *numbers.entry((rule.tool.clone(), at.to_owned())).or_insert_with(|| {
                    tool.places.push(steps.to_vec());
                    tool.places.len() - 1
                })
            };
            let places = rule.places().map(number).collect();
            tool.rules.push((rule, places));
        }
        Self(by_tool)
    }

    /// The rules on one tool, without one of them and with some more.
    pub fn varied(&self, tool: &str, without: Option<&Token>, with: Vec<Rule>) -> Self {
        let known = self.0.get(tool).into_iter().flat_map(|it| &it.rules).map(|(rule, _)| rule);
        Self::new(known.filter(|rule| Some(&rule.id) != without).cloned().chain(with))
    }

    /// The tools that some rule is about.
    pub fn tools(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    /// Whether any rule is about this tool.
    pub fn covers(&self, tool: &str) -> bool {
        self.0.contains_key(tool)
    }

    /// Deny wins over approval, and approval over allow. What cannot be decided goes against the
    /// call: such a `when` is met, and such a `require` fails.
    pub fn rule_on(&self, tool: &str, arguments: &Json) -> Ruling {
        let Some(ForTool { rules, places }) = self.0.get(tool) else {
            return Ruling { verdict: Verdict::Allow, rules: Vec::new() };
        };
        let look_up = |steps: &Vec<Step>| {
            let mut found = Vec::<Found<'_>>::new();
            resolve(arguments, steps, &mut found);
            found
        };
        let found = Vec::from_iter(places.iter().map(look_up));

        let (mut applicable, mut denying) = (Vec::with_capacity(rules.len()), Vec::new());
        for (rule, numbers) in rules {
            let (when, require) = numbers.split_at(rule.when.len());
            let may_be_met = |(it, &at): (&Condition, &usize)| {
                found[at].iter().any(|&value| it.holds(value) != Some(false))
            };
            if !rule.when.iter().zip(when).all(may_be_met) {
                continue;
            }
            applicable.push(rule);
            let fails = |&(it, &at): &(&Condition, &usize)| {
                found[at].iter().any(|&value| it.holds(value) != Some(true))
            };
            let unmet =
                rule.require.iter().zip(require).find(fails).map(|(condition, _)| condition);
            if (rule.deny || unmet.is_some()) && denying.len() < MAX_REASONS {
                denying.push((rule, unmet));
            }
        }

        let explain = |(rule, unmet): (&Rule, Option<&Condition>)| {
            let opposes = |other: &&&Rule| {
                other.id != rule.id
                    && unmet
                        .is_some_and(|it| other.require.iter().any(|theirs| it.contradicts(theirs)))
            };
            Reason {
                rule: rule.id.clone(),
                because: rule.because.clone(),
                unmet: unmet.map(|condition| condition.text.clone()),
                contradicts: applicable
                    .iter()
                    .filter(opposes)
                    .take(MAX_REASONS)
                    .map(|it| it.id.clone())
                    .collect(),
            }
        };
        if !denying.is_empty() {
            return Ruling {
                verdict: Verdict::Deny,
                rules: denying.into_iter().map(explain).collect(),
            };
        }
        let asking = applicable.iter().filter(|rule| rule.approval).take(MAX_REASONS);
        let rules = Vec::from_iter(asking.map(|&rule| explain((rule, None))));
        Ruling {
            verdict: if rules.is_empty() { Verdict::Allow } else { Verdict::NeedsApproval },
            rules,
        }
    }
}
