//! Which folder each name that the folders share comes from.

use std::collections::{BTreeMap, BTreeSet};

use syn::visit::Visit;
use syn::{Ident, ImplItem, Item, ItemImpl, Type, UseTree};

use super::Source;

/// The types that many folders add methods to, each with what its values are usually called.
pub(super) const SHARED_TYPES: [(&str, &[&str]); 3] =
    [("Heeded", &["service"]), ("Access", &["caller", "access"]), ("OpenProject", &["project"])];

pub(super) struct Method {
    pub(super) folder: String,
    /// The shared type that its result holds, if any.
    pub(super) returns: Option<&'static str>,
}

#[derive(Default)]
pub(super) struct Exports {
    /// The folder behind each name at the crate's root.
    pub(super) at_root: BTreeMap<String, String>,
    /// By type and name.
    pub(super) methods: BTreeMap<(&'static str, String), Method>,
}

impl Exports {
    pub(super) fn of(sources: &[Source]) -> Self {
        let folders =
            BTreeSet::from_iter(sources.iter().filter_map(|source| source.module.first()));
        let mut exports = Self::default();
        exports.at_root.extend(folders.iter().map(|&folder| (folder.clone(), folder.clone())));
        for source in sources {
            for item in &source.syntax.items {
                match (item, source.module.first()) {
                    (Item::Impl(block), Some(folder)) => exports.add_methods(block, folder),
                    (Item::Use(reexport), None) => {
                        for (path, name) in imports(&reexport.tree) {
                            let first =
                                path.iter().find(|part| *part != "crate" && *part != "self");
                            if let Some(folder) = first.filter(|first| folders.contains(first)) {
                                exports.at_root.insert(name, folder.clone());
                            }
                        }
                    }
                    _ => {}
                }
            }
        }
        exports
    }

    fn add_methods(&mut self, block: &ItemImpl, folder: &str) {
        let Some(owner) = shared_type(&block.self_ty).filter(|_| block.trait_.is_none()) else {
            return;
        };
        for item in &block.items {
            if let ImplItem::Fn(function) = item {
                let mut returned = Returned { owner, found: None };
                returned.visit_return_type(&function.sig.output);
                let method = Method { folder: folder.into(), returns: returned.found };
                self.methods.insert((owner, function.sig.ident.to_string()), method);
            }
        }
    }
}

/// Finds a shared type in a method's result.
struct Returned {
    owner: &'static str,
    found: Option<&'static str>,
}

impl Visit<'_> for Returned {
    fn visit_ident(&mut self, name: &Ident) {
        let named = if name == "Self" { Some(self.owner) } else { shared_type_named(name) };
        self.found = self.found.or(named);
    }
}

pub(super) fn shared_type(written: &Type) -> Option<&'static str> {
    let Type::Path(written) = written else { return None };
    shared_type_named(&written.path.segments.last()?.ident)
}

pub(super) fn shared_type_named(name: &Ident) -> Option<&'static str> {
    SHARED_TYPES.into_iter().map(|(shared, _)| shared).find(|shared| name == shared)
}

/// Each path of a `use`, with the name that it gets.
pub(super) fn imports(tree: &UseTree) -> Vec<(Vec<String>, String)> {
    match tree {
        UseTree::Name(leaf) => vec![(vec![leaf.ident.to_string()], leaf.ident.to_string())],
        UseTree::Rename(leaf) => vec![(vec![leaf.ident.to_string()], leaf.rename.to_string())],
        UseTree::Glob(_) => vec![(Vec::new(), "*".into())],
        UseTree::Group(group) => group.items.iter().flat_map(imports).collect(),
        UseTree::Path(step) => {
            let mut imports = imports(&step.tree);
            imports.iter_mut().for_each(|(path, _)| path.insert(0, step.ident.to_string()));
            imports
        }
    }
}
