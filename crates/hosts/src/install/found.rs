//! Which hosts a repository and its user have.

use std::env;

use serde::Serialize;

use super::Installer;
use crate::Host;

/// A host that seems to be in use here.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct FoundHost {
    /// The host.
    pub host: Host,
    /// The files, folders and programs that show it.
    pub signs: Vec<String>,
    /// Whether Heeded is installed in it, for this project.
    pub installed: bool,
}

impl Installer<'_> {
    /// The hosts that have left a sign in this repository, in the user's home or on the PATH.
    pub fn found_hosts(&self) -> Vec<FoundHost> {
        let found = Host::ALL.into_iter().map(|host| FoundHost {
            host,
            signs: host.adapter().signs().iter().filter_map(|sign| self.described(sign)).collect(),
            installed: self.token_file(host.as_str()).exists()
                && (!host.has_hook_boundary() || host.has_hooks_in(&self.folder)),
        });
        found.filter(|found| !found.signs.is_empty()).collect()
    }

    /// A sign in a user's words, if it is there.
    fn described(&self, sign: &str) -> Option<String> {
        if let Some(program) = sign.strip_prefix('$') {
            let mut folders = Vec::from_iter(env::split_paths(&env::var_os("PATH")?)).into_iter();
            let is_there = folders.any(|folder| folder.join(program).is_file());
            return is_there.then(|| format!("`{program}` on the PATH"));
        }
        let path = match sign.strip_prefix("~/") {
            Some(name) => dirs::home_dir()?.join(name),
            None => self.folder.join(sign),
        };
        path.exists().then(|| sign.to_owned())
    }
}
