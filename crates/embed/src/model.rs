//! The installed encoders, as one model.

use std::fs::{self, File};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use heeded_receipts::Sha256;
use rayon::prelude::*;

use crate::catalog::{ENCODERS, Encoder, VOCABULARY};
use crate::install::copy_checked;
use crate::tokenizer::Tokenizer;
use crate::weights::Weights;
use crate::{ModelError, bert};

/// A question is embedded while its asker waits.
const QUESTION_TOKENS: usize = 48;
const PASSAGE_TOKENS: usize = 192;
/// Enough to pay for a pass over the weights, and few enough to stay in the CPU's cache.
const BATCH_TOKENS: usize = 512;

/// Turns texts into vectors. The dot product of a question's and a passage's says how close they are.
pub struct Model {
    folder: PathBuf,
    encoders: Vec<&'static Encoder>,
    tokenizer: OnceLock<Option<Tokenizer>>,
}

impl Model {
    /// The model in a folder, if there is one. Nothing is read until it is used.
    pub fn open(folder: &Path) -> Option<Self> {
        let encoders =
            Vec::from_iter(ENCODERS.iter().filter(|it| folder.join(it.weights.name).exists()));
        (!encoders.is_empty()).then(|| Self {
            folder: folder.to_owned(),
            encoders,
            tokenizer: OnceLock::new(),
        })
    }

    /// Its encoders, as Hugging Face names them.
    pub fn names(&self) -> Vec<&'static str> {
        self.encoders.iter().map(|it| it.repository).collect()
    }

    /// Differs whenever the vectors would.
    pub fn identity(&self) -> Sha256 {
        let each = self
            .encoders
            .iter()
            .map(|it| format!("{} {} {PASSAGE_TOKENS} ", it.weights.sha256, it.scale));
        Sha256::of(String::from_iter(each))
    }

    /// The dot product from which a passage bears on a question. Among the passages of one
    /// project, products spread by about 0.1.
    pub fn floor(&self) -> f32 {
        self.encoders.iter().map(|it| self.share(it) * it.floors[self.encoders.len() - 1]).sum()
    }

    /// Checks every file against its pinned digest. Using the model checks only what is cheap to.
    pub fn verify(&self) -> Result<(), ModelError> {
        self.encoders.iter().map(|it| &it.weights).chain([&VOCABULARY]).try_for_each(|pinned| {
            let path = self.folder.join(pinned.name);
            copy_checked(
                File::open(&path).map_err(ModelError::file(&path))?,
                io::sink(),
                pinned,
                &mut |_| {},
            )
        })
    }

    /// A question's vector.
    pub fn question(&self, text: &str) -> Result<Vec<f32>, ModelError> {
        Ok(self.embed(&[text], 0, QUESTION_TOKENS)?.concat())
    }

    /// Each passage's vector.
    pub fn passages(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>, ModelError> {
        self.embed(texts, 1, PASSAGE_TOKENS)
    }

    /// The encoders' vectors end to end, so that one dot product is the weighted sum of their cosines.
    fn embed(
        &self,
        texts: &[&str],
        prefix: usize,
        most: usize,
    ) -> Result<Vec<Vec<f32>>, ModelError> {
        let tokenizer = self.tokenizer()?;
        let encode = |encoder: &Encoder| {
            let tokens = texts
                .iter()
                .map(|it| tokenizer.tokens(&[encoder.prefixes[prefix], it].concat(), most));
            let (tokens, mut vectors, mut size) = (Vec::from_iter(tokens), Vec::new(), 0);
            let batches = tokens.split_inclusive(|text| {
                size = (size + text.len()) * usize::from(size + text.len() < BATCH_TOKENS);
                size == 0
            });
            for batch in batches {
                vectors.extend(bert::encode(
                    Weights::open(&self.folder, &encoder.weights)?,
                    encoder.layers,
                    batch,
                )?);
            }
            Ok::<_, ModelError>(vectors)
        };
        // In the kernels' own pool, so that no matrix is handed from one thread to another.
        let outcomes = catch_unwind(AssertUnwindSafe(|| {
            self.encoders.par_iter().map(|it| encode(it)).collect::<Result<Vec<_>, _>>()
        }));
        let mut joined = vec![Vec::new(); texts.len()];
        for (encoder, vectors) in self
            .encoders
            .iter()
            .zip(outcomes.map_err(|_| ModelError::broken("it did not finish"))??)
        {
            let scale = self.share(encoder).sqrt();
            joined
                .iter_mut()
                .zip(vectors)
                .for_each(|(all, part)| all.extend(part.iter().map(|it| it * scale)));
        }
        Ok(joined)
    }

    fn share(&self, encoder: &Encoder) -> f32 {
        encoder.scale / self.encoders.len() as f32
    }

    fn tokenizer(&self) -> Result<&Tokenizer, ModelError> {
        let read = || {
            let text = fs::read_to_string(self.folder.join(VOCABULARY.name)).ok()?;
            (Sha256::of(&text).to_string() == VOCABULARY.sha256).then(|| Tokenizer::new(&text))
        };
        self.tokenizer
            .get_or_init(read)
            .as_ref()
            .ok_or_else(|| ModelError::broken("its vocabulary is damaged"))
    }
}
