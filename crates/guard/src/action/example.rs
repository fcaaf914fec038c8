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
}

impl Example {
    pub(super) fn all_in(rule: &Json) -> Result<Vec<Self>, String> {
        let mut examples = Vec::new();
        for (key, must_stop) in [("stops", true), ("passes", false)] {
            let Some(written) = rule.get(key) else { continue };
            for written in written.as_array().unwrap_or(std::slice::from_ref(written)) {
                let deed = Deed::parse(written).ok_or_else(|| {
                    format!(
                        "{written} in `{key}` must be a command line, {{ edit = PATH, adds = TEXT }}, \
                         {{ create = PATH, adds = TEXT }} or {{ read = PATH }}"
                    )
                })?;
                examples.push(Self { must_stop, deed });
            }
        }
        Ok(examples)
    }
}

impl Deed {
    fn parse(written: &Json) -> Option<Self> {
        if let Some(line) = written.as_str() {
            return Some(Self::Run(line.to_owned()));
        }
        let adds = written.get("adds").map_or(Some(""), Json::as_str)?.to_owned();
        let mut others = written.as_object()?.iter().filter(|(key, _)| *key != "adds");
        let (Some((key, value)), None) = (others.next(), others.next()) else { return None };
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
        }
    }
}
