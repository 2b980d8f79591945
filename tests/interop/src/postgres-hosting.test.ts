// PostgreSQL as it is hosted: with channel binding, behind a pooler, and with a standby.

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { DatabaseProxy } from "./harness/database-proxy.js";
import { assertHas, type Json, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { fundedWallet, Machine } from "./harness/machine.js";
import { SolanaNode } from "./harness/node.js";
import { Postgres } from "./harness/postgres.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

const [node, postgres] = await Promise.all([SolanaNode.start(), Postgres.start()]);
const usdc = await Token.usdc(node);

async function setUp(t: TestContext, ledger: string) {
  const wallet = await fundedWallet(node, usdc);
  const machine = () => Object.assign(new Machine(t, wallet, node.url), { ledger });
  return { machine, transfers: async () => (await node.transactions(wallet.address)).length };
}

function payment(key: string): Json {
  return { amount: "1 USDC", recipient: stranger(), idempotency_key: key };
}

/** `url` with the host of `first` before its own. */
function after(first: string, url: string): string {
  return url.replace("@", `@${new URL(first).host},`);
}

test("a URL may require channel binding", async (t) => {
  const url = (await postgres.database()).replace("127.0.0.1", "localhost");
  const tls = `sslmode=require&channel_binding=require&sslrootcert=${postgres.authority}`;
  const { machine, transfers } = await setUp(t, `${url}?${tls}`);

  await (await machine().serve()).settle(payment("a"));

  assert.equal(await transfers(), 1);
});

test("two servers pay each key once through a transaction pooler", async (t) => {
  const { machine, transfers } = await setUp(
    t,
    await postgres.pooler(t, await postgres.database()),
  );
  const [one, other] = [machine(), machine()];
  const agents = [await one.serve(), await other.serve()];
  const payments = Array.from({ length: 12 }, (_, number) => payment(`key-${number}`));

  await Promise.all(agents.flatMap((agent) => payments.map((it) => agent.settle(it))));

  assert.equal(await transfers(), 12);
  await other.must("audit", "verify", "--cluster");
});

test("a host that never answers is passed over", async (t) => {
  const url = await postgres.database();
  const silent = await DatabaseProxy.start(t, url);
  silent.hangs = true;
  const { machine, transfers } = await setUp(t, `${after(silent.url, url)}?connect_timeout=10`);

  await (await machine().serve()).settle(payment("a"));

  assert.equal(await transfers(), 1);
});

for (const ending of ["crashes", "turns read-only"]) {
  test(`a running server moves to the standby when the primary ${ending}`, async (t) => {
    const primary = await Postgres.start(t);
    const url = await primary.database();
    const standby = await primary.standby(t);
    const copy = url.replace(`:${primary.port}/`, `:${standby.port}/`);
    const { machine, transfers } = await setUp(t, after(url, copy));
    // With `local` a commit would not wait for the standby.
    await primary.set("synchronous_commit", "local");
    const [server, before] = [machine(), payment("before")];
    const agent = await server.serve();
    const { session_id } = await agent.settle(before);
    await primary.sql(
      url,
      `CREATE TABLE seen (level TEXT);
       CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
         $$ BEGIN INSERT INTO seen VALUES (current_setting('synchronous_commit')); RETURN NULL; END $$;
       CREATE TRIGGER noted AFTER INSERT ON audit EXECUTE FUNCTION note()`,
    );
    await agent.settle(payment("second"));
    assert.deepEqual(await standby.sql(copy, "SELECT DISTINCT level FROM seen"), [["on"]]);

    if (ending === "crashes") await primary.crash();
    else await primary.set("default_transaction_read_only", "on");
    await standby.promote();

    const later = payment("later");
    await until("it pays again", async () => (await agent.pay(later)).success);
    await agent.settle(later);
    assertHas(succeeded(await agent.pay(before)), { session_id, replayed: true });
    assert.deepEqual(await standby.sql(copy, "SELECT count(*) FROM sessions"), [["3"]]);
    assert.equal(await transfers(), 3);
    await server.must("audit", "verify", "--cluster");
  });
}
