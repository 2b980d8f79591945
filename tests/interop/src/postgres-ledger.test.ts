// The ledger's one behaviour suite, which `cargo test` runs on SQLite, on PostgreSQL.
// So too the fixtures of the stored formats.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { Postgres } from "./harness/postgres.js";
import { program } from "./harness/programs.js";

const postgres = await Postgres.start();

/** Runs Rust tests on the database at `url`, and gives how many there were if all pass. */
async function passing(tests: string, words: string[], url: string): Promise<number> {
  const env = { ...process.env, BURSAR_TEST_POSTGRES: url };
  const report = await new Promise<string>((resolve) => {
    execFile(tests, [...words, "--include-ignored"], { env }, (_error, stdout, stderr) => {
      resolve(stdout + stderr);
    });
  });
  const passed = /^test result: ok\. ([1-9]\d*) passed; 0 failed; 0 ignored/m.exec(report)?.[1];
  assert.ok(passed, report);
  return Number(passed);
}

test("the ledger's tests pass on PostgreSQL", async (t) => {
  const url = await postgres.database();
  const passed = await passing(program("LEDGER_TESTS"), [], url);

  const ledgers = await postgres.sql(url, "SELECT 1 FROM pg_tables WHERE tablename = 'ledger'");
  assert.ok(ledgers.length > passed / 2, "most tests did not use the database");
  t.diagnostic(`${passed} tests, ${ledgers.length} ledgers`);
});

test("they pass with no prepared statements, as behind a pooler", async () => {
  // The tests name their schemas in a way that PgBouncer refuses. To Bursar, a session that has
  // another connection's mark is a pooler's.
  const url = await postgres.database();
  const name = new URL(url).pathname.slice(1);
  await postgres.sql(url, `ALTER DATABASE ${name} SET bursar.connection = 'another'`);
  await passing(program("LEDGER_TESTS"), [], url);
});

test("every fixture opens whole on PostgreSQL, and a newer ledger is left alone", async () => {
  await passing(program("BLACK_BOX_TESTS"), ["formats::postgres"], await postgres.database());
});
