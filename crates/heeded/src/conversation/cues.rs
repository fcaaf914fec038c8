//! What of an action, or of its failure, is looked for in the lessons.

use heeded_memory::{Cue, masked};
use heeded_receipts::action::{Action, Command, Place, Role};

const MOST_NAMES: usize = 24;
/// So much of a failed command's output is read.
const MAX_ERROR_BYTES: usize = 1200;

/// Agents run these all the time, whatever they are working on.
const EVERYDAY: [&str; 24] = [
    "cd", "ls", "cat", "head", "tail", "grep", "rg", "find", "echo", "printf", "sed", "awk", "wc",
    "sort", "pwd", "which", "true", "test", "mkdir", "env", "bash", "sh", "tee", "xargs",
];
const ONLY_LOOKS: [&str; 6] =
    ["git status", "git diff", "git log", "git show", "git grep", "git ls-files"];

/// Programs that lessons name by themselves, to say which of several to use.
const HAVE_RIVALS: [&str; 5] = ["npm", "npx", "yarn", "pip", "poetry"];

/// Commands that lessons speak of in words.
const IN_WORDS: [(&str, &[&str]); 3] = [
    (
        "git commit",
        &["before committing", "before you commit", "never commit unless", "do not commit unless"],
    ),
    ("git push", &["before pushing", "before you push", "force push", "never push", "do not push"]),
    ("gh pr create", &["a pr", "prs", "a pull request", "pull requests"]),
];

const SIGNS_OF_AN_ERROR: [&str; 9] =
    ["err", "fail", "fatal", "refused", "cannot", "could not", "not found", "denied", "exception"];

/// The commands that it runs and the paths that it writes, as a lesson would spell them.
pub(super) fn of_action(action: &Action) -> Option<Cue> {
    let mut names = Vec::from_iter(action.commands.iter().take(MOST_NAMES).flat_map(names_of));
    let written =
        action.writes.iter().map(|write| &write.file).filter(|file| file.place != Place::Outside);
    for path in written.take(MOST_NAMES).map(|file| file.path.as_str()) {
        names.extend(path.match_indices('/').map(|(at, _)| path[..=at].to_owned()));
        names.extend([path, path.rsplit('/').next().unwrap_or(path)].map(String::from));
    }
    names.retain(|name| !name.is_empty() && name.len() < 200);
    names.dedup();
    names.truncate(MOST_NAMES);
    (!names.is_empty()).then_some(Cue::Names(names))
}

pub(super) fn of_failure(action: &Action, error: &str) -> Option<Cue> {
    let commands = Vec::from_iter(action.commands.iter().take(MOST_NAMES).flat_map(names_of));
    let error = error_in(error);
    (!commands.is_empty() && !error.is_empty())
        .then(|| Cue::Failure(format!("{:.200} {error}", commands.join(" "))))
}

/// The lines of a failed command's output that say what went wrong, or else its end, with credentials masked.
pub(crate) fn error_in(output: &str) -> String {
    let lines = || {
        output
            .lines()
            .rev()
            .filter(|line| !line.trim().is_empty() && !line.starts_with("Exit code"))
            .take(400)
    };
    let is_telling =
        |line: &&str| SIGNS_OF_AN_ERROR.iter().any(|sign| line.to_lowercase().contains(sign));
    let mut telling = Vec::from_iter(lines().filter(is_telling).take(6));
    if telling.is_empty() {
        telling.extend(lines().take(3));
    }
    let short =
        telling.iter().rev().map(|line| masked(&line[..line.floor_char_boundary(MAX_ERROR_BYTES)]));
    let error = Vec::from_iter(short.map(|line| format!("{line:.300}"))).join("\n");
    error[..error.floor_char_boundary(MAX_ERROR_BYTES)].to_owned()
}

fn names_of(command: &Command) -> Vec<String> {
    let program = command.program.text.as_str();
    let operands = command
        .words
        .iter()
        .filter(|word| matches!(word.role, Role::Operand | Role::OperandOrValue));
    let is_a_name =
        |word: &&str| word.starts_with(char::is_alphabetic) && !word.contains(['/', '.', ' ']);
    let subcommands = operands.map(|word| word.text.as_str()).take(2).take_while(is_a_name);
    let longer = |name: &mut String, subcommand: &str| {
        *name = format!("{name} {subcommand}");
        Some(name.clone())
    };
    let mut names = Vec::from_iter(subcommands.scan(program.to_owned(), longer));
    if EVERYDAY.contains(&program) || names.iter().any(|name| ONLY_LOOKS.contains(&name.as_str())) {
        return Vec::new();
    }
    let has_a_task = !names.is_empty();
    // `npm run` and `gh pr` say nothing without the word that follows.
    names.retain(|name| {
        !name.ends_with(" run")
            && !name.ends_with(" exec")
            && !["gh pr", "gh issue"].contains(&name.as_str())
    });
    let in_words = IN_WORDS.iter().filter(|(name, _)| names.iter().any(|own| own == name));
    let in_words =
        Vec::from_iter(in_words.flat_map(|(_, words)| words.iter().map(|words| words.to_string())));
    let long_flags = command
        .words
        .iter()
        .filter(|word| word.role == Role::Flag && word.text.starts_with("--no-"));
    names.extend(in_words.into_iter().chain(long_flags.map(|flag| flag.text.clone())));
    names.extend((!has_a_task || HAVE_RIVALS.contains(&program)).then(|| program.to_owned()));
    names
}
