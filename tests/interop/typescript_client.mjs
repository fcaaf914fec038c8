// Drives `heeded mcp` with the official TypeScript clients. Arguments: the binary, then the folder.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { Client as V1Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as V1Transport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [heeded, folder] = process.argv.slice(2);
const { HEEDED_TOKEN, ...owner } = process.env;
const about = { name: "interop", version: "1" };

async function journey(label, client, Transport) {
  await client.connect(new Transport({ command: heeded, args: ["mcp"], env: process.env }));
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

await journey("v1", new V1Client(about), V1Transport);
await journey("v2", new Client(about), StdioClientTransport);
await journey("v2-2026-07-28", new Client(about, { versionNegotiation: { mode: { pin: "2026-07-28" } } }), StdioClientTransport);
