//! What was observed of a lesson: the tally of the rules that cite it.

use heeded_authority::{MeasureKind, Policy, State};
use heeded_receipts::Json;

use super::Lesson;
use crate::access::Access;
use crate::sessions::Tally;
use crate::{Result, Token};

/// The rules that cite some lesson, each with its tally.
#[derive(Default)]
pub(crate) struct CitingRules(Vec<CitingRule>);

/// A rule, and the lesson that it checks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CitedLesson {
    /// The rule.
    pub rule: Token,
    /// The lesson in the rule's own words, which may be empty.
    pub because: String,
    /// The lesson itself, if the project has it.
    pub lesson: Option<Lesson>,
}

struct CitingRule {
    id: Token,
    is_in_force: bool,
    /// A lesson's id, or `FILE:LINE`.
    lesson: String,
    because: String,
    tally: Tally,
}

impl Access<'_> {
    /// An agent is told of none, since it may not read the rules or other agents' sessions.
    pub(crate) fn citing_rules(&self) -> Result<CitingRules> {
        if self.credential().is_some() {
            return Ok(CitingRules::default());
        }
        let policy = Policy::read(&self.project.ledger, MeasureKind::Rule)?;
        let tallies = self.project.tallies()?;
        let decided = policy
            .measures()
            .iter()
            .map(|measure| (&measure.id, &measure.body, measure.state == State::Active));
        // A checkout's new rules hold before the owner has accepted them.
        let unreviewed = self.service.rule_changes().unwrap_or_default().added;
        let rules = decided.chain(unreviewed.iter().map(|rule| (&rule.id, &rule.body, true))).map(
            |(id, body, is_in_force)| {
                let text = |key| body.get(key).and_then(Json::as_str).unwrap_or_default();
                CitingRule {
                    id: id.clone(),
                    is_in_force,
                    lesson: text("lesson").trim().to_owned(),
                    because: text("because").trim().to_owned(),
                    tally: tallies.get(id).copied().unwrap_or_default(),
                }
            },
        );
        Ok(CitingRules(rules.collect()))
    }
}

impl CitingRules {
    /// Those that hold now. Their lessons are yet to be found.
    pub(super) fn in_force(&self) -> Vec<CitedLesson> {
        let cited = |rule: &CitingRule| CitedLesson {
            rule: rule.id.clone(),
            because: rule.because.clone(),
            lesson: None,
        };
        self.0.iter().filter(|rule| rule.is_in_force).map(cited).collect()
    }

    /// The ids of those that cite a lesson.
    pub(crate) fn ids_for(&self, lesson: &Lesson) -> Vec<Token> {
        self.0.iter().filter(|rule| rule.cites(lesson)).map(|rule| rule.id.clone()).collect()
    }

    /// Their tally. `None` if no rule cites the lesson, so that nothing can be observed of it.
    pub(crate) fn tally_for(&self, lesson: &Lesson) -> Option<Tally> {
        self.0.iter().filter(|rule| rule.cites(lesson)).fold(None, |sum, rule| {
            let mut sum: Tally = sum.unwrap_or_default();
            sum += rule.tally;
            Some(sum)
        })
    }
}

impl CitingRule {
    /// By its id, by a line that it stands on, or by its very words.
    fn cites(&self, lesson: &Lesson) -> bool {
        let names_its_place = || {
            let (file, line) = self.lesson.rsplit_once(':')?;
            let line: u32 = line.split('-').next()?.parse().ok()?;
            let mut places = lesson.place.iter().chain(&lesson.also_in);
            Some(places.any(|place| {
                let is_its_file = place.file == file
                    || (place.file.starts_with('/') && place.file.ends_with(&format!("/{file}")));
                is_its_file && (place.line..=place.end_line).contains(&line)
            }))
        };
        self.lesson == lesson.id.as_str()
            || names_its_place() == Some(true)
            || (!self.because.is_empty() && self.because == lesson.split_text().1.trim())
    }
}
