//! The owner's command, as the harness of an evaluation.

use std::ffi::OsString;
use std::time::{Duration, Instant};

use heeded::Sha256;
use heeded::decision::Program;
use heeded::evidence::code_of;
use heeded::learned::{Harness, Order, Usage};
use serde_json::Value;

use crate::global::{Global, setting, working_folder};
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
        // A mistyped name would otherwise use trials up.
        if let Some(name) = command.first().filter(|it| which::which(it).is_err()) {
            return Err(heeded::Error::new(
                "usage",
                format!("there is no program {name}"),
                "check the command",
            ));
        }
        let code = Vec::from_iter(code_of(&command, &working_folder()?, &[])?.into_values());
        let mut program = Program::new(&command)
            .showing_errors()
            .with_variable("HEEDED_HOME", global.home_folder()?.into());
        // `heeded mcp` opens the store itself.
        for name in ["HEEDED_KEY", "HEEDED_STORE"] {
            program =
                setting(name).into_iter().fold(program, |it, value| it.with_variable(name, value));
        }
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
        let last = output
            .lines()
            .rfind(|line| !line.trim().is_empty())
            .and_then(|it| serde_json::from_str::<Value>(it).ok());
        match last.filter(Value::is_object).unwrap_or(Value::Object(Default::default())) {
            said if order.paid_calls && said.get("money_usd").is_none() => {
                Err("it did not say what it spent".into())
            }
            said => serde_json::from_value(said)
                .map_err(|_| r#"its last line is not {"tokens", "money_usd"}"#.into()),
        }
    }

    fn progress(&mut self, done: usize, total: usize) {
        self.bar.show("Trials", Some((done as u64, total as u64)));
    }
}
