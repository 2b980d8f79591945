import assert from "node:assert/strict";
import type { TestContext } from "node:test";
import type { Agent } from "./client.js";
import { assertHas, type Session, succeeded } from "./envelope.js";
import { stranger } from "./keys.js";
import type { SolanaNode } from "./node.js";
import { Project } from "./project.js";
import { FaultyProxy } from "./proxy.js";
import type { Token } from "./token.js";
import { until } from "./until.js";

/** One payment, by a project that reaches its node through a faulty proxy. */
export class Scene {
  readonly payment = { amount: "4.02 USDC", recipient: stranger(), idempotency_key: "invoice-1" };

  private constructor(
    private readonly node: SolanaNode,
    private readonly usdc: Token,
    readonly project: Project,
    readonly proxy: FaultyProxy,
  ) {}

  static async set(t: TestContext, node: SolanaNode, usdc: Token): Promise<Scene> {
    const project = await Project.create(t, node, usdc);
    const proxy = await FaultyProxy.start(t, node.url);
    project.rpcUrl = proxy.url;
    return new Scene(node, usdc, project, proxy);
  }

  /** Starts the payment, and gives its server `kill -9` once the proxy has dealt with `method`. */
  async crashAt(method: string): Promise<void> {
    const agent = await this.project.serve();
    const unanswered = assert.rejects(agent.pay(this.payment));
    await until(`${method} is under way`, () => this.proxy.handled.includes(method));
    await agent.kill();
    await unanswered;
  }

  /** The payment as the ledger has it. Listing asks no node, so it cannot move a payment on. */
  async listed(agent: Agent): Promise<Session> {
    const page = succeeded(await agent.call<{ payments: Session[] }>("x402_list_payments"));
    const [session, ...others] = page.payments;
    assert.ok(session && others.length === 0, JSON.stringify(page));
    return session;
  }

  /**
   * Waits for the payment to settle unaided. Then a repeat of the call must replay it, and the node
   * must have exactly one transfer, whose signature is returned.
   */
  async endsInOneTransfer(agent: Agent): Promise<string> {
    const { session_id, status, tx_signature } = await until("the payment ends", async () => {
      const session = await this.listed(agent);
      return !["ready", "submitted"].includes(session.status) && session;
    });
    assert.equal(status, "settled");
    assert.ok(tx_signature);
    const repeat = succeeded(await agent.pay(this.payment));
    assertHas(repeat, { session_id, tx_signature, paid: true, replayed: true });

    // A second transfer, were one on its way, has these 31 slots in which to land.
    await until("the transfer is finalized", () => this.node.isFinalized(tx_signature));
    assert.deepEqual(await this.project.transactions(), [tx_signature]);
    assert.equal(await this.usdc.balance(this.payment.recipient), 4_020_000);
    return tx_signature;
  }
}
