// Spending never passes a limit, whatever the concurrency (G3).

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, failed } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { Project, STARTING_USDC } from "./harness/project.js";
import { Token } from "./harness/token.js";

const node = await SolanaNode.start();
const usdc = await Token.usdc(node);

test("forty payments of 1 USDC from two processes against 10 USDC make ten", async (t) => {
  const project = await Project.create(t, node, usdc);
  project.configure("policy.yaml", "limits:\n  - {max: 10 USDC, window: 24h}\n");
  const [one, other] = await Promise.all([project.serve(), project.serve()]);

  const calls = await Promise.all(
    Array.from({ length: 40 }, async (_, n) => {
      const payment = { amount: "1 USDC", recipient: stranger(), idempotency_key: `key-${n}` };
      return { payment, answer: await (n % 2 ? one : other).pay(payment) };
    }),
  );
  for (const { payment, answer } of calls) {
    if (answer.success) await one.settle(payment);
    else assertHas(failed(answer, "POLICY_VIOLATION"), { effect: "none" });
    assert.equal(await usdc.balance(payment.recipient), answer.success ? 1_000_000 : undefined);
  }
  assert.equal((await project.transactions()).length, 10);

  await Promise.all([one.kill(), other.close()]);
  const restarted = await project.serve();
  const least = { amount: "0.000001 USDC", recipient: stranger(), idempotency_key: "one more" };
  assertHas(failed(await restarted.pay(least), "POLICY_VIOLATION").details, {
    policy_name: "daily_limit_exceeded",
    limit: "10 USDC",
    current_spend: "10 USDC",
    remaining: "0 USDC",
  });
  assert.equal((await project.transactions()).length, 10);
  assert.equal(await usdc.balance(project.wallet.address), STARTING_USDC - 10_000_000);
});
