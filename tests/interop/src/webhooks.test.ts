// A webhook outlasts a receiver that fails and a server that is killed, and the Standard Webhooks
// library accepts its signature.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { test, type TestContext } from "node:test";
import { Webhook, WebhookVerificationError } from "standardwebhooks";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { Postgres } from "./harness/postgres.js";
import { Project } from "./harness/project.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

const [node, postgres] = await Promise.all([SolanaNode.start(80), Postgres.start()]);
const usdc = await Token.usdc(node);

const PATH_KEY = "T0K3NinThePath";
const CONFIG = 'webhooks: [{url: "${HOOK_URL}", secret: "${HOOK_SECRET}"}]\n';

interface Delivery {
  headers: Record<string, string>;
  body: string;
}

interface Settled {
  type: string;
  data: { payment: { tx_signature: string; agent_says: { purpose: string } } };
}

const newSecret = (): string => `whsec_${randomBytes(32).toString("base64")}`;

/** Answers each request with the next of `statuses`, or not at all for `null`, and then with 204. */
async function receive(t: TestContext, statuses: (number | null)[]) {
  const deliveries: Delivery[] = [];
  const server = createServer((request, response) => {
    void text(request).then((body) => {
      const status = statuses[deliveries.length];
      deliveries.push({ headers: request.headers as Delivery["headers"], body });
      if (status !== null) response.writeHead(status ?? 204).end();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close().closeAllConnections();
  });
  const { port } = server.address() as AddressInfo;
  return { deliveries, url: `http://127.0.0.1:${port}/${PATH_KEY}` };
}

async function waiting(project: Project): Promise<number | undefined> {
  const { checks } = JSON.parse((await project.run("doctor", "--json")).stdout) as {
    checks: { check: string; details: { waiting?: number } }[];
  };
  return checks.find((it) => it.check === "webhook")?.details.waiting;
}

async function survives(t: TestContext, flags: string[]): Promise<void> {
  const { deliveries, url } = await receive(t, [500, null]);
  const [project, secret] = [await Project.create(t, node, usdc), newSecret()];
  project.flags.push(...flags);
  project.configure("bursar.yaml", CONFIG);
  Object.assign(project.env, { HOOK_URL: url, HOOK_SECRET: secret });

  const doomed = await project.serve();
  const purpose = "Café ☕, which is signed as bytes";
  const payment = { amount: "4.02 USDC", recipient: stranger(), idempotency_key: "one", purpose };
  await doomed.settle(payment);
  await until("the second attempt hangs", () => deliveries.length >= 2);
  await doomed.kill();
  assert.equal(await waiting(project), 1);

  await Promise.all([project.serve(), project.serve()]);
  await until("another server has taken over", () => deliveries.length >= 3);
  await until("the outbox is empty", async () => (await waiting(project)) === 0);

  assert.equal(deliveries.length, 3);
  const distinct = (name: string) => new Set(deliveries.map((it) => it.headers[name])).size;
  assert.deepEqual([distinct("webhook-id"), distinct("webhook-timestamp")], [1, 3]);
  for (const { body, headers } of deliveries) {
    const { type, data } = new Webhook(secret).verify(body, headers) as Settled;
    assert.equal(type, "payment.settled");
    assert.equal(data.payment.agent_says.purpose, purpose);
    assert.deepEqual(await project.transactions(), [data.payment.tx_signature]);

    const forged = body.replace("4.02 USDC", "9.02 USDC");
    assert.throws(() => new Webhook(secret).verify(forged, headers), WebhookVerificationError);
    assert.throws(() => new Webhook(newSecret()).verify(body, headers), WebhookVerificationError);
  }
  const log = readFileSync(project.path("bursar.log"), "utf8");
  assert.match(log, /HTTP 500/);
  assert.ok(!log.includes(PATH_KEY) && !log.includes(secret.slice("whsec_".length)));
}

test("a signed webhook survives a failure and a kill", { concurrency: true }, async (t) => {
  const ledger = await postgres.database();
  await Promise.all([
    t.test("on SQLite", (t) => survives(t, [])),
    t.test("on PostgreSQL", (t) => survives(t, ["--ledger", ledger])),
  ]);
});
