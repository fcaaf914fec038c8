//! Drafts, for a person.

use heeded::checkout::RULE_FILE;
use heeded::drafts::{Advice, Fate, Stale};

use super::{Args, Findings, Tried};
use crate::show::{self, FAINT, NOTICE, Paint, count, safe};

/// The drafts as a rule file, with all else that is said of them in comments.
pub(super) fn toml(drafts: &[&Tried], findings: &Findings, lists_advice: bool) -> Vec<String> {
    let mut lines = Vec::new();
    for tried in drafts {
        lines.extend(past(tried, findings).iter().map(|line| format!("# {line}")));
        lines.extend(safe_lines(&tried.draft.toml));
        lines.push(String::new());
    }
    if lists_advice {
        lines.extend(
            advice(&findings.drafting.drafts.advice).iter().map(|line| format!("# {line}")),
        );
    } else {
        lines.pop();
    }
    lines
}

/// What `--write` has added.
pub(super) fn written(findings: &Findings) -> Vec<String> {
    let with_fate = |fate| findings.tried.iter().filter(move |tried| tried.fate == Some(fate));
    let mut lines =
        Vec::from_iter(with_fate(Fate::Added).flat_map(|tried| in_brief(tried, findings)));
    lines.extend((!lines.is_empty()).then(String::new));
    lines.push(match with_fate(Fate::Added).count() {
        0 => format!("There is nothing new to add to {RULE_FILE}."),
        added => format!("Added {} to {RULE_FILE}. Each only reminds: change `remind` to `deny` to make one firm.", count(added, "rule")),
    });
    let removed = Vec::from_iter(with_fate(Fate::Removed).map(|tried| tried.id.as_str()));
    lines.extend(
        (!removed.is_empty())
            .then(|| format!("Left out, since you removed them: {}.", removed.join(", "))),
    );
    lines
}

/// A draft's id, lesson and effect, and what it would have stopped.
pub(in crate::commands) fn in_brief(tried: &Tried, findings: &Findings) -> Vec<String> {
    let title = format!("{}  {}", show::id(&tried.id), Paint(FAINT, safe(&tried.draft.lesson)));
    let details = [safe(&tried.sentence).into_owned()].into_iter().chain(past(tried, findings));
    [title].into_iter().chain(details.map(|line| format!("  {line}"))).collect()
}

/// What else the user should know, and what to do next.
pub(super) fn notes(
    findings: &Findings,
    stale: &[Stale],
    args: &Args,
    heeded: &str,
) -> Vec<String> {
    let drafting = &findings.drafting;
    if drafting.files.is_empty() {
        return vec![
            "No AGENTS.md, CLAUDE.md or other rule file was found. Name a file to draft from."
                .into(),
        ];
    }
    let mut notes = Vec::new();
    for noisy in findings.tried.iter().filter(|tried| tried.noisy && !args.noisy) {
        let Tried { id, would_stop, .. } = noisy;
        let note = format!(
            "Left out {id}, which would have stopped {would_stop} of {} past calls. --noisy keeps it.",
            findings.calls
        );
        notes.push(Paint(NOTICE, note).to_string());
    }
    notes.extend(stale.iter().map(|stale| {
        Paint(NOTICE, format!("Check {RULE_FILE}: {}.", safe(&stale.to_string()))).to_string()
    }));
    let left = &drafting.drafts.advice;
    notes.extend((!args.write).then(|| {
        format!(
            "Drafted {} from {}.",
            count(findings.tried.len(), "rule"),
            count(drafting.files.len(), "file")
        )
    }));
    if args.advice && args.write {
        notes.extend(advice(left));
    } else if !left.is_empty() && !args.advice {
        notes.push(format!(
            "Left as advice: {}. --advice says why, and --prompt has your agent draft them.",
            count(left.len(), "instruction")
        ));
    }
    if findings.tried.iter().any(|tried| tried.fate == Some(Fate::Added)) {
        let next = if args.write {
            format!(
                "read the file, commit .heeded, and put the rules in force with `{heeded} install` or, once that is done, `{heeded} sync`"
            )
        } else {
            format!("{heeded} rule draft --write")
        };
        notes.push(show::next_step(next));
    }
    notes
}

pub(super) fn safe_lines(text: &str) -> Vec<String> {
    text.lines().map(|line| safe(line).into_owned()).collect()
}

fn past(tried: &Tried, findings: &Findings) -> Vec<String> {
    let sessions = count(findings.sessions, "past session");
    let total = match (findings.sessions, tried.would_stop) {
        (0, _) => return Vec::new(),
        (_, 0) => format!("It would have stopped nothing in {sessions}."),
        (_, steps) => format!(
            "It would have stopped {} in {sessions}, most recently:",
            count(steps as usize, "step")
        ),
    };
    [total]
        .into_iter()
        .chain(tried.examples.iter().map(|stop| format!("  {}", one_line(&stop.command, 110))))
        .collect()
}

fn advice(all: &[Advice]) -> Vec<String> {
    let described = |advice: &Advice| {
        [
            format!("{}  {}", one_line(&advice.lesson, 200), one_line(&advice.text, 110)),
            format!("  Stays advice: {}.", one_line(&advice.reason.to_string(), 300)),
        ]
    };
    all.iter().flat_map(described).collect()
}

fn one_line(text: &str, most: usize) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    let end = if line.chars().count() > most { "…" } else { "" };
    safe(&format!("{line:.most$}{end}")).into_owned()
}
