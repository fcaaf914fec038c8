//! The titles that stand above the current place in a document.

use super::blocks::Piece;
use super::prose;
use super::titles::{self, Role, Title};
use crate::import::Entry;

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
    /// A sentence that governs the rest of it, sub-headings included.
    proviso: Option<String>,
}

#[derive(Default)]
pub(super) struct Outline {
    sections: Vec<Section>,
    /// A title inside a list closes nothing outside the list.
    floors: Vec<usize>,
    /// A sentence that governs the rest of the document.
    proviso: Option<String>,
    /// Whether the document has just one heading of the first level.
    has_one_title: bool,
}

/// A title that had nothing under it, with the context above it.
pub(super) type Unused = Option<Entry>;

impl Outline {
    pub(super) fn new(has_one_title: bool) -> Self {
        Self { has_one_title, ..Self::default() }
    }

    /// The level of the innermost heading, which is 0 above the first.
    pub(super) fn depth(&self) -> u8 {
        let depth = |section: &Section| {
            if let Level::Heading(depth) = section.level { Some(depth) } else { None }
        };
        self.nearest().iter().rev().find_map(depth).unwrap_or(0)
    }

    pub(super) fn innermost_title(&self) -> &str {
        self.sections.last().map_or("", |section| &section.title.text)
    }

    /// Has a sentence govern all that follows under the innermost heading.
    pub(super) fn set_proviso(&mut self, sentence: &str) {
        let mut nearest = self.sections.iter_mut().rev().take(MAX_TITLES);
        let heading = nearest.find(|section| matches!(section.level, Level::Heading(_)));
        *heading.map_or(&mut self.proviso, |section| &mut section.proviso) =
            Some(clipped(sentence));
    }

    pub(super) fn open(&mut self, level: Level, title: Piece) {
        self.mark_used();
        self.sections.push(Section { level, title, has_content: false, proviso: None });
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

    /// A lesson at this place.
    pub(super) fn entry(&mut self, piece: &Piece) -> Entry {
        self.mark_used();
        let governing = |text: &String| Title { text: text.clone(), role: Role::Governing };
        let mut titles = Vec::from_iter(self.proviso.iter().map(governing));
        for section in self.nearest() {
            let role = match section.level {
                Level::Heading(1) if self.has_one_title => Role::OfDocument,
                Level::Heading(_) | Level::Bold => Role::Heading,
                Level::Tag | Level::Label | Level::LeadIn => Role::Governing,
            };
            titles.push(Title { text: clipped(&section.title.text), role });
            titles.extend(section.proviso.iter().map(governing));
        }
        titles.retain(|title| !title.text.is_empty());
        Entry {
            unspoken: titles::unspoken(&titles),
            context: titles.into_iter().map(|title| title.text).collect(),
            ..Entry::new(&piece.text, piece.line, piece.end_line)
        }
    }

    fn nearest(&self) -> &[Section] {
        &self.sections[self.sections.len().saturating_sub(MAX_TITLES)..]
    }

    pub(super) fn mark_used(&mut self) {
        if let Some(innermost) = self.sections.last_mut() {
            innermost.has_content = true;
        }
    }

    fn truncate(&mut self, depth: usize) -> Unused {
        let innermost = self.sections.pop().filter(|section| !section.has_content);
        let unused = innermost.map(|section| self.entry(&section.title));
        self.sections.truncate(depth);
        unused
    }
}

fn clipped(title: &str) -> String {
    let shown = &title[..title.floor_char_boundary(MAX_TITLE_BYTES)];
    let ellipsis = if shown.len() < title.len() { "…" } else { "" };
    prose::as_title(shown) + ellipsis
}
