//! Follows a script's tree as a shell would, without running anything.
//!
//! Each step is given its standard input, if the line supplies one, and returns its output.

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound};

use super::expand::assignment_name;
use super::lexer::Lexer;
use super::redirections::Redirections;
use super::script::{Piece, Script};
use crate::holes::OPAQUE;
use crate::limits::{MAX_UNROLLED, Reading, Unknown};
use crate::reader::Reader;

type Input<'a> = Option<&'a str>;

impl Reader {
    /// Reads a script in the current scope.
    pub(crate) fn bash(&mut self, text: &str, input: Input) -> Reading<String> {
        let mut script = Script::default();
        let lists = Lexer::new(text, &mut script, self.depth).whole()?;
        self.spend(text.len() + 32 * script.tokens_made())?;
        if script.is_broken {
            self.cannot_know(Unknown::Unparsed);
        }
        self.sequence(&script, lists.iter().flat_map(|list| &list.0), input)
    }

    pub(super) fn subshell(
        &mut self,
        script: &Script,
        lists: &[ast::CompoundList],
    ) -> Reading<String> {
        let statements = lists.iter().flat_map(|list| &list.0);
        let read = |reader: &mut Self| reader.sequence(script, statements, None);
        self.nested(|reader| reader.isolated(|reader| reader.without_status(read)))
    }

    fn list(&mut self, script: &Script, list: &ast::CompoundList, input: Input) -> Reading<String> {
        self.sequence(script, list.0.iter(), input)
    }

    /// Each statement hides the status of the one before, unless a failure there ends the shell.
    fn sequence<'a>(
        &mut self,
        script: &Script,
        statements: impl Iterator<Item = &'a ast::CompoundListItem>,
        input: Input,
    ) -> Reading<String> {
        let mut output = String::new();
        let mut mark = self.successes.len();
        for ast::CompoundListItem(chain, separator) in statements {
            self.doubt_since(mark);
            output += &match separator {
                ast::SeparatorOperator::Sequence => self.chain(script, chain, input)?,
                ast::SeparatorOperator::Async => self.isolated(|reader| {
                    reader.without_status(|reader| reader.chain(script, chain, None))
                })?,
            };
            let ends_the_shell_on_failure = match chain.additional.last() {
                None => self.scope.exits_on_failure,
                Some(ast::AndOr::Or(_)) => self.has_just_exited(),
                Some(ast::AndOr::And(_)) => false,
            };
            if ends_the_shell_on_failure {
                mark = self.successes.len();
            }
        }
        Ok(output)
    }

    fn chain(&mut self, script: &Script, chain: &ast::AndOrList, input: Input) -> Reading<String> {
        let mark = self.successes.len();
        let mut output = self.pipeline(script, &chain.first, input)?;
        for link in &chain.additional {
            output += &match link {
                ast::AndOr::And(next) => self.pipeline(script, next, input)?,
                ast::AndOr::Or(next) => {
                    // What follows `||` runs after a failure. If it exits, nothing else does.
                    let before = self.set_aside_since(mark);
                    let otherwise = self.without_status(|reader| {
                        reader.perhaps(|reader| reader.pipeline(script, next, input))
                    })?;
                    if self.has_just_exited() {
                        before.into_iter().for_each(|command| self.successes.add(command));
                    }
                    uncertain(&otherwise)
                }
            };
        }
        Ok(output)
    }

    fn pipeline(
        &mut self,
        script: &Script,
        pipeline: &ast::Pipeline,
        input: Input,
    ) -> Reading<String> {
        let mark = self.successes.len();
        let mut piped: Option<String> = None;
        for command in &pipeline.seq {
            if !self.scope.fails_pipes {
                self.doubt_since(mark);
            }
            let read =
                |reader: &mut Self| reader.command(script, command, piped.as_deref().or(input));
            piped = Some(if pipeline.seq.len() == 1 { read(self) } else { self.isolated(read) }?);
        }
        if pipeline.bang {
            self.doubt_since(mark);
        }
        Ok(piped.unwrap_or_default())
    }

    fn command(
        &mut self,
        script: &Script,
        command: &ast::Command,
        input: Input,
    ) -> Reading<String> {
        match command {
            ast::Command::Simple(simple) => self.simple(script, simple, input),
            ast::Command::Compound(compound, redirects) => {
                self.redirected(script, compound, redirects.as_ref(), input)
            }
            ast::Command::Function(function) => {
                let ast::FunctionBody(body, redirects) = &function.body;
                let read =
                    |reader: &mut Self| reader.redirected(script, body, redirects.as_ref(), None);
                self.isolated(|reader| reader.without_status(read))?;
                Ok(String::new())
            }
            // The lexer gives `[[ ]]` to the grammar as a simple command.
            ast::Command::ExtendedTest(..) => Ok(String::new()),
        }
    }

    fn simple(
        &mut self,
        script: &Script,
        command: &ast::SimpleCommand,
        input: Input,
    ) -> Reading<String> {
        let mut redirections = Redirections::default();
        let mut arguments = Vec::new();
        let mut assignments = Vec::new();
        let name = command.word_or_name.clone().map(Item::Word);
        let prefix = command.prefix.iter().flat_map(|prefix| &prefix.0);
        let suffix = command.suffix.iter().flat_map(|suffix| &suffix.0);
        for item in prefix.chain(&name).chain(suffix) {
            match item {
                Item::IoRedirect(redirect) => self.redirect(script, redirect, &mut redirections)?,
                Item::Word(word) => match script.word(&word.value) {
                    word if arguments.is_empty() && assignment_name(word).is_some() => {
                        assignments.push(self.expand_whole(script, word)?);
                    }
                    word => self.expand(script, word, &mut arguments)?,
                },
                // The lexer makes plain words of these.
                Item::AssignmentWord(..) | Item::ProcessSubstitution(..) => {}
            }
        }
        if arguments.is_empty() {
            assignments.iter().for_each(|assignment| self.assign(assignment));
        }
        let first = self.commands_found();
        let output = self.run(&arguments, redirections.input.as_deref().or(input))?;
        let command = (first < self.commands_found()).then_some(first);
        self.deliver(output, &redirections, command)
    }

    fn redirected(
        &mut self,
        script: &Script,
        compound: &Compound,
        redirects: Option<&ast::RedirectList>,
        input: Input,
    ) -> Reading<String> {
        let mut redirections = Redirections::default();
        for redirect in redirects.iter().flat_map(|redirects| &redirects.0) {
            self.redirect(script, redirect, &mut redirections)?;
        }
        let output = self.compound(script, compound, redirections.input.as_deref().or(input))?;
        self.deliver(output, &redirections, None)
    }

    fn compound(&mut self, script: &Script, compound: &Compound, input: Input) -> Reading<String> {
        let read = |reader: &mut Self, list| reader.list(script, list, input);
        let mark = self.successes.len();
        let output = self.nested(|reader| match compound {
            Compound::BraceGroup(group) => read(reader, &group.list),
            Compound::Subshell(subshell) => reader.isolated(|reader| read(reader, &subshell.list)),
            Compound::ForClause(clause) => reader.for_loop(script, clause, input),
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                reader.without_status(|reader| read(reader, &clause.0))?;
                Ok(uncertain(&reader.perhaps(|reader| read(reader, &clause.1.list))?))
            }
            Compound::IfClause(clause) => {
                read(reader, &clause.condition)?;
                let elses = clause.elses.iter().flatten();
                let others =
                    elses.map(|branch| branch.condition.iter().chain([&branch.body]).collect());
                reader.branches(
                    script,
                    [vec![&clause.then]].into_iter().chain(others).collect(),
                    input,
                    mark,
                )
            }
            Compound::CaseClause(clause) => {
                reader.expand_whole(script, script.word(&clause.value.value))?;
                reader.branches(
                    script,
                    clause.cases.iter().map(|arm| arm.cmd.iter().collect()).collect(),
                    input,
                    mark,
                )
            }
            // The lexer gives these to the grammar in other forms.
            Compound::Arithmetic(_) | Compound::ArithmeticForClause(_) | Compound::Coprocess(_) => {
                Ok(String::new())
            }
        });
        if !matches!(compound, Compound::BraceGroup(_) | Compound::Subshell(_)) {
            self.doubt_since(mark);
        }
        output
    }

    /// Reads branches of which one may run. Each starts from the scope before them all, and only the
    /// first from the successes since `mark`, which are its condition's.
    fn branches(
        &mut self,
        script: &Script,
        branches: Vec<Vec<&ast::CompoundList>>,
        input: Input,
        mark: usize,
    ) -> Reading<String> {
        let mut after = self.scope.clone();
        let mut output = String::new();
        for branch in branches {
            self.isolated(|reader| {
                for list in branch {
                    output += &reader.list(script, list, input)?;
                }
                after.keep_common(&reader.scope);
                Ok(())
            })?;
            self.doubt_since(mark);
        }
        self.scope = after;
        Ok(uncertain(&output))
    }

    /// Reads the body once for each word or, if they are too many, once with its variable unknown.
    fn for_loop(
        &mut self,
        script: &Script,
        clause: &ast::ForClauseCommand,
        input: Input,
    ) -> Reading<String> {
        let name = match script.word(&clause.variable_name) {
            [Piece::Bare(name)] => name.as_str(),
            _ => "",
        };
        let mut values = Vec::new();
        for word in clause.values.iter().flatten() {
            self.expand(script, script.word(&word.value), &mut values)?;
        }
        let outer_passes = self.passes;
        if values.is_empty() || outer_passes * values.len() > MAX_UNROLLED {
            self.scope.forget(name);
            return Ok(uncertain(
                &self.perhaps(|reader| reader.list(script, &clause.body.list, input))?,
            ));
        }
        self.passes *= values.len();
        let mut output = String::new();
        for value in values {
            self.scope.assign(name, &value.text);
            output +=
                &self.without_status(|reader| reader.list(script, &clause.body.list, input))?;
        }
        self.passes = outer_passes;
        Ok(output)
    }
}

/// The output of commands that may not run, or may run many times.
fn uncertain(output: &str) -> String {
    if output.is_empty() { String::new() } else { OPAQUE.to_string() }
}
