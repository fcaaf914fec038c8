// The rules of rules.toml in the real hosts, judged by what happens on disk, what the
// model is sent and what the person is shown: node check.mjs HEEDED FOLDER_WITH_THE_HOSTS [HOST...]
import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { resolve } from "node:path";
import test from "node:test";
import { startClaudeCode } from "./claude_code.mjs";
import { startCodex } from "./codex.mjs";
import { startCopilot } from "./copilot.mjs";
import { startGemini } from "./gemini.mjs";
import { startOpenCode } from "./opencode.mjs";
import { Project } from "./project.mjs";

const [binary, programs, ...wanted] = process.argv.slice(2);
const RULES = readFileSync(new URL("rules.toml", import.meta.url), "utf8");
const PINNED = "Answer in plain English.";
const ON_DEPLOYS = "A production deploy must cite a change ticket.";
const ON_PUBLISHING = "Never run `uname` on a laptop.";
const LESSON = "Placeholders with no content break the packager.";

async function lessonsArriveOnce(host) {
  await host.shell("uname");
  const sent = JSON.stringify(await host.model.nextRequest());
  for (const lesson of [PINNED, ON_DEPLOYS, ON_PUBLISHING]) assert.equal(sent.split(lesson).length - 1, 1, lesson);
}

async function reminderStopsOnlyTheFirstAttempt(host, project) {
  const refusal = await host.shell("touch reminded");
  assert.ok(!project.has("reminded"), refusal);
  assert.ok(refusal.includes(LESSON), refusal);
  const result = await host.shell("touch reminded");
  assert.ok(project.has("reminded"), result);
}

async function askIsAQuestion(host, project) {
  for (const agrees of [false, true]) {
    host.person.agrees = agrees;
    const result = await host.shell("mkdir asked");
    assert.equal(project.has("asked"), agrees, result);
    const questions = host.person.questions.splice(0);
    assert.equal(questions.length, 1);
    assert.match(questions[0], /New folders are the owner's choice/);
  }
}

/** Runs the very command that the person is shown for this refusal. */
async function approve(host, project, refusal) {
  const id = refusal.match(/\ba-[0-9a-z]{8,}/)?.[0];
  assert.ok(id, `No approval is named in: ${refusal}`);
  if (!host.person) return project.run("heeded", "approve", id);
  const notice = await host.person.noticeWith(`approve ${id}`);
  const [command] = notice.match(new RegExp(`[^\\s\`]*heeded [^\`\\n]*approve ${id}`));
  project.run("sh", "-c", command);
}

const approvalRunsOnce = (command, made) => async (host, project) => {
  const refusal = await host.shell(command, { description: "Make it" });
  assert.ok(!project.has(made), refusal);
  await approve(host, project, refusal);

  const elsewhere = await host.shell(command, { description: "Make it", folder: "src" });
  assert.ok(!project.has(`src/${made}`), elsewhere);
  const result = await host.shell(command, { description: "Make it, now that it is approved" });
  assert.ok(project.has(made), result);

  rmSync(project.path(made), { recursive: true });
  const again = await host.shell(command, { description: "Make it" });
  assert.ok(!project.has(made), again);
};

// Codex sends two events for this one call: the command, and then the patch inside it.
async function patchInShellNeedsOneApproval(host, project) {
  const command = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: migrations/1.sql\n+select 1;\n*** End Patch\nEOF";
  const refusal = await host.shell(command);
  assert.ok(!project.has("migrations/1.sql"), refusal);
  await approve(host, project, refusal);
  const result = await host.shell(command);
  assert.ok(project.has("migrations/1.sql"), result);
}

async function writesStopsEveryTool(host, project) {
  assert.match(await host.create("generated/new.js", "two();"), /Change the schema instead/);
  assert.match(await host.edit("generated/api.js", "one();", "two();"), /Change the schema instead/);
  assert.match(await host.shell("echo 'two();' > api.js", { folder: "generated" }), /Change the schema instead/);
  assert.ok(!project.has("generated/new.js"));
  assert.equal(project.read("generated/api.js"), "one();\n");
}

async function addsStopsALine(host, project) {
  assert.match(await host.create("src/new.js", "console.log(1);"), /Use the logger/);
  assert.match(await host.edit("src/app.js", "one();", "console.log(1);"), /Use the logger/);
  assert.ok(!project.has("src/new.js"));
  assert.equal(project.read("src/app.js"), "one();\n");
}

async function innocentCallsRun(host, project) {
  await host.create("notes.md", "Never call console.log.");
  assert.equal(project.read("notes.md"), "Never call console.log.\n");
  await host.edit("src/old.js", "console.log(1);", "logger.info(1);");
  assert.equal(project.read("src/old.js"), "logger.info(1);\n");
  await host.shell("echo 'mkdir and touch' | cat - generated/api.js > copy.txt");
  assert.equal(project.read("copy.txt"), "mkdir and touch\none();\n");
  assert.deepEqual(host.person?.questions ?? [], []);
}

async function gateOpensForAPassedCheck(host, project) {
  await host.create("src/gated.js", "one();");
  for (const check of ["test -f absent", "test -f src/gated.js | cat"]) {
    await host.shell(check);
    assert.match(await host.shell("ln -s src linked"), /Check the sources first/);
  }
  await host.shell("test -f src/gated.js");
  const result = await host.shell("ln -s src linked");
  assert.ok(project.has("linked"), result);
}

async function finishingIsStoppedOnce(host) {
  await host.create("late/change.js", "one();");
  await host.model.say("Done.");
  assert.match(JSON.stringify(await host.model.nextRequest()), /Check late changes too/);
  await host.model.say("Done all the same.");
  await host.turnEnded;
}

// A call that the person declined has no later event, so only the transcript knows that it was stopped.
async function transcriptGivesTheSameTally(host, project) {
  await host.stop();
  const heeded = (...words) => JSON.parse(project.run("heeded", "--json", ...words));
  const { sessions } = heeded("sessions");
  const live = heeded("why", sessions[0].id).rules;
  const audit = heeded("audit");
  assert.deepEqual([sessions.length, audit.sessions, audit.unreadable_lines], [1, 1, 0]);
  const expected = structuredClone(live);
  expected["ask-about-folders"].unknown -= host.person?.refusals ?? 0;
  expected["ask-about-folders"].stopped += host.person?.refusals ?? 0;
  const exercised = audit.rules.filter((rule) => rule.weeks.length > 0);
  const tallies = exercised.map(({ id, kept, broken, stopped, unknown }) => [id, { kept, broken, stopped, unknown }]);
  assert.deepEqual(Object.fromEntries(tallies), expected);
}

/** `installed` names the hosts whose settings the repository has, and `without` the cases that the host cannot pass. */
function check(name, program, start, ownCases, { installed = [name], without = [] } = {}) {
  test(name, { skip: wanted.length > 0 && !wanted.includes(name) }, async (context) => {
    const project = new Project(resolve(binary));
    let host;
    try {
      project.write("generated/api.js", "one();\n");
      project.write("late/README.md", "");
      project.write("src/app.js", "one();\n");
      project.write("src/old.js", "console.log(1);\n");
      for (const host of installed) project.run("heeded", "install", host);
      project.run("heeded", "remember", "--pin", PINNED);
      for (const lesson of [ON_DEPLOYS, ON_PUBLISHING]) project.run("heeded", "remember", lesson);
      const lesson = JSON.parse(project.run("heeded", "--json", "remember", LESSON));
      project.write("rules.toml", RULES.replaceAll("LESSON", lesson.id));
      project.run("heeded", "rule", "enforce", "rules.toml");

      host = await start(resolve(programs, program), project, "Deploy to production.");
      const cases = {
        "lessons arrive at the start, with a prompt and with a call, each once": lessonsArriveOnce,
        "a reminder stops the first attempt and passes the second": reminderStopsOnlyTheFirstAttempt,
        ...ownCases,
        "`writes` stops a new file, an edit and a redirection": writesStopsEveryTool,
        "`adds` stops a new file and an edit": addsStopsALine,
        "innocent calls run": innocentCallsRun,
        "a gate opens only for a check that has passed": gateOpensForAPassedCheck,
        "a gate on finishing stops the turn once": finishingIsStoppedOnce,
        "the transcript gives the live session's tally": transcriptGivesTheSameTally,
        "the model never gets the command that approves": () => assert.equal(JSON.stringify(host.model.requests).match(/.{0,80}approve a-\w+/)?.[0], undefined),
        "the host tries to reach nothing but the model": () => assert.deepEqual(host.model.refused, []),
      };
      for (const [title, run] of Object.entries(cases)) await context.test(title, { skip: without.includes(run) }, () => run(host, project));
    } finally {
      await host?.stop();
      project.remove();
    }
  });
}

check("claude-code", "claude", startClaudeCode, {
  "`ask` is a question: no stops the call, and yes runs it": askIsAQuestion,
  "an approved call runs once, in its folder, however it is described": approvalRunsOnce("git init nested", "nested"),
});
check("codex", "codex", startCodex, {
  "`ask` is an approval: the call runs once, in its folder": approvalRunsOnce("mkdir asked", "asked"),
  "a patch given to the shell needs one approval": patchInShellNeedsOneApproval,
});
const APPROVAL = { "`ask` is an approval: the call runs once, in its folder": approvalRunsOnce("mkdir asked", "asked") };
check("gemini", "gemini", startGemini, APPROVAL);
check("copilot", "copilot", startCopilot, APPROVAL, { installed: ["copilot", "claude-code"] });
check("copilot-by-claude-codes-hooks", "copilot", startCopilot, APPROVAL, { installed: ["claude-code"] });
// `opencode run` ends when the agent stops, and its transcripts are in a database that the audit does not read.
check("opencode", "opencode", startOpenCode, APPROVAL, { without: [finishingIsStoppedOnce, transcriptGivesTheSameTally] });
