//! Reading the plain part of PowerShell: commands, chains, pipes and redirections.

mod cmdlets;
mod lexer;

use heeded_receipts::action::Change;
use lexer::{Lexer, Token};

use crate::holes::OPAQUE;
use crate::limits::{MAX_WORDS, Reading, Unknown};
use crate::programs::Argument;
use crate::reader::{Reader, Target};

const KEYWORDS: &str = "if elseif else for foreach while do until switch try catch finally function \
    filter param return throw trap class using invoke-expression iex invoke-command icm \
    start-process saps start start-job cmd";

/// One command of a pipeline.
#[derive(Default)]
struct Statement {
    arguments: Vec<Argument>,
    /// Whether it starts with a string or a variable, and so is a value and no command.
    is_value: bool,
    /// Whether `&` or `.` stands before it, which makes a command even of a string.
    is_called: bool,
    redirections: Vec<Redirection>,
}

struct Redirection {
    path: String,
    change: Change,
    is_standard: bool,
}

impl Reader {
    /// Reads a script of PowerShell in the current scope, and returns its output.
    pub(crate) fn powershell(&mut self, text: &str) -> Reading<String> {
        self.spend(text.len())?;
        match self.statements(text) {
            Err(Unknown::Unparsed) => self.cannot_know(Unknown::Unparsed),
            outcome => outcome?,
        }
        Ok(OPAQUE.into())
    }

    fn statements(&mut self, text: &str) -> Reading<()> {
        let mut lexer = Lexer::new(text);
        let mut statement = Statement::default();
        let mut input = None;
        let mark = self.successes.len();
        for _ in 0..MAX_WORDS {
            let token = lexer.next(self)?;
            match token {
                Token::Word { text, is_value } => self.add_word(&mut statement, text, is_value),
                Token::Call if statement.arguments.is_empty() => statement.is_called = true,
                Token::Redirect { change, is_standard } => {
                    if let Token::Word { text, .. } = lexer.next(self)? {
                        statement.redirections.push(Redirection {
                            path: text,
                            change,
                            is_standard,
                        });
                    }
                }
                Token::Call
                | Token::Pipe
                | Token::Separator
                | Token::Opener
                | Token::Closer
                | Token::End => {
                    let output =
                        self.statement(std::mem::take(&mut statement), input.as_deref(), mark)?;
                    input = matches!(token, Token::Pipe).then_some(output);
                    match token {
                        Token::End => return Ok(()),
                        Token::Opener => self.cannot_know(Unknown::PowerShell),
                        // What follows a bracket belongs to the command before it.
                        Token::Closer => statement.is_value = true,
                        _ => {}
                    }
                }
            }
        }
        Err(Unknown::TooManyWords)
    }

    fn add_word(&mut self, statement: &mut Statement, text: String, is_value: bool) {
        if statement.is_value && text == "=" {
            self.cannot_know(Unknown::PowerShell);
            *statement = Statement::default();
        } else if statement.arguments.is_empty() && text == "." {
            statement.is_called = true;
        } else {
            statement.is_value |=
                is_value && statement.arguments.is_empty() && !statement.is_called;
            let position = self.next_position();
            statement.arguments.push(Argument { text, position, is_name_literal: true });
        }
    }

    fn statement(
        &mut self,
        statement: Statement,
        input: Option<&str>,
        mark: usize,
    ) -> Reading<String> {
        let first = self.commands_found();
        // Only the last command's status is taken to be the line's.
        if !statement.arguments.is_empty() {
            self.doubt_since(mark);
        }
        let output = match statement.arguments.as_slice() {
            [] => OPAQUE.into(),
            [value] if statement.is_value => format!("{}\n", value.text),
            [name, ..]
                if statement.is_value
                    || KEYWORDS.split(' ').any(|word| word.eq_ignore_ascii_case(&name.text)) =>
            {
                self.cannot_know(Unknown::PowerShell);
                OPAQUE.into()
            }
            arguments => match self.cmdlet(arguments, input)? {
                Some(output) => output,
                None => self.run(&with_slashes(arguments), input)?,
            },
        };
        let command = (first < self.commands_found()).then_some(first);
        for Redirection { path, change, is_standard } in &statement.redirections {
            let text = if *is_standard { output.as_str() } else { "" };
            self.add_write(Target::new(&path.replace('\\', "/"), *change, command), text)?;
        }
        Ok(output)
    }
}

/// The arguments of a program, with its name in lower case and slashes in what looks like a path.
fn with_slashes(arguments: &[Argument]) -> Vec<Argument> {
    let mut arguments = arguments.to_vec();
    for argument in &mut arguments {
        if !argument.text.contains([' ', '\n', '|', '(', '[', '^', '/']) {
            argument.text = argument.text.replace('\\', "/");
        }
    }
    if let Some(program) =
        arguments.first_mut().filter(|program| !program.text.contains(['-', '/']))
    {
        program.text.make_ascii_lowercase();
    }
    arguments
}
