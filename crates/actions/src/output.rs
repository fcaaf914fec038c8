//! Whether a command's output plainly shows a failure. A pipe hides the exit status, and often not that.

/// Tools end with their summary, so only this much of the end is looked at.
const TAIL_BYTES: usize = 16 << 10;

/// What test runners, compilers and task runners start a line with, only when something failed.
const OPENINGS: &[&str] = &[
    "FAIL",
    "--- FAIL",
    "test result: FAILED",
    "error: ",
    "error[",
    "panic: ",
    "npm ERR!",
    "npm error",
    "ELIFECYCLE",
    "BUILD FAILED",
    "Traceback (most recent call last)",
];

/// The same, anywhere in a line.
const PHRASES: &[&str] =
    &[": error TS", "BUILD FAILURE", "ERROR task failed", ": command not found", "make: *** "];

/// What a summary counts. Each is a failure after any number but 0.
const COUNTED: &[&str] = &["failed", "failing", "failure", "failures", "error", "errors"];

/// Whether a test runner, a linter or a compiler says here that it failed.
///
/// ```
/// assert!(heeded_actions::shows_failure("Tests: 2 failed, 40 passed"));
/// assert!(!heeded_actions::shows_failure("test result: ok. 40 passed; 0 failed"));
/// ```
pub fn shows_failure(output: &str) -> bool {
    let tail = &output[output.ceil_char_boundary(output.len().saturating_sub(TAIL_BYTES))..];
    tail.lines().map(str::trim_start).any(|line| {
        OPENINGS.iter().any(|opening| line.starts_with(opening))
            || PHRASES.iter().any(|phrase| line.contains(phrase))
            || counts_a_failure(line)
    })
}

/// A count ends its clause. In "handles 3 errors in a row", which names a test, it does not.
fn counts_a_failure(line: &str) -> bool {
    let is_a_count = |word: &str| word.trim_start_matches('(').parse().is_ok_and(|n: u32| n > 0);
    let is_a_tests_name = line.starts_with(['✓', '✔']) || line.starts_with("ok ");
    let mut clauses = line.split([',', ';', '|', ')', '.']);
    !is_a_tests_name
        && (line.strip_suffix(" issues:").is_some_and(is_a_count)
            || clauses.any(|clause| {
                // pytest ends with "in 0.12s", and mypy with "in 2 files".
                let summary = clause
                    .split_once(" in ")
                    .filter(|(_, rest)| rest.starts_with(|next: char| next.is_ascii_digit()));
                let mut words = summary.map_or(clause, |(start, _)| start).split_whitespace();
                words.next_back().is_some_and(|noun| COUNTED.contains(&noun))
                    && words.next_back().is_some_and(is_a_count)
            }))
}

#[cfg(test)]
mod tests {
    use super::shows_failure;

    #[test]
    fn the_usual_tools_failures_are_seen() {
        for output in [
            "ok  \tshop/a\t0.1s\n--- FAIL: TestCart (0.00s)\nFAIL",
            "==== 1 failed, 12 passed in 0.31s ====",
            "==== 3 failed in 0.31s ====",
            " Tests  1 failed | 40 passed (41)",
            "test result: FAILED. 3 passed; 1 failed",
            "error[E0308]: mismatched types",
            "src/a.ts(3,1): error TS2304: Cannot find name 'x'.",
            "✖ 3 problems (2 errors, 1 warning)",
            "Found 2 errors in 1 file (checked 9 source files)",
            "2 issues:\n* errcheck: 2",
            "make: *** [Makefile:3: lint] Error 1",
            "  2 failing",
        ] {
            assert!(shows_failure(output), "{output}");
        }
    }

    #[test]
    fn talk_of_failure_in_a_run_that_passed_is_not() {
        for output in [
            "",
            "test result: ok. 12 passed; 0 failed; 0 ignored",
            "--- PASS: TestFailsOnError (0.00s)",
            "✓ retries after 3 failures",
            "test handles 3 errors in a row ... ok",
            "✖ 1 problem (0 errors, 1 warning)",
            "0 issues.",
            "12 passed, 2 xfailed in 1.2s",
        ] {
            assert!(!shows_failure(output), "{output}");
        }
    }
}
