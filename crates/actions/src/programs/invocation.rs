//! Sorts a command's arguments into subcommands, options, values and operands.

use heeded_receipts::action::{Role, Word};

use super::known::{self, Program};
use super::options::{KnownOption, Takes};
use super::wrappers::{self, Runs, Wrapper};
use super::{Argument, files, find, scripts};
use crate::bash::assigned_name;
use crate::holes::has_hole;

/// Of a program whose options are not known, `-xzvf` is taken as a cluster and `-version` is not.
const MAX_UNKNOWN_CLUSTER: usize = 4;

/// No real option has more letters in one word.
const MAX_CLUSTER: usize = 16;

/// A command's arguments, as its program would understand them.
pub(super) struct Invocation<'a> {
    /// The program and the subcommands that the tables know, as they spell them: `git commit`.
    pub(super) name: String,
    pub(super) arguments: &'a [Argument],
    pub(super) input: Option<&'a str>,
    pub(super) words: Vec<Word>,
    /// The operands after the subcommands.
    pub(super) operands: Vec<&'a str>,
    /// How many of the operands stand before `--`, if it is there.
    pub(super) separator: Option<usize>,
    /// The command that a wrapper runs.
    pub(super) inner: &'a [Argument],
    given: Vec<(KnownOption, Option<&'a str>)>,
}

/// What the tables say of the program, or of the subcommand that has been reached.
struct Syntax {
    program: Program,
    wrapper: Option<Wrapper>,
    /// The options of the program that also hold after its subcommands.
    shared: &'static str,
    has_long_options: bool,
}

impl Syntax {
    fn of(name: &str) -> Self {
        let wrapper = wrappers::find(name);
        let program = known::find(name).unwrap_or_else(|| {
            let options = wrapper.as_ref().map(|wrapper| wrapper.options);
            Program::with(options.or_else(|| Some(files::find(name)?.options)).unwrap_or(""))
        });
        let shared = if program.shares_options { program.options } else { "" };
        Self { has_long_options: known::has_long_options(name), program, wrapper, shared }
    }

    fn of_subcommand(&self, name: &str) -> Self {
        let own = Self::of(name);
        let shared = if own.shared.is_empty() { self.shared } else { own.shared };
        Self { shared, has_long_options: self.has_long_options, ..own }
    }

    fn option(&self, flag: &str) -> Option<KnownOption> {
        KnownOption::find(self.program.options, flag)
            .or_else(|| KnownOption::find(self.shared, flag))
    }
}

impl<'a> Invocation<'a> {
    pub(super) fn parse(program: &str, arguments: &'a [Argument], input: Option<&'a str>) -> Self {
        let mut call = Self {
            name: program.to_owned(),
            arguments,
            input,
            words: Vec::with_capacity(arguments.len()),
            operands: Vec::new(),
            separator: None,
            inner: &[],
            given: Vec::new(),
        };
        if program == "find" {
            call.words = find::words(arguments);
        } else {
            call.sort_arguments();
            scripts::make_run_optional(program, &mut call.words);
        }
        call
    }

    fn sort_arguments(&mut self) {
        let mut syntax = Syntax::of(&self.name);
        let mut rest = self.arguments;
        let mut role = Role::Operand;
        while let Some((argument, after)) = rest.split_first() {
            let text = argument.text.as_str();
            let here = std::mem::replace(&mut rest, after);
            let own_role = std::mem::replace(&mut role, Role::Operand);
            if self.separator.is_none() && text == "--" {
                self.separator = Some(self.operands.len());
                self.words.push(Word::new(text, Role::Flag));
            } else if self.separator.is_none() && is_option(text, &syntax) {
                role = self.option(text, &mut rest, &syntax);
            } else if let Some(wrapper) =
                syntax.wrapper.as_ref().filter(|wrapper| self.starts_inner(wrapper, text))
            {
                return self.wrap(here, wrapper);
            } else if self.name == "cargo" && text.starts_with('+') {
                // A rule may name the toolchain, or leave it out.
                self.words.push(Word::new(text, Role::OperandOrValue));
            } else if let Some(synonyms) = syntax.program.subcommands {
                syntax = self.subcommand(Word::new(text, own_role), synonyms, syntax);
            } else {
                let mut word = Word::new(text, own_role);
                word.also = known::implied_by_operand(&self.name, text);
                if known::takes_a_list(&self.name) && !has_hole(text) {
                    word.role = Role::OperandOrValue;
                    add_spellings(&mut word, plain_path(text));
                }
                self.words.push(word);
                self.operands.push(text);
            }
        }
    }

    fn subcommand(&mut self, mut word: Word, synonyms: &'static str, syntax: Syntax) -> Syntax {
        let synonyms = KnownOption::find(synonyms, &word.text);
        let usual = synonyms.and_then(|synonyms| synonyms.spellings().next());
        let name = format!("{} {}", self.name, usual.unwrap_or(&word.text));
        let inner = syntax.of_subcommand(&name);
        let is_known =
            synonyms.is_some() || inner.wrapper.is_some() || !inner.program.options.is_empty();
        let may_be_value = word.role == Role::OperandOrValue && !is_known;
        add_spellings(&mut word, synonyms.into_iter().flat_map(KnownOption::spellings));
        self.words.push(word);
        if may_be_value {
            return syntax;
        }
        self.name = name;
        inner
    }

    fn starts_inner(&self, wrapper: &Wrapper, text: &str) -> bool {
        match wrapper.runs {
            Runs::Nothing => false,
            Runs::Module => self.operands.is_empty() && self.has("-m"),
            Runs::AfterSeparator => self.separator.is_some(),
            // `+x` and `+o name` switch an option off.
            Runs::Shell => !text.starts_with('+') && self.operands.last() != Some(&"+o"),
            Runs::Command if assigned_name(text).is_some() || text == "-" => false,
            _ => self.operands.len() >= wrapper.own_operands,
        }
    }

    /// Keeps the words that a wrapper runs. Their options are not the wrapper's, so they are values.
    fn wrap(&mut self, inner: &'a [Argument], wrapper: &Wrapper) {
        self.inner = inner;
        for (index, argument) in inner.iter().enumerate() {
            let role = if argument.text.starts_with('-') { Role::Value } else { Role::Operand };
            let mut word = Word::new(&argument.text, role);
            if index == 0 && wrapper.runs == Runs::Package {
                add_spellings(&mut word, [wrappers::without_version(&argument.text)]);
            }
            self.words.push(word);
        }
    }

    /// Takes an option and its values, and returns the role of a plain word that follows them.
    fn option(&mut self, text: &'a str, rest: &mut &'a [Argument], syntax: &Syntax) -> Role {
        let is_long = text.starts_with("--") || syntax.has_long_options;
        let (flag, attached) = match text.split_once('=') {
            Some((flag, value)) if is_long || flag.len() == 2 || syntax.option(flag).is_some() => {
                (flag, Some(value))
            }
            _ => (text, None),
        };
        let mut word = Word::new(flag, Role::Flag);
        let mut value = attached;
        let mut last = syntax.option(flag);
        if syntax.has_long_options {
            let name = flag.trim_start_matches('-');
            let short = format!("-{name}");
            last = last.or_else(|| syntax.option(&short));
            add_spellings(&mut word, [short.as_str(), &format!("--{name}")]);
        } else if last.is_none() && !is_long {
            (last, value) = self.cluster(&mut word, text, syntax);
        }
        add_spellings(&mut word, last.into_iter().flat_map(KnownOption::spellings));
        add_spellings(&mut word, known::implied_by_option(&self.name, flag).iter().copied());
        self.words.push(word);
        self.words.extend(attached.map(|value| Word::new(value, Role::Value)));

        let Some(option) = last else {
            let is_count = flag[1..].bytes().all(|byte| byte.is_ascii_digit());
            return if attached.is_some() || is_count {
                Role::Operand
            } else {
                Role::OperandOrValue
            };
        };
        let wanted = if value.is_some() { 0 } else { option.values() };
        let (values, after) = rest.split_at(wanted.min(rest.len()));
        *rest = after;
        self.words.extend(values.iter().map(|value| Word::new(&value.text, Role::Value)));
        self.given.push((option, value.or(values.first().map(|value| value.text.as_str()))));
        Role::Operand
    }

    /// Spells out `-rf`. Returns its last option, and the value that the rest of the word gives it.
    fn cluster(
        &mut self,
        word: &mut Word,
        text: &'a str,
        syntax: &Syntax,
    ) -> (Option<KnownOption>, Option<&'a str>) {
        let letters = &text[1..];
        let is_described = !syntax.program.options.is_empty() || !syntax.shared.is_empty();
        if !is_described && letters.len() > MAX_UNKNOWN_CLUSTER {
            return (None, None);
        }
        let mut last = None;
        for (at, letter) in
            letters.bytes().take(MAX_CLUSTER).take_while(u8::is_ascii_alphanumeric).enumerate()
        {
            let flag = format!("-{}", char::from(letter));
            self.given.extend(last.map(|option| (option, None)));
            last = syntax.option(&flag);
            if last.is_none() && letter.is_ascii_digit() {
                continue;
            }
            add_spellings(word, [flag.as_str()]);
            add_spellings(word, last.into_iter().flat_map(KnownOption::spellings));
            if last.is_some_and(|option| option.takes != Takes::Nothing) {
                return (last, Some(&letters[at + 1..]).filter(|value| !value.is_empty()));
            }
        }
        (last, None)
    }

    /// Whether the option that has this spelling was given, in any spelling.
    pub(super) fn has(&self, flag: &str) -> bool {
        self.given.iter().any(|(option, _)| option.is(flag))
    }

    /// Whether any of some options, which spaces separate, was given.
    pub(super) fn has_any(&self, flags: &str) -> bool {
        flags.split_whitespace().any(|flag| self.has(flag))
    }

    /// The values that were given to an option.
    pub(super) fn values(&self, flag: &str) -> impl Iterator<Item = &'a str> {
        self.given.iter().filter(move |(option, _)| option.is(flag)).filter_map(|(_, value)| *value)
    }

    /// The folders that its options move it to, one after another.
    pub(super) fn folders(&self) -> impl Iterator<Item = &'a str> {
        self.given
            .iter()
            .filter(|(option, _)| option.takes == Takes::Folder)
            .filter_map(|(_, value)| *value)
    }

    pub(super) fn asks_for_help(&self) -> bool {
        self.separator.is_none() && self.arguments.iter().any(|argument| argument.text == "--help")
    }
}

/// Whether a word is an option, and not a heading such as `--- tests ---`.
fn is_option(text: &str, syntax: &Syntax) -> bool {
    let name = text.split('=').next().unwrap_or(text);
    let is_plain = !name.contains(char::is_whitespace) && !has_hole(name);
    let may_have_value_attached = !text.starts_with("--") && !syntax.program.options.is_empty();
    let starts_with_letter = text.as_bytes().get(1).is_some_and(u8::is_ascii_alphabetic);
    name.len() > 1
        && name.starts_with('-')
        && !name.starts_with("---")
        && (is_plain || (may_have_value_attached && starts_with_letter))
}

/// `dist` for `./dist/`, unless that would read as an option.
fn plain_path(path: &str) -> Option<&str> {
    let path = path.strip_suffix('/').unwrap_or(path);
    let path = path.strip_prefix("./").unwrap_or(path);
    (!path.is_empty() && !path.starts_with('-')).then_some(path)
}

fn add_spellings<'a>(word: &mut Word, spellings: impl IntoIterator<Item = &'a str>) {
    for spelling in spellings {
        if !word.spellings().any(|known| known == spelling) {
            word.also.push(spelling.to_owned());
        }
    }
}
