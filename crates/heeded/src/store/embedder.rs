//! The optional local model, plugged into the index.

use std::path::{Path, PathBuf};

use heeded_embed::Model;
use heeded_memory::Embedder;
use heeded_receipts::Sha256;

pub(crate) struct LocalEmbedder(pub(crate) Model);

impl Embedder for LocalEmbedder {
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

pub(crate) fn model_folder(home: &Path) -> PathBuf {
    home.join("model")
}
