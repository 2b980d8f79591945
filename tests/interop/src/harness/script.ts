import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { tmpdir } from "node:os";
import { delimiter, dirname } from "node:path";
import { createInterface } from "node:readline";
import type { TestContext } from "node:test";
import { fileURLToPath } from "node:url";
import { program } from "./programs.js";
import { until } from "./until.js";

/** A path in the Python package's folder. */
export function inPackage(path: string): string {
  return fileURLToPath(new URL(`../../../../crates/bursar/python/${path}`, import.meta.url));
}

/** Python outside the checkout, with the package installed by pip and `bursar` on its PATH. */
export class Script {
  /** What it has printed so far. */
  readonly lines: string[] = [];
  stderr = "";
  private readonly child;
  private readonly closed;

  constructor(t: TestContext, args: string[], env: Record<string, string> = {}) {
    const PATH = [dirname(program("BURSAR")), process.env.PATH].join(delimiter);
    this.child = spawn(program("PYTHON_CLIENT"), ["-u", "-B", ...args], {
      cwd: tmpdir(),
      env: { PATH, ...env },
    });
    this.closed = once(this.child, "close");
    t.after(() => this.child.kill("SIGKILL"));
    createInterface(this.child.stdout).on("line", (line) => this.lines.push(line));
    this.child.stderr.on("data", (chunk: Buffer) => (this.stderr += chunk.toString()));
  }

  /** Waits for a line that matches, and returns it. */
  async prints(pattern: RegExp): Promise<string> {
    return until(`the script prints ${String(pattern)}`, () => {
      const found = this.lines.find((line) => pattern.test(line));
      assert.ok(found !== undefined || this.child.stdout.readable, this.transcript);
      return found;
    });
  }

  /** Gives it the whole of its input. */
  type(text: string): this {
    this.child.stdin.end(text);
    return this;
  }

  /** Waits for it to exit with `status`, and returns all that it printed. */
  async ends(status = 0): Promise<string[]> {
    await this.closed;
    assert.equal(this.child.exitCode, status, this.transcript);
    return this.lines;
  }

  private get transcript(): string {
    return [...this.lines, this.stderr].join("\n");
  }
}
