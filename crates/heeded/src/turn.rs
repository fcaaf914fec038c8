//! Automatic recall, at most once in an agent's turn.

use std::thread;
use std::time::Duration;

use heeded_adapter::journal::Entry;
use heeded_adapter::{EMBEDDED, SurfaceSummary, turn};
use heeded_memory::Selection;
use heeded_receipts::decision::{Header, Mode};
use heeded_receipts::ledger::{Batch, retrying};
use jiff::Timestamp;

use crate::asking::Asking;
use crate::config::Setup;
use crate::session::Session;
use crate::{Artifact, Error, Heeded, Lesson, Packet, Question, Recall, Result, Standing};

/// How often a process looks whether the one that is searching for its turn has finished.
const POLL: Duration = Duration::from_millis(20);

/// Time to commit, on top of the providers' own deadlines.
const CLAIM_MARGIN: Duration = Duration::from_secs(5);

/// What memory has for a turn. In every case the turn can go on.
#[derive(Clone, Debug)]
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
        self.take_turn(turn_id, &question.into(), Mode::Execute)
    }

    /// Checks that a turn could recall, and does not.
    pub fn preview_turn(&self, turn_id: &str, question: impl Into<Question>) -> Result<Turn> {
        self.take_turn(turn_id, &question.into(), Mode::Preview)
    }

    fn take_turn(&self, turn_id: &str, question: &Question, mode: Mode) -> Result<Turn> {
        let ready = || {
            let session = if mode == Mode::Preview { self.existing() } else { self.created() }?;
            let (question, right) = self.asker(&session, question.clone())?;
            let Some(setup) = Setup::enabled(&session, &question)? else { return Ok(None) };
            Ok(Some((setup.surface(&question)?, setup, session, question, right)))
        };
        let (surface, setup, session, ref question, right) = match ready() {
            Ok(Some(ready)) => ready,
            Ok(None) => return Ok(Turn::Disabled),
            Err(cause) => {
                let header = Header {
                    mode: Some(mode),
                    surface_id: question.surface.clone(),
                    ..Header::default()
                };
                return Ok(Turn::RuntimeUnavailable {
                    cause,
                    packet: Packet::runtime_unavailable(&header),
                });
            }
        };

        let Question { agent, user, session: conversation, .. } = question;
        let whose =
            [Some(&surface.surface_id), agent.as_ref(), user.as_ref(), conversation.as_ref()];
        let turn = turn::Turn::new(&session.ledger, whose, turn_id);
        let id = turn.decision_id();
        let joined = self.joins.run_of(&session, agent.as_ref())?;
        let asking = || {
            Asking::new(&session, &self.project, &setup, question, &right).joining(joined.as_ref())
        };
        if mode == Mode::Preview || session.journal().find(&id)?.is_none() {
            // First, so that a question that cannot be asked claims nothing.
            let (preview, _) = asking().decide(&id, Mode::Preview)?;
            if mode == Mode::Preview {
                return Ok(Turn::Preview(preview.packet().clone()));
            }
            wait_for_claim(&session, &turn, &surface)?;
        }
        let taken = retrying(&session.ledger, || {
            let mut no_receipt = Batch::new(Timestamp::now());
            if let Some(entry) = session.journal().find(&id)? {
                return Ok((
                    Turn::Replayed(Box::new(replay(&session, &setup, &entry)?)),
                    no_receipt,
                ));
            }
            let (recall, receipt) = asking().deliver_and_keep(&id)?;
            if recall.packet.provider_call_count > 0 {
                return Ok((Turn::Recalled(Box::new(recall)), receipt));
            }
            // A guard stopped it before any search, so the turn still has its recall.
            turn.release(&mut no_receipt)?;
            Ok::<_, Error>((
                Turn::Recalled(Box::new(Recall { stored: false, ..recall })),
                no_receipt,
            ))
        })?;
        if matches!(taken, Turn::Recalled(_)) {
            session.shadow_recall(&question.text, &id, joined.as_ref());
        }
        Ok(taken)
    }
}

/// Returns once this process may search, or the turn has its decision. The project's own lessons
/// need no claim: a second search of them leaves no trace, since only one decision can be kept.
fn wait_for_claim(
    session: &Session,
    turn: &turn::Turn<'_>,
    surface: &SurfaceSummary,
) -> Result<()> {
    let is_outside = surface.corpora.iter().any(|corpus| corpus.provider.as_str() != EMBEDDED);
    let lasting = Duration::from_millis(surface.patience_ms) + CLAIM_MARGIN;
    while is_outside && session.journal().find(&turn.decision_id())?.is_none() {
        if retrying(&session.ledger, || turn.claim(Timestamp::now(), lasting))? {
            break;
        }
        thread::sleep(POLL);
    }
    Ok(())
}

/// Gives no lesson if the private result was erased, or the configuration has changed since.
fn replay(session: &Session, setup: &Setup, entry: &Entry) -> Result<Recall> {
    let decider = crate::decision::decider(&setup.config, |_| Ok(Vec::new()));
    let Ok(decision) = session.journal().restore(entry, &decider) else {
        return Ok(Recall {
            decision: entry.summary.id.to_string(),
            stored: true,
            lessons: Vec::new(),
            left_out: entry.summary.delivered.len(),
            artifact: Artifact::Question,
            read_authority: None,
            why: Default::default(),
            read: None,
            packet: entry.summary.packet.clone(),
        });
    };
    let (mut recall, now) = (Recall::of(&decision, &Selection::default())?, Timestamp::now());
    for delivered in &mut recall.lessons {
        let stored = session.shelf().get(&delivered.lesson.id)?;
        if let Some(stored) = stored.filter(|stored| stored.text() == delivered.lesson.text) {
            delivered.lesson = Lesson::of(&stored, now);
        }
    }
    recall.lessons.retain(|delivered| delivered.lesson.standing == Standing::Active);
    Ok(recall)
}
