//! Finding the files of an import: those named, those in named folders, and those they include.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use heeded_receipts::Sha256;
use heeded_receipts::text::decode;
use indexmap::IndexMap;
use walkdir::WalkDir;

use super::parsed::Mention;
use super::rule_files::governed_by;
use super::stamp::has_changed_within;
use super::{Following, ImportError, Layout, SkipReason, SourceFile, Stamps, Unfinished, parse};

/// How large an imported file may be.
pub const MAX_FILE_BYTES: u64 = 256 * 1024 * 1024;
/// A hook may have to read a followed file, or all of a followed folder.
const MAX_FOLLOWED_BYTES: u64 = 1024 * 1024;
const MOST_FOLLOWED_IN_A_FOLDER: usize = 200;
/// A file that looks unfinished for longer than this is meant to be so.
const TIME_TO_FINISH: Duration = Duration::from_secs(60);

/// Stands for standard input or a pipe.
const STREAM: &str = "(stdin)";
const OUTSIDE: &str = "is outside the project; import it by name";

/// Reads files, folders of `.md` and `.mdc` files, or `-` for standard input, and what they
/// include. A file inside `root` is named relative to it, so that every checkout agrees.
pub fn read(paths: &[PathBuf], root: Option<&Path>) -> Result<Vec<SourceFile>, ImportError> {
    let mut reader = Reader::new(root, root);
    paths.iter().try_for_each(|path| reader.named(path))?;
    Ok(reader.finish().0)
}

pub(super) struct Reader<'a> {
    /// The folder that files are named from.
    root: Option<&'a Path>,
    /// The folder that nested files are nested in.
    checkout: Option<&'a Path>,
    /// By real path, so that a symlink and its target are one file, and a cycle ends.
    files: IndexMap<PathBuf, SourceFile>,
    /// Each with the folder of the named file that led to it.
    unfollowed: VecDeque<(PathBuf, PathBuf)>,
    /// The files that are not wanted, unless another one includes them.
    replaced: Vec<PathBuf>,
    /// Whether the files come with the checkout, and nobody has named them just now.
    is_unattended: bool,
    pub(super) stamps: Stamps,
}

impl<'a> Reader<'a> {
    pub(super) fn new(root: Option<&'a Path>, checkout: Option<&'a Path>) -> Self {
        Self {
            root,
            checkout,
            files: IndexMap::new(),
            unfollowed: VecDeque::new(),
            replaced: Vec::new(),
            is_unattended: false,
            stamps: Stamps::default(),
        }
    }

    pub(super) fn named(&mut self, path: &Path) -> Result<(), ImportError> {
        if path == Path::new("-") {
            self.stream(path, io::stdin().lock())
        } else if path.is_dir() {
            self.folder(path)
        } else if path.is_file() {
            let real = canonical(path)?;
            self.file(path, real.parent().unwrap_or(&real), true)?;
            self.note_place(path, &real);
            Ok(())
        } else {
            self.stream(path, File::open(path).map_err(unreadable(path))?)
        }
    }

    /// Reads a rule file that a search has found, and gives its name.
    pub(super) fn found(&mut self, path: &Path) -> String {
        self.is_unattended = true;
        let real = canonical(path).unwrap_or_else(|_| path.to_owned());
        if let Err(error) = self.file(path, self.checkout.unwrap_or(path), false) {
            self.add_unreadable(&real, &error, false);
        }
        self.note_place(path, &real);
        self.name_of(&real)
    }

    /// Reads a file or a folder that was imported under this name, and may be gone.
    pub(super) fn followed(&mut self, path: &Path, name: &str) {
        self.is_unattended = true;
        self.stamps.add(path);
        let is_gone = path.try_exists().is_ok_and(|exists| !exists);
        if is_gone || self.replaced.iter().any(|replaced| replaced == path) {
            return self.replaced.push(if name.ends_with('/') {
                path.join("")
            } else {
                path.into()
            });
        }
        let is_plain = path.is_file() || path.is_dir();
        let read = if is_plain {
            self.named(path)
        } else {
            Err(unreadable(path)(io::ErrorKind::InvalidInput.into()))
        };
        if let Err(error) = read {
            self.add_unreadable(path, &error, true);
        }
        // It has become a link, so its lessons are now its target's.
        if let Some(real) = canonical(path).ok().filter(|real| real != path && real.is_file()) {
            let mut link = SourceFile::empty(name.to_owned(), Layout::Markdown);
            link.includes.insert(self.name_of(&real));
            self.add(path.to_owned(), link);
        }
    }

    pub(super) fn replace(&mut self, files: Vec<PathBuf>) {
        self.replaced.extend(files);
    }

    pub(super) fn add(&mut self, path: PathBuf, source: SourceFile) {
        self.files.insert(path, source);
    }

    /// Follows the includes, and ties each file's lessons to the folders that it governs.
    pub(super) fn finish(mut self) -> (Vec<SourceFile>, Stamps) {
        while let Some((file, folder)) = self.unfollowed.pop_front() {
            self.follow_mentions(&file, &folder);
        }
        for path in std::mem::take(&mut self.replaced) {
            let is_a_folder = path.to_string_lossy().ends_with(std::path::is_separator);
            let name = self.name_of(&path).trim_end_matches('/').to_owned();
            let mut gone = match is_a_folder {
                true => SourceFile::empty(name + "/", Layout::Folder),
                false => SourceFile::empty(name, Layout::Gone),
            };
            gone.is_named = false;
            self.files.entry(path).or_insert(gone);
        }
        let mut files = Vec::from_iter(self.files.into_values());
        pass_on_places(&mut files);
        files.iter_mut().for_each(SourceFile::confine);
        (files, self.stamps)
    }

    /// A folder includes its files, so that one that is deleted or renamed leaves with its lessons.
    fn folder(&mut self, path: &Path) -> Result<(), ImportError> {
        let real = canonical(path)?;
        let mut folder = SourceFile::empty(format!("{}/", self.name_of(&real)), Layout::Folder);
        for file in files_under(path, &["md", "mdc"])? {
            let real_file = canonical(&file)?;
            self.stamps.add(file.parent().unwrap_or(path));
            match self.file(&file, &real, false) {
                Err(error) if self.is_unattended => self.add_unreadable(&real_file, &error, false),
                read => read?,
            }
            self.note_place(&file, &real_file);
            folder.includes.insert(self.name_of(&real_file));
        }
        if folder.includes.is_empty() {
            folder.parsed.note("it holds no .md or .mdc file");
        }
        let is_small = folder.includes.len() <= MOST_FOLLOWED_IN_A_FOLDER;
        folder.following = if is_small { Following::Starts } else { Following::Stops };
        self.files.insert(real, folder);
        Ok(())
    }

    fn file(&mut self, path: &Path, folder: &Path, is_named: bool) -> Result<(), ImportError> {
        self.stamps.add(path);
        let real = canonical(path)?;
        let bytes = real.metadata().map_err(unreadable(path))?.len();
        if !self.files.contains_key(&real) {
            self.check(path, &real, bytes)?;
            let file = File::open(&real).map_err(unreadable(path))?;
            let source = load(path, file, self.name_of(&real), self.is_unattended)?;
            self.files.insert(real.clone(), SourceFile { is_named: false, ..source });
            self.unfollowed.push_back((real.clone(), folder.to_owned()));
        }
        if let Some(source) = self.files.get_mut(&real).filter(|_| is_named) {
            let is_prose = matches!(source.parsed.layout, Layout::Markdown | Layout::Cursor);
            let is_followed = is_prose && bytes <= MAX_FOLLOWED_BYTES;
            source.following = if is_followed { Following::Starts } else { Following::Stops };
            source.is_named = true;
        }
        Ok(())
    }

    fn check(&self, path: &Path, real: &Path, bytes: u64) -> Result<(), ImportError> {
        let refused =
            |cause: &str| Err(ImportError::Malformed(path.to_owned(), format!("it {cause}")));
        if bytes > MAX_FILE_BYTES {
            Err(ImportError::TooLarge(path.to_owned()))
        } else if self.is_unattended && bytes > MAX_FOLLOWED_BYTES {
            refused("is over the limit of 1 MiB for a rule file; import it by name")
        } else if self.is_unattended && self.checkout.is_some_and(|root| !real.starts_with(root)) {
            refused(OUTSIDE)
        } else {
            Ok(())
        }
    }

    fn add_unreadable(&mut self, real: &Path, error: &ImportError, is_named: bool) {
        let mut source = SourceFile::empty(self.name_of(real), Layout::Markdown);
        source.distrust(error.cause());
        self.files.insert(real.to_owned(), SourceFile { is_named, ..source });
    }

    /// A link governs the folder that it stands in, and not its target's.
    fn note_place(&mut self, path: &Path, real: &Path) {
        let inside = || {
            let folder = dunce::canonicalize(std::path::absolute(path).ok()?.parent()?).ok()?;
            Some(folder.strip_prefix(self.checkout?).ok()?.join(path.file_name()?))
        };
        let governed = inside().map(|file| governed_by(&file)).unwrap_or_default();
        self.files
            .get_mut(real)
            .into_iter()
            .for_each(|source| _ = source.governs.insert(governed.clone()));
    }

    fn stream(&mut self, path: &Path, content: impl Read) -> Result<(), ImportError> {
        if !self.files.contains_key(path) {
            let mut source = load(path, content, STREAM.to_owned(), false)?;
            // The next stream may be about something else altogether.
            source.parsed.is_partial = true;
            for mention in std::mem::take(&mut source.parsed.mentions) {
                if mention.is_alone {
                    let cause = "a pipe has no folder to look in".into();
                    source.parsed.skip(mention.line, SkipReason::Include(cause));
                }
            }
            self.files.insert(path.to_owned(), source);
        }
        Ok(())
    }

    fn follow_mentions(&mut self, file: &Path, folder: &Path) {
        let mentions = self.files.get_mut(file).map(|it| std::mem::take(&mut it.parsed.mentions));
        for mention in mentions.unwrap_or_default() {
            let (included, problem) = match self.resolve(&mention, file, folder) {
                Ok(Some(target)) => {
                    let problem = self.file(&target, folder, false).err().map(|e| e.to_string());
                    (Some(self.name_of(&target)), problem)
                }
                Ok(None) => (None, None),
                Err(problem) => (None, Some(format!("{} {problem}", mention.path))),
            };
            if let Some(source) = self.files.get_mut(file) {
                source.includes.extend(included);
                if let Some(problem) = problem {
                    source.parsed.skip(mention.line, SkipReason::Include(problem));
                }
            }
        }
    }

    /// The file that a mention includes. `None` when it is only text, such as `@types/node`.
    ///
    /// A rule file comes with a clone, so it is not trusted to reach outside its project, or for
    /// a file like `.env`.
    fn resolve(
        &self,
        mention: &Mention,
        from: &Path,
        folder: &Path,
    ) -> Result<Option<PathBuf>, &'static str> {
        if mention.path.starts_with('~') {
            return Err(OUTSIDE);
        }
        let bases = [from.parent(), self.root].into_iter().flatten();
        let mut targets =
            bases.filter_map(|base| dunce::canonicalize(base.join(&mention.path)).ok());
        let Some(target) = targets.find(|target| target.is_file()) else {
            return if mention.is_alone { Err("does not exist") } else { Ok(None) };
        };
        let repository = folder.ancestors().find(|above| above.join(".git").exists());
        if ![Some(folder), self.root, repository].iter().flatten().any(|it| target.starts_with(it))
        {
            Err(OUTSIDE)
        } else if is_prose(&target) || target.file_name().is_some_and(|name| name == "README") {
            Ok(Some(target))
        } else {
            Err("is not Markdown or text")
        }
    }

    fn name_of(&self, real: &Path) -> String {
        name_within(self.root, real)
    }
}

/// Has each included file govern what the files that lead to it do.
fn pass_on_places(files: &mut [SourceFile]) {
    let places: IndexMap<_, _> = files.iter().map(|file| file.name.clone()).zip(0..).collect();
    let mut changed = Vec::from_iter(0..files.len());
    while let Some(at) = changed.pop() {
        let governs = files[at].governs.clone();
        let included: Vec<usize> =
            files[at].includes.iter().filter_map(|name| places.get(name).copied()).collect();
        for other in included {
            if !governs.is_subset(&files[other].governs) {
                files[other].governs.extend(governs.iter().cloned());
                changed.push(other);
            }
        }
    }
}

pub(super) fn name_within(root: Option<&Path>, real: &Path) -> String {
    let inside = root.and_then(|root| real.strip_prefix(root).ok());
    let shown = inside.map_or(real, |it| if it == Path::new("") { Path::new(".") } else { it });
    shown.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Stands for files or folders that are no longer wanted, whether or not they still exist.
/// Importing it retires their lessons.
pub fn unwanted(paths: &[PathBuf], root: Option<&Path>) -> Result<Vec<SourceFile>, ImportError> {
    let mut sources = Vec::new();
    for path in paths {
        let absolute = std::path::absolute(path).map_err(unreadable(path))?;
        let through = |above: &Path| {
            Some(dunce::canonicalize(above).ok()?.join(absolute.strip_prefix(above).ok()?))
        };
        let real = PathBuf::from_iter(
            absolute.ancestors().find_map(through).unwrap_or_default().components(),
        );
        let name = name_within(root, &real);
        // What is gone no longer shows whether it was a folder.
        let as_folder = SourceFile::empty(format!("{name}/"), Layout::Folder);
        let as_file = SourceFile::empty(name, Layout::Gone);
        sources.push(SourceFile { following: Following::Refused, ..as_file });
        sources.push(SourceFile { following: Following::Stops, ..as_folder });
    }
    Ok(sources)
}

fn load(
    path: &Path,
    content: impl Read,
    name: String,
    is_unattended: bool,
) -> Result<SourceFile, ImportError> {
    let mut bytes = Vec::new();
    content.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable(path))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(ImportError::TooLarge(path.to_owned()));
    }
    let malformed = |cause| ImportError::Malformed(path.to_owned(), cause);
    let (digest, (text, is_guessed)) = (Sha256::of(&bytes), decode(&bytes).map_err(malformed)?);
    drop(bytes);
    if is_unattended && ["<<<<<<< ", "\n>>>>>>> "].iter().all(|marker| text.contains(marker)) {
        return Err(malformed("it has a merge conflict".into()));
    }
    let mut parsed = parse(&text, path).map_err(malformed)?;
    if is_guessed {
        parsed.note("it is not UTF-8, and was read as Windows-1252");
    }
    if text.trim().is_empty() {
        parsed.note("it is empty");
    }
    let may_be_unfinished = is_unattended && has_changed_within(path, TIME_TO_FINISH);
    let unfinished = may_be_unfinished.then(|| Unfinished::of(&text)).flatten();
    let empty = SourceFile::empty(name, parsed.layout);
    Ok(SourceFile { parsed, digest, unfinished, ..empty })
}

pub(crate) fn files_under(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>, ImportError> {
    let is_foreign = |name: &str| matches!(name, ".git" | "node_modules" | "target" | ".venv");
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in
        walk.filter_entry(|it| it.depth() == 0 || !it.file_name().to_str().is_some_and(is_foreign))
    {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            // A link that loops or leads nowhere holds no rules.
            Err(error) if error.path().is_some_and(Path::is_symlink) => continue,
            Err(error) => return Err(unreadable(folder)(error.into())),
        };
        if extensions.contains(&extension(&path).as_str()) && path.is_file() {
            files.push(path);
        }
    }
    Ok(files)
}

pub(super) fn is_prose(path: &Path) -> bool {
    matches!(extension(path).as_str(), "md" | "mdc" | "markdown" | "txt")
}

pub(crate) fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn canonical(path: &Path) -> Result<PathBuf, ImportError> {
    dunce::canonicalize(path).map_err(unreadable(path))
}

fn unreadable(path: &Path) -> impl Fn(io::Error) -> ImportError {
    move |cause| ImportError::Unreadable(path.to_owned(), cause)
}
