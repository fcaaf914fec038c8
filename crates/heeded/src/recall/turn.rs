//! Automatic recall, at most once in an agent's turn.

use std::thread;
use std::time::Duration;

use heeded_adapter::journal::Entry;
use heeded_adapter::turn;
use heeded_memory::Selection;
use heeded_receipts::decision::{Header, Mode};
use heeded_receipts::ledger::{Batch, retrying};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::asking::Asking;
use crate::access::Access;
use crate::config::Setup;
use crate::{Artifact, Error, Heeded, Lesson, Packet, Question, Recall, Result, Standing, Token};

/// How often a process looks whether the one that is searching for its turn has finished.
const POLL: Duration = Duration::from_millis(20);

/// Time to commit, on top of the providers' own deadlines.
const CLAIM_MARGIN: Duration = Duration::from_secs(5);

/// What memory has for a turn. In every case the turn can go on.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Turn {
    /// Recall is switched off.
    Disabled,
    /// What would be asked. Nothing was searched or stored.
    Preview(Packet),
    /// The turn's one recall.
    Recalled(Box<Recall>),
    /// The turn had already recalled. These are those of its lessons that are still in force.
    Replayed(Box<Recall>),
    /// Read authority could not be established. No provider was called and nothing was stored, so
    /// the same turn can be tried again.
    RuntimeUnavailable {
        /// What failed.
        cause: Error,
        /// The public receipt, which does not say.
        packet: Packet,
    },
}

impl Heeded {
    /// Recalls for a turn, unless it already has. A later question in the same turn is not asked.
    pub fn turn(&self, turn_id: &str, question: impl Into<Question>) -> Result<Turn> {
        self.take_turn(turn_id, question.into(), Mode::Execute)
    }

    /// Checks that a turn could recall, and does not.
    pub fn preview_turn(&self, turn_id: &str, question: impl Into<Question>) -> Result<Turn> {
        self.take_turn(turn_id, question.into(), Mode::Preview)
    }

    fn take_turn(&self, turn_id: &str, question: Question, mode: Mode) -> Result<Turn> {
        match if mode == Mode::Preview { self.access() } else { self.access_to_write() } {
            Ok(access) => access.turn(turn_id, question, mode),
            Err(cause) => Ok(Turn::unavailable(cause, question.surface, mode)),
        }
    }
}

impl Turn {
    pub(crate) fn unavailable(cause: Error, surface_id: Option<Token>, mode: Mode) -> Self {
        let header = Header { mode: Some(mode), surface_id, ..Header::default() };
        Self::RuntimeUnavailable { cause, packet: Packet::runtime_unavailable(&header) }
    }
}

impl Access<'_> {
    pub(crate) fn turn(&self, turn_id: &str, question: Question, mode: Mode) -> Result<Turn> {
        let project = &self.project;
        let question = self.as_own(question);
        let ready = Setup::enabled(project, question.agent.as_ref()).and_then(|setup| {
            setup.map(|setup| Ok((setup.surface(question.surface.as_ref())?, setup))).transpose()
        });
        let (surface, setup) = match ready {
            Ok(Some(ready)) => ready,
            Ok(None) => return Ok(Turn::Disabled),
            Err(cause) => return Ok(Turn::unavailable(cause, question.surface, mode)),
        };
        let Question { agent, user, session, .. } = &question;
        let whose = [Some(&surface.surface_id), agent.as_ref(), user.as_ref(), session.as_ref()];
        let turn = turn::Turn::new(&project.ledger, whose, turn_id);
        let id = turn.decision_id();
        let joined = self.joins.run_of(project, agent.as_ref())?;
        let right = self.read_right();
        let situation = self.situation_for(&question);
        let asking = self.asking(&question, &situation, &setup, &right, joined.as_ref());
        if mode == Mode::Preview {
            let (preview, _) = asking.decide(&asking.check(&id, mode)?)?;
            return Ok(Turn::Preview(preview.packet().clone()));
        }
        wait_for_claim(&asking, &turn)?;
        let taken = match retrying(&project.ledger, || recall_once(asking.again(), &turn)) {
            Err(error) if asking.can_do_without_receipt(&error)? => {
                return Ok(Turn::Recalled(asking.again().deliver_unkept(&id)?.into()));
            }
            taken => taken?,
        };
        if matches!(taken, Turn::Recalled(_)) {
            project.shadow_recall(&question.text, &id, joined.as_ref());
        }
        Ok(taken)
    }
}

fn recall_once(asking: Asking<'_>, turn: &turn::Turn<'_>) -> Result<(Turn, Batch)> {
    let id = turn.decision_id();
    let mut no_receipt = Batch::new(asking.now);
    if let Some(entry) = asking.project.journal().find(&id)? {
        let earlier = replay(&asking, &entry)?;
        return Ok((Turn::Replayed(earlier.into()), no_receipt));
    }
    let (recall, receipt) = asking.deliver_and_keep(&id)?;
    let is_in_a_run = asking.joined.is_some_and(|joined| joined.declaration.is_some());
    // A second search of the project's own lessons would leave no trace either.
    let needs_no_record = asking.question.is_kept_only_if_it_delivers
        && recall.lessons.is_empty()
        && !is_in_a_run
        && !asking.reaches_outside()?;
    if needs_no_record {
        return Ok((Turn::Recalled(Recall { stored: false, ..recall }.into()), no_receipt));
    }
    if recall.packet.provider_call_count > 0 {
        return Ok((Turn::Recalled(recall.into()), receipt));
    }
    // A guard stopped it before any search, so the turn still has its recall.
    turn.release(&mut no_receipt)?;
    Ok((Turn::Recalled(Recall { stored: false, ..recall }.into()), no_receipt))
}

/// Returns once this process may search, or the turn has its decision. The project's own lessons
/// need no claim: a second search of them leaves no trace, since only one decision can be kept.
fn wait_for_claim(asking: &Asking<'_>, turn: &turn::Turn<'_>) -> Result<()> {
    if !asking.reaches_outside()? {
        return Ok(());
    }
    let id = turn.decision_id();
    let allowed = Duration::from_millis(asking.surface()?.patience_ms);
    let lasting = allowed.min(asking.question.patience().unwrap_or(allowed)) + CLAIM_MARGIN;
    while asking.project.journal().find(&id)?.is_none() {
        // A question that cannot be asked must claim nothing.
        asking.check(&id, Mode::Execute)?;
        if retrying(&asking.project.ledger, || turn.claim(Timestamp::now(), lasting))? {
            break;
        }
        thread::sleep(POLL);
    }
    Ok(())
}

/// Gives no lesson if the private result was erased, or the configuration has changed since.
fn replay(asking: &Asking<'_>, entry: &Entry) -> Result<Recall> {
    let Asking { project, setup, situation, .. } = asking;
    let decider = crate::decision::decider(&setup.config, |_| Ok(Vec::new()));
    let Ok(decision) = project.journal().restore(entry, &decider) else {
        return Ok(Recall {
            decision: entry.summary.id.to_string(),
            stored: true,
            lessons: Vec::new(),
            left_out: entry.summary.delivered.len(),
            already_there: Vec::new(),
            artifact: Artifact::Question,
            read_authority: None,
            why: Default::default(),
            read: None,
            packet: entry.summary.packet.clone(),
        });
    };
    let (mut recall, now) = (Recall::of(&decision, &Selection::default())?, Timestamp::now());
    for delivered in &mut recall.lessons {
        let stored =
            project.shelf().get(&delivered.lesson.id)?.map(|stored| situation.view.apply(stored));
        if let Some(stored) = stored.filter(|stored| stored.text() == delivered.lesson.text) {
            delivered.lesson = Lesson::of(&stored, now);
        }
    }
    recall.lessons.retain(|delivered| delivered.lesson.standing == Standing::Active);
    Ok(recall)
}
