//! A progress bar on standard error, drawn only on a terminal.

use std::time::Duration;

use heeded::Progress;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

pub(crate) struct Bar {
    bar: ProgressBar,
    stage: &'static str,
}

impl Bar {
    pub(crate) fn new() -> Self {
        let bar = ProgressBar::no_length().with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self { bar, stage: "" }
    }

    pub(crate) fn update(&mut self, progress: Progress) {
        let (stage, position) = match progress {
            Progress::Reading => ("Reading", None),
            Progress::Comparing { done, total } => ("Comparing", Some((done, total))),
            Progress::Indexing { done, total } => ("Indexing", Some((done, total))),
            Progress::Fetching { done, total } => ("Fetching", Some((done, total))),
            Progress::Embedding { done, total } => ("Embedding", Some((done, total))),
            _ => ("Saving", None),
        };
        self.show(stage, position);
    }

    pub(crate) fn show(&mut self, stage: &'static str, position: Option<(u64, u64)>) {
        if stage != self.stage {
            self.stage = stage;
            let bar = if position.is_some() { "[{bar:30}] {percent:>3}% " } else { "" };
            if let Ok(style) =
                ProgressStyle::with_template(&format!("{{spinner}} {stage:<9} {bar}{{elapsed}}"))
            {
                self.bar.set_style(style.progress_chars("=> "));
            }
        }
        if let Some((done, total)) = position {
            self.bar.update(|state| {
                state.set_len(total);
                state.set_pos(done);
            });
        }
    }
}
