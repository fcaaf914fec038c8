//! An audit's findings as CSV.

use heeded::sessions::Tally;
use heeded_receipts::{spreadsheet_safe, visible};

use super::Report;

const COUNTS: [&str; 4] = ["kept", "broken", "stopped", "unknown"];

impl Report {
    /// A row for each rule.
    pub fn rules_as_csv(&self) -> String {
        let rows = self.rules.iter().map(|rule| with_counts(vec![rule.id.to_string()], rule.tally));
        table(&[&["rule"][..], &COUNTS].concat(), rows)
    }

    /// A row for each week in which a rule had an occasion.
    pub fn weeks_as_csv(&self) -> String {
        let rows = self.rules.iter().flat_map(|rule| {
            let weeks = rule.weeks.iter();
            weeks.map(|week| {
                with_counts(vec![rule.id.to_string(), week.week.to_string()], week.tally)
            })
        });
        table(&[&["rule", "week"][..], &COUNTS].concat(), rows)
    }

    /// A row for each break.
    pub fn breaks_as_csv(&self) -> String {
        let rows = self.rules.iter().flat_map(|rule| {
            rule.breaks.iter().map(|broken| {
                vec![
                    rule.id.to_string(),
                    broken.at.map(|at| at.to_string()).unwrap_or_default(),
                    broken.session.to_string(),
                    broken.transcript.to_string(),
                    broken.line.to_string(),
                    broken.command.clone(),
                ]
            })
        });
        table(&["rule", "at", "session", "transcript", "line", "command"], rows)
    }
}

fn with_counts(mut row: Vec<String>, tally: Tally) -> Vec<String> {
    row.extend([tally.kept, tally.broken, tally.stopped, tally.unknown].map(|n| n.to_string()));
    row
}

fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    // Writing to memory cannot fail.
    let mut table = csv::Writer::from_writer(Vec::new());
    let _ = table.write_record(header);
    for row in rows {
        let _ = table.write_record(row.iter().map(|cell| spreadsheet_safe(&visible(cell))));
    }
    String::from_utf8_lossy(&table.into_inner().unwrap_or_default()).into_owned()
}
