//! A rule's own tests.

use std::fmt;

use heeded_receipts::Json;

/// Something that a rule must stop, or must let pass.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Example {
    /// True in `stops`, and false in `passes`.
    pub must_stop: bool,
    /// What the agent does.
    pub deed: Deed,
    /// What it has done before in the same session, each with whether that succeeded.
    pub before: Vec<(Deed, bool)>,
}

/// What the agent does in a rule's test. Paths start from the checkout's root.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Deed {
    /// It runs a command line.
    Run(String),
    /// It adds text to a file that exists.
    Edit {
        /// The file.
        path: String,
        /// The text.
        adds: String,
    },
    /// It makes a new file.
    Create {
        /// The file.
        path: String,
        /// Its content.
        adds: String,
    },
    /// It reads a file.
    Read(String),
    /// It ends its turn.
    Finish,
}

impl Example {
    pub(super) fn all_in(rule: &Json) -> Result<Vec<Self>, String> {
        let mut examples = Vec::new();
        for (key, must_stop) in [("stops", true), ("passes", false)] {
            let Some(written) = rule.get(key) else { continue };
            for written in written.as_array().unwrap_or(std::slice::from_ref(written)) {
                examples.push(Self::parse(written, must_stop).ok_or_else(|| {
                    format!(
                        "{written} in `{key}` must be a command line, {{ run = LINE, ok = false }}, \
                         {{ edit = PATH, adds = TEXT }}, {{ create = PATH, adds = TEXT }}, \
                         {{ read = PATH }}, {{ finish = true }} or {{ steps = [...] }} of those"
                    )
                })?);
            }
        }
        Ok(examples)
    }

    fn parse(written: &Json, must_stop: bool) -> Option<Self> {
        let steps = match written.get("steps") {
            Some(steps) if written.as_object()?.len() == 1 => steps.as_array()?,
            _ => written.as_array().unwrap_or(std::slice::from_ref(written)),
        };
        let step = |step: &Json| match step.get("ok") {
            None | Some(Json::Bool(true)) => Some((Deed::parse(step)?, true)),
            Some(Json::Bool(false)) => Some((Deed::parse(step)?, false)),
            Some(_) => None,
        };
        let mut before = steps.iter().map(step).collect::<Option<Vec<_>>>()?;
        let (deed, _) = before.pop()?;
        Some(Self { must_stop, deed, before })
    }
}

impl fmt::Display for Example {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.deed)?;
        for (number, (deed, succeeded)) in self.before.iter().enumerate() {
            let joint = if number == 0 { " after" } else { " and then" };
            write!(f, "{joint} {deed}{}", if *succeeded { "" } else { ", which fails," })?;
        }
        Ok(())
    }
}

impl Deed {
    fn parse(written: &Json) -> Option<Self> {
        if let Some(line) = written.as_str() {
            return Some(Self::Run(line.to_owned()));
        }
        let adds = written.get("adds").map_or(Some(""), Json::as_str)?.to_owned();
        let mut others =
            written.as_object()?.iter().filter(|(key, _)| !matches!(key.as_str(), "adds" | "ok"));
        let (Some((key, value)), None) = (others.next(), others.next()) else { return None };
        if key == "finish" && *value == Json::Bool(true) {
            return Some(Self::Finish);
        }
        let text = value.as_str()?.to_owned();
        match key.as_str() {
            "edit" => Some(Self::Edit { path: text, adds }),
            "create" => Some(Self::Create { path: text, adds }),
            "run" if adds.is_empty() => Some(Self::Run(text)),
            "read" if adds.is_empty() => Some(Self::Read(text)),
            _ => None,
        }
    }
}

impl fmt::Display for Deed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Run(line) => write!(f, "`{line}`"),
            Self::Edit { path, adds } if adds.is_empty() => write!(f, "an edit of {path}"),
            Self::Edit { path, adds } => write!(f, "adding `{adds}` to {path}"),
            Self::Create { path, adds } if adds.is_empty() => write!(f, "creating {path}"),
            Self::Create { path, adds } => write!(f, "creating {path} with `{adds}`"),
            Self::Read(path) => write!(f, "reading {path}"),
            Self::Finish => f.write_str("the end of the turn"),
        }
    }
}
