//! Finding an action's files on this machine: in which checkout, whether they exist, and what they
//! already hold.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::mem;
use std::path::{Path, PathBuf};

use globset::Glob;
use heeded_receipts::action::{Action, Change, File, OwnFiles, Place, Write};

use crate::Project;
use crate::project::{Checkouts, real_path, without_dots};

/// A larger file is not read, so all that is written to it counts as added.
const MAX_COMPARED_BYTES: u64 = 4 << 20;
/// One action opens at most this many files and folders, to compare them or to expand wildcards.
const MOST_OPENED: usize = 64;
/// A wildcard stands for at most this many files.
const MOST_EXPANDED: usize = 1024;

/// The machine on which an agent works on a project.
#[derive(Clone, Debug)]
pub struct Workplace {
    project: Project,
    heededs_home: Option<PathBuf>,
    hook_files: Vec<PathBuf>,
}

/// The placing of one action's files.
struct Placing {
    folder: PathBuf,
    users_home: Option<PathBuf>,
    checkouts: Checkouts,
    /// Heeded's own files and folders, without links.
    own: Vec<(PathBuf, OwnFiles)>,
    may_open: usize,
}

impl Workplace {
    /// The checkouts of this project.
    pub fn new(project: Project) -> Self {
        Self { project, heededs_home: None, hook_files: Vec::new() }
    }

    /// For calls that were recorded in a checkout which is not on this machine.
    pub fn of_absent_checkout(root: &Path) -> Self {
        Self::new(Project::at(root))
    }

    pub(crate) fn project(&self) -> &Project {
        &self.project
    }

    pub(crate) fn home(&self) -> Option<&Path> {
        self.heededs_home.as_deref()
    }

    pub(crate) fn with_home(self, home: &Path) -> Self {
        Self { heededs_home: Some(home.to_owned()), ..self }
    }

    pub(crate) fn with_hook_files(self, files: &[PathBuf]) -> Self {
        Self { hook_files: files.to_vec(), ..self }
    }

    /// Makes each path of an action relative to the checkout that it lies in. Relative paths start
    /// from `folder`. A line that a file already has is no longer among those that it gains.
    pub fn place(&self, action: &mut Action, folder: &Path) {
        if action.commands.is_empty() && action.reads.is_empty() && action.writes.is_empty() {
            return;
        }
        let mut placing = Placing::new(self, folder, !action.writes.is_empty());
        for commands in action.commands.chunk_by_mut(|one, next| one.folder == next.folder) {
            let found =
                commands.first().and_then(|first| placing.find(first.folder.clone(), true).pop());
            if let Some((mut folder, _)) = found {
                folder.is_tree = true;
                commands.iter_mut().for_each(|command| command.folder = folder.clone());
            }
        }
        for file in mem::take(&mut action.reads) {
            action.reads.extend(placing.find(file, true).into_iter().map(|(file, _)| file));
        }
        let names_the_home = action
            .line
            .as_ref()
            .is_some_and(|line| line.contains("$HEEDED_HOME") || line.contains("${HEEDED_HOME"));
        for mut write in mem::take(&mut action.writes) {
            if write.file.is_partial && names_the_home {
                write.reaches = Some(OwnFiles::Home);
            }
            // `rm` takes a link, and not what it leads to.
            let follows_links = write.change != Change::Delete;
            for (file, path) in placing.find(write.file.clone(), follows_links) {
                let mut placed = write.clone();
                placed.file = file;
                if let Some(path) = path {
                    placing.look_at(&mut placed, &path);
                }
                action.writes.push(placed);
            }
        }
    }
}

impl Placing {
    fn new(workplace: &Workplace, folder: &Path, has_writes: bool) -> Self {
        let folder = std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned());
        let has_hooks = |root: &Path| {
            workplace.hook_files.iter().any(|file| file.is_relative() && root.join(file).exists())
        };
        let mut checkouts = Checkouts::of(&workplace.project, has_hooks);
        let mut own = Vec::new();
        if has_writes {
            let roots: Vec<_> = checkouts
                .root_of(&real_path(&folder))
                .into_iter()
                .chain(checkouts.main())
                .collect();
            // A project may lie inside the folder that was given as the home.
            let home = workplace.heededs_home.as_deref().map(real_path);
            let home = home.filter(|home| !roots.iter().any(|root| root.starts_with(home)));
            own.extend(home.map(|home| (home, OwnFiles::Home)));
            for root in &roots {
                own.extend(
                    workplace
                        .hook_files
                        .iter()
                        .map(|file| (real_path(&root.join(file)), OwnFiles::Hooks)),
                );
            }
        }
        Self { folder, users_home: dirs::home_dir(), checkouts, own, may_open: MOST_OPENED }
    }

    /// The file, or those that its wildcard stands for, each with its real path if that is known.
    /// A link that is followed gives both its own name and its target.
    fn find(&mut self, file: File, follows_links: bool) -> Vec<(File, Option<PathBuf>)> {
        if file.is_partial || file.place != Place::AsWritten {
            return vec![(file, None)];
        }
        let absolute = match (Path::new(&file.path).strip_prefix("~"), &self.users_home) {
            (Ok(inside), Some(home)) => home.join(inside),
            _ => self.folder.join(&file.path),
        };
        let mut paths = self.expand(without_dots(&absolute));
        let links = paths.iter().filter(|path| follows_links && path.is_symlink());
        let targets: Vec<_> = links.map(|link| real_path(link)).collect();
        paths.extend(targets);
        paths.into_iter().map(|path| self.locate(&file, &path)).collect()
    }

    /// What the shell makes of a wildcard in the last name. With no match, the path stays.
    fn expand(&mut self, path: PathBuf) -> Vec<PathBuf> {
        let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let is_a_wildcard = name.contains(['*', '?']) && name.len() < 256 && !name.contains('{');
        let Some(folder) = path.parent().filter(|_| is_a_wildcard && self.open_one()) else {
            return vec![path];
        };
        let Ok(glob) = Glob::new(name).map(|glob| glob.compile_matcher()) else {
            return vec![path];
        };
        let fits = |found: &fs::DirEntry| {
            let is_hidden = found.file_name().as_encoded_bytes().starts_with(b".");
            glob.is_match(found.file_name()) && (name.starts_with('.') || !is_hidden)
        };
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        let mut found: Vec<_> =
            entries.filter(fits).map(|entry| entry.path()).take(MOST_EXPANDED).collect();
        found.sort();
        if found.is_empty() { vec![path] } else { found }
    }

    fn locate(&mut self, written: &File, path: &Path) -> (File, Option<PathBuf>) {
        // The last name is kept, since a rule may be about the link itself.
        let real = match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) => real_path(folder).join(name),
            _ => path.to_owned(),
        };
        let mut file = written.clone();
        (file.place, file.path) =
            match self.checkouts.inside(&real).or_else(|| self.checkouts.inside(path)) {
                Some(inside) => (Place::Checkout, with_slashes(&inside)),
                None => {
                    let in_home =
                        self.users_home.as_ref().and_then(|home| path.strip_prefix(home).ok());
                    (
                        Place::Outside,
                        with_slashes(
                            &in_home.map_or(path.to_owned(), |inside| Path::new("~").join(inside)),
                        ),
                    )
                }
            };
        if let Ok(found) = fs::symlink_metadata(&real) {
            file.is_tree = found.is_dir() && written.is_tree;
        }
        (file, Some(real))
    }

    fn look_at(&mut self, write: &mut Write, path: &Path) {
        let found = fs::symlink_metadata(path).ok();
        // What `find` or a variable stands for cannot be looked for.
        let is_a_pattern = write.file.path.contains(['*', '$']) && write.change != Change::Replace;
        write.exists = (found.is_some() || !is_a_pattern).then_some(found.is_some());
        let deletes = write.change == Change::Delete;
        // Moving a folder takes all that is in it, with no flag that says so.
        write.file.is_tree |= deletes && found.is_some_and(|found| found.is_dir());
        let real = if deletes { path.to_owned() } else { real_path(path) };
        let is_reached = |own: &Path| real.starts_with(own) || (deletes && own.starts_with(&real));
        let reached = self.own.iter().find(|(own, _)| is_reached(own) && own.exists()).cloned();

        match write.change {
            Change::Replace if !write.added.is_empty() => {
                if let Some(before) = self.text_of(path) {
                    compare(write, &before);
                }
            }
            Change::Append => write.removed = Some(Vec::new()),
            _ => {}
        }
        write.reaches = reached.as_ref().map(|(_, kind)| *kind);
        match reached {
            // Every file of a plugin is Heeded's, and so is every file of its home.
            Some((own, _)) if own.is_dir() => write.removed = None,
            // Settings that hold no hook of Heeded's have none to lose.
            Some((own, _)) if self.text_of(&own).is_some_and(|text| !text.contains("heeded")) => {
                write.removed = Some(Vec::new());
            }
            Some(_) => {}
            // An action may be sent to a server, which needs only the lines that are indented anew.
            None => {
                let added: HashSet<_> = write.added.iter().map(|line| line.trim()).collect();
                if let Some(removed) = &mut write.removed {
                    removed.retain(|line| added.contains(line.trim()));
                }
            }
        }
    }

    fn text_of(&mut self, path: &Path) -> Option<String> {
        fs::metadata(path).ok().filter(|found| {
            found.is_file() && found.len() <= MAX_COMPARED_BYTES && self.open_one()
        })?;
        fs::read_to_string(path).ok()
    }

    fn open_one(&mut self) -> bool {
        self.may_open.checked_sub(1).inspect(|left| self.may_open = *left).is_some()
    }
}

/// Leaves a write with the lines that the file really gains and loses.
pub(super) fn compare(write: &mut Write, before: &str) {
    let mut unmatched = HashMap::<&str, usize>::new();
    before.lines().for_each(|line| *unmatched.entry(line).or_default() += 1);
    write.added.retain(|line| match unmatched.get_mut(line.as_str()) {
        Some(count) if *count > 0 => {
            *count -= 1;
            false
        }
        _ => true,
    });
    let lost =
        unmatched.into_iter().flat_map(|(line, count)| std::iter::repeat_n(line.to_owned(), count));
    write.removed = Some(lost.collect());
}

fn with_slashes(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }
}
