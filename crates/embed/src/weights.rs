//! A safetensors file, read a tensor at a time. Nothing is loaded ahead, so a question costs one pass
//! over the file and a few megabytes.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use foldhash::HashMap;
use serde::Deserialize;

use crate::ModelError;
use crate::catalog::Pinned;

const MAX_HEADER_BYTES: u64 = 1 << 20;

pub(crate) struct Weights {
    file: File,
    start: u64,
    tensors: HashMap<String, Tensor>,
}

#[derive(Deserialize)]
struct Tensor {
    #[serde(default)]
    data_offsets: [u32; 2],
}

impl Weights {
    pub(crate) fn open(folder: &Path, pinned: &Pinned) -> Result<Self, ModelError> {
        let read = || {
            let (mut file, mut length) = (File::open(folder.join(pinned.name)).ok()?, [0; 8]);
            file.metadata().ok().filter(|it| it.len() == pinned.bytes)?;
            file.read_exact(&mut length).ok()?;
            let mut header = vec![0; u64::from_le_bytes(length).min(MAX_HEADER_BYTES) as usize];
            file.read_exact(&mut header).ok()?;
            Some(Self {
                file,
                start: 8 + header.len() as u64,
                tensors: serde_json::from_slice(&header).ok()?,
            })
        };
        read().ok_or_else(|| ModelError::broken(format_args!("{} is damaged", pinned.name)))
    }

    /// Fills `into` with a tensor's values from this one on.
    pub(crate) fn read(
        &mut self,
        name: &str,
        from: usize,
        into: &mut [f32],
    ) -> Result<(), ModelError> {
        let (skipped, wanted) = (4 * from as u64, size_of_val(into) as u64);
        let offsets = self.tensors.get(name).map(|it| it.data_offsets.map(u64::from));
        let offsets = offsets.filter(|[start, end]| start + skipped + wanted <= *end);
        let [start, _] =
            offsets.ok_or_else(|| ModelError::broken(format_args!("it lacks {name}")))?;
        self.file
            .seek(SeekFrom::Start(self.start + start + skipped))
            .map_err(ModelError::broken)?;
        self.file.read_exact(bytemuck::cast_slice_mut(into)).map_err(ModelError::broken)?;
        if cfg!(target_endian = "big") {
            into.iter_mut().for_each(|it| *it = f32::from_bits(it.to_bits().swap_bytes()));
        }
        Ok(())
    }
}
