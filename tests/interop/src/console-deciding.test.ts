// Voting in a real browser: what is ticked is what is decided, and the page says what came of it.

import assert from "node:assert/strict";
import { once } from "node:events";
import { connect } from "node:net";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright-core";
import {
  CFO,
  Office,
  OPS,
  policyOf,
  press,
  says,
  signIn,
  startBrowser,
  visit,
} from "./harness/office.js";
import { Postgres } from "./harness/postgres.js";
import { until } from "./harness/until.js";

const [peers, postgres] = await Promise.all([startBrowser(), Postgres.start()]);
const ALONE = { policy: policyOf([OPS, CFO], 1) };

/** So many different amounts, each just above 1 USDC. */
function amounts(count: number): string[] {
  return Array.from({ length: count }, (_, place) => `1.${101 + place} USDC`);
}

async function reviewAll(page: Page): Promise<void> {
  await press(page, "Select all");
  await press(page, "Review selected");
  await page.locator("#decision").waitFor();
}

test("going back never moves a tick to another payment", async (t) => {
  const office = await Office.open(t, peers, ALONE);
  const [oldest = "", ...others] = await office.askAll(amounts(6));
  const [ops, chosen] = [await office.as(OPS), others.slice(0, 3)];
  for (const token of chosen) await ops.locator(`[value=${token}]`).check();
  await says(ops, "#ticked", "3 ticked, for 3.309 USDC");
  await press(ops, "Review selected");
  await says(ops, "#approve", "3 payments for 3.309 USDC");

  await office.project.run("approve", oldest, "--as", CFO);
  await ops.goBack();
  await says(ops, "#heading", "5 payments");
  for (const box of await ops.locator(":checked").all()) {
    assert.ok(chosen.includes(await box.inputValue()));
  }
});

for (const database of ["SQLite", "PostgreSQL"]) {
  const ledger = async () => (database === "PostgreSQL" ? postgres.database() : undefined);

  test(`a second tap and a reload are successes, on ${database}`, async (t) => {
    const office = await Office.open(t, peers, { ...ALONE, ledger: await ledger() });
    await office.askAll(amounts(20));
    const ops = await office.as(OPS);
    await reviewAll(ops);
    // The first tap reaches the server, and the browser goes on with the second.
    await ops.evaluate(`(async () => {
      const form = document.getElementById("approve");
      void fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
      setTimeout(() => form.requestSubmit(), 150);
    })()`);
    await says(ops, "#outcome", "You approved 20 payments for 22.21 USDC", "Settled 20");
    await ops.reload();
    await says(ops, "#outcome", "You approved 20 payments");
    assert.equal(await ops.getByText("did not count").count(), 0);
    assert.equal(await peers.usdc.balance(office.vendor), 22_210_000);
    await ops.getByRole("link", { name: "See its timeline" }).first().click();
    await says(ops, "#timeline", "Paid in slot");
    assert.equal(await ops.getByText("did not count").count(), 0);
  });

  test(`a dropped connection leaves all votes or none, on ${database}`, async (t) => {
    const office = await Office.open(t, peers, { ledger: await ledger() });
    await office.askAll(amounts(40));
    const ops = await office.as(OPS);
    await reviewAll(ops);
    const form = await ops.evaluate<string>(
      `new URLSearchParams(new FormData(document.getElementById("approve"))).toString()`,
    );
    const [cookie] = await ops.context().cookies();
    const { host, hostname, port } = new URL(office.url);
    const head = `POST /approve HTTP/1.1\r\nhost: ${host}\r\ncookie: bursar=${cookie?.value ?? ""}`;
    // Ever later, until the request lives long enough.
    let pause = 2;
    await until("the votes are in", async () => {
      const socket = connect(Number(port), hostname);
      await once(socket, "connect");
      socket.write(`${head}\r\ncontent-length: ${form.length}\r\n\r\n${form}`);
      await sleep((pause *= 1.5));
      socket.resetAndDestroy();
      await ops.reload();
      const signed = await ops.getByText("(you)").count();
      assert.ok(signed === 0 || signed === 40 || (await isMidway(ops)), `${signed} votes`);
      return signed === 40;
    });
  });
}

/** A page reads its payments one by one, so the commit may fall within one reading. */
async function isMidway(page: Page): Promise<boolean> {
  await page.reload();
  return (await page.getByText("(you)").count()) === 40;
}

test("a selection's button never gains a payment that begins to wait again", async (t) => {
  const office = await Office.open(t, peers, ALONE);
  const [frozen = "", waiting = ""] = await office.askAll(["2 USDC", "3 USDC"]);
  const cfo = await office.token(CFO);
  await office.project.run("freeze");
  await office.project.run("approve", frozen, "--as", CFO);
  const ops = await office.as(OPS);
  await visit(ops, `review?id=${frozen}&id=${waiting}`);
  await says(ops, `#${frozen}`, "Frozen");

  await office.project.run("token", "revoke", cfo);
  await says(ops, `#newer-${frozen}`, "has begun to wait");
  await ops.reload();
  await press(ops, "Approve 3.00 USDC");
  await says(ops, "#outcome", "You approved 1 payment for 3.00 USDC");
  await visit(ops, `approvals/${frozen}`);
  await says(ops, "main", "Nobody yet");
});

for (const [change, policy] of Object.entries({
  "drops the other approver": policyOf([OPS], 1),
  "drops the rule": "limits: [{max: 9 USDC}]",
})) {
  test(`a payment can be released once the policy ${change}`, async (t) => {
    const office = await Office.open(t, peers);
    const token = await office.ask("2 USDC");
    await office.project.run("approve", token, "--as", OPS);
    office.project.configure("policy.yaml", policy);

    const ops = await office.as(OPS);
    await says(ops, "#queue", "Needs you", "The policy has changed");
    await ops.getByRole("link", { name: "Review 2 USDC" }).click();
    await press(ops, "Approve 2.00 USDC");
    await says(ops, "main", "It has been paid.");
    assert.equal(await peers.usdc.balance(office.vendor), 2_000_000);
  });
}

test("the queue puts what needs the viewer first, and has pages", async (t) => {
  const office = await Office.open(t, peers);
  await peers.usdc.set(office.vendor, { amount: 0 });
  const tokens = await office.askAll(amounts(52));
  await office.project.run("approve", ...tokens.slice(0, 51), "--as", OPS);
  const ops = await office.as(OPS);
  await says(ops, "#heading", "52 wait, and 1 of them for you");
  assert.equal(await ops.locator("article").first().getAttribute("id"), tokens[51]);
  await ops.getByRole("link", { name: "Next" }).click();
  await says(ops, "#heading", "page 2 of 2");
  assert.equal(await ops.locator("article").count(), 2);
});

test("a selection warns of missing funds, and its summary names what was not paid", async (t) => {
  const office = await Office.open(t, peers, ALONE);
  const [gone = ""] = await office.askAll(["2 USDC", "10 USDC", "11 USDC", "40 USDC"]);
  await peers.usdc.set(office.project.wallet.address, { amount: 30_000_000 });
  const ops = await office.as(OPS);
  await reviewAll(ops);
  await says(ops, "#shortfall", "The wallet lacks 33.00 USDC");

  // The page is kept from learning that one is gone.
  await ops.route("**/review?*shown=*", (route) => route.abort());
  await office.project.run("reject", gone, "--as", CFO);
  await press(ops, "Approve 4 payments");
  const failure = `40.00 USDC to ${office.vendor}`;
  await says(
    ops,
    "#outcome",
    "Settled 2 for 21.00 USDC",
    "Failed 1 for 40.00 USDC",
    failure,
    "Next:",
  );
  await says(ops, `#refused-${gone}`, `2.00 USDC to ${office.vendor}`, `Rejected by ${CFO}`);
});

test("signing in again returns to the payment, and a form's address leads on", async (t) => {
  const office = await Office.open(t, peers);
  const [approval, token] = [await office.ask("2 USDC"), await office.token(OPS)];
  const ops = await office.signedIn(token, { javaScriptEnabled: false });
  await visit(ops, `approvals/${approval}`);
  await ops.context().clearCookies();
  await press(ops, "Approve 2.00 USDC");
  await ops.getByRole("link", { name: "Sign in" }).click();
  await signIn(ops, token);
  await says(ops, `#${approval}`, "Nobody yet");

  await press(ops, "Sign out");
  await signIn(ops, await office.token("intern"));
  await says(ops, "#onlooker", "The policy does not name intern", OPS);
  await says(ops, `#${approval}`, "2.00 USDC");
  assert.equal(await ops.locator("#decision").count(), 0);
  await visit(ops, "approve");
  await says(ops, "h1", "Approvals");
});
