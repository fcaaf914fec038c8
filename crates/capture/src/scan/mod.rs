//! One pass over a capture that checks its JSON, and collects the wanted values or their outline.
//!
//! The libraries that give byte offsets need the whole text in memory, and filling that memory
//! alone takes longer than hashing it.

mod input;
mod outline;
mod paths;
mod skip;

use std::borrow::Cow;
use std::ops::Range;

use crate::{CaptureError, Wanted, pointer};
pub(crate) use input::Refill;
use input::{END, Input, Problem};
use outline::Entry;
pub(crate) use outline::Outline;
use paths::Paths;

pub(crate) enum Scanned {
    /// Each pointer's value is a range of the text, in which nested values are not repeated.
    Values {
        text: Vec<u8>,
        ranges: Vec<Range<usize>>,
    },
    Outline(Outline),
}

/// `None` when a second value follows on a later line: scan again, as JSON Lines.
pub(crate) fn scan<'a>(
    refill: &'a mut Refill<'a>,
    wanted: &Wanted,
) -> Result<Option<Scanned>, CaptureError> {
    let mut walk = Walk {
        input: Input::new(refill),
        list_depth: wanted.list_depth,
        found: vec![None; wanted.pointers.len()],
        outline: Outline::default(),
        pointer: String::new(),
        ambiguous: None,
    };
    match walk.document(&Paths::new(&wanted.pointers), wanted.is_lines) {
        Ok(true) => {}
        Ok(false) => return Ok(None),
        Err(problem) if *problem == skip::TOO_DEEP => {
            return Err(CaptureError::TooDeep(walk.input.offset()));
        }
        Err(problem) => return Err(walk.input.invalid(problem)),
    }
    if let Some(pointer) = walk.ambiguous {
        return Err(CaptureError::Ambiguous(pointer));
    }
    let found = walk.found.into_iter().zip(&wanted.pointers);
    let found =
        found.map(|(found, pointer)| found.ok_or_else(|| CaptureError::Missing(pointer.clone())));
    let (ranges, roots) = found.collect::<Result<_, _>>()?;
    Ok(Some(match wanted.list_depth {
        Some(_) => Scanned::Outline(walk.outline.with_roots(roots)),
        None => Scanned::Values { text: walk.input.record, ranges },
    }))
}

struct Walk<'a> {
    input: Input<'a>,
    list_depth: Option<u8>,
    /// For each pointer, where its value is in the record and what an outline says of it.
    found: Vec<Option<(Range<usize>, Entry)>>,
    outline: Outline,
    /// Where the walk is.
    pointer: String,
    ambiguous: Option<String>,
}

/// Why a value is looked into, and not just passed over.
#[derive(Clone, Copy)]
struct Interest<'p> {
    paths: Option<&'p Paths>,
    /// How many levels below it are still to be outlined.
    levels: u8,
    /// How many brackets are open.
    depth: usize,
}

impl Interest<'_> {
    /// The same, once the value's opening bracket has been passed.
    fn inside(self) -> Self {
        Self { depth: self.depth + 1, ..self }
    }
}

impl Walk<'_> {
    /// False when the capture turns out to be JSON Lines.
    fn document(&mut self, paths: &Paths, is_lines: bool) -> Result<bool, Problem> {
        self.input.pass_mark()?;
        let root = Interest { paths: Some(paths), levels: 0, depth: 0 };
        if is_lines {
            self.describe(root, b'[', Self::lines)?;
            return Ok(true);
        }
        self.value(root)?;
        self.more_lines().map(|more| !more)
    }

    /// After a whole value, says whether another starts on a later line.
    fn more_lines(&mut self) -> Result<bool, Problem> {
        let had_line_end = self.input.pass_line_end();
        match self.input.next_token() {
            END if self.input.is_at_end() => Ok(false),
            _ if had_line_end => Ok(true),
            _ => Err(&"more text follows the value"),
        }
    }

    fn value(&mut self, interest: Interest<'_>) -> Result<Entry, Problem> {
        let first = self.input.next_token();
        self.describe(interest, first, |walk, interest| match first {
            b'{' => walk.object(interest).map(|count| (Some(count), 0)),
            b'[' => walk.array(interest).map(|count| (Some(count), 0)),
            _ => walk.input.skip(interest.depth).map(|()| (None, 0)),
        })
    }

    /// Passes a value with `pass`, which gives its count and the bytes that it lacks in the source.
    fn describe(
        &mut self,
        mut interest: Interest<'_>,
        first: u8,
        pass: impl FnOnce(&mut Self, Interest<'_>) -> Result<(Option<u64>, u64), Problem>,
    ) -> Result<Entry, Problem> {
        let target = interest.paths.and_then(|paths| paths.target);
        interest.levels = interest.levels.max(target.and(self.list_depth).unwrap_or(0));
        let (start, was_recording) = self.input.set_recording(false);
        self.input.set_recording(was_recording || (target.is_some() && self.list_depth.is_none()));

        let from = self.input.compact_offset();
        let (count, added) = pass(self, interest)?;
        let bytes = self.input.compact_offset() - from + added;
        let entry =
            Entry { pointer: self.pointer.clone(), sort: outline::sort_of(first), bytes, count };
        let (end, _) = self.input.set_recording(was_recording);
        if let Some(found) = target.and_then(|number| self.found.get_mut(number)) {
            *found = Some((start..end, entry.clone()));
        }
        Ok(entry)
    }

    fn object(&mut self, interest: Interest<'_>) -> Result<u64, Problem> {
        let (mut count, mut visited) = (0, Vec::<&Paths>::new());
        let needs_keys = interest.levels > 0 || interest.paths.is_some_and(Paths::goes_deeper);
        let mut has_more = self.input.open(b'}', interest.depth)?;
        let interest = interest.inside();
        while has_more {
            let (start, was_recording) = self.input.set_recording(false);
            self.input.set_recording(was_recording || needs_keys);
            self.input.key()?;
            self.input.set_recording(was_recording);
            let key = unquoted(&self.input.record[start..]);
            let paths = interest.paths.and_then(|paths| paths.at_key(&key));
            let is_listed =
                interest.levels > 0 && self.outline.has_room(count, self.pointer.len() + key.len());
            let key =
                (is_listed || paths.is_some()).then(|| String::from_utf8_lossy(&key).into_owned());
            if !was_recording {
                self.input.record.truncate(start);
            }

            self.input.colon()?;
            let is_repeat =
                paths.is_some_and(|it| visited.iter().any(|&seen| std::ptr::eq(seen, it)));
            match key {
                Some(key) if is_repeat => self.repeat(interest, &key)?,
                Some(key) => self.child(interest, &key, paths, is_listed)?,
                None => self.input.skip(interest.depth)?,
            }
            visited.extend(paths.filter(|_| !is_repeat));
            count += 1;
            has_more = self.input.comma_or(b'}')?;
        }
        Ok(count)
    }

    /// Notes the ambiguity and reads on, since the text may yet be invalid, or JSON Lines.
    fn repeat(&mut self, parent: Interest<'_>, key: &str) -> Result<(), Problem> {
        if self.ambiguous.is_none() {
            pointer::push_step(self.ambiguous.insert(self.pointer.clone()), key);
        }
        self.input.skip(parent.depth)
    }

    fn array(&mut self, interest: Interest<'_>) -> Result<u64, Problem> {
        let has_any = self.input.open(b']', interest.depth)?;
        self.elements(interest.inside(), has_any, |walk| walk.input.comma_or(b']'))
    }

    /// Reads JSON Lines as the array that it stands for, and records the punctuation that it lacks.
    fn lines(&mut self, interest: Interest<'_>) -> Result<(Option<u64>, u64), Problem> {
        let has_any = self.input.next_token() != END || !self.input.is_at_end();
        self.input.insert(b'[');
        // That array is not in the source, so it does not count towards the depth limit.
        let count = self.elements(interest, has_any, |walk| {
            let has_more = walk.more_lines()?;
            if has_more {
                walk.input.insert(b',');
            }
            Ok(has_more)
        })?;
        self.input.insert(b']');
        Ok((Some(count), count.max(1) + 1))
    }

    fn elements(
        &mut self,
        interest: Interest<'_>,
        mut has_more: bool,
        next: impl Fn(&mut Self) -> Result<bool, Problem>,
    ) -> Result<u64, Problem> {
        let mut wanted = interest.paths.into_iter().flat_map(Paths::elements).peekable();
        let mut count = 0;
        while has_more {
            let paths = wanted.next_if(|&(index, _)| index == count).map(|(_, paths)| paths);
            let is_listed = interest.levels > 0 && self.outline.has_room(count, self.pointer.len());
            if is_listed || paths.is_some() {
                self.child(interest, &count.to_string(), paths, is_listed)?;
            } else {
                self.input.skip(interest.depth)?;
            }
            count += 1;
            has_more = next(self)?;
        }
        Ok(count)
    }

    fn child(
        &mut self,
        parent: Interest<'_>,
        step: &str,
        paths: Option<&Paths>,
        is_listed: bool,
    ) -> Result<(), Problem> {
        let (parent_length, place) = (self.pointer.len(), self.outline.children.len());
        pointer::push_step(&mut self.pointer, step);
        // Its size is known only after its own children, which are listed after it.
        self.outline.children.extend(is_listed.then(Entry::default));
        let levels = if is_listed { parent.levels - 1 } else { 0 };
        let entry = self.value(Interest { paths, levels, depth: parent.depth })?;
        if let Some(listed) = self.outline.children.get_mut(place).filter(|_| is_listed) {
            *listed = entry;
        }
        self.pointer.truncate(parent_length);
        Ok(())
    }
}

/// A key's text. One with half a surrogate pair is not UTF-8, and equals no pointer's step.
fn unquoted(literal: &[u8]) -> Cow<'_, [u8]> {
    let inside = literal.get(1..literal.len().saturating_sub(1)).unwrap_or_default();
    if !inside.contains(&b'\\') {
        return inside.into();
    }
    serde_json::from_slice(literal)
        .map_or_else(|_| [inside, b"\xff"].concat(), String::into_bytes)
        .into()
}
