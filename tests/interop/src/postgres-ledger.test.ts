// The ledger's one behaviour suite, which `cargo test` runs on SQLite, on PostgreSQL.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { Postgres } from "./harness/postgres.js";
import { program } from "./harness/programs.js";

const postgres = await Postgres.start();

test("the ledger's tests pass on PostgreSQL", async (t) => {
  const url = await postgres.database();
  const env = { ...process.env, BURSAR_TEST_POSTGRES: url };
  const report = await new Promise<string>((resolve) => {
    execFile(program("LEDGER_TESTS"), ["--include-ignored"], { env }, (_error, stdout, stderr) => {
      resolve(stdout + stderr);
    });
  });

  const passed = /^test result: ok\. ([1-9]\d*) passed; 0 failed; 0 ignored/m.exec(report)?.[1];
  assert.ok(passed, report);
  const ledgers = await postgres.sql(url, "SELECT 1 FROM pg_tables WHERE tablename = 'ledger'");
  assert.ok(ledgers.length > Number(passed) / 2, "most tests did not use the database");
  t.diagnostic(`${passed} tests, ${ledgers.length} ledgers`);
});
