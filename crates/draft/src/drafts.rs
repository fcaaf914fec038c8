//! From lessons to drafts and advice.

use std::collections::{HashMap, HashSet};
use std::fmt;

use serde::Serialize;
use serde::ser::{SerializeStruct, Serializer};

use crate::files::Files;
use crate::prose::{NEGATION, Statement, is_forbidding, statements};
use crate::readings::Context;
use crate::rule::{Keys, Rule, slug};
use crate::survey::Survey;
use crate::trial::tried;
use crate::{Lesson, Surroundings};

/// No more readings than this are tried in one run, so that each can be tried on all of its file.
pub const MOST_DRAFTS: usize = 500;

/// What some lessons come to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Drafts {
    /// The rules, in the order of their lessons.
    pub rules: Vec<Draft>,
    /// The directives that give no rule.
    pub advice: Vec<Advice>,
}

/// A rule that has passed its own tests.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draft {
    /// Its id, which stays the same when its lesson moves.
    pub id: String,
    /// Where its lesson is: `AGENTS.md:12`.
    pub lesson: String,
    /// It as an entry of a rule file.
    pub toml: String,
}

/// A directive that stays advice.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// Where it is.
    pub lesson: String,
    /// What it says.
    pub text: String,
    /// Why no rule is drafted from it.
    #[serde(flatten)]
    pub reason: Reason,
}

/// Why a directive stays advice. In JSON it is a `code`, and a `reason` in words.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// No reading finds a command, a path or some code that it forbids or requires.
    NothingToCheck,
    /// It holds only in some cases, which a check cannot tell from the others.
    Conditional,
    /// Its rule would stop what the same file recommends.
    Recommended {
        /// The command, code or path.
        code: String,
        /// The line of the lesson that recommends it.
        line: u32,
    },
    /// Its rule does not do what the lesson seems to say.
    FailedItsTests,
    /// [`MOST_DRAFTS`] came before it.
    TooMany,
}

#[derive(Default)]
struct Drafter {
    drafts: Drafts,
    /// What became of each reading, so that one which repeats is not tried again.
    outcomes: HashMap<Keys, Result<(), Reason>>,
    ids: HashSet<String>,
}

/// Drafts what it can from these lessons. Those of one file must be next to each other.
pub fn draft(lessons: &[Lesson], surroundings: &dyn Surroundings) -> Drafts {
    let mut drafter = Drafter::default();
    for file in lessons.chunk_by(|one, next| one.file == next.file) {
        let read = Vec::from_iter(file.iter().map(|lesson| (lesson, statements(lesson))));
        let survey = Survey::of(&read);
        for (lesson, statements) in &read {
            drafter.draft_from(&Files { lesson, surroundings }, statements, &survey);
        }
    }
    drafter.drafts
}

impl Drafter {
    fn draft_from(&mut self, files: &Files<'_>, statements: &[Statement], survey: &Survey) {
        let lesson = files.lesson;
        let mut rules = Vec::<(Rule, String)>::new();
        let mut reason = Some(Reason::NothingToCheck);
        for (at, statement) in statements.iter().enumerate() {
            let read = Context::new(statements, at, files, survey).read();
            if read.is_conditional && reason == Some(Reason::NothingToCheck) {
                reason = Some(Reason::Conditional);
            }
            // The first statement is the title, which the lessons under it share.
            let is_the_title = at == 0;
            for rule in read.rules {
                let is_new = !self.outcomes.contains_key(&rule.keys);
                match self.try_once(rule, files, survey) {
                    _ if is_the_title && !is_new => {}
                    Err(cause) => reason = reason.and(Some(cause)),
                    Ok(None) => reason = None,
                    Ok(Some(rule)) => {
                        reason = None;
                        if !rules.iter_mut().any(|(earlier, _)| earlier.absorb(&rule)) {
                            let needs_its_title =
                                is_the_title || leans_on_its_title(&rule, statement);
                            rules.push((rule, lesson.quote(statement, needs_its_title)));
                        }
                    }
                }
            }
        }
        for (rule, because) in rules {
            let (id, place) = (self.free_id(&rule, lesson), lesson.place());
            self.drafts.rules.push(Draft {
                toml: rule.to_toml(&id, &because, &place),
                id,
                lesson: place,
            });
        }
        let reason =
            reason.filter(|reason| lesson.is_a_directive || *reason != Reason::NothingToCheck);
        self.drafts.advice.extend(reason.map(|reason| Advice {
            lesson: lesson.place(),
            text: lesson.text(),
            reason,
        }));
    }

    /// `None` if the same rule has been drafted already.
    fn try_once(
        &mut self,
        rule: Rule,
        files: &Files<'_>,
        survey: &Survey,
    ) -> Result<Option<Rule>, Reason> {
        if let Some(outcome) = self.outcomes.get(&rule.keys) {
            return outcome.clone().map(|()| None);
        }
        if self.outcomes.len() == MOST_DRAFTS {
            return Err(Reason::TooMany);
        }
        let keys = rule.keys.clone();
        let outcome = tried(rule, files.lesson.line, survey, files.surroundings);
        self.outcomes.insert(keys, outcome.as_ref().map(drop).map_err(Reason::clone));
        outcome.map(Some)
    }

    fn free_id(&mut self, rule: &Rule, lesson: &Lesson) -> String {
        let folder = lesson.folders.first().and_then(|folder| folder.rsplit('/').next()).map(slug);
        let name =
            format!("{}-{}", folder.unwrap_or_default(), rule.name).trim_matches('-').to_owned();
        let numbered = (2..).map(|number| format!("{name}-{number}"));
        [name.clone()]
            .into_iter()
            .chain(numbered)
            .find(|id| self.ids.insert(id.clone()))
            .unwrap_or_default()
    }
}

/// Whether a statement would not be understood without the title above it.
fn leans_on_its_title(rule: &Rule, statement: &Statement) -> bool {
    let is_an_entry = statement.text.starts_with_code() && !statement.text.has(&NEGATION);
    let names_its_occasion =
        ["before", "after"].iter().any(|word| statement.text.words().contains(word));
    is_forbidding(statement) || is_an_entry || (!rule.keys.needs.is_empty() && !names_its_occasion)
}

impl Reason {
    /// The stable name that programs match on.
    pub fn code(&self) -> &'static str {
        match self {
            Self::NothingToCheck => "nothing_to_check",
            Self::Conditional => "conditional",
            Self::Recommended { .. } => "recommended",
            Self::FailedItsTests => "failed_its_tests",
            Self::TooMany => "too_many",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NothingToCheck => f.write_str(
                "no command, path or code was found that it plainly forbids or requires",
            ),
            Self::Conditional => f.write_str(
                "it holds only in some cases, which a check cannot tell from the others",
            ),
            Self::Recommended { code, line } => {
                write!(f, "its rule would stop `{code}`, which line {line} recommends")
            }
            Self::FailedItsTests => f.write_str("its rule did not pass its own tests"),
            Self::TooMany => write!(f, "one run tries at most {MOST_DRAFTS} drafts"),
        }
    }
}

impl Serialize for Reason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut reason = serializer.serialize_struct("Reason", 2)?;
        reason.serialize_field("code", self.code())?;
        reason.serialize_field("reason", &self.to_string())?;
        reason.end()
    }
}
