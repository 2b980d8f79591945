// The MCP conformance suite. docs/internals/testing.md says why the other scenarios do not apply.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { HttpServer } from "./harness/http.js";
import { program } from "./harness/programs.js";

const SUITE = fileURLToPath(
  new URL("../node_modules/@modelcontextprotocol/conformance/dist/index.js", import.meta.url),
);

const OF_BOTH_ERAS = [
  "tools-list",
  "tools-call-simple-text",
  "tools-call-error",
  "server-sse-multiple-streams",
  "dns-rebinding-protection",
];
const SCENARIOS = {
  "2025-11-25": ["server-initialize", "server-session-lifecycle", "ping", ...OF_BOTH_ERAS],
  "2026-07-28": ["server-stateless", "caching", "http-header-validation", ...OF_BOTH_ERAS],
};

/** Checks that need prompts, resources, or a tool that does what no tool of Bursar's can. */
const INAPPLICABLE: Record<string, string[]> = {
  caching: [
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
  ],
  "server-stateless": [
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
    "sep-2575-server-sends-tools-list-changed-on-subscription",
  ],
};

/** The tools that the suite calls by name. */
const FIXTURES = { test_simple_text: "echo", test_error_handling: "false" };

interface Check {
  id: string;
  status: string;
}

const root = mkdtempSync(join(tmpdir(), "bursar-conformance-"));
mkdirSync(join(root, "project/.ai/tools"), { recursive: true });
for (const [name, command] of Object.entries(FIXTURES)) {
  const manifest = { description: name, executor_id: "subprocess", config: { command } };
  writeFileSync(join(root, `project/.ai/tools/${name}.yaml`), JSON.stringify(manifest));
}
// The suite sends no credentials.
const server = await HttpServer.start(
  {
    command: program("BURSAR"),
    args: ["serve", "--http", "127.0.0.1:0", "--no-auth", "--state-dir", join(root, "state")],
    env: { HOME: join(root, "home"), PATH: process.env.PATH ?? "" },
    cwd: join(root, "project"),
  },
  join(root, "bursar.log"),
);
after(async () => {
  await server.close();
  rmSync(root, { recursive: true });
});

async function run(version: string, scenario: string): Promise<Check[]> {
  const folder = mkdtempSync(join(root, "results-"));
  const flags = ["--scenario", scenario, "--spec-version", version, "--output-dir", folder];
  const args = [SUITE, "server", "--url", server.url, "--timeout", "120000", ...flags];
  await once(spawn(program("NODE22"), args, { stdio: ["ignore", "ignore", "inherit"] }), "close");
  const [results] = readdirSync(folder);
  assert.ok(results, "the suite ran");
  return JSON.parse(readFileSync(join(folder, results, "checks.json"), "utf8")) as Check[];
}

for (const [version, scenarios] of Object.entries(SCENARIOS)) {
  for (const scenario of scenarios) {
    test(`${scenario} in ${version}`, async () => {
      const checks = await run(version, scenario);
      const unmet = checks.filter(({ status }) => ["FAILURE", "WARNING"].includes(status));
      const ids = unmet.map(({ id }) => id);
      assert.deepEqual(ids, INAPPLICABLE[scenario] ?? [], JSON.stringify(unmet));
      assert.ok(checks.some(({ status }) => status === "SUCCESS"));
    });
  }
}
