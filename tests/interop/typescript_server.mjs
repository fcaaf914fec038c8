// The official TypeScript SDK's server over HTTP, with sessions: node typescript_server.mjs PORT sse|json
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { CallToolRequestSchema, ListToolsRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [port, form] = process.argv.slice(2);
const sessions = new Map();

async function newSession() {
  const server = new Server({ name: "sums", version: "1" }, { capabilities: { tools: {} }, instructions: "Add small numbers." });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [{ name: "add", inputSchema: { type: "object" } }] }));
  server.setRequestHandler(CallToolRequestSchema, async ({ params }, { sendNotification }) => {
    await sendNotification({ method: "notifications/progress", params: { progressToken: params._meta.progressToken, progress: 1 } });
    return { content: [{ type: "text", text: String(params.arguments.a + params.arguments.b) }] };
  });
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    enableJsonResponse: form === "json",
    onsessioninitialized: (id) => sessions.set(id, transport),
  });
  await server.connect(transport);
  return transport;
}

createServer(async (request, response) => {
  const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await newSession());
  await transport.handleRequest(request, response);
}).listen(Number(port), "127.0.0.1");
