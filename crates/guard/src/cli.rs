//! Replaying recorded calls against a rule file. Nothing runs, and no store is opened.

use std::path::{Path, PathBuf};

use heeded_receipts::action::Action;
use heeded_receipts::occasion::{Ended, Ending};
use heeded_receipts::{Failure, Json, terminal_safe, visible};
use serde_json::json;

use crate::rule::read_text;
use crate::{ActionVerdict, History, Reason, RuleSet, Verdict, load_rules};

const MAX_CALLS_BYTES: u64 = 256 << 20;

/// The text of a file of recorded calls, or of standard input for `-`.
pub fn read_calls(file: &Path) -> Result<String, Failure> {
    Ok(read_text(file, MAX_CALLS_BYTES)?)
}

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
        let rules = RuleSet::new(load_rules(&self.file)?);
        Ok(replay(&rules, &read_calls(&self.calls)?, as_json, |_| None))
    }
}

/// One line of a file of recorded calls.
#[non_exhaustive]
pub struct Recorded {
    /// The tool.
    pub tool: String,
    /// Its arguments.
    pub arguments: Json,
    /// The folder that the host worked in, if the line says.
    pub cwd: Option<PathBuf>,
    /// Whether it succeeds if it is let through, as it does unless the line says otherwise.
    ok: bool,
}

/// A line for each call, as JSON or for people. `action_of` says what a call would do, if it knows.
/// The calls are one session, in which those that are allowed or only reminded run.
pub fn replay(
    rules: &RuleSet,
    calls: &str,
    as_json: bool,
    action_of: impl Fn(&Recorded) -> Option<Action>,
) -> String {
    let mut lines = Vec::new();
    let mut history = History::default();
    for (line, text) in (1..).zip(calls.lines()).filter(|(_, text)| !text.trim().is_empty()) {
        // The dispatcher would refuse what it cannot read.
        let (tool, (verdict, reasons), error) = match Recorded::parse(text) {
            Ok(call) => {
                let action = action_of(&call);
                let (verdict, reasons) = verdict_on(rules, &history, &call, action.as_ref());
                if let Some(action) = &action {
                    let ending = match verdict > ActionVerdict::Remind {
                        true => Ended::Refused.into(),
                        false => Ending::of_run(action, Some(call.ok)),
                    };
                    rules.remember(&mut history, action, Some(ending));
                }
                (call.tool, (verdict, reasons), None)
            }
            Err(cause) => (String::new(), (ActionVerdict::Deny, Vec::new()), Some(cause)),
        };
        lines.push(if as_json {
            terminal_safe(json!({ "line": line, "tool": tool, "verdict": verdict, "rules": reasons, "error": error }).to_string())
        } else {
            let why = Vec::from_iter(reasons.iter().map(Reason::to_string).chain(error)).join("; ");
            visible(format!("{line:>4}  {verdict:<14}  {tool}  {why}").trim_end()).into_owned()
        });
    }
    lines.join("\n")
}

/// The firmest effect of either kind of rule, and the rules that have it.
fn verdict_on(
    rules: &RuleSet,
    history: &History,
    call: &Recorded,
    action: Option<&Action>,
) -> (ActionVerdict, Vec<Reason>) {
    let mut ruling = rules.rule_on(&call.tool, &call.arguments);
    if let Some(judgement) = action.map(|action| rules.judge_after(history, action)) {
        if ruling.verdict == Verdict::Allow {
            return (judgement.verdict, Reason::of_each_rule(&judgement.objections));
        }
        ruling.join(judgement, true);
    }
    let verdict = match ruling.verdict {
        Verdict::Allow => ActionVerdict::Allow,
        Verdict::NeedsApproval => ActionVerdict::NeedsApproval,
        Verdict::Deny => ActionVerdict::Deny,
    };
    (verdict, ruling.rules)
}

impl Recorded {
    fn parse(line: &str) -> Result<Self, String> {
        let call = line.parse::<Json>().map_err(|error| error.to_string())?;
        let tool = call.get("tool").and_then(Json::as_str).ok_or("it has no `tool`")?;
        let arguments = call.get("arguments").cloned().unwrap_or(Json::Object(Default::default()));
        arguments.as_object().ok_or("its `arguments` are not an object")?;
        let cwd = call.get("cwd").and_then(Json::as_str).map(PathBuf::from);
        let ok = call.get("ok") != Some(&Json::Bool(false));
        Ok(Self { tool: tool.to_owned(), arguments, cwd, ok })
    }
}
