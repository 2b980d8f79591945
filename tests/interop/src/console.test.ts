// The console in headless Chromium, with a real node behind it (G10, G15).

import assert from "node:assert/strict";
import { test } from "node:test";
import { CFO, Office, OPS, signIn, startBrowser } from "./harness/office.js";

const peers = await startBrowser();
const { usdc } = peers;

test("two approvers sign in and approve, and one transfer settles", async (t) => {
  const office = await Office.open(t, peers);
  const markup = `<img src=x onerror="document.title='ran'"><b>urgent</b>`;
  const approval = await office.ask("4.02 USDC", markup);

  const ops = await office.signedIn(await office.token(OPS));
  const complaints: string[] = [];
  ops.on("console", (message) => complaints.push(message.text()));
  ops.on("pageerror", (error) => complaints.push(error.message));
  await ops.getByRole("link", { name: "Review 4.02 USDC" }).click();
  await ops.getByRole("heading", { name: "Review a payment" }).waitFor();
  assert.equal(await ops.locator(".words dd").textContent(), markup);
  assert.equal(await ops.locator("main img, main b").count(), 0);
  await ops.getByRole("button", { name: "Approve 4.02 USDC" }).click();
  await ops.getByText("You have approved it").waitFor();
  assert.deepEqual(await office.project.transactions(), []);

  // The second comes from a chat on another site, in a browser that runs no script.
  const link = `${office.url}approvals/${approval}`;
  const chat = `http://localhost:${await office.otherSite(`<a href="${link}">Review</a>`)}`;
  const cfo = await office.page({ javaScriptEnabled: false });
  const follow = async () => {
    await cfo.goto(chat);
    await cfo.getByRole("link").click();
  };
  const approve = cfo.getByRole("button", { name: "Approve 4.02 USDC" });
  await follow();
  await signIn(cfo, await office.token(CFO));
  await approve.waitFor();
  await approve.click();

  // The first one's page finds out by itself.
  await ops.getByText("It has been paid.").waitFor();
  assert.equal((await office.project.transactions()).length, 1);
  assert.equal(await usdc.balance(office.vendor), 4_020_000);
  await ops.getByRole("link", { name: "Overview" }).click();
  await ops.getByText("95.98 USDC").waitFor();
  assert.deepEqual(complaints, []);

  // With the script, such a link asks for no token once signed in, though the cookie is strict.
  await ops.goto(chat);
  await ops.getByRole("link").click();
  await ops.getByText("It has been paid.").waitFor();
});

test("a forged post and an agent's token are refused", async (t) => {
  const office = await Office.open(t, peers);
  const approval = await office.ask("4.02 USDC");

  const intruder = await office.page();
  await intruder.goto(`${office.url}approvals/${approval}`);
  await signIn(intruder, await office.project.token(OPS));
  await intruder.getByText("That token does not open the console").waitFor();
  assert.deepEqual(await intruder.context().cookies(), []);

  // Even with the right CSRF value, and from another port of the console's host.
  const ops = await office.signedIn(await office.token(OPS));
  const csrf = await ops.locator("[name=csrf]").inputValue();
  const port = await office.otherSite(
    `<form method="post" action="${office.url}approve"><input name="id" value="${approval}">
     <input name="csrf" value="${csrf}"><button>Win a prize</button></form>`,
  );
  for (const host of ["localhost", "127.0.0.1"]) {
    await ops.goto(`http://${host}:${port}`);
    await ops.getByRole("button").click();
    await ops.getByText("That form came from another site").waitFor();
  }
  await ops.goto(`${office.url}approvals/${approval}`);
  await ops.getByText("Nobody yet").waitFor();
  assert.deepEqual(office.cookiesSentElsewhere, []);
});

test("a refresh keeps ticks, focus and typing, and a revocation ends the page", async (t) => {
  const office = await Office.open(t, peers);
  const [gone, chosen] = [await office.ask("2 USDC"), await office.ask("3 USDC")];
  const token = await office.token(OPS);
  const ops = await office.signedIn(token);
  await ops.getByRole("button", { name: "Select all" }).click();
  await ops.getByRole("checkbox", { name: "3.00 USDC" }).focus();

  await office.project.run("reject", gone, "--as", CFO);
  await office.ask("5 USDC");
  await ops.getByRole("checkbox", { name: "5.00 USDC" }).waitFor();
  assert.equal(await ops.getByRole("checkbox").count(), 2);
  assert.equal(await ops.locator(":checked").getAttribute("value"), chosen);
  assert.equal(await ops.locator(":focus").getAttribute("value"), chosen);

  await ops.getByRole("button", { name: "Review selected" }).click();
  await ops.getByLabel("tell the agent why").pressSequentially("Not in ");
  await office.project.run("approve", chosen, "--as", CFO);
  await ops.getByText(`Needs ${OPS}.`).waitFor();
  await ops.keyboard.type("the budget");
  await ops.keyboard.press("Enter");
  await ops.getByText("Not in the budget").waitFor();

  await office.project.run("token", "revoke", token);
  await ops.getByRole("heading", { name: "Sign in" }).waitFor();
  assert.deepEqual(await office.project.transactions(), []);
});
