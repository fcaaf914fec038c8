//! A lesson's Markdown as statements: sentences, with the titles above them and the code below.

mod ban;
mod item;
mod limits;
mod purpose;
mod text;
mod wording;

use std::rc::Rc;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::Lesson;
use crate::phrase::phrases;
pub(crate) use ban::{Ban, NEGATION, OF_THE_ENTRY, bans_in, is_forbidding};
pub(crate) use item::{FILLER, Item, Verb};
pub(crate) use limits::{CONDITION, Limits};
pub(crate) use text::Text;

/// A longer sentence or line is not read. This keeps the time linear in the size of a lesson.
const MAX_SENTENCE_BYTES: usize = 800;
const MOST_TITLES: usize = 3;

phrases! {
    /// Code and abbreviations are matched too, so that a full stop in them ends nothing.
    SENTENCE_END = r"`[^`]*`|\b(?:e\.g|eg|i\.e|etc|vs)\. |[.!?] ";
    SEMICOLON = r"; ";
    SHELL = r"^(?:sh|bash|zsh|shell|console|fish|powershell|shell-session)$";
    BAD_EXAMPLE = r"(?i)❌|✗|🚫|\b(?:bad|wrong|incorrect|avoid|never|don['’]?t|do not|instead of|deprecated)\b|^\W*(?:not\b|before\W*$)";
    GOOD_EXAMPLE = r"(?i)✅|✓|\b(?:good|correct|right|prefer(?:red)?|better)\b|^\W*(?:do|use|after|instead)\b|\b(?:always|must)\b";
    /// A comment that leaves no doubt. "Avoid" and "don't" may as well explain a good line.
    CONDEMNS = r"(?i)^\W*(?:❌|✗|🚫)|^[\s#/]*(?:bad|wrong|incorrect|never (?:do|run|use) this|don['’]?t do this)\b";
    COMMENT = r"(?:^|\s)(?:#|//)(?:\s.*|$)";
}

/// One sentence, or one side of a semicolon.
#[derive(Debug, Default)]
pub(crate) struct Statement {
    pub(crate) text: Text,
    /// The whole sentence, in its author's letters.
    pub(crate) written: String,
    /// The lead-ins and headings above it, the nearest first.
    pub(crate) titles: Vec<Rc<Text>>,
    /// Whether a list's item or a paragraph starts with it.
    pub(crate) is_first: bool,
    /// The code block that follows it.
    pub(crate) block: Vec<Line>,
}

/// A line of a code block.
#[derive(Debug)]
pub(crate) struct Line {
    pub(crate) code: String,
    /// The comment beside it, and the last one above it.
    pub(crate) comment: String,
    /// Whether its block says that it is for a shell.
    pub(crate) is_shell: bool,
    /// The same, or its block names no language.
    pub(crate) may_be_shell: bool,
    /// Whether it is shown as what not to do.
    pub(crate) is_bad: bool,
}

impl Line {
    /// Whether a comment on it says in so many words that it is wrong.
    pub(crate) fn is_condemned(&self) -> bool {
        self.is_bad && CONDEMNS.is_in(&self.comment)
    }
}

#[derive(Default)]
struct Reader {
    statements: Vec<Statement>,
    /// Outermost first. A list that has no lead-in adds `None`.
    titles: Vec<Option<Rc<Text>>>,
    /// The paragraph so far, with its code in backticks.
    paragraph: String,
    /// The language of the code block that is open, and its text so far.
    block: Option<(String, String)>,
}

/// A lesson's statements. Its nearest title comes first, since a title may be an order too.
pub(crate) fn statements(lesson: &Lesson) -> Vec<Statement> {
    let mut reader = Reader::default();
    let titles = &lesson.context[lesson.context.len().saturating_sub(MOST_TITLES)..];
    for title in titles.iter().filter(|title| title.len() <= MAX_SENTENCE_BYTES) {
        reader.statements.clear();
        reader.paragraph = title.replace("**", "");
        let text = Text::new(&reader.paragraph);
        reader.end_paragraph();
        reader.titles.push(Some(Rc::new(text)));
    }
    reader.statements.iter_mut().for_each(|title| title.is_first = false);
    if reader.statements.is_empty() {
        reader.statements.push(Statement::default());
    }
    Parser::new(&lesson.body).for_each(|event| reader.read(event));
    reader.end_paragraph();
    reader.statements
}

impl Reader {
    fn read(&mut self, event: Event<'_>) {
        match event {
            Event::Text(text) => match &mut self.block {
                Some((_, code)) => *code += &text,
                None => self.paragraph += &text.replace('`', "'"),
            },
            Event::Code(code) => self.paragraph += &format!("`{}`", code.replace('`', "'")),
            Event::InlineHtml(html) => self.paragraph += &html,
            Event::SoftBreak | Event::HardBreak => self.paragraph.push(' '),
            Event::Start(Tag::CodeBlock(kind)) => {
                self.end_paragraph();
                let language = match kind {
                    CodeBlockKind::Fenced(language) => language.to_lowercase(),
                    CodeBlockKind::Indented => String::new(),
                };
                self.block = Some((language, String::new()));
            }
            Event::End(TagEnd::CodeBlock) => self.end_block(),
            Event::Start(Tag::List(_)) => {
                self.end_paragraph();
                let lead_in = self.statements.last().filter(|last| last.written.ends_with(':'));
                let title =
                    |last: &Statement| Rc::new(Text::new(last.written.trim_end_matches(':')));
                self.titles.push(lead_in.map(title));
            }
            Event::End(TagEnd::List(_)) => _ = self.titles.pop(),
            Event::End(TagEnd::Paragraph | TagEnd::Item | TagEnd::Heading(_)) => {
                self.end_paragraph()
            }
            _ => {}
        }
    }

    fn end_paragraph(&mut self) {
        let paragraph = std::mem::take(&mut self.paragraph);
        let titles = self.titles.iter().rev().take(2 * MOST_TITLES).flatten();
        let titles = Vec::from_iter(titles.take(MOST_TITLES).cloned());
        let ends = SENTENCE_END.places(&paragraph).filter(|end| end.len() == 2).map(|end| end.end);
        let (mut start, mut is_first) = (0, true);
        for end in ends.chain([paragraph.len()]) {
            let written = paragraph[std::mem::replace(&mut start, end)..end].trim();
            if written.len() > MAX_SENTENCE_BYTES {
                continue;
            }
            for text in Text::new(written.trim_end_matches(':')).split(&SEMICOLON) {
                let (written, titles) = (written.to_owned(), titles.clone());
                self.statements.push(Statement {
                    text,
                    written,
                    titles,
                    is_first,
                    block: Vec::new(),
                });
                is_first = false;
            }
        }
    }

    fn end_block(&mut self) {
        let Some((language, code)) = self.block.take() else { return };
        let Some(lead) = self.statements.last_mut() else { return };
        let is_shown_as_bad =
            BAD_EXAMPLE.is_in(&lead.written) && !GOOD_EXAMPLE.is_in(&lead.written);
        let mut is_bad = is_shown_as_bad;
        let mut above = "";
        for line in code.lines().filter(|line| line.len() <= MAX_SENTENCE_BYTES) {
            let at = COMMENT.places(line).next().map_or(line.len(), |comment| comment.start);
            let (code, comment) = line.split_at(at);
            let verdict = (BAD_EXAMPLE.is_in(comment).then_some(true))
                .or(GOOD_EXAMPLE.is_in(comment).then_some(false));
            if code.trim().is_empty() {
                above = comment;
                is_bad = verdict.unwrap_or(is_bad);
                continue;
            }
            lead.block.push(Line {
                code: code.trim_end().to_owned(),
                comment: format!("{above} {comment}").to_lowercase(),
                is_shell: SHELL.is_in(&language),
                may_be_shell: SHELL.is_in(&language) || language.is_empty(),
                is_bad: verdict.unwrap_or(is_bad),
            });
        }
    }
}
