import assert from "node:assert/strict";
import { generateKeyPairSync, type KeyObject, randomUUID, sign } from "node:crypto";
import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import Provider from "oidc-provider";
import type { Json } from "./envelope.js";

/** An `oidc-provider` on loopback, at which any client may register and anyone may sign in. */
export class Issuer {
  url = "";
  private key!: { kid: string; secret: KeyObject };
  private handle!: RequestListener;
  private readonly server = createServer((request, response) => {
    this.handle(request, response);
  });

  static async start(t: TestContext): Promise<Issuer> {
    const issuer = new Issuer();
    await once(issuer.server.listen(0, "127.0.0.1"), "listening");
    t.after(() => {
      issuer.stop();
    });
    issuer.url = `http://127.0.0.1:${(issuer.server.address() as AddressInfo).port}`;
    issuer.rotate();
    return issuer;
  }

  /** From now on it signs with a new key, and publishes no other. */
  rotate(): void {
    const secret = generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey;
    this.key = { kid: randomUUID(), secret };
    const provider = new Provider(this.url, {
      jwks: { keys: [{ ...secret.export({ format: "jwk" }), kid: this.key.kid }] },
      scopes: ["openid", "offline_access", "pay"],
      features: {
        registration: { enabled: true },
        resourceIndicators: {
          getResourceServerInfo: (_context, audience) => ({
            audience,
            scope: "pay",
            accessTokenFormat: "jwt",
          }),
        },
      },
    });
    const callback = provider.callback();
    this.handle = (request, response) => void callback(request, response);
  }

  stop(): void {
    this.server.close().closeAllConnections();
  }

  /** A token with its present key, which need not be one that it would issue. */
  token(claims: Json, header: Json = {}): string {
    const exp = Math.floor(Date.now() / 1000) + 600;
    const parts = [
      { alg: "RS256", kid: this.key.kid, ...header },
      { iss: this.url, exp, ...claims },
    ];
    const text = parts.map((it) => Buffer.from(JSON.stringify(it)).toString("base64url")).join(".");
    return `${text}.${sign("sha256", Buffer.from(text), this.key.secret).toString("base64url")}`;
  }

  /** Goes through its pages as a person would, and gives the query that the client is sent. */
  async signIn(start: URL, login: string): Promise<URLSearchParams> {
    const cookies = new Map<string, string>();
    let [url, body]: [URL, URLSearchParams?] = [start];
    while (url.origin === this.url) {
      const headers = { cookie: [...cookies.values()].join("; ") };
      const method: string = body ? "POST" : "GET";
      const page: Response = await fetch(url, { method, body, headers, redirect: "manual" });
      for (const [cookie = ""] of page.headers.getSetCookie().map((it) => it.split(";"))) {
        cookies.set(cookie.split("=")[0] ?? "", cookie);
      }
      const [location, text] = [page.headers.get("location"), await page.text()];
      const prompt = /name="prompt" value="(\w+)"/.exec(text)?.[1];
      assert.ok(location ?? prompt, text);
      if (location) url = new URL(location, url);
      body = prompt ? new URLSearchParams({ prompt, login, password: "any" }) : undefined;
    }
    return url.searchParams;
  }
}
