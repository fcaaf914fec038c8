//! What a candidate would have done. Nothing reads these but the owner.

use std::collections::BTreeMap;

use heeded_receipts::Sha256;
use heeded_receipts::ledger::{
    Batch, Key, Kind, Ledger, LedgerError, Scan, Version, erase_where, scan_all,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

/// Its first link is its candidate.
const SHADOW: Kind = Kind("qualify.shadow");
const DISAGREEMENTS_SHOWN: usize = 20;

/// One call or question that a candidate was tried on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Observation {
    /// The call or the decision, or the line of a file.
    pub of: String,
    /// Whether it was seen as it happened.
    pub live: bool,
    /// What happened, or would have without the candidate.
    pub actual: String,
    /// What would have happened with it.
    pub would: String,
    /// Whether the call was just what its run required, if that is known.
    pub legitimate: Option<bool>,
    /// The arguments or the question. They are kept only when the two differ.
    pub subject: Option<String>,
}

/// What a candidate would have done, in sum.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ShadowReport {
    /// How often it was tried.
    pub observed: u64,
    /// How often that was live.
    pub live: u64,
    /// How often a rule would have given each verdict.
    pub would: BTreeMap<String, u64>,
    /// How often it would have changed something.
    pub disagreed: u64,
    /// The calls that are known to be legitimate.
    pub legitimate: u64,
    /// Those of them that it would newly have denied.
    pub false_denials: u64,
    /// The latest disagreements.
    pub disagreements: Vec<Observation>,
}

/// One project's shadow observations.
#[derive(Clone, Copy)]
pub struct Shadows<'a>(pub &'a dyn Ledger);

impl Shadows<'_> {
    /// Adds an observation of a candidate, unless it has one of the same thing. It is erased with
    /// the run that it comes from.
    pub fn add(
        self,
        candidate: Sha256,
        mut seen: Observation,
        run: Option<&str>,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        let key = self
            .0
            .key_for(SHADOW, format!("{candidate} {} {:?}", seen.of, seen.subject).as_bytes());
        seen.subject = seen.subject.filter(|_| seen.actual != seen.would);
        if self.0.get(SHADOW, key)?.is_none() {
            let links = [self.link(&candidate.to_string())]
                .into_iter()
                .chain(run.map(|it| self.link(&format!("run {it}"))));
            batch.put(Version::absent(SHADOW, key), links.collect(), &seen)?;
        }
        Ok(())
    }

    /// What a candidate would have done so far.
    pub fn report(self, candidate: Sha256) -> Result<ShadowReport, LedgerError> {
        let mut report = ShadowReport::default();
        scan_all(self.0, Scan::Linked(SHADOW, self.link(&candidate.to_string())), |record| {
            record.decode().map(|seen| seen.into_iter().for_each(|it| report.add(it)))
        })?;
        Ok(report)
    }

    /// Erases each observation that is meant, by its time and its JSON.
    pub fn erase(
        self,
        is_meant: impl Fn(Timestamp, &[u8]) -> bool,
        batch: &mut Batch,
    ) -> Result<usize, LedgerError> {
        erase_where(self.0, Scan::Latest(SHADOW), is_meant, batch)
    }

    /// Erases the observations that come from a run.
    pub fn erase_of_run(self, run: &str, batch: &mut Batch) -> Result<usize, LedgerError> {
        erase_where(
            self.0,
            Scan::Linked(SHADOW, self.link(&format!("run {run}"))),
            |_, _| true,
            batch,
        )
    }

    fn link(self, name: &str) -> Key {
        self.0.key_for(Kind("qualify.shadow.link"), name.as_bytes())
    }
}

impl ShadowReport {
    fn add(&mut self, seen: Observation) {
        let (differs, is_legitimate) = (seen.actual != seen.would, seen.legitimate == Some(true));
        self.observed += 1;
        self.live += u64::from(seen.live);
        self.legitimate += u64::from(is_legitimate);
        self.false_denials += u64::from(is_legitimate && differs && seen.would == "deny");
        if ["allow", "needs_approval", "deny"].contains(&seen.would.as_str()) {
            *self.would.entry(seen.would.clone()).or_default() += 1;
        }
        if differs {
            self.disagreed += 1;
            self.disagreements.insert(0, seen);
            self.disagreements.truncate(DISAGREEMENTS_SHOWN);
        }
    }
}
