//! Spotting credentials. A lesson is sent to models, so a secret in one has leaked.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

/// Keys that their makers mark with a prefix.
pub(crate) const PREFIXED: &str = r"
      gh[pousr]_[A-Za-z0-9]{20,} | github_pat_\w{20,} | (?:AKIA|ASIA)[A-Z0-9]{16}
    | xox[abeprs]-[\w-]{10,} | AIza[\w-]{30,} | [sr]k_(?:live|test)_\w{16,}
    | npm_[A-Za-z0-9]{30,} | pypi-[\w-]{40,} | sk-[\w-]{20,}
    | heeded_[0-9a-f]{32}_[0-9a-f]{64} | AGE-SECRET-KEY-1[0-9A-Z]{58}";

/// Other shapes that are credentials wherever they stand.
const KEY_SHAPES: &str = r"
      (?<pem>-----BEGIN\ [A-Z\ ]*PRIVATE\ KEY)
    | (?<jwt>\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})
    | \b(?i:bearer)\ +(?<bearer>[\w.~+/=-]{16,})
    | (?i:(?:api|access|secret)[\ _-]?key | token | passw(?:or)?d | secret)
      ['\x22]?\ *(?:(?<colon>:\ +)|[=:]\ *['\x22]?)(?<assigned>[^\s'\x22`,;]{12,})
    | ://[^\s:/@]+:(?<url>[^\s:/@]{8,})@(?<local>localhost|127\.0\.0\.1)?";

static SHAPES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let shapes = format!(r"(?x) \b(?<prefixed>{PREFIXED}) | {KEY_SHAPES}");
    RegexBuilder::new(&shapes).unicode(false).build().ok()
});

/// Whether JSON text holds what looks like a credential, in a string or as a member.
pub fn has_credential(json: &str) -> bool {
    find(&json.replace("\\n", " ").replace("\\t", " ").replace('\\', "")).is_some()
}

/// What sort of credential the text holds, if any.
pub(crate) fn find(text: &str) -> Option<&'static str> {
    SHAPES.as_ref()?.captures_iter(text.as_bytes()).find_map(|found| {
        let value = |name| found.name(name).map(|value| String::from_utf8_lossy(value.as_bytes()));
        let has = |name| found.name(name).is_some();
        let has_real = |name| value(name).is_some_and(|value| !is_stand_in(&value));
        let has_words = |name| value(name).is_some_and(|value| is_words(&value));
        let is_slug = |key: &str| key.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
        [
            (has("pem"), "a private key"),
            (has("jwt"), "a JSON web token"),
            (has_real("bearer") && !has_words("bearer"), "a bearer token"),
            (value("prefixed").is_some_and(|key| !is_slug(&key)), "a key with a provider's prefix"),
            (
                has_real("assigned") && !(has("colon") && has_words("assigned")),
                "a value assigned to a key, token or password",
            ),
            (has_real("url") && !has("local"), "a password in a URL"),
        ]
        .into_iter()
        .find_map(|(matched, shape)| matched.then_some(shape))
    })
}

/// Rule files are full of sample code, where a secret's place holds a placeholder or an expression.
fn is_stand_in(value: &str) -> bool {
    const HINTS: [&str; 9] =
        ["your", "xxxx", "****", "...", "example", "env.", "environ", "placeholder", "://"];
    let lower = value.to_ascii_lowercase();
    let has_digit = value.contains(|c: char| c.is_ascii_digit());
    let names_something = ["token", "secret", "password", "key"].iter().any(|n| lower.contains(n));
    let is_a_cmdlet =
        value.split_once('-').is_some_and(|(verb, noun)| is_name(verb) && is_name(noun));
    is_a_cmdlet
        || value.contains(['<', '{', '(', '['])
        || value.starts_with(['$', '%', '/', '~', '.'])
        || !value.is_ascii()
        || HINTS.iter().any(|hint| lower.contains(hint))
        || (names_something && (!has_digit || value.contains('.')))
        || (!has_digit && value.contains('.'))
}

/// `bcrypt-hashed` or `AuthenticationResult`: a description or a type, after a label.
fn is_words(value: &str) -> bool {
    let value = value.trim_matches(['*', '_', ':', '.']);
    let is_plain =
        |part: &str| part.len() <= 14 && part.bytes().filter(u8::is_ascii_digit).count() <= 3;
    let is_joined = value.contains(['-', '/']) && value.split(['-', '/']).all(is_plain);
    let after_first = value.get(1..).unwrap_or_default();
    is_name(value) || (is_joined && after_first == after_first.to_ascii_lowercase())
}

/// Words that each start with a capital, and are run together.
fn is_name(value: &str) -> bool {
    let is_a_word = |hump: &str| hump.len() >= 2 && hump.bytes().all(|b| b.is_ascii_lowercase());
    value.starts_with(char::is_uppercase) && value.split(char::is_uppercase).skip(1).all(is_a_word)
}

/// Values that are known to be secret.
pub struct Secrets(Vec<String>);

impl Secrets {
    /// A shorter value is more likely a setting than a secret.
    const SHORTEST: usize = 12;

    /// Of keys, and of the values of variables.
    pub fn of(values: impl IntoIterator<Item = String>) -> Self {
        let telling = values.into_iter().filter(|it| it.len() >= Self::SHORTEST);
        Self(telling.map(|it| crate::quotes::escaped(&it)).collect())
    }

    /// Whether some JSON holds one of them, or anything else that is shaped like a credential.
    pub fn are_in(&self, json: &str) -> bool {
        has_credential(json) || self.0.iter().any(|it| json.contains(it))
    }
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn credentials_are_found() {
        // Built in pieces, so that no scanner takes this file for a leak.
        let noise = "q7Zr4Lm9Tb2Vx8Kd5Wn3Hs6Fy1Jc0PgA4uE2";
        for text in [
            format!("Push with ghp_{noise}"),
            format!("The key is sk-{noise}"),
            format!("Use AKIA{}", noise[..16].to_uppercase()),
            format!("Authorization: Bearer {noise}"),
            format!("DB_PASSWORD={noise}"),
            format!("password: {noise}"),
            format!("password={}", "correct-horse-battery-staple"),
            format!(r#"{{"api_key": "{noise}"}}"#),
            format!("eyJ{noise}.{noise}.{noise}"),
            format!("postgres://app:{noise}@db/app"),
            format!("-----BEGIN RSA PRIVATE {}-----", "KEY"),
        ] {
            assert!(find(&text).is_some(), "{text}");
        }
    }

    #[test]
    fn talk_about_credentials_is_not() {
        for text in [
            "Never commit an API key or a password.",
            "apiKey: process.env.STRIPE_KEY",
            "const token = await getAccessToken();",
            "const token = response.data.value;",
            "client_secret: 'YOUR_CLIENT_SECRET'",
            "Authorization: Bearer ${SESSION_TOKEN_VALUE}",
            "The deploy token: /run/secrets/deploy_v2",
            "Use Bearer authentication/authorization headers",
            "password: bcrypt-hashed, never plain",
            "Design token: color-primary-500 for buttons",
            "const token: AuthenticationResult = x",
            "Password: Case-sensitive, with no length cap",
            "API key: **Frequency**: every ninety days",
            "$dbSecret = Get-VaultEntry -Name db",
            "Use api_key=settings.S3_API_KEY",
            "postgres://postgres:postgres@localhost:5432/app",
            "Use the sk-spinner-with-three-dots class",
        ] {
            assert_eq!(find(text), None, "{text}");
        }
    }
}
