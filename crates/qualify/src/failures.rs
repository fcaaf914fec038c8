//! When a command that keeps failing is given up.

/// One that fails this often in a row is broken, and would only use the trials up.
const IN_A_ROW: usize = 3;

/// How many trials have failed since the last that did not.
#[derive(Debug, Default)]
pub struct Failures(usize);

impl Failures {
    /// Takes in a trial, and says whether to stop. What a failed paid trial cost is unknown, so no more is risked.
    pub fn note(&mut self, has_failed: bool, may_pay: bool) -> bool {
        self.0 = if has_failed { self.0 + 1 } else { 0 };
        has_failed && (may_pay || self.0 >= IN_A_ROW)
    }
}
