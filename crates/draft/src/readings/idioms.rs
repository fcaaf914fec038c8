//! Code that is named in words, or by a keyword: "no default exports", "avoid `any`".

use super::Context;
use super::code::{Construct, against};
use crate::language::{GO, JAVASCRIPT, Language, PYTHON, RUST, TYPESCRIPT};
use crate::phrase::{Phrase, phrases};
use crate::prose::{Ban, FILLER, Item, Limits, NEGATION, Verb, is_forbidding};
use crate::rule::{Rule, Test, texts};

/// Pictures, without the check marks, arrows and shapes that terminals use as text.
pub(super) const EMOJI: &str = r"\p{Emoji_Presentation}";

struct Idiom {
    name: &'static str,
    /// How a lesson forbids it. A verb such as "add" or "write" is "use" here.
    words: Phrase,
    /// Those that it exists in, or none for all.
    languages: &'static [&'static Language],
    pattern: &'static str,
    sample: &'static str,
    in_code: bool,
}

const USE: &str = "^use ";
static SCRIPTS: [&Language; 2] = [&TYPESCRIPT, &JAVASCRIPT];

const fn code(
    name: &'static str,
    words: &'static [&'static str],
    languages: &'static [&'static Language],
    [pattern, sample]: [&'static str; 2],
) -> Idiom {
    Idiom { name, words: Phrase::new(words), languages, pattern, sample, in_code: true }
}

/// The same, for what is in a comment or between quotes.
const fn text(
    name: &'static str,
    words: &'static [&'static str],
    languages: &'static [&'static Language],
    [pattern, sample]: [&'static str; 2],
) -> Idiom {
    Idiom { name, words: Phrase::new(words), languages, pattern, sample, in_code: false }
}

const SUPPRESS: &str = r"^(?:(?:suppress|disable|silence|ignore) (?:any |the )?(?:";
const LINTS: &str = r")(?: lint)?(?: (?:lints?|rules?|warnings|errors|checks))?|use (?:";
const SUPPRESSIONS: &str = r")(?: rule)? (?:ignores|suppressions?|disables)(?: comments)?)$";
const INLINE_IMPORTS: &[&str] = &[
    USE,
    FILLER,
    r"(?:inline|dynamic|local|function-level|lazy) imports?$|^import (?:modules )?(?:inside|within|in) (?:a )?function",
];

static IDIOMS: [Idiom; 37] = [
    code(
        "no any",
        &[USE, FILLER, r"(?:: ?)?any(?: types?)?$"],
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
    code(
        "no default exports",
        &[USE, FILLER, r"default exports?$"],
        &SCRIPTS,
        [r"^\s*export default\b", "export default a"],
    ),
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
    // One level of indentation may be an `if TYPE_CHECKING:` or a `try:`, which is no function.
    code(
        "no inline imports",
        INLINE_IMPORTS,
        &[&PYTHON],
        [r"^ {8,}(import \w|from \S+ import )", "        import a"],
    ),
    code(
        "no wildcard imports",
        &[USE, FILLER, r"(?:wildcard|star|glob) imports?$"],
        &[&PYTHON],
        [r"^\s*from \S+ import \*", "from a import *"],
    ),
    code(
        "no wildcard imports",
        &[USE, FILLER, r"(?:wildcard|star|glob) imports?$"],
        &[&RUST],
        [r"^use .*::\*;", "use a::*;"],
    ),
    code(
        "no relative imports",
        &[USE, FILLER, r"relative imports?$"],
        &[&PYTHON],
        [r"^\s*from \.+[\w.]* import ", "from .a import b"],
    ),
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
    code("no panic", &[r"^(?:use )?panics?$"], &[&RUST], [r"\bpanic!", "panic!()"]),
    code("no panic", &[r"^(?:use )?panics?$"], &[&GO], [r"\bpanic\(", "panic(a)"]),
    code(
        "no mocks",
        &[r"^(?:mock(?: anything)?|use (?:any )?mock(?:s|ing)|mocking(?: policy)?)$"],
        &[&TYPESCRIPT, &JAVASCRIPT, &PYTHON],
        [
            r"\b(vi|jest)\.(mock|spyOn)\(|\b(Magic|Async)?Mock\(|\b(mock|mocker)\.patch\b",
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

/// What a lesson asks for, and so rules out the opposite of.
static CONVENTIONS: [Idiom; 6] = [
    code(
        "no default exports",
        &[r"^(?:always |only )?(?:use|prefer) named exports(?: only)?$|^named exports only$"],
        &SCRIPTS,
        [r"^\s*export default\b", "export default a"],
    ),
    code(
        "no relative imports",
        &[r"^(?:always |only )?use absolute imports(?: only)?$"],
        &[&PYTHON],
        [r"^\s*from \.+[\w.]* import ", "from .a import b"],
    ),
    code(
        "no inline imports",
        &[r"\bimports (?:\w+ ){0,3}at (?:the )?top of (?:the |a |each )?(?:file|module)$"],
        &[&PYTHON],
        [r"^ {8,}(import \w|from \S+ import )", "        import a"],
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
        &[r"^(?:use )?tabs for indentation$|^indent with tabs$"],
        &[],
        [r"^ {2,}[^ *]", "  a"],
    ),
    code(
        "safety comments",
        &[r"\bSAFETY:? comments?\b.*\bunsafe\b|\bunsafe\b.*\bSAFETY:? comments?\b"],
        &[&RUST],
        [r"\bunsafe \{", "unsafe { a() }"],
    ),
];

phrases! {
    EXPLANATION = r" - .*| ?\(.*|,$";
    PINNED_ACTIONS = r"\bpin(?:ned)?\b.*\bactions?\b.*\bshas?\b|\bactions?\b.*\bpinned\b.*\bshas?\b";
    IMPORT_AS = r"^(?:always )?import § as §$";
    NAMESPACE_IMPORT = r#"^import \* as \w+ from ['"]([\w@/.-]+)['"];?$"#;
}

pub(super) fn forbidden(item: &Item, ban: &Ban, context: &Context<'_>) -> Vec<Rule> {
    let is_a_use = item.verb == Verb::Use || item.verb_word == "create";
    let spelled = if is_a_use { format!("use {}", item.object.spelled()) } else { item.spelled() };
    let named = IDIOMS.iter().filter(|idiom| idiom.words.is_in(&spelled));
    named.filter_map(|idiom| idiom.rule(&ban.limits, context)).collect()
}

pub(super) fn required(context: &Context<'_>) -> Vec<Rule> {
    if is_forbidding(context.statement) {
        return Vec::new();
    }
    let text = context.statement.text.until(&NEGATION).until(&EXPLANATION);
    let spelled = text.spelled();
    let asked = CONVENTIONS.iter().filter(|idiom| idiom.words.is_in(&spelled));
    let mut rules =
        Vec::from_iter(asked.filter_map(|idiom| idiom.rule(&Limits::default(), context)));
    rules.extend(text.has(&PINNED_ACTIONS).then(|| pinned_actions(context)).flatten());
    rules.extend(
        text.spans()
            .last()
            .filter(|_| text.has(&IMPORT_AS))
            .and_then(|form| only_as_a_namespace(form, context)),
    );
    rules
}

impl Idiom {
    fn rule(&self, limits: &Limits, context: &Context<'_>) -> Option<Rule> {
        let limits = context.limits_on_code(limits);
        let mut languages = context.languages(&limits);
        if languages.is_empty() {
            languages = self.languages.to_vec();
        } else if !self.languages.is_empty() {
            languages.retain(|language| self.languages.contains(language));
            languages.first()?;
        }
        let (name, sample) = (self.name.to_owned(), self.sample.to_owned());
        let construct = Construct {
            name,
            patterns: texts(&[self.pattern]),
            sample,
            in_code: self.in_code,
            languages,
        };
        let mut rule = against(construct, &limits, context)?;
        match self.name {
            // Tools load these by their default export.
            "no default exports" => {
                rule.keys.writes.extend(texts(&["!*.{config,stories}.*", "!*.{vue,svelte}"]))
            }
            "safety comments" => rule.keys.unless_adds.push("SAFETY".into()),
            _ => {}
        }
        Some(rule)
    }
}

fn pinned_actions(context: &Context<'_>) -> Option<Rule> {
    let construct = Construct {
        name: "pin actions".into(),
        patterns: texts(&[r"\buses: *[\w./-]+@(v\d|main\b|master\b)"]),
        sample: "- uses: actions/checkout@v4".into(),
        in_code: false,
        languages: Vec::new(),
    };
    against(
        construct,
        &Limits { paths: texts(&[".github/**/*.{yml,yaml}"]), ..Limits::default() },
        context,
    )
}

/// "Import zod as `import * as z from "zod"`".
fn only_as_a_namespace(form: &str, context: &Context<'_>) -> Option<Rule> {
    let module = &NAMESPACE_IMPORT.groups(form)?[1];
    let construct = Construct {
        name: format!("import {module} whole"),
        patterns: vec![format!(r#"^import (\{{.*\}}|\w+) from ['"]{}['"]"#, regex::escape(module))],
        sample: format!("import {{ a }} from '{module}'"),
        in_code: false,
        languages: SCRIPTS.to_vec(),
    };
    let mut rule = against(construct, &Limits::default(), context)?;
    rule.passes = vec![Test::edit(&crate::files::sample_of(&rule.keys.writes), form)];
    Some(rule)
}
