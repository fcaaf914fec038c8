//! The folders of the service depend on each other one way.

mod exports;
mod uses;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail};

use exports::Exports;

/// One parsed file.
struct Source {
    /// From the crate's `src`, for a message.
    path: String,
    /// The path of its module, which starts with its folder. That of `lib.rs` is empty.
    module: Vec<String>,
    syntax: syn::File,
}

/// For each folder, the folders that it uses, each with one example.
type Graph = BTreeMap<String, BTreeMap<String, String>>;

pub(crate) fn check() -> Result<()> {
    check_crate(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/heeded/src"))
}

fn check_crate(src: &Path) -> Result<()> {
    let sources = read(src)?;
    let exports = Exports::of(&sources);
    let mut graph = Graph::new();
    for source in &sources {
        let Some(folder) = source.module.first() else { continue };
        for (used, item) in uses::of(source, &exports) {
            if used != *folder {
                let example = format!("{} uses {used}, for `{item}`", source.path);
                graph.entry(folder.clone()).or_default().entry(used).or_insert(example);
            }
        }
    }
    let circles = graph.keys().filter_map(|folder| shortest_circle(&graph, folder));
    if let Some(circle) = circles.min_by_key(Vec::len) {
        bail!("the service's folders use each other in a circle:\n{}", circle.join("\n"));
    }
    Ok(())
}

fn read(src: &Path) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for entry in walkdir::WalkDir::new(src).sort_by_file_name() {
        let file = entry?.into_path();
        if file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let relative = file.strip_prefix(src)?;
        let mut module = Vec::from_iter(
            relative.with_extension("").iter().map(|part| part.to_string_lossy().into_owned()),
        );
        module.pop_if(|name| name == "mod" || name == "lib");
        let syntax = syn::parse_file(&fs::read_to_string(&file)?)
            .with_context(|| format!("cannot parse {}", file.display()))?;
        sources.push(Source { path: relative.display().to_string(), module, syntax });
    }
    Ok(sources)
}

/// An example of each step on the shortest way from a folder back to itself.
fn shortest_circle<'a>(graph: &'a Graph, start: &'a str) -> Option<Vec<&'a str>> {
    let mut seen = BTreeSet::new();
    let mut ways = std::collections::VecDeque::from([(start, Vec::new())]);
    while let Some((folder, steps)) = ways.pop_front() {
        for (next, example) in graph.get(folder).into_iter().flatten() {
            let steps = [steps.as_slice(), &[example.as_str()]].concat();
            if next == start {
                return Some(steps);
            }
            if seen.insert(next) {
                ways.push_back((next, steps));
            }
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files;

    #[test]
    fn the_service_has_no_circle() {
        check().unwrap();
    }

    /// Checks a crate in which `top` uses `middle`, which uses `base`, and `base` has this code too.
    fn with_code_in_base(code: &str) -> Result<()> {
        let src = tempfile::tempdir()?;
        for (path, text) in [
            ("lib.rs", "pub use top::{Thing as Renamed, other}; pub use outside::Error;"),
            (
                "top/mod.rs",
                "use crate::middle::Part; impl Access<'_> { fn recall(&self) {} } impl OpenProject { fn rules(&self) {} } impl Heeded { fn why(&self) {} }",
            ),
            ("middle.rs", "use crate::base::Heeded;"),
            ("base/mod.rs", "impl Heeded { fn access(&self) -> Result<Access<'_>> {} }"),
            ("base/more.rs", code),
        ] {
            files::write(&src.path().join(path), text)?;
        }
        check_crate(src.path())
    }

    #[test]
    fn every_way_of_using_a_folder_closes_a_circle() {
        for code in [
            "use crate::top::Thing;",
            "use crate::{Error, top::{self}};",
            "use crate::top::*;",
            "use crate::Renamed;",
            "use super::super::top::Thing;",
            "fn f(thing: crate::Renamed) {}",
            "fn f() { println!(\"{}\", crate::other()) }",
            "impl Heeded { fn f(&self) { self.why() } }",
            "impl Heeded { fn f(&self) { Self::why(self) } }",
            "impl Heeded { fn f(&self) { self.access()?.recall() } }",
            "impl Access<'_> { fn f(&self) { self.project.rules() } }",
            "fn f(caller: &Access) { caller.service.why() }",
            "fn f() { projects.map(OpenProject::rules) }",
        ] {
            let said = with_code_in_base(code).expect_err(code).to_string();
            assert!(
                said.contains("more.rs uses top") && said.contains("middle.rs uses base"),
                "{said}"
            );
        }
    }

    #[test]
    fn what_only_looks_like_a_use_is_none() {
        for code in [
            "use crate::Error; use super::top;",
            "/// See [`crate::top`].\nfn f() { let _ = \"crate::top\"; }",
            "impl Other { fn f(&self) { self.why(); shelf.rules() } }",
            "mod inner { use super::super::top; }",
        ] {
            with_code_in_base(code).unwrap();
        }
    }
}
