//! Admission as a process: one JSON document in, one line of JSON out.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use heeded_receipts::Failure;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Its input holds no content, so it is small.
const MAX_INPUT_BYTES: u64 = 1 << 20;

/// Decide, from references, statuses, counts and digests alone
#[derive(clap::Subcommand)]
pub enum Command {
    /// Say whether a decision may recall
    Plan(Input),
    /// Turn what happened into the public packet
    Project(Input),
    /// Write down a caller's read authority for one surface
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
    let input = serde_json::from_slice(json).map_err(|error| {
        // Any other message of the parser may quote what should never have been sent here.
        let said = error.to_string();
        let fault =
            if error.is_data() { "an unknown field or an invalid value" } else { "invalid JSON" };
        let place = format!("line {} column {}", error.line(), error.column());
        invalid(if said.starts_with("missing field") {
            said
        } else {
            format!("{fault} at {place}")
        })
    })?;
    serde_json::to_string(&decide(&input)).map_err(|error| invalid(error.to_string()))
}
