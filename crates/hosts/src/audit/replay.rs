//! Putting one session's steps to the evaluator.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use heeded::Token;
use heeded::actions::{Action, RecordedWorkplace};
use heeded::guard::RuleSet;
use heeded::sessions::{Ended, Ending, Observed, Replay, described, described_arguments};
use heeded_receipts::Json;
use jiff::Timestamp;

use super::{Break, Unreadable, text_of};
use crate::Host;
use crate::transcripts::{Call, Key, Session, SessionReader, Step, Workers};

/// Steps are parsed in batches of at most this many, and about this many bytes.
const BATCH_STEPS: usize = 256;
const BATCH_BYTES: usize = 1 << 20;
const MOST_NAMED_LINES: usize = 100;

/// What the replays of all sessions share.
pub(super) struct Replayer {
    pub(super) rules: RuleSet,
    /// Each rule's place in the report.
    pub(super) numbers: HashMap<Token, usize>,
    pub(super) workplace: RecordedWorkplace,
    pub(super) since: Option<Timestamp>,
    pub(super) bytes_read: Arc<AtomicU64>,
}

/// What one session's replay found, among the steps that count.
#[derive(Default)]
pub(super) struct Findings {
    /// Nearly always one, but a file may hold several.
    pub(super) sessions: HashSet<Arc<str>>,
    pub(super) transcripts: usize,
    pub(super) calls: Vec<Key>,
    pub(super) finishes: Vec<Key>,
    pub(super) from: Option<Timestamp>,
    pub(super) to: Option<Timestamp>,
    pub(super) occasions: Vec<Finding>,
    pub(super) unreadable_lines: u64,
    pub(super) unreadable: Vec<Unreadable>,
}

/// What came of one occasion.
pub(super) struct Finding {
    pub(super) step: Key,
    pub(super) at: Option<Timestamp>,
    pub(super) rule: usize,
    pub(super) observed: Observed,
    pub(super) broken: Option<Box<Break>>,
}

/// A step as the evaluator takes it.
#[derive(Default)]
struct Parsed<'a> {
    action: Option<Action>,
    /// The tool's name and arguments, if a rule is about them.
    covered: Option<(&'a str, Json)>,
}

impl Replayer {
    pub(super) fn replay(&self, session: &Session, workers: Workers<'_>) -> Findings {
        let files: Vec<Arc<str>> =
            session.transcripts.iter().map(|transcript| text_of(&transcript.path).into()).collect();
        let mut findings = Findings { transcripts: files.len(), ..Findings::default() };
        findings.sessions.extend(self.since.is_none().then(|| session.id.as_str().into()));
        let mut reader = SessionReader::new(session, workers, self.bytes_read.clone());
        let mut workplaces = HashMap::new();
        let mut replays = HashMap::new();
        let mut conditions = HashSet::<Arc<str>>::new();
        loop {
            let batch = next_batch(&mut reader);
            for (transcript, fault) in reader.take_faults() {
                findings.add_unreadable(&files[transcript], fault.line, fault.cause);
            }
            if batch.is_empty() {
                return findings;
            }
            for (_, step) in &batch {
                let Some(call) = &step.call else { continue };
                workplaces.entry(step.session.clone()).or_insert_with(|| {
                    let began_in = session.folder().filter(|_| *step.session == *session.id);
                    self.workplace.for_session(began_in.unwrap_or(&call.folder))
                });
            }
            let parsed =
                workers.map(&batch, |(_, step)| self.parse(step, workplaces.get(&step.session)));
            for ((transcript, step), parsed) in batch.iter().zip(&parsed) {
                let replay = replays.entry(step.session.clone());
                let replay = replay.or_insert_with(|| Replay::new(&self.rules));
                let ending = parsed.ending(step);
                let mut outcomes = Vec::new();
                if let Some(action) = &parsed.action {
                    outcomes = replay.act(action, ending);
                }
                if let Some((tool, arguments)) = &parsed.covered {
                    outcomes.extend(replay.call(tool, arguments, ending));
                }
                if step.at < self.since {
                    continue;
                }
                findings.add_step(step);
                for (occasion, observed) in outcomes {
                    let Some(&rule) = self.numbers.get(&occasion.rule) else { continue };
                    let broken = (observed == Observed::Broken).then(|| {
                        Box::new(Break {
                            session: step.session.clone(),
                            host: session.host,
                            transcript: files[*transcript].clone(),
                            line: step.line,
                            at: step.at,
                            command: parsed.in_brief(),
                            condition: shared(&mut conditions, &occasion.condition),
                        })
                    });
                    let finding = Finding { step: step.key, at: step.at, rule, observed, broken };
                    findings.occasions.push(finding);
                }
            }
        }
    }

    fn parse<'a>(&self, step: &'a Step, workplace: Option<&RecordedWorkplace>) -> Parsed<'a> {
        let Some(call) = &step.call else {
            return Parsed { action: Some(Action::finishing()), covered: None };
        };
        let mut action = Host::action_of(&call.tool, &call.arguments);
        if let Some((action, workplace)) = action.as_mut().zip(workplace) {
            workplace.place(action, &call.folder, &call.replaced);
        }
        let tool = names_of(call).find(|name| self.rules.covers(name));
        Parsed { action, covered: tool.and_then(|tool| Some((tool, call.arguments.parse().ok()?))) }
    }
}

/// The names that a rule may have for a call's tool. A host calls `shop__deploy`
/// `mcp__heeded__shop__deploy` once Heeded guards it, and `mcp__shop__deploy` until then.
fn names_of(call: &Call) -> impl Iterator<Item = &str> {
    ["", "mcp__heeded__", "mcp__"].into_iter().filter_map(|prefix| call.tool.strip_prefix(prefix))
}

fn next_batch(reader: &mut SessionReader<'_>) -> Vec<(usize, Step)> {
    let mut batch = Vec::new();
    let mut bytes = 0;
    while batch.len() < BATCH_STEPS
        && bytes < BATCH_BYTES
        && let Some((transcript, step)) = reader.next()
    {
        bytes += step.bytes();
        batch.push((transcript, step));
    }
    batch
}

/// One copy of a text that many breaks have.
fn shared(texts: &mut HashSet<Arc<str>>, text: &str) -> Arc<str> {
    let text = texts.get(text).cloned().unwrap_or_else(|| text.into());
    texts.insert(text.clone());
    text
}

impl Parsed<'_> {
    /// A command that fails has still run, but an edit that fails has done nothing.
    fn ending(&self, step: &Step) -> Option<Ending> {
        let ending = step.ending?;
        Some(match &self.action {
            Some(action) if ending.how == Ended::Failed => {
                Ending::of_run(action, Some(false)).showing_failure(ending.shows_failure)
            }
            _ => ending,
        })
    }

    fn in_brief(&self) -> String {
        match (self.action.as_ref().filter(|action| !action.is_empty()), &self.covered) {
            (Some(action), _) if action.finishes => "(the end of a turn)".into(),
            (Some(action), _) => described(action),
            (None, Some((tool, arguments))) => format!("{tool} {}", described_arguments(arguments)),
            (None, None) => String::new(),
        }
    }
}

impl Findings {
    fn add_step(&mut self, step: &Step) {
        if !self.sessions.contains(&step.session) {
            self.sessions.insert(step.session.clone());
        }
        if step.call.is_none() {
            return self.finishes.push(step.key);
        }
        self.calls.push(step.key);
        self.from = self.from.into_iter().chain(step.at).min();
        self.to = self.to.max(step.at);
    }

    fn add_unreadable(&mut self, transcript: &Arc<str>, line: u64, cause: String) {
        self.unreadable_lines += 1;
        if self.unreadable.len() < MOST_NAMED_LINES {
            self.unreadable.push(Unreadable { transcript: transcript.clone(), line, cause });
        }
    }
}
