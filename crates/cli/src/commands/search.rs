//! `heeded search`

use std::path::PathBuf;

use heeded::agent::Request;
use heeded::{Error, Lesson};
use serde::Deserialize;

use super::lessons::Lessons;
use crate::caller::{Caller, ask};
use crate::global::Global;
use crate::screen::{Done, Screen, Stop};
use crate::{input, show};

const MAX_QUERIES_BYTES: u64 = 256 << 20;

/// The most lines in one request. A server limits both the size of requests and their rate.
const BATCH_LINES: usize = 1000;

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
    let Some(file) = &args.queries else {
        return one(&global.caller()?, args.query.unwrap_or_default(), args.limit, screen);
    };
    let text = input::file(file, MAX_QUERIES_BYTES)?.ok_or_else(too_large)?;
    each(&global.caller()?, &text, args.limit, screen)
}

pub(crate) fn one(caller: &Caller, query: String, limit: usize, screen: &mut Screen) -> Done {
    let lessons = rank(caller, vec![query], limit)?.pop().transpose()?.unwrap_or_default();
    screen.show(&Lessons { lessons }, |found| match found.lessons.as_slice() {
        [] => vec!["No lesson matches.".into()],
        lessons => (1..).zip(lessons).map(|(rank, it)| show::ranked(rank, it, true)).collect(),
    })
}

/// A bad line is answered with an error, so that answers stay in step with questions.
pub(crate) fn each(caller: &Caller, text: &str, limit: usize, screen: &mut Screen) -> Done {
    let lines = Vec::from_iter((1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()));
    let mut outcome = Ok(());
    for batch in lines.chunks(BATCH_LINES) {
        let answers = answer(caller, batch, limit)?;
        screen.speak_json();
        for answer in answers {
            match answer {
                Ok(lessons) => screen.show(&Lessons { lessons }, |_| Vec::new())?,
                Err(error) => {
                    screen.json(&error)?;
                    outcome = Err(Stop::Reported(error.exit_status()));
                }
            }
        }
    }
    screen.flush().and(outcome)
}

/// A query's lessons, or why it has none.
type Ranking = heeded::Result<Vec<Lesson>>;

/// Answers numbered lines in one request. It fails as a whole only if a server takes no request.
fn answer(caller: &Caller, lines: &[(usize, &str)], limit: usize) -> heeded::Result<Vec<Ranking>> {
    let queries = Vec::from_iter(lines.iter().map(|&(number, line)| query_on(number, line)));
    let mut rankings = match rank(caller, queries.iter().flatten().cloned().collect(), limit) {
        Ok(rankings) => rankings,
        Err(error) if caller.is_remote => return Err(error),
        Err(error) => vec![Err(error); queries.len()],
    }
    .into_iter();
    let in_step = |query: heeded::Result<String>| {
        query.and_then(|_| rankings.next().unwrap_or(Ok(Vec::new())))
    };
    Ok(queries.into_iter().map(in_step).collect())
}

fn rank(caller: &Caller, queries: Vec<String>, limit: usize) -> heeded::Result<Vec<Ranking>> {
    ask!(caller, Request::Search { queries, limit } => Rankings)
}

fn query_on(number: usize, line: &str) -> heeded::Result<String> {
    #[derive(Deserialize)]
    struct Line {
        query: String,
    }
    serde_json::from_str(line).map(|Line { query }| query).map_err(|_| {
        let message = format!("line {number} is not a JSON object with a `query` string");
        Error::new("query_malformed", message, r#"write each line as {"query": "..."}"#)
    })
}
