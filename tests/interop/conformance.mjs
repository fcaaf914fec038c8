// Runs the official MCP conformance suite against `heeded serve`. Arguments: its URL, then the port to relay from.
//
// The suite sends no token, and calls fixed names. So a relay adds the token, and adds or takes off the
// `fixture__` that Heeded puts before an upstream tool's name. All else passes unchanged.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const [url, port] = process.argv.slice(2);
const beside = (path) => fileURLToPath(new URL(path, import.meta.url));

// What does not apply, by `scenario/check`. Any other failure or warning fails this run.
const NOT_OFFERED = [
  /^(resources|prompts|completion|logging)-|^sep-2164-|^caching\/sep-2549-(prompts|resources)-/,
  // Whatever needs a stream, or a request to the client.
  /^(elicitation|input-required-result)-|^tools-call-(sampling|elicitation|with-logging|with-progress)\//,
  /^server-sse-polling\/|\/sep-2575-(http-server-no-independent-requests-on-stream|server-no-log-without-loglevel)$/,
  /\/sep-2575-(server-rejects-undeclared-capability|missing-capability-http-400)$/,
  /^http-custom-header-server-validation\//,
];
// This one speaks 2025-03-26 in the first suite, which must be refused. The second runs it in a later revision.
const OLD_REVISION = /^server-sse-multiple-streams\//;

const relay = http.createServer(async (request, response) => {
  const body = (await text(request)).replace(/("name":\s*")(test_)/, "$1fixture__$2");
  const headers = { ...request.headers, authorization: `Bearer ${process.env.HEEDED_TOKEN}` };
  headers["content-length"] = Buffer.byteLength(body);
  delete headers["transfer-encoding"];
  if (headers["mcp-name"]) headers["mcp-name"] = headers["mcp-name"].replace(/^test_/, "fixture__test_");
  const forwarded = http.request(url, { method: request.method, headers }, async (answer) => {
    const body = (await text(answer)).replaceAll("fixture__", "");
    response.writeHead(answer.statusCode, { ...answer.headers, "content-length": Buffer.byteLength(body) }).end(body);
  });
  forwarded.end(body);
});
await new Promise((listening) => relay.listen(Number(port), "127.0.0.1", listening));

async function run(label, suite, options, leftOut) {
  const results = mkdtempSync(`${tmpdir()}/conformance-`);
  const command = ["--import", beside("old_node.mjs"), beside(`node_modules/${suite}/dist/index.js`), "server"];
  const target = ["--url", `http://127.0.0.1:${port}/mcp`, "--suite", "all", "--output-dir", results];
  await new Promise((ended) => execFile(process.execPath, [...command, ...target, ...options], { maxBuffer: Infinity }, ended));
  const checks = readdirSync(results).flatMap((folder) => {
    const scenario = folder.replace(/^server-|-\d{4}-\d\d-\d\dT.*$/g, "");
    return JSON.parse(readFileSync(`${results}/${folder}/checks.json`)).map((check) => ({ scenario, ...check }));
  });
  rmSync(results, { recursive: true });
  const applying = checks.filter(({ scenario, id }) => !leftOut.some((it) => it.test(`${scenario}/${id}`)));
  assert.deepEqual(applying.filter(({ status }) => ["FAILURE", "WARNING"].includes(status)), []);
  const passed = applying.filter(({ status }) => status === "SUCCESS");
  const scenarios = new Set(passed.map(({ scenario }) => scenario));
  assert(scenarios.has("tools-call-simple-text"), "the suite did not run");
  console.log(`Conformance ${label}: ${passed.length} checks passed, in ${[...scenarios].join(", ")}`);
}

await run("0.1.16", "@modelcontextprotocol/conformance", [], [...NOT_OFFERED, OLD_REVISION]);
for (const revision of ["2025-11-25", "2026-07-28"]) {
  await run(`0.2.0-alpha.12, ${revision}`, "conformance-next", ["--spec-version", revision], NOT_OFFERED);
}
relay.close();
