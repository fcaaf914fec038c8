//! The cmdlets that move between folders, or read and write files.

use heeded_receipts::action::{Change, Role, Word};

use crate::holes::OPAQUE;
use crate::limits::Reading;
use crate::programs::{Argument, Transfer};
use crate::reader::{Reader, Target};

#[derive(Clone, Copy)]
enum Cmdlet {
    SetLocation,
    PushLocation,
    PopLocation,
    WriteOutput,
    GetContent,
    /// Writes a value or its input, in this way unless it is told to append.
    Writes(Change),
    NewItem,
    RemoveItem,
    CopyItem,
    MoveItem,
}

/// Each cmdlet's names. A rule about any of them holds for all.
const CMDLETS: [(&[&str], Cmdlet); 13] = [
    (&["Set-Location", "cd", "sl", "chdir"], Cmdlet::SetLocation),
    (&["Push-Location", "pushd"], Cmdlet::PushLocation),
    (&["Pop-Location", "popd"], Cmdlet::PopLocation),
    (&["Write-Output", "echo"], Cmdlet::WriteOutput),
    (&["Get-Content", "cat", "gc", "type"], Cmdlet::GetContent),
    (&["Set-Content"], Cmdlet::Writes(Change::Replace)),
    (&["Add-Content", "ac"], Cmdlet::Writes(Change::Append)),
    (&["Out-File"], Cmdlet::Writes(Change::Replace)),
    (&["Tee-Object", "tee"], Cmdlet::Writes(Change::Replace)),
    (&["New-Item", "ni"], Cmdlet::NewItem),
    (&["Remove-Item", "rm", "ri", "del", "erase", "rd", "rmdir"], Cmdlet::RemoveItem),
    (&["Copy-Item", "cp", "copy", "cpi"], Cmdlet::CopyItem),
    (&["Move-Item", "mv", "move", "mi"], Cmdlet::MoveItem),
];

/// The parameters that take no value, each with what a Unix program would call it.
const SWITCHES: [&[&str]; 10] = [
    &["-Recurse", "-r", "-R", "--recursive"],
    &["-Force", "-f", "--force"],
    &["-Append"],
    &["-Raw"],
    &["-Wait"],
    &["-WhatIf"],
    &["-Confirm"],
    &["-NoNewline"],
    &["-PassThru"],
    &["-Verbose"],
];

/// A cmdlet's arguments.
#[derive(Default)]
struct Parameters<'a> {
    words: Vec<Word>,
    switches: Vec<&'static str>,
    named: Vec<(&'a str, &'a str)>,
    positional: Vec<&'a str>,
}

/// Whether `given` names a parameter. PowerShell ignores case, and accepts any start of a name.
fn abbreviates(given: &str, parameter: &str) -> bool {
    parameter.get(..given.len()).is_some_and(|start| start.eq_ignore_ascii_case(given))
}

impl<'a> Parameters<'a> {
    fn parse(arguments: &'a [Argument]) -> Self {
        let mut parameters = Self::default();
        let mut rest = arguments.iter().map(|argument| argument.text.as_str());
        while let Some(text) = rest.next() {
            let is_name = text.starts_with('-') && text[1..].starts_with(char::is_alphabetic);
            if !is_name {
                parameters.words.push(Word::new(text, Role::Operand));
                parameters.positional.push(text);
                continue;
            }
            let (name, attached) =
                text.split_once(':').map_or((text, None), |(name, value)| (name, Some(value)));
            let is_switch = |spellings: &&[&str]| {
                abbreviates(name, spellings[0])
                    || (matches!(name, "-rf" | "-fr") && spellings.len() > 1)
            };
            let mut word = Word::new(name, Role::Flag);
            let switches: Vec<_> = SWITCHES
                .into_iter()
                .filter(is_switch)
                .take(if name.len() == 2 { 1 } else { 2 })
                .collect();
            for spellings in switches.iter().filter(|_| attached != Some("$false")) {
                parameters.switches.push(spellings[0]);
                word.also.extend(
                    spellings
                        .iter()
                        .filter(|other| **other != name)
                        .map(|other| (*other).to_owned()),
                );
            }
            parameters.words.push(word);
            if let Some(value) =
                switches.is_empty().then(|| attached.or_else(|| rest.next())).flatten()
            {
                parameters.words.push(Word::new(value, Role::Value));
                parameters.named.push((name, value));
            }
        }
        parameters
    }

    fn has(&self, switch: &str) -> bool {
        self.switches.contains(&switch)
    }

    fn named(&self, names: &[&str]) -> Option<&'a str> {
        let is_named = |given| names.iter().any(|name| abbreviates(given, name));
        self.named.iter().find(|(given, _)| is_named(given)).map(|(_, value)| *value)
    }

    /// Its paths, and then its other positional values.
    fn values(&self) -> Vec<&'a str> {
        let path = self.named(&["-Path", "-LiteralPath", "-FilePath"]);
        path.into_iter().chain(self.positional.iter().copied()).collect()
    }
}

/// The paths in a list such as `a.txt,src\b.txt`.
fn paths(lists: &[&str]) -> Vec<String> {
    lists.iter().flat_map(|list| list.split(',')).map(|path| path.replace('\\', "/")).collect()
}

impl Reader {
    /// Notes a command and returns its output, if it is one of these cmdlets.
    pub(super) fn cmdlet(
        &mut self,
        command: &[Argument],
        input: Option<&str>,
    ) -> Reading<Option<String>> {
        let Some((first, arguments)) = command.split_first() else { return Ok(None) };
        let is_named =
            |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(&first.text));
        let Some((names, cmdlet)) = CMDLETS.into_iter().find(|(names, _)| is_named(names)) else {
            return Ok(None);
        };
        let mut parameters = Parameters::parse(arguments);
        let mut program = Word::new(&first.text, Role::Operand);
        // Every name but `rmdir`, which to a rule is a program that deletes only empty folders.
        let others = names.iter().filter(|name| **name != first.text && **name != "rmdir");
        program.also = others.map(|name| (*name).to_owned()).collect();
        let found = self.describe(command, program, std::mem::take(&mut parameters.words));
        let index = self.add_command(found, first.position)?;
        if parameters.has("-WhatIf") {
            return Ok(Some(OPAQUE.into()));
        }
        self.carry_out_cmdlet(cmdlet, &parameters, input, index).map(Some)
    }

    fn carry_out_cmdlet(
        &mut self,
        cmdlet: Cmdlet,
        parameters: &Parameters,
        input: Option<&str>,
        command: usize,
    ) -> Reading<String> {
        let values = parameters.values();
        let first = values.first().map(|path| path.replace('\\', "/"));
        let is_recursive = parameters.has("-Recurse");
        let unknown = OPAQUE.to_string();
        self.spend(self.scope.weight())?;
        match cmdlet {
            Cmdlet::SetLocation => self.scope.change_folder(first.as_deref().unwrap_or("~")),
            Cmdlet::PushLocation => self.scope.push_folder(first.as_deref().unwrap_or(".")),
            Cmdlet::PopLocation => self.scope.pop_folder(),
            Cmdlet::WriteOutput => return Ok(values.join("\n") + "\n"),
            Cmdlet::GetContent => {
                return paths(&values).iter().map(|path| self.add_read(path, false)).collect();
            }
            Cmdlet::NewItem
                if parameters
                    .named(&["-ItemType", "-Type"])
                    .is_some_and(|kind| abbreviates(kind, "Directory")) => {}
            Cmdlet::Writes(_) | Cmdlet::NewItem => {
                let change = match cmdlet {
                    Cmdlet::Writes(change) if !parameters.has("-Append") => change,
                    _ => Change::Append,
                };
                let named = parameters.named(&["-Value", "-InputObject"]);
                let given: Vec<_> =
                    named.into_iter().chain(values.iter().skip(1).copied()).collect();
                let text = if given.is_empty() {
                    input.unwrap_or(&unknown).to_owned()
                } else {
                    given.join("\n") + "\n"
                };
                let path: Vec<_> = first
                    .into_iter()
                    .chain(parameters.named(&["-Name"]).map(str::to_owned))
                    .collect();
                self.add_write(Target::new(&path.join("/"), change, Some(command)), &text)?;
            }
            Cmdlet::RemoveItem => {
                for path in &paths(&values) {
                    self.add_write(
                        Target {
                            is_tree: is_recursive,
                            ..Target::new(path, Change::Delete, Some(command))
                        },
                        "",
                    )?;
                }
            }
            Cmdlet::CopyItem | Cmdlet::MoveItem => {
                let mut sources = paths(&values);
                let named = parameters.named(&["-Destination"]).map(|path| path.replace('\\', "/"));
                let destination =
                    named.or_else(|| if sources.len() > 1 { sources.pop() } else { None });
                self.transfer(&Transfer {
                    sources: &sources.iter().map(String::as_str).collect::<Vec<_>>(),
                    destination: destination.as_deref().unwrap_or("."),
                    is_into_folder: false,
                    is_recursive,
                    is_move: matches!(cmdlet, Cmdlet::MoveItem),
                    command,
                })?;
            }
        }
        Ok(String::new())
    }
}
