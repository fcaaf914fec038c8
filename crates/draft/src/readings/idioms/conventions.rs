//! What lessons ask for, each with its words and what its opposite looks like in code.

use super::table::{
    COMMONJS, DEFAULT_EXPORT, Idiom, PYTHON_INLINE_IMPORT, RELATIVE_IMPORT, RUST_INLINE_IMPORT,
    SCRIPTS, Tests, code, text,
};
use crate::language::{GO, PYTHON, RUST, TYPESCRIPT};

const IMPORTS_AT_THE_TOP: &[&str] = &[
    r"\bimports (?:\w+ ){0,3}at (?:the )?(?:top(?: of (?:the |a |each )?(?:file|module)s?)?|(?:module|top)[ -]level)$
    |^(?:always )?(?:use|prefer) (?:top|module)[ -]level imports$",
];

pub(super) static CONVENTIONS: [Idiom; 27] = [
    code(
        "no default exports",
        &[r"^(?:always |only )?(?:use|prefer) named exports(?: only)?$|^named exports only$"],
        &SCRIPTS,
        DEFAULT_EXPORT,
    ),
    code(
        "no relative imports",
        &[r"^(?:always |only )?use absolute imports(?: only)?$"],
        &[&PYTHON],
        RELATIVE_IMPORT,
    ),
    code("no inline imports", IMPORTS_AT_THE_TOP, &[&PYTHON], PYTHON_INLINE_IMPORT),
    code("no inline imports", IMPORTS_AT_THE_TOP, &[&RUST], RUST_INLINE_IMPORT),
    code(
        "curly braces",
        &[
            r"^(?:always )?(?:use|require) (?:curly )?braces(?:$| (?:for|around|in|with) (?:all )?(?:control|if|conditional))|^always (?:surround|wrap) .* (?:with|in) (?:curly )?braces$",
        ],
        &SCRIPTS,
        [
            r"^\s*(if|for|while) \(.*\) (return|throw|continue|break|[\w.]+ [-+]?=|[\w.]+\(.*\))( [^{]*|;)?$",
            "if (a) return b",
        ],
    ),
    text(
        "single quotes",
        &[r"^(?:use |prefer )?single quotes(?: for strings)?$"],
        &SCRIPTS,
        [r#"^import .* from "|^\s*(const|let) \w+ = "[^"']*";?$"#, r#"const a = "b""#],
    ),
    text(
        "double quotes",
        &[r"^(?:use |prefer )?double quotes(?: for strings)?$"],
        &SCRIPTS,
        [r#"^import .* from '|^\s*(const|let) \w+ = '[^"']*';?$"#, "const a = 'b'"],
    ),
    text(
        "import extensions",
        &[
            r"^(?:always )?(?:use|include|add) (?:the )?\.js extensions? (?:in|on|for) (?:all )?(?:relative |local |esm )?imports$|\bimports must (?:use|include|have) (?:the |a )?\.js extensions?$",
        ],
        &[&TYPESCRIPT],
        [r#"\bfrom ['"]\.\.?/([^'"]*/)?[\w-]+['"]"#, "import a from './a'"],
    ),
    text(
        "inline format arguments",
        &[
            r"^(?:always )?(?:use )?inlined? (?:format!? arg(?:ument)?s|variables (?:in|into) format)",
        ],
        &[&RUST],
        [
            r#"\b(format|e?println|panic)!\("[^"{]*\{(:\?)?\}[^"{]*", [a-z_]+\)"#,
            r#"format!("{}", a)"#,
        ],
    ),
    text(
        "node prefix",
        &[r"^(?:always )?use (?:the )?node: (?:protocol|prefix)\b"],
        &SCRIPTS,
        [
            r#"\bfrom ['"](assert|buffer|child_process|crypto|events|fs|https?|module|net|os|path|process|stream|url|util|zlib)(/\w+)?['"]"#,
            "import fs from 'fs'",
        ],
    ),
    text(
        "tabs",
        &[
            r"^(?:(?:we )?use )?tabs for indentation$|^indent with tabs$|^(?:we )?use tabs$|^tab indentation$",
        ],
        &[],
        [r"^ {2,}[^ *]", "  a"],
    ),
    code(
        "safety comments",
        &[r"\bSAFETY:? comments?\b.*\bunsafe\b|\bunsafe\b.*\bSAFETY:? comments?\b"],
        &[&RUST],
        [r"\bunsafe \{", "unsafe { a() }"],
    ),
    code(
        "es modules",
        &[r"^(?:(?:always |we )?use )?(?:es ?modules?|esm)(?: syntax| only| throughout| are used throughout)*$"],
        &SCRIPTS,
        COMMONJS,
    ),
    code(
        "interfaces over types",
        &[r"^prefer interfaces?$"],
        &[&TYPESCRIPT],
        [r"^(export )?type \w+ = \{", "type A = {"],
    ),
    code(
        "types over interfaces",
        &[r"^prefer (?:types?|type aliases)$"],
        &[&TYPESCRIPT],
        [r"^(export )?interface \w", "interface A {}"],
    ),
    text(
        "vitest",
        &[r"^(?:(?:we )?use )?vitest$|^tests (?:use|run (?:with|on)) vitest$"],
        &SCRIPTS,
        [r"\bjest\.(fn|mock|spyOn)\(|@jest/globals", "jest.fn()"],
    ),
    code(
        "return types",
        &[r"^(?:(?:always )?(?:use|add|include|keep|require) (?:full |complete )?)type (?:hints|annotations)(?: (?:for|on|to|in) all\b.*|(?: on| for) functions.*)?$
            |^type (?:hints|annotations) (?:are )?(?:required|mandatory)\b
            |^(?:all|every) (?:\S+ ){0,3}(?:code|functions?) (?:must|should) (?:be fully type[ -]hinted|(?:have|include) (?:\w+ )?type (?:hints|annotations))"],
        &[&PYTHON],
        [r"^\s*(async )?def [a-z]\w*\([^>]*\):$", "def a(b):"],
    )
    .with_tests(Tests::Spared),
    code(
        "built-in generics",
        &[r"\b(?:use|prefer) (?:modern .*)?builtin (?:generics|(?:generic|collection) types)\b"],
        &[&PYTHON],
        [r"\b(List|Dict|Set|Tuple)\[|^from typing import .*\b(List|Dict|Set|Tuple)\b", "a: List[int]"],
    ),
    code(
        "pathlib",
        &[r"^(?:always )?(?:use|prefer) pathlib(?:\.Path)?$"],
        &[&PYTHON],
        [r"\bos\.path\.(join|exists|dirname|basename)\(", "os.path.join(a, b)"],
    ),
    text(
        "wrapped errors",
        &[r"\bwrap\b.*%w|%w.*\bwrap"],
        &[&GO],
        [r#"\bfmt\.Errorf\([^%]*(%[sdq][^%]*)*%[vs]", (.*, )?err\)"#, r#"fmt.Errorf("a: %v", err)"#],
    ),
    code(
        "context first",
        &[r"\b(?:context\.Context|ctx|context)\b.* first (?:param|arg)"],
        &[&GO],
        [r"^func .*\w, \w+ context\.Context\b", "func a(b int, ctx context.Context) {"],
    )
    .with_tests(Tests::Spared),
    code("slog", &[r"^(?:always )?use (?:log/)?slog(?: for structured logging)?$"], &[&GO], [r"\blog\.Print", "log.Printf(a)"]),
    code("t.Setenv", &[r"^(?:(?:always )?use )?t\.Set[eE]nv\b"], &[&GO], [r"\bos\.Setenv\(", "os.Setenv(a, b)"])
        .with_tests(Tests::Only),
    code("t.TempDir", &[r"^(?:(?:always )?use )?t\.Temp[dD]ir\b"], &[&GO], [r"\b(os\.MkdirTemp|ioutil\.TempDir)\(", "os.MkdirTemp(a, b)"])
        .with_tests(Tests::Only),
    code(
        "testify",
        &[r"^(?:always )?use (?:the )?(?:github.com/stretchr/)?testify\b"],
        &[&GO],
        [r"\bt\.(Errorf|Fatalf)\(.*\b(got|want|expected)\b", "t.Errorf(a, got, want)"],
    )
    .with_tests(Tests::Only),
    text(
        "lower-case errors",
        &[r"^error (?:strings|messages) (?:(?:are|should be|must be|start) )?lower-?case\b"],
        &[&GO],
        [r#"\b(fmt\.Errorf|errors\.New)\("(Failed|Unable|Cannot|Could|Invalid|Error|No|Missing) "#, r#"errors.New("Failed a")"#],
    ),
    text(
        "octal prefix",
        &[r"\boctal\b.*\b0o[0-7]{3}"],
        &[&GO],
        [r", 0[0-7]{3}\)", "os.Mkdir(a, 0755)"],
    ),
];
