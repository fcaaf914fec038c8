//! How much of a line is read, and why some of it may stay unknown.

use std::fmt;

/// The longest command line that is read, in bytes.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// The most words and operators in a line that is read. A heredoc or a quoted string is one word.
pub const MAX_WORDS: usize = 50_000;

/// How deeply brackets, keywords, wrappers and shells may lie within each other.
///
/// `case` may lie only three deep in itself.
pub const MAX_DEPTH: usize = 24;

/// The grammar tries each arm of a `case` twice, so its time doubles with each level.
pub(crate) const MAX_CASE_DEPTH: usize = 3;

/// How many bytes may be copied in all, as variables, loops and pipes repeat a line's text.
pub(crate) const MAX_WORK: usize = 32 * MAX_LINE_BYTES;

/// The most words that one pair of braces, or passes that nested loops, are unrolled into.
pub(crate) const MAX_UNROLLED: usize = 64;

/// Why some of a line's programs cannot be known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unknown {
    TooLong,
    TooManyWords,
    TooDeep,
    TooMuchWork,
    Unparsed,
    Program,
    Eval,
    Script,
    PowerShell,
}

/// The outcome of a step that may end the reading of a line.
pub(crate) type Reading<T> = Result<T, Unknown>;

impl fmt::Display for Unknown {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::TooLong => "it is longer than 1 MiB",
            Self::TooManyWords => "it has too many words",
            Self::TooDeep => "it is nested too deeply",
            Self::TooMuchWork => "it expands to too much text",
            Self::Unparsed => "it could not be parsed",
            Self::Program => "it takes a program's name from a variable or another command",
            Self::Eval => "it runs `eval`",
            Self::Script => "it gives a shell text that is not known",
            Self::PowerShell => "it uses more of PowerShell than plain commands",
        })
    }
}
