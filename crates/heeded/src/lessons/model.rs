//! Installing and removing the optional local model.

use heeded_embed::Model;
use heeded_memory::Library;
use serde::Serialize;

use crate::store::{OpenProject, model_folder};
use crate::{Heeded, ModelOrigin, Progress, Result};
use heeded_memory::documents::Access;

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

impl Heeded {
    /// Installs the model for all of the home's projects, and embeds this one's lessons and passages.
    pub fn install_model(
        &self,
        origin: &ModelOrigin,
        mut progress: impl FnMut(Progress),
    ) -> Result<ModelStatus> {
        let project = self.owners_upkeep(true)?;
        heeded_embed::install(&model_folder(self.home_folder()), origin, &mut |done, total| {
            progress(Progress::Fetching { done, total })
        })?;
        self.model_status(&project, usize::MAX, &mut progress)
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
        Ok(heeded_embed::remove(&model_folder(self.home_folder()))?)
    }

    fn model_status(
        &self,
        project: &OpenProject,
        most: usize,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<ModelStatus> {
        let Some(model) = Model::open(&model_folder(self.home_folder())) else {
            return Ok(ModelStatus::default());
        };
        let (broken, sources) = (
            model.verify().err().map(|error| error.to_string()),
            Library(&project.ledger).sources()?,
        );
        let embedded = sources
            .iter()
            .filter(|(source, _)| source.access == Access::Embedded)
            .map(|(source, _)| Some(&source.name));
        let (most, mut waiting) = (if broken.is_some() { 0 } else { most }, 0);
        for source in [None].into_iter().chain(embedded) {
            waiting += project
                .with_index(|index| index.prepare(&project.ledger, source, most, progress))?;
        }
        Ok(ModelStatus { installed: true, encoders: model.names(), broken, waiting })
    }
}
