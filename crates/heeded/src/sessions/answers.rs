//! The answer that a plugin's repeated call is given again.
//!
//! Nobody may read a host tool's output out of the store. So an answer is sealed to a key that only
//! the call itself gives: its ids and its whole arguments, which are not stored.

use age::x25519::Identity;
use bech32::{Bech32, Hrp};
use heeded_guard::Call;

use crate::Sha256;

/// A longer answer is not kept.
const MOST_ANSWER_BYTES: usize = 8 << 10;

/// The public key for a call's answer. `None` for a call that cannot be repeated.
pub(super) fn public_key_of(call: &Call) -> Option<String> {
    Some(secret_key_of(call)?.to_public().to_string())
}

pub(super) fn seal(answer: &str, public_key: &str) -> Option<String> {
    if answer.len() > MOST_ANSWER_BYTES {
        return None;
    }
    #[expect(deprecated, reason = "a post-quantum key would add 2 KB to every step")]
    let recipient: age::x25519::Recipient = public_key.parse().ok()?;
    age::encrypt(&recipient, answer.as_bytes()).ok().map(hex::encode)
}

pub(super) fn unseal(sealed: &str, call: &Call) -> Option<String> {
    let answer = age::decrypt(&secret_key_of(call)?, &hex::decode(sealed).ok()?).ok()?;
    String::from_utf8(answer).ok()
}

fn secret_key_of(call: &Call) -> Option<Identity> {
    let arguments = call.parsed_arguments().ok()?.digest();
    let secret = Sha256::of(format!("answer {arguments} {}", call.id_in_session()?));
    let prefix = Hrp::parse("age-secret-key-").ok()?;
    bech32::encode_upper::<Bech32>(prefix, &secret.to_bytes()).ok()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_same_call_opens_its_answer() {
        let call = |id, arguments| Call::new("terminal", arguments).with_operation(id);
        let key = public_key_of(&call("1", r#"{"a":1,"b":2}"#)).unwrap();
        let sealed = seal("built", &key).unwrap();
        assert_eq!(unseal(&sealed, &call("1", r#"{"b": 2, "a": 1}"#)).unwrap(), "built");
        assert_eq!(unseal(&sealed, &call("2", r#"{"a":1,"b":2}"#)), None);
        assert_eq!(unseal(&sealed, &call("1", "{}")), None);
        assert_eq!(seal(&"x".repeat(MOST_ANSWER_BYTES + 1), &key), None);
    }
}
