//! "Never run `git stash`", "use pnpm, not npm" and "no `--no-verify`".

use super::Context;
use crate::command::{Command, ENVIRONMENTS, is_a_flag};
use crate::phrase::phrases;
use crate::prose::{Ban, Item, Limits, NEGATION, Verb};
use crate::rule::{Keys, Rule, Test, slug, texts};

/// An agent needs these for much else than what a lesson has in mind.
const EVERYDAY: [&str; 7] = ["cat", "sed", "awk", "bash", "sh", "cd", "echo"];

/// More lines of a code block are not read as examples.
const MOST_EXAMPLES: usize = 16;

/// Forms that only look, and that nobody means to forbid.
const HARMLESS: [(&str, &[&str]); 4] = [
    ("git stash", &["git stash list", "git stash show"]),
    ("git clean", &["git clean --dry-run", "git clean -n"]),
    ("git push", &["git push --dry-run"]),
    ("git rebase", &["git rebase --abort"]),
];

/// Flags that are named without their command.
const FLAGS: [(&str, &[&str]); 6] = [
    ("--no-verify", &["git commit --no-verify", "git push --no-verify"]),
    ("--amend", &["git commit --amend"]),
    ("--force-with-lease", &["git push --force-with-lease"]),
    ("--no-gpg-sign", &["git commit --no-gpg-sign"]),
    ("--hard", &["git reset --hard"]),
    ("--release", &["cargo --release"]),
];

phrases! {
    RECOMMENDS = r"^(?:instead,? )?(?:always |only )?(?:use|run|prefer) ";
    /// The objection is to running everything, so a narrower run keeps the rule.
    ABOUT_THE_WHOLE = r"\b(?:all (?:packages|tests|the)|entire|full|whole|everything|bare|(?:monorepo|repo|workspace|project)-wide|root)\b";
    IN_TESTS = r"§ in (?:the )?tests\b";
    /// "No npm packages" is not about running npm.
    NOT_THE_PROGRAM = r"§ (?:packages?|modules?|library|crate|imports?|apis?|types?|globals?|helpers?|fixtures?|markers?|style|files?)\b";
    /// "`--force` with `git push`".
    FLAG_OF_A_COMMAND = r"^(?:the )?§(?: flag| option)? (?:with|to|on|for|when (?:running|using|calling)) §$";
    /// A short flag, or `--force`, means different things to different programs.
    DISTINCTIVE_FLAG = r"^--[a-z]+(?:-[a-z]+)+$";
}

pub(super) fn forbidden(item: &Item, ban: &Ban, context: &Context<'_>) -> Vec<Rule> {
    let plainly = item.code().filter(|_| matches!(item.verb, Verb::Use | Verb::Run));
    let as_a_means = item.means().filter(|means| FLAGS.iter().any(|(flag, _)| flag == means));
    let plainly = plainly.filter(|_| !item.object.has(&NOT_THE_PROGRAM));
    let joined = match item.object.spans() {
        [flag, command] if is_a_flag(flag) && item.object.has(&FLAG_OF_A_COMMAND) => {
            Some(format!("{command} {flag}"))
        }
        _ => None,
    };
    let Some(code) = plainly.or(as_a_means).or(joined.as_deref()) else { return Vec::new() };
    let is_of_a_files_text = ban.limits.paths.iter().any(|path| !path.ends_with(['/', '*']));
    // What a test or a production system may run says nothing about the agent's own shell.
    let is_of_other_code = ban.limits.spares_tests || context.statement.text.has(&IN_TESTS);
    if is_of_a_files_text || is_of_other_code || ban.limits.spares_code {
        return Vec::new();
    }
    let commands = match context.survey.programs.command(code) {
        Some(command) => vec![command],
        None if is_a_flag(code) => with_the_flag(code, context),
        None if code == "@latest" => ["npx", "uvx"]
            .iter()
            .flat_map(|runner| Command::all_in(&format!("{runner} *{code}")))
            .collect(),
        None if item.verb == Verb::Run && !code.contains(['(', '&', '/']) => Command::all_in(code),
        None => Vec::new(),
    };
    let mut rules = Vec::from_iter(
        commands.into_iter().filter(can_be_checked).map(|command| against(&command, ban, context)),
    );
    if is_a_flag(code) || code.starts_with('@') {
        rules.iter_mut().for_each(|rule| rule.name = slug(&format!("no {code} option")));
    }
    rules
}

/// The commands of a code block that a comment marks as wrong, beside others that are right.
pub(super) fn shown_as_wrong(context: &Context<'_>) -> Vec<Rule> {
    let programs = &context.survey.programs;
    let lines = || context.statement.block.iter().filter(|line| line.may_be_shell);
    let right = lines().filter(|line| !line.is_bad).filter_map(|line| programs.command(&line.code));
    let right = Vec::from_iter(right.take(MOST_EXAMPLES));
    let wrong =
        lines().filter(|line| line.is_condemned()).filter_map(|line| programs.command(&line.code));
    let ban = Ban { items: Vec::new(), limits: Limits::default(), instead: Vec::new() };
    let rule = |wrong: Command| {
        // Where the right way is another program, the arguments are only an example.
        let is_another_program =
            !right.is_empty() && right.iter().all(|right| right.program() != wrong.program());
        let command = if is_another_program { wrong.stem() } else { wrong };
        can_be_checked(&command).then(|| against(&command, &ban, context))
    };
    wrong.take(MOST_EXAMPLES).filter_map(rule).collect()
}

fn can_be_checked(command: &Command) -> bool {
    let is_everyday = command.is_bare() && EVERYDAY.contains(&command.program());
    !is_everyday && !command.sets_a_variable
}

fn with_the_flag(flag: &str, context: &Context<'_>) -> Vec<Command> {
    let known = FLAGS.iter().find(|(name, _)| *name == flag).map(|(_, commands)| texts(commands));
    let spans = context.statement.text.spans().iter();
    let beside_it = spans.filter_map(|span| context.survey.programs.command(span)).next();
    let beside_it = beside_it.map(|command| vec![format!("{} {flag}", command.stem().pattern())]);
    let anywhere = DISTINCTIVE_FLAG.is_in(flag).then(|| vec![format!("* {flag}")]);
    known
        .or(beside_it)
        .or(anywhere)
        .iter()
        .flatten()
        .flat_map(|line| Command::all_in(line))
        .collect()
}

fn against(command: &Command, ban: &Ban, context: &Context<'_>) -> Rule {
    let (pattern, stem) = (command.pattern(), command.stem().pattern());
    let mut rule = on_commands(
        &format!("no {}", pattern.replace(" .", " dot ")),
        &[&pattern],
        &ban.limits,
        context,
    );
    let unless = &mut rule.keys.unless;
    let harmless = HARMLESS
        .iter()
        .filter(|(name, _)| *name == pattern || (*name == stem && stem != "git stash"));
    unless.extend(harmless.flat_map(|(_, forms)| texts(forms)));
    unless.extend(command.is_bare().then(|| format!("{pattern} --version")));
    for allowed in ban.limits.lacking.iter().chain(&ban.limits.excepted) {
        match context.survey.programs.command(allowed) {
            Some(allowed) => unless.push(allowed.pattern()),
            None if is_a_flag(allowed) => unless.push(format!("{stem} {allowed}")),
            None => unless.push(format!("{pattern} *")),
        }
    }
    let objection =
        context.statement.text.after(context.statement.text.until(&NEGATION).words().len());
    if objection.has(&ABOUT_THE_WHOLE) && pattern == stem && !command.lacks_a_task() {
        unless
            .extend(["*", "--filter", "-F", "-p"].map(|narrower| format!("{pattern} {narrower}")));
    }
    let next = context.later.iter().take(2).filter(|later| later.text.has(&RECOMMENDS));
    let named = ban.instead.iter().chain(next.flat_map(|later| later.text.spans().first()));
    let is_another = |code: &&String| {
        context.survey.programs.command(code).is_some_and(|other| other != *command)
    };
    rule.instead.extend(named.filter(is_another).take(2).cloned());
    // "Use `uv run`, never bare `pytest`" lets `pytest` run behind that.
    let is_chosen = |runner: &&str| {
        rule.instead
            .iter()
            .any(|code| runner.starts_with(code.as_str()) || code.starts_with(runner))
    };
    // "Never run `python` directly" means the runner that the rest of the file speaks of.
    let is_the_files_own = |runner: &str| {
        let is_of_python = command.is_bare() && command.program().starts_with("python");
        is_of_python && runner.split(' ').next().is_some_and(|tool| context.survey.mentions(tool))
    };
    let runners = ENVIRONMENTS
        .iter()
        .copied()
        .filter(|runner| is_chosen(runner) || is_the_files_own(runner))
        .filter(|_| !command.program().starts_with("pip"));
    rule.keys.unless.extend(runners.map(String::from));
    if let [only] = rule.instead.as_slice()
        && !only.contains(' ')
        && command.is_bare()
    {
        rule.name = slug(&format!("use {only}"));
        // A rule cannot tell some programs apart, such as `python` and `python3`.
        rule.passes.push(rule.running(only));
    }
    rule
}

/// A rule on these commands, in the folders that the order holds in, with its tests.
pub(super) fn on_commands(
    name: &str,
    patterns: &[&str],
    limits: &Limits,
    context: &Context<'_>,
) -> Rule {
    let mut within = context.files.working_folders(limits);
    let spared = context.files.spared(limits);
    if !spared.is_empty() && within.is_empty() {
        within.push("**".into());
    }
    within.extend(spared);
    let mut rule = Rule::new(name, Keys { runs: texts(patterns), within, ..Keys::default() });
    let first = patterns.first().unwrap_or(&"").replace('*', "example");
    rule.stops.push(rule.running(&first));
    rule.passes.push(Test::Run(format!("echo {}", shlex::try_quote(&first).unwrap_or_default())));
    rule
}
