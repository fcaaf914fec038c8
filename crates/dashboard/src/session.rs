//! The one link, and the one session that it opens.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use heeded::evidence::{Dimension, Metrics};
use heeded::{Error, Heeded, Result, Sha256, Standpoint};

const PASSPHRASE_ATTEMPTS: u8 = 5;

pub(crate) struct Session {
    pub(crate) owner: Heeded,
    pub(crate) link: Secret,
    pub(crate) cookie: Secret,
    pub(crate) csrf: Secret,
    /// Zero once the link has been used.
    attempts: Mutex<u8>,
    passphrase: Arc<Mutex<Option<String>>>,
    notice: Mutex<Option<String>>,
    reports: Mutex<Option<(Standpoint, Arc<Reports>)>>,
}

/// The metrics of each agent: in all, and by day.
pub(crate) struct Reports {
    pub(crate) agents: Metrics,
    pub(crate) days: Metrics,
}

pub(crate) struct Secret(pub(crate) String);

impl Secret {
    fn new() -> Result<Self> {
        let mut bytes = [0; 32];
        getrandom::fill(&mut bytes).map_err(|it| {
            Error::new("runtime_unavailable", format!("no random numbers: {it}"), "try again")
        })?;
        Ok(Self(hex::encode(bytes)))
    }

    /// By their digests, so that the time taken tells nothing.
    pub(crate) fn is(&self, given: &str) -> bool {
        Sha256::of(&self.0) == Sha256::of(given)
    }
}

impl Session {
    pub(crate) fn new(owner: Heeded) -> Result<Self> {
        owner.require_owner()?;
        let passphrase = Arc::new(Mutex::new(None));
        let typed = passphrase.clone();
        Ok(Self {
            owner: owner.with_passphrase(move || locked(&typed).clone()),
            link: Secret::new()?,
            cookie: Secret::new()?,
            csrf: Secret::new()?,
            attempts: Mutex::new(PASSPHRASE_ATTEMPTS),
            passphrase,
            notice: Mutex::default(),
            reports: Mutex::default(),
        })
    }

    /// Uses up the link, if it is the link and the owner's lock lets it.
    pub(crate) fn sign_in(&self, code: &str, passphrase: Option<&str>) -> Result<()> {
        let mut attempts = locked(&self.attempts);
        if *attempts == 0 || !self.link.is(code) {
            return Err(signed_out());
        }
        *attempts -= u8::from(passphrase.is_some());
        *locked(&self.passphrase) = passphrase.map(String::from);
        self.owner.pass_lock().map(|()| *attempts = 0)
    }

    /// Leaves a line for the next page.
    pub(crate) fn tell(&self, notice: String) {
        *locked(&self.notice) = Some(notice);
    }

    pub(crate) fn take_notice(&self) -> Option<String> {
        locked(&self.notice).take()
    }

    /// Worked out again only when a run has changed, since that reads every run's score.
    pub(crate) fn reports(&self) -> Result<Arc<Reports>> {
        let mut kept = locked(&self.reports);
        let earlier = kept.as_ref().map(|(at, _)| *at);
        match (self.owner.runs_changed_since(earlier)?, &*kept) {
            (None, Some((_, reports))) => Ok(reports.clone()),
            (now, _) => {
                let by = |dimensions| self.owner.report(dimensions, |_| true);
                let reports = Arc::new(Reports {
                    agents: by(&[Dimension::Agent])?,
                    days: by(&[Dimension::Agent, Dimension::Day])?,
                });
                *kept = now.map(|now| (now, reports.clone()));
                Ok(reports)
            }
        }
    }
}

pub(crate) fn signed_out() -> Error {
    Error::new(
        "signed_out",
        "this browser is not signed in, and a link works only once",
        "run `heeded ui`, and open the link that it prints",
    )
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
