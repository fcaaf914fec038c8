//! How the tables write a program's options.
//!
//! Options are separated by spaces, and the spellings of one option by `|`. What ends an option
//! says what it takes:
//!
//! | Written | Takes |
//! |---|---|
//! | `-f\|--force` | Nothing |
//! | `-m\|--message=` | A value |
//! | `--arg==` | Two values |
//! | `-C=dir` | The folder in which the command runs |
//! | `-i\|--in-place?` | A value only in the same word, as in `-i.bak` |

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Takes {
    Nothing,
    Value,
    TwoValues,
    Folder,
    AttachedValue,
}

const ENDINGS: [(&str, Takes); 4] = [
    ("=dir", Takes::Folder),
    ("==", Takes::TwoValues),
    ("=", Takes::Value),
    ("?", Takes::AttachedValue),
];

/// One option of a table.
#[derive(Clone, Copy)]
pub(super) struct KnownOption {
    spellings: &'static str,
    pub(super) takes: Takes,
}

impl KnownOption {
    /// The option among `options` that is spelt `flag`.
    pub(super) fn find(options: &'static str, flag: &str) -> Option<Self> {
        let mentions = options.match_indices(flag).map(|(at, _)| {
            let start = options[..at].rfind(' ').map_or(0, |space| space + 1);
            options[start..].split(' ').next().unwrap_or_default()
        });
        mentions.map(Self::new).find(|option| option.is(flag))
    }

    fn new(entry: &'static str) -> Self {
        let with_value = ENDINGS.iter().find_map(|&(ending, takes)| {
            Some(Self { spellings: entry.strip_suffix(ending)?, takes })
        });
        with_value.unwrap_or(Self { spellings: entry, takes: Takes::Nothing })
    }

    pub(super) fn spellings(self) -> impl Iterator<Item = &'static str> {
        self.spellings.split('|')
    }

    pub(super) fn is(self, flag: &str) -> bool {
        self.spellings().any(|spelling| spelling == flag)
    }

    /// How many of the words after it are its values, when none is attached to it.
    pub(super) fn values(self) -> usize {
        match self.takes {
            Takes::Nothing | Takes::AttachedValue => 0,
            Takes::Value | Takes::Folder => 1,
            Takes::TwoValues => 2,
        }
    }
}
