//! A few bytes for each record, in blocks, for what every search reads of all of them.

use foldhash::HashMap;
use rusqlite::{Connection, OptionalExtension};

const BLOCK_BYTES: usize = 32 << 10;

/// A column's name, and the bytes that each record has in it. All zeros is nothing.
#[derive(Clone, Copy)]
pub(super) struct Column(pub(super) &'static str, pub(super) usize);

impl Column {
    /// Visits each record that has something.
    pub(super) fn each(
        self,
        db: &Connection,
        project: i64,
        mut visit: impl FnMut(u32, &[u8]),
    ) -> rusqlite::Result<()> {
        let mut statement =
            db.prepare_cached("SELECT block, cells FROM columns WHERE project = ? AND name = ?")?;
        let mut rows = statement.query((project, self.0))?;
        while let Some(row) = rows.next()? {
            let first = row.get::<_, u32>(0)?.saturating_mul(self.per_block());
            for (doc, cell) in
                (first..u32::MAX).zip(row.get_ref(1)?.as_blob()?.chunks_exact(self.1))
            {
                if cell.iter().any(|&byte| byte != 0) {
                    visit(doc, cell);
                }
            }
        }
        Ok(())
    }

    /// Sets cells or, where the bytes are empty, clears them.
    pub(super) fn write(
        self,
        db: &Connection,
        project: i64,
        cells: &[(u32, Vec<u8>)],
    ) -> rusqlite::Result<()> {
        let mut blocks = HashMap::<u32, Vec<u8>>::default();
        for (doc, cell) in cells {
            let (number, start) =
                (doc / self.per_block(), (doc % self.per_block()) as usize * self.1);
            let mut read = db.prepare_cached(
                "SELECT cells FROM columns WHERE project = ? AND name = ? AND block = ?",
            )?;
            let mut block = match blocks.remove(&number) {
                Some(block) => block,
                None => read
                    .query_row((project, self.0, number), |row| row.get(0))
                    .optional()?
                    .unwrap_or_default(),
            };
            if !cell.is_empty() {
                block.resize(block.len().max(start + self.1), 0);
            }
            let new = cell.iter().copied().chain(std::iter::repeat(0));
            block.iter_mut().skip(start).take(self.1).zip(new).for_each(|(byte, new)| *byte = new);
            blocks.insert(number, block);
        }
        let mut write = db.prepare_cached("REPLACE INTO columns VALUES (?, ?, ?, ?)")?;
        blocks.iter().filter(|(_, it)| !it.is_empty()).try_for_each(|(number, block)| {
            write.execute((project, self.0, number, block)).map(drop)
        })
    }

    fn per_block(self) -> u32 {
        (BLOCK_BYTES / self.1).max(1) as u32
    }
}
