import assert from "node:assert/strict";
import {
  Client as StatelessClient,
  StreamableHTTPClientTransport as StatelessHttp,
} from "@modelcontextprotocol/client";
import { StdioClientTransport as StatelessStdio } from "@modelcontextprotocol/client/stdio";
import { Client as HandshakeClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport as HandshakeStdio } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport as HandshakeHttp } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ToolListChangedNotificationSchema } from "@modelcontextprotocol/sdk/types.js";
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

type OfficialClient = HandshakeClient | StatelessClient;

/** An official MCP client, and on stdio the server process that it started. */
export class Agent {
  private constructor(
    private readonly client: OfficialClient,
    private readonly pid?: number,
  ) {}

  static async connect(era: Era, launch: Launch): Promise<Agent> {
    const [client, pid] = await (era === "2025" ? handshake(launch) : discover(launch));
    assert.ok(pid);
    // As hosts do. The client validates the list, and from then on any schema declared in it.
    await client.listTools();
    return new Agent(client, pid);
  }

  /** Connects to a server on HTTP. */
  static async reach(era: Era, url: string, token: string): Promise<Agent> {
    const options = { requestInit: { headers: { authorization: `Bearer ${token}` } } };
    const client = era === "2025" ? new HandshakeClient(IDENTITY) : statelessClient();
    await (client instanceof HandshakeClient
      ? client.connect(new HandshakeHttp(new URL(url), options))
      : client.connect(new StatelessHttp(new URL(url), options)));
    await client.listTools();
    return new Agent(client);
  }

  /** The names of the listed tools. */
  async tools(): Promise<string[]> {
    return (await this.client.listTools()).tools.map((tool) => tool.name);
  }

  /** Calls `heard` whenever the server says that the list of tools has changed. */
  async onToolsChanged(heard: () => void): Promise<void> {
    if (this.client instanceof HandshakeClient) {
      this.client.setNotificationHandler(ToolListChangedNotificationSchema, heard);
    } else {
      this.client.setNotificationHandler("notifications/tools/list_changed", heard);
      await this.client.listen({ toolsListChanged: true });
    }
  }

  /** Aborting `signal` makes the client cancel the request. */
  async call<T = Session>(
    name: string,
    args: Json = {},
    signal?: AbortSignal,
  ): Promise<Envelope<T>> {
    const call = { name, arguments: args };
    return open(
      await (this.client instanceof HandshakeClient
        ? this.client.callTool(call, undefined, { signal })
        : this.client.callTool(call, { signal })),
    );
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
    const { pid } = this;
    assert.ok(pid, "only a client on stdio has a server of its own");
    await new Promise<void>((resolve) => {
      this.client.onclose = resolve;
      process.kill(pid, "SIGKILL");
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

/** Pinned, so that it fails where it would otherwise fall back to the handshake. */
function statelessClient(): StatelessClient {
  return new StatelessClient(IDENTITY, { versionNegotiation: { mode: { pin: "2026-07-28" } } });
}

async function discover(launch: Launch): Promise<[OfficialClient, number | null]> {
  const [client, transport] = [statelessClient(), new StatelessStdio(launch)];
  await client.connect(transport);
  return [client, transport.pid];
}
