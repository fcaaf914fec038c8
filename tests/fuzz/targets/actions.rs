//! Command lines and patches: any text gets an answer, and quoted text is never a command.
#![no_main]

use heeded_actions::{MAX_LINE_BYTES, patch, powershell, shell};

libfuzzer_sys::fuzz_target!(|text: &str| {
    for action in [shell(text), powershell(text), patch(text)] {
        let mut writers = action.writes.iter().filter_map(|write| write.command);
        assert!(writers.all(|index| index < action.commands.len()));
    }
    let line = format!("echo '{}'", text.replace('\'', r"'\''"));
    if line.len() <= MAX_LINE_BYTES / 16 {
        let action = shell(&line);
        assert_eq!((action.commands.len(), action.unknown), (1, None));
    }
});
