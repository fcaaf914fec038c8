//! The provider that a recall searches: the project's own lessons, or an outside one.

use std::time::Instant;

use heeded_adapter::{EMBEDDED, Hit, Outside, Provider, ProviderError, Search};
use heeded_memory::{Need, Profile, Selection};

use super::asking::Asking;
use crate::Result;

/// The adapter takes only ids and text from a provider. This keeps the lessons themselves, and
/// keeps a failure of our own store apart from an outside provider's.
pub(super) struct Finder<'a> {
    asking: &'a Asking<'a>,
    outside: Outside,
    /// When the outside providers must all have answered, if a host is waiting.
    deadline: Option<Instant>,
    /// `None` in the arm of an evaluation that has no memory.
    profile: Option<Profile>,
    found: Result<Selection>,
}

impl<'a> Finder<'a> {
    pub(super) fn new(asking: &'a Asking<'a>) -> Result<Self> {
        let profile = asking.project.profile_for(asking.joined)?;
        Ok(Self {
            asking,
            outside: asking.setup.outside(),
            deadline: asking.question.patience().map(|patience| Instant::now() + patience),
            profile,
            found: Ok(Selection::default()),
        })
    }

    /// What the project's own lessons offered. Our own store's failure is an error, and never just
    /// an absence of advice.
    pub(super) fn into_selection(self) -> Result<Selection> {
        self.found
    }

    fn select(&self, search: &Search<'_>, profile: &Profile) -> Result<Selection> {
        let Asking { project, checkout, setup, question, situation, now, .. } = self.asking;
        let files = question.files_in(checkout);
        let is_unlimited = question.limit.is_none() && setup.is_built_in();
        let need = Need {
            question: if question.is_unasked { "" } else { search.query },
            files: &files,
            most_relevant: if is_unlimited { profile.most_relevant } else { search.limit },
            most: search.max_results,
            with_pinned: !question.without_pinned,
            except: &question.except,
            profile,
        };
        project.with_index(|index| index.select_in(situation, &project.ledger, &need, *now))
    }
}

impl Provider for &mut Finder<'_> {
    fn search(&mut self, search: &Search<'_>) -> std::result::Result<Vec<Hit>, ProviderError> {
        let Some(profile) = &self.profile else { return Ok(Vec::new()) };
        if search.provider.as_str() != EMBEDDED {
            let mut search = search.clone();
            if let Some(deadline) = self.deadline {
                search.timeout =
                    search.timeout.min(deadline.saturating_duration_since(Instant::now()));
            }
            return self.outside.search(&search);
        }
        self.found = self.select(search, profile);
        let lessons = self.found.as_ref().map_err(Clone::clone)?.lessons.iter();
        Ok(lessons.map(|(lesson, _)| Hit::text(lesson.id().as_str(), lesson.text())).collect())
    }
}
