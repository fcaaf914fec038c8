//! The patterns of `runs` and `unless`: a program, its subcommands, and flags.

use heeded_receipts::action::{Command, Role, Word};

/// A command as a rule writes it, such as `git push --force`.
#[derive(Clone, Debug)]
pub(super) struct CommandPattern {
    pub(super) text: String,
    program: String,
    /// Every rule looks at the program of every command, so this is found out once.
    has_wild_program: bool,
    parts: Vec<Part>,
}

#[derive(Clone, Debug)]
enum Part {
    /// A subcommand or an operand. Right after a flag, it may be that flag's value instead.
    Plain(String),
    /// A flag, with the value that `=` joins to it.
    Flag { name: String, value: Option<String> },
}

/// How a command compares with a pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Fit {
    Yes,
    No,
    /// The program fits, and only the shell knows the subcommand.
    UnknownSubcommand,
}

impl CommandPattern {
    pub(super) fn parse(text: &str) -> Result<Self, String> {
        let words =
            shlex::split(text).ok_or_else(|| format!("`{text}` has a quote that is not closed"))?;
        let Some((program, rest)) = words.split_first() else {
            return Err("a command is empty".into());
        };
        let joins_commands = |word: &String| {
            ["|", "||", "&&", "&", ">", ">>", "<"].contains(&word.as_str()) || word.ends_with(';')
        };
        if words.iter().any(joins_commands) {
            return Err(format!("`{text}` is more than one command; list each by itself"));
        }
        if program.starts_with('-') || program.contains('=') {
            return Err(format!("`{text}` must start with a program, or with `*` for any"));
        }
        if program.ends_with(',') || program.contains(['|', '(']) {
            return Err(format!(
                "`{text}` is not a command; write a list such as [\"npm\", \"git push\"]"
            ));
        }
        let program = program.rsplit(['/', '\\']).next().unwrap_or(program);
        Ok(Self {
            text: text.trim().to_owned(),
            program: program.strip_suffix(".exe").unwrap_or(program).to_owned(),
            has_wild_program: program.contains('*'),
            parts: rest.iter().map(|word| Part::parse(word)).collect(),
        })
    }

    pub(super) fn fit(&self, command: &Command) -> Fit {
        let is_its_program = match self.has_wild_program {
            true => is_spelled(&command.program, &self.program),
            false => command.program.spellings().any(|spelling| spelling == self.program),
        };
        if is_its_program { self.fit_words(&command.words) } else { Fit::No }
    }

    fn fit_words(&self, words: &[Word]) -> Fit {
        let mut operands =
            words.iter().filter(|word| matches!(word.role, Role::Operand | Role::OperandOrValue));
        let mut is_first_operand = true;
        let mut flag_before = None;
        for part in &self.parts {
            match part {
                Part::Flag { name, value: Some(value) }
                    if has_flag_with_value(words, name, value) => {}
                Part::Flag { name, value: None } if has_flag(words, name) => {
                    flag_before = Some(name)
                }
                Part::Flag { .. } => return Fit::No,
                Part::Plain(wanted) => {
                    if flag_before
                        .take()
                        .is_some_and(|flag| has_flag_with_value(words, flag, wanted))
                    {
                        continue;
                    }
                    // What may be an option's value is passed over, unless it is the word itself.
                    match operands
                        .find(|word| word.role == Role::Operand || is_spelled(word, wanted))
                    {
                        Some(word) if is_spelled(word, wanted) => is_first_operand = false,
                        Some(word) if word.is_unknown && is_first_operand => {
                            return Fit::UnknownSubcommand;
                        }
                        _ => return Fit::No,
                    }
                }
            }
        }
        Fit::Yes
    }

    /// The program and subcommands of a command that fits, which is what a reminder is remembered by.
    pub(super) fn subject(&self, command: &Command) -> String {
        let mut operands = command.words.iter().filter(|word| word.role != Role::Flag);
        let mut subject =
            if self.has_wild_program { &command.program.text } else { &self.program }.clone();
        for part in &self.parts {
            if let Part::Plain(wanted) = part {
                let matched =
                    operands.find(|word| is_spelled(word, wanted)).filter(|_| wanted.contains('*'));
                subject.push(' ');
                subject.push_str(matched.map_or(wanted, |word| &word.text));
            }
        }
        subject
    }

    /// Its program and its plain words.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        let rest = self.parts.iter().filter_map(|part| match part {
            Part::Plain(word) => Some(word),
            Part::Flag { value, .. } => value.as_ref(),
        });
        [&self.program].into_iter().chain(rest).map(String::as_str)
    }

    pub(super) fn flags(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match part {
            Part::Flag { name, .. } => Some(name.as_str()),
            Part::Plain(_) => None,
        })
    }
}

impl Part {
    fn parse(word: &str) -> Self {
        match word.split_once('=') {
            _ if !word.starts_with('-') || word == "-" => Self::Plain(word.to_owned()),
            Some((name, value)) => {
                Self::Flag { name: name.to_owned(), value: Some(value.to_owned()) }
            }
            None => Self::Flag { name: word.to_owned(), value: None },
        }
    }
}

/// `-rf` is also there when `-r` and `-f` are.
fn has_flag(words: &[Word], wanted: &str) -> bool {
    let has = |flag: &str| words.iter().any(|word| is_flag(word, flag));
    has(wanted)
        || letters_of(wanted)
            .is_some_and(|letters| letters.chars().all(|letter| has(&format!("-{letter}"))))
}

fn has_flag_with_value(words: &[Word], flag: &str, wanted: &str) -> bool {
    let is_value = |word: &Word| matches!(word.role, Role::Value | Role::OperandOrValue);
    words
        .windows(2)
        .any(|pair| is_flag(&pair[0], flag) && is_value(&pair[1]) && is_spelled(&pair[1], wanted))
}

/// An operand can stand for a flag, as `+main` does for the `--force` of `git push`.
fn is_flag(word: &Word, wanted: &str) -> bool {
    match word.role {
        Role::Flag => is_spelled(word, wanted),
        Role::Value => false,
        _ => word.also.iter().any(|spelling| fits_wildcards(wanted, spelling)),
    }
}

/// The letters of a flag such as `-rf`, which may be several flags in one.
pub(super) fn letters_of(flag: &str) -> Option<&str> {
    let letters = flag.strip_prefix('-')?;
    (!letters.is_empty() && letters.bytes().all(|byte| byte.is_ascii_alphabetic()))
        .then_some(letters)
}

fn is_spelled(word: &Word, pattern: &str) -> bool {
    word.spellings().any(|spelling| fits_wildcards(pattern, spelling))
}

/// Whether a text fits a pattern in which `*` stands for any run of characters.
pub(super) fn fits_wildcards(pattern: &str, text: &str) -> bool {
    if pattern == text {
        return true;
    }
    let Some((start, rest)) = pattern.split_once('*') else { return false };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|after| after.strip_suffix(end));
    let after_each = |inner| {
        middle
            .split('*')
            .try_fold(inner, |left: &str, piece| Some(&left[left.find(piece)? + piece.len()..]))
    };
    inner.and_then(after_each).is_some()
}
