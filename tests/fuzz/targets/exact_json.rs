//! Exact JSON against `serde_json`.
#![no_main]

use heeded_receipts::Json;
use serde_json::Value;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let unmarked = text.strip_prefix('\u{feff}').unwrap_or(text);
    let theirs = serde_json::from_str::<Value>(unmarked).ok();
    match text.parse::<Json>() {
        Ok(json) => {
            serde_json::from_str::<serde::de::IgnoredAny>(unmarked).unwrap();
            let written = json.to_string();
            assert_eq!(serde_json::from_str(&written).ok(), theirs);
            assert_eq!(written.parse::<Json>().unwrap().digest(), json.digest());
        }
        Err(error) => assert!(theirs.is_none() || error.to_string().contains("appears twice")),
    }
});
