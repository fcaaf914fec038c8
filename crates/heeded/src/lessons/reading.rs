//! Listing and searching lessons, which records nothing.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Lesson;
use crate::access::{Access, Heeded};
use crate::config::{Setup, recall_disabled};
use crate::sessions::Tally;
use crate::{Result, Standing, Usage};

/// A lesson with its record of use.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Listed {
    /// The lesson.
    #[serde(flatten)]
    pub lesson: Lesson,
    /// How often it was delivered and assessed.
    #[serde(flatten)]
    pub usage: Usage,
    /// For the owner, what sessions show of the rules that cite it. No agent reported this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed: Option<Tally>,
}

impl Heeded {
    /// The active lessons, oldest first.
    pub fn lessons(&self) -> Result<Vec<Listed>> {
        self.access()?.lessons(false)
    }

    /// The lessons of every standing, oldest first.
    pub fn all_lessons(&self) -> Result<Vec<Listed>> {
        self.access()?.lessons(true)
    }

    /// Whether a lesson has ever been saved in this project.
    pub fn has_had_lessons(&self) -> Result<bool> {
        Ok(self.access()?.project.shelf().has_changed_since(0)?)
    }

    /// The active lessons that share a word with the query or, with a model, are close to it, best
    /// first. Records nothing.
    pub fn search(&self, query: &str, limit: usize) -> Result<Vec<Lesson>> {
        self.access()?.search(query, limit)
    }
}

impl Access<'_> {
    /// Outside a recall, an agent gets no lesson that a recall would keep from it.
    pub(crate) fn require_lessons_readable(&self) -> Result<()> {
        let Some(agent) = self.agent_name() else { return Ok(()) };
        match Setup::enabled(&self.project, Some(agent))? {
            Some(setup) if !setup.config.withholds_embedded_from(agent) => Ok(()),
            _ => Err(recall_disabled()),
        }
    }

    pub(crate) fn lessons(&self, of_every_standing: bool) -> Result<Vec<Listed>> {
        self.require_lessons_readable()?;
        let now = Timestamp::now();
        let mut usage = HashMap::new();
        self.project.journal().count_usage(&mut usage, &mut 0)?;
        let view = self.fresh_view();
        let mut stored = Vec::from_iter(
            self.project.shelf().all()?.into_iter().map(|lesson| view.apply(lesson)),
        );
        stored.retain(|lesson| !lesson.is_only_in_a_view());
        stored.retain(|lesson| of_every_standing || lesson.standing(now) == Standing::Active);
        let citing = self.citing_rules()?;
        let listed = |stored: heeded_memory::Lesson| {
            let lesson = Lesson::of(&stored, now);
            Listed {
                usage: usage.get(lesson.id.as_str()).copied().unwrap_or_default(),
                observed: citing.tally_for(&lesson),
                lesson,
            }
        };
        Ok(stored.into_iter().map(listed).collect())
    }

    pub(crate) fn search(&self, query: &str, limit: usize) -> Result<Vec<Lesson>> {
        self.require_lessons_readable()?;
        let project = &self.project;
        let now = Timestamp::now();
        let view = self.view();
        let found = project
            .with_index(|index| index.search_in(&view, &project.ledger, query, limit, now))?;
        Ok(found.iter().map(|stored| Lesson::of(stored, now)).collect())
    }
}
