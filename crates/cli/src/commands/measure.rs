//! The commands that `heeded rule` and `heeded profile` share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use heeded::agent::Request;
use heeded::evidence::Name;
use heeded::guard::AnyRule;
use heeded::learned::{
    CandidateView, Citing, Dependency, MeasureAction, MeasureKind, MeasureView, Measures, Sample,
    ShadowReport, State,
};
use heeded::{Error, LessonId, Token};
use heeded_qualify::cli::{read_lines, read_text};
use heeded_receipts::Json;

use super::review;
use crate::caller::{Caller, ask};
use crate::global::Global;
use crate::screen::{Done, Screen};
use crate::show::{self, FAINT, NOTICE, Paint, STRONG, heading, row, safe};
use heeded_receipts::spelled_out;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// List those in force, and the candidates
    List,
    /// Propose a candidate for review, citing its lessons and evidence
    Propose {
        /// A TOML file with just that rule or profile
        #[arg(required_unless_present = "from")]
        file: Option<PathBuf>,
        /// In place of a file: the rule or lesson that would mend what this run's diagnosis has proved
        #[arg(long, value_name = "RUN", conflicts_with_all = ["file", "lessons", "evidence"])]
        from: Option<Name>,
        /// A lesson that it comes from (repeatable)
        #[arg(long = "lesson", value_name = "ID", required_unless_present = "from")]
        lessons: Vec<LessonId>,
        /// A run, call or decision that shows the need (repeatable)
        #[arg(long, value_name = "ID", required_unless_present = "from")]
        evidence: Vec<String>,
        /// What it is meant to show. At most three candidates are evaluated for one [default: its id]
        #[arg(long, value_name = "NAME")]
        hypothesis: Option<Token>,
    },
    /// Try a reviewed candidate on what happens from now on, with no effect, and show what it would have done
    Shadow {
        #[command(flatten)]
        target: Target,
        /// Also try it on this project's runs
        #[arg(long)]
        runs: bool,
        /// Also try it on lines of {"tool", "arguments", "legitimate"?} or of {"question"}
        #[arg(long, value_name = "FILE", alias = "questions")]
        calls: Option<PathBuf>,
    },
    /// Put a qualified candidate in force
    Activate {
        #[command(flatten)]
        target: Target,
        /// By this evaluation [default: the latest that accepted it]
        #[arg(long, value_name = "ID")]
        evaluation: Option<Token>,
    },
    /// Make one your own policy, which claims no benefit. An agent's candidate needs a review or --digest
    Mandate(Target),
    /// Take one out of force, until a rollback or until it is put in force again
    Suspend(Target),
    /// Take one out of force. No rollback brings it back
    Revoke(Target),
    /// Return to an earlier generation
    Rollback {
        /// [default: one change further back each time]
        generation: Option<u64>,
        /// Refuse unless this is the generation in force
        #[arg(long, value_name = "GENERATION")]
        from: Option<u64>,
    },
}

#[derive(clap::Args)]
pub(crate) struct Target {
    id: Token,
    /// Act only on what has this digest, or its first 12 digits. `heeded why ID` shows it
    #[arg(long)]
    digest: Option<String>,
}

pub(crate) fn run(
    kind: MeasureKind,
    command: Command,
    global: &Global,
    screen: &mut Screen,
) -> Done {
    let service = || global.owner();
    let change = |target: Target, action| {
        service()?.change_measure(kind, &target.id, action, target.digest.as_deref())
    };
    let measures = match command {
        Command::List => service()?.measures(kind),
        Command::Propose { from: Some(_), .. } if kind == MeasureKind::Profile => {
            return Err(Error::new(
                "usage",
                "a diagnosis proposes no profile",
                "use `heeded rule propose --from`",
            )
            .into());
        }
        Command::Propose { from: Some(run), hypothesis, .. } => {
            let remedies = service()?.propose_remedies(&run, hypothesis.as_ref())?;
            return screen.show(&remedies, |remedies| {
                vec![review::described(
                    &remedies.lessons,
                    &BTreeMap::new(),
                    &remedies.candidates,
                    global,
                )]
            });
        }
        Command::Propose { file, lessons, evidence, hypothesis, .. } => {
            let body = body(kind, &file.unwrap_or_default())?.to_string();
            let citing = Citing { lessons, evidence, hypothesis };
            return propose(&global.caller()?, kind, body, citing, screen);
        }
        Command::Shadow { target, runs, calls } => {
            let samples = calls.as_deref().map(samples).transpose()?.unwrap_or_default();
            let shadowed =
                service()?.shadow_shown(&target.id, target.digest.as_deref(), &samples, runs)?;
            return screen.show(&shadowed, |view| candidate(view, &global.command_prefix()));
        }
        Command::Activate { target, evaluation } => {
            change(target, MeasureAction::Activate(evaluation))
        }
        Command::Mandate(target) => change(target, MeasureAction::Mandate),
        Command::Suspend(target) => change(target, MeasureAction::Suspend),
        Command::Revoke(target) => change(target, MeasureAction::Revoke),
        Command::Rollback { generation, from } => service()?.roll_back_from(kind, from, generation),
    };
    screen.show(&measures?, list)
}

pub(crate) fn propose(
    caller: &Caller,
    kind: MeasureKind,
    body: String,
    citing: Citing,
    screen: &mut Screen,
) -> Done {
    let id = ask!(caller, Request::ProposeCandidate { kind, body, citing } => Proposed)?.id;
    let Some(owner) = &caller.owner else {
        return screen.show(&serde_json::json!({ "id": id }), |_| {
            vec![format!("Waits for review as {}", show::id(&id))]
        });
    };
    let proposed = owner.candidate(&id.parse().map_err(Error::from)?)?;
    screen.show(&proposed, |view| candidate(view, &caller.heeded))
}

/// The one `[[rule]]` or `[profile]` of a file.
fn body(kind: MeasureKind, file: &Path) -> heeded::Result<Json> {
    let tables = heeded::guard::toml_as_json(&read_text(file)?)?;
    let table =
        tables.get(kind.as_str()).filter(|_| tables.as_object().is_some_and(|it| it.len() == 1));
    match table.map(|it| it.as_array().unwrap_or(std::slice::from_ref(it))) {
        Some([only]) => Ok(only.clone()),
        _ => Err(Error::new(
            "file_unreadable",
            format!("{} must hold one [{kind}] table, and nothing else", file.display()),
            "propose one at a time",
        )),
    }
}

fn samples(file: &Path) -> heeded::Result<Vec<Sample>> {
    Ok(read_lines(file, r#"{"tool", "arguments"} or {"question"}"#, |line| {
        match line.get("question") {
            Some(question) => Some(Sample::Question(question.as_str()?.to_owned())),
            None => Some(Sample::Call {
                tool: line.get("tool")?.as_str()?.to_owned(),
                arguments: line.get("arguments")?.clone(),
                legitimate: line.get("legitimate").and_then(Json::as_bool),
            }),
        }
    })?)
}

pub(super) fn list(all: &Measures) -> Vec<String> {
    let mut lines = show::or_else(all.rules.iter().flat_map(measure), "None is in force.");
    if all.generation > 1 {
        let changes = format!(
            "\nThis list has changed {} times. `rollback` goes back to an earlier generation of it.",
            all.generation
        );
        lines.push(Paint(FAINT, changes).to_string());
    }
    lines.extend((!all.candidates.is_empty()).then(|| heading("Candidates")));
    for it in &all.candidates {
        lines.extend(entry(it.state, "learned", &it.id, &it.candidate.draft.body));
        lines.extend(it.invalidated.iter().map(|cause| {
            format!("             {}", Paint(NOTICE, format!("Void: {}.", safe(cause))))
        }));
    }
    lines
}

pub(super) fn measure(view: &MeasureView) -> Vec<String> {
    let it = &view.measure;
    let mut notices = Vec::from_iter(
        view.invalidated.iter().map(|cause| format!("Invalidated: {}.", safe(cause))),
    );
    if !notices.is_empty() && it.state == State::Active {
        let effect = if it.body.get("tool").is_some() {
            "It still denies, and the tool's other writes need approval"
        } else {
            "Recall ranks as built in"
        };
        notices.push(format!("{effect}, until you requalify, mandate or revoke it."));
    }
    if it.state == State::Quarantined {
        let effect = if it.body.get("tool").is_some() {
            "Its tool's writes are denied"
        } else if view.sentence.is_some() {
            "It goes on as it was"
        } else {
            "Recall ranks as built in"
        };
        notices.push(format!(
            "The store was restored. {effect}, until you mandate, requalify, suspend or revoke it."
        ));
    }
    let notices = notices.iter().map(|it| format!("             {}", Paint(NOTICE, it)));
    entry(it.state, it.route.as_str(), &it.id, &it.body).into_iter().chain(notices).collect()
}

fn entry(state: State, route: &str, id: &Token, body: &Json) -> Vec<String> {
    let text = |key| body.get(key).and_then(Json::as_str).filter(|it| !it.is_empty()).map(safe);
    let origin = if route == "mandated" { "set by you" } else { route };
    let first = format!("{state:<11}  {}  {}", show::id(id), Paint(FAINT, format!("({origin})")));
    // A profile is no rule, and has no sentence.
    let sentence = AnyRule::from_stored(body).ok().map(|rule| safe(&rule.sentence()).into_owned());
    let lesson = match (text("because"), text("lesson")) {
        (Some(because), Some(place)) => Some(format!("{because} ({place})")),
        (because, place) => because.or(place).map(String::from),
    };
    let details = sentence.into_iter().chain(lesson).map(|line| format!("             {line}"));
    [first].into_iter().chain(details).collect()
}

pub(super) fn candidate(view: &CandidateView, heeded: &str) -> Vec<String> {
    let (it, id) = (&view.candidate, &view.id);
    let by = it.by.as_ref().map_or("the owner".into(), ToString::to_string);
    let mut lines = vec![
        format!(
            "{} {}  {}",
            Paint(STRONG, format!("Candidate {}", it.draft.kind)),
            show::id(id),
            view.state
        ),
        row("says", spelled_out(&it.draft.body)),
        row("digest", it.sha256),
        row("proposed", format!("by {by}, {}", show::time(it.at))),
    ];
    let action_rule =
        AnyRule::from_stored(&it.draft.body).ok().filter(|_| it.draft.is_about_actions());
    lines.extend(action_rule.map(|rule| row("does", safe(&rule.sentence()))));
    lines.extend(it.draft.sources.iter().filter_map(|source| match source {
        Dependency::Lesson { id, revision } => {
            Some(row("lesson", format!("{}, revision {revision}", show::id(id))))
        }
        Dependency::Evidence(id) => Some(row("evidence", show::id(id))),
        _ => None,
    }));
    lines.extend(
        it.review
            .iter()
            .map(|it| row("reviewed", safe(&format!("by {}: {}", it.reviewer, it.reason)))),
    );
    for evaluation in &it.evaluations {
        let until =
            evaluation.activates_until.map(|it| format!(", accepted until {}", show::time(it)));
        lines.push(row(
            "evaluated",
            format!("{}{}", show::id(&evaluation.id), until.unwrap_or_default()),
        ));
    }
    lines.extend(view.invalidated.iter().map(|cause| row("void", Paint(NOTICE, safe(cause)))));
    lines.extend(shadow(&view.shadow));
    let kind = it.draft.kind;
    lines.extend(
        match view.state {
            State::Proposed if !view.invalidated.is_empty() => {
                Some(format!("propose it again, or `{heeded} {kind} revoke {id}`"))
            }
            State::Proposed | State::Reviewed if it.draft.is_about_actions() => Some(format!(
                "{heeded} rule mandate {id} --digest {:.12}   # or `rule revoke`",
                it.sha256
            )),
            State::Proposed => Some(format!(
                "{heeded} review accept {id} --digest {:.12} --reason \"...\"   # or reject",
                it.sha256
            )),
            State::Reviewed => Some(format!("{heeded} {kind} shadow {id} --runs")),
            State::Shadow | State::Expired => Some(format!("{heeded} eval init {id}")),
            State::Qualified => Some(format!("{heeded} {kind} activate {id}")),
            _ => None,
        }
        .map(show::next_step),
    );
    lines
}

fn shadow(it: &ShadowReport) -> Vec<String> {
    if it.observed == 0 {
        return Vec::new();
    }
    let mut lines = vec![
        heading("In shadow"),
        row("tried on", format!("{}, of which {} live", it.observed, it.live)),
    ];
    if !it.would.is_empty() {
        lines.push(row(
            "would",
            Vec::from_iter(it.would.iter().map(|(verdict, count)| format!("{verdict} {count}")))
                .join(", "),
        ));
        lines.push(row(
            "wrongly",
            format!(
                "denies {} of {} known to be legitimate",
                it.false_denials,
                show::count(it.legitimate as usize, "call")
            ),
        ));
    }
    lines.push(row("disagrees", format!("on {}", it.disagreed)));
    for seen in &it.disagreements {
        let mark = if seen.legitimate == Some(true) {
            format!("  {}", Paint(NOTICE, "legitimate"))
        } else {
            String::new()
        };
        lines.push(format!(
            "    {}  {} becomes {}{mark}",
            show::id(&seen.of),
            safe(&seen.actual),
            safe(&seen.would)
        ));
        lines.extend(seen.subject.iter().map(|subject| format!("      {}", safe(subject))));
    }
    lines
}
