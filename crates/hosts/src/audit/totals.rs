//! Adding the sessions up, with each step counted once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use heeded::Token;
use heeded::guard::AnyRule;
use heeded::sessions::Tally;
use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{Span, Timestamp};

use super::replay::{Finding, Findings};
use super::{Report, RuleReport, Split, Week};
use crate::transcripts::Key;

pub(super) struct Totals {
    report: Report,
    /// For each rule, in the report's order.
    weeks: Vec<BTreeMap<Date, Tally>>,
    sessions: HashSet<Arc<str>>,
    counted: HashSet<Key>,
}

impl Totals {
    pub(super) fn new(rules: &[AnyRule], splits: &HashMap<Token, Timestamp>) -> Self {
        let split = |&at| Split { at, before: Tally::default(), after: Tally::default() };
        let unexercised = |rule: &AnyRule| RuleReport {
            id: rule.id().clone(),
            sentence: rule.sentence(),
            tally: Tally::default(),
            breaks: Vec::new(),
            weeks: Vec::new(),
            split: splits.get(rule.id()).map(split),
        };
        Self {
            report: Report { rules: rules.iter().map(unexercised).collect(), ..Report::default() },
            weeks: vec![BTreeMap::new(); rules.len()],
            sessions: HashSet::new(),
            counted: HashSet::new(),
        }
    }

    pub(super) fn add(&mut self, found: Findings) {
        for finding in found.occasions {
            if !self.counted.contains(&finding.step) {
                self.count(finding);
            }
        }
        let report = &mut self.report;
        report.calls +=
            found.calls.into_iter().filter(|&key| self.counted.insert(key)).count() as u64;
        self.counted.extend(found.finishes);
        self.sessions.extend(found.sessions);
        report.from = report.from.into_iter().chain(found.from).min();
        report.to = report.to.max(found.to);
        report.transcripts += found.transcripts;
        report.unreadable_lines += found.unreadable_lines;
        report.unreadable.extend(found.unreadable);
    }

    fn count(&mut self, Finding { rule, observed, at, broken, .. }: Finding) {
        let weeks = &mut self.weeks[rule];
        let rule = &mut self.report.rules[rule];
        rule.tally += observed;
        rule.breaks.extend(broken.map(|broken| *broken));
        let Some(at) = at else { return };
        *weeks.entry(monday_of(at)).or_default() += observed;
        match &mut rule.split {
            Some(split) if at < split.at => split.before += observed,
            Some(split) => split.after += observed,
            None => {}
        }
    }

    pub(super) fn into_report(self) -> Report {
        let mut report = Report { sessions: self.sessions.len(), ..self.report };
        for (rule, weeks) in report.rules.iter_mut().zip(self.weeks) {
            rule.weeks = weeks.into_iter().map(|(week, tally)| Week { week, tally }).collect();
            rule.breaks.sort_by_key(|broken| broken.at);
        }
        report.rules.sort_by_key(|RuleReport { tally, .. }| {
            (Reverse([tally.broken, tally.stopped, tally.unknown]), tally.total() == 0, tally.kept)
        });
        report
    }
}

fn monday_of(at: Timestamp) -> Date {
    let day = Offset::UTC.to_datetime(at).date();
    day.saturating_sub(Span::new().days(day.weekday().to_monday_zero_offset()))
}
