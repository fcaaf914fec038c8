//! What a check accepts, and completeness against a slow, obvious model.
#![cfg(test)]

use heeded_evidence::recorded::{self, Reading};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

/// Whether some order of the writes gives each range its own.
fn can_pair(ranges: &[(u8, u8)], writes: &[u8]) -> bool {
    let Some(((least, most), rest)) = ranges.split_first() else { return writes.is_empty() };
    (0..writes.len()).any(|at| {
        (least..=most).contains(&&writes[at])
            && can_pair(rest, &[&writes[..at], &writes[at + 1..]].concat())
    })
}

/// Whether a run that makes one call with these arguments passes the check.
fn passes(check: &str, arguments: &str) -> bool {
    let required = format!(r#"{{"tool":"t","checks":[{check}]}}"#);
    let call = format!(r#"{{"tool":"t","arguments":{arguments},"ok":true}}"#);
    let line = format!(r#"{{"run":"r","required":[{required}],"calls":[{call}]}}"#);
    let runs = recorded::parse(&line, &Reading::default()).unwrap().runs;
    recorded::check(&runs).runs[0].complete.unwrap()
}

/// A rule in `heeded-guard` cannot decide these, or refuses their pointers.
#[test]
fn a_check_decides_where_a_rule_cannot_tell() {
    let too_deep = format!(r#"{{"at":"{}","present":false}}"#, "/a".repeat(129));
    for (check, arguments, expected) in [
        (r#"{"at":"/v","present":false}"#, r#"{"v":null}"#, true),
        (r#"{"at":"/v/w","present":false}"#, r#"{"v":1}"#, true),
        (r#"{"at":"/v/01","present":false}"#, r#"{"v":[1,2]}"#, true),
        (r#"{"at":"/v","equals":1}"#, r#"{"v":"1"}"#, false),
        (r#"{"at":"/v","equals":1}"#, "{}", false),
        (r#"{"at":"/v","equals":[1,2]}"#, r#"{"v":[9,"2"]}"#, false),
        (r#"{"at":"/v","min":1}"#, r#"{"v":"2"}"#, false),
        (r#"{"at":"/v","equals":1e99999999999999999999}"#, r#"{"v":1e99999999999999999999}"#, true),
        (r#"{"at":"/a~b","equals":1}"#, r#"{"a~b":1}"#, true),
        (&too_deep, "{}", true),
    ] {
        assert_eq!(passes(check, arguments), expected, "{check} on {arguments}");
    }
}

/// In a rule, it stands for every element of an array.
#[test]
fn a_star_is_a_key_like_any_other() {
    assert!(passes(r#"{"at":"/v/*","equals":1}"#, r#"{"v":{"*":1}}"#));
    assert!(!passes(r#"{"at":"/v/*","equals":1}"#, r#"{"v":[1]}"#));
}

proptest! {
    #![proptest_config(Config { cases: 2000, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_run_is_complete_when_its_successful_writes_pair_off_with_the_required_ones(
        ranges in prop::collection::vec((0..3u8, 2..5u8), 0..5),
        calls in prop::collection::vec((0..5u8, prop::bool::weighted(0.8), prop::bool::weighted(0.8)), 0..7),
    ) {
        let required = ranges.iter().map(|(min, max)| json!({"tool": "t", "checks": [{"at": "/n", "min": min, "max": max}]}));
        let made = calls.iter().map(|&(n, ok, is_write)| json!({"id": "x", "tool": "t", "arguments": {"n": n}, "ok": ok, "kind": if is_write { "write" } else { "read" }}));
        let line = json!({"run": "r", "required": Vec::from_iter(required), "calls": Vec::from_iter(made)});
        let checked = recorded::check(&recorded::parse(&line.to_string(), &Reading::default()).unwrap().runs);
        let writes = Vec::from_iter(calls.iter().filter(|(_, ok, is_write)| *ok && *is_write).map(|(n, ..)| *n));
        prop_assert_eq!(checked.runs[0].complete, Some(can_pair(&ranges, &writes)));
    }
}
