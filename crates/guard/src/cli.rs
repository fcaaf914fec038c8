//! Replaying recorded calls against a rule file. Nothing runs, and no store is opened.

use std::path::PathBuf;

use heeded_receipts::{Failure, Json, terminal_safe, visible};
use serde_json::json;

use crate::rule::read_text;
use crate::{Reason, RuleSet, Verdict, load_rules};

const MAX_CALLS_BYTES: u64 = 256 << 20;

/// Say what a rule file would do to recorded calls, with no effect
#[derive(clap::Args)]
pub struct Check {
    /// The rule file
    file: PathBuf,
    /// Lines of {"tool", "arguments"}, or `-` for standard input
    #[arg(long, value_name = "CALLS")]
    calls: PathBuf,
}

impl Check {
    /// A line for each call, as JSON or for people.
    pub fn run(&self, as_json: bool) -> Result<String, Failure> {
        let (rules, calls) =
            (RuleSet::new(load_rules(&self.file)?), read_text(&self.calls, MAX_CALLS_BYTES)?);
        let mut lines = Vec::new();
        for (line, text) in (1..).zip(calls.lines()).filter(|(_, text)| !text.trim().is_empty()) {
            // The dispatcher would refuse what it cannot read.
            let (tool, verdict, reasons, error) = match call(text) {
                Ok((tool, arguments)) => {
                    let ruling = rules.rule_on(&tool, &arguments);
                    (tool, ruling.verdict, ruling.rules, None)
                }
                Err(cause) => (String::new(), Verdict::Deny, Vec::new(), Some(cause)),
            };
            lines.push(if as_json {
                terminal_safe(json!({ "line": line, "tool": tool, "verdict": verdict, "rules": reasons, "error": error }).to_string())
            } else {
                let why = Vec::from_iter(reasons.iter().map(Reason::to_string).chain(error)).join("; ");
                visible(format!("{line:>4}  {verdict:<14}  {tool}  {why}").trim_end()).into_owned()
            });
        }
        Ok(lines.join("\n"))
    }
}

fn call(line: &str) -> Result<(String, Json), String> {
    let call = line.parse::<Json>().map_err(|error| error.to_string())?;
    let tool = call.get("tool").and_then(Json::as_str).ok_or("it has no `tool`")?;
    let arguments = call.get("arguments").cloned().unwrap_or(Json::Object(Default::default()));
    arguments.as_object().ok_or("its `arguments` are not an object")?;
    Ok((tool.to_owned(), arguments))
}
