//! What rules that can be enforced may still do otherwise than their author thinks.

use std::collections::{BTreeMap, BTreeSet};

use crate::rule::Step;
use crate::{Catalog, GuardError, Rule, Tool};

impl Catalog<'_> {
    /// A sentence for each pointer that its tool's schema does not name, each server whose rules are
    /// only advice, and each that has rules on some writes and none on others.
    pub fn cautions(self, rules: &[Rule]) -> Result<Vec<String>, GuardError> {
        let all = self.tools()?;
        let tools = BTreeMap::from_iter(all.iter().map(|it| (it.name.as_str(), it)));
        let (mut cautions, mut ruled) = (Vec::new(), BTreeMap::<&str, BTreeSet<&str>>::new());
        let each_tool =
            rules.iter().flat_map(|rule| rule.tools().iter().map(move |name| (rule, name)));
        for (rule, tool) in
            each_tool.filter_map(|(rule, name)| Some((rule, *tools.get(name.as_str())?)))
        {
            ruled.entry(&tool.server).or_default().insert(&tool.name);
            cautions.extend(rule.places().filter(|(_, steps)| is_unnamed(tool, steps)).map(|(at, _)| {
                format!("Rule {} looks at {at}, which the schema of {} does not name. A missing value goes against the call.", rule.id(), tool.name)
            }));
        }
        for (server, ruled) in ruled {
            let is_open =
                |it: &&Tool| it.server == server && !it.read_only && !ruled.contains(&*it.name);
            let open = Vec::from_iter(all.iter().filter(is_open).map(|it| &*it.name));
            if !self.server(server)?.boundary.enforces() {
                cautions.push(format!(
                    "Rules on {} are advisory: the host runs them itself.",
                    Vec::from_iter(ruled).join(", ")
                ));
            } else if !open.is_empty() {
                cautions.push(format!(
                    "A rule covers one tool. These writes have none: {}.",
                    open.join(", ")
                ));
            }
        }
        Ok(cautions)
    }
}

fn is_unnamed(tool: &Tool, steps: &[Step]) -> bool {
    let named =
        tool.schema().get("properties").and_then(|it| it.as_object()).filter(|it| !it.is_empty());
    matches!((named, steps.first()), (Some(named), Some(Step::Key(key))) if !named.contains_key(key))
}
