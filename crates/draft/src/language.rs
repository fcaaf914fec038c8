//! The programming languages that a file is about, which decide what files a draft looks at.

use std::fmt;

use crate::phrase::Phrase;

pub(crate) struct Language {
    name: Phrase,
    /// Its tools and its files' names, in lower case.
    signs: Phrase,
    pub(crate) extensions: &'static [&'static str],
    /// The names of its test files, beside those in a folder of tests.
    pub(crate) test_files: &'static [&'static str],
    /// The commands that add a dependency.
    pub(crate) installs: &'static [&'static str],
}

const NODE_TOOLS: &str =
    r"\b(?:npm|npx|pnpm|yarn|bun|deno|eslint|prettier|biome|vitest|jest|package\.json)\b";

pub(crate) static TYPESCRIPT: Language = Language {
    name: Phrase::new(&[r"\b(?:typescript|ts|javascript|js)\b"]),
    signs: Phrase::new(&[NODE_TOOLS, r"|\b(?:typescript|tsc)\b|\.tsx?\b|@ts-|\bconsole\."]),
    extensions: &["ts", "tsx"],
    test_files: &["*.{test,spec,test-d}.{ts,tsx}"],
    installs: &["npm install *", "pnpm add", "yarn add", "bun add"],
};
pub(crate) static JAVASCRIPT: Language = Language {
    name: Phrase::new(&[r"\b(?:javascript|js)\b"]),
    signs: Phrase::new(&[NODE_TOOLS, r"|\bjavascript\b|\.[cm]?jsx?\b|\bconsole\."]),
    extensions: &["js", "jsx", "mjs", "vue", "svelte"],
    test_files: &["*.{test,spec}.{js,jsx,mjs}"],
    installs: &["npm install *", "pnpm add", "yarn add", "bun add"],
};
pub(crate) static PYTHON: Language = Language {
    name: Phrase::new(&[r"\bpython\b"]),
    signs: Phrase::new(&[
        r"\b(?:python3?|pip|uv|poetry|pytest|ruff|mypy|pyright|tox|pyproject|noqa|asyncio)\b|\.py\b|^# (?:type|pragma):",
    ]),
    extensions: &["py"],
    test_files: &["test_*.py", "*_test.py"],
    installs: &["uv add", "poetry add"],
};
pub(crate) static RUST: Language = Language {
    name: Phrase::new(&[r"\brust\b"]),
    signs: Phrase::new(&[
        r"\b(?:rust|cargo|clippy|rustfmt|crates?)\b|\.rs\b|^#!?\[|^\w+!(?:\(|$)|\bunwrap\(\)",
    ]),
    extensions: &["rs"],
    test_files: &["{tests,*_tests,*_test}.rs"],
    installs: &["cargo add"],
};
pub(crate) static GO: Language = Language {
    name: Phrase::new(&[
        r"\bgolang\b|(?:^|\bin )go(?:$| code| files| style| conventions)|\bgo (?:code|files)\b",
    ]),
    signs: Phrase::new(&[
        r"\b(?:golang|golangci|gofmt|goimports|testify|go (?:test|build|vet|mod|run|generate|code)|go\.mod)\b|\.go\b",
    ]),
    extensions: &["go"],
    test_files: &["*_test.go"],
    installs: &["go get"],
};
static JVM: Language = Language {
    name: Phrase::new(&[r"\b(?:java|kotlin)\b"]),
    signs: Phrase::new(&[r"\b(?:java|kotlin|gradlew?|mvnw?|junit)\b"]),
    extensions: &["java", "kt"],
    test_files: &["*Test.{java,kt}"],
    installs: &[],
};
static RUBY: Language = Language {
    name: Phrase::new(&[r"\bruby\b"]),
    signs: Phrase::new(&[r"\b(?:ruby|rspec|rubocop|rails|bundle exec)\b|\.rb\b"]),
    extensions: &["rb"],
    test_files: &["*_{spec,test}.rb"],
    installs: &["bundle add"],
};
static C: Language = Language {
    name: Phrase::new(&[r"\bc\+\+"]),
    signs: Phrase::new(&[r"\b(?:cmake|clang|gcc)\b|\bc\+\+|\.(?:cpp|cc|hpp)\b"]),
    extensions: &["c", "cc", "cpp", "h", "hpp"],
    test_files: &["*_test.{c,cc,cpp}"],
    installs: &[],
};
static C_SHARP: Language = Language {
    name: Phrase::new(&[r"\bc#"]),
    signs: Phrase::new(&[r"\b(?:dotnet|csproj)\b|\bc#"]),
    extensions: &["cs"],
    test_files: &["*Tests.cs"],
    installs: &["dotnet add package"],
};
static SWIFT: Language = Language {
    name: Phrase::new(&[r"\bswift\b"]),
    signs: Phrase::new(&[r"\b(?:swift|swiftui|xcodebuild)\b"]),
    extensions: &["swift"],
    test_files: &["*Tests.swift"],
    installs: &[],
};
static PHP: Language = Language {
    name: Phrase::new(&[r"\bphp\b"]),
    signs: Phrase::new(&[r"\b(?:php|phpunit|laravel)\b"]),
    extensions: &["php"],
    test_files: &["*Test.php"],
    installs: &["composer require"],
};

pub(crate) static ALL: [&Language; 11] =
    [&TYPESCRIPT, &JAVASCRIPT, &PYTHON, &RUST, &GO, &JVM, &RUBY, &C, &C_SHARP, &SWIFT, &PHP];

/// Those that some words name.
pub(crate) fn named_in(words: &str) -> Vec<&'static Language> {
    ALL.into_iter().filter(|language| language.name.is_in(words)).collect()
}

/// Those that a command, some code or a whole file shows signs of. One that is only mentioned in
/// passing is left out.
pub(crate) fn shown_by(text: &str) -> Vec<&'static Language> {
    let text = text.to_lowercase();
    let signs = ALL.map(|language| language.signs.places(&text).count());
    let least = signs.iter().max().map_or(1, |most| most.div_ceil(8).max(1));
    ALL.into_iter()
        .zip(signs)
        .filter(|(_, signs)| *signs >= least)
        .map(|(language, _)| language)
        .collect()
}

impl PartialEq for Language {
    fn eq(&self, other: &Self) -> bool {
        self.extensions == other.extensions
    }
}

impl fmt::Debug for Language {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.extensions.fmt(f)
    }
}
