//! Outages, replay, restoring, and callers' code that fails.
#![cfg(test)]

mod support;

use std::cell::Cell;
use std::thread::sleep;
use std::time::Duration;

use heeded_adapter::{
    ApplierError, Config, Decider, Decision, FromTheFuture, Hit, ProviderError, Recalled, Request,
    RestoreError, SealKey, Search, Verdict, age_seconds,
};
use heeded_receipts::Json;
use heeded_receipts::decision::{ApplicationKind, Reason, Status};
use jiff::Timestamp;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use support::{Flaky, request};

const CONFIG: &str = "corpus.notes = {}\nsurface.'a.b'.corpora = ['notes']";

fn config() -> Config {
    Config::parse(CONFIG).unwrap()
}

/// One lesson, and one hit that is filtered out.
fn provide(_: &Search<'_>) -> Result<Vec<Hit>, ProviderError> {
    Ok(vec![Hit::text("n1", "Get a\n  canary ticket."), Hit::text("n2", " ")])
}

fn answer(output: &str) -> impl Fn(&Recalled<'_>) -> Result<Verdict, ApplierError> {
    move |it| {
        Ok(Verdict::applied("Done.").citing(it.lessons).artifact_verified(true).with_output(output))
    }
}

fn checked(config: &Config) -> heeded_adapter::RequestBuilder {
    let checkpoints =
        Decider::new(config, Flaky::healthy(), provide).checkpoints("a.b", true, "acl");
    request(config).checkpoints(checkpoints.unwrap())
}

fn delivered(config: &Config, request: &Request) -> Decision {
    Decider::new(config, Flaky::healthy(), provide).run(request, answer("context")).unwrap()
}

#[test]
fn code_that_panics_or_is_late_leaves_the_baseline() {
    let config = Config::parse(&CONFIG.replace("{}", "{ timeout_ms = 1 }")).unwrap();
    let providers: [fn(&Search<'_>) -> _; 2] = [
        |_| panic!("a canary"),
        |search| {
            sleep(2 * search.timeout);
            provide(search)
        },
    ];
    for provider in providers {
        let mut decider = Decider::new(&config, Flaky::healthy(), provider);
        let decision = decider.run(&checked(&config).build().unwrap(), |_| unreachable!()).unwrap();
        assert_eq!(
            (decision.packet().status, decision.packet().provider_call_count),
            (Status::ProviderUnavailable, 1)
        );
        assert_eq!((decision.output(), decision.lessons().len()), (decision.baseline(), 0));
    }

    let (config, patience) = (self::config(), Duration::from_millis(1));
    let delivered = delivered(&config, &checked(&config).build().unwrap());
    let decider = Decider::new(&config, Flaky::healthy(), provide).with_applier_timeout(patience);
    let late = |given: &Recalled<'_>| {
        sleep(2 * patience);
        answer("judged")(given)
    };
    for assessed in [
        decider.assess(&delivered, |_| panic!("a canary")),
        decider.assess(&delivered, late),
        decider.assess_with(&delivered, None),
    ] {
        assert_eq!(
            (assessed.packet().status, assessed.output()),
            (Status::Incomplete, assessed.baseline())
        );
        assert!(
            assessed.packet().context_delivery_verified
                && !format!("{assessed:?}").contains("canary")
        );
        let corrected =
            Decider::new(&config, Flaky::healthy(), provide).assess(&assessed, answer("judged"));
        assert_eq!(corrected.packet().status, Status::Applied);
    }
}

#[test]
fn a_seal_restores_only_whole_and_only_for_its_own_request_and_configuration() {
    let (config, key) = (config(), SealKey::new([7; 32]));
    let exact: Json = "[1267650600228229401496703205393,2.50]".parse().unwrap();
    let request = checked(&config).baseline(exact.clone()).build().unwrap();
    let original = delivered(&config, &request);
    let sealed = original.seal(&key);
    assert!(!String::from_utf8_lossy(&sealed).contains("canary"));

    let decider = Decider::new(&config, Flaky::healthy(), |_: &Search<'_>| unreachable!());
    let assessed = decider.assess(&decider.restore(&sealed, &key, &request), |given| {
        assert_eq!((given.baseline, &*given.lessons[0].text), (&exact, "Get a\n  canary ticket."));
        answer("judged")(given)
    });
    assert_eq!((assessed.packet().status, assessed.packet().filtered_count), (Status::Applied, 1));

    let flipped =
        (0..sealed.len()).map(|at| [&sealed[..at], &[sealed[at] ^ 1], &sealed[at + 1..]].concat());
    let packet = serde_json::to_vec(original.packet()).unwrap();
    for broken in
        flipped.step_by(7).chain([Vec::new(), packet, original.seal(&SealKey::new([8; 32]))])
    {
        let restored = decider.restore(&broken, &key, &request);
        assert_eq!((restored.packet().status, restored.output()), (Status::Incomplete, &exact));
        let assessed = decider.assess(&restored, |_| unreachable!());
        assert_eq!(assessed.packet().reason_code, Some(Reason::DeliveryRequired));
    }
    let other_request = checked(&config).artifact("plan:2").build().unwrap();
    assert_eq!(
        decider.restore(&sealed, &key, &other_request).packet().reason_code,
        Some(Reason::ReplayMismatch)
    );
    let other_config = Config::parse(&CONFIG.replace("{}", "{ active = false }")).unwrap();
    let restored = Decider::new(&other_config, Flaky::healthy(), provide).try_restore(
        &sealed,
        &key,
        original.fence(),
    );
    assert_eq!(restored.err(), Some(RestoreError::ConfigChanged));
}

#[test]
fn the_hook_fails_open_and_offers_without_an_applier() {
    let (config, admission, searches) = (config(), Flaky::healthy(), Cell::new(0));
    let mut decider = Decider::new(&config, admission.clone(), |search: &Search<'_>| {
        searches.set(searches.get() + 1);
        provide(search)
    });
    let request = request(&config).kind(ApplicationKind::SemanticApplication).build().unwrap();
    admission.0.set(0);
    let unavailable = decider.hook(&request, true, "acl", None).unwrap();
    assert_eq!(
        (unavailable.packet().status, unavailable.output()),
        (Status::RuntimeUnavailable, unavailable.baseline())
    );
    admission.0.set(u32::MAX);
    let unverified = decider.hook(&request, false, "acl", None).unwrap();
    assert_eq!(
        (unverified.packet().reason_code, searches.get()),
        (Some(Reason::BoundaryRejected), 0)
    );

    let offered = decider.hook(&request, true, "acl", None).unwrap();
    assert_eq!(
        (offered.packet().status, offered.lessons().len()),
        (Status::AvailableNotApplied, 1)
    );
    let applied = decider.hook(&request, true, "acl", Some(&mut answer("judged"))).unwrap();
    assert_eq!(
        (applied.packet().status, applied.packet().context_delivery_verified),
        (Status::Applied, false)
    );
}

#[test]
fn a_failure_before_the_provider_is_not_retried() {
    let (config, admission) = (config(), Flaky::healthy());
    let request = checked(&config).build().unwrap();
    let mut decider = Decider::new(&config, admission.clone(), provide);
    admission.0.set(0);
    let failed = decider.run(&request, answer("context")).unwrap();
    admission.0.set(u32::MAX);
    assert_eq!(
        (failed.packet().reason_code, failed.packet().provider_call_count),
        (Some(Reason::InputOrRuntimeFailed), 0)
    );
    assert_eq!(decider.replay(&failed, &request).unwrap().packet(), failed.packet());
    assert_eq!(admission.0.get(), u32::MAX);
}

#[test]
fn one_faulty_argument_is_named_and_leaves_the_rest_of_the_fence_as_parsed() {
    let config = config();
    let request = |more: &str| {
        let json =
            format!(r#"{{"query_ready":true,"application_id":"ask:1","surface_id":"a.b",{more}}}"#);
        Request::from_json(&json.parse().unwrap())
    };
    let mut decider = Decider::new(&config, Flaky::healthy(), provide);
    let refused = decider.run(&request(r#""artifact_ref":"a b""#), answer("context")).unwrap();
    assert_eq!(
        refused.why().fault.unwrap(),
        "unknown, invalid or over 16 KiB, among: artifact_ref"
    );
    let replayed = |more| decider.replay(&refused, &request(more)).unwrap().packet().reason_code;
    let same = r#""mode":"execute","application_kind":null,"user_ref":null,"artifact_ref":"a b""#;
    assert_eq!(replayed(same), Some(Reason::InputOrRuntimeFailed));
    assert_eq!(replayed(r#""artifact_ref":"a c""#), Some(Reason::ReplayMismatch));
}

#[test]
fn an_age_rounds_up_and_is_never_negative() {
    let at = |nanosecond| Timestamp::from_nanosecond(nanosecond).unwrap();
    let ages = [0, 1, 1_000_000_000, 1_000_000_001, -1].map(|now| age_seconds(at(0), at(now)));
    assert_eq!(ages, [Ok(0), Ok(1), Ok(1), Ok(2), Err(FromTheFuture)]);
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Replay,
    Restore,
    Assess { with_evidence: bool },
}

/// What the caller has done, and whether admission has seen it.
#[derive(Default)]
struct Model {
    is_direct: bool,
    verdict: Option<bool>,
    is_pending: bool,
    verdict_unreported: bool,
    delivery_was_verified: bool,
    was_assessed: bool,
    callbacks: u32,
}

impl Model {
    fn project(&mut self, answers_left: &mut u32) {
        self.is_pending = *answers_left == 0;
        self.verdict_unreported &= self.is_pending;
        *answers_left = answers_left.saturating_sub(1);
        self.delivery_was_verified |= !self.is_pending && !self.is_direct;
    }

    fn take(&mut self, step: Step, mut answers_left: u32) {
        let (was_pending, verdict_waited) = (self.is_pending, self.verdict_unreported);
        if was_pending != matches!(step, Step::Restore) {
            self.project(&mut answers_left);
        }
        let Step::Assess { with_evidence } = step else { return };
        if self.is_pending || verdict_waited || self.verdict == Some(true) {
            return;
        }
        self.was_assessed = true;
        if !self.is_direct {
            (self.verdict, self.callbacks) = (Some(with_evidence), self.callbacks + 1);
            self.verdict_unreported = true;
        }
        self.project(&mut answers_left);
    }

    fn expected(&self) -> (Status, Option<Reason>, &'static str) {
        let incomplete = |reason| (Status::Incomplete, Some(reason), "baseline");
        match self.verdict {
            _ if self.is_pending => incomplete(Reason::InputOrRuntimeFailed),
            None => (Status::ContextDelivered, None, "context"),
            Some(true) => (Status::Applied, None, "judged"),
            Some(false) if self.is_direct && self.was_assessed => {
                incomplete(Reason::DeliveryRequired)
            }
            Some(false) => incomplete(Reason::EvidenceIncomplete),
        }
    }
}

fn step() -> impl Strategy<Value = Step> {
    let assess = prop::bool::weighted(0.3).prop_map(|with_evidence| Step::Assess { with_evidence });
    prop_oneof![1 => Just(Step::Replay), 1 => Just(Step::Restore), 2 => assess]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Each step comes with the number of calls that admission answers before it goes away.
    #[test]
    fn no_outage_repeats_a_call_or_loses_a_fact(
        direct_verdict in prop::option::weighted(0.3, any::<bool>()),
        first_projection_works in any::<bool>(),
        steps in prop::collection::vec((step(), 0..3u32), 0..10),
    ) {
        let (config, key, admission) = (config(), SealKey::new([7; 32]), Flaky::healthy());
        let (searches, callbacks) = (Cell::new(0), Cell::new(0));
        let mut decider = Decider::new(&config, admission.clone(), |search: &Search<'_>| {
            searches.set(searches.get() + 1);
            provide(search)
        });
        let judge = |with_evidence, given: &Recalled<'_>| {
            callbacks.set(callbacks.get() + 1);
            Ok(answer("judged")(given)?.artifact_verified(with_evidence))
        };
        let kind = direct_verdict.map_or(ApplicationKind::ContextDelivery, |_| ApplicationKind::SemanticApplication);
        let request = checked(&config).kind(kind).build().unwrap();

        admission.0.set(1 + u32::from(first_projection_works));
        let first = |given: &Recalled<'_>| direct_verdict.map_or_else(|| answer("context")(given), |it| judge(it, given));
        let mut decision = decider.run(&request, first).unwrap();
        let is_direct = direct_verdict.is_some();
        let mut model = Model { is_direct, verdict: direct_verdict, verdict_unreported: is_direct, callbacks: is_direct.into(), ..Model::default() };
        model.project(&mut first_projection_works.into());

        for (step, answers) in steps {
            admission.0.set(answers);
            model.take(step, answers);
            decision = match step {
                Step::Replay => decider.replay(&decision, &request).unwrap(),
                Step::Restore => decider.restore(&decision.seal(&key), &key, &request),
                Step::Assess { with_evidence } => decider.assess(&decision, |given| judge(with_evidence, given)),
            };
            let packet = decision.packet();
            prop_assert_eq!((packet.status, packet.reason_code, decision.output().as_str().unwrap()), model.expected());
            prop_assert_eq!(packet.context_delivery_verified, model.delivery_was_verified);
            prop_assert_eq!((packet.provider_call_count, packet.filtered_count), (1, 1));
            prop_assert_eq!((searches.get(), callbacks.get()), (1, model.callbacks));
        }
    }
}
