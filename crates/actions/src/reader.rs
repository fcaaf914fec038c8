//! The state of reading one command line, and the action that it builds up.

use std::collections::HashMap;

use heeded_receipts::action::{Action, Change, Command, File, Write};

use crate::holes::{Holes, OPAQUE, START, is_all_holes, is_hole};
use crate::limits::{MAX_DEPTH, MAX_LINE_BYTES, MAX_WORK, Reading, Unknown};
use crate::paths;
use crate::scope::Scope;
use crate::status::Successes;

/// What it costs to keep any word, line or file, beyond its own bytes.
const ITEM_COST: usize = 32;

pub(crate) struct Reader {
    action: Action,
    /// Where in the line each of the action's commands stands.
    positions: Vec<usize>,
    /// What the line has written to each file, by the file's path.
    contents: HashMap<String, String>,
    work: usize,
    words_seen: usize,
    pub(crate) holes: Holes,
    pub(crate) scope: Scope,
    pub(crate) successes: Successes,
    pub(crate) depth: usize,
    /// The command that runs whatever is read at this point.
    pub(crate) wrapper: Option<usize>,
    /// How many times the loops around this point are unrolled.
    pub(crate) passes: usize,
}

impl Reader {
    /// What `read` finds in a line. If it stops at a limit, what it found until then is kept.
    pub(crate) fn read_line(line: &str, read: impl FnOnce(&mut Self) -> Reading<String>) -> Action {
        let mut reader = Self {
            action: Action::default(),
            positions: Vec::new(),
            contents: HashMap::new(),
            work: 0,
            words_seen: 0,
            holes: Holes::default(),
            scope: Scope::new(),
            successes: Successes::default(),
            depth: 0,
            wrapper: None,
            passes: 1,
        };
        let outcome =
            if line.len() > MAX_LINE_BYTES { Err(Unknown::TooLong) } else { read(&mut reader) };
        if let Err(reason) = outcome {
            reader.action.unknown = Some(reason.to_string());
        }
        // What was not read may hide any status.
        if reader.action.unknown.is_some() {
            reader.doubt_since(0);
        }
        reader.action.line = Some(line.to_owned());
        reader.finish()
    }

    /// Puts the commands in written order. A substitution is found before the command around it.
    fn finish(self) -> Action {
        let Self { mut action, positions, successes, .. } = self;
        successes.mark(&mut action.commands, &positions);
        if positions.is_sorted() {
            return action;
        }
        let mut commands: Vec<_> = action.commands.drain(..).enumerate().collect();
        commands.sort_by_key(|(found, _)| positions[*found]);
        let mut new_indices = vec![0; commands.len()];
        for (index, (found, command)) in commands.into_iter().enumerate() {
            new_indices[found] = index;
            action.commands.push(command);
        }
        let wrappers = action.commands.iter_mut().map(|command| &mut command.wrapper);
        for index in wrappers.chain(action.writes.iter_mut().map(|write| &mut write.command)) {
            *index = index.and_then(|found| new_indices.get(found).copied());
        }
        action
    }

    /// Counts the work of copying some bytes, and stops the reading once there has been too much.
    pub(crate) fn spend(&mut self, bytes: usize) -> Reading<()> {
        self.work = self.work.saturating_add(bytes).saturating_add(ITEM_COST);
        if self.work > MAX_WORK { Err(Unknown::TooMuchWork) } else { Ok(()) }
    }

    /// Reads something that lies one level deeper.
    pub(crate) fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Reading<T>) -> Reading<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Unknown::TooDeep);
        }
        self.depth += 1;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }

    /// Reads something whose changes of folder and variables do not last.
    pub(crate) fn isolated<T>(&mut self, read: impl FnOnce(&mut Self) -> Reading<T>) -> Reading<T> {
        self.spend(self.scope.weight())?;
        let outer = self.scope.clone();
        let outcome = read(self);
        self.scope = outer;
        outcome
    }

    /// Reads something that may or may not run.
    pub(crate) fn perhaps<T>(&mut self, read: impl FnOnce(&mut Self) -> Reading<T>) -> Reading<T> {
        self.spend(self.scope.weight())?;
        let before = self.scope.clone();
        let outcome = read(self);
        self.scope.keep_common(&before);
        outcome
    }

    /// Notes that some program cannot be known. The first reason is the one that is given.
    pub(crate) fn cannot_know(&mut self, reason: Unknown) {
        self.action.unknown.get_or_insert_with(|| reason.to_string());
    }

    /// A number for the next word, higher than that of every word before it.
    pub(crate) fn next_position(&mut self) -> usize {
        self.words_seen += 1;
        self.words_seen
    }

    /// From here on, the line's success no longer shows that the commands since `mark` succeeded.
    pub(crate) fn doubt_since(&mut self, mark: usize) {
        self.successes.doubt_since(mark, self.words_seen);
    }

    /// The same, and gives those commands, for a caller that may find them certain after all.
    pub(crate) fn set_aside_since(&mut self, mark: usize) -> Vec<usize> {
        let commands = self.successes.since(mark).to_vec();
        self.doubt_since(mark);
        commands
    }

    /// Reads something whose exit status says nothing of the commands in it.
    pub(crate) fn without_status<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Reading<T>,
    ) -> Reading<T> {
        let mark = self.successes.len();
        let outcome = read(self);
        self.doubt_since(mark);
        outcome
    }

    /// Whether the command that was read last ends the shell with a failure.
    pub(crate) fn has_just_exited(&self) -> bool {
        self.action.commands.last().is_some_and(|last| {
            last.program.text == "exit" && last.words.first().is_none_or(|code| code.text != "0")
        })
    }

    pub(crate) fn commands_found(&self) -> usize {
        self.action.commands.len()
    }

    /// Adds a command, and returns its index.
    pub(crate) fn add_command(&mut self, mut command: Command, position: usize) -> Reading<usize> {
        self.spend(command.text.len())?;
        command.folder = self.file(".", true)?.unwrap_or_else(|| {
            let mut unknown = File::default();
            unknown.is_partial = true;
            unknown
        });
        self.action.commands.push(command);
        self.positions.push(position);
        Ok(self.positions.len() - 1)
    }

    /// Where a path leads from the current folder.
    pub(crate) fn locate(&self, path: &str) -> String {
        self.scope.locate(&self.holes.as_path(path))
    }

    /// The file at a path, unless it is a device or nothing is known of it.
    pub(crate) fn file(&mut self, path: &str, is_tree: bool) -> Reading<Option<File>> {
        let located = self.locate(path);
        self.spend(located.len())?;
        if path.is_empty() || located.starts_with("/dev/") {
            return Ok(None);
        }
        let is_partial = located.starts_with(is_hole);
        let tidy = match located.strip_prefix(START) {
            Some(rest) => paths::normalise(&format!(".{rest}")),
            None if is_partial => known_rest(&located),
            None => paths::normalise(&located),
        };
        let says_nothing = match tidy.as_str() {
            "" => is_partial || !is_tree,
            _ => is_partial && tidy.chars().all(|next| is_hole(next) || "*/".contains(next)),
        };
        let mut file = File::new(&self.holes.as_variables(&tidy));
        file.is_partial = is_partial;
        file.is_tree = is_tree;
        self.spend(file.path.len())?;
        Ok((!says_nothing).then_some(file))
    }

    /// Notes a read, and returns the file's content as far as the line itself wrote it.
    pub(crate) fn add_read(&mut self, path: &str, is_tree: bool) -> Reading<String> {
        let file = self.file(path, is_tree)?;
        self.action.reads.extend(file);
        self.content(path)
    }

    /// A file's content, as far as the line itself wrote it.
    pub(crate) fn content(&mut self, path: &str) -> Reading<String> {
        let known = self.contents.get(&paths::normalise(&self.locate(path)));
        let content = known.cloned().unwrap_or_else(|| OPAQUE.to_string());
        self.spend(content.len())?;
        Ok(content)
    }

    /// Notes a write that puts `text` in a file.
    pub(crate) fn add_write(&mut self, target: Target, text: &str) -> Reading<()> {
        let Target { path, change, is_tree, command } = target;
        self.spend(text.len())?;
        let key = paths::normalise(&self.locate(path));
        match change {
            Change::Replace => _ = self.contents.insert(key, text.to_owned()),
            Change::Append => self.contents.entry(key).or_insert(OPAQUE.into()).push_str(text),
            _ => _ = self.contents.remove(&key),
        }
        let Some(file) = self.file(path, is_tree)? else { return Ok(()) };
        let mut write = Write::new(file, change);
        write.command = command;
        write.removed = (change == Change::Append).then(Vec::new);
        for line in text.lines().filter(|line| !is_all_holes(line)) {
            let line = self.holes.as_written(line);
            self.spend(line.len())?;
            write.added.push(line);
        }
        self.action.writes.push(write);
        Ok(())
    }

    /// Notes the writes of a patch that a command applies.
    pub(crate) fn add_patch(&mut self, patch: &str, command: usize) -> Reading<()> {
        let patch = self.holes.as_written(patch);
        self.spend(patch.len())?;
        for mut write in crate::patches::writes(&patch) {
            if let Some(file) = self.file(&write.file.path, false)? {
                write.file = file;
                write.command = Some(command);
                self.action.writes.push(write);
            }
        }
        Ok(())
    }
}

/// A file that is written, and how.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub(crate) path: &'a str,
    pub(crate) change: Change,
    pub(crate) is_tree: bool,
    pub(crate) command: Option<usize>,
}

impl<'a> Target<'a> {
    pub(crate) fn new(path: &'a str, change: Change, command: Option<usize>) -> Self {
        Self { path, change, is_tree: false, command }
    }
}

/// What follows the unknown start of a path. `$NAME.sql` stays whole, since its end is known.
fn known_rest(path: &str) -> String {
    let rest = path.split_once('/').map_or(path, |(_, rest)| rest);
    let rest = paths::normalise(&format!("./{rest}"));
    let names: Vec<_> =
        rest.split('/').skip_while(|name| *name == ".." || is_all_holes(name)).collect();
    names.join("/")
}
