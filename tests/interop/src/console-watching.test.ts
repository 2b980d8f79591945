// The overview and the lists in a real browser: each says what happened, and what to do next.

import assert from "node:assert/strict";
import { cpSync, readFileSync, rmSync } from "node:fs";
import { test } from "node:test";
import { failed, succeeded } from "./harness/envelope.js";
import { newKeypair } from "./harness/keys.js";
import { Market } from "./harness/market.js";
import {
  CFO,
  Office,
  OPS,
  PHONE,
  policyOf,
  press,
  says,
  signIn,
  startBrowser,
  visit,
} from "./harness/office.js";
import { Postgres } from "./harness/postgres.js";
import { Project, ROOMY_POLICY } from "./harness/project.js";
import { startTlsProxy } from "./harness/tls-proxy.js";

const [peers, postgres] = await Promise.all([startBrowser(), Postgres.start()]);
const { node, usdc } = peers;
const ALONE = { policy: policyOf([OPS, CFO], 1) };

function inSeconds(seconds: number): string {
  return new Date(Date.now() + seconds * 1000).toISOString();
}

test("a payment that fails when due, or expires once approved, needs attention", async (t) => {
  const policy = `${ROOMY_POLICY}approvals: [{above: 50 USDC, timeout: 8s}]\n`;
  const office = await Office.open(t, peers, { policy });
  const ops = await office.as(OPS);
  await office.asAgent(async (agent) => {
    const { vendor: recipient } = office;
    const opened = await agent.call("x402_initialize_payment", { amount: "60 USDC", recipient });
    await office.project.run("approve", succeeded(opened).approval_token ?? "");
    const due = { amount: "7 USDC", recipient, execute_at: inSeconds(5), idempotency_key: "due" };
    succeeded(await agent.pay(due));
    await usdc.set(office.project.wallet.address, { amount: 0 });
  });
  await visit(ops, "");
  await says(ops, "#attention li", "7.00 USDC", "Failed", "Next:");
  await says(ops, "#attention li", "60.00 USDC", "It was approved, and expired", "Next:");
});

test("a freeze and a broken policy are named as what holds a payment, which can be cancelled", async (t) => {
  const office = await Office.open(t, peers, ALONE);
  const token = await office.ask("2 USDC");
  await office.project.run("freeze");
  await office.project.run("approve", token, "--as", OPS);
  const ops = await office.as(OPS, PHONE);
  await visit(ops, "");
  await says(ops, "#attention li", "Frozen", "Lift the freeze");
  const top = (await ops.locator("#freeze").boundingBox())?.y ?? Infinity;
  assert.ok(top < PHONE.viewport.height, `the switch is ${top} px down`);
  await ops.getByRole("link", { name: "Lift the freeze" }).click();
  await ops.getByRole("button", { name: "Lift the freeze", exact: true }).waitFor();

  office.project.configure("policy.yaml", "limits: 7");
  await office.project.run("unfreeze");
  await visit(ops, `payments/${token}`);
  await says(ops, "#situation", "It cannot be signed", "policy.yaml", "Next:");
  await ops.getByText("Cancel…").click();
  await press(ops, "Cancel this payment");
  await says(ops, "#situation", "It was cancelled");
  assert.deepEqual(await office.project.transactions(), []);
});

test("a purchase that was not delivered says so to the end, and is found by its path", async (t) => {
  const market = await Market.open(t, node, usdc);
  market.seller.conduct = async (payment, response) => {
    await market.seller.settle(payment);
    response.sendStatus(500);
  };
  const office = await Office.of(t, peers, market.project);
  await office.asAgent((agent) => market.buy(agent, "one"));
  const ops = await office.as(OPS);
  await visit(ops, `payments?q=${new URL(market.seller.url()).pathname}`);
  await says(ops, "tbody tr", "Paid, not delivered");
  await ops.locator("tbody a").click();
  await says(ops, "#situation", "answered HTTP 500", "Only the seller can deliver or refund");
  await says(ops, ".timeline.warn", "The seller has not delivered");
});

test("budgets have plain titles and owners, and the errors count `bursar call`", async (t) => {
  const limits = "{max: 9 SOL, window: 24h}, {max: 50 USDC, window: 24h, each: agent}";
  const office = await Office.open(t, peers, { policy: `limits: [${limits}]` });
  const pay = (amount: string) => {
    const payment = JSON.stringify({ amount, recipient: office.vendor, idempotency_key: amount });
    return office.project.run("call", "x402_pay", payment, "--agent", "research");
  };
  assert.deepEqual([(await pay("5 USDC")).status, (await pay("99 USDC")).status], [0, 1]);
  const ops = await office.as(OPS);
  await visit(ops, "");
  await says(ops, "#budgets li", "of research, the fullest", "5.00 USDC spent");
  assert.doesNotMatch(await ops.locator("#budgets").innerText(), /exceeded/i);
  await says(ops, "#errors", "POLICY_VIOLATION");
  assert.equal(await ops.locator("#freeze option").getAttribute("value"), "research");
  await visit(ops, "payments?agent=Resea");
  await says(ops, "#totals", "1 payment");
});

for (const database of ["SQLite", "PostgreSQL"]) {
  test(`the list finds, adds up and exports by the chart's days, on ${database}`, async (t) => {
    // A zone in which it is another day than in UTC.
    const timeZone = new Date().getUTCHours() < 11 ? "Etc/GMT+12" : "Pacific/Kiritimati";
    const office = await Office.open(t, peers, {
      policy: `${ROOMY_POLICY}timezone: ${timeZone}\n`,
      ledger: database === "PostgreSQL" ? await postgres.database() : undefined,
    });
    await office.askAll(["1 USDC"], { reference: "INV-42", purpose: "Müller, 東京の家賃" });
    await office.askAll(["42 USDC"], { reference: "INV-7" });
    const ops = await office.as(OPS);
    await visit(ops, "payments");
    await says(ops, "#totals", "2 payments", "Settled: 2 for 43.00 USDC");
    const paid = (await ops.locator("td.when").last().innerText()).split(" ").slice(0, 2).join(" ");
    const days = [0, -600_000].map((ago) => new Date(Date.now() + ago));
    const local = days.map((it) => it.toLocaleDateString("en", { timeZone, day: "numeric" }));
    assert.ok(local.includes(paid.split(" ")[0] ?? ""), paid);
    await visit(ops, "");
    await ops.locator(".chart title", { hasText: paid }).first().waitFor({ state: "attached" });

    for (const search of ["INV-42", "muller", "東京"]) {
      await visit(ops, `payments?q=${search}`);
      assert.deepEqual(await ops.locator("td.reference").allInnerTexts(), ["INV-42"]);
    }
    await ops.locator("tbody a").click();
    await ops.getByRole("link", { name: "Back to all payments" }).click();
    assert.equal(await ops.getByLabel("Search").inputValue(), "東京");

    await ops.getByLabel("Search").fill("INV-7");
    const [download] = await Promise.all([ops.waitForEvent("download"), press(ops, "Export CSV")]);
    const file = readFileSync(await download.path(), "utf8");
    assert.ok(
      file.startsWith("\ufeff") && file.includes("INV-7") && !file.includes("INV-42"),
      file,
    );
  });
}

test("a run, its task budget and a series each have a page, and a result links to the console", async (t) => {
  const office = await Office.open(t, peers, ALONE);
  const { project, vendor: recipient } = office;
  const steps = [
    { id: "pay", tool: "x402_pay", with: { amount: "2 USDC", recipient } },
    { id: "tell", tool: "broken" },
  ];
  project.configure("tools/broken.yaml", "{executor_id: subprocess, config: {command: 'false'}}");
  project.configure(
    "tools/order.yaml",
    JSON.stringify({ executor_id: "steps", config: { steps } }),
  );
  project.configure("bursar.yaml", `console_url: ${office.url}\n`);
  const agent = await project.serve();
  const task = { max: "5 USDC", name: "Restock", idempotency_key: "task" };
  const { budget_id } = succeeded(
    await agent.call<{ budget_id: string }>("x402_open_budget", task),
  );
  const order = { idempotency_key: "order", budget: budget_id };
  const { approval_url } = succeeded(await agent.call<{ approval_url: string }>("order", order));

  const ops = await office.as(OPS);
  await ops.goto(approval_url);
  await says(ops, "article", "Restock, with 3.00 USDC of 5.00 USDC remaining", "Step oforder");
  await press(ops, "Approve 2.00 USDC");
  await says(ops, "main", "It has been paid.");
  await visit(ops, "");
  await says(ops, "#tasks", "Restock", "2.00 USDC spent");
  await ops.getByRole("link", { name: "A run of order" }).click();
  await says(ops, "#run", "Step in doubt", "tell");
  await press(ops, "It ran");
  await says(ops, "#run", "Completed");

  const repeat = { every: "week", until: inSeconds(17 * 86_400).slice(0, 10) };
  const rent = { amount: "0.1 USDC", recipient, execute_at: inSeconds(3600), repeat };
  succeeded(await agent.pay({ ...rent, idempotency_key: "rent" }));
  await visit(ops, "payments?status=scheduled");
  await ops.locator("tbody a").first().click();
  await ops.getByRole("link", { name: "series_" }).click();
  await ops.getByText("Cancel…").click();
  await press(ops, "Cancel the 3 unsigned payments for 0.30 USDC");
  await says(ops, "#totals", "Cancelled: 3");
});

test("the overview shows a treasury's allowance, and a ledger that is behind", async (t) => {
  const [project, owner] = [await Project.create(t, node, usdc), newKeypair()];
  const ledger = project.path("state");
  const pay = async (amount: string) => {
    const agent = await project.serve();
    const reply = await agent.pay({ amount, recipient: owner.address, idempotency_key: amount });
    await agent.close();
    return reply;
  };
  succeeded(await pay("1 USDC"));
  cpSync(ledger, project.path("backup"), { recursive: true });
  succeeded(await pay("2 USDC"));
  rmSync(ledger, { recursive: true });
  cpSync(project.path("backup"), ledger, { recursive: true });
  failed(await pay("3 USDC"), "STORAGE_ERROR");
  project.configure("bursar.yaml", `treasury: ${owner.address}\n`);

  const ops = await (await Office.of(t, peers, project)).as(OPS);
  await visit(ops, "");
  await says(ops, "#obstacle", "No payment can be signed", "bursar ledger recover");
  await says(ops, ".tile", "USDC from the treasury", "It holds 3.00 USDC, and allows 0.00 USDC");
});

test("behind nginx with TLS the cookie is secure, and an approval goes through", async (t) => {
  const office = await Office.open(t, peers, { ...ALONE, ledger: await postgres.database() });
  const [approval, url] = [await office.ask("2 USDC"), await startTlsProxy(t, office.url)];
  const ops = await office.page({ ignoreHTTPSErrors: true });
  await ops.goto(`${url}approvals/${approval}`);
  await signIn(ops, await office.token(OPS));
  await press(ops, "Approve 2.00 USDC");
  await says(ops, "main", "It has been paid.");
  const cookies = (await ops.context().cookies()).map((it) => [it.name, it.secure, it.httpOnly]);
  assert.deepEqual(cookies, [["__Host-bursar", true, true]]);
  assert.equal(await usdc.balance(office.vendor), 2_000_000);
});
