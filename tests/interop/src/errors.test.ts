// Each error passes through both official clients unharmed. Every answer's shape, and that its
// text equals its structured content, is checked where it is opened.

import assert from "node:assert/strict";
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { Address } from "@solana/kit";
import { type Agent, ERAS } from "./harness/client.js";
import { assertHas, type Envelope, failed, type Json, succeeded } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { Project, ROOMY_POLICY } from "./harness/project.js";
import { FaultyProxy } from "./harness/proxy.js";
import { Token } from "./harness/token.js";

const node = await SolanaNode.start();
const usdc = await Token.usdc(node);

interface Scene {
  project: Project;
  proxy: FaultyProxy;
  serve: () => Promise<Agent>;
  /** A payment of 1 USDC that would succeed. */
  payment: { amount: string; recipient: Address; idempotency_key: string };
  /** Starts a server and makes that payment, with these changes. */
  pay: (changes?: Json) => Promise<Envelope>;
}

interface Scenario {
  code: string;
  when: string;
  provoke: (scene: Scene) => Promise<Envelope>;
  /** Fields of the error. Unless they say otherwise it is not retryable, and has no effect. */
  error: Json;
  /** A value for each detail, or `String` or `Number` where only its type is known. */
  details?: Json;
  file?: string;
  fields?: string[];
  /** How many transactions the scenario makes on purpose. */
  transactions?: number;
}

const SCENARIOS: Scenario[] = [
  {
    code: "INVALID_INPUT",
    when: "several arguments are wrong",
    provoke: ({ pay }) => pay({ amount: "$5", idempotency_key: undefined, colour: "red" }),
    error: { category: "input", chain: ["x402_pay", "payment"] },
    fields: ["amount", "colour", "idempotency_key"],
  },
  {
    code: "INVALID_RECIPIENT",
    when: "the recipient is a mint",
    provoke: ({ pay }) => pay({ recipient: usdc.mint }),
    error: { category: "input" },
  },
  {
    code: "INVALID_WALLET",
    when: "the key file is missing",
    provoke: ({ project, pay }) => {
      rmSync(project.path("wallet.json"));
      return pay();
    },
    error: { category: "runtime" },
    details: { wallet_path: "wallet.json", reason: String },
  },
  {
    code: "UNSUPPORTED_PAYMENT",
    when: "the mint takes a transfer fee",
    provoke: async ({ project, pay }) => {
      const token = await Token.withTransferFee(node);
      await token.set(project.wallet.address, { amount: 5_000_000 });
      project.declare("TAXED", token);
      return pay({ amount: "1 TAXED" });
    },
    error: { category: "input" },
  },
  {
    code: "POLICY_VIOLATION",
    when: "the amount is over a limit",
    provoke: ({ project, pay }) => {
      project.configure("policy.yaml", "limits:\n  - {max: 0.5 USDC, window: 24h}\n");
      return pay();
    },
    error: { category: "policy", chain: ["x402_pay", "payment"] },
    details: {
      policy_name: "daily_limit_exceeded",
      limit: "0.5 USDC",
      current_spend: "0 USDC",
      requested_amount: "1 USDC",
    },
    file: ".ai/policy.yaml",
  },
  {
    code: "INSUFFICIENT_BALANCE",
    when: "the wallet holds too little",
    provoke: ({ pay }) => pay({ amount: "100.000001 USDC" }),
    error: { category: "transaction" },
    details: { required: "100.000001 USDC", available: "100 USDC", network_fee: String },
  },
  {
    code: "SESSION_EXPIRED",
    when: "authorization comes too late",
    provoke: async ({ project, serve, payment }) => {
      project.configure("policy.yaml", `${ROOMY_POLICY}session_ttl: 1s\n`);
      const agent = await serve();
      const { session_id } = succeeded(await agent.call("x402_initialize_payment", payment));
      await sleep(1100);
      return agent.call("x402_authorize_transaction", { session_id });
    },
    error: { category: "transaction", retryable: true },
    details: { session_id: String, created_at: Number, expires_at: Number },
  },
  {
    code: "SESSION_NOT_FOUND",
    when: "the id is made up",
    provoke: async ({ serve }) =>
      (await serve()).call("x402_verify_settlement", { session_id: "sess_0123456789abcdef" }),
    error: { category: "input", chain: ["x402_verify_settlement", "payment"] },
  },
  {
    code: "INVALID_SESSION_STATE",
    when: "a settled payment is cancelled",
    provoke: async ({ serve, payment }) => {
      const agent = await serve();
      const { session_id } = await agent.settle(payment);
      return agent.call("x402_cancel_payment", { session_id });
    },
    error: { category: "transaction", effect: "applied" },
    transactions: 1,
  },
  {
    code: "IDEMPOTENCY_CONFLICT",
    when: "a key comes back with another amount",
    provoke: async ({ serve, payment, pay }) => {
      await (await serve()).settle(payment);
      return pay({ amount: "2 USDC" });
    },
    error: { category: "input", effect: "applied" },
    details: { session_id: String },
    transactions: 1,
  },
  {
    code: "DUPLICATE_PAYMENT",
    when: "a payment comes back with another key",
    provoke: async ({ serve, payment, pay }) => {
      await (await serve()).settle(payment);
      return pay({ idempotency_key: "another" });
    },
    error: { category: "policy" },
    details: { session_id: String },
    transactions: 1,
  },
  {
    code: "TRANSACTION_FAILED",
    when: "the recipient is frozen just before the simulation",
    provoke: async ({ proxy, payment, pay }) => {
      await usdc.set(payment.recipient, { amount: 0 });
      proxy.rule = async (method) => {
        if (method === "simulateTransaction") {
          await usdc.set(payment.recipient, { state: "frozen" });
        }
        return "pass" as const;
      };
      return pay();
    },
    error: { category: "transaction" },
    details: { reason: String, logs: Array, tx_signature: null },
  },
  {
    code: "NETWORK_ERROR",
    when: "the endpoint cuts every connection",
    provoke: ({ proxy, pay }) => {
      proxy.rule = () => "reset request";
      return pay();
    },
    error: { category: "network", retryable: true },
    details: { error_type: "reset", timeout_ms: Number, rpc_endpoint: String },
  },
  {
    code: "RPC_ERROR",
    when: "the node is unhealthy",
    provoke: ({ proxy, pay }) => {
      proxy.on("getLatestBlockhash", { error: { code: -32005, message: "Node is behind" } });
      return pay();
    },
    error: { category: "network", retryable: true },
    details: { rpc_code: -32005, rpc_message: "Node is behind", endpoint: String },
  },
  {
    code: "RATE_LIMIT_EXCEEDED",
    when: "the endpoint answers 429",
    provoke: ({ proxy, pay }) => {
      proxy.rule = () => ({ status: 429, headers: { "retry-after": "40" } });
      return pay();
    },
    error: { category: "rate_limit", retryable: true },
    details: { limit: null, window: null, retry_after: 40 },
  },
  {
    code: "CONFIG_VALIDATION_ERROR",
    when: "the policy has a misspelt key",
    provoke: ({ project, pay }) => {
      project.configure("policy.yaml", `${ROOMY_POLICY}session_tll: 1m\n`);
      return pay();
    },
    error: { category: "runtime" },
    file: ".ai/policy.yaml",
    fields: ["session_tll"],
  },
  {
    code: "TOOL_CHAIN_FAILED",
    when: "a tool's executor does not exist",
    provoke: async ({ project, serve }) => {
      project.configure("tools/tip.yaml", "executor_id: x402_pya\n");
      return (await serve()).call("tip");
    },
    error: { category: "runtime" },
    file: ".ai/tools/tip.yaml",
  },
  {
    code: "STORAGE_ERROR",
    when: "the ledger is corrupt",
    provoke: async ({ project, serve, payment, pay }) => {
      const agent = await serve();
      await agent.settle(payment);
      await agent.close();
      corruptDatabases(project.path("state"));
      return pay();
    },
    // The key did pay, and Bursar can no longer look that up.
    error: { category: "runtime", effect: "unknown" },
    transactions: 1,
  },
];

function corruptDatabases(folder: string): void {
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile());
  assert.ok(files.some((path) => readFileSync(path, "latin1").startsWith("SQLite format 3")));
  for (const path of files) writeFileSync(path, "not a database\n".repeat(500));
}

for (const era of ERAS) {
  for (const scenario of SCENARIOS) {
    test(`${scenario.code} when ${scenario.when} (MCP ${era})`, async (t) => {
      const project = await Project.create(t, node, usdc);
      const proxy = await FaultyProxy.start(t, node.url);
      project.rpcUrl = proxy.url;
      const payment = { amount: "1 USDC", recipient: stranger(), idempotency_key: "key" };
      const serve = (): Promise<Agent> => project.serve(era);
      const pay = async (changes = {}): Promise<Envelope> =>
        (await serve()).pay({ ...payment, ...changes });

      const answer = await scenario.provoke({ project, proxy, serve, payment, pay });

      const error = failed(answer, scenario.code);
      const shown = JSON.stringify(error);
      assertHas(error, { retryable: false, effect: "none", ...scenario.error });
      for (const [key, expected] of Object.entries(scenario.details ?? {})) {
        const found = error.details[key];
        const actual = typeof expected === "function" ? found?.constructor : found;
        assert.equal(actual, expected, `details.${key} of ${shown}`);
      }
      if (scenario.file) assertHas(error.failed_at, { config_path: scenario.file });
      if (scenario.fields) {
        const fields = error.failed_at.validation_errors.map((entry) => entry.field);
        assert.deepEqual(fields.sort(), scenario.fields, shown);
      }
      assert.equal((await project.transactions()).length, scenario.transactions ?? 0);
    });
  }

  test(`TOOL_NOT_FOUND is JSON-RPC error -32602 (MCP ${era})`, async (t) => {
    const agent = await (await Project.create(t, node, usdc)).serve(era);
    await assert.rejects(agent.call("x402_pya"), (thrown: { code: number; data: Json }) => {
      assert.equal(thrown.code, -32602);
      assert.equal(thrown.data.code, "TOOL_NOT_FOUND");
      assert.equal((thrown.data.details as { nearest: string[] }).nearest[0], "x402_pay");
      return true;
    });
  });
}
