//! Words that say little about a topic.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use super::terms::Role;

/// English grammar, written without apostrophes, and the commonest of French, German and Spanish.
const STOP: &str = "
    a about above across after again against all almost along already also although always am among
    an and another any anybody anyone anything anyway anywhere are arent around as at be became
    because become been before behind being below beside besides between both but by can cannot cant
    could couldnt did didnt do does doesnt doing done dont down during each eg either else enough
    etc even ever every everybody everyone everything few for from further had hadnt has hasnt have
    havent having he hello her here hers herself hey hi him himself his how however i ie if in
    indeed instead into is isnt it its itself just least less let many may maybe me might mine more
    most mostly much must mustnt my myself neither never no nobody none nor not nothing now of off
    often oh ok okay on once one only onto or other others otherwise our ours ourselves out over own
    per perhaps please quite rather really s same several shall she should shouldnt since so some
    somebody someone something sometimes somewhere still such t than thank thanks that the their
    theirs them themselves then there therefore these they this those though through thus to
    together too toward towards under unless until up upon us v very via was wasnt we well were werent
    what whatever when whenever where whether which while who whom whose why will with within
    without wont would wouldnt yeah yes yet you your yours yourself yourselves
    au aux avec ce dans de des du elle est et il je la le les ne nous ou pas pour que qui sur un une
    vous das dem den der ein eine ich ist mit nicht und von wie wir zu como con del el en es las los
    para por se una y";

/// Words of everyday requests. They help to rank, and never make a lesson relevant by themselves.
const VAGUE: &str = "
    able add added adding ahead allow allowed app bad best better big change changed changes
    changing code correct create created creating current day days easy explain find fine first fix
    get gets getting give go going good got great handle help idea keep kind know last like little
    long look looking lot made make makes making mean need needed needs new next old part people
    possible project proper properly put question quick quickly ready right rule rules run running
    safe say see set show simple small start stuff sure take tell thing things think time today
    tomorrow tonight try trying two use used uses using want wanted way ways work working works write
    writing wrong year yesterday";

/// A task is mostly about its own nouns, and the rules that bear on it are about its verb.
const ACTS: &str = "
    backup commit committing delete deleting deploy deploying deployment install installing merge
    merging migrate migrating migration npm pip pnpm pr prs publish publishing push pushing rebase release
    releasing revert rollback upgrade upgrading yarn";

/// Chinese and Korean question words and endings.
const STOP_PAIRS: &str = "
    如何 怎么 怎样 什么 为什 可以 应该 是否 能否 需要 现在 我们 你们 这个 那个 一个 一下 请问 之前 之后
    어떻 떻게 무엇 언제 지금 나요 까요 니까 니다 세요 해야 하나 하는 해도 되나 합니 습니 하세 인가 가요";

static ROLES: LazyLock<HashMap<&str, Role>> = LazyLock::new(|| {
    let lists =
        [(STOP, Role::Stop), (STOP_PAIRS, Role::Stop), (VAGUE, Role::Vague), (ACTS, Role::Act)];
    let words = |(list, role): (&'static str, _)| list.split_whitespace().map(move |w| (w, role));
    lists.into_iter().flat_map(words).collect()
});

pub(super) fn role_of(lowercase_word: &str) -> Role {
    let singular = lowercase_word.strip_suffix('s');
    match ROLES.get(lowercase_word) {
        Some(role) => *role,
        None if singular.and_then(|it| ROLES.get(it)) == Some(&Role::Vague) => Role::Vague,
        None if lowercase_word.len() <= 2 && lowercase_word.parse::<u8>().is_ok() => Role::Vague,
        None => Role::Word,
    }
}

/// The role of one or two characters of a script without spaces.
pub(super) fn role_of_pair(pair: &str) -> Role {
    let is_grammar = |c| matches!(c, '\u{3041}'..='\u{3096}') || "的了吗呢吧我你".contains(c);
    if ROLES.contains_key(pair) || pair.chars().all(is_grammar) { Role::Stop } else { Role::Piece }
}

/// What people type for short, and what a rule file would write.
const SHORTHAND: [(&str, &str); 24] = [
    ("pr prs", "pull request"),
    ("dep deps lib libs library", "dependency"),
    ("dependency dependencies", "library"),
    ("bump upgrade", "dependency update version"),
    ("docs doc", "documentation"),
    ("documentation", "docs"),
    ("config", "configuration"),
    ("repo", "repository"),
    ("env", "environment"),
    ("db postgres postgresql mysql psql 5432 3306", "database"),
    ("database", "db postgres"),
    ("econnrefused", "connection refused"),
    ("perms", "permissions"),
    ("auth", "authentication"),
    ("prod", "production"),
    ("ts", "typescript"),
    ("js", "javascript"),
    ("py", "python"),
    ("k8s", "kubernetes"),
    ("e2e", "end-to-end"),
    ("ci", "workflow"),
    ("reply", "comment"),
    ("types typing", "typecheck"),
    ("clone cloned", "setup install"),
];

/// The words that a rule file may use for those of a text.
pub(super) fn longhand_for(text: &str) -> String {
    let text = text.to_lowercase();
    let words = HashSet::<&str>::from_iter(text.split(|letter: char| !letter.is_alphanumeric()));
    let meant =
        SHORTHAND.iter().filter(|(short, _)| short.split(' ').any(|word| words.contains(word)));
    let pr = text.contains("pull request").then_some("pr");
    Vec::from_iter(meant.map(|(_, long)| *long).chain(pr)).join(" ")
}

pub(crate) fn is_grammar(lowercase_word: &str) -> bool {
    role_of(lowercase_word) == Role::Stop
}
