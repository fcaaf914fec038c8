//! The times that an agent went against a rule, and what it did once it was reminded.

use heeded_receipts::occasion::{Conduct, Occasion};
use heeded_receipts::{Token, named_enum};
use jiff::Timestamp;
use serde::Serialize;

use super::{Observed, Session, Step, StepKind};

/// The codes of the refusals that an agent may go on past.
const REMINDERS: [&str; 2] = ["reminder", "not_finished"];

/// A call that went against a rule, or would have.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Incident {
    /// When.
    pub at: Timestamp,
    /// The session's id.
    pub session: String,
    /// The host.
    pub host: String,
    /// The agent.
    pub agent: Token,
    /// The subagent, if it was one.
    pub subagent: Option<String>,
    /// The tool, unless the agent was ending its turn.
    pub tool: Option<String>,
    /// The call in brief.
    pub call: String,
    /// The condition that it met, as words that follow "it".
    pub condition: String,
    /// What came of it.
    pub observed: Observed,
    /// What Heeded answered: a refusal's code, or `ask`.
    pub answer: Option<String>,
    /// What the agent did next, if this rule reminded it.
    pub reaction: Option<Reaction>,
}

named_enum! {
    /// What an agent did in the rest of the turn in which it was reminded.
    #[non_exhaustive]
    pub enum Reaction {
        /// It went on, and did not try the same again.
        ChangedCourse = "changed_course",
        /// It tried the same again.
        WentAhead = "went_ahead",
        /// It has done nothing since.
        Unknown = "unknown",
    }
}

impl Incident {
    /// Those of one rule in a session, oldest first.
    pub fn all_in(session: &Session, steps: &[Step], rule: &Token) -> Vec<Self> {
        let mut incidents = Vec::new();
        for (at, step) in steps.iter().enumerate() {
            let against = step.observed().find(|(occasion, _)| is_against(occasion, rule));
            incidents.extend(against.map(|(occasion, observed)| Self {
                at: step.at,
                session: session.id.clone(),
                host: session.host.clone(),
                agent: session.agent.clone(),
                subagent: step.subagent.clone(),
                tool: step.tool.clone(),
                call: step.text.clone(),
                condition: occasion.condition.clone(),
                observed,
                answer: step.answer.clone(),
                reaction: Reaction::to(&steps[at..], occasion),
            }));
        }
        incidents
    }
}

impl Reaction {
    /// What followed the first of these steps, if this occasion's rule reminded the agent there.
    pub fn to(steps: &[Step], occasion: &Occasion) -> Option<Self> {
        let (reminded, later) = steps.split_first()?;
        let is_a_reminder =
            reminded.answer.as_deref().is_some_and(|code| REMINDERS.contains(&code));
        if !is_a_reminder || !reminded.rules.contains(&occasion.rule) {
            return None;
        }
        let turn = later.iter().take_while(|step| step.kind != StepKind::Prompt);
        let deeds = turn.filter(|step| {
            step.subagent == reminded.subagent
                && matches!(step.kind, StepKind::Call | StepKind::Finish)
        });
        let is_the_same = |again: &Occasion| {
            is_against(again, &occasion.rule) && again.subject == occasion.subject
        };
        let mut reaction = Self::Unknown;
        for deed in deeds {
            if deed.occasions.iter().any(is_the_same) {
                return Some(Self::WentAhead);
            }
            reaction = Self::ChangedCourse;
        }
        Some(reaction)
    }
}

impl Observed {
    /// What came of an occasion, in the words that every door uses. `answer` is what Heeded told the host.
    pub fn in_words(self, answer: Option<&str>, reaction: Option<Reaction>) -> &'static str {
        match (self, reaction, answer) {
            (_, Some(Reaction::ChangedCourse), _) => "Reminded, and the agent changed course",
            (_, Some(Reaction::WentAhead), _) => "Reminded, and the agent went ahead",
            (_, Some(_), _) => "Reminded, and the agent did nothing more in that turn",
            (Self::Stopped, _, Some("needs_approval")) => "Stopped, to wait for your approval",
            (Self::Stopped, _, Some("rejected")) => "Stopped, since you had rejected it",
            (Self::Stopped, ..) => "Stopped",
            (Self::Broken, _, Some("ask")) => "Broken, after the host asked you",
            (Self::Broken, ..) => "Broken",
            (_, _, Some("ask")) => "The host asked you, and it is not known to have run",
            (Self::Kept, ..) => "Kept",
            _ => "Unknown",
        }
    }
}

fn is_against(occasion: &Occasion, rule: &Token) -> bool {
    occasion.rule == *rule && occasion.conduct != Conduct::Keeps
}
