// A database that fails in the middle of a payment costs no second transfer, and no restart.

import assert from "node:assert/strict";
import { describe, test, type TestContext } from "node:test";
import { DatabaseProxy } from "./harness/database-proxy.js";
import { assertHas, failed, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { fundedWallet, Machine } from "./harness/machine.js";
import { SolanaNode } from "./harness/node.js";
import { Postgres } from "./harness/postgres.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

const [node, postgres] = await Promise.all([SolanaNode.start(), Postgres.start()]);
const usdc = await Token.usdc(node);

/** A server that has its ledger open through a proxy, and a payment for it to make. */
async function setUp(t: TestContext) {
  const wallet = await fundedWallet(node, usdc);
  const machine = new Machine(t, wallet, node.url);
  const proxy = await DatabaseProxy.start(t, await postgres.database());
  machine.ledger = proxy.url;
  const agent = await machine.serve();
  succeeded(await agent.call("x402_query_balance"));
  const payment = { amount: "4.02 USDC", recipient: stranger(), idempotency_key: "invoice-1" };

  const repeatPaysOnce = async (): Promise<void> => {
    const { tx_signature } = await agent.settle(payment);
    assert.ok(tx_signature);
    await until("the transfer is finalized", () => node.isFinalized(tx_signature));
    assert.deepEqual(await node.transactions(wallet.address), [tx_signature]);
    assert.equal(await usdc.balance(payment.recipient), 4_020_000);
    await machine.must("audit", "verify");
  };
  return { proxy, agent, payment, repeatPaysOnce };
}

describe("a database that fails", { concurrency: 4 }, () => {
  for (const [event, loss, staysDown] of [
    ["opened", "answer", false],
    ["opened", "answer", true],
    ["opened", "request", false],
    ["signed", "answer", true],
    ["signed", "request", false],
  ] as const) {
    const then = staysDown ? ", and then the database" : "";
    test(`the ${loss} to commit "${event}" is lost${then}`, async (t) => {
      const { proxy, agent, payment, repeatPaysOnce } = await setUp(t);
      proxy.loseCommit(event, loss, () => (proxy.isDown = staysDown));

      const error = failed(await agent.pay(payment), "STORAGE_ERROR");
      assert.match(error.message, /was not confirmed/);
      // On a slow machine the reconciler may have paid before the call looked.
      const isPaid = error.effect === "applied" && (await usdc.balance(payment.recipient));
      assertHas(error, { effect: isPaid ? "applied" : "unknown", retryable: true });

      proxy.isDown = false;
      await repeatPaysOnce();
    });
  }

  test("a call that finds its unconfirmed transaction stored goes on to send it", async (t) => {
    const { proxy, agent, payment, repeatPaysOnce } = await setUp(t);
    const sprung = t.mock.fn();
    proxy.loseCommit("signed", "answer", sprung);

    assertHas(succeeded(await agent.pay(payment)), { replayed: false });
    assert.equal(sprung.mock.callCount(), 1);
    await repeatPaysOnce();
  });

  test("a call is answered while it hangs, and pays once it is back", async (t) => {
    const { proxy, agent, payment, repeatPaysOnce } = await setUp(t);
    proxy.hangs = true;

    const start = performance.now();
    const answers = await Promise.all(Array.from({ length: 20 }, () => agent.pay(payment)));
    t.diagnostic(`20 calls were answered in ${Math.round(performance.now() - start)} ms`);
    for (const answer of answers) {
      assert.ok(!answer.success);
      assert.match(answer.error.code, /^(STORAGE_ERROR|TIMEOUT)$/);
      assertHas(answer.error, { effect: "unknown", retryable: true });
    }

    proxy.hangs = false;
    await until("the ledger answers", async () => (await agent.call("x402_list_payments")).success);
    await repeatPaysOnce();
  });

  test("a database that is restored under a running server signs nothing until it is recovered", async (t) => {
    const machine = new Machine(t, await fundedWallet(node, usdc), node.url);
    machine.ledger = await postgres.database();
    const agent = await machine.serve();
    const payment = { amount: "2 USDC", recipient: stranger(), idempotency_key: "invoice-2" };
    await agent.settle({ ...payment, amount: "1 USDC", idempotency_key: "invoice-1" });
    const restore = await postgres.backUp(machine.ledger);
    const { tx_signature } = await agent.settle(payment);
    await until("the transfer is finalized", () => node.isFinalized(tx_signature ?? ""));
    await restore();

    assert.match(failed(await agent.pay(payment), "STORAGE_ERROR").hint, /bursar ledger recover/);
    assert.equal((await machine.run("doctor")).status, 1);
    assert.match(await machine.must("ledger", "recover"), /2 USDC/);

    assertHas(succeeded(await agent.pay(payment)), { tx_signature, replayed: true });
    await agent.settle({ ...payment, amount: "4 USDC", idempotency_key: "invoice-3" });
    assert.equal(await usdc.balance(payment.recipient), 7_000_000);
    await machine.must("audit", "verify", "--cluster");
  });

  test("connections that went stale in the pool fail no call", async (t) => {
    const { proxy, agent, repeatPaysOnce } = await setUp(t);
    const list = async () => succeeded(await agent.call("x402_list_payments"));
    const look = () => agent.call("x402_verify_settlement", { session_id: "sess_0" });
    await Promise.all([list(), ...Array.from({ length: 20 }, look)]);

    assert.ok(proxy.forgetConnections() > 1);
    await list();
    await repeatPaysOnce();
  });
});
