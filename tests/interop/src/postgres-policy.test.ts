import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";

import { failed, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { fundedWallet, Machine } from "./harness/machine.js";
import { SolanaNode } from "./harness/node.js";
import { Postgres } from "./harness/postgres.js";
import { Token } from "./harness/token.js";

const [node, postgres] = await Promise.all([SolanaNode.start(), Postgres.start()]);
const usdc = await Token.usdc(node);

/** Machines on one database, and a way to have each pay one vendor. */
async function fleet(t: TestContext) {
  const [wallet, ledger] = await Promise.all([fundedWallet(node, usdc), postgres.database()]);
  const recipient = stranger();
  let invoice = 0;
  const limit = (machine: Machine, most: number): Machine => {
    machine.configure("policy.yaml", `limits: [{max: ${most} USDC}]`);
    return machine;
  };
  const machine = (most: number): Machine => {
    const made = new Machine(t, wallet, node.url);
    made.ledger = ledger;
    return limit(made, most);
  };
  const pay = (machine: Machine, amount: number) =>
    machine.pay({
      amount: `${amount} USDC`,
      recipient,
      idempotency_key: `invoice-${++invoice}`,
      allow_duplicate: true,
    });
  return { machine, limit, pay, paid: () => usdc.balance(recipient) };
}

test("a server whose policy is not the database's pays nothing", async (t) => {
  const { machine, limit, pay, paid } = await fleet(t);
  const [first, second, loose] = [machine(5), machine(5), machine(50)];
  succeeded(await pay(first, 5));
  succeeded(await pay(second, 5));
  failed(await pay(loose, 50), "CONFIG_VALIDATION_ERROR");
  assert.match((await loose.run("doctor")).stdout, /bursar policy publish/);

  // Looking at a draft puts it in force nowhere.
  await limit(first, 99).run("doctor");
  await first.must("call", "x402_query_balance");
  failed(await pay(second, 99), "POLICY_VIOLATION");

  // An edit on one server is in force for all, and one that lags cannot undo it.
  failed(await pay(limit(first, 1), 5), "POLICY_VIOLATION");
  failed(await pay(second, 5), "CONFIG_VALIDATION_ERROR");
  succeeded(await pay(limit(second, 1), 1));
  assert.equal(await paid(), 11_000_000);

  await loose.must("policy", "publish");
  succeeded(await pay(loose, 50));
  failed(await pay(first, 1), "CONFIG_VALIDATION_ERROR");
  assert.equal(await paid(), 61_000_000);
  await loose.must("audit", "verify");
});
