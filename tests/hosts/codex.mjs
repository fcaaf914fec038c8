// Codex, driven as its own terminal and editors drive it: JSON-RPC to `codex app-server`.
// `codex exec` would do for the calls, but it does not print what a hook says to the person.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Model } from "./model.mjs";
import { Person } from "./person.mjs";

// Without this, Codex answers "still running" on a busy machine.
const WAIT_MS = 30_000;

const RESPONSES_API = {
  path: /^\/responses$/,
  call: (call_id, name, input) => [
    { type: "response.created", response: { id: `response_${call_id}` } },
    { type: "response.output_item.done", item: { type: "custom_tool_call", call_id, name, input } },
    { type: "response.completed", response: { id: `response_${call_id}` } },
  ],
  words: (id, text) => [
    { type: "response.created", response: { id: `response_${id}` } },
    { type: "response.output_item.done", item: { type: "message", id, role: "assistant", content: [{ type: "output_text", text }] } },
    { type: "response.completed", response: { id: `response_${id}` } },
  ],
  resultOf(id, request) {
    const { output } = request.input.find((item) => item.call_id === id && item.type.endsWith("_output"));
    return typeof output === "string" ? output : output.map((part) => part.text).join("\n");
  },
};

// Codex's sandbox and its own questions are off, so only a hook can stop a call.
const settings = (model, project) => `
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
web_search = "disabled"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { apps = false, plugins = false, daemon_auto_start = false, daemon_updates = false, api_key_model_discovery = false }
model_providers.scripted = { name = "Scripted", base_url = "${model.url}", wire_api = "responses", env_key = "SCRIPTED_KEY" }
projects.${JSON.stringify(project.folder)}.trust_level = "trusted"
`;

export async function startCodex(program, project, prompt) {
  const model = await Model.start(RESPONSES_API);
  writeFileSync(join(project.env.CODEX_HOME, "config.toml"), settings(model, project));
  const person = new Person();
  const replies = [];
  let endTurn;
  const turnEnded = new Promise((resolve) => (endTurn = resolve));
  const host = project.startHost({
    program,
    args: ["app-server"],
    env: { SCRIPTED_KEY: "dummy" },
    model,
    onMessage(message) {
      if (!message.method) replies[message.id](message);
      if (message.method === "turn/completed") endTurn();
      if (message.method !== "hook/completed") return;
      for (const entry of message.params.run.entries) {
        if (entry.kind === "warning") person.show(entry.text);
      }
    },
  });
  async function request(method, params) {
    const id = replies.length;
    const replied = new Promise((resolve) => replies.push(resolve));
    host.send({ id, method, params });
    const reply = await Promise.race([replied, host.ended.then((error) => ({ error }))]);
    if (!reply.error) return reply.result;
    await host.stop();
    throw new Error(`${method} failed: ${reply.error.message}`);
  }

  await request("initialize", { clientInfo: { name: "heeded-hosts", version: "1" } });
  host.send({ method: "initialized" });
  // This is what the person does with /hooks.
  const { data } = await request("hooks/list", { cwds: [project.folder] });
  const trusted = Object.fromEntries(data[0].hooks.map((hook) => [hook.key, { trusted_hash: hook.currentHash }]));
  await request("config/value/write", { keyPath: "hooks.state", value: trusted, mergeStrategy: "upsert" });
  const { thread } = await request("thread/start", { cwd: project.folder });
  await request("turn/start", { threadId: thread.id, input: [{ type: "text", text: prompt }] });

  // Codex's default model has one tool, `exec`, whose JavaScript calls the others.
  const call = (tool, input) => model.call("exec", `// @exec: {"yield_time_ms": ${WAIT_MS}}\ntext(await tools.${tool}(${JSON.stringify(input)}))`);
  const shell = (cmd, { description, folder } = {}) => call("exec_command", { cmd, description, workdir: folder, yield_time_ms: WAIT_MS });
  const patch = (change) => call("apply_patch", `*** Begin Patch\n${change}\n*** End Patch\n`);
  const create = (file, line) => patch(`*** Add File: ${file}\n+${line}`);
  const edit = (file, before, after) => patch(`*** Update File: ${file}\n@@\n-${before}\n+${after}`);
  return { model, person, shell, create, edit, turnEnded: Promise.race([turnEnded, host.ended]), stop: host.stop };
}
