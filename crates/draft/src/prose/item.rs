//! One thing that a sentence forbids: a verb, and what it is done to.

use super::{CONDITION, Text};
use crate::phrase::phrases;

/// Words before a piece of code that add nothing to it.
pub(crate) const FILLER: &str = r"(?:(?:a|an|the|any|new|more|additional|raw|bare|plain|direct|legacy|deprecated|old|global
    |obsolete|native|builtin|stray|system|standard|explicit|inline|unnecessary|leftover|debug|blanket|either|both|from|of|to
    |calls?|use|stdlib|library|manual|ad-hoc|naked|unchecked|literal|generic|broad
    |python|typescript|javascript|node|react|rust|go|shell|bash)(?:'s)? )*";

phrases! {
    SEPARATOR = r",? (?:and/or|and|or|nor|like) |, | ?/ ?";
    ONLY_CODE = "^", FILLER, r"§(?: (?:types?|commands?|calls?|statements?|keywords?|macros?|functions?|methods?|flags?|options?
        |comments?|directives?|attributes?|decorators?|modules?|library|crate|packages?|imports?|files?|folders?
        |director(?:y|ies)|syntax|annotations?|blocks?|invocations?|scripts?|class|cli|binary|casts?|hook|main entry(?: point)?
        |workflows?|triggers?|helpers?|apis?|casting|assertions?|usage|operators?|patterns?|markers?|fixtures?|constructors?|loops?
        |chains?|expressions?|clauses?|suppressions?|pragmas?|globals?|objects?|props?|tags?|elements?|components?|namespace
        |style|hints?|aliases|translation|source|generated|lock ?file|or similar))*$";
    /// A function's module says nothing more about it.
    ITS_MODULE = r" from (?:the )?§(?: (?:module|package|crate))?$";
    /// These verbs name what some code is for, so that "never silence errors with `x`" forbids `x`.
    BY_MEANS_OF = r"^(?:suppress|silenc|bypass|skip|disabl|ignor|discard|swallow|hid|cast|mark|decorat|work(?:ing)? around)\w*
        (?: [a-z -]+)? (?:with|via|using|by adding|by using) ((?:an? |the )?§.*)
        |^(?:run|running|install|installing) (?:the )?(?:tests|these|them|scripts|packages|dependencies) (?:with|via|using|through) (§.*)";
    /// It narrows the noun before it, and not the rest of a list.
    RELATIVE_CLAUSE = r"^[^§]*\b(?:that|which)\b";
    /// "Create clients with `x()`" forbids `x()`.
    MEANS = r"^(?:[a-z -]+ )?(?:with|via|using) (§)$";
}

/// What a verb does, as far as a check can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Use,
    Run,
    Import,
    Edit,
    Read,
    Commit,
    Other,
}

const VERBS: [(Verb, &str); 7] = [
    (
        Verb::Use,
        "use call add introduce write leave include put insert pass throw raise define declare access emit",
    ),
    (Verb::Run, "run execute invoke launch start do"),
    (Verb::Import, "import"),
    (Verb::Edit, "edit modify change touch update alter overwrite patch rewrite replace hand-edit"),
    (Verb::Read, "read"),
    (Verb::Commit, "commit stage"),
    (
        Verb::Other,
        "push force-push amend rebase stash merge open create submit skip bypass disable suppress silence ignore \
         install publish release deploy tag post comment revert delete remove mock switch perform make cast \
         reopen upgrade build catch squash bump mention",
    ),
];

/// After these, a lone "commit" or "push" is a deed of its own: "do not commit, push or open PRs".
const STARTS_A_DEED: [&str; 12] = [
    "open", "create", "submit", "merge", "amend", "tag", "publish", "release", "deploy", "run",
    "use", "make",
];

#[derive(Clone, Debug)]
pub(crate) struct Item {
    pub(crate) verb: Verb,
    /// The verb's plain form, as in "never commit".
    pub(crate) verb_word: String,
    pub(crate) object: Text,
}

impl Item {
    /// The items of a list. With `starts_with_a_verb`, its first word is one even if it is not known.
    pub(super) fn all_in(list: &Text, starts_with_a_verb: bool) -> Vec<Self> {
        let mut items = Vec::<Self>::new();
        for part in list.split(&SEPARATOR) {
            let part =
                part.part(&BY_MEANS_OF).map_or(part, |means| Text::plain("use").then(&means));
            let word = part.words().split(' ').next().unwrap_or_default();
            let is_a_verb = items.is_empty()
                && (starts_with_a_verb || word.ends_with("ing"))
                && !part.has(&ONLY_CODE);
            // In "no `a` in `b` or `c`", `c` is one more place, and nothing that is forbidden.
            let follows_a_condition = items.last().is_some_and(|last| last.object.has(&CONDITION));
            let is_a_deed = known_verb(word).is_some() && part.words() != word;
            if follows_a_condition && !is_a_deed && !part.has(&CONDITION) {
                continue;
            }
            let unknown = (is_a_verb && !part.starts_with_code()).then_some((Verb::Other, word));
            let (verb, verb_word, object) = match (known_verb(word).or(unknown), items.last()) {
                (Some((verb, plain)), _) => (verb, plain, part.after(word.len())),
                (None, Some(last)) => (last.verb, last.verb_word.as_str(), part.clone()),
                (None, None) => (Verb::Use, "use", part.clone()),
            };
            items.push(Self { verb, verb_word: verb_word.to_owned(), object });
        }
        share_what_follows(&mut items);
        items
    }

    /// "Use `code`".
    pub(super) fn using(code: &str) -> Self {
        Self { verb: Verb::Use, verb_word: "use".into(), object: Text::new(&format!("`{code}`")) }
    }

    /// The code that it is about, if its other words add nothing.
    pub(crate) fn code(&self) -> Option<&str> {
        let is_only_code = self.object.until(&ITS_MODULE).has(&ONLY_CODE);
        self.object.spans().first().filter(|_| is_only_code).map(String::as_str)
    }

    /// Whether it is about some code, with more words than a check can follow.
    pub(crate) fn is_qualified_code(&self) -> bool {
        self.code().is_none() && self.object.starts_with_code() && self.object.has(&CONDITION)
    }

    /// The function or flag by which it would be done.
    pub(crate) fn means(&self) -> Option<&str> {
        self.object.spans().first().filter(|_| self.object.has(&MEANS)).map(String::as_str)
    }

    /// It in words, as tables of deeds and idioms know it.
    pub(crate) fn spelled(&self) -> String {
        format!("{} {}", self.verb_word, self.object.spelled()).trim_end().to_owned()
    }
}

fn known_verb(word: &str) -> Option<(Verb, &'static str)> {
    let is_a_form_of = |plain: &&str| match word.strip_suffix("ing") {
        Some(stem) => {
            let undoubled = stem.strip_suffix(['t', 'n', 'p', 'g']);
            stem == plain.trim_end_matches('e') || undoubled == Some(plain)
        }
        None => word == *plain,
    };
    VERBS
        .iter()
        .find_map(|(verb, words)| Some((*verb, words.split_whitespace().find(is_a_form_of)?)))
}

/// In "never commit or push secrets" and "no `a` or `b` for parsing", the end is about every item.
fn share_what_follows(items: &mut [Item]) {
    let mut condition = None;
    let mut next = None::<Item>;
    for item in items.iter_mut().rev() {
        let is_narrowed = item.code().is_none() && !item.object.has(&RELATIVE_CLAUSE);
        let own = item.object.part(&CONDITION).filter(|_| is_narrowed);
        let lender = next.filter(|next| !STARTS_A_DEED.contains(&next.verb_word.as_str()));
        match (lender.filter(|_| item.object.is_empty()), &condition) {
            (Some(next), _) => item.object = next.object,
            (None, Some(condition)) => item.object = item.object.then(condition),
            (None, None) => {}
        }
        condition = condition.or(own);
        next = Some(item.clone());
    }
}
