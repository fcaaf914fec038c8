//! Actions as short text, for tables.

use heeded_receipts::action::{Action, Command, File, Role, Word};

/// A row for each line, with what `show` makes of it underneath.
pub(crate) fn table(lines: &[&str], show: impl Fn(&str) -> Vec<String>) -> String {
    let row = |line: &&str| {
        let found: String = show(line).iter().map(|fact| format!("    {fact}\n")).collect();
        format!("{}\n{found}", line.replace('\n', "⏎"))
    };
    lines.iter().map(row).collect()
}

pub(crate) fn programs(action: &Action) -> Vec<&str> {
    action.commands.iter().map(|command| command.program.text.as_str()).collect()
}

/// The commands on one line, and why some may be missing.
pub(crate) fn commands(action: &Action) -> Vec<String> {
    let texts: Vec<_> =
        action.commands.iter().map(|command| command.text.replace('\n', "⏎")).collect();
    let runs = (!texts.is_empty()).then(|| format!("runs {}", texts.join(" · ")));
    runs.into_iter()
        .chain(action.unknown.iter().map(|reason| format!("unknown: {reason}")))
        .collect()
}

/// A command's words: `<value>`, `[operand or value]`, `word(other spellings)` and `unknown?`.
pub(crate) fn words(command: &Command) -> String {
    let show = |word: &Word| {
        let also =
            if word.also.is_empty() { String::new() } else { format!("({})", word.also.join(" ")) };
        let text = format!("{}{also}{}", word.text, if word.is_unknown { "?" } else { "" });
        match word.role {
            Role::Value => format!("<{text}>"),
            Role::OperandOrValue => format!("[{text}]"),
            _ => text,
        }
    };
    [&command.program].into_iter().chain(&command.words).map(show).collect::<Vec<_>>().join(" ")
}

/// Each read and each write.
pub(crate) fn files(action: &Action) -> Vec<String> {
    let reads = action.reads.iter().map(|file| format!("Read {}", path(file)));
    let writes = action.writes.iter().map(|write| {
        let mut text = format!("{:?} {}", write.change, path(&write.file));
        if !write.added.is_empty() {
            text += &format!(" +{:?}", write.added);
        }
        if let Some(removed) = write.removed.as_ref().filter(|removed| !removed.is_empty()) {
            text += &format!(" -{removed:?}");
        }
        if let Some(index) = write.command {
            text += &format!(" by {}", action.commands[index].program.text);
        }
        text
    });
    reads.chain(writes).collect()
}

fn path(file: &File) -> String {
    let start = if file.is_partial { "…/" } else { "" };
    format!("`{start}{}`{}", file.path, if file.is_tree { " tree" } else { "" })
}
