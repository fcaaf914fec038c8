//! Rules on a tool are data: conditions on JSON pointers, with no regular expressions and no code.

mod any;
mod condition;
mod file;
mod set;

use std::collections::HashSet;

use heeded_receipts::{Json, Token};

use crate::{GuardError, Tool};
pub use any::AnyRule;
pub(crate) use condition::Condition;
pub(crate) use condition::Step;
#[cfg(feature = "cli")]
pub(crate) use file::read_text;
pub use file::{load_any_rules, load_rules, parse_any_rules, parse_rules, toml_as_json};
pub use set::{Reason, RuleSet, Ruling, Verdict};

pub(crate) const KEYS: [&str; 8] =
    ["id", "tool", "when", "require", "approval", "deny", "because", "lesson"];

/// One rule about the arguments of a tool, or of each of some tools.
#[derive(Clone, Debug)]
pub struct Rule {
    id: Token,
    /// Never empty.
    tools: Vec<String>,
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
        let id = id_of(written)?;
        Self::named(id.clone(), written).map_err(|cause| GuardError::Rule(format!("{id}: {cause}")))
    }

    fn named(id: Token, written: &Json) -> Result<Self, String> {
        let mut keys = written.as_object().into_iter().flat_map(|members| members.keys());
        if let Some(unknown) = keys.find(|key| !KEYS.contains(&key.as_str())) {
            return Err(match crate::action::KEYS.contains(&unknown.as_str()) {
                true => format!(
                    "`{unknown}` is for action rules, which have no `tool`, `when` or `require`"
                ),
                false => format!("`{unknown}` is not one of {}", KEYS.join(", ")),
            });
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
        let mut tools: Vec<_> = texts(written, "tool")?.into_iter().map(String::from).collect();
        let mut seen = HashSet::new();
        tools.retain(|tool| seen.insert(tool.clone()));
        if tools.is_empty() {
            return Err("it names no `tool`".into());
        }
        text("lesson")?;
        let rule = Self {
            id,
            tools,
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
            tools: vec![tool.name.clone()],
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

    /// The tool that it is about, or the first of them.
    pub fn tool(&self) -> &str {
        self.tools.first().map_or("", String::as_str)
    }

    /// The tools that it is about.
    pub fn tools(&self) -> &[String] {
        &self.tools
    }

    /// What it does, in a sentence.
    pub fn sentence(&self) -> String {
        let all = |conditions: &[Condition]| {
            conditions
                .iter()
                .map(|condition| condition.text.as_str())
                .collect::<Vec<_>>()
                .join(" and ")
        };
        let mut call = format!("a call of {}", self.tools.join(" or "));
        if !self.when.is_empty() {
            call += &format!(" when {}", all(&self.when));
        }
        match (self.require.is_empty(), self.approval) {
            _ if self.deny => format!("Denies {call}."),
            (true, _) => format!("Needs your approval for {call}."),
            (false, false) => format!("Denies {call}, unless {}.", all(&self.require)),
            (false, true) => format!(
                "Denies {call}, unless {}, and then needs your approval.",
                all(&self.require)
            ),
        }
    }

    pub(crate) fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.when.iter().chain(&self.require)
    }

    /// The form in which it is stored.
    pub fn to_json(&self) -> Json {
        self.written.clone()
    }

    /// Each pointer that it looks at, as written and as steps.
    pub(crate) fn places(&self) -> impl Iterator<Item = (&str, &[Step])> {
        self.conditions().map(|condition| (condition.at.as_str(), condition.steps.as_slice()))
    }
}

pub(crate) fn id_of(written: &Json) -> Result<Token, GuardError> {
    let id = written.get("id").and_then(Json::as_str).and_then(|id| Token::new(id).ok());
    id.ok_or_else(|| GuardError::Rule("each needs an `id`, such as \"ask-first\"".into()))
}

/// The value of a key that takes one text or a list of them. It is empty only if the key is absent.
pub(crate) fn texts<'a>(table: &'a Json, key: &str) -> Result<Vec<&'a str>, String> {
    let Some(written) = table.get(key) else { return Ok(Vec::new()) };
    let each = written.as_array().unwrap_or(std::slice::from_ref(written)).iter();
    let texts: Option<Vec<_>> =
        each.map(|text| text.as_str().filter(|text| !text.is_empty())).collect();
    texts
        .filter(|texts| !texts.is_empty())
        .ok_or_else(|| format!("`{key}` must be text, or a list of texts, and not empty"))
}

pub(crate) fn flag(table: &Json, key: &str) -> Result<bool, String> {
    table
        .get(key)
        .map_or(Ok(false), |it| it.as_bool().ok_or(format!("`{key}` must be true or false")))
}
