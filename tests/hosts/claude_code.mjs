// Claude Code, driven as its SDK and editors drive it: JSON lines on standard input and output.
import { Model } from "./model.mjs";
import { Person } from "./person.mjs";

const usage = { input_tokens: 1, output_tokens: 1 };

const MESSAGES_API = {
  path: /^\/v1\/messages$/,
  call: (id, name, input) => [
    { type: "message_start", message: { id: `msg_${id}`, type: "message", role: "assistant", model: "scripted", content: [], usage } },
    { type: "content_block_start", index: 0, content_block: { type: "tool_use", id, name, input: {} } },
    { type: "content_block_delta", index: 0, delta: { type: "input_json_delta", partial_json: JSON.stringify(input) } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage },
    { type: "message_stop" },
  ],
  words: (id, text) => [
    { type: "message_start", message: { id: `msg_${id}`, type: "message", role: "assistant", model: "scripted", content: [], usage } },
    { type: "content_block_start", index: 0, content_block: { type: "text", text: "" } },
    { type: "content_block_delta", index: 0, delta: { type: "text_delta", text } },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: "end_turn" }, usage },
    { type: "message_stop" },
  ],
  resultOf(id, request) {
    const { content } = request.messages.flatMap((message) => message.content).find((block) => block.tool_use_id === id);
    return typeof content === "string" ? content : content.map((block) => block.text).join("\n");
  },
};

export async function startClaudeCode(program, project, prompt) {
  const model = await Model.start(MESSAGES_API);
  const person = new Person();
  let endTurn;
  const turnEnded = new Promise((resolve) => (endTurn = resolve));
  const host = project.startHost({
    program,
    // The tools are allowed beforehand, so only a hook can stop a call or raise a question.
    args: ["--print", "--verbose", "--input-format=stream-json", "--output-format=stream-json", "--permission-prompt-tool=stdio", "--permission-mode=default", "--allowedTools=Bash,Edit,Write,Read"],
    env: {
      ANTHROPIC_BASE_URL: model.url,
      ANTHROPIC_API_KEY: "dummy",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      DISABLE_AUTOUPDATER: "1",
      DISABLE_ERROR_REPORTING: "1",
      DISABLE_TELEMETRY: "1",
    },
    model,
    onMessage(message) {
      if (message.type === "result") endTurn();
      if (message.subtype === "informational") person.show(message.content);
      if (message.request?.subtype !== "can_use_tool") return;
      const allowed = person.ask(message.request.decision_reason);
      const response = allowed ? { behavior: "allow", updatedInput: message.request.input } : { behavior: "deny", message: "The person said no." };
      host.send({ type: "control_response", response: { subtype: "success", request_id: message.request_id, response } });
    },
  });
  host.send({ type: "user", message: { role: "user", content: prompt } });

  async function shell(command, { description, folder = "." } = {}) {
    // Its shell has no argument for the folder, and stays where the last command left it.
    await model.call("Bash", { command: `cd ${project.path(folder)}` });
    return model.call("Bash", { command, description });
  }
  async function edit(file, old_string, new_string) {
    await model.call("Read", { file_path: project.path(file) });
    return model.call("Edit", { file_path: project.path(file), old_string, new_string });
  }
  const create = (file, line) => model.call("Write", { file_path: project.path(file), content: `${line}\n` });
  return { model, person, shell, create, edit, turnEnded: Promise.race([turnEnded, host.ended]), stop: host.stop };
}
