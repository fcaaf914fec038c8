//! Waiting, printing and silencing a check are what some code is for, so to say so narrows nothing.

use super::{Limits, Text};
use crate::phrase::phrases;

phrases! {
    AFTER_THE_CODE = r"§(?: [a-z]+)??( (?:to|for|as|in) .*)";
    PURPOSE = r"\b(?:to|for|as)\b";
    WAITS = r"(?i)sleep|timeout|delay";
    OF_WAITING = r"\b(?:wait|sync|timing|rac(?:e|es|y)\b|flak)";
    PRINTS = r"(?i)print|^console\.";
    OF_PRINTING = r"\b(?:log|debug|diagnos)";
    SILENCES = r"@ts-|eslint-disable|biome-ignore|noqa|nolint|: ?ignore|#!?\[allow|^(?:as )?any$|--no-verify";
    OF_SILENCING = r"^(?:to|as) [a-z]";
}

/// "Never call `sleep` to wait for a task" forbids `sleep`.
pub(super) fn without_its_own_purpose(clause: Text, limits: &mut Limits) -> Text {
    let Some(mut purpose) = clause.part(&AFTER_THE_CODE) else { return clause };
    let code = clause.before(clause.words().len().saturating_sub(purpose.words().len()));
    let kinds = [(&WAITS, &OF_WAITING), (&PRINTS, &OF_PRINTING), (&SILENCES, &OF_SILENCING)];
    let is_its_own = kinds.into_iter().any(|(kind, its_purpose)| {
        purpose.has(its_purpose) && code.spans().iter().all(|span| kind.is_in(span))
    });
    if !is_its_own {
        return clause;
    }
    // In "in tests to wait for a task", the place still counts.
    purpose = purpose.until(&PURPOSE);
    limits.take_from(&mut purpose);
    if purpose.is_empty() { code } else { clause }
}
