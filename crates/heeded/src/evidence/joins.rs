//! Recalls and guarded calls join their run's chain, in the commit that records them.

use heeded_evidence::{
    Called, Declaration, Delivery, Event, EvidenceError, Kind, Name, Refused, RunKey,
};
use heeded_guard::{Admission, Call, Caller, Catalog, Effect};
use heeded_receipts::ledger::{Batch, Ledger};

use crate::session::Session;
use crate::{Heeded, Recall, Result, Token};

/// Which chain a caller's recalls and calls join.
#[derive(Clone, Default)]
pub(crate) struct Joins {
    run: Option<Name>,
    session: Option<String>,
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

    /// Chains an agent's recalls and calls to each other while it is in no run.
    pub fn with_session(mut self, session: &str) -> Self {
        self.joins.session = Some(session.to_owned());
        self
    }
}

impl Joins {
    /// Another agent's run is not found. After a restore, nothing joins until it is reconciled.
    pub(crate) fn run_of(
        &self,
        session: &Session,
        agent: Option<&Token>,
    ) -> Result<Option<Joined>> {
        if !session.is_clear()? {
            return Ok(None);
        }
        let (runs, agent) = (session.runs(), agent.map(Name::from));
        if let Some(named) = &self.run {
            let key = runs.key(named);
            let own =
                runs.declaration(key)?.filter(|it| agent.is_none_or(|agent| agent == it.agent));
            let own = own.ok_or_else(|| EvidenceError::NotFound(format!("run {named}")))?;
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
            .map(|it| Joined { key: runs.session_key(&agent, it), declaration: None }))
    }
}

impl Joined {
    pub(crate) fn name(&self) -> Option<String> {
        self.declaration.as_ref().map(|it| it.run.to_string())
    }

    pub(crate) fn add_recall(
        &self,
        session: &Session,
        recall: &Recall,
        mut delivery: Delivery,
        batch: &mut Batch,
    ) -> Result<()> {
        (delivery.decision, delivery.withheld) =
            (recall.decision.clone(), !recall.why.guard.is_empty());
        for it in &recall.lessons {
            delivery.add(it.lesson.id.as_str(), &it.lesson.text, self.declaration.as_ref());
        }
        Ok(session.runs().add(self.key, "memory", &Event::Recalled(delivery), batch).map(drop)?)
    }
}

/// Adds a call that has a record of its own and, in a declared run, one that was refused.
pub(crate) fn add_call(
    session: &Session,
    joined: Option<&Joined>,
    caller: &Caller,
    (call, admission): (&Call, &Admission),
    covered: bool,
    batch: &mut Batch,
) -> Result<()> {
    let (id, refused) = match admission {
        Admission::Admitted(admitted) => (admitted.id().map(str::to_owned), None),
        Admission::Refused(refusal) if caller.run.is_some() && !refusal.is_a_repeat() => {
            let rules = refusal.rules.iter().map(|it| it.rule.clone()).collect();
            let id = format!("n-{}", session.ledger.random_key()?.abbreviated(16));
            (Some(id), Some(Refused { code: refusal.code.to_owned(), rules }))
        }
        _ => (None, None),
    };
    let Some(id) = id else { return Ok(()) };
    let Some(tool) = Catalog(&session.ledger).read_tool(call.tool())?.0 else { return Ok(()) };
    let kind = if tool.read_only { Kind::Read } else { Kind::Write };
    let run = joined
        .map_or_else(|| session.runs().session_key(&(&caller.agent).into(), &id), |it| it.key);
    let arguments = call.parsed_arguments().unwrap_or_default();
    let called = Called { id, tool: tool.name, kind, arguments, covered, refused };
    Ok(session.runs().add(run, "guard", &Event::Called(called), batch).map(drop)?)
}

pub(crate) fn add_effect(
    session: &Session,
    call: &str,
    effect: &Effect,
    batch: &mut Batch,
) -> Result<()> {
    let ok = match effect {
        Effect::Answered(_) => Some(true),
        Effect::Failed(_) => Some(false),
        Effect::Unknown(_) => None,
    };
    Ok(session.runs().add_after(
        call,
        "guard",
        &Event::Settled { call: call.to_owned(), ok },
        batch,
    )?)
}
