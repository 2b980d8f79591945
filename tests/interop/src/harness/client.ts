import assert from "node:assert/strict";
import { Client as StatelessClient } from "@modelcontextprotocol/client";
import { StdioClientTransport as StatelessStdio } from "@modelcontextprotocol/client/stdio";
import { Client as HandshakeClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as HandshakeStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { type Envelope, type Json, open, type Session, succeeded } from "./envelope.js";
import { until } from "./until.js";

/** The MCP revisions with an `initialize` handshake, and the stateless ones. */
export const ERAS = ["2025", "2026"] as const;
export type Era = (typeof ERAS)[number];

export interface Launch {
  command: string;
  args: string[];
  env: Record<string, string>;
  cwd: string;
}

/** What the two official clients have in common. */
interface OfficialClient {
  listTools(): Promise<{ tools: { name: string; outputSchema?: unknown }[] }>;
  callTool(call: { name: string; arguments: Json }): Promise<Json>;
  close(): Promise<void>;
  onclose?: () => void;
}

/** An official MCP client, and the server process that it started. */
export class Agent {
  private constructor(
    private readonly client: OfficialClient,
    private readonly pid: number,
    readonly tools: { name: string; outputSchema?: unknown }[],
  ) {}

  static async connect(era: Era, launch: Launch): Promise<Agent> {
    const [client, pid] = await (era === "2025" ? handshake(launch) : discover(launch));
    assert.ok(pid);
    // A client checks results against output schemas only once it has listed the tools.
    return new Agent(client, pid, (await client.listTools()).tools);
  }

  async call<T = Session>(name: string, args: Json = {}): Promise<Envelope<T>> {
    return open(await this.client.callTool({ name, arguments: args }));
  }

  async pay(args: Json): Promise<Envelope> {
    return this.call("x402_pay", args);
  }

  /** Pays, repeating the call for as long as the payment is reported to be under way. */
  async settle(args: Json): Promise<Session> {
    return until("the payment settles", async () => {
      const session = succeeded(await this.pay(args));
      assert.match(session.status, /^(submitted|settled)$/);
      return session.paid && session;
    });
  }

  /** `kill -9`. Resolves once the process is gone. */
  async kill(): Promise<void> {
    await new Promise<void>((resolve) => {
      this.client.onclose = resolve;
      process.kill(this.pid, "SIGKILL");
    });
  }

  async close(): Promise<void> {
    await this.client.close();
  }
}

const IDENTITY = { name: "bursar-interop", version: "1.0.0" };

async function handshake(launch: Launch): Promise<[OfficialClient, number | null]> {
  const [client, transport] = [new HandshakeClient(IDENTITY), new HandshakeStdio(launch)];
  await client.connect(transport);
  return [client, transport.pid];
}

async function discover(launch: Launch): Promise<[OfficialClient, number | null]> {
  // Pinned, so that the client fails where it would otherwise fall back to the handshake.
  const client = new StatelessClient(IDENTITY, {
    versionNegotiation: { mode: { pin: "2026-07-28" } },
  });
  const transport = new StatelessStdio(launch);
  await client.connect(transport);
  return [client, transport.pid];
}
