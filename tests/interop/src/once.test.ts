// One key is one transfer (G1, G2), and two payments are two transfers (G8).

import assert from "node:assert/strict";
import { test } from "node:test";
import type { Agent } from "./harness/client.js";
import { assertHas, type Envelope, failed, type Json, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { Project } from "./harness/project.js";
import { FaultyProxy } from "./harness/proxy.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

const node = await SolanaNode.start();
const usdc = await Token.usdc(node);

async function twoServers(project: Project): Promise<[Agent, Agent]> {
  return Promise.all([project.serve(), project.serve()]);
}

function thirtyCalls(agents: [Agent, Agent], payment: Json): Promise<Envelope>[] {
  return agents.flatMap((agent) => Array.from({ length: 15 }, () => agent.pay(payment)));
}

test("thirty calls with one key from two processes, twice over kill -9, pay once", async (t) => {
  const project = await Project.create(t, node, usdc);
  const payment = { amount: "4.02 USDC", recipient: stranger(), idempotency_key: "invoice-1" };

  const first = await twoServers(project);
  const before = (await Promise.all(thirtyCalls(first, payment))).map(succeeded);
  assert.equal(before.filter((session) => !session.replayed).length, 1);
  const { session_id, tx_signature } = await first[0].settle(payment);
  for (const session of before) assertHas(session, { session_id });

  await Promise.all(first.map((agent) => agent.kill()));
  for (const answer of await Promise.all(thirtyCalls(await twoServers(project), payment))) {
    assertHas(succeeded(answer), { session_id, tx_signature, paid: true, replayed: true });
  }
  assert.deepEqual(await project.transactions(), [tx_signature]);
  assert.equal(await usdc.balance(payment.recipient), 4_020_000);
});

for (const [moment, method, fate, landed] of [
  ["before signing", "simulateTransaction", "swallow reply", 0],
  ["before the node has the transaction", "sendTransaction", "swallow request", 0],
  ["after the node has the transaction", "sendTransaction", "swallow reply", 1],
] as const) {
  test(`kill -9 with thirty calls in flight, ${moment}, pays once`, async (t) => {
    const project = await Project.create(t, node, usdc);
    const proxy = await FaultyProxy.start(t, node.url);
    project.rpcUrl = proxy.url;
    const payment = { amount: "4.02 USDC", recipient: stranger(), idempotency_key: "invoice-1" };

    proxy.on(method, fate);
    const first = await twoServers(project);
    const inFlight = Promise.allSettled(thirtyCalls(first, payment));
    await until(`${method} is under way`, () => proxy.handled.includes(method));
    await Promise.all(first.map((agent) => agent.kill()));
    assert.ok((await inFlight).some((call) => call.status === "rejected"));
    await until("the node shows what it got", async () => {
      return (await project.transactions()).length === landed;
    });

    proxy.heal();
    const second = await twoServers(project);
    const after = (await Promise.all(thirtyCalls(second, payment))).map(succeeded);
    const { session_id, tx_signature } = await second[0].settle(payment);
    for (const session of after) assertHas(session, { session_id });
    // One of these calls may have set the payment going, if no killed call had yet done so.
    const fresh = after.filter((session) => !session.replayed).length;
    assert.ok(fresh <= (method === "sendTransaction" ? 0 : 1), `${fresh} were not replays`);
    assert.deepEqual(await project.transactions(), [tx_signature]);
    assert.equal(await usdc.balance(payment.recipient), 4_020_000);
  });
}

test("a send whose reply is lost has an unknown effect, and the repeat pays nothing", async (t) => {
  const project = await Project.create(t, node, usdc);
  const proxy = await FaultyProxy.start(t, node.url);
  project.rpcUrl = proxy.url;
  const agent = await project.serve();
  const payment = { amount: "1 USDC", recipient: stranger(), idempotency_key: "k" };

  proxy.rule = (method) => {
    if (method === "sendTransaction") return "reset reply";
    return proxy.handled.includes("sendTransaction") ? "reset request" : "pass";
  };
  const error = failed(await agent.pay(payment), "NETWORK_ERROR");
  assertHas(error, { effect: "unknown", retryable: true });

  proxy.heal();
  const session = await agent.settle(payment);
  assertHas(session, { session_id: error.details.session_id, replayed: true });
  assert.deepEqual(await project.transactions(), [session.tx_signature]);
  assert.equal(await usdc.balance(payment.recipient), 1_000_000);
});

for (const [how, one, other] of [
  ["allow_duplicate", { allow_duplicate: true }, { allow_duplicate: true }],
  ["their references", { reference: "INV-1" }, { reference: "INV-2" }],
] as const) {
  test(`two equal payments under one blockhash, told apart by ${how}, are two`, async (t) => {
    const project = await Project.create(t, node, usdc);
    const proxy = await FaultyProxy.start(t, node.url);
    project.rpcUrl = proxy.url;
    const agent = await project.serve();
    const recipient = stranger();
    await usdc.set(recipient, { amount: 0 });

    // Were the blockhashes left to differ, even a payer that gets this wrong would pass.
    const result = await node.rpc("getLatestBlockhash", { commitment: "confirmed" });
    proxy.on("getLatestBlockhash", { result });
    const sessions = await Promise.all([
      agent.settle({ amount: "1 USDC", recipient, idempotency_key: "a", ...one }),
      agent.settle({ amount: "1 USDC", recipient, idempotency_key: "b", ...other }),
    ]);

    assert.ok(proxy.handled.includes("getLatestBlockhash"));
    const signatures = sessions.map((session) => session.tx_signature);
    assert.deepEqual((await project.transactions()).sort(), signatures.sort());
    assert.equal(await usdc.balance(recipient), 2_000_000);
  });
}
