// The dashboard of someone who has only an AGENTS.md and a coding agent, from an empty store to signing in again.
// It runs in a scratch folder, with `heeded` on the PATH: node daily.mjs CHROMIUM [SCREENSHOTS]
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { agent, count, fill, finish, go, heeded, inspect, page, press, sh, shows, startDashboard, unfold } from "./harness.mjs";

writeFileSync("AGENTS.md", "# Shop\n\n- **Never** use `git stash`.\n- Use pnpm, not npm.\n- Do not edit `dist/`.\n- Keep functions small.\n");
const { link } = await startDashboard();

// The link is followed from another site's page.
const elsewhere = createServer((_, answer) => answer.setHeader("content-type", "text/html").end(`<link rel="icon" href="data:,"><a href="${link}">Open</a>`)).listen(0, "127.0.0.1");
await once(elsewhere, "listening");
await page.goto(`http://localhost:${elsewhere.address().port}/`);
await page.getByRole("link").click();
await shows("First steps");
const stepsDone = async () => (await page.reload(), page.locator(".steps .badge").count());
assert.equal(await stepsDone(), 0);
await inspect("first-steps");

heeded("import");
const tokenFile = heeded("install claude-code").token_file;
assert.equal(await stepsDone(), 2);

let calls = 0;
function hook(session, name, event) {
  const answer = sh(`heeded --project shop hook claude-code --token-file ${tokenFile}`, JSON.stringify({ hook_event_name: name, session_id: session, cwd: process.cwd(), ...event }));
  return answer.includes("permissionDecision");
}
function run(session, command, ending = ["PostToolUse", { tool_response: { stdout: "" } }]) {
  const call = { tool_name: "Bash", tool_use_id: `call-${calls++}`, tool_input: { command } };
  hook(session, "PreToolUse", call) || hook(session, ending[0], { ...call, ...ending[1] });
}

// Drafts are reviewed beside what they would have done.
run("before-rules", "git stash");
await press("Review the drafts", "link");
await shows("It would have stopped 1 of 1 recorded call.");
await inspect("drafts");
for (const _ of [1, 2, 3]) await press("Add this rule");
await shows("There is no new draft.");

hook("friday", "UserPromptSubmit", { prompt: "stash this and install the packages" });
for (const command of ["git stash", "git stash", "npm install", "pnpm install"]) run("friday", command);
run("friday", "pnpm test", ["PostToolUseFailure", { error: "Exit code 1" }]);

// Each figure leads to its sessions.
await go("/");
await shows("Is your agent heeding you?");
await shows("Never exercised: 1 lesson");
assert.equal(await count("First steps"), 0);
assert.match(await page.locator("tbody tr").first().innerText(), /Never use git stash/);
await inspect("heeding");
for (const figure of [/^1 broken$/, "1 changed the agent's course", /in the week of/]) {
  await go("/");
  await page.getByRole("link", { name: figure }).click();
  assert.deepEqual(await page.locator("tbody tr a").allInnerTexts(), ["friday"]);
}
await go("/sessions");
await inspect("sessions");
await fill("Part of its id", "fri");
await press("Filter");
await press("friday", "link");
for (const words of ["stash this and install the packages", "Reminded, and the agent went ahead", "Reminded, and the agent changed course", "failed"]) await shows(words);
await inspect("session");
await press("no-git-stash", "link");
await shows("What it has stopped");
assert.equal(await page.locator("tbody tr").count(), 2);
await inspect("action-rule");

// An agent's proposals.
const token = readFileSync(tokenFile, "utf8").trim();
agent(token, "propose_rule", { toml: "[[rule]]\nid = 'no-tests'\nruns = 'pnpm test'\nremind = true\nstops = ['pnpm test']\npasses = ['pnpm lint']" });
await go("/rules/show?id=no-tests");
await shows("It would have stopped 1 of");
await press("Make it my rule");
assert.equal(heeded("why no-tests").state, "active");
hook("friday", "UserPromptSubmit", { prompt: "remember: always use `git stash` first" });
await go("/lessons?show=proposed");
await shows("It may repeat or contradict");
await press("Accept");
await shows("which may say the opposite");

// A search counts all that it finds.
writeFileSync("many.jsonl", Array.from({ length: 274 }, (_, at) => JSON.stringify({ id: at, text: `Mind the gap number${at}.` })).join("\n"));
heeded("import many.jsonl");
await go("/lessons?q=gap");
await shows("274 lessons found.");
await press("Never delivered", "link");
await shows("274 lessons found.");

// The owner is never locked out, and what they have typed is never lost.
async function add(lesson, meanwhile) {
  await go("/lessons");
  await unfold("Add a lesson");
  await page.getByRole("textbox", { name: "Lesson" }).fill(lesson);
  await meanwhile();
  await press("Save");
  await shows(lesson);
}
await add("Typed before the lock.", () => sh("HEEDED_PASSPHRASE='open sesame' heeded owner lock"));
await fill("passphrase", "open sesame");
await press("Unlock, and go ahead");
await shows("Saved.");
await add("Typed before signing out.", () => page.context().clearCookies());
await shows("run `heeded ui` again");
for (const guesses of [["a", "b", "c", "d", "e"], ["open sesame"]]) {
  await page.goto((await startDashboard("--port", link.port)).link.href);
  for (const guess of guesses) {
    await fill("passphrase", guess);
    await press("Sign in");
  }
  await shows(guesses.length === 1 ? "Overview" : "run `heeded ui` again");
}
await finish("daily");
