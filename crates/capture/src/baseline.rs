//! Whether a host has seen a whole capture.
//!
//! This shows what came back as tool output. It does not show what a model retained.

use std::collections::BTreeMap;
use std::ops::Range;

use heeded_receipts::{Json, named_enum};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::page::PAGE_SCHEMA;
use crate::{Capture, Sha256};

/// Any of these keys makes a page one of details, whatever its value and whatever the content.
const SELECTION_MARKERS: [&str; 3] = ["selection_sha256", "selected_pointers", "list_depth"];

/// The parts of one capture that a host has seen since its context was last compacted. It holds no
/// content, and can be stored between tool calls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Baseline {
    sha256: Sha256,
    total_bytes: u64,
    /// Disjoint ranges that do not touch, by their start.
    seen: BTreeMap<u64, u64>,
}

/// Proof that every byte of a capture was seen. Only [`Baseline::read_in_full`] makes one.
#[derive(Debug)]
pub struct ReadInFull {
    sha256: Sha256,
}

impl ReadInFull {
    /// The capture.
    pub fn sha256(&self) -> Sha256 {
        self.sha256
    }
}

/// What is still to be read, and of which capture.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unread {
    /// The capture.
    pub sha256: Sha256,
    /// The byte ranges, in order.
    pub missing: Vec<Range<u64>>,
}

named_enum! {
    /// Why something in a tool's output does not count.
    #[non_exhaustive]
    pub enum Ignored {
        /// It is not a successful page: other output, an error, or a page that was cut off.
        NotAPage = "not_a_page",
        /// It is a page of another capture.
        OtherCapture = "other_capture",
        /// It is a page of a selection or an outline.
        Selected = "selected",
        /// Its content or its cursors are not the capture's.
        Mismatch = "mismatch",
    }
}

/// What came of some tool output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// Pages that count.
    pub counted: u64,
    /// Everything else, by reason.
    pub ignored: BTreeMap<Ignored, u64>,
}

impl Baseline {
    /// Nothing has been seen yet.
    pub fn new(capture: &Capture) -> Self {
        Self {
            sha256: capture.sha256(),
            total_bytes: capture.text().len() as u64,
            seen: BTreeMap::new(),
        }
    }

    /// The captures of which some output claims to have unselected pages, each with whether one of
    /// those is its last.
    pub fn captures_in(output: &str) -> BTreeMap<Sha256, bool> {
        let mut captures = BTreeMap::new();
        let values = if output.contains(PAGE_SCHEMA) { values_in(output) } else { Vec::new() };
        for page in values.into_iter().filter_map(|it| it.parse::<Json>().ok()) {
            let sha256 = page.get("sha256").and_then(Json::as_str).and_then(|it| it.parse().ok());
            if let Some(sha256) =
                sha256.filter(|_| SELECTION_MARKERS.iter().all(|it| page.get(it).is_none()))
            {
                *captures.entry(sha256).or_default() |= page.get("eof") == Some(&Json::Bool(true));
            }
        }
        captures
    }

    /// Takes in a tool's output: one page, an array of them, or lines of which some are pages.
    pub fn observe(&mut self, capture: &Capture, output: &str) -> Tally {
        let mut tally = Tally::default();
        for value in values_in(output) {
            self.observe_value(capture, value.parse().ok().as_ref(), &mut tally);
        }
        tally
    }

    /// The host's context was compacted, so nothing that it saw is known to be there.
    pub fn reset(&mut self) {
        self.seen.clear();
    }

    /// The proof, or else what must be read to get it.
    pub fn read_in_full(&self) -> Result<ReadInFull, Unread> {
        let sha256 = self.sha256;
        if self.seen.get(&0) == Some(&self.total_bytes) {
            return Ok(ReadInFull { sha256 });
        }
        let starts = [0].into_iter().chain(self.seen.values().copied());
        let gaps = starts.zip(self.seen.keys().copied().chain([self.total_bytes]));
        Err(Unread {
            sha256,
            missing: gaps.map(|(start, end)| start..end).filter(|gap| !gap.is_empty()).collect(),
        })
    }

    pub(crate) fn observe_value(
        &mut self,
        capture: &Capture,
        value: Option<&Json>,
        tally: &mut Tally,
    ) {
        match value.ok_or(Ignored::NotAPage).and_then(|page| self.range_of(capture, page)) {
            Ok(range) => {
                self.add(range);
                tally.counted += 1;
            }
            Err(reason) => *tally.ignored.entry(reason).or_default() += 1,
        }
    }

    fn range_of(&self, capture: &Capture, page: &Json) -> Result<Range<u64>, Ignored> {
        let text = |key| page.get(key).and_then(Json::as_str);
        let number = |key| match page.get(key) {
            Some(Json::Number(number)) => number.as_str().parse::<u64>().ok(),
            _ => None,
        };
        if page.get("ok") != Some(&Json::Bool(true)) || text("schema_version") != Some(PAGE_SCHEMA)
        {
            return Err(Ignored::NotAPage);
        }
        if text("sha256").and_then(|it| it.parse().ok()) != Some(self.sha256)
            || capture.sha256() != self.sha256
        {
            return Err(Ignored::OtherCapture);
        }
        if SELECTION_MARKERS.iter().any(|marker| page.get(marker).is_some()) {
            return Err(Ignored::Selected);
        }

        let (start, content) = number("offset").zip(text("content")).ok_or(Ignored::Mismatch)?;
        let rest = usize::try_from(start).ok().and_then(|start| capture.text().get(start..));
        let after = rest.and_then(|rest| rest.strip_prefix(content)).ok_or(Ignored::Mismatch)?;
        let end = start + content.len() as u64;
        let next_agrees = match after {
            "" => page.get("next_offset") == Some(&Json::Null),
            _ => number("next_offset") == Some(end),
        };
        let agrees = next_agrees
            && page.get("eof") == Some(&Json::Bool(after.is_empty()))
            && number("total_bytes") == Some(self.total_bytes)
            && content.is_empty() == capture.text().is_empty();
        if agrees { Ok(start..end) } else { Err(Ignored::Mismatch) }
    }

    fn add(&mut self, Range { mut start, mut end }: Range<u64>) {
        while let Some((&other_start, &other_end)) =
            self.seen.range(..=end).next_back().filter(|(_, other_end)| **other_end >= start)
        {
            self.seen.remove(&other_start);
            (start, end) = (start.min(other_start), end.max(other_end));
        }
        self.seen.insert(start, end);
    }
}

/// The JSON values in some output, with arrays unpacked. If it is not all JSON, its lines.
pub(crate) fn values_in(output: &str) -> Vec<&str> {
    let output = output.trim_start_matches('\u{feff}');
    let values = serde_json::Deserializer::from_str(output).into_iter::<&RawValue>();
    let Ok(values) = values.collect::<Result<Vec<_>, _>>() else {
        return output.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).collect();
    };
    let unpacked =
        values.into_iter().flat_map(|value| Vec::deserialize(value).unwrap_or(vec![value]));
    unpacked.map(RawValue::get).collect()
}
