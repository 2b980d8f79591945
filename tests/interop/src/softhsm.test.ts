// Payments whose key is in SoftHSM, through PKCS#11.

import assert from "node:assert/strict";
import { execFile, execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { test } from "node:test";
import { promisify } from "node:util";
import { assertHas, succeeded } from "./harness/envelope.js";
import { newKeypair } from "./harness/keys.js";
import { Market } from "./harness/market.js";
import { SolanaNode } from "./harness/node.js";
import { program } from "./harness/programs.js";
import { Project, STARTING_USDC } from "./harness/project.js";
import { assertKept, invoice, notSigned, signWith, verdict } from "./harness/signers.js";
import { PIN, SoftHsm } from "./harness/softhsm.js";
import { Token } from "./harness/token.js";

const node = await SolanaNode.start(400);
const usdc = await Token.usdc(node);

function plugIn(project: Project, pin = PIN): SoftHsm {
  const entry = { type: "pkcs11", module: program("SOFTHSM"), token: "pay", key: "agent" };
  signWith(project, { ...entry, pin: "${SECRET}", timeout: "10s" }, pin);
  return new SoftHsm(project);
}

test("the wallet's own tests that need SoftHSM pass", async () => {
  const { stdout } = await promisify(execFile)(program("WALLET_TESTS"), ["--ignored", "softhsm"]);
  assert.match(stdout, /^test result: ok\. [1-9]\d* passed; 0 failed/m);
});

test("twelve payments at once, from two processes, are signed by the HSM", async (t) => {
  const project = await Project.create(t, node, usdc);
  plugIn(project);
  const [one, other] = await Promise.all([project.serve("2025"), project.serve("2026")]);

  const paid = await Promise.all(
    Array.from({ length: 12 }, (_, n) => (n % 2 ? one : other).settle(invoice(`key-${n}`))),
  );

  const signatures = paid.map(({ tx_signature }) => tx_signature).sort();
  assert.deepEqual((await project.transactions()).sort(), signatures);
  assert.equal(await usdc.balance(project.wallet.address), STARTING_USDC - 12_000_000);
  assert.equal(await verdict(project, "signer"), "ok");
});

test("a purchase is signed by the HSM, and not while its token is away", async (t) => {
  const market = await Market.open(t, node, usdc);
  const hsm = plugIn(market.project);
  const agent = await market.project.serve();
  succeeded(await agent.call("x402_query_balance"));

  const putBack = hsm.unplug();
  notSigned(await market.buy(agent, "report"), true, /./);
  putBack();

  assertHas(succeeded(await market.buy(agent, "report")), { status_code: 200 });
  await market.endsInDebits(agent, 1);
});

test("a token that comes back signs for the same session, with no restart", async (t) => {
  const project = await Project.create(t, node, usdc);
  const [hsm, agent] = [plugIn(project), await project.serve()];
  await agent.settle(invoice("before"));

  const [putBack, payment] = [hsm.unplug(), invoice("during")];
  const { session_id } = notSigned(await agent.pay(payment), true, /no token `pay`/).details;
  assert.equal(await verdict(project, "signer"), "failure");
  assert.equal((await project.transactions()).length, 1);

  putBack();
  succeeded(await agent.call("x402_authorize_transaction", { session_id }));
  assertHas(await agent.settle(payment), { session_id });
  assert.equal((await project.transactions()).length, 2);
});

test("a module that hangs holds up nothing else, and signs once it answers", async (t) => {
  const project = await Project.create(t, node, usdc);
  plugIn(project);
  assert.equal(await verdict(project, "signer"), "ok");
  // SoftHSM reads its config as it starts, and a pipe keeps it waiting.
  const pipe = project.path("pipe");
  execFileSync("mkfifo", [pipe]);
  project.env.SOFTHSM2_CONF = pipe;
  const agent = await project.serve();

  const payments = Array.from({ length: 8 }, (_, n) => invoice(`key-${n}`));
  const answers = await Promise.all(payments.map((payment) => agent.pay(payment)));
  for (const answer of answers) notSigned(answer, true, /did not answer/);
  succeeded(await agent.call("x402_query_balance"));

  await writeFile(pipe, readFileSync(project.path("softhsm.conf")));
  await Promise.all(payments.map((payment) => agent.settle(payment)));
  assert.equal((await project.transactions()).length, 8);
});

test("a wrong PIN is not offered again, even once it would be right", async (t) => {
  const project = await Project.create(t, node, usdc);
  const [hsm, agent] = [plugIn(project, "wr0ng"), await project.serve()];
  const payment = invoice("key");
  const refused = notSigned(await agent.pay(payment), false, /refused the PIN/);

  hsm.replace(project.wallet, "wr0ng");
  notSigned(await agent.pay(payment), false, /refused the PIN/);
  assertKept(project, JSON.stringify(refused));

  await (await project.serve()).settle(payment);
  assert.equal((await project.transactions()).length, 1);
});

test("another key under the same label does not become the wallet", async (t) => {
  const project = await Project.create(t, node, usdc);
  const hsm = plugIn(project);
  assert.equal(await verdict(project, "signer"), "ok");

  const other = newKeypair();
  hsm.replace(other, PIN);
  notSigned(await (await project.serve()).pay(invoice("key")), false, new RegExp(other.address));
  assert.deepEqual(await project.transactions(), []);
});

test("a module is not loaded for files that need trust until the operator agrees", async (t) => {
  const project = await Project.create(t, node, usdc);
  // Trust for another wallet is withdrawn, which leaves the project with none.
  const keyFile = project.walletFlag;
  plugIn(project);
  project.write("wallet.json", newKeypair().file);
  project.walletFlag = keyFile;
  assert.equal((await project.run("trust", "--yes")).status, 0);
  assert.equal((await project.run("trust", "--revoke")).status, 0);
  project.walletFlag = "hsm://main";

  // Loading the module would have found the wallet, and started its ledger.
  assert.equal(await verdict(project, "wallet"), "failure");
  assert.equal(await verdict(project, "signer"), "skipped");
  assert.ok(!existsSync(project.path(`state/ledgers/localnet-${project.wallet.address}.sqlite`)));

  const { status, stdout } = await project.run("trust", "--yes");
  assert.equal(status, 0);
  assert.ok(stdout.startsWith(`Signer   hsm://main runs the code in ${program("SOFTHSM")}`));
  assertKept(project, stdout);
  await (await project.serve()).settle(invoice("key"));
  assert.equal((await project.transactions()).length, 1);
});
