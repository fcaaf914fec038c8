//! What each form does. Every one is a call of the service.

use std::path::Path;

use heeded::checkout::RULE_FILE;
use heeded::evidence::Name;
use heeded::learned::{MeasureAction, MeasureKind};
use heeded::recovery::{CopyOutcome, Forgotten};
use heeded::{ConfigReport, ConfigState, Error, Heeded, Lesson, NewLesson, Result, Sha256, Token};

use crate::fields::{Fields, address, invalid, query};
use crate::html::{in_words, joined};
use crate::pages::drafts;
use crate::pages::lessons::earlier_wordings_stay;
use crate::routes::not_found;

type Done = Result<crate::session::Done>;

pub(crate) fn perform(owner: &Heeded, path: &str, form: &Fields) -> Done {
    match path.trim_start_matches('/').split_once('/').ok_or_else(not_found)? {
        ("lessons", verb) => on_lesson(owner, verb, form),
        ("runs", verb) => on_run(owner, verb, form),
        ("approvals", verb) => on_approval(owner, verb, form),
        ("rules", "adopt") => {
            let id = drafts::adopt(owner, form.get("digest")?)?;
            Ok((
                format!(
                    "Added {id} to {RULE_FILE}. It is in force, and your team has it once you commit that."
                ),
                "/rules/drafts".into(),
            ))
        }
        ("rules", "sync") => accept_rule_file(owner, form.get("digest")?),
        ("rules", verb) => on_rule(owner, verb, form),
        ("settings", verb) => on_setting(owner, verb, form),
        ("export", verb) => on_export(owner, verb, form),
        _ => Err(not_found()),
    }
}

fn on_lesson(owner: &Heeded, verb: &str, form: &Fields) -> Done {
    let (id, shown) = (|| form.get("id"), |id| address("/lessons/show", "id", id));
    Ok(match verb {
        "add" | "supersede" => {
            let mut lesson = NewLesson::new(form.text("text"));
            if form.filled("expires").is_some() {
                lesson = lesson.expiring(form.get("expires")?);
            }
            let saved =
                owner.remember(if verb == "add" { lesson } else { lesson.superseding(id()?) })?;
            let done = if saved.created { "Saved." } else { "That was already a lesson." };
            (format!("{done}{}", warning_of(&saved.similar)), shown(saved.lesson.id))
        }
        "pin" | "unpin" => (
            if verb == "pin" { "Pinned." } else { "Unpinned." }.into(),
            shown(owner.pin(&id()?, verb == "pin")?.id),
        ),
        "forget" => {
            let earlier = earlier_wordings_stay(owner, &id()?).unwrap_or_default();
            (forgotten(&owner.forget(&id()?)?) + &earlier, "/lessons".into())
        }
        "accept" | "discard" => {
            (review(owner, form.text("id"), verb == "accept")?, "/lessons?show=proposed".into())
        }
        _ => return Err(not_found()),
    })
}

fn review(owner: &Heeded, id: &str, accept: bool) -> Result<String> {
    let proposal = owner.proposals()?.into_iter().find(|proposal| proposal.id == id);
    let related = proposal
        .map(|proposal| owner.lessons_related_to(&proposal.text))
        .transpose()?
        .unwrap_or_default();
    Ok(match owner.review(id, accept)? {
        None => "Discarded.".into(),
        Some(saved) if related.iter().any(|lesson| lesson.id == saved.id) => {
            format!("That was already a lesson, {}.", saved.id)
        }
        Some(saved) => format!("Saved as {}.{}", saved.id, warning_of(&related)),
    })
}

fn warning_of(similar: &[Lesson]) -> String {
    similar
        .iter()
        .map(|lesson| format!(" It is similar to {}, which may say the opposite.", lesson.id))
        .collect()
}

fn forgotten(it: &Forgotten) -> String {
    let copies = it.copies.iter().filter_map(|copy| {
        let file = copy.path.display();
        match copy.outcome {
            CopyOutcome::Deleted => Some(format!(" Deleted {file}, an export that held it.")),
            CopyOutcome::Erased => Some(format!(" Took it out of {file}.")),
            CopyOutcome::Failed => Some(format!(" It may still be in {file}.")),
            _ => None,
        }
    });
    let void = it.invalidated.iter().map(|id| format!(" {id} rested on it, and is void."));
    let quoted = it.still_quoted_by.iter().map(|by| format!(" It is still quoted by {by}."));
    let done = if it.verified { "Forgotten." } else { "Not wholly forgotten: forget it again." };
    [done.into()].into_iter().chain(copies).chain(void).chain(quoted).collect()
}

fn on_run(owner: &Heeded, verb: &str, form: &Fields) -> Done {
    let (run, reason) = (form.get("id")?, form.text("reason"));
    let shown = address("/runs/show", "id", &run);
    let after = match verb {
        "dispute" => owner.dispute(&run, &form.get("person")?, reason),
        "resolve" => {
            owner.resolve_dispute(&run, &form.get("person")?, form.get("success")?, reason)
        }
        "read-back" => return Ok((read_back(owner, &run)?, shown)),
        _ => Err(not_found()),
    }?;
    Ok((format!("The run is now {}.", in_words(after.outcome.standing)), shown))
}

fn read_back(owner: &Heeded, run: &Name) -> Result<String> {
    let before = owner.run(run)?.outcome.standing;
    let answers = owner.ask_verifiers(run)?;
    let said = answers.iter().map(|answer| match &answer.outage {
        Some(cause) => format!("The verifier {} gave no answer: {cause}. ", answer.verifier),
        None => format!("Read back by {}. ", answer.verifier),
    });
    let said = if answers.is_empty() {
        "No verifier covers this run, so nothing was read back. ".into()
    } else {
        String::from_iter(said)
    };
    let after = owner.run(run)?.outcome.standing;
    Ok(format!(
        "{said}Its standing is {}: {}.",
        if after == before { "unchanged" } else { "now" },
        in_words(after)
    ))
}

fn on_approval(owner: &Heeded, verb: &str, form: &Fields) -> Done {
    let id = form.text("id");
    let notice = match verb {
        "decide" => {
            owner.require_shown(id, form.get("digest")?)?;
            match form.get("approve")? {
                true => approve(owner, id),
                false => owner.reject(id, form.filled("reason")).map(|_| format!("Rejected {id}.")),
            }
        }
        "settle" => owner
            .settle_hold(id, form.get("happened")?, form.text("reason"))
            .map(|it| format!("Settled as {}. It is not retried.", in_words(it.state))),
        _ => Err(not_found()),
    }?;
    Ok((notice, "/approvals".into()))
}

fn approve(owner: &Heeded, id: &str) -> Result<String> {
    let holds = owner.holds()?;
    let approved = owner.approve(id, None)?;
    Ok(if holds.iter().any(|held| held.tool == approved.tool) {
        format!("Approved {id}. The call cannot run until you settle its tool's hold.")
    } else {
        format!("Approved {id}. {} may run exactly that call once.", approved.agent)
    })
}

fn accept_rule_file(owner: &Heeded, shown: Sha256) -> Done {
    let changes = owner.rule_changes()?;
    if changes.digest() != shown {
        return Err(Error::new(
            "policy_changed",
            format!("{RULE_FILE} has changed since it was shown"),
            "look again, and then decide",
        ));
    }
    owner.accept(&changes).map(|()| ("Accepted.".into(), "/rules".into()))
}

fn on_rule(owner: &Heeded, verb: &str, form: &Fields) -> Done {
    let kind = MeasureKind::from_name(form.text("kind")).ok_or_else(|| invalid("kind"))?;
    if verb == "roll-back" {
        let to = form.get("generation")?;
        return owner.roll_back_from(kind, Some(form.get("seen")?), Some(to)).map(|it| {
            (format!("Generation {} is as generation {to} was.", it.generation), "/rules".into())
        });
    }
    let id: Token = form.get("id")?;
    let shown = form.filled("digest");
    let change = |action| owner.change_measure(kind, &id, action, shown);
    let notice = match verb {
        "review" => {
            let reviewed = owner.review_candidate(
                &id,
                form.text("digest"),
                form.get("accept")?,
                (form.text("person"), form.text("reason")),
            )?;
            format!("It is now {}.", reviewed.state)
        }
        "shadow" => format!(
            "In shadow, where it has been tried {} times.",
            owner.shadow_shown(&id, shown, &[], true)?.shadow.observed
        ),
        "activate" => format!(
            "Activated, in generation {}.",
            change(MeasureAction::Activate(Some(form.get("evaluation")?)))?.generation
        ),
        "mandate" => {
            format!("Mandated, in generation {}.", change(MeasureAction::Mandate)?.generation)
        }
        "suspend" => {
            format!("Suspended, in generation {}.", change(MeasureAction::Suspend)?.generation)
        }
        "revoke" => change(MeasureAction::Revoke).map(|_| "Revoked.".to_owned())?,
        _ => return Err(not_found()),
    };
    Ok((notice, address("/rules/show", "id", id)))
}

fn on_setting(owner: &Heeded, verb: &str, form: &Fields) -> Done {
    let notice = match verb {
        "preview" => {
            let chosen = form.all().filter(|(name, _)| ["file", "agent"].contains(name));
            return Ok((
                String::new(),
                format!("/settings{}", query(chosen.chain([("preview", "yes")]))),
            ));
        }
        "apply" => {
            let applied = owner.apply_config(
                form.filled(if form.has("file") { "file" } else { "previewed" }).map(Path::new),
                &form.each("agent")?,
                Some(form.get("digest")?),
            )?;
            format!("Applied, and read back: {}", recall_in_words(&applied))
        }
        "disable" => format!("Read back: {}", recall_in_words(&owner.disable_recall(&[])?)),
        "enable" => format!("Read back: {}", recall_in_words(&owner.enable_recall()?)),
        "revoke-agent" => format!("Revoked {}.", owner.revoke_agent(&form.get("id")?)?.name),
        "revoke-verifier" => {
            format!("Revoked {}.", owner.revoke_verifier(&form.get("id")?)?.registration.name)
        }
        "remove-source" => owner.remove_source(&form.get("id")?).map(|_| "Removed.".to_owned())?,
        _ => return Err(not_found()),
    };
    Ok((notice, "/settings".into()))
}

fn recall_in_words(config: &ConfigReport) -> String {
    match &config.agents {
        Some(agents) if config.state == ConfigState::Active => {
            format!("recall is active for {}.", joined(agents))
        }
        _ => format!("recall is {}.", config.state),
    }
}

fn on_export(owner: &Heeded, verb: &str, form: &Fields) -> Done {
    let notice = match verb {
        "consent" => format!(
            "Given, as {}.",
            owner.consent(form.text("to"), &[], form.text("digest"), form.text("purpose"))?.id
        ),
        "withdraw" => format!("It is now {}.", owner.withdraw_consent(form.text("id"))?.state),
        "write" => {
            let file = form.filled("file").ok_or_else(|| invalid("file"))?;
            // No shell has seen it, so the tilde is still there.
            let in_home = file
                .strip_prefix("~/")
                .zip(std::env::home_dir())
                .map(|(rest, home)| home.join(rest));
            format!(
                "Wrote {}.",
                owner
                    .export_examples(form.text("id"), in_home.as_deref().unwrap_or(file.as_ref()))?
                    .path
                    .display()
            )
        }
        _ => return Err(not_found()),
    };
    Ok((notice, "/export".into()))
}
