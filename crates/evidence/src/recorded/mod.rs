//! Runs that were recorded elsewhere: our own lines, chat transcripts and tau-bench results.

mod blocks;
mod summary;
mod transcript;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::path::Path;

use heeded_receipts::{Json, text};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Declaration, EvidenceError, Kind, Name, Report, ReportedCall, Required};
pub use summary::{Checked, CheckedRun, OtherWrite, Summary, Trials, check};
use transcript::{Message, TauInfo};

const MAX_FILE_BYTES: u64 = 256 << 20;
/// Enough to see what is wrong with a file.
const FAULTS_NAMED: usize = 10;

/// How to read what a file leaves unsaid.
#[derive(Clone, Debug, Default)]
pub struct Reading {
    /// The agent of runs that name none.
    pub agent: Option<Name>,
    /// The version of runs that name none.
    pub version: Option<Name>,
    /// Goes in front of each run's name.
    pub prefix: String,
    /// Which of a transcript's tools are reads, and which writes. The others go by their names.
    pub kinds: BTreeMap<String, Kind>,
}

/// The runs of one file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Recording {
    /// The runs, in order.
    pub runs: Vec<Recorded>,
    /// The tools that were taken for reads because of their names.
    pub taken_for_reads: BTreeSet<String>,
}

/// One run, and its host's account of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Recorded {
    /// What it required.
    pub declaration: Declaration,
    /// What happened.
    pub report: Report,
}

impl Recorded {
    /// Reads a JSON array of runs, as they serialise.
    pub fn parse_all(text: &str) -> Result<Vec<Self>, EvidenceError> {
        let runs: Vec<Self> = serde_json::from_str(text).map_err(|cause| malformed_at(&cause))?;
        for run in &runs {
            run.declaration.validate()?;
            run.report.validate()?;
        }
        Ok(runs)
    }
}

/// All three formats. Other members are the recorder's own business.
#[derive(Deserialize)]
struct Entry {
    run: Option<Name>,
    task: Option<Name>,
    episode: Option<Name>,
    agent: Option<Name>,
    version: Option<Name>,
    class: Option<Name>,
    #[serde(default = "crate::declaration::yes")]
    answerable: bool,
    #[serde(default)]
    held_out: bool,
    required: Option<Vec<Required>>,
    calls: Option<Vec<ReportedCall>>,
    end_state_ok: Option<bool>,
    refused: Option<bool>,
    answer_correct: Option<bool>,

    #[serde(alias = "traj")]
    messages: Option<Vec<Message>>,
    id: Option<Json>,
    model: Option<Json>,
    task_id: Option<Name>,
    trial: Option<Name>,
    reward: Option<f64>,
    info: Option<Box<RawValue>>,
    /// Set when this is no run, but one message of a bare transcript.
    role: Option<String>,
}

/// Reads a file of at most 256 MiB, or standard input for `-`.
pub fn load(file: &Path, reading: &Reading) -> Result<Recording, EvidenceError> {
    parse(&read_text(file)?, reading)
}

/// The text of a file of at most 256 MiB, or of standard input for `-`.
pub fn read_text(file: &Path) -> Result<String, EvidenceError> {
    let text = match (file.to_str(), file.metadata()) {
        (Some("-"), _) => text::read(std::io::stdin(), MAX_FILE_BYTES),
        (_, Ok(found)) if found.len() > MAX_FILE_BYTES => {
            Err("it is over the limit of 256 MiB".into())
        }
        _ => File::open(file)
            .map_err(|it| it.to_string())
            .and_then(|it| text::read(it, MAX_FILE_BYTES)),
    };
    text.map_err(|cause| EvidenceError::Unreadable(format!("{}: {cause}", file.display())))
}

/// Reads runs that are one to a line, or in an array. If any is bad, none is given.
pub fn parse(text: &str, reading: &Reading) -> Result<Recording, EvidenceError> {
    if let Some(host) = host_that_wrote(text) {
        return Err(EvidenceError::HostTranscript(host));
    }
    let (mut recording, mut faults, mut lines) = (Recording::default(), Vec::new(), HashMap::new());
    let mut values = values(text)?;
    if values.is_empty() {
        return Err(EvidenceError::Malformed("the file has no runs".into()));
    }
    let is_message = |(_, text): &(usize, &str)| {
        serde_json::from_str::<Entry>(text).is_ok_and(|it| it.role.is_some())
    };
    let whole_transcript;
    if values.first().is_some_and(is_message)
        && values.iter().all(|(_, it)| serde_json::from_str::<Message>(it).is_ok())
    {
        whole_transcript =
            format!("[{}]", Vec::from_iter(values.iter().map(|(_, it)| *it)).join(","));
        values = vec![(1, &whole_transcript)];
    }
    for (line, value) in values {
        let run = run(value, reading, &mut recording.taken_for_reads).and_then(|run| {
            match lines.insert(run.declaration.run.clone(), line) {
                Some(first) => Err(EvidenceError::Malformed(format!(
                    "its run has the same name as line {first}'s"
                ))),
                None => Ok(run),
            }
        });
        match run {
            Ok(run) => recording.runs.push(run),
            Err(cause) => faults.push(format!("line {line}: {cause}")),
        }
    }
    if faults.len() > FAULTS_NAMED {
        let more = faults.drain(FAULTS_NAMED..).count();
        faults.push(format!("and {more} more"));
    }
    if faults.is_empty() { Ok(recording) } else { Err(EvidenceError::Malformed(faults.join("; "))) }
}

/// The coding agent whose transcript this is, by its first records.
fn host_that_wrote(text: &str) -> Option<&'static str> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Record {
        #[serde(rename = "type")]
        kind: String,
        session_id: Option<IgnoredAny>,
        payload: Option<IgnoredAny>,
        run: Option<IgnoredAny>,
        messages: Option<IgnoredAny>,
    }
    let records =
        text.lines().take(20).filter_map(|line| serde_json::from_str::<Record>(line).ok());
    records.filter(|record| record.run.is_none() && record.messages.is_none()).find_map(|record| {
        match record.kind.as_str() {
            "session_meta" | "response_item" if record.payload.is_some() => Some("Codex"),
            "user" | "assistant" if record.session_id.is_some() => Some("Claude Code"),
            _ => None,
        }
    })
}

/// Each value with the line that it starts on. If the text is not all JSON, each line.
fn values(text: &str) -> Result<Vec<(usize, &str)>, EvidenceError> {
    let stream = serde_json::Deserializer::from_str(text).into_iter::<&RawValue>();
    let pieces = match stream.collect::<Result<Vec<_>, _>>().as_deref() {
        Ok([only]) => Vec::<&RawValue>::deserialize(*only).unwrap_or(vec![only]),
        Ok(several) => several.to_vec(),
        // Cutting an indented document into lines would find a fault in each.
        Err(error)
            if matches!(text.trim_start().lines().next().map(str::trim), Some("[" | "{"))
                || text.trim().lines().nth(1).is_none() =>
        {
            return Err(malformed_at(error));
        }
        Err(_) => {
            return Ok((1..).zip(text.lines()).filter(|(_, it)| !it.trim().is_empty()).collect());
        }
    };
    let (mut line, mut passed) = (1, 0);
    let placed = pieces.into_iter().map(RawValue::get).map(|piece| {
        let start = piece.as_ptr().addr() - text.as_ptr().addr();
        line += text[std::mem::replace(&mut passed, start)..start].matches('\n').count();
        (line, piece)
    });
    Ok(placed.collect())
}

fn run(
    value: &str,
    reading: &Reading,
    guessed: &mut BTreeSet<String>,
) -> Result<Recorded, EvidenceError> {
    let malformed = |cause: &str| EvidenceError::Malformed(cause.to_owned());
    let parser_said = |error| EvidenceError::Malformed(EvidenceError::cause_of(&error));
    let mut entry: Entry = match value.trim_start().chars().next() {
        Some('{') => serde_json::from_str(value),
        Some('[') => serde_json::from_str(&format!("{{\"messages\":{value}}}")),
        _ => return Err(malformed("it is not a JSON object")),
    }
    .map_err(parser_said)?;

    let declared =
        BTreeMap::from_iter(entry.required.iter().flatten().map(|it| (it.tool.clone(), it.kind)));
    let mut kind_of = |tool: &str| {
        declared.get(tool).copied().unwrap_or_else(|| transcript::kind_of(tool, reading, guessed))
    };
    if let Some(messages) = entry.messages.take().filter(|_| entry.calls.is_none()) {
        entry.calls =
            Some(transcript::calls(messages, &mut kind_of).map_err(|cause| malformed(&cause))?);
        if entry.reward.is_none() && entry.info.is_none() {
            entry.task = entry.task.or(entry.task_id.take());
        }
        if let Some(task) = entry.task_id.take() {
            let info = entry.info.as_ref().map(|it| serde_json::from_str::<TauInfo>(it.get()));
            entry.required = entry.required.or(info
                .transpose()
                .map_err(parser_said)?
                .and_then(|it| it.required(&mut kind_of)));
            let trial = entry.trial.as_ref().map_or("0", Name::as_str);
            entry.run = entry.run.or(format!("task{task}-trial{trial}").parse().ok());
            entry.task = entry.task.or(format!("task{task}").parse().ok());
            entry.end_state_ok = entry.end_state_ok.or(entry.reward.map(|it| it > 0.999_999));
        }
        let named = |it: &Option<Json>| it.as_ref()?.as_str()?.parse().ok();
        // The same transcript gets the same name, so that importing it again changes nothing.
        let by_content =
            || format!("chat-{:.12}", value.parse::<Json>().ok()?.digest()).parse().ok();
        entry.run = entry.run.or_else(|| named(&entry.id)).or_else(by_content);
        entry.agent = entry.agent.or(reading.agent.clone()).or_else(|| named(&entry.model));
    } else if entry.calls.is_none() {
        return Err(malformed("it has no `calls`, `messages` or `traj`"));
    } else if entry.required.is_none() {
        return Err(malformed("it has no `required`; write [] if no call is"));
    }

    let run = entry.run.ok_or_else(|| malformed("it has no `run`"))?;
    let Entry {
        task,
        episode,
        class,
        answerable,
        held_out,
        required,
        calls,
        end_state_ok,
        refused,
        answer_correct,
        ..
    } = entry;
    let declaration = Declaration {
        run: format!("{}{run}", reading.prefix).parse()?,
        agent: entry.agent.or(reading.agent.clone()).unwrap_or_else(Name::unknown),
        version: entry.version.or(reading.version.clone()),
        task,
        episode,
        class,
        answerable,
        held_out,
        required,
    };
    let report = Report { calls, end_state_ok, refused, answer_correct, relevant: BTreeMap::new() };
    declaration.validate().and_then(|()| report.validate())?;
    Ok(Recorded { declaration, report })
}

/// One JSON object.
pub(crate) fn document<T: DeserializeOwned>(text: &str) -> Result<T, EvidenceError> {
    if !text.trim_start().starts_with('{') {
        return Err(EvidenceError::Malformed("it is not a JSON object".into()));
    }
    serde_json::from_str(text).map_err(|error| malformed_at(&error))
}

fn malformed_at(error: &serde_json::Error) -> EvidenceError {
    EvidenceError::Malformed(format!("line {}: {}", error.line(), EvidenceError::cause_of(error)))
}
