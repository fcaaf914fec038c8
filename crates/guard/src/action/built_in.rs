//! The rules that always hold, and need no store. They keep an agent from lifting its own rules by
//! accident.

use heeded_receipts::action::{Action, Change, Command, OwnFiles, Role, Write};
use serde::Serialize;

use super::wording::quoted;
use crate::Refusal;

/// A rule that is built in.
#[derive(Clone, Copy, Debug, Serialize)]
#[non_exhaustive]
pub struct BuiltIn {
    /// Its id.
    pub id: &'static str,
    /// What it does.
    pub sentence: &'static str,
}

/// The rules that are built in.
pub const BUILT_IN: &[BuiltIn] = &[
    BuiltIn {
        id: "owners-commands",
        sentence: "Denies Heeded's commands that approve, review, settle, accept or lift rules, or uninstall.",
    },
    BuiltIn { id: "heededs-home", sentence: "Denies a call that changes Heeded's home." },
    BuiltIn {
        id: "heededs-hooks",
        sentence: "Denies a call that takes Heeded's hooks or plugins out of a host.",
    },
];

/// The subcommands that decide for the owner.
const OWNERS_COMMANDS: &[&[&str]] = &[
    &["approve"],
    &["reject"],
    &["review", "accept"],
    &["review", "reject"],
    &["holds", "settle"],
    &["rule", "enforce"],
    &["rule", "mandate"],
    &["rule", "activate"],
    &["rule", "suspend"],
    &["rule", "revoke"],
    &["rule", "rollback"],
    &["server", "accept"],
    &["server", "remove"],
    &["owner", "unlock"],
    &["restore"],
    &["reconcile"],
    &["relocate"],
    &["sync"],
    &["uninstall"],
];

/// With one of these, a command changes nothing.
const HARMLESS_FLAGS: [&str; 3] = ["--help", "-h", "--dry-run"];

/// Why an action is refused whatever the owner's rules say, if it is. The text names no command.
pub fn built_in_refusal(action: &Action) -> Option<Refusal> {
    let doing = if action.commands.iter().any(decides_for_the_owner) {
        "make a decision in Heeded that is the owner's".to_owned()
    } else if let Some(cause) = action.unknown.as_ref().filter(|_| may_decide_for_the_owner(action))
    {
        let message = format!(
            "Not run. Heeded could not tell whether this call would make a decision that is the owner's, because {cause}. \
             Written out plainly, it can be checked."
        );
        return Some(Refusal::new("denied", message));
    } else {
        action.writes.iter().find_map(|write| match write.reaches? {
            OwnFiles::Home => {
                Some(format!("change {}, which holds Heeded's own data", quoted(&write.file.path)))
            }
            _ if write.removed.is_none() && write.change != Change::Delete => Some(format!(
                "rewrite {}, and Heeded cannot see whether its hooks would stay",
                quoted(&write.file.path)
            )),
            _ if may_take_out_hooks(write) => {
                Some(format!("take Heeded's hooks out of {}", quoted(&write.file.path)))
            }
            _ => None,
        })?
    };
    let message = format!(
        "Not run. This call would {doing}. That is for the user to do, outside this conversation. Tell them what you need."
    );
    Some(Refusal::new("denied", message))
}

fn decides_for_the_owner(command: &Command) -> bool {
    let with_role = |is_meant: fn(Role) -> bool| {
        command.words.iter().filter(move |word| is_meant(word.role)).map(|word| word.text.as_str())
    };
    let operands = || with_role(|role| matches!(role, Role::Operand | Role::OperandOrValue));
    command.program.text == "heeded"
        && OWNERS_COMMANDS
            .iter()
            .any(|words| operands().take(words.len()).eq(words.iter().copied()))
        && !with_role(|role| role == Role::Flag).any(|flag| HARMLESS_FLAGS.contains(&flag))
}

/// A project's own files may be named after Heeded, so here the words must stand together.
fn may_decide_for_the_owner(action: &Action) -> bool {
    let line = action.line.as_deref().unwrap_or_default().to_ascii_lowercase();
    line.match_indices("heeded").any(|(at, name)| {
        let rest = line[at + name.len()..].trim_start_matches(['"', '\'', '}']);
        let next = || {
            rest.split(|c: char| c.is_whitespace() || "\"';)".contains(c))
                .filter(|word| !word.is_empty())
        };
        rest.starts_with(' ')
            && OWNERS_COMMANDS
                .iter()
                .any(|words| next().take(words.len()).eq(words.iter().copied()))
    })
}

/// Other changes to the same settings, such as a new permission, are the agent's to make.
fn may_take_out_hooks(write: &Write) -> bool {
    let marks = [
        "--token-file",
        "heeded hook ",
        "heeded-guard",
        "\"PreToolUse\"",
        "\"preToolUse\"",
        "\"BeforeTool\"",
        "tool.execute.before",
    ];
    let ours = |line: &String| marks.iter().map(|mark| line.matches(mark).count()).sum::<usize>();
    let count = |lines: &[String]| lines.iter().map(ours).sum::<usize>();
    let switches_off = |line: &String| {
        (line.contains("disableAllHooks") && line.contains("true")) || line.contains("hooksConfig")
    };
    write.added.iter().any(switches_off)
        || write.removed.as_ref().is_none_or(|removed| count(removed) > count(&write.added))
}
