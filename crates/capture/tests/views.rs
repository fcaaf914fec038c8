//! Selections, outlines and pages, against RFC 6901 and against a model.
#![cfg(test)]

mod model;

use heeded_capture::{Budget, Capture, CaptureError, ReadCommand, Sha256, Wanted};
use heeded_receipts::Explain;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

fn value_at(text: &str, pointer: &str) -> model::Outcome {
    let view =
        model::ours(text.as_bytes(), &Wanted::select([pointer]).map_err(|it| it.code())?, 64)?;
    Ok(view.split_once(r#""value":"#).unwrap().1.strip_suffix("}]}\n").unwrap().to_owned())
}

fn refusal(bytes: &[u8]) -> String {
    let view = |it: Capture| it.view(&Wanted::select([""]).unwrap()).map(drop);
    Capture::verify(bytes.into(), Sha256::of(bytes)).and_then(view).unwrap_err().to_string()
}

fn outline(text: &str, wanted: Wanted, depth: u8) -> Value {
    serde_json::from_str(
        &model::ours(text.as_bytes(), &wanted.listed(depth).unwrap(), 4096).unwrap(),
    )
    .unwrap()
}

#[test]
fn the_examples_of_rfc_6901() {
    let text = r#"{"foo":["bar","baz"],"":0,"a/b":1,"c%d":2,"e^f":3,"g|h":4,"i\\j":5,"k\"l":6," ":7,"m~n":8}"#;
    let numbered = ["/", "/a~1b", "/c%d", "/e^f", "/g|h", "/i\\j", "/k\"l", "/ ", "/m~0n"];
    for (number, pointer) in numbered.iter().enumerate() {
        assert_eq!(value_at(text, pointer), Ok(number.to_string()));
    }
    for (pointer, value) in [("", text), ("/foo", r#"["bar","baz"]"#), ("/foo/0", r#""bar""#)] {
        assert_eq!(value_at(text, pointer).as_deref(), Ok(value));
    }
    assert_eq!(value_at(r#"{"~1":1,"/":2}"#, "/~01").as_deref(), Ok("1"));
    for pointer in [
        "/foo/00",
        "/foo/+1",
        "/foo/-",
        "/foo/2",
        "/foo/1e0",
        "/foo/0/x",
        "/foo/18446744073709551616",
    ] {
        assert_eq!(value_at(text, pointer), Err("pointer_missing"), "{pointer}");
    }
    for pointer in ["foo", "#/foo", "/m~n", "/m~"] {
        assert_eq!(value_at(text, pointer), Err("pointer_invalid"), "{pointer}");
    }
}

#[test]
fn values_keep_their_text_and_pointers_are_sorted_as_utf16() {
    let text = "\u{feff}{\"10\": [1267650600228229401496703205393, 1.0, -0.0, 2.50],\r\n\"2\": null, \"😀\": \"\\u00e9 \", \"～\": {}}";
    let wanted = Wanted::select(["/2", "/～", "/10", "/😀", "/2"]).unwrap();
    let expected = r#"{"schema_version":"context_capture_selection_v1","selections":[{"pointer":"/10","value":[1267650600228229401496703205393,1.0,-0.0,2.50]},{"pointer":"/2","value":null},{"pointer":"/😀","value":"\u00e9 "},{"pointer":"/～","value":{}}]}"#;
    assert_eq!(model::ours(text.as_bytes(), &wanted, 1), Ok(format!("{expected}\n")));
}

#[test]
fn a_repeated_key_is_ambiguous_only_on_a_selected_path() {
    let text = r#"{"a":{"x":1,"\u0078":2,"y":3},"b":1,"b":2}"#;
    assert_eq!(value_at(text, "/a/x"), Err("pointer_ambiguous"));
    assert_eq!(value_at(text, "/a/y").as_deref(), Ok("3"));
    assert_eq!(value_at(text, "/a").as_deref(), Ok(r#"{"x":1,"\u0078":2,"y":3}"#));
}

#[test]
fn faults_are_reported_with_their_position() {
    assert_eq!(
        refusal(b"{\"a\": 1,\n \"b\": 01}"),
        "invalid JSON at line 2, column 8 (byte 16): expected `,` or `}`"
    );
    assert_eq!(
        refusal(b"[1]\n[2"),
        "invalid JSON at line 2, column 3 (byte 6): the text ends too soon"
    );
    assert_eq!(
        refusal(b"[1] 2"),
        "invalid JSON at line 1, column 5 (byte 4): more text follows the value"
    );
    assert_eq!(refusal(b"\"caf\xe9\""), "the capture is not UTF-8 text, at byte 4");
    assert_eq!(model::ours(b"\"caf\xc3", &Wanted::default(), 1), Err("capture_not_utf8"));
}

#[test]
fn depth_is_limited_to_512_on_and_off_the_selected_path() {
    let nested = |depth| format!("{}7{}", "[".repeat(depth), "]".repeat(depth));
    assert_eq!(value_at(&nested(512), &"/0".repeat(512)).as_deref(), Ok("7"));
    assert_eq!(
        value_at(&format!("1\n{}", nested(512)), &format!("/1{}", "/0".repeat(512))).as_deref(),
        Ok("7")
    );
    assert_eq!(value_at(&nested(512), &"/0".repeat(60_000)), Err("pointer_missing"));
    for pointer in [String::new(), "/0".repeat(513)] {
        assert_eq!(value_at(&nested(513), &pointer), Err("json_too_deep"));
    }
    assert!(refusal("{\"a\":".repeat(1_000_000).as_bytes()).contains("limit of 512"));
}

#[test]
fn an_outline_is_bounded_and_says_when_it_is_cut() {
    let many =
        outline(&json!({"rows": vec![0; 20_000], "then": "x"}).to_string(), Wanted::default(), 2);
    let children = many["children"].as_array().unwrap();
    assert_eq!((&many["truncated"], children.len()), (&json!(true), 10_002));
    assert_eq!(
        children[0],
        json!({"pointer": "/rows", "type": "array", "bytes": 40_001, "count": 20_000})
    );
    assert_eq!(
        children[10_001],
        json!({"pointer": "/then", "type": "string", "bytes": 3, "count": null})
    );

    let long_key =
        outline(&json!({"k".repeat(1 << 20): vec![0; 5000]}).to_string(), Wanted::default(), 2);
    assert!(long_key["truncated"] == true && long_key.to_string().len() < 5 << 20);
    let lines = outline("{ \"a\": 1 }\r\n\r\n2\n", Wanted::default(), 1);
    assert_eq!(lines["roots"], json!([{"pointer": "", "type": "array", "bytes": 11, "count": 2}]));
}

const KEYS: [&str; 9] = ["a", r"\u0061", "b", "", "0", "a/b", "~", "é", r"\ud800"];
const STEPS: [&str; 9] = ["a", "b", "", "0", "1", "01", "a~1b", "~0", "é"];

fn json_text() -> impl Strategy<Value = String> {
    let space = || select(vec!["", "", " ", "\n", "\t\r\n          "]);
    let scalars = [
        "null",
        "true",
        "false",
        "0",
        "-0.0",
        "2.50",
        "1E+2",
        "12345678901234567890123",
        r#""""#,
        r#""a \" \\ é 東京 😀 \n long enough""#,
    ];
    select(scalars.to_vec()).prop_map(String::from).prop_recursive(4, 24, 4, move |value| {
        let spaced = (space(), value, space())
            .prop_map(|(before, value, after)| format!("{before}{value}{after}"))
            .boxed();
        let member = (select(KEYS.to_vec()), space(), spaced.clone())
            .prop_map(|(key, space, value)| format!("{space}\"{key}\"{space}:{value}"));
        prop_oneof![
            (prop::collection::vec(spaced, 0..4), space())
                .prop_map(|(it, space)| format!("[{}{space}]", it.join(","))),
            prop::collection::vec(member, 0..4)
                .prop_map(|members| format!("{{{}}}", members.join(","))),
        ]
    })
}

/// Every pointer that leads somewhere, in the capture's order, with the text that is there.
fn places<'a>(pointer: &str, value: &'a str, depth: usize, found: &mut Vec<(String, &'a str)>) {
    for (key, child) in model::children(value).into_iter().filter(|_| depth > 0) {
        let key = key.unwrap_or("\\ud800\u{fffd}".into());
        let pointer = format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"));
        found.push((pointer.clone(), child));
        places(&pointer, child, depth - 1, found);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_selection_is_the_models(
        lines in prop::collection::vec(json_text(), 1..3),
        damage in prop::option::weighted(0.3, (any::<Index>(), r#"[\[\]{}",:\\ \n0e.\-\x00]?"#)),
        real in prop::collection::vec(any::<Index>(), 1..4),
        guess in prop::option::weighted(0.3, prop::collection::vec(select(STEPS.to_vec()), 1..3)),
        trickle in 1..40usize,
    ) {
        let root = if let [only] = lines.as_slice() { only.clone() } else { format!("[{}]", lines.join(",")) };
        let mut known = vec![(String::new(), "")];
        places("", &root, 9, &mut known);
        let mut pointers = Vec::from_iter(real.iter().map(|pick| pick.get(&known).0.clone()));
        pointers.extend(guess.map(|steps| format!("/{}", steps.join("/"))));
        let mut text = lines.join(" \n");
        if let Some((at, replacement)) = damage {
            let at = text.floor_char_boundary(at.index(text.len()));
            text.replace_range(at..text.ceil_char_boundary(at + 1), &replacement);
        }
        let ours = model::ours(text.as_bytes(), &Wanted::select(&pointers).unwrap(), trickle);
        prop_assert_eq!(ours, model::select(&text, &pointers));
    }

    #[test]
    fn an_outline_is_the_models(text in json_text(), depth in 1..4u8) {
        let mut expected = Vec::new();
        places("", &text, depth.into(), &mut expected);
        let describe = |(pointer, value): &(String, &str)| {
            let count = value.starts_with(['[', '{']).then(|| model::children(value).len());
            json!([pointer, model::compact(value).len(), count])
        };
        let ours = outline(&text, Wanted::default(), depth);
        let ours = ours["children"].as_array().unwrap().iter().map(|it| json!([it["pointer"], it["bytes"], it["count"]]));
        prop_assert_eq!(Vec::from_iter(ours), Vec::from_iter(expected.iter().map(describe)));
    }

    #[test]
    fn pages_fit_advance_and_join(
        text in "[a\"\\\\\n\u{1}\u{7f}\u{9b}é東😀]{0,300}",
        is_selected in any::<bool>(),
        output_bytes in 200..900usize,
        content_bytes in prop::option::of(0..40usize),
    ) {
        let text = if is_selected { json!([text, 1]).to_string() } else { text };
        let pointers = if is_selected { vec![String::new(), "/0".into()] } else { vec![] };
        let capture = Capture::verify(text.clone().into(), Sha256::of(&text)).unwrap();
        let view = capture.view(&Wanted::select(&pointers).unwrap()).unwrap();
        let (command, budget) = (ReadCommand::new(["read"], "/c".as_ref()), Budget { output_bytes, content_bytes });

        let (mut joined, mut offset) = (String::new(), Some(0));
        while let Some(start) = offset {
            let page = match view.page(start, budget, Some(&command)) {
                Err(CaptureError::BudgetTooSmall(needed)) => {
                    prop_assert!(needed > output_bytes);
                    return Ok(());
                }
                page => page.unwrap(),
            };
            prop_assert!(page.to_line().len() <= output_bytes);
            prop_assert!(page.content.len() <= content_bytes.unwrap_or(usize::MAX).max(4));
            prop_assert!(page.eof || content_bytes.is_some() || page.to_line().len() + 10 > output_bytes, "room is wasted");
            joined.push_str(&page.content);
            prop_assert_eq!(page.next_offset, (!page.eof).then_some(joined.len() as u64));
            prop_assert!(page.eof || (!page.content.is_empty() && page.next_command.is_some()));
            offset = page.next_offset;
        }
        prop_assert_eq!(view.selection_sha256(), is_selected.then(|| Sha256::of(&joined)));
        prop_assert_eq!(joined, if is_selected { model::select(&text, &pointers).unwrap() } else { text });
    }
}
