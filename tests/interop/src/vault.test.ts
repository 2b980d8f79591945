// Payments whose key was made in Vault, and never leaves it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { test, type TestContext } from "node:test";
import type { Address } from "@solana/kit";
import { ERAS } from "./harness/client.js";
import { assertHas, type Json, succeeded } from "./harness/envelope.js";
import { SolanaNode } from "./harness/node.js";
import { Project, STARTING_LAMPORTS, STARTING_USDC } from "./harness/project.js";
import { assertKept, invoice, notSigned, signWith, verdict } from "./harness/signers.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";
import { Vault } from "./harness/vault.js";

const node = await SolanaNode.start(400);
const usdc = await Token.usdc(node);

async function fund(vault: Vault): Promise<Address> {
  const wallet = await vault.address();
  await node.setLamports(wallet, STARTING_LAMPORTS);
  await usdc.set(wallet, { amount: STARTING_USDC });
  return wallet;
}

function connect(project: Project, vault: Vault, more: Json = {}): void {
  const entry = { type: "vault", url: vault.url, key: "agent", token: "${SECRET}" };
  signWith(project, { ...entry, ...more }, vault.token);
}

async function setUp(t: TestContext, scheme?: "https"): Promise<[Project, Vault, Address]> {
  const [project, vault] = [await Project.create(t, node, usdc), await Vault.create(t, scheme)];
  connect(project, vault);
  return [project, vault, await fund(vault)];
}

for (const era of ERAS) {
  test(`while Vault is stopped nothing is sent, and then it pays once (MCP ${era})`, async (t) => {
    const [project, vault, wallet] = await setUp(t);
    const [agent, before, during] = [await project.serve(era), invoice("one"), invoice("two")];
    const first = (await agent.settle(before)).tx_signature;

    await vault.stop();
    const error = notSigned(await agent.pay(during), true, /cannot be reached/);
    const { session_id } = error.details;
    assertKept(project, JSON.stringify(error));

    // A process that has never heard from Vault still knows the books.
    const late = await project.serve(era);
    assertHas(succeeded(await late.pay(before)), { tx_signature: first, replayed: true });
    for (const command of ["payments list", "reconcile", "audit verify", "freeze", "unfreeze"]) {
      assert.equal((await project.run(...command.split(" "))).status, 0, command);
    }
    assert.equal(await verdict(project, "signer"), "failure");

    await vault.start();
    notSigned(await agent.pay(during), true, /sealed/);
    assert.deepEqual(await node.transactions(wallet), [first]);

    await vault.unseal();
    await until("Vault signs", async () => (await verdict(project, "signer")) === "ok");
    succeeded(await agent.call("x402_authorize_transaction", { session_id }));
    const second = await late.settle(during);
    assertHas(second, { session_id, replayed: true });
    await until("the payment is finalized", () => node.isFinalized(second.tx_signature ?? ""));
    assert.deepEqual(await node.transactions(wallet), [second.tx_signature, first]);
    assert.equal(await usdc.balance(wallet), STARTING_USDC - 2_000_000);
  });
}

test("a Vault that hangs holds up no other call, and its late answers pay nothing", async (t) => {
  const [project, vault, wallet] = await setUp(t);
  const [agent, payment] = [await project.serve(), invoice("key")];
  succeeded(await agent.call("x402_query_balance"));

  vault.signal("SIGSTOP");
  const paying = agent.pay(payment);
  const others = until("the session is open", async () => {
    const page = succeeded(await agent.call<{ payments: Json[] }>("x402_list_payments"));
    return page.payments.length > 0 && agent.call("x402_query_balance");
  });
  assertHas(succeeded(await Promise.race([paying, others])), { address: wallet });
  notSigned(await paying, true, /did not answer/);

  vault.signal("SIGCONT");
  const { tx_signature } = await agent.settle(payment);
  assert.deepEqual(await node.transactions(wallet), [tx_signature]);
});

test("a rotation does not change the wallet", async (t) => {
  const [project, vault, wallet] = await setUp(t);
  const agent = await project.serve();
  await agent.settle(invoice("before"));

  await vault.run("write -f transit/keys/agent/rotate");
  const next = await fund(vault);
  await agent.settle(invoice("running"));
  await agent.close();
  const restarted = await project.serve();
  await restarted.settle(invoice("restarted"));
  await restarted.close();
  assert.equal((await node.transactions(wallet)).length, 3);

  // As on a machine that has never seen the key.
  rmSync(project.path("state"), { recursive: true });
  notSigned(await (await project.serve()).pay(invoice("new")), false, /rotated.*`key_version`/);
  connect(project, vault, { key_version: 1 });
  assertHas(succeeded(await (await project.serve()).call("x402_query_balance")), {
    address: wallet,
  });
  assert.deepEqual(await node.transactions(next), []);

  connect(project, vault, { address: next });
  const { tx_signature } = await (await project.serve()).settle(invoice("meant"));
  assert.deepEqual(await node.transactions(next), [tx_signature]);
});

test("a server keeps its token alive, and finds a key in another mount and namespace", async (t) => {
  const [project, vault, wallet] = await setUp(t);
  await vault.run("secrets move transit team/keys");
  await vault.allow("team/keys");
  // Only Vault Enterprise has namespaces. The others ignore the header, so a relay looks at it.
  const namespaces = new Set<unknown>();
  const relay = createServer((incoming, outgoing) => {
    const { method, headers, url = "" } = incoming;
    namespaces.add(headers["x-vault-namespace"]);
    const onward = request(vault.url + url, { method, headers }, (answer) => {
      answer.pipe(outgoing.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    incoming.pipe(onward).on("error", () => outgoing.destroy());
  });
  await once(relay.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    relay.close().closeAllConnections();
  });
  const create = () => vault.run("token create -policy=bursar -period=20s -field=token");
  vault.token = await create();
  const url = `http://127.0.0.1:${(relay.address() as AddressInfo).port}`;
  connect(project, vault, { url, mount: "/team/keys/", namespace: "admin/pay" });
  const [agent, younger] = [await project.serve(), await create()];

  await until("a younger token ends", () =>
    vault.run(`token lookup ${younger}`).then(
      () => false,
      () => true,
    ),
  );

  const { tx_signature } = await agent.settle(invoice("key"));
  assert.deepEqual(await node.transactions(wallet), [tx_signature]);
  assert.deepEqual([...namespaces], ["admin/pay"]);
});

test("TLS needs Vault's CA, and a revoked token is a refusal for good", async (t) => {
  const [project, vault, wallet] = await setUp(t, "https");
  notSigned(await (await project.serve()).pay(invoice("key")), true, /certificate/);

  connect(project, vault, { ca_file: vault.caFile });
  const agent = await project.serve();
  const { tx_signature } = await agent.settle(invoice("key"));

  await vault.run(`token revoke ${vault.token}`);
  notSigned(await agent.pay(invoice("later")), false, /403/);
  assert.deepEqual(await node.transactions(wallet), [tx_signature]);
  assertKept(project);
});
