//! Action rules: rules on what a call would do, whichever of a host's tools makes it.

mod built_in;
mod code;
mod command;
mod example;
mod gate;
mod judge;
mod line;
mod occasion;
mod paths;
mod text;
mod wording;

use heeded_receipts::{Json, Token, named_enum};

use crate::GuardError;
use crate::rule::{flag, id_of, texts};
pub use built_in::{BUILT_IN, BuiltIn, built_in_refusal};
use command::CommandPattern;
pub use example::{Deed, Example};
use gate::Gate;
pub use gate::History;
pub use judge::{Judgement, Objection};
pub(crate) use judge::{aspects_of, judge};
use paths::PathPatterns;
pub(crate) use paths::compile_glob;
use text::TextPattern;
pub(crate) use wording::for_the_model;

pub(crate) const KEYS: [&str; 24] = [
    "id",
    "runs",
    "within",
    "unless",
    "instead",
    "writes",
    "existing",
    "new",
    "reads",
    "adds",
    "in_code",
    "unless_adds",
    "message",
    "finishes",
    "needs",
    "since",
    "remind",
    "ask",
    "approval",
    "deny",
    "because",
    "lesson",
    "stops",
    "passes",
];

named_enum! {
    /// What the action rules say of a call, from the mildest to the firmest.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum ActionVerdict {
        /// No rule applies.
        Allow = "allow",
        /// The first attempt is stopped and shown the lesson, and the next goes through.
        Remind = "remind",
        /// The host asks its user.
        Ask = "ask",
        /// It may run once the owner approves it.
        NeedsApproval = "needs_approval",
        /// It may not run.
        Deny = "deny",
    }
}

/// Each effect's key, the firmest first.
const EFFECTS: [(&str, ActionVerdict); 4] = [
    ("deny", ActionVerdict::Deny),
    ("approval", ActionVerdict::NeedsApproval),
    ("ask", ActionVerdict::Ask),
    ("remind", ActionVerdict::Remind),
];

/// A rule on commands, files, added text, a commit's message or the end of a turn. All the keys that it
/// has must match.
#[derive(Clone, Debug)]
pub struct ActionRule {
    id: Token,
    runs: Vec<CommandPattern>,
    /// The folders that a command must run in.
    within: Option<PathPatterns>,
    unless: Vec<CommandPattern>,
    instead: Vec<String>,
    /// Those of `instead` that are one plain command, whose use keeps the rule.
    alternatives: Vec<CommandPattern>,
    writes: Option<PathPatterns>,
    /// Whether `writes` means only files that exist already.
    existing: bool,
    /// Whether `writes` means only files that are known not to exist yet.
    new: bool,
    reads: Option<PathPatterns>,
    adds: Vec<TextPattern>,
    /// Whether `adds` passes over comments and quoted text.
    in_code: bool,
    unless_adds: Vec<TextPattern>,
    /// A commit's message must have one of these.
    message_requires: Vec<TextPattern>,
    message_forbids: Vec<TextPattern>,
    finishes: bool,
    gate: Option<Gate>,
    effect: ActionVerdict,
    because: String,
    lesson: Option<String>,
    is_unreviewed: bool,
    written: Json,
}

impl ActionRule {
    /// Reads a rule from the JSON form of its table, and checks all of it.
    pub fn from_json(written: &Json) -> Result<Self, GuardError> {
        let rule = Self::from_stored(written)?;
        rule.compile().map_err(|cause| GuardError::Rule(format!("{}: {cause}", rule.id)))?;
        Ok(rule)
    }

    /// Reads a rule that was checked when it was stored. Every hook does this, so its globs and
    /// regular expressions are compiled only when a call needs them.
    pub(crate) fn from_stored(written: &Json) -> Result<Self, GuardError> {
        let id = id_of(written)?;
        Self::named(id.clone(), written).map_err(|cause| GuardError::Rule(format!("{id}: {cause}")))
    }

    fn named(id: Token, written: &Json) -> Result<Self, String> {
        only_keys(written, &KEYS)?;
        let commands = |key| {
            let patterns = texts(written, key)?.into_iter().map(CommandPattern::parse);
            patterns.collect::<Result<Vec<_>, _>>().map_err(|cause| format!("`{key}`: {cause}"))
        };
        let paths = |key| texts(written, key).map(|globs| PathPatterns::new(&globs));
        let text = |key| match written.get(key) {
            None => Ok(None),
            Some(Json::String(text)) => Ok(Some(text.clone())),
            Some(_) => Err(format!("`{key}` must be text")),
        };
        let message = written.get("message").unwrap_or(&Json::Null);
        if !message.is_null() {
            let is_a_table = message.as_object().is_some_and(|members| !members.is_empty());
            if !is_a_table || only_keys(message, &["require", "forbid"]).is_err() {
                return Err(
                    "write `message` as { require = '^fix: ' } or { forbid = 'WIP' }".into()
                );
            }
        }
        let instead = texts(written, "instead")?;
        let rule = Self {
            id,
            runs: commands("runs")?,
            within: paths("within")?,
            unless: commands("unless")?,
            alternatives: instead.iter().flat_map(|text| CommandPattern::parse(text)).collect(),
            instead: instead.into_iter().map(String::from).collect(),
            writes: paths("writes")?,
            existing: flag(written, "existing")?,
            new: flag(written, "new")?,
            reads: paths("reads")?,
            adds: TextPattern::all(&texts(written, "adds")?),
            in_code: flag(written, "in_code")?,
            unless_adds: TextPattern::all(&texts(written, "unless_adds")?),
            message_requires: TextPattern::all(&texts(message, "require")?),
            message_forbids: TextPattern::all(&texts(message, "forbid")?),
            finishes: flag(written, "finishes")?,
            gate: Gate::new(commands("needs")?, paths("since")?)?,
            effect: effect_of(written)?,
            because: text("because")?.unwrap_or_default(),
            lesson: text("lesson")?,
            is_unreviewed: false,
            written: written.clone(),
        };
        let is_about_calls =
            rule.is_about_commands() || rule.is_about_writes() || rule.reads.is_some();
        if is_about_calls && rule.finishes {
            return Err("no call also ends the turn, so `finishes` needs a rule of its own".into());
        }
        if !is_about_calls && !rule.finishes {
            return Err(
                "it needs `runs`, `writes`, `reads`, `adds`, `message` or `finishes`, or else a `tool`"
                    .into(),
            );
        }
        if rule.existing && !rule.is_about_writes() {
            return Err("`existing` narrows `writes` or `adds`, and it has neither".into());
        }
        if rule.new && !rule.is_about_writes() {
            return Err("`new` narrows `writes` or `adds`, and it has neither".into());
        }
        if rule.new && rule.existing {
            return Err("no file is both `new` and `existing`".into());
        }
        if rule.within.is_some() && !rule.is_about_commands() {
            return Err("`within` narrows `runs` or `message`, and it has neither".into());
        }
        if (rule.in_code || !rule.unless_adds.is_empty()) && rule.adds.is_empty() {
            return Err("`in_code` and `unless_adds` narrow `adds`, and it has none".into());
        }
        Ok(rule)
    }

    fn compile(&self) -> Result<(), String> {
        let since = self.gate.iter().flat_map(|gate| &gate.since);
        self.writes
            .iter()
            .chain(&self.reads)
            .chain(&self.within)
            .chain(since)
            .try_for_each(PathPatterns::check)?;
        let patterns =
            [&self.adds, &self.unless_adds, &self.message_requires, &self.message_forbids];
        patterns.into_iter().flatten().try_for_each(TextPattern::check)?;
        Example::all_in(&self.written).map(drop)
    }

    /// Its id.
    pub fn id(&self) -> &Token {
        &self.id
    }

    /// The same rule, labelled as one that its owner has not accepted yet.
    #[must_use]
    pub fn unreviewed(self) -> Self {
        Self { is_unreviewed: true, ..self }
    }

    /// The commands that it names to use in place of what it stops.
    pub fn instead(&self) -> &[String] {
        &self.instead
    }

    /// The lesson, in the owner's words.
    pub fn because(&self) -> &str {
        &self.because
    }

    /// Where that is written: a lesson's id, or `FILE:LINE`.
    pub fn lesson(&self) -> Option<&str> {
        self.lesson.as_deref()
    }

    /// Its own tests: what it `stops`, and what it `passes`.
    pub fn examples(&self) -> Vec<Example> {
        Example::all_in(&self.written).unwrap_or_default()
    }

    pub(crate) fn to_json(&self) -> Json {
        self.written.clone()
    }

    fn is_about_messages(&self) -> bool {
        !self.message_requires.is_empty() || !self.message_forbids.is_empty()
    }

    fn is_about_commands(&self) -> bool {
        !self.runs.is_empty() || self.is_about_messages()
    }

    fn is_about_writes(&self) -> bool {
        self.writes.is_some() || !self.adds.is_empty()
    }
}

fn effect_of(written: &Json) -> Result<ActionVerdict, String> {
    let mut firmest = None;
    for (key, effect) in EFFECTS {
        firmest = firmest.or(flag(written, key)?.then_some(effect));
    }
    firmest.ok_or_else(|| {
        "it needs an effect: set `remind`, `ask`, `approval` or `deny` to true".into()
    })
}

fn only_keys(table: &Json, known: &[&str]) -> Result<(), String> {
    let mut keys = table.as_object().into_iter().flat_map(|members| members.keys());
    match keys.find(|key| !known.contains(&key.as_str())) {
        Some(unknown) => Err(format!("`{unknown}` is not one of {}", known.join(", "))),
        None => Ok(()),
    }
}
