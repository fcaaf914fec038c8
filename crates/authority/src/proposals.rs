//! What agents have proposed and the owner has not yet reviewed.

use heeded_receipts::Token;
use heeded_receipts::ledger::{
    Batch, Kind, Ledger, LedgerError, Scan, erase_where, read, read_all,
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{AuthorityError, Credential};

const PROPOSAL: Kind = Kind("proposal");
const BY_AGENT: Kind = Kind("proposal.agent");
const MAX_WAITING: usize = 100;

/// Text that waits for the owner. Nothing in it can approve anything.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Proposal {
    /// Its id, which is derived from the agent and the text, so a review binds both.
    pub id: String,
    /// Who proposed it.
    pub agent: Token,
    /// When.
    pub at: Timestamp,
    /// What it says.
    pub text: String,
    /// The session that it was proposed in, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
}

/// One project's queue.
#[derive(Clone, Copy)]
pub struct Proposals<'a>(pub &'a dyn Ledger);

impl Proposals<'_> {
    /// Queues a text, unless this agent already has.
    pub fn propose(
        self,
        by: &Credential,
        text: &str,
        batch: &mut Batch,
    ) -> Result<Proposal, AuthorityError> {
        by.require_current(batch);
        self.propose_in_the_name_of(by.agent().name.clone(), None, text, batch)
    }

    /// The same, in a session. The caller answers for the name.
    pub fn propose_in_the_name_of(
        self,
        agent: Token,
        session: Option<String>,
        text: &str,
        batch: &mut Batch,
    ) -> Result<Proposal, AuthorityError> {
        let id = format!(
            "p-{}",
            self.0.key_for(PROPOSAL, format!("{agent} {text}").as_bytes()).abbreviated(12)
        );
        let (waiting, seen) = read(self.0, PROPOSAL, self.0.key_for(PROPOSAL, id.as_bytes()))?;
        if let Some(waiting) = waiting {
            return Ok(waiting);
        }
        let link = self.0.key_for(BY_AGENT, agent.as_str().as_bytes());
        if self.0.scan(Scan::Linked(PROPOSAL, link), 0, MAX_WAITING)?.len() == MAX_WAITING {
            return Err(AuthorityError::TooManyProposals);
        }
        let proposal = Proposal { id, agent, at: batch.at(), text: text.to_owned(), session };
        batch.put(seen, vec![link], &proposal)?;
        Ok(proposal)
    }

    /// Whether anything waits.
    pub fn any_waits(self) -> Result<bool, AuthorityError> {
        Ok(!self.waiting()?.is_empty())
    }

    /// What waits, oldest first.
    pub fn waiting(self) -> Result<Vec<Proposal>, AuthorityError> {
        Ok(read_all(self.0, Scan::Latest(PROPOSAL))?)
    }

    /// Erases each proposal that is meant, by its time and its JSON.
    pub fn erase(
        self,
        is_meant: impl Fn(Timestamp, &[u8]) -> bool,
        batch: &mut Batch,
    ) -> Result<usize, LedgerError> {
        erase_where(self.0, Scan::Latest(PROPOSAL), is_meant, batch)
    }

    /// Takes a proposal off the queue and erases its text.
    pub fn take(self, id: &str, batch: &mut Batch) -> Result<Proposal, AuthorityError> {
        let (waiting, seen) = read(self.0, PROPOSAL, self.0.key_for(PROPOSAL, id.as_bytes()))?;
        batch.erase(seen);
        waiting.ok_or_else(|| AuthorityError::NotFound(format!("proposal {id}")))
    }
}
