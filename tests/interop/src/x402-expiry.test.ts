// Once a purchase's blockhash has expired, the node's history and balances say whether it was paid.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertHas, failed, succeeded } from "./harness/envelope.js";
import { Market } from "./harness/market.js";
import { SolanaNode } from "./harness/node.js";
import { honest } from "./harness/seller.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

const node = await SolanaNode.start(80);
const usdc = await Token.usdc(node);

describe("a payment that can no longer land", { concurrency: 3 }, () => {
  test("one that was never submitted frees its hold, and then its key", async (t) => {
    const market = await Market.open(t, node, usdc);
    const { project, seller } = market;
    seller.conduct = (_payment, response) => response.sendStatus(500);
    const agent = await project.serve();
    failed(await market.buy(agent, "report"), "PAYMENT_OUTCOME_UNKNOWN");
    assertHas(await market.budget(agent), { spent: "0 USDC", held: "0.25 USDC" });

    await market.endsInDebits(agent, 0);
    assertHas(await market.budget(agent), { spent: "0 USDC", held: "0 USDC" });
    // The hold outlasted the payment: the seller can do nothing with it now.
    assertHas(await seller.settle(seller.payments[0] ?? ""), { success: false });

    seller.conduct = honest;
    assertHas(failed(await market.buy(agent, "report"), "SESSION_EXPIRED"), { effect: "none" });
    assertHas(succeeded(await market.buy(agent, "report")), { body: { report: 1 } });
    await market.endsInDebits(agent, 1);
  });

  test("a receipt that names an earlier, equal purchase does not settle it", async (t) => {
    const market = await Market.open(t, node, usdc);
    const { project, seller } = market;
    const agent = await project.serve();
    succeeded(await market.buy(agent, "first"));
    const [transaction] = await project.transactions();
    assert.ok(transaction);

    const forged = { success: true, transaction, payer: project.wallet.address };
    seller.conduct = (_payment, response) => {
      seller.deliver(response.set("payment-response", btoa(JSON.stringify(forged))));
    };
    const { body, payment } = succeeded(await market.buy(agent, "second"));
    assert.deepEqual(body, { report: 2 });
    assertHas(payment, { status: "submitted", paid: false });
    assert.equal(payment.tx_signature, undefined);

    await market.endsInDebits(agent, 1);
    const statuses = (await market.listed(agent)).map(({ status }) => status);
    assert.deepEqual(statuses, ["expired", "settled"]);
    assertHas(await market.budget(agent), { spent: "0.25 USDC", held: "0 USDC" });
  });

  test("one that was submitted after kill -9 is counted by a restart after expiry", async (t) => {
    const market = await Market.open(t, node, usdc);
    const { project, seller } = market;
    seller.conduct = () => undefined;
    const doomed = await project.serve();
    const unanswered = assert.rejects(market.buy(doomed, "report"));
    const payment = await until("the seller has the payment", () => seller.payments[0]);
    await doomed.kill();
    await unanswered;
    assertHas(await seller.settle(payment), { success: true });
    await node.outliveBlockhashes();

    const agent = await project.serve();
    await market.endsInDebits(agent, 1);
    assertHas(await market.budget(agent), { spent: "0.25 USDC", held: "0 USDC" });
    failed(await market.buy(agent, "a-new-key"), "DUPLICATE_PAYMENT");
    assert.deepEqual(seller.payments, [payment]);
  });
});
