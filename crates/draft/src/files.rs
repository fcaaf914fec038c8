//! Paths as a lesson writes them, and the globs that a draft needs for them.

use crate::language::Language;
use crate::phrase::phrases;
use crate::prose::Limits;
use crate::{Lesson, Surroundings};

const TEST_FOLDERS: &str = "{test,tests,__tests__,e2e}";

phrases! {
    PATH = r"^[\w.*{},<>+/-]+$";
    FILE_NAME = r"^\.(?:env|github|gitignore|changeset|vscode|claude|cursor|\w+rc)\b|^(?:Makefile|Dockerfile|LICENSE|node_modules|dist|vendor|third_party)$
        |^[\w.-]*generated[\w-]*\.\*$|^\*[\w.*-]*\.[\w{},]+$
        |^[\w.*-]*\.(?:json|jsonc|toml|lock|lockb|ya?ml|mdx?|rst|txt|ini|cfg|xml|sum|mod|snap|proto|sql|sh|html|css|prisma|graphql|tf|nix
            |[cm]?[jt]sx?|pyi?|rs|go|java|kt|rb|cs|cpp|swift|php)$";
    /// Some names with a slash are modules, branches or hosts.
    NO_PATH = r"^(?:origin|upstream|refs)/|^\w+\.(?:com|org|io|dev|in)/|^/(?:/|[^/]*$|(?:tmp|etc|usr|var|home|opt|dev|bin|Users|api|v[0-9])/)|(?:^|/)\.\.(?:/|$)|^[./*]+$";
    PLACEHOLDER = r"<[^<>]*>|\{[^{},]*\}";
    /// A folder of this name is meant wherever it is.
    ANYWHERE = r"^(?:_*generated_*|gen|dist|node_modules|vendor|__snapshots__|migrations|third_party)/?$";
    FIRST_CHOICE = r"\{([^{},]*)[^{}]*\}";
    HAS_AN_EXTENSION = r"\.[\w{},*]+$";
}

pub(crate) fn is_a_path(span: &str) -> bool {
    PATH.is_in(span) && !NO_PATH.is_in(span) && (span.contains('/') || FILE_NAME.is_in(span))
}

/// Makes the globs for one lesson, within the part of the checkout that its file governs.
pub(crate) struct Files<'a> {
    pub(crate) lesson: &'a Lesson,
    pub(crate) surroundings: &'a dyn Surroundings,
}

impl Files<'_> {
    /// The globs for paths that the lesson names.
    pub(crate) fn at(&self, paths: &[String]) -> Vec<String> {
        let in_each_folder =
            |path| self.folders().into_iter().map(move |folder| self.glob(&folder, path));
        paths.iter().map(String::as_str).flat_map(in_each_folder).collect()
    }

    /// The globs that exclude what an order spares. One plain name is spared wherever it is.
    pub(crate) fn spared(&self, limits: &Limits) -> Vec<String> {
        self.at(&limits.spared_paths)
            .iter()
            .map(|glob| format!("!{}", glob.trim_start_matches('/')))
            .collect()
    }

    /// The folders that its commands run in, or none for all.
    pub(crate) fn working_folders(&self, limits: &Limits) -> Vec<String> {
        if !limits.paths.is_empty() {
            return self.at(&limits.paths);
        }
        self.lesson.folders.iter().map(|folder| format!("/{}/", escaped(folder))).collect()
    }

    /// The source files of some languages, within the limits of an order.
    pub(crate) fn of_code(&self, languages: &[&Language], limits: &Limits) -> Vec<String> {
        let extensions =
            Vec::from_iter(languages.iter().flat_map(|language| language.extensions).copied());
        let sources = match extensions.as_slice() {
            [] => "*".to_owned(),
            [only] => format!("*.{only}"),
            _ => format!("*.{{{}}}", extensions.join(",")),
        };
        let test_files = || languages.iter().flat_map(|language| language.test_files);
        let mut names = vec![sources.clone()];
        if limits.only_tests && limits.paths.is_empty() {
            names = test_files().map(|name| name.to_string()).collect();
            names.push(format!("{TEST_FOLDERS}/**/{sources}"));
        }
        let mut globs = self.named(&names, limits);
        if extensions.is_empty() && globs.iter().any(|glob| glob.ends_with('*')) {
            globs.push("!*.{md,mdx,rst,txt}".into());
        }
        if limits.spares_tests {
            globs.extend(test_files().map(|name| format!("!{name}")));
            globs.push(format!("!{TEST_FOLDERS}/"));
        }
        globs
    }

    /// The files with these names, within the limits of an order.
    pub(crate) fn named(&self, names: &[String], limits: &Limits) -> Vec<String> {
        let places = match (limits.paths.is_empty(), self.lesson.globs.is_empty()) {
            (false, _) => self.at(&limits.paths),
            (true, false) => self.lesson.globs.clone(),
            (true, true) => self.folders(),
        };
        let in_place = |place: &String| {
            let folder = place.trim_end_matches(['*', '/']);
            if place.starts_with('!')
                || (HAS_AN_EXTENSION.is_in(place) && !place.ends_with("/.github"))
            {
                return vec![place.clone()];
            }
            let below = |name: &String| match folder {
                "" if !name.contains('/') => name.clone(),
                "" => format!("**/{name}"),
                _ => format!("{}/**/{name}", folder.trim_start_matches('/')),
            };
            names.iter().map(below).collect()
        };
        places.iter().flat_map(in_place).chain(self.spared(limits)).collect()
    }

    fn folders(&self) -> Vec<String> {
        let folders = self.lesson.folders.iter().map(|folder| escaped(folder));
        if self.lesson.folders.is_empty() { vec![String::new()] } else { folders.collect() }
    }

    /// A path is taken from the file's folder if the checkout has it there. Otherwise it may be given
    /// from a package's folder, unless it is one plain name such as `data/`.
    fn glob(&self, folder: &str, path: &str) -> String {
        let path = PLACEHOLDER.replace(path.trim_start_matches("./").trim_start_matches('/'), "*");
        let path = path
            .strip_prefix("*/")
            .or(path.strip_prefix("**/"))
            .map_or(path.clone(), |rest| format!("**/{rest}"));
        let whole = match folder {
            "" => path.clone(),
            _ if path.starts_with(&format!("{folder}/")) => return path,
            _ => format!("{folder}/{path}"),
        };
        let is_one_name = !path.trim_end_matches('/').contains('/');
        let start = whole.split(['*', '{']).next().unwrap_or_default();
        let is_from_here = match is_one_name {
            true => path.ends_with('/') && !ANYWHERE.is_in(&path),
            false => {
                path.starts_with(['.', '*']) || self.surroundings.has_path(start) != Some(false)
            }
        };
        match (is_from_here, folder) {
            (true, "") if is_one_name => format!("/{path}"),
            (true, _) => whole,
            (false, "") if is_one_name => path,
            (false, "") => format!("**/{path}"),
            (false, _) => format!("{folder}/**/{path}"),
        }
    }
}

/// A file that a glob covers, for a draft's tests.
pub(crate) fn sample_of(globs: &[String]) -> String {
    let glob = globs.first().map_or("*", |glob| glob.trim_start_matches('/'));
    let path = FIRST_CHOICE.replace(glob, "$1").replace("**/", "");
    let path = if path.ends_with('/') { path + "*" } else { path };
    path.replace("**", "*").replace('*', "example").replace('\\', "")
}

fn escaped(folder: &str) -> String {
    let escape = |letter| r"*?[]{}!\".contains(letter).then_some('\\').into_iter().chain([letter]);
    folder.chars().flat_map(escape).collect()
}
