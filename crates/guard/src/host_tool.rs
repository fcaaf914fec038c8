//! What is known of a host's own tool, whose registered schema is open, and what that shows of a rule.

use heeded_receipts::Json;

use crate::Rule;
use crate::rule::{Condition, Step};

/// One of a host's own tools.
#[derive(Clone, Debug)]
pub struct HostTool {
    pub(crate) name: String,
    pub(crate) server: String,
    /// Empty if they are not known.
    arguments: Vec<(String, Argument)>,
}

/// What a host sends for an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Argument {
    /// Any text.
    Text,
    /// A path from the root of the file system.
    AbsolutePath,
    /// Anything else.
    Other,
}

impl HostTool {
    /// A tool that installing its host registers under this server, with the arguments it is known to take.
    pub fn new(server: &str, name: &str, arguments: &[(&str, Argument)]) -> Self {
        let arguments =
            arguments.iter().map(|&(key, argument)| (key.to_owned(), argument)).collect();
        Self { name: name.to_owned(), server: server.to_owned(), arguments }
    }

    fn caution(&self, condition: &Condition) -> Option<String> {
        let Some(Step::Key(key)) = condition.steps.first() else { return None };
        let tool = &self.name;
        let Condition { at, text, .. } = condition;
        let argument =
            self.arguments.iter().find(|(name, _)| name == key).map(|(_, argument)| *argument);
        let never_fits_text = condition.steps.len() > 1
            || ["/absolute", "relative"]
                .iter()
                .all(|&sample| condition.is_undecided_for(&Json::from(sample)));
        match argument {
            None if self.arguments.is_empty() => None,
            None => {
                let known: Vec<_> =
                    self.arguments.iter().map(|(name, _)| format!("/{name}")).collect();
                Some(format!(
                    "looks at {at}, which {tool} does not have, so that can never be decided and goes against every call. {tool} has {}.",
                    known.join(", ")
                ))
            }
            Some(Argument::Other) => None,
            Some(Argument::AbsolutePath) if condition.expects_a_relative_path() => Some(format!(
                "tests {text}, but the host sends absolute paths, which a relative one never fits. \
                 Use `writes` or `reads` in a rule with no `tool`: their paths start from the checkout."
            )),
            Some(_) if never_fits_text => Some(format!(
                "tests {text}, which can never be decided for the text that {tool} sends, and so goes against every call. \
                     For commands, use `runs` in a rule with no `tool`."
            )),
            Some(_) => None,
        }
    }
}

impl Rule {
    /// A sentence for each of its conditions that cannot work on what a host really sends.
    pub fn cautions_for(&self, tools: &[HostTool]) -> Vec<String> {
        let mut cautions = Vec::new();
        for name in self.tools() {
            let Some(tool) = tools.iter().find(|tool| tool.name == *name) else { continue };
            for caution in self.conditions().filter_map(|condition| tool.caution(condition)) {
                let caution = format!("Rule {} {caution}", self.id());
                if !cautions.contains(&caution) {
                    cautions.push(caution);
                }
            }
        }
        cautions
    }
}
