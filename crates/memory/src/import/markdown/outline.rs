//! The titles that stand above the current place in a document.

use super::blocks::Piece;
use super::prose;

/// Every lesson repeats its titles, so a title is cut here, and only so many are kept.
pub(super) const MAX_TITLE_BYTES: usize = 300;
const MAX_TITLES: usize = 10;

/// What kind of title opens a section. It lasts until one of the same or an earlier kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Heading(u8),
    /// `<rules>`, which lasts until it is closed.
    Tag,
    /// A line in bold.
    Bold,
    /// A few words and a colon.
    Label,
    /// What introduces a list. It lasts as long as the list.
    LeadIn,
}

struct Section {
    level: Level,
    title: Piece,
    has_content: bool,
}

#[derive(Default)]
pub(super) struct Outline {
    sections: Vec<Section>,
    /// A title inside a list closes nothing outside the list.
    floors: Vec<usize>,
}

/// A title that had nothing under it, with the context above it.
type Unused = Option<(Vec<String>, Piece)>;

impl Outline {
    pub(super) fn open(&mut self, level: Level, title: Piece) {
        self.mark_used();
        self.sections.push(Section { level, title, has_content: false });
    }

    /// Ends the sections that a title of this level ends.
    pub(super) fn close(&mut self, level: Level) -> Unused {
        let floor = self.floors.last().copied().unwrap_or(0);
        // Never more than the context can show, so that a hostile file costs no more than another.
        let reach = floor.max(self.sections.len().saturating_sub(4 * MAX_TITLES));
        let mut open = reach..self.sections.len();
        let at = |index: &usize| self.sections[*index].level;
        let first = match level {
            Level::Tag => open.rfind(|index| at(index) == Level::Tag),
            // A tag that was opened before this title encloses it.
            _ => open.rev().take_while(|i| at(i) >= level && at(i) != Level::Tag).last(),
        };
        self.truncate(first?)
    }

    /// Gives what [`leave_lead_in`](Self::leave_lead_in) needs.
    pub(super) fn enter_lead_in(&mut self, title: Piece) -> usize {
        self.open(Level::LeadIn, title);
        self.floors.push(self.sections.len());
        self.sections.len() - 1
    }

    pub(super) fn leave_lead_in(&mut self, depth: usize) -> Unused {
        self.floors.pop();
        self.truncate(depth)
    }

    /// The context of a lesson at this place.
    pub(super) fn context(&mut self) -> Vec<String> {
        self.mark_used();
        let nearest = &self.sections[self.sections.len().saturating_sub(MAX_TITLES)..];
        let titles = nearest.iter().map(|section| clipped(&section.title.text));
        titles.filter(|title| !title.is_empty()).collect()
    }

    pub(super) fn mark_used(&mut self) {
        if let Some(innermost) = self.sections.last_mut() {
            innermost.has_content = true;
        }
    }

    fn truncate(&mut self, depth: usize) -> Unused {
        let innermost = self.sections.pop().filter(|section| !section.has_content);
        let unused = innermost.map(|section| (self.context(), section.title));
        self.sections.truncate(depth);
        unused
    }
}

fn clipped(title: &str) -> String {
    let shown = &title[..title.floor_char_boundary(MAX_TITLE_BYTES)];
    let ellipsis = if shown.len() < title.len() { "…" } else { "" };
    prose::as_title(shown) + ellipsis
}
