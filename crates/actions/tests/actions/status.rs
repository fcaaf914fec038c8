//! When a command is known to have succeeded.

use heeded_actions::shell;

/// Whether `lint` has succeeded if the line has, and whether it has if `commit` starts.
fn known(line: &str) -> (bool, bool) {
    let action = shell(line);
    let find = |name: &str| action.commands.iter().position(|found| found.program.text == name);
    let at = find("lint").unwrap();
    let lint = &action.commands[at];
    (
        lint.sets_status,
        find("commit").is_some_and(|commit| at < commit && commit <= at + lint.guards),
    )
}

#[test]
fn a_lines_success_is_a_commands_own_unless_something_hides_it() {
    for line in [
        "lint",
        "cd web && lint 2>&1 && echo ok",
        "cd web; lint\n",
        "cat a | lint",
        "set -o pipefail; lint | tail -5",
        "set -euo pipefail\nlint | tail\necho done",
        "bash -o pipefail -c 'lint | tail'",
        "lint || exit 1; echo done",
        "(cd web && timeout 60 uv run lint)",
        "sh -c 'lint' > out.txt",
    ] {
        assert!(known(line).0, "{line}");
    }
    for line in [
        "lint | tail -5",
        "lint; echo $?",
        "lint\necho done",
        "lint || true",
        "lint || exit 0",
        "lint && echo ok || echo bad",
        "true || lint",
        "lint &",
        "! lint",
        "echo $(lint)",
        "if lint; then echo ok; fi",
        "f() { lint; }",
        "git ls-files | xargs lint",
        "set -e; lint && echo ok; echo done",
        "set -e; set +e; lint; echo done",
        "(set -o pipefail); lint | tail",
        "set -o pipefail; sh -c 'lint | tail'",
        "lint && eval \"$NEXT\"",
    ] {
        assert!(!known(line).0, "{line}");
    }
}

#[test]
fn a_command_guards_the_rest_of_its_chain() {
    for line in [
        "lint && commit",
        "lint && add . && commit -m \"$(cat <<EOF\nfix\nEOF\n)\" | tail; echo done",
        "(cd web && uv run lint) && commit || true",
        "if lint; then commit; fi",
        "set -e; lint; commit",
        "lint || { echo no; exit 1; }; commit",
    ] {
        assert!(known(line).1, "{line}");
    }
    for line in [
        "lint; commit",
        "lint | tail && commit",
        "lint || commit",
        "lint || true && commit",
        "commit && lint",
        "lint && echo ok; commit",
        "lint & commit",
        "if lint; then echo ok; else commit; fi",
    ] {
        assert!(!known(line).1, "{line}");
    }
}
