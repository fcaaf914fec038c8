//! The one-time link, and the session that it opens.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use heeded::evidence::{Dimension, Metrics};
use heeded::{Error, Heeded, Result, Sha256, Standpoint};

use crate::fields::Fields;

const PASSPHRASE_ATTEMPTS: u8 = 5;
const DOUBLE_CLICK: Duration = Duration::from_secs(5);

pub(crate) struct Session {
    pub(crate) owner: Heeded,
    link: Mutex<Link>,
    pub(crate) cookie: Secret,
    pub(crate) csrf: Secret,
    passphrase: Arc<Mutex<Option<String>>>,
    /// How many wrong passphrases a browser that is signed in may still give.
    attempts: Mutex<u8>,
    forms_shown: AtomicU64,
    last_change: Mutex<Option<Change>>,
    notice: Mutex<Option<String>>,
    reports: Mutex<Option<(Standpoint, Arc<Reports>)>>,
}

/// A form that has been carried out, and what came of it.
struct Change {
    form: Sha256,
    at: Instant,
    done: Done,
}

/// What to tell the owner, and where to go next.
pub(crate) type Done = (String, String);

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
            attempts: Mutex::new(PASSPHRASE_ATTEMPTS),
            forms_shown: AtomicU64::default(),
            last_change: Mutex::default(),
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
        self.try_passphrase(passphrase)?;
        (link.attempts, *locked(&self.attempts)) = (0, PASSPHRASE_ATTEMPTS);
        Ok(())
    }

    /// Takes the passphrase of a lock that was set or changed after signing in.
    pub(crate) fn unlock(&self, passphrase: &str) -> Result<()> {
        let mut attempts = locked(&self.attempts);
        *attempts = attempts.checked_sub(1).ok_or_else(signed_out)?;
        self.try_passphrase(Some(passphrase)).map(|()| *attempts = PASSPHRASE_ATTEMPTS)
    }

    /// Whether a browser that is signed in has given too many wrong passphrases.
    pub(crate) fn is_shut_out(&self) -> bool {
        *locked(&self.attempts) == 0
    }

    fn try_passphrase(&self, passphrase: Option<&str>) -> Result<()> {
        let earlier =
            std::mem::replace(&mut *locked(&self.passphrase), passphrase.map(String::from));
        self.owner.pass_lock().inspect_err(|_| *locked(&self.passphrase) = earlier)
    }

    /// Tells one showing of a form from the next.
    pub(crate) fn next_form(&self) -> u64 {
        self.forms_shown.fetch_add(1, Ordering::Relaxed)
    }

    /// Carries a form out, unless it is a double click's second, which gets the first one's answer.
    pub(crate) fn once(
        &self,
        path: &str,
        form: &Fields,
        perform: impl FnOnce() -> Result<Done>,
    ) -> Result<Done> {
        let digest = Sha256::of(format!("{path} {:?}", Vec::from_iter(form.all())));
        let mut last = locked(&self.last_change);
        let is_repeated = |last: &Change| {
            form.has("shown") && last.form == digest && last.at.elapsed() < DOUBLE_CLICK
        };
        let done = last.take().filter(is_repeated).map_or_else(perform, |last| Ok(last.done))?;
        *last = Some(Change { form: digest, at: Instant::now(), done: done.clone() });
        Ok(done)
    }

    /// How many approvals and holds wait.
    pub(crate) fn waiting(&self) -> Result<usize> {
        Ok(self.owner.approvals()?.len() + self.owner.holds()?.len())
    }

    /// Whether this is the link's code, and the link has attempts left.
    pub(crate) fn is_link(&self, code: &str) -> bool {
        let link = locked(&self.link);
        link.attempts > 0 && link.code.is(code)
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
        *locked(&self.notice) = Some(notice).filter(|notice| !notice.is_empty());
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
        "run `heeded ui` again for a new link, even if this dashboard is still running; `heeded serve` keeps its next link in its home",
    )
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
