//! The owner's consent to one exact export.

use heeded_receipts::ledger::{Batch, Kind, Ledger, LedgerError, Scan, Version, read, read_all};
use heeded_receipts::{Sha256, named_enum};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::AuthorityError;

pub(crate) const CONSENT: Kind = Kind("consent");

named_enum! {
    /// Where a consent stands. Only a given one lets anything out, and none is given twice.
    #[non_exhaustive]
    pub enum ConsentState {
        /// It stands.
        Given = "given",
        /// The owner took it back.
        Withdrawn = "withdrawn",
        /// The store was restored since.
        Disabled = "disabled",
    }
}

/// What is consented to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// The digest of the records and their recipient.
    pub sha256: Sha256,
    /// Who may read them.
    pub recipient: String,
    /// What for.
    pub purpose: String,
    /// The records that were asked for. None is all that are eligible.
    pub only: Vec<String>,
}

/// A consent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Consent {
    /// Its id.
    pub id: String,
    /// Counts the project's consents.
    pub version: u64,
    /// Where it stands.
    pub state: ConsentState,
    /// When it was given.
    pub at: Timestamp,
    /// What to.
    #[serde(flatten)]
    pub terms: Terms,
}

/// One project's consents.
#[derive(Clone, Copy)]
pub struct Consents<'a>(pub &'a dyn Ledger);

impl Consents<'_> {
    /// Every consent, oldest first.
    pub fn all(self) -> Result<Vec<Consent>, LedgerError> {
        let mut all: Vec<Consent> = read_all(self.0, Scan::Latest(CONSENT))?;
        all.sort_by_key(|it| it.version);
        Ok(all)
    }

    /// Records a consent, if `shown` is the start of the digest in its terms.
    pub fn give(
        self,
        terms: &Terms,
        shown: &str,
        batch: &mut Batch,
    ) -> Result<Consent, AuthorityError> {
        if !crate::is_shown(terms.sha256, shown) {
            return Err(AuthorityError::PreviewChanged);
        } else if !(1..=1024).contains(&terms.purpose.trim().len()) {
            return Err(AuthorityError::NoPurpose);
        }
        let version = self.all()?.len() as u64 + 1;
        let (id, at) = (format!("consent-{version}"), batch.at());
        let consent = Consent { id, version, state: ConsentState::Given, at, terms: terms.clone() };
        batch.put(
            Version::absent(CONSENT, self.0.key_for(CONSENT, consent.id.as_bytes())),
            Vec::new(),
            &consent,
        )?;
        Ok(consent)
    }

    /// A consent that stands. The batch is made to depend on that.
    pub fn standing(self, id: &str, batch: &mut Batch) -> Result<Consent, AuthorityError> {
        match self.read(id)? {
            (consent, seen) if consent.state == ConsentState::Given => {
                batch.require(seen);
                Ok(consent)
            }
            (consent, _) => Err(AuthorityError::ConsentEnded(consent.state)),
        }
    }

    /// Takes a consent back.
    pub fn withdraw(self, id: &str, batch: &mut Batch) -> Result<Consent, AuthorityError> {
        self.end(id, ConsentState::Withdrawn, batch)
    }

    /// Disables every consent that stands, and says how many did.
    pub fn disable_all(self, batch: &mut Batch) -> Result<usize, AuthorityError> {
        let mut given = self.all()?;
        given.retain(|it| it.state == ConsentState::Given);
        given
            .iter()
            .try_for_each(|it| self.end(&it.id, ConsentState::Disabled, batch).map(drop))?;
        Ok(given.len())
    }

    fn end(
        self,
        id: &str,
        state: ConsentState,
        batch: &mut Batch,
    ) -> Result<Consent, AuthorityError> {
        let (mut consent, seen) = self.read(id)?;
        if consent.state == ConsentState::Given {
            consent.state = state;
            batch.put(seen, Vec::new(), &consent)?;
        }
        Ok(consent)
    }

    fn read(self, id: &str) -> Result<(Consent, Version), AuthorityError> {
        let (consent, seen) = read(self.0, CONSENT, self.0.key_for(CONSENT, id.as_bytes()))?;
        Ok((consent.ok_or_else(|| AuthorityError::NotFound(id.to_owned()))?, seen))
    }
}

impl Terms {
    /// Refuses records that are not those that were consented to.
    pub fn require(&self, sha256: Sha256) -> Result<(), AuthorityError> {
        (self.sha256 == sha256).then_some(()).ok_or(AuthorityError::PreviewChanged)
    }
}
