//! Which run, or which session outside a run, a caller's recalls and calls join.

use std::path::PathBuf;
use std::sync::Arc;

use heeded_evidence::{Declaration, Name, RunKey};

use super::Heeded;
use crate::checkout::CheckoutRules;
use crate::store::OpenProject;
use crate::{Result, Token};

/// What the caller has said about that.
#[derive(Clone, Default)]
pub(crate) struct Joins {
    pub(crate) run: Option<Name>,
    pub(crate) session: Option<String>,
    /// The host that the session is in.
    pub(crate) host: Option<String>,
    /// Whether the caller knows of a write in the session that could not be recorded.
    pub(crate) follows_a_gap: bool,
    /// The rules of the checkout that the caller works in.
    pub(crate) checkout_rules: Arc<CheckoutRules>,
    /// Its working folder in that checkout, if it is on another machine.
    pub(crate) folder: Option<PathBuf>,
}

/// A declared run, or else a session.
pub(crate) struct Joined {
    pub(crate) key: RunKey,
    pub(crate) declaration: Option<Declaration>,
}

impl Heeded {
    /// Makes recalls and calls join this run, and not the one that was last started for their agent.
    pub fn with_run(mut self, run: Name) -> Self {
        self.joins.run = Some(run);
        self
    }
}

impl Joins {
    /// Another agent's run is not found. After a restore, nothing joins until it is reconciled.
    pub(crate) fn run_of(
        &self,
        project: &OpenProject,
        agent: Option<&Token>,
    ) -> Result<Option<Joined>> {
        if !project.is_clear()? {
            return Ok(None);
        }
        let (runs, agent) = (project.runs(), agent.map(Name::from));
        if let Some(named) = &self.run {
            let key = runs.key(named);
            let own = runs
                .declaration(key)?
                .filter(|declared| agent.is_none_or(|agent| agent == declared.agent));
            let own = own.ok_or_else(|| {
                let message = format!(
                    "there is no run {named} in this project, which HEEDED_RUN or the request names"
                );
                crate::Error::new("not_found", message, "declare that run first, or name none")
            })?;
            return Ok(Some(Joined { key, declaration: Some(own) }));
        }
        let Some(agent) = agent else { return Ok(None) };
        if let Some(key) = runs.current(&agent)?
            && let Some(declaration) = runs.declaration(key)?
        {
            return Ok(Some(Joined { key, declaration: Some(declaration) }));
        }
        Ok(self
            .session
            .as_ref()
            .map(|session| Joined { key: runs.session_key(&agent, session), declaration: None }))
    }
}

impl Joined {
    pub(crate) fn name(&self) -> Option<String> {
        self.declaration.as_ref().map(|declared| declared.run.to_string())
    }
}
