//! Rules are data: conditions on JSON pointers, with no regular expressions and no code.

mod condition;
mod file;
mod set;

use heeded_receipts::{Json, Token};

use crate::{GuardError, Tool};
use condition::Condition;
pub(crate) use condition::Step;
#[cfg(feature = "cli")]
pub(crate) use file::read_text;
pub use file::{load_rules, parse_rules, toml_as_json};
pub use set::{Reason, RuleSet, Ruling, Verdict};

const KEYS: [&str; 7] = ["id", "tool", "when", "require", "approval", "deny", "because"];

/// One rule about one tool.
#[derive(Clone, Debug)]
pub struct Rule {
    id: Token,
    tool: String,
    when: Vec<Condition>,
    require: Vec<Condition>,
    approval: bool,
    deny: bool,
    because: String,
    written: Json,
}

impl Rule {
    /// Reads a rule from the JSON form of its table.
    pub fn from_json(written: &Json) -> Result<Self, GuardError> {
        let id = written.get("id").and_then(Json::as_str).and_then(|id| Token::new(id).ok());
        let id =
            id.ok_or_else(|| GuardError::Rule("each needs an `id`, such as \"ask-first\"".into()))?;
        Self::named(id.clone(), written).map_err(|cause| GuardError::Rule(format!("{id}: {cause}")))
    }

    fn named(id: Token, written: &Json) -> Result<Self, String> {
        let mut keys = written.as_object().into_iter().flat_map(|members| members.keys());
        if let Some(unknown) = keys.find(|key| !KEYS.contains(&key.as_str())) {
            return Err(format!("`{unknown}` is not one of {}", KEYS.join(", ")));
        }
        let text = |key| {
            written
                .get(key)
                .map(|it| it.as_str().ok_or(format!("`{key}` must be text")))
                .transpose()
        };
        let conditions = |key| match written.get(key) {
            None => Ok(Vec::new()),
            Some(Json::Array(list)) => list.iter().map(Condition::from_json).collect(),
            Some(_) => Err(format!("`{key}` must be a list of conditions")),
        };
        let rule = Self {
            id,
            tool: text("tool")?.ok_or("it names no `tool`")?.to_owned(),
            when: conditions("when")?,
            require: conditions("require")?,
            approval: flag(written, "approval")?,
            deny: flag(written, "deny")?,
            because: text("because")?.unwrap_or_default().to_owned(),
            written: written.clone(),
        };
        let does_something = rule.approval || rule.deny || !rule.require.is_empty();
        does_something
            .then_some(rule)
            .ok_or_else(|| "it needs `require`, `approval` or `deny`".into())
    }

    /// What goes beside a learned rule that is no longer qualified: each write that the rule does
    /// not deny needs approval. `None` for a tool that only reads.
    pub fn in_doubt(id: &Token, tool: &Tool) -> Option<Self> {
        let beside = Self::quarantined(id, tool)?;
        Some(Self {
            approval: true,
            deny: false,
            because: "What this rule rested on has changed.".into(),
            ..beside
        })
    }

    /// What goes beside a rule that a restore has quarantined: every write is denied.
    pub fn quarantined(id: &Token, tool: &Tool) -> Option<Self> {
        (!tool.read_only).then(|| Self {
            id: id.clone(),
            tool: tool.name.clone(),
            when: Vec::new(),
            require: Vec::new(),
            approval: false,
            deny: true,
            because: "The store was restored, and its owner has not yet decided on this rule."
                .into(),
            written: Json::Null,
        })
    }

    /// Its id.
    pub fn id(&self) -> &Token {
        &self.id
    }

    /// The tool that it is about.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// The form in which it is stored.
    pub fn to_json(&self) -> Json {
        self.written.clone()
    }

    /// Each pointer that it looks at, as written and as steps.
    pub(crate) fn places(&self) -> impl Iterator<Item = (&str, &[Step])> {
        self.when.iter().chain(&self.require).map(|it| (it.at.as_str(), it.steps.as_slice()))
    }
}

fn flag(table: &Json, key: &str) -> Result<bool, String> {
    table
        .get(key)
        .map_or(Ok(false), |it| it.as_bool().ok_or(format!("`{key}` must be true or false")))
}
