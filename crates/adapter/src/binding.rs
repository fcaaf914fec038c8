//! Which configuration a project uses, and for which agents.
//!
//! A binding names a file and the digest of what it meant when its owner applied it. The file is
//! read again on every use. If it now means something else, or cannot be read, there is no
//! configuration: nothing is put in its place.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use heeded_receipts::ledger::{Batch, Kind, Ledger, LedgerError, Version, read};
use heeded_receipts::{Explain, Sha256, Token};
use serde::{Deserialize, Serialize};

use crate::{Config, ConfigError};

pub(crate) const BINDING: Kind = Kind("config.binding");
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A project's choice of configuration. The default is the built-in one, for every agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Binding {
    /// The file, and the digest of what it meant. `None` is the built-in configuration.
    pub file: Option<(PathBuf, Sha256)>,
    /// Recall is off for everyone.
    pub disabled: bool,
    /// If set, recall is on only for these agents and the owner.
    pub only_agents: Option<BTreeSet<Token>>,
    /// Recall is off for these agents.
    pub disabled_agents: BTreeSet<Token>,
}

/// Why a configuration file cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BindingError {
    /// The file cannot be read.
    #[error("cannot read the configuration {0}: {1}")]
    Unreadable(PathBuf, String),
    /// It does not load.
    #[error(transparent)]
    Invalid(#[from] ConfigError),
    /// A bound file no longer means what was applied.
    #[error("the configuration is unavailable: {0}")]
    Unavailable(String),
}

impl Explain for BindingError {
    fn code(&self) -> &'static str {
        match self {
            Self::Unreadable(..) => "file_unreadable",
            Self::Invalid(error) => error.code(),
            Self::Unavailable(_) => "config_unavailable",
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::Unreadable(..) => "check the path",
            Self::Invalid(error) => error.hint(),
            Self::Unavailable(_) => "the owner must restore the file, or apply it again",
        }
    }
}

impl Binding {
    /// A binding for these agents, or for all if none is named.
    pub fn new(file: Option<(PathBuf, Sha256)>, agents: &[Token]) -> Self {
        let only_agents = (!agents.is_empty()).then(|| agents.iter().cloned().collect());
        Self { file, only_agents, ..Self::default() }
    }

    /// A file's absolute path, and the digest of what it means now.
    pub fn pin(file: &Path) -> Result<(PathBuf, Sha256), BindingError> {
        let unreadable = |cause: &str| BindingError::Unreadable(file.to_owned(), cause.to_owned());
        let digest = Config::load(file)?.digest();
        let absolute = std::path::absolute(file).ok().filter(|it| it.to_str().is_some());
        Ok((absolute.ok_or_else(|| unreadable("its path is not Unicode"))?, digest))
    }

    /// The project's binding, and the version that a change must replace.
    pub fn read(ledger: &dyn Ledger) -> Result<(Self, Version), LedgerError> {
        let (binding, seen) = read(ledger, BINDING, ledger.key_for(BINDING, b""))?;
        Ok((binding.unwrap_or_default(), seen))
    }

    /// Adds the write that changes the project's binding, unless that changes nothing.
    pub fn change(
        ledger: &dyn Ledger,
        change: impl FnOnce(Self) -> Self,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        let (before, seen) = Self::read(ledger)?;
        let after = change(before.clone());
        if after == before { Ok(()) } else { batch.put(seen, Vec::new(), &after) }
    }

    /// Switches recall off for these agents, or for everyone if none is named.
    pub fn disabling(mut self, agents: &[Token]) -> Self {
        self.disabled |= agents.is_empty();
        self.disabled_agents.extend(agents.iter().cloned());
        self
    }

    /// Whether this agent may recall. `None` is the owner.
    pub fn is_enabled_for(&self, agent: Option<&Token>) -> bool {
        let is_listed = |agent| self.only_agents.as_ref().is_none_or(|only| only.contains(agent));
        !self.disabled && agent.is_none_or(|it| is_listed(it) && !self.disabled_agents.contains(it))
    }

    /// The bound file's configuration, if it still means what was applied. `None` when no file is
    /// bound.
    pub fn resolve(&self) -> Result<Option<Config>, BindingError> {
        let Some((file, applied)) = &self.file else { return Ok(None) };
        match Config::load(file) {
            Ok(config) if config.digest() == *applied => Ok(Some(config)),
            Err(unreadable @ BindingError::Unreadable(..)) => Err(unreadable.to_string()),
            _ => Err(format!("{} has changed since it was applied", file.display())),
        }
        .map_err(BindingError::Unavailable)
    }
}

impl Config {
    /// Reads a file of at most 1 MiB, in UTF-8 or in UTF-16 with a byte-order mark.
    pub fn load(file: &Path) -> Result<Self, BindingError> {
        let unreadable = |cause: String| BindingError::Unreadable(file.to_owned(), cause);
        // It is read again on every use, which a pipe cannot be.
        if file.exists() && !file.is_file() {
            return Err(unreadable("it is not a regular file".into()));
        }
        let mut bytes = Vec::new();
        let read =
            File::open(file).and_then(|it| it.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes));
        if read.map_err(|cause| unreadable(cause.to_string()))? as u64 > MAX_FILE_BYTES {
            return Err(unreadable("it is over the limit of 1 MiB".into()));
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(Self::parse(&text.replace("\r\n", "\n").replace('\r', "\n"))?),
            _ => Err(unreadable("it is not UTF-8 text".into())),
        }
    }
}
