//! The runs, newest first.

use heeded::Result;
use heeded::evidence::Standing;
use maud::html;

use crate::fields::{Fields, PAGE};
use crate::html::layout::Page;
use crate::html::{badge, empty, link, pager, table, tabs, text, time};
use crate::session::Session;

const TABS: [(&str, &str); 9] = [
    ("", "All"),
    ("failed", "Failed"),
    ("disputed", "Disputed"),
    ("verified", "Verified"),
    ("reported", "Reported"),
    ("state_only", "State only"),
    ("attested", "Attested"),
    ("unknown", "Unknown"),
    ("open", "Open"),
];

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let standing = Standing::from_name(fields.text("show"));
    let list = session.owner.runs(standing, fields.skip(), PAGE)?;
    Ok(Page::new(
        "Runs",
        "Open one to see what was required, what memory was delivered, and what really happened.",
        html! {
            (tabs("/runs", fields.text("show"), &TABS))
            @match (list.total, standing) {
                (0, None) => (empty("No run is on record.", "heeded runs import runs.jsonl")),
                (0, Some(standing)) => div.empty { p { "No run is " (standing) "." } },
                _ => (table("Runs", &["Run", "Standing", "Task", "Agent", "Memory", "Declared"], &html! {
                    @for it in &list.runs {
                        tr { td { (link("/runs/show", &it.run)) } td { (badge(it.standing)) } td { (text(&it.task)) } td { (text(&it.agent)) } td { (badge(it.memory)) } td.figure { (time(it.at)) } }
                    }
                })),
            }
            (pager(list.total as usize, fields))
        },
    ))
}
