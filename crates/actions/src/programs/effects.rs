//! What each kind of program in the table of [`files`](super::files) reads, writes and prints.

use heeded_receipts::action::Change;

use super::files::Usage;
use super::invocation::Invocation;
use super::sed;
use crate::bash::assigned_name;
use crate::holes::{OPAQUE, START};
use crate::limits::Reading;
use crate::paths;
use crate::reader::{Reader, Target};

/// A copy, a move or a link.
pub(crate) struct Transfer<'a> {
    pub(crate) sources: &'a [&'a str],
    pub(crate) destination: &'a str,
    /// Whether the destination is known to be a folder, into which the sources go.
    pub(crate) is_into_folder: bool,
    pub(crate) is_recursive: bool,
    pub(crate) is_move: bool,
    pub(crate) command: usize,
}

impl Reader {
    /// Notes what a program reads and writes, and returns its output.
    pub(super) fn use_files(
        &mut self,
        usage: Usage,
        call: &Invocation,
        command: usize,
    ) -> Reading<String> {
        let operands = call.operands.as_slice();
        let unknown = OPAQUE.to_string();
        let target = |change| Target::new("", change, Some(command));
        if call.has_any("--dry-run --cached --files") {
            return Ok(unknown);
        }
        match usage {
            Usage::Prints => return self.cat(call),
            Usage::Reads => {
                self.read_all(operands)?;
                self.write_all(call.values("--output"), target(Change::Replace), &unknown)?;
            }
            Usage::ReadsFirst => self.read_all(operands.get(..1).unwrap_or_default())?,
            Usage::Searches(script_options) => {
                self.search(call, script_options, target(Change::Edit))?
            }
            Usage::Sed | Usage::Perl => self.edit_stream(usage, call, target(Change::Edit))?,
            Usage::Tee => {
                let change = if call.has("--append") { Change::Append } else { Change::Replace };
                let text = call.input.unwrap_or(&unknown);
                self.write_all(operands.iter().copied(), target(change), text)?;
                self.spend(text.len())?;
                return Ok(text.to_owned());
            }
            Usage::Touches => {
                self.write_all(operands.iter().copied(), target(Change::Append), "")?
            }
            Usage::Truncates => {
                let change =
                    if call.values("--size").eq(["0"]) { Change::Replace } else { Change::Edit };
                self.write_all(operands.iter().copied(), target(change), "")?;
            }
            Usage::Deletes => {
                let target = Target { is_tree: call.has("-r"), ..target(Change::Delete) };
                self.write_all(operands.iter().copied(), target, "")?;
            }
            Usage::Copies | Usage::Moves | Usage::Links => self.copy(usage, call, command)?,
            Usage::Restores => {
                self.write_all(restored(call).iter().copied(), target(Change::Replace), &unknown)?
            }
            Usage::Dd => {
                let read: Vec<_> =
                    operands.iter().filter_map(|operand| operand.strip_prefix("if=")).collect();
                self.read_all(&read)?;
                let written = operands.iter().filter_map(|operand| operand.strip_prefix("of="));
                self.write_all(
                    written,
                    target(Change::Replace),
                    call.input.filter(|_| read.is_empty()).unwrap_or(&unknown),
                )?;
            }
            Usage::Downloads(option) => {
                self.write_all(call.values(option), target(Change::Replace), &unknown)?
            }
        }
        Ok(unknown)
    }

    fn read_all(&mut self, paths: &[&str]) -> Reading<()> {
        paths
            .iter()
            .filter(|path| **path != "-")
            .try_for_each(|path| self.add_read(path, false).map(drop))
    }

    /// Writes `text` to each of `paths`, in the way that `like` says.
    fn write_all<'a>(
        &mut self,
        paths: impl Iterator<Item = &'a str>,
        like: Target,
        text: &str,
    ) -> Reading<()> {
        paths
            .filter(|path| *path != "-")
            .try_for_each(|path| self.add_write(Target { path, ..like }, text))
    }

    fn cat(&mut self, call: &Invocation) -> Reading<String> {
        let mut output = String::new();
        for path in if call.operands.is_empty() { &["-"] } else { call.operands.as_slice() } {
            let content = match *path {
                "-" | "/dev/stdin" => call.input.map_or(OPAQUE.into(), str::to_owned),
                _ => self.add_read(path, false)?,
            };
            self.spend(content.len())?;
            output += &content;
        }
        Ok(output)
    }

    fn search(&mut self, call: &Invocation, script_options: &str, edit: Target) -> Reading<()> {
        // After `--args`, the operands of `jq` are values.
        if call.has("--args") {
            return Ok(());
        }
        let files = call.operands.iter().copied().skip(usize::from(!call.has_any(script_options)));
        let is_variable = |operand: &&str| call.name == "awk" && assigned_name(operand).is_some();
        let files: Vec<_> = files.filter(|operand| !is_variable(operand)).collect();
        if call.name == "awk" && call.values("-i").any(|library| library == "inplace") {
            return self.write_all(files.into_iter(), edit, "");
        }
        self.read_all(&call.values("-f").chain(files).collect::<Vec<_>>())
    }

    /// `sed` and `perl`, which print their files or, with `-i`, change them.
    fn edit_stream(&mut self, usage: Usage, call: &Invocation, edit: Target) -> Reading<()> {
        let is_sed = matches!(usage, Usage::Sed);
        let mut operands = call.operands.as_slice();
        // On macOS `-i` takes the next word: an empty one, or the ending of the backup.
        if let [suffix, rest @ ..] = operands {
            let follows_option = || {
                call.arguments
                    .windows(2)
                    .any(|pair| pair[0].text == "-i" && pair[1].text == *suffix)
            };
            if is_sed
                && (suffix.is_empty()
                    || (suffix.starts_with('.') && !rest.is_empty() && follows_option()))
            {
                operands = rest;
            }
        }
        let mut scripts: Vec<_> = call.values("-e").collect();
        if let ([first, rest @ ..], false) = (operands, call.has_any("-e -f")) {
            scripts.extend(is_sed.then_some(first));
            operands = rest;
        }
        if call.has("-i") {
            let script = scripts.join("\n");
            let added =
                if is_sed { sed::added_by_sed(&script) } else { sed::added_by_perl(&script) };
            self.write_all(operands.iter().copied(), edit, &added)
        } else if is_sed || call.has_any("-p -n") {
            self.read_all(operands)
        } else {
            Ok(())
        }
    }

    fn copy(&mut self, usage: Usage, call: &Invocation, command: usize) -> Reading<()> {
        let folder = call.values("--target-directory").last();
        let (sources, destination) = match (folder, call.operands.as_slice(), usage) {
            _ if call.has("--directory") => return Ok(()),
            (Some(folder), sources, _) => (sources, folder),
            (None, sources @ [_], Usage::Links) => (sources, "."),
            (None, [sources @ .., last], _) => (sources, *last),
            (None, [], _) => return Ok(()),
        };
        let transfer = Transfer {
            sources,
            destination,
            is_into_folder: folder.is_some(),
            is_recursive: call.has_any("--recursive --archive"),
            is_move: matches!(usage, Usage::Moves),
            command,
        };
        if !matches!(usage, Usage::Links) {
            return self.transfer(&transfer);
        }
        sources.iter().try_for_each(|source| {
            let link = transfer.path_of(source);
            self.add_write(Target::new(&link, Change::Replace, Some(command)), &OPAQUE.to_string())
        })
    }

    pub(crate) fn transfer(&mut self, transfer: &Transfer) -> Reading<()> {
        let command = Some(transfer.command);
        for source in transfer.sources {
            let name = paths::name(source);
            let may_be_folder =
                source.ends_with('/') || !name.trim_start_matches('.').contains('.');
            let is_tree = transfer.is_recursive || (transfer.is_move && may_be_folder);
            let content = if transfer.is_move {
                let content = self.content(source)?;
                self.add_write(
                    Target { is_tree, ..Target::new(source, Change::Delete, command) },
                    "",
                )?;
                content
            } else {
                self.add_read(source, transfer.is_recursive)?
            };
            // `cp -r a/. b` adds to `b`, and leaves alone whatever else is in it.
            let is_tree = is_tree && name != ".";
            let path = transfer.path_of(source);
            self.add_write(
                Target { is_tree, ..Target::new(&path, Change::Replace, command) },
                &content,
            )?;
        }
        Ok(())
    }
}

impl Transfer<'_> {
    /// Where one of the sources ends up.
    fn path_of(&self, source: &str) -> String {
        let is_folder = self.is_into_folder
            || self.sources.len() > 1
            || source.contains('*')
            || self.destination.ends_with(['/', START])
            || self.destination == "/tmp"
            || matches!(paths::name(self.destination), "." | ".." | "~");
        if is_folder {
            format!("{}/{}", self.destination, paths::name(source))
        } else {
            self.destination.to_owned()
        }
    }
}

/// The files that `git restore` or `git checkout` overwrites. Without `--`, an operand of
/// `git checkout` may be a branch, so only those after the first count.
fn restored<'a>(call: &'a Invocation) -> &'a [&'a str] {
    let is_only_index = call.has("--staged") && !call.has("--worktree");
    let first = match call.separator {
        _ if is_only_index || call.has_any("-b -B --orphan") => return &[],
        _ if call.name == "git restore" => 0,
        Some(separator) => separator,
        None => usize::from(!call.has_any("--ours --theirs")),
    };
    call.operands.get(first..).unwrap_or_default()
}
