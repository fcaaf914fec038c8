//! All that an agent may ask.

use std::collections::BTreeMap;
use std::path::PathBuf;

use heeded_authority::MeasureKind;
use heeded_evidence::{Cause, Name, Opinion};
use heeded_guard::{Call, Effect};
use heeded_memory::documents::Query;
use serde::{Deserialize, Serialize};

use crate::conversation::{Printed, error_in, shortened};
use crate::learned::Citing;
use crate::recall::{Assessment, Question};
use crate::sessions::Ending;
use crate::{Project, Result, Sha256, Token};

/// What an agent asks. Each variant names the [`Reply`](super::Reply) that it gets. Arguments, and
/// whatever else may hold exact numbers, travel as JSON text.
#[derive(Clone, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
#[non_exhaustive]
pub enum Request {
    /// The lessons that bear on a question, with a receipt. Gets `Recall`.
    Recall(Question),
    /// The same, at most once in a turn. Gets `Turn`.
    Turn {
        /// Names the turn. A retry keeps it, and gets the same recall.
        id: String,
        /// Only checks that the turn could recall.
        #[serde(default)]
        preview: bool,
        /// What is asked.
        question: Question,
    },
    /// Says what was done with the lessons of one of this agent's decisions. Gets `Assessed`.
    Assess {
        /// The decision's id.
        decision: String,
        /// The verdict.
        assessment: Assessment,
    },
    /// Proposes a lesson. Gets `Proposed`.
    ProposeLesson {
        /// Its words.
        text: String,
    },
    /// Proposes a rule or a ranking profile. Gets `Proposed`.
    ProposeCandidate {
        /// Which of the two.
        kind: MeasureKind,
        /// What it says, as JSON text.
        body: String,
        /// What it rests on.
        citing: Citing,
    },
    /// Tries action rules on their own tests and on this agent's sessions. Gets `Tried`.
    TryRules {
        /// The rules, as in a rule file.
        toml: String,
    },
    /// Proposes one action rule, which has no force until the owner accepts it. Gets `Proposed`.
    ProposeRule {
        /// The rule, as in a rule file.
        toml: String,
    },
    /// Ranks the lessons for each of some queries, and records nothing. Gets `Rankings`.
    Search {
        /// Any texts.
        queries: Vec<String>,
        /// The most lessons for each.
        limit: usize,
    },
    /// Lists the lessons. Gets `Lessons`.
    Lessons {
        /// Includes those that are no longer active.
        #[serde(default)]
        all: bool,
    },
    /// The story of a lesson, or of one of this agent's decisions or retrievals. Gets `Story`.
    Why {
        /// Its id.
        id: String,
    },
    /// Finds cited passages in documents. Gets `Retrieval`.
    SearchDocuments {
        /// What is wanted.
        query: Query,
        /// Only in these sources. The default is all that the agent may read.
        #[serde(default)]
        sources: Vec<Token>,
    },
    /// What one of this agent's searches of documents delivered. Gets `Retrieval`.
    Retrieval {
        /// Its id.
        id: String,
    },
    /// Who this agent is, and what it may use. Gets `Capabilities`.
    Capabilities,
    /// The definitions of the tools that it may use. Gets `Tools`.
    Tools,
    /// What the rules would say of a call. It admits nothing. Gets `Ruling` or `Refused`.
    Check(Call),
    /// Has Heeded run an upstream server's tool. Gets `Ran`, `Replayed` or `Refused`.
    Call(Call),
    /// Asks to run a tool of the caller's own. Gets `Admitted`, `Replayed` or `Refused`.
    Admit(Call),
    /// Asks the owner about a call, if it needs their approval. It admits nothing. Gets `Done` if the
    /// call could run, and otherwise `Refused`.
    RequestApproval(Call),
    /// How one of this agent's approvals stands. Gets `Approval`.
    Approval {
        /// Its id.
        id: String,
    },
    /// Keeps a large value, encrypted, for this agent alone. Gets `Captured`.
    KeepCapture {
        /// The value, as JSON text.
        json: String,
    },
    /// Says how an admitted call ended. Gets `Done`.
    Settle {
        /// The id in its permit.
        call: String,
        /// How it ended.
        effect: Effect,
    },
    /// A page of a large result that was kept for this agent. Gets `Page`.
    ReadCapture {
        /// The capture.
        id: String,
        /// JSON pointers. The default is the whole.
        #[serde(default)]
        select: Vec<String>,
        /// Gives an outline this deep, and not the values.
        list_depth: Option<u8>,
        /// The last page's `next_offset`.
        #[serde(default)]
        offset: u64,
        /// The last page's `selection_sha256`.
        selection_sha256: Option<Sha256>,
    },
    /// What is on record of this agent's current run. Gets `OwnRun`.
    OwnRun,
    /// Records its view of that run, which verifies nothing. Gets `Done`.
    JudgeOwnRun(Opinion),
    /// Records why it thinks that the run went wrong. Gets `Done`.
    ProposeDiagnosis {
        /// The cause.
        cause: Cause,
        /// Why it thinks so.
        reason: String,
    },
    /// For a host that is trusted with tasks: declares a run. Gets `Done`.
    StartRun {
        /// The declaration, as JSON text.
        declaration: String,
    },
    /// For such a host: a run as it stands. Gets `Run`.
    ShowRun(Name),
    /// For such a host: its account of a run. Gets `Run`.
    ReportRun {
        /// The run.
        run: Name,
        /// The report, as JSON text.
        report: String,
    },
    /// For such a host: ends a run, and has it read back. Gets `Run`.
    EndRun(Name),
    /// For such a host: asks the verifiers about a run again. Gets `Run`.
    ReadBack(Name),
    /// For such a host: keeps runs that were recorded elsewhere, all or none. Gets `Imported`.
    ImportRuns {
        /// An array of objects that each have a `declaration` and a `report`, as JSON text.
        runs: String,
    },
    /// A model's context is new. Gets `Advice`, with the pinned lessons.
    ContextStarted {
        /// Names one model's context.
        conversation: String,
        /// For a subagent, what it is to do, which is empty if the host does not say.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        task: Option<String>,
    },
    /// A model's context has been compacted. Gets `Advice`.
    ContextCompacted {
        /// Names one model's context.
        conversation: String,
    },
    /// The user has written a prompt. Gets `Advice`.
    Prompt {
        /// Names the turn. A retry keeps it.
        turn: String,
        /// The prompt.
        prompt: String,
        /// The rule files that the host has itself put into the context, from the checkout's root.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        loaded: Vec<String>,
        /// Whether the host would drop any advice, so that none is to be delivered.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        unheard: bool,
    },
    /// The host is about to run a tool of its own. Gets `Advice`, `Ask` or `Refused`.
    BeforeCall {
        /// Names one model's context.
        conversation: String,
        /// The call.
        call: Call,
        /// The files that it is about.
        #[serde(default)]
        files: Vec<PathBuf>,
        /// Whether the host would drop any advice, so that none is to be delivered.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        unheard: bool,
    },
    /// The host has run a tool of its own. Gets `Advice`.
    AfterCall {
        /// Names one model's context.
        #[serde(default)]
        conversation: String,
        /// The call, as it was run.
        call: Call,
        /// Whether the host says that it succeeded.
        ok: Option<bool>,
        /// Whether what a command printed plainly shows a failure.
        #[serde(default)]
        shows_failure: bool,
        /// What a command printed, in which pages of captures are counted.
        printed: Option<Printed>,
        /// What a command that failed has printed. It is matched with the lessons, and not kept.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        error: Option<String>,
        /// The files that it was about, from a host that takes advice only after a call. What would
        /// have come before the call then comes now.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        files: Option<Vec<PathBuf>>,
    },
    /// The host is about to call Heeded's MCP server. A request that is `announced_as` this id then
    /// joins this session. Gets `Advice`.
    Announce {
        /// The host's id for the call.
        id: String,
    },
    /// How some of the session's earlier calls ended, by their ids in the host, for a host that tells
    /// that only later. Gets `Advice`.
    LateResults(BTreeMap<String, Ending>),
    /// The agent is about to end its turn. Gets `Advice` or, at most once in a turn, `Refused`.
    Finish {
        /// Whether it has been made to go on once already.
        #[serde(default)]
        is_repeat: bool,
    },
}

impl Request {
    /// Its name in JSON, which is all that a log says of it.
    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Recall(_) => "recall",
            Self::Turn { .. } => "turn",
            Self::Assess { .. } => "assess",
            Self::ProposeLesson { .. } => "propose_lesson",
            Self::ProposeCandidate { .. } => "propose_candidate",
            Self::TryRules { .. } => "try_rules",
            Self::ProposeRule { .. } => "propose_rule",
            Self::Search { .. } => "search",
            Self::Lessons { .. } => "lessons",
            Self::Why { .. } => "why",
            Self::SearchDocuments { .. } => "search_documents",
            Self::Retrieval { .. } => "retrieval",
            Self::Capabilities => "capabilities",
            Self::Tools => "tools",
            Self::Check(_) => "check",
            Self::Call(_) => "call",
            Self::Admit(_) => "admit",
            Self::RequestApproval(_) => "request_approval",
            Self::Approval { .. } => "approval",
            Self::KeepCapture { .. } => "keep_capture",
            Self::Settle { .. } => "settle",
            Self::ReadCapture { .. } => "read_capture",
            Self::OwnRun => "own_run",
            Self::JudgeOwnRun(_) => "judge_own_run",
            Self::ProposeDiagnosis { .. } => "propose_diagnosis",
            Self::StartRun { .. } => "start_run",
            Self::ShowRun(_) => "show_run",
            Self::ReportRun { .. } => "report_run",
            Self::EndRun(_) => "end_run",
            Self::ReadBack(_) => "read_back",
            Self::ImportRuns { .. } => "import_runs",
            Self::ContextStarted { .. } => "context_started",
            Self::ContextCompacted { .. } => "context_compacted",
            Self::Prompt { .. } => "prompt",
            Self::BeforeCall { .. } => "before_call",
            Self::AfterCall { .. } => "after_call",
            Self::Announce { .. } => "announce",
            Self::LateResults(_) => "late_results",
            Self::Finish { .. } => "finish",
        }
    }

    /// The call that it asks about, if it has not run yet.
    pub(super) fn call_mut(&mut self) -> Option<&mut Call> {
        match self {
            Self::Check(call) | Self::Admit(call) | Self::BeforeCall { call, .. } => Some(call),
            _ => None,
        }
    }

    /// Whether it is about a host's call that writes a file.
    pub(super) fn is_about_a_write(&self) -> bool {
        let (Self::BeforeCall { call, .. } | Self::Admit(call)) = self else { return false };
        call.action().is_some_and(|action| !action.writes.is_empty())
    }

    /// Whether a checkout's rules have a part in its answer.
    pub(super) fn meets_rules(&self) -> bool {
        match self {
            Self::Check(call) | Self::Admit(call) => call.action().is_some(),
            Self::ContextStarted { .. }
            | Self::Prompt { .. }
            | Self::BeforeCall { .. }
            | Self::AfterCall { .. }
            | Self::Finish { .. } => true,
            _ => false,
        }
    }

    /// Whether a host waits for the answer before its model may go on.
    pub(super) fn is_from_a_hook(&self) -> bool {
        matches!(
            self,
            Self::ContextStarted { .. }
                | Self::ContextCompacted { .. }
                | Self::Prompt { .. }
                | Self::BeforeCall { .. }
                | Self::AfterCall { .. }
                | Self::Announce { .. }
                | Self::LateResults(_)
                | Self::Finish { .. }
                | Self::Admit(_)
                | Self::Settle { .. }
                | Self::Capabilities
        )
    }

    /// The same request for another machine, which can open none of this one's files.
    pub(super) fn portable(self, project: &Project) -> Result<Self> {
        let relative =
            |files: Vec<PathBuf>| files.iter().map(|file| project.relative(file)).collect();
        Ok(match self {
            Self::Recall(question) => Self::Recall(question.portable(project)?),
            Self::Turn { id, preview, question } => {
                Self::Turn { id, preview, question: question.portable(project)? }
            }
            Self::Assess { decision, assessment } => {
                Self::Assess { decision, assessment: assessment.portable()? }
            }
            Self::ContextStarted { conversation, task } => {
                Self::ContextStarted { conversation, task: task.as_deref().map(shortened) }
            }
            Self::Prompt { turn, prompt, loaded, unheard } => {
                Self::Prompt { turn, prompt: shortened(&prompt), loaded, unheard }
            }
            Self::BeforeCall { conversation, call, files, unheard } => {
                Self::BeforeCall { conversation, call, files: relative(files), unheard }
            }
            Self::AfterCall { conversation, call, ok, shows_failure, printed: _, error, files } => {
                let (error, files) = (error.as_deref().map(error_in), files.map(relative));
                Self::AfterCall {
                    conversation,
                    call,
                    ok,
                    shows_failure,
                    printed: None,
                    error,
                    files,
                }
            }
            other => other,
        })
    }
}
