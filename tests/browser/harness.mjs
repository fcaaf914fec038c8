// A dashboard in headless Chromium, and what the journeys do with it.
import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { once } from "node:events";
import axe from "axe-core";
import { chromium } from "playwright-core";

const [executablePath, screenshots] = process.argv.slice(2);
export const sh = (command, input) => execSync(command, { encoding: "utf8", input });
export const heeded = (words, input) => JSON.parse(sh(`heeded --project shop --json ${words}`, input));

export function agent(token, name, args) {
  const lines = [["initialize", {}], ["tools/call", { name, arguments: args }]].map(([method, params], id) => JSON.stringify({ jsonrpc: "2.0", id, method, params }));
  return JSON.parse(sh(`HEEDED_TOKEN=${token} heeded mcp`, `${lines.join("\n")}\n`).trim().split("\n")[1]).result;
}

let origin;
export async function startDashboard(...options) {
  const server = spawn("heeded", ["--project", "shop", "--json", "ui", "--no-open", ...options], { stdio: ["ignore", "pipe", "inherit"] });
  process.on("exit", () => server.kill());
  const link = new URL(JSON.parse(await once(server.stdout, "data")).url);
  origin = link.origin;
  return { server, link };
}

const browser = await chromium.launch({ executablePath, args: ["--disable-background-networking", "--disable-component-update"] });
export const page = await browser.newPage();
page.setDefaultTimeout(20000);
const faults = [];
// A refusal is a page too, and the journeys check what it says.
page.on("console", (it) => it.type() === "error" && !it.text().startsWith("Failed to load resource") && faults.push(it.text()));
page.on("response", (it) => it.status() >= 404 && faults.push(`${it.status()} from ${it.url()}`));
page.on("request", (it) => ["127.0.0.1", "localhost"].includes(new URL(it.url()).hostname) || faults.push(`outside: ${it.url()}`));

export const go = (path) => page.goto(origin + path);
export const shows = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
export const count = (text) => page.getByText(text).filter({ visible: true }).count();
export const fill = (label, text) => page.getByLabel(label).fill(text);
// By the keyboard, so that the whole journey is shown to need no pointer.
export const press = (name, role = "button") => Promise.all([page.waitForEvent("load"), page.getByRole(role, { name, exact: true }).first().press("Enter")]);
export const unfold = (text) => page.locator("summary", { hasText: text }).first().press("Enter");

export async function enterDecidesNothing(label, text) {
  await fill(label, text);
  const posted = page.waitForRequest((request) => request.method() === "POST", { timeout: 400 }).catch(() => null);
  await page.getByLabel(label).press("Enter");
  assert.equal(await posted, null, `Enter in "${label}" sent its form`);
}

export async function inspect(name) {
  const words = await page.evaluate(() => {
    const copy = document.querySelector("main").cloneNode(true);
    copy.querySelectorAll("code, pre, .id, textarea").forEach((node) => node.remove());
    return copy.textContent;
  });
  faults.push(...(words.match(/\b[a-z]+(_[a-z]+)+\b|undefined|\*\*/g) ?? []).map((raw) => `${name} shows ${raw}`));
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

export async function finish(journey) {
  await browser.close();
  assert.deepEqual(faults, []);
  console.log(`The ${journey} journey passed, with no fault that axe can find.`);
  process.exit();
}
