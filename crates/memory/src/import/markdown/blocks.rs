//! A Markdown text as a tree of blocks, each in its author's own words.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, OffsetIter, Options, Parser, Tag, TagEnd};

use super::prose;
use crate::import::parsed::LineMap;

/// Anything nested deeper is taken as plain text, so that no file can exhaust the stack.
const MAX_DEPTH: usize = 12;

/// HTML that only shapes a page. Any other tag, such as `<bad_example>`, names what it encloses.
const LAYOUT_TAGS: [&str; 10] =
    ["a", "br", "center", "details", "div", "hr", "img", "p", "picture", "source"];

#[derive(Clone)]
pub(super) struct Piece {
    pub(super) text: String,
    pub(super) line: u32,
    pub(super) end_line: u32,
}

pub(super) enum Block {
    Heading(u8, Piece),
    Paragraph(Piece),
    Code(Piece),
    List(Vec<Item>),
    /// Each row as an item.
    Table(Vec<Item>),
    Include(Piece),
    Open(Piece),
    Close,
    Unused(u32, &'static str),
}

pub(super) struct Item {
    pub(super) blocks: Vec<Block>,
    /// Its number, if its list has them.
    pub(super) number: Option<u64>,
}

impl Item {
    pub(super) fn children(&self) -> Vec<&Item> {
        let lists = self.blocks.iter().filter_map(|block| match block {
            Block::List(items) | Block::Table(items) => Some(items),
            _ => None,
        });
        lists.flatten().collect()
    }

    /// The paragraph that it starts with, or nothing.
    pub(super) fn lead(&self) -> &str {
        match self.blocks.first() {
            Some(Block::Paragraph(lead)) => &lead.text,
            _ => "",
        }
    }

    /// Whether it is one paragraph that passes the test.
    pub(super) fn is_just(&self, test: fn(&str) -> bool) -> bool {
        matches!(self.blocks.as_slice(), [Block::Paragraph(only)] if test(&only.text))
    }

    /// Markdown takes a tag on the line after a bullet for more of that bullet.
    fn take_trailing_tags(&mut self) -> Vec<Block> {
        let is_tag = |block: &Block| matches!(block, Block::Open(_) | Block::Close);
        let end = self.blocks.iter().rposition(|block| !is_tag(block)).map_or(0, |last| last + 1);
        if self.blocks[..end].iter().any(is_tag) { Vec::new() } else { self.blocks.split_off(end) }
    }

    pub(super) fn size(&self) -> usize {
        let size = |block: &Block| match block {
            Block::Heading(_, it) | Block::Paragraph(it) | Block::Code(it) => it.text.len(),
            Block::List(items) | Block::Table(items) => items.iter().map(Item::size).sum(),
            _ => 0,
        };
        self.blocks.iter().map(size).sum()
    }

    /// Its text as one piece, and the blocks that are not text.
    pub(super) fn flatten(self) -> (Option<Piece>, Vec<Block>) {
        let (mut pieces, mut others) = (Vec::new(), Vec::new());
        for block in self.blocks {
            match block {
                Block::Heading(_, it) | Block::Paragraph(it) | Block::Code(it) => pieces.push(it),
                Block::List(items) | Block::Table(items) => {
                    let (piece, more) = Self::flatten_all(items);
                    pieces.extend(piece);
                    others.extend(more);
                }
                Block::Open(tag) => pieces.push(Piece { text: format!("<{}>", tag.text), ..tag }),
                Block::Close => {}
                Block::Include(_) | Block::Unused(..) => others.push(block),
            }
        }
        (pieces.into_iter().reduce(|whole, next| whole.followed_by("\n", &next)), others)
    }

    /// The same for a list, with each item behind its bullet or its number.
    pub(super) fn flatten_all(items: Vec<Self>) -> (Option<Piece>, Vec<Block>) {
        let (mut pieces, mut others) = (Vec::new(), Vec::new());
        for item in items {
            let marker = item.number.map_or("-".to_owned(), |number| format!("{number}."));
            let (piece, more) = item.flatten();
            let marked = |piece: Piece| Piece {
                text: format!("{marker} {}", piece.text.replace('\n', "\n  ")),
                ..piece
            };
            pieces.extend(piece.map(marked));
            others.extend(more);
        }
        (pieces.into_iter().reduce(|whole, next| whole.followed_by("\n", &next)), others)
    }
}

impl Piece {
    fn on_line(text: &str, line: u32) -> Self {
        Self { text: text.to_owned(), line, end_line: line }
    }

    fn followed_by(mut self, gap: &str, next: &Piece) -> Self {
        self.text.extend([gap, &next.text]);
        Self { end_line: next.end_line, ..self }
    }
}

pub(super) fn parse(text: &str, first_line: u32) -> Vec<Block> {
    if let Some(path) = prose::lone_path(text) {
        return vec![Block::Include(Piece::on_line(path, first_line))];
    }
    parse_nested(text, first_line, 0)
}

fn parse_nested(text: &str, first_line: u32, depth: usize) -> Vec<Block> {
    if depth >= MAX_DEPTH {
        return paragraphs(text, first_line, true);
    }
    let events = Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter();
    let lines = LineMap::new(text, first_line);
    // The parser swallows these, and `[NOTE]: careful` is one.
    let definitions = events.reference_definitions().iter().map(|(_, it)| it.span.start);
    let unused = |at| Block::Unused(lines.line_at(at), "it defines a link");
    let definitions: Vec<_> = definitions.map(unused).collect();
    let mut blocks = Builder { text, lines, events }.blocks(depth, false);
    blocks.extend(definitions);
    blocks
}

struct Builder<'a> {
    text: &'a str,
    lines: LineMap,
    events: OffsetIter<'a>,
}

impl Builder<'_> {
    /// Reads to the end of the current container.
    fn blocks(&mut self, depth: usize, in_item: bool) -> Vec<Block> {
        let mut blocks = Vec::new();
        // The text of a tight list's item is in no paragraph.
        let mut loose: Option<Range<usize>> = None;
        loop {
            let event = self.events.next();
            if let Some((event, range)) = event.as_ref().filter(|(event, _)| is_inline(event)) {
                if let Event::Start(_) = event {
                    self.skip_contents();
                }
                loose = Some(loose.map_or(range.start, |loose| loose.start)..range.end);
                continue;
            }
            if let Some(range) = loose.take() {
                blocks.extend(paragraphs(
                    &self.text[range.clone()],
                    self.lines.line_at(range.start),
                    in_item,
                ));
            }
            match event {
                Some((Event::Start(tag), range)) => {
                    self.block(tag, range, depth, in_item, &mut blocks)
                }
                Some((Event::End(_), _)) | None => return blocks,
                Some(_) => {}
            }
        }
    }

    fn block(
        &mut self,
        tag: Tag<'_>,
        range: Range<usize>,
        depth: usize,
        in_item: bool,
        blocks: &mut Vec<Block>,
    ) {
        let (source, line) = (self.text[range.clone()].trim_end(), self.lines.line_at(range.start));
        let end_line = self.lines.line_at(range.start + source.len());
        let piece = |text: String| Piece { text, line, end_line };
        match tag {
            Tag::List(number) if depth < MAX_DEPTH => {
                let mut items = Vec::new();
                while let Some((Event::Start(Tag::Item), _)) = self.events.next() {
                    let number = number.map(|first| first + items.len() as u64);
                    let mut item = Item { blocks: self.blocks(depth + 1, true), number };
                    let tags = item.take_trailing_tags();
                    items.push(item);
                    if !tags.is_empty() {
                        add_list(blocks, std::mem::take(&mut items), number.is_none());
                        blocks.extend(tags);
                    }
                }
                add_list(blocks, items, number.is_none());
            }
            Tag::Table(_) => blocks.push(Block::Table(self.rows())),
            Tag::CodeBlock(kind) => {
                let code = self.code();
                match kind {
                    // Bullets that were indented too far.
                    CodeBlockKind::Indented if code.starts_with("- ") || code.starts_with("* ") => {
                        blocks.extend(parse_nested(&code, line, depth + 1));
                    }
                    CodeBlockKind::Indented => blocks.push(Block::Code(piece(fenced("", &code)))),
                    CodeBlockKind::Fenced(info) => {
                        blocks.push(Block::Code(piece(fenced(&info, &code))))
                    }
                }
            }
            other => {
                self.skip_contents();
                match other {
                    Tag::Heading { level, .. } => {
                        blocks.push(Block::Heading(level as u8, piece(heading_text(source))));
                    }
                    Tag::BlockQuote(_) => {
                        blocks.extend(parse_nested(&unquoted(source), line, depth + 1))
                    }
                    Tag::HtmlBlock => blocks.extend(html(source, line, depth + 1)),
                    _ => blocks.extend(paragraphs(source, line, in_item)),
                }
            }
        }
    }

    /// Each row as "column: cell; column: cell".
    fn rows(&mut self) -> Vec<Item> {
        let (mut columns, mut cells, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        let (mut header, mut read_to) = (0..0, 0);
        let row = |text: &str, at| {
            let cells = Block::Paragraph(Piece::on_line(text, self.lines.line_at(at)));
            Item { blocks: vec![cells], number: None }
        };
        for (event, range) in self.events.by_ref() {
            match event {
                Event::Start(Tag::TableCell) => {
                    read_to = range.end;
                    cells.push(self.text[range].trim());
                }
                Event::End(TagEnd::TableHead) => {
                    let name = |cell: &str| prose::as_title(&cell[..cell.floor_char_boundary(100)]);
                    (columns, header) = (cells.drain(..).map(name).collect(), range);
                }
                Event::End(TagEnd::TableRow) => {
                    let filled =
                        columns.iter().zip(cells.drain(..)).filter(|(_, it)| !it.is_empty());
                    let named = filled.map(|(column, cell)| match column.as_str() {
                        "" => cell.to_owned(),
                        _ => format!("{column}: {cell}"),
                    });
                    let named = Vec::from_iter(named).join("; ");
                    // A `|` inside code makes more cells than columns, and the parser drops them.
                    let unread = self.text.get(read_to..range.end).unwrap_or_default();
                    let is_whole =
                        unread.trim_matches(|c: char| c == '|' || c.is_whitespace()).is_empty();
                    rows.push(row(
                        if is_whole { &named } else { &self.text[range.clone()] },
                        range.start,
                    ));
                }
                Event::End(TagEnd::Table) => break,
                _ => {}
            }
        }
        if rows.is_empty() {
            rows.push(row(&self.text[header.clone()], header.start));
        }
        rows
    }

    fn code(&mut self) -> String {
        let mut code = String::new();
        while let Some((Event::Text(text), _)) = self.events.next() {
            code.push_str(&text);
        }
        Vec::from_iter(code.trim_end().lines().map(str::trim_end)).join("\n")
    }

    fn skip_contents(&mut self) {
        let mut open = 1;
        while let Some((event, _)) = (open > 0).then(|| self.events.next()).flatten() {
            open += i64::from(matches!(event, Event::Start(_)))
                - i64::from(matches!(event, Event::End(_)));
        }
    }
}

fn is_inline(event: &Event<'_>) -> bool {
    match event {
        Event::Start(tag) => {
            matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Link { .. } | Tag::Image { .. })
        }
        Event::End(_) | Event::Rule => false,
        _ => true,
    }
}

/// Bullets under `1. Testing:` need three spaces to be its children, and people give two or none.
fn add_list(blocks: &mut Vec<Block>, items: Vec<Item>, is_bulleted: bool) {
    if items.is_empty() {
        return;
    }
    if let Some(Block::List(above)) = blocks.last_mut()
        && let Some(topic) =
            above.last_mut().filter(|it| is_bulleted && it.is_just(prose::is_topic))
    {
        topic.blocks.push(Block::List(items));
    } else {
        blocks.push(Block::List(items));
    }
}

/// One paragraph with its wrapped lines joined, or several if it has a rule on each line.
fn paragraphs(source: &str, first_line: u32, is_one_rule: bool) -> Vec<Block> {
    let lines: Vec<_> = source.lines().map(str::trim).collect();
    let breaks = [true].into_iter().chain(prose::line_breaks(&lines));
    let mut blocks = Vec::new();
    for ((number, line), is_break) in (first_line..).zip(lines).zip(breaks) {
        let next = Piece::on_line(line.trim_start_matches(['•', ' ']), number);
        let continues =
            |above: &mut Block| matches!(above, Block::Paragraph(_)) && (is_one_rule || !is_break);
        if let Some(path) = prose::lone_include(line) {
            blocks.push(Block::Include(Piece::on_line(path, number)));
        } else if let Some(title) =
            line.strip_prefix("<summary>").and_then(|it| it.strip_suffix("</summary>"))
        {
            blocks.push(Block::Paragraph(Piece::on_line(&format!("**{title}**"), number)));
        } else if let Some(name) = lone_tag(line) {
            blocks.extend(tag(name, number));
        } else if let Some(Block::Paragraph(above)) = blocks.pop_if(continues) {
            let gap = if prose::is_lettered(line) { "\n" } else { " " };
            blocks.push(Block::Paragraph(above.followed_by(gap, &next)));
        } else if !next.text.is_empty() {
            blocks.push(Block::Paragraph(next));
        }
    }
    blocks
}

/// A tag takes every line up to the next blank one with it, bullets and all.
fn html(source: &str, first_line: u32, depth: usize) -> Vec<Block> {
    if let Some(comment) = source.trim_start().strip_prefix("<!--") {
        let Some((comment, after)) = comment.split_once("-->") else {
            return parse_nested(comment, first_line, depth);
        };
        let mut blocks = vec![Block::Unused(first_line, "it is a comment")];
        blocks.extend(paragraphs(after, first_line + comment.matches('\n').count() as u32, true));
        return blocks;
    }
    let lines: Vec<_> = (first_line..).zip(source.lines()).collect();
    let is_text = |(_, line): &(u32, &str)| lone_tag(line).is_none();
    let mut blocks = Vec::new();
    for run in lines.chunk_by(|above, line| is_text(above) && is_text(line)) {
        let (number, first) = run[0];
        let text = Vec::from_iter(run.iter().map(|(_, line)| *line)).join("\n");
        match lone_tag(first) {
            Some(name) => blocks.extend(tag(name, number)),
            None if run.len() == lines.len() => blocks.extend(paragraphs(&text, number, false)),
            None => blocks.extend(parse_nested(&text, number, depth)),
        }
    }
    blocks
}

/// The name of a tag that is alone on its line, with the slash if it closes.
fn lone_tag(line: &str) -> Option<&str> {
    let inside = line.trim().strip_prefix('<')?.strip_suffix('>').filter(|it| !it.contains('<'))?;
    let (name, attributes) = inside.split_once(' ').unwrap_or((inside, ""));
    let is_name = name.chars().all(|c| c.is_ascii_alphanumeric() || "/_-".contains(c));
    // `<your name here>` is text.
    (is_name && (attributes.contains('=') || attributes.len() <= 1)).then_some(name)
}

fn tag(name: &str, line: u32) -> Option<Block> {
    match name.strip_prefix('/') {
        _ if LAYOUT_TAGS.contains(&name.trim_matches('/')) => None,
        Some(_) => Some(Block::Close),
        None => Some(Block::Open(Piece::on_line(&name.replace('_', " "), line))),
    }
}

fn heading_text(source: &str) -> String {
    match source.rsplit_once('\n') {
        Some((underlined, _)) => Vec::from_iter(underlined.split_whitespace()).join(" "),
        None => {
            let title = source.trim_start().trim_start_matches('#');
            // The `#` of "C#" closes nothing.
            let unclosed = title.trim_end_matches('#');
            if unclosed.ends_with(' ') { unclosed } else { title }.trim().to_owned()
        }
    }
}

fn unquoted(source: &str) -> String {
    fn unquote(line: &str) -> &str {
        let inner = line.trim_start().strip_prefix('>').unwrap_or(line);
        inner.strip_prefix(' ').unwrap_or(inner)
    }
    Vec::from_iter(source.lines().map(unquote)).join("\n")
}

fn fenced(language: &str, code: &str) -> String {
    let longest_run = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(3.max(longest_run + 1));
    format!("{fence}{language}\n{code}\n{fence}")
}
