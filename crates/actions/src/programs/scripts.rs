//! A package's scripts, which run with or without the word `run`.

use heeded_receipts::action::{Role, Word};

/// npm runs only these by their bare names.
const NPM_SCRIPTS: &str = "test start stop restart";

/// pnpm and yarn take any other word for a script.
const OWN_COMMANDS: &str = "add audit bin cache ci config create dedupe deploy dlx doctor env exec \
    fetch global help import info init install licenses link list login logout node npm outdated \
    pack patch plugin prune publish rebuild remove root run set setup store unlink update upgrade \
    version view why workspace workspaces";

/// Makes `pnpm test` and `pnpm run test` the same command: each gets a `run` that a rule may leave out.
pub(super) fn make_run_optional(program: &str, words: &mut Vec<Word>) {
    if !matches!(program, "npm" | "pnpm" | "yarn") {
        return;
    }
    let is_among = |word: &Word, names: &str| {
        word.spellings().any(|spelling| names.split_whitespace().any(|name| name == spelling))
    };
    let runs_by_name = |word: &Word| match program {
        "npm" => is_among(word, NPM_SCRIPTS),
        _ => !is_among(word, OWN_COMMANDS),
    };
    let mut operands = words.iter().enumerate().filter(|(_, word)| word.role == Role::Operand);
    match (operands.next(), operands.next()) {
        (Some((at, first)), Some((_, script)))
            if is_among(first, "run") && runs_by_name(script) =>
        {
            words[at].role = Role::OperandOrValue;
        }
        (Some((at, first)), _) if runs_by_name(first) => {
            words.insert(at, Word::new("run", Role::OperandOrValue));
        }
        _ => {}
    }
}
