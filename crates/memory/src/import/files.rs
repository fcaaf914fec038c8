//! Finding the files of an import: those named, those in named folders, and those they include.

use std::collections::{BTreeSet, VecDeque};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use heeded_receipts::Sha256;
use heeded_receipts::text::decode;
use indexmap::IndexMap;
use walkdir::WalkDir;

use super::parsed::Mention;
use super::{ImportError, Layout, Parsed, SkipReason, parse};

/// How large an imported file may be.
pub const MAX_FILE_BYTES: u64 = 256 * 1024 * 1024;

/// Stands for standard input or a pipe.
const STREAM: &str = "(stdin)";

/// A file that has been read and parsed.
pub struct SourceFile {
    pub(crate) name: String,
    pub(crate) is_named: bool,
    pub(crate) is_ordered: bool,
    pub(crate) includes: BTreeSet<String>,
    pub(crate) parsed: Parsed,
    digest: Sha256,
}

impl SourceFile {
    fn empty(name: String, layout: Layout) -> Self {
        let (includes, parsed) = (BTreeSet::new(), Parsed::new(layout));
        Self { name, is_named: true, is_ordered: false, includes, parsed, digest: Sha256::of("") }
    }

    /// The file as a log or a conversation, in which each entry is about what its neighbours are.
    #[must_use]
    pub fn ordered(self) -> Self {
        Self { is_ordered: true, ..self }
    }

    /// The digest of the bytes that were read.
    pub fn digest(&self) -> Sha256 {
        self.digest
    }
}

/// Reads files, folders of `.md` and `.mdc` files, or `-` for standard input, and what they
/// include. A file inside `root` is named relative to it, so that every checkout agrees.
pub fn read(paths: &[PathBuf], root: Option<&Path>) -> Result<Vec<SourceFile>, ImportError> {
    let mut reader = Reader { root, files: IndexMap::new(), unfollowed: VecDeque::new() };
    for path in paths {
        if path == Path::new("-") {
            reader.stream(path, io::stdin().lock())?;
        } else if path.is_dir() {
            reader.folder(path)?;
        } else if path.is_file() {
            let real = canonical(path)?;
            reader.file(path, real.parent().unwrap_or(&real), true)?;
        } else {
            reader.stream(path, File::open(path).map_err(unreadable(path))?)?;
        }
    }
    while let Some((file, folder)) = reader.unfollowed.pop_front() {
        reader.follow_mentions(&file, &folder);
    }
    Ok(reader.files.into_values().collect())
}

struct Reader<'a> {
    root: Option<&'a Path>,
    /// By real path, so that a symlink and its target are one file, and a cycle ends.
    files: IndexMap<PathBuf, SourceFile>,
    /// Each with the folder of the named file that led to it.
    unfollowed: VecDeque<(PathBuf, PathBuf)>,
}

impl Reader<'_> {
    /// A folder includes its files, so that one that is deleted or renamed leaves with its lessons.
    fn folder(&mut self, path: &Path) -> Result<(), ImportError> {
        let real = canonical(path)?;
        let mut folder = SourceFile::empty(format!("{}/", self.name_of(&real)), Layout::Folder);
        for file in files_under(path, &["md", "mdc"])? {
            self.file(&file, &real, false)?;
            folder.includes.insert(self.name_of(&canonical(&file)?));
        }
        if folder.includes.is_empty() {
            folder.parsed.note("it holds no .md or .mdc file");
        }
        self.files.insert(real, folder);
        Ok(())
    }

    fn file(&mut self, path: &Path, folder: &Path, is_named: bool) -> Result<(), ImportError> {
        let real = canonical(path)?;
        if let Some(already_read) = self.files.get_mut(&real) {
            already_read.is_named |= is_named;
        } else {
            let file = File::open(&real).map_err(unreadable(path))?;
            if file.metadata().map_err(unreadable(path))?.len() > MAX_FILE_BYTES {
                return Err(ImportError::TooLarge(path.to_owned()));
            }
            let source = load(path, file, self.name_of(&real), is_named)?;
            self.files.insert(real.clone(), source);
            self.unfollowed.push_back((real, folder.to_owned()));
        }
        Ok(())
    }

    fn stream(&mut self, path: &Path, content: impl Read) -> Result<(), ImportError> {
        if !self.files.contains_key(path) {
            let mut source = load(path, content, STREAM.to_owned(), true)?;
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
        const OUTSIDE: &str = "is outside the project; import it by name";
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

fn name_within(root: Option<&Path>, real: &Path) -> String {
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
        sources.extend([SourceFile::empty(name, Layout::Gone), as_folder]);
    }
    Ok(sources)
}

fn load(
    path: &Path,
    content: impl Read,
    name: String,
    is_named: bool,
) -> Result<SourceFile, ImportError> {
    let mut bytes = Vec::new();
    content.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable(path))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(ImportError::TooLarge(path.to_owned()));
    }
    let malformed = |cause| ImportError::Malformed(path.to_owned(), cause);
    let (digest, (text, is_guessed)) = (Sha256::of(&bytes), decode(&bytes).map_err(malformed)?);
    drop(bytes);
    let mut parsed = parse(&text, &extension(path)).map_err(malformed)?;
    // The globs of a package's own rules folder are written from that package.
    if let Some((package, _)) =
        name.split_once("/.cursor/rules/").filter(|_| !Path::new(&name).is_absolute())
    {
        for globs in parsed.entries.iter_mut().map(|entry| &mut entry.reach.globs) {
            globs.extend(globs.clone().iter().map(|glob| glob.under(package)));
        }
    }
    if is_guessed {
        parsed.note("it is not UTF-8, and was read as Windows-1252");
    }
    if text.trim().is_empty() {
        parsed.note("it is empty");
    }
    Ok(SourceFile { name, is_named, is_ordered: false, includes: BTreeSet::new(), parsed, digest })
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
