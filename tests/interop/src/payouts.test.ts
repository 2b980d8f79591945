// Batches, a treasury, Solana Pay links, statements and a new key, on a real node.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { describe, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { assertHas, failed, succeeded } from "./harness/envelope.js";
import { newKeypair, stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { Payouts } from "./harness/payouts.js";
import { Postgres } from "./harness/postgres.js";
import { Project, STARTING_USDC } from "./harness/project.js";
import { Token } from "./harness/token.js";

const [node, postgres] = await Promise.all([SolanaNode.start(), Postgres.start()]);
const usdc = await Token.usdc(node);

/** The signature that Solana Pay's own code finds for `link` and accepts. */
async function validated(link: string): Promise<string> {
  const script = fileURLToPath(new URL("../pay/dist/validate.js", import.meta.url));
  return (await promisify(execFile)(process.execPath, [script, node.url, link])).stdout.trim();
}

describe("payouts", { concurrency: 3 }, () => {
  test("a batch on PostgreSQL is paid once through kill -9", async (t) => {
    const payouts = await Payouts.set(t, node, usdc);
    payouts.project.flags.push("--ledger", await postgres.database());
    await payouts.paysOnce(40, 1, 12);
    await payouts.matchesTheCluster();
  });

  test("a treasury pays up to its allowance", async (t) => {
    await (await Payouts.set(t, node, usdc)).paysFromATreasury();
  });

  test("Solana Pay's validator accepts the payment of a link, which is paid once", async (t) => {
    const agent = await (await Project.create(t, node, usdc)).serve();
    for (const token of [`&spl-token=${usdc.mint}`, ""]) {
      for (const memo of ["&memo=Order%20%E2%84%96%2042", ""]) {
        const [merchant, references] = [
          stranger(),
          `reference=${stranger()}&reference=${stranger()}`,
        ];
        await usdc.set(merchant, { amount: 0 });
        const recipient = `solana:${merchant}?amount=1.25${token}&${references}&label=Shop${memo}`;

        const { tx_signature } = await agent.settle({ recipient, idempotency_key: merchant });

        assert.equal(await validated(recipient), tx_signature);
        await assert.rejects(validated(recipient.replace("amount=1.25", "amount=1.26")));
        const again = { recipient, idempotency_key: `${merchant}-2`, allow_duplicate: true };
        failed(await agent.pay(again), "DUPLICATE_PAYMENT");
      }
    }
  });

  test("a rotation that is killed at each transaction ends with the money and the books moved", async (t) => {
    const payouts = await Payouts.set(t, node, usdc);
    const { project, proxy } = payouts;
    const [old, fresh] = [project.wallet.address, newKeypair()];
    const invoice = { amount: "37.5 USDC", recipient: stranger(), reference: "INV-1" };
    const first = await project.serve();
    const { tx_signature } = await first.settle({ ...invoice, idempotency_key: "a" });
    await first.close();
    project.write("new.json", fresh.file);
    const words = ["wallet", "rotate", "--to", project.path("new.json"), "--yes"];

    // The deposits, the tokens and the SOL.
    for (let crash = 0; crash < 3; crash++) await project.crash(payouts.sends(1), ...words);
    proxy.heal();
    const { status, stdout } = await project.run(...words);

    assert.equal(status, 0, stdout);
    const balances = await Promise.all([old, fresh.address].map((it) => usdc.balance(it)));
    assert.deepEqual([balances, await node.lamports(old)], [[0, STARTING_USDC - 37_500_000], 0]);
    project.walletFlag = project.path("new.json");
    const agent = await project.serve();
    const repeat = succeeded(await agent.pay({ ...invoice, idempotency_key: "a" }));
    assertHas(repeat, { tx_signature, replayed: true });
    failed(await agent.pay({ ...invoice, idempotency_key: "b" }), "DUPLICATE_PAYMENT");
    await agent.settle({ ...invoice, reference: "INV-2", idempotency_key: "c" });
    assert.equal(await usdc.balance(invoice.recipient), 75_000_000);
    await payouts.matchesTheCluster();
  });
});

test("1,000 rows are paid once through kill -9", async (t) => {
  await (await Payouts.set(t, node, usdc)).paysOnce(1000, 1, 300);
});
