// Servers that hold neither the key nor the ledger: one is in Vault, the other on PostgreSQL.

import assert from "node:assert/strict";
import { readFileSync, rmSync } from "node:fs";
import { test, type TestContext } from "node:test";
import { assertHas, failed, succeeded } from "./harness/envelope.js";
import { newKeypair } from "./harness/keys.js";
import { Machine } from "./harness/machine.js";
import { SolanaNode } from "./harness/node.js";
import { Postgres } from "./harness/postgres.js";
import { ROOMY_POLICY, STARTING_LAMPORTS, STARTING_USDC } from "./harness/project.js";
import { invoice, notSigned } from "./harness/signers.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";
import { Vault } from "./harness/vault.js";

const [node, postgres] = await Promise.all([SolanaNode.start(400), Postgres.start()]);
const usdc = await Token.usdc(node);

async function setUp(t: TestContext) {
  const [vault, ledger] = await Promise.all([Vault.create(t), postgres.database()]);
  const wallet = await vault.address();
  await node.setLamports(wallet, STARTING_LAMPORTS);
  await usdc.set(wallet, { amount: STARTING_USDC });
  const newMachine = (key = "agent"): Machine => {
    const machine = new Machine(t, newKeypair(), node.url);
    rmSync(machine.path("project/wallet.json"));
    const signers = { main: { type: "vault", url: vault.url, key, token: "${SECRET}" } };
    const rpc = [{ url: node.url, timeout: "1m" }];
    const settings = { network: "localnet", wallet: "hsm://main", rpc, signers };
    machine.configure("bursar.yaml", JSON.stringify(settings));
    machine.env.SECRET = vault.token;
    machine.ledger = ledger;
    return machine;
  };
  return { vault, wallet, newMachine };
}

test("a server that is new while Vault is down knows the books, and then pays once", async (t) => {
  const { vault, wallet, newMachine } = await setUp(t);
  const [old, young] = [newMachine(), newMachine()];
  const [before, during] = [invoice("before"), invoice("during")];
  const { ledger } = old;
  old.ledger = "";
  const token = await old.must("token", "issue", "--agent", "default");
  succeeded(await old.pay(before));

  await vault.stop();
  old.ledger = ledger;
  await old.must("ledger", "move");
  const one = await (await old.serveHttp()).connect(token);
  const other = await (await young.serveHttp()).connect(token, "2026");
  const first = await other.settle(before);
  assertHas(first, { replayed: true });
  for (const agent of [one, other]) notSigned(await agent.pay(during), true, /cannot be reached/);
  assert.deepEqual(await node.transactions(wallet), [first.tx_signature]);

  await vault.start();
  await vault.unseal();
  await until("Vault signs", async () => (await old.run("doctor")).status === 0);
  const [second] = await Promise.all([one.settle(during), other.settle(during)]);
  await until("the payment is finalized", () => node.isFinalized(second.tx_signature ?? ""));
  assert.deepEqual(await node.transactions(wallet), [second.tx_signature, first.tx_signature]);
  await young.must("audit", "verify", "--cluster");
  for (const machine of [old, young]) {
    const log = readFileSync(machine.path("bursar.log"), "utf8");
    assert.ok(!log.includes(vault.token) && !log.includes(token), "a token is in the log");
  }
});

test("a server that cannot sign leaves an approved payment to one that can", async (t) => {
  const { vault, wallet, newMachine } = await setUp(t);
  const [sound, shutOut] = [newMachine(), newMachine()];
  shutOut.env.SECRET = "hvs.not-a-token";
  for (const machine of [sound, shutOut]) {
    machine.configure("policy.yaml", `${ROOMY_POLICY}approvals:\n  - above: 0.5 USDC\n`);
  }
  const payment = invoice("key");
  const { approval_token } = succeeded(await sound.pay(payment));

  await shutOut.serveHttp();
  await shutOut.must("approve", String(approval_token));
  const log = () => readFileSync(shutOut.path("bursar.log"), "utf8");
  await until("it has tried to sign", () => log().includes("SIGNATURE_FAILED"));
  assert.deepEqual(await node.transactions(wallet), []);

  await sound.serveHttp();
  await until("the payment is made", async () => (await node.transactions(wallet)).length);
  const { tx_signature } = await (await sound.serve()).settle(payment);
  assert.deepEqual(await node.transactions(wallet), [tx_signature]);

  // Nor does a server whose signer has another key get to use this wallet's ledger.
  await vault.run("write transit/keys/other type=ed25519");
  const astray = newMachine("other");
  astray.env.SECRET = await vault.run("token create -field=token");
  assert.match(failed(await astray.pay(payment), "STORAGE_ERROR").message, /belongs to/);
});
