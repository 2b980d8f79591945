// An approval outlasts any blockhash, its server and its agent, and only people can give it (G10).

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, succeeded } from "./harness/envelope.js";
import { SolanaNode } from "./harness/node.js";
import { ROOMY_POLICY } from "./harness/project.js";
import { Scene } from "./harness/scene.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

const SLOT_MS = 80;
const node = await SolanaNode.start(SLOT_MS);
const usdc = await Token.usdc(node);

const [OPS, CFO] = ["ops@example.com", "cfo@example.com"];
const RULE = `approvals: [{above: 1 USDC, approvers: [${OPS}, ${CFO}], quorum: 2}]\n`;

test("two approvers release one transfer, after expiry and a restart, with the agent gone", async (t) => {
  const scene = await Scene.set(t, node, usdc);
  const { project, proxy } = scene;
  project.configure("policy.yaml", ROOMY_POLICY + RULE);
  const agent = await project.serve();
  const { session_id, approval_token } = succeeded(await agent.pay(scene.payment));
  assert.ok(approval_token);
  const approve = async (name: string) =>
    (await project.run("approve", approval_token, "--as", name)).status;

  assert.equal(await approve(OPS), 0);
  assert.equal(await approve(OPS.toUpperCase()), 1);
  assert.equal(await approve("intern@example.com"), 1);
  for (const answer of [
    await agent.call("x402_authorize_transaction", { session_id, approval_token }),
    await agent.pay(scene.payment),
  ]) {
    assertHas(succeeded(answer), { session_id, status: "pending_approval", paid: false });
  }
  await agent.kill();

  // Its client makes no call until the money has moved.
  const server = await project.serve();
  await node.outliveBlockhashes();
  assert.deepEqual(proxy.sent, []);
  assert.deepEqual(await project.transactions(), []);

  const start = performance.now();
  const sent = until("it is sent", () => proxy.sent.length > 0 && performance.now());
  assert.equal(await approve(CFO), 0);
  t.diagnostic(`sent ${Math.round((await sent) - start)} ms after \`approve\` was started`);
  await until("the node has it", async () => (await project.transactions()).length > 0);

  assert.equal(await approve(CFO), 1);
  await scene.endsInOneTransfer(server);
});
