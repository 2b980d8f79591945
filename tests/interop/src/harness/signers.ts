import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { assertHas, type Envelope, failed, type Failure, type Json } from "./envelope.js";
import { stranger } from "./keys.js";
import type { Project } from "./project.js";

/** Has the project sign with `entry`, whose secret is in `${SECRET}`. */
export function signWith(project: Project, entry: Json, secret: string): void {
  project.configure("bursar.yaml", JSON.stringify({ signers: { main: entry } }));
  project.walletFlag = "hsm://main";
  project.env.SECRET = secret;
}

export function invoice(key: string): { amount: string; recipient: string } & Json {
  return { amount: "1 USDC", recipient: stranger(), idempotency_key: key };
}

export function notSigned(answer: Envelope<unknown>, retryable: boolean, reason: RegExp): Failure {
  const error = failed(answer, "SIGNATURE_FAILED");
  assert.match(String(error.details.reason), reason);
  assertHas(error, { retryable, effect: "none" });
  assertHas(error.details, { signing_service: "hsm://main" });
  assertHas(error.failed_at, { config_path: ".ai/bursar.yaml" });
  return error;
}

/** What `bursar doctor` makes of one check. */
export async function verdict(project: Project, name: string): Promise<string | undefined> {
  const { stdout } = await project.run("doctor", "--json");
  assertKept(project, stdout);
  const { checks } = JSON.parse(stdout) as { checks: { check: string; status: string }[] };
  return checks.find(({ check }) => check === name)?.status;
}

/** Asserts that the signer's secret is neither in the log nor in `shown`. */
export function assertKept(project: Project, shown = ""): void {
  const { SECRET } = project.env;
  assert.ok(SECRET);
  assert.ok(!(readFileSync(project.path("bursar.log"), "utf8") + shown).includes(SECRET));
}
