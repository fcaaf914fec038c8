//! What a decision is about.

use std::io;
use std::path::{Path, PathBuf};

use heeded_adapter::Decision;
use heeded_receipts::ledger::{Kind, Ledger};
use heeded_receipts::{Json, Sha256};
use serde::{Deserialize, Serialize};

use crate::project::digest_of_file;
use crate::{Error, Project, Result};

/// What a decision is about. Its packet names it by digest.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Artifact {
    /// No file was given, so the decision is about the question itself.
    Question,
    /// A file, which is hashed when lessons are delivered and again when they are assessed.
    File {
        /// Its absolute path.
        path: String,
    },
}

impl Artifact {
    pub(crate) fn file(path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path).map_err(|cause| unreadable(path, &cause))?;
        let not_text = || unreadable(path, &io::Error::other("its name is not Unicode"));
        Ok(Self::File { path: absolute.to_str().ok_or_else(not_text)?.to_owned() })
    }

    /// The decision's baseline is the file's path, which stays private that way.
    pub(crate) fn baseline(&self) -> Json {
        match self {
            Self::Question => Json::Null,
            Self::File { path } => path.as_str().into(),
        }
    }

    pub(crate) fn of(decision: &Decision) -> Self {
        decision.baseline().as_str().map_or(Self::Question, |path| Self::File { path: path.into() })
    }

    /// Names the artifact as it is now. A question's digest is keyed, or it could be guessed.
    /// For a file that is elsewhere, its caller has to tell the digest.
    pub(crate) fn reference(
        &self,
        question: &str,
        ledger: &dyn Ledger,
        project: &Project,
        told: Option<Sha256>,
    ) -> Result<String> {
        Ok(match self {
            Self::Question if told.is_some() => {
                let message = "a digest was given, and no artifact that it is of";
                return Err(Error::new("artifact_unreadable", message, "name the artifact too"));
            }
            Self::Question => {
                let words = Vec::from_iter(question.split_whitespace()).join(" ");
                format!("question:{}", ledger.key_for(Kind("question"), words.as_bytes()))
            }
            Self::File { path } if project.is_elsewhere => {
                let untold = || {
                    Error::new(
                        "artifact_unreadable",
                        format!("the server cannot read the artifact {path}"),
                        "name it with --artifact, or give its artifact_sha256",
                    )
                };
                format!("sha256:{}", told.ok_or_else(untold)?)
            }
            Self::File { path } => {
                let (_, digest) = located(path.as_ref())?;
                if told.is_some_and(|told| told != digest) {
                    let message =
                        format!("the artifact {path} does not have the digest that was given");
                    return Err(Error::new("artifact_changed", message, "leave the digest out"));
                }
                format!("sha256:{digest}")
            }
        })
    }
}

/// An artifact as another machine needs it: with its absolute path and its digest.
pub(super) fn portable(
    path: Option<PathBuf>,
    told: Option<Sha256>,
) -> Result<(Option<PathBuf>, Option<Sha256>)> {
    match (path, told) {
        (Some(path), None) => located(&path).map(|(path, digest)| (Some(path), Some(digest))),
        given => Ok(given),
    }
}

/// A file's absolute path, and its digest.
fn located(path: &Path) -> Result<(PathBuf, Sha256)> {
    std::path::absolute(path)
        .and_then(|absolute| Ok((absolute, digest_of_file(path)?)))
        .map_err(|cause| unreadable(path, &cause))
}

fn unreadable(path: &Path, cause: &io::Error) -> Error {
    let message = format!("cannot read the artifact {}: {cause}", path.display());
    Error::new("artifact_unreadable", message, "check the path")
}
