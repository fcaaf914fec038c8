//! `heeded review`

use heeded::learned::{CandidateView, MeasureKind, State};
use heeded::{Error, Heeded, Proposal};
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
    /// Who reviews it
    #[arg(long, value_name = "PERSON", default_value = "owner")]
    by: String,
}

#[derive(Serialize)]
struct Waiting {
    pending: Vec<Proposal>,
    candidates: Vec<CandidateView>,
}

pub(crate) fn run(command: Option<Command>, global: &Global, screen: &mut Screen) -> Done {
    let service = global.owner()?;
    let (accepted, review) = match command {
        Some(Command::Accept(review)) => (true, review),
        Some(Command::Reject(review)) => (false, review),
        None => {
            return screen.show(&waiting(&service)?, |it| {
                vec![described(&it.pending, &it.candidates, global)]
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
    Ok(Waiting { pending: service.proposals()?, candidates })
}

pub(super) fn described(
    pending: &[Proposal],
    candidates: &[CandidateView],
    global: &Global,
) -> String {
    let describe = |it: &Proposal| {
        let from = Paint(FAINT, format!("from {}, {}", it.agent, show::time(it.at)));
        format!("{}  {from}\n    {}", show::id(&it.id), indented(&it.text, 4))
    };
    let next = pending.first().map(|it| {
        show::next_step(format!(
            "{} review accept {}   # or reject",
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
