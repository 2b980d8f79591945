// Agent frameworks take the whole tool list, and their scripted models pay through it.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { assertHas, type Json, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { program } from "./harness/programs.js";
import { Project } from "./harness/project.js";
import { Token } from "./harness/token.js";

const node = await SolanaNode.start();
const usdc = await Token.usdc(node);

/** A user's tool with all that some host breaks on. */
const AWKWARD = `executor_id: http_client
config: {url: "http://127.0.0.1:1/", method: post, body: ["{list}", "{tree}", "{map}", "{either}", "{size}", "{any}", "{point}"]}
input_schema:
  type: object
  $defs:
    tree: {type: object, properties: {children: {type: array, items: {$ref: "#/$defs/tree"}}}}
  properties:
    list: {type: array}
    tree: {$ref: "#/$defs/tree"}
    map: {type: object, additionalProperties: {type: string}}
    either: {oneOf: [{type: integer, exclusiveMinimum: 0}, {type: [string, "null"], format: uri}]}
    size: {enum: [1, 2]}
    any: true
    point: {type: object, additionalProperties: false, properties: {x: {const: a}}}
`;

/** Asserts that there is a type in each place, and that each array has its items. */
function assertComplete(schema: Json): void {
  const { type, items, properties = {}, anyOf = [] } = schema;
  const inner = [...Object.values(properties as Json), ...(anyOf as Json[])] as Json[];
  assert.ok(type ?? schema.anyOf ?? schema.any_of, JSON.stringify(schema));
  if (typeof type === "string" && type.toLowerCase() === "array") inner.push(items as Json);
  inner.forEach(assertComplete);
}

for (const framework of ["openai_agents", "pydantic_ai", "google_genai"]) {
  test(`${framework} takes every tool, and pays with arguments as it sends them`, async (t) => {
    const project = await Project.create(t, node, usdc);
    project.configure("tools/awkward.yaml", AWKWARD);
    const [token, server] = [await project.token("ana"), await project.serveHttp()];
    const payment = { amount: "4.02 USDC", recipient: stranger(), idempotency_key: "invoice" };
    const sent = { ...payment, metadata: '{"order": "A7"}', settlement_constraint: null };

    const script = fileURLToPath(new URL("../python/frameworks.py", import.meta.url));
    const words = ["-B", script, framework, server.url, "x402_pay", JSON.stringify(sent)];
    const { stdout } = await promisify(execFile)(program("PYTHON"), words, {
      env: { BURSAR_TOKEN: token },
    });

    const told = JSON.parse(stdout) as { schemas: Record<string, Json>; answer: string } & Json;
    const agent = await server.connect(token);
    assert.deepEqual(Object.keys(told.schemas).sort(), (await agent.tools()).sort());
    assert.ok("awkward" in told.schemas);
    Object.values(told.schemas).forEach(assertComplete);
    if (framework === "openai_agents") assert.deepEqual(told.lax, []);

    const same = { ...payment, metadata: { order: "A7" } };
    assertHas(succeeded(await agent.pay(same)), { replayed: true, metadata: same.metadata });
    assert.ok(told.answer.includes((await agent.settle(same)).session_id), told.answer);
    assert.equal(await usdc.balance(payment.recipient), 4_020_000);
  });
}
