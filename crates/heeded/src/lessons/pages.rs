//! Pages of lessons with their use, for a process that lists them again and again.

use std::sync::PoisonError;

use heeded_receipts::named_enum;
use jiff::Timestamp;
use serde::Serialize;

use crate::store::Roster;
use crate::{Heeded, Lesson, Listed, Result, Standing, Usage};

/// A search of more than this is not paged any further.
const MOST_FOUND: usize = 200;

named_enum! {
    /// Which lessons a page lists.
    #[non_exhaustive]
    pub enum LessonFilter {
        /// Those in force.
        Active = "active",
        /// Those of them that no recall has delivered.
        NeverDelivered = "never_delivered",
        /// Those of them that were refuted, and no less often than applied.
        OftenRefuted = "often_refuted",
        /// Those of every standing.
        All = "all",
    }
}

/// A page of lessons.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LessonPage {
    /// How many there are on all pages.
    pub total: usize,
    /// This page's.
    pub lessons: Vec<Listed>,
}

impl LessonFilter {
    fn admits(self, standing: Standing, usage: impl Fn() -> Usage) -> bool {
        match self {
            Self::All => true,
            _ if standing != Standing::Active => false,
            Self::Active => true,
            Self::NeverDelivered => usage().delivered == 0,
            Self::OftenRefuted => usage().refuted >= usage().applied.max(1),
        }
    }
}

impl Heeded {
    /// A page of the lessons, newest first or, with a query, best first. The first call reads them
    /// all, and a later one only what has changed.
    pub fn lesson_page(
        &self,
        filter: LessonFilter,
        query: &str,
        skip: usize,
        limit: usize,
    ) -> Result<LessonPage> {
        let (project, now) = (self.owners_memory()?, Timestamp::now());
        let found =
            (!query.trim().is_empty()).then(|| self.search(query, MOST_FOUND)).transpose()?;
        let mut roster = project.roster.lock().unwrap_or_else(PoisonError::into_inner);
        let Roster { roll, usage, counted_to } = &mut *roster;
        project.journal().count_usage(usage, counted_to)?;
        roll.catch_up(project.shelf())?;

        let usage_of = |id: &crate::LessonId| usage.get(id.as_str()).copied().unwrap_or_default();
        let (total, page): (_, Vec<_>) = match found {
            Some(mut found) => {
                found.retain(|lesson| filter.admits(lesson.standing, || usage_of(&lesson.id)));
                (found.len(), found.into_iter().skip(skip).take(limit).collect())
            }
            None => {
                let all = Vec::from_iter(roll.newest_first().filter(|lesson| {
                    filter.admits(lesson.standing(now), || usage_of(lesson.id()))
                }));
                (
                    all.len(),
                    all.into_iter()
                        .skip(skip)
                        .take(limit)
                        .map(|lesson| Lesson::of(lesson, now))
                        .collect(),
                )
            }
        };
        Ok(LessonPage {
            total,
            lessons: page
                .into_iter()
                .map(|lesson| Listed { usage: usage_of(&lesson.id), observed: None, lesson })
                .collect(),
        })
    }
}
