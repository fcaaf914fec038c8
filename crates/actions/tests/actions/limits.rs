//! Any input gets an answer, on the 2 MiB stack of an ordinary thread.

use heeded_actions::{MAX_DEPTH, MAX_LINE_BYTES, powershell, shell};
use heeded_receipts::action::Action;

use crate::render::programs;

fn on_small_stack(line: String) -> Action {
    let thread = std::thread::Builder::new().stack_size(2 << 20);
    thread.spawn(move || shell(&line)).unwrap().join().unwrap()
}

const NESTINGS: [(&str, &str); 16] = [
    ("( ", " )"),
    ("{ ", "; }"),
    ("echo $(", ")"),
    ("echo \"$(", ")\""),
    ("cat <(", ")"),
    ("x=($(", "))"),
    ("echo ${x:-$(", ")}"),
    ("if ", "; then :; fi"),
    ("while :; do ", "; done"),
    ("for x in a; do ", "; done"),
    ("f() { ", "; }"),
    ("sudo ", ""),
    ("eval ", ""),
    ("xargs ", ""),
    ("watch ", ""),
    ("find -exec ", ""),
];

#[test]
fn nesting_is_followed_up_to_the_limit_and_unknown_past_it() {
    for (open, close) in NESTINGS {
        let nested = |depth: usize| {
            on_small_stack(format!("{}git push{}", open.repeat(depth), close.repeat(depth)))
        };
        // Two of them go down two levels at a time.
        let deepest =
            if open.starts_with("x=") || open.contains("${") { MAX_DEPTH / 2 } else { MAX_DEPTH };
        assert!(programs(&nested(deepest)).contains(&"git"), "{open}");
        for depth in [deepest + 1, 500] {
            assert_eq!(nested(depth).unknown.as_deref(), Some("it is nested too deeply"), "{open}");
        }
    }
}

#[test]
fn nesting_that_never_closes_is_unknown() {
    let others =
        ["(", "$((", "${", "case x in y) ", "( case x in esac | y ) ", "{ fi; ", "cat <<A\n$("];
    for open in NESTINGS.map(|(open, _)| open).into_iter().chain(others) {
        assert!(on_small_stack(open.repeat(1000)).unknown.is_some(), "{open}");
    }
}

#[test]
fn brackets_in_data_are_not_nesting() {
    let brackets = "({[ if $(".repeat(20_000);
    let action = on_small_stack(format!(
        "echo '{brackets}' \"$(cat <<'EOF'\n{brackets}\nEOF\n)\" # {brackets}"
    ));
    assert_eq!(programs(&action), ["echo", "cat"]);
    assert_eq!(action.unknown, None);
}

#[test]
fn long_chains_are_read_whole() {
    for link in ["a && ", "a | ", "a; ", "a\n", "cd a; ", "[[ a && ! b ]] || "] {
        let action = on_small_stack(format!("{}git push", link.repeat(5000)));
        assert_eq!((action.commands.len(), action.unknown), (5001, None), "{link}");
    }
}

#[test]
fn a_line_that_is_too_large_is_unknown() {
    let longest = format!("git push #{}", "x".repeat(MAX_LINE_BYTES - 10));
    for read in [shell, powershell] {
        assert_eq!(programs(&read(&longest)), ["git"]);
        let action = read(&format!("{longest}x"));
        assert_eq!(action.unknown.as_deref(), Some("it is longer than 1 MiB"));
        assert_eq!(action.line.map(|line| line.len()), Some(MAX_LINE_BYTES + 1));
        assert_eq!(read(&"a ".repeat(60_000)).unknown.as_deref(), Some("it has too many words"));
    }
}

#[test]
fn a_line_that_would_blow_up_is_cut_short() {
    for line in [
        format!("a=x; {}", "a=\"$a$a\"; ".repeat(60)),
        format!("echo x > a; {}", "cat a a > a; ".repeat(60)),
    ] {
        assert_eq!(on_small_stack(line).unknown.as_deref(), Some("it expands to too much text"));
    }
    let loops = format!("{}rm $x{}", "for x in a b c d; do ".repeat(20), "; done".repeat(20));
    assert_eq!(on_small_stack(loops).commands.len(), 64);
    let braces = format!("rm {} {{1..4000000000}}", "{a,b}".repeat(60));
    assert_eq!(on_small_stack(braces).commands[0].words.len(), 2);
}
