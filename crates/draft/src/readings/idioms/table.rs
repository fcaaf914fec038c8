//! The idioms that lessons forbid, each with its words and what it looks like in code.

use crate::language::{GO, JAVASCRIPT, Language, PYTHON, RUST, TYPESCRIPT};
use crate::phrase::Phrase;
use crate::prose::FILLER;

/// Pictures, without the check marks, arrows and shapes that terminals use as text.
pub(crate) const EMOJI: &str = r"\p{Emoji_Presentation}";

pub(super) struct Idiom {
    pub(super) name: &'static str,
    /// How a lesson forbids it. A verb such as "add" or "write" is "use" here.
    pub(super) words: Phrase,
    /// Those that it exists in, or none for all.
    pub(super) languages: &'static [&'static Language],
    pub(super) pattern: &'static str,
    pub(super) sample: &'static str,
    pub(super) in_code: bool,
    pub(super) tests: Tests,
}

/// Whether an idiom is looked for in test files.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tests {
    Included,
    Only,
    Spared,
}

impl Idiom {
    pub(super) const fn with_tests(mut self, tests: Tests) -> Self {
        self.tests = tests;
        self
    }
}

const USE: &str = "^use ";
pub(super) static SCRIPTS: [&Language; 2] = [&TYPESCRIPT, &JAVASCRIPT];

pub(super) const fn code(
    name: &'static str,
    words: &'static [&'static str],
    languages: &'static [&'static Language],
    [pattern, sample]: [&'static str; 2],
) -> Idiom {
    Idiom {
        name,
        words: Phrase::new(words),
        languages,
        pattern,
        sample,
        in_code: true,
        tests: Tests::Included,
    }
}

/// The same, for what is in a comment or between quotes.
pub(super) const fn text(
    name: &'static str,
    words: &'static [&'static str],
    languages: &'static [&'static Language],
    [pattern, sample]: [&'static str; 2],
) -> Idiom {
    Idiom {
        name,
        words: Phrase::new(words),
        languages,
        pattern,
        sample,
        in_code: false,
        tests: Tests::Included,
    }
}

const SUPPRESS: &str = r"^(?:(?:suppress|disable|silence|ignore) (?:any |the )?(?:";
const LINTS: &str = r")(?: lint)?(?: (?:lints?|rules?|warnings|errors|checks))?|use (?:";
const SUPPRESSIONS: &str = r")(?: rule)? (?:ignores|suppressions?|disables)(?: comments)?)$";
const TYPES: &str = r"types?|typescript|ts|typecheck(?:er)?|mypy|pyright";
const SKIPPED_TESTS: &[&str] = &[r"^(?:skip|disable) (?:failing |any )?tests$|^use skipped tests$"];
const SLEEPS: &[&str] =
    &[USE, r"(?:(?:fixed|arbitrary|hard-?coded|real) )?sleeps?(?: calls)?$|^sleep$"];
pub(super) const DEFAULT_EXPORT: [&str; 2] = [r"^\s*export default\b", "export default a"];
pub(super) const RELATIVE_IMPORT: [&str; 2] = [r"^\s*from \.+[\w.]* import ", "from .a import b"];
pub(super) const RUST_INLINE_IMPORT: [&str; 2] = [r"^ {8,}use \w", "        use a::b;"];
pub(super) const COMMONJS: [&str; 2] =
    [r"(^|[^.\w])require\(|\bmodule\.exports\b", "const a = require(b)"];
/// One level of indentation may be an `if TYPE_CHECKING:` or a `try:`, which is no function. Neither
/// has a reason to import these standard modules.
pub(super) const PYTHON_INLINE_IMPORT: [&str; 2] = [
    r"^ {8,}(import \w|from \S+ import )|^ {4}import (json|os|re|sys|time|math|random|shutil|tempfile|warnings)$",
    "        import a",
];
const INLINE_IMPORTS: &[&str] = &[
    USE,
    FILLER,
    r"(?:inline|dynamic|local|function-level|lazy) imports?$
    |^(?:use )?imports? (?:modules |statements )?(?:inside|within|in) (?:of )?(?:a )?(?:function|method)",
];

pub(super) static IDIOMS: [Idiom; 59] = [
    code(
        "no any",
        &[USE, FILLER, r"(?:: ?)?any(?: types?| casts?)?$|^cast (?:\w+ )?(?:to|as) any$"],
        &[&TYPESCRIPT],
        [r"([:<,|]|\bas|=>?) *any\b", "let a: any"],
    ),
    code(
        "no any",
        &[USE, FILLER, r"(?:typing\.)?Any(?: types?)?$"],
        &[&PYTHON],
        [r"[:\[,|>] *(typing\.)?Any\b", "a: Any = 1"],
    ),
    code(
        "no casts",
        &[
            USE,
            FILLER,
            r"(?:as(?: (?:type )?(?:casts?|assertions?|keyword))?|type (?:assertions?|cast(?:s|ing))(?: with as)?)$",
        ],
        &[&TYPESCRIPT],
        [r"([=(]|\breturn\b).* as ([A-Z]|any\b|unknown\b|string\b|number\b)", "const a = b as C"],
    ),
    code(
        "no non-null assertions",
        &[USE, FILLER, r"non-null assertions?(?: operators?)?$"],
        &[&TYPESCRIPT],
        [r"[\w)\]]!([.,;)\[]|$)", "a!.b"],
    ),
    code("no enums", &[USE, FILLER, r"enums?$"], &[&TYPESCRIPT], [r"\benum +\w", "enum A {}"]),
    code(
        "no namespaces",
        &[USE, FILLER, r"namespaces?$"],
        &[&TYPESCRIPT],
        [r"^\s*(export )?namespace +\w", "namespace A {}"],
    ),
    code(
        "no classes",
        &[USE, FILLER, r"class(?:es)?$"],
        &SCRIPTS,
        [r"\bclass +[A-Z]", "class A {}"],
    ),
    code(
        "no class components",
        &[USE, FILLER, r"class(?:-based)? components$"],
        &SCRIPTS,
        [r"\bextends (React\.)?(Pure)?Component\b", "class A extends Component {}"],
    ),
    code(
        "no var",
        &[USE, FILLER, r"var(?: keyword| declarations)?$"],
        &SCRIPTS,
        [r"^\s*var +\w", "var a = 1"],
    ),
    code(
        "no let",
        &[USE, FILLER, r"let(?: statements| keyword)?$"],
        &SCRIPTS,
        [r"^\s*let +\w", "let a = 1"],
    ),
    code(
        "no else",
        &[USE, FILLER, r"else(?: statements?| blocks?| branches)?$"],
        &[],
        [r"\belse\b", "} else {"],
    ),
    code(
        "no try",
        &[USE, FILLER, r"try(?:[ -]catch)?(?: blocks?)?$"],
        &SCRIPTS,
        [r"\btry *\{", "try {"],
    ),
    code("no default exports", &[USE, FILLER, r"default exports?$"], &SCRIPTS, DEFAULT_EXPORT),
    code(
        "no re-exports",
        &[r"^(?:re-?export(?: from one file in another)?|use re-?exports)$"],
        &SCRIPTS,
        [r"^export (type )?(\*|\{.*\}).* from ", "export * from './a'"],
    ),
    code(
        "no inline imports",
        INLINE_IMPORTS,
        &SCRIPTS,
        [r"(^|[^.\w])import\(", "await import('a')"],
    ),
    code("no inline imports", INLINE_IMPORTS, &[&PYTHON], PYTHON_INLINE_IMPORT),
    code(
        "no wildcard imports",
        &[USE, FILLER, r"(?:wildcard|star|glob) imports?$"],
        &[&PYTHON],
        [r"^\s*from \S+ import \*", "from a import *"],
    ),
    code("no inline imports", INLINE_IMPORTS, &[&RUST], RUST_INLINE_IMPORT),
    code(
        "no wildcard imports",
        &[USE, FILLER, r"(?:wildcard|star|namespace) imports?$"],
        &SCRIPTS,
        [r"^import \* as ", "import * as a from 'a'"],
    ),
    code(
        "no commonjs",
        &[USE, r"(?:commonjs|cjs|require)(?: syntax| modules| imports)?$"],
        &SCRIPTS,
        COMMONJS,
    ),
    code(
        "no barrel files",
        &[USE, FILLER, r"barrel (?:files?|exports?)$"],
        &SCRIPTS,
        [r"^export \* from\b", "export * from './a'"],
    ),
    code("no loose equality", &[USE, r"[=!]=$"], &SCRIPTS, [r" [=!]= [^nu]", "a == b"]),
    code(
        "no debugger",
        &[r"^(?:use|commit) ", FILLER, r"debugger(?: statements?)?$"],
        &SCRIPTS,
        [r"^\s*debugger\b", "debugger"],
    ),
    code(
        "no function keyword",
        &[USE, FILLER, r"function (?:keyword|declarations)$"],
        &SCRIPTS,
        [r"\bfunction +\w+\(", "function a() {}"],
    ),
    code(
        "no nested ternaries",
        &[USE, r"nested ternar(?:y|ies)(?: operators?| expressions?)?$"],
        &SCRIPTS,
        [r" \? .* : .* \? .* : ", "a ? b : c ? d : e"],
    ),
    code(
        "no inline styles",
        &[USE, r"inline styl(?:es?|ing)$"],
        &SCRIPTS,
        [r"\bstyle=\{\{", "<a style={{ b }} />"],
    ),
    code(
        "no semicolons",
        &[USE, r"semicolons$"],
        &SCRIPTS,
        [r"^\s*(import|const|let|return) .*;$", "const a = 1;"],
    ),
    code(
        "no promise chains",
        &[USE, r"(?:\.?then(?: chains?| calls)?|promise chains?)$"],
        &SCRIPTS,
        [r"\.then\(", "a.then(b)"],
    ),
    code(
        "no skipped tests",
        SKIPPED_TESTS,
        &SCRIPTS,
        [r"\b(it|test|describe)\.skip\(", "it.skip(a)"],
    ),
    code(
        "no skipped tests",
        SKIPPED_TESTS,
        &[&PYTHON],
        [r"@pytest\.mark\.skip\b", "@pytest.mark.skip"],
    ),
    code("no sleep", SLEEPS, &[], [r"\b[sS]leep\(|\bwaitForTimeout\(", "sleep(1)"]),
    code(
        "no broad except",
        &[
            r"^catch (?:a |the )?(?:bare |broad |generic )?(?:Base)?Exception$|^catch (?:bare|broad|generic) exceptions$",
        ],
        &[&PYTHON],
        [r"^\s*except( +(Base)?Exception\b.*)? *:", "except Exception:"],
    ),
    code(
        "no mutable defaults",
        &[USE, r"mutable default(?:s| arguments?| values| parameters)$"],
        &[&PYTHON],
        [r"\bdef .*= ?(\[\]|\{\})[,)]", "def a(b=[]):"],
    ),
    text(
        "no f-strings in logs",
        &[USE, r"f-strings? (?:in|for) (?:log|logging|logger)\b"],
        &[&PYTHON],
        [r#"\blog(ger|ging)?\.\w+\(f['"]"#, "logger.info(f'{a}')"],
    ),
    code(
        "no wildcard imports",
        &[USE, FILLER, r"(?:wildcard|star|glob) imports?$"],
        &[&RUST],
        [r"^use .*::\*;", "use a::*;"],
    ),
    code("no relative imports", &[USE, FILLER, r"relative imports?$"], &[&PYTHON], RELATIVE_IMPORT),
    text(
        "no import extensions",
        &[USE, r"(?:file )?extensions (?:to|in|on) imports?(?: paths)?$"],
        &SCRIPTS,
        [r#"\bfrom ['"]\.[^'"]*\.[jt]sx?['"]"#, "import a from './a.js'"],
    ),
    code(
        "no bare except",
        &[USE, r"(?:a )?bare except:?(?: clauses?| blocks?| statements?)?$"],
        &[&PYTHON],
        [r"^\s*except *:", "except:"],
    ),
    code(
        "no assert",
        &[USE, FILLER, r"assert(?: statements?)?$"],
        &[&PYTHON],
        [r"^\s*assert\b", "assert a"],
    ),
    code(
        "no assert",
        &[USE, FILLER, r"assert(?: package)?$"],
        &[&GO],
        [r"\bassert\.[A-Z]", "assert.Equal(t, a, b)"],
    ),
    code(
        "no print",
        &[USE, FILLER, r"print(?: statements?| calls?)?$"],
        &[&PYTHON],
        [r"(^|[^.\w])print\(", "print(a)"],
    ),
    code(
        "no test classes",
        &[USE, r"(?:test classes|class-based tests|Test[ -]prefixed classes)$"],
        &[&PYTHON],
        [r"^class Test", "class TestA:"],
    ),
    code(
        "no unsafe",
        &[USE, FILLER, r"unsafe(?: code| blocks?| rust)?$"],
        &[&RUST],
        [r"\bunsafe (\{|fn|impl)", "unsafe { a() }"],
    ),
    code("no unwrap", &[USE, FILLER, r"\.?unwraps?$"], &[&RUST], [r"\.unwrap\(\)", "a.unwrap()"]),
    code("no expect", &[USE, FILLER, r"\.?expect$"], &[&RUST], [r"\.expect\(", "a.expect(b)"]),
    code("no panic", &[r"^(?:use )?panic(?:s|king)?$"], &[&RUST], [r"\bpanic!", "panic!()"]),
    code("no panic", &[r"^(?:use )?panic(?:s|king)?$"], &[&GO], [r"\bpanic\(", "panic(a)"]),
    code(
        "no mocks",
        &[r"^(?:mock(?: anything)?|use (?:any )?mock(?:s|ing)|mocking(?: policy)?)$"],
        &[&TYPESCRIPT, &JAVASCRIPT, &PYTHON],
        [
            r"\b(vi|jest)\.(mock|spyOn)\(|\b(Magic|Async)?Mock\(|\b(mock|mocker)\.patch\b|(@|with )patch[(.]",
            "vi.mock(a)",
        ],
    ),
    text(
        "no lint suppressions",
        &[SUPPRESS, "biome|eslint|lint|linter", LINTS, "biome|eslint|lint", SUPPRESSIONS],
        &SCRIPTS,
        [r"(//|/\*) *(eslint-disable|biome-ignore)", "// biome-ignore a"],
    ),
    text(
        "no lint suppressions",
        &[SUPPRESS, "clippy|lint|linter", LINTS, "clippy|lint", SUPPRESSIONS],
        &[&RUST],
        [r"#!?\[allow\(clippy", "#[allow(clippy::a)]"],
    ),
    text(
        "no lint suppressions",
        &[SUPPRESS, "ruff|lint|linter", LINTS, "ruff|lint", SUPPRESSIONS],
        &[&PYTHON],
        [r"# *noqa", "a = 1  # noqa"],
    ),
    text(
        "no lint suppressions",
        &[SUPPRESS, "lint|linter", LINTS, "lint", SUPPRESSIONS],
        &[&GO],
        [r"// ?nolint", "a() //nolint"],
    ),
    text(
        "no type suppressions",
        &[SUPPRESS, TYPES, LINTS, TYPES, SUPPRESSIONS],
        &[&TYPESCRIPT],
        [r"// *@ts-(ignore|nocheck)", "// @ts-ignore"],
    ),
    text(
        "no type suppressions",
        &[SUPPRESS, TYPES, LINTS, TYPES, SUPPRESSIONS],
        &[&PYTHON],
        [r"# *(type|pyright): *ignore", "a = 1  # type: ignore"],
    ),
    text("no em dashes", &[USE, r"em[ -]?dash(?:es)?$"], &[], ["—", "a — b"]),
    text(
        "no trailing whitespace",
        &[USE, r"trailing (?:whitespace|spaces)$"],
        &[],
        [r"\S[ \t]+$", "a "],
    ),
    text(
        "no todo comments",
        &[USE, FILLER, r"(?i:todo|fixme)(?:s| comments?)?$"],
        &[],
        [r"(//|#) *(TODO|FIXME)\b", "// TODO"],
    ),
    text(
        "no double backticks",
        &[USE, r"(?:sphinx-style |rst-style )?double[ -]backticks?(?: formatting)?$"],
        &[&PYTHON],
        [r"(^|[^`])``[^`]+``([^`]|$)", "``a``"],
    ),
    text(
        "no emojis",
        &[USE, FILLER, r"emojis?(?:-style)?(?: icons| characters)?$"],
        &[],
        [EMOJI, "🎉"],
    ),
];
