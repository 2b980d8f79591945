import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import type { Agent } from "./client.js";
import { type Envelope, type Json, type Session, succeeded } from "./envelope.js";
import type { SolanaNode } from "./node.js";
import { Project, STARTING_USDC } from "./project.js";
import { PRICE, Seller } from "./seller.js";
import type { Token } from "./token.js";
import { until } from "./until.js";

export interface Purchase {
  status_code: number;
  body: { report: number };
  payment: Session;
}

export interface Terms {
  /** What the project calls the token. */
  symbol?: string;
  /** Goes into the seller's offer. */
  extra?: Record<string, string>;
  /** Whether the seller lets a wallet that has paid sign in. */
  signsIn?: boolean;
}

/** A seller, and a project that may buy from it. */
export class Market {
  private constructor(
    private readonly node: SolanaNode,
    private readonly token: Token,
    readonly project: Project,
    readonly seller: Seller,
  ) {}

  static async open(
    t: TestContext,
    node: SolanaNode,
    token: Token,
    { symbol = "USDC", extra, signsIn }: Terms = {},
  ): Promise<Market> {
    const project = await Project.create(t, node, token);
    if (symbol !== "USDC") project.declare(symbol, token);
    const policy = [
      `limits: [{name: purchases, max: 10 ${symbol}, window: 24h}]`,
      `max_purchase: [1 ${symbol}]`,
      `hosts: {allow: ["127.0.0.1"]}`,
    ];
    project.configure("policy.yaml", policy.join("\n"));
    return new Market(node, token, project, await Seller.start(t, node, token, extra, signsIn));
  }

  async buy(agent: Agent, key: string, more: Json = {}): Promise<Envelope<Purchase>> {
    return agent.call("x402_fetch", { url: this.seller.url(), idempotency_key: key, ...more });
  }

  /** The ledger's purchases, newest first. Listing asks no node, so it cannot move one on. */
  async listed(agent: Agent): Promise<Session[]> {
    const page = await agent.call<{ payments: Session[] }>("x402_list_payments", { limit: 50 });
    return succeeded(page).payments;
  }

  /** The ledger's purchases, once the reconciler has seen them all to their end. */
  async ended(agent: Agent): Promise<Session[]> {
    return until("every purchase has ended", async () => {
      const sessions = await this.listed(agent);
      return sessions.every(({ status }) => !["ready", "submitted"].includes(status)) && sessions;
    });
  }

  async budget(agent: Agent): Promise<Json> {
    const { budgets } = succeeded(await agent.call<{ budgets: Json[] }>("x402_query_balance"));
    const budget = budgets.find(({ name }) => name === "purchases");
    assert.ok(budget, JSON.stringify(budgets));
    return budget;
  }

  /** Asserts that the node has `count` debits, and that the ledger comes to name just those. */
  async endsInDebits(agent: Agent, count: number): Promise<void> {
    const settled = (await this.ended(agent)).filter(({ paid }) => paid);
    const { address } = this.project.wallet;
    const debits = await this.node.transactions(await this.token.accountOf(address));
    assert.equal(debits.length, count);
    assert.equal(await this.token.balance(address), STARTING_USDC - count * PRICE);
    assert.equal(await this.token.balance(this.seller.address), count * PRICE);
    assert.deepEqual(settled.map(({ tx_signature }) => tx_signature).sort(), debits.sort());
  }
}
