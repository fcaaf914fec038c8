//! Every rule's occasions, session by session, so that any count of them can lead to its sessions.

use heeded_evidence::sessions::{Observed, Reaction, Session};
use jiff::Timestamp;

use crate::{Heeded, Result, Token};

/// One session, and what came of each rule's occasions in it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SessionConduct {
    /// The session.
    pub session: Session,
    /// Oldest first.
    pub occasions: Vec<Happening>,
}

/// One step that a rule was about.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Happening {
    /// The rule.
    pub rule: Token,
    /// When.
    pub at: Timestamp,
    /// What came of it.
    pub observed: Observed,
    /// What the agent did next, if the rule reminded it.
    pub reaction: Option<Reaction>,
}

impl Heeded {
    /// The conduct of each session, the most recently active first.
    pub fn conduct(&self) -> Result<Vec<SessionConduct>> {
        let project = self.owners_memory()?;
        let mut all = Vec::new();
        for session in project.current_sessions()? {
            let mut steps = project.sessions().steps_with_occasions(&session)?;
            if steps.iter().any(|step| !step.rules.is_empty()) {
                // What followed a reminder may be any step.
                steps = project.sessions().steps(&session)?;
            }
            let mut occasions = Vec::new();
            for (at, step) in steps.iter().enumerate() {
                occasions.extend(step.observed().map(|(occasion, observed)| Happening {
                    rule: occasion.rule.clone(),
                    at: step.at,
                    observed,
                    reaction: Reaction::to(&steps[at..], occasion),
                }));
            }
            all.push(SessionConduct { session, occasions });
        }
        Ok(all)
    }
}
