//! Patterns that tie a lesson to files.

use std::fmt;
use std::path::Path;
use std::str::FromStr;

use globset::GlobBuilder;
use serde::{Deserialize, Serialize};

use crate::MemoryError;

const MAX_GLOB_BYTES: usize = 512;

/// A file pattern, relative to the project's root. One without a `/` matches in every folder, and one
/// that starts with `!` takes files away from the others.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
pub struct Glob(pub(crate) String);

impl Glob {
    /// Whether it covers this path.
    pub fn matches(&self, path: &Path) -> bool {
        !self.excludes() && !self.among(&[path]).is_empty()
    }

    pub(crate) fn excludes(&self) -> bool {
        self.0.starts_with('!')
    }

    /// The places in a list of the paths that it is about, whether it covers or excludes them.
    pub(crate) fn among(&self, paths: &[impl AsRef<Path>]) -> Vec<usize> {
        let Ok(matcher) = self.compile().map(|glob| glob.compile_matcher()) else {
            return Vec::new();
        };
        (0..paths.len()).filter(|&at| matcher.is_match(&paths[at])).collect()
    }

    /// Every file in a folder of the project.
    pub(crate) fn all_in(folder: &str) -> Self {
        Self(format!("{}/**", globset::escape(folder)))
    }

    /// Such a pattern says nothing about where a lesson applies.
    pub(crate) fn covers_everything(&self) -> bool {
        matches!(self.0.as_str(), "*" | "**" | "**/*" | "*.*" | "**/*.*" | "**/**")
    }

    /// The same pattern, taken as relative to a folder of the project.
    pub(crate) fn under(&self, folder: &str) -> Self {
        let (folder, pattern) = (globset::escape(folder), self.spelled_out());
        let sign = if self.excludes() { "!" } else { "" };
        // Some people write a package's globs from the root.
        if pattern.starts_with(&format!("{folder}/")) {
            return self.clone();
        }
        Self(format!("{sign}{folder}/{pattern}"))
    }

    fn compile(&self) -> Result<globset::Glob, globset::Error> {
        GlobBuilder::new(&self.spelled_out()).literal_separator(true).build()
    }

    fn spelled_out(&self) -> String {
        let written = self.0.strip_prefix('!').unwrap_or(&self.0);
        let anywhere = if written.trim_end_matches('/').contains('/') { "" } else { "**/" };
        let inside = if written.ends_with('/') { "**" } else { "" };
        let relative = written.trim_start_matches("./").trim_start_matches('/');
        format!("{anywhere}{relative}{inside}")
    }
}

impl FromStr for Glob {
    type Err = MemoryError;

    fn from_str(text: &str) -> Result<Self, MemoryError> {
        let text = text.trim();
        let invalid = |cause: &str| Err(MemoryError::BadGlob(cause.to_owned()));
        if text.is_empty() || text.len() > MAX_GLOB_BYTES || text.contains(char::is_control) {
            return invalid("it must be 1 to 512 bytes, with no control characters");
        }
        // The matcher panics on a pattern that is nested deeply enough.
        if text.matches('{').count() > 16 {
            return invalid("it has more than 16 groups in braces");
        }
        let glob = Self(text.to_owned());
        match glob.compile() {
            Ok(_) => Ok(glob),
            Err(error) => invalid(&error.kind().to_string()),
        }
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_as_in_rule_files() {
        for (glob, path, expected) in [
            ("*.rs", "crates/a/lib.rs", true),
            ("src/*.rs", "src/lib.rs", true),
            ("src/*.rs", "src/deep/lib.rs", false),
            ("./src/**/*.{ts,tsx}", "src/deep/page.tsx", true),
            ("migrations/", "db/migrations/001.sql", true),
            ("/Makefile", "docs/Makefile", false),
        ] {
            let glob: Glob = glob.parse().unwrap();
            assert_eq!(glob.matches(Path::new(path)), expected, "{glob} on {path}");
        }
    }
}
