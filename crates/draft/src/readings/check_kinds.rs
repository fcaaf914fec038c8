//! Checks that are named by their kind, as in "run the tests and the linter".

use crate::command::Command;
use crate::language;
use crate::phrase::{Phrase, phrases};
use crate::prose::Text;
use crate::rule::add_new;
use crate::survey::Survey;

/// More of a file's commands are not listed for one kind.
const MOST_WAYS: usize = 20;

pub(super) struct Kind {
    pub(super) name: &'static str,
    words: Phrase,
    /// What the commands for it look like.
    looks: Phrase,
    /// The usual tools, which do the job even if the file does not show them.
    tools: &'static [&'static str],
}

static KINDS: [Kind; 5] = [
    Kind {
        name: "tests",
        words: Phrase::new(&[r"\btest"]),
        looks: Phrase::new(&[r"test|jest|tox|nox|spec"]),
        tools: &["pytest", "cargo test", "cargo nextest", "go test", "vitest", "jest"],
    },
    Kind {
        name: "lint",
        words: Phrase::new(&[r"\blint|\bclippy"]),
        looks: Phrase::new(&[r"lint|clippy|ruff$|ruff check|biome|vet|flake8"]),
        tools: &["ruff check", "cargo clippy", "golangci-lint", "eslint"],
    },
    Kind {
        name: "format",
        words: Phrase::new(&[r"\bformat"]),
        looks: Phrase::new(&[r"format|fmt|fumpt|goimports|prett|black|biome|fix|style"]),
        tools: &["ruff format", "cargo fmt", "gofmt", "goimports", "prettier"],
    },
    Kind {
        name: "type check",
        words: Phrase::new(&[r"\btype"]),
        looks: Phrase::new(&[r"typ(?:e|ing)|tsc|mypy|pyright|^ty\b"]),
        tools: &["mypy", "pyright", "tsc"],
    },
    Kind {
        name: "pre-commit",
        words: Phrase::new(&[r"\bpre-commit"]),
        looks: Phrase::new(&[r"pre-?commit|prek"]),
        tools: &[],
    },
];

phrases! {
    /// Such a command may run checks of every kind.
    RUNS_SEVERAL = r"^(?:\S+ )(?:run )?(?:check|ci|verify|validate)(?:[:_-]all)?$|pre-?commit|prek";
    A_TOOLS_OWN_CHECK = r"^(?:ruff|cargo|biome|ty) ";
    /// A sentence with any other word may mean less than a whole kind of check.
    PLAIN_WORDS = r"\b(?:always|you|must|should|never|do|not|without|run|running|make|sure|ensure|verify|that|the|all|your|code|changes
        |and|then|first|before|prior|to|locally|relevant|affected|existing|unit|pass(?:es|ing)?|are|is|green|clean|hooks?|checks?|full|suite
        |both|test(?:s|ing|ed)?|lint(?:s|ing|ed|ers?)?|clippy|format(?:ting|ted|ters?)?|typecheck(?:s|ing|er)?|pre-commit)\b|^[^:]*:|[ ,&/+]";
    LABEL = r"^[^:]*:";
}

impl Kind {
    /// The kinds that some words name, if they say nothing else.
    pub(super) fn all_named_in(text: &Text) -> Vec<&'static Self> {
        if !PLAIN_WORDS.replace(text.words(), "").is_empty() {
            return Vec::new();
        }
        let words = LABEL.replace(text.words(), "");
        KINDS.iter().filter(|kind| kind.words.is_in(&words)).collect()
    }

    pub(super) fn of(command: &Command) -> Option<&'static Self> {
        let essence = command.essence().pattern();
        KINDS.iter().find(|kind| kind.looks.is_in(&essence))
    }

    /// Every command that may do it. There is none if the file gives no hint of how it is done.
    pub(super) fn commands(&self, survey: &Survey) -> Vec<Command> {
        let shown = |test: &dyn Fn(&str) -> bool| {
            let stems = survey.stems().iter().filter(|stem| test(&stem.pattern()));
            Vec::from_iter(stems.take(MOST_WAYS).cloned())
        };
        let mut commands = shown(&|stem| self.looks.is_in(stem));
        let has_a_runner = self.name == "tests" && survey.test_runner().is_some();
        if commands.is_empty() && !has_a_runner {
            return commands;
        }
        let is_at_home = |tool: &&&str| {
            language::shown_by(tool).iter().any(|language| survey.languages.contains(language))
        };
        add_new(&mut commands, shown(&runs_several));
        let tools = self.tools.iter().filter(is_at_home);
        add_new(&mut commands, tools.flat_map(|tool| Command::all_in(tool)));
        commands
    }
}

/// Whether a command's name shows it to be a check.
pub(super) fn looks_like_a_check(command: &Command) -> bool {
    Kind::of(command).is_some() || RUNS_SEVERAL.is_in(&command.essence().pattern())
}

fn runs_several(stem: &str) -> bool {
    RUNS_SEVERAL.is_in(stem) && !A_TOOLS_OWN_CHECK.is_in(stem)
}
