//! JSON's tokens, read from text that arrives in chunks.
//!
//! Nothing is kept unless a recording is on, so memory follows what is selected and not the size of
//! the capture. UTF-8 is checked elsewhere.
//!
//! Inlining is forced only in optimised builds. In others it makes stack frames too large for 512
//! levels.

use crate::CaptureError;

/// Replaces the chunk with the next one, and says whether there was one.
pub(crate) type Refill<'a> = dyn FnMut(&mut Vec<u8>) -> bool + 'a;

/// What is wrong. Where is the input's position. It is thin, so that results fit in a register.
pub(super) type Problem = &'static &'static str;

/// Stands for the end of the text. A real NUL is invalid wherever this is looked at.
pub(super) const END: u8 = 0;

pub(super) struct Input<'a> {
    refill: &'a mut Refill<'a>,
    chunk: Vec<u8>,
    at: usize,
    /// The offset of the chunk in the text.
    base: u64,
    /// How much white space has been passed between tokens.
    spaces: u64,
    /// How many line feeds that had, and where the current line starts.
    line: u64,
    line_start: u64,
    /// The tokens that were passed while recording.
    pub(super) record: Vec<u8>,
    /// Where in the chunk the part that is still to be recorded starts.
    recording_from: Option<usize>,
}

impl<'a> Input<'a> {
    pub(super) fn new(refill: &'a mut Refill<'a>) -> Self {
        let (chunk, record) = Default::default();
        Self {
            refill,
            chunk,
            at: 0,
            base: 0,
            spaces: 0,
            line: 0,
            line_start: 0,
            record,
            recording_from: None,
        }
    }

    pub(super) fn offset(&self) -> u64 {
        self.base + self.at as u64
    }

    /// The offset, not counting white space between tokens.
    pub(super) fn compact_offset(&self) -> u64 {
        self.offset() - self.spaces
    }

    pub(super) fn invalid(&self, problem: Problem) -> CaptureError {
        let offset = self.offset();
        let problem = if self.is_at_end() { "the text ends too soon" } else { problem };
        CaptureError::InvalidJson {
            problem,
            line: self.line + 1,
            column: offset - self.line_start + 1,
            offset,
        }
    }

    pub(super) fn is_at_end(&self) -> bool {
        self.chunk.is_empty()
    }

    /// Starts or stops recording. Gives the record's length, and whether recording was on.
    pub(super) fn set_recording(&mut self, is_on: bool) -> (usize, bool) {
        let from = std::mem::replace(&mut self.recording_from, is_on.then_some(self.at));
        self.record.extend_from_slice(
            from.and_then(|from| self.chunk.get(from..self.at)).unwrap_or_default(),
        );
        (self.record.len(), from.is_some())
    }

    /// Records, if recording is on, a byte that is not in the text.
    pub(super) fn insert(&mut self, byte: u8) {
        if self.recording_from.is_some() {
            self.set_recording(true);
            self.record.push(byte);
        }
    }

    #[inline]
    pub(super) fn peek(&mut self) -> u8 {
        match self.chunk.get(self.at) {
            Some(&byte) => byte,
            None => self.next_chunk(),
        }
    }

    /// Passes the byte that was just looked at.
    #[inline]
    pub(super) fn bump(&mut self) {
        self.at += 1;
    }

    #[cold]
    fn next_chunk(&mut self) -> u8 {
        let (_, was_recording) = self.set_recording(false);
        self.base += self.chunk.len() as u64;
        self.at = 0;
        self.recording_from = was_recording.then_some(0);
        while (self.refill)(&mut self.chunk) {
            if let Some(&first) = self.chunk.first() {
                return first;
            }
        }
        self.chunk.clear();
        END
    }

    /// The first byte of the next token.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn next_token(&mut self) -> u8 {
        match self.peek() {
            byte if byte > b' ' => byte,
            _ if self.recording_from.is_none() => self.pass_spaces(),
            _ => self.pass_spaces_unrecorded(),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pass_spaces(&mut self) -> u8 {
        loop {
            match self.peek() {
                b' ' | b'\t' | b'\r' => {
                    let run = self
                        .word()
                        .map_or(1, |word| (word ^ each(b' ')).trailing_zeros() / 8)
                        .max(1);
                    self.at += run as usize;
                    self.spaces += u64::from(run);
                }
                b'\n' => {
                    self.bump();
                    self.spaces += 1;
                    (self.line, self.line_start) = (self.line + 1, self.offset());
                }
                byte => return byte,
            }
        }
    }

    #[inline(never)]
    fn pass_spaces_unrecorded(&mut self) -> u8 {
        self.set_recording(false);
        let byte = self.pass_spaces();
        self.set_recording(true);
        byte
    }

    /// Passes the rest of a line that has only white space left, and says whether there was one.
    pub(super) fn pass_line_end(&mut self) -> bool {
        let (_, was_recording) = self.set_recording(false);
        while matches!(self.peek(), b' ' | b'\t') {
            self.bump();
            self.spaces += 1;
        }
        self.set_recording(was_recording);
        matches!(self.peek(), b'\n' | b'\r')
    }

    /// Passes a byte-order mark, which is the only way for JSON to start with this byte.
    pub(super) fn pass_mark(&mut self) -> Result<(), Problem> {
        if self.peek() == 0xef { self.literal("\u{feff}".as_bytes()) } else { Ok(()) }
    }

    /// Passes a string, from its opening quote.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn string(&mut self) -> Result<(), Problem> {
        self.bump();
        loop {
            // Eight bytes at a time, to the first quote, backslash or control character.
            while let Some(word) = self.word() {
                let is_zero = |word: u64| word.wrapping_sub(each(1));
                let hits = is_zero(word ^ each(b'"'))
                    | is_zero(word ^ each(b'\\'))
                    | word.wrapping_sub(each(b' '));
                let hits = hits & !word & each(0x80);
                if hits != 0 {
                    self.at += hits.trailing_zeros() as usize / 8;
                    break;
                }
                self.at += 8;
            }
            match self.peek() {
                b'"' => {
                    self.bump();
                    return Ok(());
                }
                b'\\' => self.escape()?,
                ..b' ' => return Err(&"a control character in a string must be escaped"),
                _ => self.bump(),
            }
        }
    }

    fn escape(&mut self) -> Result<(), Problem> {
        self.bump();
        let hex_digits = match self.peek() {
            b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => 0,
            b'u' => 4,
            _ => return Err(&"this is not an escape"),
        };
        self.bump();
        for _ in 0..hex_digits {
            if !self.peek().is_ascii_hexdigit() {
                return Err(&"expected a hexadecimal digit");
            }
            self.bump();
        }
        Ok(())
    }

    /// Passes a value that is neither a string, an array nor an object, from its `first` byte.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn scalar(&mut self, first: u8) -> Result<(), Problem> {
        match first {
            b'-' | b'0'..=b'9' => self.number(),
            b't' => self.literal(b"true"),
            b'f' => self.literal(b"false"),
            b'n' => self.literal(b"null"),
            _ => Err(&"expected a value"),
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn number(&mut self) -> Result<(), Problem> {
        self.eat(b'-');
        if !self.eat(b'0') {
            self.digits()?;
        }
        if self.eat(b'.') {
            self.digits()?;
        }
        if self.eat(b'e') || self.eat(b'E') {
            let _is_signed = self.eat(b'+') || self.eat(b'-');
            self.digits()?;
        }
        Ok(())
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn digits(&mut self) -> Result<(), Problem> {
        if !self.peek().is_ascii_digit() {
            return Err(&"expected a digit");
        }
        // A digit is at most 9 away from `0`. A carry can only spoil bytes after the first that is not.
        while let Some(word) = self.word() {
            let distance = word ^ each(b'0');
            let others = (distance.wrapping_add(each(0x76)) | distance) & each(0x80);
            self.at += others.trailing_zeros() as usize / 8;
            if others != 0 {
                return Ok(());
            }
        }
        while self.peek().is_ascii_digit() {
            self.bump();
        }
        Ok(())
    }

    #[inline]
    fn literal(&mut self, text: &[u8]) -> Result<(), Problem> {
        if text.iter().all(|&byte| self.eat(byte)) { Ok(()) } else { Err(&"expected a value") }
    }

    #[inline]
    fn eat(&mut self, byte: u8) -> bool {
        let is_there = self.peek() == byte;
        if is_there {
            self.bump();
        }
        is_there
    }

    /// The next eight bytes, first in the lowest bits, if the chunk has that many.
    #[inline]
    fn word(&self) -> Option<u64> {
        Some(u64::from_le_bytes(*self.chunk.get(self.at..)?.first_chunk()?))
    }
}

/// A word with this byte in every place.
const fn each(byte: u8) -> u64 {
    u64::from_le_bytes([byte; 8])
}
