//! Registering verifiers and checkers, and asking them.

use std::panic::{AssertUnwindSafe, catch_unwind};

use heeded_evidence::{Case, Chain, EvidenceError, FactChecker, Registry};
use heeded_guard::{CallRecord, CallState, Calls};
use jiff::Timestamp;

use super::Readback;
use super::command::Command;
use super::{Checker, Invocation, Name, Registered, Registration, Role, Run, Verifier};
use crate::access::Access;
use crate::store::OpenProject;
use crate::{Error, Heeded, Result, Token};

impl Heeded {
    /// Registers a verifier or a checker, in place of any with its name.
    pub fn add_verifier(&self, registration: &Registration) -> Result<Registered> {
        let project = self.owners_action(true)?;
        project.commit(|batch| Ok(Registry(&project.ledger).register(registration, batch)?))
    }

    /// Revokes one. What it has already found stays on record.
    pub fn revoke_verifier(&self, name: &Token) -> Result<Registered> {
        let project = self.owners_action(false)?;
        project.commit(|batch| Ok(Registry(&project.ledger).revoke(name, batch)?))
    }

    /// The project's verifiers and checkers.
    pub fn verifiers(&self) -> Result<Vec<Registered>> {
        Ok(Registry(&self.owners_view()?.ledger).all()?)
    }

    /// Asks each registered command whose scope the run touches. An outage is recorded as one.
    pub fn read_back(&self, run: &Name) -> Result<Run> {
        self.access()?.read_back(run)
    }

    /// The same, giving what each of them has said just now. It is empty if none covers the run.
    pub fn ask_verifiers(&self, run: &Name) -> Result<Vec<Readback>> {
        self.access()?.ask_verifiers(run)
    }

    /// Asks a verifier that is Rust code. Only the owner can vouch that it is the registered one.
    pub fn read_back_with(
        &self,
        run: &Name,
        registration: &Registration,
        verifier: &dyn Verifier,
    ) -> Result<Run> {
        let project = self.owners_action(false)?;
        ask(
            &project,
            &project.declared(run)?,
            &exactly(&project, registration, Role::Readback)?,
            verifier,
            None,
        )?;
        project.run(run)
    }

    /// Asks the registered commands about a held call, and lifts its hold if they agree on what
    /// became of it.
    pub fn settle_hold_by_readback(&self, id: &str) -> Result<CallRecord> {
        let project = self.owners_action(false)?;
        let run = project
            .runs()
            .run_of(id)?
            .ok_or_else(|| EvidenceError::NotFound(format!("hold {id}")))?;
        let chain = project.runs().chain(run)?;
        for verifier in commands(&project, Role::Readback)? {
            ask(&project, &chain, &verifier, &Command(&verifier.registration), Some(id))?;
        }
        let (happened, verifier) =
            project.runs().chain(run)?.terminal_readback(id).ok_or_else(|| {
                let message =
                    format!("no verifier can say whether {id} took effect, or they disagree");
                Error::new(
                    "readback_not_terminal",
                    message,
                    "the hold stays; check the system yourself, and settle it",
                )
            })?;
        let note = format!("Read back by {verifier}.");
        project.commit(|batch| Ok(Calls(&project.ledger).resolve(id, happened, &note, batch)?))
    }

    /// Has the registered checkers look into a run's misses. The first use registers the one that
    /// is built in.
    pub fn diagnose(&self, run: &Name) -> Result<Run> {
        let project = self.owners_action(false)?;
        let (chain, registry) = (project.declared(run)?, Registry(&project.ledger));
        let built_in = Registration::new(
            FactChecker::NAME.parse()?,
            Role::Checker,
            FactChecker::VERSION.parse()?,
            &["*"],
        );
        let facts = project.commit(|batch| match registry.find(&built_in.name)? {
            Some(known) => Ok(known),
            None => Ok(registry.register(&built_in, batch)?),
        })?;
        if facts.registration == built_in && !facts.revoked {
            check(&project, &chain, &facts, &FactChecker)?;
        }
        for checker in commands(&project, Role::Checker)? {
            check(&project, &chain, &checker, &Command(&checker.registration))?;
        }
        project.run(run)
    }

    /// Has a checker that is Rust code look into a run's misses.
    pub fn diagnose_with(
        &self,
        run: &Name,
        registration: &Registration,
        checker: &dyn Checker,
    ) -> Result<Run> {
        let project = self.owners_action(false)?;
        check(
            &project,
            &project.declared(run)?,
            &exactly(&project, registration, Role::Checker)?,
            checker,
        )?;
        project.run(run)
    }
}

impl Access<'_> {
    pub(crate) fn read_back(&self, run: &Name) -> Result<Run> {
        self.ask_verifiers(run)?;
        self.project.run(run)
    }

    fn ask_verifiers(&self, run: &Name) -> Result<Vec<Readback>> {
        self.task_host()?;
        let (chain, mut answers) = (self.project.declared(run)?, Vec::new());
        for verifier in commands(&self.project, Role::Readback)? {
            answers.extend(ask(
                &self.project,
                &chain,
                &verifier,
                &Command(&verifier.registration),
                None,
            )?);
        }
        Ok(answers)
    }
}

fn commands(project: &OpenProject, role: Role) -> Result<Vec<Registered>> {
    let mut all = Registry(&project.ledger).all()?;
    all.retain(|registered| {
        !registered.revoked
            && registered.registration.role == role
            && !registered.registration.command.is_empty()
    });
    Ok(all)
}

fn exactly(project: &OpenProject, registration: &Registration, role: Role) -> Result<Registered> {
    let registered = Registry(&project.ledger).active(&registration.name, role)?;
    if registered.registration != *registration || !registration.command.is_empty() {
        return Err(EvidenceError::VerifierChanged(registration.name.to_string()).into());
    }
    Ok(registered)
}

/// Asks about one write, or about all.
fn ask(
    project: &OpenProject,
    chain: &Chain,
    registered: &Registered,
    verifier: &dyn Verifier,
    only: Option<&str>,
) -> Result<Option<Readback>> {
    // A call that is still running may not have reached its backend yet.
    let has_ended = |invocation: &Invocation| {
        let call = Calls(&project.ledger).find(&invocation.id, Timestamp::now());
        call.is_ok_and(|call| call.is_none_or(|call| call.state != CallState::InFlight))
    };
    let inquiry =
        chain.inquiry(registered, |call| only.is_none_or(|id| id == call.id) && has_ended(call));
    let Some(inquiry) = inquiry else { return Ok(None) };
    let answer = catch_unwind(AssertUnwindSafe(|| verifier.read_back(&inquiry)));
    let answer = answer.unwrap_or_else(|_| Err("it panicked".into()));
    project.commit(|batch| {
        Ok(project.runs().record_readback(chain, registered, &inquiry, &answer, batch).map(Some)?)
    })
}

fn check(
    project: &OpenProject,
    chain: &Chain,
    registered: &Registered,
    checker: &dyn Checker,
) -> Result<()> {
    let Some(case) = Case::of(chain, project)? else { return Ok(()) };
    let claims = checker.check(&case).map_err(|cause| {
        let message = format!("the checker {} failed: {cause}", registered.registration.name);
        Error::new("checker_failed", message, "run its command by hand to see why, or revoke it")
    })?;
    claims.iter().try_for_each(|claim| {
        project.commit(|batch| Ok(project.runs().record_claim(&case, registered, claim, batch)?))
    })
}
