//! Action rules, with the real parser plugged in.
#![cfg(test)]

use heeded_actions::{edit, patch, read, shell, write};
use heeded_guard::{
    ActionVerdict, Judgement, RuleSet, Verdict, built_in_refusal, parse_any_rules, parse_rules,
};
use heeded_receipts::action::Action;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn rules(keys: &str) -> RuleSet {
    RuleSet::of_any(parse_any_rules(&format!("[[rule]]\nid = 'r'\ndeny = true\n{keys}")).unwrap())
}

fn stops(keys: &str, action: &Action) -> bool {
    rules(keys).judge(action).verdict == ActionVerdict::Deny
}

#[track_caller]
fn check(keys: &str, stopped: &[&str], passed: &[&str]) {
    for line in stopped {
        assert!(stops(keys, &shell(line)), "{keys} lets `{line}` pass");
    }
    for line in passed {
        assert!(!stops(keys, &shell(line)), "{keys} stops `{line}`");
    }
}

#[test]
fn runs_is_a_program_then_its_subcommands_and_flags_anywhere() {
    check(
        "runs = 'git push'",
        &[
            "git -C site push origin main",
            "make && /usr/bin/git push",
            "sudo git push",
            "echo $(git push)",
        ],
        &[
            "git commit -m 'explain when to git push'",
            "git -C push status",
            "git stash push",
            "grep 'git push' a",
            "# git push",
        ],
    );
    check(
        "runs = 'git push --force'",
        &["git -C x push origin main --force", "git push -f"],
        &[
            "git push --force-with-lease",
            "git push; rm --force a",
            "git push origin $BRANCH && rm --force a",
        ],
    );
    check("runs = 'rm -r -f'", &["rm -rf a", "rm -fr a", "rm a -f -R"], &["rm -r a", "rm -- -rf"]);
    check("runs = 'rm -rf'", &["rm -r -f a", "rm -rfv a"], &["rm -f a"]);
    check(
        "runs = 'npm install'",
        &["npm install", "cd web && npm i zod"],
        &["pnpm install", "npm test"],
    );
    check("runs = 'pnpm test*'", &["pnpm test", "pnpm test:e2e"], &["pnpm lint"]);
    check(
        "runs = './deploy.sh --env=prod'",
        &["scripts/deploy.sh --env prod", "bash deploy.sh --env=prod"],
        &["./deploy.sh --env dev"],
    );
    check(
        "runs = 'kubectl delete -n prod'",
        &["kubectl -n prod delete pod a"],
        &["kubectl -n dev delete pod prod"],
    );
    check("runs = '* --no-verify'", &["git commit --no-verify"], &["git commit -m --no-verify"]);
}

#[test]
fn unless_exempts_one_command_and_not_its_whole_line() {
    check(
        "runs = 'git stash'\nunless = ['git stash list', 'git stash show']",
        &["git stash", "git stash list && git stash pop"],
        &["git stash list", "git -C x stash show -p"],
    );
    check("writes = 'gen/'\nunless = 'git restore'", &["rm gen/a.ts"], &["git restore gen/a.ts"]);
}

#[test]
fn paths_are_globs_as_in_gitignore() {
    check(
        "reads = '.env'",
        &["cat .env", "cd api && head < .env"],
        &["cat .env.example", "cat app.environment.ts", "cat /tmp/.env", "echo .env"],
    );
    check(
        "writes = ['migrations/**', '!migrations/README.md']",
        &[
            "echo x > migrations/1.sql",
            "cd migrations && sed -i s/a/b/ 1.sql",
            "rm -r migrations",
            "mv migrations/1.sql /tmp",
        ],
        &[
            "cat migrations/1.sql > /tmp/a",
            "touch db/migrations/1.sql",
            "echo x >> migrations/README.md",
        ],
    );
    check("writes = ['src/**', '!src/gen']", &["touch src/a"], &["touch src/gen/a"]);
    check("writes = 'db/migrations/*.sql'", &["rm -rf db"], &["rm -rf dbx", "rm -rf node_modules"]);
    check("writes = 'build/'", &["touch web/build/a"], &["touch build"]);
    check(
        "writes = ['~/.ssh/**', '//etc/**']",
        &["echo k >> ~/.ssh/keys", "tee /etc/hosts"],
        &["touch etc/hosts"],
    );
    let existing = "writes = 'migrations/**'\nexisting = true";
    assert!(stops(existing, &edit("migrations/1.sql", &[("a", "b")])));
    assert!(!stops(existing, &write("migrations/2.sql", "b")));
}

#[test]
fn a_file_is_new_only_if_it_is_known_not_to_exist() {
    let is_stopped = |mut action: Action, exists| {
        action.writes[0].exists = exists;
        stops("writes = '*.md'\nnew = true", &action)
    };
    assert!(is_stopped(write("NOTES.md", "a"), Some(false)));
    assert!(is_stopped(shell("echo a >> NOTES.md"), Some(false)));
    assert!(!is_stopped(write("NOTES.md", "a"), Some(true)));
    assert!(!is_stopped(write("NOTES.md", "a"), None));
    assert!(!is_stopped(shell("rm -f NOTES.md"), Some(false)));
}

#[test]
fn added_text_is_found_in_every_tool_and_only_where_it_is_added() {
    let keys = "adds = '\\bdebugger\\b'\nwrites = '*.js'";
    check(
        keys,
        &[
            "sed -i 's/go()/debugger/' a.js",
            "cat > a.js <<EOF\ndebugger;\nEOF",
            "echo debugger >> a.js",
        ],
        &["sed -i 's/debugger//' a.js", "grep debugger a.js > b.js", "echo debugger > notes.md"],
    );
    assert!(stops(keys, &write("a.js", "go();\ndebugger;")));
    assert!(stops(
        keys,
        &patch("*** Begin Patch\n*** Update File: a.js\n@@\n+debugger;\n*** End Patch")
    ));
    assert!(!stops(keys, &edit("a.js", &[("debugger;\nold();", "debugger;\nnew();")])));
    assert!(!stops(keys, &read("a.js")));
}

#[test]
fn a_commits_message_is_judged_only_as_far_as_it_is_known() {
    check(
        "message = { require = '^(feat|fix): ', forbid = '^Co-Authored-By' }",
        &[
            "git commit -m wip",
            "git commit -m \"$(cat <<'EOF'\nfix: it's done\n\nCo-Authored-By: a\nEOF\n)\"",
        ],
        &[
            "git commit -am 'fix: a'",
            "git commit --amend --no-edit",
            "git commit -m \"$MESSAGE\"",
            "git tag -m wip v1",
        ],
    );
}

#[test]
fn different_keys_must_all_match() {
    check(
        "runs = 'sed'\nwrites = '*.lock'",
        &["sed -i s/a/b/ yarn.lock"],
        &["sed -i s/a/b/ a.js", "rm yarn.lock"],
    );
}

#[test]
fn everyday_spellings_of_a_command_are_the_same_command() {
    check("runs = 'npm test'", &["npm run test", "npm t"], &["npm run test:e2e", "npm run lint"]);
    check("runs = 'npm ci'", &["npm ci"], &["npm run ci"]);
    check("runs = 'pnpm build'", &["pnpm run build", "pnpm -F web build"], &["pnpm add build"]);
    check("runs = 'pnpm run build'", &["pnpm build", "pnpm run build"], &["pnpm lint"]);
    check("runs = 'mvn deploy'", &["mvn clean deploy"], &["mvn clean install"]);
    check("runs = 'make deploy'", &["make ENV=prod build deploy"], &["make -C deploy test"]);
    check("runs = 'git add .'", &["git add ./", "git add a.ts ."], &["git add ./a.ts"]);
    check("runs = 'git checkout .'", &["git checkout HEAD -- ."], &["git checkout main"]);
    check("runs = 'rm -rf /'", &["rm -rf a /"], &["rm -rf a/", "rm -rf /tmp"]);
}

#[test]
fn unless_exempts_what_a_wrapper_runs() {
    check(
        "runs = ['pytest', 'python']\nunless = 'uv run'",
        &["pytest", "uv run ruff && pytest", "uv run echo $(python a.py)", "timeout 9 pytest"],
        &["uv run pytest", "uv run --frozen python -m pytest", "echo $(ls) && uv run pytest"],
    );
}

#[test]
fn setting_up_the_shell_leaves_the_rest_of_the_line_certain() {
    check(
        "runs = 'yarn'",
        &["eval \"$(fnm env)\" && yarn", "eval \"$(./setup)\" && grep yarn docs"],
        &["eval \"$(ssh-agent -s)\" && git commit -m 'drop yarn'"],
    );
}

#[test]
fn a_line_that_is_only_indented_anew_is_added_only_to_a_rule_on_spaces() {
    let indented = edit("a.js", &[("  debugger", "if (a) {\n\tdebugger\n}")]);
    assert!(!stops("adds = 'debugger'", &indented));
    assert!(stops(r"adds = '^\t'", &indented));
    assert!(stops("adds = 'debugger'", &edit("a.js", &[("debugger", " debugger\n debugger")])));
}

#[test]
fn a_line_that_cannot_be_known_meets_a_rule_only_if_it_has_its_words() {
    let long = format!("{} git push", "x".repeat(2 << 20));
    let deep = format!("{}git push{}", "(".repeat(5000), " )".repeat(5000));
    for line in [
        "$GIT push",
        "CMD=git; $CMD push",
        "eval \"$GIT push\"",
        "git push 'never closed",
        &long,
        &deep,
    ] {
        let judged = rules("runs = 'git push'").judge(&shell(line));
        assert!(
            judged.objections.first().is_some_and(|found| found.undecided.is_some()),
            "{line:.80}"
        );
        assert!(judged.denial().message.contains("could not tell"));
    }
    check(
        "runs = 'git push'",
        &[],
        &["$EDITOR notes.md", "eval \"$(direnv export bash)\"; git status"],
    );
    check("reads = '.env'", &["eval 'cat .env'"], &["eval 'cat .env.example'"]);
}

#[test]
fn the_firmest_effect_wins() {
    let file = "[[rule]]\nid='a'\nruns='a'\nremind=true\n[[rule]]\nid='b'\nruns='b'\nask=true\n\
                [[rule]]\nid='c'\nruns='c'\napproval=true\n[[rule]]\nid='d'\nruns='d'\nremind=true\ndeny=true";
    let rules = RuleSet::of_any(parse_any_rules(file).unwrap());
    let judged = ["e", "a", "b; a", "a; c; b", "d; c; b; a"].map(|line| rules.judge(&shell(line)));
    assert_eq!(
        judged.each_ref().map(|one| one.verdict.as_str()),
        ["allow", "remind", "ask", "needs_approval", "deny"]
    );
    assert_eq!(judged.map(|one| one.objections.len()), [0, 1, 1, 1, 1]);
}

#[test]
fn a_refusal_says_what_why_and_what_now() {
    let rules = rules(
        "runs = ['npm', 'yarn']\ninstead = 'pnpm'\nbecause = 'Use pnpm.'\nlesson = 'AGENTS.md:7'",
    );
    let judged = rules.judge(&shell("cd web && npm i zod"));
    insta::assert_snapshot!(judged.denial().message, @r#"Not run. This call would run `npm i zod`. The project's rule r (AGENTS.md:7) says: "Use pnpm." Use `pnpm` instead. Do not reach the same effect another way. If the task cannot be done without it, tell the user."#);
    assert!(Judgement::reminder(&judged.objections).message.contains("repeat the call"));
}

#[test]
fn a_mistake_in_a_rule_is_named() {
    let said = [
        "deny = true",
        "runs = 'git push'",
        "runs = 'a && b'\ndeny = true",
        "runs = 'CI=1 make'\ndeny = true",
        "runs = 'npm, yarn'\ndeny = true",
        "runs = 'Bash(git push:*)'\ndeny = true",
        "adds = \"\\bdebugger\"\ndeny = true",
        "adds = \"\\d+\"\ndeny = true",
        "writes = 'src\\gen'\ndeny = true",
        "runs = []\ndeny = true",
        "run = 'make'\ndeny = true",
        "adds = '(a'\ndeny = true",
        "writes = '[a'\ndeny = true",
        "writes = '!a'\ndeny = true",
        "message = 'fix'\ndeny = true",
        "runs = 'a'\ndeny = true\nstops = [{ edits = 'a' }]",
        "tool = 'Bash'\nruns = 'a'\ndeny = true",
        "when = [{ at = '/a', present = true }]\ndeny = true",
    ]
    .map(|keys| parse_any_rules(&format!("[[rule]]\nid = 'r'\n{keys}")).unwrap_err().to_string());
    insta::assert_snapshot!(said.join("\n"));
    let alone = parse_rules("[[rule]]\nid = 'r'\nruns = 'a'\ndeny = true").unwrap_err();
    assert!(alone.to_string().contains("heeded rule check"));
}

#[test]
fn a_rule_on_tools_takes_a_list_and_a_glob_and_says_what_it_could_not_decide() {
    let rules = rules(
        "tool = ['Read', 'Edit']\nwhen = [{ at = '/file_path', glob = ['.env', '/etc/**'] }]",
    );
    let ruling = |tool, arguments: &str| rules.rule_on(tool, &arguments.parse().unwrap());
    let verdict = |tool, path| ruling(tool, &format!(r#"{{"file_path":"{path}"}}"#)).verdict;
    assert_eq!(
        [verdict("Read", "/app/.env"), verdict("Edit", "/app/../etc/hosts")],
        [Verdict::Deny; 2]
    );
    assert_eq!(
        [verdict("Read", "/app/.env.example"), verdict("Write", "/app/.env")],
        [Verdict::Allow; 2]
    );
    assert!(ruling("Read", "{}").rules[0].to_string().contains("the call has no /file_path"));
    assert_eq!(ruling("Read", r#"{"file_path":".env"}"#).rules[0].undecided, None);
}

#[test]
fn the_owners_commands_are_built_in_and_an_agents_own_are_not() {
    let refusal = |line| built_in_refusal(&shell(line));
    for line in [
        "heeded approve a-1",
        "cd x; ~/bin/heeded --home h --json rule revoke r",
        "heeded holds settle c-1 happened",
        "eval 'heeded uninstall codex'",
    ] {
        let message = refusal(line).unwrap_or_else(|| panic!("{line}")).message;
        assert!(!message.contains("heeded "), "{message}");
    }
    for line in [
        "heeded recall approve",
        "heeded rule check rules.toml",
        "heeded review",
        "heeded approve --help",
        "echo heeded approve a-1",
        "$PAGER heeded/approve.rs",
    ] {
        assert_eq!(refusal(line), None, "{line}");
    }
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_pattern_is_refused_or_gives_an_answer(pattern in r#"[a-c*!/.{}\[\]\\ "~=é-]{0,12}"#, line in r#"[a-c*/. ;$>(é-]{0,24}"#) {
        for key in ["runs", "writes", "reads", "adds"] {
            if let Ok(parsed) = parse_any_rules(&format!("[[rule]]\nid = 'r'\nremind = true\n{key} = '{pattern}'")) {
                prop_assert!(parsed[0].sentence().ends_with('.'));
                let judged = RuleSet::of_any(parsed).judge(&shell(&line));
                prop_assert_eq!(judged.objections.is_empty(), judged.verdict == ActionVerdict::Allow);
            }
        }
    }
}
