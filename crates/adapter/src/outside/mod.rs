//! The providers that a configuration describes. Each searches, and then reads every hit back: a
//! search index may still list what has been deleted, or hold only an abstract of it.

#[cfg(feature = "command")]
mod command;
#[cfg(any(feature = "mem0", feature = "openviking"))]
mod http;
#[cfg(feature = "mem0")]
mod mem0;
#[cfg(feature = "openviking")]
mod openviking;

use std::collections::BTreeMap;
use std::path::PathBuf;

use heeded_receipts::{Failure, Token};

use crate::config::{ProviderSpec, Transport};
use crate::{Config, Hit, Provider, ProviderError, Search};

/// Searches each corpus with the command or server that the configuration gives it.
#[derive(Clone, Debug)]
pub struct Outside {
    providers: BTreeMap<Token, ProviderSpec>,
    folder: Option<PathBuf>,
}

impl Outside {
    /// Nothing is started or contacted before the first search.
    pub fn new(config: &Config) -> Self {
        Self { providers: config.meaning.providers.clone(), folder: None }
    }

    /// The environment variables that the servers' addresses and keys are read from.
    pub fn variables(&self) -> Vec<String> {
        let servers = self.providers.values().filter_map(|provider| match &provider.transport {
            Transport::OpenViking(server) | Transport::Mem0(server) => Some(server),
            Transport::Command(_) => None,
        });
        let named = servers.flat_map(|server| {
            [server.url.clone().err().map(String::from), Some(server.api_key_env.clone())]
        });
        named.flatten().collect()
    }

    /// Runs commands in this folder, which is usually the configuration file's.
    pub fn in_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }
}

impl Provider for Outside {
    fn search(&mut self, search: &Search<'_>) -> Result<Vec<Hit>, ProviderError> {
        let hits = match self.providers.get(search.provider) {
            None => Err("the configuration does not say how to reach it".to_owned()),
            Some(ProviderSpec { transport, max_reply_bytes }) => match transport {
                Transport::Command(words) => {
                    command::search(words, self.folder.as_deref(), *max_reply_bytes, search)
                }
                Transport::OpenViking(server) => {
                    openviking::search(server, *max_reply_bytes, search)
                }
                Transport::Mem0(server) => mem0::search(server, *max_reply_bytes, search),
            },
        };
        hits.map_err(|cause| {
            let message = format!("the provider `{}` failed: {cause}", search.provider);
            Failure::new("provider_unavailable", message, "check the provider's settings")
        })
    }
}

/// Stands in for a provider whose feature is off.
macro_rules! absent {
    ($module:ident, $feature:literal, $($argument:ty),+) => {
        #[cfg(not(feature = $feature))]
        mod $module {
            pub(super) fn search($(_: $argument,)+ _: &crate::Search<'_>) -> Result<Vec<crate::Hit>, String> {
                Err(format!("this build lacks the `{}` feature", $feature))
            }
        }
    };
}

absent!(command, "command", &[String], Option<&std::path::Path>, usize);
absent!(mem0, "mem0", &crate::config::Server, usize);
absent!(openviking, "openviking", &crate::config::Server, usize);
