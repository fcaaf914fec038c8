//! Pages of lessons with their use, for a process that lists them again and again.

use std::borrow::Cow;
use std::sync::PoisonError;

use heeded_receipts::named_enum;
use jiff::Timestamp;
use serde::Serialize;

use super::CitedLesson;
use crate::store::Roster;
use crate::{Heeded, Lesson, Listed, Result, Standing, Usage};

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
        let view = self.access()?.view();
        let search =
            || project.with_index(|index| index.keys_found_in(&view, &project.ledger, query, now));
        let found = (!query.trim().is_empty()).then(search).transpose()?;
        let citing = self.access()?.citing_rules()?;
        let mut roster = project.roster.lock().unwrap_or_else(PoisonError::into_inner);
        let Roster { roll, usage, counted_to } = &mut *roster;
        project.journal().count_usage(usage, counted_to)?;
        roll.catch_up(project.shelf())?;

        let usage_of = |id: &crate::LessonId| usage.get(id.as_str()).copied().unwrap_or_default();
        let mut all: Vec<Cow<'_, _>> = match found {
            None => roll.newest_first().map(Cow::Borrowed).collect(),
            Some(keys) => {
                let active = keys.into_iter().filter_map(|key| roll.get(key));
                let active = active.map(|lesson| Cow::Owned(view.apply(lesson.clone())));
                let others =
                    (filter == LessonFilter::All).then(|| roll.search_inactive(query, now));
                active.chain(others.into_iter().flatten().map(Cow::Borrowed)).collect()
            }
        };
        all.retain(|lesson| filter.admits(lesson.standing(now), || usage_of(lesson.id())));
        let listed = |stored: &Cow<'_, _>| {
            let lesson = Lesson::of(stored, now);
            Listed { usage: usage_of(&lesson.id), observed: citing.tally_for(&lesson), lesson }
        };
        Ok(LessonPage {
            total: all.len(),
            lessons: all.iter().skip(skip).take(limit).map(listed).collect(),
        })
    }

    /// Each rule that holds now, with the lesson in force that it cites.
    pub fn rules_and_lessons(&self) -> Result<Vec<CitedLesson>> {
        let (project, now) = (self.owners_memory()?, Timestamp::now());
        let (citing, view) = (self.access()?.citing_rules()?, self.access()?.view());
        let mut rules = citing.in_force();
        if rules.is_empty() {
            return Ok(rules);
        }
        let mut roster = project.roster.lock().unwrap_or_else(PoisonError::into_inner);
        roster.roll.catch_up(project.shelf())?;
        let stored = roster.roll.newest_first().map(|lesson| view.apply(lesson.clone()));
        for lesson in stored.filter(|lesson| lesson.standing(now) == Standing::Active) {
            let lesson = Lesson::of(&lesson, now);
            let ids = citing.ids_for(&lesson);
            for cited in rules.iter_mut().filter(|cited| ids.contains(&cited.rule)) {
                cited.lesson.get_or_insert_with(|| lesson.clone());
            }
        }
        Ok(rules)
    }
}
