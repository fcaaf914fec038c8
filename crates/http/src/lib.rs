//! What the dashboard and the server share: the origins that a request may come from, and the HTTP
//! status of an error.

mod origins;

use heeded_receipts::{ErrorKind, Failure};
use http::StatusCode;

pub use origins::Origins;

/// The HTTP status that goes with an error.
pub fn status_of(error: &Failure) -> StatusCode {
    match error.kind() {
        ErrorKind::SignedOut => StatusCode::UNAUTHORIZED,
        ErrorKind::Forbidden | ErrorKind::Locked => StatusCode::FORBIDDEN,
        ErrorKind::NotFound => StatusCode::NOT_FOUND,
        ErrorKind::Store | ErrorKind::StoreRestored | ErrorKind::CommitUnknown => {
            StatusCode::SERVICE_UNAVAILABLE
        }
        _ => StatusCode::BAD_REQUEST,
    }
}
