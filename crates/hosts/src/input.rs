//! A call's input, as an adapter reads it.

use heeded::actions::Action;
use heeded_receipts::Json;

/// The arguments that some adapter reads as a [`list`](Input::list).
const LISTS: [&str; 2] = ["command", "edits"];

/// The arguments of a call of a host's own tool.
pub(crate) struct Input(Json);

impl Input {
    /// What a call does, by `read`. If that cannot make sense of the arguments, a rule still applies
    /// where their text has its words.
    pub(crate) fn action(arguments: &str, read: impl FnOnce(&Self) -> Option<Action>) -> Action {
        let parsed = Json::parse_without_bulk(arguments, |key| LISTS.contains(&key));
        parsed.ok().and_then(|json| read(&Self(json))).unwrap_or_else(|| {
            let mut action = Action::default();
            // An escaped line break would join its letter to the next word.
            action.line = Some(arguments.replace("\\n", "\n").replace("\\t", "\t"));
            action.unknown = Some("its input is not what the tool documents".into());
            action
        })
    }

    pub(crate) fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    /// A text that a call may leave out.
    pub(crate) fn text_or_empty(&self, key: &str) -> &str {
        self.text(key).unwrap_or_default()
    }

    /// An action as it is, or in the background if this flag says so.
    pub(crate) fn in_background_if(&self, background_flag: &str, action: Action) -> Action {
        match self.0.get(background_flag) {
            Some(Json::Bool(true)) => action.in_background(),
            _ => action,
        }
    }

    pub(crate) fn list(&self, key: &str) -> Option<&[Json]> {
        self.0.get(key)?.as_array()
    }

    /// A shell tool's `command`: a line, or a program and its arguments.
    pub(crate) fn command_line(&self) -> Option<String> {
        let Some(words) = self.list("command") else {
            return self.text("command").map(String::from);
        };
        shlex::try_join(words.iter().map(Json::as_str).collect::<Option<Vec<_>>>()?).ok()
    }
}
