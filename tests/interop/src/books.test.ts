// The books are held against a real node's history, in both directions.

import assert from "node:assert/strict";
import { renameSync, rmSync } from "node:fs";
import { test } from "node:test";
import { assertHas, type Json } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { Project } from "./harness/project.js";
import { Token } from "./harness/token.js";

const node = await SolanaNode.start();
const usdc = await Token.usdc(node);

test("the books match the node until the key is used without them", async (t) => {
  const project = await Project.create(t, node, usdc);
  const agent = await project.serve();
  const recipient = stranger();
  for (const amount of ["4.02 USDC", "1 USDC", "0.1 SOL"]) {
    await agent.settle({ amount, recipient, idempotency_key: amount });
  }

  const sound = await project.run("audit", "verify", "--cluster", "--json");
  assert.equal(sound.status, 0, sound.stdout);
  const { cluster } = JSON.parse(sound.stdout) as { cluster: Json };
  assertHas(cluster, { confirmed: (await project.transactions()).length });

  const stray = JSON.stringify({ amount: "2 USDC", recipient, idempotency_key: "stray" });
  // As on another machine, which has the key and not the ledger.
  renameSync(project.path("state"), project.path("aside"));
  assert.equal((await project.run("ledger", "recover")).status, 0);
  await project.run("call", "x402_pay", stray);
  rmSync(project.path("state"), { recursive: true });
  renameSync(project.path("aside"), project.path("state"));
  assert.equal(await usdc.balance(recipient), 7_020_000);

  const unsound = await project.run("audit", "verify", "--cluster");
  assert.equal(unsound.status, 1, unsound.stdout);
  assert.match(unsound.stdout, /is not in the books, and the wallet signed it/);
});
