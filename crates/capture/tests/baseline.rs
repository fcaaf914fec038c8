//! Only the capture's own bytes, all of them, make a baseline.
#![cfg(test)]

use heeded_capture::{Baseline, Budget, Capture, Ignored, Sha256, Wanted};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const TEXT: &str = r#"{"rows":[1,2,3,4,5,6,7,8,9]}"#;

fn capture(text: &str) -> Capture {
    Capture::verify(text.into(), Sha256::of(text)).unwrap()
}

fn page(capture: &Capture, wanted: &Wanted, offset: usize, length: usize) -> Value {
    let budget = Budget { content_bytes: Some(length), ..Budget::default() };
    serde_json::from_str(
        &capture.view(wanted).unwrap().page(offset as u64, budget, None).unwrap().to_line(),
    )
    .unwrap()
}

#[test]
fn no_page_counts_unless_it_is_unselected_and_true() {
    let capture = capture(TEXT);
    let whole = page(&capture, &Wanted::default(), 0, 999);
    let with = |key: &str, value: Value| {
        let mut changed = whole.clone();
        changed[key] = value;
        changed.to_string()
    };
    for (output, reason) in [
        (page(&capture, &Wanted::select([""]).unwrap(), 0, 999).to_string(), Ignored::Selected),
        (
            page(&capture, &Wanted::default().listed(1).unwrap(), 0, 999).to_string(),
            Ignored::Selected,
        ),
        (with("selection_sha256", Value::Null), Ignored::Selected),
        (with("selected_pointers", json!([])), Ignored::Selected),
        (with("content", TEXT.replace('5', "0").into()), Ignored::Mismatch),
        (with("content", TEXT[..9].into()), Ignored::Mismatch),
        (with("offset", u64::MAX.into()), Ignored::Mismatch),
        (with("eof", false.into()), Ignored::Mismatch),
        (with("next_offset", 3.into()), Ignored::Mismatch),
        (with("total_bytes", 3.into()), Ignored::Mismatch),
        (with("sha256", "0".repeat(64).into()), Ignored::OtherCapture),
        (with("ok", false.into()), Ignored::NotAPage),
        (whole.to_string()[..150].to_owned(), Ignored::NotAPage),
    ] {
        let mut baseline = Baseline::new(&capture);
        assert_eq!(baseline.observe(&capture, &output).ignored, [(reason, 1)].into(), "{output}");
        assert_eq!(baseline.read_in_full().unwrap_err().sha256, capture.sha256());
    }
    for output in [format!("{whole:#}"), format!("[{whole}]"), format!("$ read\r\n{whole}\r\ndone")]
    {
        let mut baseline = Baseline::new(&capture);
        assert_eq!(baseline.observe(&capture, &output).counted, 1);
        assert_eq!(baseline.read_in_full().unwrap().sha256(), capture.sha256());
    }
}

#[test]
fn even_an_empty_capture_has_to_be_read() {
    let empty = capture("");
    let mut baseline = Baseline::new(&empty);
    assert!(baseline.read_in_full().is_err());
    baseline.observe(&empty, &page(&empty, &Wanted::default(), 0, 9).to_string());
    assert!(baseline.read_in_full().is_ok());
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// A step is a page, or a compaction. The model is a flag for each byte.
    #[test]
    fn pages_add_up_in_any_order(
        steps in prop::collection::vec(prop::option::weighted(0.95, (prop_oneof![1 => Just(0), 5 => 0..TEXT.len()], 1..20usize)), 0..25),
    ) {
        let capture = capture(TEXT);
        let (mut baseline, mut seen) = (Baseline::new(&capture), [false; TEXT.len()]);
        for step in steps {
            if let Some((offset, length)) = step {
                baseline.observe(&capture, &page(&capture, &Wanted::default(), offset, length).to_string());
                seen[offset..TEXT.len().min(offset + length)].fill(true);
            } else {
                baseline.reset();
                seen.fill(false);
            }
            let missing = baseline.read_in_full().err().map(|unread| Vec::from_iter(unread.missing.into_iter().flatten()));
            let expected = Vec::from_iter((0..TEXT.len() as u64).filter(|&at| !seen[at as usize]));
            prop_assert_eq!(missing, (!expected.is_empty()).then_some(expected));
        }
    }
}
