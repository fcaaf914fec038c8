//! Encrypting examples to their recipient, with age.

use std::io::Write;

use jiff::Timestamp;
use serde::Serialize;

use super::{Consent, Example};
use crate::{Error, Result, Sha256};

#[expect(deprecated, reason = "X25519 is the only kind of key that age before 1.3 has")]
pub(super) fn parse(recipient: &str) -> Result<Box<dyn age::Recipient>> {
    // It is not quoted, in case it is the private key.
    let invalid = |_| {
        Error::new(
            "recipient_invalid",
            "the recipient is not an age public key",
            "give the `age1...` that `age-keygen` prints",
        )
    };
    let classic = recipient.trim().parse::<age::x25519::Recipient>().map(|key| Box::new(key) as _);
    classic
        .or_else(|_| recipient.trim().parse::<age::pq::Recipient>().map(|key| Box::new(key) as _))
        .map_err(invalid)
}

pub(super) fn seal(examples: &[Example], consent: &Consent) -> Result<Vec<u8>> {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        example: &'a Example,
        consent: Given<'a>,
    }
    #[derive(Clone, Copy, Serialize)]
    struct Given<'a> {
        version: u64,
        at: Timestamp,
        purpose: &'a str,
        sha256: Sha256,
    }
    let Consent { version, at, terms, .. } = consent;
    let (recipient, consent) = (
        parse(&terms.recipient)?,
        Given { version: *version, at: *at, purpose: &terms.purpose, sha256: terms.sha256 },
    );
    let write = || {
        let encryptor = age::Encryptor::with_recipients([&*recipient].into_iter())
            .map_err(std::io::Error::other)?;
        let mut file = encryptor.wrap_output(Vec::new())?;
        for example in examples {
            serde_json::to_writer(&mut file, &Line { example, consent })?;
            file.write_all(b"\n")?;
        }
        file.finish()
    };
    write().map_err(|cause| {
        Error::new(
            "export_failed",
            format!("cannot encrypt the examples: {cause}"),
            "nothing was written",
        )
    })
}
