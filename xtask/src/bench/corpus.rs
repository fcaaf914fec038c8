//! Seeded synthetic lessons, whose word frequencies follow Zipf's law as those of real text do.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use fastrand::Rng;

const VOCABULARY: f64 = 30_000.0;
const GRAMMAR: [&str; 8] = ["the", "a", "to", "before", "with", "never", "in", "and"];

pub(crate) struct Corpus(Rng);

impl Corpus {
    pub(crate) fn new(seed: u64) -> Self {
        Self(Rng::with_seed(seed))
    }

    /// Writes JSON Lines without ids, so that the import has to look for restatements.
    pub(crate) fn write_lessons(&mut self, file: &Path, count: usize) -> Result<()> {
        let mut out = BufWriter::new(File::create(file)?);
        for _ in 0..count {
            let length = self.0.usize(10..=30);
            writeln!(out, r#"{{"text":"{}."}}"#, self.sentence(length))?;
        }
        Ok(out.flush()?)
    }

    pub(crate) fn question(&mut self) -> String {
        let length = self.0.usize(3..=10);
        format!("how do I {}?", self.sentence(length))
    }

    fn sentence(&mut self, length: usize) -> String {
        Vec::from_iter((0..length).map(|_| self.word())).join(" ")
    }

    fn word(&mut self) -> String {
        if self.0.u8(..10) < 3 {
            return GRAMMAR[self.0.usize(..GRAMMAR.len())].to_owned();
        }
        let mut rank = VOCABULARY.powf(self.0.f64()) as usize;
        let mut word = String::from("z");
        while rank > 0 {
            word.push(char::from(b"aiou"[rank % 4]));
            word.push(char::from(b"bdfgkmnprtvx"[rank / 4 % 12]));
            rank /= 48;
        }
        word
    }
}
