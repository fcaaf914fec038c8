//! `heeded forget`

use heeded::recovery::{CopyOutcome, CopyReport, Forgotten};
use heeded::{Error, ErrorKind, Heeded};
use jiff::{Span, Timestamp};
use serde::Serialize;

use crate::global::Global;
use crate::screen::{Done, Screen, Stop};
use crate::show::{self, BAD, NOTICE, Paint, count, path, row, safe};

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Args {
    /// The id of a lesson, a session, a decision or a call, or a run's name
    id: Option<String>,
    /// A run's name, where a lesson has the same id
    #[arg(long, value_name = "NAME")]
    run: Option<String>,
    /// Every session, run, call and recall that is older than this, such as 90d. Lessons stay
    #[arg(long, value_name = "AGE", value_parser = super::sessions::age)]
    older_than: Option<Span>,
}

#[derive(Serialize)]
struct Outcome {
    ok: bool,
    id: Option<String>,
    #[serde(flatten)]
    forgotten: Forgotten,
    #[serde(flatten)]
    incomplete: Option<Incomplete>,
}

#[derive(Serialize)]
struct Incomplete {
    code: &'static str,
    message: &'static str,
    hint: &'static str,
}

const INCOMPLETE: Incomplete = Incomplete {
    code: "erasure_incomplete",
    message: "It has left the ledger, and may still be in a copy or in the write-ahead log.",
    hint: "Mend or delete what failed, and forget it again.",
};

pub(crate) fn run(args: Args, global: &Global, screen: &mut Screen) -> Done {
    let forgotten = forget(&args, &global.owner()?)?;
    report(args.id.or(args.run), forgotten, global, screen)
}

pub(super) fn report(
    id: Option<String>,
    forgotten: Forgotten,
    global: &Global,
    screen: &mut Screen,
) -> Done {
    let ok = forgotten.verified;
    let outcome = Outcome { ok, id, forgotten, incomplete: (!ok).then_some(INCOMPLETE) };
    if global.json { screen.json(&outcome) } else { screen.print(&describe(&outcome).join("\n")) }?;
    if ok { Ok(()) } else { Err(Stop::Reported(1)) }
}

fn forget(args: &Args, service: &Heeded) -> heeded::Result<Forgotten> {
    match (&args.id, &args.run, args.older_than) {
        (Some(id), ..) => {
            let ways: [&dyn Fn() -> heeded::Result<Forgotten>; 5] = [
                &|| service.forget(&id.parse()?),
                &|| service.forget_call(id),
                &|| service.forget_run(&id.parse().map_err(|_| unknown(id))?),
                &|| service.forget_decision(id),
                &|| service.forget_session(id),
            ];
            let found = ways
                .iter()
                .map(|way| way())
                .find(|tried| !matches!(tried, Err(error) if error.kind() == ErrorKind::NotFound));
            found.unwrap_or_else(|| Err(unknown(id)))
        }
        (_, Some(run), _) => service.forget_run(&run.parse()?),
        (.., age) => {
            let out_of_range = || {
                Error::new(
                    "usage",
                    "--older-than is out of range",
                    "give an age such as 90d or 12h",
                )
            };
            service.forget_before(
                age.and_then(|it| heeded_receipts::time::ago(Timestamp::now(), it))
                    .ok_or_else(out_of_range)?,
            )
        }
    }
}

fn unknown(id: &str) -> Error {
    Error::new(
        "not_found",
        format!("there is no lesson, session, decision, run or call {id} in this project"),
        "`heeded lessons --all` and `heeded sessions` show ids",
    )
}

fn describe(Outcome { id, forgotten, incomplete, .. }: &Outcome) -> Vec<String> {
    let it = &forgotten.erased;
    let mut lines = vec![match id {
        Some(id) if it.lessons_erased > 0 => {
            format!("Forgot {}. Importing it again will not bring it back.", show::id(id))
        }
        Some(id) => format!("Forgot {}.", show::id(id)),
        None => "Forgot all that was older than that, but for the lessons.".into(),
    }];
    let erased = [
        (it.sessions_erased, count(it.sessions_erased, "session")),
        (if id.is_none() { it.runs_erased } else { 0 }, count(it.runs_erased, "run")),
        (
            it.decisions_erased,
            format!("the private result of {}", count(it.decisions_erased, "decision")),
        ),
        (
            it.calls_erased,
            format!(
                "the content of {} or approval{}",
                count(it.calls_erased, "call"),
                if it.calls_erased == 1 { "" } else { "s" }
            ),
        ),
        (it.passages_erased, count(it.passages_erased, "passage")),
        (it.captures_erased, count(it.captures_erased, "capture")),
    ];
    lines.extend(
        erased.into_iter().filter(|(number, _)| *number > 0).map(|(_, what)| row("erased", what)),
    );
    lines.extend(forgotten.copies.iter().filter_map(copy));
    let missing = forgotten.copies.iter().filter(|it| it.outcome == CopyOutcome::Missing).count();
    lines.extend((missing > 0).then(|| {
        row(
            "not found",
            format_args!(
                "{missing} of the backups and exports; one that was moved is out of reach"
            ),
        )
    }));
    lines.extend(
        forgotten
            .invalidated
            .iter()
            .map(|id| row("void", format_args!("{}, which rested on it", show::id(id)))),
    );
    lines.extend(
        forgotten.still_quoted_by.iter().map(|it| row("quoted by", Paint(NOTICE, safe(it)))),
    );
    lines.extend(
        (!forgotten.log_emptied && !forgotten.shared)
            .then(|| row("failed", Paint(BAD, "another process is reading the write-ahead log"))),
    );
    lines.push(match incomplete {
        None if !forgotten.still_quoted_by.is_empty() => "Its own records are gone. What quotes it stays until you forget that too.".into(),
None if forgotten.shared => "Verified: it is gone from the ledger, this home's caches and every copy that was found.\nPostgreSQL may keep it, sealed, in its log and its own backups. Other servers' indexes drop it at their next search.".into(),
None => "Verified: it is gone from the ledger, the log, the caches and every copy that was found.".into(),
        Some(it) => format!("{} {}", Paint(BAD, it.message), it.hint),
    });
    lines
}

fn copy(copy: &CopyReport) -> Option<String> {
    match (copy.outcome, &copy.cause) {
        (_, Some(cause)) => Some(row(
            "failed",
            Paint(BAD, format_args!("in {}: {}", path(&copy.path), safe(cause))),
        )),
        (CopyOutcome::Erased, _) => Some(row("erased", format_args!("from {}", path(&copy.path)))),
        (CopyOutcome::Deleted, _) => Some(row("deleted", path(&copy.path))),
        _ => None,
    }
}
