//! The rules that Heeded drafts from the checkout's lessons, each beside what it would have done.

use heeded::checkout::RuleFile;
use heeded::drafts::{Draft, Drafting, Fate};
use heeded::guard::parse_any_rules;
use heeded::{Error, Heeded, Result, Sha256};
use heeded_hosts::audit::Audit;
use maud::html;

use super::rule_record::{meaning, on_recorded_sessions, would_have_stopped};
use crate::html::layout::Page;
use crate::html::{count, form, prose, text};
use crate::session::Session;

const EXAMPLES_SHOWN: usize = 3;

pub(crate) fn page(session: &Session) -> Result<Page> {
    let owner = &session.owner;
    let (drafting, drafts, _) = new_drafts(owner)?;
    let rules =
        Vec::from_iter(drafts.iter().flat_map(|draft| parse_any_rules(&draft.toml)).flatten());
    let recorded = owner.try_on_sessions(rules.clone())?;
    // A host's transcripts show more of each call than a recorded session does, and go further back.
    let audit = (!rules.is_empty())
        .then(|| Audit::new(owner.project(), rules.clone()).run(|_, _| {}))
        .transpose()?;
    let audit = audit.filter(|report| report.calls > 0);
    let advice = &drafting.drafts.advice;
    let body = html! {
        @if drafts.is_empty() { div.empty { p { @if drafting.files.is_empty() { "This checkout has no AGENTS.md or other rule file to draft from." } @else { "There is no new draft." } } } }
        @for (draft, rule) in drafts.iter().zip(&rules) {
            article.card {
                h2 { (draft.id) }
                (meaning(&rule.to_json(), None))
                @match audit.as_ref().and_then(|report| Some((report.calls, report.rules.iter().find(|past| past.id == *rule.id())?))) {
                    Some((calls, past)) => (would_have_stopped(past.tally.broken + past.tally.stopped, calls, "past call", past.breaks.iter().rev().take(EXAMPLES_SHOWN).map(|step| step.command.as_str()))),
                    None => (on_recorded_sessions(&recorded, &draft.id)),
                }
                (form(session, "/rules/adopt", &[("digest", &Sha256::of(&draft.toml))], &html! { div.row { button.primary { "Add this rule" } } }))
            }
        }
        @if !advice.is_empty() {
            details.card {
                summary { "Left as advice: " (count(advice.len(), "lesson")) }
                p.faint { code { "heeded rule draft --prompt" } " prints a brief from which your agent drafts rules for these." }
                @for lesson in advice { blockquote { (prose(&lesson.text)) p.facts { span { (text(&lesson.lesson)) } span { (text(&lesson.reason.to_string())) } } } }
            }
        }
    };
    Ok(Page::new(
        "Drafts",
        "A draft has no effect until you add it. It then goes into .heeded/rules.toml, and only reminds.",
        body,
    ))
}

/// Writes exactly the draft that was shown into the rule file, accepts it, and gives its id.
pub(crate) fn adopt(owner: &Heeded, shown: Sha256) -> Result<String> {
    owner.pass_lock()?;
    let (drafting, drafts, file) = new_drafts(owner)?;
    let found = drafts.into_iter().find(|draft| Sha256::of(&draft.toml) == shown).zip(file);
    let (draft, file) = found.ok_or_else(|| {
        Error::new(
            "policy_changed",
            "that draft has changed since it was shown",
            "look at the drafts again",
        )
    })?;
    drafting.write(std::slice::from_ref(&draft), &file)?;
    let mut changes = owner.rule_changes()?.only_additions();
    changes.added.retain(|rule| rule.id.as_str() == draft.id);
    owner.accept(&changes).map(|()| draft.id)
}

/// The drafts that the rule file has never had.
fn new_drafts(owner: &Heeded) -> Result<(Drafting, Vec<Draft>, Option<RuleFile>)> {
    let (drafting, file) = (Drafting::of(owner.project(), &[])?, owner.rule_file());
    let all = &drafting.drafts.rules;
    let fates =
        file.as_ref().map(|file| drafting.fates(all, file)).transpose()?.unwrap_or_default();
    let new = all
        .iter()
        .zip(fates)
        .filter(|(_, fate)| *fate == Fate::Added)
        .map(|(draft, _)| draft.clone())
        .collect();
    Ok((drafting, new, file))
}
