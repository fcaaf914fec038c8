//! The capture scanner against the model. The input's first line is pointers between spaces, and
//! the rest is the capture.
#![no_main]

#[path = "../../../crates/capture/tests/model/mod.rs"]
mod model;

use heeded_capture::Wanted;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some(line_end) = input.iter().position(|&byte| byte == b'\n') else { return };
    let (line, bytes) = (String::from_utf8_lossy(&input[..line_end]), &input[line_end + 1..]);
    let pointers = Vec::from_iter(line.split(' ').map(String::from));
    let Ok(wanted) = Wanted::select(&pointers) else { return };

    let trickle = 1 + input.len() % 61;
    match (model::ours(bytes, &wanted, trickle), std::str::from_utf8(bytes)) {
        (ours, Err(_)) => assert_eq!(ours, Err("capture_not_utf8")),
        (Err("json_too_deep"), Ok(text)) => assert!(text.matches(['[', '{']).count() > 512),
        (ours, Ok(text)) => assert_eq!(ours, model::select(text, &pointers)),
    }
    if let Ok(outline) = model::ours(bytes, &wanted.listed(3).unwrap(), usize::MAX) {
        serde_json::from_str::<serde_json::Value>(&outline).unwrap();
    }
});
