import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { type AddressInfo, connect, createServer as createTcpServer } from "node:net";
import { text } from "node:stream/consumers";
import type { TestContext } from "node:test";
import { getBase58Decoder } from "@solana/kit";
import { until } from "./until.js";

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
  /** The node never sees the transaction, and the caller is told that it was taken. */
  | "drop transaction"
  | { status: number; headers?: Record<string, string> }
  | { result: unknown }
  | { error: { code: number; message: string } };

interface RpcRequest {
  id: unknown;
  method: string;
  params: unknown[];
}

/** Stands where providers put their API key. It must appear in no answer and no log. */
export const API_KEY = "k3y-0f-the-rpc-provider";

/** A loopback proxy in front of a node, which injects faults. */
export class FaultyProxy {
  /** Decides each request's fate. Tests replace it as they go. A send has a `signature`. */
  rule: (method: string, signature?: string) => Fate | Promise<Fate> = () => "pass";
  /** The method of each request whose fate has been carried out. */
  readonly handled: string[] = [];
  /** The signature of each transaction that reached the proxy, whatever became of it. */
  readonly sent: string[] = [];
  private readonly server = createServer((request, response) => {
    this.handle(request, response).catch(() => response.destroy());
  });

  /** Changing `upstream` puts another node behind the same URL. */
  private constructor(public upstream: string) {}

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

  /** Keeps each request for `method` waiting until `release` is called, and then passes it. */
  hold(method: string): { reached: Promise<void>; release: () => void } {
    let release = (): void => undefined;
    const released = new Promise<Fate>((resolve) => {
      release = () => {
        resolve("pass");
      };
    });
    let asked = false;
    this.rule = (called) => {
      asked ||= called === method;
      return called === method ? released : "pass";
    };
    return { reached: until(`${method} is asked for`, () => asked).then(() => undefined), release };
  }

  heal(): void {
    this.rule = () => "pass";
  }

  private async handle(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const headers = { "content-type": "application/json" };
    const body = await text(request);
    const { id, method, params } = JSON.parse(body) as RpcRequest;
    const signature = method === "sendTransaction" ? signatureOf(params[0] as string) : undefined;
    if (signature) this.sent.push(signature);
    const ruled = await this.rule(method, signature);
    const fate = ruled === "drop transaction" ? { result: signature } : ruled;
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

/** A transaction starts with the number of its signatures, and the first of them is its id. */
function signatureOf(base64: string): string {
  return getBase58Decoder().decode(Buffer.from(base64, "base64").subarray(1, 65));
}

/** A URL that refuses connections. Its port is a client socket's, so no server can be given it. */
export async function closedPort(t: TestContext): Promise<string> {
  const server = createTcpServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const socket = connect((server.address() as AddressInfo).port, "127.0.0.1");
  await once(socket, "connect");
  t.after(() => {
    socket.end();
    server.close();
  });
  return `http://127.0.0.1:${String(socket.localPort)}/${API_KEY}`;
}
