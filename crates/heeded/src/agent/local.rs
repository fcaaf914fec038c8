//! The service in this process. It authenticates once, and hands each request to its subject.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use heeded_capture::Wanted;
use heeded_evidence::recorded::Recorded;
use heeded_evidence::{Declaration, Report};
use heeded_guard::{Admitted, Boundary, Call, Refusal};
use heeded_receipts::decision::Mode;

use super::hooks::{after_call, before_call, finish, objection_without_record};
use super::{Context, Reply, Request, Service};
use crate::access::{Access, Heeded};
use crate::actions::Workplace;
use crate::guard::{Captures, Dispatched, Permit};
use crate::lessons::Proposed;
use crate::recall::Turn;
use crate::sessions::{Answered, Ended, GapNotes, StepKind};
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

    fn note_gap(&self, session: &str) {
        if !self.is_elsewhere() {
            GapNotes::in_home(self.service.home_folder()).add(session);
        }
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
        let is_guarded =
            matches!(request, Request::Call(_) | Request::Admit(_) | Request::Settle { .. });
        let _recent_reads = is_guarded.then(heeded_store::RecentReads::allow);
        // What was admitted here is settled even if its agent has been revoked since.
        if let Request::Settle { call, effect } = &request
            && let Some(admitted) = { self.running().remove(call) }
        {
            self.service.open(false)?.settle(&admitted, effect)?;
            if let Ok(caller) = self.service.access() {
                in_context(caller, context).record_effect(call, effect);
            }
            return Ok(Reply::Done);
        }
        let caller = match request {
            Request::Recall(_)
            | Request::Turn { preview: false, .. }
            | Request::StartRun { .. }
            | Request::ImportRuns { .. } => self.service.access_to_write()?,
            _ => self.service.access()?,
        };
        self.hand_over(&in_context(caller, context), context, request)
    }

    fn hand_over(&self, caller: &Access<'_>, context: &Context, request: Request) -> Result<Reply> {
        let done = |()| Reply::Done;
        Ok(match request {
            Request::Recall(question) => {
                let recall = caller.recall(question)?;
                caller.record_recall("", &recall);
                Reply::Recall(recall.into())
            }
            Request::Turn { id, preview, question } => {
                let mode = if preview { Mode::Preview } else { Mode::Execute };
                let turn = caller.turn(&id, question, mode)?;
                if let Turn::Recalled(recall) = &turn {
                    caller.record_recall("", recall);
                }
                Reply::Turn(turn.into())
            }
            Request::Assess { decision, assessment } => {
                let assessed = caller.assess(&decision, &assessment)?;
                let mut step = caller.step(StepKind::Assessment, "");
                step.answer = Some(assessed.packet.status.to_string());
                step.decision = Some(decision.clone());
                caller.record(Some(&format!("assessment {decision}")), step);
                Reply::Assessed(assessed.into())
            }
            Request::ProposeLesson { text } => Reply::Proposed(caller.propose_lesson(&text)?),
            Request::ProposeCandidate { kind, body, citing } => {
                let candidate = caller.propose_candidate(kind, &body.parse()?, &citing)?;
                Reply::Proposed(Proposed { id: candidate.draft.id.to_string(), saved: false })
            }
            Request::TryRules { toml } => Reply::Tried(caller.try_rules(&toml)?),
            Request::ProposeRule { toml } => Reply::Proposed(caller.propose_rule(&toml)?),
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
                Some(upstreams) => {
                    let dispatched = caller.call_upstream(&call, &**upstreams)?;
                    record_dispatched(caller, &call, &dispatched);
                    dispatched.into()
                }
                None => Reply::Refused(Refusal::unknown_tool()),
            },
            Request::Admit(call) => {
                self.admit(caller, &caller.with_history(caller.outlined(call)?)?)?
            }
            Request::Settle { call, effect } => {
                caller.settle_own(&call, &effect)?;
                caller.record_effect(&call, &effect);
                Reply::Done
            }
            Request::RequestApproval(call) => {
                caller.request_approval(&call)?.map_or(Reply::Done, Reply::Refused)
            }
            Request::Approval { id } => Reply::Approval(caller.state_of_approval(&id)?.into()),
            Request::KeepCapture { json } => Reply::Captured(Captures(caller).keep(&json)?),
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

            Request::ContextStarted { conversation, task: Some(task) } => {
                Reply::advice(caller.advice_at_start(&conversation, Some(&task))?)
            }
            Request::ContextStarted { conversation, task: None } => Reply::advice_with_notice(
                caller.advice_at_start(&conversation, None)?,
                caller.news_for_the_person(),
            ),
            Request::ContextCompacted { conversation } => {
                caller.forget_context(&conversation)?;
                caller.record(None, caller.step(StepKind::Compaction, &conversation));
                Reply::advice(None)
            }
            Request::Prompt { turn, prompt, loaded, unheard } => Reply::advice_with_notice(
                caller.advice_on_prompt(&turn, &prompt, loaded, unheard)?,
                if unheard { None } else { caller.news_for_the_person() },
            ),
            Request::BeforeCall { call, .. } | Request::AfterCall { call, .. }
                if !caller.is_hosts_own(call.tool())? =>
            {
                Reply::advice(None)
            }
            Request::BeforeCall { conversation, call, files, unheard } => {
                before_call(caller, &conversation, call, files, unheard)?
            }
            Request::AfterCall { conversation, call, ok, shows_failure, printed, error, files } => {
                let action = call.action().cloned();
                after_call(caller, &conversation, call, ok, shows_failure)?;
                let on_captures =
                    printed.map(|printed| caller.advice_on_output(&conversation, &printed));
                let on_failure =
                    || caller.advice_on_failure(&conversation, action.as_ref()?, &error?).ok()?;
                let on_call =
                    || caller.advice_on_call(&conversation, action.as_ref(), files?).ok()?;
                Reply::advice(
                    on_captures.transpose()?.flatten().or_else(on_failure).or_else(on_call),
                )
            }
            Request::Announce { id } => {
                caller.announce(&id);
                Reply::advice(None)
            }
            Request::LateResults(endings) => {
                endings.into_iter().for_each(|(id, ending)| _ = caller.record_ending(&id, ending));
                Reply::advice(None)
            }
            Request::Finish { is_repeat } => finish(caller, is_repeat)?,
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
        let admission = match objection_without_record(caller, "", call, judged.as_ref()) {
            Some(refusal) => Err(Dispatched::Refused(refusal)),
            None => Dispatched::unless_admitted(caller.admit(call)?),
        };
        let admitted = match admission {
            Ok(admitted) => admitted,
            Err(Dispatched::Refused(refusal)) => {
                caller.record_call("", call, Answered::Refused(&refusal));
                return Ok(Reply::Refused(caller.citing_lessons(refusal, judged.as_ref())));
            }
            Err(Dispatched::Replayed { call: receipt, result }) => {
                let result = caller.earlier_answer(&receipt, call).unwrap_or(result);
                return Ok(Reply::Replayed { call: receipt, result });
            }
            Err(answer) => return Ok(answer.into()),
        };
        let unsettled = Answered::Ran { receipt: None, ending: Ended::Ran.into() };
        caller.record_call("", call, admitted.id().map_or(unsettled, Answered::Admitted));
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

fn in_context<'a>(mut caller: Access<'a>, context: &Context) -> Access<'a> {
    caller.joins.run = context.run.clone().or(caller.joins.run);
    caller.joins.session = context.session.clone().or(caller.joins.session);
    caller.joins.host = context.host.clone();
    caller.joins.follows_a_gap = context.follows_a_gap;
    caller.joins.checkout_rules = context.checkout_rules.clone();
    caller.joins.folder.clone_from(&context.folder);
    if let Some(session) =
        context.announced_as.as_ref().and_then(|id| caller.session_that_announced(id))
    {
        caller.joins.session = Some(session.name);
        caller.joins.host = Some(session.host);
    }
    caller
}

/// A replay is no new step.
fn record_dispatched(caller: &Access<'_>, call: &Call, dispatched: &Dispatched) {
    let answered = match dispatched {
        Dispatched::Ran { call, .. } => {
            Answered::Ran { receipt: call.as_deref(), ending: Ended::Ran.into() }
        }
        Dispatched::Refused(refusal) => Answered::Refused(refusal),
        Dispatched::Replayed { .. } => return,
    };
    caller.record_call("", call, answered);
}
