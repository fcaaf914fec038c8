//! What waits for the owner, and how the agents are doing.

use heeded::Result;
use heeded::evidence::{Dimension, Funnel, Group, Metric, Standing};
use heeded::learned::{MeasureKind, State};
use maud::{Markup, html};

use super::rules::needs_decision;
use crate::fields::{Fields, address};
use crate::html::layout::Page;
use crate::html::{badge, charts, empty, on_page, pager, table, text};
use crate::session::{Reports, Session};

const DAYS_SHOWN: usize = 7;

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let (owner, reports) = (&session.owner, session.reports()?);
    let (measures, agents) = (
        [owner.measures(MeasureKind::Rule)?, owner.measures(MeasureKind::Profile)?],
        &reports.agents.groups,
    );
    let waiting = [
        ("Approvals", "/approvals", owner.approvals()?.len()),
        ("Holds", "/approvals#holds", owner.holds()?.len()),
        ("Lessons to review", "/lessons?show=proposed", owner.proposals()?.len()),
        (
            "Rules to review",
            "/rules",
            measures
                .iter()
                .flat_map(|it| &it.candidates)
                .filter(|it| it.state == State::Proposed)
                .count(),
        ),
        (
            "Disputes",
            "/runs?show=disputed",
            agents.iter().filter_map(|it| it.standings.get(&Standing::Disputed)).sum::<u64>()
                as usize,
        ),
        (
            "Invalidated rules",
            "/rules",
            measures.iter().flat_map(|it| &it.rules).filter(|it| needs_decision(it)).count(),
        ),
    ];
    let lead = match waiting.iter().map(|(.., count)| count).sum() {
        0 => "Nothing waits for you.".into(),
        1 => "One thing waits for you.".into(),
        count => format!("{count} things wait for you."),
    };
    Ok(Page::new(
        "Overview",
        lead,
        html! {
            ul.tiles { @for (label, href, count) in waiting { li { a.urgent[count > 0] href=(href) { strong { (count) } " " (label) } } } }
            @if agents.is_empty() {
                (empty("No run is on record yet, so there is nothing to measure.", "heeded runs import runs.jsonl"))
            } @else {
                (funnel(agents))
                @for agent in on_page(agents, fields) { (trends(agent, &reports)) }
                (pager(agents.len(), fields))
                p.faint { "Intervals are 95%, clustered by episode. Only an independent readback verifies a success." }
            }
        },
    ))
}

fn funnel(agents: &[Group]) -> Markup {
    let (sum, runs) = (
        |step: fn(&Funnel) -> u64| agents.iter().map(|it| step(&it.funnel)).sum::<u64>(),
        agents.iter().map(|it| it.runs).sum(),
    );
    let steps = [
        ("Recalled", "memory was asked", sum(|it| it.recalled)),
        ("Delivered", "something reached the agent", sum(|it| it.delivered)),
        ("Applied", "the agent says that it used it", sum(|it| it.applied)),
        ("Verified", "and the backend shows success", sum(|it| it.verified)),
    ];
    html! {
        section.card {
            h2 { "From memory to result" }
            @for (step, meaning, count) in steps {
                div.step { p { strong { (step) } " " span.faint { (meaning) } } (charts::bar(&[("learned", count)], runs)) p.figure { (count) " of " (runs) " runs" } }
            }
            p.faint { "Each step counts only the runs that passed the one before. A run whose memory was not captured is in none." }
            @if sum(|it| it.recalled) == 0 { (empty("No run has a recall on record. An agent's recalls join the run that is started for it:", "heeded runs start run.json")) }
        }
    }
}

fn trends(agent: &Group, reports: &Reports) -> Markup {
    let name = agent.name(Dimension::Agent).unwrap_or_default();
    let days = reports.days.groups.iter().filter(|it| it.name(Dimension::Agent) == Some(name));
    let days =
        Vec::from_iter(days.filter_map(|it| {
            it.name(Dimension::Day).zip(it.metrics.get(&Metric::VerifiedSuccess))
        }));
    let standings =
        Vec::from_iter(agent.standings.iter().map(|(standing, count)| (standing.as_str(), *count)));
    html! {
        section.card {
            h2 { "Agent " (text(name)) " " span.faint { (agent.runs) @if agent.runs == 1 { " run" } @else { " runs" } } }
            (charts::bar(&standings, agent.runs))
            p.legend { @for (standing, count) in &standings { a href=(address("/runs", "show", standing)) { (badge(standing)) " " (count) } } }
            div.split.lopsided {
                div { h3 { "Verified success by day" } (charts::trend(&days[days.len().saturating_sub(DAYS_SHOWN)..])) }
                (table(&format!("Metrics of {name}"), &["Metric", "Count", "Rate"], &html! {
                    @for (metric, it) in agent.metrics.iter().filter(|(_, it)| it.denominator + it.unknown + it.disputed > 0) {
                        tr {
                            th scope="row" { (metric) }
                            td.figure {
                                (it.numerator) " of " (it.denominator)
                                @for (count, what) in [(it.unknown, "unknown"), (it.disputed, "disputed")] { @if count > 0 { p.faint { (count) " " (what) } } }
                            }
                            td.figure { (it) @if let Some((rate, range)) = it.rate.zip(it.interval) { (charts::interval(rate, range, [0.0, 1.0])) } }
                        }
                    }
                }))
            }
        }
    }
}
