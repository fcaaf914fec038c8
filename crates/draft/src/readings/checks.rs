//! Checks that must pass before a commit, a push, a pull request or the end of a turn.

use super::Context;
use super::occasions::{Changes, Moment, Occasion};
use crate::command::Command;
use crate::files::sample_of;
use crate::language;
use crate::phrase::{Phrase, phrases};
use crate::prose::{Limits, NEGATION, Text, is_forbidding};
use crate::rule::{Keys, Rule, Test, add_new};

/// A longer block is a menu, of which any one command will do.
const MOST_REQUIRED: usize = 5;

phrases! {
    ORDER = r"\b(?:run|re-?run|running|execute|ensure|make sure|verify|pass(?:es)?|succeeds|regenerate|format|lint|check)\b|→|^(?:[^§]*: )?§|^$";
    NO_ORDER = r"\b(?:hooks?|ci|husky|lefthook|will|can|may|could|might|would)\b.*\brun|\brun automatically|\bruns\b
        |\b(?:consider|ask|optional(?:ly)?|ideally|recommended|skip|only|appropriate|applicable|relevant|affected)\b
        |\b(?:if|as|when|where) (?:needed|necessary|required|possible)\b";
    /// Once the occasion is taken out, a condition that is left is one that no check can see.
    OTHER_CONDITION = r"^(?:for|to|on) |\b(?:if|when|whenever) [^,:→]|\bunless\b";
    /// A title between a list and its occasion may narrow it, as "Frontend" does. These do not.
    ONLY_INTRODUCES = r"\b(?:run|following|these|must|mandatory|required|checks?|checklist|steps|commands)\b";
    ALTERNATIVE = r"\bor\b|/|\bfor\b|\blike\b";
    REMARK = r" - .*| ?\((?:[^§()]*|like [^()]*)\)";
    MENU = r"\b(?:if|or|optional|only|when|for|specific|single|alternative\w*)\b";
    /// These are steps of the work, and check nothing.
    NO_CHECK = r"^(?:cd|git (?:add|commit|checkout|switch|pull|fetch|rebase|log|stash)|gh|rm|cp|mv|cat|grep|rg|find|sed|curl|docker compose)\b|\b(?:dev|start|serve|watch)$";
    SETS_UP = r"^(?:git (?:push|diff)|\S+ (?:install|i|sync|ci))$";
    UNTIL = r"\buntil\b";
    WITHOUT = r"\b(?:never|do not) .*\bwithout\b|\bnot (?:complete|done|finished) until\b";
    CHECKS_IN_WORDS = r"^(?:[^:]*: )?(?:always |you must )?run (?:the |all )*((?:(?:unit )?tests?|test suite|lint(?:ing|ers?)?|type ?check(?:s|ing|er)?)
        (?:(?:,? and |, )(?:the )?(?:tests?|lint(?:ing|ers?)?|type ?check(?:s|ing|er)?))*)(?: (?:before|after)\b.*)?$";
}

/// Checks that are named in words, and what the commands for them look like.
static KINDS: [(&str, Phrase, Phrase); 3] = [
    ("tests", Phrase::new(&[r"\btest"]), Phrase::new(&[r"test|jest|tox|spec"])),
    ("lint", Phrase::new(&[r"\blint"]), Phrase::new(&[r"lint|clippy|ruff|biome|check|vet"])),
    ("type check", Phrase::new(&[r"\btype"]), Phrase::new(&[r"type|tsc|mypy|pyright|check"])),
];

/// Commands of which any one will do.
struct Check {
    name: String,
    commands: Vec<Command>,
}

pub(super) fn required(context: &Context<'_>) -> Vec<Rule> {
    let Some((occasion, rest)) = occasion_of(context) else { return Vec::new() };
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
            && (may_set_up || !SETS_UP.is_in(&stem))
    };
    let mut checks = in_the_sentence(&rest, context);
    checks.extend(in_the_block(context));
    checks.iter_mut().for_each(|check| check.commands.retain(is_a_check));
    checks.retain(|check| !check.commands.is_empty());
    if checks.is_empty() {
        checks = in_words(context);
    }
    let at_each_moment = |check| {
        moments
            .iter()
            .filter_map(|moment| gate(check, *moment, &changes, context))
            .collect::<Vec<_>>()
    };
    checks.iter().flat_map(at_each_moment).collect()
}

/// The occasion that a statement names or stands under, and its words without that.
fn occasion_of(context: &Context<'_>) -> Option<(Occasion, Text)> {
    let statement = context.statement;
    let (mut occasion, mut rest) = Occasion::in_words(&statement.text);
    while rest.take(&REMARK).is_some() {}
    if !statement.text.has(&WITHOUT) {
        rest = rest.until(&NEGATION);
    }
    let is_an_order = rest.has(&ORDER) || !statement.block.is_empty();
    if !is_an_order || rest.has(&NO_ORDER) || rest.has(&OTHER_CONDITION) || is_forbidding(statement)
    {
        return None;
    }
    if !occasion.moments.is_empty() {
        return Some((occasion, rest));
    }
    // What follows an item's first sentence explains it, and is no item of the list.
    let is_an_item = statement.is_first || statement.text.is_empty();
    for title in statement.titles.iter().filter(|_| is_an_item) {
        let (above, left) = Occasion::in_words(title);
        let is_doubtful = left.has(&NO_ORDER) || left.has(&OTHER_CONDITION);
        if above.is_named() && !is_doubtful {
            occasion =
                Occasion { moments: above.moments, changes: occasion.changes.or(above.changes) };
            break;
        } else if is_doubtful || !title.has(&ONLY_INTRODUCES) {
            break;
        }
    }
    occasion.is_named().then_some((occasion, rest))
}

fn in_the_sentence(words: &Text, context: &Context<'_>) -> Vec<Check> {
    let mut checks = Vec::<Check>::new();
    for (lead, span) in words.spans_with_their_leads() {
        let commands = context.survey.programs.commands_in(span);
        match checks.last_mut() {
            Some(last) if ALTERNATIVE.is_in(lead) => last.commands.extend(commands),
            _ => checks.extend(commands.into_iter().map(|command| Check::any_of(vec![command]))),
        }
    }
    checks
}

fn in_the_block(context: &Context<'_>) -> Vec<Check> {
    let lines = Vec::from_iter(
        context.statement.block.iter().filter(|line| line.may_be_shell && !line.is_bad),
    );
    let commands = lines.iter().flat_map(|line| context.survey.programs.commands_in(&line.code));
    let commands = Vec::from_iter(commands.take(4 * MOST_REQUIRED));
    if commands.len() > MOST_REQUIRED || lines.iter().any(|line| MENU.is_in(&line.comment)) {
        return vec![Check::any_of(commands)];
    }
    commands.into_iter().map(|command| Check::any_of(vec![command])).collect()
}

/// "Run the tests before committing" is met by any command of that kind which the file shows.
fn in_words(context: &Context<'_>) -> Vec<Check> {
    let Some(named) = context.statement.text.part(&CHECKS_IN_WORDS) else { return Vec::new() };
    let of_kind = |(name, _, looks): &(&str, Phrase, Phrase)| {
        let shown = context.survey.stems().iter().filter(|stem| looks.is_in(&stem.pattern()));
        let mut commands = Vec::from_iter(shown.take(4 * MOST_REQUIRED).cloned());
        let runner = context.survey.test_runner().filter(|_| *name == "tests");
        add_new(&mut commands, runner.into_iter().flat_map(Command::all_in));
        (!commands.is_empty()).then(|| Check { name: name.to_string(), commands })
    };
    KINDS.iter().filter(|(_, words, _)| named.has(words)).filter_map(of_kind).collect()
}

impl Check {
    fn any_of(commands: Vec<Command>) -> Self {
        let essence = commands.first().map(Command::essence);
        let words = essence.iter().flat_map(Command::words).filter(|word| *word != "run");
        let names = Vec::from_iter(words.map(|word| word.rsplit('/').next().unwrap_or(word)));
        Self { name: names.join(" "), commands }
    }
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
            let shown = language::shown_by(&needs.join("\n"));
            let known = [named, &shown, &context.survey.languages]
                .into_iter()
                .find(|languages| !languages.is_empty());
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
