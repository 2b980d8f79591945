// What is paid is what arrives, and nothing goes where it would be lost.

import assert from "node:assert/strict";
import { test } from "node:test";
import { type Address, address } from "@solana/kit";
import { ERAS } from "./harness/client.js";
import { assertHas, failed, type Json, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { Project, STARTING_LAMPORTS, STARTING_USDC } from "./harness/project.js";
import { Token } from "./harness/token.js";

const node = await SolanaNode.start();
const usdc = await Token.usdc(node);

function lamports(amount: unknown): number {
  const [, whole, fraction = ""] = /^(\d+)(?:\.(\d+))? SOL$/.exec(String(amount)) ?? [];
  assert.ok(whole, `${String(amount)} is not an amount of SOL`);
  return Number(whole + fraction.padEnd(9, "0"));
}

for (const era of ERAS) {
  test(`4.02 USDC arrives as 4020000, with or without an account (MCP ${era})`, async (t) => {
    const project = await Project.create(t, node, usdc);
    const agent = await project.serve(era);
    const [known, fresh] = [stranger(), stranger()];
    await usdc.set(known, { amount: 0 });
    assert.equal(await usdc.balance(fresh), undefined);

    const signatures = [];
    for (const recipient of [known, fresh]) {
      const session = await agent.settle({
        amount: "4.02 USDC",
        recipient,
        idempotency_key: recipient,
      });
      assertHas(session, { amount: "4.02 USDC", recipient, network: "localnet" });
      assert.equal(await usdc.balance(recipient), 4_020_000);
      signatures.push(session.tx_signature);
    }
    assert.equal(await usdc.balance(project.wallet.address), STARTING_USDC - 8_040_000);
    assert.deepEqual((await project.transactions()).sort(), signatures.sort());
  });

  test(`0.1 SOL arrives as 100000000, with or without an account (MCP ${era})`, async (t) => {
    const project = await Project.create(t, node, usdc);
    const agent = await project.serve(era);
    const [known, fresh] = [stranger(), stranger()];
    await node.setLamports(known, 5_000_000);
    assert.equal(await node.data(fresh), undefined);

    let fees = 0;
    for (const recipient of [known, fresh]) {
      const session = await agent.settle({
        amount: "0.1 SOL",
        recipient,
        idempotency_key: recipient,
      });
      fees += lamports(session.network_fee) + lamports(session.deposit ?? "0 SOL");
    }
    assert.equal(await node.lamports(known), 105_000_000);
    assert.equal(await node.lamports(fresh), 100_000_000);
    const left = await node.lamports(project.wallet.address);
    assert.equal(left, STARTING_LAMPORTS - 200_000_000 - fees);
  });
}

test("the estimate bounds the cost, and the reported balances are the node's", async (t) => {
  const project = await Project.create(t, node, usdc);
  const agent = await project.serve();
  const payment = { amount: "1 USDC", recipient: stranger() };
  const estimate = succeeded(await agent.call<Json>("x402_estimate_fees", payment));

  const { session_id } = succeeded(await agent.call("x402_initialize_payment", payment));
  assert.deepEqual(await project.transactions(), []);
  const session = succeeded(await agent.call("x402_authorize_transaction", { session_id }));
  assertHas(session, { status: "settled", rpc_endpoint: node.url });

  const left = await node.lamports(project.wallet.address);
  const rent = await node.lamports(await usdc.accountOf(payment.recipient));
  assert.equal(lamports(estimate.account_rent), rent);
  assert.equal(session.deposit, estimate.deposit);
  const deposit = lamports(session.deposit);
  assert.equal(lamports(session.network_fee), STARTING_LAMPORTS - left - rent - deposit);
  assert.ok(lamports(session.network_fee) <= lamports(estimate.network_fee));
  const { balances } = succeeded(await agent.call<{ balances: Json }>("x402_query_balance"));
  assert.deepEqual([balances.USDC, lamports(balances.SOL)], ["99 USDC", left]);
});

test("a declared Token-2022 asset is paid", async (t) => {
  const project = await Project.create(t, node, usdc);
  const [token, recipient] = [await Token.of2022(node), stranger()];
  await token.set(project.wallet.address, { amount: 9_000_000 });
  project.declare("PYUSD", token);

  await (await project.serve()).settle({ amount: "2.5 PYUSD", recipient, idempotency_key: "k" });
  assert.equal(await token.balance(recipient), 2_500_000);
  assert.equal(await token.balance(project.wallet.address), 6_500_000);
});

test("a token account of the right mint is paid directly", async (t) => {
  const project = await Project.create(t, node, usdc);
  const owner = stranger();
  const recipient = await usdc.set(owner, { amount: 1 });

  await (await project.serve()).settle({ amount: "3 USDC", recipient, idempotency_key: "k" });
  assert.equal(await usdc.balance(owner), 3_000_001);
  assert.equal(await usdc.balance(recipient), undefined, "no account is made for the account");
});

test("recipients at which money would be lost are refused", async (t) => {
  const project = await Project.create(t, node, usdc);
  const agent = await project.serve();
  const memoProgram = address("MemoSq4gqABAXKb96qnH8TysNcWxMyWCqXgDLGmfcHr");
  const otherToken = await Token.of2022(node);
  const frozen = stranger();
  await usdc.set(frozen, { state: "frozen" });

  const cases: [string, Address, string][] = [
    ["0.1 SOL", usdc.mint, "mint"],
    ["0.1 SOL", await usdc.set(stranger(), { amount: 0 }), "token_account"],
    ["0.1 SOL", memoProgram, "program"],
    ["0.000001 SOL", stranger(), "below_rent_minimum"],
    ["1 USDC", usdc.mint, "mint"],
    ["1 USDC", memoProgram, "program"],
    ["1 USDC", await otherToken.set(stranger(), { amount: 0 }), "other_mint"],
    ["1 USDC", await usdc.accountOf(stranger()), "off_curve"],
    ["1 USDC", frozen, "frozen"],
    ["1 USDC", project.wallet.address, "own_wallet"],
  ];
  for (const [amount, recipient, reason] of cases) {
    // One key serves for all, since a refusal does not use it up.
    const refusal = await agent.pay({ amount, recipient, idempotency_key: "k" });
    assertHas(failed(refusal, "INVALID_RECIPIENT").details, { reason });
  }
  assert.deepEqual(await project.transactions(), []);
  assert.equal(await node.lamports(project.wallet.address), STARTING_LAMPORTS);
});
