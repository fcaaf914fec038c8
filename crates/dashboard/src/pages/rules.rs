//! The rules and profiles, in force and on their way.

use heeded::Result;
use heeded::guard::AnyRule;
use heeded::learned::{MeasureKind, MeasureView, Measures, State};
use heeded_receipts::Json;
use maud::{Markup, html};

use crate::fields::Fields;
use crate::html::layout::Page;
use crate::html::{badge, empty, form, link, on_page, pager, table, text};
use crate::session::Session;

/// Whether it is in force in a way that the owner did not choose.
pub(super) fn needs_decision(it: &MeasureView) -> bool {
    it.measure.state == State::Quarantined
        || (it.measure.state == State::Active && !it.invalidated.is_empty())
}

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let (rules, profiles) =
        (session.owner.measures(MeasureKind::Rule)?, session.owner.measures(MeasureKind::Profile)?);
    let lead = "A mandated one is your own policy, and claims no benefit. A learned one has passed review, shadow and a frozen comparison.";
    Ok(Page::new(
        "Rules and profiles",
        lead,
        html! {
            h2 { "Rules" }
            (section(session, MeasureKind::Rule, &rules, fields).unwrap_or_else(|| empty("No rule stops any call yet.", "heeded rule enforce rules.toml")))
            h2 { "Ranking profiles" }
            (section(session, MeasureKind::Profile, &profiles, fields).unwrap_or_else(|| empty("Recall ranks as built in.", "heeded profile propose --help")))
        },
    ))
}

fn section(
    session: &Session,
    kind: MeasureKind,
    all: &Measures,
    fields: &Fields,
) -> Option<Markup> {
    let candidates = all
        .candidates
        .iter()
        .map(|it| (&it.id, "learned", it.state, &it.candidate.draft.body, &it.invalidated));
    let measures = all.rules.iter().map(|it| {
        (
            &it.measure.id,
            it.measure.route.as_str(),
            it.measure.state,
            &it.measure.body,
            &it.invalidated,
        )
    });
    let rows = Some(Vec::from_iter(candidates.chain(measures))).filter(|it| !it.is_empty())?;
    let said = |body: &Json, key| text(body.get(key).and_then(Json::as_str).unwrap_or_default());
    Some(html! {
        (table(kind.as_str(), &["Id", "State", "Route", "Does", "Because"], &html! {
            @for (id, route, state, body, changes) in on_page(&rows, fields) {
                tr {
                    td { (link("/rules/show", id)) }
                    td { (badge(state)) @if !changes.is_empty() { " " (badge("invalidated")) } }
                    td { (badge(route)) }
                    td.wide { (text(&AnyRule::from_stored(body).map(|rule| rule.sentence()).unwrap_or_default())) }
                    td.wide { (said(body, "because")) }
                }
            }
        }))
        (pager(rows.len(), fields))
        @if let Some(earlier) = all.generation.checked_sub(1) {
            (form(session, "/rules/roll-back", &[("kind", &kind), ("seen", &all.generation)], &html! {
                div.row {
                    p.grow.faint { "This is generation " (all.generation) ". A rollback undoes every later change but a revocation, and is itself a generation." }
                    label { "To generation" input type="number" name="generation" min="0" max=(earlier) value=[all.rolls_back_to] required; }
                    button { "Roll back" }
                }
            }))
        }
    })
}
