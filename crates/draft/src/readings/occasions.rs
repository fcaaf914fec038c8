//! When a check is due: "before committing", "after editing `*.go`".

use crate::files::is_a_path;
use crate::language::{self, Language};
use crate::phrase::{Phrase, phrases};
use crate::prose::Text;
use crate::rule::add_new;

/// What an agent must not do until the check has passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Moment {
    Commit,
    Push,
    PullRequest,
    Finish,
}

/// The files whose change makes a check due.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Changes {
    Code(Vec<&'static Language>),
    Paths(Vec<String>),
    /// A kind of change that no path stands for, such as one "to the public API".
    Unknown,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Occasion {
    pub(super) moments: Vec<Moment>,
    pub(super) changes: Option<Changes>,
}

const NEXT: &str = r"(?:^|\b(?:or|and) |, ?|/)(?:(?:you|we|each|every|any|a|an|the|your|git|making|creating|opening|open|create
    |raising|sending|submitting|submit|requesting|asking for|filing|publishing|updating|do|make|it|are|is|can|final) )*";

/// What may follow a moment's verb. With any other object, as in "committing a migration", it is
/// only some of those moments.
const ANY_WORK: &str = r"(?: (?:any|all|your|the|an?|new|final|code|changes?|work|commits?|prs?|tasks?|turn|session|files|it|them|up|anything
    |for|review|locally|rust|go|python|typescript|implementation|fix|patch|feature|branch|edits|response
    |patches|contributions?|modified|changed|upstream|is|are|made|created|opened|merged))*
    (?:$|[,/)]| (?:or|and|if|when|unless|that|which|to|in|with|without|like)\b)";

static MOMENTS: [(Moment, Phrase); 4] = [
    (Moment::Commit, Phrase::new(&[NEXT, r"commit(?:s|t?ing)?", ANY_WORK])),
    (Moment::Push, Phrase::new(&[NEXT, r"push(?:ing|es)?", ANY_WORK])),
    (
        Moment::PullRequest,
        Phrase::new(&[
            NEXT,
            r"(?:prs?|submit(?:ting)?|submission|proposing|(?:sending \w+ for )?review|merg(?:e|ing))",
            ANY_WORK,
            r"|\bgh pr create",
        ]),
    ),
    (
        Moment::Finish,
        Phrase::new(&[
            NEXT,
            r"(?:(?:finish(?:ing|ed)?|finali[sz](?:e|ing)|complet(?:e|ing|ion)|conclud(?:e|ing)|end(?:ing)?|stop(?:ping)?
            |returning|yielding|responding|presenting)",
            ANY_WORK,
            r"|hand(?:ing)?[ -]?(?:\w+ )?(?:off|over|back)|wrap(?:ping)? up|response$|done
            |(?:mark|consider|declar|report|call|claim)\w* .*\b(?:done|complete|finished|ready|success))",
        ]),
    ),
];

/// The rest of an occasion, and the start of the order or remark that ends it.
const CLAUSE: &str = r"[^:→]*?)(?:[:→]| - |$| \((?:§|[^n])
    |,? (?:(?:always|you must|you should|you need to|remember to|be sure to|also|then) )*(?:re-?)?(?:run|ensure|make sure|verify|execute|regenerate|use)\b
    | (?:by running|using|with|via) §|, (?:always )?(?:call|format|lint|check|typecheck|test|build|validate|confirm|which|as|all|the|§ (?:must|should|and))\b
    |,? (?:so|because|since|and fix|to (?:ensure|make sure|verify|catch|check|keep|confirm|fix|avoid|validate|update))\b)";

phrases! {
    BEFORE = r"\b(?:before|prior to) (", CLAUSE;
    CHECKLIST = r"\bpre-?(commit|push|pr|submit|submission) (?:check(?:list|s)?|requirements|steps|validation|verification)\b
        |^\W*(pr|commit|submission) checklist$|^pre-(commit|push): §";
    AT_THE_END = r"\bat the end of (?:a|the|each|every|your) (?:task|turn|session|change|work)|\bdefinition of done\b
        |\b(?:when|once|after) (?:you are |you['’]re |you have |you )?(?:done|finish(?:ed|ing)?|ending|completing)\b(?: (?:with )?(?:a|the|your|each|any) (?:task|work|work session|session|changes))?(?:[,:]|$)
        |\b(?:when|once) (?:your|the) (?:changes|work|task) (?:is|are) (?:complete|done|finished)\b
        |\bnot (?:complete|done|finished) until\b|\b(?:complete|done) only (?:when|if|after|once)\b|^finish (?:by|with)\b|\bas (?:the|a|your) (?:final|last) step\b";
    /// It narrows "before committing" to some commits.
    NARROWED = r"\b(?:if|when|unless|that|which)\b|\b(?:changes?|edits) (?:to|in)\b";
    NEVER_WITHOUT = r"\b(?:never|do not) ((?:commit|push|finish|merge|(?:open|submit|create) a pr)[a-z ,]*?) without\b";
    AFTER = r"\b(?:after|if|when|whenever|once|every time|any time) (?:you(?: have| are)? )?(?:(?:finish|finished|done|finishing) )?
        ((?:(?:any|every|each|all|your|a|series of|set of|batch of|§|file|making|make|made|code|source|substantive|significant|rust|go|python|typescript) )*
        (?:chang(?:e[sd]?|ing)|edit(?:s|ed|ing)?|modif(?:y|ied|ying|ications?)|alter(?:ed|ing)?|touch(?:ed|ing)?|updat(?:e|ed|ing)
        |writing|implementing)\b", CLAUSE;
    FOR_CHANGES = r"(?:^|\bfor |\bcommitting |\bpushing )(?:any |all )*((?:changes?|edits) (?:to|in|under) §(?:,? (?:or |and )?§)*)|^for ((?:[a-z§]+ )changes)\b
        |\b(?:if|when|after) (§(?:,? (?:or |and )?§)* (?:changes?|is (?:changed|modified|edited)))\b";
    /// These words say no more than "something was changed".
    ANY_CHANGE = r"\b(?:any|every|each|all|a|an|the|your|some|of|to|or|and|in|under|set|series|batch|making|make|made|code|source|files?|tests?|substantive
        |significant|chang(?:e[sd]?|ing)|edit(?:s|ed|ing)?|modif(?:y|ied|ying|ications?)|alter(?:ed|ing)?|touch(?:ed|ing)?
        |updat(?:e|ed|ing)|writing|implementing|features?|you|touch|anything|library|package|this|repo(?:sitory)?|project|codebase|rust|go|python|typescript|javascript|ts|js)\b|\(not [^)]*\)|[ ,/]";
    /// The words that led up to an occasion, once that is taken out.
    OPENER = r"(?:^for|\b(?:after|if|when|whenever|once|every time|any time))(?: you)?(?: have| are)?(?: finish| finished| done| finishing)?$";
    BEFORE_IT = r" (?:and )?before .*";
    /// "After you update" is about the checkout, and no edit.
    ONLY_AN_UPDATE = r"^updat\w+,?$";
    PROTOBUF = r"^\.?proto(?:buf)?s?(?:definitions)?$";
    EXTENSION = r"^\.[a-z]{1,7}$";
}

impl Occasion {
    /// The occasion that some words name, and the words that are left without it.
    pub(super) fn in_words(text: &Text) -> (Self, Text) {
        let mut occasion = Self::default();
        let mut rest = text.clone();
        let mut is_narrowed = false;
        let mut leave_out = |part: &Text| {
            if let Some(at) = rest.words().find(part.words()) {
                rest = rest.before(at).until(&OPENER).then(&rest.after(at + part.words().len()));
            }
        };
        let named =
            [&BEFORE, &CHECKLIST, &NEVER_WITHOUT].into_iter().find_map(|phrase| text.part(phrase));
        if let Some(named) = named {
            let spelled = named.spelled();
            occasion.moments.extend(
                MOMENTS
                    .iter()
                    .filter(|(_, words)| words.is_in(&spelled))
                    .map(|(moment, _)| *moment),
            );
            // "Before running the tests" is an occasion too, and not one of these.
            occasion.changes = occasion.moments.is_empty().then_some(Changes::Unknown);
            is_narrowed = named.has(&NARROWED);
            leave_out(&named);
        }
        if let Some(end) = text.part(&AT_THE_END) {
            add_new(&mut occasion.moments, [Moment::Finish]);
            leave_out(&end);
        }
        if let Some(change) = text
            .part(&FOR_CHANGES)
            .or_else(|| text.part(&AFTER))
            .map(|change| change.until(&BEFORE_IT))
        {
            occasion.changes.get_or_insert(Changes::in_words(&change));
            leave_out(&change);
        }
        if is_narrowed {
            occasion.changes.get_or_insert(Changes::Unknown);
        }
        (occasion, rest)
    }

    pub(super) fn is_named(&self) -> bool {
        !self.moments.is_empty() || self.changes.is_some()
    }
}

impl Changes {
    pub(super) fn in_words(change: &Text) -> Self {
        let as_a_path = |span: &String| match EXTENSION.is_in(span) && span != ".env" {
            true => Some(format!("*{span}")),
            false => is_a_path(span).then(|| span.clone()),
        };
        let paths = Vec::from_iter(change.spans().iter().filter_map(as_a_path));
        if !paths.is_empty() {
            Self::Paths(paths)
        } else if PROTOBUF.is_in(&ANY_CHANGE.replace(change.words(), "")) {
            Self::Paths(vec!["*.proto".into()])
        } else if change.has(&ONLY_AN_UPDATE) {
            Self::Unknown
        } else if ANY_CHANGE.replace(change.words(), "").is_empty() {
            Self::Code(language::named_in(&change.words().replace("go ", "golang ")))
        } else {
            Self::Unknown
        }
    }
}
