//! Gates and occasions, with the real parser plugged in.
#![cfg(test)]

use heeded_actions::{edit, shell};
use heeded_guard::{ActionVerdict, History, RuleSet, parse_any_rules};
use heeded_receipts::action::Action;
use heeded_receipts::occasion::{Conduct, Ended, Ending};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

const GATE: &str = "runs = 'git commit'\nneeds = ['make lint', 'ruff check']";

fn rules(keys: &str) -> RuleSet {
    RuleSet::of_any(parse_any_rules(&format!("[[rule]]\nid = 'r'\n{keys}")).unwrap())
}

fn history(rules: &RuleSet, lines: &[&str]) -> History {
    let mut history = History::default();
    for line in lines {
        rules.remember(&mut history, &shell(line), Some(Ended::Succeeded.into()));
    }
    history
}

fn is_stopped(rules: &RuleSet, history: &History, line: &str) -> bool {
    rules.judge_after(history, &shell(line)).verdict != ActionVerdict::Allow
}

#[test]
fn a_check_counts_from_its_place_in_the_line() {
    let rules = rules(&format!("{GATE}\ndeny = true"));
    let stops = |before, line| is_stopped(&rules, &history(&rules, before), line);
    assert!(!stops(&["touch a && uv run ruff check ."], "git commit"));
    assert!(!stops(&["touch a", "make lint > lint.log"], "git commit"));
    assert!(!stops(&["touch /tmp/a", "touch $OUT/a"], "git commit && touch a"));
    assert!(!stops(&["touch a"], "make lint && git add . && git commit | tail"));
    assert!(stops(&["make lint && touch a"], "git commit"));
    assert!(stops(&["touch a", "ruff check --help"], "git commit"));
    assert!(stops(&["touch a"], "make lint; git commit"));
    assert!(stops(&["touch a"], "git commit && make lint"));
    assert!(stops(&[], "make lint && git commit && touch a && git commit"));
}

#[test]
fn keys_that_cannot_work_together_are_refused() {
    for keys in ["needs = 'make'", "runs = 'a'\nsince = '*'", "runs = 'a'\nfinishes = true"] {
        assert!(
            parse_any_rules(&format!("[[rule]]\nid = 'r'\ndeny = true\n{keys}")).is_err(),
            "{keys}"
        );
    }
}

#[test]
fn an_occasion_is_an_action_that_the_rule_is_about() {
    let conduct = |keys: &str, action: Action| {
        let occasions =
            rules(&format!("{keys}\ndeny = true")).occasions(&History::default(), &action);
        occasions.first().map(|occasion| occasion.conduct)
    };
    let pnpm = "runs = 'npm'\ninstead = 'pnpm'\nunless = 'npm view'";
    assert_eq!(conduct(pnpm, shell("npm i && pnpm i")), Some(Conduct::Breaks));
    assert_eq!(conduct(pnpm, shell("pnpm i")), Some(Conduct::Keeps));
    assert_eq!(conduct(pnpm, shell("$NPM i")), Some(Conduct::Unsure));
    assert_eq!(conduct(pnpm, shell("npm view zod; ls")), None);
    let adds = "adds = 'debugger'\nwrites = '*.js'";
    assert_eq!(conduct(adds, edit("a.js", &[("", "run()")])), Some(Conduct::Keeps));
    assert_eq!(conduct(adds, edit("a.md", &[("", "debugger")])), None);
    assert_eq!(
        conduct("message = { forbid = 'WIP' }", shell("git commit -m a")),
        Some(Conduct::Keeps)
    );
    assert_eq!(conduct(GATE, shell("git commit")), Some(Conduct::Keeps));
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(19), ..Config::default() })]

    #[test]
    fn a_firm_gate_is_open_just_when_a_plain_check_has_passed_since_the_last_write(
        calls in prop::collection::vec(
            (
                select(&["touch a.go", "touch a.md", "make lint", "make lint | tail", "make test"][..]),
                prop::option::of(select(&[Ended::Succeeded, Ended::Failed, Ended::Ran, Ended::Refused][..])),
            ),
            0..12,
        ),
    ) {
        let rules = rules(&format!("{GATE}\nsince = '*.go'\ndeny = true"));
        let mut history = History::default();
        let mut is_closed = false;
        for (line, ended) in calls {
            rules.remember(&mut history, &shell(line), ended.map(Ending::from));
            is_closed |= line == "touch a.go" && ended != Some(Ended::Refused);
            is_closed &= !(line == "make lint" && ended == Some(Ended::Succeeded));
            prop_assert_eq!(is_stopped(&rules, &history, "git commit"), is_closed);
        }
    }
}
