//! The history of what was in force, and the way back to any point of it.

use heeded::Result;
use heeded::learned::{Difference, Generation, MeasureKind, Measures};
use maud::{Markup, html};

use crate::fields::Fields;
use crate::html::{form, joined, table, time};
use crate::session::Session;

const SHOWN: usize = 20;

pub(super) fn section(
    session: &Session,
    kind: MeasureKind,
    now: &Measures,
    fields: &Fields,
) -> Result<Markup> {
    if now.generation == 0 {
        return Ok(html! {});
    }
    let skip: usize = fields.get("older").unwrap_or(0);
    let generations = session.owner.generations(kind, skip, SHOWN)?;
    let steps_back = now.rolls_back_to.map(|number| (now.generation - number) as usize);
    let previous = steps_back
        .map(|skip| session.owner.generations(kind, skip, 1))
        .transpose()?
        .unwrap_or_default();
    let way_back = |label: &str, to: &Generation| {
        let hidden =
            [("kind", &kind as _), ("seen", &now.generation as _), ("generation", &to.number as _)];
        html! {
            details.confirm {
                summary { (label) "…" }
                (form(session, "/rules/roll-back", &hidden, &html! {
                    (difference(&to.rollback_changes, ["This puts in force ", "This changes ", "This takes out of force "], "This changes nothing that is in force."))
                    button.danger { "Roll back to generation " (to.number) }
                }))
            }
        }
    };
    Ok(html! {
        @for to in &previous { (way_back("Undo the last change", to)) }
        details.card open[skip > 0] {
            summary { "History" }
            p.faint { "A rollback undoes every later change but a revocation, and can itself be undone." }
            (table(&format!("History of each {kind}"), &["Generation", "Since", "What changed", "Going back"], &html! {
                @for generation in &generations {
                    tr {
                        td { (generation.number) }
                        td.figure { @if let Some(at) = generation.at { (time(at)) } }
                        td { (difference(&generation.changed, ["Put in force ", "Changed ", "Took out of force "], if generation.number == 0 { "Nothing was in force yet." } else { "Nothing that was in force." })) }
                        td { @if generation.number == now.generation { span.faint { "In force now" } } @else { (way_back("Go back to this", generation)) } }
                    }
                }
            }))
            @if generations.last().is_some_and(|oldest| oldest.number > 0) { p.pager { a.button href=(fields.with("older", skip + SHOWN)) { "Older" } } }
        }
    })
}

fn difference(difference: &Difference, verbs: [&str; 3], if_none: &str) -> Markup {
    html! {
        @if *difference == Difference::default() { p.faint { (if_none) } }
        @for (verb, ids) in verbs.iter().zip([&difference.added, &difference.changed, &difference.removed]) {
            @if !ids.is_empty() { p { (verb) span.id { (joined(ids)) } "." } }
        }
    }
}
