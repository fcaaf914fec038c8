//! The verifiers and checkers that the owner has registered.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use heeded_receipts::ledger::{Batch, Kind, Ledger, LedgerError, Scan, Version, read, scan_all};
use heeded_receipts::{Sha256, Token, named_enum};
use serde::{Deserialize, Serialize};

use crate::EvidenceError;

pub(crate) const VERIFIER: Kind = Kind("evidence.verifier");

named_enum! {
    /// What a registered program is trusted with.
    pub enum Role {
        /// It reads effects back from a backend.
        Readback = "readback",
        /// It proves the cause of a miss.
        Checker = "checker",
    }
}

/// What the owner says of a verifier. Its digest covers all of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Registration {
    /// Its name.
    pub name: Token,
    /// What it is trusted with.
    pub role: Role,
    /// Its own name for its version.
    pub version: Token,
    /// The tools that it may speak about. A name that ends in `*` is a prefix.
    pub tools: BTreeSet<String>,
    /// Its program and arguments. Empty for one that is Rust code.
    pub command: Vec<String>,
    /// The folder that it runs in.
    pub folder: Option<PathBuf>,
    /// The files that are its code. It is not run if one has changed.
    pub pinned: BTreeMap<PathBuf, Sha256>,
    /// How long it may take.
    pub timeout_ms: u64,
}

/// A registration, as it stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Registered {
    /// What the owner said.
    #[serde(flatten)]
    pub registration: Registration,
    /// The digest of that.
    pub registration_sha256: Sha256,
    /// Counts the changes under this name, revocations included.
    pub generation: u64,
    /// Whether it has been revoked.
    pub revoked: bool,
    #[serde(skip)]
    seen: Version,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    registration: Registration,
    revoked: bool,
}

impl Registration {
    /// A verifier that is Rust code, for these tools.
    pub fn new(name: Token, role: Role, version: Token, tools: &[&str]) -> Self {
        let (tools, (command, folder, pinned)) =
            (tools.iter().map(|&it| it.into()).collect(), Default::default());
        Self { name, role, version, tools, command, folder, pinned, timeout_ms: 30_000 }
    }

    /// Whether a tool is within its scope.
    pub fn covers(&self, tool: &str) -> bool {
        self.tools
            .iter()
            .any(|it| it.strip_suffix('*').map_or(it == tool, |start| tool.starts_with(start)))
    }
}

impl Registered {
    fn new(Stored { registration, revoked }: Stored, seen: Version) -> Self {
        let registration_sha256 = Sha256::of(serde_json::to_vec(&registration).unwrap_or_default());
        Self { registration, registration_sha256, generation: seen.revision, revoked, seen }
    }

    /// The record that was read, for a batch that must fail if it has changed.
    pub fn version(&self) -> Version {
        self.seen
    }
}

/// One project's verifiers.
#[derive(Clone, Copy)]
pub struct Registry<'a>(pub &'a dyn Ledger);

impl Registry<'_> {
    /// Registers a verifier, in place of any with its name. The same again changes nothing.
    pub fn register(
        self,
        registration: &Registration,
        batch: &mut Batch,
    ) -> Result<Registered, EvidenceError> {
        if registration.tools.is_empty() {
            return Err(EvidenceError::Malformed(
                "a verifier needs at least one tool as its scope".into(),
            ));
        }
        self.put(registration.clone(), false, batch)
    }

    /// Revokes a verifier. What it has already found stays on record.
    pub fn revoke(self, name: &Token, batch: &mut Batch) -> Result<Registered, EvidenceError> {
        let known =
            self.find(name)?.ok_or_else(|| EvidenceError::NotFound(format!("verifier {name}")))?;
        self.put(known.registration, true, batch)
    }

    /// A verifier, even a revoked one.
    pub fn find(self, name: &Token) -> Result<Option<Registered>, LedgerError> {
        let (stored, seen) = self.read(name)?;
        Ok(stored.map(|stored| Registered::new(stored, seen)))
    }

    /// A verifier that is in force in this role.
    pub fn active(self, name: &Token, role: Role) -> Result<Registered, EvidenceError> {
        let found = self.find(name)?.filter(|it| !it.revoked && it.registration.role == role);
        found.ok_or_else(|| EvidenceError::NotFound(format!("verifier {name}")))
    }

    /// Every verifier, revoked ones included.
    pub fn all(self) -> Result<Vec<Registered>, LedgerError> {
        let mut all = Vec::new();
        scan_all(self.0, Scan::Latest(VERIFIER), |record| {
            record.decode().map(|it| all.extend(it.map(|it| Registered::new(it, record.version))))
        })?;
        Ok(all)
    }

    fn put(
        self,
        registration: Registration,
        revoked: bool,
        batch: &mut Batch,
    ) -> Result<Registered, EvidenceError> {
        let (known, mut seen) = self.read(&registration.name)?;
        let stored = Stored { registration, revoked };
        if known.is_none_or(|it| (&it.registration, it.revoked) != (&stored.registration, revoked))
        {
            batch.put(seen, Vec::new(), &stored)?;
            seen.revision += 1;
        }
        Ok(Registered::new(stored, seen))
    }

    fn read(self, name: &Token) -> Result<(Option<Stored>, Version), LedgerError> {
        read(self.0, VERIFIER, self.0.key_for(VERIFIER, name.as_str().as_bytes()))
    }
}
