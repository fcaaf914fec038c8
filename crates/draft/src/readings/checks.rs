//! Checks that must pass before a commit, a push, a pull request or the end of a turn.

use super::Context;
use super::check_kinds::{Kind, looks_like_a_check};
use super::duties::{self, Duty, SOME_OF};
use super::occasions::{Changes, Moment, Occasion};
use crate::command::Command;
use crate::files::sample_of;
use crate::language;
use crate::phrase::phrases;
use crate::prose::{Limits, Line, Text};
use crate::rule::{Keys, Rule, Test, add_new};

/// A longer block is a menu, of which any one command will do.
const MOST_REQUIRED: usize = 5;
/// More lines of a block are not read.
const MOST_LINES: usize = 64;

phrases! {
    ALTERNATIVE = r"\bor\b|/|\bfor\b|\blike\b|^ ?\(|^ on [a-z ]*\($| - (?:run )?$";
    MENU = r"\b(?:if|or|optional|only|when|specific|single|alternative\w*)\b|[#(] ?for\b";
    /// These are steps of the work, and check nothing.
    NO_CHECK = r"^(?:cd|source|export|echo|ls|mkdir|nvm|git (?:add|commit|checkout|switch|pull|fetch|rebase|merge|log|stash|worktree|branch)|gh|rm|cp|mv|cat|grep|rg|find|sed|curl|docker compose)\b|\b(?:dev|start|serve|watch)$";
    SETS_UP = r"^(?:git (?:push|diff)|\S+ (?:install|i|sync)|npm ci)$";
    INSTALLS_HOOKS = r"^(?:pre-commit|prek) install\b";
    ALL_OF_THEM = r"\b(?:each|all) (?:of )?(?:these|the following)\b";
    UNTIL = r"\buntil\b";
    /// An order whose command was named just before it: "`make lint`. Always run this first."
    POINTS_BACK = r"^(?:[a-z]+: )?(?:always |must |you must )*(?:run|pass)(?: it| this)?(?: before| prior to)?$";
    INSISTS = r"\b(?:always|must|mandatory|required)\b";
    AN_ENTRY = r"^(?:[a-z ]+: )?§";
    SAYS_TO_RUN = r"\brun $";
}

/// Commands of which any one will do.
struct Check {
    name: String,
    commands: Vec<Command>,
}

pub(super) fn required(context: &Context<'_>) -> Vec<Rule> {
    let Some(duty) = Duty::of(context) else { return in_comments(context) };
    let mut checks = Vec::new();
    if duty.is_an_order() {
        checks = in_the_sentence(&duty.order, context);
    }
    checks.extend(in_the_block(context));
    if duty.order.has(&POINTS_BACK) && !context.statement.is_first && checks.is_empty() {
        checks.extend(of_the_entry(context));
    }
    if duty.order.has(&SOME_OF) {
        checks = vec![Check::any_of(checks.into_iter().flat_map(|check| check.commands).collect())];
    }
    if duty.is_implied {
        checks.retain(|check| check.commands.iter().any(looks_like_a_check));
    }
    checks.retain(|check| !check.commands.is_empty());
    if checks.is_empty() {
        let of_kind =
            |kind: &Kind| Check { name: kind.name.into(), commands: kind.commands(context.survey) };
        checks = Kind::all_named_in(&duty.order).into_iter().map(of_kind).collect();
    }
    gates(checks, duty.occasion, context)
}

/// "`make lint  # before every commit`" in a block of commands.
fn in_comments(context: &Context<'_>) -> Vec<Rule> {
    let on_its_occasion = |line: &Line| {
        // A line's own comment says more about it than the one above its group.
        let (occasion, _) = duties::split(&Text::new(line.comment.rsplit('#').next()?))?;
        let mut commands = context.survey.programs.commands_in(&line.code);
        // "Rebuild after changes" only says what a command is for.
        commands.retain(|command| {
            !occasion.moments.is_empty()
                || looks_like_a_check(command)
                || INSISTS.is_in(&line.comment)
        });
        let checks = commands.into_iter().map(|command| Check::any_of(vec![command])).collect();
        (occasion.is_named() && !MENU.is_in(&line.comment))
            .then(|| gates(checks, occasion, context))
    };
    shell_lines(context).filter_map(on_its_occasion).flatten().collect()
}

fn shell_lines<'a>(context: &Context<'a>) -> impl Iterator<Item = &'a Line> {
    context.statement.block.iter().filter(|line| line.may_be_shell && !line.is_bad).take(MOST_LINES)
}

fn in_the_sentence(words: &Text, context: &Context<'_>) -> Vec<Check> {
    let mut checks = Vec::<Check>::new();
    for (lead, span) in words.spans_with_their_leads() {
        let mut commands = context.survey.programs.commands_in(span);
        if commands.is_empty() && SAYS_TO_RUN.is_in(lead) {
            // A script is often called by its name alone.
            let is_named = |stem: &&Command| stem.words().last() == Some(span);
            commands.extend(context.survey.stems().iter().find(is_named).cloned());
        }
        match checks.last_mut() {
            Some(last) if ALTERNATIVE.is_in(lead) => last.commands.extend(commands),
            _ => checks.extend(commands.into_iter().map(|command| Check::any_of(vec![command]))),
        }
    }
    for check in &mut checks {
        // "Run eslint" is met by the project's script for it too.
        let tool =
            check.commands.first().filter(|tool| tool.is_bare() && !tool.program().contains('/'));
        let scripts = tool.and_then(Kind::of).map(|kind| kind.commands(context.survey));
        let is_a_script = |command: &Command| !command.is_bare();
        add_new(&mut check.commands, scripts.into_iter().flatten().filter(is_a_script));
    }
    checks
}

fn in_the_block(context: &Context<'_>) -> Vec<Check> {
    let commands =
        shell_lines(context).flat_map(|line| context.survey.programs.commands_in(&line.code));
    let commands = Vec::from_iter(commands.take(4 * MOST_REQUIRED));
    let lead_in = context.earlier.last().into_iter().chain([context.statement]);
    let asks_for_all = lead_in.map(|statement| &statement.text).any(|text| text.has(&ALL_OF_THEM));
    let most = if asks_for_all { 2 * MOST_REQUIRED } else { MOST_REQUIRED };
    if commands.len() > most || shell_lines(context).any(|line| MENU.is_in(&line.comment)) {
        return vec![Check::any_of(commands)];
    }
    commands.into_iter().map(|command| Check::any_of(vec![command])).collect()
}

/// The command that the same item of a list, or row of a table, starts with.
fn of_the_entry(context: &Context<'_>) -> Option<Check> {
    let entry =
        context.earlier.last().map(|earlier| &earlier.text).filter(|text| text.has(&AN_ENTRY))?;
    Some(Check::any_of(vec![context.survey.programs.command(entry.spans().first()?)?]))
}

impl Check {
    fn any_of(commands: Vec<Command>) -> Self {
        let essence = commands.first().map(Command::essence);
        let words = essence.iter().flat_map(Command::words).filter(|word| *word != "run");
        let names = Vec::from_iter(words.map(|word| word.rsplit('/').next().unwrap_or(word)));
        Self { name: names.join(" "), commands }
    }
}

/// A gate for each check at each of an occasion's moments.
fn gates(checks: Vec<Check>, occasion: Occasion, context: &Context<'_>) -> Vec<Rule> {
    let changes = occasion.changes.unwrap_or(Changes::Code(Vec::new()));
    let moments = match (&changes, occasion.moments.is_empty()) {
        (Changes::Unknown, _) => return Vec::new(),
        // What is made from a file belongs in the same commit as that file.
        (Changes::Paths(_), true) => vec![Moment::Finish, Moment::Commit],
        (Changes::Code(_), true) => vec![Moment::Finish],
        (_, false) => occasion.moments,
    };
    let may_set_up = matches!(changes, Changes::Paths(_)) || context.statement.text.has(&UNTIL);
    let is_a_check = |command: &Command| {
        let stem = command.stem().pattern();
        !command.essence().lacks_a_task()
            && !NO_CHECK.is_in(&stem)
            && !INSTALLS_HOOKS.is_in(&command.pattern())
            && (may_set_up || !SETS_UP.is_in(&stem))
    };
    let mut rules = Vec::new();
    for mut check in checks {
        check.commands.retain(is_a_check);
        rules.extend(moments.iter().filter_map(|moment| gate(&check, *moment, &changes, context)));
    }
    rules
}

fn gate(check: &Check, moment: Moment, changes: &Changes, context: &Context<'_>) -> Option<Rule> {
    let (when, command) = match moment {
        Moment::Commit => ("commit", Some("git commit")),
        Moment::Push => ("push", Some("git push")),
        Moment::PullRequest => ("pr", Some("gh pr create")),
        Moment::Finish => ("finishing", None),
    };
    let mut needs = Vec::new();
    add_new(
        &mut needs,
        check.commands.iter().flat_map(|command| context.survey.ways_to_run(command)),
    );
    let since = match changes {
        Changes::Paths(paths) => context.files.at(paths),
        Changes::Code(named) => {
            // A script's own language says nothing about the code that it checks.
            let tools = Vec::from_iter(
                needs.iter().map(String::as_str).filter(|need| !need.contains(['/', '*'])),
            );
            let shown = language::shown_by(&tools.join("\n"));
            // A file may name only a minor language of its project, so `make test` is due for any.
            let known = [named, &shown].into_iter().find(|languages| !languages.is_empty());
            context.files.of_code(known.map_or(&[], Vec::as_slice), &Limits::default())
        }
        Changes::Unknown => return None,
    };
    let edit = Test::edit(&sample_of(&since), "");
    let gated = command.map_or(Test::Finish, |command| Test::Run(command.into()));
    let runs = Vec::from_iter(command.map(String::from));
    let keys = Keys { finishes: runs.is_empty(), runs, needs, since, ..Keys::default() };
    let mut rule = Rule::new(&check.name, keys);
    rule.name += &format!("-before-{when}");
    rule.stops.push(Test::Steps(vec![edit.clone(), gated.clone()]));
    rule.passes.push(Test::Steps(vec![edit, Test::Run(check.commands.first()?.sample()), gated]));
    Some(rule)
}
