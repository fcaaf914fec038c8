//! What a long-lived process keeps of the ledger between calls, because reading it again is slow.

use std::collections::HashMap;
use std::sync::Arc;

use heeded_adapter::journal::Usage;
use heeded_authority::Dependency;
use heeded_guard::RuleSet;
use heeded_memory::Roll;
use heeded_receipts::Token;
use heeded_receipts::ledger::Version;

use crate::checkout::Decided;

/// The active rules of one generation of policy. Parsing them takes longer than applying them.
pub(crate) struct Generation {
    pub(crate) version: Version,
    pub(crate) rules: Arc<RuleSet>,
    /// Each learned rule's tool, id and basis.
    pub(crate) learned: Vec<(String, Token, Vec<Dependency>)>,
    /// Each quarantined rule's tool and id.
    pub(crate) quarantined: Vec<(String, Token)>,
    pub(crate) decided: Decided,
}

/// The lessons with their use. Each part follows the ledger by sequence number.
#[derive(Default)]
pub(crate) struct Roster {
    pub(crate) roll: Roll,
    pub(crate) usage: HashMap<String, Usage>,
    pub(crate) counted_to: u64,
}
