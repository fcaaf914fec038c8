//! The rules and profiles, in force and on their way.

use heeded::Result;
use heeded::checkout::RULE_FILE;
use heeded::guard::AnyRule;
use heeded::learned::{MeasureKind, MeasureView, Measures, State};
use heeded_receipts::Json;
use maud::{Markup, html};

use super::generations;
use super::rule_record::meaning;
use crate::fields::Fields;
use crate::html::layout::{self, Page};
use crate::html::{badge, empty, form, link, on_page, pager, prose, table};
use crate::session::Session;

/// Whether it is in force in a way that the owner did not choose.
pub(super) fn needs_decision(it: &MeasureView) -> bool {
    it.measure.state == State::Quarantined
        || (it.measure.state == State::Active && !it.invalidated.is_empty())
}

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let (rules, profiles) =
        (session.owner.measures(MeasureKind::Rule)?, session.owner.measures(MeasureKind::Profile)?);
    let lead = "A mandated rule is your own policy. A learned one has also passed review, shadow and a frozen comparison.";
    let has_profiles = profiles.generation > 0 || !profiles.candidates.is_empty();
    Ok(Page::new(
        "Rules",
        lead,
        html! {
            (unreviewed(session))
            (section(MeasureKind::Rule, &rules, fields).unwrap_or_else(|| empty("No rule stops any call yet.", "heeded rule draft --write")))
            p.row { a.button href="/rules/drafts" { "Review the drafts from your lessons" } }
            (generations::section(session, MeasureKind::Rule, &rules, fields)?)
            @if has_profiles {
                h2 { "Ranking profiles" }
                (section(MeasureKind::Profile, &profiles, fields).unwrap_or_else(|| html! { p.faint { "Recall ranks as built in." } }))
                (generations::section(session, MeasureKind::Profile, &profiles, fields)?)
            }
        },
    ))
}

/// How the checkout's rule file differs from what the owner has accepted.
fn unreviewed(session: &Session) -> Markup {
    let changes = match session.owner.rule_changes() {
        Ok(changes) => changes,
        Err(error) => return layout::failure(&error),
    };
    html! {
        @if let Some(summary) = changes.summary() {
            section.card {
                h2 { (RULE_FILE) " differs from the accepted rules: " (summary) }
                @for (how, rules) in [("new", &changes.added), ("changed", &changes.changed), ("removed", &changes.lifted)] {
                    @for rule in rules {
                        h3 { (link("/rules/show", &rule.id)) " " (badge(how)) }
                        (meaning(&rule.body, None))
                        @if let Some(was) = &rule.was { p.faint { "Before: " (prose(was)) } }
                    }
                }
                (form(session, "/rules/sync", &[("digest", &changes.digest())], &html! { div.row { button.primary { "Accept these changes" } } }))
            }
        }
    }
}

fn section(kind: MeasureKind, all: &Measures, fields: &Fields) -> Option<Markup> {
    let candidates = all.candidates.iter().map(|it| {
        (
            &it.id,
            if it.candidate.draft.is_about_actions() { "drafted" } else { "learned" },
            it.state,
            &it.candidate.draft.body,
            &it.invalidated,
        )
    });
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
    let said = |body: &Json, key| prose(body.get(key).and_then(Json::as_str).unwrap_or_default());
    Some(html! {
        (table(kind.as_str(), &["Id", "State", "Route", "Does", "Because"], &html! {
            @for (id, route, state, body, changes) in on_page(&rows, fields) {
                tr {
                    td { (link("/rules/show", id)) }
                    td { (badge(state)) @if !changes.is_empty() { " " (badge("invalidated")) } }
                    td { (badge(route)) }
                    td.wide { (prose(&AnyRule::from_stored(body).map(|rule| rule.sentence()).unwrap_or_default())) }
                    td.wide { (said(body, "because")) }
                }
            }
        }))
        (pager(rows.len(), fields))
    })
}
