//! The shapes of corpus ids and surface names.

use heeded_receipts::Token;

use super::{ConfigError, ensure};

pub(super) fn corpus_id(id: &Token) -> Result<(), ConfigError> {
    ensure(is_part(id.as_str()) && id.as_str().len() <= 64, || {
        format!("the corpus id `{id}` must be at most 64 lowercase letters, digits, `_` or `-`")
    })
}

pub(super) fn surface(name: &Token) -> Result<(), ConfigError> {
    ensure(name.as_str().contains('.') && name.as_str().split('.').all(is_part), || {
        format!(
            "the surface `{name}` must be lowercase words joined by dots, like `release.deploy`"
        )
    })
}

fn is_part(part: &str) -> bool {
    part.starts_with(|first: char| first.is_ascii_lowercase())
        && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-'))
}
