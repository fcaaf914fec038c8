//! An agent's command, once it has read its files and its standard input. It is then run here, or
//! by the server in `HEEDED_URL`, with the same code and the same output.

use heeded::documents::Query;
use heeded::learned::{Citing, MeasureKind};
use heeded::{Assessment, Error, Heeded, Question, Token};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::commands::{assess, docs, lessons, measure, recall, remember, runs, search, turn, why};
use crate::global::Global;
use crate::screen::{Done, Screen, Stop};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Errand {
    Recall(Question),
    Turn {
        id: String,
        execute: bool,
        question: Question,
    },
    Assess {
        decision: String,
        assessment: Assessment,
        lessons: Vec<heeded::LessonId>,
    },
    Propose(String),
    Search {
        query: String,
        limit: usize,
    },
    SearchEach {
        lines: String,
        limit: usize,
    },
    Lessons {
        all: bool,
    },
    Why(String),
    SearchDocs {
        query: Query,
        sources: Vec<Token>,
    },
    ShowDocs(String),
    /// The body is JSON text, so that no digit is lost on the way.
    ProposeCandidate {
        kind: MeasureKind,
        body: String,
        citing: Citing,
    },
    Run(runs::Errand),
}

#[derive(Serialize, Deserialize)]
struct Sent {
    errand: Errand,
    json: bool,
}

#[derive(Serialize, Deserialize)]
struct Printed {
    output: String,
    status: u8,
}

/// A server's answer to an errand that was sent to it.
pub(crate) fn answer(agent: &Heeded, request: &[u8]) -> heeded::Result<String> {
    let Sent { errand, json } = serde_json::from_slice(request).map_err(|_| not_understood())?;
    let mut screen = Screen::in_memory(json);
    let status = match errand.run(agent, "heeded", &mut screen) {
        Ok(()) => 0,
        Err(Stop::Reported(status)) => status,
        Err(Stop::Failed(error)) => return Err(error),
        Err(Stop::Output(_)) => 1,
    };
    Ok(json!(Printed { output: screen.into_text(), status }).to_string())
}

impl Errand {
    pub(crate) fn perform(self, global: &Global, screen: &mut Screen) -> Done {
        let Some(client) = global.client()? else {
            return self.run(&global.service()?, &global.command_prefix(), screen);
        };
        let errand = match self {
            Self::Recall(question) => Self::Recall(question.portable(&global.project()?)?),
            Self::Turn { id, execute, question } => {
                Self::Turn { id, execute, question: question.portable(&global.project()?)? }
            }
            Self::Assess { decision, assessment, lessons } => {
                Self::Assess { decision, assessment: assessment.portable()?, lessons }
            }
            other => other,
        };
        let request = serde_json::to_vec(&Sent { errand, json: global.json })
            .map_err(|it| Error::new("usage", it.to_string(), "check the paths"))?;
        let Printed { output, status } =
            serde_json::from_slice(&client.command(&request)?).map_err(|_| not_understood())?;
        screen.print(&output)?;
        if status == 0 { Ok(()) } else { screen.flush().and(Err(Stop::Reported(status))) }
    }

    /// `heeded` is how a suggested command starts.
    fn run(self, service: &Heeded, heeded: &str, screen: &mut Screen) -> Done {
        match self {
            Self::Recall(question) => recall::kept(service, question, heeded, screen),
            Self::Turn { id, execute, question } => {
                turn::take(service, (&id, execute), question, heeded, screen)
            }
            Self::Assess { decision, assessment, lessons } => {
                assess::show(&service.assess(&decision, &assessment)?, &lessons, screen)
            }
            Self::Propose(text) => remember::propose(service, &text, screen),
            Self::Search { query, limit } => search::one(service, &query, limit, screen),
            Self::SearchEach { lines, limit } => search::each(service, &lines, limit, screen),
            Self::Lessons { all } => lessons::list(service, all, heeded, screen),
            Self::Why(id) => why::show(&service.why(&id)?, heeded, screen),
            Self::SearchDocs { query, sources } => {
                screen.show(&service.search_documents(&query, &sources)?, docs::retrieval)
            }
            Self::ShowDocs(id) => screen.show(&service.retrieval(&id)?, docs::story),
            Self::ProposeCandidate { kind, body, citing } => {
                measure::propose(service, (kind, &body), &citing, heeded, screen)
            }
            Self::Run(errand) => errand.run(service, heeded, screen),
        }
    }
}

fn not_understood() -> Error {
    Error::new(
        "version_mismatch",
        "this command and its server do not understand each other",
        "run the same release of heeded on both",
    )
}
