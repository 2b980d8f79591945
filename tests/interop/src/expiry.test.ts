// A payment is signed again only on proof that its transaction is dead, and is held without it
// (G5, G6, G9).

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertHas, failed, type Json, succeeded } from "./harness/envelope.js";
import { SolanaNode } from "./harness/node.js";
import { STARTING_LAMPORTS, STARTING_USDC } from "./harness/project.js";
import { FaultyProxy } from "./harness/proxy.js";
import { Scene } from "./harness/scene.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

const SLOT_MS = 80;
const node = await SolanaNode.start(SLOT_MS);
// Surfpool's genesis hash comes from the second in which it starts, and this one's must differ.
const startedBy = Math.floor(Date.now() / 1000);
await until("that second has passed", () => Math.floor(Date.now() / 1000) > startedBy);
const resetNode = await SolanaNode.start(SLOT_MS);
assert.notEqual(await resetNode.rpc("getGenesisHash"), await node.rpc("getGenesisHash"));
const [usdc, resetUsdc] = await Promise.all([Token.usdc(node), Token.usdc(resetNode)]);

describe("a transaction that can no longer land", { concurrency: 4 }, () => {
  test("a restart after expiry signs again if the transaction was dropped", async (t) => {
    const scene = await Scene.set(t, node, usdc);
    const { project, proxy } = scene;
    proxy.on("sendTransaction", "drop transaction");
    await scene.crashAt("sendTransaction");
    await node.outliveBlockhashes();

    proxy.heal();
    assert.notEqual(await scene.endsInOneTransfer(await project.serve()), proxy.sent[0]);
  });

  test("a restart beyond the status cache signs again on its sequence accounts", async (t) => {
    const scene = await Scene.set(t, node, usdc);
    const { project, proxy } = scene;
    proxy.on("sendTransaction", "drop transaction");
    await scene.crashAt("sendTransaction");
    await node.outliveBlockhashes();
    await node.outliveBlockhashes();

    proxy.heal();
    assert.notEqual(await scene.endsInOneTransfer(await project.serve()), proxy.sent[0]);
  });

  test("a restart after expiry signs nothing if the transaction landed", async (t) => {
    const scene = await Scene.set(t, node, usdc);
    const { project, proxy } = scene;
    proxy.on("sendTransaction", "swallow reply");
    await scene.crashAt("sendTransaction");
    await node.outliveBlockhashes();

    proxy.heal();
    const signature = await scene.endsInOneTransfer(await project.serve());
    assert.deepEqual(new Set(proxy.sent), new Set([signature]));
  });

  test("two servers that both sign a replacement send only one", async (t) => {
    const scene = await Scene.set(t, node, usdc);
    const { project, proxy } = scene;
    proxy.on("sendTransaction", "drop transaction");
    await scene.crashAt("sendTransaction");
    const [dropped] = proxy.sent;

    const signing = new Set<FaultyProxy>();
    const rival = async (prioritizationFee: number) => {
      const own = await FaultyProxy.start(t, node.url);
      own.rule = async (method, signature) => {
        if (signature === dropped) return "drop transaction";
        // At one price the two could sign the same bytes, which the node would take only once.
        if (method === "getRecentPrioritizationFees") {
          return { result: [{ slot: 1, prioritizationFee }] };
        }
        if (method === "simulateTransaction") {
          signing.add(own);
          await until("both servers are about to sign", () => signing.size === 2);
        }
        return "pass";
      };
      project.rpcUrl = own.url;
      return project.serve();
    };
    const [agent] = [await rival(1_000), await rival(2_000)];

    const signature = await scene.endsInOneTransfer(agent);
    const sent = [...signing].flatMap((own) => own.sent).filter((other) => other !== dropped);
    assert.deepEqual(new Set(sent), new Set([signature]));
  });

  for (const [ruling, fate] of [
    ["--paid", "swallow reply"],
    ["--not-paid", "swallow request"],
  ] as const) {
    test(`a node that was reset leaves it held until the operator says ${ruling}`, async (t) => {
      const scene = await Scene.set(t, node, usdc);
      const { project, proxy, payment } = scene;
      proxy.on("sendTransaction", fate);
      await scene.crashAt("sendTransaction");
      const [signature] = proxy.sent;
      assert.ok(signature);

      // The wallet is funded there too, so that a second payment would go through.
      await resetNode.setLamports(project.wallet.address, STARTING_LAMPORTS);
      await resetUsdc.set(project.wallet.address, { amount: STARTING_USDC });
      // By its height alone, the new node would now prove the transaction dead.
      await resetNode.outliveBlockhashes();
      proxy.upstream = resetNode.url;
      proxy.heal();

      const reconcile = await project.run("reconcile");
      assert.equal(reconcile.status, 1, reconcile.stdout);
      const agent = await project.serve();
      const { session_id, status } = await scene.listed(agent);
      assert.equal(status, "submitted");
      const undecided = await agent.pay(payment);
      assert.ok(!undecided.success && undecided.error.effect === "unknown");
      const held = async (): Promise<unknown> => {
        const { budgets } = succeeded(await agent.call<{ budgets: Json[] }>("x402_query_balance"));
        return budgets.find((budget) => String(budget.held).endsWith("USDC"))?.held;
      };
      project.configure("policy.yaml", "limits:\n  - {max: 1000 USDC, window: 24h}\n");
      assert.equal(await held(), payment.amount);

      const doctor = await project.run("doctor", "--json");
      const { checks } = JSON.parse(doctor.stdout) as { checks: Json[] };
      const failures = checks.filter((check) => check.status === "failure");
      assert.deepEqual([doctor.status, failures.map(({ check }) => check)], [1, ["payments"]]);
      for (const shown of [signature, `payments resolve ${session_id}`]) {
        assert.ok(JSON.stringify(failures).includes(shown), doctor.stdout);
      }

      const resolve = ["payments", "resolve", session_id, ruling, "--reason", "looked it up"];
      assert.equal((await project.run(...resolve)).status, 0);
      assert.equal(await held(), "0 USDC");
      const repeat = await agent.pay(payment);
      if (ruling === "--paid") {
        assertHas(succeeded(repeat), { tx_signature: signature, paid: true, replayed: true });
      } else {
        assertHas(failed(repeat, "SESSION_EXPIRED"), { effect: "none" });
      }
      assert.equal((await project.run("doctor")).status, 0);
      assert.deepEqual(await project.transactions(), ruling === "--paid" ? [signature] : []);
      assert.deepEqual(await resetNode.transactions(project.wallet.address), []);
    });
  }
});
