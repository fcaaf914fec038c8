//! Cuts a script into the tokens of the grammar, and refuses one that is nested too deeply.
//!
//! The grammar recurses only at the brackets and keywords that are counted here.

use brush_parser::Token;

use super::heredocs::Heredoc;
use super::script::{Lists, Piece, Script};
use crate::limits::{MAX_CASE_DEPTH, MAX_DEPTH, Reading, Unknown};

/// Each operator comes before those that it starts with.
const SEPARATORS: [&str; 9] = [";;&", ";;", ";&", ";", "&&", "&", "||", "|&", "|"];
const REDIRECTIONS: [&str; 12] =
    ["<<<", "<<-", "<<", "<&", "<>", "<", "&>>", "&>", ">>", ">&", ">|", ">"];

pub(super) struct Lexer<'a> {
    pub(super) rest: &'a str,
    pub(super) script: &'a mut Script,
    pub(super) depth: usize,
    /// The heredocs whose bodies start on the next line.
    pub(super) heredocs: Vec<Heredoc>,
}

/// What the next word is. A keyword is one only in some places.
#[derive(Clone, Copy, Default, PartialEq)]
enum Next {
    #[default]
    Command,
    /// What follows `time`, which may be a loop or a group.
    Timed,
    Argument,
    LoopVariable,
    LoopIn,
    CaseWord,
    CaseIn,
    Pattern,
    FunctionName,
    /// A word within `[[ ]]`.
    Test,
}

/// The tokens of a script, or of one substitution.
#[derive(Default)]
struct Statements {
    tokens: Vec<Token>,
    /// How many tokens lie before the end of each outermost statement.
    ends: Vec<usize>,
    /// What will close each construct that is open.
    closers: Vec<&'static str>,
    next: Next,
}

impl<'a> Lexer<'a> {
    pub(super) fn new(text: &'a str, script: &'a mut Script, depth: usize) -> Self {
        Self { rest: text, script, depth, heredocs: Vec::new() }
    }

    /// Parses all the text. The statements before an open quote or a stray bracket are kept.
    pub(super) fn whole(mut self) -> Reading<Lists> {
        let mut list = Statements::default();
        match self.statements(&mut list, false) {
            Err(Unknown::Unparsed) => {
                self.script.is_broken = true;
                list.tokens.truncate(list.ends.last().copied().unwrap_or(0));
            }
            outcome => outcome?,
        }
        Ok(self.script.parse(&list.tokens, &list.ends))
    }

    /// Parses up to the `)` that ends a substitution, and takes it.
    pub(super) fn substitution(&mut self) -> Reading<Lists> {
        let mut list = Statements::default();
        let outer_heredocs = std::mem::take(&mut self.heredocs);
        self.nested(|lexer| lexer.statements(&mut list, true))?;
        let unfinished = std::mem::replace(&mut self.heredocs, outer_heredocs);
        self.heredocs.extend(unfinished);
        Ok(self.script.parse(&list.tokens, &list.ends))
    }

    pub(super) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Reading<T>) -> Reading<T> {
        self.descend()?;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }

    fn descend(&mut self) -> Reading<()> {
        self.depth += 1;
        if self.depth > MAX_DEPTH { Err(Unknown::TooDeep) } else { Ok(()) }
    }

    /// Takes `prefix` if it comes next.
    pub(super) fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    pub(super) fn take_char(&mut self) -> Option<char> {
        let mut characters = self.rest.chars();
        let first = characters.next();
        self.rest = characters.as_str();
        first
    }

    pub(super) fn take_until(&mut self, is_end: impl Fn(char) -> bool) -> &'a str {
        let (taken, rest) = self.rest.split_at(self.rest.find(is_end).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    pub(super) fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") || self.eat("\r") || self.eat("\\\n") {}
    }

    fn statements(&mut self, list: &mut Statements, is_substitution: bool) -> Reading<()> {
        loop {
            self.skip_blanks();
            let Some(first) = self.rest.chars().next() else {
                return if is_substitution { Err(Unknown::Unparsed) } else { Ok(()) };
            };
            let is_last = list.closers.is_empty() && list.next != Next::Test;
            match first {
                ')' if is_substitution && is_last => {
                    self.take_char();
                    return Ok(());
                }
                '#' => _ = self.take_until(|next| next == '\n'),
                '\n' => self.newline(list, is_substitution)?,
                '(' | ')' | '<' | '>' | '|' | '&' if list.next == Next::Test => {
                    _ = self.take_char()
                }
                '(' => self.opening_bracket(list)?,
                ')' => self.closing_bracket(list)?,
                ';' | '|' | '&' if !self.rest.starts_with("&>") => self.separator(list)?,
                _ => match self.take_redirection() {
                    Some((descriptor, operator)) => self.redirection(list, descriptor, operator)?,
                    None => self.word_or_keyword(list)?,
                },
            }
        }
    }

    fn operator(&mut self, list: &mut Statements, operator: &str) -> Reading<()> {
        list.tokens.push(self.script.operator_token(operator)?);
        Ok(())
    }

    fn keyword(&mut self, list: &mut Statements, keyword: &str, next: Next) -> Reading<()> {
        list.tokens.push(self.script.keyword_token(keyword)?);
        list.next = next;
        Ok(())
    }

    fn newline(&mut self, list: &mut Statements, is_substitution: bool) -> Reading<()> {
        self.take_char();
        self.heredoc_bodies(is_substitution)?;
        if list.next != Next::Test {
            self.operator(list, "\n")?;
        }
        if matches!(list.next, Next::Argument | Next::Timed) {
            list.end_statement();
        }
        Ok(())
    }

    fn separator(&mut self, list: &mut Statements) -> Reading<()> {
        let found = SEPARATORS.into_iter().find(|separator| self.eat(separator));
        let separator = found.ok_or(Unknown::Unparsed)?;
        self.operator(list, if separator == "|&" { "|" } else { separator })?;
        match separator {
            ";;" | ";&" | ";;&" if list.closers.last() == Some(&"esac") => {
                list.next = Next::Pattern
            }
            ";;" | ";&" | ";;&" => return Err(Unknown::Unparsed),
            "|" if list.next == Next::Pattern => {}
            ";" | "&" => list.end_statement(),
            _ => list.next = Next::Command,
        }
        Ok(())
    }

    fn open(&mut self, list: &mut Statements, closer: &'static str) -> Reading<()> {
        if list.next == Next::Timed {
            self.operator(list, ";")?;
        }
        list.closers.push(closer);
        if list.closers.iter().filter(|closer| **closer == "esac").count() > MAX_CASE_DEPTH {
            return Err(Unknown::TooDeep);
        }
        self.descend()
    }

    fn close(&mut self, list: &mut Statements, closer: &str) -> Reading<()> {
        list.closers.pop_if(|expected| *expected == closer).ok_or(Unknown::Unparsed)?;
        self.depth -= 1;
        list.next = Next::Command;
        Ok(())
    }

    fn opening_bracket(&mut self, list: &mut Statements) -> Reading<()> {
        if let Some(arithmetic) = self.arithmetic("((")? {
            // As an assignment it runs no program, but its substitutions are still followed.
            list.tokens.push(self.script.word_token(vec![Piece::Bare("_=".into()), arithmetic])?);
            list.next = if list.next == Next::LoopVariable { Next::LoopIn } else { Next::Argument };
            return Ok(());
        }
        match list.next {
            Next::Pattern => _ = self.take_char(),
            Next::Argument if self.eat_empty_brackets() => self.function_brackets(list)?,
            Next::Command | Next::Timed => {
                self.take_char();
                self.open(list, ")")?;
                self.operator(list, "(")?;
                // Without a newline between them, the grammar takes `( (` for arithmetic.
                self.operator(list, "\n")?;
                list.next = Next::Command;
            }
            _ => return Err(Unknown::Unparsed),
        }
        Ok(())
    }

    fn closing_bracket(&mut self, list: &mut Statements) -> Reading<()> {
        self.take_char();
        if list.next != Next::Pattern {
            self.close(list, ")")?;
        }
        list.next = Next::Command;
        self.operator(list, ")")
    }

    fn eat_empty_brackets(&mut self) -> bool {
        let inside = self.rest.trim_start_matches(' ').strip_prefix('(');
        let after = inside.and_then(|inside| inside.trim_start_matches(' ').strip_prefix(')'));
        after.map(|rest| self.rest = rest).is_some()
    }

    fn function_brackets(&mut self, list: &mut Statements) -> Reading<()> {
        list.next = Next::Command;
        self.operator(list, "(")?;
        self.operator(list, ")")
    }

    /// Takes a redirection's file descriptor and operator, if they come next.
    fn take_redirection(&mut self) -> Option<(&'a str, &'static str)> {
        let digits = self.rest.bytes().take(4).take_while(u8::is_ascii_digit).count();
        let (descriptor, rest) = self.rest.split_at(digits);
        let is_process = rest.starts_with("<(") || rest.starts_with(">(");
        if is_process || !(rest.starts_with(['<', '>']) || self.rest.starts_with('&')) {
            return None;
        }
        let operator = REDIRECTIONS.into_iter().find(|operator| rest.starts_with(operator))?;
        self.rest = &rest[operator.len()..];
        Some((descriptor, operator))
    }

    fn redirection(
        &mut self,
        list: &mut Statements,
        descriptor: &str,
        operator: &str,
    ) -> Reading<()> {
        if !descriptor.is_empty() {
            list.tokens.push(self.script.keyword_token(descriptor)?);
        }
        self.skip_blanks();
        let mut target = self.word()?;
        match operator {
            "<<" | "<<-" => self.expect_heredoc(std::mem::take(&mut target), operator == "<<-"),
            "<<<" => target.push(Piece::Quoted("\n".into())),
            _ => {}
        }
        // To the grammar a heredoc is a here-string, whose word is filled in at the end of the line.
        self.operator(list, if operator.starts_with("<<") { "<<<" } else { operator })?;
        list.tokens.push(self.script.word_token(target)?);
        Ok(())
    }

    fn word_or_keyword(&mut self, list: &mut Statements) -> Reading<()> {
        let is_command = matches!(list.next, Next::Command | Next::Timed);
        if is_command && (self.rest.starts_with("! ") || self.rest.starts_with("!(")) {
            self.take_char();
            // After `time`, which is read as a program, the grammar would take it for an argument.
            return match list.next {
                Next::Command => self.keyword(list, "!", Next::Command),
                _ => Ok(()),
            };
        }
        let pieces = self.word()?;
        let bare = match pieces.as_slice() {
            [Piece::Bare(text)] => text.as_str(),
            _ => "",
        };
        if is_command && self.command_keyword(list, bare)? {
            return Ok(());
        }
        let previous = list.next;
        list.next = match (previous, bare) {
            (Next::LoopIn, "in") => return self.keyword(list, "in", Next::Argument),
            (Next::LoopIn, "do") => return self.keyword(list, "do", Next::Command),
            (Next::CaseIn, "in") => return self.keyword(list, "in", Next::Pattern),
            (Next::LoopIn | Next::CaseIn, _) => return Err(Unknown::Unparsed),
            (Next::Pattern, "esac") => return self.end_case(list),
            (Next::Command | Next::Timed, "[[") => Next::Test,
            (Next::Command, "time") | (Next::Timed, "-p") => Next::Timed,
            (Next::Test, "]]") => Next::Argument,
            (Next::Test | Next::Pattern, _) => previous,
            (Next::LoopVariable, _) => Next::LoopIn,
            (Next::CaseWord, _) => Next::CaseIn,
            _ => Next::Argument,
        };
        list.tokens.push(self.script.word_token(pieces)?);
        if previous == Next::FunctionName {
            self.eat_empty_brackets();
            self.function_brackets(list)?;
        }
        Ok(())
    }

    /// Handles a word where a command could start, and says whether it was a keyword.
    fn command_keyword(&mut self, list: &mut Statements, word: &str) -> Reading<bool> {
        match word {
            "{" => self.open(list, "}")?,
            "if" => self.open(list, "fi")?,
            "while" | "until" => self.open(list, "done")?,
            "}" | "fi" | "done" => self.close(list, word)?,
            "then" | "elif" | "else" | "do" => {}
            "for" | "select" => {
                self.open(list, "done")?;
                return self.keyword(list, "for", Next::LoopVariable).map(|()| true);
            }
            "case" => {
                self.open(list, "esac")?;
                self.keyword(list, "{", Next::Command)?;
                return self.keyword(list, "case", Next::CaseWord).map(|()| true);
            }
            "esac" => {
                self.operator(list, ";;")?;
                return self.end_case(list).map(|()| true);
            }
            "function" => {
                list.next = Next::FunctionName;
                return Ok(true);
            }
            _ => return Ok(false),
        }
        self.keyword(list, word, Next::Command).map(|()| true)
    }

    /// A `case` is put in braces, so that the grammar can never take its `esac` for a pattern and
    /// go deeper than is counted here.
    fn end_case(&mut self, list: &mut Statements) -> Reading<()> {
        self.close(list, "esac")?;
        self.keyword(list, "esac", Next::Command)?;
        self.keyword(list, "}", Next::Command)
    }
}

impl Statements {
    fn end_statement(&mut self) {
        self.next = Next::Command;
        if self.closers.is_empty() {
            self.ends.push(self.tokens.len());
        }
    }
}
