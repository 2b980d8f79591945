// Tools with steps through `kill -9` at each boundary, and task budgets under races, on both databases.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { describe, test, type TestContext } from "node:test";
import type { Agent } from "./harness/client.js";
import { assertHas, failed, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { Postgres } from "./harness/postgres.js";
import { Project } from "./harness/project.js";
import { FaultyProxy } from "./harness/proxy.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

const [node, postgres] = await Promise.all([SolanaNode.start(), Postgres.start()]);
const usdc = await Token.usdc(node);
const ORDER = { idempotency_key: "order-1" };

interface Run {
  status: string;
  approval_token: string;
}

/** A project whose `order` asks a price that rises each time, pays it, notifies and checks. */
class Shop {
  readonly vendor = stranger();
  /** The path and body of each request. */
  readonly heard: string[] = [];
  /** A request to this path is never answered. */
  hangsAt = "";

  private constructor(
    readonly project: Project,
    readonly proxy: FaultyProxy,
  ) {}

  static async open(t: TestContext, database: string): Promise<Shop> {
    const project = await Project.create(t, node, usdc);
    const shop = new Shop(project, await FaultyProxy.start(t, node.url));
    project.rpcUrl = shop.proxy.url;
    if (database === "PostgreSQL") project.flags.push("--ledger", await postgres.database());
    const site = createServer((request, response) => {
      void text(request).then((body) => {
        shop.heard.push(`${request.url ?? ""}${body}`);
        if (request.url !== shop.hangsAt) response.end(`{"price": ${shop.heard.length}.5}`);
      });
    });
    await once(site.listen(0, "127.0.0.1"), "listening");
    t.after(() => {
      site.close().closeAllConnections();
    });
    shop.declare(`http://127.0.0.1:${(site.address() as AddressInfo).port}`);
    return shop;
  }

  private declare(url: string): void {
    const tool = (name: string, manifest: object): void => {
      this.project.configure(`tools/${name}.yaml`, JSON.stringify(manifest));
    };
    for (const name of ["price", "check"]) {
      tool(name, { executor_id: "http_client", config: { url: `${url}/${name}` } });
    }
    tool("notify", {
      executor_id: "http_client",
      config: { url: `${url}/notify`, method: "POST", body: " {text}", timeout: 3 },
      parameters: [{ name: "text", type: "string" }],
    });
    const payment = { amount: "{steps.quote.body.price} USDC", recipient: this.vendor };
    const steps = [
      { id: "quote", tool: "price" },
      { id: "pay", tool: "x402_pay", with: payment },
      { id: "tell", tool: "notify", with: { text: "{steps.pay.amount}" } },
      { id: "check", tool: "check" },
    ];
    tool("order", { executor_id: "steps", config: { steps } });
  }

  /** Gives the server `kill -9` once `place`, a path or an RPC method, has a request. */
  async crashAt(place: string): Promise<void> {
    this.hangsAt = place;
    this.proxy.on(place, "swallow reply");
    const agent = await this.project.serve();
    const unanswered = assert.rejects(agent.call("order", ORDER));
    const seen = (): string[] => [...this.heard, ...this.proxy.handled];
    await until(`${place} is reached`, () => seen().some((it) => it.startsWith(place)));
    await agent.kill();
    await unanswered;
    this.hangsAt = "";
    this.proxy.heal();
  }

  async completes(agent: Agent): Promise<void> {
    const isDone = async (): Promise<boolean> =>
      succeeded(await agent.call<Run>("order", ORDER)).status === "completed";
    await until("the run completes", isDone);
  }

  async hasPaidAndNotifiedOnce(price: number): Promise<void> {
    const notifications = this.heard.filter((it) => it.startsWith("/notify"));
    assert.deepEqual(notifications, [`/notify ${price} USDC`]);
    assert.equal((await this.project.transactions()).length, 1);
    assert.equal(await usdc.balance(this.vendor), price * 1_000_000);
  }
}

for (const database of ["SQLite", "PostgreSQL"]) {
  describe(`on ${database}`, { concurrency: 3 }, () => {
    const inPayment = ["getMultipleAccounts", "simulateTransaction", "sendTransaction"];
    for (const place of ["/price", ...inPayment, "getSignatureStatuses", "/check"]) {
      test(`another server goes on after kill -9 at ${place}`, async (t) => {
        const shop = await Shop.open(t, database);
        await shop.crashAt(place);
        await shop.completes(await shop.project.serve());
        await shop.hasPaidAndNotifiedOnce(place === "/price" ? 2.5 : 1.5);
      });
    }

    test("a notification that was cut off waits for the operator", async (t) => {
      const shop = await Shop.open(t, database);
      await shop.crashAt("/notify");
      const agent = await shop.project.serve();

      const error = failed(await agent.call("order", ORDER), "TOOL_CHAIN_FAILED");

      assertHas(error, { effect: "unknown", retryable: false });
      await shop.project.run("runs", "resolve", String(error.details.run_id), "--ran");
      await shop.completes(agent);
      await shop.hasPaidAndNotifiedOnce(1.5);
    });

    test("two servers finish a run by themselves after its approval", async (t) => {
      const shop = await Shop.open(t, database);
      const policy = "limits: [{max: 100 USDC}]\napprovals: [{above: 1 USDC}]\n";
      shop.project.configure("policy.yaml", policy);
      const first = await shop.project.serve();
      const { approval_token } = succeeded(await first.call<Run>("order", ORDER));
      await first.kill();
      await Promise.all([shop.project.serve(), shop.project.serve()]);

      await shop.project.run("approve", approval_token);

      await until("the last step has run", () => shop.heard.includes("/check"));
      await shop.hasPaidAndNotifiedOnce(1.5);
    });

    test("servers that race never pass a budget or its parent", async (t) => {
      const { project, vendor } = await Shop.open(t, database);
      const [one, other] = await Promise.all([project.serve(), project.serve()]);
      const open = async (max: string, parent?: string): Promise<string> => {
        const asked = { max, parent, idempotency_key: max };
        return succeeded(await one.call<{ budget_id: string }>("x402_open_budget", asked))
          .budget_id;
      };
      const task = await open("7 USDC");
      const parts = [await open("5 USDC", task), await open("6 USDC", task)];

      const calls = Array.from({ length: 24 }, async (_, at) => {
        const payment = { amount: "1 USDC", recipient: vendor, allow_duplicate: true };
        const asked = { ...payment, idempotency_key: `k${at}`, budget: parts[at % 2] };
        return (at % 4 < 2 ? one : other).pay(asked);
      });

      assert.equal((await Promise.all(calls)).filter((it) => it.success).length, 7);
      await until("they settle", async () => (await usdc.balance(vendor)) === 7_000_000);
      const listed = await other.call<{ payments: unknown[]; task_budget: object }>(
        "x402_list_payments",
        {
          budget: task,
        },
      );
      assertHas(succeeded(listed).task_budget, { remaining: "0 USDC" });
      assert.equal(succeeded(listed).payments.length, 7);
    });
  });
}
