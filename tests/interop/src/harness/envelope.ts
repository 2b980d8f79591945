import assert from "node:assert/strict";
import { tmpdir } from "node:os";
import { API_KEY } from "./proxy.js";

export type Json = Record<string, unknown>;

export interface Session {
  session_id: string;
  status: string;
  paid: boolean;
  replayed: boolean;
  amount: string;
  recipient: string;
  approval_token?: string;
  tx_signature?: string;
  network_fee?: string;
  deposit?: string;
  rpc_endpoint?: string;
  rpc_name?: string;
}

export interface Failure {
  code: string;
  message: string;
  details: Json;
  retryable: boolean;
  category: string;
  effect: "none" | "unknown" | "applied";
  hint: string;
  next?: { tool: string; arguments: Json };
  chain: string[];
  failed_at: {
    tool_id: string;
    config_path: string;
    line?: number;
    validation_errors: { field: string; error: string; value: unknown }[];
  };
  cause: { code: string; message: string } | null;
  request_id: string;
}

export type Envelope<T = Session> =
  | { success: true; result: T; timestamp: number }
  | { success: false; error: Failure; timestamp: number };

const CATEGORIES = /^(input|permission|policy|transaction|network|rate_limit|runtime)$/;

/** Checks what every answer must be, and takes the envelope out of the MCP result. */
export function open<T>(reply: Json): Envelope<T> {
  const [block, ...more] = reply.content as { type: string; text: string }[];
  assert.ok(block?.type === "text" && more.length === 0, "one block of text");
  assert.deepEqual(JSON.parse(block.text), reply.structuredContent);
  for (const secret of [API_KEY, tmpdir() + "/"]) {
    assert.ok(!block.text.includes(secret), `${secret} reached the agent: ${block.text}`);
  }

  const envelope = reply.structuredContent as Envelope<T>;
  const body = envelope.success ? "result" : "error";
  assert.deepEqual(Object.keys(envelope).sort(), [body, "success", "timestamp"]);
  assert.equal(reply.isError ?? false, !envelope.success);
  assert.ok(Number.isInteger(envelope.timestamp) && envelope.timestamp > 1e12, "milliseconds");
  if (!envelope.success) checkShape(envelope.error);
  return envelope;
}

function checkShape(error: Failure): void {
  const { failed_at: at, cause, next } = error;
  const isLine = (value: unknown): boolean => typeof value === "string" && /^.+$/.test(value);
  const isObject = (value: unknown): boolean => value instanceof Object && !Array.isArray(value);
  const checks = {
    code: /^[A-Z_]+$/.test(error.code),
    message: isLine(error.message),
    details: isObject(error.details),
    retryable: typeof error.retryable === "boolean",
    category: CATEGORIES.test(error.category),
    effect: ["none", "unknown", "applied"].includes(error.effect),
    hint: isLine(error.hint),
    next: next === undefined || (isLine(next.tool) && isObject(next.arguments)),
    chain: error.chain.length > 0 && error.chain.every(isLine),
    tool_id: error.chain.includes(at.tool_id),
    config_path: isLine(at.config_path) && !at.config_path.startsWith("/"),
    validation_errors: at.validation_errors.every(
      (entry) => isLine(entry.field) && isLine(entry.error) && "value" in entry,
    ),
    cause: cause === null || (isLine(cause.code) && isLine(cause.message)),
    request_id: /^req_\w+$/.test(error.request_id),
  };
  for (const [field, holds] of Object.entries(checks)) {
    assert.ok(holds, `\`${field}\` is malformed in ${JSON.stringify(error)}`);
  }
}

export function succeeded<T>(envelope: Envelope<T>): T {
  assert.ok(envelope.success, JSON.stringify(envelope));
  return envelope.result;
}

export function failed(envelope: Envelope<unknown>, code: string): Failure {
  assert.ok(!envelope.success && envelope.error.code === code, JSON.stringify(envelope));
  return envelope.error;
}

/** Asserts that each field of `expected` has that value in `actual`, which may have more. */
export function assertHas(actual: object, expected: Json): void {
  assert.deepEqual(actual, { ...actual, ...expected });
}
