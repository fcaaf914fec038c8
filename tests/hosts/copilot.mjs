// GitHub Copilot CLI, offline, with one prompt and nobody to ask.
import { mkdirSync, writeFileSync } from "node:fs";
import { CHAT_API } from "./chat.mjs";
import { Model } from "./model.mjs";

export async function startCopilot(program, project, prompt) {
  const model = await Model.start(CHAT_API);
  mkdirSync(`${project.env.HOME}/.copilot`, { recursive: true });
  writeFileSync(`${project.env.HOME}/.copilot/config.json`, JSON.stringify({ trustedFolders: [project.folder] }));
  const host = project.startHost({
    program,
    args: ["--prompt", prompt, "--allow-all-tools", "--no-auto-update"],
    env: { COPILOT_PROVIDER_BASE_URL: `${model.url}/v1`, COPILOT_MODEL: "scripted", COPILOT_OFFLINE: "true" },
    model,
  });
  return {
    ...host,
    model,
    shell: (command, { folder } = {}) => model.call("bash", { command: folder ? `(cd ${folder} && ${command})` : command, description: "Run it" }),
    create: (file, line) => model.call("create", { path: project.path(file), file_text: `${line}\n` }),
    edit: (file, old_str, new_str) => model.call("edit", { path: project.path(file), old_str, new_str }),
    turnEnded: host.ended,
  };
}
