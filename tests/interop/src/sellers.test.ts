// Every official seller, by each protocol and over each transport: one purchase is one debit.

import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { assertHas, failed, succeeded } from "./harness/envelope.js";
import { SolanaNode } from "./harness/node.js";
import { type Official, Stall } from "./harness/stall.js";
import { Token } from "./harness/token.js";
import { until } from "./harness/until.js";

// A payment must stay valid while a repeat waits for the call that was killed.
const node = await SolanaNode.start(400);
const usdc = await Token.usdc(node);

const SELLERS: [Official, string][] = [
  ["Node MPP", "/report"],
  ["Node MPP", "/mcp"],
  ["Python MPP", "/own-fee"],
  ["Python x402", "/report"],
  ["Python x402", "/mcp"],
];

describe("the official seller", { concurrency: 2 }, () => {
  for (const [seller, path] of SELLERS) {
    test(`${seller} at ${path}`, async (t) => {
      const stall = await Stall.open(t, node, usdc, seller);
      const agent = await stall.project.serve();
      const buy = (key: string, by = agent) =>
        stall.buy(by, path, key, { allow_duplicate: true, timeout: 60 });
      let debits = 0;

      await t.test(
        "20 equal purchases at once are all delivered, and each is paid once",
        async () => {
          const bought = await Promise.all(
            Array.from({ length: 20 }, (_, at) => buy(`same-${at}`)),
          );
          const bodies = bought.map((it) => JSON.stringify(succeeded(it).body));
          assert.equal(new Set(bodies).size, 20);
          assert.equal(JSON.stringify(succeeded(await buy("same-0")).body), bodies[0]);
          await stall.endsInDebits(agent, path, (debits += 20));
        },
      );

      for (const fate of ["lose reply", "refuse", "fail"] as const) {
        await t.test(`it settles, and then \`${fate}\`: three tries make one debit`, async () => {
          stall.fate = fate;
          stall.payments.length = 0;
          for (let count = 0; count < 3; count++) {
            const envelope = await buy(fate);
            assert.notEqual(envelope.success ? "applied" : envelope.error.effect, "none");
          }
          assert.equal(new Set(stall.payments).size, 1);
          await stall.endsInDebits(agent, path, ++debits);
        });
      }

      await t.test("after kill -9, another process hands over the same payment", async () => {
        [stall.fate, stall.payments.length] = ["hold", 0];
        const doomed = await stall.project.serve();
        const unanswered = assert.rejects(
          stall.buy(doomed, path, "killed", { allow_duplicate: true, timeout: 8 }),
        );
        await until("the payment has left", () => stall.payments.length > 0);
        await doomed.kill();
        await unanswered;

        stall.fate = "pass";
        assertHas(succeeded(await buy("killed")), { status_code: 200 });
        assert.deepEqual(stall.payments, [stall.payments[0], stall.payments[0]]);
        await stall.endsInDebits(agent, path, ++debits);
      });

      await t.test("a purchase that waits for approval is signed for a new challenge", async () => {
        stall.allow("approvals: [{above: 0.5 USDC, approvers: [ann]}]");
        [stall.fate, stall.payments.length] = ["pass", 0];
        const { payment } = succeeded(await buy("approved"));
        assertHas(payment, { status: "pending_approval" });
        assert.deepEqual(stall.payments, []);

        const approval = await stall.project.run(
          "approve",
          payment.approval_token ?? "",
          "--as",
          "ann",
        );
        assert.equal(approval.status, 0);
        assertHas(succeeded(await buy("approved")), { status_code: 200 });
        await stall.endsInDebits(agent, path, ++debits);
      });

      if (path === "/mcp") {
        await t.test("a key stands for one tool and its arguments", async () => {
          for (const [field, more] of Object.entries({
            tool: "other",
            arguments: { topic: "b" },
          })) {
            const error = failed(
              await stall.buy(agent, path, "same-0", { [field]: more }),
              "IDEMPOTENCY_CONFLICT",
            );
            assert.match(JSON.stringify(error.details), new RegExp(field));
          }
        });
      }
    });
  }
});
