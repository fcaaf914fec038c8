//! What is kept of an action: its commands and paths, without any text that it adds to a file.

use std::borrow::Cow;
use std::collections::HashSet;

use heeded_receipts::Json;
use heeded_receipts::action::{Action, Change, Command, File, Place, Write};
use serde::{Deserialize, Serialize};

use super::excerpt;

const MOST_COMMANDS: usize = 48;
const MOST_WRITES: usize = 48;
const COMMAND_BYTES: usize = 200;
const PATH_BYTES: usize = 300;
const LINE_BYTES: usize = 400;
const ARGUMENT_BYTES: usize = 120;
/// A credential that starts in what is kept ends within this much.
const MASKED_BYTES: usize = 8 << 10;

/// Their arguments are the text that ends up in a file.
const PRINTERS: [&str; 4] = ["echo", "printf", "Write-Output", "write-output"];

/// Hides the credentials in a text.
pub type Mask = fn(&str) -> Cow<'_, str>;

/// As much of an action as a gate needs later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trace {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commands: Vec<TracedCommand>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    writes: Vec<TracedWrite>,
    /// Whether it writes more files than are listed.
    #[serde(skip_serializing_if = "is_default")]
    writes_more: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct TracedCommand {
    text: String,
    #[serde(skip_serializing_if = "is_default")]
    sets_status: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct TracedWrite {
    path: String,
    place: Place,
    change: Change,
    #[serde(skip_serializing_if = "is_default")]
    is_partial: bool,
    #[serde(skip_serializing_if = "is_default")]
    is_tree: bool,
    #[serde(skip_serializing_if = "is_default")]
    command: Option<usize>,
}

impl Trace {
    /// The trace of an action whose files have been placed.
    pub fn of(action: &Action, mask: Mask) -> Self {
        let commands = action.commands.iter().zip(without_content(action)).take(MOST_COMMANDS);
        let traced = |(command, text): (&Command, Cow<'_, str>)| TracedCommand {
            text: kept(&text, mask, COMMAND_BYTES),
            sets_status: command.sets_status,
        };
        let commands: Vec<_> = commands.map(traced).collect();
        let traced = |write: &Write| TracedWrite {
            path: excerpt(&write.file.path, PATH_BYTES),
            place: write.file.place,
            change: write.change,
            is_partial: write.file.is_partial,
            is_tree: write.file.is_tree,
            command: write.command,
        };
        let is_cut_off = |write: &Write| write.command.is_some_and(|at| at >= MOST_COMMANDS);
        Self {
            commands,
            writes: action.writes.iter().take(MOST_WRITES).map(traced).collect(),
            writes_more: action.writes.len() > MOST_WRITES || action.writes.iter().any(is_cut_off),
        }
    }

    /// Whether it has no command and no write.
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty() && self.writes.is_empty()
    }

    /// Whether it writes a file.
    pub fn has_writes(&self) -> bool {
        !self.writes.is_empty()
    }

    pub(super) fn is_an_edit(&self) -> bool {
        self.commands.is_empty() && self.has_writes()
    }

    /// The action again, as far as it was kept. `parse` reads one command's text. Writes that were too
    /// many to list come back as the removal of the whole checkout, which meets any glob.
    pub fn action(&self, mut parse: impl FnMut(&str) -> Command) -> Action {
        let mut action = Action::default();
        for traced in &self.commands {
            let mut command = parse(&traced.text);
            command.sets_status = traced.sets_status;
            action.commands.push(command);
        }
        let everything = self.writes_more.then(|| TracedWrite {
            place: Place::Checkout,
            change: Change::Delete,
            is_tree: true,
            command: self.commands.len().checked_sub(1),
            ..TracedWrite::default()
        });
        for traced in self.writes.iter().chain(&everything) {
            let mut file = File::new(&traced.path);
            file.place = traced.place;
            file.is_partial = traced.is_partial;
            file.is_tree = traced.is_tree;
            let mut write = Write::new(file, traced.change);
            write.command = traced.command;
            action.writes.push(write);
        }
        action
    }
}

/// An action in brief, for a person: its command line, or else its files. Credentials are masked, and
/// what it adds to a file or feeds to a program is left out.
pub fn described(action: &Action, mask: Mask) -> String {
    let holds_content = |line: &str| {
        line.contains("<<") || action.writes.iter().any(|write| !write.added.is_empty())
    };
    let written = action.writes.iter().map(|write| &write.file);
    let paths = |files: &mut dyn Iterator<Item = &File>| {
        Vec::from_iter(files.take(MOST_WRITES).map(|file| file.path.as_str())).join(", ")
    };
    let text = match action.line.as_deref() {
        None => paths(&mut written.chain(&action.reads)),
        // Nothing shows which part of such a line is content.
        Some(line) if action.commands.is_empty() && line.contains(['\n', '>', '{']) => "...".into(),
        Some(line) if holds_content(line) => {
            let texts = action.commands.iter().zip(without_content(action));
            let outer = texts.filter(|(command, _)| command.wrapper.is_none()).take(MOST_COMMANDS);
            let commands = Vec::from_iter(outer.map(|(_, text)| text)).join("; ");
            match paths(&mut written.into_iter()) {
                files if files.is_empty() => commands,
                files => format!("{commands}  (writes {files})"),
            }
        }
        Some(line) => line.to_owned(),
    };
    kept(&text, mask, LINE_BYTES)
}

/// The arguments of a call that has no action, in brief. Text of several lines is left out.
pub fn arguments_in_brief(arguments: &Json, mask: Mask) -> String {
    let brief = |(key, value): (&String, &Json)| match value {
        Json::String(text) if !text.contains('\n') => {
            kept(&format!("{key}={text}"), mask, ARGUMENT_BYTES)
        }
        Json::String(_) | Json::Array(_) | Json::Object(_) => format!("{key}=..."),
        plain => kept(&format!("{key}={plain}"), mask, ARGUMENT_BYTES),
    };
    let members = arguments.as_object().into_iter().flatten().take(MOST_COMMANDS);
    excerpt(&Vec::from_iter(members.map(brief)).join(" "), LINE_BYTES)
}

/// Each command's text. Where the line adds text to a file, the words that may be that text are left out.
fn without_content(action: &Action) -> impl Iterator<Item = Cow<'_, str>> {
    let adding = || action.writes.iter().filter(|write| !write.added.is_empty());
    let has_content = adding().next().is_some();
    let writers: HashSet<_> = adding().filter_map(|write| write.command).collect();
    let wrappers: HashSet<_> = action.commands.iter().filter_map(|inner| inner.wrapper).collect();
    action.commands.iter().enumerate().map(move |(at, command)| {
        let program = command.program.text.as_str();
        let may_be_all_content =
            writers.contains(&at) || wrappers.contains(&at) || PRINTERS.contains(&program);
        match command.text.split_once(['\'', '"']) {
            _ if !has_content => command.text.as_str().into(),
            _ if may_be_all_content => format!("{program} ...").into(),
            Some((unquoted, _)) => format!("{unquoted}...").into(),
            None => command.text.as_str().into(),
        }
    })
}

fn kept(text: &str, mask: Mask, most_bytes: usize) -> String {
    excerpt(&mask(&text[..text.floor_char_boundary(MASKED_BYTES)]), most_bytes)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_that_are_too_many_to_list_stand_for_the_whole_checkout() {
        let mut action = Action::default();
        action.writes = vec![Write::new(File::new("notes.md"), Change::Replace); 1000];
        let trace = Trace::of(&action, |text| text.into());
        let again = trace.action(|_| Command::default());
        let last = again.writes.last().unwrap();
        assert_eq!(again.writes.len(), MOST_WRITES + 1);
        assert!(last.file.path.is_empty() && last.file.is_tree && last.change == Change::Delete);
    }

    #[test]
    fn arguments_in_brief_hold_no_text_of_several_lines() {
        let arguments = r#"{"n":2.50,"path":"a.txt","content":"a\nb","rows":[1]}"#.parse().unwrap();
        let brief = arguments_in_brief(&arguments, |text| text.into());
        let mut members: Vec<_> = brief.split(' ').collect();
        members.sort_unstable();
        assert_eq!(members, ["content=...", "n=2.50", "path=a.txt", "rows=..."]);
    }
}
