//! A receipt counts only for the decision that it was given for.
#![cfg(test)]

use heeded_admission::project;
use heeded_receipts::RefDigest;
use heeded_receipts::decision::{
    ApplicationKind, Header, Mode, Observation, Outcome, Reason, RecallFacts, RecallStatus,
    Receipt, Status,
};

fn delivered() -> Observation {
    let header = Header {
        mode: Some(Mode::Execute),
        application_kind: Some(ApplicationKind::ContextDelivery),
        application_id: "ask:1".parse().ok(),
        artifact_ref: "plan:1".parse().ok(),
        surface_id: "release.deploy".parse().ok(),
    };
    let recall = RecallFacts {
        status: Some(RecallStatus::Completed),
        provider_call_count: 1,
        recalled: [RefDigest::of("note")].into(),
        ..RecallFacts::default()
    };
    let delivery = Receipt {
        header: header.clone(),
        outcome: Some(Outcome::Applied),
        cited: recall.recalled.clone(),
        artifact_verified: true,
    };
    let (recall, delivery) = (Some(recall), Some(delivery));
    Observation { header, recall, delivery, judgement: None, assessing: false }
}

#[test]
fn a_receipt_from_elsewhere_verifies_no_delivery() {
    assert_eq!(project(&delivered()).status, Status::ContextDelivered);
    let changes: [fn(&mut Receipt); 6] = [
        |receipt| receipt.header.application_id = "ask:2".parse().ok(),
        |receipt| receipt.header.artifact_ref = "plan:2".parse().ok(),
        |receipt| receipt.header.surface_id = "release.rollback".parse().ok(),
        |receipt| receipt.header.application_kind = Some(ApplicationKind::SemanticApplication),
        |receipt| receipt.cited = [RefDigest::of("other")].into(),
        |receipt| receipt.artifact_verified = false,
    ];
    for change in changes {
        let mut seen = delivered();
        change(seen.delivery.as_mut().unwrap());
        let packet = project(&seen);
        assert_eq!(packet.reason_code, Some(Reason::EvidenceIncomplete));
        assert!(!packet.context_delivery_verified && packet.preserve_base_output);
    }
}

#[test]
fn a_delivery_receipt_is_no_verdict() {
    let seen = Observation { judgement: delivered().delivery, assessing: true, ..delivered() };
    let packet = project(&seen);
    assert_eq!(packet.reason_code, Some(Reason::EvidenceIncomplete));
    assert!(packet.context_delivery_verified && !packet.decision_consumption_complete);
}
