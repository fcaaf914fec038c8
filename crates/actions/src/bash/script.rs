//! A parsed script: the grammar's tree, and the words that the tree refers to by number.

use brush_parser::{ParserOptions, SourceSpan, Token, ast};

use crate::limits::{MAX_WORDS, Reading, Unknown};

/// The commands of a script, or of a substitution.
pub(super) type Lists = Vec<ast::CompoundList>;

/// A part of a word.
pub(super) enum Piece {
    /// Text outside quotes, where braces and `~` have a meaning.
    Bare(String),
    Quoted(String),
    /// `$name` or `${name}`.
    Variable {
        name: String,
        source: String,
        is_quoted: bool,
    },
    /// `$(...)`, or backticks.
    Substitution {
        lists: Lists,
        source: String,
        is_quoted: bool,
    },
    /// `<(...)` or `>(...)`.
    Process {
        lists: Lists,
        source: String,
    },
    /// Arithmetic, an array or `${name:-...}`. Its value is not worked out, but it may run commands.
    Computed {
        inner: Vec<Piece>,
        source: String,
    },
}

/// The words of a script and of all its substitutions.
#[derive(Default)]
pub(super) struct Script {
    pub(super) words: Vec<Vec<Piece>>,
    /// Whether some part did not parse, and was left out.
    pub(super) is_broken: bool,
    tokens_made: usize,
    /// The grammar wants a position for each token. Nothing here reads them, so all share one.
    span: SourceSpan,
}

impl Script {
    /// Keeps a word, and returns the token that stands for it.
    pub(super) fn word_token(&mut self, pieces: Vec<Piece>) -> Reading<Token> {
        self.words.push(pieces);
        self.keyword_token(&format!("#{}", self.words.len() - 1))
    }

    /// The word that a token's text stands for.
    pub(super) fn word(&self, token: &str) -> &[Piece] {
        let index = token.strip_prefix('#').and_then(|number| number.parse::<usize>().ok());
        index.and_then(|index| self.words.get(index)).map_or(&[], Vec::as_slice)
    }

    pub(super) fn keyword_token(&mut self, keyword: &str) -> Reading<Token> {
        self.count_token()?;
        Ok(Token::Word(keyword.to_owned(), self.span.clone()))
    }

    pub(super) fn operator_token(&mut self, operator: &str) -> Reading<Token> {
        self.count_token()?;
        Ok(Token::Operator(operator.to_owned(), self.span.clone()))
    }

    pub(super) fn count_token(&mut self) -> Reading<()> {
        self.tokens_made += 1;
        if self.tokens_made > MAX_WORDS { Err(Unknown::TooManyWords) } else { Ok(()) }
    }

    pub(super) fn tokens_made(&self) -> usize {
        self.tokens_made
    }

    /// Parses tokens. If they do not parse as a whole, keeps those statements that do.
    pub(super) fn parse(&mut self, tokens: &[Token], statement_ends: &[usize]) -> Lists {
        if let Some(lists) = parse_tokens(tokens) {
            return lists;
        }
        self.is_broken = true;
        let starts = [0].into_iter().chain(statement_ends.iter().copied());
        let ends = statement_ends.iter().copied().chain([tokens.len()]);
        starts
            .zip(ends)
            .filter_map(|(start, end)| parse_tokens(tokens.get(start..end)?))
            .flatten()
            .collect()
    }
}

/// The grammar's only panic is on a file descriptor that is too large, and it is given none.
fn parse_tokens(tokens: &[Token]) -> Option<Lists> {
    let program = brush_parser::parse_tokens(tokens, &ParserOptions::default()).ok()?;
    Some(program.complete_commands)
}

/// The name that a word starting with `text` assigns to, if it is an assignment.
pub(crate) fn assigned_name(text: &str) -> Option<&str> {
    let (name, rest) = text.split_at(name_length(text));
    let is_element = rest.starts_with('[') && rest.contains("]=");
    let assigns = rest.starts_with('=') || rest.starts_with("+=") || is_element;
    (assigns && !name.is_empty()).then_some(name)
}

/// The length of the variable's name that `text` starts with.
pub(super) fn name_length(text: &str) -> usize {
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}
