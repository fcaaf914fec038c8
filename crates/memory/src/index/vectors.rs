//! Ranking by meaning. Each record's vector is kept in bytes, and its signs in a column: the signs
//! choose the candidates, and the bytes score them.

use heeded_receipts::Sha256;
use heeded_receipts::ledger::Key;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};

use super::collection::Collection;
use super::columns::Column;
use super::rank::{self, Matches};
use super::{Project, Reader};
use crate::{MemoryError, Progress};

/// The signs of a vector's first 768 values.
pub(super) const SIGNS: Column = Column("signs", 96);

const BY_SIGNS: usize = 1000;
const BY_WORDS: usize = 100;
/// How many records are embedded between two commits.
const STEP: usize = 128;
/// What one standard deviation of closeness is worth, where the best match of words is worth 1.
const WORTH: f32 = 0.3;
/// Among a few records, or a shortlist, closeness spreads less than it really does.
const LEAST_SPREAD: f32 = 0.08;

/// Turns texts into vectors. The dot product of a question's and a passage's says how close they
/// are, and spreads by about 0.1 among unrelated passages. A failure is `None`, and words decide alone.
pub trait Embedder: Send + Sync {
    /// Differs whenever the vectors would.
    fn identity(&self) -> Sha256;

    /// The dot product from which a passage bears on a question.
    fn floor(&self) -> f32;

    /// A question's vector.
    fn question(&self, text: &str) -> Option<Vec<f32>>;

    /// Each passage's vector.
    fn passages(&self, texts: &[&str]) -> Option<Vec<Vec<f32>>>;
}

/// Embeds at most `most` of the records that have no vector, and says how many still have none.
pub(super) fn catch_up(
    db: &mut Connection,
    of: Collection<'_>,
    model: &dyn Embedder,
    most: usize,
    progress: &mut dyn FnMut(Progress),
) -> Result<u64, MemoryError> {
    let Some(project) = Project::find(db, of)? else { return Ok(0) };
    if project.model != model.identity().to_string() {
        let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        db.execute("DELETE FROM vectors WHERE project = ?", [project.id])?;
        db.execute("DELETE FROM columns WHERE project = ? AND name = ?", (project.id, SIGNS.0))?;
        db.execute(
            "UPDATE docs SET has_vector = 0 WHERE project = ? AND has_vector",
            [project.id],
        )?;
        db.execute(
            "UPDATE projects SET model = ? WHERE id = ?",
            (model.identity().to_string(), project.id),
        )?;
        db.commit()?;
    }
    let waiting = "FROM docs INDEXED BY docs_without_vector WHERE project = ? AND has_vector = 0";
    let total: usize =
        db.query_row(&format!("SELECT count(*) {waiting}"), [project.id], |row| row.get(0))?;
    for done in (0..total.min(most)).step_by(STEP) {
        progress(Progress::Embedding { done: done as u64, total: total as u64 });
        // The newest first, since a lesson that was just saved is the likeliest to be wanted.
        let sql = format!("SELECT doc, key {waiting} ORDER BY doc DESC LIMIT ?");
        let next = db
            .prepare(&sql)?
            .query_map((project.id, STEP.min(most - done)), |row| row.try_into())?
            .collect::<Result<Vec<(u32, _)>, _>>()?;
        let mut texts = Vec::new();
        for (doc, key) in next {
            let entry =
                of.ledger.get(of.kind(), Key(key))?.map(|it| of.entry(&it)).transpose()?.flatten();
            texts.extend(entry.map(|it| (doc, it.text())));
        }
        let Some(vectors) =
            model.passages(&Vec::from_iter(texts.iter().map(|(_, text)| text.as_str())))
        else {
            return Ok((total - done) as u64);
        };
        store(db, project.id, &model.identity().to_string(), texts.into_iter().zip(vectors))?;
    }
    Ok(total.saturating_sub(most) as u64)
}

/// The model ran with no lock held, so each record may have changed meanwhile, or the model itself.
fn store(
    db: &mut Connection,
    project: i64,
    model: &str,
    made: impl Iterator<Item = ((u32, String), Vec<f32>)>,
) -> rusqlite::Result<()> {
    let (db, mut signs) =
        (db.transaction_with_behavior(TransactionBehavior::Immediate)?, Vec::new());
    let sql = "UPDATE docs SET has_vector = 1
        WHERE project = ?1 AND doc = ?2 AND said = ?3 AND ?4 = (SELECT model FROM projects WHERE id = ?1)";
    for ((doc, text), vector) in made {
        if db.prepare_cached(sql)?.execute((project, doc, digest(&text), model))? == 1 {
            let step = vector.iter().fold(f32::MIN_POSITIVE, |most, it| most.max(it.abs())) / 127.0;
            let bytes =
                Vec::from_iter(vector.iter().map(|it| ((it / step).round() as i8).cast_unsigned()));
            db.prepare_cached("REPLACE INTO vectors VALUES (?, ?, ?, ?)")?
                .execute((project, doc, step, bytes))?;
            signs.push((doc, signs_of(&vector)));
        }
    }
    SIGNS.write(&db, project, &signs)?;
    db.commit()
}

/// Tells whether a record's text has changed.
pub(super) fn digest(text: &str) -> i64 {
    std::hash::BuildHasher::hash_one(&foldhash::quality::FixedState::default(), text).cast_signed()
}

/// Adds the records that are close to a question, and makes each score one of words and meaning.
pub(super) fn fuse(
    reader: &Reader<'_>,
    model: &dyn Embedder,
    question: &str,
    matches: &mut Matches,
) -> Result<(), MemoryError> {
    let is_usable = reader.project.model == model.identity().to_string()
        && question.contains(char::is_alphanumeric);
    let Some(question) = is_usable.then(|| model.question(question)).flatten() else {
        return Ok(());
    };
    let (mut close, expired) = (Vec::new(), rank::out_of_force(reader)?);
    let mut candidates = nearest(reader, &signs_of(&question))?;
    candidates.extend(rank::best_first(matches.found.clone()).take(BY_WORDS).map(|it| it.doc));
    candidates.sort_unstable();
    candidates.dedup();
    let mut read = reader
        .db
        .prepare_cached("SELECT step, vector FROM vectors WHERE project = ? AND doc = ?")?;
    for doc in candidates.into_iter().filter(|it| !expired.contains(it)) {
        let product = |row: &rusqlite::Row<'_>| {
            let pairs = row.get_ref(1)?.as_blob()?.iter().zip(&question);
            Ok(row.get::<_, f32>(0)?
                * pairs.map(|(byte, it)| f32::from(byte.cast_signed()) * it).sum::<f32>())
        };
        close.extend(
            read.query_row((reader.project.id, doc), product)
                .optional()?
                .map(|it| (doc, it - model.floor())),
        );
    }

    let mean = close.iter().map(|(_, it)| it).sum::<f32>() / close.len() as f32;
    let spread =
        (close.iter().map(|(_, it)| (it - mean).powi(2)).sum::<f32>() / close.len() as f32).sqrt();
    matches.add_meaning(&close, |closeness| WORTH * (closeness - mean) / spread.max(LEAST_SPREAD));
    Ok(())
}

fn nearest(reader: &Reader<'_>, signs: &[u8]) -> rusqlite::Result<Vec<u32>> {
    let mut distances = Vec::new();
    SIGNS.each(&reader.db, reader.project.id, |doc, cell| {
        let words = cell.as_chunks().0.iter().zip(signs.as_chunks().0);
        distances.push((
            words
                .map(|(a, b)| (u64::from_ne_bytes(*a) ^ u64::from_ne_bytes(*b)).count_ones())
                .sum::<u32>(),
            doc,
        ));
    })?;
    if distances.len() > BY_SIGNS {
        distances.select_nth_unstable(BY_SIGNS);
    }
    Ok(distances.into_iter().take(BY_SIGNS).map(|(_, doc)| doc).collect())
}

fn signs_of(vector: &[f32]) -> Vec<u8> {
    let byte = |values: &[f32]| values.iter().fold(0, |byte, it| byte << 1 | u8::from(*it > 0.0));
    let mut signs = Vec::from_iter(vector.chunks(8).map(byte));
    signs.resize(SIGNS.1, 0);
    // So that no cell is all zeros.
    signs[0] |= 1;
    signs
}
