//! Finding what a statement forbids, in whichever way it says so.

use std::ops::Range;

use super::{CONDITION, Item, Limits, Statement, Text, Verb};
use crate::phrase::phrases;

const ORDERS: &str = r"(?:(?:must|should|shall) )?never|(?:do|must|should|shall|may) not|cannot
    |(?:are|is) not (?:allowed|permitted) to";
const LABELS: &str = r"forbidden|prohibited|banned|disallowed|not allowed";

phrases! {
    pub(crate) NEGATION = r"\b(?:", ORDERS, "|", LABELS, r"|avoid|refrain from|ask(?: \w+){0,3} before|instead of|rather than
        |over|not|no)\b|❌|🚫";
    TAKES_A_VERB = "^(?:", ORDERS, ")$";
    CONTRAST = r"^(?:instead of|rather than|over|not)$";
    /// What a contrast must follow: "use", or code that is named as the right way.
    CHOICE = r"\b(?:uses?|using|used|prefer|preferred|favou?r|run|call|import|write)\b|^§[ ,(-]*$";
    AFTER_THE_VERB = r"^.*\b(?:uses?|using|used|prefer|favou?r|run|call|import(?: from)?|write)\b(.*)";
    PREFERENCE = r"\b(?:prefer|favou?r|use)\b";
    /// Where the next clause starts.
    BREAK = r"(?:^| )(?:-|→|because|since|so|but|though|although|as (?:it|they|this|these))(?: |$)|\)|❌|🚫
        |(?:,| and|, and|, then) (?:use|prefer|always|only|instead|it|they|this|these|which|we|you|even|especially|let|keep)\b
        |(?:,| and|, and) § (?:instead of|rather than|over)\b
        |(?:,| and|, and|,? or)? \b(?:never|do not|no|not|avoid|instead of|rather than)\b";
    CLAUSE_START = r"^.*(?:[:(,]| -|\b(?:and|but|so|then|also))(?: |$)";
    OPENING = r"^(?:when|whenever|if|while|for|in|inside|within|on|during|after|before|once|to)\b[^,:]*";
    SUBJECT = r"^(?:you|we|(?:ai |coding )?agents?|the agent|claude|contributors|(?:new |the )?(?:code|source))?$";
    LABEL = r"^([^:]*):";
    ASIDE = r" ?\(([^()]*)\)";
    EXCEPTS = r"^(?:- )?(?:unless|except|outside|other than)\b";
    EXAMPLES = r"^like (?:§(?:,? or |,? and |, | ?/ ?)?)+$";
    LIST_OF_CODE = r"^(?:§(?:,? or |,? and |, | ?/ ?)?)+$";
    REMEDY = r"^(?:[,-]|and) (?:instead,? )?(?:always |only )?(?:use|run|prefer) (§)";
    COLON = r": ?(.*)$";
    EXEMPTION = r"\b(?:exceptions?:|exempt|(?:is|are) (?:fine|ok|okay|acceptable|allowed|permitted)|allowed (?:only )?in)";
    NAMED_EXCEPTION = r"^exceptions?\b";
    PASSIVE = r"(?:^|: |, and )([^:]{1,80}?) (?:(?:is|are) (?:also |now |all |both )?(?:", LABELS, r"|deprecated|not permitted
        |never allowed|an? (?:§|lint|linter) error)|(?:must|should) (?:not|never) be (\w+))\b(.*)";
    RESERVED = r"^reserve (§)[^§]* for |^(?:only (?:run|use) (§)|(?:run|use) (§) only) (?:when|if|on|upon|with|after) [^§]*
        \b(?:ask|request|instruct|told|approv|permi)";
    NARROWING = r"^(?:in|inside|for|when|on|if|unless|except|outside|without)\b";
    BARE_TITLE = r"(?:^\W*|\b(?:you|to|agents?|things|what) )(?:", ORDERS, r"|avoid|ask first|do nots|don['’]ts)(?: (?:to )?do)?
        (?: (?:any of )?(?:this|these|the following))?\W*$|^\W*what not to do\W*$";
    MIXED_TITLE = r"\b(?:do['’]?s|dos|do|always) ?(?:and|&|/|vs)";
    FORBIDDING_TITLE = r"^\W*(?:", LABELS, r")\b|\b(?:", LABELS, r"|off[ -]limits)\W*$";
    POINTS_BELOW = r"^(?:|(?:any of )?(?:them|these|those|the following|(?:auto-?)?generated)(?: [a-z]+){0,2})$";
}

const PARTICIPLES: [(&str, &str); 10] = [
    ("used", "use"),
    ("called", "use"),
    ("added", "use"),
    ("run", "run"),
    ("imported", "import"),
    ("edited", "edit"),
    ("modified", "edit"),
    ("changed", "edit"),
    ("touched", "edit"),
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
    if !statement.is_first || has_its_own || text.words().contains("instead") {
        return None;
    }
    let order = |(distance, title): (usize, &Text)| {
        if title.has(&MIXED_TITLE) {
            return None;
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
        verb.filter(|_| text.starts_with_code()).map(|verb| format!("never {verb}"))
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

/// "Reserve `x` for releases" and "only run `x` when asked" as "never run `x` unless asked".
fn only_on_request(text: &Text) -> Option<Text> {
    let command = text.part(&RESERVED)?;
    Some(Text::plain("never run").then(&command).then(&Text::plain("unless asked")))
}

fn bans_of(text: &Text) -> Vec<Ban> {
    NEGATION.places(text.words()).filter_map(|negation| ban_at(text, negation)).collect()
}

fn ban_at(text: &Text, negation: Range<usize>) -> Option<Ban> {
    let marker = text.slice(negation.clone());
    let lead = text.before(negation.start);
    let yields_to_the_user = marker.words().starts_with("ask");
    let mut limits = Limits { yields_to_the_user, ..Limits::default() };
    let mut instead = read_lead(lead, &marker, &mut limits)?;

    let mut rest = text.after(negation.end);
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
    if let Some(explanation) = clause.take(&COLON) {
        if clause.words().split(' ').count() == 1 && clause.spans().is_empty() {
            clause = clause.then(&explanation);
        } else if explanation.has(&LIST_OF_CODE) {
            listed = explanation;
        }
    }
    limits.take_from(&mut clause);
    let has_a_verb = marker.has(&TAKES_A_VERB);
    let mut items = Item::all_in(&clause, has_a_verb);
    if let Some(last) = items.last().cloned() {
        // After "no default exports", a list may as well show the right way.
        let is_of_the_forbidden = last.verb != Verb::Use && last.object.spans().is_empty();
        let named =
            examples.spans().iter().chain(listed.spans().iter().filter(|_| is_of_the_forbidden));
        items.extend(
            named.map(|span| Item { object: Text::new(&format!("`{span}`")), ..last.clone() }),
        );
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
        is_a_contrast.then_some(())?;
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
    while choice.take(&ASIDE).is_some() {}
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
