//! Codex's calls, under the names and with the arguments that its hooks give them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::record::Payload;
use crate::transcripts::Call;
use crate::transcripts::fields::Field;

pub(super) const SHELL: &str = "Bash";
pub(super) const PATCH: &str = "apply_patch";

/// What the model asks for.
pub(super) enum Request {
    Call(Call),
    /// More output of the process with this id.
    Poll(String),
    /// JavaScript that makes calls, in code mode.
    Script(String),
    /// More output of a script.
    Wait,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct Arguments<'a> {
    cmd: Field<'a>,
    command: Field<'a>,
    input: Field<'a>,
    workdir: Field<'a>,
    working_directory: Field<'a>,
    session_id: Field<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
struct FileChange<'a> {
    #[serde(rename = "type")]
    kind: Field<'a>,
    content: Field<'a>,
    unified_diff: Field<'a>,
    move_path: Field<'a>,
}

/// What a `function_call`, a `custom_tool_call` or a `local_shell_call` asks for.
pub(super) fn request(payload: &Payload<'_>, folder: &str) -> Request {
    let name = if payload.action.is_set() { "shell" } else { payload.name.word() };
    let given = payload.arguments.or(payload.input).or(payload.action);
    let text = given.text().or(given.json().map(Into::into)).unwrap_or_default();
    let arguments = || serde_json::from_str::<Arguments<'_>>(&text).unwrap_or_default();
    let as_given = |tool: String| Call { tool, arguments: text.to_string(), ..Call::default() };
    let namespace = payload.namespace.word();
    Request::Call(match name {
        _ if namespace.starts_with("mcp__") => as_given(format!(
            "{}__{}",
            namespace.trim_end_matches('_'),
            name.trim_start_matches('_')
        )),
        "exec" if payload.input.is_set() => return Request::Script(text.to_string()),
        "wait" if !namespace.starts_with("collab") => return Request::Wait,
        "write_stdin" => return Request::Poll(arguments().session_id.word().to_owned()),
        PATCH => own_call(PATCH, &arguments().input.text().unwrap_or(text.clone()), folder, None),
        "exec_command" | "shell" | "shell_command" | "container.exec" => {
            let arguments = arguments();
            let workdir = arguments.workdir.or(arguments.working_directory).text();
            match command_line(arguments.cmd.or(arguments.command)) {
                Some(line) => own_call(SHELL, &line, folder, workdir.as_deref()),
                None => as_given(SHELL.into()),
            }
        }
        _ => as_given(name.into()),
    })
}

/// The call that an item tells of, for when nothing else does.
pub(super) fn of_item(item: &Payload<'_>, folder: &str) -> Option<Call> {
    if item.command.is_set() {
        return Some(own_call(
            SHELL,
            &command_line(item.command)?,
            folder,
            item.folder().as_deref(),
        ));
    }
    if item.changes.is_set() {
        return Some(own_call(PATCH, &patch_of(item.changes.parse()?), folder, None));
    }
    Some(Call {
        tool: format!("mcp__{}__{}", item.server.text()?, item.tool.text()?),
        arguments: item.arguments.json().unwrap_or("{}").to_owned(),
        ..Call::default()
    })
}

/// A command or a patch.
pub(super) fn own_call(tool: &str, text: &str, folder: &str, workdir: Option<&str>) -> Call {
    let is_absolute =
        |path: &str| path.starts_with(['/', '\\', '~']) || path.get(1..2) == Some(":");
    let folder = match workdir {
        Some(workdir) if is_absolute(workdir) || folder.is_empty() => workdir.to_owned(),
        Some(workdir) => format!("{folder}/{workdir}"),
        None => folder.to_owned(),
    };
    let arguments = json!({ "command": text }).to_string();
    Call { tool: tool.to_owned(), arguments, folder, ..Call::default() }
}

/// A line as it is, or the line that a list of words hands to a shell, or else those words.
fn command_line(command: Field<'_>) -> Option<String> {
    let Some(mut words) = command.parse::<Vec<String>>() else { return command.string() };
    let is_a_shell = |program: &str| {
        let name = program.rsplit(['/', '\\']).next().unwrap_or(program).trim_end_matches(".exe");
        matches!(name, "bash" | "zsh" | "sh" | "dash" | "fish" | "pwsh" | "powershell")
    };
    match words.as_slice() {
        [shell, .., flag, _]
            if is_a_shell(shell) && matches!(&**flag, "-lc" | "-c" | "-Command") =>
        {
            words.pop()
        }
        _ => shlex::try_join(words.iter().map(String::as_str)).ok(),
    }
}

/// A patch that makes these changes.
fn patch_of(changes: BTreeMap<String, FileChange<'_>>) -> String {
    let mut lines = vec!["*** Begin Patch".to_owned()];
    for (path, change) in changes {
        match change.kind.word() {
            "add" => {
                lines.push(format!("*** Add File: {path}"));
                let content = change.content.text().unwrap_or_default();
                lines.extend(content.lines().map(|line| format!("+{line}")));
            }
            "delete" => lines.push(format!("*** Delete File: {path}")),
            _ => {
                lines.push(format!("*** Update File: {path}"));
                lines.extend(change.move_path.text().map(|path| format!("*** Move to: {path}")));
                let diff = change.unified_diff.text().unwrap_or_default();
                let is_a_heading =
                    |line: &&str| line.starts_with("--- ") || line.starts_with("+++ ");
                lines.extend(diff.lines().skip_while(is_a_heading).map(String::from));
            }
        }
    }
    lines.push("*** End Patch\n".to_owned());
    lines.join("\n")
}
