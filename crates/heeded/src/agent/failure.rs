//! What a failure means. Advice fails open, and authority fails closed.

use heeded_guard::Refusal;
use heeded_receipts::decision::Mode;

use super::{Advice, Reply, Request, Service};
use crate::checkout::CheckoutRules;
use crate::guard::unavailable;
use crate::recall::Turn;
use crate::{Error, Result, Token};

/// What to tell the caller if its request fails.
pub(super) enum OnFailure {
    /// The error itself. The caller asked for something, and has not got it.
    Report,
    /// The conversation goes on without advice.
    GoOn,
    /// The turn goes on without lessons, and has a receipt that says so.
    GoOnWithReceipt { surface: Option<Token>, mode: Mode },
    /// The call does not run.
    Refuse,
    /// The call does not run if a firm rule may be about its tool, or about what it does.
    RefuseIfRuled { aspects: Vec<String> },
}

impl OnFailure {
    pub(super) fn of(request: &Request) -> Self {
        match request {
            Request::ContextStarted { .. }
            | Request::ContextCompacted { .. }
            | Request::Prompt { .. }
            | Request::AfterCall { .. }
            | Request::Announce { .. }
            | Request::LateResults(_)
            | Request::Finish { .. } => Self::GoOn,
            Request::Turn { preview, question, .. } => Self::GoOnWithReceipt {
                surface: question.surface.clone(),
                mode: if *preview { Mode::Preview } else { Mode::Execute },
            },
            Request::Check(_) | Request::Call(_) | Request::Admit(_) => Self::Refuse,
            Request::BeforeCall { call, .. } => {
                Self::RefuseIfRuled { aspects: call.aspects().map(String::from).collect() }
            }
            _ => Self::Report,
        }
    }

    pub(super) fn reply(
        self,
        error: Error,
        service: &impl Service,
        of_checkout: &CheckoutRules,
    ) -> Result<Reply> {
        let go_on = |error| Ok(Reply::Advice(Advice { trouble: Some(error), ..Advice::default() }));
        match self {
            Self::GoOn => go_on(error),
            Self::GoOnWithReceipt { surface, mode } if is_an_outage(&error) => {
                Ok(Reply::Turn(Turn::unavailable(error, surface, mode).into()))
            }
            Self::Report | Self::GoOnWithReceipt { .. } => Err(error),
            Self::Refuse => Ok(Reply::Refused(unavailable(error))),
            Self::RefuseIfRuled { aspects } => {
                match aspects.iter().try_fold(false, |is_ruled, aspect| {
                    Some(
                        is_ruled
                            || of_checkout.firmly_cover(aspect)
                            || service.has_rules_on(Some(aspect))?,
                    )
                }) {
                    Some(true) => Ok(Reply::Refused(unchecked(&error))),
                    Some(false) => go_on(error),
                    None => Err(error),
                }
            }
        }
    }
}

/// Whether the caller's right to read could not be established, as against a wrong question.
fn is_an_outage(error: &Error) -> bool {
    use crate::ErrorKind::{ServerUnavailable, Store, StoreRestored, Unauthenticated};
    matches!(error.kind(), ServerUnavailable | Store | StoreRestored | Unauthenticated)
}

fn unchecked(error: &Error) -> Refusal {
    let code = error.code();
    let message = format!(
        "Not run: rules cover this call, and they cannot be checked ({code}): {error}. Try it again, and tell the user if that fails too."
    );
    Refusal::new(code, message)
}
