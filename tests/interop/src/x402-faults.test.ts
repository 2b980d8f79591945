// Whatever a seller does once it has a payment, the purchase is one debit, and it is counted.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import type { Response } from "express";
import { assertHas, type Envelope, failed, succeeded } from "./harness/envelope.js";
import { Market } from "./harness/market.js";
import { SolanaNode } from "./harness/node.js";
import { honest } from "./harness/seller.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

// A payment must stay valid while a repeat waits for the call that was killed.
const node = await SolanaNode.start(400);
const usdc = await Token.usdc(node);

/** Which of the two it is depends on whether the node has shown the payment yet. */
function assertUndelivered(envelope: Envelope<unknown>): void {
  const isProven = !envelope.success && envelope.error.effect === "applied";
  const error = failed(envelope, isProven ? "PAYMENT_NOT_DELIVERED" : "PAYMENT_OUTCOME_UNKNOWN");
  assert.notEqual(error.effect, "none");
}

describe("a seller that has the payment", { concurrency: 3 }, () => {
  const endings: Record<string, (response: Response, challenge: string) => unknown> = {
    "drops the connection": (response) => response.socket?.resetAndDestroy(),
    "answers 402 again": (response, challenge) =>
      response.status(402).set("payment-required", challenge).json({}),
    "answers 500": (response) => response.sendStatus(500),
  };
  for (const [ending, end] of Object.entries(endings)) {
    test(`settles and ${ending}: three tries and a new key make one debit`, async (t) => {
      const market = await Market.open(t, node, usdc);
      const { project, seller } = market;
      const challenge = (await fetch(seller.url())).headers.get("payment-required");
      assert.ok(challenge);
      seller.conduct = async (payment, response) => {
        await seller.settle(payment);
        end(response, challenge);
      };
      const agent = await project.serve();

      assertUndelivered(await market.buy(agent, "report"));
      assertUndelivered(await market.buy(agent, "report"));
      failed(await market.buy(agent, "a-new-key"), "DUPLICATE_PAYMENT");
      await market.endsInDebits(agent, 1);

      const last = failed(await market.buy(agent, "report"), "PAYMENT_NOT_DELIVERED");
      assertHas(last.details, { tx_signature: (await project.transactions())[0] });
      failed(await market.buy(agent, "another-new-key"), "DUPLICATE_PAYMENT");
      assert.equal(new Set(seller.payments).size, 1);
      await market.endsInDebits(agent, 1);
    });
  }

  test("fails before it settles: the repeat buys with the same payment", async (t) => {
    const market = await Market.open(t, node, usdc);
    const { project, seller } = market;
    seller.conduct = (_payment, response) => response.sendStatus(500);
    const agent = await project.serve();
    failed(await market.buy(agent, "report"), "PAYMENT_OUTCOME_UNKNOWN");

    seller.conduct = honest;
    assertHas(succeeded(await market.buy(agent, "report")), { body: { report: 1 } });
    assert.equal(new Set(seller.payments).size, 1);
    await market.endsInDebits(agent, 1);
  });

  test("submits it late and says nothing: the reconciler counts it", async (t) => {
    const market = await Market.open(t, node, usdc);
    const { project, seller } = market;
    seller.conduct = (_payment, response) => response.sendStatus(500);
    const agent = await project.serve();
    const error = failed(await market.buy(agent, "report"), "PAYMENT_OUTCOME_UNKNOWN");
    assert.equal(error.effect, "unknown");
    assertHas(await market.budget(agent), { spent: "0 USDC", held: "0.25 USDC" });

    assertHas(await seller.settle(seller.payments[0] ?? ""), { success: true });
    await market.endsInDebits(agent, 1);
    assertHas(await market.budget(agent), { spent: "0.25 USDC", held: "0 USDC" });
    assert.equal(seller.payments.length, 1);
  });

  test("settles it and denies that in its receipt: it is counted", async (t) => {
    const market = await Market.open(t, node, usdc);
    const { project, seller } = market;
    seller.conduct = async (payment, response) => {
      const receipt = await seller.settle(payment);
      const denial = { ...receipt, success: false, transaction: "", errorReason: "no_funds" };
      response.set("payment-response", btoa(JSON.stringify(denial))).sendStatus(402);
    };
    const agent = await project.serve();
    assertUndelivered(await market.buy(agent, "report"));
    await market.endsInDebits(agent, 1);
  });

  test("holds it through kill -9: the next process hands over the same bytes", async (t) => {
    const market = await Market.open(t, node, usdc);
    const { project, seller } = market;
    seller.conduct = () => undefined;
    const [doomed, agent] = [await project.serve(), await project.serve()];
    const unanswered = assert.rejects(market.buy(doomed, "report"));
    await until("the seller has the payment", () => seller.payments.length > 0);
    await doomed.kill();
    await unanswered;

    seller.conduct = honest;
    failed(await market.buy(agent, "a-new-key"), "DUPLICATE_PAYMENT");
    assertHas(succeeded(await market.buy(agent, "report")), { body: { report: 1 } });
    assert.deepEqual(seller.payments, [seller.payments[0], seller.payments[0]]);
    await market.endsInDebits(agent, 1);
  });
});
