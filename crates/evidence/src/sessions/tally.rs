//! What came of a rule's occasions.

use std::ops::AddAssign;

use heeded_receipts::named_enum;
use heeded_receipts::occasion::{Conduct, Ended, Ending};
use serde::{Deserialize, Serialize};

named_enum! {
    /// What came of one occasion.
    #[non_exhaustive]
    pub enum Observed {
        /// The agent did as the rule asks.
        Kept = "kept",
        /// What the rule is against ran.
        Broken = "broken",
        /// A rule or the user refused it.
        Stopped = "stopped",
        /// Nobody saw whether it ran, or what it did could not be told.
        Unknown = "unknown",
    }
}

/// How often each came of some occasions. A rule with none was not exercised, which is not kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tally {
    /// The agent did as the rule asks.
    pub kept: u64,
    /// What the rule is against ran.
    pub broken: u64,
    /// A rule or the user refused it.
    pub stopped: u64,
    /// Nobody saw whether it ran, or what it did could not be told.
    pub unknown: u64,
}

impl Observed {
    /// `None` for a call that did not happen, unless it was stopped from breaking the rule.
    pub fn of(conduct: Conduct, ending: Option<Ending>) -> Option<Self> {
        let Some(ending) = ending else { return Some(Self::Unknown) };
        match (conduct, ending.how) {
            (Conduct::Keeps, _) => ending.has_run().then_some(Self::Kept),
            (_, Ended::Refused | Ended::Declined) => Some(Self::Stopped),
            (Conduct::Breaks, _) => ending.has_run().then_some(Self::Broken),
            _ => ending.has_run().then_some(Self::Unknown),
        }
    }
}

impl Tally {
    /// How many occasions there were.
    pub fn total(self) -> u64 {
        self.kept + self.broken + self.stopped + self.unknown
    }
}

impl AddAssign<Observed> for Tally {
    fn add_assign(&mut self, observed: Observed) {
        *match observed {
            Observed::Kept => &mut self.kept,
            Observed::Broken => &mut self.broken,
            Observed::Stopped => &mut self.stopped,
            Observed::Unknown => &mut self.unknown,
        } += 1;
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.kept += other.kept;
        self.broken += other.broken;
        self.stopped += other.stopped;
        self.unknown += other.unknown;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_call_that_ran_keeps_or_breaks_a_rule() {
        let observed = |ended: Option<Ended>| {
            [Conduct::Keeps, Conduct::Breaks, Conduct::Unsure].map(|conduct| {
                Observed::of(conduct, ended.map(Ending::from)).map_or("", Observed::as_str)
            })
        };
        assert_eq!(observed(Some(Ended::Failed)), ["kept", "broken", "unknown"]);
        assert_eq!(observed(Some(Ended::Declined)), ["", "stopped", "stopped"]);
        assert_eq!(observed(Some(Ended::NoEffect)), ["", "", ""]);
        assert_eq!(observed(None), ["unknown"; 3]);
    }
}
