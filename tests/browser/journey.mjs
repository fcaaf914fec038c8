// The dashboard in headless Chromium, from a failed run through review to rollback, with axe on every page.
// It runs in a copy of docs/examples/shop, with `heeded` on the PATH: node journey.mjs CHROMIUM [SCREENSHOTS]
import assert from "node:assert/strict";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { agent, count, enterDecidesNothing, fill, finish, go, heeded, inspect, page, press, shows, startDashboard, unfold } from "./harness.mjs";

const stateOfRule = () => heeded("why cite-ticket").state;
const { server, link } = await startDashboard();
await page.goto(link.href);
for (const section of ["Overview", "Lessons", "Sessions", "Runs", "Approvals", "Rules", "Settings", "Export"]) {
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
await shows("It failed because a required call had wrong arguments.");
assert.equal(await count("Writes that meet no required action"), 0);
await page.getByRole("link", { name: /^d-/ }).click();
await shows("deploy to production");
await inspect("decision");
await page.goBack();
await fill("Reason", "The ticket was cited in the chat.");
await press("Dispute");
assert.equal(heeded("dispute").total, 1);
await enterDecidesNothing("Reason", "It was not.");
await press("It failed");
await shows("The run is now failed.");

// Review, shadow, qualification, activation, suspension and rollback.
heeded("rule propose rule.toml --lesson ticket --evidence release-1");
await go("/");
await press("1 Rules to review", "link");
await press("cite-ticket", "link");
await inspect("review");
assert.equal(await page.getByRole("link", { name: "release-1" }).count(), 1);
await enterDecidesNothing("Reason", "It says what the lesson says.");
await press("Accept");
heeded("runs import -", JSON.stringify({ run: "release-0", agent: "coder", required: [], calls: [{ tool: "shop__deploy", arguments: { env: "production", build: "40" }, ok: true }] }));
await press("Try it in shadow");
await shows("disagreed 1");
heeded(`eval init cite-ticket --effect 0.6 --tasks tasks.jsonl --revision ${"a".repeat(40)}`);
heeded("eval freeze manifest.json");
heeded("eval run cite-ticket-1 -- python3 agent.py --trial shop.db");
await go("/runs");
await page.getByRole("link", { name: /trials of cite-ticket-1/ }).click();
await shows("The trials of cite-ticket-1");
await go("/");
await press("1 Qualified, to activate", "link");
await press("cite-ticket", "link");
await inspect("qualified");
await press("Activate on this qualification");
const deploy = (args) => agent(token, "shop__deploy", args).structuredContent?.code ?? "ran";
assert.deepEqual([stateOfRule(), deploy({ env: "production", build: "42" })], ["active", "denied"]);
await press("Suspend");
assert.deepEqual([stateOfRule(), deploy({ env: "production", build: "43" })], ["suspended", "ran"]);
await go("/rules");
await unfold("History");
await unfold("Undo the last change");
await shows("This puts in force");
await inspect("rollback");
await press("Roll back to generation 1");
assert.deepEqual([stateOfRule(), deploy({ env: "production", build: "44" })], ["active", "denied"]);

// An approval arrives without a reload.
writeFileSync("ask.toml", "[[rule]]\nid = 'ask-first'\ntool = 'shop__deploy'\napproval = true\nbecause = 'A person signs off each deploy.'");
heeded("rule enforce ask.toml");
await go("/approvals");
const hostile = { env: "staging", build: "<img src=x onerror=alert(1)>" };
assert.deepEqual([deploy(hostile), deploy({ env: "staging", build: "45" })], ["needs_approval", "needs_approval"]);
await shows('"45"');
await shows(hostile.build);
await shows("A person signs off each deploy.");
await shows("expires");
await inspect("approvals");
await press("Approve once");
assert.equal(deploy(hostile), "ran");
heeded("runs start -", readFileSync("run.json", "utf8").replace("release-1", "rejected-1"));
deploy({ env: "staging", build: "45" });
await enterDecidesNothing("Why not", "Not on a Friday.");
await press("Reject");
heeded("runs end rejected-1");
await go("/runs/show?id=rejected-1");
await shows("Not on a Friday.");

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
await shows("An exported file that holds it");
await press("Forget for good");
await shows("Its earlier, superseded wording stays");
assert.deepEqual(heeded("lessons").lessons.map((it) => it.id), ["ticket"]);
await fill("Search the lessons", "tag");
await press("Search");
await press("All", "link");
await shows("Tag before release.");

// Export.
heeded("rule suspend ask-first");
heeded("runs start -", readFileSync("run.json", "utf8").replace("release-1", "release-2"));
agent(token, "recall", { question: "deploy to production" });
deploy({ env: "production", build: "41", ticket: "OPS-417" });
heeded("runs end release-2");
await go("/export");
await fill("public key", "age1ql3z7hjy54pw3hyww5ayyfg7zqgvc7w3j2elw8zmrj2kg5sfn9aqmcac8p");
await press("Preview");
await inspect("export");
await fill("Purpose", "Tuning the release agent");
await press("Consent to these");
await fill("A new file", "no/such/folder.age");
await press("Write");
await shows("name a new file in a folder that exists");
await go("/export");
await page.getByRole("button", { name: "Write" }).dblclick({ delay: 20 });
await shows("Wrote ");
assert.ok(readFileSync("examples.age", "latin1").startsWith("age-encryption.org/v1"));

// Reading back says what was really learnt.
await go("/runs/show?id=release-2");
writeFileSync("verifier.py", "raise SystemExit(1)");
await press("Read back again");
await shows("The verifier journal gave no answer");
heeded("verifier revoke journal");
await press("Read back again");
await shows("No verifier covers this run");

// A run that reuses a call's id, has a long name and gives a wrong answer.
const call = (build) => ({ id: "same", tool: "shop__deploy", arguments: { build }, ok: true });
const longName = "long".repeat(47);
heeded("runs import -", JSON.stringify({ run: longName, agent: "other", required: [{ tool: "shop__deploy", arguments: { build: "1" } }], calls: [call("1"), call("2")], answer_correct: false }));
await go(`/runs/show?id=${longName}`);
await shows("It failed because its answer was wrong.");
assert.deepEqual(await page.locator(".timeline summary").evaluateAll((all) => all.map((it) => it.textContent.includes("not required"))), [false, true]);
await go("/");
await page.locator("section", { hasText: "Agent other" }).getByRole("link", { name: /failed/ }).click();
assert.equal(await page.locator("tbody tr").count(), 1);

// Configuration.
await go("/settings");
await page.getByLabel("coder").press("Space");
await press("Preview");
await shows("at most");
await inspect("settings");
await press("Apply");
assert.deepEqual(heeded("config show").agents, ["coder"]);
await press("Switch recall off");
await press("Switch recall on");
assert.deepEqual([heeded("config show").state, heeded("config show").agents], ["active", ["coder"]]);
heeded("agent add tester");
await page.reload();
await page.getByLabel("coder").press("Space");
await press("Preview");
await shows("This enables recall for every agent.");
await page.getByLabel("tester").press("Space");
await press("Apply");
assert.deepEqual(heeded("config show").agents, ["tester"]);

for (const path of ["", "lessons", "runs", "rules"]) {
  await go(`/${path}`);
  await inspect(path || "overview");
}

// Forgetting a lesson reports the export that went with it, and leaves its consent out of date.
await go("/lessons/show?id=ticket");
await unfold("Forget");
await press("Forget for good");
await shows("an export that held it");
assert.ok(!existsSync("examples.age"));
await go("/export");
await shows("out of date");

// A hold arrives without a reload, and so does the news that the dashboard has stopped.
writeFileSync("slow.py", readFileSync("server.py", "utf8").replace(/^( +)(.*"tools\/call".*:)$/m, "$1$2\n$1    __import__('time').sleep(5)"));
heeded("server add slow --timeout 1 -- python3 slow.py shop.db");
await go("/approvals");
heeded("runs start -", readFileSync("run.json", "utf8").replace("release-1", "held-1"));
agent(token, "slow__deploy", { env: "staging", build: "46" });
await shows("may or may not have happened");
assert.equal(await page.locator("#waiting").innerText(), "1");
await enterDecidesNothing("What you found", "The journal has no such deploy.");
await press("It did not");
await go("/runs/show?id=held-1");
await shows("The journal has no such deploy.");
await go("/approvals");
server.kill();
await shows("This page has lost its connection");
assert.equal(await count("Nothing waits"), 0);
await finish("owner's");
