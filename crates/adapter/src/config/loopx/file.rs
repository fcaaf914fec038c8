//! The shape of a LoopX `reward_memory_experiment_config_v1` file. Unknown fields are refused,
//! except inside a corpus and the set-up hints.

use heeded_receipts::decision::ReadAuthority;
use heeded_receipts::{Json, Token};
use serde::{Deserialize, Deserializer, Serialize};

use crate::config::{Class, FreshnessRule};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub(super) schema_version: String,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) automation: Automation,
    pub(super) project_provider_binding: ProviderBinding,
    pub(super) corpora: Vec<CorpusEntry>,
    pub(super) surfaces: Vec<Surface>,
}

#[derive(Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Automation {
    pub(super) automatic_recall: bool,
    automatic_ingest: bool,
    pub(super) fail_open: bool,
}

impl Default for Automation {
    fn default() -> Self {
        Self { automatic_recall: true, automatic_ingest: true, fail_open: true }
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProviderBinding {
    pub(super) provider_id: Token,
    namespace: Token,
    #[serde(default = "default_timeout")]
    pub(super) timeout_seconds: usize,
    pub(super) corpus_scopes: Vec<CorpusScope>,
    setup_hints: Option<Json>,
    provider_binary: Option<String>,
    minimum_provider_version: Option<String>,
    actor_peer_id: Option<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CorpusScope {
    pub(super) corpus_id: Token,
    pub(super) scope_ref: Token,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CorpusEntry {
    pub(super) corpus: Corpus,
    pub(super) standing_policy: Policy,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Corpus {
    pub(super) corpus_id: Token,
    pub(super) class_id: Class,
    pub(super) read_authority: ReadAuthority,
    pub(super) scope: Scope<Ignored>,
    pub(super) freshness: FreshnessRule,
    pub(super) lifecycle: Lifecycle,
    pub(super) provider_id: Token,
    pub(super) owner_ref: Token,
    source_of_truth: Token,
    #[serde(default, deserialize_with = "optional_token")]
    read_role: Option<Token>,
    pub(super) write_authority: WriteAuthority,
    retrieval: Retrieval,
    pub(super) maintenance: Maintenance,
    pub(super) privacy: Privacy,
    #[serde(default, deserialize_with = "optional_token")]
    pub(super) provider_scope_ref_digest: Option<Token>,
}

/// `Rest` takes the fields that are not named here.
#[derive(Serialize, Deserialize)]
pub(super) struct Scope<Rest> {
    pub(super) workspace_ref: Token,
    pub(super) project_ref: Token,
    pub(super) surface_ids: Vec<Token>,
    #[serde(default, deserialize_with = "optional_token")]
    pub(super) user_ref: Option<Token>,
    #[serde(default, deserialize_with = "optional_token")]
    pub(super) peer_ref: Option<Token>,
    #[serde(default, deserialize_with = "optional_token")]
    pub(super) session_ref: Option<Token>,
    #[serde(flatten, skip_serializing)]
    pub(super) rest: Rest,
}

#[derive(Deserialize)]
pub(super) struct Ignored {}

pub(super) type Unknown = std::collections::BTreeMap<String, serde::de::IgnoredAny>;

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Lifecycle {
    #[serde(flatten)]
    pub(super) state: State,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) supersedes: Vec<Token>,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub(super) enum State {
    Active,
    Superseded { superseded_by: Token },
    Retired { retirement_reason: Token },
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum WriteAuthority {
    AppendOnlyOverlay,
    AuthorizedPolicySource,
    ProviderManaged,
    ReadOnly,
    EphemeralRuntime,
}

#[derive(Serialize, Deserialize)]
struct Retrieval {
    index_required: bool,
    readback_required: bool,
    application_receipt_required: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Maintenance {
    closure_policy: Token,
    retirement_authority: Token,
    #[serde(default, deserialize_with = "or_default")]
    pub(super) writeback_triggers: Vec<Token>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Privacy {
    visibility: Visibility,
    pub(super) raw_content_in_registry: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Visibility {
    Private,
    Workspace,
    PublicSafe,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Policy {
    pub(super) schema_version: String,
    policy_id: Token,
    reviewer_ref: Token,
    pub(super) authority_source_ref: Token,
    pub(super) owner_ref: Token,
    enabled: bool,
    auto_activate: bool,
    pub(super) raw_content_captured: bool,
    pub(super) scope: Scope<Unknown>,
    pub(super) allowed_target_classes: Vec<Class>,
    pub(super) allowed_source_kinds: Vec<Token>,
    pub(super) allowed_actor_roles: Vec<Token>,
    pub(super) allowed_action_scopes: Vec<Token>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Surface {
    pub(super) surface_id: Token,
    adapter: FeedbackAdapter,
    pub(super) corpus_ids: Vec<Token>,
    pub(super) ingest_corpus_id: Token,
    pub(super) recall_profile: Profile,
    pub(super) destinations: Option<Json>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum FeedbackAdapter {
    ScopedFeedback,
    IssueFixMaintainerFeedback,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Profile {
    pub(super) profile_id: String,
    pub(super) mode: SearchMode,
    pub(super) max_queries: usize,
    pub(super) limit: usize,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum SearchMode {
    FunctionBoundary,
    BoundedAgenticSearch,
}

fn default_timeout() -> usize {
    30
}

fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// `null` and `""` mean absent.
fn optional_token<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Token>, D::Error> {
    let text = Option::<String>::deserialize(from)?.filter(|text| !text.is_empty());
    text.map(|text| Token::new(text.trim()).map_err(serde::de::Error::custom)).transpose()
}
