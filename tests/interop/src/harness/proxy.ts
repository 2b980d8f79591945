import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";

/** What becomes of one request. */
export type Fate =
  | "pass"
  /** The node never sees it, and the caller is left waiting. */
  | "swallow request"
  /** The node acts on it, and the caller is left waiting. */
  | "swallow reply"
  /** The node never sees it, and the connection is cut. */
  | "reset request"
  /** The node acts on it, and the connection is cut. */
  | "reset reply"
  | { status: number; headers?: Record<string, string> }
  | { result: unknown }
  | { error: { code: number; message: string } };

/** Stands where providers put their API key. It must appear in no answer and no log. */
export const API_KEY = "k3y-0f-the-rpc-provider";

/** A loopback proxy in front of a node, which injects faults. */
export class FaultyProxy {
  /** Decides each request's fate. Tests replace it as they go. */
  rule: (method: string) => Fate | Promise<Fate> = () => "pass";
  /** The method of each request whose fate has been carried out. */
  readonly handled: string[] = [];
  private readonly server = createServer((request, response) => {
    this.handle(request, response).catch(() => response.destroy());
  });

  private constructor(private readonly upstream: string) {}

  static async start(t: TestContext, upstream: string): Promise<FaultyProxy> {
    const proxy = new FaultyProxy(upstream);
    await once(proxy.server.listen(0, "127.0.0.1"), "listening");
    t.after(() => {
      proxy.server.close().closeAllConnections();
    });
    return proxy;
  }

  /** Scheme, host and port: all that Bursar may show of the URL. */
  get origin(): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  get url(): string {
    return `${this.origin}/${API_KEY}?api-key=${API_KEY}`;
  }

  /** From now on `method` meets `fate`, and every other request passes. */
  on(method: string, fate: Fate): void {
    this.rule = (called) => (called === method ? fate : "pass");
  }

  heal(): void {
    this.rule = () => "pass";
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const headers = { "content-type": "application/json" };
    const body = await text(request);
    const { id, method } = JSON.parse(body) as { id: unknown; method: string };
    const fate = await this.rule(method);
    if (typeof fate === "string") {
      if (!fate.endsWith("request")) {
        // Parsing the reply would round its 64-bit integers, so it stays text.
        const reply = await (await fetch(this.upstream, { method: "POST", headers, body })).text();
        if (fate === "pass") response.writeHead(200, headers).end(reply);
      }
      if (fate.startsWith("reset")) request.socket.resetAndDestroy();
    } else if ("status" in fate) {
      response.writeHead(fate.status, fate.headers).end();
    } else {
      response.writeHead(200, headers).end(JSON.stringify({ jsonrpc: "2.0", id, ...fate }));
    }
    this.handled.push(method);
  }
}
