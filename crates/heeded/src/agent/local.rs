//! The service in this process. It authenticates once, and hands each request to its subject.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use heeded_capture::Wanted;
use heeded_evidence::recorded::Recorded;
use heeded_evidence::{Declaration, Report};
use heeded_guard::{ActionVerdict, Admitted, Boundary, Call, Refusal};
use heeded_receipts::decision::Mode;

use super::{Context, Reply, Request, Service};
use crate::access::{Access, Heeded};
use crate::actions::Workplace;
use crate::guard::{Captures, Dispatched, Permit};
use crate::lessons::Proposed;
use crate::{Error, ErrorKind, Result};

pub(super) struct Local {
    pub(super) service: Heeded,
    /// The calls that this very service has admitted, and that have not been settled.
    running: Mutex<HashMap<String, Admitted>>,
}

impl Service for Local {
    fn answer(&self, context: &Context, request: Request) -> Result<Reply> {
        self.answer_privately(context, request).map_err(|error| match error.kind() {
            // What is wrong with the store is the owner's to read and to mend.
            ErrorKind::Store | ErrorKind::StoreRestored if self.is_elsewhere() => Error::new(
                error.code(),
                "the server cannot use its store",
                "try again, or ask the owner to run `heeded doctor` there",
            ),
            _ => error,
        })
    }

    fn owners_options(&self) -> Option<Vec<String>> {
        let project = self.service.open(false).ok().filter(|_| !self.is_elsewhere())?;
        let home = self.service.home_folder();
        let mut options = Vec::new();
        if !crate::default_home().is_ok_and(|default| default == home) {
            options.extend(["--home".to_owned(), home.to_string_lossy().into_owned()]);
        }
        options.push(format!("--project={}", project.name));
        Some(options)
    }

    fn workplace(&self) -> Option<Workplace> {
        (!self.is_elsewhere()).then(|| self.service.coverage_notes().workplace())
    }

    /// A store notes its rules as they are made, so no note means no rule.
    fn has_rules_on(&self, tool: Option<&str>) -> Option<bool> {
        (!self.is_elsewhere()).then(|| self.service.coverage_notes().covers(tool).unwrap_or(false))
    }
}

impl Local {
    pub(super) fn new(service: Heeded) -> Self {
        Self { service, running: Mutex::default() }
    }

    fn answer_privately(&self, context: &Context, request: Request) -> Result<Reply> {
        // What was admitted here is settled even if its agent has been revoked since.
        if let Request::Settle { call, effect } = &request
            && let Some(admitted) = { self.running().remove(call) }
        {
            return self.service.open(false)?.settle(&admitted, effect).map(|()| Reply::Done);
        }
        let mut caller = match request {
            Request::Recall(_)
            | Request::Turn { preview: false, .. }
            | Request::StartRun { .. }
            | Request::ImportRuns { .. } => self.service.access_to_write()?,
            _ => self.service.access()?,
        };
        caller.joins.run = context.run.clone().or(caller.joins.run);
        caller.joins.session = context.session.clone().or(caller.joins.session);
        self.hand_over(&caller, context, request)
    }

    fn hand_over(&self, caller: &Access<'_>, context: &Context, request: Request) -> Result<Reply> {
        let done = |()| Reply::Done;
        Ok(match request {
            Request::Recall(question) => Reply::Recall(caller.recall(question)?.into()),
            Request::Turn { id, preview, question } => {
                let mode = if preview { Mode::Preview } else { Mode::Execute };
                Reply::Turn(caller.turn(&id, question, mode)?.into())
            }
            Request::Assess { decision, assessment } => {
                Reply::Assessed(caller.assess(&decision, &assessment)?.into())
            }
            Request::ProposeLesson { text } => Reply::Proposed(caller.propose_lesson(&text)?),
            Request::ProposeCandidate { kind, body, citing } => {
                let candidate = caller.propose_candidate(kind, &body.parse()?, &citing)?;
                Reply::Proposed(Proposed { id: candidate.draft.id.to_string(), saved: false })
            }
            Request::Search { queries, limit } => {
                Reply::Rankings(queries.iter().map(|query| caller.search(query, limit)).collect())
            }
            Request::Lessons { all } => Reply::Lessons(caller.lessons(all)?),
            Request::Why { id } => Reply::Story(caller.why(&id)?),
            Request::SearchDocuments { query, sources } => {
                Reply::Retrieval(caller.search_documents(&query, &sources)?.into())
            }
            Request::Retrieval { id } => Reply::Retrieval(caller.retrieval(&id)?.into()),

            Request::Capabilities => Reply::Capabilities(caller.capabilities()?),
            Request::Tools => Reply::Tools(caller.tools()?),
            Request::Check(call) => caller.check(&call)?.map_or_else(Reply::Refused, Reply::Ruling),
            Request::Call(call) => match &context.upstreams {
                Some(upstreams) => caller.call_upstream(call, &**upstreams)?.into(),
                None => Reply::Refused(Refusal::unknown_tool()),
            },
            Request::Admit(call) => self.admit(caller, &call)?,
            Request::Settle { call, effect } => done(caller.settle_own(&call, &effect)?),
            Request::ReadCapture { id, select, list_depth, offset, selection_sha256 } => {
                let wanted =
                    list_depth.into_iter().try_fold(Wanted::select(&select)?, Wanted::listed)?;
                Reply::Page(Captures(caller).page(&id, wanted, offset, selection_sha256)?.to_line())
            }

            Request::OwnRun => Reply::OwnRun(caller.own_run()?),
            Request::JudgeOwnRun(opinion) => done(caller.judge_own_run(opinion)?),
            Request::ProposeDiagnosis { cause, reason } => {
                done(caller.propose_diagnosis(cause, &reason)?)
            }
            Request::StartRun { declaration } => {
                done(caller.start_run(&Declaration::parse(&declaration)?)?)
            }
            Request::ShowRun(run) => Reply::Run(caller.show_run(&run)?.into()),
            Request::ReportRun { run, report } => {
                Reply::Run(caller.report_run(&run, Report::parse(&report)?)?.into())
            }
            Request::EndRun(run) => {
                caller.end_run(&run)?;
                Reply::Run(caller.read_back(&run)?.into())
            }
            Request::ReadBack(run) => Reply::Run(caller.read_back(&run)?.into()),
            Request::ImportRuns { runs } => {
                Reply::Imported(caller.import_runs(&Recorded::parse_all(&runs)?)?)
            }

            Request::ContextStarted { conversation } => {
                Reply::advice(caller.advice_at_start(&conversation)?)
            }
            Request::ContextCompacted { conversation } => {
                caller.forget_context(&conversation)?;
                Reply::advice(None)
            }
            Request::Prompt { turn, prompt } => {
                Reply::advice(caller.advice_on_prompt(&turn, &prompt)?)
            }
            Request::BeforeCall { call, .. } | Request::AfterCall { call, .. }
                if !caller.is_hosts_own(call.tool())? =>
            {
                Reply::advice(None)
            }
            Request::BeforeCall { conversation, call, files } => {
                before_call(caller, &conversation, &call, files)?
            }
            Request::AfterCall { conversation, call, ok, printed } => {
                caller.report_call(&call, ok)?;
                let advice =
                    printed.map(|printed| caller.advice_on_output(&conversation, &printed));
                Reply::advice(advice.transpose()?.flatten())
            }
        })
    }

    /// A tool is only ever admitted for whoever then runs it: never an upstream server's, and from
    /// another machine only a plugin's.
    fn admit(&self, caller: &Access<'_>, call: &Call) -> Result<Reply> {
        let is_callers_to_run =
            caller.route(call.tool())?.is_some_and(|(_, server)| match server.boundary {
                Boundary::Plugin => true,
                Boundary::Dispatcher => server.launch.is_none() && !self.is_elsewhere(),
                Boundary::Hook => false,
            });
        // Whoever runs a call itself has nobody to ask, and must not skip an `ask` by saying so.
        if !is_callers_to_run || call.host_can_ask() {
            return Ok(Reply::Refused(Refusal::unknown_tool()));
        }
        let judged = caller.judge(call)?;
        if let Some(reminder) = caller.reminder("", judged.as_ref()) {
            return Ok(Reply::Refused(caller.citing_lessons(reminder, judged.as_ref())));
        }
        let admitted = match Dispatched::unless_admitted(caller.admit(call)?) {
            Ok(admitted) => admitted,
            Err(Dispatched::Refused(refusal)) => {
                return Ok(Reply::Refused(caller.citing_lessons(refusal, judged.as_ref())));
            }
            Err(answer) => return Ok(answer.into()),
        };
        let permit = Permit::of(&admitted);
        if let Some(id) = permit.id() {
            self.running().insert(id.to_owned(), admitted);
        }
        Ok(Reply::Admitted(permit))
    }

    fn is_elsewhere(&self) -> bool {
        self.service.project.is_elsewhere
    }

    fn running(&self) -> MutexGuard<'_, HashMap<String, Admitted>> {
        self.running.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn before_call(
    caller: &Access<'_>,
    conversation: &str,
    call: &Call,
    files: Vec<PathBuf>,
) -> Result<Reply> {
    let judged = caller.judge(call)?;
    let refusal = match caller.reminder(conversation, judged.as_ref()) {
        Some(reminder) => Some(reminder),
        None => caller.objection_to(call, judged.as_ref())?,
    };
    Ok(match (refusal, &judged) {
        (Some(refusal), _) => Reply::Refused(caller.citing_lessons(refusal, judged.as_ref())),
        (None, Some(judged)) if judged.verdict == ActionVerdict::Ask && call.host_can_ask() => {
            Reply::Ask(judged.question())
        }
        // The call has been admitted, so a failure from here on must not refuse it.
        (None, _) => Reply::advice(caller.advice_on_files(conversation, files).unwrap_or_default()),
    })
}
