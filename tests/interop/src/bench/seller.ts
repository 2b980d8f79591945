// The official seller and facilitator, for `cargo xtask bench`. It reads its terms from one line of
// JSON, prints its URL, and sells numbered reports until its input ends.

import { once } from "node:events";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import express from "express";
import { paywall, startFacilitator } from "../harness/facilitator.js";
import { SolanaNode } from "../harness/node.js";

interface Terms {
  rpc: string;
  payTo: string;
  mint: string;
  price: number;
}

const input = createInterface(process.stdin).on("close", () => process.exit());
const [line] = (await once(input, "line")) as [string];
const { rpc, payTo, mint, price } = JSON.parse(line) as Terms;

let reports = 0;
const facilitator = await startFacilitator(new SolanaNode(rpc));
const server = express()
  .use(paywall(facilitator, { payTo, price: { amount: String(price), asset: mint } }))
  .get("/report", (_request, response) => response.json({ report: ++reports }))
  .listen(0, "127.0.0.1");
await once(server, "listening");
console.log(JSON.stringify(`http://127.0.0.1:${(server.address() as AddressInfo).port}/report`));
