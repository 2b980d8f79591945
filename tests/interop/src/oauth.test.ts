// `serve --http` as a resource server, with the official client and a real identity provider.

import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import {
  type OAuthClientProvider,
  UnauthorizedError,
} from "@modelcontextprotocol/sdk/client/auth.js";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { assertHas, type Json, open, type Session, succeeded } from "./harness/envelope.js";
import { Issuer } from "./harness/issuer.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { Project } from "./harness/project.js";
import { Token } from "./harness/token.js";

const node = await SolanaNode.start();
const usdc = await Token.usdc(node);

/** As behind a reverse proxy, it is not where the server listens. */
const RESOURCE = "https://pay.example.test/mcp";
const GOOD = { aud: RESOURCE, sub: "ana", scope: "pay" };

async function setUp(t: TestContext, more: Json = {}) {
  const [project, issuer] = [await Project.create(t, node, usdc), await Issuer.start(t)];
  const oauth = { issuer: issuer.url, resource: RESOURCE, scopes: ["pay"], ...more };
  const agents = { "ana*": { tools: ["x402_pay"] } };
  project.configure("bursar.yaml", JSON.stringify({ oauth, agents }));
  const server = await project.serveHttp();
  const ping = (token: string) =>
    fetch(server.url, {
      method: "POST",
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" }),
      headers: {
        authorization: `Bearer ${token}`,
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
      },
    });
  return { project, issuer, server, ping };
}

/** A client's memory, and the page that it last sent its user to. */
function newClient() {
  type Kept<K extends "clientInformation" | "tokens"> = Awaited<ReturnType<OAuthClientProvider[K]>>;
  const kept: { client?: Kept<"clientInformation">; tokens?: Kept<"tokens">; page?: URL } = {};
  let verifier = "";
  const redirectUrl = "http://127.0.0.1:1/back";
  const authProvider: OAuthClientProvider = {
    redirectUrl,
    clientMetadata: { redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => verifier,
    saveCodeVerifier: (saved) => void (verifier = saved),
    redirectToAuthorization: (page) => void (kept.page = page),
  };
  return { kept, authProvider };
}

test("the official client finds the issuer, signs in, and pays as the token's agent", async (t) => {
  const { project, issuer, server } = await setUp(t);
  const { kept, authProvider } = newClient();
  const [outside, inside] = [new URL(RESOURCE).origin, new URL(server.url).origin];
  const transport = () =>
    new StreamableHTTPClientTransport(new URL(RESOURCE), {
      authProvider,
      fetch: (url, options) => fetch(url.toString().replace(outside, inside), options),
    });
  const [first, client] = [transport(), new Client({ name: "hosted", version: "1" })];
  t.after(() => client.close());

  await assert.rejects(new Client({ name: "new", version: "1" }).connect(first), UnauthorizedError);
  assert.ok(kept.page);
  const back = await issuer.signIn(kept.page, "ana");
  await first.finishAuth(back.get("code") ?? assert.fail(back.toString()));
  await client.connect(transport());

  const payment = { amount: "4.02 USDC", recipient: stranger(), idempotency_key: "invoice" };
  const paid = await client.callTool({ name: "x402_pay", arguments: payment });
  const { session_id } = succeeded(open<Session>(paid));
  const sameAgent = await server.connect(await project.token("ana"));
  assertHas(await sameAgent.settle(payment), { session_id, replayed: true });
  assert.equal(await usdc.balance(payment.recipient), 4_020_000);
  assert.deepEqual(await (await server.connect(issuer.token({ ...GOOD, sub: "bo" }))).tools(), []);
});

test("an e-mail address is one agent in any letter case", async (t) => {
  const { issuer, server } = await setUp(t);
  const as = (sub: string) => server.connect(issuer.token({ ...GOOD, sub }));
  const payment = { amount: "1 USDC", recipient: stranger(), idempotency_key: "invoice" };

  const { session_id } = await (await as("ana@example.test")).settle(payment);

  assertHas(await (await as("Ana@Example.test")).settle(payment), { session_id, replayed: true });
});

test("a token is refused unless all of it holds", async (t) => {
  const { issuer, ping } = await setUp(t);
  const [other, now] = [await Issuer.start(t), Math.floor(Date.now() / 1000)];
  const [head, , signature] = issuer.token(GOOD).split(".");
  const changed = [head, issuer.token({ ...GOOD, sub: "bo" }).split(".")[1], signature].join(".");
  assert.equal((await ping(issuer.token(GOOD))).status, 200);

  for (const [token, status, why] of [
    [issuer.token({ ...GOOD, aud: "https://other.example.test/mcp" }), 401, /another audience/],
    [issuer.token({ ...GOOD, aud: undefined }), 401, /lacks/],
    [issuer.token({ ...GOOD, exp: now - 60 }), 401, /expired/],
    [issuer.token({ ...GOOD, exp: undefined }), 401, /lacks/],
    [issuer.token({ ...GOOD, nbf: now + 300 }), 401, /not valid yet/],
    [issuer.token({ ...GOOD, iss: other.url }), 401, /another issuer/],
    [issuer.token({ ...GOOD, sub: 7 }), 401, /names an agent/],
    [issuer.token({ ...GOOD, scope: "payroll" }), 403, /scope/],
    [issuer.token(GOOD, { alg: "HS256" }), 401, /shared secret/],
    [issuer.token(GOOD, { alg: "none" }), 401, /no JWT/],
    [other.token({ ...GOOD, iss: issuer.url }), 401, /not signed/],
    [issuer.token(GOOD, { typ: "logout+jwt" }), 401, /another kind/],
    [issuer.token({ ...GOOD, email: "ana", email_verified: false }), 401, /not verified/],
    [changed, 401, /not signed/],
  ] as const) {
    const answer = await ping(token);
    assert.match(await answer.text(), why);
    assert.equal(answer.status, status);
    assert.match(answer.headers.get("www-authenticate") ?? "", /^Bearer error=.*resource_metadata/);
  }
});

test("a new key is taken at once, and known keys outlast the issuer's outage", async (t) => {
  const { issuer, ping } = await setUp(t, { agent_claim: "azp", audience: "bursar" });
  const claims = { aud: ["bursar"], azp: "ana", scp: ["pay"] };
  const old = issuer.token(claims);
  assert.equal((await ping(old)).status, 200);

  issuer.rotate();
  const current = issuer.token(claims);
  assert.deepEqual([(await ping(current)).status, (await ping(old)).status], [200, 401]);

  issuer.stop();
  assert.deepEqual([(await ping(current)).status, (await ping(old)).status], [200, 503]);
});

test("an access token does not open the console, though an approver's token does", async (t) => {
  const { project, issuer } = await setUp(t);
  const approver = (await project.run("token", "issue", "--approver", "ana")).stdout.trim();
  const { origin } = new URL((await project.console()).url);
  const opens = async (token: string) => {
    const options = { headers: { authorization: `Bearer ${token}` }, redirect: "manual" } as const;
    return (await fetch(`${origin}/payments`, options)).ok;
  };
  const signsIn = async (token: string) => {
    const body = new URLSearchParams({ token });
    const options = { method: "POST", body, headers: { origin }, redirect: "manual" } as const;
    return (await fetch(`${origin}/sign-in`, options)).status === 303;
  };

  assert.ok(await signsIn(approver));
  const token = issuer.token(GOOD);
  assert.deepEqual([await opens(token), await signsIn(token)], [false, false]);
});
