//! What sentences are read as. The service's tests try the drafts with the real judge.

use heeded_draft::{Drafts, Fate, Lesson, MOST_DRAFTS, Reason, Surroundings, draft, merge, stale};
use proptest::prelude::*;

struct Trusting;

impl Surroundings for Trusting {
    fn failed_tests(&self, _rule: &str) -> Option<Vec<usize>> {
        Some(Vec::new())
    }
}

fn lessons(bodies: &[&str]) -> Vec<Lesson> {
    (1..).zip(bodies).map(|(line, body)| Lesson::new("AGENTS.md", line, body)).collect()
}

/// Each rule on a line, without the keys that every draft has.
fn in_brief(drafts: &Drafts) -> String {
    let mut lines = Vec::new();
    for rule in &drafts.rules {
        let keys = rule
            .toml
            .split("\nlesson = ")
            .last()
            .unwrap_or_default()
            .split("remind = ")
            .next()
            .unwrap_or_default();
        lines.push(format!(
            "    {}: {}\n",
            rule.id,
            Vec::from_iter(keys.lines().skip(1).map(str::trim)).join(" ")
        ));
    }
    lines.extend(drafts.advice.iter().map(|advice| format!("    ({})\n", advice.reason.code())));
    lines.concat()
}

#[test]
fn each_sentence_gives_its_rules_or_stays_advice() {
    let read =
        |sentence| format!("{sentence}\n{}", in_brief(&draft(&lessons(&[sentence]), &Trusting)));
    insta::assert_snapshot!(String::from_iter(include_str!("sentences.md").lines().map(read)));
}

#[test]
fn a_title_gives_its_items_their_meaning() {
    let under = |title: &str, body: &str| {
        let mut lesson = Lesson::new("AGENTS.md", 1, body);
        lesson.context = vec![title.into()];
        format!("{title} > {body}\n{}", in_brief(&draft(&[lesson], &Trusting)))
    };
    insta::assert_snapshot!(
        [
            under("Do NOT", "Use npm"),
            under("Don't", "Use `pnpm` instead of `npm`"),
            under("Do's and Don'ts", "Use `make lint`"),
            under("Forbidden commands", "`git stash` - loses work"),
            under("Commands", "`git stash` - keeps work"),
            under("Ask first", "Adding dependencies to the project"),
            under("Never edit these", "`gen/api.go` - made by `tools/gen.go`"),
            under("Before committing", "`cargo fmt`"),
            under("Before committing", "```sh\nmake fmt\nmake test\n```"),
            under("Before committing", "```sh\nmake test  # or\nmake test-fast\n```"),
            under("Before committing", "Run `make docs` if the API changed"),
            under("Testing", "Never call `time.Sleep`"),
            under("Common mistakes", "Using `npm` instead of `pnpm`"),
            under("Generated files", "`api/types.ts` - from the schema"),
            under("Generated files", "`api/schema.json` - the source of the others"),
            under("Before committing", "```sh\nsource .venv/bin/activate\nruff check\n```"),
            under("Pull requests", "Ensure `make lint` passes"),
            under("Pull requests", "Run `make preview`"),
            under("If you change", "`api/*.proto` → `mise exec -- make proto`"),
            under("If you change", "The wire format → `make proto`"),
            under("Generators", "Changed file: `schema.sql`; Command: `make models`"),
            under("Testing and code quality", "Never call `eval()`"),
            under("Workflow", "1. Edit the code\n2. Run `make test`\n3. Commit"),
            under("Workflow", "1. Run `make setup`\n2. Edit the code\n3. Commit"),
            under("Commands", "Command: `make lint`; Notes: Always run after changes"),
            under(
                "Commands",
                "```sh\nmake lint  # before every commit\nmake ui  # after changes\n```"
            ),
            under("Commands", "```sh\n# Wrong\npytest tests/a.py\n# Right\njust test\n```"),
            under("Commands", "```sh\n# Avoid a stale cache\nmake clean\n```"),
        ]
        .concat()
    );
}

#[test]
fn a_nested_files_drafts_keep_its_scope() {
    let mut nested = lessons(&[
        "Never use npm.",
        "No `any`.",
        "Never edit `dist/`.",
        "Run `pnpm lint` before committing.",
    ]);
    nested.iter_mut().for_each(|lesson| lesson.folders = vec!["apps/web".into()]);
    insta::assert_snapshot!(in_brief(&draft(&nested, &Trusting)));
}

#[test]
fn readings_past_the_limit_stay_advice() {
    let bodies =
        Vec::from_iter((0..=MOST_DRAFTS).map(|number| format!("Never run `make task{number}`.")));
    let drafts = draft(&lessons(&Vec::from_iter(bodies.iter().map(String::as_str))), &Trusting);
    assert_eq!(drafts.rules.len(), MOST_DRAFTS);
    assert_eq!(drafts.advice[0].reason, Reason::TooMany);
}

#[test]
fn merging_keeps_the_owners_work_and_follows_a_lesson_that_moves() {
    let before = lessons(&["Never use `git stash`.", "Never use npm."]);
    let first = merge("# Ours.\n", "", &draft(&before, &Trusting).rules, &before).unwrap();
    let (kept, _) = first.rules.rsplit_once("[[rule]]").unwrap();
    let edited = kept.replace("remind = true", "deny = true # firm");

    let after = lessons(&["Never force push.", "Never use `git stash`.", "Never use npm."]);
    let second = merge(&edited, &first.record, &draft(&after, &Trusting).rules, &after).unwrap();
    assert_eq!(second.fates, [Fate::Added, Fate::Kept, Fate::Removed]);
    assert!(
        second.rules.starts_with(&edited.replace("AGENTS.md:1", "AGENTS.md:2")),
        "{}",
        second.rules
    );
    assert!(stale(&second.rules, &second.record, &after).unwrap().is_empty());

    let reworded = lessons(&["Never use `git stash` in a worktree."]);
    let found = stale(&second.rules, &second.record, &reworded).unwrap();
    assert_eq!(
        Vec::from_iter(found.iter().map(|stale| stale.rule.as_str())),
        ["no-git-stash", "no-force-push"]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(21), cases: 400, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_toml_or_nothing(
        picks in prop::collection::vec((any::<prop::sample::Index>(), "[ `()§:;,\n'\"*é\\\\-]{0,2}"), 0..14),
    ) {
        let words = Vec::from_iter(include_str!("sentences.md").split_whitespace());
        let body = String::from_iter(picks.iter().map(|(word, noise)| format!("{} {noise}", word.get(&words))));
        let mut lesson = Lesson::new("AGENTS.md", 1, &format!("Never {body}"));
        lesson.context = vec![body];
        for rule in draft(&[lesson], &Trusting).rules {
            prop_assert!(rule.toml.parse::<toml_edit::DocumentMut>().is_ok(), "{}", rule.toml);
        }
    }
}
