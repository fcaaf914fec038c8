//! What holds for every command.

use heeded_actions::{patch, powershell, shell};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

const WORDS: [&str; 16] = [
    "push", "-f", "--force", "-C", "a b", "it's", "\"", "$(rm x)", "`rm x`", "; rm x", "(", "#",
    "\\", "done", "é\nEOF", "",
];

const WRAPPERS: [&str; 7] =
    ["sudo -u x", "env A=1", "timeout 5", "time", "nice -n 1", "uv run", "pnpm exec"];

/// What may stand before and after a command.
const SURROUNDINGS: [(&str, &str); 13] = [
    ("a && ", " || b"),
    ("a | ", " | b"),
    ("a\n", "\nb # rm x\nc"),
    ("( ", " )"),
    ("{ ", "; } 2>&1"),
    ("if a; then ", "; fi"),
    ("while a; do ", "; done"),
    ("case a in b) ", ";; esac"),
    ("f() { ", "; }"),
    ("echo \"$( ", " )\""),
    ("X=$( ", " )"),
    ("cat <( ", " )"),
    ("cat <<'X'\nrm x (\nX\n", ""),
];

/// Bits of both shells, from which lines that are mostly wrong are made.
const FRAGMENTS: &str = "( ) (( )) { } [[ ]] $( ${ $(( ` ' \" $' \\ ; ;; & | < > >> << <<- <<< <( 2>& \
    \n # ! = , .. * ~ / - -- -c -i -e -m -I é \u{100001} \u{10FFF1} \u{10FFF3} \u{10FFFD} $x x= x 1 if \
    then fi for in do done case esac function time sh eval cd cp sed s/ perl printf %s xargs find -exec \
    {} npx @ git commit -F pwsh rm Set-Content @' apply_patch";

fn quote(word: &str, style: u8) -> String {
    let escaped = |special: &str| -> String {
        word.chars()
            .flat_map(|next| special.contains(next).then_some('\\').into_iter().chain([next]))
            .collect()
    };
    match style {
        0 => format!("\"{}\"", escaped("\"$`\\")),
        1 => format!("$'{}'", escaped("'\\")),
        2 if !word.is_empty() && !word.contains('\n') => escaped(" '\"$`\\;&|<>(){}#gp"),
        _ => format!("'{}'", word.replace('\'', "'\\''")),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn quoting_wrapping_and_chaining_never_change_what_is_run(
        words in prop::collection::vec((select(&WORDS[..]), 0..4u8), 0..5),
        program_style in 0..4u8,
        wrappers in prop::collection::vec(select(&WRAPPERS[..]), 0..3),
        layers in prop::collection::vec((select(&SURROUNDINGS[..]), prop::option::of(0..4u8)), 0..4),
    ) {
        let plain: Vec<_> = words.iter().map(|(word, _)| quote(word, 3)).collect();
        let expected = shell(&format!("git {}", plain.join(" "))).commands;
        let texts = expected[0].words.iter().map(|word| word.text.as_str());
        prop_assert!(texts.eq(words.iter().map(|(word, _)| *word)));

        let quoted: Vec<_> = words.iter().map(|(word, style)| quote(word, *style)).collect();
        let mut line = format!("{} {} {}", wrappers.join(" "), quote("git", program_style), quoted.join(" "));
        for ((before, after), shell_style) in layers {
            line = format!("{before}{line}{after}");
            if let Some(style) = shell_style {
                line = format!("bash -c {}", quote(&line, style));
            }
        }
        let mut action = shell(&line);
        action.commands.retain(|command| ["git", "rm"].contains(&command.program.text.as_str()));
        let has_wrapper = action.commands.first_mut().and_then(|git| git.wrapper.take()).is_some();
        prop_assert!(has_wrapper || wrappers.is_empty(), "{}", line);
        // What its success shows does depend on what is around it.
        for git in &mut action.commands {
            (git.sets_status, git.guards) = (true, 0);
        }
        prop_assert_eq!(action.commands, expected, "{}", line);
        prop_assert_eq!(action.unknown, None, "{}", line);
    }

    #[test]
    fn any_text_gets_an_answer(
        parts in prop::collection::vec((select(FRAGMENTS.split(' ').collect::<Vec<_>>()), select(&["", " "][..])), 0..16),
    ) {
        let line: String = parts.into_iter().flat_map(|(fragment, gap)| [fragment, gap]).collect();
        for action in [shell(&line), powershell(&line)] {
            prop_assert_eq!(action.line.as_ref(), Some(&line));
            prop_assert!(action.writes.iter().flat_map(|write| write.command).all(|index| index < action.commands.len()));
        }
        prop_assert!(!patch(&line).is_empty());
    }
}
