//! One module for each page, and for the larger parts of some.

pub(crate) mod approvals;
pub(crate) mod drafts;
pub(crate) mod export;
mod first_steps;
mod generations;
mod heeding;
pub(crate) mod lessons;
pub(crate) mod overview;
pub(crate) mod rule;
mod rule_record;
pub(crate) mod rules;
pub(crate) mod run;
pub(crate) mod runs;
pub(crate) mod sessions;
pub(crate) mod settings;
pub(crate) mod steps;
mod timeline;
pub(crate) mod why;
