// The console in headless Chromium, with a real node behind it (G10, G15).

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { after, test, type TestContext } from "node:test";
import { chromium, type Page } from "playwright-core";
import { succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { program } from "./harness/programs.js";
import { Project, ROOMY_POLICY } from "./harness/project.js";
import { Token } from "./harness/token.js";

const node = await SolanaNode.start(80);
const usdc = await Token.usdc(node);
const browser = await chromium.launch({
  executablePath: program("CHROMIUM"),
  args: ["--disable-gpu", "--disable-quic"],
});
after(() => browser.close());

const [OPS, CFO] = ["ops@example.com", "cfo@example.com"];
const RULE = `approvals: [{above: 1 USDC, approvers: [${OPS}, ${CFO}], quorum: 2}]\n`;
/** Only there to turn a hang into a failure. */
const PATIENCE_MS = 90_000;

/** A project with a console, whose agent is gone as soon as it has asked. */
class Office {
  readonly cookiesSentElsewhere: string[] = [];
  readonly vendor = stranger();

  private constructor(
    private readonly t: TestContext,
    readonly project: Project,
    readonly url: string,
  ) {}

  static async open(t: TestContext): Promise<Office> {
    const project = await Project.create(t, node, usdc);
    project.configure("policy.yaml", ROOMY_POLICY + RULE);
    return new Office(t, project, (await project.console()).url);
  }

  /** Gives the approval token. */
  async ask(amount: string, purpose = "Hosting"): Promise<string> {
    const agent = await this.project.serve();
    const payment = { amount, purpose, recipient: this.vendor, idempotency_key: amount };
    const { approval_token } = succeeded(await agent.pay(payment));
    await agent.close();
    assert.ok(approval_token);
    return approval_token;
  }

  async token(approver: string): Promise<string> {
    return (await this.project.run("token", "issue", "--approver", approver)).stdout.trim();
  }

  /** A browser with no cookies. */
  async page(javaScriptEnabled = true): Promise<Page> {
    const context = await browser.newContext({ javaScriptEnabled });
    this.t.after(() => context.close());
    context.setDefaultTimeout(PATIENCE_MS);
    return context.newPage();
  }

  /** A browser that shows the queue. */
  async signedIn(token: string): Promise<Page> {
    const page = await this.page();
    await page.goto(`${this.url}approvals`);
    await signIn(page, token);
    await page.getByRole("heading", { name: "Approvals" }).waitFor();
    return page;
  }

  /** Serves `html` on a port of its own, and gives the port. */
  async otherSite(html: string): Promise<number> {
    const server = createServer((request, response) => {
      if (request.headers.cookie) this.cookiesSentElsewhere.push(request.headers.cookie);
      response.setHeader("content-type", "text/html").end(html);
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    this.t.after(() => server.close());
    return (server.address() as AddressInfo).port;
  }
}

async function signIn(page: Page, token: string): Promise<void> {
  await page.getByLabel("Your approver token").fill(token);
  await page.keyboard.press("Enter");
}

test("two approvers sign in and approve, and one transfer settles", async (t) => {
  const office = await Office.open(t);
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
  const cfo = await office.page(false);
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
  const office = await Office.open(t);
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
  const office = await Office.open(t);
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
