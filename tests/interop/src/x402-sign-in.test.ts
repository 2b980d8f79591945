// The official seller with `sign-in-with-x`, which lets a wallet that has paid in for free.

import assert from "node:assert/strict";
import { test } from "node:test";
import { assertHas, succeeded } from "./harness/envelope.js";
import { Market } from "./harness/market.js";
import { SolanaNode } from "./harness/node.js";
import { program } from "./harness/programs.js";
import { STARTING_USDC } from "./harness/project.js";
import { honest, PRICE } from "./harness/seller.js";
import { signWith } from "./harness/signers.js";
import { PIN, SoftHsm } from "./harness/softhsm.js";
import { Token } from "./harness/token.js";
import { Vault } from "./harness/vault.js";

const node = await SolanaNode.start(400);
const usdc = await Token.usdc(node);

for (const holder of ["a file", "an HSM", "Vault"]) {
  test(`a lost reply is recovered, and a new key pays nothing, with the key in ${holder}`, async (t) => {
    const market = await Market.open(t, node, usdc, { signsIn: true });
    const { project, seller } = market;
    let wallet = project.wallet.address;
    if (holder === "an HSM") {
      const entry = { type: "pkcs11", module: program("SOFTHSM"), token: "pay", key: "agent" };
      signWith(project, { ...entry, pin: "${SECRET}", timeout: "10s" }, PIN);
      new SoftHsm(project);
    } else if (holder === "Vault") {
      const vault = await Vault.create(t);
      signWith(
        project,
        { type: "vault", url: vault.url, key: "agent", token: "${SECRET}" },
        vault.token,
      );
      wallet = await vault.address();
      await usdc.set(wallet, { amount: STARTING_USDC });
    }
    const agent = await project.serve();
    // The middleware answers once the payment has settled.
    seller.conduct = (_payment, response, next) => {
      response.end = () => response.destroy();
      next();
    };
    assert.ok(!(await market.buy(agent, "report")).success);
    seller.conduct = honest;

    const repeat = succeeded(await market.buy(agent, "report"));
    const again = succeeded(await market.buy(agent, "another"));

    assertHas(repeat.payment, { delivered: true, replayed: true });
    assertHas(again, { status_code: 200, payment: null, signed_in: true });
    assert.equal(seller.payments.length, 1);
    assert.equal(await usdc.balance(wallet), STARTING_USDC - PRICE);
    const log = (await project.run("audit", "export")).stdout;
    assert.equal(log.match(/seller_sign_in.*Welcome back/g)?.length, 3);
    assert.equal((await project.run("audit", "verify")).status, 0);
  });
}

test("a frozen wallet does not sign in", async (t) => {
  const market = await Market.open(t, node, usdc, { signsIn: true });
  const agent = await market.project.serve();
  succeeded(await market.buy(agent, "report"));
  assert.equal((await market.project.run("freeze", "--as", "ops")).status, 0);

  const refusal = await market.buy(agent, "another");

  assert.match(JSON.stringify(refusal), /frozen/);
  await market.endsInDebits(agent, 1);
});
