// The path of docs/guides/going-live.md, with a local node in place of devnet.

import assert from "node:assert/strict";
import { readFileSync, statSync } from "node:fs";
import { test } from "node:test";
import { createKeyPairSignerFromBytes } from "@solana/kit";
import { failed } from "./harness/envelope.js";
import { newKeypair, stranger } from "./harness/keys.js";
import { Machine } from "./harness/machine.js";
import { SolanaNode } from "./harness/node.js";

const node = await SolanaNode.start();

test("a new wallet is read by @solana/kit, funded by airdrop, and pays", async (t) => {
  const machine = new Machine(t, newKeypair(), node.url);
  const made = await machine.must("wallet", "new", "--json");
  const { file, address: printed } = JSON.parse(made) as { file: string; address: string };
  const text = readFileSync(file, "utf8");
  const { address } = await createKeyPairSignerFromBytes(
    Uint8Array.from(JSON.parse(text) as number[]),
  );
  assert.equal(printed, address);
  assert.equal(statSync(file).mode & 0o777, 0o400);
  assert.equal((await machine.run("wallet", "new")).status, 1);
  assert.equal(readFileSync(file, "utf8"), text);

  machine.env.BURSAR_WALLET = file;
  assert.equal(await machine.must("wallet", "address"), address);
  const payment = { amount: "0.1 SOL", recipient: stranger(), idempotency_key: "first" };
  const { hint } = failed(await machine.pay(payment), "INSUFFICIENT_BALANCE");
  assert.ok(hint.includes(address), hint);

  await machine.must("wallet", "airdrop", "2 SOL");
  assert.equal(await node.lamports(address), 2_000_000_000);
  await machine.must("call", "x402_pay", JSON.stringify(payment));
  assert.equal(await node.lamports(payment.recipient), 100_000_000);
});
