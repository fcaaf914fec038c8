//! A `heeded serve` process.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

/// It is killed when this is dropped.
pub(crate) struct Served {
    process: Child,
    pub(crate) port: u16,
}

impl Served {
    /// `heeded` is the binary, with its home. Port 0 takes a free one.
    pub(crate) fn start(heeded: &mut Command, port: u16, options: &[&str]) -> Result<Self> {
        heeded
            .args(["--json", "serve", "--rate", "1000000", "--port", &port.to_string()])
            .args(options);
        let mut this = Self { process: heeded.stdout(Stdio::piped()).spawn()?, port };
        let mut line = String::new();
        BufReader::new(this.process.stdout.take().context("no pipe")?).read_line(&mut line)?;
        let started: Value = serde_json::from_str(&line)?;
        let address = started["address"].as_str().and_then(|it| it.rsplit_once(':'));
        this.port =
            address.with_context(|| format!("the server did not start: {line}"))?.1.parse()?;
        Ok(this)
    }

    pub(crate) fn mcp_url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }

    pub(crate) fn kill(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.kill();
    }
}
