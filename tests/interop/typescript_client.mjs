// Drives Heeded with the official TypeScript clients. Arguments: the binary, the folder, and a server's URL.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as V1Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as V1Transport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as V1HttpTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const [heeded, folder, url] = process.argv.slice(2);
const { HEEDED_TOKEN, ...owner } = process.env;
const about = { name: "interop", version: "1" };

async function journey(label, client, transport) {
  await client.connect(transport);
  assert((await client.listTools()).tools.some((tool) => tool.name === "files__write_file"));
  const call = (name, args) => client.callTool({ name, arguments: args });

  const write = { path: `${folder}/notes/${label}`, content: "once" };
  const escape = await call("files__write_file", { ...write, path: `${folder}/notes/../escaped` });
  assert.equal(escape.structuredContent.code, "denied");
  const waiting = await call("files__write_file", write);
  assert(waiting.isError && !existsSync(write.path) && !existsSync(`${folder}/escaped`));
  execFileSync(heeded, ["approve", waiting.structuredContent.approval], { env: owner });
  assert(!(await call("files__write_file", write)).isError);
  assert.equal(readFileSync(write.path, "utf8"), "once");
  rmSync(write.path);
  assert((await call("files__write_file", write))._meta["heeded/receipt"].replay && !existsSync(write.path));

  writeFileSync(`${folder}/large.json`, `{"padding":"${"x".repeat(100000)}","id":8123456789012345677}`);
  const { capture_id } = (await call("files__read_text_file", { path: `${folder}/large.json` })).structuredContent;
  const page = await call("capture_read", { capture_id, select: ["/id"] });
  assert.match(JSON.parse(page.content[0].text).content, /:8123456789012345677}/);
  await client.close();
  console.log(`TypeScript client, ${label}: passed`);
}

const stdio = (Transport) => new Transport({ command: heeded, args: ["mcp"], env: process.env });
const http = (Transport) => new Transport(new URL(url), { requestInit: { headers: { authorization: `Bearer ${HEEDED_TOKEN}` } } });
for (const [way, v1, v2] of [
  ["stdio", () => stdio(V1Transport), () => stdio(StdioClientTransport)],
  ["http", () => http(V1HttpTransport), () => http(StreamableHTTPClientTransport)],
]) {
  await journey(`v1-${way}`, new V1Client(about), v1());
  await journey(`v2-${way}`, new Client(about), v2());
  await journey(`v2-${way}-2026-07-28`, new Client(about, { versionNegotiation: { mode: { pin: "2026-07-28" } } }), v2());
}
