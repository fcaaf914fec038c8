// An upstream server with the tools that the conformance suite calls.
import { createInterface } from "node:readline";

const text = (text) => ({ type: "text", text });
const image = { type: "image", mimeType: "image/png", data: "AAAA" };
const resource = { type: "resource", resource: { uri: "test://fixture", mimeType: "text/plain", text: "kept" } };
const results = {
  test_simple_text: { content: [text("plain")] },
  test_image_content: { content: [image] },
  test_audio_content: { content: [{ type: "audio", mimeType: "audio/wav", data: "AAAA" }] },
  test_embedded_resource: { content: [resource] },
  test_multiple_content_types: { content: [text("mixed"), image, resource] },
  test_error_handling: { isError: true, content: [text("it failed")] },
};
const tools = Object.keys(results).map((name) => ({ name, description: name, inputSchema: { type: "object" } }));
tools.push({
  name: "json_schema_2020_12_tool",
  description: "Its schema must arrive whole",
  inputSchema: {
    $schema: "https://json-schema.org/draft/2020-12/schema",
    type: "object",
    $defs: { address: { $anchor: "addressDef", type: "object", properties: { street: { type: "string" }, city: { type: "string" } } } },
    properties: { name: { type: "string" }, address: { $ref: "#/$defs/address" }, contactMethod: {}, phone: {}, email: {} },
    allOf: [{ anyOf: [{ required: ["phone"] }, { required: ["email"] }] }],
    if: { required: ["contactMethod"] },
    then: { required: ["phone"] },
    else: { required: ["email"] },
    additionalProperties: false,
  },
});

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const opened = { protocolVersion: "2025-11-25", capabilities: { tools: {} } };
  const result = { initialize: opened, "tools/list": { tools }, "tools/call": results[params?.name] }[method];
  if (result) console.log(JSON.stringify({ jsonrpc: "2.0", id, result }));
}
