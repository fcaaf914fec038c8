//! An upstream MCP server whose every call is a line in the file `effects`.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

pub(super) fn definition() -> Value {
    json!({ "name": "pay", "inputSchema": { "type": "object" } })
}

pub(crate) fn serve() -> Result<()> {
    let mut effects = File::options().create(true).append(true).open("effects")?;
    for line in io::stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let result = match request["method"].as_str() {
            Some("initialize") => {
                json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} } })
            }
            Some("tools/list") => json!({ "tools": [definition()] }),
            Some("tools/call") => {
                effects.write_all(format!("{}\n", request["params"]["arguments"]).as_bytes())?;
                json!({ "content": [] })
            }
            _ => continue,
        };
        if writeln!(
            io::stdout(),
            "{}",
            json!({ "jsonrpc": "2.0", "id": request["id"], "result": result })
        )
        .is_err()
        {
            break;
        }
    }
    Ok(())
}

/// The arguments of each call that has reached a bank in this folder.
pub(super) fn effects(folder: &Path) -> Result<Vec<Value>> {
    fs::read_to_string(folder.join("effects"))?
        .lines()
        .map(|it| Ok(serde_json::from_str(it)?))
        .collect()
}
