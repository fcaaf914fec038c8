//! What a whole file shows: its languages, its programs, and the commands and code that it recommends.

use std::collections::HashSet;

use crate::Lesson;
use crate::command::{Command, Programs, is_a_flag};
use crate::files::is_a_path;
use crate::language::{self, GO, Language, PYTHON, RUST};
use crate::phrase::phrases;
use crate::prose::{NEGATION, OF_THE_ENTRY, Statement, Text, is_forbidding};

/// A file with more commands than this says nothing new with the rest.
const MOST_STEMS: usize = 512;

const NODE_TOOLS: [&str; 10] =
    ["nx", "turbo", "tsc", "vitest", "jest", "playwright", "eslint", "prettier", "biome", "oxlint"];

phrases! {
    WORD = r"[a-z][a-z0-9]*";
    /// Here npm or pip is named, and is not the tool that installs the project.
    REGISTRY = r"\b(?:to|on|from) npm\b|\bnpm (?:packages?|scripts?|registry|releases?|publish|view|pack|(?:i|install) (?:-g|--global))\b
        |\buv pip\b|\bpip install (?:uv|poetry)\b";
    SAYS_TO_RUN = r"\brun:? $";
    /// What stands before code that is recommended: an order, a label, or nothing.
    RECOMMENDS = r"\b(?:use|run|prefer|call|execute|import|write|try|with|via|using)\b|: ?$|^$|→";
    OBJECTS = r"\b(?:is|are) (?:also |now |all |both )?(?:forbidden|banned|prohibited|deprecated|not|never|an? \S+ error)|\b(?:must|should) (?:not|never) be\b";
    /// Code at the start of a sentence is recommended only as an entry of a list: "`make lint` - Checks".
    DESCRIBES = r"^§ [a-z]";
    SAYS_TO_EDIT = r"\b(?:edit|update|modify|add .* (?:to|in)) (?:the )?$";
    TURNS_POSITIVE = r"(?:[,:]| -| and) (?:always |only |instead,? )?(?:use|run|prefer) ";
}

/// Something that a file tells its reader to do.
pub(crate) struct Recommended {
    pub(crate) code: String,
    pub(crate) line: u32,
    pub(crate) is_a_command: bool,
}

#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) languages: Vec<&'static Language>,
    pub(crate) programs: Programs,
    pub(crate) recommended: Vec<Recommended>,
    /// The files that it says to edit.
    pub(crate) edited: Vec<Recommended>,
    stems: Vec<Command>,
    words: HashSet<String>,
}

impl Survey {
    pub(crate) fn of(lessons: &[(&Lesson, Vec<Statement>)]) -> Self {
        let mut survey = Self::default();
        let mut whole = String::new();
        for (lesson, statements) in lessons {
            let parts =
                lesson.context.last().into_iter().chain([&lesson.body]).chain(&lesson.globs);
            whole.extend(parts.flat_map(|part| [part, "\n"]));
            statements.iter().for_each(|statement| survey.learn_programs(statement));
        }
        survey.languages = language::shown_by(&whole);
        let whole = REGISTRY.replace(&whole.to_lowercase(), "");
        survey.words = WORD.places(&whole).map(|word| whole[word].to_owned()).collect();
        for (lesson, statements) in lessons {
            statements
                .iter()
                .for_each(|statement| survey.note_recommendations(statement, lesson.line));
        }
        let mut seen = HashSet::new();
        survey.recommended.retain(|recommended| seen.insert(recommended.code.clone()));
        let commands =
            survey.recommended.iter().flat_map(|shown| survey.programs.commands_in(&shown.code));
        let mut seen = HashSet::new();
        let stems =
            commands.map(|command| command.essence()).filter(|stem| seen.insert(stem.pattern()));
        survey.stems = stems.filter(|stem| !stem.lacks_a_task()).take(MOST_STEMS).collect();
        survey
    }

    pub(crate) fn mentions(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// The programs and subcommands of what it recommends.
    pub(crate) fn stems(&self) -> &[Command] {
        &self.stems
    }

    /// The command that "the tests" means, if its one language has but one.
    pub(crate) fn test_runner(&self) -> Option<&'static str> {
        let runners = [(&GO, "go test"), (&RUST, "cargo test"), (&PYTHON, "pytest")];
        runners
            .into_iter()
            .find(|(language, _)| self.languages == [*language])
            .map(|(_, runner)| runner)
    }

    /// The patterns for a check: its own, that of a twin which also mends what it finds, and its own
    /// behind a package manager.
    pub(crate) fn ways_to_run(&self, check: &Command) -> Vec<String> {
        let own = check.essence().pattern();
        let is_a_twin =
            |other: &String| matches!(other.strip_prefix(&own), Some(":fix" | "-fix" | "_fix"));
        let twins = Vec::from_iter(self.stems.iter().map(Command::pattern).filter(is_a_twin));
        // `pnpm vitest` runs vitest, and a rule sees only pnpm in it.
        let is_a_node_tool = NODE_TOOLS.contains(&check.essence().program());
        let managers = ["pnpm", "yarn", "bun"]
            .into_iter()
            .filter(|name| is_a_node_tool && self.mentions(name));
        let through_managers = Vec::from_iter(managers.map(|manager| format!("{manager} {own}")));
        [vec![own], twins, through_managers].concat()
    }

    fn learn_programs(&mut self, statement: &Statement) {
        let lines = statement.block.iter().filter(|line| line.is_shell).map(|line| &line.code);
        let ordered =
            statement.text.spans_with_their_leads().filter(|(lead, _)| SAYS_TO_RUN.is_in(lead));
        lines.chain(ordered.map(|(_, span)| span)).for_each(|line| self.programs.learn(line));
    }

    fn note_recommendations(&mut self, statement: &Statement, line: u32) {
        if is_forbidding(statement) {
            return;
        }
        let mut codes = Vec::from_iter(
            statement.block.iter().filter(|line| !line.is_bad).map(|line| line.code.clone()),
        );
        for clause in positive_clauses(&statement.text) {
            let mut is_recommending = false;
            for (lead, span) in clause.spans_with_their_leads() {
                is_recommending |= RECOMMENDS.is_in(lead);
                match codes.last_mut() {
                    // "Run `go test` with `-race`" recommends the two together.
                    Some(command) if is_recommending && lead == " with " && is_a_flag(span) => {
                        *command += &format!(" {span}");
                    }
                    _ => codes.extend(is_recommending.then(|| span.clone())),
                }
                if SAYS_TO_EDIT.is_in(lead) && is_a_path(span) {
                    self.edited.push(Recommended { code: span.clone(), line, is_a_command: false });
                }
            }
        }
        for code in codes {
            let commands = self.programs.commands_in(&code);
            // A tool's bare name, as in "use uv", is nothing that could be run.
            if !matches!(commands.as_slice(), [only] if only.is_bare() && only.lacks_a_task()) {
                self.recommended.push(Recommended {
                    is_a_command: !commands.is_empty(),
                    code,
                    line,
                });
            }
        }
    }
}

/// What a statement says before its first negation, and after it has turned to the right way.
fn positive_clauses(text: &Text) -> Vec<Text> {
    if text.has(&OBJECTS) || text.has(&OF_THE_ENTRY) || text.has(&DESCRIBES) {
        return Vec::new();
    }
    let first = text.until(&NEGATION);
    let rest = text.after(first.words().len());
    let turn = TURNS_POSITIVE.places(rest.words()).next();
    [first].into_iter().chain(turn.map(|turn| rest.after(turn.start).until(&NEGATION))).collect()
}
