// The official Prometheus parsers read /metrics, also while the node or the database hangs.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, readFileSync } from "node:fs";
import { test, type TestContext } from "node:test";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual, promisify } from "node:util";
import { DatabaseProxy } from "./harness/database-proxy.js";
import { failed } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { fundedWallet, Machine } from "./harness/machine.js";
import { SolanaNode } from "./harness/node.js";
import { Postgres } from "./harness/postgres.js";
import { program } from "./harness/programs.js";
import { FaultyProxy } from "./harness/proxy.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

type Labels = Record<string, string>;
/** The value of one series, if the page has it. */
type Page = (name: string, labels?: Labels) => number | undefined;

const SCRIPT = fileURLToPath(new URL("../python/scrape.py", import.meta.url));
const ODD_NAME = 'a "b" \\n,c} 1';

const [node, postgres] = await Promise.all([SolanaNode.start(), Postgres.start()]);
const usdc = await Token.usdc(node);

async function scrape(url: string): Promise<Page> {
  const { stdout } = await promisify(execFile)(program("PYTHON"), [SCRIPT, `${url}metrics`]);
  const samples = JSON.parse(stdout) as { name: string; labels: Labels; value: number }[];
  return (name, labels = {}) =>
    samples.find((it) => it.name === `bursar_${name}` && isDeepStrictEqual(it.labels, labels))
      ?.value;
}

/** A server that has made one payment, and reaches its node and its database through proxies. */
async function setUp(t: TestContext) {
  const wallet = await fundedWallet(node, usdc);
  const rpc = await FaultyProxy.start(t, node.url);
  const machine = new Machine(t, wallet, rpc.url);
  const database = await DatabaseProxy.start(t, await postgres.database());
  machine.ledger = database.url;
  mkdirSync(machine.path("project/.ai/tools"));
  machine.configure(`tools/${ODD_NAME}.yaml`, "{");
  const agent = await machine.serve("--console", "127.0.0.1:0");
  const url = await until("the console is served", () => {
    const log = readFileSync(machine.path("bursar.log"), "utf8");
    return /serving the console.*?(http:[^\s"]+)/.exec(log)?.[1];
  });
  await agent.settle({ amount: "4.02 USDC", recipient: stranger(), idempotency_key: "first" });

  const pageWhen = (what: string, holds: (page: Page) => boolean): Promise<Page> =>
    until(what, async () => {
      const page = await scrape(url);
      return holds(page) && page;
    });
  const readiness = async (): Promise<number> => (await fetch(`${url}readyz`)).status;
  return { wallet, rpc, database, agent, pageWhen, readiness };
}

const passes = (page: Page, check: string): boolean => page("check_ok", { check }) === 1;

test("the figures are those of the calls and the cluster", async (t) => {
  const { wallet, agent, pageWhen } = await setUp(t);
  const tooMuch = { amount: "5000 USDC", recipient: stranger(), idempotency_key: "second" };
  failed(await agent.pay(tooMuch), "POLICY_VIOLATION");
  assert.equal((await agent.call(ODD_NAME)).success, false);

  const page = await pageWhen(
    "all is read",
    (it) => passes(it, "counts") && passes(it, "balances"),
  );
  assert.equal(page("errors_total", { error_code: "POLICY_VIOLATION", retryable: "false" }), 1);
  assert.equal(page("calls_total", { tool: ODD_NAME, outcome: "error" }), 1);
  assert.equal(page("call_duration_seconds_bucket", { tool: ODD_NAME, le: "+Inf" }), 1);
  assert.equal(page("payments", { status: "settled" }), 1);
  const balance = await usdc.balance(wallet.address);
  assert.equal(page("wallet_balance_base_units", { asset: "USDC" }), balance);
});

test("a database that hangs costs only its own figures, until it is back", async (t) => {
  const { database, pageWhen, readiness } = await setUp(t);
  database.hangs = true;
  const page = await pageWhen(
    "only the ledger fails",
    (it) => !passes(it, "ledger") && !passes(it, "counts") && passes(it, "balances"),
  );
  assert.equal(page("payments", { status: "settled" }), undefined);
  assert.ok(page("wallet_balance_base_units", { asset: "USDC" }));
  assert.equal(await readiness(), 503);

  database.hangs = false;
  await pageWhen("the ledger is read", (it) => it("payments", { status: "settled" }) === 1);
  await until("the server is ready", async () => (await readiness()) === 200);
});

test("a payment that no node takes grows old", async (t) => {
  const { rpc, agent, pageWhen } = await setUp(t);
  const age = (page: Page): number | undefined => page("oldest_unresolved_payment_age_seconds");
  rpc.on("sendTransaction", "drop transaction");
  const paying = agent.settle({ amount: "1 USDC", recipient: stranger(), idempotency_key: "late" });
  await pageWhen("it has an age", (it) => Boolean(age(it)));

  rpc.heal();
  await paying;
  const page = await pageWhen("it settles", (it) => it("payments", { status: "settled" }) === 2);
  assert.equal(age(page), 0);
});
