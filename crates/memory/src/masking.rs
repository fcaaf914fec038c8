//! Masking credentials in prompts and commands. A mask too many costs little here, so this is readier
//! than the check that refuses a lesson.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex, RegexBuilder};

use crate::secrets::PREFIXED;

const MASK: &str = "[masked]";

/// Each alternative has one group, which is the credential.
const SHAPES: &str = r#"
      (-----BEGIN\ [A-Z\ ]*PRIVATE\ KEY(?s:.*?)(?:-----END[A-Z\ ]*-----|\z))
    | \b(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,})
    | \b((?:glpat-|hf_|whsec_|shpat_|dop_v1_|SG\.|ya29\.)[\w.-]{20,})
    | (?i:authorization:\ *(?:bearer|basic|token)?)\ *([\w.~+/=-]{8,})
    | \b(?i:bearer)\ +([\w.~+/=-]{16,})
    | ://[^\s:/@]*:([^\s/]+)@
    | hooks\.slack\.com/services/(\S+)
    | \ (?:-u|--user)[\ =]['"]?[^\s:]*[a-zA-Z][^\s:]*:([^\s'"]+)
    | \b(?:sshpass\ +-p\ *|(?:mysql\w*|mariadb)\ (?:[^|;&\n]*\ )?-p|login\ (?:[^|;&\n]*\ )?-p\ +)(VALUE)
    | (?i:--[\w-]*(?:NAME))\ +(VALUE)
    | (?i:NAME)\\?['"]?\ *=\ *(VALUE)
    | (?i:NAME)\\?['"]?(?::\ *|\ is:?\ +|\ +)(?<described>VALUE)"#;

/// How a credential's name ends.
const NAME: &str = r"(?:api|access|secret|private|[_-])key|api\ key|token|secret|passw(?:or)?d|passphrase|_pwd|_pass";
const VALUE: &str = r#"'[^'\n]+'|"[^"\n]+"|[^\s'"`,;&|)]+"#;

/// Without one of these or a long word, a text has no credential, and no pattern need be compiled.
const HINTS: [&str; 15] = [
    "key",
    "token",
    "secret",
    "pass",
    "_pwd",
    "bearer",
    "authorization",
    "@",
    "hooks.slack",
    " -u",
    "--user",
    "mysql",
    "mariadb",
    "login",
    "xox",
];
const SHORTEST_KEY: usize = 20;

static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let shapes = SHAPES.replace("NAME", NAME).replace("VALUE", VALUE);
    RegexBuilder::new(&format!(r"(?x) \b({PREFIXED}) | {shapes}")).unicode(false).build().ok()
});

/// The text, with `[masked]` in place of whatever looks like a credential.
///
/// ```
/// assert_eq!(heeded_memory::masked("PGPASSWORD=hunter2 psql"), "PGPASSWORD=[masked] psql");
/// ```
pub fn masked(text: &str) -> Cow<'_, str> {
    if !may_have_a_credential(text) {
        return text.into();
    }
    let Some(pattern) = PATTERN.as_ref() else { return MASK.into() };
    let mut result = String::new();
    let mut copied = 0;
    let mut from = 0;
    while let Some(found) = pattern.captures_at(text.as_bytes(), from) {
        let Some(value) = found.iter().skip(1).flatten().next() else { break };
        // What is no credential may be the name of the next one, as in "secret token: ...".
        from = value.start();
        if is_a_credential(&found, value.as_bytes()) {
            result.extend([text.get(copied..value.start()).unwrap_or_default(), MASK]);
            copied = value.end();
            from = copied;
        } else if from == found.get_match().start() {
            from = value.end();
        }
    }
    result.push_str(text.get(copied..).unwrap_or_default());
    result.into()
}

fn may_have_a_credential(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    let mut words =
        lower.split(|next: char| !next.is_ascii_alphanumeric() && !"_-.".contains(next));
    let is_like_a_key = |word: &str| {
        word.len() >= SHORTEST_KEY && (word.contains(char::is_numeric) || !word.contains('.'))
    };
    HINTS.iter().any(|hint| lower.contains(hint)) || words.any(is_like_a_key)
}

/// In "the token expires" and `--token $TOKEN`, what follows the name is none.
fn is_a_credential(found: &Captures<'_>, value: &[u8]) -> bool {
    let value = String::from_utf8_lossy(value);
    let bare = value.trim_matches(['\'', '"', '\\']);
    let stands_for_one = bare.starts_with(['$', '<', '{', '[', '=']) || bare.starts_with("--");
    let is_a_path = ["/", "./", "~/"].iter().any(|start| bare.starts_with(start));
    let is_random = bare.len() >= 6
        && bare.contains(|next: char| next.is_ascii_digit())
        && bare.contains(|next: char| next.is_ascii_alphabetic());
    let follows_a_colon = found.get_match().as_bytes().contains(&b':');
    match found.name("described") {
        _ if bare.starts_with("-----BEGIN") => true,
        _ if stands_for_one => false,
        Some(_) => !is_a_path && (is_random || (follows_a_colon && bare.len() >= 16)),
        None => true,
    }
}

#[cfg(test)]
mod tests {
    use super::masked;

    #[test]
    fn credentials_are_masked_and_the_rest_stays() {
        // Built in pieces, so that no scanner takes this file for a leak.
        let noise = "q7Zr4Lm9Tb2Vx8Kd5Wn3Hs6Fy1Jc0PgA4uE2";
        for (before, secret, after) in [
            ("push with ", format!("ghp_{noise}"), " please"),
            ("é ", format!("sk-ant-{noise}"), " é"),
            ("curl -H 'Authorization: Bearer ", noise.into(), "' localhost"),
            ("curl -H 'X-Api-Key: ", noise.into(), "' localhost"),
            ("curl -u admin:", "hunter".into(), " localhost"),
            ("export STRIPE_KEY=", "abc".into(), " && make"),
            ("DB_PASSWORD=", "'two words'".into(), " make"),
            ("deploy --api-token ", "abc".into(), " --now"),
            ("mysql -u root -p", "hunter".into(), " shop"),
            ("docker login -u me -p ", "hunter".into(), " registry"),
            ("psql postgres://app:", "p@ss".into(), "@db/app"),
            ("curl 'localhost?a=1&access_token=", noise.into(), "&b=2'"),
            ("the secret password is ", "hunter2".into(), ", try it"),
            ("{\"token\": ", format!("\"{noise}\""), "}"),
            (
                "use ",
                format!(
                    "-----BEGIN RSA PRIVATE {0}-----\nabc\n-----END RSA PRIVATE {0}-----",
                    "KEY"
                ),
                " now",
            ),
        ] {
            assert_eq!(
                masked(&format!("{before}{secret}{after}")),
                format!("{before}[masked]{after}")
            );
        }
    }

    #[test]
    fn talk_about_credentials_is_not() {
        for text in [
            "why does the token expire after a password reset?",
            "fix the bug in token: refresh is called twice",
            "gh auth login --with-token < $FILE",
            "GITHUB_TOKEN=$(gh auth token) make release",
            "git push -u origin main:main",
            "docker run -u 1000:1000 -p 80:80 app",
            "mkdir -p src/tokens && cargo test -p keys",
            "git show 4b825dc642cb6eb9a060e54bf8d69288fbee4904",
            "git clone git@example.com:shop/app.git",
            "if token == other",
        ] {
            assert_eq!(masked(text), text);
        }
    }
}
