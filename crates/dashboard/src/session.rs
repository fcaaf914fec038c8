//! The one-time link, and the session that it opens.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use heeded::evidence::{Dimension, Metrics};
use heeded::{Error, Heeded, Result, Sha256, Standpoint};

const PASSPHRASE_ATTEMPTS: u8 = 5;

pub(crate) struct Session {
    pub(crate) owner: Heeded,
    link: Mutex<Link>,
    pub(crate) cookie: Secret,
    pub(crate) csrf: Secret,
    passphrase: Arc<Mutex<Option<String>>>,
    notice: Mutex<Option<String>>,
    reports: Mutex<Option<(Standpoint, Arc<Reports>)>>,
}

struct Link {
    code: Secret,
    /// Zero once it has been used.
    attempts: u8,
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

impl Link {
    fn new() -> Result<Self> {
        Ok(Self { code: Secret::new()?, attempts: PASSPHRASE_ATTEMPTS })
    }
}

impl Session {
    pub(crate) fn new(owner: Heeded) -> Result<Self> {
        owner.require_owner()?;
        let passphrase = Arc::new(Mutex::new(None));
        let typed = passphrase.clone();
        Ok(Self {
            owner: owner.with_passphrase(move || locked(&typed).clone()),
            link: Mutex::new(Link::new()?),
            cookie: Secret::new()?,
            csrf: Secret::new()?,

            passphrase,
            notice: Mutex::default(),
            reports: Mutex::default(),
        })
    }

    /// Uses up the link, if it is the link and the owner's lock lets it.
    pub(crate) fn sign_in(&self, code: &str, passphrase: Option<&str>) -> Result<()> {
        let mut link = locked(&self.link);
        if link.attempts == 0 || !link.code.is(code) {
            return Err(signed_out());
        }
        link.attempts -= u8::from(passphrase.is_some());
        let earlier =
            std::mem::replace(&mut *locked(&self.passphrase), passphrase.map(String::from));
        self.owner
            .pass_lock()
            .map(|()| link.attempts = 0)
            .inspect_err(|_| *locked(&self.passphrase) = earlier)
    }

    pub(crate) fn code(&self) -> String {
        locked(&self.link).code.0.clone()
    }

    /// Makes a new link if the last is used up, and says whether it did.
    pub(crate) fn renew_link(&self) -> Result<bool> {
        let mut link = locked(&self.link);
        let is_used = link.attempts == 0;
        if is_used {
            *link = Link::new()?;
        }
        Ok(is_used)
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
        "open the link that `heeded ui` prints, or the one that `heeded serve` keeps in its home",
    )
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
