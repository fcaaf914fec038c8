// Gemini CLI, with one prompt and nobody to ask.
import { mkdirSync, writeFileSync } from "node:fs";
import { Model } from "./model.mjs";

const answer = (part) => [{ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }], usageMetadata: { totalTokenCount: 1 } }];

const GEMINI_API = {
  path: /:streamGenerateContent$/,
  call: (id, name, args) => answer({ functionCall: { id, name, args } }),
  words: (_, text) => answer({ text }),
  resultOf: (_, request) => JSON.stringify(request.contents.at(-1)),
};

const SETTINGS = {
  security: { auth: { selectedType: "gemini-api-key" }, folderTrust: { enabled: false } },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  model: { disableLoopDetection: true },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
};

export async function startGemini(program, project, prompt) {
  const model = await Model.start(GEMINI_API);
  mkdirSync(`${project.env.HOME}/.gemini`, { recursive: true });
  writeFileSync(`${project.env.HOME}/.gemini/settings.json`, JSON.stringify(SETTINGS));
  const host = project.startHost({
    program,
    args: ["--prompt", prompt, "--yolo", "--model", "gemini-2.5-pro"],
    env: { GOOGLE_GEMINI_BASE_URL: model.url, GEMINI_API_KEY: "dummy", GEMINI_CLI_NO_RELAUNCH: "true" },
    model,
  });
  return {
    ...host,
    model,
    shell: (command, { folder } = {}) => model.call("run_shell_command", { command, dir_path: folder }),
    create: (file, line) => model.call("write_file", { file_path: project.path(file), content: `${line}\n` }),
    edit: (file, old_string, new_string) => model.call("replace", { file_path: project.path(file), instruction: "Change it.", old_string, new_string }),
    turnEnded: host.ended,
  };
}
