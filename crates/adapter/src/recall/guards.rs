//! Scope, freshness and read authority: what must hold before a corpus is searched.

use heeded_receipts::decision::{BoundaryDetail, Checkpoint};
use heeded_receipts::{Identity, Scope, named_enum};

use super::Visit;
use crate::config::FreshnessRule;
use crate::request::OfferedCheckpoint;

named_enum! {
    /// A condition that kept a corpus from being searched.
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    #[non_exhaustive]
    pub enum Guard {
        /// The corpus is retired or superseded.
        CorpusNotActive = "corpus_not_active",
        /// The request is for another workspace.
        Workspace = "workspace_scope_mismatch",
        /// The request is for another project.
        Project = "project_scope_mismatch",
        /// The corpus is another user's.
        User = "user_ref_scope_mismatch",
        /// The corpus is another agent's.
        Peer = "peer_ref_scope_mismatch",
        /// The corpus is another session's.
        Session = "session_ref_scope_mismatch",
        /// The caller reports a conflict.
        Conflict = "unresolved_conflict",
        /// The caller does not say that the source is current.
        SourceNotCurrent = "source_truth_not_current",
        /// The source's age is unknown or too great.
        SourceAge = "source_age_exceeded",
        /// The source is at another revision than the corpus.
        SourceRevision = "source_revision_mismatch",
        /// The caller works on another revision than the corpus.
        RequestRevision = "request_revision_mismatch",
        /// The caller's right cannot be for this corpus's user.
        AuthorityUserScope = "read_authority_user_ref_scope_mismatch",
        /// The caller's right cannot be for this corpus's agent.
        AuthorityPeerScope = "read_authority_peer_ref_scope_mismatch",
        /// The caller's right cannot be for this corpus's session.
        AuthoritySessionScope = "read_authority_session_ref_scope_mismatch",
        /// The checkpoint is not verified.
        Unverified = "read_authority_unverified",
        /// The checkpoint names no source.
        SourceMissing = "read_authority_source_missing",
        /// The checkpoint is for another corpus.
        CheckpointCorpus = "read_authority_corpus_id_mismatch",
        /// The checkpoint is for another workspace.
        CheckpointWorkspace = "read_authority_workspace_ref_mismatch",
        /// The checkpoint is for another project.
        CheckpointProject = "read_authority_project_ref_mismatch",
        /// The checkpoint is for another surface.
        CheckpointSurface = "read_authority_surface_id_mismatch",
        /// The checkpoint is for another kind of right.
        CheckpointAuthority = "read_authority_read_authority_mismatch",
        /// The checkpoint is for another user.
        CheckpointUser = "read_authority_user_ref_mismatch",
        /// The checkpoint is for another agent.
        CheckpointPeer = "read_authority_peer_ref_mismatch",
        /// The checkpoint is for another session.
        CheckpointSession = "read_authority_session_ref_mismatch",
    }
}

/// Every guard that fails, in the order of the specification.
pub(super) fn check(
    visit: &Visit<'_>,
    offered: Option<&OfferedCheckpoint>,
) -> Result<Vec<Guard>, BoundaryDetail> {
    let checkpoint = well_formed(offered, &visit.corpus.scope)?;
    let Visit { corpus, asked, .. } = visit;
    let (owner, caller, granted) = (&corpus.scope, &asked.scope, &checkpoint.scope);
    let differs = |from: &Scope, identity| {
        owner.identity(identity).is_some_and(|set| from.identity(identity) != Some(set))
    };

    let known = &asked.freshness;
    let (mut not_current, mut too_old) = (false, false);
    let (mut other_source, mut other_request) = (false, false);
    match &corpus.freshness {
        FreshnessRule::SourceTruth | FreshnessRule::Execution => {
            not_current = !known.source_is_current;
        }
        FreshnessRule::Time { max_age_seconds } => {
            too_old = known.age_seconds.is_none_or(|age| age > max_age_seconds.get());
        }
        FreshnessRule::Revision { source_revision } => {
            other_source = known.source_revision.as_ref() != Some(source_revision);
            other_request = asked.revision.as_ref() != Some(source_revision);
        }
        FreshnessRule::SessionArchive { source_revision } => {
            other_source = known.source_revision.as_ref() != Some(source_revision);
        }
    }

    let other_right = checkpoint.read_authority.as_str() != corpus.read_authority.as_str();
    let guards = [
        (Guard::CorpusNotActive, !corpus.active),
        (Guard::Workspace, caller.workspace_ref != owner.workspace_ref),
        (Guard::Project, caller.project_ref != owner.project_ref),
        (Guard::User, differs(caller, Identity::User)),
        (Guard::Peer, differs(caller, Identity::Peer)),
        (Guard::Session, differs(caller, Identity::Session)),
        (Guard::Conflict, !asked.conflict_is_clear),
        (Guard::SourceNotCurrent, not_current),
        (Guard::SourceAge, too_old),
        (Guard::SourceRevision, other_source),
        (Guard::RequestRevision, other_request),
        (Guard::AuthorityUserScope, differs(caller, Identity::User)),
        (Guard::AuthorityPeerScope, differs(caller, Identity::Peer)),
        (Guard::AuthoritySessionScope, differs(caller, Identity::Session)),
        (Guard::Unverified, !checkpoint.verified),
        (Guard::SourceMissing, checkpoint.source_ref.is_none()),
        (Guard::CheckpointCorpus, checkpoint.corpus_id != *visit.corpus_id),
        (Guard::CheckpointWorkspace, granted.workspace_ref != caller.workspace_ref),
        (Guard::CheckpointProject, granted.project_ref != caller.project_ref),
        (Guard::CheckpointSurface, checkpoint.surface_id != *visit.surface_id),
        (Guard::CheckpointAuthority, other_right),
        (Guard::CheckpointUser, differs(granted, Identity::User)),
        (Guard::CheckpointPeer, differs(granted, Identity::Peer)),
        (Guard::CheckpointSession, differs(granted, Identity::Session)),
    ];
    Ok(guards.into_iter().filter_map(|(guard, failed)| failed.then_some(guard)).collect())
}

fn well_formed<'a>(
    offered: Option<&'a OfferedCheckpoint>,
    owner: &Scope,
) -> Result<&'a Checkpoint, BoundaryDetail> {
    let offered = offered.ok_or(BoundaryDetail::CheckpointMissing)?;
    let fault_matters = offered.faulty.iter().any(|&identity| owner.identity(identity).is_some());
    offered.checkpoint.as_ref().filter(|_| !fault_matters).ok_or(BoundaryDetail::CheckpointInvalid)
}
