// Three servers on one PostgreSQL pay exactly what the policy allows, through the death of one
// and a crash of the database.

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import type { Address } from "@solana/kit";
import type { Agent } from "./harness/client.js";
import { failed } from "./harness/envelope.js";
import { type Keypair, stranger } from "./harness/keys.js";
import { fundedWallet, Machine } from "./harness/machine.js";
import { SolanaNode } from "./harness/node.js";
import { Postgres } from "./harness/postgres.js";
import { STARTING_USDC } from "./harness/project.js";
import { FaultyProxy } from "./harness/proxy.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

// Each agent tries three payments of 1 USDC. The ten that are `solo` get one each. The thirty of
// the team could get two each, but the shared limit lets through only 40 of those 60.
const POLICY = `
limits:
  - {name: shared, max: 40 USDC, window: 24h, when: {agent: ["team-*"]}}
  - {name: member, max: 2 USDC, window: 24h, each: agent, when: {agent: ["team-*"]}}
  - {name: solo, max: 1 USDC, window: 24h, each: agent, when: {agent: ["solo-*"]}}
fees: {max: 1 SOL, window: 24h}
`;
const NAMES = Array.from({ length: 40 }, (_, n) => `${n < 10 ? "solo" : "team"}-${n}`);
const ALLOWED = 50;
const USDC = 1_000_000;

type Payment = { amount: string; recipient: Address; idempotency_key: string } & Record<
  string,
  string
>;

interface Payer {
  name: string;
  token: string;
  payments: Payment[];
  client: Agent;
  /** Whether its server is the one that is killed. */
  isStranded: boolean;
}

const [node, postgres] = await Promise.all([SolanaNode.start(400), Postgres.start()]);
const usdc = await Token.usdc(node);

async function startServer(t: TestContext, wallet: Keypair, ledger: string) {
  const proxy = await FaultyProxy.start(t, node.url);
  const machine = new Machine(t, wallet, proxy.url);
  machine.ledger = ledger;
  machine.configure("policy.yaml", POLICY);
  return { proxy, machine, http: await machine.serveHttp() };
}

/** How many payments have been made or refused, by the agents' answers. */
let decided = 0;

/**
 * Waits until `look` is true. All payments queue for one ledger, so on a busy machine any one can
 * take long. Only a whole wait in which no other was decided either is a hang.
 */
async function inTurn(what: string, look: () => Promise<unknown>): Promise<void> {
  const before = decided;
  const outcome = await until(what, async () =>
    (await look()) ? "done" : decided > before && "others went first",
  );
  if (outcome !== "done") await inTurn(what, look);
}

/** Repeats the call, as its answers advise, until it has paid or a limit has refused it. */
async function insist(agent: Agent, payment: Payment, met: string[]): Promise<void> {
  await inTurn(`${payment.idempotency_key} is decided`, async () => {
    const answer = await agent.pay(payment).catch((error: unknown) => {
      // A server cannot check a token while the database is down.
      const { code, status } = error as { code?: unknown; status?: unknown };
      if (code !== 503 && status !== 503) throw error;
    });
    if (answer?.success) return answer.result.paid;
    met.push(answer?.error.code ?? "HTTP 503");
    if (!answer || answer.error.retryable || answer.error.effect === "unknown") return false;
    assert.match(
      String(failed(answer, "POLICY_VIOLATION").details.policy_name),
      /^(shared|member|solo)$/,
    );
    return true;
  });
  decided++;
}

test("forty agents on three servers, while one is killed and the database restarts", async (t) => {
  const [wallet, url] = await Promise.all([fundedWallet(node, usdc), postgres.database()]);
  const start = () => startServer(t, wallet, url);
  const [doomed, one, other] = await Promise.all([start(), start(), start()]);
  const agents: Payer[] = [];
  for (const [n, name] of NAMES.entries()) {
    const token = await one.machine.must("token", "issue", "--agent", name);
    const server = [doomed, one, other][n % 3] ?? doomed;
    const payments = [1, 2, 3].map((i): Payment => {
      return { amount: "1 USDC", recipient: stranger(), idempotency_key: `${name}/${i}` };
    });
    const client = await server.http.connect(token, n % 2 ? "2025" : "2026");
    agents.push({ name, token, payments, client, isStranded: server === doomed });
  }
  const payments = agents.flatMap((agent) => agent.payments);
  const stranded = agents.filter((agent) => agent.isStranded);

  // The doomed server signs every other payment, and none of its sends arrives. Until it is dead
  // the others cannot sign or send either, or they would finish its payments while it lived.
  let simulations = 0;
  doomed.proxy.rule = (method, signature) =>
    signature || (method === "simulateTransaction" && simulations++ % 2)
      ? "swallow request"
      : "pass";
  let release = (): void => undefined;
  const released = new Promise<void>((resolve) => (release = resolve));
  one.proxy.rule = other.proxy.rule = async (method) => {
    if (/^(simulate|send)Transaction$/.test(method)) await released;
    return "pass" as const;
  };

  const met: string[] = [];
  const calls = (isStranded: boolean) =>
    agents
      .filter((agent) => agent.isStranded === isStranded)
      .flatMap(({ client, payments }) => payments.map((it) => insist(client, it, met)));
  const [cutOff, served] = [Promise.allSettled(calls(true)), Promise.all(calls(false))];
  const inFlight = async () => {
    const names = stranded.map(({ name }) => `'${name}'`).join();
    const where = `wake_at IS NOT NULL AND agent IN (${names})`;
    const rows = await postgres.sql(url, `SELECT key, status FROM sessions WHERE ${where}`);
    const count = (wanted: string) => rows.filter(([, status]) => status === wanted).length;
    return { keys: rows.map(([key]) => key), unsigned: count("ready"), signed: count("submitted") };
  };
  await until("the doomed server has payments at both stages", async () => {
    const { unsigned, signed } = await inFlight();
    return simulations >= 4 && unsigned > 0 && signed > 0;
  });
  await doomed.http.kill();
  await doomed.http.close();
  await cutOff;
  const orphans = await inFlight();
  assert.ok(orphans.unsigned > 0 && orphans.signed > 0);
  assert.deepEqual(await node.transactions(wallet.address), []);

  release();
  await until("transfers land", async () => (await node.transactions(wallet.address)).length);
  await postgres.restart();

  // Their agents have made no call since, so only the survivors' reconcilers can pay these.
  for (const { recipient, idempotency_key: key } of payments) {
    if (orphans.keys.includes(key)) await inTurn(`${key} is paid`, () => usdc.balance(recipient));
  }
  const returning = stranded.map(async ({ token, payments }, n) => {
    const { http } = n % 2 ? one : other;
    const client = await http.connect(token);
    await Promise.all(payments.map((payment) => insist(client, payment, met)));
  });
  await Promise.all([served, ...returning]);

  // A transfer too many, were one on its way, has until this one is finalized in which to land.
  const [latest = ""] = await node.transactions(wallet.address);
  await until("the last transfer is finalized", () => node.isFinalized(latest));
  assert.equal((await node.transactions(wallet.address)).length, ALLOWED);
  assert.equal(await usdc.balance(wallet.address), STARTING_USDC - ALLOWED * USDC);
  for (const { name, payments } of agents) {
    const balances = await Promise.all(payments.map((it) => usdc.balance(it.recipient)));
    const paid = balances.filter((balance) => balance !== undefined);
    assert.ok(
      paid.every((balance) => balance === USDC),
      `${name} paid twice`,
    );
    assert.ok(name.startsWith("solo") ? paid.length === 1 : paid.length <= 2, name);
  }
  await other.machine.must("audit", "verify");

  const tally = [...new Set(met)].map(
    (code) => `${met.filter((it) => it === code).length} ${code}`,
  );
  t.diagnostic(`the dead server left ${orphans.signed} signed and ${orphans.unsigned} unsigned`);
  t.diagnostic(`the agents met ${tally.join(", ")}`);
});
