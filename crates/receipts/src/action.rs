//! What one call of a host's own tool would do, in words that no host owns.

use serde::{Deserialize, Serialize};

use crate::named_enum;

/// The commands that a call runs, the files that it reads and writes, and the text that it adds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Action {
    /// Each command whose program is known, in the order in which it is written. A wrapper and what
    /// it runs are two commands.
    pub commands: Vec<Command>,
    /// The files that it reads.
    pub reads: Vec<File>,
    /// The files that it writes.
    pub writes: Vec<Write>,
    /// The command line as it was written, if the call has one.
    pub line: Option<String>,
    /// Why some of the line's programs cannot be known, as a clause: "it runs `eval`".
    pub unknown: Option<String>,
    /// Whether the agent ends its turn. That is no call, and it does nothing else.
    pub finishes: bool,
}

/// One program, with its arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Command {
    /// The program's name, without its folder or `.exe`.
    pub program: Word,
    /// Its arguments. `--flag=value` is two words.
    pub words: Vec<Word>,
    /// The command as a person would read it.
    pub text: String,
    /// The folder that it runs in. An empty path that has not been placed is the call's own.
    pub folder: File,
    /// The message of the commit that it makes, if it gives one.
    pub message: Option<Message>,
    /// Which of the action's commands runs it, as `uv run` does.
    pub wrapper: Option<usize>,
    /// Whether it has succeeded if the whole line has. Behind `| tail`, `;` or `|| true`, it may not.
    pub sets_status: bool,
    /// How many of the commands right after it run only if it has succeeded, as in an `&&` chain.
    pub guards: usize,
}

/// A word of a command, with its quotes taken off.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Word {
    /// What it says. A part that only the shell can know stands as it was written.
    pub text: String,
    /// Its other spellings: `-r`, `-f`, `--recursive` and `--force` for the `-rf` of `rm`.
    pub also: Vec<String>,
    /// What it is to its program.
    pub role: Role,
    /// Whether it has a variable or a substitution, whose value is not known.
    pub is_unknown: bool,
}

named_enum! {
    /// What a word is to its program.
    #[derive(Default)]
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum Role {
        /// A subcommand, a file or any other plain argument.
        #[default]
        Operand = "operand",
        /// An option, or the `--` that ends them.
        Flag = "flag",
        /// The value of the option before it.
        Value = "value",
        /// A rule may name it or pass over it. It follows an option that may take a value, or is one
        /// of a list, as the goals of `make` are.
        OperandOrValue = "operand_or_value",
    }
}

/// A commit's message.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Message {
    /// As much of it as is known.
    pub text: String,
    /// Whether some of it is not known.
    pub is_partial: bool,
}

/// A file, or a folder with all that is in it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct File {
    /// Its path, with `/` between the names and no `.` among them. What it starts from depends on
    /// `place`. A wildcard that the shell would expand stays in it.
    pub path: String,
    /// Where it lies.
    pub place: Place,
    /// Whether the start of the path is not known, as in `$DIR/a.sql`. `path` is then the rest.
    pub is_partial: bool,
    /// Whether the call reaches all that is under it, if it is a folder.
    pub is_tree: bool,
}

named_enum! {
    /// Where a file lies.
    #[derive(Default)]
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum Place {
        /// Nobody has looked yet. The path is absolute, starts with `~`, or starts from the call's
        /// working folder.
        #[default]
        AsWritten = "as_written",
        /// In one of the project's checkouts, from whose root the path starts.
        Checkout = "checkout",
        /// Anywhere else. The path is absolute, or starts with `~` if it is in the user's home.
        Outside = "outside",
    }
}

/// A change to a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(default)]
#[non_exhaustive]
pub struct Write {
    /// The file.
    pub file: File,
    /// What is done to it.
    pub change: Change,
    /// The lines that it gains, as far as they are known.
    pub added: Vec<String>,
    /// The lines that it loses. `None` if they are not known. Once a file that is not Heeded's own has
    /// been placed, only those that come back with other spaces around them.
    pub removed: Option<Vec<String>>,
    /// Whether it exists already, if anyone has looked.
    pub exists: Option<bool>,
    /// Which of the action's commands does it, if one does.
    pub command: Option<usize>,
    /// What of Heeded's own it reaches, if anything.
    pub reaches: Option<OwnFiles>,
}

named_enum! {
    /// What is done to a file.
    #[derive(Default)]
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum Change {
        /// It is made, or all its content is replaced.
        #[default]
        Replace = "replace",
        /// Text is put at its end, or it is made if there is none.
        Append = "append",
        /// A part of it is changed.
        Edit = "edit",
        /// It is deleted, or moved away.
        Delete = "delete",
    }
}

named_enum! {
    /// The files that Heeded's rules depend on.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum OwnFiles {
        /// Heeded's home, with the store, the key and the tokens.
        Home = "home",
        /// A host's settings that hold Heeded's hooks, or a plugin of Heeded's.
        Hooks = "hooks",
    }
}

impl Action {
    /// The end of the agent's turn.
    pub fn finishing() -> Self {
        Self { finishes: true, ..Self::default() }
    }

    /// The same commands, which are started and not waited for.
    pub fn in_background(mut self) -> Self {
        self.commands.iter_mut().for_each(|command| command.sets_status = false);
        self
    }

    /// Whether it is known to do nothing that a rule could be about.
    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
            && self.reads.is_empty()
            && self.writes.is_empty()
            && self.unknown.is_none()
            && !self.finishes
    }
}

impl Word {
    /// A word that is known, and has no other spelling.
    pub fn new(text: &str, role: Role) -> Self {
        Self { text: text.to_owned(), role, ..Self::default() }
    }

    /// Its text, and then its other spellings.
    pub fn spellings(&self) -> impl Iterator<Item = &str> {
        [&self.text].into_iter().chain(&self.also).map(String::as_str)
    }
}

impl File {
    /// One file, at a path as it was written.
    pub fn new(path: &str) -> Self {
        Self { path: path.to_owned(), ..Self::default() }
    }
}

impl Write {
    /// A change of which no line is known.
    pub fn new(file: File, change: Change) -> Self {
        Self { file, change, ..Self::default() }
    }
}
