// OpenAI's streamed chat completions, which Copilot CLI and OpenCode speak.
const chunk = (id, delta, finish_reason = null) => ({ id, object: "chat.completion.chunk", created: 1, model: "scripted", choices: [{ index: 0, delta, finish_reason }] });
const words = (id, content) => [chunk(id, { role: "assistant", content }), chunk(id, {}, "stop"), "[DONE]"];

export const CHAT_API = {
  path: /\/chat\/completions$/,
  call: (id, name, input) => [
    chunk(id, { role: "assistant", tool_calls: [{ index: 0, id, type: "function", function: { name, arguments: JSON.stringify(input) } }] }),
    chunk(id, {}, "tool_calls"),
    "[DONE]",
  ],
  words,
  aside: (request) => !request.tools?.length && words("aside", "A title"),
  resultOf: (id, request) => JSON.stringify(request.messages.slice(request.messages.findIndex((message) => message.tool_call_id === id))),
};
