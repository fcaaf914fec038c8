//! Reminders, each of which is given once until the user's next prompt, and the lessons that a
//! refusal cites.

use std::collections::BTreeSet;

use heeded_guard::{ActionVerdict, Judgement, Objection, Refusal};
use heeded_receipts::ledger::{Kind, Ledger};
use jiff::Timestamp;

use crate::access::Access;
use crate::lessons::Lesson;
use crate::{Result, Standing};

const REMINDER: Kind = Kind("host.reminder");

/// The reminders of one session, subagents included. Each is a keyed digest of its context, its rule
/// and its subject.
type Given = BTreeSet<String>;

impl Access<'_> {
    /// The reminder that stops this attempt, unless this context has had all that apply. A reminder
    /// is advice: if it cannot be noted, it would come for ever, and so it does not come.
    pub(crate) fn reminder(
        &self,
        conversation: &str,
        judged: Option<&Judgement>,
    ) -> Option<Refusal> {
        let judgement = judged.filter(|judgement| judgement.verdict == ActionVerdict::Remind)?;
        let key = |objection: &Objection| {
            let name =
                serde_json::json!([conversation, objection.rule, objection.subject]).to_string();
            self.project.ledger.key_for(REMINDER, name.as_bytes()).to_string()
        };
        let new = self.change_notes(&self.reminders_name(), |given: &mut Given| {
            let objections = judgement.objections.iter();
            objections.filter(|objection| given.insert(key(objection))).cloned().collect::<Vec<_>>()
        });
        new.ok().filter(|new| !new.is_empty()).map(|new| Judgement::reminder(&new))
    }

    /// Why the agent may not end its turn yet. It is told so once in a turn, and not at all if that
    /// cannot be noted, since it would then be stopped for ever.
    pub(crate) fn objection_to_finishing(&self, judged: Option<&Judgement>) -> Option<Refusal> {
        let judgement = judged?;
        let is_first = self.change_notes(&self.reminders_name(), |given: &mut Given| {
            given.insert("finishing".into())
        });
        is_first.ok()?.then(|| Judgement::not_finished(&judgement.objections))
    }

    /// After a prompt, the agent may be at other work, so each reminder may come again.
    pub(super) fn forget_reminders(&self) -> Result<()> {
        self.change_notes(&self.reminders_name(), Given::clear)
    }

    /// Adds the words of each stored lesson that a rule cites by id, and has no words of its own for.
    pub(crate) fn citing_lessons(
        &self,
        mut refusal: Refusal,
        judged: Option<&Judgement>,
    ) -> Refusal {
        let objections = judged.iter().flat_map(|judgement| &judgement.objections);
        let mut without_words: Vec<_> =
            objections.filter(|objection| objection.because.is_empty()).collect();
        without_words.dedup_by_key(|objection| &objection.rule);
        for objection in without_words {
            let Some(lesson) = objection.lesson.as_ref().and_then(|id| self.readable_lesson(id))
            else {
                continue;
            };
            let source = match &lesson.place {
                Some(place) => format!("{}:{}", place.file, place.line),
                None => lesson.id.to_string(),
            };
            refusal.quote_lesson(objection, &source, &lesson.text);
        }
        refusal
    }

    fn readable_lesson(&self, id: &str) -> Option<Lesson> {
        self.require_lessons_readable().ok()?;
        let stored = self.project.shelf().get(&id.parse().ok()?).ok()??;
        Some(Lesson::of(&self.view().apply(stored), Timestamp::now()))
            .filter(|lesson| lesson.standing == Standing::Active)
    }

    /// No conversation's name has a line break in front.
    fn reminders_name(&self) -> String {
        format!("\nreminders {}", self.joins.session.as_deref().unwrap_or_default())
    }
}
