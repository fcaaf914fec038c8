//! One module for each page.

pub(crate) mod approvals;
pub(crate) mod export;
pub(crate) mod lessons;
pub(crate) mod overview;
pub(crate) mod rule;
pub(crate) mod rules;
pub(crate) mod run;
pub(crate) mod runs;
pub(crate) mod settings;
mod timeline;
