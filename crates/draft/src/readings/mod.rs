//! The ways in which a statement is read as a rule. Each gives nothing when it is unsure.

mod check_kinds;
mod checks;
mod code;
mod commands;
mod deeds;
mod duties;
mod idioms;
mod messages;
mod new_files;
mod occasions;
mod paths;
mod pull_requests;
mod rivals;
mod tools;

use crate::files::Files;
use crate::language::Language;
use crate::phrase::phrases;
use crate::prose::{Ban, Limits, Statement, bans_in};
use crate::rule::Rule;
use crate::survey::Survey;

/// A statement's neighbours are looked at no further than this.
const NEIGHBOURS: usize = 4;

phrases! {
    OPENING = r"^(?:when|while|in|inside|for) ([^,]*§[^,]*),";
}

/// One statement, with all that helps to read it.
pub(crate) struct Context<'a> {
    pub(crate) statement: &'a Statement,
    /// Those before and after it in its lesson.
    pub(crate) earlier: &'a [Statement],
    pub(crate) later: &'a [Statement],
    pub(crate) files: &'a Files<'a>,
    pub(crate) survey: &'a Survey,
}

/// What a statement comes to.
#[derive(Default)]
pub(crate) struct Read {
    pub(crate) rules: Vec<Rule>,
    /// Whether it would be a rule, but for a condition that no check can see.
    pub(crate) is_conditional: bool,
}

impl<'a> Context<'a> {
    pub(crate) fn new(
        statements: &'a [Statement],
        at: usize,
        files: &'a Files<'a>,
        survey: &'a Survey,
    ) -> Self {
        Self {
            statement: &statements[at],
            earlier: &statements[at.saturating_sub(NEIGHBOURS)..at],
            later: &statements[at + 1..statements.len().min(at + 1 + NEIGHBOURS)],
            files,
            survey,
        }
    }

    pub(crate) fn read(&self) -> Read {
        let mut read = Read::default();
        for ban in bans_in(self.statement, self.later) {
            let rules = self.forbidden_by(&ban);
            read.is_conditional |= ban.limits.is_unsure && !rules.is_empty();
            read.is_conditional |=
                rules.is_empty() && ban.items.iter().any(|item| item.is_qualified_code());
            read.rules.extend(rules.into_iter().filter(|_| !ban.limits.is_unsure));
        }
        let readings = [
            checks::required,
            commands::shown_as_wrong,
            tools::required,
            idioms::required,
            messages::required,
            new_files::required,
            paths::generated,
            pull_requests::required,
        ];
        read.rules.extend(readings.into_iter().flat_map(|reading| reading(self)));
        read
    }

    /// Each item is taken by the first reading that knows it.
    fn forbidden_by(&self, ban: &Ban) -> Vec<Rule> {
        let readings = [
            deeds::forbidden,
            new_files::forbidden,
            paths::forbidden,
            idioms::forbidden,
            commands::forbidden,
            code::forbidden,
        ];
        let mut rules = Vec::new();
        for item in &ban.items {
            rules.extend(messages::forbidden(item, ban, self));
            let mut read = readings.into_iter().map(|reading| reading(item, ban, self));
            rules.extend(read.find(|rules| !rules.is_empty()).unwrap_or_default());
        }
        rules.iter_mut().for_each(|rule| rule.yields_to_the_user |= ban.limits.yields_to_the_user);
        rules
    }

    /// The limits of an order on code, narrowed to what its titles are about.
    fn limits_on_code(&self, limits: &Limits) -> Limits {
        let mut limits = limits.clone();
        // "When you work in `examples/`, do this. Prefer `a` over `b`" is all about that folder.
        let paragraph = self.earlier.iter().rev().take(if self.statement.is_first { 0 } else { 1 });
        limits
            .inherit(&Vec::from_iter(paragraph.filter_map(|earlier| earlier.text.part(&OPENING))));
        limits.inherit(self.statement.titles.iter().take(2).map(|title| &**title));
        limits
    }

    /// The languages that an order is about, which are none if nothing shows any.
    fn languages(&self, limits: &Limits) -> Vec<&'static Language> {
        if limits.languages.is_empty() { &self.survey.languages } else { &limits.languages }.clone()
    }
}
