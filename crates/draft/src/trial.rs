//! Trying a rule on its own tests, and on all that its file recommends.

use regex::RegexSet;

use crate::command::Command;
use crate::files::sample_of;
use crate::rule::{Rule, Test, add_new};
use crate::survey::{Recommended, Survey};
use crate::{Reason, Surroundings};

/// A rule that needs more exemptions than this misreads its file.
const MOST_EXEMPTIONS: usize = 4;
/// More of a file's recommendations are not tried on one rule.
const MOST_TRIED: usize = 256;

/// The rule, narrowed so that it stops nothing that its file recommends, or why there is none.
pub(crate) fn tried(
    mut rule: Rule,
    line: u32,
    survey: &Survey,
    surroundings: &dyn Surroundings,
) -> Result<Rule, Reason> {
    let failures = |rule: &Rule| {
        surroundings.failed_tests(&rule.to_toml("draft", "", "draft")).ok_or(Reason::FailedItsTests)
    };
    if !failures(&rule)?.is_empty() {
        return Err(Reason::FailedItsTests);
    }
    let mut suspects = suspects(&rule, line, survey);
    let mut last_conflict = None;
    for exemptions in 0.. {
        let passes = suspects.iter().map(|(_, test)| test.clone()).collect();
        let failed = failures(&Rule { stops: Vec::new(), passes, ..rule.clone() })?;
        suspects = failed.into_iter().filter_map(|at| suspects.get(at).cloned()).collect();
        let Some((stopped, test)) = suspects.first() else { break };
        let conflict = Reason::Recommended { code: stopped.code.clone(), line: stopped.line };
        if exemptions == MOST_EXEMPTIONS || exempt(&mut rule, stopped, survey).is_none() {
            return Err(conflict);
        }
        add_new(&mut rule.passes, [test.clone()]);
        last_conflict = Some(conflict);
    }
    match last_conflict {
        // The exemptions have left nothing of it.
        Some(conflict) if !failures(&rule)?.is_empty() => Err(conflict),
        _ => Ok(rule),
    }
}

/// The recommendations that a rule might stop, each as a test.
fn suspects<'a>(rule: &Rule, line: u32, survey: &'a Survey) -> Vec<(&'a Recommended, Test)> {
    let keys = &rule.keys;
    let shown = survey.recommended.iter();
    let tests: Box<dyn Iterator<Item = (&Recommended, Test)>> =
        if !keys.needs.is_empty() || keys.new || rule.yields_to_the_user {
            return Vec::new();
        } else if !keys.adds.is_empty() {
            let Ok(patterns) = RegexSet::new(&keys.adds) else { return Vec::new() };
            // Other lessons' code may be for the files that a narrower rule leaves alone.
            let is_narrow = keys.writes.iter().any(|glob| glob.contains(['/', '!']));
            let path = sample_of(&keys.writes);
            let fits = move |shown: &&Recommended| {
                !shown.is_a_command
                    && (!is_narrow || shown.line == line)
                    && patterns.is_match(&shown.code)
            };
            Box::new(shown.filter(fits).map(move |shown| (shown, Test::edit(&path, &shown.code))))
        } else if !keys.writes.is_empty() {
            Box::new(survey.edited.iter().map(|file| (file, Test::edit(&file.code, ""))))
        } else {
            let programs =
                Vec::from_iter(keys.runs.iter().filter_map(|pattern| pattern.split(' ').next()));
            let fits = move |shown: &&Recommended| {
                let is_a_commit = programs.is_empty()
                    && shown.code.contains("git commit")
                    && !is_a_template(&shown.code);
                is_a_commit
                    || programs.iter().any(|program| {
                        *program == "*" || shown.code.contains(program.trim_start_matches("./"))
                    })
            };
            // "Run `tox` through uv" names the program, and does not recommend it by itself.
            let only_names_it =
                move |shown: &Recommended| shown.line == line && !shown.code.contains(' ');
            let commands =
                shown.filter(move |shown| shown.is_a_command && !only_names_it(shown)).filter(fits);
            Box::new(commands.map(|shown| (shown, rule.running(&as_a_line(&shown.code)))))
        };
    tests.take(MOST_TRIED).collect()
}

/// `git commit -m "message"` shows where a message goes, and recommends none.
fn is_a_template(line: &str) -> bool {
    line.contains(['<', '[']) || line.contains("...") || line.to_lowercase().contains("message")
}

fn as_a_line(code: &str) -> String {
    Vec::from_iter(Command::all_in(code).iter().map(Command::sample)).join(" && ")
}

/// Adds the narrowest exemption that lets a recommendation through, if there is one.
fn exempt(rule: &mut Rule, stopped: &Recommended, survey: &Survey) -> Option<()> {
    let keys = &mut rule.keys;
    if !keys.adds.is_empty() {
        keys.unless_adds.push(regex::escape(stopped.code.trim()));
    } else if !keys.writes.is_empty() {
        keys.writes.push(format!("!{}", stopped.code));
    } else {
        let commands = survey.programs.commands_in(&stopped.code);
        let forbidden =
            Vec::from_iter(keys.runs.iter().flat_map(|pattern| Command::all_in(pattern)));
        let mut pairs = commands
            .iter()
            .flat_map(|command| forbidden.iter().map(move |forbidden| (command, forbidden)));
        let exemption = pairs.find_map(|(command, forbidden)| difference(command, forbidden))?;
        keys.unless.push(exemption);
    }
    Some(())
}

/// A pattern for what sets a recommended command apart from a forbidden one.
fn difference(recommended: &Command, forbidden: &Command) -> Option<String> {
    if recommended.program() != forbidden.program() {
        let (runner, _) = recommended.behind_its_runner()?;
        return recommended
            .words()
            .contains(&forbidden.program().to_owned())
            .then(|| runner.to_owned());
    }
    let pattern = forbidden.pattern();
    if forbidden.is_bare() {
        let stem = recommended.stem();
        let narrower = if stem.is_bare() {
            recommended.words().get(1).map(|word| format!("{pattern} {word}"))
        } else {
            Some(stem.pattern())
        };
        return narrower.filter(|narrower| !narrower.ends_with(" *"));
    }
    let is_extra = |word: &&String| !forbidden.words().contains(word) && *word != "run";
    let has_its_words =
        forbidden.words().iter().all(|word| word == "run" || recommended.words().contains(word));
    let extras =
        Vec::from_iter(recommended.words().iter().filter(is_extra).filter(|_| has_its_words));
    let flag = extras.iter().find(|word| word.starts_with('-') && **word != "--");
    let flag = flag.and_then(|flag| flag.split('=').next());
    Some(format!("{pattern} {}", flag.or(extras.first().map(|_| "*"))?))
}
