//! Admission as a process: one JSON document in, one line of JSON out.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use heeded_receipts::Failure;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

/// Its input holds no content, so it is small.
const MAX_INPUT_BYTES: u64 = 1 << 20;
const MAX_NAME_BYTES: usize = 32;

const PLAN_EXAMPLE: &str = r#"Example (`heeded admission` takes the same arguments):
  echo '{"header": {"mode": "recall_only", "application_id": "ask:1", "surface_id": "ops.run"},
    "well_formed": true, "query_ready": true, "has_applier": false}' | heeded-admission plan"#;

const PROJECT_EXAMPLE: &str = r#"Example (`heeded admission` takes the same arguments):
  echo '{"header": {"mode": "recall_only", "application_id": "ask:1", "surface_id": "ops.run"},
    "recall": {"status": "empty", "provider_call_count": 1}}' | heeded-admission project"#;

const CHECKPOINTS_EXAMPLE: &str = r#"Example (`heeded admission` takes the same arguments):
  echo '{"surface_id": "ops.run", "verified": true, "source_ref": "acl:ops", "corpora": [
    {"corpus_id": "runbook", "read_authority": "actor_scoped",
     "scope": {"workspace_ref": "local", "project_ref": "shop"}}]}' | heeded-admission checkpoints"#;

/// Decide, from references, statuses, counts and digests alone
#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether a decision may recall
    #[command(after_help = PLAN_EXAMPLE)]
    Plan(Input),
    /// Turn what happened into the public packet
    #[command(after_help = PROJECT_EXAMPLE)]
    Project(Input),
    /// Write down a caller's read authority for one surface
    #[command(after_help = CHECKPOINTS_EXAMPLE)]
    Checkpoints(Input),
}

/// Where a command reads its JSON.
#[derive(clap::Args)]
pub struct Input {
    /// A JSON file, or `-` for standard input
    #[arg(default_value = "-")]
    file: PathBuf,
}

impl Command {
    /// The answer, as one line of JSON.
    pub fn run(&self) -> Result<String, Failure> {
        match self {
            Self::Plan(input) => answer(&input.file, crate::plan),
            Self::Project(input) => answer(&input.file, crate::project),
            Self::Checkpoints(input) => answer(&input.file, crate::checkpoints),
        }
    }
}

fn answer<In: DeserializeOwned, Out: Serialize>(
    file: &Path,
    decide: fn(&In) -> Out,
) -> Result<String, Failure> {
    let invalid =
        |cause| Failure::new("input_invalid", cause, "specs/decision.md gives the format");
    let mut bytes = Vec::new();
    let mut read = |source: &mut dyn Read| source.take(MAX_INPUT_BYTES + 1).read_to_end(&mut bytes);
    let size = match file.to_str() {
        Some("-") => read(&mut io::stdin()),
        _ => File::open(file).and_then(|mut file| read(&mut file)),
    };
    if size.map_err(|cause| invalid(format!("cannot read the input: {cause}")))? as u64
        > MAX_INPUT_BYTES
    {
        return Err(invalid("the input is over the limit of 1 MiB".into()));
    }
    let json = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
    let input = serde_json::from_slice(json).map_err(|error| invalid(fault(json, &error)))?;
    serde_json::to_string(&decide(&input)).map_err(|error| invalid(error.to_string()))
}

/// Says which field is refused. The parser's own message may quote a value, which may be private.
fn fault(json: &[u8], error: &serde_json::Error) -> String {
    if let Err(error) = serde_json::from_slice::<IgnoredAny>(json) {
        return format!("invalid JSON at line {} column {}", error.line(), error.column());
    }
    let said = error.to_string();
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| said.starts_with(*start));
    if starts_with_any(&["missing field", "duplicate field"]) {
        return said;
    }
    let earlier_lines =
        json.split_inclusive(|byte| *byte == b'\n').take(error.line().saturating_sub(1));
    let offset = earlier_lines.map(<[u8]>::len).sum::<usize>() + error.column();
    let field = last_field(json.get(..offset).unwrap_or(json));
    let problem = if field.is_empty() {
        "the input is not of the right kind".to_owned()
    } else if said.starts_with("unknown field") {
        format!("unknown field `{field}`")
    } else {
        format!("invalid value in `{field}`")
    };
    // These messages end with what was expected and where, after anything that they quote.
    match said.rsplit_once(", expected ") {
        Some((_, expected)) if starts_with_any(&["unknown ", "invalid type", "invalid value"]) => {
            format!("{problem}, expected {expected}")
        }
        _ => format!("{problem} at line {} column {}", error.line(), error.column()),
    }
}

/// An object or a list that is still open, with the key or the index that it has reached.
enum Level {
    Object(Option<String>),
    List(usize),
}

/// The path of the last field that the start of a JSON text reaches, such as `corpora.0.scope`.
fn last_field(start: &[u8]) -> String {
    // The parser may have read the punctuation after a value before it reports that value.
    let end = start.iter().rposition(|byte| !b"}], \t\r\n".contains(byte)).map_or(0, |at| at + 1);
    let mut rest = &start[..end];
    let mut levels = Vec::<Level>::new();
    while let Some(&byte) = rest.first() {
        let mut length = 1;
        match byte {
            b'"' => {
                let mut strings = serde_json::Deserializer::from_slice(rest).into_iter::<String>();
                let Some(Ok(text)) = strings.next() else { break };
                length = strings.byte_offset();
                if let Some(Level::Object(key)) = levels.last_mut() {
                    key.get_or_insert(text);
                }
            }
            b'{' => levels.push(Level::Object(None)),
            b'[' => levels.push(Level::List(0)),
            b'}' | b']' => {
                levels.pop();
            }
            b',' => match levels.last_mut() {
                Some(Level::Object(key)) => *key = None,
                Some(Level::List(index)) => *index += 1,
                None => {}
            },
            _ => {}
        }
        rest = rest.get(length..).unwrap_or_default();
    }
    let names = levels.into_iter().filter_map(|level| match level {
        Level::Object(key) => key.map(name_to_show),
        Level::List(index) => Some(index.to_string()),
    });
    Vec::from_iter(names).join(".")
}

/// A key that does not look like a field's name may be content, so it is not repeated.
fn name_to_show(key: String) -> String {
    let has_only_letters = key.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    if has_only_letters && (1..=MAX_NAME_BYTES).contains(&key.len()) { key } else { "?".to_owned() }
}
