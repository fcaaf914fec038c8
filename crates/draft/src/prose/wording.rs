//! Many ways to say one thing, rewritten as the one way that the readings know.

use crate::phrase::Phrase;

/// The rewrites apply in this order. None may drop or move a `§`, which stands for a piece of code.
static REWRITES: [(Phrase, &str); 46] = [
    // Spelling and punctuation.
    (Phrase::new(&[r"\b(do|should|must|does|is|are)n['’]?t\b"]), "$1 not"),
    (Phrase::new(&[r"\bcan['’]t\b|\bcan not\b"]), "cannot"),
    (Phrase::new(&[r"\byou['’]re\b"]), "you are"),
    (Phrase::new(&[r"\byou['’]ve\b"]), "you have"),
    (Phrase::new(&[r",? ?\b(?:e\.?g\.?|such as|for example|including)(?:[,:]? |$)"]), " like "),
    (Phrase::new(&[r"\( like"]), "(like"),
    (Phrase::new(&[r" ?(?:[—–]| --? ) ?"]), " - "),
    (Phrase::new(&[r" ?(?:->|=>|→) ?"]), " → "),
    (Phrase::new(&[r"\bhand[ -](edit|modify)"]), "$1"),
    (Phrase::new(&[r"\bbuilt-in"]), "builtin"),
    // Words that change nothing.
    (
        Phrase::new(&[
            r" ?\b(?:directly|manually|by hand|ever|yourself|autonomously|proactively|please|just|generally
            |strictly|simply|randomly|explicitly|blindly|silently|absolutely|anywhere|everywhere|(?:try(?: hard)?|attempt) to)\b
            |,? etc\b\.?|\u{fe0f}",
        ]),
        "",
    ),
    (Phrase::new(&[r"^(?:[ ✅⚠✓✔•🚨]|\[[ x]\]|[0-9]+[.)] )+|[.! ]+$"]), ""),
    (Phrase::new(&[r"\b(?:code|patterns) that (?:requires?|uses?|calls?) §"]), "§"),
    (Phrase::new(&[r"\b(never|do not) automatically\b"]), "$1"),
    (Phrase::new(&[r"\bit(?: is|['’]s) (?:crucial|important|essential|best) to "]), ""),
    // Synonyms.
    (Phrase::new(&[r"\b(?:pull|merge)[ -]request"]), "pr"),
    (Phrase::new(&[r"\bforce[ -]push(?:ing|es)?\b"]), "force-push"),
    (Phrase::new(&[r"\btype[ -]check"]), "typecheck"),
    (Phrase::new(&[r"\bsemantic (commit|pr\b)"]), "conventional $1"),
    (
        Phrase::new(&[
            r"\b(?:rely(?:ing)? on|depend on|reach for|resort to|fall back to|(?:the )?(?:use|usage) of)\b",
        ]),
        "use",
    ),
    (
        Phrase::new(&[
            r"\b(?:mak(?:e|ing) (?:any |manual )?(?:changes|edits) (?:to|in)|add (?:new )?entries to|commit changes to) ",
        ]),
        "edit ",
    ),
    (Phrase::new(&[r"\b(prefer §) to §"]), "$1 over §"),
    (Phrase::new(&[r"^(unless [^,§]*), (.*)"]), "$2 $1"),
    (Phrase::new(&[r"\bmake (?:any )?commits or pushes\b"]), "commit or push"),
    // Ways to forbid.
    (Phrase::new(&[r"^never, |\bit is (?:forbidden|prohibited|not allowed) to "]), "never "),
    (Phrase::new(&[r"^(?:using|running|calling) (§ (?:is|are) )"]), "$1"),
    (
        Phrase::new(&[
            r"\b(?:(?:make sure|be sure|be careful|take care|remember|try) (?:not to|to not|to never|you do not)
            |under no circumstances?(?: should you)?)\b",
        ]),
        "do not",
    ),
    (Phrase::new(&[r"\b(?:you|we) (?:should|must) avoid\b|^stop\b"]), "avoid"),
    (
        Phrase::new(&[
            r"^(?:there (?:should|must) be|(?:ensure|make sure)(?: there (?:is|are))?) no\b",
        ]),
        "no",
    ),
    (Phrase::new(&[r"^(❌ ?|🚫 ?)?(never|do not|avoid): "]), "$2 "),
    (
        Phrase::new(&[r"^(?:instead of|banned|deprecated): (§(?:,? ?(?:or |/ ?)?§)*)$"]),
        "never use $1",
    ),
    (Phrase::new(&[r"^(?:❌|🚫) ?(never|do not|avoid|no)\b"]), "$1"),
    (
        Phrase::new(&[
            r"^(?:(?:\w+ )?prs )?(?:leave|keep) (§[^,]*?) (?:alone|untouched|unchanged)\b",
        ]),
        "never edit $1",
    ),
    (Phrase::new(&[r"^treat ([^,]*?) as (?:read-only|generated|immutable)\b"]), "never edit $1"),
    (Phrase::new(&[r"^(§[^,]*?) (?:is|are) off[ -]limits\b"]), "never edit $1"),
    (
        Phrase::new(&[r"\b(?:is|are) no longer (?:used|allowed|supported|needed)\b"]),
        "is deprecated",
    ),
    // Ways to require.
    (Phrase::new(&[r"^(§) (?:should|must) (?:always )?be run "]), "run $1 "),
    (
        Phrase::new(&[r"^(?:never|do not) skip (§|linting|formatting)$"]),
        "always run $1 after changes",
    ),
    (
        Phrase::new(&[r"^always (format|lint) (?:any|all|your) (?:\w+ )?code(?: you write)?$"]),
        "always $1 after changes",
    ),
    (
        Phrase::new(&[r"^changes to (§(?:,? (?:or |and )?§)*) (?:require|need) (?:running )?§"]),
        "after changing $1, run §",
    ),
    (Phrase::new(&[r"\b(?:never|do not) (?:forget|fail) to\b"]), "always"),
    (Phrase::new(&[r"^(?:never|do not) skip (?:running )?(.* before )"]), "always run $1"),
    (
        Phrase::new(&[
            r"^((?:never|do not) (?:commit|push|finish)) (?:(?:until|unless) (.*) pass(?:es)?|if (.*) fails?)$",
        ]),
        "$1 without running $2$3",
    ),
    // Ways to leave it to the user.
    (Phrase::new(&[r"^(?:⚠ ?)?ask(?: \w+){0,2} first: "]), "ask before "),
    (
        Phrase::new(&[
            r"\b(?:get|obtain|wait for|request) (?:\S+ ){0,3}(?:approval|permission|confirmation) before\b
            |\b(?:confirm|check) with (?:the user|me|a maintainer) before\b",
        ]),
        "ask before",
    ),
    (
        Phrase::new(&[
            r"^(§(?:,? (?:and |or )?§)*) (?:requires?|needs?) (?:\S+ ){0,2}(?:approval|permission|confirmation)\b",
        ]),
        "ask before running $1",
    ),
];

/// Lower-case words in the plainest wording.
pub(super) fn plainly(words: String) -> String {
    REWRITES.iter().fold(words, |words, (phrase, with)| phrase.replace(&words, with))
}
