//! The tools that the owner has registered, and the servers behind them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use heeded_receipts::ledger::{Batch, Kind, Ledger, LedgerError, Scan, Version, read, read_all};
use heeded_receipts::{Json, Sha256, named_enum};
use serde::{Deserialize, Serialize};

use crate::{GuardError, HostTool, Rule, schema};

pub(crate) const SERVER: Kind = Kind("guard.server");
pub(crate) const TOOL: Kind = Kind("guard.tool");

/// A group of tools.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Server {
    /// Lowercase letters, digits and `-`.
    pub name: String,
    /// How to start it. `None` when the host runs its tools itself.
    pub launch: Option<Launch>,
    /// How long one call may take before its result is unknown.
    pub timeout_ms: u64,
    /// Where its calls are checked.
    pub boundary: Boundary,
}

named_enum! {
    /// Where a server's calls are checked.
    pub enum Boundary {
        /// In the dispatcher, which owns the call. Its tools are `SERVER__tool`.
        Dispatcher = "dispatcher",
        /// In a plugin that owns a host's handlers. Its tools keep their own names.
        Plugin = "plugin",
        /// In a host's hook, which only advises. Its tools keep their own names, and are never held,
        /// since the host does not say when its user declines a call.
        Hook = "hook",
    }
}

impl Boundary {
    /// Whether a call can be stopped there, and not only advised against.
    pub fn enforces(self) -> bool {
        self != Self::Hook
    }
}

impl Server {
    /// A server whose host runs its tools through the dispatcher, with a minute for each call.
    pub fn hosted(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            launch: None,
            timeout_ms: 60_000,
            boundary: Boundary::Dispatcher,
        }
    }
}

/// How to start an upstream server.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Launch {
    /// The program and its arguments, or only the URL of a remote server.
    pub command: Vec<String>,
    /// The folder that it runs in.
    pub folder: PathBuf,
    /// Its own variables, or a remote server's headers. They may be secrets.
    pub env: BTreeMap<String, String>,
}

impl Launch {
    /// The URL of a remote server, if it is one.
    pub fn url(&self) -> Option<&str> {
        let [only] = &self.command[..] else { return None };
        (only.starts_with("https://") || only.starts_with("http://")).then_some(only)
    }
}

/// A registered tool.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schemas", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tool {
    /// `SERVER__tool`, or a host's own name for it.
    pub name: String,
    /// Its server.
    pub server: String,
    /// Its definition when the owner accepted it: `name`, `inputSchema` and whatever else.
    pub definition: Json,
    /// The digest of that schema.
    pub schema_sha256: Sha256,
    /// Only the owner says so. A tool's own annotations are not trusted.
    pub read_only: bool,
}

impl Tool {
    /// A server's tool, from its definition.
    pub fn new(server: &str, definition: &Json) -> Result<Self, GuardError> {
        let refused = |cause| GuardError::Registration(format!("a tool of {server}: {cause}"));
        let is_name = |it: &&str| {
            (1..=128).contains(&it.len()) && it.bytes().all(|byte| byte.is_ascii_graphic())
        };
        let name = definition.get("name").and_then(Json::as_str).filter(is_name);
        let name = name.ok_or_else(|| refused("it has no plain name".into()))?;
        let schema = definition
            .get("inputSchema")
            .ok_or_else(|| refused(format!("{name} has no inputSchema")))?;
        Ok(Self {
            name: format!("{server}__{name}"),
            server: server.to_owned(),
            definition: definition.clone(),
            schema_sha256: schema.digest(),
            read_only: false,
        })
    }

    /// Why its arguments cannot be checked against its schema, if they cannot.
    pub fn schema_fault(&self) -> Option<String> {
        schema::compile(self.schema()).err()
    }

    pub(crate) fn schema(&self) -> &Json {
        self.definition.get("inputSchema").unwrap_or(&Json::Bool(false))
    }
}

/// One project's servers and tools.
#[derive(Clone, Copy)]
pub struct Catalog<'a>(pub &'a dyn Ledger);

impl Catalog<'_> {
    /// A server.
    pub fn server(self, name: &str) -> Result<Server, GuardError> {
        self.read_server(name)?.0.ok_or_else(|| GuardError::NotFound(format!("server {name}")))
    }

    /// Every server.
    pub fn servers(self) -> Result<Vec<Server>, LedgerError> {
        read_all(self.0, Scan::Latest(SERVER))
    }

    /// Every tool, by name.
    pub fn tools(self) -> Result<Vec<Tool>, LedgerError> {
        let mut tools: Vec<Tool> = read_all(self.0, Scan::Latest(TOOL))?;
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(tools)
    }

    /// Registers a server with exactly these tools, and pins their schemas. A tool stays read-only
    /// only while its schema and its server's command are the same.
    pub fn register(
        self,
        server: &Server,
        definitions: &[Json],
        batch: &mut Batch,
    ) -> Result<Vec<Tool>, GuardError> {
        let name = &server.name;
        if !(1..=32).contains(&name.len())
            || !name.bytes().all(|it| matches!(it, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        {
            return Err(GuardError::Registration(format!(
                "{name}: a name is 1 to 32 lowercase letters, digits or `-`"
            )));
        }
        let (earlier, seen) = self.read_server(name)?;
        let command = |it: &Server| it.launch.as_ref().map(|launch| launch.command.clone());
        let is_same_program =
            earlier.as_ref().is_some_and(|earlier| command(earlier) == command(server));
        // What has not changed is not written, since qualifications rest on these revisions.
        if earlier.as_ref() != Some(server) {
            // Erased first, so that replaced secrets are gone.
            let erased = batch.erase(seen);
            batch.put(erased, Vec::new(), server)?;
        }

        let mut tools = BTreeMap::new();
        for definition in definitions {
            let mut tool = Tool::new(name, definition)?;
            if server.boundary != Boundary::Dispatcher {
                tool.name.drain(..name.len() + 2);
            }
            let refused = |cause| GuardError::Registration(format!("{}: {cause}", tool.name));
            schema::compile(tool.schema())
                .map_err(|cause| refused(format!("its schema is invalid: {cause}")))?;
            if tools.contains_key(&tool.name) {
                return Err(refused("it is listed twice".into()));
            }
            let (earlier, seen) = self.read_tool(&tool.name)?;
            if earlier.as_ref().is_some_and(|it| it.server != *name) {
                return Err(refused("another server has a tool of this name".into()));
            }
            tool.read_only = is_same_program
                && earlier
                    .as_ref()
                    .is_some_and(|it| it.read_only && it.schema_sha256 == tool.schema_sha256);
            if earlier.as_ref() != Some(&tool) {
                batch.put(seen, Vec::new(), &tool)?;
            }
            tools.insert(tool.name.clone(), tool);
        }
        self.erase_tools(name, |tool| !tools.contains_key(tool), batch)?;
        Ok(tools.into_values().collect())
    }

    /// Removes a server, its secrets and its tools. Holds and rules on them remain.
    pub fn remove(self, name: &str, batch: &mut Batch) -> Result<(), GuardError> {
        self.server(name)?;
        batch.erase(self.read_server(name)?.1);
        Ok(self.erase_tools(name, |_| true, batch)?)
    }

    /// Declares that a tool changes nothing, or takes that back.
    pub fn declare(self, name: &str, read_only: bool, batch: &mut Batch) -> Result<(), GuardError> {
        let (tool, seen) = self.read_tool(name)?;
        let tool = tool.ok_or_else(|| GuardError::NotFound(format!("tool {name}")))?;
        if tool.read_only != read_only {
            batch.put(seen, Vec::new(), &Tool { read_only, ..tool })?;
        }
        Ok(())
    }

    /// Refuses a rule about a tool that nobody registered, or a field that its closed schema lacks.
    /// Either would leave the call that was meant unguarded.
    pub fn check(self, rule: &Rule, batch: &mut Batch) -> Result<(), GuardError> {
        self.check_expecting(rule, &[], batch)
    }

    /// [`check`](Self::check), which lets a rule be about a tool of a host that is not installed yet.
    pub fn check_expecting(
        self,
        rule: &Rule,
        expected: &[HostTool],
        batch: &mut Batch,
    ) -> Result<(), GuardError> {
        for name in rule.tools() {
            let (Some(tool), seen) = self.read_tool(name)? else {
                // A host that is installed and lacks the tool does not guard it.
                match expected.iter().find(|known| known.name == *name) {
                    Some(known) if self.read_server(&known.server)?.0.is_none() => continue,
                    _ => return Err(GuardError::Unregistered(rule.id().to_string(), name.clone())),
                }
            };
            batch.require(seen);
            if let Some((at, _)) =
                rule.places().find(|(_, steps)| schema::lacks(tool.schema(), steps))
            {
                return Err(GuardError::Rule(format!(
                    "{}: the schema of {name} has no {at}",
                    rule.id()
                )));
            }
        }
        Ok(())
    }

    /// Refuses a tool whose calls Heeded cannot stop.
    pub fn require_enforcing(self, name: &str) -> Result<(), GuardError> {
        let tool =
            self.read_tool(name)?.0.ok_or_else(|| GuardError::NotFound(format!("tool {name}")))?;
        if !self.server(&tool.server)?.boundary.enforces() {
            Err(GuardError::Advisory(tool.name))
        } else {
            Ok(())
        }
    }

    /// The revisions of a tool's record and its server's, which the batch is made to depend on.
    pub fn revisions(self, tool: &str, batch: &mut Batch) -> Result<[u64; 2], LedgerError> {
        let (tool, tool_seen) = self.read_tool(tool)?;
        let seen = [tool_seen, self.read_server(&tool.map(|it| it.server).unwrap_or_default())?.1];
        seen.iter().for_each(|it| batch.require(*it));
        Ok(seen.map(|it| it.revision))
    }

    /// A tool if it is registered, and the version of its record.
    pub fn read_tool(self, name: &str) -> Result<(Option<Tool>, Version), LedgerError> {
        read(self.0, TOOL, self.0.key_for(TOOL, name.as_bytes()))
    }

    fn read_server(self, name: &str) -> Result<(Option<Server>, Version), LedgerError> {
        read(self.0, SERVER, self.0.key_for(SERVER, name.as_bytes()))
    }

    fn erase_tools(
        self,
        server: &str,
        is_gone: impl Fn(&str) -> bool,
        batch: &mut Batch,
    ) -> Result<(), LedgerError> {
        for tool in self.tools()?.iter().filter(|tool| tool.server == server && is_gone(&tool.name))
        {
            batch.erase(self.read_tool(&tool.name)?.1);
        }
        Ok(())
    }
}
