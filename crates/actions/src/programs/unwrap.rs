//! Follows a wrapper to the command that it runs.

use super::Argument;
use super::invocation::Invocation;
use super::wrappers::{Runs, Wrapper, without_version};
use crate::holes::{OPAQUE, has_hole, is_all_holes};
use crate::limits::{MAX_UNROLLED, Reading, Unknown};
use crate::reader::Reader;
use crate::scope::Scope;

impl Reader {
    pub(super) fn unwrap(&mut self, wrapper: &Wrapper, call: &Invocation) -> Reading<String> {
        if call.has_any(wrapper.unless) {
            return Ok(OPAQUE.into());
        }
        // Only these run a command in the shell itself, where a `cd` lasts.
        if matches!(call.name.as_str(), "command" | "builtin" | "time") {
            return self.nested(|reader| reader.run(call.inner, call.input));
        }
        self.nested(|reader| reader.isolated(|reader| reader.run_inner(wrapper, call)))
    }

    fn run_inner(&mut self, wrapper: &Wrapper, call: &Invocation) -> Reading<String> {
        let mut output = String::new();
        for script in call.values(wrapper.script_option) {
            output += &self.new_shell(script, &[], &[], call.input)?;
        }
        output += &match wrapper.runs {
            Runs::Shell => self.shell(call)?,
            _ if call.inner.is_empty() && output.is_empty() => OPAQUE.into(),
            Runs::Package => {
                let mut inner = call.inner.to_vec();
                if let Some(program) = inner.first_mut() {
                    program.text.truncate(without_version(&program.text).len());
                }
                self.run(&inner, call.input)?
            }
            Runs::WithInput => self.xargs(call)?,
            Runs::Text if !call.has("-x") => self.new_shell(&joined(call.inner), &[], &[], None)?,
            Runs::Command if call.has("--shell-mode") => {
                self.new_shell(&joined(call.inner), &[], &[], None)?
            }
            Runs::PowerShell if !call.has("-File") => self.powershell(&joined(call.inner))?,
            _ => self.run(call.inner, call.input)?,
        };
        Ok(output)
    }

    fn shell(&mut self, call: &Invocation) -> Reading<String> {
        let own_words = &call.arguments[..call.arguments.len().saturating_sub(call.inner.len())];
        match call.inner {
            [text, parameters @ ..] if call.has("-c") => {
                self.new_shell(&text.text, own_words, parameters, call.input)
            }
            [script, ..]
                if !call.has("-s") && !matches!(script.text.as_str(), "-" | "/dev/stdin") =>
            {
                self.run(call.inner, call.input)
            }
            _ => self.new_shell(call.input.unwrap_or_default(), own_words, &[], None),
        }
    }

    /// Reads text that a new shell runs, with `$0` and the parameters after it.
    fn new_shell(
        &mut self,
        text: &str,
        options: &[Argument],
        parameters: &[Argument],
        input: Option<&str>,
    ) -> Reading<String> {
        if is_all_holes(text) {
            self.cannot_know(Unknown::Script);
            return Ok(OPAQUE.into());
        }
        self.scope = Scope::in_folder(self.scope.folder.clone());
        self.scope.set_options(options.iter().map(|option| option.text.as_str()));
        for (number, parameter) in parameters.iter().take(10).enumerate() {
            self.scope.assign(&number.to_string(), &parameter.text);
        }
        self.bash(text, input)
    }

    fn xargs(&mut self, call: &Invocation) -> Reading<String> {
        let is_plain = |input: &&str| !has_hole(input) && !input.contains(['\'', '"', '\\', '\0']);
        let known = call.input.filter(is_plain).filter(|_| !call.has_any("-d -0 -a"));
        self.spend(call.input.map_or(0, str::len))?;
        let named = call.values("-I").chain(call.values("-J")).chain(call.values("-i")).next();
        if let Some(placeholder) =
            named.or(call.has("-i").then_some("{}")).filter(|name| !name.is_empty())
        {
            let hole = self.holes.add(placeholder, None).to_string();
            let lines: Vec<_> = known.unwrap_or(&hole).lines().map(str::trim).collect();
            let lines =
                if (1..=MAX_UNROLLED).contains(&lines.len()) { lines } else { vec![&*hole] };
            return lines
                .iter()
                .map(|line| self.run_replacing(call.inner, placeholder, line))
                .collect();
        }
        let mut inner = call.inner.to_vec();
        let position = self.next_position();
        let unknown = self.holes.add("…", None).to_string();
        for word in known.unwrap_or(&unknown).split_whitespace() {
            self.spend(word.len())?;
            inner.push(Argument { text: word.to_owned(), position, is_name_literal: true });
        }
        self.run(&inner, None)
    }

    /// Runs a command with `value` in place of each `placeholder` in its words.
    pub(super) fn run_replacing(
        &mut self,
        command: &[Argument],
        placeholder: &str,
        value: &str,
    ) -> Reading<String> {
        let mut replaced = Vec::new();
        for argument in command {
            self.spend(
                argument.text.len()
                    + argument.text.matches(placeholder).count().saturating_mul(value.len()),
            )?;
            replaced
                .push(Argument { text: argument.text.replace(placeholder, value), ..*argument });
        }
        self.run(&replaced, None)
    }
}

pub(super) fn joined(arguments: &[Argument]) -> String {
    arguments.iter().map(|argument| argument.text.as_str()).collect::<Vec<_>>().join(" ")
}
