//! Public digests.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use sha2::Digest as _;

/// The text is not a digest of the expected length.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a digest must be {0} hexadecimal digits")]
pub struct BadDigest(usize);

/// Declares a fixed-size digest that is written as lowercase hex.
macro_rules! hex_digest {
    ($(#[$meta:meta])* $name:ident, $bytes:literal) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String", into = "String")]
        pub struct $name([u8; $bytes]);

        impl From<[u8; $bytes]> for $name {
            fn from(bytes: [u8; $bytes]) -> Self {
                Self(bytes)
            }
        }

        impl FromStr for $name {
            type Err = BadDigest;

            fn from_str(text: &str) -> Result<Self, BadDigest> {
                hex::FromHex::from_hex(text).map(Self).map_err(|_| BadDigest(2 * $bytes))
            }
        }

        impl TryFrom<String> for $name {
            type Error = BadDigest;

            fn try_from(text: String) -> Result<Self, BadDigest> {
                text.parse()
            }
        }

        impl From<$name> for String {
            fn from(digest: $name) -> Self {
                hex::encode(digest.0)
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&String::from(*self))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }
    };
}

hex_digest! {
    /// A SHA-256 digest, as `sha256sum` prints it.
    Sha256, 32
}

hex_digest! {
    /// How a packet names a lesson: the first 16 hex digits of the SHA-256 of its reference.
    RefDigest, 8
}

impl Sha256 {
    /// The digest of these bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(sha2::Sha256::digest(bytes).into())
    }

    /// Its 32 bytes.
    pub fn to_bytes(self) -> [u8; 32] {
        self.0
    }
}

impl RefDigest {
    /// The digest of this reference.
    pub fn of(reference: &str) -> Self {
        let whole = Sha256::of(reference).0;
        Self(std::array::from_fn(|at| whole[at]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ABC: &str = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

    #[test]
    fn digests_match_the_published_vector() {
        assert_eq!(Sha256::of("abc").to_string(), ABC);
        assert_eq!(RefDigest::of("abc").to_string(), ABC[..16]);
        assert_eq!(ABC.to_uppercase().parse(), Ok(Sha256::of("abc")));
        assert_eq!(ABC[1..].parse::<Sha256>(), Err(BadDigest(64)));
    }
}
