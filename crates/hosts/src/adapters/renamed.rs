//! Tools that hosts have under names of their own.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

/// A host's tool that does what one of Claude Code's or Codex's does.
pub(crate) struct Renamed {
    /// Its names in the host, with white space between them.
    pub(crate) own: &'static str,
    /// Its name in rules and records.
    pub(crate) common: &'static str,
    /// The arguments that it names differently, each with the common name.
    pub(crate) arguments: &'static [(&'static str, &'static str)],
}

impl Renamed {
    pub(crate) const fn new(
        own: &'static str,
        common: &'static str,
        arguments: &'static [(&'static str, &'static str)],
    ) -> Self {
        Self { own, common, arguments }
    }

    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.own.split_whitespace().any(|own| own == name)
    }
}

/// A call's tool and arguments under their common names, if its tool is one of these.
pub(crate) fn in_common_terms(
    tools: &[Renamed],
    name: &str,
    input: &str,
) -> Option<(&'static str, String)> {
    let tool = tools.iter().find(|tool| tool.is_called(name))?;
    // Copilot may send the arguments as JSON text, and sends a patch as bare text.
    let text = serde_json::from_str::<String>(input).ok();
    let Ok(mut members) =
        serde_json::from_str::<BTreeMap<String, &RawValue>>(text.as_deref().unwrap_or(input))
    else {
        let input = text.map_or(input.to_owned(), |_| format!(r#"{{"command":{input}}}"#));
        return Some((tool.common, input));
    };
    for (own, common) in tool.arguments {
        if let Some(value) = members.remove(*own) {
            members.insert((*common).to_owned(), value);
        }
    }
    // Cursor has one tool for both.
    let is_an_edit = tool.common == "Write"
        && !members.contains_key("content")
        && members.contains_key("new_string");
    Some((if is_an_edit { "Edit" } else { tool.common }, serde_json::to_string(&members).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn arguments_keep_their_digits_however_they_are_sent() {
        let tools = [Renamed::new("edit patch", "Edit", &[("path", "file_path")])];
        let renamed = |name, input| in_common_terms(&tools, name, input).map(|(_, input)| input);
        let expected = r#"{"file_path":"a","n":1.10}"#;
        assert_eq!(renamed("edit", r#"{"path": "a", "n": 1.10}"#).unwrap(), expected);
        assert_eq!(renamed("edit", r#""{\"path\": \"a\", \"n\": 1.10}""#).unwrap(), expected);
        assert_eq!(renamed("patch", r#""*** Begin""#).unwrap(), r#"{"command":"*** Begin"}"#);
        assert_eq!(renamed("other", "{}"), None);
    }
}
