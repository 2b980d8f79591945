// Purchases from the official x402 seller, settled by the official facilitator.

import assert from "node:assert/strict";
import { test } from "node:test";
import { getCompiledTransactionMessageDecoder, getTransactionDecoder } from "@solana/kit";
import { decodePaymentSignatureHeader } from "@x402/core/http";
import { ERAS } from "./harness/client.js";
import { assertHas, succeeded } from "./harness/envelope.js";
import { Market } from "./harness/market.js";
import { SolanaNode } from "./harness/node.js";
import { STARTING_LAMPORTS } from "./harness/project.js";
import { FaultyProxy } from "./harness/proxy.js";
import { Token } from "./harness/token.js";

// A blockhash lives a minute, which is room for twenty purchases on a busy machine.
const node = await SolanaNode.start(400);
const [usdc, token2022] = await Promise.all([Token.usdc(node), Token.of2022(node)]);

for (const era of ERAS) {
  test(`a ${era} client buys a report, and its repeat is answered from the ledger`, async (t) => {
    const market = await Market.open(t, node, usdc);
    const { project, seller } = market;
    const agent = await project.serve(era);

    const bought = succeeded(await market.buy(agent, "report"));
    assertHas(bought, { status_code: 200, body: { report: 1 }, truncated: false });
    assertHas(bought.payment, { amount: "0.25 USDC", recipient: seller.address, replayed: false });
    await market.endsInDebits(agent, 1);

    const repeat = succeeded(await market.buy(agent, "report"));
    assert.deepEqual(repeat.body, bought.body);
    assertHas(repeat.payment, { paid: true, replayed: true });
    assert.equal(seller.payments.length, 1);
    assert.equal(await node.lamports(project.wallet.address), STARTING_LAMPORTS);
    const books = await project.run("audit", "verify", "--cluster");
    assert.equal(books.status, 0, books.stdout);
  });
}

for (const [what, token, terms, path] of [
  ["in a Token-2022 token", token2022, { symbol: "ACME" }, "/report"],
  ["by x402 v1", usdc, {}, "/v1/report"],
  ["by x402 v1 in a Token-2022 token", token2022, { symbol: "ACME" }, "/v1/report"],
  ["from a seller that settles first", usdc, { extra: { paymentFlow: "upfront" } }, "/report"],
  ["under a memo of 256 letters", usdc, { extra: { memo: "m".repeat(256) } }, "/report"],
  ["under a memo of 256 bytes of emoji", usdc, { extra: { memo: "🧾".repeat(64) } }, "/report"],
] as const) {
  test(`a report is bought ${what}`, async (t) => {
    const market = await Market.open(t, node, token, terms);
    const agent = await market.project.serve();
    const bought = await market.buy(agent, "report", { url: market.seller.url(path) });
    assertHas(succeeded(bought), { status_code: 200, body: { report: 1 } });
    await market.endsInDebits(agent, 1);
  });
}

test("twenty purchases with one memo and one blockhash, from two processes, all arrive", async (t) => {
  const market = await Market.open(t, node, usdc, { extra: { memo: "order-7" } });
  const proxy = await FaultyProxy.start(t, node.url);
  market.project.rpcUrl = proxy.url;
  const [one, other] = [await market.project.serve("2025"), await market.project.serve("2026")];
  // Otherwise the passing of slots would tell most of the transactions apart.
  const result = await node.rpc("getLatestBlockhash", { commitment: "confirmed" });
  proxy.on("getLatestBlockhash", { result });

  const numbers = Array.from({ length: 20 }, (_, index) => index + 1);
  const purchases = await Promise.all(
    numbers.map((n) => market.buy(n % 2 ? one : other, `report-${n}`, { allow_duplicate: true })),
  );
  const delivered = purchases.map((purchase) => succeeded(purchase).body.report);
  assert.deepEqual(new Set(delivered), new Set(numbers));
  assert.equal(new Set(market.seller.payments.map(blockhashOf)).size, 1);
  await market.endsInDebits(one, 20);
  assertHas(await market.budget(one), { spent: "5 USDC", held: "0 USDC" });
});

function blockhashOf(payment: string): string {
  const { transaction } = decodePaymentSignatureHeader(payment).payload;
  const { messageBytes } = getTransactionDecoder().decode(
    Buffer.from(transaction as string, "base64"),
  );
  return getCompiledTransactionMessageDecoder().decode(messageBytes).lifetimeToken;
}
