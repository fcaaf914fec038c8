//! The files of a recall that has no store.

use std::path::PathBuf;

use heeded_memory::Situation;
use heeded_memory::import::{self, Checkout, SourceFile};

use crate::project::real_path;
use crate::{Project, Result};

/// The files, and where the asker is among them. To name a folder is to work in it.
pub(super) fn read(paths: &[PathBuf], project: &Project) -> Result<(Vec<SourceFile>, Situation)> {
    let mut situation = Situation::default();
    situation.folder = project.working_folder();
    let (mut found, mut others) = (Vec::new(), Vec::new());
    for path in paths {
        let folder = real_path(&std::path::absolute(path).unwrap_or_else(|_| path.clone()));
        let root = project.root().filter(|root| folder.starts_with(root)).unwrap_or(&folder);
        let files =
            if path.is_dir() { Checkout::at(root).read_rule_files(&folder) } else { Vec::new() };
        // One of them stands for the folder itself.
        if files.len() > 1 {
            found.extend(files);
        } else {
            others.push(path.clone());
        }
        let inside = folder.strip_prefix(root).unwrap_or("".as_ref());
        if path.is_dir() && !situation.folder.starts_with(inside) {
            situation.folder = inside.to_owned();
        }
    }
    found.extend(import::read(&others, project.root())?.into_iter().map(SourceFile::asked_for));
    Ok((found, situation))
}
