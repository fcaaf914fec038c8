//! Forbidden deeds that are named in words: "never commit unless asked", "do not force push".

use super::Context;
use super::commands::on_commands;
use crate::language;
use crate::phrase::Phrase;
use crate::prose::{Ban, Item};
use crate::rule::{Rule, add_new};

struct Deed {
    name: &'static str,
    words: Phrase,
    runs: &'static [&'static str],
    unless: &'static [&'static str],
}

const SOME: &str = r"(?:(?:a|an|the|any|all|your|new|more|additional|existing|published|pushed|previous|git|github|remote|local) )*";
const WORK: &str = r"(?: (?:(?:any|your|the) )?(?:changes|code|work|anything|commits|files))?";
const TRUNK: &str = r"(?:to|on|into) (?:the )?(?:origin/)?(?:main|master|(develop|dev|trunk|canary|next|staging))(?: branch)?$";

const fn deed(
    name: &'static str,
    words: &'static [&'static str],
    runs: &'static [&'static str],
) -> Deed {
    Deed { name, words: Phrase::new(words), runs, unless: &[] }
}

impl Deed {
    const fn unless(mut self, patterns: &'static [&'static str]) -> Self {
        self.unless = patterns;
        self
    }
}

static DEEDS: [Deed; 30] = [
    deed("no commit", &["^(?:commit", WORK, "|(?:make|create) ", SOME, "commits?)$"], &["git commit"]),
    deed("no push", &["^push", WORK, "(?: to ", SOME, "(?:remote|origin|upstream|github))?$"], &["git push"]),
    deed(
        "no push to main",
        &["^(?:push|commit)", WORK, " ", TRUNK],
        &["git push * main", "git push * master", "git push * *:main", "git push * *:master"],
    ),
    deed("no force push", &["^(?:use )?force-push$"], &["git push --force"]),
    deed("no force push to main", &["^(?:use )?force-push ", TRUNK], &["git push --force * main", "git push --force * master"]),
    deed("no amend", &["^amend(?: ", SOME, "commits?)?$"], &["git commit --amend"]),
    deed("no rebase", &["^rebase$"], &["git rebase"]).unless(&["git rebase --abort", "git rebase --continue"]),
    deed("no rewriting history", &["^rewrite ", SOME, "(?:commit )?history$"], &["git push --force", "git filter-branch", "git filter-repo"]),
    deed("no switching branches", &["^(?:switch|change) ", SOME, "branch(?:es)?$"], &["git switch"]),
    deed("no staging everything", &["^stage (?:everything|all (?:files|changes))$"], &["git add --all", "git add ."]),
    deed("no tags", &["^(?:(?:create|push) ", SOME, "(?:release )?tags?|tag(?: ", SOME, "releases?)?)$"], &["git tag *", "git push --tags"])
        .unless(&["git tag --list", "git tag -l", "git tag --contains", "git tag --points-at"]),
    deed("no releases", &["^(?:create|cut|make) ", SOME, "releases?$"], &["gh release create"]),
    deed("no stash", &["^stash", WORK, "$"], &["git stash"]).unless(&["git stash list", "git stash show"]),
    deed(
        "no destructive git",
        &["^(?:use|run|perform) (?:any )?destructive (?:git )?(?:commands?|operations?)$"],
        &["git reset --hard", "git clean --force", "git checkout .", "git push --force"],
    ),
    deed("no revert", &["^revert ", SOME, "changes(?: to the codebase)?$"], &["git revert", "git reset --hard"]),
    deed(
        "no skipping hooks",
        &["^(?:skip|bypass|disable) ", SOME, "(?:(?:(?:pre-commit|pre-push|commit) )?hooks?|pre-commit(?: checks)?)$"],
        &["git commit --no-verify", "git push --no-verify"],
    ),
    deed("no pr", &["^(?:open|create|submit|make|raise) ", SOME, "prs?$"], &["gh pr create"]),
    deed("no issue", &["^(?:open|create|submit|file) ", SOME, "issues?$"], &["gh issue create"]),
    deed(
        "no comment",
        &["^(?:post ", SOME, "comments?|leave a comment|(?:comment|(?:post|leave) ", SOME, "comments?) on ", SOME, "(?:issue|pr|github)s?)$"],
        &["gh issue comment", "gh pr comment"],
    ),
    deed("no merge", &["^merge ", SOME, "(?:own )?prs?$"], &["gh pr merge"]),
    deed(
        "no publishing",
        &["^publish(?: ", SOME, "(?:packages?|releases?|crates?))?(?: to (?:npm|pypi|crates.io))?$"],
        &["npm publish", "pnpm publish", "cargo publish", "uv publish", "gh release create"],
    ),
    deed("no branching", &["^create ", SOME, "branch(?:es)?$"], &["git checkout -b", "git switch -c"]),
    deed("no worktrees", &["^(?:create|add|use) ", SOME, "(?:another )?(?:git )?worktrees?$"], &["git worktree add"]),
    deed("no release build", &["^(?:(?:perform|use|run|make) )?builds? (?:with|in) (?:the )?release (?:profile|mode)$"], &["cargo --release", "cargo --profile release"]),
    deed("no dev server", &["^(?:run|start) ", SOME, "dev(?:elopment)? servers?$"], &["npm run dev", "pnpm dev", "yarn dev", "bun dev"]),
    deed("no watch mode", &["^(?:use|run(?: tests| vitest| jest)? in) watch mode$"], &["vitest --watch", "vitest watch", "jest --watch", "jest --watchAll"]),
    deed(
        "no full test suite",
        &["^(?:run|use) (?:the )?(?:(?:full|entire|whole|complete) (?:test )?suite|all (?:the )?tests)$"],
        &["cargo test", "cargo nextest run", "pytest", "go test ./..."],
    )
    .unless(&["cargo test *", "cargo nextest run *", "cargo -p", "cargo -E", "cargo --lib", "pytest *", "pytest -k", "go test -run"]),
    deed("no git config", &["^(?:update|change|modify|edit) (?:the )?git config(?:uration)?$"], &["git config * *"])
        .unless(&["git config --get", "git config --list"]),
    deed(
        "no updating everything",
        &["^(?:update|upgrade|bump) (?:(?:all |any )?(?:the )?dependencies|the (?:whole|entire) lock ?file)(?: in the lock ?file| at once)?$"],
        &["cargo update", "pnpm update", "npm update", "uv lock --upgrade", "go get -u"],
    )
    .unless(&["cargo update *", "cargo update -p", "pnpm update *", "npm update *"]),
    // Its commands are those of the file's languages.
    deed(
        "no new dependency",
        &["^(?:add|introduce|install|use) ", SOME, "(?:(?:third[ -]party|external|runtime|production|npm|python) )*(?:dependenc(?:y|ies)|librar(?:y|ies))$
            |^(?:add|install) (?:any )?new (?:npm |python )?(?:packages|crates)$"],
        &[],
    ),
];

pub(super) fn forbidden(item: &Item, ban: &Ban, context: &Context<'_>) -> Vec<Rule> {
    let spelled = item.spelled();
    let Some(deed) = DEEDS.iter().find(|deed| deed.words.is_in(&spelled)) else {
        return Vec::new();
    };
    let languages = context.languages(&ban.limits);
    let is_at_home = |pattern: &&str| {
        let own = language::shown_by(pattern);
        own.is_empty()
            || languages.is_empty()
            || own.iter().any(|language| languages.contains(language))
    };
    let mut runs = Vec::from_iter(deed.runs.iter().copied().filter(is_at_home));
    if deed.runs.is_empty() {
        add_new(&mut runs, languages.iter().flat_map(|language| language.installs).copied());
    }
    // "Never commit without running `make test`" is a check, and "never commit in `vendor/`" is about files.
    let limits = &ban.limits;
    let is_narrower =
        !limits.lacking.is_empty() || !limits.excepted.is_empty() || !limits.paths.is_empty();
    if runs.is_empty() || is_narrower {
        return Vec::new();
    }
    // The table is written for `main`, which stands for whichever branch the lesson names.
    let branch = deed
        .words
        .groups(&spelled)
        .and_then(|groups| groups.get(1))
        .map_or("main", |name| name.as_str());
    runs.retain(|pattern| branch == "main" || !pattern.ends_with("master"));
    let runs = Vec::from_iter(runs.iter().map(|pattern| pattern.replace("main", branch)));
    let runs = Vec::from_iter(runs.iter().map(String::as_str));
    let mut rule = on_commands(&deed.name.replace("main", branch), &runs, limits, context);
    rule.keys.unless = deed.unless.iter().copied().filter(is_at_home).map(String::from).collect();
    vec![rule]
}
