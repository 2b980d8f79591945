// Bursar on a real Agave validator, under each of its two kinds of consensus.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, rmSync } from "node:fs";
import { after, before, describe, test, type TestContext } from "node:test";
import { promisify } from "node:util";
import { AgaveNode } from "./harness/agave.js";
import type { Agent } from "./harness/client.js";
import { assertHas, failed, type Json, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { Market } from "./harness/market.js";
import { Payouts } from "./harness/payouts.js";
import { program } from "./harness/programs.js";
import { Project } from "./harness/project.js";
import { Scene } from "./harness/scene.js";
import { PRICE } from "./harness/seller.js";
import { Stall } from "./harness/stall.js";
import { until } from "./harness/until.js";

async function verified(project: Project): Promise<Json> {
  const { status, stdout } = await project.run("audit", "verify", "--cluster", "--json");
  assert.equal(status, 0, stdout);
  return (JSON.parse(stdout) as { cluster: Json }).cluster;
}

for (const consensus of ["tower", "alpenglow"] as const) {
  describe(`Agave under ${consensus}`, () => {
    let node: AgaveNode;
    before(async () => (node = await AgaveNode.launch(consensus)));
    after(() => node.remove());

    /** Waits for the scene's payment to settle unaided, in one transfer. Gives its signature. */
    async function paidOnce(scene: Scene, agent: Agent): Promise<string> {
      const { tx_signature } = await until("the payment settles", async () => {
        const session = await scene.listed(agent);
        return session.paid && session;
      });
      assert.ok(tx_signature);
      await until("the transfer is finalized", () => node.isFinalized(tx_signature));
      const { recipient } = scene.payment;
      const credits = await node.transactions(await node.usdc.accountOf(recipient));
      assert.deepEqual([credits, await node.usdc.balance(recipient)], [[tx_signature], 4_020_000]);
      await verified(scene.project);
      return tx_signature;
    }

    async function crash(t: TestContext, fate: "drop transaction" | "swallow reply") {
      const scene = await Scene.set(t, node, node.usdc);
      scene.proxy.on("sendTransaction", fate);
      await scene.crashAt("sendTransaction");
      scene.proxy.heal();
      return scene;
    }

    describe("while it runs", { concurrency: 4 }, () => {
      test("a transfer that was dropped is signed again after it has expired", async (t) => {
        const scene = await crash(t, "drop transaction");
        await node.outliveBlockhashes();

        assert.notEqual(await paidOnce(scene, await scene.project.serve()), scene.proxy.sent[0]);
      });

      test("a purchase that was never submitted frees its hold", async (t) => {
        const market = await Market.open(t, node, node.usdc);
        market.seller.conduct = (_payment, response) => response.sendStatus(500);
        const agent = await market.project.serve();
        failed(await market.buy(agent, "report"), "PAYMENT_OUTCOME_UNKNOWN");
        await node.outliveBlockhashes();

        assertHas((await market.ended(agent))[0] ?? {}, { status: "expired" });
        assert.equal(await node.usdc.balance(market.seller.address), 0);
      });

      test("a transfer that landed before kill -9 is not sent as another", async (t) => {
        const scene = await crash(t, "swallow reply");

        assert.equal(await paidOnce(scene, await scene.project.serve()), scene.proxy.sent[0]);
      });

      test("transfers in SOL, USDC and Token-2022 match the books, deposits too", async (t) => {
        const project = await Project.create(t, node, node.usdc);
        project.declare("GOLD", node.token2022);
        await node.token2022.set(project.wallet.address, { amount: 9_000_000 });
        const [agent, recipient] = [await project.serve(), stranger()];

        const amounts = ["1 SOL", "2 USDC", "3 GOLD"];
        await Promise.all(
          amounts.map((amount) => agent.settle({ amount, recipient, idempotency_key: amount })),
        );
        await agent.settle({ amount: "4 USDC", recipient, idempotency_key: "after" });

        const tokens = [node.usdc, node.token2022].map((token) => token.balance(recipient));
        assert.deepEqual(await Promise.all(tokens), [6_000_000, 3_000_000]);
        assert.equal(await node.lamports(recipient), 1_000_000_000);
        assertHas(await verified(project), { confirmed: 4 });
        assert.equal((await project.run("wallet", "reclaim")).status, 0);
        assertHas(await verified(project), { deposits: "0 SOL" });
      });

      test("a restored ledger recovers a transfer and the official seller's purchases", async (t) => {
        const market = await Market.open(t, node, node.usdc);
        const { project, seller } = market;
        const payment = { amount: "1 USDC", recipient: stranger(), idempotency_key: "invoice" };
        assert.equal((await project.run("doctor")).status, 0);
        cpSync(project.path("state"), project.path("backup"), { recursive: true });
        const first = await project.serve();
        const { tx_signature } = await first.settle(payment);
        assertHas(succeeded(await market.buy(first, "report")), { body: { report: 1 } });
        await market.ended(first);
        await first.close();
        rmSync(project.path("state"), { recursive: true });
        cpSync(project.path("backup"), project.path("state"), { recursive: true });

        const agent = await project.serve();
        assert.match(failed(await agent.pay(payment), "STORAGE_ERROR").hint, /ledger recover/);
        assert.equal((await project.run("ledger", "recover")).status, 0);

        assertHas(succeeded(await agent.pay(payment)), { tx_signature, replayed: true });
        failed(await market.buy(agent, "report"), "PAYMENT_NOT_DELIVERED");
        assertHas(await market.budget(agent), { spent: "1.25 USDC" });
        assert.equal(await node.usdc.balance(payment.recipient), 1_000_000);
        assert.equal(await node.usdc.balance(seller.address), PRICE);
        assertHas(await verified(project), { confirmed: 2 });
      });

      test("the official MPP seller is paid once, with its fee and with ours", async (t) => {
        const stall = await Stall.open(t, node, node.usdc, "Node MPP");
        // The seller tries each transaction on a finalized block, which must have the funds.
        const [funding = ""] = await node.transactions(
          await node.usdc.accountOf(stall.project.wallet.address),
        );
        await until("the wallet's funds are finalized", () => node.isFinalized(funding));
        const agent = await stall.project.serve();

        assertHas(succeeded(await stall.buy(agent, "/report", "sponsored")), { status_code: 200 });
        stall.fate = "lose reply";
        for (let tries = 0; tries < 2; tries++)
          assert.ok(!(await stall.buy(agent, "/own-fee", "lost")).success);
        await stall.endsInDebits(agent, "/report", 2);
      });

      test("a treasury pays a batch through kill -9, and the statement adds up", async (t) => {
        const payouts = await Payouts.set(t, node, node.usdc);
        await payouts.paysFromATreasury();

        const month = new Date().toISOString().slice(0, 7);
        const { stdout } = await payouts.project.run("statement", "--month", month, "--json");
        const { assets, complete } = JSON.parse(stdout) as { assets: Json[]; complete: boolean };
        const sol = (await node.lamports(payouts.project.wallet.address)) / 1e9;
        assertHas(assets[0] ?? {}, { closing_balance: `${sol} SOL` });
        // The wallet's own 100 USDC and the treasury's 50, less the batch.
        assertHas(assets[1] ?? {}, { money_out: "0.2 USDC", closing_balance: "149.8 USDC" });
        assert.ok(complete, stdout);
      });

      test("the sandbox answers each method as the validator does", async (t) => {
        const { wallet } = await Project.create(t, node, node.usdc);
        const env = { BURSAR_TEST_RPC_URL: node.url, BURSAR_TEST_KEY: wallet.file };
        const run = promisify(execFile)(program("SANDBOX_TESTS"), ["--ignored", "agave"], { env });
        const { stdout } = await run.catch((error: unknown) => error as { stdout: string });
        assert.match(stdout, /^test result: ok\. 1 passed; 0 failed/m, stdout);
      });
    });

    test("a payment that is under way when the node restarts is made once", async (t) => {
      const scene = await Scene.set(t, node, node.usdc);
      // A node that is killed can lose a transaction's record and keep its effect. So the payment
      // must have no rent, whose receipt Bursar would wait minutes for, and only the balance tells.
      const { recipient } = scene.payment;
      await node.usdc.set(recipient, { amount: 0 });
      const [opening = ""] = await node.transactions(await node.usdc.accountOf(recipient));
      await until("the accounts are finalized", () => node.isFinalized(opening));
      scene.proxy.on("sendTransaction", "swallow reply");
      await scene.crashAt("sendTransaction");
      await node.kill();
      scene.proxy.heal();
      const agent = await scene.project.serve();

      await node.start();

      await until("the payment settles", async () => (await scene.listed(agent)).paid);
      assertHas(succeeded(await agent.pay(scene.payment)), { paid: true, replayed: true });
      assert.equal(await node.usdc.balance(recipient), 4_020_000);
    });
  });
}
