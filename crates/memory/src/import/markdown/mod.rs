//! Free Markdown: which parts are lessons, and which are their headings and lead-ins.

mod blocks;
mod outline;
mod prose;
mod scope;

use std::collections::VecDeque;

use super::parsed::Mention;
use super::{Entry, Parsed, SkipReason};
use crate::lesson::Reach;
use blocks::{Block, Item, Piece};
use outline::{Level, Outline};

/// A bullet stays whole with its sub-bullets up to this size, since they may be its exceptions.
const WHOLE_BULLET_BYTES: usize = 600;

/// A sample joins the rule before it up to this size.
const RULE_WITH_SAMPLES_BYTES: usize = 8 * 1024;

type Blocks = VecDeque<Block>;

pub(super) fn parse(text: &str, first_line: u32, reach: &Reach, parsed: &mut Parsed) {
    let mut walker =
        Walker { parsed, reach, outline: Outline::default(), open: None, takes_code: false };
    walker.walk(blocks::parse(text, first_line));
    walker.close_sections(Level::Heading(1));
    walker.finish_lesson();
}

struct Walker<'a> {
    parsed: &'a mut Parsed,
    reach: &'a Reach,
    outline: Outline,
    /// The latest lesson, held back while a sample may still follow it.
    open: Option<Entry>,
    /// Whether code that comes next belongs to that lesson.
    takes_code: bool,
}

impl Walker<'_> {
    fn walk(&mut self, blocks: Vec<Block>) {
        let mut blocks = Blocks::from(blocks);
        while let Some(block) = blocks.pop_front() {
            match block {
                Block::Heading(depth, title) => self.heading(depth, title, blocks.front()),
                Block::Paragraph(paragraph) => self.paragraph(paragraph, &mut blocks),
                Block::Code(code) => self.attach(code),
                Block::List(items) | Block::Table(items) => self.list(items),
                Block::Include(path) => self.mention(&path.text, path.line, true),
                Block::Open(tag) => self.open_section(Level::Tag, tag),
                Block::Close => self.close_sections(Level::Tag),
                Block::Unused(line, what) => self.parsed.skip(line, SkipReason::NoAdvice(what)),
            }
        }
    }

    fn heading(&mut self, depth: u8, title: Piece, next: Option<&Block>) {
        let governs = match next {
            Some(Block::List(_)) => true,
            Some(Block::Heading(next_depth, _)) => *next_depth > depth,
            _ => prose::prohibits(&title.text) || prose::points_ahead(&title.text),
        };
        // People write whole sentences after a `#`, as they would in a script.
        if prose::is_sentence(&title.text) && !governs {
            self.close_sections(Level::Heading(depth));
            self.lesson(title);
        } else {
            self.open_section(Level::Heading(depth), title);
        }
    }

    fn paragraph(&mut self, paragraph: Piece, rest: &mut Blocks) {
        let text = paragraph.text.as_str();
        let (is_label, is_example) = (prose::is_label(text), prose::marks_an_example(text));
        if matches!(rest.front(), Some(Block::Code(_))) {
            return if is_example { self.attach(paragraph) } else { self.lesson(paragraph) };
        } else if is_label && !is_example && prose::is_bold(text) && !prose::prohibits(text) {
            return self.open_section(Level::Bold, paragraph);
        }
        match scope::introduced_by(text, rest) {
            0 if is_label => self.open_section(Level::Label, paragraph),
            0 if prose::explains(text) => {
                self.takes_code = true;
                self.attach(paragraph);
            }
            0 => self.lesson(paragraph),
            count => {
                if is_label && !is_example {
                    self.close_sections(if prose::is_bold(text) {
                        Level::Bold
                    } else {
                        Level::Label
                    });
                }
                self.lead_in(paragraph, rest.drain(..count).collect());
            }
        }
    }

    /// Makes a paragraph the context of the blocks that it introduces.
    fn lead_in(&mut self, paragraph: Piece, blocks: Vec<Block>) {
        let (before, last_sentence) = prose::split_lead_in(&paragraph.text);
        let title = Piece { text: last_sentence.to_owned(), ..paragraph };
        if !before.is_empty() {
            self.lesson(Piece { text: before.to_owned(), ..paragraph });
        }
        self.note_mentions(&title);
        self.finish_lesson();
        let depth = self.outline.enter_lead_in(title);
        self.walk(blocks);
        let unused = self.outline.leave_lead_in(depth);
        self.report_unused(unused);
    }

    fn list(&mut self, items: Vec<Item>) {
        let is_single = items.len() == 1;
        for (index, item) in scope::nest_under_labels(items).into_iter().enumerate() {
            self.item(item, index > 0);
        }
        // Code after a longer list shows the list, unless its last bullet announces it.
        self.takes_code = is_single || self.open.as_ref().is_some_and(|it| it.body.ends_with(':'));
    }

    fn item(&mut self, item: Item, follows_another: bool) {
        let children = item.children();
        let Some(Block::Paragraph(lead)) = item.0.first() else { return self.walk(item.0) };
        let is_topic = prose::is_topic(&lead.text);
        let all_are = |test: fn(&str) -> bool| children.iter().all(|it| it.is_just(test));
        let is_exception = follows_another && prose::is_exception(&lead.text);
        let is_one_rule =
            !is_topic || all_are(prose::is_fragment) || all_are(prose::marks_an_example);
        let stays_whole = children.is_empty()
            || (item.size() <= WHOLE_BULLET_BYTES && (is_one_rule || is_exception));
        if stays_whole && item.size() <= RULE_WITH_SAMPLES_BYTES {
            let (whole, others) = item.flatten();
            match whole {
                Some(whole) if is_exception => self.attach(whole),
                Some(whole) => self.lesson(whole),
                None => {}
            }
            return self.walk(others);
        }
        let mut blocks = item.0.into_iter();
        if let Some(Block::Paragraph(lead)) = blocks.next() {
            if !is_topic && prose::split_lead_in(&lead.text).0.is_empty() {
                self.lesson(lead.clone());
            }
            self.lead_in(lead, blocks.collect());
        }
    }

    /// Keeps code, labels such as "Bad:" and exceptions with the rule that they belong to. On its
    /// own a counter-example could read as advice.
    fn attach(&mut self, sample: Piece) {
        let fits = |open: &Entry| {
            let announces_it = open.body.ends_with(':');
            announces_it || open.body.len() + sample.text.len() < RULE_WITH_SAMPLES_BYTES
        };
        match self.open.as_mut().filter(|open| self.takes_code && fits(open)) {
            Some(open) => {
                open.body.push('\n');
                open.body.push_str(&sample.text);
                open.end_line = sample.end_line;
            }
            None => self.lesson(sample),
        }
    }

    fn lesson(&mut self, piece: Piece) {
        self.finish_lesson();
        self.note_mentions(&piece);
        let (context, reach) = (self.outline.context(), self.reach.clone());
        self.open =
            Some(Entry { context, reach, ..Entry::new(&piece.text, piece.line, piece.end_line) });
        self.takes_code = true;
    }

    fn finish_lesson(&mut self) {
        if let Some(entry) = self.open.take() {
            self.parsed.add(entry);
        }
    }

    fn open_section(&mut self, level: Level, title: Piece) {
        if level != Level::Tag {
            self.close_sections(level);
        }
        self.finish_lesson();
        // The context would cut it short.
        if title.text.len() > outline::MAX_TITLE_BYTES {
            self.lesson(title.clone());
        }
        self.outline.open(level, title);
    }

    fn close_sections(&mut self, level: Level) {
        let unused = self.outline.close(level);
        self.report_unused(unused);
    }

    /// A title with nothing under it is a lesson if it reads like one.
    fn report_unused(&mut self, unused: Option<(Vec<String>, Piece)>) {
        let Some((context, title)) = unused else { return };
        self.finish_lesson();
        if prose::is_statement(&title.text) {
            let entry = Entry::new(&title.text, title.line, title.end_line);
            self.parsed.add(Entry { context, reach: self.reach.clone(), ..entry });
        } else {
            self.parsed.skip(title.line, SkipReason::NoAdvice("the section is empty"));
        }
    }

    fn note_mentions(&mut self, piece: &Piece) {
        prose::mentions(&piece.text).for_each(|path| self.mention(path, piece.line, false));
    }

    fn mention(&mut self, path: &str, line: u32, is_alone: bool) {
        if is_alone {
            self.outline.mark_used();
        }
        self.parsed.mentions.push(Mention { path: path.to_owned(), line, is_alone });
    }
}
