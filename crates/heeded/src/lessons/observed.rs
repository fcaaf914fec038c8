//! What was observed of a lesson: the tally of the rules that cite it.

use heeded_authority::{MeasureKind, Policy};
use heeded_receipts::Json;

use super::Lesson;
use crate::access::Access;
use crate::sessions::Tally;
use crate::{Result, Token};

/// The rules that cite some lesson, each with its tally.
#[derive(Default)]
pub(crate) struct CitingRules(Vec<CitingRule>);

struct CitingRule {
    id: Token,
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
        let rules = policy.measures().iter().map(|measure| {
            let text = |key| measure.body.get(key).and_then(Json::as_str).unwrap_or_default();
            CitingRule {
                id: measure.id.clone(),
                lesson: text("lesson").trim().to_owned(),
                because: text("because").trim().to_owned(),
                tally: tallies.get(&measure.id).copied().unwrap_or_default(),
            }
        });
        Ok(CitingRules(rules.collect()))
    }
}

impl CitingRules {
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
