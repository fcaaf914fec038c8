//! Checking a value and passing over it. Nearly all of a capture goes through here.

use super::input::{Input, Problem};
use crate::MAX_DEPTH;

pub(super) const TOO_DEEP: &str = "too deep";

impl Input<'_> {
    /// Passes the next value, which is inside `depth` arrays and objects.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn skip(&mut self, depth: usize) -> Result<(), Problem> {
        match self.next_token() {
            b'"' => self.string(),
            b'{' => self.skip_object(depth),
            b'[' => self.skip_array(depth),
            first => self.scalar(first),
        }
    }

    fn skip_object(&mut self, depth: usize) -> Result<(), Problem> {
        let mut has_more = self.open(b'}', depth)?;
        while has_more {
            self.key()?;
            self.colon()?;
            self.skip(depth + 1)?;
            has_more = self.comma_or(b'}')?;
        }
        Ok(())
    }

    fn skip_array(&mut self, depth: usize) -> Result<(), Problem> {
        let mut has_more = self.open(b']', depth)?;
        while has_more {
            self.skip(depth + 1)?;
            has_more = self.comma_or(b']')?;
        }
        Ok(())
    }

    /// Passes an opening bracket, and says whether anything is inside.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn open(&mut self, close: u8, depth: usize) -> Result<bool, Problem> {
        if depth >= MAX_DEPTH {
            return Err(&TOO_DEEP);
        }
        self.bump();
        let is_empty = self.next_token() == close;
        if is_empty {
            self.bump();
        }
        Ok(!is_empty)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn key(&mut self) -> Result<(), Problem> {
        if self.next_token() == b'"' {
            self.string()
        } else {
            Err(&"expected a key in double quotes")
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn colon(&mut self) -> Result<(), Problem> {
        if self.next_token() != b':' {
            return Err(&"expected `:`");
        }
        self.bump();
        Ok(())
    }

    /// Passes a comma or the closing bracket, and says whether more is to come.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn comma_or(&mut self, close: u8) -> Result<bool, Problem> {
        let token = self.next_token();
        if token != b',' && token != close {
            return Err(if close == b'}' {
                &"expected `,` or `}`"
            } else {
                &"expected `,` or `]`"
            });
        }
        self.bump();
        Ok(token == b',')
    }
}
