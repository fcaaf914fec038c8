//! `heeded approvals`, `approve`, `reject` and `holds`

use std::time::Duration;

use heeded::guard::{Approval, CallRecord};
use heeded_receipts::spelled_out;
use jiff::SignedDuration;
use serde::Serialize;

use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, row, safe};

#[derive(clap::Args)]
pub(crate) struct Approve {
    /// The approval's id, from `approvals`
    id: String,
    /// How long the agent has to make the call, such as 10m [default: 1h]
    #[arg(long = "for", value_name = "TIME", value_parser = duration)]
    lasting: Option<Duration>,
}

#[derive(clap::Args)]
pub(crate) struct Reject {
    /// The approval's id, from `approvals`
    id: String,
    /// Why. The agent is told
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

#[derive(clap::Subcommand)]
pub(crate) enum Holds {
    /// Say whether a held call took effect, which frees its tool
    Settle {
        /// The call's id
        id: String,
        /// What you found, or `readback` to ask the verifiers
        #[arg(value_parser = ["happened", "not-happened", "readback"])]
        finding: String,
        /// How you know
        #[arg(long, value_name = "TEXT", default_value = "")]
        note: String,
    },
}

/// Not `json!`, which would round the arguments' numbers.
#[derive(Serialize)]
struct Pending<T> {
    pending: Vec<T>,
}

/// A waiting call, and why approving it would not let it run.
#[derive(Serialize)]
struct Request {
    #[serde(flatten)]
    approval: Approval,
    #[serde(skip_serializing_if = "Option::is_none")]
    cannot_run: Option<String>,
}

pub(crate) fn list(global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let mut pending = Vec::new();
    for approval in service.approvals()? {
        let cannot_run = service.obstacle_to(&approval)?.map(|obstacle| obstacle.to_string());
        pending.push(Request { approval, cannot_run });
    }
    screen.show(&Pending { pending }, |Pending { pending }| {
        let heeded = global.command_prefix();
        let next = pending.first().map(|Request { approval, cannot_run }| {
            show::next_step(match cannot_run {
                None => format!("{heeded} approve {}   # or reject", approval.id),
                Some(_) => format!("{heeded} reject {}", approval.id),
            })
        });
        show::or_else(pending.iter().flat_map(request).chain(next), "No call waits for approval.")
    })
}

pub(crate) fn approve(args: &Approve, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let holds = service.holds()?;
    screen.show(&service.approve(&args.id, args.lasting)?, |approved| {
        let next = if holds.iter().any(|held| held.tool == approved.tool) {
            format!(
                "{} holds   # the call cannot run while its tool is held",
                global.command_prefix()
            )
        } else {
            "the agent repeats the call, and it runs once".into()
        };
        approval(approved).into_iter().chain([show::next_step(next)]).collect()
    })
}

pub(crate) fn reject(args: &Reject, global: &Global, screen: &mut Screen) -> Done {
    screen.show(&global.owner()?.reject(&args.id, args.reason.as_deref())?, approval)
}

pub(crate) fn holds(command: Option<Holds>, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    if let Some(Holds::Settle { id, finding, note }) = command {
        let settled = match finding.as_str() {
            "readback" => service.settle_hold_by_readback(&id),
            finding => service.settle_hold(&id, finding == "happened", &note),
        };
        return screen.show(&settled?, call);
    }
    screen.show(&Pending { pending: service.holds()? }, |Pending { pending }| {
        let next = pending.first().map(|it| {
            show::next_step(format!(
                "check the real system, then {} holds settle {} happened   # or not-happened, or readback",
                global.command_prefix(),
                it.id
            ))
        });
        show::or_else(pending.iter().flat_map(call).chain(next), "No tool is held: the result of every guarded call is known.")
    })
}

fn request(request: &Request) -> Vec<String> {
    let mut lines = approval(&request.approval);
    lines.extend(request.cannot_run.iter().map(|cause| row("cannot run", safe(cause))));
    lines
}

pub(super) fn approval(it: &Approval) -> Vec<String> {
    let mut lines = vec![
        format!("{}  {}  {} by {}", show::id(&it.id), it.state, safe(&it.tool), it.agent),
        row("arguments", spelled_out(&it.arguments)),
        row("rules", Vec::from_iter(it.rules.iter().map(|rule| rule.as_str())).join(", ")),
        row("until", show::time(it.expires_at)),
    ];
    lines.extend(it.folder.iter().map(|folder| row("in folder", safe(folder))));
    let decided = it.decided_by.as_ref().zip(it.decided_at);
    lines
        .extend(decided.map(|(by, at)| row("decided", format!("by the {by}, {}", show::time(at)))));
    lines.extend(it.reason.iter().map(|reason| row("reason", safe(reason))));
    lines.extend(it.call.iter().map(|call| row("used by", call)));
    lines
}

pub(super) fn call(it: &CallRecord) -> Vec<String> {
    let mut lines = vec![
        format!("{}  {}  {} by {}", show::id(&it.id), it.state, safe(&it.tool), it.agent),
        row("arguments", spelled_out(&it.arguments)),
        row("admitted", show::time(it.admitted_at)),
    ];
    lines.extend(it.approval.iter().map(|approval| row("approval", approval)));
    lines.extend(
        it.result.iter().filter(|it| !it.is_empty()).map(|result| row("reported", safe(result))),
    );
    lines
        .extend(it.note.iter().filter(|note| !note.is_empty()).map(|note| row("note", safe(note))));
    lines
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    text.parse::<SignedDuration>()
        .ok()
        .and_then(|it| it.try_into().ok())
        .ok_or("expected a time such as 10m or 2h")
}
