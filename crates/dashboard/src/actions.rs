//! What each form does. Every one is a call of the service.

use std::path::Path;

use heeded::learned::{MeasureAction, MeasureKind};
use heeded::recovery::Forgotten;
use heeded::{Heeded, NewLesson, Result, Token};

use crate::fields::{Fields, address, invalid};
use crate::routes::not_found;

/// What to tell the owner, and where to go next.
type Done = Result<(String, String)>;

pub(crate) fn perform(owner: &Heeded, path: &str, form: &Fields) -> Done {
    match path.trim_start_matches('/').split_once('/').ok_or_else(not_found)? {
        ("lessons", verb) => on_lesson(owner, verb, form),
        ("runs", verb) => on_run(owner, verb, form),
        ("approvals", verb) => on_approval(owner, verb, form),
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
            let similar = saved
                .similar
                .iter()
                .map(|it| format!(" It is similar to {}, which may say the opposite.", it.id));
            (
                format!(
                    "{}{}",
                    if saved.created { "Saved." } else { "That was already a lesson." },
                    String::from_iter(similar)
                ),
                shown(saved.lesson.id),
            )
        }
        "pin" | "unpin" => (
            if verb == "pin" { "Pinned." } else { "Unpinned." }.into(),
            shown(owner.pin(&id()?, verb == "pin")?.id),
        ),
        "forget" => (forgotten(&owner.forget(&id()?)?), "/lessons".into()),
        "accept" | "discard" => {
            let saved = owner.review(form.text("id"), verb == "accept")?;
            (
                saved.map_or("Discarded.".into(), |it| format!("Saved as {}.", it.id)),
                "/lessons?show=proposed".into(),
            )
        }
        _ => return Err(not_found()),
    })
}

fn forgotten(it: &Forgotten) -> String {
    let failed = it
        .copies
        .iter()
        .filter(|it| it.cause.is_some())
        .map(|it| format!(" It may still be in {}.", it.path.display()));
    let void = it.invalidated.iter().map(|id| format!(" {id} rested on it, and is void."));
    let quoted = it.still_quoted_by.iter().map(|by| format!(" It is still quoted by {by}."));
    let done = if it.verified { "Forgotten." } else { "Not wholly forgotten: forget it again." };
    [done.into()].into_iter().chain(failed).chain(void).chain(quoted).collect()
}

fn on_run(owner: &Heeded, verb: &str, form: &Fields) -> Done {
    let (run, reason) = (form.get("id")?, form.text("reason"));
    let after = match verb {
        "dispute" => owner.dispute(&run, &form.get("person")?, reason),
        "resolve" => {
            owner.resolve_dispute(&run, &form.get("person")?, form.get("success")?, reason)
        }
        "read-back" => owner.read_back(&run),
        _ => Err(not_found()),
    }?;
    Ok((format!("The run is now {}.", after.outcome.standing), address("/runs/show", "id", run)))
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
            .map(|it| format!("Settled as {}. It is not retried.", it.state)),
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
        "apply" => {
            let applied = owner.apply_config(
                form.filled("file").map(Path::new),
                &form.each("agent")?,
                Some(form.get("digest")?),
            )?;
            format!("Applied, and read back: recall is {}.", applied.state)
        }
        "disable" => format!("Read back: recall is {}.", owner.disable_recall(&[])?.state),
        "revoke-agent" => format!("Revoked {}.", owner.revoke_agent(&form.get("id")?)?.name),
        "revoke-verifier" => {
            format!("Revoked {}.", owner.revoke_verifier(&form.get("id")?)?.registration.name)
        }
        "remove-source" => owner.remove_source(&form.get("id")?).map(|_| "Removed.".to_owned())?,
        _ => return Err(not_found()),
    };
    Ok((notice, "/settings".into()))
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
            format!(
                "Wrote {}.",
                owner.export_examples(form.text("id"), file.as_ref())?.path.display()
            )
        }
        _ => return Err(not_found()),
    };
    Ok((notice, "/export".into()))
}
