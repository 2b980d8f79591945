// The Python package as pip installs it: its own tests, a tour, and each recipe of
// docs/reference/recovery.md against the fault that it is for.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { describe, test, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { assertHas, type Json } from "./harness/envelope.js";
import { stranger } from "./harness/keys.js";
import { SolanaNode } from "./harness/node.js";
import { Project, ROOMY_POLICY } from "./harness/project.js";
import { API_KEY, FaultyProxy } from "./harness/proxy.js";
import { inPackage, Script } from "./harness/script.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

const node = await SolanaNode.start();
const usdc = await Token.usdc(node);

/** A project with two endpoints, each behind a faulty proxy. */
async function setScene(t: TestContext) {
  const project = await Project.create(t, node, usdc);
  const primary = await FaultyProxy.start(t, node.url);
  const fallback = await FaultyProxy.start(t, node.url);
  const recipient = stranger();
  project.configure(
    "bursar.yaml",
    'rpc: [{name: primary, url: "${PRIMARY}"}, {name: fallback, url: "${FALLBACK}"}]\n',
  );
  const env = {
    HOME: project.path("home"),
    BURSAR_STATE_DIR: project.path("state"),
    BURSAR_LOG_FILE: project.path("bursar.log"),
    PRIMARY: primary.url,
    FALLBACK: fallback.url,
  };
  const log = () => readFileSync(project.path("bursar.log"), "utf8");
  return {
    ...{ project, primary, fallback, recipient, env, log },
    outage: () => (primary.rule = fallback.rule = () => "reset request"),
    heal: () => (primary.rule = fallback.rule = () => "pass"),
    /** The calls that the server has answered with `NETWORK_ERROR`. */
    failedCalls: () => log().match(/^(?=.*tool=x402_pay)(?=.*NETWORK_ERROR)/gm)?.length ?? 0,
    /** Asserts what the node holds, once the last transfer is finalized. */
    async paid(transfers: number, total: number) {
      const [last] = await project.transactions();
      if (last) await until("the transfer is finalized", () => node.isFinalized(last));
      assert.equal((await project.transactions()).length, transfers);
      assert.equal((await usdc.balance(recipient)) ?? 0, total * 1_000_000);
    },
  };
}

type Scene = Awaited<ReturnType<typeof setScene>>;
/** Starts the recipe with an amount, the recipient and these arguments. */
type Run = (amount: string, ...rest: string[]) => Script;

const RECIPES: Record<string, (scene: Scene, run: Run) => Promise<void>> = {
  async retry_with_backoff(scene, run) {
    scene.outage();
    const script = run("1 USDC", "key");
    await until("two attempts have failed", () => scene.failedCalls() >= 2);
    scene.heal();
    assert.deepEqual(await script.ends(), ["settled"]);
    await scene.paid(1, 1);
  },

  async circuit_breaker(scene, run) {
    scene.outage();
    const script = run("1 USDC", "key");
    await script.prints(/CIRCUIT_OPEN/);
    scene.heal();
    const lines = await script.ends();
    assert.deepEqual([lines.indexOf("CIRCUIT_OPEN"), lines.at(-1)], [3, "settled"]);
    assert.equal(scene.failedCalls(), lines.filter((line) => line === "NETWORK_ERROR").length);
    await scene.paid(1, 1);
  },

  async expired_session(scene, run) {
    scene.project.configure("policy.yaml", `${ROOMY_POLICY}session_ttl: 2s\n`);
    const script = run("1 USDC", "2030-01");
    const prompt = await script.prints(/Press Enter/);
    await sleep(2100);
    scene.project.configure("policy.yaml", ROOMY_POLICY);
    const lines = await script.type("\n\n").ends();
    assert.deepEqual(lines, [prompt, "SESSION_EXPIRED", prompt, "settled"]);
    assert.deepEqual(await run("1 USDC", "2030-01").ends(), ["2030-01 was already paid"]);
    assert.deepEqual(await run("1 USDC", "2030-02").type("\n").ends(), [prompt, "settled"]);
    await scene.paid(2, 2);
  },

  async endpoints_in_turn(scene, run) {
    // The one fault that the server does not take to the next endpoint by itself.
    scene.primary.on("simulateTransaction", { error: { code: -32602, message: "Invalid params" } });
    // A slow primary must not be overtaken before it has refused.
    scene.fallback.rule = async (method) => {
      if (method === "simulateTransaction") await script.prints(/primary: /);
      return "pass" as const;
    };
    const script = run("1 USDC", "key", "primary", "fallback");
    assert.deepEqual(await script.ends(), ["primary: RPC_ERROR", "settled through fallback"]);
    await scene.paid(1, 1);
  },

  async degrade(scene, run) {
    const [poor, over] = [run("101 USDC", "poor"), run("1001 USDC", "over")];
    assert.deepEqual(await run("1 USDC", "first").ends(), ["settled"]);
    await Promise.all([poor.ends(1), over.ends(1)]);
    assert.match(poor.stderr, /^ALERT: needs 101 USDC, has (100|99) USDC/);
    assert.ok(poor.stderr.includes(scene.project.wallet.address), poor.stderr);
    assert.match(over.stderr, /^ALERT: per_payment_limit_exceeded in .ai\/policy.yaml/);

    const twin = run("1 USDC", "second");
    const token = (await twin.prints(/bursar approve/)).replace(/.* /, "");
    assert.equal((await scene.project.transactions()).length, 1);
    Object.assign(scene.project.env, { PRIMARY: node.url, FALLBACK: node.url });
    assert.equal((await scene.project.run("approve", token)).status, 0);
    assert.equal((await twin.ends()).at(-1), "settled");
    assert.equal((await run("1 USDC", "second").ends()).at(-1), "settled");
    await scene.paid(2, 2);
  },

  async log_error(scene, run) {
    scene.outage();
    const [line = "", ...more] = await run("1 USDC", "key").ends(1);
    const logged = JSON.parse(line) as { request_id: string; details: Json };
    assertHas(logged, { code: "NETWORK_ERROR", effect: "none", chain: ["x402_pay", "payment"] });
    assertHas(logged.details, { rpc_endpoint: scene.primary.origin });
    assert.ok(scene.log().includes(logged.request_id) && !line.includes(API_KEY));
    assert.deepEqual(more, []);
    await scene.paid(0, 0);
  },

  async count_errors(scene, run) {
    const amounts = ["1001 USDC", "1 USDC", "101 USDC", "1002 USDC"];
    const input = amounts.map((amount) => `${amount},${scene.recipient},${amount}\n`).join("");
    const lines = await run("").type(`\n${input}`).ends();
    assert.deepEqual(lines, ["2 POLICY_VIOLATION none", "1 INSUFFICIENT_BALANCE none"]);
    await scene.paid(1, 1);
  },

  async own_timeout(scene, run) {
    // The transfer lands, and no endpoint says so until the script has given up.
    scene.primary.rule = scene.fallback.rule = async (method) => {
      if (method === "getSignatureStatuses") await script.prints(/No answer/);
      return "pass" as const;
    };
    const script = run("1 USDC", "key");
    assert.deepEqual(await script.ends(), ["No answer yet, and the effect is unknown", "settled"]);
    await scene.paid(1, 1);
  },

  async program_logs(scene, run) {
    await usdc.set(scene.recipient, { amount: 0 });
    scene.primary.rule = scene.fallback.rule = async (method) => {
      if (method === "simulateTransaction") await usdc.set(scene.recipient, { state: "frozen" });
      return "pass" as const;
    };
    const [first = "", ...logs] = await run("1 USDC", "key").ends(1);
    assert.match(first, /^Failed in simulation: /);
    assert.match(logs.join("\n"), /Program Tokenkeg\w+ failed/);
    await scene.paid(0, 0);
  },
};

describe("the Python package", { concurrency: 4, timeout: 600_000 }, () => {
  test("passes its own tests", async (t) => {
    const script = new Script(t, ["-m", "unittest", "discover", "-s", inPackage("tests")]);
    await script.ends();
    assert.match(script.stderr, /^Ran [1-9]\d* tests/m);
  });

  test("outlasts an outage, falls back, and leaves a large payment to a person", async (t) => {
    const scene = await setScene(t);
    const { project, primary, fallback } = scene;
    project.write("empty/.ai/.keep", "");
    const paths = ["wallet.json", "project", "empty"].map((name) => project.path(name));
    scene.outage();
    const script = new Script(
      t,
      [inPackage("tests/tour.py"), scene.recipient, ...paths],
      scene.env,
    );

    // The second outage begins as the node takes the transfer, so nobody hears that it did.
    await script.prints(/NETWORK_ERROR/);
    primary.rule = fallback.rule = (method) => {
      if (method !== "sendTransaction") return "pass";
      scene.outage();
      return "reset reply";
    };
    await until("a call has failed after sending", () => scene.failedCalls() >= 2);
    scene.heal();
    await script.prints(/paid/);
    await scene.paid(1, 1);
    const [tx_signature] = await project.transactions();

    primary.rule = () => "reset request";
    const lines = await script.type("\n").ends();
    assert.deepEqual(
      lines.map((line) => JSON.parse(line) as unknown),
      [
        { code: "NETWORK_ERROR", retryable: true },
        { paid: true, tx_signature },
        { rpc_endpoint: fallback.origin },
        { status: "pending_approval", asks: true },
      ],
    );
    await scene.paid(2, 3);
  });

  for (const file of readdirSync(inPackage("recipes")).filter((name) => name.endsWith(".py"))) {
    test(`recipe ${file}`, async (t) => {
      const check = RECIPES[file.replace(/\.py$/, "")];
      assert.ok(check, "Every recipe needs a scene.");
      const scene = await setScene(t);
      const env = {
        ...scene.env,
        BURSAR_NETWORK: "localnet",
        BURSAR_WALLET: scene.project.path("wallet.json"),
        BURSAR_PROJECT: scene.project.path("project"),
      };
      await check(scene, (amount, ...rest) => {
        return new Script(t, [inPackage(`recipes/${file}`), amount, scene.recipient, ...rest], env);
      });
    });
  }
});
