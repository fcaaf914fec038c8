//! The calls and replies in one message. A part that is not understood may be a call, so it is refused.

use heeded_receipts::Json;

use crate::Name;

/// The kinds of block and item that change nothing and answer no call of the agent's own.
const HARMLESS: &str = "text input_text output_text refusal thinking redacted_thinking reasoning reasoningContent \
    image image_url input_image audio input_audio video file input_file document search_result citationsContent \
    guardContent cachePoint compaction mcp_list_tools mcp_approval_request mcp_approval_response web_search_call \
    file_search_call";

/// The keys under which other frameworks keep a message's calls.
const FOREIGN_KEYS: [&str; 3] = ["toolCalls", "toolInvocations", "parts"];

pub(super) enum Part {
    Call {
        id: Option<Name>,
        tool: String,
        arguments: Json,
    },
    /// `has_failed` is `None` if only its content can say.
    Reply {
        id: Option<Name>,
        has_failed: Option<bool>,
        content: Json,
    },
}

pub(super) fn parts_of(message: &Json) -> Result<Vec<Part>, String> {
    let mut parts = Vec::new();
    let is_given = |key: &&str| message.get(key).is_some_and(|value| !value.is_null());
    if let Some(key) = FOREIGN_KEYS.into_iter().find(is_given) {
        return Err(not_understood(key));
    }
    match message.get("role").and_then(Json::as_str) {
        None => add_block(message, &mut parts)?,
        Some("tool" | "function") => parts.push(reply(message, "tool_call_id", "content")),
        Some(_) => {
            match message.get("content") {
                Some(Json::Array(blocks)) => {
                    blocks.iter().try_for_each(|block| add_block(block, &mut parts))?
                }
                Some(block @ Json::Object(_)) => add_block(block, &mut parts)?,
                _ => {}
            }
            let listed = message.get("tool_calls").filter(|calls| !calls.is_null());
            for listed in listed
                .map_or(Some(&[][..]), Json::as_array)
                .ok_or_else(|| not_understood("tool_calls"))?
            {
                let function =
                    listed.get("function").ok_or_else(|| not_understood("tool_calls"))?;
                parts.push(call(function, id_in(listed, "id"), &["arguments", "kwargs"])?);
            }
            if let Some(function) = message.get("function_call").filter(|call| !call.is_null()) {
                parts.push(call(function, None, &["arguments", "kwargs"])?);
            }
        }
    }
    Ok(parts)
}

fn add_block(block: &Json, parts: &mut Vec<Part>) -> Result<(), String> {
    // Bedrock's blocks have no type, and their one key says what they are.
    let (kind, block) = match (block.get("type").and_then(Json::as_str), block) {
        (Some(kind), _) => (kind, block),
        (None, Json::Object(members)) if members.len() == 1 => {
            members.first().map(|(key, inner)| (key.as_str(), inner)).unwrap_or(("", block))
        }
        (None, Json::String(_)) => return Ok(()),
        (None, _) => ("", block),
    };
    match kind {
        "tool_use" | "mcp_tool_use" | "server_tool_use" => {
            parts.push(call(block, id_in(block, "id"), &["input"])?)
        }
        "toolUse" => parts.push(call(block, id_in(block, "toolUseId"), &["input"])?),
        "function_call" | "custom_tool_call" => {
            parts.push(call(block, id_in(block, "call_id"), &["arguments", "input"])?)
        }
        // It has its own reply in it.
        "mcp_call" => {
            parts.push(call(block, id_in(block, "id"), &["arguments"])?);
            if ["output", "error"]
                .into_iter()
                .any(|key| block.get(key).is_some_and(|value| !value.is_null()))
            {
                parts.push(reply(block, "id", "output"));
            }
        }
        "toolResult" => parts.push(reply(block, "toolUseId", "content")),
        "function_call_output" | "custom_tool_call_output" => {
            parts.push(reply(block, "call_id", "output"))
        }
        _ if kind.ends_with("tool_result") => parts.push(reply(block, "tool_use_id", "content")),
        _ if HARMLESS.split_whitespace().any(|harmless| harmless == kind) => {}
        _ => return Err(not_understood(kind)),
    }
    Ok(())
}

/// The arguments are under the first of `keys` that it has.
fn call(holder: &Json, id: Option<Name>, keys: &[&str]) -> Result<Part, String> {
    let tool = holder.get("name").and_then(Json::as_str).ok_or("it has a call with no `name`")?;
    let arguments = keys.iter().find_map(|key| holder.get(key)).cloned().unwrap_or_default();
    Ok(Part::Call { id, tool: tool.to_owned(), arguments })
}

fn reply(holder: &Json, id_key: &str, content_key: &str) -> Part {
    let has_failed = match (holder.get("is_error"), holder.get("status").and_then(Json::as_str)) {
        (Some(Json::Bool(stated)), _) => Some(*stated),
        (_, Some("error" | "failed")) => Some(true),
        _ => holder.get("error").is_some_and(|error| !error.is_null()).then_some(true),
    };
    Part::Reply {
        id: id_in(holder, id_key),
        has_failed,
        content: holder.get(content_key).cloned().unwrap_or_default(),
    }
}

fn id_in(holder: &Json, key: &str) -> Option<Name> {
    let id = holder.get(key).filter(|id| !id.is_null())?;
    id.as_str().map_or_else(|| id.to_string(), String::from).parse().ok()
}

fn not_understood(kind: &str) -> String {
    let what = if kind.is_empty() {
        "a block with no type".into()
    } else {
        format!("`{:.40}`", kind.escape_debug().to_string())
    };
    format!(
        "it has {what}, which may hold a call, in another form than OpenAI's, Anthropic's or Bedrock's"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each call's tool, and whether each reply says that it has failed.
    fn read(messages: &str) -> Result<String, String> {
        let messages: Json = messages.parse().unwrap();
        let parts =
            messages.as_array().unwrap().iter().map(parts_of).collect::<Result<Vec<_>, _>>()?;
        let said = parts.into_iter().flatten().map(|part| match part {
            Part::Call { id, tool, arguments } => format!("{} {tool} {arguments}", id.unwrap()),
            Part::Reply { id, has_failed, .. } => format!("{} {has_failed:?}", id.unwrap()),
        });
        Ok(Vec::from_iter(said).join("; "))
    }

    #[test]
    fn each_makers_calls_read_alike() {
        for messages in [
            r#"[{"role":"assistant","content":[{"type":"text","text":""},{"type":"mcp_tool_use","id":"a","name":"pay","input":{"n":1.10}},{"type":"mcp_tool_result","tool_use_id":"a","is_error":true}]}]"#,
            r#"[{"role":"assistant","content":[{"text":""},{"toolUse":{"toolUseId":"a","name":"pay","input":{"n":1.10}}}]},{"role":"user","content":[{"toolResult":{"toolUseId":"a","status":"error"}}]}]"#,
            r#"[{"type":"reasoning"},{"type":"mcp_call","id":"a","name":"pay","arguments":{"n":1.10},"error":"no"}]"#,
            r#"[{"type":"function_call","call_id":"a","name":"pay","arguments":{"n":1.10}},{"type":"function_call_output","call_id":"a","status":"failed"}]"#,
        ] {
            assert_eq!(read(messages).unwrap(), r#"a pay {"n":1.10}; a Some(true)"#);
        }
    }

    #[test]
    fn what_may_be_a_call_and_is_not_understood_is_refused() {
        for block in [
            r#"{"type":"tool-call"}"#,
            r#"{"functionCall":{}}"#,
            r#"{"a":1,"b":2}"#,
            r#"{"type":"shell_call"}"#,
        ] {
            assert!(
                read(&format!(r#"[{{"role":"assistant","content":[{block}]}}]"#)).is_err(),
                "{block}"
            );
        }
    }
}
