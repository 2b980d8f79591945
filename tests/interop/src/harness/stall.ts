import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import {
  createServer,
  type IncomingMessage,
  request as send,
  type ServerResponse,
} from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { buffer } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { fileURLToPath } from "node:url";
import type { Agent } from "./client.js";
import { type Envelope, type Json, type Session, succeeded } from "./envelope.js";
import { newKeypair, stranger } from "./keys.js";
import type { SolanaNode } from "./node.js";
import { program } from "./programs.js";
import { Project } from "./project.js";
import type { Token } from "./token.js";
import { until } from "./until.js";

/** What a seller's program is told. */
export interface Terms {
  rpc: string;
  mint: string;
  recipient: string;
  feePayer: number[];
  price: number;
}

/** In base units of whatever a route is priced in: 0.001 SOL, or 1 USDC. */
export const PRICE = 1_000_000;

/** The absolute path of a file under `tests/interop`. */
export function inSuite(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}

const PROGRAMS = {
  "Node MPP": () => [process.execPath, inSuite("mpp/dist/seller.js")],
  "Python MPP": () => [program("PYTHON_MPP"), inSuite("python/sellers/by_mpp.py")],
  "Python x402": () => [program("PYTHON_X402"), inSuite("python/sellers/by_x402.py")],
};
export type Official = keyof typeof PROGRAMS;

/** What becomes of a request that carries a payment. */
export type Fate =
  | "pass"
  /** The seller settles, and the connection is cut. */
  | "lose reply"
  /** The seller settles, and the buyer gets its answer to the same payment again. */
  | "refuse"
  /** The seller settles, and the buyer gets a 500. */
  | "fail"
  /** The seller never sees it, and the buyer gets a 500. */
  | "drop"
  /** The seller never sees it, and the buyer is left waiting. */
  | "hold";

export interface Bought {
  status_code: number;
  body: Json;
  payment: Session;
}

/** An official seller in a process of its own, behind a relay that injects faults, and its buyer. */
export class Stall {
  fate: Fate = "pass";
  /** The transaction of each payment that arrived, repeats included. */
  readonly payments: string[] = [];
  private readonly relay = createServer((request, response) => {
    this.pass(request, response).catch(() => response.destroy());
  });

  private constructor(
    private readonly node: SolanaNode,
    private readonly usdc: Token,
    private readonly port: number,
    readonly recipient: ReturnType<typeof stranger>,
    readonly project: Project,
  ) {}

  static async open(
    t: TestContext,
    node: SolanaNode,
    usdc: Token,
    seller: Official,
  ): Promise<Stall> {
    const [recipient, sponsor] = [stranger(), newKeypair()];
    await Promise.all([
      node.setLamports(sponsor.address, 1_000_000_000),
      usdc.set(recipient, { amount: 0 }),
    ]);
    const feePayer = JSON.parse(sponsor.file) as number[];
    const terms: Terms = { rpc: node.url, mint: usdc.mint, recipient, feePayer, price: PRICE };
    const [command = "", ...words] = PROGRAMS[seller]();
    const stderr = process.env.INTEROP_LOGS ? "inherit" : "ignore";
    const child = spawn(command, [...words, JSON.stringify(terms)], {
      stdio: ["ignore", "pipe", stderr],
    });
    t.after(() => child.kill("SIGKILL"));
    const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    const { value: port } = (await lines.next()) as { value?: string };
    assert.ok(port, `the ${seller} seller did not start`);

    const stall = new Stall(
      node,
      usdc,
      Number(port),
      recipient,
      await Project.create(t, node, usdc),
    );
    stall.allow();
    await once(stall.relay.listen(0, "127.0.0.1"), "listening");
    t.after(() => {
      stall.relay.close().closeAllConnections();
    });
    return stall;
  }

  /** Writes a policy that allows its purchases, with any `more` rules. */
  allow(more = ""): void {
    const limits = "limits: [{max: 100 USDC, window: 24h}, {max: 1 SOL, window: 24h}]";
    const purchases = `max_purchase: [1 USDC, 0.001 SOL]\nhosts: {allow: ["127.0.0.1"]}`;
    this.project.configure("policy.yaml", [limits, purchases, more].join("\n"));
  }

  url(path: string): string {
    return `http://127.0.0.1:${(this.relay.address() as AddressInfo).port}${path}`;
  }

  /** At `/mcp`, it calls the tool `report`. */
  async buy(agent: Agent, path: string, key: string, more: Json = {}): Promise<Envelope<Bought>> {
    const order = { url: this.url(path), idempotency_key: key, ...more };
    return path === "/mcp"
      ? agent.call("x402_call", { tool: "report", ...order })
      : agent.call("x402_fetch", order);
  }

  /** How many times the node shows that the seller was paid for `path`. */
  async debits(path: string): Promise<number> {
    const { node, usdc, recipient } = this;
    const held = await (path.endsWith("sol") ? node.lamports(recipient) : usdc.balance(recipient));
    return (held ?? 0) / PRICE;
  }

  /** The ledger's purchases, newest first, once the reconciler has seen them all to their end. */
  async ended(agent: Agent): Promise<Session[]> {
    return until("every purchase has ended", async () => {
      const { payments } = succeeded(
        await agent.call<{ payments: Session[] }>("x402_list_payments", { limit: 50 }),
      );
      return payments.every(({ status }) => !["ready", "submitted"].includes(status)) && payments;
    });
  }

  /** Asserts that the node has `count` debits for `path`, and that the books agree with it. */
  async endsInDebits(agent: Agent, path: string, count: number): Promise<void> {
    assert.equal((await this.ended(agent)).filter(({ paid }) => paid).length, count);
    assert.equal(await this.debits(path), count);
    const { status, stdout } = await this.project.run("audit", "verify", "--cluster");
    assert.equal(status, 0, stdout);
  }

  private async pass(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await buffer(request);
    const { method, url: path, headers } = request;
    const header = (headers["payment-signature"] ?? headers.authorization ?? "").toString();
    const text = Buffer.from(header.replace("Payment ", ""), "base64").toString() + body.toString();
    const payment = /"transaction": ?"([^"]+)"/.exec(text)?.[1];
    if (payment) this.payments.push(payment);
    const fate = payment ? this.fate : "pass";
    const forward = async () => {
      const onward = send({
        host: "127.0.0.1",
        port: this.port,
        method,
        path,
        headers,
        agent: false,
      });
      const [reply] = (await once(onward.end(body), "response")) as [IncomingMessage];
      return { reply, content: await buffer(reply) };
    };

    if (fate === "hold") return;
    if (!["pass", "drop"].includes(fate)) await forward();
    if (fate === "lose reply") response.socket?.resetAndDestroy();
    else if (["fail", "drop"].includes(fate)) response.writeHead(500).end();
    else {
      const { reply, content } = await forward();
      response.writeHead(reply.statusCode ?? 502, reply.headers).end(content);
    }
  }
}
