//! One condition on one place in a call's arguments. Each test answers yes, no, or `None` when it
//! cannot be decided.

use std::cmp::Ordering;

use globset::{GlobSet, GlobSetBuilder};
use heeded_receipts::{Json, JsonPointer, Number};

use crate::action::compile_glob;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Key(String),
    EveryElement,
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub(crate) at: String,
    pub(crate) steps: Vec<Step>,
    tests: Vec<Test>,
    is_negated: bool,
    /// As the rule wrote it.
    pub(crate) text: String,
}

#[derive(Clone, Debug, PartialEq)]
enum Test {
    Present(bool),
    OneOf(Vec<Json>),
    Min(Number),
    Max(Number),
    StartsWith(String),
    Contains(Json),
    Under(String),
    Glob(Globs),
}

/// Globs for a text, of which any may match.
#[derive(Clone, Debug)]
struct Globs {
    written: Vec<String>,
    set: GlobSet,
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl Globs {
    fn parse(operand: &Json) -> Result<Self, String> {
        let mut written = Vec::new();
        let mut set = GlobSetBuilder::new();
        for glob in operand.as_array().unwrap_or(std::slice::from_ref(operand)) {
            let glob = glob.as_str().ok_or("`glob` must be text, or a list of texts")?;
            // As in .gitignore, a name alone matches in every folder.
            let anywhere = if glob.contains('/') { "" } else { "**/" };
            set.add(
                compile_glob(&format!("{anywhere}{glob}"))
                    .map_err(|cause| format!("the glob `{glob}` {cause}"))?,
            );
            written.push(glob.to_owned());
        }
        let set =
            set.build().map_err(|error| format!("its globs cannot be used: {}", error.kind()))?;
        if written.is_empty() {
            Err("`glob` has an empty list".into())
        } else {
            Ok(Self { written, set })
        }
    }

    /// `.` and `..` are resolved first, so that neither leads around a glob.
    fn match_path(&self, path: &str) -> Option<bool> {
        if !path.split('/').any(|name| name == "." || name == "..") {
            return Some(self.set.is_match(path));
        }
        let (is_absolute, names) = normalised(path)?;
        Some(self.set.is_match(format!(
            "{}{}",
            if is_absolute { "/" } else { "" },
            names.join("/")
        )))
    }
}

/// What is at a pointer.
#[derive(Clone, Copy)]
pub(super) enum Found<'a> {
    Value(&'a Json),
    Absent,
    /// The way there leads through a value of another type.
    Unreachable,
}

impl Condition {
    pub(super) fn from_json(written: &Json) -> Result<Self, String> {
        let at = written.get("at").and_then(Json::as_str).ok_or("each condition needs `at`")?;
        let pointer = JsonPointer::parse(at)
            .filter(|pointer| pointer.steps().count() <= Json::MAX_DEPTH)
            .ok_or_else(|| format!("`at` must be a JSON pointer such as \"/env\", not {at:?}"))?;
        let step = |key: String| if key == "*" { Step::EveryElement } else { Step::Key(key) };
        let members = written
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| !matches!(key.as_str(), "at" | "not"));
        let tests = members
            .clone()
            .map(|(key, value)| Test::named(key, value))
            .collect::<Result<Vec<_>, _>>()?;
        if tests.is_empty() {
            return Err(format!("the condition at {at} tests nothing"));
        }
        let is_negated = super::flag(written, "not")?;
        let said =
            Vec::from_iter(members.map(|(key, value)| format!("{key} {value}"))).join(" and ");
        let text = format!("{at} {}{said}", if is_negated { "not " } else { "" });
        Ok(Self {
            at: at.to_owned(),
            steps: pointer.steps().map(step).collect(),
            tests,
            is_negated,
            text,
        })
    }

    pub(super) fn holds(&self, found: Found<'_>) -> Option<bool> {
        let all = self.tests.iter().try_fold(true, |all, test| Some(test.holds(found)? && all));
        all.map(|all| all != self.is_negated)
    }

    /// Why it cannot be decided for what was found. It quotes the rule, and nothing of the call.
    pub(super) fn doubt(&self, found: Found<'_>) -> String {
        let cause = match found {
            Found::Absent | Found::Unreachable => format!("the call has no {}", self.at),
            Found::Value(Json::String(_))
                if self.tests.iter().any(|test| matches!(test, Test::Under(_))) =>
            {
                "the path cannot be compared with that folder".into()
            }
            Found::Value(_) => "the test does not fit a value of that type".into(),
        };
        format!("whether {}, because {cause}", self.text)
    }

    /// Whether it cannot be decided for this value, which stands for all of its type.
    pub(crate) fn is_undecided_for(&self, sample: &Json) -> bool {
        self.holds(Found::Value(sample)).is_none()
    }

    /// Whether it compares with a folder or a glob that does not start at the root.
    pub(crate) fn expects_a_relative_path(&self) -> bool {
        let is_relative = |glob: &String| glob.contains('/') && !glob.starts_with(['/', '*']);
        self.tests.iter().any(|test| match test {
            Test::Under(folder) => !folder.starts_with('/'),
            Test::Glob(globs) => globs.written.iter().any(is_relative),
            _ => false,
        })
    }

    /// Whether no value could meet both. It may miss a contradiction, and never invents one.
    pub(super) fn contradicts(&self, other: &Self) -> bool {
        let are_opposites = self.tests == other.tests && self.is_negated != other.is_negated;
        self.steps == other.steps
            && (are_opposites || self.rules_out(other) || other.rules_out(self))
    }

    fn rules_out(&self, other: &Self) -> bool {
        let refuses = |found: Found<'_>| other.holds(found) != Some(true);
        let others = || other.tests.iter().filter(|_| !other.is_negated);
        let rules_out = |test: &Test| {
            match test {
            Test::Present(false) => refuses(Found::Absent),
            Test::OneOf(values) => values.iter().all(|value| refuses(Found::Value(value))),
            Test::Min(least) => others().any(|it| matches!(it, Test::Max(most) if most.compare(least) == Some(Ordering::Less))),
            Test::StartsWith(one) => others().any(|it| matches!(it, Test::StartsWith(two) if !one.starts_with(two) && !two.starts_with(one))),
            Test::Under(one) => others().any(|it| matches!(it, Test::Under(two) if is_under(one, two) != Some(true) && is_under(two, one) != Some(true))),
            _ => false,
        }
        };
        !self.is_negated && self.tests.iter().any(rules_out)
    }
}

impl Test {
    fn named(name: &str, operand: &Json) -> Result<Self, String> {
        Ok(match (name, operand) {
            ("present", Json::Bool(wanted)) => Self::Present(*wanted),
            ("equals", value) => Self::OneOf(vec![value.clone()]),
            ("one_of", Json::Array(values)) if !values.is_empty() => Self::OneOf(values.clone()),
            ("min", Json::Number(least)) => Self::Min(least.clone()),
            ("max", Json::Number(most)) => Self::Max(most.clone()),
            ("starts_with", Json::String(prefix)) => Self::StartsWith(prefix.clone()),
            ("contains", value) => Self::Contains(value.clone()),
            ("under", Json::String(folder)) if normalised(folder).is_some() => {
                Self::Under(folder.clone())
            }
            ("glob", globs) => Self::Glob(Globs::parse(globs)?),
            _ => {
                return Err(format!(
                    "`{name} = {operand}` is not a test; they are present (true or false), equals, one_of \
                     (a list), min and max (numbers), starts_with (text), contains, under (a plain path) and glob"
                ));
            }
        })
    }

    fn holds(&self, found: Found<'_>) -> Option<bool> {
        match (self, found) {
            (Self::Present(wanted), Found::Absent) => Some(!wanted),
            // A tool may take `null` for a value, or for the lack of one.
            (Self::Present(_), Found::Value(Json::Null)) => None,
            (Self::Present(wanted), Found::Value(_)) => Some(*wanted),
            (Self::OneOf(values), Found::Value(value)) => {
                values.iter().map(|wanted| wanted.try_equals(value)).max().flatten()
            }
            (Self::Min(least), Found::Value(value)) => value.is_at_least(least),
            (Self::Max(most), Found::Value(value)) => value.is_at_most(most),
            (Self::StartsWith(prefix), Found::Value(Json::String(it))) => {
                Some(it.starts_with(prefix))
            }
            (Self::Contains(Json::String(part)), Found::Value(Json::String(it))) => {
                Some(it.contains(part))
            }
            (Self::Contains(wanted), Found::Value(Json::Array(elements))) => {
                let answers = || elements.iter().map(|element| wanted.try_equals(element));
                if answers().any(|it| it == Some(true)) {
                    Some(true)
                } else {
                    answers().all(|it| it.is_some()).then_some(false)
                }
            }
            (Self::Under(folder), Found::Value(Json::String(path))) => is_under(path, folder),
            (Self::Glob(globs), Found::Value(Json::String(path))) => globs.match_path(path),
            _ => None,
        }
    }
}

/// Of a relative path and an absolute one, only the tool knows.
fn is_under(path: &str, folder: &str) -> Option<bool> {
    let ((path_is_absolute, path), (folder_is_absolute, folder)) =
        (normalised(path)?, normalised(folder)?);
    (path_is_absolute == folder_is_absolute).then(|| path.starts_with(&folder))
}

/// Whether a path is absolute, and its names once `.` and `..` are resolved. `None` when a tool
/// might read it otherwise: with a home, a scheme, a drive, an escape, or a way out of its base.
fn normalised(path: &str) -> Option<(bool, Vec<&str>)> {
    let has_scheme = path.split('/').next().is_some_and(|first| first.contains(':'));
    let is_wrapped = path.starts_with(['~', '"', '\'']) || path.trim() != path;
    if has_scheme || is_wrapped || path.contains(['\\', '\0']) {
        return None;
    }
    let (is_absolute, mut names) = (path.starts_with('/'), Vec::new());
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." if names.pop().is_none() && !is_absolute => return None,
            ".." => {}
            name => names.push(name),
        }
    }
    Some((is_absolute, names))
}

/// Adds what is at these steps: one thing, or one for each element that a `*` stands for.
pub(super) fn resolve<'a>(value: &'a Json, steps: &[Step], found: &mut Vec<Found<'a>>) {
    let Some((step, rest)) = steps.split_first() else { return found.push(Found::Value(value)) };
    let child = match (step, value) {
        (Step::EveryElement, Json::Array(elements)) => {
            return elements.iter().for_each(|it| resolve(it, rest, found));
        }
        (Step::Key(key), Json::Object(members)) => members.get(key),
        (Step::Key(key), Json::Array(elements)) => match JsonPointer::index(key) {
            Some(index) => elements.get(index),
            None => return found.push(Found::Unreachable),
        },
        _ => return found.push(Found::Unreachable),
    };
    match child {
        Some(child) => resolve(child, rest, found),
        None => found.push(Found::Absent),
    }
}
