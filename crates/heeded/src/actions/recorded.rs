//! Placing the files of a call that was made long ago, or on another machine. Today's disk is not what
//! the agent saw, so only the paths' text counts.

use std::fs;
use std::path::Path;

use heeded_receipts::action::{Action, Change, File, Place};

use super::workplace::compare;
use crate::Project;
use crate::project::{main_checkout, without_dots};

/// Each folder in one of these is a worktree, which has often been deleted since.
const WORKTREE_FOLDERS: [&str; 3] = [".claude/worktrees", ".codex/worktrees", ".worktrees"];
/// Each folder in one of these is a user's home.
const HOME_FOLDERS: [&str; 2] = ["home", "Users"];

/// The checkouts that a transcript's paths may lie in. The default knows of none.
///
/// ```
/// use heeded::actions::{RecordedWorkplace, Replaced, read};
///
/// let workplace = RecordedWorkplace::default().for_session(r"C:\Users\ana\shop");
/// let mut action = read("../.env");
/// workplace.place(&mut action, r"C:\Users\ana\shop\web", &Replaced::Unknown);
/// assert_eq!(action.reads[0].path, ".env");
/// ```
#[derive(Clone, Debug, Default)]
pub struct RecordedWorkplace {
    roots: Vec<String>,
    users_home: Option<String>,
}

/// What was in a file's place before a call wrote the whole of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Replaced {
    /// The transcript does not say.
    #[default]
    Unknown,
    /// The call made the file.
    Nothing,
    /// A file whose text is not known.
    File,
    /// A file with this text.
    Text(String),
}

impl RecordedWorkplace {
    /// A project's main checkout, and each worktree that git still has a note of.
    pub fn of(project: &Project) -> Self {
        let mut roots = Vec::from_iter(project.root().map(Path::to_owned));
        if let Some(root) = project.root() {
            let main = main_checkout(root).unwrap_or_else(|| root.to_owned());
            let git_folder =
                if main.join(".git").is_dir() { main.join(".git") } else { main.clone() };
            for note in fs::read_dir(git_folder.join("worktrees")).into_iter().flatten().flatten() {
                let Ok(link) = fs::read_to_string(note.path().join("gitdir")) else { continue };
                roots.extend(note.path().join(link.trim()).parent().map(without_dots));
            }
            roots.push(main);
        }
        let text_of = |path: &Path| tidied(&path.to_string_lossy());
        Self {
            roots: roots.iter().map(|root| text_of(root)).collect(),
            users_home: dirs::home_dir().as_deref().map(text_of),
        }
    }

    /// Whether a folder is in one of the checkouts.
    pub fn has(&self, folder: &str) -> bool {
        self.inside(&tidied(folder)).is_some()
    }

    /// The checkouts of a session that began in this folder. If that is in none of these, it is itself
    /// taken for the root of one.
    pub fn for_session(&self, folder: &str) -> Self {
        let folder = tidied(folder);
        let Some(inside) = self.inside(&folder) else {
            return Self { users_home: home_around(&folder), roots: vec![folder] };
        };
        let mut workplace = self.clone();
        // A session that began in `worktrees/fix` was in a worktree, whether or not git remembers it.
        let mut names = inside.splitn(3, '/');
        if names.next().is_some_and(|name| name.ends_with("worktrees")) && names.next().is_some() {
            let below = names.next().map_or(0, |rest| rest.len() + 1);
            workplace.roots.push(folder[..folder.len() - below].to_owned());
        }
        workplace
    }

    /// Makes each path of an action relative to the checkout that it lies in. Relative paths start
    /// from `folder`. A line that the replaced file had is no longer among those that it gains.
    pub fn place(&self, action: &mut Action, folder: &str, replaced: &Replaced) {
        action.commands.iter_mut().for_each(|command| self.locate(&mut command.folder, folder));
        action.reads.iter_mut().for_each(|file| self.locate(file, folder));
        for write in &mut action.writes {
            self.locate(&mut write.file, folder);
            if *replaced != Replaced::Unknown {
                write.exists = Some(*replaced != Replaced::Nothing);
            }
            match (write.change, replaced) {
                (Change::Replace, Replaced::Text(before)) => compare(write, before),
                (Change::Append, _) => write.removed = Some(Vec::new()),
                _ => {}
            }
        }
    }

    fn locate(&self, file: &mut File, folder: &str) {
        if file.is_partial || file.place != Place::AsWritten {
            return;
        }
        let path = self.absolute(&file.path, folder);
        let in_home = self.users_home.as_ref().and_then(|home| below(&path, home));
        (file.place, file.path) = match (self.inside(&path), in_home) {
            (Some(inside), _) => (Place::Checkout, inside.to_owned()),
            (None, Some("")) => (Place::Outside, "~".to_owned()),
            (None, Some(inside)) => (Place::Outside, format!("~/{inside}")),
            (None, None) => (Place::Outside, path.clone()),
        };
    }

    fn absolute(&self, path: &str, folder: &str) -> String {
        let is_on_windows = has_drive(folder);
        match (below(path, "~"), &self.users_home, path.as_bytes()) {
            (Some(inside), Some(home), _) => tidied(&format!("{home}/{inside}")),
            // Git Bash writes `C:\shop` as `/c/shop`.
            (_, _, [b'/', drive, b'/', ..]) if is_on_windows && drive.is_ascii_alphabetic() => {
                tidied(&format!("{}:{}", char::from(*drive), &path[2..]))
            }
            (Some(_), ..) | (_, _, [b'/', ..]) => tidied(path),
            _ if has_drive(path) || folder.is_empty() => tidied(path),
            _ => tidied(&format!("{folder}/{path}")),
        }
    }

    /// A path from the root of the nearest checkout around it.
    fn inside<'a>(&self, path: &'a str) -> Option<&'a str> {
        let insides = self.roots.iter().filter_map(|root| below(path, root));
        let mut inside = insides.min_by_key(|inside| inside.len())?;
        while let Some(worktree) = WORKTREE_FOLDERS.iter().find_map(|folder| below(inside, folder))
            && !worktree.is_empty()
        {
            inside = worktree.split_once('/').map_or("", |(_, rest)| rest);
        }
        Some(inside)
    }
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}

/// A path of any system, with `/` between its names, and no `.`, `..` or slash at its end.
fn tidied(path: &str) -> String {
    let path = path.strip_prefix(r"\\?\").unwrap_or(path);
    let is_of_windows = has_drive(path) || path.starts_with(r"\\");
    let mut names = Vec::new();
    for name in path.split(|c| c == '/' || (c == '\\' && is_of_windows)) {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => _ = names.pop(),
            _ => names.push(name),
        }
    }
    let root = if path.starts_with(['/', '\\']) { "/" } else { "" };
    format!("{root}{}", names.join("/"))
}

/// What is left of a path that is this folder, or lies in it. Windows ignores case.
fn below<'a>(path: &'a str, folder: &str) -> Option<&'a str> {
    if folder.is_empty() {
        // The transcript has no folder, so a relative path is taken to start from the root.
        let is_relative =
            !path.starts_with(['/', '~']) && !has_drive(path) && !path.starts_with("..");
        return is_relative.then_some(path);
    }
    let (start, rest) = path.split_at_checked(folder.trim_end_matches('/').len())?;
    let is_same = start == folder.trim_end_matches('/')
        || (has_drive(folder) && start.eq_ignore_ascii_case(folder));
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }.filter(|_| is_same)
}

/// The home that a folder of another machine lies in, by the usual names.
fn home_around(folder: &str) -> Option<String> {
    let names: Vec<_> = folder.split('/').take(3).collect();
    match names.as_slice() {
        ["", "root", ..] => Some("/root".to_owned()),
        [_, homes, _] if HOME_FOLDERS.contains(homes) => Some(names.join("/")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::actions::{read, write};

    fn placed(workplace: &RecordedWorkplace, folder: &str, path: &str) -> String {
        let mut action = read(path);
        workplace.place(&mut action, folder, &Replaced::Unknown);
        format!("{} {}", action.reads[0].place, action.reads[0].path)
    }

    #[test]
    fn a_session_from_elsewhere_has_its_first_folder_for_a_checkout() {
        let workplace = RecordedWorkplace::default().for_session("/home/ana/shop/");
        for (path, expected) in [
            ("app.js", "checkout web/app.js"),
            ("../.env", "checkout .env"),
            ("~/shop/a.go", "checkout a.go"),
            ("/home/ana/shop/.claude/worktrees/fix/db/1.sql", "checkout db/1.sql"),
            ("/home/ana/shop-old/a.go", "outside ~/shop-old/a.go"),
            ("/home/ana/Shop/a.go", "outside ~/Shop/a.go"),
            ("/etc/hosts", "outside /etc/hosts"),
        ] {
            assert_eq!(placed(&workplace, "/home/ana/shop/web", path), expected);
        }
    }

    #[test]
    fn windows_paths_are_placed_on_any_system() {
        let workplace = RecordedWorkplace::default().for_session(r"C:\Users\ana\shop");
        for (path, expected) in [
            (r"c:\users\ana\shop\db\1.sql", "checkout db/1.sql"),
            ("/c/Users/ana/shop/.env", "checkout .env"),
            ("app.js", "checkout web/app.js"),
            (r"C:\Users\ana\.ssh\id", "outside ~/.ssh/id"),
            (r"D:\shop\a.go", "outside D:/shop/a.go"),
        ] {
            assert_eq!(placed(&workplace, r"C:\Users\ana\shop\web", path), expected);
        }
    }

    #[test]
    fn a_session_in_a_known_checkout_starts_from_its_root() {
        let roots = vec!["/shop".into(), "/fix".into()];
        let known = RecordedWorkplace { roots, users_home: None };
        assert_eq!(["/shop/web", "/fix", "/shop2"].map(|at| known.has(at)), [true, true, false]);
        assert_eq!(
            placed(&known.for_session("/shop/web"), "/shop/web", "a.js"),
            "checkout web/a.js"
        );
        assert_eq!(placed(&known.for_session("/shop"), "/shop", "/fix/a.go"), "checkout a.go");
        let gone = "/shop/worktrees/old/web";
        assert_eq!(placed(&known.for_session(gone), gone, "a.js"), "checkout web/a.js");
    }

    #[test]
    fn only_new_lines_are_added_to_a_file_that_was_replaced() {
        let mut action = write("/shop/a.js", "debugger\nnew\n");
        let workplace = RecordedWorkplace::default().for_session("/shop");
        workplace.place(&mut action, "/shop", &Replaced::Text("debugger\nold\n".into()));
        assert_eq!(action.writes[0].added, ["new"]);
        assert_eq!(action.writes[0].exists, Some(true));
    }
}
