//! `HEEDED_LOG`: logs on standard error.

use std::io::{self, Write};

use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::global::setting;

/// How the name of each of our crates starts. A library's logs may quote a query or a header, so
/// they are never written.
const OURS: &str = "heeded";

/// A setting that cannot be used stops nothing, since a hook must still answer its host.
pub(crate) fn start() {
    let Some(wanted) = setting("HEEDED_LOG") else { return };
    let Some(targets) = our_targets(&wanted.to_string_lossy()) else {
        let _ = writeln!(
            io::stderr(),
            "heeded: HEEDED_LOG cannot be used; give a level, such as debug, or a list such as info,heeded::guard=debug"
        );
        return;
    };
    // A closed standard error loses the logs, and nothing else.
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false);
    let _ = tracing_subscriber::registry().with(targets).with(lines).try_init();
}

fn our_targets(setting: &str) -> Option<Targets> {
    let wanted: Targets = setting.parse().ok()?;
    let for_all = wanted.default_level().map(|level| (OURS, level));
    let names_only_ours = wanted.iter().all(|(target, _)| target.starts_with(OURS));
    names_only_ours.then(|| Targets::new().with_targets(for_all).with_targets(&wanted))
}
