//! A server's answer to `POST /v1/command`. The first release's command line sends its commands
//! there, and expects their output already rendered.

use heeded::agent::Request;
use heeded::documents::Query;
use heeded::evidence::Name;
use heeded::learned::{Citing, MeasureKind};
use heeded::{AgentHandle, Assessment, Error, LessonId, Question, Token};
use serde::Deserialize;
use serde_json::json;

use crate::caller::Caller;
use crate::commands::{assess, docs, lessons, measure, recall, remember, runs, search, turn, why};
use crate::screen::{Done, Screen, Stop};

#[derive(Deserialize)]
struct Body {
    errand: Command,
    json: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Command {
    Recall(Question),
    Turn { id: String, execute: bool, question: Question },
    Assess { decision: String, assessment: Assessment, lessons: Vec<LessonId> },
    Propose(String),
    Search { query: String, limit: usize },
    SearchEach { lines: String, limit: usize },
    Lessons { all: bool },
    Why(String),
    SearchDocs { query: Query, sources: Vec<Token> },
    ShowDocs(String),
    ProposeCandidate { kind: MeasureKind, body: String, citing: Citing },
    Run(RunCommand),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum RunCommand {
    Start(String),
    Show(Name),
    Report(Name, String),
    End(Name),
    Readback(Name),
}

pub(crate) fn answer(agent: &AgentHandle, body: &[u8]) -> heeded::Result<String> {
    let Body { errand: command, json } = serde_json::from_slice(body).map_err(|_| {
        Error::new(
            "version_mismatch",
            "this command and its server do not understand each other",
            "run the same release of heeded on both",
        )
    })?;
    let caller = Caller::agent(agent.clone(), "heeded".into());
    let mut screen = Screen::in_memory(json);
    let status = match run(command, &caller, &mut screen) {
        Ok(()) => 0,
        Err(Stop::Reported(status)) => status,
        Err(Stop::Failed(error)) => return Err(error),
        Err(Stop::Output(_)) => 1,
    };
    Ok(json!({ "output": screen.into_text(), "status": status }).to_string())
}

fn run(command: Command, caller: &Caller, screen: &mut Screen) -> Done {
    match command {
        Command::Recall(question) => recall::from_store(caller, question, screen),
        Command::Turn { id, execute, question } => {
            turn::take(caller, id, execute, question, screen)
        }
        Command::Assess { decision, assessment, lessons } => {
            assess::record(caller, decision, assessment, &lessons, screen)
        }
        Command::Propose(text) => remember::propose(caller, text, screen),
        Command::Search { query, limit } => search::one(caller, query, limit, screen),
        Command::SearchEach { lines, limit } => search::each(caller, &lines, limit, screen),
        Command::Lessons { all } => lessons::list(caller, all, screen),
        Command::Why(id) => why::show(caller, id, screen),
        Command::SearchDocs { query, sources } => docs::search(caller, query, sources, screen),
        Command::ShowDocs(id) => docs::show_retrieval(caller, id, screen),
        Command::ProposeCandidate { kind, body, citing } => {
            measure::propose(caller, kind, body, citing, screen)
        }
        Command::Run(command) => {
            let request = match command {
                RunCommand::Start(declaration) => return runs::start(caller, declaration, screen),
                RunCommand::Show(run) => Request::ShowRun(run),
                RunCommand::Report(run, report) => Request::ReportRun { run, report },
                RunCommand::End(run) => Request::EndRun(run),
                RunCommand::Readback(run) => Request::ReadBack(run),
            };
            runs::show_after(caller, request, screen)
        }
    }
}
