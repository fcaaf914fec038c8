//! `heeded sessions`, and what `why` tells of sessions.

mod rule;
mod story;

use heeded::sessions::{ListedSession, SessionList, Tally};
use jiff::Span;
use serde_json::json;

use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show;
pub(super) use rule::record_of_rule;
pub(super) use story::story;

/// Without `--all`, the rest are counted. `--json` has them all.
const SESSIONS_SHOWN: usize = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// List every session, and not only the latest 20
    #[arg(long)]
    all: bool,
    /// Keep each session for this long after its last step, such as 90d [default: 30d]
    #[arg(long, value_name = "AGE", conflicts_with = "all", value_parser = age)]
    keep_for: Option<Span>,
}

pub(super) fn age(text: &str) -> Result<Span, &'static str> {
    text.parse().map_err(|_| "give an age such as 90d or 12h")
}

pub(crate) fn run(args: &Args, global: &Global, screen: &mut Screen) -> Done {
    let owner = global.owner()?;
    if let Some(retention) = args.keep_for {
        owner.keep_sessions_for(retention)?;
        return screen.show(&json!({ "kept_for": retention }), |_| {
            vec![format!("Each session is now kept for {retention:#} after its last step.")]
        });
    }
    let most = if args.all { usize::MAX } else { SESSIONS_SHOWN };
    screen.show(&owner.sessions()?, |list| table(list, most, &global.command_prefix()))
}

fn table(list: &SessionList, most: usize, heeded: &str) -> Vec<String> {
    let Some(latest) = list.sessions.first() else {
        return vec![
            "No session has been recorded in this project. A host's hooks record them.".into(),
            show::next_step(format!("{heeded} install")),
        ];
    };
    let header =
        ["SESSION", "HOST", "LAST ACTIVE", "STEPS", "KEPT", "BROKEN", "STOPPED", "UNKNOWN"];
    let row = |ListedSession { session, observed, .. }: &ListedSession| {
        let about = [session.id.clone(), session.host.clone(), show::time(session.last_active)];
        let counts = [
            session.step_count,
            observed.kept,
            observed.broken,
            observed.stopped,
            observed.unknown,
        ];
        about.into_iter().chain(counts.map(|count| count.to_string())).collect()
    };
    let rows = [header.map(String::from).to_vec()].into_iter();
    let mut lines =
        show::table(&Vec::from_iter(rows.chain(list.sessions.iter().take(most).map(row))));
    let shown = match list.sessions.len() {
        count if count > most => {
            format!("The latest {most} of {count} sessions; --all lists the rest")
        }
        count => show::count(count, "session"),
    };
    lines.push(format!("\n{shown}. Each is kept for {:#} after its last step.", list.kept_for));
    lines.push(show::next_step(format!("{heeded} why {}", show::quoted(&latest.session.id))));
    lines
}

/// A tally in words. A rule with no occasion was not exercised, which is not the same as kept.
pub(super) fn tally_in_words(tally: Tally) -> String {
    let Tally { kept, broken, stopped, unknown, .. } = tally;
    match tally.total() {
        0 => "not exercised in any recorded session".into(),
        _ => format!("{kept} kept, {broken} broken, {stopped} stopped, {unknown} unknown"),
    }
}
