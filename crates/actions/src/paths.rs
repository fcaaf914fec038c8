//! Paths, tidied by their text alone.

use heeded_receipts::action::File;

/// The file at a path that no shell expands.
pub(crate) fn literal(path: &str) -> File {
    if has_drive(path) || path.starts_with(r"\\") {
        File::new(&normalise(&path.replace('\\', "/")))
    } else {
        File::new(&normalise(path))
    }
}

/// Whether a path starts from a root or a home, and not from the working folder.
pub(crate) fn is_absolute(path: &str) -> bool {
    path.starts_with('/') || path == "~" || path.starts_with("~/") || has_drive(path)
}

fn has_drive(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic())
}

/// Takes out each `.`, each doubled slash, and each `..` that follows a name.
pub(crate) fn normalise(path: &str) -> String {
    let (root, rest) = match path.split_once('/') {
        Some((first, rest)) if is_absolute(path) => (Some(first), rest),
        _ => (None, path),
    };
    let is_topmost = root.is_some_and(|root| root != "~");
    let mut names = Vec::new();
    for name in rest.split('/') {
        match name {
            "" | "." => {}
            ".." if names.last().is_some_and(|last| *last != "..") => _ = names.pop(),
            ".." if is_topmost => {}
            _ => names.push(name),
        }
    }
    match root {
        None => names.join("/"),
        Some("~") if names.is_empty() => "~".to_owned(),
        Some(root) => format!("{root}/{}", names.join("/")),
    }
}

/// The last name of a path.
pub(crate) fn name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or(path)
}
