// OpenCode, with one prompt and a provider of its own.
import { CHAT_API } from "./chat.mjs";
import { Model } from "./model.mjs";

export async function startOpenCode(program, project, prompt) {
  const model = await Model.start(CHAT_API);
  const scripted = { npm: "@ai-sdk/openai-compatible", options: { baseURL: `${model.url}/v1`, apiKey: "dummy" }, models: { scripted: {} } };
  const host = project.startHost({
    program,
    args: ["run", prompt],
    env: {
      PWD: project.folder,
      OPENCODE_CONFIG_CONTENT: JSON.stringify({ provider: { scripted }, model: "scripted/scripted", autoupdate: false, share: "disabled" }),
      OPENCODE_DISABLE_AUTOUPDATE: "1",
      OPENCODE_DISABLE_MODELS_FETCH: "1",
      OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
      OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
      npm_config_offline: "true",
    },
    model,
  });
  async function edit(file, oldString, newString) {
    await model.call("read", { filePath: project.path(file) });
    return model.call("edit", { filePath: project.path(file), oldString, newString });
  }
  return {
    ...host,
    model,
    shell: (command, { folder = "." } = {}) => model.call("bash", { command, workdir: project.path(folder), description: "Run it" }),
    create: (file, line) => model.call("write", { filePath: project.path(file), content: `${line}\n` }),
    edit,
    turnEnded: host.ended,
  };
}
