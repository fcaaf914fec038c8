//! The commands that change the shell itself, or whose output can be foreseen.

use super::invocation::Invocation;
use super::unwrap::joined;
use super::{known, printing};
use crate::bash::assigned_name;
use crate::holes::OPAQUE;
use crate::limits::{Reading, Unknown};
use crate::reader::Reader;

impl Reader {
    /// Carries out a builtin, and returns its output. Any other program's output is unknown.
    pub(super) fn builtin(&mut self, call: &Invocation, command: usize) -> Reading<String> {
        let first = call.operands.first().copied();
        match call.name.as_str() {
            "echo" => return Ok(printing::echo(call.arguments)),
            "printf" => {
                let output = printing::printf(call.arguments);
                self.spend(output.len())?;
                return Ok(output);
            }
            "pwd" => {
                self.spend(self.scope.weight())?;
                return Ok(format!("{}\n", self.scope.folder));
            }
            "mktemp" => return Ok(self.holes.add("$(mktemp)", temporary_path(call)).into()),
            "cd" | "pushd" => {
                let home = self.scope.variable("HOME").unwrap_or_default();
                let folder = self.holes.as_path(first.unwrap_or(&home));
                self.spend(self.scope.weight() + folder.len())?;
                if call.name == "cd" {
                    self.scope.change_folder(&folder)
                } else {
                    self.scope.push_folder(&folder)
                }
            }
            "popd" => self.scope.pop_folder(),
            "export" | "local" | "declare" | "typeset" | "readonly" => {
                call.operands.iter().for_each(|assignment| self.assign(assignment));
            }
            "read" | "unset" | "mapfile" | "readarray" | "getopts" => {
                call.operands.iter().for_each(|name| self.scope.forget(name));
            }
            "eval" => {
                let script = joined(call.arguments);
                if !script.is_empty() {
                    self.cannot_know(Unknown::Eval);
                }
                return self.nested(|reader| reader.bash(&script, call.input));
            }
            "trap" if call.operands.len() > 1 && first != Some("-") => {
                let script = first.unwrap_or_default();
                self.nested(|reader| reader.isolated(|reader| reader.bash(script, None)))?;
            }
            "apply_patch" | "applypatch" => {
                let patch = call.arguments.first().map(|argument| argument.text.as_str());
                self.add_patch(patch.or(call.input).unwrap_or_default(), command)?;
            }
            "set" => self.scope.set_options(call.arguments.iter().map(|word| word.text.as_str())),
            ":" | "true" | "false" | "exit" | "return" | "test" | "[" | "[[" | "mkdir"
            | "sleep" => {}
            _ if prints_settings(call) => {}
            _ => return Ok(OPAQUE.into()),
        }
        Ok(String::new())
    }

    /// Carries out `name=value`. After `+=` or `name[0]=`, the value is no longer known.
    pub(crate) fn assign(&mut self, assignment: &str) {
        let Some(name) = assigned_name(assignment) else { return };
        match assignment[name.len()..].strip_prefix('=') {
            Some(value) => self.scope.assign(name, value),
            None => self.scope.forget(name),
        }
    }
}

/// Such output has no command that a rule could be about, so it counts as empty.
fn prints_settings(call: &Invocation) -> bool {
    let program = call.name.split(' ').next().unwrap_or_default();
    known::prints_settings(program, call.arguments.first().map_or("", |first| &first.text))
}

/// Where `mktemp` makes its file, if that is known. The system's own folder is taken to be `/tmp`.
fn temporary_path(call: &Invocation) -> Option<String> {
    let mut words = call.arguments.iter().map(|argument| argument.text.as_str());
    match words.find(|word| !matches!(*word, "-d" | "--directory" | "-q" | "-u")) {
        None | Some("-t" | "-dt") => Some(format!("/tmp/{OPAQUE}")),
        Some(template) if template.starts_with('/') => Some(template.to_owned()),
        Some(_) => None,
    }
}
