//! What one command does, whichever shell it was written for.
//!
//! Three tables say what is known of programs: [`known`] has subcommands and options, [`wrappers`]
//! the programs that run others, and [`files`] those that read and write files.

mod builtins;
mod commit;
mod effects;
mod files;
mod find;
mod invocation;
mod known;
mod options;
mod printing;
mod scripts;
mod sed;
mod unwrap;
mod wrappers;

pub(crate) use effects::Transfer;
use heeded_receipts::action::{Command, Role, Word};
use invocation::Invocation;

use crate::holes::{OPAQUE, has_hole, written_length};
use crate::limits::{Reading, Unknown};
use crate::reader::Reader;

/// A word of a command, after the shell has expanded it.
#[derive(Clone)]
pub(crate) struct Argument {
    pub(crate) text: String,
    /// Where in the line it stands.
    pub(crate) position: usize,
    /// Whether what follows its last slash was written out, so that it can name a program.
    pub(crate) is_name_literal: bool,
}

impl Reader {
    /// Notes a command and all that it does, and returns its output.
    pub(crate) fn run(&mut self, command: &[Argument], input: Option<&str>) -> Reading<String> {
        let Some((first, arguments)) = command.split_first() else { return Ok(String::new()) };
        command.iter().try_for_each(|argument| self.spend(written_length(&argument.text)))?;
        let name = program_name(&first.text);
        if !first.is_name_literal || has_hole(name) {
            self.cannot_know(Unknown::Program);
            return Ok(OPAQUE.into());
        }
        let mut program = Word::new(name, Role::Operand);
        program.also = known::other_names(name);
        let mut call = Invocation::parse(known::usual_name(name), arguments, input);
        let words = std::mem::take(&mut call.words);
        let mut found = self.describe(command, program, words);
        let has_folder = call.folders().next().is_some();
        let in_folder = |reader: &mut Self| {
            for folder in call.folders() {
                reader.scope.change_folder(&reader.holes.as_path(folder));
                reader.spend(reader.scope.weight())?;
            }
            found.message = reader.commit_message(&call)?;
            let index = reader.add_command(found, first.position)?;
            let mark = reader.successes.len();
            let output = reader.carry_out(&call, index)?;
            if !wrappers::hands_on_status(&call.name) {
                reader.doubt_since(mark);
            }
            reader.successes.add(index);
            Ok(output)
        };
        if has_folder { self.isolated(in_folder) } else { in_folder(self) }
    }

    fn carry_out(&mut self, call: &Invocation, command: usize) -> Reading<String> {
        if let Some(wrapper) = wrappers::find(&call.name) {
            let outer = self.wrapper.replace(command);
            let output = self.unwrap(&wrapper, call);
            self.wrapper = outer;
            output
        } else if let Some(program) = files::find(&call.name).filter(|_| !call.asks_for_help()) {
            self.use_files(program.usage, call, command)
        } else if call.name == "find" {
            self.find(call, command)
        } else {
            self.builtin(call, command)
        }
    }

    /// A command as rules see it, with each hole as it was written.
    pub(crate) fn describe(
        &self,
        written: &[Argument],
        program: Word,
        mut words: Vec<Word>,
    ) -> Command {
        for word in words.iter_mut().filter(|word| !word.text.is_ascii()) {
            word.is_unknown = has_hole(&word.text);
            word.text = self.holes.as_written(&word.text);
            word.also.retain(|spelling| !has_hole(spelling));
        }
        let length = written.iter().map(|argument| argument.text.len() + 1).sum();
        let mut text = String::with_capacity(length);
        for argument in written {
            if !text.is_empty() {
                text.push(' ');
            }
            text.push_str(&quoted(&argument.text));
        }
        let mut command = Command::default();
        command.program = program;
        command.wrapper = self.wrapper;
        command.words = words;
        command.text = self.holes.as_written(&text);
        command
    }
}

/// A program's name, without its folder or what Windows adds to it.
fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    [".exe", ".EXE", ".cmd"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

/// A word as a person would type it.
fn quoted(word: &str) -> std::borrow::Cow<'_, str> {
    let is_special = |byte: u8| {
        matches!(
            byte,
            b' ' | b'\t'
                | b'\n'
                | b'\''
                | b'"'
                | b'$'
                | b'#'
                | b'&'
                | b'('
                | b')'
                | b';'
                | b'<'
                | b'>'
                | b'\\'
                | b'`'
                | b'|'
        )
    };
    if !word.is_empty() && !word.bytes().any(is_special) {
        word.into()
    } else if word.contains('\'') || has_hole(word) {
        let escaped = ['\\', '"', '$', '`']
            .iter()
            .fold(word.to_owned(), |text, special| text.replace(*special, &format!("\\{special}")));
        format!("\"{escaped}\"").into()
    } else {
        format!("'{word}'").into()
    }
}
