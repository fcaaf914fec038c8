//! How commands must be run: through which runner, and with which flag.

use super::commands::on_commands;
use super::{Context, rivals};
use crate::command::{Command, ENVIRONMENTS, is_a_flag};
use crate::phrase::phrases;
use crate::prose::{Limits, NEGATION, Text, is_forbidding};
use crate::rule::{Rule, texts};

const PYTHON_TOOLS: [&str; 4] = ["pytest", "mypy", "ruff", "pyright"];

phrases! {
    THROUGH = r"\b(?:always|all|every|must|via|through|prefix(?:ed)?)\b|^prefer §$|^run (?:the )?tests (?:using|with) §$";
    FOR_PYTHON = r"^(?:always )?use § (?:for|to run) (?:all |any )?python(?: commands| scripts)?\b";
    RUNS = r"\b(?:use|run|execute|invoke|prefix(?:ed)?|executed|prefer)\b";
    VIA = r"^(?:always )?run (§) (?:via|through) §";
    OPENS_WITH_A_CONDITION = r"^(?:if|when|for|to|on|in)\b";
    ALWAYS_PASS = r"\b(?:always|must) (?:pass|use|include|add|specify) (?:the )?(§)";
    FLAG_TARGET = r"^(?:flag |option )?(?:(?:when|while) (?:running|using|calling|invoking)|with|to|for|on) (?:all |the )?(§|tests)$";
    RUN_WITH = r"^(?:you )?(?:always|must) run (§|(?:the |all )?tests) with (?:the )?§(?: flag)?$";
    pub(super) REASON = r"(?:^|,? )(?:so|because|since|otherwise|to (?:avoid|prevent|ensure|keep)|-)(?: .*)?$| ?\(.*| to$";
    ALWAYS_RUN = r"^(?:you )?(?:always|must) (?:use|run) (§)$";
    PROGRAM_WITH_FLAG = r"^§(?: -|:) (?:always )?use §";
    INSISTS = r"\b(?:always|must|required|non-interactive)\b";
    AS_A_DRAFT = r"\b(?:open|create|mark|submit)\w* (?:(?:all|your|every|new|the|a) )*prs? (?:as|in) (?:a )?drafts?(?: mode| by default| first)?$
        |\bprs? (?:must|should) (?:always )?be (?:\w+ (?:as|in) )?(?:a )?drafts?$|^(?:always )?(?:open|create) (?:a )?draft prs?(?: by default)?$
        |^(?:always )?(?:use|pass) (?:the )?--draft(?: flag)? (?:when|for) (?:creating |opening )?(?:a )?prs?$";
    REBASED_PULLS = r"^(?:always )?(?:use rebase (?:for|with|when) (?:git )?pull(?:s|ing)?|pull with (?:--)?rebase)$";
    SIGNED_OFF = r"(?:^|, |: )(?:always |you must )?sign(?:[ -]off (?:on )?(?:all |your |every )?commits?| (?:all |your )*commits with (?:a |the )?dco)\b|\bcommits? (?:must|should|need to) (?:be signed[ -]off|(?:have|include|carry) a (?:dco|signed-off-by|sign-off))\b
        |^(?:always )?(?:sign\b.*|use|commit with) git commit (?:-s|--signoff)\b|\b(?:dco|sign-?off)\b.* required\b";
}

pub(super) fn required(context: &Context<'_>) -> Vec<Rule> {
    let text = context.statement.text.until(&NEGATION);
    if is_forbidding(context.statement) || text.has(&OPENS_WITH_A_CONDITION) {
        return Vec::new();
    }
    let readings = [rivals::ruled_out, through_a_runner, required_flag, required_option_in_words];
    readings.into_iter().filter_map(|reading| reading(&text, context)).collect()
}

/// "Always use `uv run`", and "run tox via uv".
fn through_a_runner(text: &Text, context: &Context<'_>) -> Option<Rule> {
    let commands = Vec::from_iter(
        text.spans().iter().filter_map(|span| context.survey.programs.command(span)),
    );
    let is_a_runner = |command: &&Command| {
        let pattern = command.pattern();
        ENVIRONMENTS.contains(&pattern.trim_end_matches([' ', '*']))
    };
    let (runner, programs) = match text.part(&VIA) {
        Some(program) => {
            let runner = commands.iter().find_map(|command| Some(command.behind_its_runner()?.0));
            let named = commands.iter().find(is_a_runner).map(|runner| runner.pattern());
            (runner.map(String::from).or(named)?, program.spans().to_vec())
        }
        None if text.has(&FOR_PYTHON) => {
            let pattern = commands.first()?.pattern();
            let runner = ENVIRONMENTS.into_iter().find(|runner| pattern.starts_with(runner))?;
            (runner.to_owned(), texts(&[&["python", "python3"][..], &PYTHON_TOOLS].concat()))
        }
        None if text.has(&THROUGH) && text.has(&RUNS) => {
            let runner = commands.iter().find_map(environment_of)?;
            let is_another =
                |command: &&Command| command.is_bare() && !runner.starts_with(command.program());
            let named = Vec::from_iter(commands.iter().filter(is_another).map(Command::pattern));
            (runner.to_owned(), if named.is_empty() { texts(&PYTHON_TOOLS) } else { named })
        }
        None => return None,
    };
    let programs = Vec::from_iter(programs.iter().map(String::as_str));
    let mut rule =
        on_commands(&format!("through {runner}"), &programs, &Limits::default(), context);
    rule.passes = vec![rule.running(&format!("{runner} {}", programs.first()?))];
    rule.keys.unless = vec![runner.clone()];
    rule.instead = vec![runner];
    Some(rule)
}

/// The `uv run` of a command that has nothing behind it, or only a tool such as `pytest`.
fn environment_of(command: &Command) -> Option<&'static str> {
    let pattern = command.pattern();
    let runner = ENVIRONMENTS.into_iter().find(|runner| pattern.starts_with(runner))?;
    let stands_for_any = |(_, inner): (&str, Command)| {
        inner.program() == "*" || PYTHON_TOOLS.contains(&inner.program())
    };
    command.behind_its_runner().is_none_or(stands_for_any).then_some(runner)
}

/// "Always pass `--frozen`", where the command that takes it is plain to see.
fn required_flag(text: &Text, context: &Context<'_>) -> Option<Rule> {
    let command_in = |span: &String| context.survey.programs.command(span);
    if let Some(command) =
        text.until(&REASON).part(&ALWAYS_RUN).and_then(|code| command_in(code.spans().first()?))
    {
        let stem = command.stem();
        let [flag] = command.words().strip_prefix(stem.words())? else { return None };
        return is_a_flag(flag).then(|| with_flag(&stem.pattern(), &[flag], context));
    }
    if let Some(target) = text.until(&REASON).part(&RUN_WITH) {
        let flag = text.spans().get(target.spans().len()).filter(|flag| is_a_flag(flag))?;
        return Some(with_flag(&command_for(&target, context)?, &[flag], context));
    }
    let titles = &context.statement.titles;
    if text.has(&PROGRAM_WITH_FLAG)
        && (text.has(&INSISTS) || titles.iter().any(|title| title.has(&INSISTS)))
    {
        let [program, flag, ..] = text.spans() else { return None };
        let program = command_in(program)?.pattern();
        return is_a_flag(flag).then(|| with_flag(&program, &[flag], context));
    }
    let order = ALWAYS_PASS.places(text.words()).next()?;
    let flag = text.part(&ALWAYS_PASS)?.spans().first().filter(|flag| is_a_flag(flag))?.clone();
    let rest = text.after(order.end).until(&REASON);
    let has_the_flag = |command: &Command| command.pattern().contains(&flag);
    let command = match rest.part(&FLAG_TARGET) {
        Some(target) => command_for(&target, context)?,
        None if matches!(rest.words(), "" | "flag") => {
            let nearby =
                context.earlier.iter().chain(context.later).flat_map(|other| other.text.spans());
            nearby.filter_map(command_in).find(has_the_flag)?.stem().pattern()
        }
        None => return None,
    };
    Some(with_flag(&command, &[&flag], context))
}

/// The command that some words name, or that "the tests" stands for.
fn command_for(target: &Text, context: &Context<'_>) -> Option<String> {
    match target.spans().first() {
        Some(code) => Some(context.survey.programs.command(code)?.stem().pattern()),
        None => context.survey.test_runner().map(String::from),
    }
}

fn required_option_in_words(text: &Text, context: &Context<'_>) -> Option<Rule> {
    let spelled = text.until(&REASON).spelled();
    if AS_A_DRAFT.is_in(&spelled) {
        return Some(with_flag("gh pr create", &["--draft", "-d"], context));
    }
    if REBASED_PULLS.is_in(&spelled) {
        return Some(with_flag("git pull", &["--rebase", "-r", "--ff-only"], context));
    }
    SIGNED_OFF.is_in(&spelled).then(|| with_flag("git commit", &["--signoff", "-s"], context))
}

/// A rule on a command that has none of a flag's spellings. Its value may be one of several.
fn with_flag(command: &str, spellings: &[&str], context: &Context<'_>) -> Rule {
    let flag = spellings.first().unwrap_or(&"");
    let mut rule =
        on_commands(&format!("{command} with {flag}"), &[command], &Limits::default(), context);
    let with_any_value = |flag: &&str| match flag.split_once([' ', '=']) {
        Some((name, value)) => format!("{command} {name} *{value}*"),
        None => format!("{command} {flag}"),
    };
    rule.keys.unless = spellings.iter().map(with_any_value).collect();
    // `vitest run` says the same as `vitest --run`.
    rule.keys.unless.extend((*flag == "--run").then(|| format!("{command} run")));
    rule.passes = vec![rule.running(&format!("{command} {flag}"))];
    rule.instead = vec![format!("{command} {flag}")];
    rule
}
