import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import type { TestContext } from "node:test";

/** Which half of a commit is lost with its connection. */
export type Loss = "request" | "answer";

/** A loopback proxy in front of PostgreSQL, which injects faults. It cannot see into TLS. */
export class DatabaseProxy {
  /** While it is set, connections are taken and nothing is passed on. */
  hangs = false;
  /** While it is set, a connection is cut as soon as it is used. */
  isDown = false;
  private trap?: { event: string; loss: Loss; sprung: () => void };
  private readonly clients = new Set<Socket>();
  private stale = new Set<Socket>();
  private readonly server = createServer({ noDelay: true }, (client) => {
    this.relay(client);
  });

  private constructor(private readonly upstream: URL) {}

  static async start(t: TestContext, upstream: string): Promise<DatabaseProxy> {
    const proxy = new DatabaseProxy(new URL(upstream));
    await once(proxy.server.listen(0, "127.0.0.1"), "listening");
    t.after(() => {
      proxy.server.close();
      for (const client of proxy.clients) client.destroy();
    });
    return proxy;
  }

  get url(): string {
    const url = new URL(this.upstream);
    url.port = String((this.server.address() as AddressInfo).port);
    return url.href;
  }

  /** Cuts the connection at the commit of the next transaction that audits `event`. */
  loseCommit(event: string, loss: Loss, sprung: () => void): void {
    this.trap = { event, loss, sprung };
  }

  /** As after a reboot: each open connection seems alive until it is used. Gives how many. */
  forgetConnections(): number {
    this.stale = new Set(this.clients);
    return this.stale.size;
  }

  private relay(client: Socket): void {
    const port = Number(this.upstream.port);
    const database = connect({ port, host: "127.0.0.1", noDelay: true });
    const cut = (): void => {
      this.clients.delete(client);
      client.destroy();
      database.destroy();
    };
    this.clients.add(client);
    for (const socket of [client, database]) socket.on("error", cut).on("close", cut);

    let trap: typeof this.trap;
    let isCommitting = false;
    const loses = (half: Loss): boolean => {
      if (!isCommitting || trap?.loss !== half) return false;
      trap.sprung();
      return true;
    };
    client.on("data", (bytes) => {
      if (this.trap && bytes.includes(`"event":"${this.trap.event}"`)) {
        [trap, this.trap] = [this.trap, undefined];
      }
      isCommitting = bytes.includes("COMMIT\0");
      if (this.isDown || this.stale.has(client) || loses("request")) cut();
      else if (!this.hangs) database.write(bytes);
    });
    database.on("data", (bytes) => {
      if (loses("answer")) cut();
      else client.write(bytes);
    });
  }
}
