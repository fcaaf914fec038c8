//! Which view of a capture is wanted.

use std::collections::BTreeSet;

use crate::{CaptureError, Pointer};

/// Which view of a capture is wanted. The default is its original bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    pub(crate) pointers: BTreeSet<Pointer>,
    pub(crate) list_depth: Option<u8>,
    pub(crate) is_lines: bool,
}

impl Wanted {
    /// The values at these pointers, which are sorted and deduplicated. With none, the original.
    pub fn select(
        pointers: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, CaptureError> {
        let pointers =
            pointers.into_iter().map(|it| it.as_ref().parse()).collect::<Result<_, _>>()?;
        Ok(Self { pointers, ..Self::default() })
    }

    /// An outline of the selected values, or of the root, down to a depth of 1 to 8.
    pub fn listed(mut self, depth: u8) -> Result<Self, CaptureError> {
        if !(1..=8).contains(&depth) {
            return Err(CaptureError::BadListDepth);
        }
        if self.pointers.is_empty() {
            self.pointers.insert(Pointer::default());
        }
        Ok(Self { list_depth: Some(depth), ..self })
    }

    /// Takes the capture as JSON Lines. One with several lines of JSON is taken so anyway.
    pub fn as_lines(self) -> Self {
        Self { is_lines: true, ..self }
    }

    pub(crate) fn is_original(&self) -> bool {
        self.pointers.is_empty()
    }
}
