//! Registering verifiers and checkers, and asking them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use heeded_evidence::{Case, Chain, EvidenceError, FactChecker, Registry};
use heeded_guard::{CallRecord, CallState, Calls};
use jiff::Timestamp;

use super::command::Command;
use super::{Checker, Invocation, Name, Registered, Registration, Role, Run, Verifier};
use crate::session::Session;
use crate::{Error, Heeded, Result, Token};

impl Heeded {
    /// Registers a verifier or a checker, in place of any with its name.
    pub fn add_verifier(&self, registration: &Registration) -> Result<Registered> {
        let session = self.owners_action(true)?;
        session.commit(|batch| Ok(Registry(&session.ledger).register(registration, batch)?))
    }

    /// Revokes one. What it has already found stays on record.
    pub fn revoke_verifier(&self, name: &Token) -> Result<Registered> {
        let session = self.owners_action(false)?;
        session.commit(|batch| Ok(Registry(&session.ledger).revoke(name, batch)?))
    }

    /// The project's verifiers and checkers.
    pub fn verifiers(&self) -> Result<Vec<Registered>> {
        Ok(Registry(&self.owners_view()?.ledger).all()?)
    }

    /// Asks each registered command whose scope the run touches. An outage is recorded as one.
    pub fn read_back(&self, run: &Name) -> Result<Run> {
        let (session, _) = self.hosts_action(false)?;
        let chain = session.declared(run)?;
        for verifier in commands(&session, Role::Readback)? {
            ask(&session, &chain, &verifier, &Command(&verifier.registration), None)?;
        }
        session.run(run)
    }

    /// Asks a verifier that is Rust code. Only the owner can vouch that it is the registered one.
    pub fn read_back_with(
        &self,
        run: &Name,
        registration: &Registration,
        verifier: &dyn Verifier,
    ) -> Result<Run> {
        let session = self.owners_action(false)?;
        ask(
            &session,
            &session.declared(run)?,
            &exactly(&session, registration, Role::Readback)?,
            verifier,
            None,
        )?;
        session.run(run)
    }

    /// Asks the registered commands about a held call, and lifts its hold if they agree on what
    /// became of it.
    pub fn settle_hold_by_readback(&self, id: &str) -> Result<CallRecord> {
        let session = self.owners_action(false)?;
        let run = session
            .runs()
            .run_of(id)?
            .ok_or_else(|| EvidenceError::NotFound(format!("hold {id}")))?;
        let chain = session.runs().chain(run)?;
        for verifier in commands(&session, Role::Readback)? {
            ask(&session, &chain, &verifier, &Command(&verifier.registration), Some(id))?;
        }
        let (happened, verifier) =
            session.runs().chain(run)?.terminal_readback(id).ok_or_else(|| {
                let message =
                    format!("no verifier can say whether {id} took effect, or they disagree");
                Error::new(
                    "readback_not_terminal",
                    message,
                    "the hold stays; check the system yourself, and settle it",
                )
            })?;
        let note = format!("Read back by {verifier}.");
        session.commit(|batch| Ok(Calls(&session.ledger).resolve(id, happened, &note, batch)?))
    }

    /// Has the registered checkers look into a run's misses. The first use registers the one that
    /// is built in.
    pub fn diagnose(&self, run: &Name) -> Result<Run> {
        let session = self.owners_action(false)?;
        let (chain, registry) = (session.declared(run)?, Registry(&session.ledger));
        let built_in = Registration::new(
            FactChecker::NAME.parse()?,
            Role::Checker,
            FactChecker::VERSION.parse()?,
            &["*"],
        );
        let facts = session.commit(|batch| match registry.find(&built_in.name)? {
            Some(known) => Ok(known),
            None => Ok(registry.register(&built_in, batch)?),
        })?;
        if facts.registration == built_in && !facts.revoked {
            check(&session, &chain, &facts, &FactChecker)?;
        }
        for checker in commands(&session, Role::Checker)? {
            check(&session, &chain, &checker, &Command(&checker.registration))?;
        }
        session.run(run)
    }

    /// Has a checker that is Rust code look into a run's misses.
    pub fn diagnose_with(
        &self,
        run: &Name,
        registration: &Registration,
        checker: &dyn Checker,
    ) -> Result<Run> {
        let session = self.owners_action(false)?;
        check(
            &session,
            &session.declared(run)?,
            &exactly(&session, registration, Role::Checker)?,
            checker,
        )?;
        session.run(run)
    }
}

fn commands(session: &Session, role: Role) -> Result<Vec<Registered>> {
    let mut all = Registry(&session.ledger).all()?;
    all.retain(|it| {
        !it.revoked && it.registration.role == role && !it.registration.command.is_empty()
    });
    Ok(all)
}

fn exactly(session: &Session, registration: &Registration, role: Role) -> Result<Registered> {
    let registered = Registry(&session.ledger).active(&registration.name, role)?;
    if registered.registration != *registration || !registration.command.is_empty() {
        return Err(EvidenceError::VerifierChanged(registration.name.to_string()).into());
    }
    Ok(registered)
}

/// Asks about one write, or about all.
fn ask(
    session: &Session,
    chain: &Chain,
    registered: &Registered,
    verifier: &dyn Verifier,
    only: Option<&str>,
) -> Result<()> {
    // A call that is still running may not have reached its backend yet.
    let has_ended = |it: &Invocation| {
        let call = Calls(&session.ledger).find(&it.id, Timestamp::now());
        call.is_ok_and(|call| call.is_none_or(|call| call.state != CallState::InFlight))
    };
    let inquiry =
        chain.inquiry(registered, |it| only.is_none_or(|id| id == it.id) && has_ended(it));
    let Some(inquiry) = inquiry else { return Ok(()) };
    let answer = catch_unwind(AssertUnwindSafe(|| verifier.read_back(&inquiry)));
    let answer = answer.unwrap_or_else(|_| Err("it panicked".into()));
    session.commit(|batch| {
        Ok(session.runs().record_readback(chain, registered, &inquiry, &answer, batch).map(drop)?)
    })
}

fn check(
    session: &Session,
    chain: &Chain,
    registered: &Registered,
    checker: &dyn Checker,
) -> Result<()> {
    let Some(case) = Case::of(chain, session)? else { return Ok(()) };
    let claims = checker.check(&case).map_err(|cause| {
        let message = format!("the checker {} failed: {cause}", registered.registration.name);
        Error::new("checker_failed", message, "run its command by hand to see why, or revoke it")
    })?;
    claims.iter().try_for_each(|claim| {
        session.commit(|batch| Ok(session.runs().record_claim(&case, registered, claim, batch)?))
    })
}
