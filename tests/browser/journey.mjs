// The dashboard in headless Chromium, from a failed run through review to rollback, with axe on every page.
// It runs in a copy of docs/examples/shop, with `heeded` on the PATH: node journey.mjs CHROMIUM [SCREENSHOTS]
import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import axe from "axe-core";
import { chromium } from "playwright-core";

const [executablePath, screenshots] = process.argv.slice(2);
const sh = (command, input) => execSync(command, { encoding: "utf8", input });
const heeded = (words, input) => JSON.parse(sh(`heeded --project shop --json ${words}`, input));
const stateOfRule = () => heeded("why cite-ticket").state;

function agent(token, name, args) {
  const lines = [["initialize", {}], ["tools/call", { name, arguments: args }]].map(([method, params], id) => JSON.stringify({ jsonrpc: "2.0", id, method, params }));
  return JSON.parse(sh(`HEEDED_TOKEN=${token} heeded mcp`, `${lines.join("\n")}\n`).trim().split("\n")[1]).result;
}

const server = spawn("heeded", ["--project", "shop", "--json", "ui", "--no-open"], { stdio: ["ignore", "pipe", "inherit"] });
process.on("exit", () => server.kill());
const link = new URL(JSON.parse(await once(server.stdout, "data")).url);
const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking", "--disable-component-update"] });
const page = await browser.newPage();
const faults = [];
page.on("console", (it) => it.type() === "error" && faults.push(it.text()));
page.on("request", (it) => new URL(it.url()).origin === link.origin || faults.push(`outside: ${it.url()}`));

const go = (path) => page.goto(link.origin + path);
const shows = (text) => page.getByText(text).first().waitFor();
const fill = (label, text) => page.getByLabel(label).fill(text);
// By the keyboard, so that the whole journey is shown to need no pointer.
const press = (name, role = "button") => Promise.all([page.waitForEvent("load"), page.getByRole(role, { name, exact: true }).first().press("Enter")]);
const unfold = (text) => page.locator("summary", { hasText: text }).first().press("Enter");

async function inspect(name) {
  await page.evaluate(axe.source);
  for (const [colorScheme, width] of [["dark", 380], ["light", 1200]]) {
    await page.emulateMedia({ colorScheme });
    await page.setViewportSize({ width, height: 700 });
    const { violations } = await page.evaluate(() => axe.run({ preload: false }));
    faults.push(...violations.map((it) => `${name}, ${colorScheme}: ${it.id} at ${it.nodes[0].html}`));
    if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) faults.push(`${name} is wider than ${width} pixels`);
    if (screenshots) await page.screenshot({ path: `${screenshots}/${name}-${colorScheme}.png`, fullPage: true });
  }
}

await page.goto(link.href);
for (const section of ["Overview", "Lessons", "Runs", "Approvals", "Rules", "Settings", "Export"]) {
  await press(section, "link");
  await inspect(`empty-${section.toLowerCase()}`);
}

// The agent is given the lesson, and ignores it.
heeded("server add shop -- python3 server.py shop.db");
heeded("server read-only shop__status");
heeded("verifier add journal --tool 'shop__*' -- python3 verifier.py shop.db");
heeded("import lessons.jsonl");
const { token } = heeded("agent add coder");
heeded("runs start run.json");
agent(token, "recall", { question: "deploy to production" });
agent(token, "shop__deploy", { env: "production", build: "41", ticket: "none" });
heeded("runs end release-1");
await press("Runs", "link");
await press("release-1", "link");
assert.equal(await page.locator("pre mark").innerText(), '"none"');
await inspect("run");
await fill("Reason", "The ticket was cited in the chat.");
await press("Dispute");
assert.equal(heeded("dispute").total, 1);
await fill("Reason", "It was not.");
await press("It failed");
await shows("The run is now failed.");

// Review, shadow, qualification, activation, suspension and rollback.
heeded("rule propose rule.toml --lesson ticket --evidence release-1");
await go("/");
await press("1 Rules to review", "link");
await press("cite-ticket", "link");
await inspect("review");
await fill("Reason", "It says what the lesson says.");
await press("Accept");
heeded("runs import -", JSON.stringify({ run: "release-0", agent: "coder", required: [], calls: [{ tool: "shop__deploy", arguments: { env: "production", build: "40" }, ok: true }] }));
await press("Try it in shadow");
await shows("disagreed 1");
heeded(`eval init cite-ticket --effect 0.6 --tasks tasks.jsonl --revision ${"a".repeat(40)}`);
heeded("eval freeze manifest.json");
heeded("eval run cite-ticket-1 -- python3 agent.py --trial shop.db");
await page.reload();
await inspect("qualified");
await press("Activate on this qualification");
const deploy = (args) => agent(token, "shop__deploy", args).structuredContent?.code ?? "ran";
assert.deepEqual([stateOfRule(), deploy({ env: "production", build: "42" })], ["active", "denied"]);
await press("Suspend");
assert.deepEqual([stateOfRule(), deploy({ env: "production", build: "43" })], ["suspended", "ran"]);
await go("/rules");
await fill("To generation", "1");
await press("Roll back");
assert.deepEqual([stateOfRule(), deploy({ env: "production", build: "44" })], ["active", "denied"]);

// An approval arrives without a reload.
writeFileSync("ask.toml", "[[rule]]\nid = 'ask-first'\ntool = 'shop__deploy'\napproval = true\nbecause = 'A person signs off each deploy.'");
heeded("rule enforce ask.toml");
await go("/approvals");
const hostile = { env: "staging", build: "<img src=x onerror=alert(1)>" };
assert.deepEqual([deploy(hostile), deploy({ env: "staging", build: "45" })], ["needs_approval", "needs_approval"]);
await shows('"45"');
await shows(hostile.build);
await inspect("approvals");
await press("Approve once");
assert.equal(deploy(hostile), "ran");

// Lessons.
await go("/lessons");
await unfold("Add a lesson");
await page.getByRole("textbox", { name: "Lesson" }).fill("Tag before release.");
await press("Save");
await unfold("Supersede it");
await fill("What it should say", "Tag and sign before release.");
await press("Supersede");
await inspect("lesson");
await unfold("Forget");
await press("Forget for good");
assert.deepEqual(heeded("lessons").lessons.map((it) => it.id), ["ticket"]);

// Export.
heeded("rule suspend ask-first");
heeded("runs start -", readFileSync("run.json", "utf8").replace("release-1", "release-2"));
deploy({ env: "production", build: "41", ticket: "OPS-417" });
heeded("runs end release-2");
await go("/export");
await fill("public key", "age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p");
await press("Preview");
await inspect("export");
await fill("Purpose", "Tuning the release agent");
await press("Consent to these");
await press("Write");
assert.ok(readFileSync("examples.age", "latin1").startsWith("age-encryption.org/v1"));

// Configuration.
await go("/settings");
await page.getByLabel("coder").press("Space");
await press("Preview");
await inspect("settings");
await press("Apply");
assert.deepEqual(heeded("config show").agents, ["coder"]);

for (const path of ["", "lessons", "runs", "rules"]) {
  await go(`/${path}`);
  await inspect(path || "overview");
}
await browser.close();
assert.deepEqual(faults, []);
console.log("The dashboard's journey passed, with no fault that axe can find.");
process.exit();
