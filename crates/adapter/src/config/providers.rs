//! How an outside provider is reached. A configuration names the variable that holds a secret, and
//! never the secret.

use std::fmt;

use heeded_receipts::{Token, named_enum};
use serde::{Deserialize, Serialize};

use super::{ConfigError, Corpus, ensure, within};

const DEFAULT_REPLY_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema), schemars(with = "Table"))]
#[serde(try_from = "Table")]
pub(crate) struct ProviderSpec {
    pub(crate) transport: Transport,
    pub(crate) max_reply_bytes: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) enum Transport {
    Command(Vec<String>),
    OpenViking(Server),
    Mem0(Server),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Server {
    /// The address, or the variable that holds it.
    pub(crate) url: Result<String, &'static str>,
    pub(crate) api_key_env: String,
    /// Left out when it is plain, so that such a configuration keeps its digest.
    #[serde(skip_serializing_if = "Manner::is_plain")]
    pub(crate) manner: Manner,
}

/// How a server differs from the usual one of its kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub(crate) struct Manner {
    pub(crate) account: Option<String>,
    pub(crate) user: Option<String>,
    pub(crate) hosted: Option<bool>,
}

impl Manner {
    fn is_plain(&self) -> bool {
        *self == Self::default()
    }
}

named_enum! {
    #[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
    enum Kind {
        Command = "command",
        OpenViking = "openviking",
        Mem0 = "mem0",
    }
}

#[derive(Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
struct Table {
    kind: Kind,
    command: Option<Vec<String>>,
    url: Option<String>,
    api_key_env: Option<String>,
    /// For OpenViking in trusted mode: the account to ask as.
    account: Option<String>,
    /// For OpenViking in trusted mode: the user to ask as.
    user: Option<String>,
    /// For Mem0: whether it is the hosted service. That is the default for api.mem0.ai.
    hosted: Option<bool>,
    max_reply_bytes: Option<usize>,
}

impl TryFrom<Table> for ProviderSpec {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        let most = table.max_reply_bytes.unwrap_or(DEFAULT_REPLY_BYTES);
        let max_reply_bytes = within("`max_reply_bytes`", most, 1, 64 << 20).map_err(|e| e.0)?;
        let is_variable =
            |name: &String| name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !table.api_key_env.iter().all(is_variable) {
            return Err("`api_key_env` must name an environment variable".into());
        }
        let manner = Manner {
            account: table.account.clone(),
            user: table.user.clone(),
            hosted: table.hosted,
        };
        let has_identity = manner.account.is_some() || manner.user.is_some();
        if (has_identity && table.kind != Kind::OpenViking)
            || (manner.hosted.is_some() && table.kind != Kind::Mem0)
        {
            return Err("`account` and `user` are for OpenViking, and `hosted` is for Mem0".into());
        }
        let transport = match table {
            Table {
                kind: Kind::Command,
                command: Some(command),
                url: None,
                api_key_env: None,
                ..
            } if !command.is_empty() => Transport::Command(command),
            Table { kind, command: None, url: Some(url), api_key_env, .. }
                if kind != Kind::Command =>
            {
                let rest = url.strip_prefix("https://").or(url.strip_prefix("http://"));
                if rest.is_none_or(|rest| rest.is_empty() || rest.contains(['@', '?', '#', ' '])) {
                    return Err(
                        "`url` must be http or https, with no user, query or fragment".into()
                    );
                }
                server(kind, Some(url.trim_end_matches('/').to_owned()), api_key_env, manner)
            }
            _ => {
                return Err(
                    "a command provider needs only `command`, and any other needs `url`".into()
                );
            }
        };
        Ok(Self { transport, max_reply_bytes })
    }
}

fn server(
    kind: Kind,
    url: Option<String>,
    api_key_env: Option<String>,
    manner: Manner,
) -> Transport {
    let server = |url_env, key_env: &str| Server {
        url: url.ok_or(url_env),
        api_key_env: api_key_env.unwrap_or_else(|| key_env.to_owned()),
        manner,
    };
    match kind {
        Kind::Mem0 => Transport::Mem0(server("MEM0_URL", "MEM0_API_KEY")),
        _ => Transport::OpenViking(server("OPENVIKING_URL", "OPENVIKING_API_KEY")),
    }
}

impl ProviderSpec {
    /// A LoopX file gives only a provider's name, so its address comes from the environment.
    pub(super) fn known_by(name: &Token) -> Option<Self> {
        let kind = Kind::from_name(name.as_str()).filter(|kind| *kind != Kind::Command)?;
        Some(Self {
            transport: server(kind, None, None, Manner::default()),
            max_reply_bytes: DEFAULT_REPLY_BYTES,
        })
    }

    pub(super) fn check_corpus(&self, id: &Token, corpus: &Corpus) -> Result<(), ConfigError> {
        // Without one, a server would search everybody's memories.
        let is_located = corpus.location.as_ref().is_some_and(|location| !location.is_empty());
        ensure(is_located || matches!(self.transport, Transport::Command(_)), || {
            format!("the corpus `{id}` needs a `location` on its server")
        })
    }
}

impl fmt::Display for ProviderSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, Server { url, api_key_env, .. }) = match &self.transport {
            Transport::Command(command) => return write!(f, "runs {command:?}"),
            Transport::OpenViking(server) => ("OpenViking", server),
            Transport::Mem0(server) => ("Mem0", server),
        };
        let url = url.clone().unwrap_or_else(|variable| format!("${variable}"));
        write!(f, "{name} at {url}, which is sent ${api_key_env}")
    }
}
