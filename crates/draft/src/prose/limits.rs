//! Where an order holds, and where it does not: "in tests", "except in `docs/`", "unless asked".

use super::Text;
use crate::files::is_a_path;
use crate::language::{self, Language};
use crate::phrase::phrases;

const PLACE: &str = r"(?:(?:the|any|all|new|your|our|a|git) )*(?:
    §(?: (?:files?|folders?|director(?:y|ies)|packages?))?
    |(?:unit |e2e |integration |async |committed )?(?:tests?|testing)(?: files| code| suites| cases| functions)?
    |(?:production|library|non-test|source|application|runtime|package|committed|shipped|final)(?: code| source)?(?: files| paths| crates| modules)?
    |(?:typescript|javascript|ts|js|python|rust|go|java|kotlin|ruby|swift)(?: code| files| packages| sources?)?
    |code|(?:edited|changed|modified) files|(?:type )?(?:hints|annotations)|commits?|commit messages?|issues|prs?|pr \w+|(?:cli |log )?output|logs|log messages
    |(?:code )?comments|docs|documentation|responses)";
const PREPOSITION: &str = r"(?:in|inside|within|under|into|to|for|across|(?:when|while) (?:writing|editing|working (?:in|on|with)))";
const AND: &str = r"(?:,? (?:and|or) |, | ?/ ?)";

phrases! {
    /// A word that starts a condition, a purpose or some other narrowing of what stands before it.
    pub(crate) CONDITION = r"\b(?:when|whenever|if|while|for|to|on|in|inside|at|as|from|with|via|that|which|where
        |before|after|during|by|against|only|once)\b.*";
    EXCEPTION = r"[ ,]*\b(?:unless|except|outside|other than|apart from|without|until)\b.*$";
    /// A long list that starts with a place is a list of places, whatever else it has.
    PLACES = r"(?:^| )", PREPOSITION, " (", PLACE, "(?:(?:", AND, PLACE, r")*|(?:, [a-z]+(?: [a-z]+)?){2,},? (?:and|or) [a-z]+(?: [a-z]+)?))$";
    ANY_CODE = r"(?:^|, |(?:and|or) )(?:the )?(?:code|source)\b";
    /// These narrow nothing that an agent could tell apart.
    HARMLESS = r"(?:^|,? )(?:under any circumstances|at all(?: costs)?|here|now|instead|locally|globally|automatically
        |(?:in|to|for|throughout|across) (?:this|the|our) (?:repo|repository|project|codebase|monorepo|workspace)
        |(?:when|where|whenever|wherever|if|as much as) possible|by default|in general|for any reason|from scratch
        |between edits|(?:while|when) (?:iterating|developing)|(?:during|for) (?:routine |normal |everyday )?(?:development|iteration)|routinely
        |for (?:this|that|now|consistency|readability|clarity|performance|safety)|in any form|as (?:a|the) (?:default|fix|solution)
        |as (?:the|a) type[a-z, ]*|on (?:the )?user['’]s behalf|on behalf of the user|as a dependency|on your own(?: initiative)?|on the host|entirely|exclusively|only|as an? (?:type|escape hatch|shortcut|workaround)
        |as (?:the|our|a|its) (?:primary |only )?package manager
        |to (?:install|manage|add|run|build|compile|format|lint|test|start|execute) (?:(?:the|all|any|your|this|python|typescript|rust|go) )*
            (?:packages|dependencies|tests|code|project|scripts|binaries|commands|tools|files|app)
        |naked|separately|due to [^§,]*|for scripting(?: tasks)?|to make [^§,]* (?:pass|green|compile|happy)
        |to (?:prevent|avoid|reduce|silence|suppress|bypass|skip|work around|get around|run tests)\b[^§,]*
        |for (?:all )?(?:python |js |node |running |installing |managing |new )?(?:(?:logging|debugging|output|validation
            |assertions|anything|everything|packages|dependencies|(?:package|dependency) management|lint(?:ing)?|formatting
            |type ?check(?:ing|s)?|test(?:s|ing)?|builds|commands|scripts|operations|tasks|development|types|typing
            |type (?:hints|annotations)|error handling|(?:file |path )+(?:operations|handling|manipulation)|paths|(?:http )?requests|search(?:es|ing)?)", AND, r"?)+)$";
    /// The user can lift the order, or the agent is trusted to know when it must be broken.
    EXCUSE = r"\b(?:ask|request|instruct|told|tell|say|direct|approv|permi|confirm|consent|authori[sz]|necess|need|requir
        |unavoidable|alternative|no other|descri|comment|explain|explanation|reason|justif|sure|certain|discuss|sign-off|review|want|last resort|top-level)";
    /// Much ordinary work has an approved issue, so this is no rare excuse.
    EVERYDAY_CASE = r"\b(?:issue|ticket)\b";
    WITH_A_REASON = r"\b(?:comment|expla[in]|document|descri)|^[ ,]*without\b.*\b(?:reason|justif)";
    BY_THE_USER = r"\b(?:ask|request|instruct|told|tell|say|approv|permi|confirm|consent|authori[sz]|want)";
    pub(super) TESTS = r"(?:^|[^-])\b(?:tests?|testing)\b";
    /// A title such as "Testing and code quality".
    OF_ALL_CODE_TOO = r"(?:&|\band) (?:code )?(?:quality|style|lint)|\b(?:quality|style|linting) (?:&|and)";
    PRODUCTION = r"\b(?:production|library|non-test|application|runtime|package source|shipped)\b";
    COMMITS = r"\bcommit(?:s| messages?)?\b";
    CODE = r"§|\b(?:code|hints|annotations|source|files|tests?|testing|output|logs?|production|library|packages?
        |typescript|javascript|ts|js|python|rust|go|java|kotlin|ruby|swift)\b";
    /// What must be there, or be done first.
    PREREQUISITE = r"^[ ,]*(?:without|until)\b|\b(?:pass(?:es)?|green)\b";
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Limits {
    pub(crate) only_tests: bool,
    pub(crate) spares_tests: bool,
    pub(crate) paths: Vec<String>,
    pub(crate) spared_paths: Vec<String>,
    pub(crate) languages: Vec<&'static Language>,
    /// The commands or code that are excepted by name.
    pub(crate) excepted: Vec<String>,
    /// What makes it allowed, as in "without `--frozen`".
    pub(crate) lacking: Vec<String>,
    pub(crate) in_commits: bool,
    /// It names the places that it is about, and code is none of them.
    pub(crate) spares_code: bool,
    /// "Unless asked", so the file may well show how to do it.
    pub(crate) yields_to_the_user: bool,
    /// It is allowed with a comment that says why.
    pub(crate) yields_to_a_comment: bool,
    /// It has a condition that no check can see.
    pub(crate) is_unsure: bool,
}

impl Limits {
    /// Takes the limits off the end of a clause.
    pub(crate) fn take_from(&mut self, clause: &mut Text) {
        if let Some(exception) = clause.take(&EXCEPTION) {
            self.except(&exception);
        }
        loop {
            let is_a_place = |places: &Text| places.spans().iter().all(|span| is_a_path(span));
            if let Some(places) = clause.part(&PLACES).filter(is_a_place) {
                clause.take(&PLACES);
                self.confine_to(&places);
            } else if clause.take(&HARMLESS).is_none() {
                return;
            }
        }
    }

    /// Takes in an exception. One that is not understood makes the order unsure.
    pub(crate) fn except(&mut self, exception: &Text) {
        if exception.has(&PREREQUISITE) && !exception.spans().is_empty() {
            self.lacking.extend_from_slice(exception.spans());
            return;
        }
        self.yields_to_the_user |= exception.has(&BY_THE_USER);
        self.yields_to_a_comment |= exception.has(&WITH_A_REASON);
        // "Without running the tests" spares no test.
        let names_something = !exception.has(&PREREQUISITE) && self.spare(exception);
        self.is_unsure |=
            !names_something && (!exception.has(&EXCUSE) || exception.has(&EVERYDAY_CASE));
    }

    /// Spares what a clause names, and says whether it names anything.
    pub(crate) fn spare(&mut self, clause: &Text) -> bool {
        let (paths, others) = clause.spans().iter().cloned().partition(|span| is_a_path(span));
        self.spared_paths.extend::<Vec<_>>(paths);
        self.excepted.extend::<Vec<_>>(others);
        self.spares_tests |= clause.has(&TESTS);
        clause.has(&TESTS) || !clause.spans().is_empty()
    }

    fn confine_to(&mut self, places: &Text) {
        self.paths.extend_from_slice(places.spans());
        self.languages.extend(language::named_in(places.words()));
        self.only_tests |= places.has(&TESTS) && !places.has(&PRODUCTION) && !places.has(&ANY_CODE);
        self.spares_tests |= places.has(&PRODUCTION) && !places.has(&TESTS);
        self.in_commits |= places.has(&COMMITS);
        self.spares_code |= !places.has(&CODE);
    }

    /// Narrows it to what its titles are about, where it says nothing else itself.
    pub(crate) fn inherit<'a>(&mut self, titles: impl IntoIterator<Item = &'a Text>) {
        for title in titles {
            if self.languages.is_empty() {
                self.languages.extend(language::named_in(title.words()));
            }
            if self.paths.is_empty() {
                let folders = title.spans().iter().filter(|span| span.ends_with('/'));
                self.paths.extend(folders.filter(|span| is_a_path(span)).cloned());
            }
            let is_of_tests = title.has(&TESTS) && !title.has(&OF_ALL_CODE_TOO);
            self.only_tests |= is_of_tests && !self.spares_tests && self.paths.is_empty();
        }
    }
}
