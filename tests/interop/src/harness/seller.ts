import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "node:test";
import { decodePaymentSignatureHeader } from "@x402/core/http";
import type { PaymentRequirements, SettleResponse } from "@x402/core/types";
import { InMemorySIWxStorage } from "@x402/extensions/sign-in-with-x";
import express, { type NextFunction, type Request, type Response } from "express";
import { type Facilitator, paywall, startFacilitator } from "./facilitator.js";
import { stranger } from "./keys.js";
import type { SolanaNode } from "./node.js";
import type { Token } from "./token.js";

/** What each report costs, in base units. */
export const PRICE = 250_000;

/** What a seller does with a request that carries a payment. `next` is the official middleware. */
export type Conduct = (payment: string, response: Response, next: NextFunction) => unknown;

export const honest: Conduct = (_payment, _response, next) => {
  next();
};

/** The official seller of numbered reports, behind a hook that can make it misbehave. */
export class Seller {
  readonly address = stranger();
  /** Tests replace it as they go. */
  conduct = honest;
  /** Each v2 payment header that arrived, repeats included. */
  readonly payments: string[] = [];
  private reports = 0;
  private readonly app = express();
  private readonly server = createServer(this.app);

  private constructor(
    private readonly facilitator: Facilitator,
    private readonly token: Token,
  ) {}

  /** `extra` goes into the offer. */
  static async start(
    t: TestContext,
    node: SolanaNode,
    token: Token,
    extra: Record<string, string> = {},
    signsIn = false,
  ): Promise<Seller> {
    const seller = new Seller(await startFacilitator(node), token);
    await token.set(seller.address, { amount: 0 });
    seller.app.get("/v1/report", (request, response) => seller.sellByV1(request, response));
    seller.app.use((request, response, next) => {
      const payment = request.get("payment-signature");
      if (payment) seller.payments.push(payment);
      return (payment ? seller.conduct : honest)(payment ?? "", response, next);
    });
    await once(seller.server.listen(0, "127.0.0.1"), "listening");
    const price = { amount: String(PRICE), asset: token.mint };
    const signIn = signsIn
      ? { origin: seller.url(""), storage: new InMemorySIWxStorage() }
      : undefined;
    seller.app.use(paywall(seller.facilitator, { payTo: seller.address, price, extra }, signIn));
    seller.app.get("/report", (_request, response) => {
      seller.deliver(response);
    });
    t.after(() => {
      seller.server.close().closeAllConnections();
    });
    return seller;
  }

  url(path = "/report"): string {
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}${path}`;
  }

  /** Has the facilitator verify, sign, send and confirm a v2 payment. */
  async settle(payment: string): Promise<SettleResponse> {
    const payload = decodePaymentSignatureHeader(payment);
    return this.facilitator.official.settle(payload, payload.accepted);
  }

  deliver(response: Response): void {
    response.json({ report: ++this.reports });
  }

  /** The official middleware no longer speaks v1, though the official facilitator does. */
  private async sellByV1(request: Request, response: Response): Promise<void> {
    const { official, feePayer } = this.facilitator;
    const offer = {
      scheme: "exact",
      network: "solana-devnet",
      maxAmountRequired: String(PRICE),
      resource: this.url(request.path),
      description: "A report",
      mimeType: "application/json",
      payTo: this.address,
      maxTimeoutSeconds: 60,
      asset: this.token.mint,
      extra: { feePayer },
    };
    const payment = request.get("x-payment");
    if (!payment) {
      response.status(402).json({ x402Version: 1, error: "Payment required", accepts: [offer] });
      return;
    }
    // The facilitator's types are v2's, for both versions.
    const terms = [
      decodePaymentSignatureHeader(payment),
      offer as unknown as PaymentRequirements,
    ] as const;
    const verdict = await official.verify(...terms);
    assert.ok(verdict.isValid, JSON.stringify(verdict));
    const receipt = await official.settle(...terms);
    assert.ok(receipt.success, JSON.stringify(receipt));
    this.deliver(response.set("x-payment-response", btoa(JSON.stringify(receipt))));
  }
}
