// Bursar beside the official clients, at the official sellers. It prints the table in
// docs/reference/purchases.md, and asserts only what Bursar does.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { promisify } from "node:util";
import { createKeyPairSignerFromBytes } from "@solana/kit";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { ExactSvmScheme } from "@x402/svm/exact/client";
import { NETWORK } from "./harness/facilitator.js";
import { SolanaNode } from "./harness/node.js";
import { inSuite, type Official, Stall } from "./harness/stall.js";
import { Token } from "./harness/token.js";

const node = await SolanaNode.start(400);
const usdc = await Token.usdc(node);
const PATH = "/report";

/** Gives how many of its tries brought content. Tries one after another are of the same purchase. */
type Client = (stall: Stall, times: number, atOnce: boolean) => Promise<number>;

async function count(
  times: number,
  atOnce: boolean,
  buy: (at: number) => Promise<boolean>,
): Promise<number> {
  const tries = [];
  for (let at = 0; at < times; at++) {
    tries.push(buy(at).catch(() => false));
    if (!atOnce) await tries[at];
  }
  return (await Promise.all(tries)).filter(Boolean).length;
}

const bursar: Client = async (stall, times, atOnce) => {
  const agent = await stall.project.serve();
  const more = { allow_duplicate: true, timeout: 60 };
  return count(
    times,
    atOnce,
    async (at) => (await stall.buy(agent, PATH, atOnce ? `one-of-${at}` : "same", more)).success,
  );
};

const keyOf = (stall: Stall) => JSON.parse(stall.project.wallet.file) as number[];

const x402: Client = async (stall, times, atOnce) => {
  const signer = await createKeyPairSignerFromBytes(Uint8Array.from(keyOf(stall)));
  const client = new x402Client().register(
    NETWORK,
    new ExactSvmScheme(signer, { rpcUrl: node.url }),
  );
  const buy = wrapFetchWithPayment(fetch, client);
  return count(times, atOnce, async () => (await buy(stall.url(PATH))).ok);
};

const mpp: Client = async (stall, times, atOnce) => {
  const job = JSON.stringify({
    rpc: node.url,
    key: keyOf(stall),
    url: stall.url(PATH),
    times,
    atOnce,
  });
  return Number(
    (await promisify(execFile)(process.execPath, [inSuite("mpp/dist/buyer.js"), job])).stdout,
  );
};

const ROWS: [Official, string, Client][] = [
  ["Python x402", "@x402/fetch", x402],
  ["Python x402", "Bursar", bursar],
  ["Python MPP", "mppx", mpp],
  ["Python MPP", "Bursar", bursar],
];

for (const [seller, name, client] of ROWS) {
  test(`${name} at the ${seller} seller`, async (t) => {
    const stall = await Stall.open(t, node, usdc, seller);
    stall.fate = "lose reply";
    await client(stall, 3, false);
    const debits = await stall.debits(PATH);
    stall.fate = "pass";
    const delivered = await client(stall, 20, true);

    t.diagnostic(
      `debits in 3 tries whose replies are lost: ${debits}; delivered of 20 at once: ${delivered}`,
    );
    if (client === bursar) assert.deepEqual([debits, delivered], [1, 20]);
    else assert.ok(debits > 0, "the official client could not buy at all");
  });
}
