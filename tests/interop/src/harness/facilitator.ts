import assert from "node:assert/strict";
import { type Address, createSolanaRpc, devnet, generateKeyPairSigner } from "@solana/kit";
import { x402Facilitator } from "@x402/core/facilitator";
import { x402ResourceServer } from "@x402/core/server";
import type { AssetAmount, SupportedResponse } from "@x402/core/types";
import { paymentMiddleware } from "@x402/express";
import {
  createSIWxResourceServerExtension,
  declareSIWxExtension,
  type InMemorySIWxStorage,
} from "@x402/extensions/sign-in-with-x";
import { toFacilitatorSvmSigner } from "@x402/svm";
import { registerExactSvmScheme } from "@x402/svm/exact/facilitator";
import { ExactSvmScheme } from "@x402/svm/exact/server";
import type { RequestHandler } from "express";
import type { SolanaNode } from "./node.js";

/** A local cluster has no id of its own in x402, so its sellers use devnet's. */
export const NETWORK = "solana:EtWTRABZaYq6iMfeYKouRu166VU2xqa1";

// The x402 packages turn to public hosts for whatever they are not given.
const unguarded = globalThis.fetch;
globalThis.fetch = async (input, init) => {
  const { hostname } = new URL(input instanceof Request ? input.url : input);
  assert.equal(hostname, "127.0.0.1", "tests reach only loopback");
  return unguarded(input, { ...init, redirect: "error" });
};

export interface Facilitator {
  official: x402Facilitator;
  feePayer: Address;
}

/** The official facilitator, for x402 v2 and v1, with a funded key of its own. */
export async function startFacilitator(node: SolanaNode): Promise<Facilitator> {
  const key = await generateKeyPairSigner();
  await node.setLamports(key.address, 1_000_000_000);
  const rpc = createSolanaRpc(devnet(node.url));
  const signer = toFacilitatorSvmSigner(key, { [NETWORK]: rpc, "solana-devnet": rpc });
  const official = registerExactSvmScheme(new x402Facilitator(), { signer, networks: NETWORK });
  return { official, feePayer: key.address };
}

/** The official middleware, in front of `GET /report`. */
export function paywall(
  { official }: Facilitator,
  terms: { payTo: string; price: AssetAmount; extra?: Record<string, string> },
  signIn?: { origin: string; storage: InMemorySIWxStorage },
): RequestHandler {
  const server = new x402ResourceServer({
    verify: (payload, offer) => official.verify(payload, offer),
    settle: (payload, offer) => official.settle(payload, offer),
    getSupported: () => Promise.resolve(official.getSupported() as SupportedResponse),
  }).register(NETWORK, new ExactSvmScheme());
  const accepts = { scheme: "exact", network: NETWORK, ...terms } as const;
  if (signIn) server.registerExtension(createSIWxResourceServerExtension(signIn));
  const extensions = signIn && declareSIWxExtension({ statement: "Welcome back" });
  return paymentMiddleware({ "GET /report": { accepts, extensions } }, server);
}
