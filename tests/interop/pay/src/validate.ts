// Does what a merchant does with a link: finds the transaction by its reference and validates it.
// Usage: validate.js RPC_URL LINK. It prints the signature, or fails.

import { createSolanaRpc } from "@solana/kit";
import { findReference, parseURL, validateTransfer } from "@solana/pay";

const [url = "", link = ""] = process.argv.slice(2);
const [rpc, fields] = [createSolanaRpc(url), parseURL(link)];
if (!("recipient" in fields) || fields.amount === undefined || !fields.reference?.[0]) {
  throw new Error("The link must be a transfer with an amount and a reference");
}
const options = { commitment: "confirmed" } as const;
const { signature } = await findReference(rpc, fields.reference[0], options);
await validateTransfer(rpc, signature, { ...fields, amount: fields.amount }, options);
console.log(signature);
