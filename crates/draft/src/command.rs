//! A command as a lesson writes it, with placeholders and all.

use std::collections::HashSet;

use crate::phrase::phrases;

const PROGRAMS: &str = "
    git gh glab jj npm npx pnpm pnpx yarn bun bunx deno node tsc tsx ts-node turbo nx lerna vite vitest jest mocha
    playwright eslint prettier biome oxlint nvm fnm changeset python python3 pip pip3 pipx pipenv poetry conda uv uvx
    pdm hatch pixi tox nox pytest ruff black flake8 isort pylint mypy pyright ty pre-commit prek alembic cargo rustc
    rustfmt rustup go gofmt gofumpt goimports golangci-lint make just task mise bazel cmake ninja ctest meson gradle
    gradlew mvn mvnw dotnet swift xcodebuild zig bundle rake rails rspec rubocop composer php phpunit mix flutter dart
    docker docker-compose podman kubectl helm terraform tofu pulumi ansible aws gcloud az vercel wrangler prisma psql
    sudo rm cp mv chmod chown kill pkill killall curl wget ssh scp rsync apt apt-get brew grep rg find sed cat awk
    bash sh shellcheck actionlint zizmor clang-format nix buf protoc hk lefthook sqlc stylelint swiftlint
    mage poe moon tsgo oxfmt dprint gotestsum basedpyright taplo typos";

/// These take a subcommand or a task's name, without which they say little.
const DISPATCHERS: &str = "
    git gh npm pnpm yarn bun deno turbo nx cargo go make just task mise bazel gradle gradlew mvn mvnw dotnet swift zig
    rake rails mix flutter dart docker uv poetry pdm hatch pixi ruff biome terraform composer buf mage poe";

/// Options whose value is the next word, and could be taken for a subcommand.
const OPTIONS_WITH_A_VALUE: [&str; 14] = [
    "-C",
    "-F",
    "--filter",
    "--dir",
    "--prefix",
    "--cwd",
    "--workspace",
    "-p",
    "--package",
    "--group",
    "--extra",
    "--python",
    "--with",
    "--project",
];

/// This says nothing without the path of its program.
const GO_RUN: [&str; 2] = ["go", "run"];

/// These run a command in a project's Python environment.
pub(crate) const ENVIRONMENTS: [&str; 6] =
    ["uv run", "poetry run", "pdm run", "pipenv run", "pixi run", "hatch run"];

/// These too run the command that follows them.
const RUNNERS: [&str; 9] = [
    "bundle exec",
    "mise exec",
    "pnpm exec",
    "python -m",
    "python3 -m",
    "npx",
    "bunx",
    "uvx",
    "sudo",
];

phrases! {
    PLACEHOLDER = r"<[^<>]+>|\[[^\[\]]+\]|\{[^{}]+\}|(?:^| )(?:\.\.\.|…)";
    ASSIGNMENT = r"^[A-Za-z_]\w*=";
    SCRIPT = r"^(?:\./[\w./-]+|(?:[\w.-]+/)*(?:scripts?|bin|hack|tools)/[\w./-]*[\w-]|[\w./-]+\.sh)$";
    NAME = r"^[a-z][\w:.-]*$";
    FLAG = r"^--?[a-zA-Z][\w-]*(?:[= ]\S+)?$";
    OPERATOR = r"[|;&<>`\n]|\$\(";
}

/// The programs that are well known, and those that a file shows commands of.
pub(crate) struct Programs(HashSet<String>);

impl Default for Programs {
    fn default() -> Self {
        Self(PROGRAMS.split_whitespace().map(String::from).collect())
    }
}

impl Programs {
    /// Takes in a line of a shell block, or what a sentence says to run.
    pub(crate) fn learn(&mut self, line: &str) {
        let commands = Command::all_in(line).into_iter().filter(|command| command.words.len() > 1);
        let names = commands.map(|command| command.program().to_owned());
        self.0.extend(names.filter(|name| NAME.is_in(name) && !name.contains('.')));
    }

    /// The commands of some code, if it is a command line.
    pub(crate) fn commands_in(&self, code: &str) -> Vec<Command> {
        let is_known = |command: &Command| {
            self.0.contains(command.program()) || SCRIPT.is_in(command.program())
        };
        Command::all_in(code).into_iter().filter(is_known).collect()
    }

    /// The command that some code is, if it is exactly one.
    pub(crate) fn command(&self, code: &str) -> Option<Command> {
        self.commands_in(code).pop().filter(|_| !code.contains("&&"))
    }
}

/// One program with its arguments. A placeholder is `*`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Command {
    words: Vec<String>,
    /// Whether it starts by setting a variable, which no pattern can ask for.
    pub(crate) sets_a_variable: bool,
}

pub(crate) fn is_a_flag(code: &str) -> bool {
    FLAG.is_in(code)
}

impl Command {
    /// The commands of an `&&` chain. One with a pipe or a redirection is left out.
    pub(crate) fn all_in(line: &str) -> Vec<Self> {
        line.trim().trim_start_matches("$ ").split("&&").filter_map(Self::parse).collect()
    }

    fn parse(written: &str) -> Option<Self> {
        let written =
            PLACEHOLDER.replace(written.trim_end_matches('\\'), "\u{1}").replace('\u{1}', "*");
        let mut words = shlex::split(&written).filter(|_| !OPERATOR.is_in(&written))?;
        let variables = words.iter().take_while(|word| ASSIGNMENT.is_in(word)).count();
        words.drain(..variables);
        (!words.is_empty()).then_some(Self { words, sets_a_variable: variables > 0 })
    }

    pub(crate) fn program(&self) -> &str {
        self.words.first().map_or("", String::as_str)
    }

    pub(crate) fn words(&self) -> &[String] {
        &self.words
    }

    pub(crate) fn is_bare(&self) -> bool {
        self.words.len() == 1
    }

    /// Whether it names a program such as `make`, and nothing for it to do.
    pub(crate) fn lacks_a_task(&self) -> bool {
        self.is_a_dispatcher() && self.stem().is_bare()
    }

    /// It as a pattern of `runs`.
    pub(crate) fn pattern(&self) -> String {
        let quoted =
            |word: &String| match word.contains([' ', '"', '\'', '\\', '#']) || word.is_empty() {
                true => shlex::try_quote(word).unwrap_or_default().into_owned(),
                false => word.clone(),
            };
        Vec::from_iter(self.words.iter().map(quoted)).join(" ")
    }

    /// It as a line for a test.
    pub(crate) fn sample(&self) -> String {
        self.pattern().replace('*', "example")
    }

    /// The runner that it starts with, and the command behind that.
    pub(crate) fn behind_its_runner(&self) -> Option<(&'static str, Self)> {
        let starts_it =
            |runner: &&str| runner.split(' ').eq(self.words.iter().take(runner.split(' ').count()));
        let runner = ENVIRONMENTS.into_iter().chain(RUNNERS).find(starts_it)?;
        let program = self.operands_from(runner.split(' ').count()).next()?;
        Some((runner, Self { words: self.words[program..].to_vec(), sets_a_variable: false }))
    }

    /// Its program and subcommands, which stay the same however it is run.
    pub(crate) fn stem(&self) -> Self {
        let mut operands = self.operands_from(1).map(|at| self.words[at].as_str());
        let mut words = vec![self.program().to_owned()];
        if ["node", "python", "python3", "bash", "sh", "tsx"].contains(&self.program()) {
            words.extend(
                operands
                    .next()
                    .map(|script| format!("*{}", script.rsplit('/').next().unwrap_or(script))),
            );
        } else if self.is_a_dispatcher() {
            let is_a_name = |operand: &&str| {
                NAME.is_in(operand) || self.words.starts_with(&GO_RUN.map(String::from))
            };
            for operand in operands.take(3).take_while(is_a_name) {
                words.push(operand.to_owned());
                let leads_on = [
                    "run", "xtask", "mod", "tool", "task", "pr", "issue", "compose", "insta", "nx",
                    "turbo",
                ];
                if !leads_on.contains(&operand) && !operand.ends_with(".go") {
                    break;
                }
            }
        }
        Self { words, sets_a_variable: false }
    }

    /// The stem of what it really runs: `mypy` for `uv run --group typing mypy src`.
    pub(crate) fn essence(&self) -> Self {
        let inner =
            std::iter::successors(Some(self.clone()), |outer| Some(outer.behind_its_runner()?.1));
        inner.take(4).last().unwrap_or_else(|| self.clone()).stem()
    }

    fn is_a_dispatcher(&self) -> bool {
        DISPATCHERS.split_whitespace().any(|name| name == self.program().trim_start_matches("./"))
    }

    fn operands_from(&self, start: usize) -> impl Iterator<Item = usize> {
        let is_a_value = |at: usize| OPTIONS_WITH_A_VALUE.contains(&self.words[at - 1].as_str());
        (start.max(1)..self.words.len())
            .filter(move |&at| !self.words[at].starts_with(['-', '+']) && !is_a_value(at))
    }
}
