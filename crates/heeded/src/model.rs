//! The optional local model, plugged into the index.

use std::path::{Path, PathBuf};

use heeded_embed::Model;
use heeded_memory::{Embedder, Library};
use serde::Serialize;

use crate::documents::Access;
use crate::session::Session;
use crate::{Heeded, ModelOrigin, Progress, Result, Sha256};

/// How the home's model stands.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct ModelStatus {
    /// Whether there is one.
    pub installed: bool,
    /// Its encoders, as Hugging Face names them.
    pub encoders: Vec<&'static str>,
    /// Why it cannot be trusted to work.
    pub broken: Option<String>,
    /// This project's lessons and passages that have no vector yet, and so are found by words alone.
    pub waiting: u64,
}

pub(crate) struct Plugged(pub(crate) Model);

impl Embedder for Plugged {
    fn identity(&self) -> Sha256 {
        self.0.identity()
    }

    fn floor(&self) -> f32 {
        self.0.floor()
    }

    fn question(&self, text: &str) -> Option<Vec<f32>> {
        self.0.question(text).ok()
    }

    fn passages(&self, texts: &[&str]) -> Option<Vec<Vec<f32>>> {
        self.0.passages(texts).ok()
    }
}

pub(crate) fn folder_in(home: &Path) -> PathBuf {
    home.join("model")
}

impl Heeded {
    /// Installs the model for all of the home's projects, and embeds this one's lessons and passages.
    pub fn install_model(
        &self,
        origin: &ModelOrigin,
        mut progress: impl FnMut(Progress),
    ) -> Result<ModelStatus> {
        let session = self.owners_upkeep(true)?;
        heeded_embed::install(&folder_in(self.home_folder()), origin, &mut |done, total| {
            progress(Progress::Fetching { done, total })
        })?;
        self.model_status(&session, usize::MAX, &mut progress)
    }

    /// Embeds whatever of this project has no vector yet.
    pub fn embed_all(&self, mut progress: impl FnMut(Progress)) -> Result<ModelStatus> {
        self.model_status(&*self.owners_memory()?, usize::MAX, &mut progress)
    }

    /// Checks the model's files against their digests.
    pub fn model(&self) -> Result<ModelStatus> {
        self.model_status(&*self.owners_memory()?, 0, &mut |_| {})
    }

    /// Deletes the model. Searches go by words again.
    pub fn remove_model(&self) -> Result<()> {
        self.owners_upkeep(false)?;
        Ok(heeded_embed::remove(&folder_in(self.home_folder()))?)
    }

    fn model_status(
        &self,
        session: &Session,
        most: usize,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<ModelStatus> {
        let Some(model) = Model::open(&folder_in(self.home_folder())) else {
            return Ok(ModelStatus::default());
        };
        let (broken, sources) =
            (model.verify().err().map(|it| it.to_string()), Library(&session.ledger).sources()?);
        let embedded = sources
            .iter()
            .filter(|(it, _)| it.access == Access::Embedded)
            .map(|(it, _)| Some(&it.name));
        let (most, mut waiting) = (if broken.is_some() { 0 } else { most }, 0);
        for source in [None].into_iter().chain(embedded) {
            waiting += session
                .with_index(|index| index.prepare(&session.ledger, source, most, progress))?;
        }
        Ok(ModelStatus { installed: true, encoders: model.names(), broken, waiting })
    }
}
