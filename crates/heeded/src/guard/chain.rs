//! A guarded call joins its run's chain, in the commit that records it.

use heeded_evidence::{Called, Event, Kind, Refused};
use heeded_guard::{Admission, Call, Caller, Catalog, Effect};
use heeded_receipts::ledger::{Batch, Ledger};

use crate::Result;
use crate::access::Joined;
use crate::store::OpenProject;

/// Adds a call that has a record of its own and, in a declared run, one that was refused.
pub(super) fn add_call(
    project: &OpenProject,
    joined: Option<&Joined>,
    caller: &Caller,
    (call, admission): (&Call, &Admission),
    covered: bool,
    batch: &mut Batch,
) -> Result<()> {
    let (id, refused) = match admission {
        Admission::Admitted(admitted) => (admitted.id().map(str::to_owned), None),
        Admission::Refused(refusal) if caller.run.is_some() && !refusal.is_a_repeat() => {
            let rules = refusal.rules.iter().map(|reason| reason.rule.clone()).collect();
            let id = format!("n-{}", project.ledger.random_key()?.abbreviated(16));
            (Some(id), Some(Refused { code: refusal.code.to_owned(), rules }))
        }
        _ => (None, None),
    };
    let Some(id) = id else { return Ok(()) };
    let Some(tool) = Catalog(&project.ledger).read_tool(call.tool())?.0 else { return Ok(()) };
    let kind = if tool.read_only { Kind::Read } else { Kind::Write };
    let run = joined.map_or_else(
        || project.runs().session_key(&(&caller.agent).into(), &id),
        |joined| joined.key,
    );
    let arguments = call.recordable_arguments();
    let called = Called { id, tool: tool.name, kind, arguments, covered, refused };
    Ok(project.runs().add(run, "guard", &Event::Called(called), batch).map(drop)?)
}

pub(super) fn add_effect(
    project: &OpenProject,
    call: &str,
    effect: &Effect,
    batch: &mut Batch,
) -> Result<()> {
    let ok = match effect {
        Effect::Answered(_) => Some(true),
        Effect::Failed(_) => Some(false),
        Effect::Unknown(_) => None,
    };
    Ok(project.runs().add_after(
        call,
        "guard",
        &Event::Settled { call: call.to_owned(), ok },
        batch,
    )?)
}
