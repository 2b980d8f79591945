// A payment that is interrupted while its transaction can still land is finished, once (G4 to G9).

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ERAS } from "./harness/client.js";
import { assertHas, failed, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { closedPort, FaultyProxy } from "./harness/proxy.js";
import { Scene } from "./harness/scene.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

const node = await SolanaNode.start();
const usdc = await Token.usdc(node);

describe("an interrupted payment", { concurrency: 4 }, () => {
  for (const [moment, fate, landed] of [
    ["before", "swallow request", 0],
    ["after", "swallow reply", 1],
  ] as const) {
    test(`kill -9 just ${moment} the node has the transaction`, async (t) => {
      const scene = await Scene.set(t, node, usdc);
      const { project, proxy } = scene;
      proxy.on("sendTransaction", fate);
      await scene.crashAt("sendTransaction");
      await until("the node shows what it got", async () => {
        return (await project.transactions()).length === landed;
      });

      proxy.heal();
      assert.equal(await scene.endsInOneTransfer(await project.serve()), proxy.sent[0]);
    });
  }

  test("kill -9 before signing, with another server alive", async (t) => {
    const scene = await Scene.set(t, node, usdc);
    const survivor = await scene.project.serve();
    scene.proxy.on("simulateTransaction", "swallow request");
    await scene.crashAt("simulateTransaction");
    assert.deepEqual(scene.proxy.sent, []);

    scene.proxy.heal();
    await scene.endsInOneTransfer(survivor);
  });

  test("a lost reply", async (t) => {
    const scene = await Scene.set(t, node, usdc);
    const { proxy } = scene;
    const agent = await scene.project.serve();
    proxy.rule = (method) => {
      if (method === "sendTransaction") return "reset reply";
      return proxy.sent.length > 0 ? "reset request" : "pass";
    };
    assertHas(failed(await agent.pay(scene.payment), "NETWORK_ERROR"), { effect: "unknown" });

    proxy.heal();
    assert.equal(await scene.endsInOneTransfer(agent), proxy.sent[0]);
  });

  test("a dropped transaction is sent again by its call", async (t) => {
    const scene = await Scene.set(t, node, usdc);
    const { proxy } = scene;
    const agent = await scene.project.serve();
    proxy.rule = (_, signature) =>
      signature && proxy.sent.length === 1 ? "drop transaction" : "pass";
    succeeded(await agent.pay(scene.payment));

    assert.equal(await scene.endsInOneTransfer(agent), proxy.sent[0]);
  });

  test("a dropped transaction is sent again after its call has returned", async (t) => {
    const scene = await Scene.set(t, node, usdc);
    const { proxy } = scene;
    const agent = await scene.project.serve();
    // A call that cannot read a status soon stops waiting.
    proxy.rule = (_, signature) => {
      if (signature) return "drop transaction";
      return proxy.sent.length > 0 ? { status: 503 } : "pass";
    };
    assertHas(succeeded(await agent.pay(scene.payment)), { status: "submitted", paid: false });
    assert.deepEqual(await scene.project.transactions(), []);

    proxy.heal();
    assert.equal(await scene.endsInOneTransfer(agent), proxy.sent[0]);
  });

  for (const [moment, method] of [
    ["before signing", "simulateTransaction"],
    ["during the send", "sendTransaction"],
  ] as const) {
    for (const era of ERAS) {
      test(`a ${era} client that cancels ${moment}`, async (t) => {
        const scene = await Scene.set(t, node, usdc);
        const agent = await scene.project.serve(era);
        const [request, caller] = [scene.proxy.hold(method), new AbortController()];
        const cancelled = assert.rejects(agent.call("x402_pay", scene.payment, caller.signal));
        await request.reached;
        caller.abort();
        await cancelled;
        // This follows the cancellation down the pipe, so its answer shows that both were read.
        assertHas(await scene.listed(agent), { paid: false });

        request.release();
        await scene.endsInOneTransfer(agent);
      });
    }

    test(`a client that closes the pipe ${moment}`, async (t) => {
      const scene = await Scene.set(t, node, usdc);
      const agent = await scene.project.serve();
      const request = scene.proxy.hold(method);
      const unanswered = assert.rejects(agent.pay(scene.payment));
      await request.reached;
      // The client closes the pipe, then sends SIGTERM, and kills a server that is still waiting.
      await agent.close();
      await unanswered;

      scene.proxy.heal();
      const { status, stdout } = await scene.project.run("reconcile", "--json");
      assert.equal(status, 0, stdout);
      assert.equal((await scene.project.transactions()).length, 1);
      await scene.endsInOneTransfer(await scene.project.serve());
    });
  }

  for (const status of [429, 503]) {
    test(`a closed port and a ${status} ahead of a good endpoint`, async (t) => {
      const scene = await Scene.set(t, node, usdc);
      const { project, proxy } = scene;
      const busy = await FaultyProxy.start(t, node.url);
      // No call lasts an hour, so one that waited this out could not pay.
      busy.rule = () => ({ status, headers: { "retry-after": "3600" } });
      project.rpcUrl = [`closed=${await closedPort(t)}`, `busy=${busy.url}`, `good=${proxy.url}`];
      const agent = await project.serve();

      const [answer, withFailover] = await timed(() => agent.pay(scene.payment));
      assertHas(succeeded(answer), { rpc_name: "good", rpc_endpoint: proxy.origin });
      assert.notEqual(busy.handled.length, 0);
      await scene.endsInOneTransfer(agent);

      project.rpcUrl = proxy.url;
      const direct = await project.serve();
      const other = { ...scene.payment, recipient: stranger(), idempotency_key: "direct" };
      const [, without] = await timed(async () => succeeded(await direct.pay(other)));
      t.diagnostic(`${withFailover} ms with failover, ${without} ms without`);
    });
  }
});

async function timed<T>(work: () => Promise<T>): Promise<[T, number]> {
  const start = performance.now();
  return [await work(), Math.round(performance.now() - start)];
}
