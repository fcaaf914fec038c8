//! Finding what a statement forbids, in whichever way it says so.

use std::ops::Range;

use super::purpose::without_its_own_purpose;
use super::{CONDITION, Item, Limits, Statement, Text, Verb};
use crate::phrase::phrases;

const ORDERS: &str = r"(?:(?:must|should|shall) )?never|(?:do|must|should|shall|may) not|cannot
    |(?:are|is) not (?:allowed|permitted) to";
const ASKED: &str = r"\b(?:ask|request|instruct|told|tells?|says?|approv|permi)";
const LABELS: &str = r"forbidden|prohibited|banned|disallowed|not allowed";

phrases! {
    pub(crate) NEGATION = r"\b(?:", ORDERS, "|", LABELS, r"|avoid|refrain from|ask(?: \w+){0,4} before|instead of|rather than
        |over|not|no)\b|❌|🚫";
    TAKES_A_VERB = "^(?:", ORDERS, ")$";
    CONTRAST = r"^(?:instead of|rather than|over|not)$";
    /// What a contrast must follow: "use", or code that is named as the right way.
    CHOICE = r"\b(?:uses?|using|used|prefer|preferred|favou?r|run|call|import|write|stage)\b|^§[ ,(-]*$";
    /// In "never use `a` instead of `b`", `b` is the right way.
    STILL_FORBIDDING = r"\b(?:", ORDERS, r"|avoid)\b[^,:(-]*$";
    /// Where the right way comes from does not narrow it.
    SOURCE = r" (?:from|via|with) (?:the )?§(?: (?:module|package|crate))?";
    /// After a contrast, these give its reason.
    REASON = r",? (?:to (?:avoid|ensure|prevent|keep|improve|reduce|make|maintain|get|allow|preserve)
        |for (?:better|faster|improved|consistent|proper|cross-platform|compatibility))\b.*";
    /// "Instead of `a`, use `b`".
    THEN_THE_CHOICE = r",? (?:always )?(?:use|prefer|run|call)\b.*";
    AFTER_THE_VERB = r"^.*\b(?:uses?|using|used|prefer|favou?r|run|call|import(?: from)?|write)\b(.*)";
    PREFERENCE = r"\b(?:prefer|favou?r|use)\b";
    /// Where the next clause starts.
    BREAK = r"(?:^|,? )(?:-|→|like use|because|since|so|but|though|although|as (?:it|they|this|these))(?: |$)|\)|❌|🚫
        |(?:,| and|, and|, then) (?:use|prefer|always|only|instead|it|they|this|these|which|we|you|even|especially|let|keep)\b
        |, (?:as|for it|otherwise|run|stick|return|ask)\b| which (?:always|is|has|does|will|would|can)\b
        |(?:,| and|, and) §(?: from §)? (?:instead of|rather than|over)\b
        |(?:,| and|, and|,? or)? \b(?:never|do not|no|not|avoid|instead of|rather than)\b";
    CLAUSE_START = r"^.*(?:[:(,]| -|\b(?:and|but|so|then|also))(?: |$)";
    OPENING = r"^(?:when|whenever|if|while|for|in|inside|within|on|during|after|before|once|to)\b[^,:]*";
    SUBJECT = r"^(?:you|we|(?:ai |coding )?agents?|the agent|claude|contributors|always|(?:all |new |the )*(?:code|source))?$";
    LABEL = r"^([^:]*):";
    ASIDE = r" ?\(([^()]*)\)";
    AFTER_THE_ASIDE = r"^\) ((?:for|when|if|in|on) [^,:(-]*)";
    EXCEPTS = r"^(?:- )?(?:unless|except|outside|other than)\b";
    EXAMPLES = r"^like (?:§(?:,? or |,? and |, | ?/ ?)?)+$";
    LIST_OF_CODE = r"^(?:§(?:,? or |,? and |, | ?/ ?)?)+$";
    REMEDY = r"^(?:[,-]|and) (?:instead,? )?(?:always |only )?(?:use|run|prefer) (§)";
    COLON = r": ?(.*)$";
    EXEMPTION = r"\b(?:exceptions?:|exempt|(?:is|are) (?:fine|ok|okay|acceptable|allowed|permitted)|allowed (?:only )?in)";
    NAMED_EXCEPTION = r"^exceptions?\b";
    PASSIVE = r"(?:^|: |, and )([^:]{1,80}?) (?:(?:is|are) (?:also |now |all |both )?(?:", LABELS, r"|deprecated|not permitted
        |never allowed|an? (?:§|lint|linter) error)|(?:must|should) (?:not|never) be (\w+))\b(.*)";
    RESERVED = r"^reserve (§)[^§]* for |^(?:only (?:run|use) (§)|(?:run|use) (§) only) (?:when|if|on|upon|with|after) [^§]*", ASKED;
    RESERVED_DEED = r"^(?:only ([a-z -]{1,40}?)|([a-z -]{1,40}?) only) (?:when|if|on|upon|with|after) [^§]*", ASKED;
    /// "`x` - never run this".
    pub(crate) OF_THE_ENTRY = r"^(§)[^§]*?[-:(,] ?(?:never|do not) (?:run|use|call)(?: (?:this|it)(?: command| script)?)?(?:$|\)|,| -)";
    MISTAKES_TITLE = r"\b(?:mistakes|pitfalls|anti-?patterns)\b";
    A_MISTAKE = r"^(?:❌ ?)?(?:using|running|calling|importing|editing|modifying|adding|committing|pushing)\b";
    NARROWING = r"^(?:in|inside|for|when|on|if|unless|except|outside|without)\b";
    BARE_TITLE = r"(?:^\W*|\b(?:you|to|agents?|things|what) )(?:", ORDERS, r"|avoid|ask first|do nots|don['’]ts)(?: (?:to )?do)?
        (?: (?:any of )?(?:this|these|the following))?\W*$|^\W*(?:what not to do|(?:patterns|practices|commands) to avoid)\W*$";
    MIXED_TITLE = r"\b(?:do['’]?s|dos|do|always) ?(?:and|&|/|vs)";
    FORBIDDING_TITLE = r"^\W*(?:", LABELS, r")\b|\b(?:", LABELS, r"|off[ -]limits)(?: (?:in|across) (?:this|the) (?:repo|repository|project|codebase))?\W*$|^\W*anti-?patterns\W*$";
    /// A ban names these ways past a check only to forbid them, whatever its grammar.
    SHORTCUT = r"^(?:--no-verify|as any|@ts-(?:ignore|nocheck)|// ?nolint|# ?noqa|# ?type: ?ignore|#\[allow\(dead_code\)\]|git reset --hard)$";
    OTHER_CLAUSE = r" - |\b(?:use|prefer|instead|but|only|with an?)\b";
    WANTS_IT_KEPT = r"^(?:remove|delete|drop|omit|strip|replace|change|edit|touch|modify)$";
    POINTS_BELOW = r"^(?:|(?:any of )?(?:them|these|those|the following|(?:auto-?)?generated)(?: [a-z]+){0,2})$";
}

const PARTICIPLES: [(&str, &str); 12] = [
    ("used", "use"),
    ("called", "use"),
    ("added", "use"),
    ("run", "run"),
    ("imported", "import"),
    ("edited", "edit"),
    ("modified", "edit"),
    ("changed", "edit"),
    ("touched", "edit"),
    ("updated", "edit"),
    ("executed", "run"),
    ("committed", "commit"),
];

/// Things that must not be done, and where.
#[derive(Debug)]
pub(crate) struct Ban {
    pub(crate) items: Vec<Item>,
    pub(crate) limits: Limits,
    /// The code that the same statement names as the right way.
    pub(crate) instead: Vec<String>,
}

/// What a statement forbids. Those that follow it in its lesson may make exceptions.
pub(crate) fn bans_in(statement: &Statement, following: &[Statement]) -> Vec<Ban> {
    let text = &statement.text;
    let mut bans = bans_of(&under_its_title(statement).unwrap_or_else(|| text.clone()));
    bans.extend(in_the_active(text).iter().flat_map(bans_of));
    bans.extend(only_on_request(text).iter().flat_map(bans_of));
    let entry = text.part(&OF_THE_ENTRY).map(|code| Text::plain("never use").then(&code));
    bans.extend(entry.iter().flat_map(bans_of));
    for exemption in following.iter().take(3).filter(|later| later.text.has(&EXEMPTION)) {
        for Ban { limits, .. } in &mut bans {
            let excepted = limits.excepted.len();
            limits.spare(&exemption.text);
            let is_not_understood = limits.excepted.drain(excepted..).count() > 0;
            limits.is_unsure |= is_not_understood && exemption.text.has(&NAMED_EXCEPTION);
        }
    }
    bans
}

/// Whether a statement is an item of a list of what not to do.
pub(crate) fn is_forbidding(statement: &Statement) -> bool {
    under_its_title(statement).is_some()
}

/// An item under "Do not" or "Forbidden commands", as a sentence of its own.
fn under_its_title(statement: &Statement) -> Option<Text> {
    let text = &statement.text;
    let has_its_own = NEGATION.places(text.words()).next().is_some_and(|at| at.start == 0);
    // "Use `a` instead" under "Don't" gives the remedy, and not the fault.
    let is_the_remedy = text.words().contains("instead") && !text.has(&A_MISTAKE);
    if !statement.is_first || has_its_own || is_the_remedy {
        return None;
    }
    let order = |(distance, title): (usize, &Text)| {
        if title.has(&MIXED_TITLE) {
            return None;
        }
        if title.has(&MISTAKES_TITLE) && text.has(&A_MISTAKE) {
            return Some("avoid".to_owned());
        }
        if title.has(&BARE_TITLE) && distance == 0 {
            return Some(
                if title.words().contains("ask") { "ask before" } else { "avoid" }.to_owned(),
            );
        }
        let items = bans_of(title).into_iter().flat_map(|ban| ban.items);
        let pointing = items.filter(|item| item.object.has(&POINTS_BELOW)).last();
        let verb = pointing.map(|item| item.verb_word).filter(|_| distance == 0);
        let verb = verb.or(title.has(&FORBIDDING_TITLE).then(|| "use".into()));
        let names_the_fault = text.starts_with_code() || text.words().contains('→');
        verb.filter(|_| names_the_fault).map(|verb| format!("never {verb}"))
    };
    let order =
        statement.titles.iter().map(|title| &**title).take(2).enumerate().find_map(order)?;
    Some(Text::plain(&order).then(text))
}

/// "`x` is deprecated" as "never use `x`".
fn in_the_active(text: &Text) -> Option<Text> {
    let groups = PASSIVE.groups(text.words())?;
    let verb = match groups.get(2) {
        Some(participle) => PARTICIPLES.iter().find(|(form, _)| *form == participle.as_str())?.1,
        None => "use",
    };
    let rest = Some(text.slice(groups.get(3)?.range())).filter(|rest| rest.has(&NARROWING));
    let subject = text.slice(groups.get(1)?.range());
    Some(Text::plain(&format!("never {verb}")).then(&subject).then(&rest.unwrap_or_default()))
}

/// "Reserve `x` for releases" and "only run `x` when asked" as "never use `x` unless asked".
fn only_on_request(text: &Text) -> Option<Text> {
    let command = text.part(&RESERVED).map(|command| Text::plain("use").then(&command));
    let deed = command.or_else(|| text.part(&RESERVED_DEED))?;
    Some(Text::plain("never").then(&deed).then(&Text::plain("unless asked")))
}

fn bans_of(text: &Text) -> Vec<Ban> {
    NEGATION.places(text.words()).filter_map(|negation| ban_at(text, negation)).collect()
}

fn ban_at(text: &Text, negation: Range<usize>) -> Option<Ban> {
    let marker = text.slice(negation.clone());
    let mut lead = text.before(negation.start);
    let mut rest = text.after(negation.end);
    if marker.has(&CONTRAST) {
        if lead.is_empty() && marker.words().contains(' ') {
            lead = rest.take(&THEN_THE_CHOICE)?;
        }
        rest.take(&REASON);
    }
    let yields_to_the_user = marker.words().starts_with("ask");
    let mut limits = Limits { yields_to_the_user, ..Limits::default() };
    let mut instead = read_lead(lead, &marker, &mut limits)?;

    let shortcuts = Vec::from_iter(
        rest.until(&OTHER_CLAUSE).spans().iter().filter(|span| SHORTCUT.is_in(span)).cloned(),
    );
    let mut examples = Text::default();
    let mut listed = Text::default();
    // An aside that opens before the clause ends belongs to it.
    while rest.until(&ASIDE).words().len() <= rest.until(&BREAK).words().len()
        && let Some(aside) = rest.take(&ASIDE)
    {
        if aside.has(&EXCEPTS) {
            limits.except(&aside);
        } else if aside.has(&EXEMPTION) {
            limits.spare(&aside);
        } else if aside.has(&EXAMPLES) {
            examples = aside;
        } else if aside.has(&LIST_OF_CODE) {
            listed = aside;
        } else if aside.has(&NARROWING) {
            read_opening(aside, &mut limits);
        }
    }
    let mut clause = rest.until(&BREAK);
    let after = rest.after(clause.words().len());
    instead.extend(after.part(&REMEDY).iter().flat_map(|remedy| remedy.spans().iter().cloned()));
    if after.has(&EXCEPTS) {
        limits.except(&after);
    }
    // "Use `a` (not `b`) for dates" is only about dates.
    if let Some(narrowing) = after.part(&AFTER_THE_ASIDE) {
        read_opening(narrowing, &mut limits);
    }
    if let Some(explanation) = clause.take(&COLON) {
        if clause.words().split(' ').count() == 1 && clause.spans().is_empty() {
            clause = clause.then(&explanation);
        } else if explanation.has(&LIST_OF_CODE) {
            listed = explanation;
        }
    }
    limits.take_from(&mut clause);
    clause = without_its_own_purpose(clause, &mut limits);
    let has_a_verb = marker.has(&TAKES_A_VERB);
    let mut items = Item::all_in(&clause, has_a_verb);
    if let Some(last) = items.last().cloned() {
        // After "no default exports", a list may as well show the right way.
        let is_of_the_forbidden =
            last.object.spans().is_empty() && (last.verb != Verb::Use || listed.spans().len() > 1);
        let named =
            examples.spans().iter().chain(listed.spans().iter().filter(|_| is_of_the_forbidden));
        items.extend(
            named.map(|span| Item { object: Text::new(&format!("`{span}`")), ..last.clone() }),
        );
    }
    if !items.iter().any(|item| WANTS_IT_KEPT.is_in(&item.verb_word)) {
        let is_missing = |span: &&String| {
            items.iter().all(|item| item.verb != Verb::Use || item.code() != Some(span))
        };
        let missing =
            Vec::from_iter(shortcuts.iter().filter(is_missing).map(|span| Item::using(span)));
        items.extend(missing);
    }
    Some(Ban { items, limits, instead })
}

/// Reads what stands before a negation, and gives the code that it recommends. `None` if the negation
/// is no order, as in "the tests do not use `x`".
fn read_lead(mut lead: Text, marker: &Text, limits: &mut Limits) -> Option<Vec<String>> {
    if let Some(label) = lead.take(&LABEL) {
        limits.inherit([&label]);
        label.part(&OPENING).into_iter().for_each(|opening| read_opening(opening, limits));
    }
    if let Some(opening) = lead.take(&OPENING) {
        read_opening(opening, limits);
    }
    let mut subject = lead.clone();
    let mut choice = subject.take(&CLAUSE_START).unwrap_or_default();
    if marker.has(&CONTRAST) {
        let is_a_contrast = match marker.words() {
            "over" => lead.has(&PREFERENCE),
            "not" => lead.has(&CHOICE) && (subject.is_empty() || subject.words().ends_with('§')),
            _ => lead.has(&CHOICE),
        };
        (is_a_contrast && !lead.has(&STILL_FORBIDDING)).then_some(())?;
        choice = lead;
    } else {
        if !subject.has(&SUBJECT) && marker.words().starts_with(['m', 's']) {
            // "Tests must not" says where the order holds.
            subject = Text::plain("in").then(&subject);
            limits.take_from(&mut subject);
            subject.is_empty().then_some(())?;
        } else if !subject.has(&SUBJECT) {
            return None;
        }
        if !choice.has(&CHOICE) || choice.has(&NEGATION) {
            return Some(Vec::new());
        }
    }
    // "Use `a` for dates, not `b`" says nothing of other uses of `b`.
    let words = choice.words().trim_end_matches([',', '(', '-', ' ']).len();
    let mut choice = choice.before(words);
    while choice.take(&ASIDE).or_else(|| choice.take(&SOURCE)).is_some() {}
    limits.take_from(&mut choice);
    limits.is_unsure |= marker.has(&CONTRAST)
        && choice.part(&AFTER_THE_VERB).is_some_and(|chosen| chosen.has(&CONDITION));
    Some(choice.spans().to_vec())
}

/// "In tests," is a limit, and any other opening is a condition that no check can see.
fn read_opening(mut opening: Text, limits: &mut Limits) {
    limits.take_from(&mut opening);
    limits.is_unsure |= !opening.is_empty();
}
