//! Which folders one file uses. Without a compiler, a receiver's type is told from its name, or
//! from the method that gave it.

use syn::punctuated::Punctuated;
use syn::visit::{self, Visit};
use syn::{Expr, ExprMethodCall, Ident, ItemImpl, ItemMod, ItemUse, Macro, Member, Path, Token};

use super::Source;
use super::exports::{Exports, Method, SHARED_TYPES, imports, shared_type, shared_type_named};

/// Each folder that the file uses, with the item that it uses there.
pub(super) fn of(source: &Source, exports: &Exports) -> Vec<(String, String)> {
    let mut uses = Uses { exports, depth: source.module.len(), self_type: None, found: Vec::new() };
    uses.visit_file(&source.syntax);
    uses.found
}

struct Uses<'a> {
    exports: &'a Exports,
    /// How many times `super` leads from here to the crate's root.
    depth: usize,
    self_type: Option<&'static str>,
    found: Vec<(String, String)>,
}

impl<'a> Uses<'a> {
    fn add_path(&mut self, path: &[String]) {
        let steps_to_root = match path.iter().take_while(|part| *part == "super").count() {
            0 if path.first().is_some_and(|first| first == "crate") => 1,
            steps if steps == self.depth => steps,
            _ => return,
        };
        let folder = path.get(steps_to_root).and_then(|name| self.exports.at_root.get(name));
        self.found.extend(folder.map(|folder| (folder.clone(), path.join("::"))));
    }

    fn add_method(&mut self, owner: Option<&'static str>, name: &Ident) {
        let method = self.method(owner, name);
        self.found.extend(method.map(|method| (method.folder.clone(), name.to_string())));
    }

    fn method(&self, owner: Option<&'static str>, name: &Ident) -> Option<&'a Method> {
        self.exports.methods.get(&(owner?, name.to_string()))
    }

    fn type_of(&self, receiver: &Expr) -> Option<&'static str> {
        let name = match receiver {
            Expr::Try(inner) => return self.type_of(&inner.expr),
            Expr::MethodCall(call) => {
                return self.method(self.type_of(&call.receiver), &call.method)?.returns;
            }
            Expr::Path(variable) => variable.path.get_ident()?,
            Expr::Field(syn::ExprField { member: Member::Named(field), .. }) => field,
            _ => return None,
        };
        if name == "self" {
            return self.self_type;
        }
        let is_usual = |names: &[&str]| names.iter().any(|usual| name == usual);
        SHARED_TYPES.into_iter().find_map(|(shared, names)| is_usual(names).then_some(shared))
    }
}

impl Visit<'_> for Uses<'_> {
    fn visit_item_use(&mut self, item: &ItemUse) {
        imports(&item.tree).iter().for_each(|(path, _)| self.add_path(path));
    }

    fn visit_item_mod(&mut self, item: &ItemMod) {
        self.depth += 1;
        visit::visit_item_mod(self, item);
        self.depth -= 1;
    }

    fn visit_item_impl(&mut self, block: &ItemImpl) {
        let outer = std::mem::replace(&mut self.self_type, shared_type(&block.self_ty));
        visit::visit_item_impl(self, block);
        self.self_type = outer;
    }

    fn visit_path(&mut self, path: &Path) {
        let parts = Vec::from_iter(path.segments.iter().map(|segment| &segment.ident));
        self.add_path(&Vec::from_iter(parts.iter().map(ToString::to_string)));
        if let [.., owner, method] = parts[..] {
            let owner = if owner == "Self" { self.self_type } else { shared_type_named(owner) };
            self.add_method(owner, method);
        }
        visit::visit_path(self, path);
    }

    fn visit_expr_method_call(&mut self, call: &ExprMethodCall) {
        self.add_method(self.type_of(&call.receiver), &call.method);
        visit::visit_expr_method_call(self, call);
    }

    /// Most macros, such as `format!` and `vec!`, take a list of expressions.
    fn visit_macro(&mut self, call: &Macro) {
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated);
        arguments.iter().flatten().for_each(|argument| self.visit_expr(argument));
    }
}
