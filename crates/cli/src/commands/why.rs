//! `heeded why`

use heeded::agent::Request;
use heeded::{Change, DecisionStory, Lesson, LessonStory, LessonUse, Story, Usage};

use crate::caller::{Caller, ask};
use crate::screen::{Done, Screen};
use crate::show::{self, FAINT, Paint, STRONG, heading, indented, row};

/// Where the value of a row starts.
const MARGIN: usize = 13;

/// The rest are counted, and `--json` has them all.
const DECISIONS_SHOWN: usize = 10;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The id of a session, rule, lesson, decision, call, approval or run
    pub(super) id: String,
}

pub(crate) fn show(caller: &Caller, id: String, screen: &mut Screen) -> Done {
    let heeded = &caller.heeded;
    screen.show(&ask!(caller, Request::Why { id } => Story)?, |story| match story {
        Story::Decision(story) => decision(story),
        Story::Lesson(story) => lesson(story),
        Story::Call(story) => {
            let chain = story
                .chain
                .iter()
                .flat_map(|it| [vec![String::new()], super::chain::run(it)].concat());
            super::approvals::call(&story.call).into_iter().chain(chain).collect()
        }
        Story::Retrieval(retrieval) => super::docs::story(retrieval),
        Story::Session(session) => super::sessions::story(session),
        Story::Run(run) => super::chain::run(run),
        Story::Approval(approval) => super::approvals::approval(approval),
        Story::Rule(story) => {
            let in_force = story.measure.iter().flat_map(|it| {
                [
                    super::measure::measure(it),
                    vec![
                        row("as JSON", show::safe(&it.measure.body.to_string())),
                        row("digest", it.body_sha256),
                    ],
                    super::sessions::record_of_rule(story),
                ]
                .concat()
            });
            let unreviewed = story.unreviewed.iter().flat_map(|rule| {
                let title =
                    format!("unreviewed  {}  {}", show::id(&rule.id), show::safe(&rule.sentence));
                [vec![title], super::sessions::record_of_rule(story)].concat()
            });
            in_force
                .chain(unreviewed)
                .chain(story.candidate.iter().flat_map(|it| super::measure::candidate(it, heeded)))
                .collect()
        }
        _ => vec!["This is shown only with --json.".into()],
    })
}

fn decision(story: &DecisionStory) -> Vec<String> {
    let erased = "erased: it was forgotten, or its session has expired";
    let mut lines = vec![
        format!("{} {}", Paint(STRONG, "Decision"), show::id(&story.id)),
        row("question", indented(story.question.as_deref().unwrap_or(erased), MARGIN)),
    ];
    lines
        .extend(story.artifact.iter().map(|it| row("artifact", show::artifact(it, &story.packet))));
    lines.extend(story.read_authority.iter().map(|it| row("read by", show::read_authority(it))));
    lines.extend(story.why.iter().flat_map(show::why_rows));
    lines.extend(story.run.iter().map(|run| row("in run", show::id(run))));
    lines.push(row("status", show::status(&story.packet)));
    lines.extend(story.assessed_by.iter().map(|party| row("assessed", format!("by {party}"))));
    lines.extend(story.reason.iter().map(|reason| row("reason", indented(reason, MARGIN))));
    if !story.lessons.is_empty() {
        lines.extend([row("helped", "unknown"), heading("Delivered")]);
    }
    for used in &story.lessons {
        lines.push(format!("  {}  {}", show::id(&used.id), verdict(used)));
        lines.extend(used.text.iter().map(|text| format!("    {}", indented(text, 4))));
    }
    lines.push(heading("History"));
    for step in &story.steps {
        let reason = step.reason_code.map(|reason| format!(" ({reason})")).unwrap_or_default();
        lines.push(format!("  {}  {}{reason}", Paint(FAINT, show::time(step.at)), step.status));
    }
    lines
}

fn lesson(story: &LessonStory) -> Vec<String> {
    let mut lines = vec![format!("{} {}", Paint(STRONG, "Lesson"), show::id(&story.id))];
    match &story.lesson {
        Some(lesson) => {
            lines.push(row("text", show::lesson_text(lesson, MARGIN)));
            lines.push(row("standing", lesson.standing));
            let facts = show::lesson_facts(lesson).join("  ");
            lines.extend((!facts.is_empty()).then(|| row("details", facts)));
        }
        None => lines.push(row("standing", "forgotten")),
    }
    let related = |label, it: &Lesson| {
        row(label, format!("{}  {}", show::id(&it.id), show::lesson_text(it, MARGIN)))
    };
    lines.extend(story.replaces.iter().map(|old| related("replaces", old)));
    lines.extend(story.replaced_by.iter().map(|new| related("successor", new)));
    let Usage { delivered, applied, ignored, refuted, .. } = story.usage;
    let usage =
        format!("{delivered} delivered, {applied} applied, {ignored} ignored, {refuted} refuted");
    lines.push(row("use", usage));
    if let Some(observed) = story.observed {
        let rules = Vec::from_iter(story.rules.iter().map(show::id)).join(", ");
        lines.push(row("rules", rules));
        lines.push(row("observed", super::sessions::tally_in_words(observed)));
    }
    lines.extend([row("helped", "unknown"), heading("History")]);
    for (index, change) in story.history.iter().enumerate() {
        let before = index.checked_sub(1).and_then(|before| story.history.get(before));
        let what = describe(before, change, index + 1 == story.history.len());
        lines.push(format!("  {}  {what}", Paint(FAINT, show::time(change.at))));
    }

    let hidden = story.decisions.len().saturating_sub(DECISIONS_SHOWN);
    lines.extend((!story.decisions.is_empty()).then(|| heading("Decisions")));
    lines.extend((hidden > 0).then(|| format!("  {hidden} earlier, which --json lists")));
    for used in story.decisions.iter().skip(hidden) {
        let at = Paint(FAINT, show::time(used.at));
        lines.push(format!("  {at}  {}  {}", show::id(&used.decision), verdict(used)));
    }
    lines
}

fn describe(before: Option<&Change>, change: &Change, is_latest: bool) -> String {
    let Some(now) = &change.lesson else {
        return if is_latest { "forgotten" } else { "(erased)" }.into();
    };
    let event = match before.and_then(|before| before.lesson.as_ref()) {
        None if now.place.is_some() => "imported".into(),
        None => "saved".into(),
        Some(before) if before.text != now.text => {
            format!("reworded from \"{}\"", show::safe(&before.text))
        }
        Some(before) if before.place != now.place && now.place.is_some() => "now at".into(),
        Some(_) => String::from("changed"),
    };
    Vec::from_iter([event].into_iter().chain(show::lesson_facts(now))).join("  ")
}

fn verdict(used: &LessonUse) -> &'static str {
    used.verdict.map_or("not assessed", |verdict| verdict.as_str())
}
