//! RFC 6901 JSON pointers.

use std::cmp::Ordering;
use std::str::FromStr;

use serde::Serialize;

use crate::CaptureError;

/// A JSON pointer. The empty one is the root.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Pointer(String);

impl Pointer {
    /// The pointer as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The keys or indexes that it steps through.
    pub(crate) fn steps(&self) -> impl Iterator<Item = String> {
        self.0.split('/').skip(1).map(|step| step.replace("~1", "/").replace("~0", "~"))
    }
}

/// Extends a pointer's text by one key.
pub(crate) fn push_step(pointer: &mut String, key: &str) {
    pointer.push('/');
    pointer.push_str(&key.replace('~', "~0").replace('/', "~1"));
}

impl FromStr for Pointer {
    type Err = CaptureError;

    fn from_str(text: &str) -> Result<Self, CaptureError> {
        let escapes_are_whole = text.split('~').skip(1).all(|after| after.starts_with(['0', '1']));
        if (text.is_empty() || text.starts_with('/')) && escapes_are_whole {
            Ok(Self(text.to_owned()))
        } else {
            Err(CaptureError::BadPointer(text.to_owned()))
        }
    }
}

/// By UTF-16 code unit, as a JavaScript host sorts them.
impl Ord for Pointer {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.encode_utf16().cmp(other.0.encode_utf16())
    }
}

impl PartialOrd for Pointer {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
