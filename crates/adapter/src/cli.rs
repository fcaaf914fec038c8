//! One decision from JSON, with admission, provider and applier each in a process of its own.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Duration;

use heeded_receipts::decision::Packet;
use heeded_receipts::{Failure, Json, Token};
use serde::{Deserialize, Serialize};

use crate::config::ProviderSpec;
use crate::text::without_value;
use crate::{
    Applier, CommandAdmission, Config, Decider, Decision, Lesson, Outside, Program, Recalled,
    Request, SealKey, Why,
};

const MAX_JOB_BYTES: u64 = 64 << 20;

const ADMISSION_MISSING: &str = "heeded-adapter needs heeded-admission, which is neither beside it nor \
on the PATH. Install it, or name it with --admission.";

const RUN_EXAMPLE: &str = r#"Example (`heeded adapter` takes the same arguments):
  export HEEDED_SEAL_KEY=$(openssl rand -hex 32)    # only to replay or assess later
  heeded-adapter run job.json >delivered.json

A job is {"config", "request", "applier"}. The README of heeded-adapter has a whole one."#;

const ASSESS_EXAMPLE: &str = "Example (`heeded adapter` takes the same arguments):
  jq --slurpfile run delivered.json '.sealed = $run[0].sealed' job.json | heeded-adapter assess

It takes the job that was run, with the `sealed` of that answer, and the same HEEDED_SEAL_KEY.";

/// Run one decision from JSON, with commands as provider and applier
#[derive(clap::Subcommand)]
pub enum Command {
    /// Run a request, or replay it if the job has a sealed result
    #[command(after_help = RUN_EXAMPLE)]
    Run(Input),
    /// Assess the job's sealed result
    #[command(after_help = ASSESS_EXAMPLE)]
    Assess(Input),
}

/// Where a command finds its job.
#[derive(clap::Args)]
pub struct Input {
    /// A JSON job, or `-` for standard input. With HEEDED_SEAL_KEY set, the result comes back sealed
    #[arg(default_value = "-")]
    file: PathBuf,
    /// The admission program [default: the one installed beside this]
    #[arg(long, value_name = "PROGRAM")]
    admission: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Job {
    /// A LoopX object, or the path of a file.
    config: Option<Json>,
    #[serde(default)]
    providers: BTreeMap<Token, ProviderSpec>,
    request: Json,
    applier: Option<ApplierSpec>,
    sealed: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ApplierSpec {
    command: Vec<String>,
    timeout_ms: Option<u32>,
}

#[derive(Default, Serialize)]
struct Answer<'a> {
    ok: bool,
    packet: Option<&'a Packet>,
    output: Option<&'a Json>,
    lessons: &'a [Lesson],
    why: Why,
    #[serde(skip_serializing_if = "Option::is_none")]
    sealed: Option<String>,
}

impl Command {
    /// The answer, as one line of JSON. `admission` replaces `heeded-admission` as the default.
    pub fn run(&self, admission: Option<Program>) -> Result<String, Failure> {
        let (Self::Run(input) | Self::Assess(input)) = self;
        let (job, key) = (input.job()?, seal_key()?);
        let given = input.admission.as_ref().map(|program| Program::new([program]));
        let admission = CommandAdmission(given.or(admission).unwrap_or_else(installed_admission));
        let request = Request::from_json(&job.request);
        let decision = match job.load_config()? {
            Some((config, provider)) => self.decide(
                &job,
                &request,
                Decider::new(&config, admission, provider),
                key.as_ref(),
            )?,
            None => None,
        };
        let answer = match &decision {
            Some(decision) => Answer {
                ok: true,
                packet: Some(decision.packet()),
                output: Some(decision.output()),
                lessons: decision.lessons(),
                why: decision.why(),
                sealed: key.map(|key| hex::encode(decision.seal(&key))),
            },
            None => Answer { ok: true, output: Some(&request.baseline), ..Answer::default() },
        };
        serde_json::to_string(&answer).map_err(|error| invalid(error.to_string()))
    }

    fn decide(
        &self,
        job: &Job,
        request: &Request,
        mut decider: Decider<'_>,
        key: Option<&SealKey>,
    ) -> Result<Option<Decision>, Failure> {
        let mut applier = job.applier.as_ref().map(|spec| {
            let timeout = Duration::from_millis(spec.timeout_ms.unwrap_or(30_000).into());
            move |given: &Recalled<'_>| Program::new(&spec.command).apply(given, timeout)
        });
        let applier = applier.as_mut().map(|applier| applier as &mut Applier<'_>);
        // A seal that is absent or garbled is a lost session, which makes an incomplete decision.
        let restore = || {
            let sealed = hex::decode(job.sealed.as_deref().unwrap_or_default()).unwrap_or_default();
            let key = key.ok_or_else(|| bad_key("HEEDED_SEAL_KEY is not set"))?;
            Ok::<_, Failure>(decider.restore(&sealed, key, request))
        };
        Ok(match self {
            Self::Assess(_) => Some(decider.assess_with(&restore()?, applier)),
            Self::Run(_) => {
                let previous = job.sealed.is_some().then(restore).transpose()?;
                decider.decide(request, applier, previous.as_ref())
            }
        })
    }
}

impl Input {
    fn job(&self) -> Result<Job, Failure> {
        let source: io::Result<Box<dyn Read>> = match self.file.to_str() {
            Some("-") => Ok(Box::new(io::stdin())),
            _ => File::open(&self.file).map(|file| Box::new(file) as _),
        };
        let mut bytes = Vec::new();
        let size = source.and_then(|source| source.take(MAX_JOB_BYTES + 1).read_to_end(&mut bytes));
        if size.map_err(|cause| invalid(format!("cannot read the job: {cause}")))? as u64
            > MAX_JOB_BYTES
        {
            return Err(invalid("the job is over the limit of 64 MiB".into()));
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => serde_json::from_str(&text).map_err(|e| {
                invalid(format!("the job is invalid: {}", without_value(&e.to_string())))
            }),
            _ => Err(invalid("the job is not UTF-8 text".into())),
        }
    }
}

impl Job {
    fn load_config(&self) -> Result<Option<(Config, Outside)>, Failure> {
        let (config, folder) = match &self.config {
            None => return Ok(None),
            Some(Json::String(file)) => {
                let file = std::path::absolute(file).map_err(|cause| invalid(cause.to_string()))?;
                (Config::load(&file)?, file.parent().map(PathBuf::from))
            }
            Some(inline) => (Config::parse(&inline.to_string())?, None),
        };
        let config = config.with_providers(self.providers.clone())?;
        let provider = folder.into_iter().fold(Outside::new(&config), Outside::in_folder);
        Ok(Some((config, provider)))
    }
}

/// The one beside this program, or else the one on the path.
fn installed_admission() -> Program {
    let name = format!("heeded-admission{}", std::env::consts::EXE_SUFFIX);
    let beside = std::env::current_exe().ok().map(|this| this.with_file_name(&name));
    let beside = beside.filter(|program| program.exists());
    let path = std::env::var_os("PATH").unwrap_or_default();
    if beside.is_none() && !std::env::split_paths(&path).any(|folder| folder.join(&name).exists()) {
        // The decision still ends with a packet and the baseline, so this is only a warning.
        let _ = writeln!(io::stderr(), "{ADMISSION_MISSING}");
    }
    Program::new([beside.unwrap_or(name.into())])
}

fn seal_key() -> Result<Option<SealKey>, Failure> {
    let Some(hex) = std::env::var_os("HEEDED_SEAL_KEY").filter(|hex| !hex.is_empty()) else {
        return Ok(None);
    };
    let secret = hex::FromHex::from_hex(hex.as_encoded_bytes().trim_ascii());
    secret
        .map(|secret| Some(SealKey::new(secret)))
        .map_err(|_| bad_key("HEEDED_SEAL_KEY is not 64 hexadecimal digits"))
}

fn bad_key(message: &str) -> Failure {
    Failure::new("key_malformed", message, "make one with `openssl rand -hex 32`, and keep it")
}

fn invalid(message: String) -> Failure {
    Failure::new("input_invalid", message, "specs/decision.md gives the format")
}
