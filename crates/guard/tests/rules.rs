//! What rules say of a call. Whatever cannot be decided goes against it.
#![cfg(test)]

use heeded_guard::{RuleSet, Ruling, Verdict, parse_rules};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn ruling(bodies: &[&str], arguments: &str) -> Ruling {
    let table = |(id, body)| format!("[[rule]]\nid = 'r{id}'\ntool = 't'\n{body}\n");
    let rules = parse_rules(&bodies.iter().enumerate().map(table).collect::<String>()).unwrap();
    RuleSet::new(rules).rule_on("t", &arguments.parse().unwrap())
}

/// Yes, no or undecided, as seen through a `require` and a `when`, plain and negated.
fn answer(condition: &str, arguments: &str) -> Option<bool> {
    let denies = |body: String| ruling(&[&body], arguments).verdict == Verdict::Deny;
    let [fails, negation_fails] =
        [false, true].map(|not| denies(format!("require = [{{ {condition}, not = {not} }}]")));
    let [is_met, negation_is_met] = [false, true]
        .map(|not| denies(format!("deny = true\nwhen = [{{ {condition}, not = {not} }}]")));
    assert_eq!((is_met, negation_is_met), (negation_fails, fails), "{condition} on {arguments}");
    assert!(fails || negation_fails, "a condition and its negation cannot both hold");
    (fails != negation_fails).then_some(!fails)
}

#[test]
fn each_test_says_yes_no_or_cannot_tell() {
    let (yes, no) = (Some(true), Some(false));
    for (test, cases) in [
        ("present = true", &[("0", yes), ("null", None)][..]),
        (
            "equals = 100",
            &[
                ("1e2", yes),
                ("100.000", yes),
                ("101", no),
                ("\"100\"", None),
                ("1e99999999999999999999", None),
            ],
        ),
        (
            "equals = 8123456789012345677",
            &[("8123456789012345677", yes), ("8123456789012345678", no)],
        ),
        ("equals = 1267650600228229401496703205393", &[("1267650600228229401496703205392", no)]),
        (
            "equals = { a = [1] }",
            &[(r#"{"a":[1.0]}"#, yes), (r#"{"a":[]}"#, no), (r#"{"a":["1"]}"#, None)],
        ),
        ("one_of = ['a', 2]", &[("\"a\"", yes), ("\"A\"", no), ("3", no), ("true", None)]),
        (
            "min = -0.1, max = 20",
            &[
                ("-0.10", yes),
                ("-0", yes),
                ("20.000000000000000001", no),
                ("-1e-0", no),
                ("[1]", None),
            ],
        ),
        ("starts_with = 'git '", &[("\"git log\"", yes), ("\" git \"", no), ("7", None)]),
        (
            "contains = '-f'",
            &[
                ("\"rm -f\"", yes),
                ("[1,\"-f\"]", yes),
                ("[\"-ff\"]", no),
                ("[[\"-f\"]]", None),
                ("{}", None),
            ],
        ),
        (
            "under = '/srv/app/'",
            &[
                ("\"/srv//./app/x/../y\"", yes),
                ("\"/srv/app\"", yes),
                ("\"/srv/apple\"", no),
                ("\"/srv/app/../../../etc\"", no),
            ],
        ),
        (
            "under = '/srv'",
            &[
                ("\"srv/x\"", None),
                ("\"~/x\"", None),
                (r#""/srv/..\\x""#, None),
                ("\"file:///srv\"", None),
                ("\" /srv\"", None),
            ],
        ),
        ("under = 'src'", &[("\"./src/a\"", yes), ("\"src/../b\"", no), ("\"../p/src\"", None)]),
    ] {
        for (value, expected) in cases {
            assert_eq!(
                answer(&format!("at = '/v', {test}"), &format!(r#"{{"v":{value}}}"#)),
                *expected,
                "{test} on {value}"
            );
        }
        let when_absent = test.starts_with("present").then_some(false);
        assert_eq!(answer(&format!("at = '/v', {test}"), "{}"), when_absent, "{test} on nothing");
    }
    assert_eq!(answer("at = '/v/w', present = false", r#"{"v":"{\"w\":1}"}"#), None);
    assert_eq!(answer("at = '/a~1b/1', equals = 2", r#"{"a/b":[1,2]}"#), yes);
}

/// An outcome check in `heeded-evidence` answers each of these with yes or no.
#[test]
fn a_rule_cannot_tell_where_an_outcome_check_decides() {
    for (condition, arguments) in [
        ("at = '/v', present = false", r#"{"v":null}"#),
        ("at = '/v/w', present = false", r#"{"v":1}"#),
        ("at = '/v/01', present = false", r#"{"v":[1,2]}"#),
        ("at = '/v', equals = 1", r#"{"v":"1"}"#),
        ("at = '/v', equals = 1", "{}"),
        ("at = '/v', equals = [1, 2]", r#"{"v":[9,"2"]}"#),
        ("at = '/v', min = 1", r#"{"v":"2"}"#),
        ("at = '/v/*', equals = 1", r#"{"v":{"*":1}}"#),
    ] {
        assert_eq!(answer(condition, arguments), None, "{condition} on {arguments}");
    }
}

#[test]
fn a_number_too_large_to_compare_does_not_even_equal_its_own_text() {
    let huge = "1e99999999999999999999";
    assert_eq!(answer(&format!("at = '', equals = {huge}"), huge), None);
}

/// An outcome check in `heeded-evidence` accepts both.
#[test]
fn a_pointer_with_a_stray_tilde_or_too_many_steps_is_refused() {
    let parse = |at: &str| {
        parse_rules(&format!(
            "[[rule]]\nid = 'r'\ntool = 't'\nrequire = [{{ at = '{at}', present = true }}]"
        ))
    };
    assert!(parse(&"/a".repeat(128)).is_ok());
    for at in ["/a~b", &"/a".repeat(129)] {
        assert!(parse(at).unwrap_err().to_string().contains("must be a JSON pointer"), "{at}");
    }
}

#[test]
fn a_star_requires_every_element_and_is_met_by_any() {
    for (items, required, met) in [
        (r#"[{"n":1},{"n":2}]"#, true, true),
        (r#"[{"n":1},{"n":9}]"#, false, true),
        (r#"[{"n":9}]"#, false, false),
        (r#"[{"n":9},{}]"#, false, true),
        ("[]", true, false),
        (r#"{"n":1}"#, false, true),
    ] {
        let verdict = |body| ruling(&[body], &format!(r#"{{"items":{items}}}"#)).verdict;
        assert_eq!(
            verdict("require = [{ at = '/items/*/n', max = 5 }]") == Verdict::Allow,
            required,
            "{items}"
        );
        assert_eq!(
            verdict("approval = true\nwhen = [{ at = '/items/*/n', max = 5 }]")
                == Verdict::NeedsApproval,
            met,
            "{items}"
        );
    }
}

#[test]
fn deny_wins_and_contradicting_rules_name_each_other() {
    for (one, other) in [
        ("equals = 1", "equals = 2"),
        ("max = 1", "min = 2"),
        ("present = false", "min = 0"),
        ("min = 1", "min = 1, not = true"),
    ] {
        let [one, other] = [one, other]
            .map(|test| format!("require = [{{ at = '/v', {test} }}]\nbecause = 'Why.'"));
        for arguments in [r#"{"v":1}"#, r#"{"v":2}"#, "{}"] {
            let ruling = ruling(&[&one, &other, "approval = true"], arguments);
            let said = ruling.rules[0].to_string();
            assert_eq!(ruling.verdict, Verdict::Deny);
            assert!(
                said.contains("r0")
                    && said.contains("r1")
                    && said.contains("contradicts")
                    && said.ends_with("(Why.)"),
                "{said}"
            );
        }
    }
    let compatible = ruling(
        &["require = [{ at = '/v', max = 5 }]", "require = [{ at = '/v', min = 5 }]"],
        r#"{"v":9}"#,
    );
    assert!(compatible.rules[0].contradicts.is_empty());
}

#[test]
fn a_rule_that_could_be_misread_is_refused() {
    for (body, cause) in [
        ("", "needs `require`"),
        ("aproval = true", "`aproval` is not one of"),
        ("approval = 'yes'", "true or false"),
        ("require = [{ at = 'env', present = true }]", "JSON pointer"),
        ("require = [{ at = '/v' }]", "tests nothing"),
        ("require = [{ at = '/v', matches = '.*' }]", "is not a test"),
        ("require = [{ at = '/v', max = '5' }]", "is not a test"),
        ("require = [{ at = '/v', max = inf }]", "not a number"),
        ("deny = true\n[[rule]]\nid = 'r'\ntool = 't'\ndeny = true", "two rules"),
        ("deny = true\n[[rules]]", "nothing else"),
    ] {
        let said = parse_rules(&format!("[[rule]]\nid = 'r'\ntool = 't'\n{body}"))
            .unwrap_err()
            .to_string();
        assert!(said.contains(cause), "{said}");
    }
}

/// A number's text, and its value in hundred-thousandths.
fn number() -> impl Strategy<Value = (String, i64)> {
    (-2000..2000i64, -2..3i32).prop_map(|(thousandths, exponent)| {
        let (sign, size) = (if thousandths < 0 { "-" } else { "" }, thousandths.abs());
        (
            format!("{sign}{}.{:03}e{exponent}", size / 1000, size % 1000),
            thousandths * 10i64.pow((exponent + 2) as u32),
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn numbers_compare_as_their_values((limit, least) in number(), (text, value) in number()) {
        prop_assert_eq!(answer(&format!("at = '', min = {limit}"), &text), Some(value >= least));
        prop_assert_eq!(answer(&format!("at = '', equals = {value}e-5"), &text), Some(true));
    }
}
