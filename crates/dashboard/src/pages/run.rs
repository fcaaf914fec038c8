//! One run: what it required, where its calls differ, and why.

use heeded::Result;
use heeded::evidence::{Action, Difference, Run, Standing};
use maud::{Markup, html};

use super::timeline;
use crate::fields::{Fields, PAGE};
use crate::html::layout::Page;
use crate::html::{badge, form, in_words, json, signature, table, text};
use crate::session::Session;

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let name = fields.get("id")?;
    let run = session.owner.run(&name)?;
    let (outcome, id) = (&run.outcome, [("id", &name as _)]);
    Ok(Page::new(
        format!("Run {name}"),
        "",
        html! {
            p.large { (badge(outcome.standing)) " " (outcome.standing.meaning()) }
            @for fault in outcome.faults() { p.failure { "It failed because " (fault) "." } }
            p.facts {
                @if let Some(it) = &run.declaration { span { "task " (text(it.task().as_str())) } span { "agent " (text(it.agent.as_str())) } }
                span { "memory " (in_words(outcome.memory)) }
                @if let Some(is_right) = outcome.end_state_ok { span { "end state " @if is_right { "right" } @else { "wrong" } } }
            }
            div.split {
                div {
                    h2 { "Required" }
                    @if outcome.actions.is_empty() { p.faint { "No call is known to be required." } }
                    @for (at, it) in outcome.actions.iter().enumerate() { (action(at, it, &run)) }
                    @if outcome.unrequired_writes().next().is_some() { (other_writes(&run)) }
                    section.card {
                        @if outcome.standing == Standing::Disputed {
                            h2 { "Resolve the dispute" }
                            (form(session, "/runs/resolve", &id, &html! { (signature()) div.row { button name="success" value="false" { "It failed" } button name="success" value="true" { "It succeeded" } } }))
                        } @else {
                            h2 { "Is this outcome wrong?" }
                            (form(session, "/runs/dispute", &id, &html! { (signature()) div.row { button { "Dispute" } button formaction="/runs/read-back" formnovalidate { "Read back again" } } }))
                        }
                    }
                }
                div {
                    h2 { "Timeline" }
                    (timeline::of(session, &run, fields)?)
                }
            }
        },
    ))
}

fn action(at: usize, action: &Action, run: &Run) -> Markup {
    let call = run.outcome.calls.iter().find(|it| Some(&it.id) == action.call.as_ref());
    let wanted = run.declaration.as_ref().and_then(|it| it.actions().get(at)?.arguments.as_ref());
    let marked = Vec::from_iter(action.differences.iter().map(|it| it.pointer.as_str()));
    html! {
        article.card {
            h3 { (at + 1) ". " (action.kind) " " code { (text(&action.tool)) } " " (badge(action.state)) }
            @for it in run.diagnoses.iter().filter(|it| it.action == Some(at)) { div.cause { (timeline::diagnosis(it)) } }
            @if !marked.is_empty() { (table(&format!("Differences of action {}", at + 1), &["At", "Expected", "Got"], &html! { @for it in action.differences.iter().take(PAGE) { (difference(it)) } })) }
            @for fact in &action.facts {
                p { "Fact " q { (text(&fact.text)) } ": " (in_words(fact.memory)) ", " (fact.in_call.map_or("no call", |it| if it { "in the call" } else { "not in the call" })) "." }
            }
            @match (call, wanted) {
                (Some(call), _) => details open[action.met != Some(true)] { summary { "The exact call" } (json::block(&call.arguments, &marked)) },
                (None, Some(wanted)) => details { summary { "What the call should have been" } (json::block(wanted, &[])) },
                (None, None) => {},
            }
        }
    }
}

fn difference(it: &Difference) -> Markup {
    html! {
        tr {
            td { code { (text(if it.pointer.is_empty() { "all" } else { &it.pointer })) } }
            td { @match (&it.check, &it.expected) { (Some(check), _) => (text(&check.to_string())), (_, Some(value)) => (json::inline(value)), _ => "nothing" } }
            td { mark { @match &it.actual { Some(value) => (json::inline(value)), None => "nothing" } } }
        }
    }
}

fn other_writes(run: &Run) -> Markup {
    html! {
        section.card {
            h3 { "Writes that meet no required action" }
            @for id in run.outcome.unrequired_writes().take(PAGE) {
                @let call = run.outcome.calls.iter().find(|it| it.id == *id);
                details {
                    summary { @if let Some(call) = call { code { (text(&call.tool)) } " " } span.id.faint { (text(id)) } }
                    @if let Some(call) = call { (json::block(&call.arguments, &[])) }
                }
            }
        }
    }
}
