//! Recalling at most once in an agent's turn.
//!
//! A turn's decision has an id derived from the turn, so only one can ever be kept. Where a search
//! can be seen from outside, a claim also keeps racing processes from each making it.

use std::time::Duration;

use heeded_receipts::Token;
use heeded_receipts::ledger::{Batch, Key, Kind, Ledger, LedgerError, Version};
use jiff::Timestamp;

/// Its body is the millisecond at which the claim lapses.
const CLAIM: Kind = Kind("turn.claim");

/// One turn of one agent, or of the owner.
pub struct Turn<'a> {
    ledger: &'a dyn Ledger,
    key: Key,
}

impl<'a> Turn<'a> {
    /// Turns of the same id are different turns if anything in `whose` differs: the surface, the
    /// agent, the user or the session.
    pub fn new(ledger: &'a dyn Ledger, whose: [Option<&Token>; 4], turn_id: &str) -> Self {
        let name = format!("{} {turn_id}", whose.map(|it| it.map_or("", Token::as_str)).join(" "));
        Self { ledger, key: ledger.key_for(CLAIM, name.as_bytes()) }
    }

    /// The id of this turn's decision.
    pub fn decision_id(&self) -> String {
        crate::journal::decision_id(self.key)
    }

    /// Adds the write that gives up a claim, if there is one.
    pub fn release(&self, batch: &mut Batch) -> Result<(), LedgerError> {
        self.ledger
            .get(CLAIM, self.key)?
            .map_or(Ok(()), |claim| batch.put(claim.version, Vec::new(), &0))
    }

    /// Plans taking the right to search for a while, and says whether that can be had.
    pub fn claim(&self, now: Timestamp, lasting: Duration) -> Result<(bool, Batch), LedgerError> {
        let earlier = self.ledger.get(CLAIM, self.key)?;
        let lapses = earlier.as_ref().map(|claim| claim.decode::<i64>()).transpose()?.flatten();
        let until = now
            .as_millisecond()
            .saturating_add(i64::try_from(lasting.as_millis()).unwrap_or(i64::MAX));
        let mut batch = Batch::new(now);
        // A claim that outlasts a new one was made by a clock that has since been set back.
        if lapses.is_some_and(|lapses| {
            lapses > now.as_millisecond() && lapses <= until.saturating_add(1000)
        }) {
            return Ok((false, batch));
        }
        let seen = earlier.map_or(Version::absent(CLAIM, self.key), |claim| claim.version);
        batch.put(seen, Vec::new(), &until)?;
        Ok((true, batch))
    }
}
