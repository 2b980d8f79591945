// The official MCP clients of both eras, over HTTP with tokens.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Agent, ERAS } from "./harness/client.js";
import { assertHas, failed, type Json, open, type Session, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { program } from "./harness/programs.js";
import { Project } from "./harness/project.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

const node = await SolanaNode.start();
const usdc = await Token.usdc(node);

const AGENTS = "agents:\n  ana: {tools: [x402_pay, 'new-*']}\n";
const invoice = () => ({ amount: "4.02 USDC", recipient: stranger(), idempotency_key: "invoice" });

/** Sends each request to the next of `urls`, with no regard for sessions. Gives its own URL. */
async function balance(t: TestContext, urls: string[]): Promise<string> {
  let count = 0;
  const balancer = createServer((incoming, outgoing) => {
    const { method, headers } = incoming;
    const onward = request(urls[count++ % urls.length] ?? "", { method, headers }, (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    incoming.pipe(onward).on("error", () => outgoing.destroy());
  });
  await once(balancer.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    balancer.close().closeAllConnections();
  });
  return `http://127.0.0.1:${(balancer.address() as AddressInfo).port}/mcp`;
}

for (const era of ERAS) {
  test(`a TypeScript client of ${era} pays once through a balancer, until it is revoked`, async (t) => {
    const project = await Project.create(t, node, usdc);
    project.configure("bursar.yaml", AGENTS);
    const [token, payment] = [await project.token("ana"), invoice()];
    const servers = await Promise.all([project.serveHttp(), project.serveHttp()]);
    const urls = servers.map((server) => server.url);
    const agent = await Agent.reach(era, await balance(t, urls), token);
    t.after(() => agent.close());

    assert.deepEqual(await agent.tools(), ["x402_pay"]);
    await assert.rejects(agent.call("x402_query_balance"), /No tool is named/);
    const { tx_signature } = await agent.settle(payment);
    assertHas(succeeded(await agent.pay(payment)), { tx_signature, replayed: true });

    assert.equal((await project.run("token", "revoke", "--agent", "ana")).status, 0);
    for (const server of servers) {
      await assert.rejects(agent.pay({ ...payment, idempotency_key: server.url }), /revoked/);
    }
    assert.deepEqual(await project.transactions(), [tx_signature]);
    assert.equal(await usdc.balance(payment.recipient), 4_020_000);
  });

  test(`a TypeScript client of ${era} hears of new tools, and does not hold up a stop`, async (t) => {
    const project = await Project.create(t, node, usdc);
    project.configure("bursar.yaml", AGENTS);
    const server = await project.serveHttp();
    const agent = await server.connect(await project.token("ana"), era);
    let [heard, added] = [false, 0];
    await agent.onToolsChanged(() => (heard = true));

    // The client does not say when its stream is open, so one change might come too early.
    await until("the client is told", async () => {
      if (heard) return true;
      project.configure(`tools/new-${added++}.yaml`, "executor_id: x402_query_balance\n");
      await agent.tools();
      return false;
    });
    assert.ok((await agent.tools()).includes("new-0"));
    assert.equal(await server.kill("SIGTERM"), 0);
  });
}

for (const [mode, version] of Object.entries({ legacy: "2025-11-25", auto: "2026-07-28" })) {
  test(`the Python client pays once in ${version}, and only with a token`, async (t) => {
    const project = await Project.create(t, node, usdc);
    project.configure("bursar.yaml", AGENTS);
    const [server, payment] = [await project.serveHttp(), invoice()];
    const script = fileURLToPath(new URL("../python/pay.py", import.meta.url));
    const run = (token: string) =>
      promisify(execFile)(program("PYTHON"), [script, server.url, mode, JSON.stringify(payment)], {
        env: { BURSAR_TOKEN: token },
      });

    await assert.rejects(run("made-up"), /revoked/);
    const { stdout } = await run(await project.token("ana"));
    const told = JSON.parse(stdout) as { replies: [Json, Json, Json] };
    assertHas(told, { version, tools: ["x402_pay"] });
    const [first, repeat, changed] = told.replies;
    const { session_id } = succeeded(open<Session>(first));
    assertHas(succeeded(open<Session>(repeat)), { session_id, replayed: true });
    failed(open(changed), "IDEMPOTENCY_CONFLICT");

    await until("it lands", async () => (await usdc.balance(payment.recipient)) === 4_020_000);
    assert.equal((await project.transactions()).length, 1);
  });
}
