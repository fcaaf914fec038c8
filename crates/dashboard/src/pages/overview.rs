//! What waits for the owner, and how the agents are doing.

use heeded::evidence::{Dimension, Funnel, Group, Metric, Standing};
use heeded::learned::{MeasureKind, State};
use heeded::{ConfigState, Heeded, Result};
use maud::{Markup, html};

use super::rules::needs_decision;
use super::{first_steps, heeding};
use crate::fields::{Fields, query};
use crate::html::layout::Page;
use crate::html::{badge, charts, empty, in_words, on_page, pager, table, text};
use crate::session::{Reports, Session};

const DAYS_SHOWN: usize = 7;

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let (owner, reports) = (&session.owner, session.reports()?);
    let (conduct, rules, agents) =
        (owner.conduct()?, owner.rules_and_lessons()?, &reports.agents.groups);
    let waiting = waiting(owner, agents)?;
    let lead = match waiting.iter().map(|(.., count)| count).sum() {
        0 => "Nothing waits for you.".into(),
        1 => "One thing waits for you.".into(),
        count => format!("{count} things wait for you."),
    };
    let first_steps =
        first_steps::section(session, !rules.is_empty(), !conduct.is_empty())?.unwrap_or_default();
    Ok(Page::new(
        "Overview",
        lead,
        html! {
            @if !waiting.is_empty() { ul.tiles { @for (label, href, count) in waiting { li { a.urgent href=(href) { strong { (count) } " " (label) } } } } }
            @if agents.is_empty() { (first_steps) }
            @if !conduct.is_empty() { (heeding::section(session, &conduct, &rules)?) }
            @if !agents.is_empty() {
                (funnel(agents))
                @for agent in on_page(agents, fields) { (trends(agent, &reports)) }
                (pager(agents.len(), fields))
                p.faint { "Intervals are 95%, clustered by episode. Only an independent readback verifies a success." }
                (first_steps)
            }
        },
    ))
}

/// Each sort of thing that needs the owner, where it is, and how many there are.
fn waiting(owner: &Heeded, agents: &[Group]) -> Result<Vec<(&'static str, &'static str, usize)>> {
    let measures = [owner.measures(MeasureKind::Rule)?, owner.measures(MeasureKind::Profile)?];
    let candidates = |state| {
        let all = measures.iter().flat_map(|measures| &measures.candidates);
        all.filter(|candidate| candidate.state == state && candidate.invalidated.is_empty()).count()
    };
    let in_doubt =
        measures.iter().flat_map(|measures| &measures.rules).filter(|rule| needs_decision(rule));
    let disputes: u64 =
        agents.iter().filter_map(|agent| agent.standings.get(&Standing::Disputed)).sum();
    let in_the_file = owner
        .rule_changes()
        .map_or(1, |changes| changes.added.len() + changes.changed.len() + changes.lifted.len());
    let is_unavailable = owner.config()?.state == ConfigState::Unavailable;
    let all = [
        (
            "Configuration has changed, so every recall fails",
            "/settings",
            usize::from(is_unavailable),
        ),
        ("Approvals", "/approvals", owner.approvals()?.len()),
        ("Holds", "/approvals#holds", owner.holds()?.len()),
        ("Lessons to review", "/lessons?show=proposed", owner.proposals()?.len()),
        ("Rules to review", "/rules", candidates(State::Proposed) + in_the_file),
        ("Qualified, to activate", "/rules", candidates(State::Qualified)),
        ("Disputes", "/runs?show=disputed", disputes as usize),
        ("Invalidated rules", "/rules", in_doubt.count()),
    ];
    Ok(all.into_iter().filter(|(.., count)| *count > 0).collect())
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
            p.legend { @for (standing, count) in &standings { a href={ "/runs" (query([("show", *standing), ("agent", name)])) } { (badge(standing)) " " (count) } } }
            div.split.lopsided {
                div { h3 { "Verified success by day" } (charts::trend(&days[days.len().saturating_sub(DAYS_SHOWN)..])) }
                (table(&format!("Metrics of {name}"), &["Metric", "Count", "Rate"], &html! {
                    @for (metric, it) in agent.metrics.iter().filter(|(_, it)| it.denominator + it.unknown + it.disputed > 0) {
                        tr {
                            th scope="row" { (in_words(metric)) }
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
