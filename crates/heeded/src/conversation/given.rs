//! Which lessons a context has been given, so that each comes once.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use crate::access::Access;
use crate::recall::{Question, Recall};
use crate::{LessonId, Result};

/// After this long a lesson is far back in the context, and comes again if it bears closely.
const FADES_AFTER: SignedDuration = SignedDuration::from_hours(1);

/// When each was last given, since the context was last compacted.
type Given = BTreeMap<LessonId, Timestamp>;

impl Access<'_> {
    /// The same question, without the lessons that this context has.
    pub(super) fn for_context(
        &self,
        conversation: &str,
        mut question: Question,
    ) -> Result<Question> {
        // A declared run is diagnosed by its own recalls, so it is told all that bears on it.
        if !question.is_unasked && self.joined()?.is_some_and(|joined| joined.declaration.is_some())
        {
            return Ok(question);
        }
        let now = Timestamp::now();
        // A lesson that is tied to a file matters no more now than it did then.
        let may_repeat = question.files.is_empty();
        for (lesson, at) in self.notes::<Given>(&name_of(conversation))? {
            let has_faded = may_repeat && now.duration_since(at) > FADES_AFTER;
            if has_faded { &mut question.faded } else { &mut question.except }.insert(lesson);
        }
        Ok(question)
    }

    /// If this fails, the lessons only come once more.
    pub(super) fn note_given(&self, conversation: &str, recall: Option<&Recall>) {
        let Some(recall) = recall.filter(|recall| recall.stored && !recall.lessons.is_empty())
        else {
            return;
        };
        let now = Timestamp::now();
        let _ = self.change_notes(&name_of(conversation), |given: &mut Given| {
            given.extend(recall.lessons.iter().map(|delivered| (delivered.lesson.id.clone(), now)));
        });
    }

    pub(super) fn forget_given(&self, conversation: &str) -> Result<()> {
        self.change_notes(&name_of(conversation), Given::clear)
    }
}

/// A session's main context is named by its id, with or without a space after it.
fn name_of(conversation: &str) -> String {
    format!("\ngiven {}", conversation.trim_end())
}
