//! Running, replaying and assessing decisions.

use std::time::Duration;

use heeded_receipts::decision::{
    ApplicationKind, CheckpointRequest, Checkpoints, CorpusAccess, Header, Mode, Packet, Plan,
    PlanRequest, Reason,
};
use heeded_receipts::{BadToken, Explain, Token};

use crate::applier::Attempt;
use crate::decision::Session;
use crate::recall::Recall;
use crate::{
    Admission, AdmissionUnavailable, Applier, ApplierError, Config, Decision, Fence, Provider,
    Recalled, Request, Verdict,
};

/// Makes decisions under one configuration.
pub struct Decider<'a> {
    pub(crate) config: Config,
    pub(crate) admission: Box<dyn Admission + 'a>,
    pub(crate) provider: Box<dyn Provider + 'a>,
    pub(crate) applier_timeout: Option<Duration>,
}

/// Why checkpoints could not be built.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CheckpointError {
    /// The configuration has no such surface.
    #[error("the configuration has no such surface")]
    UnknownSurface,
    /// The source is not a token.
    #[error("the source of the read authority is invalid: {0}")]
    Source(BadToken),
    /// Admission could not be reached.
    #[error(transparent)]
    Unavailable(#[from] AdmissionUnavailable),
}

impl Explain for CheckpointError {
    fn code(&self) -> &'static str {
        match self {
            Self::UnknownSurface => "surface_unknown",
            Self::Source(error) => error.code(),
            Self::Unavailable(_) => "runtime_unavailable",
        }
    }

    fn hint(&self) -> &'static str {
        match self {
            Self::UnknownSurface => "name a surface that the configuration has",
            Self::Source(error) => error.hint(),
            Self::Unavailable(_) => "go on without memory, or try again",
        }
    }
}

impl<'a> Decider<'a> {
    /// Joins the parts. Nothing is called yet.
    pub fn new(
        config: &Config,
        admission: impl Admission + 'a,
        provider: impl Provider + 'a,
    ) -> Self {
        let (admission, provider) = (Box::new(admission), Box::new(provider));
        Self { config: config.clone(), admission, provider, applier_timeout: None }
    }

    /// Discards the verdict of an applier that takes longer than this.
    pub fn with_applier_timeout(self, timeout: Duration) -> Self {
        Self { applier_timeout: Some(timeout), ..self }
    }

    /// Writes down the caller's right to read the corpora of one surface. `verified` says that the
    /// caller has checked that right against `source`; nothing is checked here.
    pub fn checkpoints(
        &self,
        surface: &str,
        verified: bool,
        source: &str,
    ) -> Result<Checkpoints, CheckpointError> {
        let surface_id = Token::new(surface).map_err(|_| CheckpointError::UnknownSurface)?;
        let (_, corpora) =
            self.config.surface(&surface_id).ok_or(CheckpointError::UnknownSurface)?;
        let corpora = corpora
            .map(|(id, corpus)| CorpusAccess {
                corpus_id: id.clone(),
                scope: corpus.scope.clone(),
                read_authority: corpus.read_authority,
            })
            .collect();
        let source_ref = Token::new(source).map_err(CheckpointError::Source)?;
        let request = CheckpointRequest { surface_id, verified, source_ref, corpora };
        Ok(self.admission.checkpoints(&request)?)
    }

    /// Recalls, and calls the applier once if there are lessons. Gives `None`, and calls nothing,
    /// when recall is switched off.
    pub fn run(
        &mut self,
        request: &Request,
        mut applier: impl FnMut(&Recalled<'_>) -> Result<Verdict, ApplierError>,
    ) -> Option<Decision> {
        self.decide(request, Some(&mut applier), None)
    }

    /// Returns `previous` if it answers exactly this request under this configuration, and
    /// `replay_request_mismatch` if not. No provider or applier is called.
    pub fn replay(&self, previous: &Decision, request: &Request) -> Option<Decision> {
        self.config.is_enabled().then(|| self.replayed(previous, request, previous.0.had_applier))
    }

    /// [`run`](Self::run) or [`replay`](Self::replay), for a caller who may lack an applier or a
    /// previous result. Preview and recall-only requests need no applier.
    pub fn decide(
        &mut self,
        request: &Request,
        applier: Option<&mut Applier<'_>>,
        previous: Option<&Decision>,
    ) -> Option<Decision> {
        self.config.is_enabled().then(|| match previous {
            Some(previous) => self.replayed(previous, request, applier.is_some()),
            None => Decision(self.first_run(request, applier)),
        })
    }

    /// Judges a verified delivery, with the lessons and baseline that it retained. Never searches.
    pub fn assess(
        &self,
        delivered: &Decision,
        mut applier: impl FnMut(&Recalled<'_>) -> Result<Verdict, ApplierError>,
    ) -> Decision {
        self.assess_with(delivered, Some(&mut applier))
    }

    /// [`assess`](Self::assess), for a caller who may lack an applier.
    pub fn assess_with(&self, delivered: &Decision, applier: Option<&mut Applier<'_>>) -> Decision {
        let mut session = delivered.0.clone();
        if session.pending {
            // A verdict that waited out the outage is reported, not asked for a second time.
            let has_waiting_verdict = session.verdict_unreported;
            self.project(&mut session);
            if session.pending || has_waiting_verdict {
                return Decision(session);
            }
        }
        if !session.packet.decision_consumption_complete {
            session.assessing = true;
            if session.packet.context_delivery_verified {
                let role = ApplicationKind::SemanticApplication;
                session.judgement = applier.map(|applier| self.attempt(&session, role, applier));
                session.verdict_unreported = session.judgement.is_some();
            }
            self.project(&mut session);
        }
        Decision(session)
    }

    fn replayed(&self, previous: &Decision, request: &Request, has_applier: bool) -> Decision {
        let fence = Fence::new(&self.config, request);
        if (fence, has_applier) != (previous.0.fence, previous.0.had_applier) {
            return Decision(Session::new(fence, request, has_applier, Reason::ReplayMismatch));
        }
        let mut session = previous.0.clone();
        if session.pending {
            self.project(&mut session);
        }
        Decision(session)
    }

    fn first_run(&mut self, request: &Request, applier: Option<&mut Applier<'_>>) -> Session {
        let (header, has_applier) = (&request.header, applier.is_some());
        let fence = Fence::new(&self.config, request);
        let mut session = Session::new(fence, request, has_applier, Reason::InputOrRuntimeFailed);
        let (well_formed, query_ready) = (request.well_formed, request.query_ready);
        let asking = PlanRequest { header: header.clone(), well_formed, query_ready, has_applier };
        let (surface, inputs) =
            match (self.admission.plan(&asking), &header.surface_id, &request.inputs) {
                (Ok(Plan::Recall), Some(surface), Some(inputs)) => (surface, inputs),
                (Ok(Plan::Stop(packet)), ..) => {
                    let is_malformed = packet.reason_code == Some(Reason::InputOrRuntimeFailed);
                    return Session {
                        packet,
                        fault: request.complaint().filter(|_| is_malformed),
                        ..session
                    };
                }
                (Err(outage), ..) => return Session { fault: Some(outage.to_string()), ..session },
                _ => return Session { fault: request.complaint(), ..session },
            };

        session.recall = Some(Recall::run(&self.config, surface, inputs, self.provider.as_mut()));
        let applies = header.mode == Some(Mode::Execute) && !session.lessons().is_empty();
        if let Some((role, applier)) = header.application_kind.zip(applier).filter(|_| applies) {
            let attempt = Some(self.attempt(&session, role, applier));
            match role {
                ApplicationKind::ContextDelivery => session.delivery = attempt,
                ApplicationKind::SemanticApplication => session.judgement = attempt,
            }
        }
        session.verdict_unreported = session.judgement.is_some();
        session.fault = request.complaint().filter(|_| session.is_malformed());
        self.project(&mut session);
        session
    }

    fn attempt(
        &self,
        session: &Session,
        role: ApplicationKind,
        applier: &mut Applier<'_>,
    ) -> Attempt {
        let header = &Header { application_kind: Some(role), ..session.header.clone() };
        let given = Recalled { header, baseline: &session.baseline, lessons: session.lessons() };
        Attempt::make(applier, &given, self.applier_timeout)
    }

    /// Asks admission for the packet. Without an answer, the session keeps its facts and waits.
    pub(crate) fn project(&self, session: &mut Session) {
        let mut observation = session.observation();
        let answer = self.admission.project(&observation);
        session.pending = answer.is_err();
        session.verdict_unreported &= session.pending;
        session.packet = answer.unwrap_or_else(|AdmissionUnavailable| {
            if session.assessing {
                observation.header.application_kind = Some(ApplicationKind::SemanticApplication);
            }
            let (header, recall) = (&observation.header, observation.recall.as_ref());
            let mut packet = Packet::incomplete(header, recall, Reason::InputOrRuntimeFailed);
            // Admission's earlier word on the delivery stands.
            packet.context_delivery_verified = session.packet.context_delivery_verified;
            packet
        });
    }
}
