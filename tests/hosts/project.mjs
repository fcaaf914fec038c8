// A scratch repository with scratch homes. Nothing of the caller's environment gets in but the PATH.
import { execFileSync, spawn } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";

const HOST_TIME_LIMIT_MS = 240_000;

export class Project {
  #scratch = realpathSync(mkdtempSync(join(tmpdir(), "heeded-hosts-")));
  folder = join(this.#scratch, "project");

  constructor(binary) {
    this.env = { PATH: `${dirname(binary)}:${process.env.PATH}` };
    for (const name of ["HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "HEEDED_HOME", "TMPDIR"]) {
      this.env[name] = join(this.#scratch, name.toLowerCase());
      mkdirSync(this.env[name], { mode: 0o700 });
    }
    mkdirSync(this.folder);
    this.run("git", "init", "--quiet");
  }

  path(file) {
    return join(this.folder, file);
  }

  has(file) {
    return existsSync(this.path(file));
  }

  read(file) {
    return readFileSync(this.path(file), "utf8");
  }

  write(file, text) {
    mkdirSync(dirname(this.path(file)), { recursive: true });
    writeFileSync(this.path(file), text);
  }

  /** Runs a program as the owner, and returns what it printed. */
  run(program, ...args) {
    return execFileSync(program, args, { cwd: this.folder, env: this.env, encoding: "utf8", stdio: "pipe" });
  }

  /** Starts a host, which speaks JSON lines if it has `onMessage`. Its proxy is the model, which refuses all other traffic. */
  startHost({ program, args, env, model, onMessage }) {
    const proxy = { HTTP_PROXY: model.url, HTTPS_PROXY: model.url, ALL_PROXY: model.url, NO_PROXY: "127.0.0.1" };
    const child = spawn(program, args, { cwd: this.folder, env: { ...this.env, ...proxy, ...env }, timeout: HOST_TIME_LIMIT_MS });
    let errors = "";
    child.stderr.on("data", (text) => (errors += text));
    child.stdin.on("error", (error) => model.fail(error));
    createInterface(child.stdout).on("line", (line) => (onMessage ? onMessage(JSON.parse(line)) : (errors += `${line}\n`)));
    if (!onMessage) child.stdin.end();
    const ended = new Promise((resolve) => {
      child.on("error", resolve);
      child.on("close", (status, signal) => resolve(new Error(`${program} ended, with ${signal ?? status}\n${errors}`)));
    });
    ended.then((error) => {
      model.fail(error);
      model.stop();
    });
    return {
      /** Resolves to an error for whoever still waits for the host. */
      ended,
      printed: () => errors,
      send: (message) => child.stdin.write(`${JSON.stringify(message)}\n`),
      stop() {
        child.kill();
        return ended;
      },
    };
  }

  remove() {
    rmSync(this.#scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}
