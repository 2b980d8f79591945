// Putting a ledger on PostgreSQL: TLS, roles, moving one there, and never having two.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test, type TestContext } from "node:test";
import { DatabaseProxy } from "./harness/database-proxy.js";
import { assertHas, failed, type Json, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { fundedWallet, Machine } from "./harness/machine.js";
import { SolanaNode } from "./harness/node.js";
import { PASSWORD, Postgres } from "./harness/postgres.js";
import { closedPort } from "./harness/proxy.js";
import { Token } from "./harness/token.js";

const [node, postgres] = await Promise.all([SolanaNode.start(), Postgres.start()]);
const usdc = await Token.usdc(node);

async function setUp(t: TestContext) {
  const wallet = await fundedWallet(node, usdc);
  const transfers = async () => (await node.transactions(wallet.address)).length;
  const machine = new Machine(t, wallet, node.url);
  return { wallet, machine, transfers, url: await postgres.database() };
}

function payment(key: string, amount = "6 USDC"): Json {
  return { amount, recipient: stranger(), idempotency_key: key };
}

/** What `doctor` says of one thing, on one line. */
async function diagnosis(machine: Machine, name: string): Promise<string> {
  const { checks } = JSON.parse((await machine.run("doctor", "--json")).stdout) as {
    checks: { check: string; status: string; summary: string; fix: string | null }[];
  };
  const found = checks.find(({ check }) => check === name);
  assert.ok(found);
  return `${found.status}: ${found.summary}. ${found.fix ?? ""}`;
}

describe("a ledger on PostgreSQL", { concurrency: 3 }, () => {
  test("TLS is used, and only with the right authority and name", async (t) => {
    const { machine, url, transfers } = await setUp(t);
    const named = url.replace("127.0.0.1", "localhost");
    for (machine.ledger of [
      `${named}?sslmode=require`,
      `${named}?sslrootcert=${await postgres.newAuthority("another")}`,
      `${url}?sslrootcert=${postgres.authority}`,
    ]) {
      const error = failed(await machine.pay(payment("a")), "STORAGE_ERROR");
      assert.match(error.message, /certificate is not trusted/);
    }
    assert.equal(await transfers(), 0);

    machine.ledger = `${named}?sslrootcert=${postgres.authority}&application_name=over_tls`;
    await (await machine.serve()).settle(payment("a"));
    const connections = `SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)
      WHERE application_name = 'over_tls'`;
    assert.deepEqual(await postgres.sql(url, connections), [["t"]]);
    assert.equal(await transfers(), 1);
  });

  test("doctor says what is wrong with the database, and speaks of no file", async (t) => {
    const { machine, url } = await setUp(t);
    const closed = new URL(await closedPort(t)).port;
    for (const [ledger, says] of [
      [url.replace(PASSWORD, `${PASSWORD}x`), /^failure: .*refused the user or the password/],
      [url.replace(`:${PASSWORD}`, ""), /^failure: .*wants a password/],
      [postgres.url("absent"), /^failure: .*does not exist/],
      [url.replace(`:${postgres.port}/`, `:${closed}/`), /^failure: .*reached.*PostgreSQL is up/],
      [url, /^ok: There was none/],
      [url, /^ok: It can be written/],
    ] as const) {
      machine.ledger = ledger;
      const said = await diagnosis(machine, "ledger");
      assert.match(said, says);
      assert.doesNotMatch(said, /file|folder|disk/);
    }
    assert.match(await diagnosis(machine, "clock"), /^ok/);
    await postgres.sql(url, "UPDATE ledger SET clock = clock + 3600000");
    assert.match(await diagnosis(machine, "clock"), /^failure: .*the database server's clock/);
  });

  test("the server's role in the docs can pay, and cannot change the audit log", async (t) => {
    const { machine, url, transfers } = await setUp(t);
    const page = readFileSync(
      new URL("../../../docs/reference/deploying.md", import.meta.url),
      "utf8",
    );
    const grants = /```sql\n(GRANT[^`]+)```/.exec(page)?.[1];
    assert.ok(grants);
    machine.ledger = url;
    await machine.run("doctor");
    await postgres.sql(url, `CREATE ROLE bursar LOGIN PASSWORD '${PASSWORD}'; ${grants}`);

    machine.ledger = url.replace("//postgres:", "//bursar:");
    await (await machine.serve()).settle(payment("a"));
    assert.equal(await transfers(), 1);
    await machine.must("token", "revoke", await machine.must("token", "issue", "--agent", "a"));
    await machine.must("audit", "verify");
    for (const change of ["DELETE FROM audit", "DROP TRIGGER audit_is_never_changed ON audit"]) {
      await assert.rejects(postgres.sql(machine.ledger, change), /denied|must be owner/);
    }
  });

  test("a move keeps keys, spend, tokens and the chain, and retires the file", async (t) => {
    const { machine, wallet, url, transfers } = await setUp(t);
    const other = new Machine(t, wallet, node.url);
    for (const it of [machine, other]) {
      it.configure("policy.yaml", "limits: [{max: 10 USDC, window: 24h}]");
    }
    const [running, first] = [await machine.serve(), payment("first")];
    const { session_id } = await running.settle(first);
    await machine.must("token", "issue", "--agent", "buyer");
    const tokens = await machine.must("token", "list", "--json");
    const log = await machine.must("audit", "export");

    machine.ledger = other.ledger = url;
    assert.match(failed(await machine.pay(first), "STORAGE_ERROR").hint, /bursar ledger move/);
    await machine.must("ledger", "move");
    await machine.must("ledger", "move");

    assert.ok((await other.must("audit", "export")).startsWith(log));
    assert.equal(await other.must("token", "list", "--json"), tokens);
    assertHas(succeeded(await other.pay(first)), { session_id, replayed: true, paid: true });
    const refusal = failed(await machine.pay(payment("second")), "POLICY_VIOLATION");
    assertHas(refusal.details, { current_spend: "6 USDC" });
    await (await other.serve()).settle(payment("third", "4 USDC"));
    await other.must("audit", "verify");

    const late = payment("late", "1 USDC");
    assert.match(failed(await running.pay(late), "STORAGE_ERROR").message, /was moved to/);
    for (machine.ledger of ["", machine.path("new.sqlite"), await postgres.database()]) {
      assert.match(failed(await machine.pay(late), "STORAGE_ERROR").message, /had a ledger/);
    }
    await postgres.sql(url, "DROP SCHEMA public CASCADE; CREATE SCHEMA public");
    machine.ledger = url;
    assert.match((await machine.run("ledger", "move")).stderr, /had a ledger/);
    assert.equal(await transfers(), 2);
  });

  for (const loss of ["request", "answer"] as const) {
    test(`a move that loses the ${loss} to commit runs no ledger until repeated`, async (t) => {
      const { machine, url, transfers } = await setUp(t);
      const [proxy, first] = [await DatabaseProxy.start(t, url), payment("first")];
      await (await machine.serve()).settle(first);
      proxy.loseCommit("moved", loss, () => undefined);
      machine.ledger = proxy.url;
      assert.match((await machine.run("ledger", "move")).stderr, /was not confirmed/);

      for (machine.ledger of ["", proxy.url]) failed(await machine.pay(first), "STORAGE_ERROR");
      await machine.must("ledger", "move");
      assertHas(succeeded(await machine.pay(first)), { replayed: true });
      assert.equal(await transfers(), 1);
    });
  }

  test("a database that was started elsewhere does not replace a file with payments", async (t) => {
    const { machine, wallet, url, transfers } = await setUp(t);
    const [other, first] = [new Machine(t, wallet, node.url), payment("first")];
    await (await machine.serve()).settle(first);
    machine.ledger = other.ledger = url;
    await other.must("token", "issue", "--agent", "buyer");

    assert.match(failed(await machine.pay(first), "STORAGE_ERROR").message, /has not been moved/);
    assert.match((await machine.run("ledger", "move")).stderr, /records of its own/);
    machine.ledger = "";
    assertHas(succeeded(await machine.pay(first)), { replayed: true });
    assert.equal(await transfers(), 1);
  });

  test("a file that `ledger` named is not left behind, nor is another moved for it", async (t) => {
    const { machine, url, transfers } = await setUp(t);
    const [file, first] = [machine.path("books.sqlite"), payment("first")];
    succeeded(await (await machine.serve()).call("x402_query_balance"));
    machine.ledger = file;
    await (await machine.serve()).settle(first);

    machine.ledger = url;
    assert.match(failed(await machine.pay(first), "STORAGE_ERROR").message, /`books.sqlite`/);
    assert.match((await machine.run("ledger", "move")).stderr, /--from FILE/);
    await machine.must("ledger", "move", "--from", file);
    assertHas(succeeded(await machine.pay(first)), { replayed: true });
    assert.equal(await transfers(), 1);
  });

  for (const file of ["file", "named file"]) {
    test(`a server on an empty ${file} stops signing once a database is used`, async (t) => {
      const { machine, url, transfers } = await setUp(t);
      if (file === "named file") machine.ledger = machine.path("books.sqlite");
      const running = await machine.serve();
      succeeded(await running.call("x402_query_balance"));
      machine.ledger = url;
      await machine.must("token", "issue", "--agent", "buyer");

      assert.match(failed(await running.pay(payment("a")), "STORAGE_ERROR").message, /its place/);
      assert.equal(await transfers(), 0);
    });
  }

  test("a trusted project is moved first, and then trusted with its new `ledger`", async (t) => {
    const { machine, url } = await setUp(t);
    const first = payment("first");
    await machine.must("trust", "--yes");
    await (await machine.serve()).settle(first);
    const settings = JSON.parse(
      readFileSync(machine.path("project/.ai/bursar.yaml"), "utf8"),
    ) as Json;
    machine.configure("bursar.yaml", JSON.stringify({ ...settings, ledger: "${BURSAR_LEDGER}" }));
    machine.ledger = url;

    const early = await machine.run("trust", "--yes");
    assert.equal(early.status, 1);
    assert.match(early.stdout, /`ledger` changes/);
    assert.match(early.stderr, /bursar ledger move/);
    await machine.must("ledger", "move");
    await machine.must("trust", "--yes");
    assertHas(succeeded(await machine.pay(first)), { replayed: true });
  });
});
