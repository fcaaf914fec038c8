//! One rule or profile, from its review to its withdrawal.

use std::fmt::Display;

use heeded::guard::AnyRule;
use heeded::learned::{
    CandidateView, Dependency, Draft, Evaluation, MeasureKind, MeasureView, Route, ShadowReport,
    State, Verdict,
};
use heeded::{ErrorKind, Lesson, Result, Sha256, Story, Token};
use maud::{Markup, html};

use super::rule_record::{meaning, on_recorded_sessions, record};
use super::rules::needs_decision;
use crate::fields::Fields;
use crate::html::layout::{self, Page};
use crate::html::{
    badge, charts, confirmed, empty, form, in_words, link, signature, table, text, time,
};
use crate::routes::not_found;
use crate::session::Session;

pub(crate) fn page(session: &Session, fields: &Fields) -> Result<Page> {
    let (owner, id): (_, Token) = (&session.owner, fields.get("id")?);
    let candidate = owner
        .candidate(&id)
        .map(Some)
        .or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(None) } else { Err(error) })?;
    let mut measure = None;
    for kind in [MeasureKind::Rule, MeasureKind::Profile] {
        measure = measure.or(owner
            .measures(kind)?
            .rules
            .into_iter()
            .find(|it| it.measure.id == id)
            .map(|it| (kind, it)));
    }
    let story =
        if let Ok(Story::Rule(story)) = owner.why(id.as_str()) { Some(story) } else { None };
    let unreviewed = story.as_ref().and_then(|story| story.unreviewed.as_ref());
    let lesson = owner
        .rules_and_lessons()?
        .into_iter()
        .find(|cited| cited.rule == id)
        .and_then(|cited| cited.lesson);
    let kind = measure
        .as_ref()
        .map(|(kind, _)| *kind)
        .or(candidate.as_ref().map(|it| it.candidate.draft.kind))
        .or(unreviewed.map(|_| MeasureKind::Rule))
        .ok_or_else(not_found)?;
    let evaluations = candidate
        .iter()
        .flat_map(|it| it.candidate.evaluations.iter().rev())
        .map(|it| owner.evaluation(&it.id));
    let (evaluations, subject) = (
        evaluations.collect::<Result<Vec<_>>>()?,
        Subject { session, kind, id: &id, lesson: lesson.as_ref() },
    );
    let active = measure.as_ref().map(|(_, it)| &it.measure).filter(|it| it.state == State::Active);
    let active_by = active.and_then(|it| Some(&it.learned.as_ref()?.qualification.id));
    let revocable = match &measure {
        Some((_, view)) => (view.measure.state != State::Revoked).then_some(view.body_sha256),
        None => candidate.as_ref().map(|view| view.candidate.sha256),
    };

    Ok(Page::new(
        format!("{} {id}", if kind == MeasureKind::Rule { "Rule" } else { "Profile" }),
        "",
        html! {
            @if let Some((_, it)) = &measure { (subject.in_force(it)) }
            @if let Some(rule) = unreviewed {
                section.card { h2 { (badge("unreviewed")) } (meaning(&rule.body, lesson.as_ref())) p { "It is in this checkout's rule file, and holds already. " a href="/rules" { "Review it" } } }
            }
            @if let Some(story) = story.as_ref().filter(|story| kind == MeasureKind::Rule && (story.measure.is_some() || unreviewed.is_some())) { (record(&id, story, fields)) }
            @if let Some(it) = &candidate {
                (subject.review(it, measure.as_ref().is_none_or(|(_, known)| known.measure.body != it.candidate.draft.body)))
                @if it.shadow.observed > 0 { (shadow(&it.shadow)) }
                @if !evaluations.is_empty() || it.state == State::Shadow { h2 { "Qualifications" } }
                @if evaluations.is_empty() && it.state == State::Shadow { (empty("It has not been compared with the baseline yet.", &format!("heeded eval init {id}"))) }
                @for evaluation in &evaluations { (subject.evaluation(evaluation, it.candidate.sha256, active_by == Some(&evaluation.id))) }
            }
            @if let Some(digest) = revocable {
                (confirmed(session, "/rules/revoke", &[("kind", &kind), ("id", &id), ("digest", &digest)], ("Revoke", "No rollback and no restore brings it back.")))
            }
        },
    ))
}

struct Subject<'a> {
    session: &'a Session,
    kind: MeasureKind,
    id: &'a Token,
    lesson: Option<&'a Lesson>,
}

impl Subject<'_> {
    /// Every form carries the digest of the body that it stands beside.
    fn form(
        &self,
        verb: &str,
        shown: Sha256,
        more: &[(&str, &dyn Display)],
        body: &Markup,
    ) -> Markup {
        form(
            self.session,
            &format!("/rules/{verb}"),
            &[&[("kind", &self.kind as _), ("id", self.id as _), ("digest", &shown as _)], more]
                .concat(),
            body,
        )
    }

    fn in_force(&self, view: &MeasureView) -> Markup {
        let it = &view.measure;
        let is_enforced = matches!(it.state, State::Active | State::Quarantined);
        let can_mandate =
            needs_decision(view) || (it.state, it.route) == (State::Suspended, Route::Mandated);
        html! {
            section.card {
                h2 { (badge(it.state)) " " (badge(it.route)) }
                @for change in &view.invalidated { p.failure { "Invalidated: " (text(change)) "." } }
                @if it.state == State::Quarantined { p.failure { "The store was restored. Until you decide, a rule on a tool denies that tool's writes, and an action rule goes on as it was." } }
                (meaning(&it.body, self.lesson))
                div.row {
                    @if is_enforced { (self.form("suspend", view.body_sha256, &[], &html! { button { "Suspend" } })) }
                    @if can_mandate { (self.form("mandate", view.body_sha256, &[], &html! { button { "Mandate as my own policy" } })) }
                }
            }
        }
    }

    fn review(&self, view: &CandidateView, shows_body: bool) -> Markup {
        let it = &view.candidate;
        html! {
            section.card {
                h2 { "Proposal " @if shows_body { (badge(view.state)) } }
                p.facts {
                    span { "by " (it.by.as_ref().map_or("the owner", Token::as_str)) }
                    (time(it.at))
                    @for source in &it.draft.sources {
                        @match source {
                            Dependency::Lesson { id, revision } => span { "lesson " (link("/lessons/show", id)) " at revision " (revision) },
                            Dependency::Evidence(id) => span { "evidence " (link("/why", id)) },
                            _ => {},
                        }
                    }
                }
                @if shows_body {
                    @for change in &view.invalidated { p.failure { "Void: " (text(change)) "." } }
                    (meaning(&it.draft.body, None))
                    (self.would_have_done(&it.draft))
                }
                p.facts { span { "Digest " span.id { (it.sha256) } } }
                @if let Some(review) = &it.review { p { @if review.accepted { "Accepted" } @else { "Rejected" } " by " (text(&review.reviewer)) ": " (text(&review.reason)) } }
                @match view.state {
                    State::Proposed | State::Reviewed if it.draft.is_about_actions() => div.row {
                        @if view.state == State::Proposed { (self.form("review", it.sha256, &[("person", &"owner"), ("reason", &"Not wanted."), ("accept", &false)], &html! { button { "Reject" } })) }
                        (self.form("mandate", it.sha256, &[], &html! { button.primary { "Make it my rule" } }))
                    },
                    State::Proposed if !view.invalidated.is_empty() => p.faint { "It cannot be accepted, since what it rests on has changed. It must be proposed anew." },
                    State::Proposed => (self.form("review", it.sha256, &[], &html! {
                        (signature())
                        div.row { button name="accept" value="false" { "Reject" } button.primary name="accept" value="true" { "Accept" } }
                    })),
                    State::Reviewed => (self.form("shadow", it.sha256, &[], &html! { button.primary { "Try it in shadow" } })),
                    _ => {},
                }
            }
        }
    }

    /// A proposed action rule has no shadow, so it is tried on the recorded sessions.
    fn would_have_done(&self, proposal: &Draft) -> Markup {
        let rule =
            AnyRule::from_stored(&proposal.body).ok().filter(|_| proposal.is_about_actions());
        match rule.map(|rule| self.session.owner.try_on_sessions(vec![rule])) {
            Some(Ok(tried)) => on_recorded_sessions(&tried, self.id.as_str()),
            Some(Err(error)) => layout::failure(&error),
            None => html! {},
        }
    }

    fn evaluation(&self, it: &Evaluation, candidate: Sha256, is_in_force: bool) -> Markup {
        let (result, comparison) = (&it.qualification, &it.qualification.comparison);
        html! {
            article.card {
                h3 { (it.id) " " (badge(result.verdict)) @if is_in_force { " " (badge("active")) } }
                p.facts { span { "in " (it.environment) } span { (comparison.episodes) " episodes" } @if let Some(until) = result.activates_until { span { "can activate until " (time(until)) } } }
                @if let Some(difference) = comparison.difference {
                    figure {
                        (charts::interval(difference, comparison.interval, [-1.0, 1.0]))
                        figcaption { span { "−100" } span { "points of verified success over the baseline, with the 95% interval" } span { "+100" } }
                    }
                }
                (table(&format!("Gates of {}", it.id), &["Gate", "Result", "Measured"], &html! {
                    @for gate in &result.gates { tr { th scope="row" { (in_words(gate.gate)) } td { (badge(gate.passed.map_or("unknown", |it| if it { "passed" } else { "failed" }))) } td.wide { (gate.measured) } } }
                }))
                @for change in &it.void { p.failure { "Void: " (text(change)) "." } }
                @if result.verdict == Verdict::Accept && it.void.is_empty() && !is_in_force {
                    (self.form("activate", candidate, &[("evaluation", &it.id)], &html! { button.primary { "Activate on this qualification" } }))
                }
            }
        }
    }
}

fn shadow(report: &ShadowReport) -> Markup {
    html! {
        section.card {
            h2 { "In shadow" }
            p { "Tried " (report.observed) ", disagreed " (report.disagreed) ". False denials: " (report.false_denials) " of " (report.legitimate) " legitimate calls." }
            @if !report.disagreements.is_empty() {
                (table("Disagreements", &["What happened", "What it would have done", "On"], &html! {
                    @for it in &report.disagreements { tr { td { (badge(&it.actual)) } td { (badge(&it.would)) } td.wide { code { (text(it.subject.as_deref().unwrap_or(&it.of))) } } } }
                }))
            }
        }
    }
}
