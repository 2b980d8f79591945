// What MPP has that x402 does not: SOL, a fee of our own, splits, and transactions with no memo.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { describe, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { assertHas, failed, succeeded } from "./harness/envelope.js";
import { SolanaNode } from "./harness/node.js";
import { STARTING_LAMPORTS } from "./harness/project.js";
import { PRICE, Stall } from "./harness/stall.js";
import { Token } from "./harness/token.js";

const node = await SolanaNode.start(100);
const usdc = await Token.usdc(node);
const PATHS = ["/report", "/order", "/own-fee", "/sol", "/sponsored-sol"];
const FEE = 5_000;

describe("MPP", { concurrency: 2 }, () => {
  for (const seller of ["Node MPP", "Python MPP"] as const) {
    test(`${seller} sells in tokens and in SOL, and a lost ledger pays none of it again`, async (t) => {
      const stall = await Stall.open(t, node, usdc, seller);
      const { project } = stall;
      const first = await project.serve();
      const quote = await first.call("x402_quote", { url: stall.url("/sol") });
      assertHas(succeeded(quote), {
        amount: "0.001 SOL",
        protocol: "mpp",
        description: "A café report",
      });
      for (const path of PATHS)
        assertHas(succeeded(await stall.buy(first, path, path)), { status_code: 200 });
      const refusal = failed(await stall.buy(first, "/split", "split"), "UNSUPPORTED_PAYMENT");
      assertHas(refusal.details, { reason: "unsupported_feature" });
      await stall.ended(first);
      await first.close();

      rmSync(project.path("state"), { recursive: true });
      const agent = await project.serve();
      assert.match(
        failed(await stall.buy(agent, "/report", "/report"), "STORAGE_ERROR").hint,
        /ledger recover/,
      );
      assert.equal((await project.run("ledger", "recover")).status, 0);
      for (const path of PATHS) failed(await stall.buy(agent, path, path), "PAYMENT_NOT_DELIVERED");

      assert.deepEqual(
        [await stall.debits("/report"), await stall.debits("/sol"), stall.payments.length],
        [3, 2, 5],
      );
      assert.equal(
        await node.lamports(project.wallet.address),
        STARTING_LAMPORTS - 2 * (PRICE + FEE),
      );
      assert.equal((await project.run("audit", "verify", "--cluster")).status, 0);
    });
  }

  test("an approval that outlives the challenge still buys", async (t) => {
    const stall = await Stall.open(t, node, usdc, "Node MPP");
    stall.allow("approvals: [{above: 0.5 USDC}]");
    const agent = await stall.project.serve();
    const { payment } = succeeded(await stall.buy(agent, "/brief", "k"));
    // That route's challenges last five seconds.
    await setTimeout(6000);

    assert.equal(
      (await stall.project.run("approve", payment.approval_token ?? "", "--as", "ann")).status,
      0,
    );
    assertHas(succeeded(await stall.buy(agent, "/brief", "k")), { status_code: 200 });
    await stall.endsInDebits(agent, "/brief", 1);
  });

  test("a payment that the seller never submits frees its hold, in SOL too", async (t) => {
    const stall = await Stall.open(t, node, usdc, "Node MPP");
    const agent = await stall.project.serve();
    stall.fate = "drop";
    for (const path of ["/own-fee", "/sol", "/sponsored-sol"])
      failed(await stall.buy(agent, path, path), "PAYMENT_OUTCOME_UNKNOWN");
    // The wallet's balance moves meanwhile, and its history must explain that.
    await agent.settle({ amount: "0.5 SOL", recipient: stall.recipient, idempotency_key: "gift" });
    await node.outliveBlockhashes();

    const statuses = (await stall.ended(agent)).map(({ status }) => status);
    assert.deepEqual(statuses, ["settled", "expired", "expired", "expired"]);
  });
});
