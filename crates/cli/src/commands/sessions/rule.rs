//! What a rule has stopped, and what went against it.

use heeded::RuleStory;
use heeded::sessions::{Incident, Observed, Reaction};

use super::tally_in_words;
use crate::show::{self, BAD, FAINT, NOTICE, Paint, heading, indented, row, safe};

/// The rest are counted, and `--json` has them all.
const INCIDENTS_SHOWN: usize = 20;

pub(in crate::commands) fn record_of_rule(story: &RuleStory) -> Vec<String> {
    let mut lines = vec![row("observed", tally_in_words(story.observed))];
    let hidden = story.incidents.len().saturating_sub(INCIDENTS_SHOWN);
    lines.extend((!story.incidents.is_empty()).then(|| heading("What went against it")));
    lines.extend((hidden > 0).then(|| format!("  {hidden} earlier, which --json lists")));
    lines.extend(story.incidents.iter().skip(hidden).flat_map(incident));
    lines
}

fn incident(incident: &Incident) -> [String; 3] {
    let Incident { at, session, agent, subagent, tool, call, condition, .. } = incident;
    let who = match subagent {
        Some(subagent) => format!("{agent}'s subagent {}", safe(subagent)),
        None => agent.to_string(),
    };
    let what = match tool {
        Some(tool) => format!("{}  {}", safe(tool), indented(call, 6)),
        None => "The end of a turn".into(),
    };
    let outcome = outcome(incident.observed, incident.answer.as_deref(), incident.reaction);
    [
        format!("  {}  {who}, in session {}", Paint(FAINT, show::time(*at)), show::id(session)),
        format!("    {what}"),
        format!("    {outcome} ({})", safe(condition)),
    ]
}

/// What came of going against a rule. `answer` is what Heeded told the host.
pub(super) fn outcome(
    observed: Observed,
    answer: Option<&str>,
    reaction: Option<Reaction>,
) -> String {
    let words = observed.in_words(answer, reaction);
    Paint(if observed == Observed::Broken { BAD } else { NOTICE }, words).to_string()
}
