//! From what happened to what may be claimed.

use heeded_receipts::decision::ApplicationKind::{self, ContextDelivery, SemanticApplication};
use heeded_receipts::decision::{
    Header, Mode, Observation, Outcome, Packet, Reason, RecallFacts, RecallStatus, Receipt, Status,
};

/// The packet for an observation. Every receipt is checked again against the decision, its
/// artifact, its surface and the lessons recalled, so a receipt from elsewhere claims nothing.
pub fn project(seen: &Observation) -> Packet {
    let mut header = seen.header.clone();
    if seen.assessing {
        header.application_kind = Some(SemanticApplication);
    }
    let recall = seen.recall.as_ref();
    let incomplete = |reason| Packet::incomplete(&header, recall, reason);

    let delivery = evidence(seen, seen.delivery.as_ref(), ContextDelivery);
    let delivered = delivery
        .filter(|_| seen.header.application_kind == Some(ContextDelivery))
        .and_then(|(outcome, receipt)| (outcome == Outcome::Applied).then_some(receipt));
    if seen.assessing && delivered.is_none() {
        return incomplete(Reason::DeliveryRequired);
    }
    let Some(facts) = recall else { return incomplete(Reason::InputOrRuntimeFailed) };
    if let Some((status, reason)) = ends_at_recall(facts, header.mode) {
        return Packet::new(&header, recall, status, reason);
    }

    let mut packet = match (header.application_kind, delivered) {
        (None, _) => incomplete(Reason::StrategyRequired),
        (Some(ContextDelivery), Some(receipt)) => {
            citing(receipt, Packet::new(&header, recall, Status::ContextDelivered, None))
        }
        (Some(ContextDelivery), None) if delivery.is_some() => {
            incomplete(Reason::DeliveryNotVerified)
        }
        (Some(ContextDelivery), None) => incomplete(Reason::EvidenceIncomplete),
        (Some(SemanticApplication), _) => judged(seen, &header),
    };
    // A verdict about a lesson that was recalled and never delivered does not rest on the delivery.
    packet.context_delivery_verified =
        delivered.is_some_and(|receipt| packet.memory_ref_digests.is_subset(&receipt.cited));
    packet
}

/// The status of a decision that never reaches its applier.
fn ends_at_recall(recall: &RecallFacts, mode: Option<Mode>) -> Option<(Status, Option<Reason>)> {
    let (status, reason) = match recall.status.filter(|_| recall.boundary_reason.is_none()) {
        None | Some(RecallStatus::GuardBlocked) => (Status::Incomplete, Reason::BoundaryRejected),
        Some(RecallStatus::ProviderUnavailable) => {
            (Status::ProviderUnavailable, Reason::ProviderUnavailable)
        }
        Some(RecallStatus::Completed) if !recall.recalled.is_empty() => {
            return (mode != Some(Mode::Execute)).then_some((Status::Recalled, None));
        }
        Some(_) if recall.filtered_count > 0 => (Status::Empty, Reason::AllFiltered),
        Some(_) => (Status::Empty, Reason::NoItems),
    };
    Some((status, Some(reason)))
}

fn judged(seen: &Observation, header: &Header) -> Packet {
    let recall = seen.recall.as_ref();
    match evidence(seen, seen.judgement.as_ref(), SemanticApplication) {
        Some((outcome, receipt)) => {
            let mut packet = citing(receipt, Packet::new(header, recall, outcome.into(), None));
            packet.semantic_disposition = Some(outcome);
            packet.decision_consumption_complete = true;
            packet
        }
        None if seen.judgement.is_none() => {
            Packet::incomplete(header, recall, Reason::StrategyRequired)
        }
        None => Packet::incomplete(header, recall, Reason::EvidenceIncomplete),
    }
}

fn citing(receipt: &Receipt, mut packet: Packet) -> Packet {
    packet.memory_ref_digests.clone_from(&receipt.cited);
    packet.preserve_base_output = receipt.outcome != Some(Outcome::Applied);
    packet
}

/// The receipt and its outcome, if it was given for this decision in this role, against a verified
/// artifact, about lessons that this decision recalled.
fn evidence<'a>(
    seen: &Observation,
    receipt: Option<&'a Receipt>,
    role: ApplicationKind,
) -> Option<(Outcome, &'a Receipt)> {
    let (receipt, recall) = (receipt?, seen.recall.as_ref()?);
    let expected = Header { application_kind: Some(role), ..seen.header.clone() };
    let is_bound = receipt.header == expected && expected.artifact_ref.is_some();
    let is_attributed = !receipt.cited.is_empty() && receipt.cited.is_subset(&recall.recalled);
    (is_bound && is_attributed && receipt.artifact_verified).then_some((receipt.outcome?, receipt))
}
