//! Memory's configuration, and the project's agents, sources and verifiers.

use std::collections::BTreeSet;
use std::path::Path;

use heeded::documents::Source;
use heeded::evidence::Registered;
use heeded::{Agent, ConfigPreview, ConfigReport, ConfigState, Result, Token};
use maud::{Markup, html};

use crate::fields::Fields;
use crate::html::layout::{self, Page};
use crate::html::{badge, confirmed, count, empty, form, joined, on_page, pager, table, text};
use crate::session::Session;

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let (owner, is_previewing) = (&session.owner, fields.filled("preview").is_some());
    let (current, agents, sources, verifiers) =
        (owner.config()?, owner.agents()?, owner.sources()?, owner.verifiers()?);
    let (file, chosen): (_, Vec<Token>) = match is_previewing {
        true => (fields.text("file").trim().to_owned(), fields.each("agent")?),
        false => (
            current.file.as_ref().map(|it| it.display().to_string()).unwrap_or_default(),
            current.agents.clone().unwrap_or_default(),
        ),
    };
    let preview =
        is_previewing.then(|| owner.preview_config(fields.filled("file").map(Path::new), &chosen));
    Ok(Page::new(
        "Settings",
        "",
        html! {
            div.split {
                section.card {
                    h2 { "Memory, as it is now" }
                    (report(&current))
                    @let (action, verb) = if current.state == ConfigState::Disabled { ("/settings/enable", "Switch recall on") } else { ("/settings/disable", "Switch recall off") };
                    (form(session, action, &[], &html! { button { (verb) } }))
                }
                section.card {
                    h2 { "Change it" }
                    (change(session, &agents, (&file, &chosen), preview.as_ref()))
                }
            }
            h2 { "Agents" }
            @if agents.is_empty() { (empty("No agent has a token.", "heeded install claude-code")) } @else {
                (table("Agents", &["Agent", "Tools", "Also", "Token"], &html! { @for it in on_page(&agents, fields) { (agent(session, it)) } }))
            }
            h2 { "Document sources" }
            @if sources.is_empty() { (empty("No source is registered.", "heeded docs add handbook docs/")) } @else {
                (table("Sources", &["Source", "Revision", "Location", "Agents", "Registration"], &html! { @for it in on_page(&sources, fields) { (source(session, it)) } }))
            }
            h2 { "Verifiers" }
            @if verifiers.is_empty() { (empty("Nothing reads effects back, so no run can be verified.", "heeded verifier add --help")) } @else {
                (table("Verifiers", &["Verifier", "Role", "Scope", "Command", "Registration"], &html! { @for it in on_page(&verifiers, fields) { (verifier(session, it)) } }))
            }
            (pager(agents.len().max(sources.len()).max(verifiers.len()), fields))
        },
    ))
}

fn report(it: &ConfigReport) -> Markup {
    html! {
        dl {
            dt { "State" } dd { (badge(it.state)) " " (text(it.cause.as_deref().unwrap_or_default())) }
            dt { "File" } dd { (text(&it.file.as_ref().map_or("built in".into(), |it| it.to_string_lossy()))) }
            dt { "Agents" } dd { (it.agents.as_ref().map_or("all".into(), joined)) }
            @if !it.disabled_agents.is_empty() { dt { "Off for" } dd { (joined(&it.disabled_agents)) } }
            @if let Some(summary) = &it.summary {
                @for surface in &summary.surfaces { dt { "Surface" } dd { (surface.surface_id) ": " (joined(surface.corpora.iter().map(|it| format!("{} ({})", it.corpus_id, it.provider)))) "; at most " (count(surface.limit, "lesson")) @if it.file.is_none() { " when a recall sets a limit" } } }
                @for (id, what) in &summary.providers { dt { "Provider" } dd { (id) ": " (text(what)) } }
                dt { "Digest" } dd.id { (summary.digest) }
            }
        }
    }
}

/// One form both previews and applies, so that what is ticked is what is applied.
fn change(
    session: &Session,
    agents: &[Agent],
    (file, chosen): (&str, &[Token]),
    preview: Option<&Result<ConfigPreview>>,
) -> Markup {
    // One that is chosen stays in the list even if it is revoked, or to leave it out could enable all.
    let names = BTreeSet::from_iter(
        agents.iter().filter(|agent| !agent.revoked).map(|agent| &agent.name).chain(chosen),
    );
    let to_apply =
        preview.and_then(|preview| preview.as_ref().ok()).filter(|preview| preview.changes);
    let digest = to_apply.and_then(|preview| Some(preview.proposed.summary.as_ref()?.digest));
    let fields = html! {
        label { "Configuration file, or empty for the built-in one" input name="file" value=(file); }
        fieldset {
            legend { "Enable recall only for these agents, or with none ticked, for all" }
            @for name in names { label.tick { input type="checkbox" name="agent" value=(name) checked[chosen.contains(name)]; (name) } }
        }
        button formaction="/settings/preview" { "Preview" }
        @match preview {
            Some(Ok(preview)) => {
                h3 { "Preview" }
                (report(&preview.proposed))
                @if preview.current.agents.is_some() && preview.proposed.agents.is_none() { p.cause { "This enables recall for every agent." } }
                @if !preview.current.disabled_agents.is_empty() { p.cause { "This no longer switches recall off for " (joined(&preview.current.disabled_agents)) "." } }
                @if digest.is_some() { button.primary { "Apply" } } @else { p.faint { "This is already in force." } }
            },
            Some(Err(error)) => (layout::failure(error)),
            None => {},
        }
    };
    match digest {
        Some(digest) => {
            form(session, "/settings/apply", &[("previewed", &file), ("digest", &digest)], &fields)
        }
        None => form(session, "/settings/preview", &[], &fields),
    }
}

fn agent(session: &Session, it: &Agent) -> Markup {
    let rights = [
        (it.grants.saves_lessons, "saves lessons without review"),
        (it.grants.declares_tasks, "declares tasks"),
    ];
    html! {
        tr {
            th scope="row" { (it.name) }
            td { (text(&it.grants.tools.as_ref().map_or("all".into(), |it| if it.is_empty() { "none".into() } else { joined(it) }))) }
            td { (joined(rights.iter().filter(|(has, _)| *has).map(|(_, right)| right))) }
            td { @if it.revoked { (badge("revoked")) } @else { (confirmed(session, "/settings/revoke-agent", &[("id", &it.name)], ("Revoke", "Its next call is refused."))) } }
        }
    }
}

fn source(session: &Session, it: &Source) -> Markup {
    html! {
        tr {
            th scope="row" { (it.name) }
            td.id { (it.revision) }
            td { (it.location) }
            td { (it.agents.as_ref().map_or("all".into(), joined)) }
            td { (confirmed(session, "/settings/remove-source", &[("id", &it.name)], ("Remove", "What it has delivered stays on record."))) }
        }
    }
}

fn verifier(session: &Session, registered: &Registered) -> Markup {
    let it = &registered.registration;
    html! {
        tr {
            th scope="row" { (it.name) " " span.faint { "version " (it.version) } }
            td { (it.role) }
            td.id { (text(&joined(&it.tools))) }
            td.id { (text(&it.command.join(" "))) }
            td { @if registered.revoked { (badge("revoked")) } @else { (confirmed(session, "/settings/revoke-verifier", &[("id", &it.name)], ("Revoke", "Qualifications that rest on it become void."))) } }
        }
    }
}
