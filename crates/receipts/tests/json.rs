//! Exact JSON keeps what it is given, and agrees with `serde_json` on what is JSON.

use heeded_receipts::{Json, JsonPointer};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn numbers_keep_their_text() {
    let text = "[1267650600228229401496703205393,1.0,-0.0,2.50,1E2,1e-999]";
    assert_eq!(text.parse::<Json>().unwrap().to_string(), text);
    let through_serde: Json = serde_json::from_str(text).unwrap();
    assert_eq!(serde_json::to_string(&through_serde).unwrap(), text);
}

#[test]
fn the_digest_binds_meaning_and_number_text() {
    let digest = |text: &str| text.parse::<Json>().unwrap().digest();
    assert_eq!(digest(r#"{"a":1,"b":"é"}"#), digest("\u{feff}{ \"b\" : \"\\u00e9\",\r\n\"a\":1 }"));
    assert_ne!(digest("1"), digest("1.0"));
    assert_ne!(digest("8123456789012345677"), digest("8123456789012345678"));
}

#[test]
fn refusals_name_the_cause_and_the_position() {
    let error = |text: &str| text.parse::<Json>().unwrap_err().to_string();
    assert_eq!(
        error("{\"a\":1,\n \"\\u0061\":2}"),
        "invalid JSON at line 2, column 2: this key appears twice in its object"
    );
    assert!(error(&"[".repeat(1_000_000)).contains("deeper than 128"));
    assert!(error(r#""\ud800""#).contains("bad escape"));
    assert!(format!("{}{}", "[".repeat(128), "]".repeat(128)).parse::<Json>().is_ok());
}

#[test]
fn a_pointer_gives_back_the_steps_that_it_was_built_from() {
    let steps = ["a/b", "~1", "", "0"];
    let pointer = steps.iter().fold(JsonPointer::default(), |pointer, step| pointer.child(step));
    assert_eq!(JsonPointer::parse("/a~1b/~01//0").as_ref(), Some(&pointer));
    assert_eq!(Vec::from_iter(pointer.steps()), steps);
    assert_eq!(JsonPointer::parse("/a~"), None);
    assert_eq!(JsonPointer::parse_leniently("a"), None);
}

#[test]
fn equality_is_by_value_and_says_when_it_cannot_tell() {
    for (one, other, tried, equals) in [
        (r#"{"a":100,"b":[]}"#, r#"{"b":[],"a":1e2}"#, Some(true), true),
        (r#"{"a":1}"#, r#"{"b":1}"#, Some(false), false),
        ("[1]", "[1,1]", Some(false), false),
        ("[1,2]", r#"[9,"2"]"#, None, false),
        ("[1e99999999999999999999,1]", "[1e99999999999999999999,1.0]", None, true),
    ] {
        let [one, other] = [one, other].map(|text| text.parse::<Json>().unwrap());
        assert_eq!((one.try_equals(&other), one.equals(&other)), (tried, equals), "{one} {other}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 5000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn accepts_what_serde_json_accepts(
        text in r#"(\[|\]|\{|\}|,|:| |"a"|"é\\n"|"|\\|0|1|-|\.|e|null|true|é){0,7}"#,
    ) {
        let ours = text.parse::<Json>();
        let theirs = serde_json::from_str::<serde::de::IgnoredAny>(&text);
        prop_assert_eq!(ours.is_ok(), theirs.is_ok());
        if let Ok(json) = ours {
            prop_assert_eq!(json.to_string().parse::<Json>(), Ok(json));
        }
    }
}
