//! Replaying past sessions against rules, with the evaluator that the hooks use. Nothing is stored.
//!
//! ```no_run
//! use heeded::Project;
//! use heeded::guard::load_any_rules;
//! use heeded_hosts::audit::Audit;
//!
//! let rules = load_any_rules(".heeded/rules.toml".as_ref())?;
//! let report = Audit::new(&Project::around(".".as_ref())?, rules).run(|_, _| {})?;
//! for rule in &report.rules {
//!     println!("{} was broken {} times", rule.id, rule.tally.broken);
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod replay;
mod report;
mod tables;
mod totals;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use heeded::actions::RecordedWorkplace;
use heeded::guard::{AnyRule, RuleSet};
use heeded::{Error, Project, Result, Token};
use jiff::Timestamp;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::transcripts::{Found, STACK_BYTES, Session, Workers};
use replay::{Findings, Replayer};
pub use report::{Break, Report, RuleReport, Skipped, Split, Unreadable, Week};
use totals::Totals;

/// Each thread holds a session's latest steps, so their number bounds the memory.
const MOST_THREADS: usize = 8;
/// A smaller session is never worth sharing among threads.
const SHARED_SESSION_BYTES: u64 = 2 << 20;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(100);

/// An audit that is yet to be run.
#[derive(Debug)]
pub struct Audit {
    project: Project,
    rules: Vec<AnyRule>,
    paths: Vec<PathBuf>,
    since: Option<Timestamp>,
    splits: HashMap<Token, Timestamp>,
}

impl Audit {
    /// An audit of this project's sessions, which are looked for where the hosts keep them. Of rules
    /// with the same id, the first counts.
    pub fn new(project: &Project, rules: impl IntoIterator<Item = AnyRule>) -> Self {
        let mut ids = HashSet::new();
        Self {
            project: project.clone(),
            rules: rules.into_iter().filter(|rule| ids.insert(rule.id().clone())).collect(),
            paths: Vec::new(),
            since: None,
            splits: HashMap::new(),
        }
    }

    /// Reads these transcripts and folders instead, whichever project they are of.
    pub fn of_paths(self, paths: Vec<PathBuf>) -> Self {
        Self { paths, ..self }
    }

    /// Counts only what was done from this time on. Earlier steps still close and open gates.
    pub fn since(self, since: Option<Timestamp>) -> Self {
        Self { since, ..self }
    }

    /// Also counts each of these rules before its time, and from then on.
    pub fn split_at(mut self, times: impl IntoIterator<Item = (Token, Timestamp)>) -> Self {
        self.splits.extend(times);
        self
    }

    /// Reads and replays the sessions. `progress` is told how many bytes have been read, of how many.
    ///
    /// It fails only if a path that was given cannot be read, or none of them has a transcript.
    pub fn run(&self, mut progress: impl FnMut(u64, u64)) -> Result<Report> {
        let threads = thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
        let pool =
            ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build().ok();
        let (found, workplace) = self.find(Workers(pool.as_ref()))?;
        let replayer = Replayer {
            rules: RuleSet::of_any(self.rules.clone()),
            numbers: self.rules.iter().map(|rule| rule.id().clone()).zip(0..).collect(),
            workplace,
            since: self.since,
            bytes_read: Arc::new(AtomicU64::new(0)),
        };
        let mut totals = Totals::new(&self.rules, &self.splits);
        replay_all(&replayer, &found.sessions, pool.as_ref(), &mut totals, &mut progress);

        let mut report = totals.into_report();
        let skipped = |(path, cause): (PathBuf, String)| Skipped { file: text_of(&path), cause };
        report.skipped = found.skipped.into_iter().map(skipped).collect();
        if self.paths.is_empty() {
            report.searched = Found::hosts_folders().iter().map(|path| text_of(path)).collect();
        }
        Ok(report)
    }

    fn find(&self, workers: Workers<'_>) -> Result<(Found, RecordedWorkplace)> {
        let workplace = RecordedWorkplace::of(&self.project);
        if self.paths.is_empty() {
            let mut found = Found::on_this_machine(workers);
            found.sessions.retain(|session| session.folder().is_some_and(|at| workplace.has(at)));
            return Ok((found, workplace));
        }
        let found = Found::in_paths(&self.paths, workers)?;
        if found.sessions.is_empty() {
            return Err(no_transcript(&found));
        }
        // A plain folder, such as a home, may lie above a session's own by chance.
        let is_a_repository = self.project.root().is_some_and(|root| root.join(".git").exists());
        Ok((found, if is_a_repository { workplace } else { RecordedWorkplace::default() }))
    }
}

/// Replays sessions side by side, and adds them up in their order, so that a repeated step counts for
/// the session that had it first.
fn replay_all(
    replayer: &Replayer,
    sessions: &[Session],
    pool: Option<&ThreadPool>,
    totals: &mut Totals,
    progress: &mut dyn FnMut(u64, u64),
) {
    let threads = pool.map_or(1, ThreadPool::current_num_threads);
    let total_bytes: u64 = sessions.iter().map(Session::bytes).sum();
    // The other threads would be done long before the one that has such a session.
    let large = SHARED_SESSION_BYTES.max(total_bytes / (4 * threads as u64));
    let taken = AtomicUsize::new(0);
    let work = |results: mpsc::Sender<(usize, Findings)>| loop {
        let number = taken.fetch_add(1, Ordering::Relaxed);
        let Some(session) = sessions.get(number) else { return };
        let workers = Workers(pool.filter(|_| threads > 1 && session.bytes() > large));
        // The receiver outlives every sender.
        let _ = results.send((number, replayer.replay(session, workers)));
    };
    thread::scope(|scope| {
        let (sender, results) = mpsc::channel();
        let spawn = |_: &usize| {
            let sender = sender.clone();
            thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, || work(sender))
                .is_ok()
        };
        if (0..threads).filter(spawn).count() == 0 {
            work(sender.clone());
        }
        drop(sender);
        let mut early = BTreeMap::new();
        let mut next = 0;
        loop {
            match results.recv_timeout(PROGRESS_INTERVAL) {
                Ok((number, findings)) => _ = early.insert(number, findings),
                Err(mpsc::RecvTimeoutError::Timeout) => {}
                Err(mpsc::RecvTimeoutError::Disconnected) => break,
            }
            while let Some(findings) = early.remove(&next) {
                totals.add(findings);
                next += 1;
            }
            progress(replayer.bytes_read.load(Ordering::Relaxed).min(total_bytes), total_bytes);
        }
    });
}

fn no_transcript(found: &Found) -> Error {
    let message = match found.skipped.as_slice() {
        [] => "there is no .jsonl or .jsonl.zst file there".to_owned(),
        [(path, cause)] => format!("{} is not a transcript: {cause}", path.display()),
        [(path, cause), more @ ..] => format!(
            "{} is not a transcript: {cause}; nor is any of {} more",
            path.display(),
            more.len()
        ),
    };
    let hint = "give a transcript of Claude Code, Codex, Gemini CLI or Copilot CLI, or no path to find this repository's";
    Error::new("not_a_transcript", message, hint)
}

fn text_of(path: &std::path::Path) -> String {
    path.to_string_lossy().into_owned()
}
