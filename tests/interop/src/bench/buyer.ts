// The official x402 client, for `cargo xtask bench`. The first line of its input has its node and
// key. Each later one is a URL to buy, and is answered with what was bought.

import { createInterface } from "node:readline";
import { createKeyPairSignerFromBytes } from "@solana/kit";
import { wrapFetchWithPayment, x402Client } from "@x402/fetch";
import { ExactSvmScheme } from "@x402/svm/exact/client";
import { NETWORK } from "../harness/facilitator.js";

async function connect(line: string): Promise<(url: string) => Promise<Response>> {
  const { rpc, key } = JSON.parse(line) as { rpc: string; key: number[] };
  const signer = await createKeyPairSignerFromBytes(Uint8Array.from(key));
  const client = new x402Client().register(NETWORK, new ExactSvmScheme(signer, { rpcUrl: rpc }));
  return wrapFetchWithPayment(fetch, client);
}

let buy;
for await (const line of createInterface(process.stdin)) {
  if (buy) console.log(await (await buy(JSON.parse(line) as string)).text());
  else buy = await connect(line);
}
