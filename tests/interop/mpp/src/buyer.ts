// The official MPP client. It asks for the URL in its argument so many times, and prints how many
// of those brought the content.

import { createKeyPairSignerFromBytes } from "@solana/kit";
import { solana } from "@solana/mpp/client";
import { Mppx } from "mppx/client";

interface Job {
  rpc: string;
  key: number[];
  url: string;
  times: number;
  atOnce: boolean;
}

const { rpc, key, url, times, atOnce } = JSON.parse(process.argv[2] ?? "") as Job;
const signer = await createKeyPairSignerFromBytes(Uint8Array.from(key));
const client = Mppx.create({ methods: [solana.charge({ signer, rpcUrl: rpc })], polyfill: false });

const tries = [];
for (let count = 0; count < times; count++) {
  const isDelivered = client.fetch(url).then(
    ({ ok }) => ok,
    () => false,
  );
  tries.push(isDelivered);
  if (!atOnce) await isDelivered;
}
console.log((await Promise.all(tries)).filter(Boolean).length);
