//! The runs, newest first.

use heeded::Result;
use heeded::evidence::{Dimension, RunFilter, RunRow, Standing};
use maud::{Markup, html};

use crate::fields::{Fields, PAGE};
use crate::html::layout::Page;
use crate::html::{badge, choice, count, link, pager, table, tabs, text, time};
use crate::session::Session;

const TABS: [(&str, &str); 9] = [
    ("", "All"),
    ("failed", "Failed"),
    ("disputed", "Disputed"),
    ("verified", "Verified"),
    ("reported", "Reported"),
    ("state_only", "Only the state is right"),
    ("attested", "Attested"),
    ("unknown", "Unknown"),
    ("open", "Open"),
];

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let mut filter = RunFilter::default();
    filter.standing = Standing::from_name(fields.text("show"));
    filter.agent = fields.filled("agent").map(String::from);
    filter.words = fields.text("q").trim().to_owned();
    filter.evaluation =
        fields.filled("evaluation").map(|_| fields.get("evaluation")).transpose()?;
    let (total, rows) = session.owner.find_runs(&filter, fields.skip(), PAGE)?;
    let reports = session.reports()?;
    let agents = &reports.agents.groups;
    let body = html! {
        @if agents.is_empty() {
            div.empty { p { "No run is on record. A run is a task that is declared with the calls that it requires. A coding agent's work is under " a href="/sessions" { "Sessions" } "." } }
        } @else {
            form.row role="search" action="/runs" {
                @for name in ["show", "evaluation"] { input type="hidden" name=(name) value=(fields.text(name)); }
                label.grow { "Search by run, task or agent" input type="search" name="q" value=(fields.text("q")); }
                (choice("Agent", "agent", agents.iter().filter_map(|agent| agent.name(Dimension::Agent)), fields))
                button { "Search" }
            }
            @if let Some(id) = &filter.evaluation { p.facts { span { "The trials of " (id) } a href="/runs" { "Show all" } } }
            (tabs(fields, fields.text("show"), &TABS))
            @if total == 0 { div.empty { p { "No run matches." } } } @else {
                (table("Runs", &["Run", "Standing", "Task", "Agent", "Memory", "Declared"], &html! { @for each in &rows { (row(each, fields)) } }))
            }
            (pager(total, fields))
        }
    };
    Ok(Page::new(
        "Runs",
        "Open one to see what was required, what memory was delivered, and what really happened.",
        body,
    ))
}

fn row(row: &RunRow, fields: &Fields) -> Markup {
    html! {
        @match row {
            RunRow::Run(run) => tr { td { (link("/runs/show", &run.run)) } td { (badge(run.standing)) } td { (text(&run.task)) } td { (text(&run.agent)) } td { (badge(run.memory)) } td.figure { (time(run.at)) } },
            RunRow::Trials(evaluation, standings) => tr {
                td { a href=(fields.with("evaluation", evaluation)) { (count(standings.values().sum::<u64>(), "trial")) " of " (evaluation) } }
                td colspan="5" { p.legend { @for (standing, trials) in standings { span { (badge(standing)) " " (trials) } } } }
            },
            _ => {},
        }
    }
}
