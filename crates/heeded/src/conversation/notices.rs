//! What the person at the host is told, each thing once in a session.

use std::collections::BTreeSet;

use heeded_authority::Proposals;
use heeded_receipts::ledger::{Kind, Ledger};

use crate::access::Access;

const NOTICE: Kind = Kind("host.notice");

impl Access<'_> {
    /// The notices that this session has not had. What cannot be noted is not told, or it would come
    /// with every prompt.
    pub(crate) fn news_for_the_person(&self) -> Option<String> {
        let waits = Proposals(&self.project.ledger).any_waits().unwrap_or(false);
        let review =
            waits.then(|| "A proposed lesson waits for you. `heeded review` shows it.".to_owned());
        let notices =
            Vec::from_iter(self.rule_file_notice().ok().flatten().into_iter().chain(review));
        if notices.is_empty() {
            return None;
        }
        // No conversation's name has a line break in front.
        let name = format!("\nnotices {}", self.joins.session.as_deref().unwrap_or_default());
        let key = |notice: &str| self.project.ledger.key_for(NOTICE, notice.as_bytes()).to_string();
        let new = self.change_notes(&name, |told: &mut BTreeSet<String>| {
            notices.iter().filter(|notice| told.insert(key(notice))).cloned().collect::<Vec<_>>()
        });
        new.ok().filter(|new| !new.is_empty()).map(|new| format!("Heeded: {}", new.join(" ")))
    }
}
