//! An action rule under construction, and its TOML.

use toml_edit::{Array, InlineTable, Table, Value, value};

use crate::files::sample_of;
use crate::phrase::phrases;

const MAX_NAME_BYTES: usize = 40;
/// A longer list has one entry on each line.
const MAX_LINE_BYTES: usize = 100;

phrases! {
    WORD = r"[[:alnum:]]+";
}

/// The keys of an action rule, by their names in a rule file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Keys {
    pub(crate) runs: Vec<String>,
    pub(crate) within: Vec<String>,
    pub(crate) unless: Vec<String>,
    pub(crate) writes: Vec<String>,
    pub(crate) existing: bool,
    pub(crate) new: bool,
    pub(crate) reads: Vec<String>,
    pub(crate) adds: Vec<String>,
    pub(crate) in_code: bool,
    pub(crate) unless_adds: Vec<String>,
    pub(crate) message_requires: Vec<String>,
    pub(crate) message_forbids: Vec<String>,
    pub(crate) finishes: bool,
    pub(crate) needs: Vec<String>,
    pub(crate) since: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rule {
    /// What its id is made from.
    pub(crate) name: String,
    pub(crate) keys: Keys,
    pub(crate) instead: Vec<String>,
    pub(crate) stops: Vec<Test>,
    pub(crate) passes: Vec<Test>,
    /// The user can ask for what it stops, so its file may well show how to do that.
    pub(crate) yields_to_the_user: bool,
}

/// What an agent does in one of a rule's tests.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
    Run(String),
    Edit { path: String, adds: String },
    Create { path: String, adds: String },
    Read(String),
    Finish,
    Steps(Vec<Test>),
}

/// Words as an id: `no-git-stash`.
pub(crate) fn slug(words: &str) -> String {
    let mut slug = String::new();
    for word in WORD.places(words).map(|at| words[at].to_lowercase()) {
        if slug.len() + word.len() > MAX_NAME_BYTES {
            break;
        }
        slug += if slug.is_empty() { "" } else { "-" };
        slug += &word;
    }
    slug
}

pub(crate) fn texts(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| text.to_string()).collect()
}

/// Adds those that a list does not have yet.
pub(crate) fn add_new<T: PartialEq>(list: &mut Vec<T>, more: impl IntoIterator<Item = T>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

impl Rule {
    pub(crate) fn new(name: &str, keys: Keys) -> Self {
        Self { name: slug(name), keys, ..Self::default() }
    }

    /// A test that runs a command where the rule holds.
    pub(crate) fn running(&self, line: &str) -> Test {
        match sample_of(&self.keys.within).trim_end_matches("example").trim_end_matches('/') {
            "" => Test::Run(line.to_owned()),
            folder => {
                Test::Run(format!("cd {} && {line}", shlex::try_quote(folder).unwrap_or_default()))
            }
        }
    }

    /// Takes in a rule of the same name that differs only in the commands that it is about.
    pub(crate) fn absorb(&mut self, other: &Self) -> bool {
        let rest = |keys: &Keys| Keys { runs: Vec::new(), unless: Vec::new(), ..keys.clone() };
        let is_alike = self.name == other.name
            && !self.keys.runs.is_empty()
            && rest(&self.keys) == rest(&other.keys);
        if is_alike {
            add_new(&mut self.keys.runs, other.keys.runs.iter().cloned());
            add_new(&mut self.keys.unless, other.keys.unless.iter().cloned());
            add_new(&mut self.stops, other.stops.iter().cloned());
            add_new(&mut self.passes, other.passes.iter().cloned());
        }
        is_alike
    }

    /// It as an entry of a rule file.
    pub(crate) fn to_toml(&self, id: &str, because: &str, lesson: &str) -> String {
        let keys = &self.keys;
        let mut message = InlineTable::new();
        for (key, patterns) in
            [("require", &keys.message_requires), ("forbid", &keys.message_forbids)]
        {
            message.extend(one_or_list(patterns).map(|patterns| (key, patterns)));
        }
        let flag = |is_set: bool| is_set.then(|| Value::from(true));
        let tests =
            |tests: &[Test]| (!tests.is_empty()).then(|| list(tests.iter().map(Test::to_toml)));
        let entries = [
            ("id", Some(id.into())),
            ("because", Some(because.into())),
            ("lesson", Some(lesson.into())),
            ("runs", one_or_list(&keys.runs)),
            ("within", one_or_list(&keys.within)),
            ("writes", one_or_list(&keys.writes)),
            ("existing", flag(keys.existing)),
            ("new", flag(keys.new)),
            ("reads", one_or_list(&keys.reads)),
            ("adds", one_or_list(&keys.adds)),
            ("in_code", flag(keys.in_code)),
            ("unless_adds", one_or_list(&keys.unless_adds)),
            ("message", (!message.is_empty()).then(|| message.into())),
            ("finishes", flag(keys.finishes)),
            ("unless", one_or_list(&keys.unless)),
            ("needs", one_or_list(&keys.needs)),
            ("since", one_or_list(&keys.since)),
            ("instead", one_or_list(&self.instead)),
            ("remind", flag(true)),
            ("stops", tests(&self.stops)),
            ("passes", tests(&self.passes)),
        ];
        let given = entries.into_iter().filter_map(|(key, entry)| Some((key, value(entry?))));
        format!("[[rule]]\n{}", Table::from_iter(given))
    }
}

impl Test {
    pub(crate) fn edit(path: &str, adds: &str) -> Self {
        Self::Edit { path: path.to_owned(), adds: adds.to_owned() }
    }

    pub(crate) fn create(path: &str, adds: &str) -> Self {
        Self::Create { path: path.to_owned(), adds: adds.to_owned() }
    }

    fn to_toml(&self) -> Value {
        let entries: Vec<(&str, Value)> = match self {
            Self::Run(line) => return line.into(),
            Self::Edit { path, adds } if adds.is_empty() => vec![("edit", path.into())],
            Self::Edit { path, adds } => vec![("edit", path.into()), ("adds", adds.into())],
            Self::Create { path, adds } => vec![("create", path.into()), ("adds", adds.into())],
            Self::Read(path) => vec![("read", path.into())],
            Self::Finish => vec![("finish", true.into())],
            Self::Steps(steps) => {
                vec![("steps", Array::from_iter(steps.iter().map(Self::to_toml)).into())]
            }
        };
        InlineTable::from_iter(entries).into()
    }
}

fn one_or_list(texts: &[String]) -> Option<Value> {
    match texts {
        [] => None,
        [only] => Some(only.into()),
        _ => Some(list(texts.iter().map(Value::from))),
    }
}

fn list(values: impl Iterator<Item = Value>) -> Value {
    let mut list = Array::from_iter(values);
    if list.len() > 1 && list.to_string().len() > MAX_LINE_BYTES {
        list.iter_mut().for_each(|entry| entry.decor_mut().set_prefix("\n  "));
        list.set_trailing_comma(true);
        list.set_trailing("\n");
    }
    list.into()
}
