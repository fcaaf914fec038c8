//! `find`, which may run commands on what it finds, or delete it.

use heeded_receipts::action::{Change, Role, Word};

use super::Argument;
use super::invocation::Invocation;
use crate::holes::OPAQUE;
use crate::limits::Reading;
use crate::reader::{Reader, Target};

const RUNNERS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];

const WITH_VALUE: &str = "-name -iname -path -ipath -wholename -regex -iregex -type -size -perm \
    -user -group -newer -mtime -mmin -atime -amin -ctime -cmin -maxdepth -mindepth -printf -newermt";

/// The terms after which everything under the starting points is still found.
const UNSELECTIVE: [&str; 7] = ["-delete", "-depth", "-print", "-mindepth", "-type", "-exec", "-L"];

/// A test, an action or a starting point, with the words that belong to it.
struct Term<'a> {
    name: &'a str,
    values: &'a [Argument],
}

fn terms(mut arguments: &[Argument]) -> Vec<Term<'_>> {
    let mut terms = Vec::new();
    while let Some((first, rest)) = arguments.split_first() {
        let name = first.text.as_str();
        let length = if RUNNERS.contains(&name) {
            rest.iter().position(ends_command).map_or(rest.len(), |end| end + 1)
        } else {
            usize::from(WITH_VALUE.split(' ').any(|test| test == name)).min(rest.len())
        };
        let (values, after) = rest.split_at(length);
        terms.push(Term { name, values });
        arguments = after;
    }
    terms
}

fn ends_command(argument: &Argument) -> bool {
    argument.text == ";" || argument.text == "+"
}

/// The arguments of `find`, each with its role.
pub(super) fn words(arguments: &[Argument]) -> Vec<Word> {
    let mut words = Vec::new();
    for term in terms(arguments) {
        words.push(Word::new(
            term.name,
            if term.name.starts_with('-') { Role::Flag } else { Role::Operand },
        ));
        words.extend(term.values.iter().map(|value| Word::new(&value.text, Role::Value)));
    }
    words
}

/// The pattern that every found file's name matches, if there plainly is one.
fn name_pattern<'a>(terms: &[Term<'a>]) -> Option<&'a str> {
    if terms.iter().any(|term| matches!(term.name, "-o" | "-or" | "-prune")) {
        return None;
    }
    let is_negated = |at: usize| at > 0 && matches!(terms[at - 1].name, "!" | "-not");
    let at = (0..terms.len())
        .find(|&at| matches!(terms[at].name, "-name" | "-iname") && !is_negated(at))?;
    Some(&terms[at].values.first()?.text)
}

impl Reader {
    pub(super) fn find(&mut self, call: &Invocation, command: usize) -> Reading<String> {
        let terms = terms(call.arguments);
        let names = terms
            .iter()
            .map(|term| term.name)
            .skip_while(|name| matches!(*name, "-H" | "-L" | "-P" | "-E"));
        let mut starts: Vec<_> =
            names.take_while(|name| !name.starts_with(['-', '(', '!'])).collect();
        if starts.is_empty() {
            starts.push(".");
        }
        let pattern = name_pattern(&terms);
        let found = |start: &str| match pattern {
            Some(pattern) => format!("{start}/**/{pattern}"),
            None => format!("{start}/{OPAQUE}"),
        };
        let is_tree = terms
            .iter()
            .all(|term| !term.name.starts_with('-') || UNSELECTIVE.contains(&term.name))
            && terms.iter().all(|term| {
                term.name != "-type" || term.values.iter().all(|kind| kind.text == "f")
            });
        if terms.iter().any(|term| term.name == "-delete") {
            for start in &starts {
                let path = if is_tree { (*start).to_owned() } else { found(start) };
                self.add_write(
                    Target { is_tree, ..Target::new(&path, Change::Delete, Some(command)) },
                    "",
                )?;
            }
        }
        let path = if let [only] = starts.as_slice() {
            Some(self.holes.as_path(&found(only)))
        } else {
            None
        };
        let hole = self.holes.add("{}", path).to_string();
        for term in terms.iter().filter(|term| RUNNERS.contains(&term.name)) {
            let inner = term.values.split(ends_command).next().unwrap_or_default();
            self.nested(|reader| {
                reader.isolated(|reader| {
                    if term.name.ends_with("dir") {
                        reader.scope.change_folder(&OPAQUE.to_string());
                    }
                    reader.run_replacing(inner, "{}", &hole)
                })
            })?;
        }
        Ok(OPAQUE.into())
    }
}
