//! Naming a place in a JSON value.

use std::fmt;

use super::Json;

/// An RFC 6901 pointer. The default one names the whole value.
///
/// ```
/// use heeded_receipts::{Json, JsonPointer};
///
/// let order: Json = r#"{"a/b": [1, 2]}"#.parse()?;
/// let second = JsonPointer::default().child("a/b").child("1");
/// assert_eq!(second.to_string(), "/a~1b/1");
/// assert_eq!(second.find_in(&order), Some(&"2".parse()?));
/// # Ok::<(), heeded_receipts::JsonError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JsonPointer(String);

impl JsonPointer {
    /// `None` unless the text is empty or starts with `/`, and each `~` starts `~0` or `~1`.
    pub fn parse(text: &str) -> Option<Self> {
        let escapes_are_valid = text.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
        Self::parse_leniently(text).filter(|_| escapes_are_valid)
    }

    /// Like [`parse`](Self::parse), but a `~` that starts no escape stands for itself.
    pub fn parse_leniently(text: &str) -> Option<Self> {
        (text.is_empty() || text.starts_with('/')).then(|| Self(text.to_owned()))
    }

    /// The pointer to a member or an element of what this one names.
    pub fn child(&self, step: &str) -> Self {
        Self(format!("{self}/{}", step.replace('~', "~0").replace('/', "~1")))
    }

    /// Its keys and indexes from the outside in, with their escapes resolved.
    pub fn steps(&self) -> impl Iterator<Item = String> {
        self.0.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
    }

    /// The array index that a step names. `01` and `+1` name none.
    pub fn index(step: &str) -> Option<usize> {
        step.parse().ok().filter(|index: &usize| index.to_string() == step)
    }

    /// The value that it names, if there is one.
    pub fn find_in<'a>(&self, root: &'a Json) -> Option<&'a Json> {
        self.steps().try_fold(root, |value, step| match value {
            Json::Array(elements) => elements.get(Self::index(&step)?),
            _ => value.get(&step),
        })
    }
}

impl fmt::Display for JsonPointer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
