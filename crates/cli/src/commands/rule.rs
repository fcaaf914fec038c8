//! `heeded rule`

use std::path::{Path, PathBuf};

use heeded::actions::{BUILT_IN, BuiltIn, Checked, Workplace, check_examples, shell};
use heeded::checkout::{ChangedRule, RULE_FILE};
use heeded::guard::{AnyRule, RuleSet, load_any_rules};
use heeded::learned::{MeasureKind, Measures, State};
use heeded::{Heeded, Project};
use heeded_guard::ActionRule;
use heeded_guard::cli::{Recorded, read_calls, replay};
use heeded_hosts::Host;
use heeded_hosts::audit::{Audit, Report};
use serde::Serialize;

use super::{audit, draft, measure};
use crate::global::Global;
use crate::input::agrees;
use crate::screen::{Done, Screen, Stop};
use crate::show::{self, BAD, FAINT, NOTICE, Paint, heading, safe};

const EXAMPLE: &str = r#"A rule on what a coding agent does:
  [[rule]]
  id = "use-pnpm"
  runs = ["npm", "yarn"]
  instead = "pnpm"
  deny = true
  because = "Use pnpm."
  stops = ["cd web && npm i zod"]

A rule on a tool's arguments:
  [[rule]]
  id = "production-needs-approval"
  tool = "shop__deploy"
  when = [{ at = "/env", equals = "production" }]
  require = [{ at = "/ticket", present = true }]
  approval = true"#;

#[derive(Serialize)]
struct Listing {
    #[serde(flatten)]
    measures: Measures,
    built_in: &'static [BuiltIn],
    /// Those of the checkout's file that have not been accepted as they stand.
    unreviewed: Vec<ChangedRule>,
    cautions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<Report>,
}

#[derive(Serialize)]
struct Tested {
    #[serde(flatten)]
    checked: Checked,
    cautions: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<Report>,
}

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Draft rules from AGENTS.md and the like. It needs no model and no store
    Draft(draft::Args),
    /// Put a file's rules in force at once, in place of any with the same ids
    #[command(after_help = EXAMPLE)]
    Enforce {
        /// A TOML file of rules
        file: PathBuf,
        /// First say what they would have stopped in this repository's past sessions, or in these
        #[arg(long, value_name = "TRANSCRIPT", num_args = 0..)]
        history: Option<Vec<PathBuf>>,
    },
    /// Run a rule file's own tests, or say what it would do to recorded calls. It needs no store
    Check {
        /// The rule file
        file: PathBuf,
        /// Lines of {"tool", "arguments", "cwd"?}, or `-` for standard input
        #[arg(long, value_name = "CALLS")]
        calls: Option<PathBuf>,
        /// Also say what they would have stopped in this repository's past sessions, or in these
        #[arg(long, value_name = "TRANSCRIPT", num_args = 0.., conflicts_with = "calls")]
        history: Option<Vec<PathBuf>>,
    },
    #[command(flatten)]
    Shared(measure::Command),
}

pub(crate) fn run(command: Command, global: &Global, screen: &mut Screen) -> Done {
    match command {
        Command::Draft(args) => draft::run(&args, global, screen),
        Command::Check { file, calls: None, history } => {
            let rules = load(&file)?;
            test(&rules, replay_history(&rules, history, global)?, global.json, screen)
        }
        Command::Check { file, calls: Some(calls), .. } => {
            let rules = load(&file)?;
            check_examples(&rules).require_passed()?;
            let action_of = |call: &Recorded| {
                let folder = call.cwd.as_deref().unwrap_or(".".as_ref());
                let mut action = Host::action_of(&call.tool, &call.arguments.to_string())?;
                workplace_of(folder).place(&mut action, folder);
                Some(action)
            };
            screen.print(&replay(
                &RuleSet::of_any(rules),
                &read_calls(&calls)?,
                global.json,
                action_of,
            ))
        }
        Command::Enforce { file, history } => enforce(&load(&file)?, history, global, screen),
        Command::Shared(measure::Command::List) => {
            let service = global.owner()?;
            list(&service, service.measures(MeasureKind::Rule)?, None, global, screen)
        }
        Command::Shared(command) => measure::run(MeasureKind::Rule, command, global, screen),
    }
}

fn load(file: &Path) -> heeded::Result<Vec<AnyRule>> {
    Ok(load_any_rules(file)?)
}

fn replay_history(
    rules: &[AnyRule],
    transcripts: Option<Vec<PathBuf>>,
    global: &Global,
) -> heeded::Result<Option<Report>> {
    let Some(transcripts) = transcripts else { return Ok(None) };
    let audit = Audit::new(&global.project()?, rules.to_vec()).of_paths(transcripts);
    audit::with_progress(&audit).map(Some)
}

fn enforce(
    rules: &[AnyRule],
    transcripts: Option<Vec<PathBuf>>,
    global: &Global,
    screen: &mut Screen,
) -> Done {
    let service = global.owner()?;
    let history = replay_history(rules, transcripts, global)?;
    if let Some(report) = history.as_ref().filter(|_| !global.json) {
        screen.print(audit::what_would_have_happened(report).join("\n").trim_start())?;
        screen.line("")?;
        screen.flush()?;
        if global.can_ask() && !agrees("Put them in force?") {
            return screen.line("Nothing was enforced.");
        }
    }
    list(&service, service.enforce_any(rules, &Host::all_tools())?, history, global, screen)
}

/// A call that was recorded on another machine has its own working folder for a checkout.
fn workplace_of(folder: &Path) -> Workplace {
    match Project::around(folder) {
        Ok(project) => Workplace::new(project),
        Err(_) => Workplace::of_absent_checkout(folder),
    }
}

fn test(rules: &[AnyRule], history: Option<Report>, as_json: bool, screen: &mut Screen) -> Done {
    let tested = Tested { checked: check_examples(rules), cautions: cautions_for(rules), history };
    let Checked { tests, failures, .. } = &tested.checked;
    let lines = |_: &Tested| {
        let described =
            rules.iter().map(|rule| format!("{}  {}", show::id(rule.id()), safe(&rule.sentence())));
        let failed = failures
            .iter()
            .map(|failure| format!("{}  {}", Paint(BAD, "failed"), safe(&failure.to_string())));
        let total = match (tests, failures.len()) {
            (0, _) => "The file is valid. Its rules have no tests: give an action rule `stops` and `passes`.".into(),
            (_, 0) => format!("{} passed.", show::count(*tests, "test")),
            (_, failed) => format!("{failed} of {} failed.", show::count(*tests, "test")),
        };
        let mut lines: Vec<_> = described.chain(notices(&tested.cautions)).collect();
        lines.push(String::new());
        lines.extend(failed.chain([total]));
        lines.extend(tested.history.iter().flat_map(audit::what_would_have_happened));
        lines
    };
    match tested.checked.require_passed() {
        Ok(()) => screen.show(&tested, lines),
        Err(error) if as_json => screen.show_and_fail(&tested, lines, error),
        // The lines already name each failure.
        Err(_) => {
            screen.show(&tested, lines)?;
            screen.flush().and(Err(Stop::Reported(1)))
        }
    }
}

/// What rules do otherwise than their author thinks.
fn cautions_for(rules: &[AnyRule]) -> Vec<String> {
    let tools = Host::all_tools();
    let of_rule = |rule: &AnyRule| match rule {
        AnyRule::Tool(rule) => rule.cautions_for(&tools),
        AnyRule::Action(rule) => advice_that_it_stops(rule),
        _ => Vec::new(),
    };
    rules.iter().flat_map(of_rule).collect()
}

fn advice_that_it_stops(rule: &ActionRule) -> Vec<String> {
    let id = rule.id();
    let stopped = rule.instead().iter().filter(|command| rule.applies_to(&shell(command)));
    let caution = |command| {
        format!(
            "The rule {id} also stops `{command}`, which it points to. Add that to its `unless`."
        )
    };
    stopped.map(caution).collect()
}

fn notices(cautions: &[String]) -> impl Iterator<Item = String> {
    // Programs still get this one in JSON. People took it to mean that those rules stop nothing.
    let is_for_people =
        |caution: &&String| !caution.ends_with("are advisory: the host runs them itself.");
    cautions
        .iter()
        .filter(is_for_people)
        .map(|caution| format!("\n{}", Paint(NOTICE, safe(caution))))
}

fn list(
    service: &Heeded,
    measures: Measures,
    history: Option<Report>,
    global: &Global,
    screen: &mut Screen,
) -> Done {
    let active = measures.rules.iter().filter(|view| view.measure.state == State::Active);
    let active: Vec<_> =
        active.filter_map(|view| AnyRule::from_stored(&view.measure.body).ok()).collect();
    let has_action_rules = active.iter().any(|rule| matches!(rule, AnyRule::Action(_)));
    let of_hosts = super::hosts::installer(service, global)?.cautions(has_action_rules);
    let mut cautions = [cautions_for(&active), service.rule_cautions()?, of_hosts].concat();
    let changes = service.rule_changes().inspect_err(|error| cautions.push(format!("{error}.")));
    let unreviewed =
        changes.map(|changes| [changes.added, changes.changed].concat()).unwrap_or_default();
    screen.show(
        &Listing { measures, built_in: BUILT_IN, unreviewed, cautions, history },
        |listing| {
            let mut lines = measure::list(&listing.measures);
            if !listing.unreviewed.is_empty() {
                lines.push(heading(&format!(
                    "Unreviewed, in {RULE_FILE}, until `heeded sync` accepts them"
                )));
            }
            let described =
                |rule: &ChangedRule| format!("  {}  {}", show::id(&rule.id), safe(&rule.sentence));
            lines.extend(listing.unreviewed.iter().map(described));
            lines.push(heading("Always in force, so that an agent cannot switch Heeded off"));
            lines.extend(
                listing.built_in.iter().map(|rule| format!("  {}", Paint(FAINT, rule.sentence))),
            );
            lines.extend(notices(&listing.cautions));
            lines
        },
    )
}
