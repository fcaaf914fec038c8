//! Free Markdown: which parts are lessons, and which are their headings and lead-ins.

mod blocks;
mod outline;
mod prose;
mod scope;
mod steps;
mod titles;

use std::collections::VecDeque;

use super::parsed::Mention;
use super::{Entry, Parsed, SkipReason};
use crate::lesson::Reach;
use crate::{masked, secrets};
use blocks::{Block, Item, Piece};
use outline::{Level, Outline, Unused};
use steps::Reading;

/// A bullet stays whole with its sub-bullets up to this size, since they may be its exceptions.
const WHOLE_BULLET_BYTES: usize = 600;

/// A sample joins the rule before it up to this size.
const RULE_WITH_SAMPLES_BYTES: usize = 8 * 1024;

type Blocks = VecDeque<Block>;

pub(super) fn parse(text: &str, first_line: u32, reach: &Reach, parsed: &mut Parsed) {
    let blocks = blocks::parse(text, first_line);
    let titles = blocks.iter().filter(|block| matches!(block, Block::Heading(1, _)));
    let outline = Outline::new(titles.count() == 1);
    let mut walker = Walker { parsed, reach, outline, open: None, takes_code: false };
    walker.walk(blocks);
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
                Block::List(items) => self.list(items),
                Block::Table(items) => self.items(items),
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
        if prose::is_only_navigation(text) {
            return self.skip_navigation(paragraph.line);
        } else if let Some(proviso) = self.proviso_in(text, rest.front()) {
            if proviso != text {
                self.lesson(paragraph.clone());
            }
            self.finish_lesson();
            return self.outline.set_proviso(proviso);
        } else if matches!(rest.front(), Some(Block::Code(_))) {
            return if is_example { self.attach(paragraph) } else { self.lesson(paragraph) };
        } else if is_label && !is_example && prose::is_bold(text) && !prose::prohibits(text) {
            return self.open_section(Level::Bold, paragraph);
        }
        match scope::introduced_by(text, rest) {
            0 if is_label => self.open_section(Level::Label, paragraph),
            0 if prose::explains(text) || prose::is_exception(text) => {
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
                let mut introduced = rest.drain(..count).collect();
                let unrelated = scope::split_off_unrelated(text, &mut introduced);
                unrelated.into_iter().rev().for_each(|block| rest.push_front(block));
                self.lead_in(paragraph, introduced);
            }
        }
    }

    /// The part of a paragraph that governs the rest of its section, sub-headings included.
    fn proviso_in<'t>(&self, text: &'t str, next: Option<&Block>) -> Option<&'t str> {
        match next? {
            Block::Heading(depth, _) if *depth > self.outline.depth() => {
                let last_sentence = prose::split_lead_in(text).1;
                let changes_meaning =
                    prose::prohibits(text) || prose::has_a_condition(last_sentence);
                let leads_in = prose::announces_a_list(text) && changes_meaning;
                prose::condition_on_the_rest(text).or(leads_in.then_some(last_sentence))
            }
            Block::Heading(..) | Block::Code(_) => None,
            // With a colon, it is about just the list that follows.
            _ => prose::condition_on_the_rest(text).filter(|_| !prose::ends_in_colon(text)),
        }
    }

    fn skip_navigation(&mut self, line: u32) {
        self.outline.mark_used();
        self.parsed.skip(line, SkipReason::NoAdvice("it is only a link or a badge"));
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
        let is_a_name =
            |item: &Item| item.is_just(|text| !text.contains(' ') && text.contains(['/', '.']));
        let is_spoken_of = self.open.is_some() && self.takes_code && items.iter().all(is_a_name);
        let is_contents = items.iter().all(|item| prose::is_only_navigation(item.lead()));
        match steps::reading_of(&items, self.outline.innermost_title()) {
            _ if is_contents => self.items(items),
            // Bare paths say nothing without the paragraph before them.
            _ if is_spoken_of => self.whole_list(items, Self::attach),
            Reading::Whole => self.whole_list(items, Self::lesson),
            Reading::Steps => self.steps(items),
            Reading::Rules => self.items(items),
        }
    }

    fn whole_list(&mut self, items: Vec<Item>, keep: fn(&mut Self, Piece)) {
        let (whole, others) = Item::flatten_all(items);
        whole.into_iter().for_each(|whole| keep(self, whole));
        self.walk(others);
    }

    fn steps(&mut self, items: Vec<Item>) {
        let last = items.last().and_then(|item| item.number).unwrap_or_default();
        for item in items {
            let text = format!("Step {} of {last}", item.number.unwrap_or_default());
            self.finish_lesson();
            let depth = self.outline.enter_lead_in(Piece { text, line: 0, end_line: 0 });
            self.item(item, false);
            self.outline.leave_lead_in(depth);
        }
    }

    fn items(&mut self, items: Vec<Item>) {
        let is_single = items.len() == 1;
        for (index, item) in scope::nest_under_labels(items).into_iter().enumerate() {
            self.item(item, index > 0);
        }
        // Code after a longer list shows the list, unless its last bullet announces it.
        let announces =
            |open: &Entry| prose::ends_in_colon(&open.body) || prose::is_bold(&open.body);
        self.takes_code = is_single || self.open.as_ref().is_some_and(announces);
    }

    fn item(&mut self, mut item: Item, follows_another: bool) {
        if prose::is_only_navigation(item.lead())
            && let Block::Paragraph(link) = item.blocks.remove(0)
        {
            self.skip_navigation(link.line);
            return self.walk(item.blocks);
        }
        let children = item.children();
        let Some(Block::Paragraph(lead)) = item.blocks.first() else {
            return self.walk(item.blocks);
        };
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
        let mut blocks = item.blocks.into_iter();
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
            let announces_it = prose::ends_in_colon(&open.body);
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
        self.open = Some(Entry { reach: self.reach.clone(), ..self.outline.entry(&piece) });
        self.takes_code = true;
    }

    fn finish_lesson(&mut self) {
        let Some(mut entry) = self.open.take() else { return };
        if secrets::find(&entry.body).is_some() && shows_a_sample(&entry) {
            entry.body = masked(&entry.body).into_owned();
            self.parsed
                .note(format_args!("line {} has a sample credential, which is masked", entry.line));
        }
        self.parsed.add(entry);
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
    fn report_unused(&mut self, unused: Unused) {
        let Some(title) = unused else { return };
        self.finish_lesson();
        if prose::is_statement(&title.body) {
            self.parsed.add(Entry { reach: self.reach.clone(), ..title });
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

/// Whether a credential in a lesson is there to show what not to do, and is not the lesson's point.
fn shows_a_sample(entry: &Entry) -> bool {
    let warns = |text: &str| {
        text.split(". ").any(|part| prose::prohibits(part) || prose::marks_an_example(part))
    };
    let is_an_example = prose::has_any(&entry.body, &["e.g", "example", "like", "such"], &[]);
    is_an_example || entry.body.lines().any(warns) || entry.context.iter().any(|title| warns(title))
}
