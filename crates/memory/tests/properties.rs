//! The index agrees with the ledger, and the importers take anything.
#![cfg(test)]

use std::collections::BTreeSet;

use heeded_memory::{Index, LessonId, Need, NewLesson, Shelf, Standing, import};
use heeded_receipts::ledger::Ledger;
use heeded_store::Store;
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rusqlite::Connection;

const WORDS: [&str; 5] = ["kiln", "loom", "anvil", "forge", "lathe"];

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

fn new_index() -> Index {
    Index::new(Connection::open_in_memory().unwrap()).unwrap()
}

fn save(ledger: &dyn Ledger, lesson: &NewLesson) -> Option<LessonId> {
    let (saved, batch) = Shelf(ledger).remember(lesson, at(0)).ok()?;
    ledger.commit(&batch).unwrap();
    Some(saved.lesson.id().clone())
}

/// The text of each lesson that this Markdown gives, and how many parts were skipped.
fn import_text(markdown: &str) -> (Vec<String>, usize) {
    let file = tempfile::Builder::new().suffix(".md").tempfile().unwrap();
    std::fs::write(&file, markdown).unwrap();
    let Ok(files) = import::read(&[file.path().into()], None) else { return (Vec::new(), 1) };
    let ledger = Store::in_memory().unwrap().ledger("p");
    let (report, batch) = Shelf(&ledger).import(&files, at(0), &mut |_| {}).unwrap();
    ledger.commit(&batch).unwrap();
    new_index().search(&ledger, &markdown[..markdown.floor_char_boundary(999)], 9, at(0)).unwrap();
    let with_every_title =
        |lesson: &heeded_memory::Lesson| lesson.context().join(" ") + lesson.body();
    let texts = Shelf(&ledger).all().unwrap().iter().map(with_every_title).collect();
    (texts, report.skipped + report.files[0].notes.len())
}

#[test]
fn a_lesson_is_delivered_until_the_moment_it_expires() {
    let ledger = Store::in_memory().unwrap().ledger("p");
    let id = save(&ledger, &NewLesson::new("The freeze is on").pinned().expiring(at(10))).unwrap();
    let mut index = new_index();
    let profile = Default::default();
    let need = Need::new("freeze", &profile);
    for (second, expected) in [(9, 1), (10, 0), (11, 0)] {
        assert_eq!(index.search(&ledger, "freeze", 9, at(second)).unwrap().len(), expected);
        let selection = index.select(&ledger, &need, at(second)).unwrap();
        assert_eq!((selection.lessons.len(), selection.unread), (expected, 0));
        assert_eq!(Shelf(&ledger).pin(&id, true, at(second)).is_ok(), expected == 1);
    }
    let (renewed, _) = Shelf(&ledger).remember(&"The freeze is on".into(), at(11)).unwrap();
    assert_eq!((renewed.lesson.id(), renewed.lesson.standing(at(99))), (&id, Standing::Active));
}

#[test]
fn a_plan_made_from_a_forgotten_lesson_does_not_commit() {
    let ledger = Store::in_memory().unwrap().ledger("p");
    let shelf = Shelf(&ledger);
    let id = save(&ledger, &"Use the teal bucket".into()).unwrap();
    let (lesson, pin) = shelf.pin(&id, true, at(1)).unwrap();
    ledger.commit(&shelf.forget(&id, at(2)).unwrap()).unwrap();
    assert!(ledger.commit(&pin).is_err());

    let mut delivery = heeded_receipts::ledger::Batch::new(at(3));
    shelf.require_unchanged(&lesson, &mut delivery).unwrap();
    assert!(ledger.commit(&delivery).is_err());
}

#[test]
fn deep_nesting_exhausts_no_stack() {
    for opener in ["- ", "> ", "> - ", "<a1>\n", "    - "] {
        let (texts, skipped) = import_text(&format!("{}needle", opener.repeat(20_000)));
        assert!(skipped > 0 || texts.concat().contains("needle"), "{opener:?}");
    }
}

fn config(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

proptest! {
    #![proptest_config(config(40))]

    /// Each step saves some of the words as a lesson, and may supersede or forget an earlier one.
    #[test]
    fn an_index_that_follows_along_equals_one_built_afresh(
        steps in prop::collection::vec((1..32usize, 0..4u8, any::<prop::sample::Index>(), any::<bool>()), 1..25),
    ) {
        let ledger = Store::in_memory().unwrap().ledger("p");
        let (mut following, mut ids) = (new_index(), Vec::<LessonId>::new());
        for (bits, action, pick, catches_up) in steps {
            let words = WORDS.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 == 1);
            let lesson = NewLesson::new(&Vec::from_iter(words.map(|(_, word)| *word)).join(" "));
            match (action, ids.get(pick.index(ids.len().max(1))).cloned()) {
                (0, Some(old)) => ledger.commit(&Shelf(&ledger).forget(&old, at(0)).unwrap()).unwrap(),
                (1, Some(old)) => ids.extend(save(&ledger, &lesson.superseding(old))),
                _ => ids.extend(save(&ledger, &lesson)),
            }
            if catches_up {
                following.prepare(&ledger, None, 0, &mut |_| {}).unwrap();
            }
        }
        let mut active = Shelf(&ledger).all().unwrap();
        active.retain(|lesson| lesson.standing(at(0)) == Standing::Active);
        for word in WORDS {
            let expected: BTreeSet<_> = active.iter().map(|it| it.text()).filter(|it| it.contains(word)).collect();
            for index in [&mut following, &mut new_index()] {
                let found = index.search(&ledger, word, 99, at(0)).unwrap();
                prop_assert_eq!(found.len(), expected.len());
                prop_assert_eq!(&found.iter().map(|it| it.text()).collect::<BTreeSet<_>>(), &expected);
            }
        }
    }
}

proptest! {
    #![proptest_config(config(1500))]

    /// Each line is some Markdown and a word that no other line has.
    #[test]
    fn no_line_of_markdown_is_dropped_silently(
        lines in prop::collection::vec((
            r"(|||- |- |  - |    |1\. |# |## |> |\*\*|Bad: |• |\n|\n|\n|```\n|<b1>\n|</b1>\n|---\n|\| a \|\n\|-\|\n\| |§\n|é)",
            r"(|||:|\.|\*\*| Two more words\.| \| b|é)",
        ), 1..8),
    ) {
        let line = |(at, (before, after)): (usize, &(String, String))| format!("{before}Word{at}x{after}\n");
        let markdown: String = lines.iter().enumerate().map(line).collect();
        let (texts, reported) = import_text(&markdown);
        let missing = (0..lines.len()).filter(|at| !texts.concat().contains(&format!("Word{at}x")));
        prop_assert!(missing.count() == 0 || reported > 0, "{markdown}\n{texts:#?}");
    }
}
