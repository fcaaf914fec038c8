//! What an evaluation may use up, and what it has.

use heeded_receipts::named_enum;
use serde::{Deserialize, Serialize};

use crate::Limits;

/// Kept free of trials, so that the report always fits.
pub(crate) const REPORT_BYTES: u64 = 4096;
/// More than one revision of a trial's row takes.
pub(crate) const ROW_BYTES: u64 = 1280;

named_enum! {
    /// A budget.
    pub enum Budget {
        /// Money.
        Money = "money_usd",
        /// Tokens.
        Tokens = "tokens",
        /// Trials.
        Tasks = "tasks",
        /// Time.
        Seconds = "seconds",
        /// Serialised trials and report.
        Disk = "disk_bytes",
    }
}

/// What a trial cost, by its command's own account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// Tokens.
    pub tokens: u64,
    /// Money.
    pub money_usd: f64,
}

/// What an evaluation has used up. It holds no content, and no clean-up resets it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Spent {
    /// Money.
    pub money_usd: f64,
    /// Tokens.
    pub tokens: u64,
    /// Trials begun.
    pub tasks: u64,
    /// Time. A trial that was cut off keeps all that it was allowed.
    pub milliseconds: u64,
    /// Serialised trials and reports.
    pub disk_bytes: u64,
}

impl Spent {
    /// The first budget that leaves no room for another trial. A limit of zero is passed only by
    /// spending, and without the owner's leave the money limit is zero.
    pub fn exhausted(&self, limits: &Limits, may_pay: bool) -> Option<Budget> {
        let is_gone = |spent: f64, limit: f64| spent > 0.0 && spent >= limit;
        let budgets = [
            (Budget::Money, is_gone(self.money_usd, if may_pay { limits.money_usd } else { 0.0 })),
            (Budget::Tokens, is_gone(self.tokens as f64, limits.tokens as f64)),
            (Budget::Tasks, self.tasks >= limits.tasks),
            (Budget::Seconds, self.milliseconds >= limits.seconds.saturating_mul(1000)),
            (Budget::Disk, !self.has_room(limits, 3 * ROW_BYTES)),
        ];
        budgets.into_iter().find_map(|(budget, is_exhausted)| is_exhausted.then_some(budget))
    }

    /// A budget that the trials have gone past, as the last of them can.
    pub fn overrun(&self, limits: &Limits, may_pay: bool) -> Option<Budget> {
        let is_over_money = self.money_usd > if may_pay { limits.money_usd } else { 0.0 };
        is_over_money
            .then_some(Budget::Money)
            .or((self.tokens > limits.tokens).then_some(Budget::Tokens))
    }

    pub(crate) fn has_room(&self, limits: &Limits, bytes: u64) -> bool {
        self.disk_bytes.saturating_add(bytes + REPORT_BYTES) <= limits.disk_bytes
    }
}
