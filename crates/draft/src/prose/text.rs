//! Words with the code in them set apart, so that a phrase can speak of "some code" as `§`.

use std::ops::Range;

use super::wording::plainly;
use crate::phrase::{Phrase, phrases};

const SPAN: char = '§';

/// Tools and libraries whose names are no English words, so that they are code without backticks.
const NAMES: &str = r"npm|npx|pnpm|yarn|bunx?|pip3?|pipenv|poetry|conda|uvx?|pdm|tox|nox|pytest|ruff|flake8|isort
    |pylint|mypy|pyright|eslint|prettier|biome|tsc|jest|vitest|nvm|fnm|sudo|sed|grep|rg|docker-compose|gofmt
    |zod|arktype|lodash|axios|asyncio|anyio|unittest|jquery|enzyme";

phrases! {
    CODE = r"`[^`]*`|\b[\w.*-]+/(?:[\w.*-]+/)*(?:\B|[\w*-]+\.[a-z]{1,5}\b)
        |\bgit (?:add|commit|push|pull|stash|reset|rebase|merge|checkout|clean|restore|revert|switch)\b(?: --?[a-zA-Z][\w-]*)*
        |\b(?:npm|pnpm|yarn|bun) (?:run [\w:-]+|install|add|test|ci|publish|build|lint|typecheck)\b
        |\b(?:pip install|cargo (?:test|fmt|clippy|build|check|update)|go (?:test|vet|fmt)|uv run)\b
        |\bmake (?:test|lint|check|fmt|format)\b|\b(?:scripts?|bin|hack)/[\w./-]*\w
        |\B--[a-z][\w-]+|\b[a-zA-Z_][\w.]*\(\)|\bconsole\.[a-z]+|@ts-[a-z-]+
        |\b[\w.-]+\.(?:json|toml|lock|ya?ml|md)\b|\bgo\.(?:mod|sum)\b|\B\.env\b
        |\b(?i:", NAMES, r")\b";
    TOOL = r"^(?i:", NAMES, r")$";
    FOLDER_NAME = r"^[\w.-]+$";
    CALLS_IT_A_FOLDER = r"^ (?:folder|directory)\b";
}

/// Lower-case words, in which `§` stands for each piece of code.
#[derive(Clone, Debug, Default)]
pub(crate) struct Text {
    words: String,
    spans: Vec<String>,
}

impl Text {
    /// Reads a sentence whose code is in backticks, or is plainly code.
    pub(crate) fn new(sentence: &str) -> Self {
        let mut text = Self::default();
        let mut read = 0;
        let prose = |range: Range<usize>| sentence[range].replace(SPAN, " ").to_lowercase();
        for code in CODE.places(sentence) {
            text.words += &prose(read..code.start);
            text.words.push(SPAN);
            let span = sentence[code.clone()].trim_matches('`').trim();
            let is_a_bare_name = TOOL.is_in(&sentence[code.clone()]);
            let is_a_folder =
                FOLDER_NAME.is_in(span) && CALLS_IT_A_FOLDER.is_in(&sentence[code.end..]);
            text.spans.push(match (is_a_bare_name, is_a_folder) {
                (true, _) => span.to_lowercase(),
                (false, true) => format!("{span}/"),
                (false, false) => span.to_owned(),
            });
            read = code.end;
        }
        text.words += &prose(read..sentence.len());
        text.words = plainly(Vec::from_iter(text.words.split_whitespace()).join(" "));
        text
    }

    /// Words that have no code.
    pub(crate) fn plain(words: &str) -> Self {
        Self { words: words.replace(SPAN, " "), spans: Vec::new() }
    }

    pub(crate) fn words(&self) -> &str {
        &self.words
    }

    pub(crate) fn spans(&self) -> &[String] {
        &self.spans
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.words.is_empty()
    }

    pub(crate) fn starts_with_code(&self) -> bool {
        self.words.starts_with(SPAN)
    }

    pub(crate) fn has(&self, phrase: &Phrase) -> bool {
        phrase.is_in(&self.words)
    }

    /// Its words with the code back in its place.
    pub(crate) fn spelled(&self) -> String {
        let spans = self.spans.iter().map(String::as_str).chain([""]);
        self.words.split(SPAN).zip(spans).flat_map(|(words, span)| [words, span]).collect()
    }

    /// Each piece of code, with the words between it and the piece before.
    pub(crate) fn spans_with_their_leads(&self) -> impl Iterator<Item = (&str, &String)> {
        self.words.split(SPAN).zip(&self.spans)
    }

    pub(crate) fn before(&self, end: usize) -> Self {
        self.slice(0..end)
    }

    pub(crate) fn after(&self, start: usize) -> Self {
        self.slice(start..self.words.len())
    }

    /// What stands before a phrase, or all of it.
    pub(crate) fn until(&self, phrase: &Phrase) -> Self {
        self.before(phrase.places(&self.words).next().map_or(self.words.len(), |at| at.start))
    }

    /// What a phrase's first group matches or, if none takes part, the phrase itself.
    pub(crate) fn part(&self, phrase: &Phrase) -> Option<Self> {
        let groups = phrase.groups(&self.words)?;
        Some(self.slice(groups.iter().skip(1).flatten().next().or(groups.get(0))?.range()))
    }

    /// Takes a phrase out, and gives its [`part`](Self::part).
    pub(crate) fn take(&mut self, phrase: &Phrase) -> Option<Self> {
        let part = self.part(phrase)?;
        let whole = phrase.places(&self.words).next()?;
        *self = self.before(whole.start).then(&self.after(whole.end));
        Some(part)
    }

    /// The parts between a phrase's matches, without the empty ones.
    pub(crate) fn split(&self, phrase: &Phrase) -> Vec<Self> {
        let end = self.words.len();
        let mut start = 0;
        let part =
            |gap: Range<usize>| self.slice(std::mem::replace(&mut start, gap.end)..gap.start);
        let gaps = phrase.places(&self.words).chain(std::iter::once(end..end));
        gaps.map(part).filter(|part| !part.is_empty()).collect()
    }

    /// It, followed by more words.
    pub(crate) fn then(&self, more: &Self) -> Self {
        let gap = if more.words.starts_with([',', ':', ')']) { "" } else { " " };
        Self {
            words: format!("{}{gap}{}", self.words, more.words).trim().to_owned(),
            spans: [self.spans(), more.spans()].concat(),
        }
    }

    pub(crate) fn slice(&self, range: Range<usize>) -> Self {
        let words = self.words.get(range.clone()).unwrap_or_default();
        let first = self.words.get(..range.start).unwrap_or_default().matches(SPAN).count();
        let spans = self.spans.iter().skip(first).take(words.matches(SPAN).count());
        Self { words: words.trim().to_owned(), spans: spans.cloned().collect() }
    }
}
