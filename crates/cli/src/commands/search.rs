//! `heeded search`

use std::path::PathBuf;

use heeded::{Error, Heeded, Lesson};
use serde::Deserialize;

use super::lessons::Lessons;
use crate::errand::Errand;
use crate::global::Global;
use crate::screen::{Done, Screen, Stop};
use crate::{input, show};

const MAX_QUERIES_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Any text; nothing in it is an operator
    #[arg(allow_hyphen_values = true, required_unless_present = "queries")]
    query: Option<String>,
    /// Answer each {"query": ...} line of this file with a line of JSON
    #[arg(long, value_name = "FILE", conflicts_with = "query")]
    queries: Option<PathBuf>,
    /// Show at most this many
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
}

pub(crate) fn run(args: Args, global: &Global, screen: &mut Screen) -> Done {
    let too_large = || {
        Error::new("file_too_large", "the queries are over the limit of 256 MiB", "split the file")
    };
    let errand = match &args.queries {
        Some(file) => Errand::SearchEach {
            lines: input::file(file, MAX_QUERIES_BYTES)?.ok_or_else(too_large)?,
            limit: args.limit,
        },
        None => Errand::Search { query: args.query.unwrap_or_default(), limit: args.limit },
    };
    errand.perform(global, screen)
}

pub(crate) fn one(service: &Heeded, query: &str, limit: usize, screen: &mut Screen) -> Done {
    let lessons = service.search(query, limit)?;
    screen.show(&Lessons { lessons }, |found| match found.lessons.as_slice() {
        [] => vec!["No lesson matches.".into()],
        lessons => (1..).zip(lessons).map(|(rank, it)| show::ranked(rank, it, true)).collect(),
    })
}

/// A bad line is answered with an error, so that answers stay in step with questions.
pub(crate) fn each(service: &Heeded, text: &str, limit: usize, screen: &mut Screen) -> Done {
    let mut outcome = Ok(());
    screen.speak_json();
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        match answer(service, number, line, limit) {
            Ok(lessons) => screen.show(&Lessons { lessons }, |_| Vec::new())?,
            Err(error) => {
                outcome = screen.json(&error).and(Err(Stop::Reported(error.exit_status())))
            }
        }
    }
    screen.flush().and(outcome)
}

fn answer(
    service: &Heeded,
    number: usize,
    line: &str,
    limit: usize,
) -> heeded::Result<Vec<Lesson>> {
    #[derive(Deserialize)]
    struct Line {
        query: String,
    }
    let Line { query } = serde_json::from_str(line).map_err(|_| {
        let message = format!("line {number} is not a JSON object with a `query` string");
        Error::new("query_malformed", message, r#"write each line as {"query": "..."}"#)
    })?;
    service.search(&query, limit)
}
