//! The owner's command, as the harness of an evaluation.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use heeded::Sha256;
use heeded::decision::Program;
use heeded::evidence::code_of;
use heeded::learned::{Harness, Order, Usage};

use crate::args::{Global, setting, working_folder};
use crate::progress::Bar;

const MAX_OUTPUT_BYTES: usize = 64 << 20;

pub(super) struct CommandHarness {
    program: Program,
    identity: Sha256,
    may_pay: bool,
    timeout: Duration,
    bar: Bar,
}

impl CommandHarness {
    pub(super) fn new(
        command: Vec<String>,
        may_pay: bool,
        seconds: u64,
        global: &Global,
    ) -> heeded::Result<Self> {
        let code = Vec::from_iter(code_of(&command, &working_folder()?, &[])?.into_values());
        let mut program = Program::new(&command)
            .showing_errors()
            .with_variable("HEEDED_HOME", global.home_folder()?.into());
        // `heeded mcp` opens the store itself.
        program = setting("HEEDED_KEY")
            .into_iter()
            .fold(program, |it, key| it.with_variable("HEEDED_KEY", key));
        let identity = Sha256::of(format!("{command:?} {code:?}"));
        Ok(Self {
            program,
            identity,
            may_pay,
            timeout: Duration::from_secs(seconds),
            bar: Bar::new(),
        })
    }
}

impl Harness for CommandHarness {
    fn identity(&self) -> Sha256 {
        self.identity
    }

    fn may_pay(&self) -> bool {
        self.may_pay
    }

    fn timeout(&self) -> Duration {
        self.timeout
    }

    fn run(&mut self, order: &Order, token: &str) -> Result<Usage, String> {
        let program = self
            .program
            .clone()
            .with_variable("HEEDED_TOKEN", token.into())
            .with_variable("HEEDED_RUN", OsString::from(&order.run));
        let output = program.output(
            order,
            Instant::now() + Duration::from_millis(order.timeout_ms),
            MAX_OUTPUT_BYTES,
        )?;
        let output = String::from_utf8_lossy(&output);
        match output.lines().rfind(|line| !line.trim().is_empty()).map(str::trim) {
            Some(last) if last.starts_with('{') => serde_json::from_str(last)
                .map_err(|_| r#"its last line is not {"tokens", "money_usd"}"#.into()),
            _ if order.paid_calls => Err("it did not say what it spent".into()),
            _ => Ok(Usage::default()),
        }
    }

    fn progress(&mut self, done: usize, total: usize) {
        self.bar.show("Trials", Some((done as u64, total as u64)));
    }
}
