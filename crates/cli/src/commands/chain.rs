//! A run's chain, in plain output.

use heeded::evidence::{
    Action, Diagnosis, Event, Link, Memory, Opinion, Readback, Run, Standing, State,
};

use crate::show::{self, BAD, FAINT, GOOD, NOTICE, Paint, STRONG, heading, indented, row, safe};
use heeded_receipts::spelled_out;

/// Where the text of an event starts.
const MARGIN: usize = 24;

pub(super) fn run(run: &Run) -> Vec<String> {
    let mut lines = match &run.declaration {
        Some(it) => {
            let version = it.version.as_ref().map(|it| format!(" {it}")).unwrap_or_default();
            vec![
                format!("{} {}", Paint(STRONG, "Run"), show::id(&it.run)),
                row("standing", standing(run.outcome.standing)),
                row("task", safe(it.task().as_str())),
                row("agent", safe(&format!("{}{version}", it.agent))),
            ]
        }
        None => vec![Paint(STRONG, "Outside any declared run").to_string()],
    };
    lines.extend(run.outcome.faults().into_iter().map(|fault| row("because", fault)));
    lines.push(row("memory", memory(run.outcome.memory)));
    lines.extend(
        run.outcome.end_state_ok.map(|ok| row("end state", if ok { "right" } else { "wrong" })),
    );
    if !run.outcome.actions.is_empty() {
        lines.push(heading("Required"));
    }
    for (at, it) in run.outcome.actions.iter().enumerate() {
        lines.extend(action(at, it));
        lines.extend(
            run.diagnoses
                .iter()
                .filter(|it| it.action == Some(at))
                .map(|it| format!("     {}", diagnosis(it))),
        );
    }
    if run.declaration.is_some() && run.outcome.unrequired_writes().next().is_some() {
        lines.push(heading("Writes that meet no required action"));
        lines.extend(run.outcome.unrequired_writes().map(|id| format!("  {}", show::id(id))));
    }
    lines.extend((!run.events.is_empty()).then(|| heading("Chain")));
    for link in &run.events {
        let (label, said) = event(link, run);
        let text = Vec::from_iter(said).join(&format!("\n{:MARGIN$}", ""));
        lines.push(
            format!("  {}  {label:<10}  {text}", Paint(FAINT, link.at.strftime("%H:%M:%S")))
                .trim_end()
                .to_owned(),
        );
    }
    lines
}

fn standing(standing: Standing) -> String {
    let style = match standing {
        Standing::Verified => GOOD,
        Standing::Failed | Standing::Disputed => BAD,
        Standing::Open => FAINT,
        _ => NOTICE,
    };
    format!("{}: {}", Paint(style, standing), standing.meaning())
}

fn memory(memory: Memory) -> String {
    memory.as_str().replace('_', " ")
}

fn action(at: usize, action: &Action) -> Vec<String> {
    let style = match action.met {
        Some(true) if action.state == State::Verified => GOOD,
        Some(false) => BAD,
        _ => NOTICE,
    };
    let call = action.call.as_ref().map(|it| format!("  {}", show::id(it))).unwrap_or_default();
    let mut lines = vec![format!(
        "{:>3}. {} {}  {}{call}",
        at + 1,
        action.kind,
        safe(&action.tool),
        Paint(style, action.state)
    )];
    lines.extend(
        heeded_evidence::cli::differences(action).iter().map(|it| format!("     {}", safe(it))),
    );
    for fact in &action.facts {
        let used = fact
            .in_call
            .map_or("no call", |is_there| if is_there { "in the call" } else { "not in the call" });
        lines.push(format!("     fact \"{}\": {}, {used}", safe(&fact.text), memory(fact.memory)));
    }
    lines
}

fn diagnosis(it: &Diagnosis) -> String {
    let status = if it.verified { "verified" } else { "proposed" };
    format!("cause: {}, {status} by {}. {}", Paint(STRONG, it.cause), safe(&it.by), safe(&it.note))
}

fn event(link: &Link, run: &Run) -> (&'static str, Vec<String>) {
    let by = |what: &str, reason: &str| {
        vec![format!("{what}by {} ({}): {}", safe(&link.by), link.tier, indented(reason, MARGIN))]
    };
    let reported = |ok: Option<bool>| {
        ok.map_or("no answer", |ok| if ok { "reported success" } else { "reported an error" })
    };
    match &link.event {
        Event::Recalled(recall) => {
            let mut said = vec![format!(
                "{}  delivered {}",
                show::id(&recall.decision),
                show::count(recall.lessons.len(), "lesson")
            )];
            match run.delivered.get(&recall.decision).and_then(Option::as_ref) {
                Some(lessons) => said.extend(
                    lessons
                        .iter()
                        .map(|it| format!("{}  {}", show::id(&it.id), indented(&it.text, MARGIN))),
                ),
                None => said.push("(erased)".into()),
            }
            ("recalled", said)
        }
        Event::Assessed { verdict, lessons, .. } => (
            "assessed",
            vec![format!(
                "{verdict}, its reader says: {}",
                Vec::from_iter(lessons.iter().map(show::id)).join(" ")
            )],
        ),
        Event::Called(call) => {
            let mut said = vec![format!(
                "{}  {} {}",
                show::id(&call.id),
                safe(&call.tool),
                spelled_out(&call.arguments)
            )];
            let why = |it: &heeded::evidence::Refused| {
                it.rules.iter().fold(it.code.clone(), |said, rule| format!("{said}, rule {rule}"))
            };
            said.extend(call.refused.as_ref().map(why));
            (if call.refused.is_some() { "refused" } else { "called" }, said)
        }
        Event::Settled { call, ok } => {
            ("answered", vec![format!("{}  {}", show::id(call), reported(*ok))])
        }
        Event::Witnessed { call, happened } => (
            "settled",
            vec![format!(
                "{}  the owner says that it {}",
                show::id(call),
                if *happened { "happened" } else { "did not happen" }
            )],
        ),
        Event::Reported(report) => {
            let calls = report.calls.iter().flatten().map(|it| {
                format!(
                    "{} {}  {}",
                    safe(&it.tool),
                    spelled_out(&it.arguments),
                    Paint(FAINT, reported(it.ok))
                )
            });
            (
                "reported",
                [format!("by {} ({})", safe(&link.by), link.tier)]
                    .into_iter()
                    .chain(calls)
                    .collect(),
            )
        }
        Event::Ended => ("ended", Vec::new()),
        Event::Judged(it) => ("judged", by(opinion(it), &it.reason)),
        Event::Attested(it) => ("attested", by(opinion(it), &it.reason)),
        Event::ReadBack(it) => ("read back", readback(it)),
        Event::Diagnosed(it) => ("diagnosed", vec![diagnosis(it)]),
        Event::Disputed { reason } => ("disputed", by("", reason)),
        Event::Resolved { success, reason } => {
            ("resolved", by(if *success { "success, " } else { "failure, " }, reason))
        }
        _ => ("other", vec!["shown only with --json".into()]),
    }
}

fn opinion(it: &Opinion) -> &'static str {
    match (it.success, it.answer_correct) {
        (Some(true), _) => "success, ",
        (Some(false), _) => "failure, ",
        (None, Some(true)) => "right answer, ",
        (None, Some(false)) => "wrong answer, ",
        (None, None) => "",
    }
}

fn readback(it: &Readback) -> Vec<String> {
    let outage = it
        .outage
        .as_ref()
        .map(|cause| format!(": unknown, since {}", safe(cause)))
        .unwrap_or_default();
    let mut said = vec![format!("by {} {}{outage}", it.verifier, it.version)];
    for reading in it.operations.iter().filter(|_| it.outage.is_none()) {
        let detail =
            reading.note.clone().or(reading.effect_ref.as_ref().map(|it| format!("effect {it}")));
        said.push(format!(
            "{}  {}: {}",
            show::id(&reading.operation),
            reading.finding,
            safe(&detail.unwrap_or_default())
        ));
    }
    said.extend(
        it.unaccounted
            .iter()
            .map(|id| format!("{}  performed for this run, and not captured", show::id(id))),
    );
    said
}
