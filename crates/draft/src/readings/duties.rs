//! Whether a statement orders a check, and for which occasion: its own, or that of a title above it.

use super::Context;
use super::occasions::{Changes, Moment, Occasion};
use crate::phrase::phrases;
use crate::prose::{NEGATION, Statement, Text, is_forbidding};

const DOUBTS: &str = r"if|when|unless|only|optional(?:ly)?";
/// A title of more words is a sentence that leads in, and no name for a part of the project.
const MOST_WORDS_OF_A_NAME: usize = 7;

phrases! {
    ORDER = r"\b(?:run|re-?run|running|execute|ensure|make sure|verify|validate|pass(?:es)?|succeeds|regenerate|format|lint|check|typecheck
        |test|call|required|requires?|must|should)\b|\b(?:use|with|via) §|→|^(?:[^§]*(?::| -) )?§|^$";
    NO_ORDER = r"\b(?:hooks?|ci|husky|lefthook|will|can|may|could|might|would)\b.*\brun|\brun (?:automatically|by)\b|\b(?:runs|does|formats|lints|enforces)\b
        |\b(?:consider|ask|optional(?:ly)?|ideally|recommended|skip|only|useful|helpful)\b
        |\b(?:if|as|when|where) (?:needed|necessary|required|possible|appropriate|applicable|relevant)\b";
    /// The reader chooses among the checks.
    pub(super) SOME_OF = r"\b(?:appropriate|applicable|relevant|narrowest|one of|either)\b";
    /// Once the occasion is taken out, a condition that is left is one that no check can see.
    OTHER_CONDITION = r"^(?:for|to|on|otherwise)\b|\b(?:backend|frontend|ui|docs|api) (?:changes|modifications)\b|\b(?:if|when|whenever) [^,:→]|\bunless\b";
    /// A title between a list and its occasion may narrow it, as "Frontend" does. These do not.
    ONLY_INTRODUCES = r"\b(?:run|following|these|must|mandatory|required|checks?|checklist|steps?|commands)\b
        |^(?:format(?:ting)?|lint(?:ing)?|tests?|testing|typecheck(?:ing)?)$";
    ASIDE = r" ?\((?:[^§()]*|(?:like|runs?|which|this|it|same as|alias|equivalent|includes)\b[^()]*)\)";
    DOUBTFUL_REMARK = r"(?:\(| - )(?:for|", DOUBTS, r")\b|\([^()§]* (?:if|when|unless) ";
    /// A dash may lead to the command itself, as in "lint - run `x`", and that is no remark.
    REMARK = r" - (?:\w+ [^§]|\w+$|\w+[^\w ]).*|,? (?:which|because|since|so that|otherwise|to (?:ensure|make sure|avoid|catch))\b.*|^[^§]*, so[ ]
        |,? and (?:fix|address|resolve) [a-z ]*";
    WITHOUT = r"\b(?:never|do not) .*\bwithout\b|\bnot (?:complete|done|finished) until\b";
    /// These ask for a check of every change, and name no moment.
    OF_EVERY_CHANGE = r"^(?:[^§:]*: )?(?:(?:all|every|any|your) )*(?:code )?(?:changes?|code) (?:must|should|needs? to) (?:pass|be formatted)\b
        |^(?:always )?(?:verify|validate|check|test) (?:all |your )*(?:changes|work) (?:with|using|by running)\b
        |^(?:ensure|make sure) (?:that )?(?:all |your )+(?:changes|code) (?:pass(?:es)?|(?:are|is) formatted)\b
        |^always (?:format|lint|typecheck)(?: (?:your |the )?(?:code|changes))? (?:with|using)\b";
    TO_VALIDATE = r"\bto (?:verify|validate) (?:all |your )*(?:changes|work)\b,?";
    OF_EVERY_PR = r"^(?:(?:all|every|each) )?prs? (?:must|should|needs? to) pass\b";
    REQUIRED_TITLE = r"^\W*(?:mandatory|required) (?:validation|verification)\b|\b(?:task )?completion (?:requirements|checklist|criteria)$";
    PR_TITLE = r"^\W*(?:(?:commits? (?:and|&) )?prs?(?: (?:guidelines|instructions|requirements|process|expectations))?
        |required checks|submitting (?:changes|a pr|prs))$";
    POINTS_AHEAD = r"\brun (?:(?:all|each) (?:of )?)?(?:these|the following)\b";
    PLAIN_ORDER = r"^(?:always )?(?:run|ensure|make sure)\b|\bmust pass\b|^[a-z ]+ pass(?:es)?: §";
    VALIDATION_STEP = r"^(?:validate|verify)(?: (?:your|the) (?:changes|work))?$";
    CHANGES_TITLE = r"^\W*(?:if|when|after) (?:you )?(?:chang|edit|modif|touch)\w*(?: (?:things|files|code))?\W*$";
    CHANGE_THEN_COMMANDS = r"^([^→]+)→ (?:run )?§|^([^:]*§[^:]*): (?:run )?§";
    /// A table's row is read as its cells, each behind its column's name.
    CHANGED_CELL = r"^[a-z ]*\b(?:chang|edit|modif|touch)[a-z ]*: (.*§.*)";
    COMMAND_CELL = r"^[a-z ]*\b(?:commands?|run)\b[a-z ]*: §";
    WORKFLOW_TITLE = r"^\W*(?:(?:development|dev|contribution|git|standard|typical|pr|agent|recommended|suggested) )?(?:workflow|process|contributing|making changes)$";
    COMMIT_STEP = r"^commit\b";
    PR_STEP = r"^(?:push and )?(?:open|create|submit) (?:a |the |your )?pr\b";
}

/// An order to run some checks.
pub(super) struct Duty {
    pub(super) occasion: Occasion,
    /// The statement without its occasion and its remarks.
    pub(super) order: Text,
    /// The occasion is only implied, so a command counts only if its name shows it to be a check.
    pub(super) is_implied: bool,
}

impl Duty {
    pub(super) fn of(context: &Context<'_>) -> Option<Self> {
        let statement = context.statement;
        if let Some((changed, order)) = in_a_list_of_changes(context) {
            let changes = Some(Changes::in_words(&changed));
            let occasion = Occasion { moments: Vec::new(), changes };
            return Some(Self { occasion, order: split(&order)?.1, is_implied: false });
        }
        let (own, order) = split(&statement.text)?;
        if is_forbidding(statement) {
            return None;
        }
        if !own.moments.is_empty() {
            return Some(Self { occasion: own, order, is_implied: false });
        }
        let occasion = match of_its_titles(context).or_else(|| announced_earlier(context)) {
            Some(above) => {
                Occasion { moments: above.moments, changes: own.changes.or(above.changes) }
            }
            None => own,
        };
        if occasion.is_named() {
            return Some(Self { occasion, order, is_implied: false });
        }
        let occasion = Occasion { moments: vec![implied_moment(context)?], changes: None };
        let is_demanded = statement.text.has(&OF_EVERY_CHANGE)
            || statement.titles.first().is_some_and(|title| title.has(&REQUIRED_TITLE));
        Some(Self { occasion, order, is_implied: !is_demanded })
    }

    /// Whether its words tell the reader to do something, and do not only describe.
    pub(super) fn is_an_order(&self) -> bool {
        self.order.has(&ORDER)
    }
}

/// Some words as an occasion and the order that is left. `None` if they leave the reader a choice.
pub(super) fn split(text: &Text) -> Option<(Occasion, Text)> {
    let (mut occasion, mut order) = Occasion::in_words(text);
    if order.has(&DOUBTFUL_REMARK) {
        return None;
    }
    if order.take(&TO_VALIDATE).is_some() && !occasion.is_named() {
        occasion.moments.extend(text.words().starts_with("always").then_some(Moment::Finish));
    }
    while order.take(&ASIDE).or_else(|| order.take(&REMARK)).is_some() {}
    if !text.has(&WITHOUT) {
        let positive = order.until(&NEGATION);
        if positive.is_empty() && !order.is_empty() {
            return None;
        }
        order = positive;
    }
    (!order.has(&NO_ORDER) && !order.has(&OTHER_CONDITION)).then_some((occasion, order))
}

/// What was changed and what must then be run, from "`*.proto` → `make proto`" under "If you change",
/// or from the same as a row of a table.
fn in_a_list_of_changes(context: &Context<'_>) -> Option<(Text, Text)> {
    let Statement { text, titles, .. } = context.statement;
    if titles.first().is_some_and(|title| title.has(&CHANGES_TITLE)) {
        let changed = text.part(&CHANGE_THEN_COMMANDS)?;
        let order = text.after(changed.words().len());
        return Some((changed, order));
    }
    let cell = context.earlier.last().filter(|_| text.has(&COMMAND_CELL))?;
    Some((cell.text.part(&CHANGED_CELL)?, text.clone()))
}

fn of_its_titles(context: &Context<'_>) -> Option<Occasion> {
    let statement = context.statement;
    // What follows an item's first sentence explains it, and is no item of the list.
    let is_an_item = statement.is_first || statement.text.is_empty();
    for title in statement.titles.iter().filter(|_| is_an_item) {
        let (above, left) = Occasion::in_words(title);
        if left.has(&NO_ORDER) || left.has(&OTHER_CONDITION) || left.has(&SOME_OF) {
            return None;
        } else if above.is_named() {
            return Some(above);
        } else if !title.has(&ONLY_INTRODUCES)
            && title.words().split(' ').count() <= MOST_WORDS_OF_A_NAME
        {
            return None;
        }
    }
    None
}

/// A few sentences may stand between "run these before committing" and its code block.
fn announced_earlier(context: &Context<'_>) -> Option<Occasion> {
    context.statement.block.first()?;
    let without_code =
        |earlier: &&Statement| earlier.block.is_empty() && earlier.text.spans().is_empty();
    let mut earlier = context.earlier.iter().rev().take_while(without_code);
    let (occasion, _) = split(&earlier.find(|earlier| earlier.text.has(&POINTS_AHEAD))?.text)?;
    occasion.is_named().then_some(occasion)
}

fn implied_moment(context: &Context<'_>) -> Option<Moment> {
    let statement = context.statement;
    let title = statement.titles.first().filter(|_| statement.is_first);
    let is_under = |phrase| title.is_some_and(|title| title.has(phrase));
    let is_plain = statement.text.has(&PLAIN_ORDER);
    let is_a_step = statement.text.has(&VALIDATION_STEP) && is_under(&WORKFLOW_TITLE);
    if statement.text.has(&OF_EVERY_CHANGE) || is_under(&REQUIRED_TITLE) || is_a_step {
        return Some(Moment::Finish);
    }
    if statement.text.has(&OF_EVERY_PR) || (is_under(&PR_TITLE) && is_plain) {
        return Some(Moment::PullRequest);
    }
    // In a list of steps, a check is due before the step that follows it.
    let steps = context
        .later
        .iter()
        .filter(|later| later.is_first && is_plain && is_under(&WORKFLOW_TITLE));
    steps.map(|step| &step.text).find_map(|step| {
        (step.has(&COMMIT_STEP).then_some(Moment::Commit))
            .or(step.has(&PR_STEP).then_some(Moment::PullRequest))
    })
}
