//! `heeded review`

use std::collections::BTreeMap;
use std::path::PathBuf;

use heeded::learned::{CandidateView, MeasureKind, State};
use heeded::{Error, Heeded, Lesson, Proposal};
use serde::Serialize;
use serde_json::json;

use super::measure;
use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, FAINT, Paint, indented};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Save a proposed lesson, or let a rule or profile go on to shadow
    Accept(Review),
    /// Discard a proposed lesson, or reject a rule or profile
    Reject(Review),
}

#[derive(clap::Args)]
pub(crate) struct Review {
    id: String,
    /// For a rule or profile: the digest that you were shown, or its first 12 digits
    #[arg(long, requires = "reason")]
    digest: Option<String>,
    /// For a rule or profile: why
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// For a lesson: add it to a rule file, so that the team gets it through git [default: AGENTS.md]
    #[arg(long, value_name = "FILE", num_args = 0..=1, alias = "into", conflicts_with = "digest")]
    write: Option<Option<PathBuf>>,
    /// Who reviews it
    #[arg(long, value_name = "PERSON", default_value = "owner")]
    by: String,
}

#[derive(Serialize)]
struct Waiting {
    pending: Vec<Proposal>,
    /// For each of those, by its id, the lessons that it may repeat or contradict.
    related: Related,
    candidates: Vec<CandidateView>,
}

type Related = BTreeMap<String, Vec<Lesson>>;

pub(crate) fn run(command: Option<Command>, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let (accepted, review) = match command {
        Some(Command::Accept(review)) => (true, review),
        Some(Command::Reject(review)) => (false, review),
        None => {
            return screen.show(&waiting(&service)?, |it| {
                vec![described(&it.pending, &it.related, &it.candidates, global)]
            });
        }
    };
    if let Some(candidate) = review.id.parse().ok().and_then(|id| service.candidate(&id).ok()) {
        let unbound = || {
            Error::new(
                "usage",
                "a review of a rule or profile needs --digest and --reason",
                "`heeded review` shows the digest",
            )
        };
        let (digest, reason) = review.digest.zip(review.reason).ok_or_else(unbound)?;
        let reviewed =
            service.review_candidate(&candidate.id, &digest, accepted, (&review.by, &reason))?;
        return screen.show(&reviewed, |it| measure::candidate(it, &global.command_prefix()));
    }
    if let Some(file) = review.write.filter(|_| accepted) {
        let file = file.unwrap_or_else(|| main_rule_file(&service));
        let saved = service.accept_into(&review.id, &file)?;
        let said = format!(
            "Added it to {}. Commit that, and the team has it.",
            show::path(&service.project().relative(&file))
        );
        return screen.show(&json!({ "lesson": saved, "file": file }), |_| vec![said.clone()]);
    }
    let saved = service.review(&review.id, accepted)?;
    screen.show(&json!({ "lesson": saved }), |_| {
        vec![saved.as_ref().map_or("Discarded.".into(), |it| format!("Saved {}", show::id(&it.id)))]
    })
}

fn waiting(service: &Heeded) -> heeded::Result<Waiting> {
    let mut candidates = [
        service.measures(MeasureKind::Rule)?.candidates,
        service.measures(MeasureKind::Profile)?.candidates,
    ]
    .concat();
    candidates.retain(|it| it.state == State::Proposed);
    let pending = service.proposals()?;
    let related = pending
        .iter()
        .map(|proposal| Ok((proposal.id.clone(), service.lessons_related_to(&proposal.text)?)));
    Ok(Waiting { related: related.collect::<heeded::Result<_>>()?, pending, candidates })
}

/// AGENTS.md, unless the checkout has only a CLAUDE.md.
fn main_rule_file(service: &Heeded) -> PathBuf {
    let root = service.project().checkout_root().unwrap_or_default();
    let [shared, claudes] = ["AGENTS.md", "CLAUDE.md"].map(|name| root.join(name));
    if claudes.exists() && !shared.exists() { claudes } else { shared }
}

pub(super) fn described(
    pending: &[Proposal],
    related: &Related,
    candidates: &[CandidateView],
    global: &Global,
) -> String {
    let describe = |it: &Proposal| {
        let session = it
            .session
            .as_deref()
            .map(|session| format!(" in session {}", show::safe(session)))
            .unwrap_or_default();
        let from = Paint(FAINT, format!("from {}{session}, {}", it.agent, show::time(it.at)));
        let beside = related.get(&it.id).into_iter().flatten();
        let beside = beside.map(|lesson| {
            format!(
                "\n    It may repeat or contradict {}:\n      {}",
                show::id(&lesson.id),
                indented(&lesson.text, 6)
            )
        });
        format!(
            "{}  {from}\n    {}{}",
            show::id(&it.id),
            indented(&it.text, 4),
            String::from_iter(beside)
        )
    };
    let next = pending.first().map(|it| {
        show::next_step(format!(
            "{} review accept {}   # or reject; --write adds it to AGENTS.md",
            global.command_prefix(),
            it.id
        ))
    });
    let lessons = Vec::from_iter(pending.iter().map(describe).chain(next)).join("\n");
    let blocks = [lessons].into_iter().chain(
        candidates.iter().map(|it| measure::candidate(it, &global.command_prefix()).join("\n")),
    );
    let text = Vec::from_iter(blocks.filter(|it| !it.is_empty())).join("\n\n");
    if text.is_empty() { "Nothing waits for review.".into() } else { text }
}
