//! What the local service does around a call that a host runs itself, and at the end of a turn.

use std::path::PathBuf;

use heeded_guard::{ActionVerdict, Call, Judgement, Refusal, built_in_refusal};
use heeded_receipts::action::Action;

use super::Reply;
use crate::Result;
use crate::access::Access;
use crate::sessions::{Answered, Ended, Ending};

pub(super) fn before_call(
    caller: &Access<'_>,
    conversation: &str,
    call: Call,
    files: Vec<PathBuf>,
    unheard: bool,
) -> Result<Reply> {
    let call = &caller.with_history(caller.outlined(caller.identified(call, true))?)?;
    let judged = caller.judge(call)?;
    let refusal = match objection_without_record(caller, conversation, call, judged.as_ref()) {
        Some(refusal) => Some(refusal),
        None => caller.objection_to(call, judged.as_ref())?,
    };
    if let Some(refusal) = refusal {
        caller.record_call(conversation, call, Answered::Refused(&refusal));
        return Ok(Reply::Refused(caller.citing_lessons(refusal, judged.as_ref())));
    }
    if let Some(judged) = judged.filter(|judged| judged.verdict == ActionVerdict::Ask)
        && call.host_can_ask()
    {
        caller.record_call(conversation, call, Answered::Asked);
        return Ok(Reply::Ask(judged.question()));
    }
    caller.record_call(conversation, call, Answered::LetThrough);
    if unheard {
        return Ok(Reply::advice(None));
    }
    // The call has been admitted, so a failure from here on must not refuse it.
    Ok(Reply::advice(caller.advice_on_call(conversation, call.action(), files).unwrap_or_default()))
}

/// A built-in rule's refusal or a reminder, neither of which the dispatcher hears of.
pub(super) fn objection_without_record(
    caller: &Access<'_>,
    conversation: &str,
    call: &Call,
    judged: Option<&Judgement>,
) -> Option<Refusal> {
    call.action().and_then(built_in_refusal).or_else(|| caller.reminder(conversation, judged))
}

pub(super) fn after_call(
    caller: &Access<'_>,
    conversation: &str,
    call: Call,
    ok: Option<bool>,
    shows_failure: bool,
) -> Result<()> {
    let call = caller.outlined(caller.identified(call, false))?;
    let ending = Ending::of_run(call.action().unwrap_or(&Action::default()), ok);
    let ending = ending.showing_failure(shows_failure);
    let is_known = call.id_in_session().is_some_and(|id| caller.record_ending(id, ending));
    let reported = caller.report_call(&call, ok);
    if !is_known {
        let ran = Answered::Ran { receipt: None, ending };
        caller.record_call(conversation, &caller.with_history(call)?, ran);
    }
    reported
}

pub(super) fn finish(caller: &Access<'_>, is_repeat: bool) -> Result<Reply> {
    caller.agent()?;
    let call = &caller.with_history(Call::new("", "{}").with_action(Action::finishing()))?;
    let judged = caller.judge(call)?;
    let Some(refusal) = caller.objection_to_finishing(judged.as_ref().filter(|_| !is_repeat))
    else {
        caller.record_call(
            "",
            call,
            Answered::Ran { receipt: None, ending: Ended::Succeeded.into() },
        );
        return Ok(Reply::advice(None));
    };
    caller.record_call("", call, Answered::Refused(&refusal));
    Ok(Reply::Refused(caller.citing_lessons(refusal, judged.as_ref())))
}
