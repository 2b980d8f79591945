import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { after, type TestContext } from "node:test";
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import type { Agent } from "./client.js";
import { type Json, succeeded } from "./envelope.js";
import { stranger } from "./keys.js";
import { SolanaNode } from "./node.js";
import { program } from "./programs.js";
import { Project, ROOMY_POLICY } from "./project.js";
import { Token } from "./token.js";

export const [OPS, CFO] = ["ops@example.com", "cfo@example.com"];
export const PHONE = { viewport: { width: 390, height: 844 } };
/** Only there to turn a hang into a failure. */
const PATIENCE_MS = 90_000;

interface Peers {
  node: SolanaNode;
  usdc: Token;
  browser: Browser;
}

/** Starts a browser and a node for the tests of this file. */
export async function startBrowser(): Promise<Peers> {
  const node = await SolanaNode.start(80);
  const browser = await chromium.launch({
    executablePath: program("CHROMIUM"),
    args: ["--disable-gpu", "--disable-quic"],
  });
  after(() => browser.close());
  return { node, usdc: await Token.usdc(node), browser };
}

/** A policy under which `quorum` of `approvers` must agree to more than 1 USDC. */
export function policyOf(approvers: string[], quorum: number): string {
  return `${ROOMY_POLICY}approvals: [{above: 1 USDC, approvers: [${approvers.join(", ")}], quorum: ${quorum}}]\n`;
}

interface Setup {
  policy?: string;
  /** The URL of a PostgreSQL database. */
  ledger?: string | undefined;
}

/** A project with a console. */
export class Office {
  readonly cookiesSentElsewhere: string[] = [];
  readonly vendor = stranger();

  private constructor(
    private readonly t: TestContext,
    private readonly browser: Browser,
    readonly project: Project,
    readonly url: string,
  ) {}

  static async open(t: TestContext, peers: Peers, setup: Setup = {}): Promise<Office> {
    const project = await Project.create(t, peers.node, peers.usdc);
    project.configure("policy.yaml", setup.policy ?? policyOf([OPS, CFO], 2));
    if (setup.ledger) project.flags.push("--ledger", setup.ledger);
    return Office.of(t, peers, project);
  }

  static async of(t: TestContext, peers: Peers, project: Project): Promise<Office> {
    return new Office(t, peers.browser, project, (await project.console()).url);
  }

  /** Gives the approval token. The agent is gone as soon as it has asked. */
  async ask(amount: string, purpose = "Hosting"): Promise<string> {
    const [token] = await this.askAll([amount], { purpose });
    assert.ok(token);
    return token;
  }

  async askAll(amounts: string[], more: Json = {}): Promise<string[]> {
    return this.asAgent(async (agent) => {
      const tokens = [];
      for (const amount of amounts) {
        const payment = { amount, recipient: this.vendor, idempotency_key: amount, ...more };
        tokens.push(succeeded(await agent.pay(payment)).approval_token ?? "");
      }
      return tokens;
    });
  }

  async asAgent<T>(work: (agent: Agent) => Promise<T>): Promise<T> {
    const agent = await this.project.serve();
    return work(agent).finally(() => agent.close());
  }

  async token(approver: string): Promise<string> {
    return (await this.project.run("token", "issue", "--approver", approver)).stdout.trim();
  }

  /** A browser with no cookies. */
  async page(options: BrowserContextOptions = {}): Promise<Page> {
    const context = await this.browser.newContext(options);
    this.t.after(() => context.close());
    context.setDefaultTimeout(PATIENCE_MS);
    return context.newPage();
  }

  /** A browser that shows the queue. */
  async signedIn(token: string, options: BrowserContextOptions = {}): Promise<Page> {
    const page = await this.page(options);
    await page.goto(`${this.url}approvals`);
    await signIn(page, token);
    await page.getByRole("heading", { name: "Approvals" }).waitFor();
    return page;
  }

  /** The same for `approver`, with a new token. */
  async as(approver: string, options: BrowserContextOptions = {}): Promise<Page> {
    return this.signedIn(await this.token(approver), options);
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

export async function signIn(page: Page, token: string): Promise<void> {
  await page.getByLabel("Your approver token").fill(token);
  await page.keyboard.press("Enter");
}

/** Goes to `path` of the console that `page` is signed in to. */
export async function visit(page: Page, path: string): Promise<void> {
  const home = await page.locator("a.brand").getAttribute("href");
  await page.goto(new URL(`${home ?? "/"}${path}`, page.url()).href);
}

/** Waits until the part of `page` that `selector` chooses has each of `phrases`. */
export async function says(page: Page, selector: string, ...phrases: string[]): Promise<void> {
  const chosen = phrases.reduce((it, hasText) => it.filter({ hasText }), page.locator(selector));
  await chosen
    .first()
    .waitFor()
    .catch(async () => {
      assert.fail(`no ${phrases.join(" and ")} in: ${await page.locator("body").innerText()}`);
    });
}

export async function press(page: Page, name: string): Promise<void> {
  await page.getByRole("button", { name }).click();
}
