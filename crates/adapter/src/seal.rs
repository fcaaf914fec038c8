//! Carrying a private result to another process.
//!
//! A seal is `MAGIC`, a 24-byte nonce, and the session's JSON under XChaCha20-Poly1305.

use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use heeded_receipts::Explain;
use heeded_receipts::decision::Reason;
use secrecy::{ExposeSecret, SecretBox};

use crate::decision::Session;
use crate::{Decider, Decision, Fence, Request};

const MAGIC: &[u8] = b"heeded-decision-v1\n";
const NONCE_BYTES: usize = 24;

/// The host's secret, under which results are sealed. Whoever holds it can read and forge them.
#[derive(Debug)]
pub struct SealKey(SecretBox<[u8; 32]>);

impl SealKey {
    /// Takes 32 random bytes.
    pub fn new(secret: [u8; 32]) -> Self {
        Self(SecretBox::new(Box::new(secret)))
    }

    fn derive(&self, purpose: &str) -> [u8; 32] {
        blake3::derive_key(purpose, self.0.expose_secret())
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.derive("heeded decision seal cipher v1").into())
    }

    /// A keyed digest of the content: a nonce repeats only for the very same session.
    fn nonce(&self, content: &[u8]) -> [u8; NONCE_BYTES] {
        let digest = blake3::keyed_hash(&self.derive("heeded decision seal nonce v1"), content);
        std::array::from_fn(|at| digest.as_bytes()[at])
    }

    pub(crate) fn open(&self, sealed: &[u8]) -> Option<Session> {
        let (nonce, msg) = sealed.strip_prefix(MAGIC)?.split_first_chunk::<NONCE_BYTES>()?;
        let content = self.cipher().decrypt(&XNonce::from(*nonce), Payload { msg, aad: MAGIC });
        serde_json::from_slice(&content.ok()?).ok()
    }
}

/// Why a sealed result was not restored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RestoreError {
    /// It is missing, altered, under another key, or no seal at all.
    #[error("the decision's private result is lost or altered")]
    Broken,
    /// It was made under another configuration.
    #[error("the configuration has changed since the decision was made")]
    ConfigChanged,
    /// It answers another request.
    #[error("the private result belongs to another request")]
    OtherRequest,
}

impl Explain for RestoreError {
    fn code(&self) -> &'static str {
        match self {
            Self::Broken => "session_lost",
            Self::ConfigChanged => "config_changed",
            Self::OtherRequest => "replay_request_mismatch",
        }
    }

    fn hint(&self) -> &'static str {
        "this decision stays incomplete; recall again to start a new one"
    }
}

impl Decision {
    /// The whole private result, encrypted and authenticated.
    pub fn seal(&self, key: &SealKey) -> Vec<u8> {
        // Neither step fails for a session that fits in memory. If one did, the seal would not open.
        let content = serde_json::to_vec(&self.0).unwrap_or_default();
        let nonce = key.nonce(&content);
        let sealed = key.cipher().encrypt(&nonce.into(), Payload { msg: &content, aad: MAGIC });
        [MAGIC, &nonce, &sealed.unwrap_or_default()].concat()
    }
}

impl Decider<'_> {
    /// Restores the sealed result of this request. One that is lost or altered, or that belongs to
    /// another request or configuration, gives an incomplete decision with the request's baseline.
    pub fn restore(&self, sealed: &[u8], key: &SealKey, request: &Request) -> Decision {
        let fence = Fence::new(&self.config, request);
        self.try_restore(sealed, key, fence).unwrap_or_else(|error| {
            let reason = match error {
                RestoreError::Broken => Reason::InputOrRuntimeFailed,
                RestoreError::ConfigChanged | RestoreError::OtherRequest => Reason::ReplayMismatch,
            };
            let fault = Some(error.to_string());
            Decision(Session { fault, ..Session::new(fence, request, true, reason) })
        })
    }

    /// [`restore`](Self::restore), for a host that kept the decision's fence and not its request.
    pub fn try_restore(
        &self,
        sealed: &[u8],
        key: &SealKey,
        fence: Fence,
    ) -> Result<Decision, RestoreError> {
        let mut session = key.open(sealed).ok_or(RestoreError::Broken)?;
        if session.fence.config != self.config.digest() {
            return Err(RestoreError::ConfigChanged);
        }
        if session.fence != fence {
            return Err(RestoreError::OtherRequest);
        }
        // Admission checks the receipts again. A pending result is left for the replay or the
        // assessment that recovers it, which must know that its verdict was already asked for.
        if session.recall.is_some() && !session.pending {
            self.project(&mut session);
        }
        Ok(Decision(session))
    }
}
