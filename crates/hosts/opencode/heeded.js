import { spawn } from "node:child_process";

const HOOK_TIME_LIMIT_MS = 20_000;

/** Gives the hook's answer to an event. As in every host, a hook that cannot run stops nothing. */
function runHook(event) {
  return new Promise((resolve) => {
    const hook = spawn(HOOK[0], HOOK.slice(1), { cwd: event.cwd, stdio: ["pipe", "pipe", "ignore"], timeout: HOOK_TIME_LIMIT_MS });
    const printed = [];
    hook.stdout.on("data", (bytes) => printed.push(bytes));
    hook.stdin.on("error", () => {});
    hook.on("error", () => resolve({}));
    hook.on("close", (status) => resolve((status === 0 && JSON.parse(Buffer.concat(printed).toString() || "null")) || {}));
    hook.stdin.end(JSON.stringify(event));
  });
}

export const Heeded = async ({ client, directory }) => {
  const parents = new Map();
  /** The sessions whose context has had the pinned lessons. */
  const started = new Set();
  /** The sessions whose turn was broken off, which no gate makes go on. */
  const brokenOff = new Set();
  /** The calls that were let through and have not ended. */
  const running = new Set();

  async function send(name, session, fields = {}) {
    let root = session;
    while (parents.has(root)) root = parents.get(root);
    const subagent = root === session ? {} : { agent_id: session };
    const answer = await runHook({ hook_event_name: name, session_id: root, cwd: directory, ...subagent, ...fields });
    if (answer.systemMessage) client.tui?.showToast({ body: { message: answer.systemMessage, variant: "info", duration: 30_000 } }).catch(() => {});
    return { ...answer, ...answer.hookSpecificOutput };
  }

  async function lessonsFor(session, prompt, turn) {
    const isNew = !started.has(session);
    started.add(session);
    if (parents.has(session)) return isNew ? [await send("SubagentStart", session, { prompt })] : [];
    const pinned = isNew ? [await send("SessionStart", session)] : [];
    return [...pinned, await send("UserPromptSubmit", session, { prompt, prompt_id: turn })];
  }

  async function endTurn(session) {
    if (parents.has(session) || brokenOff.has(session)) return;
    const { reason } = await send("Stop", session);
    if (reason) await client.session.promptAsync({ path: { id: session }, body: { parts: [{ type: "text", text: reason }] } });
  }

  return {
    async config(config) {
      config.mcp = { heeded: { type: "local", command: SERVER }, ...config.mcp };
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      brokenOff.delete(sessionID);
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text);
      const answers = await lessonsFor(sessionID, typed.join("\n"), message.id);
      const text = answers.flatMap((answer) => answer.additionalContext ?? []).join("\n");
      // Parts are ordered by their ids, so this one stays last.
      if (text) parts.push({ id: `prt_z${message.id.slice(4)}`, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const answer = await send("PreToolUse", sessionID, { tool_name: tool, tool_use_id: callID, tool_input: args });
      if (answer.permissionDecision === "deny") throw new Error(answer.permissionDecisionReason);
      running.add(callID);
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      running.delete(callID);
      const exitCode = tool === "bash" ? result.metadata?.exit : 0;
      const tool_response = { output: result.output, exit_code: exitCode ?? undefined };
      const answer = await send("PostToolUse", sessionID, { tool_name: tool, tool_use_id: callID, tool_input: args, tool_response });
      if (answer.additionalContext) result.output += `\n\n${answer.additionalContext}`;
    },

    async event({ event: { type, properties } }) {
      const { sessionID, info, part } = properties;
      if (type === "session.created" && info.parentID) parents.set(info.id, info.parentID);
      if (type === "session.compacted" && started.delete(sessionID)) await send("PreCompact", sessionID);
      if (type === "session.error") brokenOff.add(sessionID);
      if (type === "session.idle") await endTurn(sessionID);
      // A call that throws has no other event.
      if (part?.state?.status === "error" && running.delete(part.callID)) {
        const { input, error } = part.state;
        await send("PostToolUseFailure", part.sessionID, { tool_name: part.tool, tool_use_id: part.callID, tool_input: input, error });
      }
    },
  };
};
