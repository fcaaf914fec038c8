//! Changing a few entries of somebody's settings file, and leaving every other byte as it is.
//!
//! What the file should mean is worked out on plain values. The format's own editor then makes
//! just that difference, and the result is parsed again: an edit that means anything else is refused.

mod formats;

use std::path::Path;

use serde_json::{Map, Value, json};

use formats::Format;

/// One thing that Heeded keeps in a settings file.
pub(crate) enum Entry {
    /// This key is ours. What its user adds under it stays until it is taken out.
    Key(Vec<&'static str>, Value),
    /// This key has our value, unless it has somebody else's.
    Choice(Vec<&'static str>, Value),
    /// This list has our member.
    Member(Vec<&'static str>, Value),
    /// This list lacks a member, while we are installed.
    Never(Vec<&'static str>, Value),
    /// This list of groups has our one hook, in this group unless its user has moved it. The
    /// function knows it by its command.
    Hook(Vec<&'static str>, Value, fn(&Value) -> bool),
    /// This plain list of hooks has our one hook.
    ListedHook(Vec<&'static str>, Value),
    /// The file has this key, as its format demands. It goes only when nothing else is left.
    Required(Vec<&'static str>, Value),
}

/// One difference between two documents.
enum Step<'a> {
    Set(&'a str, &'a Value),
    Remove(&'a str),
    Push(&'a Value),
    Pull(usize),
}

/// What a file says.
pub(crate) fn meaning(file: &Path, text: &str) -> Result<Value, String> {
    Format::of(file).parse(text.trim_start_matches('\u{feff}'))
}

/// The file's text with our entries put in, or taken out. `None` when nothing is left of it.
pub(crate) fn edited(
    file: &Path,
    text: &str,
    entries: &[Entry],
    is_wanted: bool,
) -> Result<Option<String>, String> {
    let before = meaning(file, text)?;
    let mut after = before.clone();
    for entry in entries {
        let (Entry::Key(path, _)
        | Entry::Choice(path, _)
        | Entry::Member(path, _)
        | Entry::Never(path, _)
        | Entry::ListedHook(path, _)
        | Entry::Required(path, _)
        | Entry::Hook(path, ..)) = entry;
        change(&mut after, path, &|now| entry.applied(now, is_wanted))
            .ok_or_else(|| format!("`{}` is not what the host documents", path.join(".")))?;
    }
    if after == before {
        return Ok(Some(text.to_owned()));
    }
    let is_required = |key: &String| {
        entries.iter().any(|entry| matches!(entry, Entry::Required(path, _) if *path == [key]))
    };
    if after.as_object().is_some_and(|members| members.keys().all(is_required)) {
        after = json!({});
    }
    rewritten(file, text, &before, &after)
}

/// The file's text with this value at a path, where `null` is nothing.
pub(crate) fn with_value(
    file: &Path,
    text: &str,
    path: &[&str],
    value: &Value,
) -> Result<Option<String>, String> {
    let before = meaning(file, text)?;
    let mut after = before.clone();
    change(&mut after, path, &|_| Some(value.clone()))
        .ok_or_else(|| format!("`{}` is not what the host documents", path.join(".")))?;
    rewritten(file, text, &before, &after)
}

fn rewritten(
    file: &Path,
    text: &str,
    before: &Value,
    after: &Value,
) -> Result<Option<String>, String> {
    let (format, mut steps) = (Format::of(file), Vec::new());
    difference(format, before, after, &[], &mut steps);
    let plain = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let edited =
        format.edit(&plain, &steps).filter(|it| format.parse(it).is_ok_and(|it| it == *after));
    let edited = edited.ok_or("it cannot be edited without changing something else")?;
    if edited.chars().all(|c| c.is_whitespace() || matches!(c, '{' | '}')) {
        return Ok(None);
    }
    let mark = if text.starts_with('\u{feff}') { "\u{feff}" } else { "" };
    Ok(Some(format!(
        "{mark}{}",
        if text.contains("\r\n") { edited.replace('\n', "\r\n") } else { edited }
    )))
}

impl Entry {
    /// One hook for each event, in the format that Copilot and Cursor share.
    pub(crate) fn listed_hooks(events: &[&'static str], hook: &Value) -> Vec<Self> {
        let hooks = events.iter().map(|event| Self::ListedHook(vec!["hooks", event], hook.clone()));
        [Self::Required(vec!["version"], json!(1))].into_iter().chain(hooks).collect()
    }

    /// What should be in place of `now`, where `null` is nothing. `None` if `now` has the wrong type.
    fn applied(&self, now: &Value, is_wanted: bool) -> Option<Value> {
        let ours = |value: &Value| if is_wanted { value.clone() } else { Value::Null };
        Some(match self {
            Self::Key(_, value) => ours(&merged(now, value)),
            Self::Choice(_, value)
                if now == value || (is_wanted && (now.is_null() || now == "")) =>
            {
                ours(value)
            }
            Self::Required(_, value) if now.is_null() => ours(value),
            Self::Choice(..) | Self::Required(..) => now.clone(),
            Self::ListedHook(_, hook) => edited_list(now, |hooks| {
                let is_current = |old: &Value| is_wanted && command_of(old) == command_of(hook);
                hooks.retain(|old| is_current(old) || !is_our_hook(old));
                hooks.extend((is_wanted && !hooks.iter().any(is_current)).then(|| hook.clone()));
            })?,
            Self::Member(_, member) => edited_list(now, |list| match is_wanted {
                true => list.extend((!list.contains(member)).then(|| member.clone())),
                false => list.retain(|it| it != member),
            })?,
            Self::Never(_, member) => {
                edited_list(now, |list| list.retain(|it| !is_wanted || it != member))?
            }
            Self::Hook(_, group, is_ours) => {
                edited_list(now, |groups| place_hook(groups, is_wanted.then_some(group), *is_ours))?
            }
        })
    }
}

fn command_of(hook: &Value) -> &str {
    hook["command"].as_str().or(hook["bash"].as_str()).unwrap_or_default()
}

/// A command of ours, wherever the binary or the home then was.
pub(crate) fn is_our_hook(hook: &Value) -> bool {
    let command = command_of(hook);
    let words = shlex::split(command).unwrap_or_default();
    matches!(&words[..], [_, hook, _, _, _, token, ..] if hook == "hook" && token == "--token-file")
        || (command.contains("heeded hook ") && command.contains(" --shared"))
}

/// Our settings, over whatever else is there.
fn merged(now: &Value, ours: &Value) -> Value {
    let mut all = now.as_object().cloned().unwrap_or_default();
    for (key, value) in ours.as_object().into_iter().flatten() {
        let value = match (all.get(key), value) {
            (Some(old @ Value::Object(_)), Value::Object(_)) => merged(old, value),
            (Some(Value::Array(old)), Value::Array(new)) if key != "args" => {
                old.iter().chain(new.iter().filter(|it| !old.contains(it))).cloned().collect()
            }
            // A limit that the user has raised stays.
            (Some(old @ Value::Number(_)), Value::Number(_)) if old.as_f64() > value.as_f64() => {
                old.clone()
            }
            _ => value.clone(),
        };
        all.insert(key.clone(), value);
    }
    Value::Object(all)
}

/// A list that this empties goes too.
fn edited_list(now: &Value, edit: impl FnOnce(&mut Vec<Value>)) -> Option<Value> {
    let before = if now.is_null() { &[][..] } else { now.as_array()? };
    let mut after = before.to_vec();
    edit(&mut after);
    Some(if after == before { now.clone() } else { json!((!after.is_empty()).then_some(after)) })
}

/// A group that changes goes last, which is where an editor can put it.
fn place_hook(groups: &mut Vec<Value>, wanted: Option<&Value>, is_ours: fn(&Value) -> bool) {
    let (mut unplaced, mut changed) = (wanted, Vec::new());
    groups.retain(|group| {
        let (mut after, mut hooks) =
            (group.clone(), group["hooks"].as_array().cloned().unwrap_or_default());
        let (count, had_ours) = (hooks.len(), hooks.iter().any(is_ours));
        hooks.retain_mut(|hook| {
            let Some(wanted) = unplaced.take_if(|_| is_ours(hook)) else { return !is_ours(hook) };
            hook["command"] = wanted["hooks"][0]["command"].clone();
            if let Some(matcher) = wanted.get("matcher").filter(|_| count == 1) {
                after["matcher"] = matcher.clone();
            }
            true
        });
        if had_ours {
            after["hooks"] = json!(hooks);
        }
        let is_same = after == *group;
        changed.extend((!is_same && !hooks.is_empty()).then_some(after));
        is_same
    });
    groups.extend(changed.into_iter().chain(unplaced.cloned()));
}

/// Each setting that differs, a line each. Unlike a file's own lines, these show no other setting,
/// which may be a secret.
pub(crate) fn differing(file: &Path, before: &str, after: &str) -> String {
    fn lines(value: &Value, path: &str) -> Vec<String> {
        match value {
            Value::Object(members) => {
                members.iter().flat_map(|(key, it)| lines(it, &format!("{path}.{key}"))).collect()
            }
            Value::Array(list) if !path.ends_with(".args") => {
                list.iter().map(|it| format!("{}[] = {it}", &path[1..])).collect()
            }
            _ => vec![format!("{} = {value}", &path[1..])],
        }
    }
    let [before, after] =
        [before, after].map(|it| meaning(file, it).map(|it| lines(&it, "")).unwrap_or_default());
    let only = |sign, these: &[String], others: &[String]| {
        let others = std::collections::HashSet::<_>::from_iter(others);
        String::from_iter(
            these.iter().filter(|it| !others.contains(it)).map(|it| format!("{sign} {it}\n")),
        )
    };
    only('-', &before, &after) + &only('+', &after, &before)
}

/// Changes the value at a path. An object that this empties goes too.
fn change(value: &mut Value, path: &[&str], to: &dyn Fn(&Value) -> Option<Value>) -> Option<()> {
    let Some((key, rest)) = path.split_first() else { return to(value).map(|new| *value = new) };
    let before = value.get(key).cloned().unwrap_or_default();
    let mut child = before.clone();
    change(&mut child, rest, to)?;
    if child != before {
        let mut members = if value.is_null() { Map::new() } else { value.as_object()?.clone() };
        match child {
            Value::Null => members.remove(*key),
            Value::Object(inner) if inner.is_empty() => members.remove(*key),
            child => members.insert((*key).to_owned(), child),
        };
        *value = Value::Object(members);
    }
    Some(())
}

fn difference<'a>(
    format: Format,
    before: &'a Value,
    after: &'a Value,
    path: &[&'a str],
    steps: &mut Vec<(Vec<&'a str>, Step<'a>)>,
) {
    // A command's words have an order, and every list that Heeded writes in TOML is its own.
    let is_edited_by_member = |key: &str| key != "args" && !matches!(format, Format::Toml);
    let keys = |value: &'a Value| value.as_object().into_iter().flatten();
    steps.extend(
        keys(before)
            .filter(|(key, _)| after.get(key).is_none())
            .map(|(key, _)| (path.to_vec(), Step::Remove(key))),
    );
    for (key, new) in keys(after).filter(|(key, new)| before.get(key) != Some(new)) {
        let inner = [path, &[key]].concat();
        match (before.get(key), new) {
            (Some(old @ Value::Object(_)), Value::Object(_)) => {
                difference(format, old, new, &inner, steps)
            }
            (Some(Value::Array(old)), Value::Array(new)) if is_edited_by_member(key) => {
                steps.extend(
                    new.iter()
                        .filter(|it| !old.contains(it))
                        .map(|it| (inner.clone(), Step::Push(it))),
                );
                steps.extend(
                    (0..old.len())
                        .rev()
                        .filter(|&at| !new.contains(&old[at]))
                        .map(|at| (inner.clone(), Step::Pull(at))),
                );
            }
            _ => steps.push((path.to_vec(), Step::Set(key, new))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_put_in_comes_out_again_byte_for_byte() {
        let entries = [
            Entry::Key(
                vec!["servers", "heeded"],
                json!({"command": "/a b/\"c\": #d", "args": ["x", "1", "x"]}),
            ),
            Entry::Member(vec!["plugins", "enabled"], json!("heeded")),
        ];
        for (file, text) in [
            (
                "a.json",
                "\u{feff}{\r\n\t\"n\": 12345678901234567890123,\r\n\t\"plugins\": { \"enabled\": [\"a\"] }\r\n}\r\n",
            ),
            (
                "a.yaml",
                "# mine\nmodel: x  # why\nplugins:\n  enabled:\n  - a\n  - b\nservers:\n    other:\n        url: u\n",
            ),
            ("a.yaml", "plugins:\n  enabled: [a]\n  other: 1\nlast: |\n  text\n"),
            ("a.yaml", "# only a comment\n"),
            ("a.toml", "# mine\nmodel = 'x' # why\n\n[servers.other]\nurl = \"u\"\n"),
        ] {
            let (file, entries) =
                (Path::new(file), &entries[..if file == "a.toml" { 1 } else { 2 }]);
            let installed = edited(file, text, entries, true).expect(text).unwrap();
            assert_eq!(meaning(file, &installed).unwrap()["servers"]["heeded"]["args"][1], "1");
            assert_eq!(edited(file, &installed, entries, true).unwrap().as_ref(), Some(&installed));
            assert_eq!(
                edited(file, &installed, entries, false).expect(&installed).as_deref(),
                Some(text),
                "{installed}"
            );
        }
        let commented = "plugins:\n  # which\n  enabled:\n    - heeded  # ours\n    # - old\n# about the model\nmodel: x\n";
        let removed = edited("a.yaml".as_ref(), commented, &entries, false).unwrap().unwrap();
        assert_eq!(removed.matches('#').count(), 4, "{removed}");
        for text in [
            "plugins:\nservers: {}\n",
            "plugins:\n  enabled: []\nservers: null",
            "{plugins: {}}",
            "---\na: &x 1\nb: *x\n...\n",
            "",
        ] {
            let installed = edited("a.yaml".as_ref(), text, &entries, true).expect(text).unwrap();
            edited("a.yaml".as_ref(), &installed, &entries, false).expect(&installed);
        }
    }
}
